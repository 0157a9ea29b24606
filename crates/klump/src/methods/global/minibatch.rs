//! Global mini-batch k-means (Wang and Wu, 2019): run global k-means on a few samples, and cluster
//! their centres again instead of averaging them.
//!
//! The paper gives no sample size or pseudocode, so those are ours. The cost is that of the samples,
//! which grows with k³, and of a few passes over all rows.

use garde::Validate;
use klump_kernels::Rows;
use rand::{RngExt, SeedableRng};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GlobalKMeans, GlobalVariant, REFINED, SMALL_POOL};
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::{Clusters, Prepared, Space, Workload};
use crate::kmeans::dense::on_all_rows;
use crate::kmeans::finish::{Numbering, label_rows};
use crate::result::{Limits, Solver};
use crate::sample::Sample;
use crate::{Data, Fit, KMeans, Metric, Result, Run, Stop, Strategy};

/// Global mini-batch k-means: global k-means on a few samples, whose centres are clustered again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct GlobalMiniBatchKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 2000))]
    pub n_clusters: usize,
    /// The number of samples.
    #[garde(range(min = 1, max = 1000))]
    pub n_batches: usize,
    /// The rows in a sample: by default 20 for each cluster, and at least 1,024.
    #[garde(range(min = 1))]
    pub batch_size: Option<usize>,
    /// The most passes that refine the centres on all rows.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// The method as published, or with safeguards.
    pub preset: GlobalPreset,
}

/// The method as published, or with safeguards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GlobalPreset {
    /// Samples favour rare distant rows, centres count by their rows, and all rows refine them.
    Robust,
    /// Even samples, unweighted centres and no refinement.
    Paper,
}

impl Default for GlobalMiniBatchKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl GlobalMiniBatchKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        let preset = GlobalPreset::Robust;
        Self { n_clusters, n_batches: 4, batch_size: None, max_iter: 10, preset }
    }

    /// The centres of every sample, each with the weight of its rows there.
    fn pool(&self, points: Points, space: &Space, random: &mut Random) -> Result<Clusters> {
        let usual = (20 * self.n_clusters).max(1024);
        let size = self.batch_size.unwrap_or(usual).max(self.n_clusters).min(points.len());
        let sampler = match self.preset {
            GlobalPreset::Robust => Some(space.sampler(points, size, random)?),
            GlobalPreset::Paper => None,
        };
        let seeds: Vec<u64> = (0..self.n_batches).map(|_| random.random()).collect();
        let parts = parallel::map(space.run, usize::MAX, seeds, |_, seed| {
            let random = &mut Random::seed_from_u64(seed);
            let sample = match &sampler {
                Some(sampler) => sampler.draw(size, random),
                None => (size < points.len()).then(|| Sample::draw(&points, size, random)),
            };
            let sample = sample.as_ref().map_or(points, |sample| sample.view(&points));
            self.solve(GlobalVariant::SampledGain, sample, space, random)
        })?;
        let mut pool = Clusters::default();
        for part in parts {
            pool.means.extend(part.means);
            pool.weights.extend(part.weights);
        }
        Ok(pool)
    }

    /// Fewer clusters than were asked for, if there are too few distinct rows.
    fn solve(
        &self,
        variant: GlobalVariant,
        points: Points,
        space: &Space,
        random: &mut Random,
    ) -> Result<Clusters> {
        // The centres are only a start, and need not have settled.
        let global = GlobalKMeans { variant, tol: 1e-2, ..GlobalKMeans::new(self.n_clusters) };
        let mut last = Clusters::default();
        global.grow(&Prepared::packed(points, space)?, random, |_, outcome, _| {
            last.clone_from(&outcome.clusters)
        })?;
        Ok(last)
    }

    fn fit_points(&self, points: Points, run: &Run) -> Result<Fit> {
        let (random, k) = (&mut run.random(0), self.n_clusters);
        let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
        run.report("samples", 0, 1, None);
        let pool = self.pool(points, &space, random)?;
        let is_robust = self.preset == GlobalPreset::Robust;
        let pool = Points {
            rows: Rows::new(&pool.means, points.n_cols()),
            weights: is_robust.then_some(&pool.weights),
        };
        let variant =
            if pool.len() <= SMALL_POOL { GlobalVariant::Fast } else { GlobalVariant::SampledGain };
        let centers = self.solve(variant, pool, &space, random)?.means;
        let centers: Vec<f64> = centers.into_iter().cycle().take(k * points.n_cols()).collect();
        if !is_robust {
            return label_rows(points, &space, centers, Numbering::BySize, Stop::Early);
        }
        let space = space.suited_to(&points.rows, &centers, Workload::ApproximatePasses);
        let kmeans = KMeans { max_iter: self.max_iter, ..KMeans::new(k) };
        let all = Prepared::new(points, &space)?;
        let fit = on_all_rows(&kmeans, &all, centers, REFINED, random)?;
        Ok(Fit { stop: Stop::Early, ..fit })
    }
}

impl Solver for GlobalMiniBatchKMeans {
    const NAME: &'static str = "global-minibatch";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let points = data.points("GlobalMiniBatchKMeans")?;
        run.install(|| self.fit_points(points, run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_weighs_as_much_as_the_samples() {
        let values: Vec<f64> = (0..5000).map(|i| f64::from(i * 37 % 101)).collect();
        let (points, run) = (Points::unweighted(Rows::new(&values, 1)), Run::new());
        let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, &run).unwrap();
        let pool = GlobalMiniBatchKMeans::new(3).pool(points, &space, &mut run.random(0)).unwrap();
        assert_eq!((pool.weights.len(), pool.weights.iter().sum()), (12, 4096.0));
    }
}
