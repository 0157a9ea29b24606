//! Rows as the search sees them: as points between which the reduced distance is the squared
//! straight line, or as precomputed distances.

use std::cmp::Ordering;
use std::f64::consts::FRAC_PI_2;

use klump_kernels::Rows;

use super::NeighborMetric;
use crate::base::memory::check_memory;
use crate::data::{Matrix, check_cells, hash, sparse, sphere};
use crate::{Csr, Data, Error, Metric, Result, Run};

/// Rounding leaves `1 − cos` a little below zero.
const LEAST_DISTANCE: f64 = -1e-5;

/// What a metric needs beside the rows, to make them a [`Space`].
#[derive(Debug)]
pub(crate) enum Embedding {
    Plain,
    /// The factor that gives each row unit length, or zero.
    Scaled(Vec<f64>),
    /// Other values in place of the rows, with their width.
    Copied(Vec<f64>, usize),
    Precomputed,
}

#[derive(Clone, Copy)]
pub(crate) enum Space<'a> {
    Dense(Rows<'a>),
    /// With a factor for each row, or none at all.
    Sparse(Csr<'a>, &'a [f64]),
    Precomputed(Matrix<'a>),
}

impl Embedding {
    /// Checks the cells of `data`.
    pub fn new(data: &Data, metric: NeighborMetric, run: &Run) -> Result<Self> {
        data.check_cells()?;
        Ok(match (metric, data.matrix) {
            (NeighborMetric::Euclidean, _) => Self::Plain,
            (NeighborMetric::Cosine, Matrix::Dense(rows)) => {
                Self::Scaled(sphere::inverse_norms(&rows, run)?)
            }
            (NeighborMetric::Cosine, Matrix::Sparse(matrix)) => {
                Self::Scaled(sparse::Points::new(matrix, None, Metric::Cosine)?.into_factors())
            }
            (NeighborMetric::Haversine, _) => {
                Self::Copied(on_sphere(data.dense("The haversine metric")?)?, 3)
            }
            (NeighborMetric::Precomputed, matrix) => {
                check_distances(Space::Precomputed(matrix))?;
                Self::Precomputed
            }
        })
    }

    /// The same rows, dense.
    pub fn densified(self, data: &Data, run: &Run) -> Result<Self> {
        let space @ Space::Sparse(..) = self.space(data) else { return Ok(self) };
        let (n_rows, n_cols) = (data.n_rows(), data.n_cols());
        let what = format_args!("a dense copy of {n_rows} sparse rows");
        check_memory(what, 8.0 * n_rows as f64 * n_cols as f64, "pass fewer at a time", run)?;
        let mut cells = vec![0.0; n_rows * n_cols];
        for (row, cells) in (0..).zip(cells.chunks_mut(n_cols)) {
            space.for_each_entry(row, |column, value| cells[column] = value);
        }
        Ok(Self::Copied(cells, n_cols))
    }

    /// `data` must be the rows that this was made for.
    pub fn space<'a>(&'a self, data: &Data<'a>) -> Space<'a> {
        match (self, data.matrix) {
            (Self::Plain, Matrix::Dense(rows)) => Space::Dense(rows),
            (Self::Plain, Matrix::Sparse(matrix)) => Space::Sparse(matrix, &[]),
            (Self::Scaled(factors), Matrix::Dense(rows)) => Space::Dense(rows.scaled(factors)),
            (Self::Scaled(factors), Matrix::Sparse(matrix)) => Space::Sparse(matrix, factors),
            (Self::Copied(cells, n_cols), _) => Space::Dense(Rows::new(cells, *n_cols)),
            (Self::Precomputed, matrix) => Space::Precomputed(matrix),
        }
    }

    /// Whether a row is all zeros, and the metric needs a direction.
    #[inline]
    pub fn lacks_direction(&self, row: usize) -> bool {
        matches!(self, Self::Scaled(factors) if factors[row] == 0.0)
    }
}

impl<'a> Space<'a> {
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Dense(rows) | Self::Precomputed(Matrix::Dense(rows)) => rows.n_rows(),
            Self::Sparse(matrix, _) | Self::Precomputed(Matrix::Sparse(matrix)) => matrix.n_rows(),
        }
    }

    /// Visits the columns and values of a row. A sparse row leaves out those that are not stored.
    #[inline]
    pub fn for_each_entry(&self, row: u32, mut visit: impl FnMut(usize, f64)) {
        let row = row as usize;
        match self {
            Self::Dense(rows) | Self::Precomputed(Matrix::Dense(rows)) => {
                rows.gather([row]).into_iter().enumerate().for_each(|(at, x)| visit(at, x));
            }
            Self::Sparse(matrix, factors) => {
                let factor = factors.get(row).copied().unwrap_or(1.0);
                matrix.row(row).for_each(|(column, value)| visit(column, value * factor));
            }
            Self::Precomputed(Matrix::Sparse(matrix)) => {
                matrix.row(row).for_each(|(column, value)| visit(column, value));
            }
        }
    }

    /// Replaces `entries` by the columns and values of a row that are not zero.
    pub fn read(&self, row: u32, entries: &mut Vec<(usize, f64)>) {
        entries.clear();
        self.for_each_entry(row, |column, x| entries.extend((x != 0.0).then_some((column, x))));
    }

    /// Replaces `key` by numbers that only equal rows share.
    fn key(&self, row: u32, key: &mut Vec<f64>) {
        key.clear();
        match self {
            Self::Dense(rows) => rows.append_row(row as usize, key),
            _ => self.for_each_entry(row, |column, value| {
                key.extend((value != 0.0).then_some([column as f64, value]).into_iter().flatten())
            }),
        }
    }

    /// A hash of a row's values. `room` is only reused.
    pub fn fingerprint(&self, row: u32, room: &mut Vec<f64>) -> u64 {
        self.key(row, room);
        hash(room)
    }

    /// An order in which only equal rows tie.
    pub fn compare(&self, a: u32, b: u32, [first, second]: &mut [Vec<f64>; 2]) -> Ordering {
        self.key(a, first);
        self.key(b, second);
        (*first).partial_cmp(second).unwrap_or(Ordering::Equal)
    }
}

