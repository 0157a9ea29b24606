//! The bytes of a coreset tree.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{are_numbers, ensure, seal, unseal};
use crate::Result;
use crate::methods::stream::batch::Recent;
use crate::methods::stream::bucket::{Bucket, Span, Summary};
use crate::methods::stream::clock::JURY;
use crate::methods::stream::coreset::{Coreset, HalfLife};
use crate::methods::stream::tree::Tree;

fn check_points(points: &[f64], weights: &[f64], n_cols: usize) -> Result<()> {
    ensure(are_numbers(points, weights.len().checked_mul(n_cols)), "points")?;
    ensure(weights.iter().all(|&weight| weight > 0.0 && weight.is_finite()), "weights")
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredBucket<'a> {
    span: (u64, u64),
    time: f64,
    depth: u32,
    residual: f64,
    weights: Cow<'a, [f64]>,
    points: Cow<'a, [f64]>,
}

impl<'a> StoredBucket<'a> {
    pub fn of(bucket: &'a Arc<Bucket>) -> Self {
        let Bucket { summary, span, time, depth } = &**bucket;
        Self {
            span: (span.start, span.end),
            time: *time,
            depth: *depth,
            residual: summary.residual,
            weights: Cow::Borrowed(&summary.weights),
            points: Cow::Borrowed(&summary.points),
        }
    }

    pub fn restore(self, coreset: &Coreset) -> Result<Arc<Bucket>> {
        let Self { span: (start, end), time, depth, residual, weights, points } = self;
        check_points(&points, &weights, coreset.n_cols)?;
        ensure(start < end && time <= coreset.now && residual >= 0.0 && depth < 1000, "bucket")?;
        let (points, weights) = (points.into_owned(), weights.into_owned());
        let summary = Summary { points, weights, residual, n_cols: coreset.n_cols };
        Ok(Arc::new(Bucket { summary, span: Span { start, end }, time, depth }))
    }
}

/// The weights, times and values of the rows whose times have yet to be judged.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredHeld(Vec<f64>, Vec<f64>, Vec<f64>);

impl StoredHeld {
    pub fn of(coreset: &Coreset) -> Option<Self> {
        let Recent { points, weights, times } = coreset.held.clone();
        (!weights.is_empty()).then_some(Self(weights, times, points))
    }

    pub fn restore(self, coreset: &mut Coreset) -> Result<()> {
        let Self(weights, times, points) = self;
        check_points(&points, &weights, coreset.n_cols)?;
        let is_timed = matches!(coreset.half_life, Some(HalfLife::Time(_)));
        ensure(
            is_timed && times.len() < JURY && are_numbers(&times, Some(weights.len())),
            "times",
        )?;
        coreset.held = Recent { points, weights, times };
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredCoreset<'a> {
    n_cols: usize,
    bucket_size: usize,
    arity: usize,
    seed: u64,
    /// Its length, and whether that is a time.
    half_life: Option<(f64, bool)>,
    n_rows: u64,
    now: f64,
    merged_residual: (f64, f64),
    recent_weights: Cow<'a, [f64]>,
    recent_times: Cow<'a, [f64]>,
    recent_points: Cow<'a, [f64]>,
    levels: Vec<Vec<StoredBucket<'a>>>,
}

impl<'a> StoredCoreset<'a> {
    pub fn of(coreset: &'a Coreset) -> Self {
        let Coreset { recent, tree, half_life, .. } = coreset;
        Self {
            n_cols: coreset.n_cols,
            bucket_size: coreset.bucket_size,
            arity: tree.arity,
            seed: coreset.seed,
            half_life: half_life.map(|life| (life.length(), matches!(life, HalfLife::Time(_)))),
            n_rows: coreset.n_rows,
            now: coreset.now,
            merged_residual: coreset.merged_residual,
            recent_weights: Cow::Borrowed(&recent.weights),
            recent_times: Cow::Borrowed(&recent.times),
            recent_points: Cow::Borrowed(&recent.points),
            levels: tree
                .levels
                .iter()
                .map(|all| all.iter().map(StoredBucket::of).collect())
                .collect(),
        }
    }

    pub fn restore(self) -> Result<Coreset> {
        let Self { n_cols, bucket_size, arity, n_rows, now, merged_residual, .. } = self;
        let half_life = self.half_life.map(|(length, is_time)| match is_time {
            true => HalfLife::Time(length),
            false => HalfLife::Rows(length),
        });
        let empty = Coreset::with_shape(n_cols, bucket_size, arity, half_life, self.seed)?;
        let recent = Recent {
            points: self.recent_points.into_owned(),
            weights: self.recent_weights.into_owned(),
            times: self.recent_times.into_owned(),
        };
        let n_recent = recent.weights.len();
        check_points(&recent.points, &recent.weights, n_cols)?;
        ensure(are_numbers(&recent.times, Some(half_life.map_or(0, |_| n_recent))), "times")?;
        ensure(now.is_finite() && recent.times.iter().all(|&time| time <= now), "clock")?;
        ensure(merged_residual.0 >= 0.0 && merged_residual.1 <= now, "residual")?;
        ensure(n_recent < bucket_size * arity && n_rows < 1 << 63, "number of rows")?;
        ensure((arity as u64).checked_pow(self.levels.len() as u32 + 2).is_some(), "levels")?;

        let mut coreset = Coreset { n_rows, now, merged_residual, recent, ..empty };
        let restore = |level: Vec<StoredBucket>| {
            ensure(level.len() < arity, "levels")?;
            level.into_iter().map(|bucket| bucket.restore(&coreset)).collect()
        };
        let levels = self.levels.into_iter().map(restore).collect::<Result<Vec<Vec<_>>>>()?;
        let mut start = 0;
        for (height, level) in levels.iter().enumerate().rev() {
            for bucket in level {
                let end = start + (arity as u64).pow(height as u32 + 1);
                ensure(bucket.span == Span { start, end }, "spans")?;
                start = end;
            }
        }
        coreset.tree = Tree { arity, levels };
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
