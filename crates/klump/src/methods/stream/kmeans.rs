//! Streaming k-means with fast queries (Zhang, Tangwongsan and Tirthapura, 2017).

use std::borrow::Cow;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::bucket::Summary;
use super::cache::{Caches, Query};
use super::coreset::{Coreset, HalfLife};
use super::feature::{Features, summarise};
use super::online::Online;
use super::solve::{Care, Question, weighted_model};
use crate::base::params::check_params;
use crate::{Data, Detail, Error, Model, Result, Run, Warning};

/// After this many buckets without a query, following each row costs more than solving again.
const PATIENCE: u64 = 16;

/// Streaming k-means: the centres of all rows so far, at any moment, from a summary that grows only
/// with the logarithm of their number. The order of the rows hardly matters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct StreamingKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 100_000))]
    pub n_clusters: usize,
    /// How a query is answered.
    pub method: Structure,
    /// The age at which a row counts half. By default nothing is forgotten.
    pub half_life: Option<f64>,
    /// What the half-life counts.
    pub clock: Clock,
    /// The points in one bucket of the summary. By default 40 for each cluster, and at least 200.
    pub bucket_size: Option<usize>,
    /// The buckets that are reduced to one. By default 16, or down to 4 if they are large.
    #[garde(range(min = 2, max = 256))]
    pub merge_degree: Option<usize>,
    /// "online-cc" solves again when its cost has grown by this factor, or its cost per row by
    /// a quarter as much.
    #[garde(range(min = 1.0))]
    pub alpha: f64,
}

/// How a query is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Structure {
    /// Centres follow each row, and are solved for as by "cc" only when their cost has grown.
    OnlineCc,
    /// Solve on one cached bucket and the newest rows.
    Cc,
    /// The same, with a shallower tree whose levels have caches of their own.
    Rcc,
    /// Solve on the whole coreset tree.
    Ct,
    /// Centres follow each row and there is no summary. A baseline, poor on sorted rows.
    Sequential,
}

/// What an age counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// The rows that came later.
    Rows,
    /// The times that are given with the rows.
    Time,
}

impl Default for StreamingKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl StreamingKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            method: Structure::OnlineCc,
            half_life: None,
            clock: Clock::Rows,
            bucket_size: None,
            merge_degree: None,
            alpha: 1.2,
        }
    }

    /// A stream that has seen no rows.
    pub fn start(&self, n_cols: usize, seed: u64) -> Result<KMeansStream> {
        check_params(self)?;
        let bucket_size = self.bucket_size.unwrap_or(Coreset::bucket_size_for(self.n_clusters));
        if bucket_size < self.n_clusters {
            return Err(Error::Parameter("bucket_size: lower than n_clusters".into()));
        }
        if !self.alpha.is_finite() {
            return Err(Error::Parameter("alpha: not a finite number".into()));
        }
        let half_life = self.half_life.map(match self.clock {
            Clock::Rows => HalfLife::Rows,
            Clock::Time => HalfLife::Time,
        });
        // Wide merges are quickest, but hold that many buckets on each level.
        let usual = match bucket_size.saturating_mul(n_cols) {
            cells if cells <= 1 << 16 || self.method == Structure::Rcc => 16,
            cells if cells <= 1 << 21 => 8,
            _ => 4,
        };
        let arity = self.merge_degree.unwrap_or(usual);
        let coreset = Coreset::with_shape(n_cols, bucket_size, arity, half_life, seed)?;
        Ok(KMeansStream {
            params: self.clone(),
            online: Online::new(Features::new(n_cols, []), 0.0, coreset.now),
            coreset,
            caches: Caches::default(),
            marks: Marks::default(),
        })
    }
}

/// The state of [`StreamingKMeans`] in mid-stream.
#[derive(Clone, Debug)]
pub struct KMeansStream {
    pub(super) params: StreamingKMeans,
    pub(super) coreset: Coreset,
    pub(super) caches: Caches,
    /// The last answer, and under OnlineCC what has become of it.
    pub(super) online: Online,
    pub(super) marks: Marks,
}

/// How many rows had come at certain moments.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    /// When the online clusters last stood for every row.
    pub followed: u64,
    /// At the last query.
    pub asked: u64,
    /// At the last query that was solved for.
    pub solved: u64,
}

