//! Exact weighted medians, in linear time.

use std::hint::select_unpredictable;

use klump_table::stats::spread;

use super::Groups;

const SAMPLE: usize = 8192;
const EVERYWHERE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// The median of each cluster, and last that of all rows; NaN where there is no value.
pub(super) fn medians(groups: &Groups, values: &[f64]) -> Vec<f64> {
    // A sample tells nearly where each median is, so that few values have to be kept.
    let likely = groups.weights.is_none().then(|| brackets(groups, values));
    likely
        .and_then(|brackets| within(groups, values, &brackets))
        .or_else(|| within(groups, values, &vec![EVERYWHERE; groups.n_groups + 1]))
        .expect("every value lies in an endless bracket")
}

/// For each group, four standard errors to either side of a sample's median.
fn brackets(groups: &Groups, values: &[f64]) -> Vec<(f64, f64)> {
    let mut samples = vec![Vec::new(); groups.n_groups];
    for row in spread(values.len(), SAMPLE).filter(|&row| !values[row].is_nan()) {
        if let Ok(cluster) = usize::try_from(groups.labels[row]) {
            samples[cluster].push(values[row]);
        }
    }
    samples.push(samples.concat());
    let bracket = |mut sample: Vec<f64>| {
        let (middle, margin) = (sample.len() / 2, 2 * sample.len().isqrt() + 2);
        let mut at = |rank: usize| *sample.select_nth_unstable_by(rank, f64::total_cmp).1;
        if margin < middle { (at(middle - margin), at(middle + margin)) } else { EVERYWHERE }
    };
    samples.into_iter().map(bracket).collect()
}

/// The weight on either side of a bracket, and the values and weights inside it.
struct Split {
    bracket: (f64, f64),
    below: f64,
    above: f64,
    inside: Vec<(f64, f64)>,
}

impl Split {
    fn new(bracket: (f64, f64)) -> Self {
        Self { bracket, below: 0.0, above: 0.0, inside: Vec::new() }
    }

    #[inline(always)]
    fn add(&mut self, value: f64, weight: f64) {
        // A value is as often below as above, so a branch on that would be guessed wrong half the time.
        let (low, high) = self.bracket;
        self.below += select_unpredictable(value < low, weight, 0.0);
        self.above += select_unpredictable(value > high, weight, 0.0);
        if value.max(low).min(high) == value {
            self.inside.push((value, weight));
        }
    }
}

/// The medians, unless one lies outside its bracket.
fn within(groups: &Groups, values: &[f64], brackets: &[(f64, f64)]) -> Option<Vec<f64>> {
    let mut splits: Vec<Split> = brackets.iter().map(|&bracket| Split::new(bracket)).collect();
    // Kept apart from the clusters, its sums stay in registers.
    let mut all = splits.pop()?;
    groups.for_each(values, |cluster, value, weight| {
        splits[cluster].add(value, weight);
        all.add(value, weight);
    });
    splits.push(all);
    let median = |Split { below, above, mut inside, .. }: Split| {
        let half = (below + above + weight_of(&inside)) / 2.0;
        match half {
            0.0 => Some(f64::NAN),
            _ => (below < half && above < half).then(|| at_weight(&mut inside, half - below)),
        }
    };
    splits.into_iter().map(median).collect()
}

fn weight_of(values: &[(f64, f64)]) -> f64 {
    values.iter().map(|&(_, weight)| weight).sum()
}

/// The value that has `wanted` of the weight below it; between two values, their mean.
fn at_weight(mut values: &mut [(f64, f64)], mut wanted: f64) -> f64 {
    // Sums of weights such as 0.1 meet the half only to within their rounding.
    let slack = 1e-12 * wanted;
    while values.len() > 1 {
        let middle = values.len() / 2;
        values.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = values.split_at_mut(middle);
        let weight = weight_of(lower);
        if (weight - wanted).abs() <= slack {
            let highest = lower.iter().fold(f64::NEG_INFINITY, |most, &(value, _)| most.max(value));
            return highest.midpoint(upper[0].0);
        }
        (values, wanted) = if weight > wanted { (lower, wanted) } else { (upper, wanted - weight) };
    }
    values[0].0
}
