//! Streaming k-means with fast queries (Zhang, Tangwongsan and Tirthapura, 2017).
//!
//! Memory grows with the logarithm of the rows. Unlike the paper, a reduction keeps the exact means
//! of cells and not sampled rows, so the bound on the inertia is exact but the paper's guarantee is
//! not claimed.

use std::borrow::Cow;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::bucket::WeightedPoints;
use super::cache::{Caches, Query};
use super::clock;
use super::coreset::Coreset;
use super::online::Online;
use super::reservoir::Reservoir;
use super::sharpen::sharpened;
use super::solve::{Problem, Restart, weighted_model};
use super::thresholds::{MAX_FOLLOWED_BUCKETS, merge_degree, reservoir_size};
use crate::base::params::{POSITIVE, check_params, covers, within};
use crate::neighbors::cluster_feature::Features;
use crate::{Data, Detail, Error, Model, Result, Run, Warning};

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
    #[garde(custom(within(POSITIVE)))]
    pub half_life: Option<f64>,
    /// What the half-life counts.
    pub clock: Clock,
    /// The points in one bucket of the summary. By default 40 for each cluster, and at least 200.
    #[garde(custom(covers(self.n_clusters)))]
    pub bucket_size: Option<usize>,
    /// The buckets that are reduced to one. By default 16, or down to 4 if they are large.
    #[garde(range(min = 2, max = 256))]
    pub merge_degree: Option<usize>,
    /// "online-cc" solves again when its cost has grown by this factor, or its cost per row by
    /// a quarter as much.
    #[garde(custom(within(1.0..)))]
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

// Saved streams hold the position of the variant.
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
        let half_life = self.half_life.map(|length| (length, self.clock));
        // The recursive cache takes square roots of the degree, and needs it large.
        let usual = match self.method {
            Structure::Rcc => 16,
            _ => merge_degree(bucket_size.saturating_mul(n_cols)),
        };
        let arity = self.merge_degree.unwrap_or(usual);
        let mut coreset = Coreset::with_shape(n_cols, bucket_size, arity, half_life, seed)?;
        // A stream that forgets solves again several times in each half-life, and cannot afford one.
        if half_life.is_none() {
            coreset.reservoir = Reservoir::new(reservoir_size(bucket_size, arity));
        }
        Ok(KMeansStream {
            params: self.clone(),
            online: Online::new(Features::new(n_cols, []), 0.0, coreset.now),
            coreset,
            caches: Caches::default(),
            counts: RowCounts::default(),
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
    pub(super) counts: RowCounts,
}

/// How many rows had come at certain moments. Saved streams hold these fields in this order.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct RowCounts {
    /// When the online clusters last stood for every row.
    pub followed: u64,
    /// At the last query.
    pub asked: u64,
    /// At the last query that was solved for.
    pub solved: u64,
}

impl KMeansStream {
    /// The parameters that it was started with.
    pub fn params(&self) -> &StreamingKMeans {
        &self.params
    }

    /// The summary, which also counts the rows. Under the sequential method it holds no points.
    /// Under a half-life in time it can lack the last few rows, until their times have been checked.
    pub fn coreset(&self) -> &Coreset {
        &self.coreset
    }

    /// The rows taken so far, but for those of no weight.
    pub fn n_rows(&self) -> u64 {
        self.coreset.n_rows + self.coreset.held.weights.len() as u64
    }

    /// Any warning about the times of the last batch, which ended with this one: that a time was
    /// wrongly far ahead, or that this one is so old that its row counts for nothing.
    pub fn time_warning(&self, time: f64) -> Option<Warning> {
        self.coreset.time_warning(time)
    }

    /// Adds dense rows, with their `times` if the half-life is a time. After an error, none of them
    /// has been added.
    pub fn insert(&mut self, data: &Data, times: Option<&[f64]>, run: &Run) -> Result<()> {
        self.admit((data, times), true, run)
    }

