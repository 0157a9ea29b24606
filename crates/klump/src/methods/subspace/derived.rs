//! Variables that follow from another, and so add no evidence of groups: a region from a town, a
//! list price from a product, an age band from an age.

use std::cmp::Ordering;

use super::sample::{LearningSample, Variable};
use super::thresholds::{ROWS_PER_VALUE, TOLERANCE};

/// A variable's values, numbered in rising order.
pub(super) struct Ranked {
    codes: Vec<u32>,
    /// The rows, by their codes.
    order: Vec<usize>,
    n_codes: usize,
    n_unusual: usize,
}

impl Ranked {
    pub fn of(sample: &LearningSample, variable: &Variable) -> Self {
        let dimensions: Vec<Vec<f64>> =
            variable.dimensions.iter().map(|&at| sample.dimension(at).collect()).collect();
        let compare = |&a: &usize, &b: &usize| {
            let each = dimensions.iter().map(|values| values[a].total_cmp(&values[b]));
            each.fold(Ordering::Equal, Ordering::then)
        };
        let mut order: Vec<usize> = (0..sample.n_rows()).collect();
        order.sort_by(compare);
        let runs: Vec<&[usize]> = order.chunk_by(|a, b| compare(a, b).is_eq()).collect();
        let mut codes = vec![0; order.len()];
        (0..).zip(&runs).for_each(|(code, run)| run.iter().for_each(|&row| codes[row] = code));
        let n_unusual = order.len() - runs.iter().map(|run| run.len()).max().unwrap_or(0);
        Self { codes, n_codes: runs.len(), n_unusual, order }
    }

    pub fn n_values(&self) -> usize {
        self.n_codes
    }

    fn repeats(&self) -> bool {
        ROWS_PER_VALUE * self.n_codes <= self.codes.len()
    }

    /// Whether it has one value for each of `source`, or for each of some bands of it.
    pub fn follows_from(&self, source: &Self) -> bool {
        let is_lookup = source.repeats();
        let mut changes = source.order.windows(2).filter(|pair| {
            self.codes[pair[0]] != self.codes[pair[1]]
                && (!is_lookup || source.codes[pair[0]] == source.codes[pair[1]])
        });
        let borders = if is_lookup { 0 } else { self.n_codes - 1 };
        let allowed = borders + (TOLERANCE * self.n_unusual as f64) as usize;
        self.repeats() && changes.nth(allowed).is_none()
    }
}
