//! The driver: gathers rows into buckets and feeds them to the tree.

use std::ops::Range;
use std::sync::Arc;

use klump_kernels::{Isa, Rows};

use super::bucket::{Bucket, Decay, MIN_WEIGHT, Reducer, Span, Summary};
use super::tree::Tree;
use crate::data::MAX_MAGNITUDE;
use crate::engine::parallel;
use crate::{Data, Error, Result, Run};

/// The buckets that are reduced to one, by default.
pub(super) const ARITY: usize = 8;
/// The most rows that one reduction may take.
const MAX_GROUP: usize = 1 << 28;
/// Groups of rows are reduced this many at a time, which bounds the memory for a vast batch.
const WAVE: usize = 64;

/// The age at which a row counts half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HalfLife {
    /// In rows that came after it.
    Rows(f64),
    /// In the units of the times that are given with the rows.
    Time(f64),
}

impl HalfLife {
    pub(super) fn length(self) -> f64 {
        let (Self::Rows(length) | Self::Time(length)) = self;
        length
    }
}

/// A mergeable summary of any number of rows, in memory that grows with their logarithm.
///
/// It depends on the rows, their order and the seed, and not on how they were cut into batches or
/// on the number of threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Coreset {
    pub(super) n_cols: usize,
    pub(super) bucket_size: usize,
    pub(super) seed: u64,
    pub(super) half_life: Option<HalfLife>,
    pub(super) n_rows: u64,
    /// The latest time of any row.
    pub(super) now: f64,
    /// The lowest level, which is rows as they came, and the bucket being filled.
    pub(super) recent: Recent,
    /// The levels above it.
    pub(super) tree: Tree,
    /// The residual of the summaries merged in, and the time at which it held.
    pub(super) merged_residual: (f64, f64),
}

/// Rows that have not been reduced. Only with a half-life do they have times.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Recent {
    pub points: Vec<f64>,
    pub weights: Vec<f64>,
    pub times: Vec<f64>,
}

impl Recent {
    fn push(&mut self, batch: &Batch) {
        batch.rows.append_all(&mut self.points);
        self.weights.extend_from_slice(batch.weights.unwrap_or_default());
        self.weights.resize(self.points.len() / batch.rows.n_cols(), 1.0);
        self.times.extend_from_slice(batch.times.unwrap_or_default());
    }

    fn truncate(&mut self, len: usize, n_cols: usize) {
        self.points.truncate(len * n_cols);
        self.weights.truncate(len);
        self.times.truncate(len);
    }

    fn batch(&self, n_cols: usize) -> Batch<'_> {
        let times = Some(&self.times[..]).filter(|times| !times.is_empty());
        Batch { rows: Rows::new(&self.points, n_cols), weights: Some(&self.weights), times }
    }
}

/// Rows of positive weight, with their times if weights decay.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub rows: Rows<'a>,
    pub weights: Option<&'a [f64]>,
    pub times: Option<&'a [f64]>,
}

impl Batch<'_> {
    fn slice(&self, range: Range<usize>) -> Self {
        Self {
            weights: self.weights.map(|weights| &weights[range.clone()]),
            times: self.times.map(|times| &times[range.clone()]),
            rows: self.rows.slice(range),
        }
    }

    fn newest(&self) -> f64 {
        self.times.map_or(0.0, |times| times.iter().fold(f64::MIN, |most, &time| time.max(most)))
    }

    /// The weight of each row at `time`.
    fn weights_at(&self, time: f64, decay: Decay) -> impl Iterator<Item = f64> {
        (0..self.rows.n_rows()).map(move |row| {
            let left = self.times.map_or(1.0, |times| decay.after(time - times[row]));
            self.weights.map_or(1.0, |weights| weights[row]) * left
        })
    }

    /// The error only says that there is a fault, since it cannot know the row's number.
    fn check(&self, isa: Isa) -> Result<()> {
        match self.rows.is_within(isa, MAX_MAGNITUDE) {
            true => Ok(()),
            false => Err(Error::Data("a value is not finite, or beyond ±1e130".into())),
        }
    }

    fn reduce(&self, span: Span, reducer: &Reducer) -> Result<Arc<Bucket>> {
        self.check(reducer.isa)?;
        let time = self.newest();
        let decayed: Option<Vec<f64>> = self.times.map(|_| {
            self.weights_at(time, reducer.decay)
                .map(|weight| weight.max(f64::MIN_POSITIVE))
                .collect()
        });
        let weights = decayed.as_deref().or(self.weights);
        let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
        let summary = reducer.reduce(&self.rows, weights, span);
        Ok(Arc::new(Bucket { summary, span, time, depth: 1 }))
    }
}

