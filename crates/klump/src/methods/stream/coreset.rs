//! A coreset by merge and reduce: rows fill buckets, and each full level of the tree becomes one
//! bucket of the next.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use klump_kernels::Isa;

use super::batch::{Batch, Recent, check_times, check_width, reduce_parts};
use super::bucket::{Bucket, Decay, Reducer, Span, WeightedPoints};
use super::clock::{self, NEVER};
use super::kmeans::Clock;
use super::reservoir::Reservoir;
use super::thresholds::{
    CORESET_ARITY, LATE_HALF_LIVES, MAX_REDUCED_ROWS, MIN_HALVED_BUCKET, MIN_WEIGHT,
    REDUCTIONS_AT_ONCE,
};
use super::tree::Tree;
use crate::base::parallel;
use crate::{Data, Error, Result, Run, Warning};

/// A mergeable summary of any number of rows, in memory that grows with their logarithm.
///
/// It depends on the rows, their order and the seed, and not on how they were cut into batches or
/// on the number of threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Coreset {
    pub(super) n_cols: usize,
    pub(super) bucket_size: usize,
    pub(super) seed: u64,
    /// The age at which a row counts half, and what that counts.
    pub(super) half_life: Option<(f64, Clock)>,
    pub(super) n_rows: u64,
    /// The latest time of any row.
    pub(super) now: f64,
    /// The lowest level, which is rows as they came, and the bucket being filled.
    pub(super) recent: Recent,
    /// The levels above it.
    pub(super) tree: Tree,
    /// A sample of the rows in the tree, which only streaming k-means asks for, and saves.
    pub(super) reservoir: Reservoir,
    /// The residual of the summaries merged in, and the time at which it held.
    pub(super) merged_residual: (f64, f64),
    /// The newest rows, from one whose time has yet to be [checked](clock::corrected). They are in
    /// neither the count nor the summary.
    pub(super) held: Recent,
    /// Whether a time in the last batch was replaced. It is not saved.
    pub(super) has_moved_times: bool,
}

impl Coreset {
    /// An empty summary whose buckets hold `bucket_size` points.
    pub fn new(n_cols: usize, bucket_size: usize, seed: u64) -> Result<Self> {
        Self::with_shape(n_cols, bucket_size, CORESET_ARITY, None, seed)
    }

    /// The bucket size that costs about 2% in inertia.
    pub fn bucket_size_for(n_clusters: usize) -> usize {
        n_clusters.saturating_mul(40).max(200)
    }

