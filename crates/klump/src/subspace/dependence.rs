//! Which variables depend on each other, by the G-test on their binned values.

use pathfinding::prelude::connected_components;

use super::sample::{Sample, Variable};
use crate::engine::parallel;
use crate::{Result, Run};

/// The most bins of a variable. Rarer levels of a category share the last.
const BINS: usize = 12;
/// A cell of a table of two binned amounts should expect about this many rows.
const ROWS_PER_CELL: usize = 12;
/// The chance that any two independent variables are taken for dependent.
const FALSE_ALARMS: f64 = 0.002;
/// Less mutual information, that of a correlation of 0.2, is no tie however many rows show it.
const LEAST_INFORMATION: f64 = 0.02;
/// Amounts with a squared correlation above this are copies, but for their unit and rounding.
const COPY: f64 = 0.9998;

/// The bin of each row, and the entropy of the bins.
struct Binned {
    bins: Vec<u8>,
    n_bins: usize,
    entropy: f64,
}

/// How the variables are tied.
pub(super) struct Dependence {
    /// Sets of variables that are independent of each other, each in rising order.
    pub blocks: Vec<Vec<usize>>,
    /// For each variable, the earlier one that it repeats.
    pub originals: Vec<Option<usize>>,
    /// For each variable, whether it follows from another, as a region does from a town.
    pub is_derived: Vec<bool>,
}

impl Dependence {
    pub fn of(sample: &Sample, run: &Run) -> Result<Self> {
        let (n_rows, variables) = (sample.n_rows(), &sample.variables);
        let cycles = n_rows * variables.len().pow(2);
        let binned = parallel::map(run, cycles, variables, |_, one| Ok(Binned::of(sample, one)))?;
        // Bonferroni's correction, with the Gaussian tail bound.
        let least_deviations =
            (2.0 * (variables.len().pow(2) as f64 / 8.0 / FALSE_ALARMS).ln()).sqrt();
        let found = parallel::map(run, cycles, &binned, |a, one| {
            let (mut ties, mut derived, mut original) = (Vec::new(), Vec::new(), None);
            for (b, other) in binned[..a].iter().enumerate() {
                let information = one.mutual_information(other);
                let freedom = ((one.n_bins - 1) * (other.n_bins - 1)) as f64;
                if information - freedom / (2 * n_rows) as f64 >= LEAST_INFORMATION
                    && deviations(2.0 * n_rows as f64 * information, freedom) >= least_deviations
                {
                    ties.push(b);
                    let [a_follows, b_follows] = [(a, one), (b, other)].map(|(at, binned)| {
                        is_exactly_binned(&variables[at]) && information >= binned.entropy - 1e-9
                    });
                    let is_copy = (a_follows && b_follows)
                        || (information > one.entropy / 2.0
                            && are_proportional(sample, &variables[a], &variables[b]));
                    original = original.or(is_copy.then_some(b));
                    derived.extend(if a_follows { Some(a) } else { b_follows.then_some(b) });
                }
            }
            Ok((ties, original, derived))
        })?;
        let all: Vec<usize> = (0..variables.len()).collect();
        let components = connected_components(&all, |&variable| found[variable].0.clone());
        let mut blocks: Vec<Vec<usize>> = components.into_iter().map(Vec::from_iter).collect();
        blocks.iter_mut().for_each(|block| block.sort_unstable());
        blocks.sort_unstable();
        let mut is_derived = vec![false; variables.len()];
        found.iter().flat_map(|(.., derived)| derived).for_each(|&at| is_derived[at] = true);
        let originals = found.into_iter().map(|(_, original, _)| original).collect();
        Ok(Self { blocks, originals, is_derived })
    }
}

/// How many standard deviations a χ² statistic lies above chance (Wilson and Hilferty, 1931).
fn deviations(statistic: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}

fn is_exactly_binned(variable: &Variable) -> bool {
    variable.n_values.is_some_and(|count| count <= BINS)
        || (variable.is_category && variable.dimensions.len() < BINS)
}

fn are_proportional(sample: &Sample, a: &Variable, b: &Variable) -> bool {
    let (&[of_a], &[of_b]) = (&a.dimensions[..], &b.dimensions[..]) else { return false };
    let n_rows = sample.n_rows() as f64;
    let [mean_a, mean_b] = [of_a, of_b].map(|at| sample.dimension(at).sum::<f64>() / n_rows);
    let products = sample.dimension(of_a).zip(sample.dimension(of_b));
    let covariance = products.map(|(x, y)| (x - mean_a) * (y - mean_b)).sum::<f64>() / n_rows;
    covariance.powi(2) >= COPY * a.variance * b.variance
}

impl Binned {
    fn of(sample: &Sample, variable: &Variable) -> Self {
        let (n_rows, dimensions) = (sample.n_rows(), &variable.dimensions[..]);
        let n_bins = (n_rows / ROWS_PER_CELL).isqrt().clamp(2, 8);
        let quantiles = |at: usize, n_bins| quantile_bins(sample.dimension(at).collect(), n_bins);
        let bins = match *dimensions {
            [only] => quantiles(only, n_bins),
            _ if variable.is_category => {
                let mut bins = vec![BINS as u8 - 1; n_rows];
                for (level, &at) in (0..BINS as u8 - 1).zip(dimensions) {
                    let lowest = sample.dimension(at).fold(f64::MAX, f64::min);
                    let cells = bins.iter_mut().zip(sample.dimension(at));
                    cells.filter(|&(_, x)| x > lowest).for_each(|(bin, _)| *bin = level);
                }
                bins
            }
            _ => {
                let [first, last] =
                    [0, dimensions.len() - 1].map(|at| quantiles(dimensions[at], 3));
                first
                    .iter()
                    .zip(last)
                    .map(|(first, last)| first.min(&2) * 3 + last.min(2))
                    .collect()
            }
        };
        let mut counts = [0; BINS];
        bins.iter().for_each(|&bin| counts[bin as usize] += 1);
        let n_bins = counts.iter().filter(|&&count| count > 0).count();
        Self { bins, n_bins, entropy: entropy(&counts, n_rows) }
    }

    fn mutual_information(&self, other: &Self) -> f64 {
        let mut counts = [0; 256];
        let cells = self.bins.iter().zip(&other.bins).map(|(a, b)| a << 4 | b);
        cells.for_each(|cell| counts[cell as usize] += 1);
        self.entropy + other.entropy - entropy(&counts, self.bins.len())
    }
}

/// Bins of about equal counts that keep equal values together. A few values get a bin each.
fn quantile_bins(values: Vec<f64>, n_bins: usize) -> Vec<u8> {
    let mut sorted = values.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let runs: Vec<&[f64]> = sorted.chunk_by(|a, b| a == b).collect();
    let size = if runs.len() <= BINS { 1 } else { values.len().div_ceil(n_bins) };
    let (mut starts, mut filled) = (Vec::new(), 0);
    for run in runs {
        if filled > 0 && filled.max(run.len()) >= size && starts.len() + 1 < BINS {
            starts.push(run[0]);
            filled = 0;
        }
        filled += run.len();
    }
    values.iter().map(|value| starts.partition_point(|start| start <= value) as u8).collect()
}

fn entropy(counts: &[u32], n_rows: usize) -> f64 {
    let shares =
        counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / n_rows as f64);
    -shares.map(|share| share * share.ln()).sum::<f64>()
}
