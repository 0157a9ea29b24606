//! Labels by a vote among the nearest prototypes.

use klump_kernels::Targets;

use super::prototypes::Prototypes;
use super::shape::Labeller;
use super::transform::map_distances;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A row joins the cluster with most votes, and on a tie the one with the nearest voter. Its
/// distance is to that cluster's nearest voter.
#[derive(Debug)]
pub(super) struct Votes {
    prototypes: Targets,
    labels: Vec<u32>,
    n_neighbors: usize,
}

impl Votes {
    pub fn of(model: &Model, n_neighbors: usize) -> Result<Self> {
        if n_neighbors == 0 {
            return Err(Error::Data("a vote needs at least one neighbour".into()));
        }
        let Prototypes { points, labels } = Prototypes::of(model)?;
        let prototypes = Targets::new(points.centers().to_vec(), points.n_cols);
        Ok(Self { prototypes, n_neighbors: n_neighbors.min(labels.len()), labels })
    }

    fn elect(&self, distances: &[f64]) -> (u32, f64) {
        let mut voters = Vec::with_capacity(self.n_neighbors);
        keep_nearest(distances, self.n_neighbors, &mut voters);
        voters.iter_mut().for_each(|voter| voter.0 = self.labels[voter.0 as usize]);
        let votes = |label| voters.iter().filter(|voter| voter.0 == label).count();
        let winner = voters.iter().rev().max_by_key(|voter| votes(voter.0));
        winner.map_or((0, f64::INFINITY), |&(label, distance)| (label, distance * distance))
    }
}

/// Fills `nearest` with the places and values of the `count` least distances, in ascending order.
pub(crate) fn keep_nearest(distances: &[f64], count: usize, nearest: &mut Vec<(u32, f64)>) {
    nearest.clear();
    let mut reach = f64::INFINITY;
    for (place, &distance) in (0..).zip(distances) {
        if distance < reach {
            nearest.truncate(count - 1);
            nearest.insert(nearest.partition_point(|&(_, d)| d <= distance), (place, distance));
            reach = nearest.get(count - 1).map_or(reach, |&(_, farthest)| farthest);
        }
    }
}

impl Labeller for Votes {
    fn assign(&self, data: &Data, _measure: bool, run: &Run) -> Result<Assignment> {
        let elected =
            map_distances(&self.prototypes, data.dense("FRSMEAP")?, run, |row| self.elect(row))?;
        let (labels, squared_distances) = elected.into_iter().unzip();
        Ok(Assignment { labels, squared_distances })
    }
}
