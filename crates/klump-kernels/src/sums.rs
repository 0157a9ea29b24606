//! Running weighted sums of rows, by cluster, in `f64`.

use fearless_simd::{f64x8, prelude::*};

use crate::prefetch::{is_beyond_cache, prefetch};
use crate::rows::{WIDE, WideLine};
use crate::{Frame, Packer, Rows};

/// A row that joins a cluster or, with a negative weight, leaves it.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The row.
    pub row: u32,
    /// The cluster.
    pub cluster: u32,
    /// The row's weight, which must not be zero.
    pub weight: f64,
}

/// For each cluster: the count, weight, sum and sum of squares of its rows.
///
/// Rows are taken relative to the frame's offset. Operations are neither fused nor reordered, so
/// the result is the same on every instruction set.
#[derive(Clone)]
pub struct Sums {
    /// Per cluster, the sums and then the squares by lane.
    lines: Vec<WideLine>,
    stride: usize,
    tallies: Vec<(f64, i64)>,
}

impl Sums {
    /// Empty clusters.
    pub fn new(n_clusters: usize, n_cols: usize) -> Self {
        let stride = n_cols.div_ceil(WIDE) + 1;
        let lines = vec![WideLine::default(); n_clusters * stride];
        Self { lines, stride, tallies: vec![(0.0, 0); n_clusters] }
    }

    /// Empties every cluster.
    pub fn clear(&mut self) {
        self.lines.fill(WideLine::default());
        self.tallies.fill((0.0, 0));
    }

    /// Applies `terms` in order.
    pub fn add(&mut self, packer: &Packer, rows: &Rows, terms: &[Term]) {
        let (rows, stride) = (*rows, self.stride);
        let (lines, tallies) = (&mut self.lines[..], &mut self.tallies[..]);
        let (last_offset, offset) = packer.frame.offset.split_last().expect("rows have columns");
        let distance = (1024 / rows.n_cols()).clamp(2, 64);
        let fetched = if is_beyond_cache(rows.n_bytes()) { terms } else { &[] };
        with_cells!(rows.values(), cells => dispatch!(packer.isa, simd => {
            // Rows are fetched a fixed distance ahead, which leaves the first few.
            for term in fetched.iter().take(distance) {
                prefetch(rows.row(cells, term.row as usize).cells());
            }
            for (index, &Term { row, cluster, weight }) in terms.iter().enumerate() {
                if let Some(next) = fetched.get(index + distance) {
                    prefetch(rows.row(cells, next.row as usize).cells());
                }
                let row = rows.row(cells, row as usize);
                let lines = &mut lines[cluster as usize * stride..][..offset.len() + 2];
                let (body, [tail, squares]) = lines.split_at_mut(offset.len()) else {
                    unreachable!("two lines follow the body")
                };
                let mut square = accumulate(tail, row.tail(simd), last_offset, weight);
                for ((cells, offset), sum) in row.body().iter().zip(offset).zip(body) {
                    square += accumulate(sum, row.load(simd, cells), offset, weight);
                }
                (square + f64x8::load_array(simd, squares.0)).store_array(&mut squares.0);
                let tally = &mut tallies[cluster as usize];
                *tally = (tally.0 + weight, tally.1 + if weight > 0.0 { 1 } else { -1 });
            }
        }));
    }

    /// Adds the sums of other rows over the same clusters.
    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.lines.iter_mut().zip(&other.lines) {
            ours.0.iter_mut().zip(theirs.0).for_each(|(ours, theirs)| *ours += theirs);
        }
        for (ours, theirs) in self.tallies.iter_mut().zip(&other.tallies) {
            *ours = (ours.0 + theirs.0, ours.1 + theirs.1);
        }
    }

    /// The number of rows in a cluster.
    pub fn count(&self, cluster: usize) -> usize {
        self.tallies[cluster].1 as usize
    }

    /// The weight of a cluster.
    pub fn weight(&self, cluster: usize) -> f64 {
        self.tallies[cluster].0
    }

    /// The weighted sum of a cluster's rows less the frame's offset, then a few zeros.
    pub fn sum(&self, cluster: usize) -> impl Iterator<Item = f64> {
        self.lines[cluster * self.stride..][..self.stride - 1].iter().flat_map(|line| line.0)
    }

    /// The weighted sum of squared distances from a cluster's rows to the frame's offset.
    pub fn squares(&self, cluster: usize) -> f64 {
        self.lines[(cluster + 1) * self.stride - 1].0.iter().sum()
    }

    /// Writes the mean of a cluster that has rows, and returns their sum of squared distances to
    /// it. That is a difference, so it is only good to a fraction of [`squares`](Self::squares).
    pub fn mean(&self, packer: &Packer, cluster: usize, out: &mut [f64]) -> f64 {
        let Frame { offset, .. } = &packer.frame;
        let (lines, weight) = (&self.lines[cluster * self.stride..], self.weight(cluster));
        let explained = dispatch!(packer.isa, simd => {
            let mut explained = f64x8::splat(simd, 0.0);
            for ((sum, offset), out) in lines.iter().zip(offset).zip(out.chunks_mut(WIDE)) {
                let sum = f64x8::load_array_ref(simd, &sum.0);
                let mean = (f64x8::load_array_ref(simd, offset) * weight + sum) / weight;
                explained += sum * (sum * weight.recip());
                match out.first_chunk_mut() {
                    Some(out) => mean.store_array(out),
                    None => out.copy_from_slice(&mean.to_array()[..out.len()]),
                }
            }
            explained.reduce_sum()
        });
        (self.squares(cluster) - explained).max(0.0)
    }
}

/// Adds the weighted values to `sum`, and returns their weighted squares.
#[inline(always)]
fn accumulate<S: Simd>(
    sum: &mut WideLine,
    values: f64x8<S>,
    offset: &[f64; WIDE],
    weight: f64,
) -> f64x8<S> {
    let values = values - f64x8::load_array_ref(values.simd, offset);
    let weighted = values * weight;
    (weighted + f64x8::load_array(values.simd, sum.0)).store_array(&mut sum.0);
    weighted * values
}