/// The shape of a stream's summary, counted in base buckets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The first and last base bucket of each bucket on each level, the lowest level first.
    pub levels: Vec<Vec<(u64, u64)>>,
    /// The numbers of base buckets whose summary is cached.
    pub cached: Vec<u64>,
    /// The first and last base bucket of each bucket that the cache last combined.
    pub combined: Vec<(u64, u64)>,
    /// The most reductions that any row has been through, in the tree or the cache.
    pub depth: u32,
}

impl KMeansStream {
    /// The parameters that it was started with.
    pub fn params(&self) -> &StreamingKMeans {
        &self.params
    }

    /// The summary, which also counts the rows. Under the sequential method it holds no points.
    /// Under a half-life in time it can lack the last few rows, until their times have been judged.
    pub fn coreset(&self) -> &Coreset {
        &self.coreset
    }

    /// The rows taken so far, but for those of no weight.
    pub fn n_rows(&self) -> u64 {
        self.coreset.n_rows + self.coreset.held.weights.len() as u64
    }

    /// Any doubt about the times of the last batch, which ended with this one: that a time was too
    /// far ahead to be believed, or that this one is so old that its row counts for nothing.
    pub fn doubt_time(&self, time: f64) -> Option<Warning> {
        self.coreset.doubt_time(time)
    }

    /// Adds dense rows, with their `times` if the half-life is a time. After an error, none of them
    /// has been added.
    pub fn insert(&mut self, data: &Data, times: Option<&[f64]>, run: &Run) -> Result<()> {
        self.admit((data, times), true, run)
    }

