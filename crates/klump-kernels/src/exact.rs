//! Distances by direct differences in `f64`.

use std::cmp::Ordering;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::rows::{Row, WIDE};
use crate::{Element, Isa, Rows};

/// The squared distance that defines "nearest": summed left to right, in `f64`.
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b))
}

/// Appends the [`squared_distance`] from `point` to each of the rows that `picks` names, with the
/// same bits. Each of eight rows has a lane, in which its terms are summed from left to right.
pub fn squared_distances(isa: Isa, rows: &Rows, picks: &[u32], point: &[f64], out: &mut Vec<f64>) {
    let (rows, point) = (*rows, Row::of(point, point.len(), 0));
    with_cells!(rows.values(), cells => dispatch!(isa, simd => {
        let (zero, point_tail) = (f64x8::splat(simd, 0.0), point.tail(simd));
        for picks in picks.chunks(WIDE) {
            let mut eight = [rows.row(cells, picks[0] as usize); WIDE];
            for (row, &pick) in eight.iter_mut().zip(picks) {
                *row = rows.row(cells, pick as usize);
            }
            let (mut sums, mut gaps) = (zero, [zero; WIDE]);
            for (chunk, own) in point.body().iter().enumerate() {
                let own = f64x8::load_array_ref(simd, own);
                for (gap, row) in gaps.iter_mut().zip(&eight) {
                    *gap = row.load(simd, &row.body()[chunk]) - own;
                }
                sums = add_squares(sums, gaps);
            }
            for (gap, row) in gaps.iter_mut().zip(&eight) {
                *gap = row.tail(simd) - point_tail;
            }
            out.extend_from_slice(&add_squares(sums, gaps).to_array()[..picks.len()]);
        }
    }));
}

/// Adds to lane `i` of `sums` the squares in vector `i`, in their order.
#[inline(always)]
fn add_squares<S: Simd>(mut sums: f64x8<S>, mut gaps: [f64x8<S>; WIDE]) -> f64x8<S> {
    // Three perfect shuffles transpose eight vectors.
    for _ in 0..3 {
        let before = gaps;
        for pair in 0..WIDE / 2 {
            (gaps[2 * pair], gaps[2 * pair + 1]) = before[pair].interleave(before[pair + WIDE / 2]);
        }
    }
    for gap in gaps {
        sums += gap * gap;
    }
    sums
}

/// Writes the squared distance from each row, starting at `first`, to the centre that `labels`
/// names. The result is the same on every instruction set.
pub fn distances_to_own(
    isa: Isa,
    rows: &Rows,
    first: usize,
    centers: &[f64],
    labels: &[u32],
    out: &mut [f64],
) {
    let rows = *rows;
    with_cells!(rows.values(), cells => dispatch!(isa, simd => {
        for (row, (&label, out)) in (first..).zip(labels.iter().zip(out)) {
            let center = Row::of(centers, rows.n_cols(), label as usize);
            *out = vector_distance(simd, rows.row(cells, row), center);
        }
    }));
}

/// The squared distance from each of these rows to one point.
pub fn distances_to_point(isa: Isa, rows: &Rows, range: Range<usize>, point: &[f64]) -> Vec<f64> {
    let mut distances = vec![0.0; range.len()];
    distances_to_own(isa, rows, range.start, point, &vec![0; range.len()], &mut distances);
    distances
}

/// The squared distance from one row to one centre, up to the order of summation.
pub(crate) fn distance_to(isa: Isa, rows: &Rows, row: usize, centers: &[f64], center: u32) -> f64 {
    let mut distance = [0.0];
    distances_to_own(isa, rows, row, centers, &[center], &mut distance);
    distance[0]
}

/// Compares two centres by their [`squared_distance`] from `row`. Each comes with its
/// [`distance_to`], which almost always settles it.
pub(crate) fn compare(
    rows: &Rows,
    row: usize,
    centers: &[f64],
    a: (u32, f64),
    b: (u32, f64),
    values: &mut Vec<f64>,
) -> Ordering {
    let n_cols = rows.n_cols();
    let reordering_error = 2.0 * n_cols as f64 * f64::EPSILON * a.1.max(b.1);
    if (a.1 - b.1).abs() > reordering_error {
        return a.1.total_cmp(&b.1);
    }
    values.clear();
    rows.append_row(row, values);
    let distance =
        |center: u32| squared_distance(values, &centers[center as usize * n_cols..][..n_cols]);
    distance(a.0).total_cmp(&distance(b.0))
}

#[inline(always)]
fn vector_distance<S: Simd, T: Element>(simd: S, row: Row<T>, center: Row<f64>) -> f64 {
    let gap = row.tail(simd) - center.tail(simd);
    let mut sum = gap * gap;
    for (row_cells, center_cells) in row.body().iter().zip(center.body()) {
        let gap = row.load(simd, row_cells) - center.load(simd, center_cells);
        sum += gap * gap;
    }
    sum.reduce_sum()
}
