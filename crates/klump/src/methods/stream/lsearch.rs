//! STREAM with LSEARCH (O'Callaghan, Mishra, Meyerson, Guha and Motwani, 2002), on squared distances.
//!
//! LSEARCH solves facility location, in which each centre has a price, and searches for the price
//! that leaves the right number. Queries use the k-means solver of the other streams, which gives
//! exactly k clusters and keeps their numbers.

use garde::Validate;
use klump_kernels::{Isa, Rows, distances_to_point};
use rand::RngExt;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::for_each_row;
use super::bucket::{Span, WeightedPoints};
use super::solve::{Problem, Restart, weighted_model};
use crate::base::Random;
use crate::base::params::check_params;
use crate::data::Points;
use crate::neighbors::cluster_feature::Feature;
use crate::sample::without_replacement;
use crate::{Data, Error, Model, Result, Run};

/// A round of local search that gains less than this share is the last, and a range of prices that
/// is narrower is not halved again.
const PRECISION: f64 = 1e-3;

/// STREAM with LSEARCH: reduces each chunk of rows to a few weighted centres by local search, and
/// those again whenever they fill a chunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct StreamLSearch {
    /// The number of clusters. Each chunk leaves from this many centres to twice as many.
    #[garde(range(min = 1, max = 10_000))]
    pub n_clusters: usize,
    /// The rows in a chunk. By default 20 for each cluster, and at least 1000.
    #[garde(custom(holds_four_times(self.n_clusters)))]
    pub chunk_size: Option<usize>,
}

/// A smaller chunk might not be halved by its reduction.
fn holds_four_times(n_clusters: usize) -> impl Fn(&Option<usize>, &()) -> garde::Result {
    move |size, ()| match size.is_none_or(|size| size / 4 >= n_clusters) {
        true => Ok(()),
        false => Err(garde::Error::new("lower than four times n_clusters")),
    }
}

impl Default for StreamLSearch {
    fn default() -> Self {
        Self::new(8)
    }
}

impl StreamLSearch {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, chunk_size: None }
    }

    /// A stream that has seen no rows.
    pub fn start(&self, n_cols: usize, seed: u64) -> Result<Chunks> {
        check_params(self)?;
        Ok(Chunks { params: self.clone(), n_cols, kept: Kept { seed, ..Kept::default() } })
    }
}

/// The state of [`StreamLSearch`] in mid-stream.
#[derive(Clone, Debug)]
pub struct Chunks {
    pub(super) params: StreamLSearch,
    pub(super) n_cols: usize,
    pub(super) kept: Kept,
}

/// Saved streams hold these fields in this order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    pub seed: u64,
    pub n_rows: u64,
    /// The rows of the unfinished chunk, and the centres of the finished ones.
    pub levels: [Vec<Feature>; 2],
    /// The last clusters of all rows, and how many rows there were.
    pub last_clusters: (u64, Vec<Feature>),
}

impl Chunks {
    /// Adds rows. Faulty ones are found before any is added.
    pub fn insert(&mut self, data: &Data, run: &Run) -> Result<()> {
        data.dense("StreamLSearch")?;
        let (k, n_cols, kept) = (self.params.n_clusters, self.n_cols, &mut self.kept);
        let chunk_size = self.params.chunk_size.unwrap_or((20 * k).max(1000));
        for_each_row(data, n_cols, run, |_, row, weight| {
            kept.n_rows += 1;
            kept.levels[0].push(Feature::of_row(row, weight));
            for level in 0..2 {
                if kept.levels[level].len() >= chunk_size {
                    let random =
                        &mut Span { start: level as u64, end: kept.n_rows }.random(kept.seed);
                    let centers = reduce(&kept.levels[level], k, random, run)?;
                    kept.levels[level].clear();
                    kept.levels[1].extend(centers);
                }
            }
            Ok(())
        })
    }

    /// The centres of all rows so far, with their `cluster_weights` as a detail. Each cluster keeps
    /// its number from one call to the next.
    pub fn model(&mut self, run: &Run) -> Result<Model> {
        let (n_clusters, Kept { seed, n_rows, levels, last_clusters }) =
            (self.params.n_clusters, &mut self.kept);
        if *n_rows < n_clusters as u64 {
            return Err(Error::TooFewRows { n_rows: *n_rows as usize, n_clusters });
        }
        if last_clusters.0 < *n_rows {
            let problem = Problem {
                n_clusters,
                earlier: &last_clusters.1,
                restart: Restart::FullFit,
                seed: *seed,
            };
            let summary = WeightedPoints::of_features(levels.iter().flatten(), self.n_cols);
            *last_clusters = (*n_rows, problem.solve(&summary, run)?);
        }
        weighted_model(&last_clusters.1, n_clusters, self.n_cols)
    }
}

