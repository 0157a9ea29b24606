//! The groups in one block of dependent variables, found in turn with the variables' weights.

use super::sample::{LearningSample, Variable};
use super::thresholds::{
    ALIKE, LEAST_EXPLAINED, LEAST_WITHIN, LONG_RANGE, MOST_BLURRED, MOST_ENTROPY, ROUNDS,
    ROWS_PER_CLUSTER, SAME_GROUPS, SETTLED, SHORT_RANGE,
};
use crate::base::parallel;
use crate::metrics::Agreement;
use crate::select::Clarity;
use crate::{Result, Run};

/// Clear groups in one block.
pub(super) struct Grouping {
    /// The block's variables, with their weights.
    pub weights: Vec<(usize, f64)>,
    /// The group of each row.
    pub labels: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct BlockSearch<'a> {
    pub sample: &'a LearningSample,
    /// The number of clusters that was asked for.
    pub n_clusters: Option<usize>,
    pub run: &'a Run,
}

impl Grouping {
    pub fn n_groups(&self) -> usize {
        n_groups(&self.labels)
    }

    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.weights.iter().map(|&(variable, _)| variable)
    }

    /// Whether other weights of the same variables are so like its own that they would find the
    /// same.
    fn is_close_to(&self, weights: &[(usize, f64)]) -> bool {
        let changes = || weights.iter().zip(&self.weights).map(|(new, old)| new.1 / old.1);
        changes().fold(0.0, f64::max) <= SETTLED * changes().fold(f64::MAX, f64::min)
    }

    /// For each variable, its weight if the groups explain it. A member needs to show only a
    /// little.
    pub fn all_weights(&self, sample: &LearningSample) -> Vec<Option<f64>> {
        let spread = |variable: usize| Spread::of(variable, &self.labels, sample);
        let usual = median(self.variables().map(|member| spread(member).separation()).collect());
        let explained = (0..sample.variables.len()).map(spread).map(|spread| {
            (spread.explained >= LEAST_EXPLAINED).then(|| spread.separation() / usual)
        });
        let mut weights: Vec<Option<f64>> = explained.collect();
        for &(member, weight) in &self.weights {
            weights[member] = (spread(member).explained > 0.0).then_some(weight);
        }
        weights
    }

    /// Whether there are just two groups, and each variable has a flag that tells them apart, as
    /// the flag for a blank does.
    pub fn is_one_shared_flag(&self, sample: &LearningSample) -> bool {
        let has_flag = |variable: usize| {
            let is_flag = |&dimension: &usize| {
                let all = sample.variance_within(&[dimension], &vec![0; self.labels.len()]);
                sample.variance_within(&[dimension], &self.labels) < MOST_BLURRED * all
                    && sample.dimension(dimension).filter(|&x| x != 0.0).is_sorted_by(|a, b| a == b)
            };
            sample.variables[variable].dimensions.iter().any(is_flag)
        };
        self.n_groups() == 2 && self.variables().all(has_flag)
    }

    /// The mean weighted variance of its variables within the groups.
    pub fn tightness(&self, sample: &LearningSample) -> f64 {
        let within =
            |&(at, weight): &(usize, f64)| weight * Spread::of(at, &self.labels, sample).within;
        self.weights.iter().map(within).sum::<f64>() / self.weights.len() as f64
    }
}

