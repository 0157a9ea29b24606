//! Finds the small remote groups that a reduced set lacks, since a sample misses them.

use klump_kernels::{Rows, distances_to_point};

use super::distinct::{mean_weight, weighted_rows};
use super::hierarchy::Prototypes;
use super::thresholds::{REMOTE_RADIUS, REMOTE_ROWS, USUAL_POOL};
use crate::{Data, Result, Run};

/// Of `count` rows, each the farthest from the prototypes and from those before it, the ones that
/// lie in a group. Stray rows are left out, or the tails of a column would take every cluster.
pub(super) fn remote_rows(
    data: &Data,
    prototypes: &Prototypes,
    count: usize,
    run: &Run,
) -> Result<Vec<u32>> {
    let squares = &prototypes.nearest.squared_distances;
    let mut shortlist: Vec<u32> = weighted_rows(data).map(|(row, _)| row as u32).collect();
    if shortlist.len() > USUAL_POOL {
        let farther = |a: &u32, b: &u32| squares[*b as usize].total_cmp(&squares[*a as usize]);
        shortlist.select_nth_unstable_by(USUAL_POOL, farther);
        shortlist.truncate(USUAL_POOL);
    }
    let (values, isa) = (super::gather(data, &shortlist)?, run.isa()?);
    let rows = Rows::new(&values, data.n_cols());
    let mut gaps: Vec<f64> = shortlist.iter().map(|&row| squares[row as usize]).collect();
    let weight = |at: usize| data.weights.map_or(1.0, |weights| weights[shortlist[at] as usize]);
    let (mut chosen, least) = (Vec::new(), REMOTE_ROWS * mean_weight(data));
    for _ in 0..count {
        run.check()?;
        let farthest = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]));
        let Some(at) = farthest.filter(|&at| gaps[at] > 0.0) else { break };
        let (reach, mut group) = (gaps[at] * REMOTE_RADIUS.powi(2), 0.0);
        let others = distances_to_point(isa, &rows, 0..gaps.len(), &rows.gather([at]));
        for (other, square) in others.into_iter().enumerate() {
            group += if square <= reach { weight(other) } else { 0.0 };
            gaps[other] = gaps[other].min(square);
        }
        chosen.extend((group >= least).then_some(shortlist[at]));
    }
    Ok(chosen)
}
