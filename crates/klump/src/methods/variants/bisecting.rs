//! Bisecting k-means (Steinbach, Karypis and Kumar, 2000).
//!
//! The tree of many rows is grown on a sample. One step of Lloyd's on all rows follows, and each row
//! joins its nearest leaf, which a walk down the tree would often miss.

use std::collections::HashMap;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::part::{Part, lloyd, quick};
use crate::base::memory::check_centers_fit;
use crate::base::parallel;
use crate::base::params::within;
use crate::data::Matrix;
use crate::engine::Space;
use crate::result::numbering::{new_numbers, order_by_size, reorder_rows};
use crate::result::{Limits, Solver};
use crate::{Data, Fit, Init, KMeans, Metric, Result, Run, Stop, Strategy};

/// The rows of the sample for each cluster, and in all. More gain less than the last step does.
const SAMPLE: (usize, usize) = (128, 8192);

/// Bisecting k-means: splits one cluster in two until there are enough. The earlier stages of 2, 4,
/// 8, ... clusters are kept as levels.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct BisectingKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// How the first two centres of each split are chosen.
    pub init: Init,
    /// The starts of each split, of which the one with the lowest inertia is kept.
    #[garde(range(min = 1))]
    pub n_init: usize,
    /// The most passes in one split.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// A split stops when the squared shifts of its centres add up to this share of the variance
    /// within them. By default it stops when a pass gains little.
    #[garde(custom(within(0.0..)))]
    pub tol: Option<f64>,
    /// How the last step skips distances. It never changes the result.
    pub algorithm: Strategy,
    /// Which cluster is split next.
    pub bisecting_strategy: BisectingStrategy,
}

/// Which cluster is split next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BisectingStrategy {
    /// The one with the greatest sum of squared distances.
    BiggestInertia,
    /// The one with the most weight, which gives more even sizes.
    LargestCluster,
}

impl Default for BisectingKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl BisectingKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            init: Init::PlusPlus,
            n_init: 1,
            max_iter: 300,
            tol: None,
            algorithm: Strategy::Auto,
            bisecting_strategy: BisectingStrategy::BiggestInertia,
        }
    }

    /// The rows on which the tree is grown.
    fn root(&self, data: &Data, run: &Run) -> Result<Part> {
        let size = (SAMPLE.0 * self.n_clusters).max(SAMPLE.1);
        let (Matrix::Dense(rows), true) = (data.matrix, 2 * size <= data.n_rows()) else {
            return Ok(Part::whole(data));
        };
        let (space, random) =
            (Space::new(&rows, Metric::Euclidean, Strategy::Auto, run)?, &mut run.random(0));
        let sample = space.sampler(data.points(Self::NAME)?, size, random)?.draw(size, random);
        Ok(sample.map_or_else(|| Part::whole(data), |one| Part::of(one.sources(), one.weights())))
    }

    /// The leaves, and for each the earlier leaf from which it was split.
    fn grow(&self, data: &Data, run: &Run) -> Result<(Vec<Part>, Vec<usize>)> {
        let Self { init, max_iter, tol, n_init, .. } = *self;
        let kmeans = |k| KMeans { init, max_iter, tol, n_init: Some(n_init), ..quick(k) };
        let priority = |part: &Part| match self.bisecting_strategy {
            _ if part.inertia == 0.0 => 0.0,
            BisectingStrategy::BiggestInertia => part.inertia,
            BisectingStrategy::LargestCluster => part.weight,
        };
        let mut leaves = self.root(data, run)?.split(kmeans(self.n_clusters.min(2)), data, run)?;
        let (mut parents, mut priorities) =
            (vec![0; leaves.len()], Vec::from_iter(leaves.iter().map(priority)));
        let mut halves = HashMap::new();
        while leaves.len() < self.n_clusters {
            run.report("splitting", leaves.len(), self.n_clusters, None);
            let next =
                (0..leaves.len()).rev().max_by(|&a, &b| priorities[a].total_cmp(&priorities[b]));
            let Some(next) = next.filter(|&next| priorities[next] > 0.0) else { break };
            if !halves.contains_key(&next) {
                // A split depends only on its leaf, so those that are likely to follow run beside it.
                let is_due = |leaf: &usize| priorities[*leaf] > 0.0 && !halves.contains_key(leaf);
                let mut due = Vec::from_iter((0..leaves.len()).filter(is_due));
                due.sort_by(|&a, &b| priorities[b].total_cmp(&priorities[a]));
                due.truncate((self.n_clusters - leaves.len()).div_ceil(2));
                let split = |_, leaf: usize| Ok((leaf, leaves[leaf].split(kmeans(2), data, run)?));
                halves.extend(parallel::map(run, usize::MAX, due, split)?);
            }
            let Some(Ok([kept, new])) = halves.remove(&next).map(<[Part; 2]>::try_from) else {
                priorities[next] = 0.0;
                continue;
            };
            priorities[next] = priority(&kept);
            priorities.push(priority(&new));
            leaves[next] = kept;
            leaves.push(new);
            parents.push(next);
        }
        Ok((leaves, parents))
    }
}

/// The group of each leaf when there were `count`. Groups are numbered by falling size.
fn level(parents: &[usize], sizes: &[usize], count: usize) -> Vec<u32> {
    let (mut groups, mut totals) = (Vec::with_capacity(sizes.len()), vec![0; count]);
    for (leaf, size) in sizes.iter().enumerate() {
        // Where the tree ran out of different rows, the last step found the other clusters.
        groups.push(if leaf < count {
            leaf
        } else {
            groups[parents.get(leaf).map_or(0, |&at| at)]
        });
        totals[groups[leaf]] += size;
    }
    let numbers = new_numbers(&order_by_size(&totals, |group| [group]));
    groups.into_iter().map(|group| numbers[group]).collect()
}

impl Solver for BisectingKMeans {
    const NAME: &'static str = "bisecting";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let k = self.n_clusters;
        check_centers_fit(k, data.n_cols())?;
        let (leaves, parents) = run.install_for(200 * data.n_rows(), || self.grow(data, run))?;
        let centers = Vec::from_iter(leaves.iter().flat_map(|leaf| &leaf.center).copied());
        let step = KMeans { max_iter: 1, algorithm: self.algorithm, ..KMeans::new(k) };
        let fit = lloyd(step, &centers, data, &run.unobserved())?;

        let order = order_by_size(&fit.sizes, |cluster| fit.model.center(cluster));
        let counts = (1..).map(|power| 1 << power).take_while(|&count| count < leaves.len());
        let mut levels = Vec::from_iter(
            counts.map(|count| reorder_rows(&level(&parents, &fit.sizes, count), &order)),
        );
        levels.push((0..k as u32).collect());
        let fit = fit.numbered_by_size(data, run)?;
        let is_unfinished = leaves.iter().any(|leaf| leaf.is_unfinished);
        let stop = if is_unfinished { Stop::MaxIter } else { Stop::Converged };
        Ok(Fit { model: fit.model.at_level(&levels, levels.len() - 1, &[])?, stop, ..fit })
    }
}