    pub(super) fn with_shape(
        n_cols: usize,
        bucket_size: usize,
        arity: usize,
        half_life: Option<(f64, Clock)>,
        seed: u64,
    ) -> Result<Self> {
        if n_cols == 0 {
            return Err(Error::Data("the rows have no columns".into()));
        }
        if bucket_size == 0 || arity < 2 || bucket_size.saturating_mul(arity) > MAX_REDUCED_ROWS {
            return Err(Error::Parameter(format!(
                "{arity} buckets of {bucket_size} points cannot be merged; there must be at least \
                 2 buckets, with 1 to {MAX_REDUCED_ROWS} points in all"
            )));
        }
        Ok(Self {
            n_cols,
            bucket_size,
            seed,
            half_life,
            n_rows: 0,
            now: if matches!(half_life, Some((_, Clock::Time))) { NEVER } else { 0.0 },
            recent: Recent::default(),
            tree: Tree::new(arity),
            reservoir: Reservoir::default(),
            merged_residual: (0.0, NEVER),
            held: Recent::default(),
            has_moved_times: false,
        })
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// The rows taken so far, but for those of no weight.
    pub fn n_rows(&self) -> u64 {
        self.n_rows
    }

    /// Any warning about the times of the last batch, which ended with this one.
    pub(super) fn time_warning(&self, time: f64) -> Option<Warning> {
        let Some((half_life, Clock::Time)) = self.half_life else { return None };
        let held = clock::corrected(self.now, &self.held.times, half_life, false);
        if self.has_moved_times || matches!(held, Cow::Owned(_)) {
            return Some(Warning::TimesAhead);
        }
        let is_far_after = |now: f64| now - time > LATE_HALF_LIVES * half_life;
        // Until a first time has been accepted, most of the held rows stand for the clock.
        let n_far_after = held.iter().filter(|&&other| is_far_after(other)).count();
        let is_late = is_far_after(self.now) || self.now == NEVER && 2 * n_far_after > held.len();
        is_late.then_some(Warning::LateRows)
    }

    /// Adds dense rows. After an error, none of them has been added.
    pub fn insert(&mut self, data: &Data, run: &Run) -> Result<()> {
        let isa = run.isa()?;
        self.admit((data, None), true, isa, |coreset, batch| coreset.take(batch, isa, run))
    }

    /// Lets `take` have the rows that have weight, with their times, and counts them if it succeeds.
    /// If it `waits`, rows whose times cannot be checked yet are held for a later call.
    pub(super) fn admit(
        &mut self,
        (data, times): (&Data, Option<&[f64]>),
        waits: bool,
        isa: Isa,
        take: impl FnOnce(&mut Self, &Batch) -> Result<()>,
    ) -> Result<()> {
        let rows = data.dense("A stream")?;
        check_width(self.n_cols, rows.n_cols())?;
        self.check_times(times, rows.n_rows())?;
        let located = |error| match error {
            Error::Data(_) => data.check_cells().err().unwrap_or(error),
            error => error,
        };
        let (mut batch, mut copy) =
            (Batch { rows, weights: data.weights, times }, self.held.clone());
        if let Some(weights) = data.weights.filter(|all| all.iter().any(|&w| w < MIN_WEIGHT)) {
            data.check_cells()?;
            let kept = (0..weights.len()).filter(|&row| weights[row] >= MIN_WEIGHT);
            kept.for_each(|row| copy.push(&batch.slice(row..row + 1)));
            batch = copy.batch(self.n_cols);
        } else if !copy.weights.is_empty() {
            copy.push(&batch);
            batch = copy.batch(self.n_cols);
        }
        let (len, mut held, mut has_moved_times) = (batch.rows.n_rows(), Recent::default(), false);
        let times: Cow<[f64]>;
        match self.half_life {
            Some((_, Clock::Rows)) => {
                times = (1..=len).map(|row| self.now + row as f64).collect();
                batch.times = Some(&times);
            }
            Some((half_life, Clock::Time)) => {
                times =
                    clock::corrected(self.now, batch.times.unwrap_or_default(), half_life, waits);
                has_moved_times = matches!(times, Cow::Owned(_));
                if times.len() < len {
                    let rest = batch.slice(times.len()..len);
                    rest.check(isa).map_err(located)?;
                    held.push(&rest);
                }
                batch = Batch { times: Some(&times), ..batch.slice(0..times.len()) };
            }
            None => {}
        }
        take(self, &batch).map_err(located)?;
        (self.held, self.has_moved_times) = (held, has_moved_times);
        if batch.rows.n_rows() > 0 {
            self.n_rows += batch.rows.n_rows() as u64;
            self.now = self.now.max(batch.newest());
        }
        Ok(())
    }

    /// Adds all that `other` has seen. A half-life in rows takes both streams to have just ended.
    pub fn merge(&mut self, other: &Self, run: &Run) -> Result<()> {
        check_width(self.n_cols, other.n_cols)?;
        if self.half_life != other.half_life {
            return Err(Error::Parameter(
                "only streams of the same half-life can be merged".into(),
            ));
        }
        let (summary, time) = (other.snapshot(), self.time_of(other));
        let times = self.half_life.map(|_| vec![time; summary.weights.len()]);
        self.take(&Batch::of(&summary, times.as_deref()), run.isa()?, run)?;
        self.now = self.now.max(time);
        let added = summary.residual * self.decay().after(self.now - time);
        self.merged_residual = (self.unplaced_residual() + added, self.now);
        self.n_rows += other.n_rows;
        Ok(())
    }

    /// Every point that is kept: a few buckets for each level.
    pub fn snapshot(&self) -> WeightedPoints {
        self.summary_of(self.tree.buckets().map(|bucket| &**bucket), 0)
    }

    /// The snapshot, reduced to one bucket.
    pub fn reduced(&self, run: &Run) -> Result<WeightedPoints> {
        let span = Span { start: 0, end: self.n_buckets() + 1 };
        Ok(self.reducer(run.isa()?).shrink(self.snapshot(), span))
    }

    /// The reservoir and the recent rows, unless there is no sample or the tree has lost nothing.
    pub(super) fn sample(&self) -> Option<WeightedPoints> {
        let Reservoir { weight, points, .. } = &self.reservoir;
        let is_blurred = self.tree.buckets().any(|bucket| bucket.summary.residual > 0.0);
        (is_blurred && !points.is_empty()).then(|| {
            let (mut sample, len) =
                (WeightedPoints::empty(self.n_cols), points.len() / self.n_cols);
            sample.extend(points, std::iter::repeat_n(weight / len as f64, len));
            self.append_recent(0..self.recent.weights.len(), self.now, &mut sample);
            sample
        })
    }

    /// Fills the reservoir of a stream that was saved without one, from the points of the tree.
    pub(super) fn sample_tree(&mut self) {
        let buckets = self.tree.buckets().map(|bucket| &**bucket);
        let points = self.summary_of(buckets, self.recent.weights.len());
        let random = &mut Span { start: 0, end: 0 }.random(!self.seed);
        self.reservoir.absorb(&[Batch::of(&points, None)], random);
    }

    /// The number of full base buckets so far.
    pub(super) fn n_buckets(&self) -> u64 {
        self.n_reduced() + (self.recent.weights.len() / self.bucket_size) as u64
    }

    /// The tree with its lowest level, which is otherwise kept as plain rows.
    pub(super) fn whole_tree(&self) -> Tree {
        let (size, before) = (self.bucket_size, self.n_reduced());
        let base_bucket = |start: u64| {
            let first = (start - before) as usize * size;
            let time = self.recent.batch(self.n_cols).slice(first..first + size).newest();
            let mut summary = WeightedPoints::empty(self.n_cols);
            self.append_recent(first..first + size, time, &mut summary);
            Arc::new(Bucket { summary, span: Span { start, end: start + 1 }, time, depth: 0 })
        };
        let mut tree = self.tree.clone();
        tree.levels.insert(0, (before..self.n_buckets()).map(base_bucket).collect());
        tree
    }

    /// `whole`, which stands for all full buckets, and the rows that came after them.
    pub(super) fn with_partial_bucket(&self, whole: &Bucket) -> WeightedPoints {
        let n_recent = self.recent.weights.len();
        self.summary_of([whole].into_iter(), n_recent - n_recent % self.bucket_size)
    }

    /// The time, on this stream's clock, at which the weights of `other` hold.
    pub(super) fn time_of(&self, other: &Self) -> f64 {
        if let Some((_, Clock::Time)) = self.half_life { other.now } else { self.now }
    }

    fn append_recent(&self, rows: Range<usize>, time: f64, summary: &mut WeightedPoints) {
        let points = &self.recent.points[rows.start * self.n_cols..rows.end * self.n_cols];
        let batch = self.recent.batch(self.n_cols).slice(rows);
        summary.extend(points, batch.weights_at(time, self.decay()));
    }

    /// `buckets` and the recent rows from `first` on, with their weights as they are now.
    fn summary_of<'a>(
        &self,
        buckets: impl Iterator<Item = &'a Bucket>,
        first: usize,
    ) -> WeightedPoints {
        let (mut all, decay) = (WeightedPoints::empty(self.n_cols), self.decay());
        buckets.for_each(|bucket| all.append(&bucket.summary, decay.after(self.now - bucket.time)));
        self.append_recent(first..self.recent.weights.len(), self.now, &mut all);
        all.residual += self.unplaced_residual();
        all
    }

