//! CluStream (Aggarwal, Han, Wang and Yu, 2003): micro-clusters that remember when their rows came.
//!
//! The paper answers for a horizon by subtracting an old snapshot, which cancels digits and needs
//! ever longer lists of merged ids. Here each micro-cluster keeps its own rows in slices of time,
//! coarser as they age, and a query adds up the recent ones.

use std::borrow::Cow;
use std::collections::VecDeque;

use garde::Validate;
use klump_kernels::Isa;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::{check_times, for_each_row};
use super::bucket::WeightedPoints;
use super::clock::{NEVER, replacement};
use super::solve::{Problem, Restart, weighted_model};
use super::thresholds::{LOOKAHEAD, MAX_SLICE_SHARE};
use crate::base::params::{check_params, covers, within};
use crate::neighbors::cluster_feature::{Feature, Features};
use crate::{Data, Error, Model, Result, Run, Warning};

/// CluStream: keeps a fixed number of micro-clusters with their history, so that the rows of any
/// recent stretch of time can be clustered afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct CluStream {
    /// The number of clusters.
    #[garde(range(min = 1, max = 10_000))]
    pub n_clusters: usize,
    /// The number of micro-clusters. By default 10 for each cluster, and at least 100.
    #[garde(range(min = 2, max = 100_000), custom(covers(self.n_clusters)))]
    pub n_micro_clusters: Option<usize>,
    /// A row joins the nearest micro-cluster if it lies within this many of its radii. Otherwise it
    /// starts one, and the two that lose least are merged.
    #[garde(custom(within(0.0..)))]
    pub boundary: f64,
    /// A micro-cluster that has had no row for this long is dropped when room is needed. By default
    /// none is. Time counts rows, unless times are given with them.
    #[garde(custom(within(0.0..)))]
    pub max_idle: Option<f64>,
}

impl Default for CluStream {
    fn default() -> Self {
        Self::new(8)
    }
}

impl CluStream {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, n_micro_clusters: None, boundary: 2.0, max_idle: None }
    }

    /// A stream that has seen no rows.
    pub fn start(&self, n_cols: usize, seed: u64) -> Result<MicroClusters> {
        check_params(self)?;
        Ok(MicroClusters {
            params: self.clone(),
            n_cols,
            seed,
            n_rows: 0,
            now: NEVER,
            is_timed: false,
            features: Features::new(n_cols, []),
            histories: vec![],
            last_clusters: (0, vec![]),
            held: VecDeque::new(),
            has_moved_times: false,
        })
    }

    fn capacity(&self) -> usize {
        self.n_micro_clusters.unwrap_or((10 * self.n_clusters).max(100))
    }
}

/// The state of [`CluStream`] in mid-stream.
#[derive(Clone, Debug)]
pub struct MicroClusters {
    pub(super) params: CluStream,
    pub(super) n_cols: usize,
    pub(super) seed: u64,
    pub(super) n_rows: u64,
    pub(super) now: f64,
    pub(super) is_timed: bool,
    pub(super) features: Features,
    /// One for each feature.
    pub(super) histories: Vec<History>,
    /// The last clusters of all rows, and how many rows there were.
    pub(super) last_clusters: (u64, Vec<Feature>),
    /// The newest rows with their times, from one whose time has yet to be checked.
    pub(super) held: VecDeque<(f64, Feature)>,
    /// Whether a time in the last batch was replaced. It is not saved.
    has_moved_times: bool,
}

/// What is known of a micro-cluster beside its feature.
#[derive(Clone, Debug)]
pub(super) struct History {
    pub slices: Vec<Slice>,
    /// The number of slices at which they are next joined.
    pub limit: usize,
    /// The time of its newest row.
    pub newest: f64,
    /// The cost of its cheapest union when that was last looked up. Costs mostly grow.
    pub union_cost: f64,
}

/// The rows that a micro-cluster took in a stretch of time. Saved streams hold these fields in this order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slice {
    pub first: f64,
    pub last: f64,
    pub rows: Feature,
}

impl History {
    fn extend(&mut self, slices: impl IntoIterator<Item = Slice>, now: f64) {
        for slice in slices {
            self.newest = self.newest.max(slice.last);
            self.slices.push(slice);
        }
        if self.slices.len() < self.limit {
            return;
        }
        self.slices.sort_by(|a, b| a.first.total_cmp(&b.first));
        self.slices.dedup_by(|next, kept| {
            let last = kept.last.max(next.last);
            let fits = last - kept.first <= MAX_SLICE_SHARE * (now - last);
            if fits {
                kept.rows.add(&next.rows);
                kept.last = last;
            }
            fits
        });
        self.limit = 2 * self.slices.len() + 8;
    }
}

impl MicroClusters {
    /// Adds rows, always with `times` or never. Faulty ones are found before any is added.
    pub fn insert(&mut self, data: &Data, times: Option<&[f64]>, run: &Run) -> Result<()> {
        data.dense("CluStream")?;
        times.map_or(Ok(()), |times| check_times(times, data.n_rows()))?;
        if self.n_rows > 0 && self.is_timed != times.is_some() {
            return Err(Error::Data(
                "give times with every batch of a stream, or with none".into(),
            ));
        }
        let isa = run.isa()?;
        self.has_moved_times = false;
        for_each_row(data, self.n_cols, run, |at, row, weight| {
            (self.n_rows, self.is_timed) = (self.n_rows + 1, times.is_some());
            let time = times.map_or(self.n_rows as f64, |times| times[at]);
            let row = Feature::of_row(row, weight);
            if self.is_timed {
                self.held.push_back((time, row));
                self.release(true, isa);
            } else {
                self.insert_row(time, row, isa);
            }
            Ok(())
        })
    }

