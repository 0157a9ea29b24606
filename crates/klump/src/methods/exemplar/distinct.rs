//! The points: distinct rows of the data, which are the candidates for exemplars.

use std::collections::HashMap;

use crate::base::Random;
use crate::data::{Matrix, hash};
use crate::sample::stratified;
use crate::{Data, Result, Run};

/// Some rows, each with the summed weight of those that equal it.
#[derive(Clone, Debug, Default)]
pub(super) struct DistinctRows {
    pub rows: Vec<u32>,
    pub weights: Vec<f64>,
}

/// The rows of positive weight, with their weights.
pub(super) fn weighted_rows<'a>(data: &Data<'a>) -> impl Iterator<Item = (usize, f64)> + use<'a> {
    let weights = data.weights;
    let each = (0..data.n_rows()).map(move |row| (row, weights.map_or(1.0, |all| all[row])));
    each.filter(|&(_, weight)| weight > 0.0)
}

/// The mean weight of the rows that have any.
pub(super) fn mean_weight(data: &Data) -> f64 {
    let sums =
        weighted_rows(data).fold((0.0, 0.0), |(sum, n), (_, weight)| (sum + weight, n + 1.0));
    sums.0 / sums.1
}

/// About `size` of these rows, drawn by weight and weighted by their share; all if there are no
/// more.
pub(super) fn sample(
    rows: impl Iterator<Item = (usize, f64)>,
    size: usize,
    random: &mut Random,
) -> Vec<(usize, f64)> {
    let (rows, weights): (Vec<u32>, Vec<f64>) = rows.map(|(row, w)| (row as u32, w)).unzip();
    if rows.len() <= size {
        return rows.into_iter().map(|row| row as usize).zip(weights).collect();
    }
    let (hits, total) = stratified(&weights, size, random);
    hits.into_iter().map(|(at, hits)| (rows[at] as usize, hits * total / size as f64)).collect()
}

impl DistinctRows {
    /// These rows as they are.
    pub fn unmerged(rows: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let (rows, weights) = rows.into_iter().map(|(row, weight)| (row as u32, weight)).unzip();
        Self { rows, weights }
    }

    /// Merges each of `rows` into the first that equals it, and stops at `limit` points.
    pub fn merged(
        data: &Data,
        rows: impl IntoIterator<Item = (usize, f64)>,
        limit: usize,
        run: &Run,
    ) -> Result<Self> {
        Self::merged_if(data, rows, limit, |_, _| true, run)
    }

    /// Like [`merged`](Self::merged), where equal rows must also pass `are_twins`.
    pub fn merged_if(
        data: &Data,
        rows: impl IntoIterator<Item = (usize, f64)>,
        limit: usize,
        are_twins: impl Fn(usize, usize) -> bool,
        run: &Run,
    ) -> Result<Self> {
        let (mut points, mut seen) = (Self::default(), HashMap::<u64, usize>::new());
        let (mut values, mut others) = (Vec::new(), Vec::new());
        for (turn, (row, weight)) in rows.into_iter().enumerate() {
            if points.len() >= limit {
                break;
            } else if turn % 256 == 0 {
                run.check()?;
            }
            row_key(data, row, &mut values);
            let point = *seen.entry(hash(&values)).or_insert(points.len());
            let is_known = points.rows.get(point).is_some_and(|&first| {
                row_key(data, first as usize, &mut others);
                others == values && are_twins(first as usize, row)
            });
            if is_known {
                points.weights[point] += weight;
            } else {
                points.rows.push(row as u32);
                points.weights.push(weight);
            }
        }
        Ok(points)
    }

    /// These points and, if they are fewer than `count`, others of `rows` to make up for it. The
    /// weights then mean nothing, since each point gets a cluster of its own.
    pub fn at_least(
        self,
        count: usize,
        (data, rows): (&Data, impl Iterator<Item = (usize, f64)>),
        run: &Run,
    ) -> Result<Self> {
        if self.len() >= count {
            return Ok(self);
        }
        let own = self.rows.iter().map(|&row| row as usize).zip(self.weights);
        Self::merged(data, own.chain(rows), count, run)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The rows of some of the points.
    pub fn rows_of(&self, points: &[usize]) -> Vec<u32> {
        points.iter().map(|&point| self.rows[point]).collect()
    }
}

/// The values of a row or, if it is sparse, the column and value of each that is not zero.
fn row_key(data: &Data, row: usize, out: &mut Vec<f64>) {
    out.clear();
    match data.matrix {
        Matrix::Dense(rows) => rows.append_row(row, out),
        Matrix::Sparse(matrix) => {
            let cells = matrix.row(row).filter(|&(_, value)| value != 0.0);
            out.extend(cells.flat_map(|(column, value)| [column as f64, value]));
        }
    }
}
