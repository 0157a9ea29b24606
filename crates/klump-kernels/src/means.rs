//! The exact weighted mean and scatter of each cell, and the checks and copies that feed them.

use fearless_simd::{f64x8, prelude::*};

use crate::prefetch::{is_beyond_cache, prefetch};
use crate::rows::WIDE;
use crate::{Cells, Element, Isa, Rows};

/// One weighted point for each cell.
#[derive(Clone, Debug, Default)]
pub struct Means {
    /// The means, row-major.
    pub points: Vec<f64>,
    /// The total weight of each cell.
    pub weights: Vec<f64>,
    /// The weighted sum of squared distances from the rows to their means.
    pub scatter: f64,
}

impl Cells {
    /// The means of the `rows` that were split. Sums are taken about each cell's heaviest row, so
    /// that little cancels, and equal rows keep their value.
    pub fn means(&self, isa: Isa, rows: &Rows, weights: Option<&[f64]>) -> Means {
        let (rows, n_cols) = (*rows, rows.n_cols());
        let weight = |member: i32| weights.map_or(1.0, |weights| weights[member as usize]);
        let mut points = vec![0.0; self.ranges.len() * n_cols + WIDE];
        let mut totals = Vec::with_capacity(self.ranges.len());
        let mut sums = vec![[0.0; WIDE]; (n_cols - 1) / WIDE];
        let ahead = if is_beyond_cache(rows.n_bytes()) {
            (512 / n_cols).clamp(1, 16)
        } else {
            rows.n_rows()
        };
        let scatter = with_cells!(rows.values(), cells => dispatch!(isa, simd => {
            let mut scatter = 0.0;
            for (cell, range) in self.ranges.iter().enumerate() {
                let members = &self.members[range.clone()];
                let heavier = |a: i32, b: i32| if weight(b) > weight(a) { b } else { a };
                let anchor = weights.and_then(|_| members.iter().copied().reduce(heavier));
                let anchor = rows.row(cells, anchor.unwrap_or(members[0]) as usize);
                let (anchor_tail, zero) = (anchor.tail(simd), f64x8::splat(simd, 0.0));
                let (mut tail, mut squares, mut total) = (zero, zero, 0.0);
                for (at, &member) in members.iter().enumerate() {
                    if let Some(&later) = self.members.get(range.start + at + ahead) {
                        prefetch(rows.row(cells, later as usize).cells());
                    }
                    let (row, weight) = (rows.row(cells, member as usize), weight(member));
                    let gap = row.tail(simd) - anchor_tail;
                    let mut own = gap * gap;
                    tail += gap * weight;
                    for ((cells, base), sum) in row.body().iter().zip(anchor.body()).zip(&mut sums) {
                        let gap = row.load(simd, cells) - anchor.load(simd, base);
                        (gap * weight + f64x8::load_array(simd, *sum)).store_array(sum);
                        own += gap * gap;
                    }
                    (squares, total) = (squares + own * weight, total + weight);
                }
                let out = points[cell * n_cols..].as_chunks_mut::<WIDE>().0;
                for ((base, sum), out) in anchor.body().iter().zip(&mut sums).zip(&mut *out) {
                    let sum = f64x8::load_array(simd, std::mem::take(sum));
                    let shift = sum / total;
                    (anchor.load(simd, base) + shift).store_array(out);
                    squares -= sum * shift;
                }
                (anchor_tail + tail / total).store_array(&mut out[sums.len()]);
                scatter += (squares - tail * (tail / total)).reduce_sum().max(0.0);
                totals.push(total);
            }
            scatter
        }));
        points.truncate(totals.len() * n_cols);
        Means { points, weights: totals, scatter }
    }
}

impl<'a> Rows<'a> {
    /// Whether every value of the underlying matrix is a number of magnitude `limit` or less.
    pub fn is_within(&self, isa: Isa, limit: f64) -> bool {
        with_cells!(self.values(), cells => dispatch!(isa, _simd => {
            // The bits of magnitudes order as they do, with NaN on top, and integers vectorise.
            let mut largest = 0;
            for cell in cells {
                largest = largest.max(cell.widen().abs().to_bits() as i64);
            }
            largest <= limit.to_bits() as i64
        }))
    }

    /// A view of these rows of the underlying matrix alone.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Rows<'a> {
        let n_cols = self.n_cols();
        with_cells!(self.values(), cells => Rows::new(&cells[rows.start * n_cols..rows.end * n_cols], n_cols))
    }

    /// Appends all values of the underlying matrix to `out`.
    pub fn append_all(&self, out: &mut Vec<f64>) {
        with_cells!(self.values(), cells => out.extend(cells.iter().map(|cell| cell.widen())));
    }
}
