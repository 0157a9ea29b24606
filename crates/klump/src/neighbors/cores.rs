//! Core distances: how far each point must reach to take in some weight.

use super::nearest::{ByDistance, Lists, Neighbor};
use super::thresholds::{CELL_LIST, TREE_LIST};
use super::{Queries, Search, cells_of, values_of};
use crate::Result;

/// The surroundings of each point.
pub(crate) struct Cores {
    /// Reduced, and infinite where all points within reach weigh too little.
    pub distances: Vec<f64>,
    /// The nearest other points.
    pub lists: Lists,
}

impl Search<'_> {
    /// A point's own weight counts towards `min_weight`.
    pub fn cores(&self, weights: &[f64], min_weight: f64) -> Result<Cores> {
        let width = if self.index.is_dense() && !self.has_cells() { TREE_LIST } else { CELL_LIST };
        let lists = Lists::new(self.n_points(), width);
        let list = |query: u32, best: &[Neighbor]| {
            lists.set(query, best.iter().copied().filter(|one| one.point != query));
        };
        let distances = self.reaches(self.all_points(), (weights, min_weight), width + 1, &list)?;
        Ok(Cores { distances, lists })
    }

    /// The core distances of some ascending points.
    pub fn core_distances(
        &self,
        points: &[u32],
        weights: &[f64],
        min_weight: f64,
    ) -> Result<Vec<f64>> {
        let all = self.reaches(points.to_vec(), (weights, min_weight), 1, &|_, _| ())?;
        Ok(points.iter().map(|&point| all[point as usize]).collect())
    }

    /// `observe` sees the nearest points of each query, at least `count` if there are as many.
    fn reaches(
        &self,
        mut open: Vec<u32>,
        (weights, min_weight): (&[f64], f64),
        mut count: usize,
        observe: &(dyn Fn(u32, &[Neighbor]) + Sync),
    ) -> Result<Vec<f64>> {
        let distances = cells_of(f64::NAN, self.n_points());
        let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
        count = count.max((min_weight / mean_weight).ceil() as usize).min(self.n_points());
        while !open.is_empty() {
            let take = |query: u32, best: &[Neighbor]| {
                observe(query, best);
                let mut weight = 0.0;
                let enough = best.iter().find(|one| {
                    weight += weights[one.point as usize];
                    weight >= min_weight
                });
                let are_all = best.len() < count || count >= self.n_points();
                let otherwise = if are_all { f64::INFINITY } else { f64::NAN };
                distances[query as usize].store(enough.map_or(otherwise, |one| one.cost));
            };
            self.best(Queries::points(&open), count, &ByDistance::new(take))?;
            // Points among light ones need longer lists.
            open.retain(|&point| distances[point as usize].load().is_nan());
            count = count.saturating_mul(4);
        }
        Ok(values_of(distances))
    }
}