    /// Says so if a time in the last batch was wrongly far ahead.
    pub(super) fn time_warning(&self) -> Option<Warning> {
        let times = self.held.iter().map(|&(time, _)| time);
        let is_outlier =
            !self.held.is_empty() && replacement(self.now, times, self.leap()).is_some();
        (self.has_moved_times || is_outlier).then_some(Warning::TimesAhead)
    }

    /// A longer step of time is checked against the rows after it. It is about the age of the stream.
    fn leap(&self) -> f64 {
        let first = self.histories.first().and_then(|history| history.slices.first());
        first.map_or(0.0, |slice| self.now - slice.first)
    }

    /// Takes in the held rows or, if it `waits`, those before a leap that too few rows follow.
    fn release(&mut self, waits: bool, isa: Isa) {
        while let Some(&(time, _)) = self.held.front() {
            let (leap, times) = (self.leap(), self.held.iter().map(|&(time, _)| time));
            let instead = match time - self.now > leap {
                true if waits && times.len() < LOOKAHEAD => return,
                true => replacement(self.now, times, leap),
                false => None,
            };
            self.has_moved_times |= instead.is_some();
            if let Some((_, row)) = self.held.pop_front() {
                self.insert_row(instead.unwrap_or(time), row, isa);
            }
        }
    }

    /// The stream with the times of all rows checked against those that have come so far.
    fn settled(&self, run: &Run) -> Result<Cow<'_, Self>> {
        let mut stream = Cow::Borrowed(self);
        if !self.held.is_empty() {
            stream.to_mut().release(false, run.isa()?);
        }
        Ok(stream)
    }

    /// The centres of all micro-clusters, with their `cluster_weights` as a detail. Each cluster
    /// keeps its number from one call to the next.
    pub fn model(&mut self, run: &Run) -> Result<Model> {
        if self.last_clusters.0 < self.n_rows || self.n_rows == 0 {
            let clusters = self.solve(&self.settled(run)?.features, run)?;
            self.last_clusters = (self.n_rows, clusters);
        }
        self.weighted(&self.last_clusters.1)
    }

    /// The centres of the rows that are less than `horizon` older than the newest. The cut is out
    /// by at most a fifteenth of the horizon.
    pub fn model_within(&self, horizon: f64, run: &Run) -> Result<Model> {
        if horizon.is_nan() || horizon <= 0.0 {
            return Err(Error::Parameter(format!(
                "the horizon is {horizon}, but must be above zero"
            )));
        }
        let stream = self.settled(run)?;
        let is_recent = |slice: &&Slice| stream.now - slice.first.midpoint(slice.last) < horizon;
        let recent = |history: &History| {
            Feature::union(history.slices.iter().filter(is_recent).map(|s| &s.rows))
        };
        let features: Vec<Feature> = stream.histories.iter().filter_map(recent).collect();
        self.weighted(&self.solve(&features, run)?)
    }

    fn solve(&self, features: &[Feature], run: &Run) -> Result<Vec<Feature>> {
        let (n_rows, n_clusters) = (self.n_rows, self.params.n_clusters);
        if n_rows < n_clusters as u64 {
            return Err(Error::TooFewRows { n_rows: n_rows as usize, n_clusters });
        }
        let problem = Problem {
            n_clusters,
            earlier: &self.last_clusters.1,
            restart: Restart::FullFit,
            seed: self.seed,
        };
        problem.solve(&WeightedPoints::of_features(features, self.n_cols), run)
    }

    fn weighted(&self, clusters: &[Feature]) -> Result<Model> {
        weighted_model(clusters, self.params.n_clusters, self.n_cols)
    }

    fn insert_row(&mut self, time: f64, rows: Feature, isa: Isa) {
        let slice = Slice { first: time, last: time, rows };
        self.now = self.now.max(slice.last);
        let Feature { weight, mean: row, .. } = &slice.rows;
        let (at, squared) = self.features.nearest(isa, row);
        let reach = |near: &Feature| self.params.boundary.powi(2) * near.scatter / near.weight;
        if self.features.get(at).is_some_and(|near| squared <= reach(near)) {
            self.features.change(at, |near| near.add_row(row, *weight, squared));
            return self.histories[at].extend([slice], self.now);
        }
        self.features.push(slice.rows.clone());
        self.histories.push(History {
            newest: slice.last,
            slices: vec![slice],
            limit: 8,
            union_cost: 0.0,
        });
        if self.histories.len() <= self.params.capacity() {
            return;
        }
        let is_idle =
            |&at: &usize| self.params.max_idle < Some(self.now - self.histories[at].newest);
        match self.params.max_idle.map(|_| self.least(|history| history.newest)).filter(is_idle) {
            Some(idle) => drop(self.remove(idle)),
            None => self.merge_cheapest(isa),
        }
    }

    fn merge_cheapest(&mut self, isa: Isa) {
        // Costs are looked up again only until the lowest is confirmed.
        let (a, b) = loop {
            let at = self.least(|history| history.union_cost);
            let (partner, cost) = self.features.cheapest_partner(isa, at);
            if cost <= std::mem::replace(&mut self.histories[at].union_cost, cost) {
                break (at, partner);
            }
        };
        let ((feature, history), kept) = (self.remove(a.max(b)), a.min(b));
        self.features.change(kept, |kept| kept.add(&feature));
        self.histories[kept].extend(history.slices, self.now);
    }

    fn remove(&mut self, at: usize) -> (Feature, History) {
        (self.features.swap_remove(at), self.histories.swap_remove(at))
    }

    fn least(&self, key: impl Fn(&History) -> f64) -> usize {
        let keys = self.histories.iter().map(key).enumerate();
        keys.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best }).0
    }
}
