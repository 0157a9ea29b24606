//! The order of passes in a fit.

use std::sync::Arc;

use super::job::{Job, Kind};
use super::partial::{Findings, Found, other_job};
use super::wire::{SharedStep, check_size};
use super::{DistributedKMeans, Outcome, Pass, Start};
use crate::kmeans::step::{Oversampling, Stats, Step};
use crate::result::numbering::order_by_size;
use crate::{Error, Model, Result, Run, Training, Warning};

/// A summary on which the number of clusters is chosen is as large as one for this many.
const AUTO_CLUSTERS: usize = 64;

pub(super) struct Driver<'a, 'b> {
    params: &'a DistributedKMeans,
    run: &'a Run,
    pass: &'a mut Pass<'b>,
    n_passes: usize,
    longest_row: Option<usize>,
    is_unclear: bool,
}

/// Centres, and what a pass found about them.
struct Measured {
    step: Arc<Step>,
    stats: Stats,
    n_void: usize,
}

/// The last centres, how often they moved, and whether they settled.
type Descent = (Measured, usize, bool);

impl<'a, 'b> Driver<'a, 'b> {
    pub fn new(params: &'a DistributedKMeans, run: &'a Run, pass: &'a mut Pass<'b>) -> Self {
        Self { params, run, pass, n_passes: 0, longest_row: None, is_unclear: false }
    }

    pub fn fit(mut self) -> Result<Outcome> {
        let starts = match &self.params.start {
            Start::Summary => self.solve_summary()?,
            Start::Parallel(rounds) => vec![self.oversample(1, *rounds)?],
            Start::Random => vec![self.oversample(self.n_clusters(), 0)?],
            Start::Centers(centers) => vec![self.given(centers)?],
        };
        let first = self.measure_best(starts)?;
        let (Measured { step, stats, n_void }, n_iter, settled) = match self.params.start {
            Start::Summary => self.polish(first)?,
            _ => self.lloyd(first)?,
        };
        if !stats.inertia().is_finite() {
            let problem = "the inertia exceeds the range of f64; rescale the data or weights";
            return Err(Error::Data(problem.into()));
        }
        let (n_clusters, max_iter) = (stats.sizes().len(), self.params.max_iter);
        let distinct = stats.weights().iter().filter(|&&weight| weight > 0.0).count();
        let warnings = [
            (!settled).then_some(Warning::NotConverged { max_iter }),
            (settled && distinct < n_clusters)
                .then_some(Warning::FewDistinctRows { distinct, n_clusters }),
            (n_void > 0).then_some(Warning::ZeroRows { count: n_void }),
        ];
        Ok(Outcome {
            model: step.model().clone(),
            training: Training { inertia: Some(stats.inertia()), n_iter, sizes: sizes(&stats) },
            n_passes: self.n_passes,
            is_unclear: self.is_unclear,
            warnings: warnings.into_iter().flatten().collect(),
        })
    }

    /// Moves the centres only while that is worth another pass.
    fn polish(&mut self, mut now: Measured) -> Result<Descent> {
        let mut n_iter = 0;
        loop {
            let (update, inertia) = (now.step.update(&now.stats)?, now.stats.inertia());
            let settled = !update.mended && inertia - update.error <= self.params.tol * inertia;
            if settled || n_iter == self.params.max_iter {
                return Ok((now, n_iter, settled));
            }
            let next = self.measure(update.model)?;
            // Only rounding is left to chase.
            if next.stats.inertia() >= inertia {
                return Ok((now, n_iter, true));
            }
            (now, n_iter) = (next, n_iter + 1);
        }
    }

    /// Plain Lloyd, step for step as in memory.
    fn lloyd(&mut self, mut now: Measured) -> Result<Descent> {
        let mut least = f64::INFINITY;
        for n_iter in 1..=self.params.max_iter {
            let update = now.step.update(&now.stats)?;
            if update.model.centers() == now.step.model().centers() {
                return Ok((now, n_iter, true));
            }
            let (is_within, mended) = (update.is_within(self.params.tol), update.mended);
            let next = self.measure(match self.params.start {
                Start::Centers(_) => update.model,
                _ => largest_first(&update.model, &sizes(&now.stats))?,
            })?;
            // A mending that gains nothing chased the rounding of a mean.
            least = least.min(now.stats.inertia());
            if mended && next.stats.inertia() >= least {
                return Ok((now, n_iter, true));
            }
            now = next;
            if is_within {
                return Ok((now, n_iter, true));
            }
        }
        Ok((now, self.params.max_iter, false))
    }