    pub(super) fn reducer(&self, isa: Isa) -> Reducer {
        Reducer { isa, bucket_size: self.bucket_size, seed: self.seed, decay: self.decay() }
    }

    pub(super) fn decay(&self) -> Decay {
        Decay(self.half_life.map(|(length, _)| length))
    }

    /// The base buckets that the tree covers.
    fn n_reduced(&self) -> u64 {
        self.tree.len() * self.tree.arity as u64
    }

    fn unplaced_residual(&self) -> f64 {
        let (residual, time) = self.merged_residual;
        residual * self.decay().after(self.now - time)
    }

    fn check_times(&self, times: Option<&[f64]>, n_rows: usize) -> Result<()> {
        match (times, matches!(self.half_life, Some((_, Clock::Time)))) {
            (Some(times), true) => check_times(times, n_rows),
            (None, false) => Ok(()),
            (None, true) => {
                Err(Error::Data("a half-life in time needs the time of each row".into()))
            }
            (Some(_), false) => Err(Error::Data(
                "times were given, but there is no half-life in time to use them".into(),
            )),
        }
    }

    /// Adds a batch to the summary, or nothing after an error.
    pub(super) fn take(&mut self, batch: &Batch, isa: Isa, run: &Run) -> Result<()> {
        let (len, held) = (batch.rows.n_rows(), self.recent.weights.len());
        let group = self.bucket_size * self.tree.arity;
        if held + len < group {
            batch.check(isa)?;
            self.recent.push(batch);
        } else {
            // Whole parts are reduced where they lie, and only the ends of the batch are copied.
            let part = group / self.n_parts();
            let whole = (part - held % part) % part..len - (held + len) % group;
            let rest = batch.slice(whole.end..len);
            rest.check(isa)?;
            self.recent.push(&batch.slice(0..whole.start));
            let sources = [self.recent.batch(self.n_cols), batch.slice(whole)];
            let parts: Vec<Batch> = sources.iter().flat_map(|source| source.chunks(part)).collect();
            let mut reservoir = std::mem::take(&mut self.reservoir);
            let grown = self.grown(&parts, &mut reservoir, isa, run);
            self.reservoir = reservoir;
            match grown {
                Ok(tree) => self.tree = tree,
                Err(error) => {
                    self.recent.truncate(held, self.n_cols);
                    return Err(error);
                }
            }
            self.recent.truncate(0, self.n_cols);
            self.recent.push(&rest);
        }
        Ok(())
    }

