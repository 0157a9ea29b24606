//! The exact weighted mean and scatter of each cell, and the checks and copies that feed them.

use fearless_simd::{f64x8, prelude::*};

use crate::rows::{Row, WIDE};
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
    /// The means of the `rows` that were split. Sums are taken about each cell's first row, so an
    /// offset costs no precision and equal rows keep their value.
    pub fn means(&self, isa: Isa, rows: &Rows, weights: Option<&[f64]>) -> Means {
        let (rows, n_cols) = (*rows, rows.n_cols());
        let weight = |member: i32| weights.map_or(1.0, |weights| weights[member as usize]);
        let mut points = vec![0.0; self.ranges.len() * n_cols + WIDE];
        let mut totals = Vec::with_capacity(self.ranges.len());
        let mut sums = vec![[0.0; WIDE]; n_cols.div_ceil(WIDE)];
        let scatter = with_cells!(rows.values(), cells => dispatch!(isa, simd => {
            let mut scatter = f64x8::splat(simd, 0.0);
            for (cell, range) in self.ranges.iter().enumerate() {
                let members = &self.members[range.clone()];
                let first = rows.row(cells, members[0] as usize);
                let (first_tail, mut total) = (first.tail(simd), weight(members[0]));
                let (last, body) = sums.split_last_mut().expect("rows have columns");
                let mut tail = f64x8::splat(simd, 0.0);
                for &member in &members[1..] {
                    let (row, weight) = (rows.row(cells, member as usize), weight(member));
                    for ((cells, base), sum) in row.body().iter().zip(first.body()).zip(&mut *body) {
                        let gap = row.load(simd, cells) - first.load(simd, base);
                        (gap * weight + f64x8::load_array(simd, *sum)).store_array(sum);
                    }
                    tail += (row.tail(simd) - first_tail) * weight;
                    total += weight;
                }
                let out = points[cell * n_cols..].as_chunks_mut::<WIDE>().0;
                for ((base, sum), out) in first.body().iter().zip(&mut *body).zip(&mut *out) {
                    let shift = f64x8::load_array(simd, std::mem::take(sum)) / total;
                    (first.load(simd, base) + shift).store_array(out);
                }
                (first_tail + tail / total).store_array(last);
                out[body.len()] = *last;
                let (mean, mean_tail) = (Row::of(&points, n_cols, cell), f64x8::load_array(simd, *last));
                for &member in members {
                    let row = rows.row(cells, member as usize);
                    let gap = row.tail(simd) - mean_tail;
                    let mut squares = gap * gap;
                    for (cells, mean) in row.body().iter().zip(mean.body()) {
                        let gap = row.load(simd, cells) - f64x8::load_array_ref(simd, mean);
                        squares += gap * gap;
                    }
                    scatter += squares * weight(member);
                }
                totals.push(total);
            }
            scatter.reduce_sum()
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
