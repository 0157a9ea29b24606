//! The passes of a fit on partitions: those that find a start, and then Lloyd's.

use std::sync::Arc;

use super::job::{Job, Kind};
use super::partial::{Findings, other_job};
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
        Ok(self.run_job(Kind::Sum, steps)?.sums)
    }
}

impl Driver<'_, '_> {
    fn solve_summary(&mut self) -> Result<(Vec<Model>, bool)> {
        let found = self.run_job(Kind::Summarize(self.params.largest_share), &[])?;
        found.summary.ok_or_else(other_job)?.solve(self.params, found.n_cols, self.run)
    }

    /// Draws `n_first` rows by weight, adds `rounds` of k-means||, and reduces them to centres.
    fn oversample(&mut self, n_first: usize, rounds: usize) -> Result<Model> {
        let (n_clusters, metric, run) = (self.n_clusters(), self.params.metric, self.run);
        let draw = |so_far: Option<&Model>, count| {
            let step = so_far.cloned().map(Step::new).map(Arc::new);
            let found = self.run_job(Kind::Draw(count), step.as_slice())?;
            check_size(n_clusters.saturating_mul(2 * rounds + 1), found.n_cols)?;
            Ok((found.drawn, found.n_cols))
        };
        let candidates = oversample::candidates(n_clusters, n_first, rounds, metric, draw)?;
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

    fn run_job(&mut self, kind: Kind, steps: &[Arc<Step>]) -> Result<Findings> {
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
        let found = (self.pass)(&job)?.findings()?;
        (self.longest_row, self.n_zero_rows) = (Some(found.longest_row), found.n_zero_rows);
        match self.params.n_clusters.filter(|&n_clusters| found.n_rows < n_clusters) {
            Some(n_clusters) => Err(Error::TooFewRows { n_rows: found.n_rows, n_clusters }),
            None => Ok(found),
        }
    }

    fn n_clusters(&self) -> usize {
        self.params.n_clusters.unwrap_or(AUTO_CLUSTERS)
    }
}
