//! The passes of a fit on partitions: those that find a start, and then Lloyd's.

use std::sync::Arc;

use super::job::{Job, Kind};
use super::partial::{Findings, Found, other_job};
use super::thresholds::AUTO_CLUSTERS;
use super::wire::{SharedStep, check_size};
use super::{DistributedKMeans, Outcome, Pass, Start};
use crate::kmeans::step::{Stats, Step, oversample};
use crate::passes::lloyd::{Blocks, LloydPasses, Tolerance};
use crate::{Error, Model, Result, Run, Stop, Training, Warning};

struct Driver<'a, 'b> {
    params: &'a DistributedKMeans,
    run: &'a Run,
    pass: &'a mut Pass<'b>,
    n_passes: usize,
    longest_row: Option<usize>,
    n_zero_rows: usize,
}

pub(super) fn fit(params: &DistributedKMeans, run: &Run, pass: &mut Pass) -> Result<Outcome> {
    let mut driver = Driver { params, run, pass, n_passes: 0, longest_row: None, n_zero_rows: 0 };
    let &DistributedKMeans { ref start, tol, max_iter, .. } = params;
    let (starts, is_unclear) = match start {
        Start::Summary => driver.solve_summary()?,
        Start::Parallel(rounds) => (vec![driver.oversample(1, *rounds)?], false),
        Start::Random => (vec![driver.oversample(driver.n_clusters(), 0)?], false),
        Start::Centers(centers) => (vec![driver.given(centers)?], false),
    };
    // Plain Lloyd ends on a move, as in memory, which takes one more pass to measure. After a
    // summary, the move that is too small to go on from is not worth that pass either.
    let (tolerance, ends_on_move) = match start {
        Start::Summary => (Tolerance::Gain(tol), false),
        _ => (Tolerance::Shift(tol), true),
    };
    let lloyd = LloydPasses {
        tolerance,
        max_passes: max_iter.saturating_add(usize::from(!ends_on_move)),
        numbers_by_size: matches!(start, Start::Parallel(_) | Start::Random),
    };
    let first = driver.iterate(starts)?;
    let (mut last, n_iter, stop) = match lloyd.max_passes {
        0 => (first, 0, Stop::MaxIter),
        _ => lloyd.converge(&mut driver, first, 1)?,
    };
    let n_iter = n_iter - usize::from(!ends_on_move);
    if ends_on_move && n_iter > 0 && last.update.model.centers() != last.step.model().centers() {
        last = driver.iterate(vec![lloyd.next_centers(&last)?])?;
    }
    // A cluster whose rows have no weight counts as empty.
    let filled: Vec<usize> = last.stats.weights().iter().map(|&w| usize::from(w > 0.0)).collect();
    let (mut warnings, count) =
        (LloydPasses::warnings(&filled, stop, max_iter), driver.n_zero_rows);
    warnings.extend((count > 0).then_some(Warning::ZeroRows { count }));
    let training = Training { inertia: Some(last.stats.inertia()), n_iter, sizes: last.sizes() };
    let (model, n_passes) = (last.step.model().clone(), driver.n_passes);
    Ok(Outcome { model, training, n_passes, is_unclear, warnings })
}

impl Blocks for Driver<'_, '_> {
    type Error = Error;

    fn sum(&mut self, steps: &[Arc<Step>]) -> Result<Vec<Stats>> {
        let (Found::Stats(stats), _) = self.run_job(Kind::Sum, steps)? else {
            return Err(other_job());
        };
        Ok(stats)
    }
}

impl Driver<'_, '_> {
    fn solve_summary(&mut self) -> Result<(Vec<Model>, bool)> {
        match self.run_job(Kind::Summarize(self.params.largest_share), &[])? {
            (Found::Summary(summary), n_cols) => summary.solve(self.params, n_cols, self.run),
            _ => Err(other_job()),
        }
    }

    /// Draws `n_first` rows by weight, adds `rounds` of k-means||, and reduces them to centres.
    fn oversample(&mut self, n_first: usize, rounds: usize) -> Result<Model> {
        let (n_clusters, metric, run) = (self.n_clusters(), self.params.metric, self.run);
        let candidates =
            oversample::candidates(n_clusters, n_first, rounds, metric, |so_far, count| {
                let step = so_far.cloned().map(Step::new).map(Arc::new);
                let (Found::Drawn(drawn), n_cols) =
                    self.run_job(Kind::Draw(count), step.as_slice())?
                else {
                    return Err(other_job());
                };
                check_size(n_clusters.saturating_mul(2 * rounds + 1), n_cols)?;
                Ok((drawn, n_cols))
            })?;
        let weigh = |step| self.sum(&[Arc::new(step)])?.pop().ok_or_else(other_job);
        oversample::reduce(&candidates, n_clusters, weigh, run)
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

    /// One pass. Returns its result and the width of the rows.
    fn run_job(&mut self, kind: Kind, steps: &[Arc<Step>]) -> Result<(Found, usize)> {
        self.run.check()?;
        self.n_passes += 1;
        let job = Job {
            seed: self.run.seed(),
            metric: self.params.metric,
            n_clusters: self.n_clusters(),
            kind,
            steps: steps.iter().cloned().map(SharedStep).collect(),
            longest_row: self.longest_row,
        };
        let Findings { n_rows, n_cols, longest_row, n_zero_rows, found, .. } =
            (self.pass)(&job)?.findings()?;
        (self.longest_row, self.n_zero_rows) = (Some(longest_row), n_zero_rows);
        match self.params.n_clusters {
            Some(n_clusters) if n_rows < n_clusters => {
                Err(Error::TooFewRows { n_rows, n_clusters })
            }
            _ => Ok((found, n_cols)),
        }
    }

    fn n_clusters(&self) -> usize {
        self.params.n_clusters.unwrap_or(AUTO_CLUSTERS)
    }
}