    /// The stream with the times of all rows checked against those that have come so far.
    pub(super) fn settled(&self, run: &Run) -> Result<Cow<'_, Self>> {
        let mut stream = Cow::Borrowed(self);
        if !self.coreset.held.weights.is_empty() {
            let nothing = Data::new::<f64>(&[], self.coreset.n_cols)?;
            let Coreset { now, held, .. } = &mut stream.to_mut().coreset;
            clock::correct_newest(*now, &mut held.times, self.params.half_life.unwrap_or(f64::MAX));
            stream.to_mut().admit((&nothing, Some(&[])), false, run)?;
        }
        Ok(stream)
    }

    /// Asks a settled copy if rows are held, so that asking does not change how their times are corrected.
    fn ask(&mut self, query: fn(&mut Self, &Run) -> Result<Model>, run: &Run) -> Result<Model> {
        let Cow::Owned(mut copy) = self.settled(run)? else { return query(self, run) };
        let model = query(&mut copy, run)?;
        if self.params.method != Structure::Sequential {
            // Only the numbers of its clusters are kept, and the next query solves again.
            self.online = Online::new(copy.online.clusters, 0.0, self.coreset.now);
            self.counts = RowCounts::default();
        }
        Ok(model)
    }

    fn admit(&mut self, rows: (&Data, Option<&[f64]>), waits: bool, run: &Run) -> Result<()> {
        let (isa, Self { params, coreset, online, counts, .. }) = (run.isa()?, self);
        coreset.admit(rows, waits, isa, |coreset, batch| {
            let after = coreset.n_rows + batch.rows.n_rows() as u64;
            let follows = if params.method == Structure::Sequential {
                batch.check(isa).map(|()| true)?
            } else {
                coreset.take(batch, isa, run)?;
                params.method == Structure::OnlineCc
                    && counts.solved > 0
                    && counts.followed == coreset.n_rows
                    && after - counts.asked <= MAX_FOLLOWED_BUCKETS * coreset.bucket_size as u64
            };
            if follows {
                online.follow(batch, params.n_clusters, coreset.decay(), isa);
                counts.followed = after;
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
            let theirs =
                WeightedPoints::of_features(other.online.clusters.iter(), self.coreset.n_cols);
            let times = self.params.half_life.map(|_| vec![time; theirs.weights.len()]);
            let batch = Batch::of(&theirs, times.as_deref());
            self.online.follow(&batch, self.params.n_clusters, decay, isa);
            self.online.residual += other.online.cost() * decay.after(self.online.time - time);
            self.counts.followed = self.coreset.n_rows;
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
        let RowCounts { followed, solved, .. } = self.counts;
        let n_rows = self.coreset.n_rows;
        let is_due =
            followed < n_rows || solved < n_rows && self.online.has_grown(self.params.alpha);
        // A stream seldom doubles, so a query can afford more each time that it has.
        let restart = match solved.leading_zeros() == n_rows.leading_zeros() {
            true => Restart::IfChanged(self.online.solved_mean_cost),
            false if n_rows < 2 * solved => Restart::PlusPlus,
            false => Restart::FullFit,
        };
        self.answer(is_due.then_some(restart), run)
    }

    /// Like [`model`](Self::model), but solves afresh and at length on the whole summary.
    pub fn refresh(&mut self, run: &Run) -> Result<Model> {
        self.ask(|stream, run| stream.answer(Some(Restart::FullFit), run), run)
    }

    /// The points that an ordinary query is solved on.
    pub fn summary(&mut self, run: &Run) -> Result<WeightedPoints> {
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

    /// The model, after solving for the clusters if there is a `restart`.
    fn answer(&mut self, restart: Option<Restart>, run: &Run) -> Result<Model> {
        let Coreset { n_rows, n_cols, now, seed, .. } = self.coreset;
        let n_clusters = self.params.n_clusters;
        if n_rows < n_clusters as u64 {
            return Err(Error::TooFewRows { n_rows: n_rows as usize, n_clusters });
        }
        if let Some(restart) = restart.filter(|_| self.params.method != Structure::Sequential) {
            let summary = self.summary(run)?;
            let summary =
                if let Restart::FullFit = restart { self.coreset.snapshot() } else { summary };
            let (earlier, seed) = (&self.online.clusters[..], seed ^ n_rows.rotate_left(32));
            let problem = Problem { n_clusters, earlier, restart, seed };
            let rough = problem.solve(&summary, run)?;
            // The other structures solve at every query, and use the sample only for a full fit.
            let restart = match (restart, self.params.method) {
                (Restart::FullFit, _) | (Restart::PlusPlus, Structure::OnlineCc) => Some(restart),
                (_, Structure::OnlineCc) => Some(Restart::Never),
                _ => None,
            };
            let sharp = match restart.and_then(|restart| Some((restart, self.coreset.sample()?))) {
                Some((restart, sample)) => {
                    sharpened(Problem { restart, ..problem }, (&summary, &rough), sample, run)?
                }
                None => None,
            };
            self.online = sharp.unwrap_or_else(|| {
                Online::new(Features::new(n_cols, rough), summary.residual, now)
            });
            (self.counts.followed, self.counts.solved) = (n_rows, n_rows);
        }
        self.counts.asked = n_rows;
        let bound = Detail::number(self.online.bound().min(f64::MAX));
        Ok(weighted_model(&self.online.clusters, n_clusters, n_cols)?
            .with_detail("inertia_bound", bound))
    }
}
