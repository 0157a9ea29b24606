//! Lloyd's algorithm at one pass an iteration. Files and Spark differ only in their [`Blocks`].

use std::sync::Arc;

use crate::kmeans::step::{Stats, Step, Update};
use crate::result::Limits;
use crate::result::fit::check_total;
use crate::{Error, Model, Result, Stop, Warning, order_by_size};

/// Rows that can be read again and again.
pub trait Blocks {
    /// Why a pass can fail.
    type Error: From<Error>;

    /// Reads all rows once, and returns their sums under each of `steps`.
    fn sum(&mut self, steps: &[Arc<Step>]) -> Result<Vec<Stats>, Self::Error>;

    /// Measures several sets of centres in one pass, and keeps the first whose means fit best.
    fn iterate(&mut self, models: Vec<Model>) -> Result<Iteration, Self::Error> {
        let steps: Vec<_> = models.into_iter().map(Step::new).map(Arc::new).collect();
        let sums = self.sum(&steps)?;
        let all = steps.into_iter().zip(sums).map(|(step, stats)| Iteration::new(step, stats));
        let all = all.collect::<Result<Vec<_>>>()?;
        let best = all.into_iter().min_by(|a, b| a.update.error.total_cmp(&b.update.error));
        Ok(best.ok_or_else(|| Error::Data("a pass returned no sums".into()))?)
    }
}

/// The result of one pass.
pub struct Iteration {
    /// The centres that the rows were assigned to.
    pub step: Arc<Step>,
    /// The sums of all rows.
    pub stats: Stats,
    /// The centres that follow.
    pub update: Update,
    /// The inertia that later passes must beat; infinite if they measure in other units.
    pub baseline: f64,
}

impl Iteration {
    /// From the sums of all rows under `step`.
    pub fn new(step: Arc<Step>, stats: Stats) -> Result<Self> {
        let (baseline, update) = (check_total(stats.inertia())?, step.update(&stats)?);
        Ok(Self { step, stats, update, baseline })
    }

    /// The number of rows nearest to each centre.
    pub fn sizes(&self) -> Vec<usize> {
        self.stats.sizes().iter().map(|&size| size as usize).collect()
    }
}

/// When the centres have converged. They never have while an empty cluster is being reseeded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Moving them to their means gains at most this share of the inertia.
    Gain(f64),
    /// They move by at most [`KMeans::tol`](crate::KMeans::tol), so the result is that in memory.
    Shift(f64),
}

/// The settings of the loop.
#[derive(Clone, Copy, Debug)]
pub struct LloydPasses {
    /// When to stop.
    pub tolerance: Tolerance,
    /// When to stop at the latest.
    pub max_passes: usize,
    /// Whether clusters are numbered by falling size, or keep their order.
    pub numbers_by_size: bool,
}

impl LloydPasses {
    /// Goes on from `last`, which was pass number `n_passes`. Returns the last pass that counts, its
    /// number, and why no other followed.
    pub fn converge<B: Blocks>(
        &self,
        blocks: &mut B,
        mut last: Iteration,
        mut n_passes: usize,
    ) -> Result<(Iteration, usize, Stop), B::Error> {
        loop {
            let (update, inertia) = (&last.update, last.stats.inertia());
            let (has_converged, must_gain) = match self.tolerance {
                Tolerance::Gain(share) => (inertia - update.error <= share * inertia, true),
                Tolerance::Shift(tol) => (update.is_within(tol), update.reseeded),
            };
            if has_converged && !update.reseeded {
                return Ok((last, n_passes, Stop::Converged));
            }
            if n_passes >= self.max_passes {
                return Ok((last, n_passes, Stop::MaxIter));
            }
            let next = blocks.iterate(vec![self.next_centers(&last)?])?;
            // A move that gained nothing came from the rounding of a mean, and could repeat for ever.
            if must_gain && next.baseline >= last.baseline {
                last.update.model = last.step.model().clone();
                return Ok((last, n_passes, Stop::Converged));
            }
            last = Iteration { baseline: next.baseline.min(last.baseline), ..next };
            n_passes += 1;
        }
    }