/// Chords between these points are in the same order as the angles between the places.
fn on_sphere(rows: Rows) -> Result<Vec<f64>> {
    let problem = |what: String| {
        let remedy = "the haversine metric takes a latitude and then a longitude, in radians";
        Err(Error::Data(format!("{what}; {remedy}")))
    };
    if rows.n_cols() != 2 {
        return problem(format!("the data has {} columns", rows.n_cols()));
    }
    check_cells(&rows)?;
    let mut cells = Vec::with_capacity(3 * rows.n_rows());
    for row in 0..rows.n_rows() {
        let (latitude, longitude) = (rows.cell(row, 0), rows.cell(row, 1));
        // A pole in `f32` lies a little beyond.
        if latitude.abs() > FRAC_PI_2 + 1e-6 {
            return problem(format!("row {row} has the latitude {latitude}, beyond ±π/2"));
        }
        let ((height, radius), (y, x)) = (latitude.sin_cos(), longitude.sin_cos());
        cells.extend([radius * x, radius * y, height]);
    }
    Ok(cells)
}

fn check_distances(space: Space) -> Result<()> {
    for row in 0..space.n_rows() as u32 {
        let mut bad = None;
        space.for_each_entry(row, |column, x| {
            bad = bad.or((x < LEAST_DISTANCE).then_some((column, x)))
        });
        if let Some((column, value)) = bad {
            return Err(Error::Data(format!(
                "Negative values in data: row {row}, column {column} is {value:?}, which is no distance"
            )));
        }
    }
    Ok(())
}
