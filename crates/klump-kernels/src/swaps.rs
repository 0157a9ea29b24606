//! What it would cost to swap each of many candidates for each medoid, in one pass over the rows.
//!
//! The sums are those of FasterPAM (Schubert and Rousseeuw, 2021). With the candidates side by side
//! in the lanes, they need no branch.

use std::ops::Range;

use crate::prefetch::prefetch;
use crate::{Element, Isa, Rows};

/// The rows of a stripe lie too far apart for the processor to foresee.
const ROWS_AHEAD: usize = 4;

/// How the present medoids serve one row.
#[derive(Clone, Copy, Debug)]
pub struct Served {
    /// The cost of the nearest medoid.
    pub first: f64,
    /// The cost of the next nearest; infinite if there is none.
    pub second: f64,
    /// The row's weight.
    pub weight: f64,
    /// The nearest medoid.
    pub medoid: u32,
}

impl Served {
    /// How the row's cost changes when a candidate of this `cost` is added, and how much more it
    /// changes if the row's own medoid is then removed.
    #[inline(always)]
    pub fn changes(&self, cost: f64) -> (f64, f64) {
        let change =
            (if cost < self.second { cost } else { self.second } - self.first) * self.weight;
        if change < 0.0 { (change, 0.0) } else { (0.0, change) }
    }
}

/// Sums [`Served::changes`] for the `candidates`, which are columns of the square matrix `costs`:
/// the first into `added`, the second into the row of `removed` for each medoid. Returns false if a
/// cost lies outside the `limits`.
pub fn swap_changes(
    isa: Isa,
    (costs, limits): (&Rows, [f64; 2]),
    candidates: Range<usize>,
    served: &[Served],
    added: &mut [f64],
    removed: &mut [f64],
) -> bool {
    let (stride, start, width) = (costs.n_cols(), candidates.start, candidates.len());
    with_cells!(costs.values(), cells => dispatch!(isa, _simd => {
        let mut n_in_range = 0;
        for (row, served) in served.iter().enumerate() {
            if let Some(ahead) = cells.get((row + ROWS_AHEAD) * stride + start..) {
                prefetch(&ahead[..width.min(ahead.len())]);
            }
            let removed = &mut removed[served.medoid as usize * width..][..width];
            n_in_range += add_row(&cells[row * stride + start..][..width], *served, limits, added, removed);
        }
        n_in_range == served.len() * width
    }))
}

#[inline(always)]
fn add_row<T: Element>(
    costs: &[T],
    served: Served,
    [low, high]: [f64; 2],
    added: &mut [f64],
    removed: &mut [f64],
) -> usize {
    let mut n_in_range = 0;
    for ((cost, added), removed) in costs.iter().zip(added).zip(removed) {
        let cost = cost.widen();
        let (gain, loss) = served.changes(cost);
        (*added, *removed) = (*added + gain, *removed + loss);
        n_in_range += usize::from((cost >= low) & (cost <= high));
    }
    n_in_range
}
