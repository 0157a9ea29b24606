//! The distinct rows of some data, indexed. Methods work on these points, whose numbers depend on
//! the values alone. So neither the order of the rows nor their repeats can change a result.

use super::NO_POINT;
use std::collections::BTreeMap;

use super::index::{EQUAL, Sorted};
use super::{Embedding, Index, NeighborMetric, Queries, Search};
use crate::{Data, Error, Result, Run};

pub(crate) struct PointSet {
    pub metric: NeighborMetric,
    pub embedding: Embedding,
    /// Each point has the first of its rows.
    pub index: Index,
    /// The summed weight of each point's rows.
    pub weights: Vec<f64>,
    /// The point of each row, or [`NO_POINT`] for a row without weight or direction.
    pub point_of: Vec<u32>,
}

impl PointSet {
    pub fn new(data: &Data, metric: NeighborMetric, run: &Run) -> Result<Self> {
        let (embedding, n_rows) = (Embedding::new(data, metric, run)?, data.n_rows());
        if metric == NeighborMetric::Precomputed && data.n_cols() != n_rows {
            return Err(Error::Data(format!(
                "precomputed distances must be a square matrix, not {n_rows} by {}",
                data.n_cols()
            )));
        }
        let weight = |row: usize| data.weights.map_or(1.0, |weights| weights[row]);
        let mut rows = Vec::from_iter(0..n_rows as u32);
        rows.retain(|&row| weight(row as usize) > 0.0 && !embedding.lacks_direction(row as usize));

        let space = embedding.space(data);
        let Sorted { mut rows, mut likeness } = Sorted::new(space, rows, run)?;
        let (mut repeats, mut n_points) = (Vec::new(), 0);
        for at in 0..rows.len() {
            if likeness[at] == EQUAL {
                repeats.push((rows[at] as usize, rows[n_points - 1] as usize));
            } else {
                (rows[n_points], likeness[n_points]) = (rows[at], likeness[at]);
                n_points += 1;
            }
        }
        rows.truncate(n_points);
        likeness.truncate(n_points);
        let index = Index::new(space, Sorted { rows, likeness }, usize::MAX, run)?;

        let mut point_of = vec![NO_POINT; n_rows];
        (0..).zip(&index.rows).for_each(|(point, &row)| point_of[row as usize] = point);
        let mut weights = Vec::from_iter(index.rows.iter().map(|&row| weight(row as usize)));
        for repeats in repeats.chunk_by(|a, b| a.1 == b.1) {
            let point = point_of[repeats[0].1];
            repeats.iter().for_each(|&(row, _)| point_of[row] = point);
            // In their own order, so that the order of the rows leaves no trace in the rounding.
            let mut terms = Vec::from_iter(
                repeats.iter().map(|&(row, _)| weight(row)).chain([weights[point as usize]]),
            );
            terms.sort_by(f64::total_cmp);
            weights[point as usize] = terms.iter().sum();
        }
        Ok(Self { metric, embedding, index, weights, point_of })
    }

    /// The same, for a method that needs a point.
    pub fn to_cluster(data: &Data, metric: NeighborMetric, run: &Run) -> Result<Self> {
        let points = Self::new(data, metric, run)?;
        if points.len() == 0 { Err(Error::no_direction()) } else { Ok(points) }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// `data` must be the rows that it was made from.
    pub fn search<'a>(&'a self, data: &Data<'a>, run: &'a Run) -> Search<'a> {
        self.index.search(self.embedding.space(data), run)
    }

    /// Runs `job` on the rows of other data that have a direction.
    pub fn with_queries<T>(
        &self,
        data: &Data,
        run: &Run,
        job: impl FnOnce(Queries) -> Result<T>,
    ) -> Result<T> {
        let (mut embedding, mut rows) =
            (Embedding::new(data, self.metric, run)?, Vec::from_iter(0..data.n_rows() as u32));
        rows.retain(|&row| !embedding.lacks_direction(row as usize));
        if self.index.is_dense() {
            embedding = embedding.densified(data, run)?;
        }
        job(Queries::rows(embedding.space(data), &rows))
    }

    /// Frees the memory of the index, unless rows that were left out still need it.
    pub fn shed_index(&mut self) {
        if !self.point_of.contains(&NO_POINT) {
            self.index.shed();
        }
    }

    /// The rows that are no point's.
    pub fn left_out(&self) -> Vec<u32> {
        (0..)
            .zip(&self.point_of)
            .filter(|&(_, &point)| point == NO_POINT)
            .map(|(row, _)| row)
            .collect()
    }

    /// The point of each row, and for a row that was left out the nearest, or else the first. Those
    /// rows also have their distances from them.
    pub fn nearest_of_rows(&self, search: &Search) -> Result<(Vec<u32>, BTreeMap<u32, f64>)> {
        let mut distances = BTreeMap::new();
        let (left_out, mut point_of) = (self.left_out(), self.point_of.clone());
        if !left_out.is_empty() {
            let nearest = search.nearest_point(
                Queries::rows(search.space, &left_out),
                f64::INFINITY,
                None,
            )?;
            for row in left_out {
                let one = nearest[row as usize];
                point_of[row as usize] = one.point().unwrap_or(0);
                // A row without direction is as far as any can be.
                let reduced =
                    if self.embedding.lacks_direction(row as usize) { 4.0 } else { one.cost };
                distances.insert(row, self.metric.restore(reduced).min(f64::MAX));
            }
        }
        Ok((point_of, distances))
    }

    /// The value of each row's point, or `otherwise`.
    pub fn by_row<T: Copy>(&self, values: &[T], otherwise: T) -> Vec<T> {
        self.point_of
            .iter()
            .map(|&point| values.get(point as usize).copied().unwrap_or(otherwise))
            .collect()
    }
}

/// Items in numbered groups, such as the rows of each point.
pub(crate) struct Groups {
    offsets: Vec<usize>,
    items: Vec<u32>,
}

impl Groups {
    /// An item whose group is not below `n_groups` is in none.
    pub fn new(group_of: &[u32], n_groups: usize) -> Self {
        let members = || (0..).zip(group_of).filter(|&(_, &group)| (group as usize) < n_groups);
        let mut offsets = vec![0; n_groups + 2];
        members().for_each(|(_, &group)| offsets[group as usize + 2] += 1);
        (2..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        // Each group's end starts as its start, and grows as it is filled.
        let mut items = vec![0; offsets[n_groups + 1]];
        for (item, &group) in members() {
            let end = &mut offsets[group as usize + 1];
            items[*end] = item;
            *end += 1;
        }
        Self { offsets, items }
    }

    /// The items of all groups in turn.
    pub fn into_items(self) -> Vec<u32> {
        self.items
    }

    /// The items of one group, ascending.
    #[inline]
    pub fn of(&self, group: u32) -> &[u32] {
        &self.items[self.offsets[group as usize]..self.offsets[group as usize + 1]]
    }
}
