//! Samples of rows that stand for all of them.
//!
//! | Rows are drawn | By |
//! |---|---|
//! | Uniformly, or by weight | [`Sample::among`]; [`shuffled`] if they must count alike |
//! | By weight, without replacement | [`without_replacement`] |
//! | By any mass, with importance weights | [`by_mass`] |
//! | By distance from the middle, if tails are heavy | [`Sampler`] |
//!
//! Most rest on [`stratified`], which has less variance than independent draws and reads in order.

mod lightweight;

pub(crate) mod priority;

use klump_kernels::Rows;
pub(crate) use lightweight::Sampler;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::base::Random;
use crate::data::{CsrBuffer, Matrix, Points, with_entries};
use crate::{Csr, Data, Result};

/// Some rows of a matrix, with weights of their own.
pub(crate) struct Sample {
    sources: Vec<u32>,
    weights: Option<Vec<f64>>,
}

impl Sample {
    /// These rows of a whole matrix, with these weights.
    pub fn new(sources: Vec<u32>, weights: Option<Vec<f64>>) -> Self {
        Self { sources, weights }
    }

    /// These rows, with the weights they have.
    pub fn of(points: &Points, rows: &[usize]) -> Self {
        Self {
            sources: rows.iter().map(|&row| points.rows.source_row(row) as u32).collect(),
            weights: points.weights.map(|weights| rows.iter().map(|&row| weights[row]).collect()),
        }
    }

    /// About `size` rows that stand for all. One is drawn from each of `size` strata of equal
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
            let edge = |stratum: usize| (stratum as u64 * n_rows as u64 / size as u64) as usize;
            let rows = (0..size).map(|i| random.random_range(edge(i)..edge(i + 1)) as u32);
            return Self { sources: rows.collect(), weights: None };
        };
        stratified(weights, size, random).0.into_iter().collect()
    }

    /// Deals the rows at random into at most `count` batches, whose weights average one.
    pub fn into_batches(self, count: usize, random: &mut Random) -> Vec<Self> {
        let mut order: Vec<usize> = (0..self.sources.len()).collect();
        order.shuffle(random);
        let batches = order.chunks(order.len().div_ceil(count));
        let unit = order.iter().map(|&at| self.weight(at)).sum::<f64>() / batches.len() as f64;
        let batch = |batch: &[usize]| Self {
            sources: batch.iter().map(|&at| self.sources[at]).collect(),
            weights: Some(batch.iter().map(|&at| self.weight(at) / unit).collect()),
        };
        batches.map(batch).collect()
    }

    /// Calls `job` with these rows of `whole`.
    pub fn with_data<T>(&self, whole: &Data, job: impl FnOnce(&Data) -> Result<T>) -> Result<T> {
        match whole.matrix {
            Matrix::Dense(rows) => job(&self.view(&Points::unweighted(rows)).data()),
            Matrix::Sparse(matrix) => {
                let copy = self.copy(&matrix);
                job(&Data { weights: self.weights(), ..Data::sparse(copy.view()) })
            }
        }
    }

    /// A copy of these rows of a sparse matrix.
    pub fn copy(&self, whole: &Csr) -> CsrBuffer {
        let mut copy = CsrBuffer::new(whole.n_cols());
        for row in self.sources() {
            with_entries!(whole, whole.span(row), |columns, cells| copy.push(columns, cells));
        }
        copy
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    fn weight(&self, at: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[at])
    }

    /// The sample as a view of the matrix under `whole`.
    pub fn view<'a>(&'a self, whole: &Points<'a>) -> Points<'a> {
        Points { rows: whole.rows.select(&self.sources), weights: self.weights() }
    }
}

/// Calls `job` with these rows of `whole` as a matrix of their own, without weights. The search for
/// neighbours takes no view of another matrix.
pub(crate) fn with_copy_of<T>(
    rows: &[usize],
    whole: &Data,
    job: impl FnOnce(&Data) -> Result<T>,
) -> Result<T> {
    match whole.matrix {
        _ if rows.iter().copied().eq(0..whole.n_rows()) => job(&Data { weights: None, ..*whole }),
        Matrix::Dense(all) => job(&Data::new(&all.gather(rows.iter().copied()), all.n_cols())?),
        Matrix::Sparse(_) => {
            Sample { sources: rows.iter().map(|&row| row as u32).collect(), weights: None }
                .with_data(whole, job)
        }
    }
}

/// From rows and their weights.
impl FromIterator<(usize, f64)> for Sample {
    fn from_iter<I: IntoIterator<Item = (usize, f64)>>(rows: I) -> Self {
        let (sources, weights) = rows.into_iter().map(|(row, weight)| (row as u32, weight)).unzip();
        Self { sources, weights: Some(weights) }
    }
}