    fn solve_summary(&mut self) -> Result<Vec<Model>> {
        let Findings { found: Found::Summary(summary), n_cols, .. } =
            self.ask(Kind::Summarize(self.params.largest_share), Vec::new())?
        else {
            return Err(other_job());
        };
        let (models, is_unclear) = summary.solve(self.params, n_cols, self.run)?;
        self.is_unclear = is_unclear;
        Ok(models)
    }

    /// Draws `opening` rows by weight, adds `rounds` of k-means||, and reduces them to centres.
    fn oversample(&mut self, opening: usize, rounds: usize) -> Result<Model> {
        let (n_clusters, metric) = (self.n_clusters(), self.params.metric);
        let mut seeding = Oversampling::new(n_clusters, 1, metric);
        for round in 0..=rounds {
            let steps = seeding.candidates().cloned().map(SharedStep::new).into_iter().collect();
            let Findings { found: Found::Drawn(drawn), n_cols, .. } =
                self.ask(Kind::Draw(opening), steps)?
            else {
                return Err(other_job());
            };
            if round == 0 {
                check_size(n_clusters.saturating_mul(2 * rounds + 1), n_cols)?;
                seeding = Oversampling::new(n_clusters, n_cols, metric);
            }
            seeding.admit(&drawn);
        }
        let candidates = seeding.step()?.model().clone();
        let stats = match candidates.n_clusters() > n_clusters {
            true => self.measure(candidates)?.stats,
            false => Stats::default(),
        };
        seeding.reduce(&stats, self.run)
    }

    fn given(&self, centers: &[Vec<f64>]) -> Result<Model> {
        let (n_clusters, n_cols) = (self.n_clusters(), centers.first().map_or(0, Vec::len));
        if centers.len() != n_clusters || centers.iter().any(|center| center.len() != n_cols) {
            return Err(Error::Parameter(format!(
                "{} initial centres were given; it takes {n_clusters}, all of one width",
                centers.len()
            )));
        }
        check_size(n_clusters, n_cols)?;
        Model::new(centers.concat(), n_cols, self.params.metric)
    }

    fn measure(&mut self, model: Model) -> Result<Measured> {
        self.measure_best(vec![model])
    }

    /// Measures several sets of centres in one pass, and keeps the first of least inertia.
    fn measure_best(&mut self, models: Vec<Model>) -> Result<Measured> {
        let steps: Vec<_> = models.into_iter().map(SharedStep::new).collect();
        let Findings { found: Found::Stats(stats), n_void, .. } =
            self.ask(Kind::Sum, steps.clone())?
        else {
            return Err(other_job());
        };
        let best =
            steps.into_iter().zip(stats).min_by(|a, b| a.1.inertia().total_cmp(&b.1.inertia()));
        let (SharedStep(step), stats) = best.ok_or_else(other_job)?;
        Ok(Measured { step, stats, n_void })
    }

    fn ask(&mut self, kind: Kind, steps: Vec<SharedStep>) -> Result<Findings> {
        self.run.check()?;
        self.n_passes += 1;
        let job = Job {
            seed: self.run.seed(),
            metric: self.params.metric,
            n_clusters: self.n_clusters(),
            kind,
            steps,
            longest_row: self.longest_row,
        };
        let findings = (self.pass)(&job)?.findings()?;
        self.longest_row = Some(findings.longest_row);
        match (findings.n_rows, self.params.n_clusters) {
            (n_rows, Some(n_clusters)) if n_rows < n_clusters => {
                Err(Error::TooFewRows { n_rows, n_clusters })
            }
            _ => Ok(findings),
        }
    }

    fn n_clusters(&self) -> usize {
        self.params.n_clusters.unwrap_or(AUTO_CLUSTERS)
    }
}

fn sizes(stats: &Stats) -> Vec<usize> {
    stats.sizes().iter().map(|&size| size as usize).collect()
}

/// Centres are numbered before a pass and never after it, since a row that is equally near two
/// joins the lower number.
pub(super) fn largest_first(model: &Model, sizes: &[usize]) -> Result<Model> {
    let center =
        |cluster: usize| model.centers()[cluster * model.n_cols()..][..model.n_cols()].iter();
    model.reordered(&order_by_size(sizes, center))
}
