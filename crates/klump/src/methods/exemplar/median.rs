//! The median cost, without sorting or copying all of them.

use rand::RngExt;

use super::links::Links;
use crate::base::median::values_at_rank;
use crate::base::parallel;
use crate::{Result, Run};

/// A stream of its own, since the draws change only the time that this takes.
const STREAM: u64 = u64::MAX;

/// Which pairs of points count.
#[derive(Clone, Copy)]
pub(super) enum Pairs<'a> {
    /// Each two different points, once.
    Distinct,
    /// All of the matrix, diagonal included, with each point repeated by its weight.
    Weighted(&'a [f64]),
}

/// The median of the finite costs; `None` if there are none.
pub(super) fn median(links: &Links, pairs: Pairs, run: &Run) -> Result<Option<f64>> {
    let (n, mut random) = (links.len(), run.random(STREAM));
    let weights = match pairs {
        Pairs::Distinct => vec![1.0; n],
        Pairs::Weighted(weights) => {
            // A power of two, so that counts stay exact and products in range.
            let heaviest = weights.iter().copied().fold(0.0, f64::max);
            weights.iter().map(|weight| weight / heaviest.log2().ceil().exp2()).collect()
        }
    };
    let mut draw = |_| {
        let costs = links.costs(random.random_range(0..n));
        costs.get(random.random_range(0..costs.len().max(1))).copied().filter(|c| c.is_finite())
    };
    let mut sample: Vec<f64> =
        (0..(links.n_links() / 64).min(1 << 14)).filter_map(&mut draw).collect();
    sample.sort_unstable_by(f64::total_cmp);
    // Four standard errors either side of the sample's median, and wider if that misses.
    let mut margin = 2 * sample.len().isqrt() + 1;
    loop {
        let middle = sample.len() / 2;
        let low = middle.checked_sub(margin).map_or(f64::MIN, |at| sample[at]);
        let high = sample.get(middle + margin).map_or(f64::MAX, |&cost| cost);
        let blocks = parallel::map(run, links.n_links(), links.blocks(), |_, points| {
            let mut bracket = Bracket { low, high, ..Bracket::default() };
            points.for_each(|point| bracket.add(links, point, &weights, pairs));
            Ok(bracket)
        })?;
        let (below, total) = blocks.iter().fold((0.0, 0.0), |s, t| (s.0 + t.below, s.1 + t.total));
        let mut inside: Vec<_> = blocks.into_iter().flat_map(|bracket| bracket.inside).collect();
        let (rank, held) = (total / 2.0 - below, inside.iter().map(|pair| pair.1).sum::<f64>());
        if rank > 0.0 && rank < held {
            let (lower, upper) = values_at_rank(&mut inside, rank);
            return Ok(Some(lower.midpoint(upper)));
        } else if margin > sample.len() {
            return Ok(None);
        }
        margin *= 4;
    }
}

/// The weight of the costs below a bracket around the median, and the costs within it.
#[derive(Default)]
struct Bracket {
    low: f64,
    high: f64,
    below: f64,
    total: f64,
    /// The costs from `low` to `high`, with their weights.
    inside: Vec<(f64, f64)>,
    row: Vec<(f64, f64)>,
}

impl Bracket {
    /// Free of branches, since half of the costs fall on either side.
    fn add(&mut self, links: &Links, point: usize, weights: &[f64], pairs: Pairs) {
        let skipped = if matches!(pairs, Pairs::Distinct) { point } else { usize::MAX };
        let (low, high, row) = (self.low, self.high, &mut self.row);
        row.resize(links.costs(point).len() + 1, (0.0, 0.0));
        let (mut below, mut total, mut count) = (0.0, 0.0, 0);
        links.for_each(point, |to, cost| {
            let counts = (cost < f64::INFINITY) & (to != skipped);
            let weight = weights[to] * f64::from(counts);
            below += weight * f64::from(cost < low);
            total += weight;
            row[count] = (cost, weight);
            count += usize::from(counts & (cost >= low) & (cost <= high));
        });
        for &(cost, weight) in &row[..count] {
            match self.inside.last_mut() {
                // Where many costs tie, they would otherwise take more room than the matrix.
                Some(last) if last.0 == cost => last.1 += weight * weights[point],
                _ => self.inside.push((cost, weight * weights[point])),
            }
        }
        self.below += below * weights[point];
        self.total += total * weights[point];
    }
}