/// LSEARCH: the unions of `features` around from `k` to `2k` of them, if so many differ.
fn reduce(features: &[Feature], k: usize, random: &mut Random, run: &Run) -> Result<Vec<Feature>> {
    let summary = WeightedPoints::of_features(features, features[0].mean.len());
    let points = Points { rows: summary.rows(), weights: Some(&summary.weights) };
    let mut search = Facilities::new(points.rows, &summary.weights, run.isa()?);
    let n_candidates = ((3.0 * k as f64 * (k as f64).ln()) as usize).max(8 * k).min(features.len());
    let mut candidates = without_replacement(&points, n_candidates, random);
    let (mut low, mut high) = (0.0, search.cost());
    // A guess from the cost of one centre, which k of them cut by about k² in one column.
    let mut price = high / (k * k) as f64;
    let mut best = search.clone();
    while high - low > PRECISION * high && price > f64::MIN_POSITIVE {
        search.open_at_random(price, random);
        loop {
            let before = search.cost() + price * search.n_open() as f64;
            candidates.shuffle(random);
            let try_one =
                |&candidate: &usize| run.check().map(|()| search.try_open(candidate, price));
            if candidates.iter().map(try_one).sum::<Result<f64>>()? <= PRECISION * before {
                break;
            }
        }
        if search.n_open() > 2 * k {
            low = price;
        } else {
            (high, best) = (price, search.clone());
            if search.n_open() >= k || search.cost() == 0.0 {
                break;
            }
        }
        price = if low > 0.0 { low.sqrt() * high.sqrt() } else { high / 8.0 };
    }
    let mut unions = vec![None::<Feature>; features.len()];
    for (feature, &center) in features.iter().zip(&best.centers) {
        match &mut unions[center] {
            Some(union) => union.add(feature),
            empty => *empty = Some(feature.clone()),
        }
    }
    Ok(unions.into_iter().flatten().collect())
}

/// Weighted points, each served by an open one.
#[derive(Clone)]
struct Facilities<'a> {
    rows: Rows<'a>,
    weights: &'a [f64],
    isa: Isa,
    open: Vec<usize>,
    /// By point: the one that serves it, and its weighted squared distance from that.
    centers: Vec<usize>,
    costs: Vec<f64>,
}

impl<'a> Facilities<'a> {
    /// The first point serves all.
    fn new(rows: Rows<'a>, weights: &'a [f64], isa: Isa) -> Self {
        let one = Self {
            rows,
            weights,
            isa,
            open: vec![0],
            centers: vec![0; weights.len()],
            costs: vec![],
        };
        Self { costs: one.costs_at(0), ..one }
    }

    fn cost(&self) -> f64 {
        self.costs.iter().sum()
    }

    fn n_open(&self) -> usize {
        self.open.len()
    }

    fn costs_at(&self, center: usize) -> Vec<f64> {
        let (all, point) = (0..self.weights.len(), self.rows.gather([center]));
        let mut costs = distances_to_point(self.isa, &self.rows, all, &point);
        costs.iter_mut().zip(self.weights).for_each(|(cost, weight)| *cost *= weight);
        costs
    }

    /// Meyerson's start: each point in turn opens with the chance of its cost over the price.
    fn open_at_random(&mut self, price: f64, random: &mut Random) {
        let mut order = Vec::from_iter(0..self.costs.len());
        order.shuffle(random);
        for point in order {
            if random.random::<f64>() * price < self.costs[point] {
                self.admit(point, &self.costs_at(point), |_| false);
            }
        }
    }

    /// Opens `candidate` if that pays, counting the centres that it lets close. Returns the gain.
    fn try_open(&mut self, candidate: usize, price: f64) -> f64 {
        let (costs, mut losses, mut gain) =
            (self.costs_at(candidate), vec![0.0; self.costs.len()], 0.0);
        for ((new, old), &center) in costs.iter().zip(&self.costs).zip(&self.centers) {
            gain += (old - new).max(0.0);
            losses[center] += (new - old).max(0.0);
        }
        // If the candidate is open already, it closes at no loss, which refunds its price.
        gain +=
            self.open.iter().map(|&center| (price - losses[center]).max(0.0)).sum::<f64>() - price;
        if gain > 0.0 {
            self.admit(candidate, &costs, |center| losses[center] < price);
        }
        gain.max(0.0)
    }

    /// Opens a centre with these `costs`. It takes the points that gain, and those whose centre `closes`.
    fn admit(&mut self, new: usize, costs: &[f64], closes: impl Fn(usize) -> bool) {
        for ((center, own), &cost) in self.centers.iter_mut().zip(&mut self.costs).zip(costs) {
            if cost < *own || closes(*center) {
                (*center, *own) = (new, cost);
            }
        }
        self.open.retain(|&center| !closes(center));
        self.open.push(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_gains_what_the_best_set_of_closures_would() {
        let (run, price) = (Run::new(), 0.4);
        let random = &mut run.random(0);
        let [values, weights] =
            [60, 30].map(|len| Vec::from_iter((0..len).map(|_| random.random::<f64>())));
        let mut search = Facilities::new(Rows::new(&values, 2), &weights, run.isa().unwrap());
        search.open_at_random(price / 4.0, random);
        assert!(search.n_open() > 4);
        for candidate in 0..30 {
            let (before, costs) = (search.clone(), search.costs_at(candidate));
            let total = |one: &Facilities| one.cost() + price * one.n_open() as f64;
            let closing = |set: usize| {
                let mut trial = before.clone();
                let is_in_set = |at: usize| set >> at & 1 == 1;
                let closes = |center| {
                    center == candidate
                        || before.open.iter().position(|&c| c == center).is_some_and(is_in_set)
                };
                trial.admit(candidate, &costs, closes);
                total(&trial)
            };
            let best = (0..1 << before.n_open()).map(closing).fold(total(&before), f64::min);
            let gain = search.try_open(candidate, price);
            assert!(
                (total(&search) - best).abs() < 1e-12
                    && (total(&before) - gain - best).abs() < 1e-12
            );
        }
    }
}