    /// The centres that follow a pass. They are numbered before they are measured and never after,
    /// since a row that is equally near two joins the lower number.
    pub fn next_centers(&self, last: &Iteration) -> Result<Model> {
        match self.numbers_by_size {
            true => largest_first(&last.update.model, last.stats.sizes()),
            false => Ok(last.update.model.clone()),
        }
    }

    /// The warnings that a fit in memory gives for the same ending.
    pub fn warnings(sizes: &[usize], stop: Stop, max_iter: usize) -> Vec<Warning> {
        let (limits, mut warnings) = (Limits::new(sizes.len(), max_iter), Vec::new());
        // With passes to spare, an empty cluster is reseeded if any distinct row is left.
        limits.warn(sizes, stop, stop != Stop::MaxIter, &mut warnings);
        warnings
    }
}

pub(super) fn largest_first(model: &Model, sizes: &[impl PartialOrd]) -> Result<Model> {
    model.reordered(&order_by_size(sizes, |cluster| model.center(cluster)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Data, Metric, Run};

    /// Rows of one column, and the passes made over them.
    struct Column(Vec<f64>, usize);

    impl Blocks for Column {
        type Error = Error;

        fn sum(&mut self, steps: &[Arc<Step>]) -> Result<Vec<Stats>> {
            self.1 += 1;
            steps.iter().map(|step| step.accumulate(&Data::new(&self.0, 1)?, &Run::new())).collect()
        }
    }

    /// The final centres, the passes that were made, and why they ended.
    fn fit(
        rows: &[f64],
        starts: &[&[f64]],
        tolerance: Tolerance,
        max_passes: usize,
    ) -> (Vec<f64>, usize, Stop) {
        let mut blocks = Column(rows.to_vec(), 0);
        let model = |start: &&[f64]| Model::new(start.to_vec(), 1, Metric::Euclidean).unwrap();
        let first = blocks.iterate(starts.iter().map(model).collect()).unwrap();
        let lloyd = LloydPasses { tolerance, max_passes, numbers_by_size: false };
        let (last, _, stop) = lloyd.converge(&mut blocks, first, 1).unwrap();
        (last.update.model.centers().to_vec(), blocks.1, stop)
    }

    #[test]
    fn each_tolerance_stops_on_its_own_side() {
        // The first move lowers the inertia from 8 to 4, and its squared length is twice the variance.
        let fit = |tolerance, max| fit(&[0.0, 2.0, 10.0, 12.0], &[&[0.0, 12.0]], tolerance, max);
        for (loose, tight) in [
            (Tolerance::Gain(0.5), Tolerance::Gain(0.49)),
            (Tolerance::Shift(2.0), Tolerance::Shift(1.99)),
        ] {
            assert_eq!(fit(loose, 9), (vec![1.0, 11.0], 1, Stop::Converged));
            assert_eq!(fit(tight, 9), (vec![1.0, 11.0], 2, Stop::Converged));
            assert_eq!(fit(tight, 1), (vec![1.0, 11.0], 1, Stop::MaxIter));
        }
    }

    #[test]
    fn the_start_with_the_better_means_is_kept() {
        let starts: [&[f64]; 2] = [&[0.5, 55.0], &[-50.0, 200.0]];
        let fit = fit(&[0.0, 1.0, 50.0, 60.0, 140.0], &starts, Tolerance::Gain(1.0), 9);
        assert_eq!(fit.0, [27.75, 140.0]);
    }

    #[test]
    fn reseeding_ends_when_only_rounding_is_left() {
        for tolerance in [Tolerance::Gain(0.0), Tolerance::Shift(0.0)] {
            let (_, n_passes, stop) = fit(&[0.1; 3], &[&[0.0, 5.0]], tolerance, 100);
            assert!(n_passes <= 4 && stop == Stop::Converged, "{n_passes} for {tolerance:?}");
        }
    }
}
