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
        let (mut open, distances) = (self.all_points(), cells_of(f64::NAN, self.n_points()));
        let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut count = (width + 1).max((min_weight / mean_weight).ceil() as usize);
        while !open.is_empty() {
            let take = |query: u32, best: &[Neighbor]| {
                lists.set(query, best.iter().copied().filter(|one| one.point != query));
                let mut weight = 0.0;
                let enough = best.iter().find(|one| {
                    weight += weights[one.point as usize];
                    weight >= super::at_least(min_weight)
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
        Ok(Cores { distances: values_of(distances), lists })
    }
}
