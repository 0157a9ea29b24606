//! Weighted points that stand for rows, and their reduction to fewer.

use klump_kernels::{Cells, Isa, Rows};
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::thresholds::MIN_WEIGHT;
use crate::base::Random;
use crate::neighbors::cluster_feature::Feature;
use crate::{Data, Result};

/// Weighted points that stand for many rows, each the mean of some of them.
///
/// For any centres, the rows' sum of squared distances is at most that of the points plus the
/// residual.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WeightedPoints {
    /// The points, row-major.
    pub points: Vec<f64>,
    /// The weight of each point.
    pub weights: Vec<f64>,
    /// The weighted sum of squared distances from the rows to the points that stand for them.
    pub residual: f64,
    /// The number of columns.
    pub n_cols: usize,
}

impl WeightedPoints {
    pub(super) fn empty(n_cols: usize) -> Self {
        Self { points: vec![], weights: vec![], residual: 0.0, n_cols }
    }

    /// The means of `features`, with their scatter as the residual.
    pub(super) fn of_features<'a>(
        features: impl IntoIterator<Item = &'a Feature>,
        n_cols: usize,
    ) -> Self {
        let mut points = Self::empty(n_cols);
        for feature in features {
            points.extend(&feature.mean, [feature.weight].into_iter());
            points.residual += feature.scatter;
        }
        points
    }

    /// The weighted points, as any method takes them.
    pub fn data(&self) -> Result<Data<'_>> {
        Data::new(&self.points, self.n_cols)?.with_weights(&self.weights)
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows::new(&self.points, self.n_cols)
    }

    /// Adds `other`, with its weights multiplied by `factor`.
    pub(super) fn append(&mut self, other: &Self, factor: f64) {
        self.extend(&other.points, other.weights.iter().map(|weight| weight * factor));
        self.residual += other.residual * factor;
    }

    /// Adds row-major `points`, but for those too light to matter.
    pub(super) fn extend(&mut self, points: &[f64], weights: impl Iterator<Item = f64>) {
        let old_len = self.weights.len();
        self.weights.extend(weights);
        if self.weights[old_len..].iter().all(|&weight| weight >= MIN_WEIGHT) {
            return self.points.extend_from_slice(points);
        }
        let weights = self.weights.split_off(old_len);
        for (point, weight) in points.chunks(self.n_cols).zip(weights) {
            if weight >= MIN_WEIGHT {
                self.points.extend_from_slice(point);
                self.weights.push(weight);
            }
        }
    }
}

/// The base buckets that a bucket covers: those after the first `start`, up to number `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// Random choices depend on the seed and the span alone, so that neither batches, threads nor
    /// queries change the result.
    pub fn random(self, seed: u64) -> Random {
        let mut key = [0; 32];
        key[..24]
            .copy_from_slice([seed, self.start, self.end].map(u64::to_le_bytes).as_flattened());
        Random::from_seed(key)
    }
}

/// The summary of one stretch of the stream. Saved streams hold these fields in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Bucket {
    pub span: Span,
    /// The time at which the weights hold.
    pub time: f64,
    /// The most reductions that any of its rows has been through.
    pub depth: u32,
    #[serde(with = "super::stored::StoredPoints")]
    pub summary: WeightedPoints,
}

/// How fast weights fade: the half-life, if there is one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decay(pub Option<f64>);

impl Decay {
    /// The share of a weight that is left after `age`.
    pub fn after(self, age: f64) -> f64 {
        self.0.map_or(1.0, |half_life| (-age / half_life).exp2())
    }
}

/// Compresses points into a bucket.
#[derive(Clone, Copy)]
pub(super) struct Reducer {
    pub isa: Isa,
    pub bucket_size: usize,
    pub seed: u64,
    pub decay: Decay,
}

impl Reducer {
    pub fn reduce(&self, rows: &Rows, weights: Option<&[f64]>, span: Span) -> WeightedPoints {
        let mut random = span.random(self.seed);
        let cells =
            Cells::split(self.isa, rows, weights, self.bucket_size, &mut || random.random());
        let means = cells.means(self.isa, rows, weights);
        let n_cols = rows.n_cols();
        WeightedPoints {
            points: means.points,
            weights: means.weights,
            residual: means.scatter,
            n_cols,
        }
    }

    /// `summary` itself if it fits a bucket.
    pub fn shrink(&self, summary: WeightedPoints, span: Span) -> WeightedPoints {
        if summary.weights.len() <= self.bucket_size {
            return summary;
        }
        let reduced = self.reduce(&summary.rows(), Some(&summary.weights), span);
        WeightedPoints { residual: reduced.residual + summary.residual, ..reduced }
    }

    /// One bucket for several that follow one another.
    pub fn combine(&self, buckets: &[impl AsRef<Bucket>]) -> Bucket {
        let all = || buckets.iter().map(AsRef::as_ref);
        let (first, last) = (buckets[0].as_ref(), buckets[buckets.len() - 1].as_ref());
        let span = Span { start: first.span.start, end: last.span.end };
        let time = all().fold(first.time, |newest, bucket| bucket.time.max(newest));
        let mut union = WeightedPoints::empty(first.summary.n_cols);
        union.points.reserve(all().map(|bucket| bucket.summary.points.len()).sum());
        all()
            .for_each(|bucket| union.append(&bucket.summary, self.decay.after(time - bucket.time)));
        let depth = all().map(|bucket| bucket.depth).max().unwrap_or(0);
        let depth = depth + u32::from(union.weights.len() > self.bucket_size);
        Bucket { summary: self.shrink(union, span), span, time, depth }
    }

    /// Roughly the cycles it takes to reduce this many rows.
    pub fn cycles(n_rows: usize, n_cols: usize) -> usize {
        n_rows.saturating_mul(80 + 4 * n_cols)
    }
}
