//! Samples of rows that stand for all of them.

pub(crate) mod priority;

use klump_kernels::Rows;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::base::Random;
use crate::data::{Matrix, Points, with_entries};
use crate::{Csr, Data, Result};

/// Some rows of a matrix, with weights of their own.
#[derive(Default)]
pub(crate) struct Sample {
    sources: Vec<u32>,
    weights: Option<Vec<f64>>,
}

impl Sample {
    /// These rows, with the weights they have.
    pub fn of(points: &Points, rows: &[usize]) -> Self {
        Self {
            sources: rows.iter().map(|&row| points.rows.source_row(row) as u32).collect(),
            weights: points.weights.map(|weights| rows.iter().map(|&row| weights[row]).collect()),
        }
    }

    /// These rows, with new weights.
    pub fn reweighted(points: &Points, rows: &[usize], weights: Vec<f64>) -> Self {
        Self { weights: Some(weights), ..Self::of(points, rows) }
    }

    /// About `size` rows that stand for all. One is drawn from each of `size` stretches of equal
    /// weight, so that sorted data is covered evenly and read in order.
    pub fn draw(points: &Points, size: usize, random: &mut Random) -> Self {
        Self::among(points.len(), points.weights, size, random).through(&points.rows)
    }

    /// Turns rows of a view into rows of the matrix under it.
    pub fn through(mut self, view: &Rows) -> Self {
        self.sources.iter_mut().for_each(|row| *row = view.source_row(*row as usize) as u32);
        self
    }

    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().map(|&row| row as usize)
    }

    /// Like [`draw`](Self::draw), from a whole matrix of any kind.
    pub fn among(n_rows: usize, weights: Option<&[f64]>, size: usize, random: &mut Random) -> Self {
        let Some(weights) = weights else {
            let edge = |stretch: usize| (stretch as u64 * n_rows as u64 / size as u64) as usize;
            let rows = (0..size).map(|i| random.random_range(edge(i)..edge(i + 1)) as u32);
            return Self { sources: rows.collect(), weights: None };
        };
        stratified(weights, size, random).0.into_iter().collect()
    }

    /// Deals the rows at random into at most `count` batches, whose weights average one.
    pub fn into_batches(self, count: usize, random: &mut Random) -> Vec<Self> {
        let weight = |at: usize| self.weights.as_ref().map_or(1.0, |weights| weights[at]);
        let mut order: Vec<usize> = (0..self.sources.len()).collect();
        order.shuffle(random);
        let batches = order.chunks(order.len().div_ceil(count));
        let unit = order.iter().map(|&at| weight(at)).sum::<f64>() / batches.len() as f64;
        let batch = |batch: &[usize]| Self {
            sources: batch.iter().map(|&at| self.sources[at]).collect(),
            weights: Some(batch.iter().map(|&at| weight(at) / unit).collect()),
        };
        batches.map(batch).collect()
    }

    /// Calls `job` with these rows of `whole`.
    pub fn with_data<T>(&self, whole: &Data, job: impl FnOnce(&Data) -> Result<T>) -> Result<T> {
        match whole.matrix {
            Matrix::Dense(rows) => job(&self.view(&Points::unweighted(rows)).data()),
            Matrix::Sparse(matrix) => self
                .with_copy(&matrix, |rows, weights| job(&Data { weights, ..Data::sparse(rows) })),
        }
    }

    /// Calls `job` with a copy of these rows of a sparse matrix, and their weights.
    pub fn with_copy<T>(
        &self,
        whole: &Csr,
        job: impl FnOnce(Csr, Option<&[f64]>) -> Result<T>,
    ) -> Result<T> {
        let (mut indptr, mut indices, mut values) = (vec![0_i64], Vec::new(), Vec::new());
        for row in self.sources() {
            with_entries!(whole, whole.span(row), |columns, cells| {
                indices.extend(columns.map(|column| column as i64));
                values.extend(cells);
            });
            indptr.push(values.len() as i64);
        }
        job(whole.part(&indptr, &indices, &values), self.weights.as_deref())
    }

    /// The sample as a view of the matrix under `whole`.
    pub fn view<'a>(&'a self, whole: &Points<'a>) -> Points<'a> {
        Points { rows: whole.rows.select(&self.sources), weights: self.weights.as_deref() }
    }
}

/// From rows and their weights.
impl FromIterator<(usize, f64)> for Sample {
    fn from_iter<I: IntoIterator<Item = (usize, f64)>>(rows: I) -> Self {
        let (sources, weights) = rows.into_iter().map(|(row, weight)| (row as u32, weight)).unzip();
        Self { sources, weights: Some(weights) }
    }
}

/// Makes one draw in each of `draws` stretches of equal mass, and returns the positions that were
/// hit, in order, with how often; and the total mass. Nothing is hit if there is none.
pub(crate) fn stratified<T: Copy + Into<f64>>(
    masses: &[T],
    draws: usize,
    random: &mut Random,
) -> (Vec<(usize, f64)>, f64) {
    const CHUNK: usize = 32;
    let chunk_sum = |chunk: &[T]| {
        let (quads, rest) = chunk.as_chunks::<4>();
        let sums =
            quads.iter().fold([0.0; 4], |sums, q| std::array::from_fn(|i| sums[i] + q[i].into()));
        rest.iter().fold(sums.iter().sum::<f64>(), |sum, &mass| sum + mass.into())
    };
    let sums: Vec<f64> = masses.chunks(CHUNK).map(chunk_sum).collect();
    let stretch = sums.iter().sum::<f64>() / draws as f64;
    let mut targets = (0..draws).map(|i| (i as f64 + random.random::<f64>()) * stretch).peekable();
    let (mut hits, mut before) = (Vec::with_capacity(draws), 0.0);
    for (chunk, sum) in sums.iter().enumerate() {
        if targets.peek().is_some_and(|&target| target < before + sum) {
            let mut reached = before;
            for (position, &mass) in masses.iter().enumerate().skip(chunk * CHUNK).take(CHUNK) {
                reached += mass.into();
                let hit = || targets.next_if(|&target| mass.into() > 0.0 && target < reached);
                let count = std::iter::from_fn(hit).count();
                if count > 0 {
                    hits.push((position, count as f64));
                }
            }
        }
        before += sum;
    }
    (hits, before)
}