    /// A full lowest level is reduced in two parts, so that even a batch that fills only one keeps
    /// two cores busy.
    fn n_parts(&self) -> usize {
        if self.bucket_size >= MIN_HALVED_BUCKET && self.bucket_size.is_multiple_of(2) {
            2
        } else {
            1
        }
    }

    /// The tree with one more bucket for each full lowest level among `parts`. The reservoir
    /// takes them too, once nothing can fail.
    fn grown(
        &self,
        parts: &[Batch],
        reservoir: &mut Reservoir,
        isa: Isa,
        run: &Run,
    ) -> Result<Tree> {
        let (mut tree, reducer) = (self.tree.clone(), self.reducer(isa));
        let (arity, n_parts) = (tree.arity as u64, self.n_parts());
        let cycles = Reducer::cycles(parts.len() * parts[0].rows.n_rows(), self.n_cols);
        run.install_for(cycles, || {
            for wave in parts.chunks(REDUCTIONS_AT_ONCE * n_parts) {
                let before = tree.len();
                let buckets = parallel::map(run, cycles, wave.chunks(n_parts), |index, parts| {
                    let start = (before + index as u64) * arity;
                    reduce_parts(parts, Span { start, end: start + arity }, &reducer, run)
                })?;
                tree.extend(buckets, &reducer, run)?;
            }
            for (parts, end) in parts.chunks(n_parts).zip(self.tree.len() + 1..) {
                reservoir.absorb(parts, &mut Span { start: 0, end }.random(!self.seed));
            }
            Ok(tree)
        })
    }
}