    /// The stream with the times of all rows judged by those that have come so far.
    fn settled(&self, run: &Run) -> Result<Cow<'_, Self>> {
        let mut stream = Cow::Borrowed(self);
        if !self.coreset.held.weights.is_empty() {
            let nothing = Data::new::<f64>(&[], self.coreset.n_cols)?;
            stream.to_mut().admit((&nothing, Some(&[])), false, run)?;
        }
        Ok(stream)
    }

    /// Asks a settled copy if rows are held, so that asking changes no verdict on their times.
    fn ask(&mut self, query: fn(&mut Self, &Run) -> Result<Model>, run: &Run) -> Result<Model> {
        let Cow::Owned(mut copy) = self.settled(run)? else { return query(self, run) };
        let model = query(&mut copy, run)?;
        if self.params.method != Structure::Sequential {
            // Only the numbers of its clusters are kept, and the next query solves again.
            self.online = Online::new(copy.online.clusters, 0.0, self.coreset.now);
            self.marks = Marks::default();
        }
        Ok(model)
    }

    fn admit(&mut self, rows: (&Data, Option<&[f64]>), waits: bool, run: &Run) -> Result<()> {
        let (isa, Self { params, coreset, online, marks, .. }) = (run.isa()?, self);
        coreset.admit(rows, waits, isa, |coreset, batch| {
            let after = coreset.n_rows + batch.rows.n_rows() as u64;
            let follows = if params.method == Structure::Sequential {
                batch.check(isa).map(|()| true)?
            } else {
                coreset.take(batch, isa, run)?;
                params.method == Structure::OnlineCc
                    && marks.solved > 0
                    && marks.followed == coreset.n_rows
                    && after - marks.asked <= PATIENCE * coreset.bucket_size as u64
            };
            if follows {
                online.follow(batch, params.n_clusters, coreset.decay(), isa);
                marks.followed = after;
            }
            Ok(())
        })
    }

    /// Adds all that `other` has seen. A half-life in rows takes both streams to have just ended.
    pub fn merge(&mut self, other: &Self, run: &Run) -> Result<()> {
        let is_sequential = |stream: &Self| stream.params.method == Structure::Sequential;
        if is_sequential(self) != is_sequential(other) {
            return Err(Error::Parameter("a sequential stream merges only with another".into()));
        }
        let (isa, other) = (run.isa()?, other.settled(run)?);
        self.coreset.merge(&other.coreset, run)?;
        if is_sequential(self) {
            let (decay, time) = (self.coreset.decay(), self.coreset.time_of(&other.coreset));
            let theirs = summarise(other.online.clusters.iter(), self.coreset.n_cols);
            let times = self.params.half_life.map(|_| vec![time; theirs.weights.len()]);
            let batch = Batch::of(&theirs, times.as_deref());
            self.online.follow(&batch, self.params.n_clusters, decay, isa);
            self.online.residual += other.online.cost() * decay.after(self.online.time - time);
            self.marks.followed = self.coreset.n_rows;
        }
        Ok(())
    }

    /// The centres of all rows so far. Each cluster keeps its number from one call to the next.
    ///
    /// The model's details are `cluster_weights`, and `inertia_bound`, which the inertia of all
    /// those rows does not exceed.
    pub fn model(&mut self, run: &Run) -> Result<Model> {
        self.ask(Self::update, run)
    }

    fn update(&mut self, run: &Run) -> Result<Model> {
        let Marks { followed, solved, .. } = self.marks;
        let n_rows = self.coreset.n_rows;
        let is_due =
            followed < n_rows || solved < n_rows && self.online.has_grown(self.params.alpha);
        // A stream seldom doubles, so the queries at which it has can afford more.
        let care = match solved.leading_zeros() == n_rows.leading_zeros() {
            true => Care::IfChanged(self.online.solved_mean_cost),
            false if n_rows < 2 * solved => Care::Fresh,
            false => Care::Thorough,
        };
        self.answer(is_due.then_some(care), run)
    }

    /// Like [`model`](Self::model), but solves afresh and at length on the whole summary.
    pub fn refresh(&mut self, run: &Run) -> Result<Model> {
        self.ask(|stream, run| stream.answer(Some(Care::Thorough), run), run)
    }

    /// The shape of the summary.
    pub fn layout(&self) -> Layout {
        let ends = |span: &super::bucket::Span| (span.start + 1, span.end);
        let tree = self.coreset.whole_tree();
        let cached = || self.caches.by_path.get(&[][..]).into_iter().flat_map(|c| &c.prefixes);
        let buckets = tree.buckets().chain(cached().map(|(_, bucket)| bucket));
        Layout {
            levels: tree.levels.iter().map(|l| l.iter().map(|b| ends(&b.span)).collect()).collect(),
            cached: cached().map(|(&count, _)| count).collect(),
            combined: self.caches.combined.iter().map(ends).collect(),
            depth: buckets.map(|bucket| bucket.depth).max().unwrap_or(0),
        }
    }

    /// The points that an ordinary query is solved on.
    pub fn summary(&mut self, run: &Run) -> Result<Summary> {
        let (coreset, count) = (&self.coreset, self.coreset.n_buckets());
        if self.params.method == Structure::Ct || count == 0 {
            return Ok(coreset.snapshot());
        }
        let whole = match self.caches.get(count) {
            Some(whole) => whole.clone(),
            None => {
                let is_recursive = self.params.method == Structure::Rcc;
                let query = Query { is_recursive, reducer: coreset.reducer(run.isa()?), run };
                self.caches.summarise(&[], &coreset.whole_tree(), &query)?
            }
        };
        Ok(coreset.with_partial_bucket(&whole))
    }

    /// `solve` says with what care, if the clusters are to be solved for at all.
    fn answer(&mut self, solve: Option<Care>, run: &Run) -> Result<Model> {
        let Coreset { n_rows, n_cols, now, seed, .. } = self.coreset;
        let n_clusters = self.params.n_clusters;
        if n_rows < n_clusters as u64 {
            return Err(Error::TooFewRows { n_rows: n_rows as usize, n_clusters });
        }
        if let Some(care) = solve.filter(|_| self.params.method != Structure::Sequential) {
            let summary = self.summary(run)?;
            let summary = if let Care::Thorough = care { self.coreset.snapshot() } else { summary };
            let (earlier, seed) = (&self.online.clusters[..], seed ^ n_rows.rotate_left(32));
            let clusters = Question { n_clusters, earlier, care, seed }.answer(&summary, run)?;
            self.online = Online::new(Features::new(n_cols, clusters), summary.residual, now);
            (self.marks.followed, self.marks.solved) = (n_rows, n_rows);
        }
        self.marks.asked = n_rows;
        let bound = Detail::number(self.online.cost().min(f64::MAX));
        Ok(weighted_model(&self.online.clusters, n_clusters, n_cols)?
            .with_detail("inertia_bound", bound))
    }
}
