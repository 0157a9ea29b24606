//! The values that may differ a little, as points, and the rows to keep among them.

use std::sync::Arc;

use klump::{Data, Metric, NearestNeighbors, Run};
use klump_table::{Matrix, with_elements};

use crate::Result;

/// Up to this many rows, comparing all pairs is cheaper than a search.
const FEW_ROWS: usize = 64;
/// Vectors of one direction are this far apart at most, by the rounding of their scaling.
const ROUNDING: f64 = 1e-24;

/// A point for each row.
pub(super) enum Space {
    Dense(Arc<Matrix>, Metric),
    /// A unit vector for each of some columns, side by side. The distance is the sum of their cosine
    /// distances, which is at least that of the whole rows, so a search by the cosine misses nothing.
    Directions(klump_text::Matrix),
}

/// `values` at length one, unless they are all zero.
pub(super) fn unit(mut values: Vec<f64>) -> Vec<f64> {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if largest > 0.0 {
        let length = values.iter().map(|value| (value / largest).powi(2)).sum::<f64>().sqrt();
        values.iter_mut().for_each(|value| *value = *value / largest / length);
    }
    values
}

impl Space {
    pub fn metric(&self) -> Metric {
        if let Self::Dense(_, metric) = self { *metric } else { Metric::Cosine }
    }

    pub fn has_no_direction(&self, row: usize) -> bool {
        match self {
            Self::Dense(matrix, Metric::Cosine) => matrix.row(row).iter().all(|&x| x == 0.0),
            Self::Dense(..) => false,
            Self::Directions(matrix) => matrix.row(row).len() == 0,
        }
    }

    pub fn distance(&self, a: usize, b: usize) -> f64 {
        let squares = match self {
            Self::Dense(matrix, Metric::Cosine) => {
                let pairs = unit(matrix.row(a)).into_iter().zip(unit(matrix.row(b)));
                pairs.map(|(a, b)| (a - b).powi(2)).sum()
            }
            Self::Dense(matrix, _) => {
                let pairs = matrix.row(a).into_iter().zip(matrix.row(b));
                return pairs.fold(0.0, |length, (a, b)| f64::hypot(length, a - b));
            }
            Self::Directions(matrix) => {
                let negated = matrix.row(b).map(|(term, value)| (term, -value));
                let mut both = Vec::from_iter(matrix.row(a).chain(negated));
                both.sort_by_key(|&(term, _)| term);
                let terms = both.chunk_by(|a, b| a.0 == b.0);
                terms.map(|term| term.iter().map(|one| one.1).sum::<f64>().powi(2)).sum::<f64>()
            }
        };
        if squares <= ROUNDING { 0.0 } else { squares / 2.0 }
    }

    fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Dense(matrix, metric) => Self::Dense(Arc::new(matrix.select(rows)), *metric),
            Self::Directions(matrix) => Self::Directions(matrix.select(rows)),
        }
    }

    fn data(&self) -> klump::Result<Data<'_>> {
        match self {
            Self::Dense(matrix, _) => {
                with_elements!(&matrix.elements, values => Data::new(values, matrix.width))
            }
            Self::Directions(matrix) => matrix.data(),
        }
    }

    /// A search only proposes pairs, and [`distance`](Self::distance) decides, so it looks a little further.
    fn reach(&self, threshold: f64) -> f64 {
        threshold * (1.0 + 1e-6) + if self.metric() == Metric::Cosine { 1e-20 } else { 0.0 }
    }

    /// For each of `rows`, a number that it shares with all those within `threshold` of it.
    pub fn components(&self, rows: &[usize], threshold: f64, run: &Run) -> Result<Vec<u32>> {
        let points = self.select(rows);
        let index = NearestNeighbors::new(&points.data()?, self.metric().into(), run)?;
        Ok(index.duplicates(self.reach(threshold), run)?.first)
    }

    /// Returns those of the rising `rows` that no earlier kept row is within `threshold` of, and notes
    /// the first that is in `originals` for the others. So a chain of small steps does not become one
    /// group, whose far end would be lost.
    pub fn thin(
        &self,
        rows: &[usize],
        threshold: f64,
        originals: &mut [usize],
        run: &Run,
    ) -> Result<Vec<usize>> {
        run.check()?;
        let is_near = |a: usize, b: usize| self.distance(a, b) <= threshold;
        if rows.len() <= FEW_ROWS {
            let mut kept = Vec::new();
            for &row in rows {
                match kept.iter().find(|&&earlier| is_near(earlier, row)) {
                    Some(&earlier) => originals[row] = earlier,
                    None => kept.push(row),
                }
            }
            return Ok(kept);
        }
        let (earlier, later) = rows.split_at(rows.len() / 2);
        let (mut kept, mut rest) = (self.thin(earlier, threshold, originals, run)?, Vec::new());
        let near = {
            let (points, queries) = (self.select(&kept), self.select(later));
            let index = NearestNeighbors::new(&points.data()?, self.metric().into(), run)?;
            index.within(Some(&queries.data()?), self.reach(threshold), run)?
        };
        for (query, &row) in later.iter().enumerate() {
            let proposed = near.of(query).0.iter().map(|&at| kept[at as usize]);
            match proposed.filter(|&earlier| is_near(earlier, row)).min() {
                Some(earlier) => originals[row] = earlier,
                None => rest.push(row),
            }
        }
        kept.extend(self.thin(&rest, threshold, originals, run)?);
        Ok(kept)
    }
}
