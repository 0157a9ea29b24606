//! Adds to a reduced set the rows that it covers worst, since a sample misses small remote groups.

use klump_kernels::{Rows, distances_to_point};

use super::distinct::weighted_rows;
use super::hierarchy::Prototypes;
use super::thresholds::USUAL_POOL;
use crate::{Data, Result, Run};

/// Up to `count` rows, each the farthest from the prototypes and from those before it.
pub(super) fn farthest_rows(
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
    let mut chosen = Vec::new();
    while chosen.len() < count
        && let Some(at) = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))
        && gaps[at] > 0.0
    {
        run.check()?;
        chosen.push(shortlist[at]);
        let others = distances_to_point(isa, &rows, 0..gaps.len(), &rows.gather([at]));
        gaps.iter_mut().zip(others).for_each(|(gap, other)| *gap = gap.min(other));
    }
    Ok(chosen)
}
