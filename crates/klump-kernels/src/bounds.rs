//! What a block of rows remembers from one search to the next.
//!
//! Each row has an upper bound on the distance to its centre and, for each group, a lower bound on
//! the distance to every other centre in it (Ding et al., "Yinyang K-Means", 2015). One group
//! gives Hamerly's method, and the smallest groups give Elkan's.

use fearless_simd::{f32x16, prelude::*, u32x16};

use crate::lanes::LANES;
use crate::{Grouping, Isa};

/// Outward rounding for one `f32` operation.
pub(crate) const UP: f32 = 1.0 + 2.0 * f32::EPSILON;
pub(crate) const DOWN: f32 = 1.0 - 2.0 * f32::EPSILON;

/// A row that changed cluster.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// Its place in the block.
    pub row: u32,
    /// The cluster it left.
    pub from: u32,
    /// The cluster it joined.
    pub to: u32,
}

/// How far each centre, and the fastest of each group, has moved.
#[derive(Clone, Debug)]
pub struct Drift {
    by_center: Vec<f32>,
    by_group: Vec<f32>,
}

impl Drift {
    /// From each centre's distance moved, in frame units.
    pub fn new(grouping: &Grouping, distances: impl Iterator<Item = f64>) -> Self {
        let by_center: Vec<f32> = distances.map(|distance| distance as f32 * UP).collect();
        let fastest = |group| {
            grouping.members(group).iter().map(|&c| by_center[c as usize]).fold(0.0, f32::max)
        };
        Self { by_group: (0..grouping.n_groups()).map(fastest).collect(), by_center }
    }
}

/// The labels of a block of rows, with bounds in frame units.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub(crate) n_rows: usize,
    pub(crate) labels: Vec<u32>,
    pub(crate) upper: Vec<f32>,
    /// Group-major.
    pub(crate) lower: Vec<f32>,
    pub(crate) tied: Vec<u32>,
    /// Whether no search has followed the last reset.
    pub(crate) fresh: bool,
}

impl Bounds {
    /// Starts over with `n_rows` rows of which nothing is known. Labels stay, as first guesses.
    pub fn reset(&mut self, n_rows: usize, grouping: &Grouping) {
        let padded = n_rows.next_multiple_of(LANES);
        (self.n_rows, self.fresh) = (n_rows, true);
        self.labels.resize(padded, 0);
        self.upper.resize(padded, 0.0);
        self.lower.clear();
        self.lower.resize(padded * grouping.n_groups(), 0.0);
    }

    /// Sets the first guesses for the next [`reset`](Self::reset).
    pub fn guess(&mut self, labels: &[u32]) {
        self.labels.clear();
        self.labels.extend(labels);
    }

    /// Frees the lower bounds. A [`reset`](Self::reset) must precede the next search.
    pub fn shed(&mut self) {
        self.lower = Vec::new();
    }

    /// The centre of each row.
    pub fn labels(&self) -> &[u32] {
        &self.labels[..self.n_rows]
    }

    /// Includes every row whose label depends on the order of the centres.
    pub fn tied_rows(&self) -> &[u32] {
        &self.tied
    }

    /// For each row, at least the distance to its centre. Tight after the search of a reset.
    pub fn upper(&self) -> &[f32] {
        &self.upper[..self.n_rows]
    }

    /// For each row, at most the distance to its second centre. Tight when the upper bound is.
    pub fn runner_up(&self) -> Vec<f32> {
        let mut least = vec![f32::INFINITY; self.n_rows];
        for group in self.lower.chunks(self.upper.len()) {
            least.iter_mut().zip(group).for_each(|(least, &lower)| *least = least.min(lower));
        }
        least
    }

    /// Widens the bounds by the movement of the centres.
    pub fn loosen(&mut self, isa: Isa, drift: &Drift) {
        dispatch!(isa, simd => {
            let labels = self.labels.as_chunks::<LANES>().0;
            for (upper, labels) in self.upper.as_chunks_mut::<LANES>().0.iter_mut().zip(labels) {
                let moved = look_up(simd, &drift.by_center, labels);
                ((f32x16::load_array_ref(simd, upper) + moved) * UP).store_array(upper);
            }
            for (group, &moved) in self.lower.chunks_mut(self.upper.len()).zip(&drift.by_group) {
                for lower in group.as_chunks_mut::<LANES>().0 {
                    ((f32x16::load_array_ref(simd, lower) - moved) * DOWN).store_array(lower);
                }
            }
        });
    }
}

#[inline(always)]
pub(crate) fn look_up<S: Simd>(simd: S, table: &[f32], places: &[u32; LANES]) -> f32x16<S> {
    if table.len() > 16 {
        return f32x16::from_fn(simd, |lane| table[places[lane] as usize]);
    }
    // A short table is quicker to sweep than to gather from.
    let (places, mut found) = (u32x16::load_array_ref(simd, places), f32x16::splat(simd, 0.0));
    for (place, &value) in (0..).zip(table) {
        found = places.simd_eq(place).select(f32x16::splat(simd, value), found);
    }
    found
}
