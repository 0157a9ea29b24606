//! Outliers by their neighbours: the local outlier factor, against a sample of the rows.
//!
//! The sample bounds the cost. Its factors also set each cluster's limit on the distance from its
//! centre, so that a model flags such rows without holding any.

use klump::{Metric, NearestNeighbors, Run};
use klump_table::stats::{Quantiles, spread};

use super::Placement;
use crate::prepare::features::Features;
use crate::{Labelled, OutlierOptions, Result};

const NEIGHBORS: usize = 20;
const SAMPLE_ROWS: usize = 4096;
/// A small, tight cluster is no outlier, so the sample has enough of its rows to show that.
const ROWS_PER_CLUSTER: usize = 30;
/// Beyond this, that many rows of each would make the sample too costly.
const MAX_CLUSTERS: usize = 500;
/// With fewer rows, a row's neighbours are most of the table.
const FEWEST_ROWS: usize = 200;
/// The least limit on the factor. In many dimensions, ordinary rows are all close to 1.
const LEAST_LIMIT: f64 = 1.3;
/// Otherwise the limit is this many times as far above 1 as nine rows in ten are.
const TAIL_WIDTHS: f64 = 5.0;
/// In few columns even the rim of a Gaussian group has high factors, and the limit is higher by
/// this over the number of columns.
const RIM: f64 = 4.0;

/// The rows against which others are scored.
#[derive(Debug)]
pub(crate) struct Reference {
    features: Features,
    metric: Metric,
    /// Their places among all rows, and their own factors.
    rows: Vec<usize>,
    factors: Vec<f64>,
    /// Whether the sample is good enough to move the limits on the distance.
    is_telling: bool,
    given_limit: Option<f64>,
    limit: f64,
}

impl Reference {
    /// `None` if neither the scores nor the limits need it.
    pub fn draw(
        placement: &Placement,
        features: &Features,
        options: &OutlierOptions,
        run: &Run,
    ) -> Result<Option<Self>> {
        let (n_rows, n_clusters) = (features.n_rows(), placement.sizes.len());
        let is_telling = n_rows >= FEWEST_ROWS && n_clusters <= MAX_CLUSTERS;
        if !(options.wants_scores() || is_telling && placement.distances.is_some()) {
            return Ok(None);
        }
        let rows = sample(placement);
        let (features, metric) = (features.select(&rows), placement.metric);
        let (factors, n_cols) = {
            let data = features.data()?;
            let index = NearestNeighbors::new(&data, metric.into(), run)?;
            (index.outlier_factors(None, NEIGHBORS, run)?, data.n_cols())
        };
        let known = Vec::from_iter(factors.iter().copied().filter(|factor| !factor.is_nan()));
        let tail = if known.is_empty() { 0.0 } else { Quantiles::of(&known).at(0.9) - 1.0 };
        let usual = (LEAST_LIMIT + RIM / n_cols as f64).max(1.0 + TAIL_WIDTHS * tail);
        let (given_limit, limit) = (options.outlier_limit, options.outlier_limit.unwrap_or(usual));
        Ok(Some(Self { features, metric, rows, factors, is_telling, given_limit, limit }))
    }

    /// Moves each cluster's limit to the distance that best parts its rows with a high factor from the
    /// others. A limit rises only if the user gave one for the factor.
    pub fn adjust(&self, limits: &mut [f64], placement: &Placement) {
        let is_given = self.given_limit.is_some();
        let Some(distances) = placement.distances.as_ref().filter(|_| self.is_telling || is_given)
        else {
            return;
        };
        let mut by_cluster = vec![Vec::new(); limits.len()];
        for (&row, &factor) in self.rows.iter().zip(&self.factors) {
            if let Some(rows) = by_cluster.get_mut(placement.labels[row] as usize) {
                rows.push((distances[row], factor > self.limit));
            }
        }
        for (limit, mut rows) in limits.iter_mut().zip(by_cluster) {
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            if is_given {
                let ordinary = rows.iter().find(|(_, is_high)| !is_high);
                *limit = ordinary.map_or(*limit, |row| limit.max(row.0));
            }
            let (mut gain, mut best) = (0, 0);
            for (at, &(distance, is_high)) in rows.iter().enumerate() {
                gain += if is_high { 1 } else { -1 };
                let next = rows.get(at + 1).map_or(0.0, |next| next.0);
                if gain > best && next < distance {
                    (best, *limit) = (gain, limit.min(distance.midpoint(next)));
                }
            }
        }
    }

    /// Scores the rows that the sample was drawn from.
    pub fn score_own(&self, rows: &mut Labelled, features: &Features, run: &Run) -> Result<()> {
        if self.rows.len() < features.n_rows() {
            return self.score(rows, features, run);
        }
        self.add(rows, features.spread_out(self.factors.clone(), f64::NAN));
        Ok(())
    }

    /// Scores any rows.
    pub fn score(&self, rows: &mut Labelled, features: &Features, run: &Run) -> Result<()> {
        let mut factors = Vec::new();
        if features.n_rows() > 0 {
            let index = NearestNeighbors::new(&self.features.data()?, self.metric.into(), run)?;
            factors = index.outlier_factors(Some(&features.data()?), NEIGHBORS, run)?;
        }
        self.add(rows, features.spread_out(factors, f64::NAN));
        Ok(())
    }

    /// The scores decide the flags under the user's limit, or where there are no distances to do so.
    fn add(&self, rows: &mut Labelled, scores: Vec<f64>) {
        if self.given_limit.is_some() || rows.outliers.is_none() {
            rows.outliers = Some(scores.iter().map(|&score| score > self.limit).collect());
        }
        rows.values.push((Labelled::OUTLIER_SCORE, scores));
    }
}

/// Rising rows, spread evenly over each cluster and over the noise.
fn sample(placement: &Placement) -> Vec<usize> {
    let (n_rows, n_clusters) = (placement.labels.len(), placement.sizes.len());
    let fewest = ROWS_PER_CLUSTER.min(ROWS_PER_CLUSTER * MAX_CLUSTERS / n_clusters.max(1));
    let n_noise = n_rows - placement.sizes.iter().sum::<usize>();
    let draws = |&size: &usize| {
        let share = (size as f64 / n_rows as f64 * SAMPLE_ROWS as f64).ceil() as usize;
        (0, spread(size, share.max(fewest)).peekable())
    };
    let mut groups = Vec::from_iter(placement.sizes.iter().chain([&n_noise]).map(draws));
    let is_drawn = |&row: &usize| {
        let (n_seen, draws) = &mut groups[(placement.labels[row] as usize).min(n_clusters)];
        *n_seen += 1;
        draws.next_if_eq(&(*n_seen - 1)).is_some()
    };
    (0..n_rows).filter(is_drawn).collect()
}
