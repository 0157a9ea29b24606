//! The bytes of a coreset tree.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{are_numbers, ensure, seal, unseal};
use crate::Result;
use crate::base::params::{POSITIVE, within};
use crate::methods::stream::batch::Recent;
use crate::methods::stream::bucket::{Bucket, Span, WeightedPoints};
use crate::methods::stream::{Clock, Coreset};

#[derive(Serialize, Deserialize)]
#[serde(remote = "WeightedPoints")]
pub(in crate::methods::stream) struct StoredPoints {
    residual: f64,
    weights: Vec<f64>,
    points: Vec<f64>,
    /// [`restore_bucket`] fills it in.
    #[serde(skip)]
    n_cols: usize,
}

pub(super) fn check_points(points: &[f64], weights: &[f64], n_cols: usize) -> Result<()> {
    ensure(are_numbers(points, weights.len().checked_mul(n_cols)), "points")?;
    ensure(weights.iter().all(|&weight| weight > 0.0 && weight.is_finite()), "weights")
}

pub(super) fn restore_bucket(bucket: Cow<Bucket>, coreset: &Coreset) -> Result<Arc<Bucket>> {
    let mut bucket = bucket.into_owned();
    let Bucket { span, time, depth, ref summary } = bucket;
    check_points(&summary.points, &summary.weights, coreset.n_cols)?;
    ensure(span.start < span.end && time <= coreset.now, "bucket")?;
    ensure(summary.residual >= 0.0 && depth < 1000, "bucket")?;
    bucket.summary.n_cols = coreset.n_cols;
    Ok(Arc::new(bucket))
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredCoreset<'a> {
    n_cols: usize,
    bucket_size: usize,
    arity: usize,
    seed: u64,
    half_life: Option<(f64, Clock)>,
    n_rows: u64,
    now: f64,
    merged_residual: (f64, f64),
    recent: Cow<'a, Recent>,
    levels: Vec<Vec<Cow<'a, Bucket>>>,
}

impl<'a> StoredCoreset<'a> {
    pub fn of(coreset: &'a Coreset) -> Self {
        let level = |level: &'a Vec<Arc<_>>| level.iter().map(|b| Cow::Borrowed(&**b)).collect();
        Self {
            n_cols: coreset.n_cols,
            bucket_size: coreset.bucket_size,
            arity: coreset.tree.arity,
            seed: coreset.seed,
            half_life: coreset.half_life,
            n_rows: coreset.n_rows,
            now: coreset.now,
            merged_residual: coreset.merged_residual,
            recent: Cow::Borrowed(&coreset.recent),
            levels: coreset.tree.levels.iter().map(level).collect(),
        }
    }

    pub fn restore(self) -> Result<Coreset> {
        let Self { n_cols, bucket_size, arity, half_life, n_rows, now, merged_residual, .. } = self;
        ensure(within(POSITIVE)(&half_life.map(|(length, _)| length), &()).is_ok(), "half-life")?;
        let empty = Coreset::with_shape(n_cols, bucket_size, arity, half_life, self.seed)?;
        let (n_recent, recent) = (self.recent.weights.len(), self.recent.into_owned());
        check_points(&recent.points, &recent.weights, n_cols)?;
        ensure(are_numbers(&recent.times, Some(half_life.map_or(0, |_| n_recent))), "times")?;
        ensure(now.is_finite() && recent.times.iter().all(|&time| time <= now), "clock")?;
        ensure(merged_residual.0 >= 0.0 && merged_residual.1 <= now, "residual")?;
        ensure(n_recent < bucket_size * arity && n_rows < 1 << 63, "number of rows")?;
        ensure((arity as u64).checked_pow(self.levels.len() as u32 + 2).is_some(), "levels")?;

        let mut coreset = Coreset { n_rows, now, merged_residual, recent, ..empty };
        let mut start = 0;
        for (height, level) in self.levels.into_iter().enumerate().rev() {
            ensure(level.len() < arity, "levels")?;
            for bucket in &level {
                let end = start + (arity as u64).pow(height as u32 + 1);
                ensure(bucket.span == Span { start, end }, "spans")?;
                start = end;
            }
            let buckets = level.into_iter().map(|bucket| restore_bucket(bucket, &coreset));
            let buckets = buckets.collect::<Result<_>>()?;
            coreset.tree.levels.insert(0, buckets);
        }
        Ok(coreset)
    }
}

impl Coreset {
    /// The whole state, to store or to send to another process.
    pub fn to_bytes(&self) -> Vec<u8> {
        seal("coreset", &StoredCoreset::of(self))
    }

    /// Reads and checks what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unseal::<StoredCoreset>("coreset", bytes)?.restore()
    }
}