impl BlockSearch<'_> {
    /// The groupings of those `blocks` that have one.
    pub fn all(&self, blocks: impl Iterator<Item = Vec<usize>>) -> Result<Vec<Grouping>> {
        let found = parallel::map(self.run, usize::MAX, blocks, |_, block| self.one(&block))?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The weights within each of `blocks` that `n_clusters` give, whether or not those are clear.
    pub fn weights_at(
        &self,
        n_clusters: usize,
        blocks: Vec<Vec<usize>>,
    ) -> Result<Vec<(usize, f64)>> {
        let weights = parallel::map(self.run, usize::MAX, blocks, |_, block| {
            let even: Vec<(usize, f64)> = block.iter().map(|&variable| (variable, 1.0)).collect();
            if block.len() < 2
                || n_clusters > LONG_RANGE.min(self.sample.n_rows() / ROWS_PER_CLUSTER)
            {
                return Ok(even);
            }
            let labels = self.sample.k_means(&even, n_clusters, self.run)?;
            Ok(self.separations(block.into_iter(), &labels))
        })?;
        Ok(weights.concat())
    }

    fn one(&self, block: &[usize]) -> Result<Option<Grouping>> {
        if let &[lone] = block {
            return self.alone(lone);
        }
        match self.partition(block.iter().map(|&variable| (variable, 1.0)).collect())? {
            (even, Clarity::Unclear) => self.uncovered(&even),
            (even, _) => self.refined(even).map(Some),
        }
    }

    /// A lone variable has no other to confirm a shallow dip in its density, so its groups must be
    /// well separated.
    fn alone(&self, variable: usize) -> Result<Option<Grouping>> {
        if self.sample.entropy(variable).is_some_and(|entropy| entropy > MOST_ENTROPY) {
            return Ok(None);
        }
        let (grouping, clarity) = self.partition(vec![(variable, 1.0)])?;
        Ok((clarity >= Clarity::Separate).then_some(grouping))
    }

    /// Groups that equal weights hide. Weights can deepen any dip, so they must be well separated.
    fn uncovered(&self, even: &Grouping) -> Result<Option<Grouping>> {
        let is_smooth = |&at: &usize| {
            let variable = &self.sample.variables[at];
            variable.is_amount() && !variable.is_discrete
        };
        let entropies = even
            .variables()
            .filter(is_smooth)
            .filter_map(|at| Some((at, self.sample.entropy(at)?)));
        let least_entropy = entropies.min_by(|a, b| a.1.total_cmp(&b.1));
        let lone = least_entropy.map_or(Ok(None), |(variable, _)| self.alone(variable))?;
        let weights = self.separations(even.variables(), &lone.as_ref().unwrap_or(even).labels);
        if even.is_close_to(&weights) {
            return Ok(None);
        }
        match self.partition(weights)? {
            (grouping, Clarity::Separate | Clarity::AllSeparate) => {
                self.refined(grouping).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Weighs the variables by the groups, for as long as that hides none of them.
    fn refined(&self, mut best: Grouping) -> Result<Grouping> {
        let mut moves_rows = false;
        for _ in 0..ROUNDS {
            let separations = self.separations(best.variables(), &best.labels);
            if !moves_rows {
                let labels = self.sample.k_means(&separations, best.n_groups(), self.run)?;
                moves_rows = Agreement::new(&labels, &best.labels)?.ari() < SAME_GROUPS;
            }
            let weights = if moves_rows {
                separations
            } else {
                separations.into_iter().map(shrunk).collect()
            };
            if best.is_close_to(&weights) {
                return Ok(Grouping { weights, ..best });
            }
            match self.partition(weights)? {
                (_, Clarity::Unclear) => break,
                (next, _) if next.n_groups() < best.n_groups() => break,
                (next, _) => best = next,
            }
        }
        Ok(best)
    }

    fn partition(&self, weights: Vec<(usize, f64)>) -> Result<(Grouping, Clarity)> {
        let most = match weights[..] {
            [(lone, _)] if self.sample.variables[lone].dimensions.len() == 1 => Some(SHORT_RANGE),
            _ => self.n_clusters.map(|k| k.clamp(SHORT_RANGE, LONG_RANGE)),
        };
        let ks = most.map(|most| (1..=most).collect());
        let (labels, clarity) = self.sample.partition(&weights, ks, self.run)?;
        Ok((Grouping { weights, labels }, clarity))
    }

    /// The separation of each variable, over that of the median one.
    fn separations(&self, block: impl Iterator<Item = usize>, labels: &[u32]) -> Vec<(usize, f64)> {
        let separations: Vec<(usize, f64)> =
            block.map(|at| (at, Spread::of(at, labels, self.sample).separation())).collect();
        let usual = median(separations.iter().map(|&(_, separation)| separation).collect());
        separations
            .into_iter()
            .map(|(variable, separation)| (variable, separation / usual))
            .collect()
    }
}

/// A separation without its small differences. Where they move no rows, they would only make the
/// weights differ from one sample to the next.
fn shrunk((variable, separation): (usize, f64)) -> (usize, f64) {
    let excess = (separation / separation.clamp(ALIKE.recip(), ALIKE)).powi(2);
    (variable, excess.clamp(separation.min(1.0), separation.max(1.0)))
}

/// Between two middle values, their geometric mean.
fn median(mut separations: Vec<f64>) -> f64 {
    separations.sort_unstable_by(f64::total_cmp);
    (separations[separations.len() / 2] * separations[(separations.len() - 1) / 2]).sqrt()
}

fn n_groups(labels: &[u32]) -> usize {
    labels.iter().max().map_or(0, |&last| last as usize + 1)
}

/// How one variable varies between and within groups.
struct Spread {
    /// The share of its variance that lies between them, beyond chance.
    explained: f64,
    /// The variance that is left, against that of a standardised column.
    within: f64,
}

impl Spread {
    fn of(variable: usize, labels: &[u32], sample: &LearningSample) -> Self {
        let Variable { ref dimensions, variance, rounding, .. } = sample.variables[variable];
        let within = sample.variance_within(dimensions, labels);
        // Even unrelated groups explain this much, give or take a few times its root.
        let freedom = (n_groups(labels) - 1) as f64;
        let chance = (freedom + 4.0 * (2.0 * freedom).sqrt()) / labels.len() as f64;
        Self {
            explained: if variance > 0.0 { 1.0 - within / variance - chance } else { 0.0 },
            within: (within + rounding) / variance.max(1.0) + LEAST_WITHIN,
        }
    }

    /// The deviation between groups over that within them.
    fn separation(self) -> f64 {
        (self.explained.max(LEAST_EXPLAINED) / self.within).sqrt()
    }
}
