//! What it costs each point to be represented by each other.

use std::ops::Range;

use super::costs::Array;
use super::distinct::DistinctRows;
use crate::base::parallel;
use crate::data::{MAX_MAGNITUDE, Matrix};
use crate::result::predictors::check_precomputed;
use crate::{Data, Result, Run};

/// Costs by row. An infinite or absent one is no link.
pub(super) struct Links {
    n: usize,
    costs: Array<f64>,
    /// Unless all pairs are stored: where each row starts, and its ascending columns.
    pattern: Option<(Vec<usize>, Vec<u32>)>,
}

impl Links {
    pub fn dense(costs: Array<f64>) -> Self {
        Self { n: costs.len().isqrt(), costs, pattern: None }
    }

    /// The links between `points` in a square matrix of similarities or of distances.
    pub fn precomputed(
        data: &Data,
        points: &DistinctRows,
        similarities: bool,
        run: &Run,
    ) -> Result<Self> {
        let (n, sign) = (points.len(), if similarities { -1.0 } else { 1.0 });
        let rows = match data.matrix {
            Matrix::Dense(rows) => rows,
            Matrix::Sparse(matrix) => {
                let mut point_of = vec![None; data.n_rows()];
                points
                    .rows
                    .iter()
                    .zip(0..)
                    .for_each(|(&row, point)| point_of[row as usize] = Some(point));
                let (mut starts, mut links) = (vec![0], Vec::<(u32, f64)>::new());
                for (point, &row) in points.rows.iter().enumerate() {
                    let cells = matrix.row(row as usize);
                    links.extend(
                        cells.filter_map(|(at, value)| Some((point_of[at]?, sign * value))),
                    );
                    links[starts[point]..].sort_unstable_by_key(|link| link.0);
                    starts.push(links.len());
                }
                let mut costs = Array::zeroed(links.len())?;
                costs.iter_mut().zip(&links).for_each(|(cost, link)| *cost = link.1);
                let columns = links.into_iter().map(|link| link.0).collect();
                return Ok(Self { n, costs, pattern: Some((starts, columns)) });
            }
        };
        let mut costs = Array::zeroed(n * n)?;
        let plain = if similarities { -MAX_MAGNITUDE } else { 0.0 }..=MAX_MAGNITUDE;
        parallel::map(run, n * n, costs.chunks_mut(n).zip(&points.rows), |_, (out, &row)| {
            let values = rows.gather([row as usize]);
            if !values.iter().fold(true, |all, value| all & plain.contains(value)) {
                values.iter().enumerate().try_for_each(|(column, &value)| {
                    check_precomputed((row as usize, column), value, similarities)
                })?;
            }
            out.iter_mut()
                .zip(&points.rows)
                .for_each(|(out, &at)| *out = sign * values[at as usize]);
            Ok(())
        })?;
        Ok(Self::dense(costs))
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.n
    }

    pub fn n_links(&self) -> usize {
        self.costs.len()
    }

    /// Where a row's links lie among all.
    pub fn span(&self, point: usize) -> Range<usize> {
        match &self.pattern {
            Some((starts, _)) => starts[point]..starts[point + 1],
            None => point * self.n..(point + 1) * self.n,
        }
    }

    pub fn costs(&self, point: usize) -> &[f64] {
        &self.costs[self.span(point)]
    }

    pub fn all_costs(&self) -> &[f64] {
        &self.costs
    }

    /// The points that [`costs`](Self::costs) lead to, unless those are all.
    pub fn columns(&self, point: usize) -> Option<&[u32]> {
        self.pattern.as_ref().map(|(_, columns)| &columns[self.span(point)])
    }

    /// Where in its row the link from one point to another is.
    pub fn position(&self, from: usize, to: usize) -> Option<usize> {
        self.columns(from).map_or(Some(to), |columns| columns.binary_search(&(to as u32)).ok())
    }

    pub fn cost(&self, from: usize, to: usize) -> f64 {
        self.position(from, to).map_or(f64::INFINITY, |at| self.costs(from)[at])
    }

    /// Calls `visit` with each point that `from` links to, itself included, and the cost.
    #[inline]
    pub fn for_each(&self, from: usize, mut visit: impl FnMut(usize, f64)) {
        let costs = self.costs(from).iter();
        match self.columns(from) {
            Some(columns) => columns.iter().zip(costs).for_each(|(&to, &c)| visit(to as usize, c)),
            None => costs.enumerate().for_each(|(to, &cost)| visit(to, cost)),
        }
    }

    /// Sets the cost from each point to itself to zero, where it is stored.
    pub fn clear_diagonal(&mut self) {
        for point in 0..self.n {
            if let Some(at) = self.position(point, point) {
                let start = self.span(point).start;
                self.costs[start + at] = 0.0;
            }
        }
    }

    /// Runs of points for tasks that each keep a value for every column, and so must be few.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        let links_per_sum = if self.pattern.is_some() { 4 } else { 64 };
        let count = (self.n_links() / self.n / links_per_sum).clamp(1, 64).next_multiple_of(2);
        let len = self.n.div_ceil(if self.n_links() < 20_000 { 1 } else { count });
        (0..self.n).step_by(len).map(|first| first..self.n.min(first + len)).collect()
    }
}
