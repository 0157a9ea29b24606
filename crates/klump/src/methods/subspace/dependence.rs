//! Which variables depend on each other, by the G-test on their binned values.

use std::cmp::Reverse;

use pathfinding::prelude::connected_components;

use super::derived::Ranked;
use super::sample::{LearningSample, Variable};
use super::thresholds::{COPY, FALSE_ALARMS, LEAST_INFORMATION, ROWS_PER_CELL};
use crate::base::parallel;
use crate::{Result, Run};

/// The most bins of a variable. Rarer levels of a category share the last.
const BINS: usize = 12;
/// The bin of a value that was filled in, which is left out: it is a copy of another row's.
const FILLED: u8 = 15;

/// What the contingency table of two binned variables says.
struct Contingency {
    /// The mutual information.
    information: f64,
    freedom: f64,
    n_rows: f64,
}

/// How the variables are tied.
pub(super) struct Dependence {
    /// Sets of variables that are independent of each other, each in rising order.
    pub blocks: Vec<Vec<usize>>,
    /// For each variable, another that it follows from.
    pub sources: Vec<Option<Source>>,
}

/// A variable from which another follows.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub variable: usize,
    /// Whether the two say the same.
    pub is_copy: bool,
}

impl Dependence {
    pub fn of(sample: &LearningSample, run: &Run) -> Result<Self> {
        let (n_rows, variables) = (sample.n_rows(), &sample.variables);
        let cycles = n_rows * variables.len().pow(2);
        let binned = parallel::map(run, cycles, variables, |_, one| Ok(bins(sample, one)))?;
        // Bonferroni's correction, with the Gaussian tail bound.
        let least_deviations =
            (2.0 * (variables.len().pow(2) as f64 / 8.0 / FALSE_ALARMS).ln()).sqrt();
        let ties = parallel::map(run, cycles, &binned, |a, one| {
            let is_tied = |&b: &usize| {
                let Contingency { information, freedom, n_rows } = Contingency::of(one, &binned[b]);
                freedom > 0.0
                    && information - freedom / (2.0 * n_rows) >= LEAST_INFORMATION
                    && deviations(2.0 * n_rows * information, freedom) >= least_deviations
            };
            Ok((0..a).filter(is_tied).collect::<Vec<_>>())
        })?;
        let all: Vec<usize> = (0..variables.len()).collect();
        let components = connected_components(&all, |&variable| ties[variable].clone());
        let mut blocks: Vec<Vec<usize>> = components.into_iter().map(Vec::from_iter).collect();
        blocks.iter_mut().for_each(|block| block.sort_unstable());
        blocks.sort_unstable();

        let ranked = parallel::map(run, cycles, variables, |_, one| Ok(Ranked::of(sample, one)))?;
        // A source comes before what follows from it in this order, so no variable can follow from
        // itself.
        let rank = |at: usize| (Reverse(ranked[at].n_values()), !variables[at].is_category, at);
        let sources = parallel::map(run, cycles, variables, |at, variable| {
            let are_tied =
                |&other: &usize| ties[at.max(other)].binary_search(&at.min(other)).is_ok();
            let source = |other: usize| {
                let follows = ranked[at].follows_from(&ranked[other]);
                let is_copy = (follows && ranked[other].follows_from(&ranked[at]))
                    || are_proportional(sample, variable, &variables[other]);
                (follows || is_copy).then_some(Source { variable: other, is_copy })
            };
            let earlier = (0..variables.len()).filter(|&other| rank(other) < rank(at));
            Ok(earlier.filter(are_tied).filter_map(source).min_by_key(|source| !source.is_copy))
        })?;
        Ok(Self { blocks, sources })
    }
}

/// How many standard deviations a χ² statistic lies above chance (Wilson and Hilferty, 1931).
fn deviations(statistic: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}

fn are_proportional(sample: &LearningSample, a: &Variable, b: &Variable) -> bool {
    let (&[of_a], &[of_b]) = (&a.dimensions[..], &b.dimensions[..]) else { return false };
    // A few rows tell most pairs apart.
    let is_line = |n_rows: usize| {
        let [of_a, of_b] = [of_a, of_b].map(|at| {
            let values = sample.dimension(at).take(n_rows);
            let mean = values.clone().sum::<f64>() / n_rows as f64;
            values.map(move |x| x - mean)
        });
        let add = |[ab, aa, bb]: [f64; 3], (a, b): (f64, f64)| [ab + a * b, aa + a * a, bb + b * b];
        let [ab, aa, bb] = of_a.zip(of_b).fold([0.0; 3], add);
        ab * ab >= if n_rows < sample.n_rows() { 0.99 } else { COPY } * aa * bb
    };
    is_line(32) && is_line(sample.n_rows())
}

/// The bin of each row.
fn bins(sample: &LearningSample, variable: &Variable) -> Vec<u8> {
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
            let [first, last] = [0, dimensions.len() - 1].map(|at| quantiles(dimensions[at], 3));
            first.iter().zip(last).map(|(first, last)| first.min(&2) * 3 + last.min(2)).collect()
        }
    };
    bins.into_iter()
        .zip(&variable.is_filled)
        .map(|(bin, &is_filled)| if is_filled { FILLED } else { bin })
        .collect()
}

impl Contingency {
    fn of(a: &[u8], b: &[u8]) -> Self {
        let mut counts = [0_u32; 256];
        a.iter().zip(b).for_each(|(a, b)| counts[usize::from(a << 4 | b)] += 1);
        let cells = || (0..BINS).flat_map(|a| (0..BINS).map(move |b| (a, b, counts[a << 4 | b])));
        let (mut of_a, mut of_b) = ([0; BINS], [0; BINS]);
        for (a, b, count) in cells() {
            of_a[a] += count;
            of_b[b] += count;
        }
        let n_rows = f64::from(of_a.iter().sum::<u32>());
        let freedom = |margin: [u32; BINS]| {
            margin.iter().filter(|&&count| count > 0).count().saturating_sub(1)
        };
        Self {
            information: entropy(of_a, n_rows) + entropy(of_b, n_rows)
                - entropy(cells().map(|(.., count)| count), n_rows),
            freedom: (freedom(of_a) * freedom(of_b)) as f64,
            n_rows,
        }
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

fn entropy(counts: impl IntoIterator<Item = u32>, n_rows: f64) -> f64 {
    let shares =
        counts.into_iter().filter(|&count| count > 0).map(|count| f64::from(count) / n_rows);
    -shares.map(|share| share * share.ln()).sum::<f64>()
}
