//! Weighted sparse rows as the metric sees them, and the columns that are in use.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::sphere::inverse_norm;
use super::{MAX_MAGNITUDE, with_entries};
use crate::{Csr, Error, Metric, Result, SparseValues};

/// The columns that hold a value somewhere, numbered from 1 as terms. Term 0 stands for the rest.
#[derive(Debug)]
pub(crate) struct Columns {
    /// By column. Where few are used, most of its pages are never touched.
    terms: Vec<u32>,
    /// The column of each term from 1 up, ascending.
    pub used: Vec<usize>,
}

impl Columns {
    /// The columns in which `matrix` or the row-major `dense` has a value.
    pub fn used_by(matrix: Option<&Csr>, dense: &[f64], n_cols: usize) -> Self {
        let (mut terms, mut used) = (vec![0; n_cols], Vec::new());
        let mut mark = |column: usize| {
            if std::mem::replace(&mut terms[column], 1) == 0 {
                used.push(column);
            }
        };
        if let Some(matrix) = matrix {
            with_entries!(matrix, matrix.stored(), |columns, _values| columns.for_each(&mut mark));
        }
        // Without a branch for each cell, which sparse centres would make unpredictable.
        let mut is_used = vec![false; dense.len().min(n_cols)];
        for row in dense.chunks(n_cols) {
            is_used.iter_mut().zip(row).for_each(|(used, &cell)| *used |= cell != 0.0);
        }
        (0..is_used.len()).filter(|&column| is_used[column]).for_each(mark);
        Self::numbered(terms, used)
    }

    /// These columns, and any others in which `points` have a value.
    pub fn covering(self: &Arc<Self>, points: &Points) -> Arc<Self> {
        let (matrix, is_new) = (points.matrix, |&column: &usize| self.terms[column] == 0);
        let mut used: Vec<usize> =
            with_entries!(matrix, matrix.stored(), |columns, _values| columns
                .filter(is_new)
                .collect());
        if used.is_empty() {
            return Arc::clone(self);
        }
        used.extend(&self.used);
        Arc::new(Self::numbered(vec![0; self.n_cols()], used))
    }

    fn numbered(mut terms: Vec<u32>, mut used: Vec<usize>) -> Self {
        used.sort();
        used.dedup();
        used.iter().zip(1..).for_each(|(&column, term)| terms[column] = term);
        Self { terms, used }
    }

    pub fn term(&self, column: usize) -> usize {
        self.terms[column] as usize
    }

    pub fn n_cols(&self) -> usize {
        self.terms.len()
    }

    pub fn n_terms(&self) -> usize {
        self.used.len() + 1
    }
}

/// Sparse rows with their weights, scaled to unit length under the cosine metric.
pub(crate) struct Points<'a> {
    matrix: Csr<'a>,
    weights: Option<&'a [f64]>,
    pub metric: Metric,
    /// Under the cosine metric, one over each row's length, or zero. Otherwise empty.
    factors: Vec<f64>,
}

impl<'a> Points<'a> {
    pub fn new(matrix: Csr<'a>, weights: Option<&'a [f64]>, metric: Metric) -> Result<Self> {
        let factor =
            |row| inverse_norm(matrix.square(row), row, || matrix.row(row).all(|(_, x)| x == 0.0));
        let factors = match metric {
            Metric::Euclidean => Vec::new(),
            Metric::Cosine => (0..matrix.n_rows()).map(factor).collect::<Result<_>>()?,
        };
        Ok(Self { matrix, weights, metric, factors })
    }

    pub fn len(&self) -> usize {
        self.matrix.n_rows()
    }

    pub fn into_factors(self) -> Vec<f64> {
        self.factors
    }

    pub fn n_values(&self) -> usize {
        self.matrix.stored().len()
    }

    /// Whether the values are stored as `f32`.
    pub fn is_f32(&self) -> bool {
        matches!(self.matrix.values, SparseValues::F32(_))
    }

    /// Zero for a row without a direction.
    pub fn weight(&self, row: usize) -> f64 {
        if self.factor(row) == 0.0 { 0.0 } else { self.weights.map_or(1.0, |weights| weights[row]) }
    }

    pub fn n_without_direction(&self) -> usize {
        self.factors.iter().filter(|&&factor| factor == 0.0).count()
    }

    /// The columns and values of a row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + use<'a> {
        let factor = self.factor(row);
        self.matrix.row(row).map(move |(column, value)| (column, value * factor))
    }

    /// Replaces `entries` by the terms and values of a row, and returns its squared length.
    pub fn read(&self, row: usize, columns: &Columns, entries: &mut Vec<(u32, f64)>) -> f64 {
        let (span, factor) = (self.matrix.span(row), self.factor(row));
        entries.clear();
        with_entries!(self.matrix, span, |column, value| {
            entries.extend(column.zip(value).map(|(at, x)| (columns.terms[at], x * factor)))
        });
        self.square(row)
    }

    /// A row's squared length.
    pub fn square(&self, row: usize) -> f64 {
        self.matrix.square(row) * self.factor(row).powi(2)
    }

    /// Roughly the cycles it takes to compare every row with `n_centers` centres.
    pub fn pass_cycles(&self, n_centers: usize) -> usize {
        (self.n_values() + 8 * self.len()).saturating_mul(4 + n_centers / 4)
    }

    /// The rows that have weight.
    pub fn weighted_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| self.weight(row) > 0.0)
    }

    /// The first `limit` different rows of positive weight.
    pub fn distinct_rows(&self, limit: usize) -> Vec<usize> {
        self.distinct_among(self.weighted_rows(), limit)
    }

    /// The first `limit` of `rows` that differ.
    pub fn distinct_among(&self, rows: impl Iterator<Item = usize>, limit: usize) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        let bits = |row| -> Vec<(usize, u64)> {
            let stored = self.row(row).filter(|&(_, value)| value != 0.0);
            stored.map(|(column, value)| (column, value.to_bits())).collect()
        };
        rows.filter(|&row| seen.insert(bits(row))).take(limit).collect()
    }

    /// Refuses rows that all lack a direction, and values whose squares would all vanish.
    pub fn check_fittable(&self) -> Result<()> {
        if self.weighted_rows().next().is_none() {
            return Err(Error::no_direction());
        }
        let sizes =
            || self.weighted_rows().flat_map(|row| self.row(row)).map(|(_, value)| value.abs());
        if sizes().all(|size| size < MAX_MAGNITUDE.recip()) && sizes().any(|size| size > 0.0) {
            let problem =
                "all values are below 1e-130, outside the supported range; rescale the data";
            return Err(Error::Data(problem.into()));
        }
        Ok(())
    }

    fn factor(&self, row: usize) -> f64 {
        self.factors.get(row).copied().unwrap_or(1.0)
    }
}