/// Importance sampling: draws rows by their `masses`, and gives each the weight that makes sums over
/// the sample estimate those over all rows, whose own weights are `weight`.
pub(crate) fn by_mass<T: Copy + Into<f64>>(
    masses: &[T],
    weight: impl Fn(usize) -> f64,
    draws: usize,
    random: &mut Random,
) -> impl Iterator<Item = (usize, f64)> {
    let (hits, total) = stratified(masses, draws, random);
    let per_draw = total / draws as f64;
    hits.into_iter().map(move |(row, count)| match masses[row].into() {
        // A row that fills a whole stratum is sure to be drawn, and keeps its own weight.
        mass if mass >= 2.0 * per_draw => (row, weight(row)),
        mass => (row, count * (weight(row) * (per_draw / mass))),
    })
}

/// Draws rows by weight without replacement (Efraimidis and Spirakis, 2006). They repeat only if
/// fewer than `count` have weight.
pub(crate) fn without_replacement(
    points: &Points,
    count: usize,
    random: &mut Random,
) -> Vec<usize> {
    let mut keys: Vec<(f64, usize)> = (0..points.len())
        .filter(|&row| points.weight(row) > 0.0)
        .map(|row| (-(1.0 - random.random::<f64>()).ln() / points.weight(row), row))
        .collect();
    if count < keys.len() {
        keys.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
    }
    keys.iter().map(|&(_, row)| row).cycle().take(count).collect()
}

/// At most `size` rows that count alike, in random order so that any prefix is a fair sample.
/// Weighted rows are drawn by weight, and no more often than their effective number (Kish, 1965),
/// so that weights never pass for evidence.
pub(crate) fn shuffled(
    n_rows: usize,
    weights: Option<&[f64]>,
    size: usize,
    random: &mut Random,
) -> Vec<u32> {
    let effective = weights.map_or(n_rows, |weights| {
        let total: f64 = weights.iter().sum();
        weights.iter().map(|w| (w / total).powi(2)).sum::<f64>().recip().round() as usize
    });
    let sample = Sample::among(n_rows, weights, size.min(effective), random);
    let repeat = |(at, &row)| std::iter::repeat_n(row, sample.weight(at) as usize);
    let mut rows: Vec<u32> = sample.sources.iter().enumerate().flat_map(repeat).collect();
    for at in 1..rows.len() {
        rows.swap(at, random.random_range(0..=at as u32) as usize);
    }
    rows
}

/// The weights of a Bayesian bootstrap (Rubin, 1981), which unlike a subsample keeps every outlier.
pub(crate) fn bootstrap(n_rows: usize, weights: Option<&[f64]>, random: &mut Random) -> Vec<f64> {
    let given = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    (0..n_rows).map(|row| -given(row) * random.random_range(1e-9..1.0_f64).ln()).collect()
}

/// Makes one draw in each of `draws` strata of equal mass, and returns the positions that were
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
    let stratum = sums.iter().sum::<f64>() / draws as f64;
    let mut targets = (0..draws).map(|i| (i as f64 + random.random::<f64>()) * stratum).peekable();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Run;

    #[test]
    fn importance_weights_are_unbiased() {
        let masses: Vec<f64> =
            (0..40).map(|row| if row == 7 { 900.0 } else { 1.0 + f64::from(row) }).collect();
        let weight = |row: usize| 1.0 + (row % 3) as f64;
        let (mut totals, random) = ([0.0; 40], &mut Run::new().random(0));
        for _ in 0..40_000 {
            for (row, drawn) in by_mass(&masses, weight, 20, random) {
                assert!(row != 7 || drawn == weight(7), "a certain row keeps its weight");
                totals[row] += drawn / 40_000.0;
            }
        }
        assert!((0..40).all(|row| (totals[row] / weight(row) - 1.0).abs() < 0.15), "{totals:?}");
    }

    #[test]
    fn weights_do_not_pass_for_more_rows() {
        let random = &mut Run::new().random(0);
        assert_eq!(shuffled(4, Some(&[0.0, 1e6, 0.0, 1e6]), 100, random).len(), 2);
        assert_eq!(shuffled(50, None, 100, random).len(), 50);
        assert_eq!(shuffled(500, None, 100, random).len(), 100);
    }

    #[test]
    fn only_heavy_tails_get_importance_weights() {
        let run = Run::new();
        for (far, is_weighted) in [(2.0, false), (100.0, true)] {
            let values: Vec<f64> =
                (0..2000).map(|row| if row % 50 == 0 { far } else { 1.0 }).collect();
            let (indptr, indices) = (Vec::from_iter(0..=2000), vec![0; 2000]);
            let matrix = Csr::new(&indptr, &indices, &values, 1).unwrap();
            let sampler = Sampler::sparse(&matrix, None, &mut run.random(0)).unwrap();
            assert_eq!(sampler.draw_up_to(100, &mut run.random(1)).weights.is_some(), is_weighted);
        }
    }
}
