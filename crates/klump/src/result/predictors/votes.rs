//! Labels by a vote among the nearest prototypes.

use klump_kernels::{Rows, Targets, distances_to_own};

use super::Predictor;
use super::prototypes::Prototypes;
use crate::base::parallel::{self, block_rows};
use crate::neighbors::keep_nearest;
use crate::result::model::transform::map_distances;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A voter may be this many times as far as the nearest. Otherwise a tight cluster, which has few
/// prototypes however many rows it has, would be outvoted from afar.
const REACH: f64 = 3.0;

/// A row joins the cluster with most votes, and on a tie the one with the nearest voter. Its
/// distance is to the cluster's centre, since the voters may be all the training rows there were.
#[derive(Debug)]
pub(super) struct Votes {
    prototypes: Prototypes,
    voters: Targets,
    n_neighbors: usize,
    centers: Vec<f64>,
}

impl Votes {
    pub fn of(model: &Model, n_neighbors: usize) -> Result<Self> {
        if n_neighbors == 0 {
            return Err(Error::Data("a vote needs at least one neighbour".into()));
        }
        let prototypes = Prototypes::of(model)?;
        Ok(Self {
            voters: Targets::new(model.details().reals("prototypes")?.to_vec(), model.n_cols()),
            n_neighbors: n_neighbors.min(prototypes.labels.len()),
            centers: model.centers().to_vec(),
            prototypes,
        })
    }

    fn elect(&self, distances: &[f64]) -> u32 {
        let mut voters = Vec::with_capacity(self.n_neighbors);
        keep_nearest(distances, self.n_neighbors, &mut voters);
        let reach = voters.first().map_or(0.0, |nearest| REACH * nearest.1);
        voters.retain(|voter| voter.1 <= reach);
        let labels = || voters.iter().map(|voter| self.prototypes.labels[voter.0 as usize]);
        let votes = |&label: &u32| labels().filter(|&other| other == label).count();
        labels().rev().max_by_key(votes).unwrap_or(0)
    }
}

/// The squared distance from each row to the one of `centers` that its label names.
pub(crate) fn squares_to_own(
    rows: Rows,
    centers: &[f64],
    labels: &[u32],
    run: &Run,
) -> Result<Vec<f64>> {
    let (isa, len, cycles) =
        (run.isa()?, block_rows(labels.len()), labels.len() * (8 + rows.n_cols() / 4));
    let mut squares = vec![0.0; labels.len()];
    let blocks = labels.chunks(len).zip(squares.chunks_mut(len));
    run.install_for(cycles, || {
        parallel::map(run, cycles, blocks, |block, (labels, out)| {
            distances_to_own(isa, &rows, block * len, centers, labels, out);
            Ok(())
        })
    })?;
    Ok(squares)
}

impl Predictor for Votes {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let rows = data.dense("this model")?;
        let labels = match self.n_neighbors {
            1 => self.prototypes.assign(data, false, run)?.labels,
            _ => map_distances(&self.voters, rows, run, |row| self.elect(row))?,
        };
        let squared_distances =
            if measure { squares_to_own(rows, &self.centers, &labels, run)? } else { Vec::new() };
        Ok(Assignment { labels, squared_distances })
    }
}