impl Coreset {
    /// An empty summary whose buckets hold `bucket_size` points.
    pub fn new(n_cols: usize, bucket_size: usize, seed: u64) -> Result<Self> {
        Self::with_shape(n_cols, bucket_size, ARITY, None, seed)
    }

    /// The bucket size that costs about 2% in inertia.
    pub fn bucket_size_for(n_clusters: usize) -> usize {
        n_clusters.saturating_mul(40).max(200)
    }

    pub(super) fn with_shape(
        n_cols: usize,
        bucket_size: usize,
        arity: usize,
        half_life: Option<HalfLife>,
        seed: u64,
    ) -> Result<Self> {
        if n_cols == 0 {
            return Err(Error::Data("the rows have no columns".into()));
        }
        if bucket_size == 0 || arity < 2 || bucket_size.saturating_mul(arity) > MAX_GROUP {
            return Err(Error::Parameter(format!(
                "{arity} buckets of {bucket_size} points cannot be merged; there must be at least \
                 2 buckets, with 1 to {MAX_GROUP} points in all"
            )));
        }
        if let Some(length) = half_life.map(HalfLife::length)
            && !(length > 0.0 && length.is_finite())
        {
            return Err(Error::Parameter(format!("half_life is {length}, but must be above zero")));
        }
        Ok(Self {
            n_cols,
            bucket_size,
            seed,
            half_life,
            n_rows: 0,
            now: if matches!(half_life, Some(HalfLife::Time(_))) { f64::MIN } else { 0.0 },
            recent: Recent::default(),
            tree: Tree::new(arity),
            merged_residual: (0.0, f64::MIN),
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

    /// Adds dense rows. After an error, none of them has been added.
    pub fn insert(&mut self, data: &Data, run: &Run) -> Result<()> {
        self.insert_at(data, None, run.isa()?, run, |_| ())
    }

    /// Adds rows with their `times`, and then shows `taken` those that have weight.
    pub(super) fn insert_at(
        &mut self,
        data: &Data,
        times: Option<&[f64]>,
        isa: Isa,
        run: &Run,
        taken: impl FnOnce(&Batch),
    ) -> Result<()> {
        let rows = data.dense("A stream")?;
        self.check_width(rows.n_cols())?;
        self.check_times(times, rows.n_rows())?;
        let (mut batch, mut weighty) =
            (Batch { rows, weights: data.weights, times }, Recent::default());
        if let Some(weights) = data.weights.filter(|all| all.iter().any(|&w| w < MIN_WEIGHT)) {
            data.check_cells()?;
            let kept = (0..weights.len()).filter(|&row| weights[row] >= MIN_WEIGHT);
            kept.for_each(|row| weighty.push(&batch.slice(row..row + 1)));
            batch = weighty.batch(self.n_cols);
        }
        let (len, ticks): (usize, Vec<f64>);
        len = batch.rows.n_rows();
        if let Some(HalfLife::Rows(_)) = self.half_life {
            ticks = (1..=len).map(|row| self.now + row as f64).collect();
            batch.times = Some(&ticks);
        }
        self.take(&batch, isa, run).map_err(|error| match error {
            Error::Data(_) => data.check_cells().err().unwrap_or(error),
            error => error,
        })?;
        self.n_rows += len as u64;
        taken(&batch);
        Ok(())
    }

    /// Adds all that `other` has seen. A half-life in rows takes both streams to have just ended.
    pub fn merge(&mut self, other: &Self, run: &Run) -> Result<()> {
        self.check_width(other.n_cols)?;
        if self.half_life != other.half_life {
            return Err(Error::Parameter(
                "only streams of the same half-life can be merged".into(),
            ));
        }
        let summary = other.snapshot();
        let time = if let Some(HalfLife::Time(_)) = self.half_life { other.now } else { self.now };
        let times = self.half_life.map(|_| vec![time; summary.weights.len()]);
        let (weights, times) = (Some(&summary.weights[..]), times.as_deref());
        self.take(&Batch { rows: summary.rows(), weights, times }, run.isa()?, run)?;
        let added = summary.residual * self.decay().after(self.now - time);
        self.merged_residual = (self.unplaced_residual() + added, self.now);
        self.n_rows += other.n_rows;
        Ok(())
    }

    /// Every point that is held: up to seven buckets for each level.
    pub fn snapshot(&self) -> Summary {
        self.summary_of(self.tree.buckets().map(|bucket| &**bucket), 0)
    }

    /// The snapshot, reduced to one bucket.
    pub fn reduced(&self, run: &Run) -> Result<Summary> {
        let span = Span { start: 0, end: self.n_buckets() + 1 };
        Ok(self.reducer(run.isa()?).shrink(self.snapshot(), span))
    }

    /// The number of full base buckets so far.
    pub(super) fn n_buckets(&self) -> u64 {
        self.n_reduced() + (self.recent.weights.len() / self.bucket_size) as u64
    }

    /// `buckets` and the recent rows from `first` on, with their weights as they are now.
    pub(super) fn summary_of<'a>(
        &self,
        buckets: impl Iterator<Item = &'a Bucket>,
        first: usize,
    ) -> Summary {
        let (mut all, decay) = (Summary::empty(self.n_cols), self.decay());
        buckets.for_each(|bucket| all.append(&bucket.summary, decay.after(self.now - bucket.time)));
        let recent = self.recent.batch(self.n_cols).slice(first..self.recent.weights.len());
        all.extend(&self.recent.points[first * self.n_cols..], recent.weights_at(self.now, decay));
        all.residual += self.unplaced_residual();
        all
    }

    pub(super) fn reducer(&self, isa: Isa) -> Reducer {
        Reducer { isa, bucket_size: self.bucket_size, seed: self.seed, decay: self.decay() }
    }

    pub(super) fn decay(&self) -> Decay {
        Decay(self.half_life.map(HalfLife::length))
    }

    /// The base buckets that the tree covers.
    fn n_reduced(&self) -> u64 {
        self.tree.len() * self.tree.arity as u64
    }

    fn unplaced_residual(&self) -> f64 {
        let (residual, time) = self.merged_residual;
        residual * self.decay().after(self.now - time)
    }

    fn check_width(&self, found: usize) -> Result<()> {
        if found == self.n_cols {
            Ok(())
        } else {
            Err(Error::Width { expected: self.n_cols, found })
        }
    }

    fn check_times(&self, times: Option<&[f64]>, n_rows: usize) -> Result<()> {
        match (times, matches!(self.half_life, Some(HalfLife::Time(_)))) {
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

    fn take(&mut self, batch: &Batch, isa: Isa, run: &Run) -> Result<()> {
        let (len, held) = (batch.rows.n_rows(), self.recent.weights.len());
        let group = self.bucket_size * self.tree.arity;
        if held + len < group {
            batch.check(isa)?;
            self.recent.push(batch);
        } else {
            // Whole groups are reduced where they lie, and only the ends of the batch are copied.
            let whole = (group - held) % group..len - (held + len) % group;
            let rest = batch.slice(whole.end..len);
            rest.check(isa)?;
            self.recent.push(&batch.slice(0..whole.start));
            let groups = (held > 0).then(|| self.recent.batch(self.n_cols)).into_iter();
            let starts = whole.step_by(group);
            let groups = groups.chain(starts.map(|start| batch.slice(start..start + group)));
            match self.grown(&groups.collect::<Vec<_>>(), isa, run) {
                Ok(tree) => self.tree = tree,
                Err(error) => {
                    self.recent.truncate(held, self.n_cols);
                    return Err(error);
                }
            }
            self.recent.truncate(0, self.n_cols);
            self.recent.push(&rest);
        }
        self.now = self.now.max(batch.newest());
        Ok(())
    }

    /// The tree with one more bucket for each group of rows.
    fn grown(&self, groups: &[Batch], isa: Isa, run: &Run) -> Result<Tree> {
        let (mut tree, reducer, arity) = (self.tree.clone(), self.reducer(isa), self.tree.arity);
        let cycles = Reducer::cycles((groups.len() - 1) * arity * self.bucket_size, self.n_cols);
        run.install_for(cycles, || {
            for wave in groups.chunks(WAVE) {
                let before = tree.len();
                let buckets = parallel::map(run, cycles, wave, |index, group| {
                    let start = (before + index as u64) * arity as u64;
                    group.reduce(Span { start, end: start + arity as u64 }, &reducer)
                })?;
                tree.extend(buckets, &reducer, run)?;
            }
            Ok(tree)
        })
    }
}

/// Checks that there is one finite time for each row.
pub(super) fn check_times(times: &[f64], n_rows: usize) -> Result<()> {
    if times.len() != n_rows {
        return Err(Error::Data(format!("there are {} times for {n_rows} rows", times.len())));
    }
    match times.iter().position(|time| !(..=MAX_MAGNITUDE).contains(&time.abs())) {
        Some(row) => {
            Err(Error::Data(format!("row {row} has time {}; it must be finite", times[row])))
        }
        None => Ok(()),
    }
}
