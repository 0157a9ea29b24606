//! The bytes of each method's state.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::tree::{StoredCoreset, check_points, restore_bucket};
use super::{are_numbers, ensure, seal, unseal};
use crate::Result;
use crate::methods::stream::batch::Recent;
use crate::methods::stream::birch::Node;
use crate::methods::stream::bucket::Bucket;
use crate::methods::stream::cache::Cache;
use crate::methods::stream::clustream::{History, Slice};
use crate::methods::stream::kmeans::RowCounts;
use crate::methods::stream::lsearch::Kept;
use crate::methods::stream::online::{Cells, Online};
use crate::methods::stream::reservoir::Reservoir;
use crate::methods::stream::thresholds::LOOKAHEAD;
use crate::methods::stream::{BirchTree, Clock, KMeansStream, MicroClusters, State, Structure};
use crate::neighbors::cluster_feature::{Feature, Features};

const KIND: &str = "stream";

#[derive(Serialize, Deserialize)]
struct StoredState<'a> {
    method: String,
    /// As JSON, so that later releases can add parameters.
    params: String,
    columns: Option<Vec<String>>,
    n_cols: usize,
    body: Body<'a>,
}

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant)]
enum Body<'a> {
    KMeans(StoredKMeans<'a>),
    Birch(StoredBirch<'a>),
    CluStream(StoredCluStream<'a>),
    /// With the rows whose times have yet to be checked.
    HoldingKMeans(StoredKMeans<'a>, Cow<'a, Recent>),
    /// With the threshold that replaced the given one.
    AdjustedBirch(StoredBirch<'a>, f64),
    /// With the time of each row that is held.
    HoldingCluStream(StoredCluStream<'a>, Vec<(f64, Feature)>),
    /// With the sample of its rows, and the partition that bounds the cost of the sample's clusters.
    SampledKMeans(StoredKMeans<'a>, Cow<'a, Reservoir>, Option<Cow<'a, Cells>>),
    LSearch(Cow<'a, Kept>),
}

/// Only the clusters of an answer `may_be_empty`.
fn check_features<'a>(
    features: impl IntoIterator<Item = &'a Feature>,
    n_cols: usize,
    may_be_empty: bool,
) -> Result<()> {
    let weights = if may_be_empty { 0.0 } else { f64::MIN_POSITIVE }..f64::MAX;
    let is_valid = |Feature { weight, scatter, mean }: &Feature| {
        weights.contains(weight) && *scatter >= 0.0 && are_numbers(mean, Some(n_cols))
    };
    ensure(features.into_iter().all(is_valid), "feature")
}

#[derive(Serialize, Deserialize)]
struct StoredKMeans<'a> {
    coreset: StoredCoreset<'a>,
    /// The path, start and prefixes of each.
    caches: Vec<(Vec<u8>, u64, Prefixes<'a>)>,
    online: Cow<'a, Online>,
    counts: RowCounts,
}

type Prefixes<'a> = Vec<(u64, Cow<'a, Bucket>)>;

impl<'a> StoredKMeans<'a> {
    fn of(KMeansStream { coreset, caches, online, counts, .. }: &'a KMeansStream) -> Self {
        let caches = caches.by_path.iter().map(|(path, cache)| {
            let prefixes = cache.prefixes.iter().map(|(&n, bucket)| (n, Cow::Borrowed(&**bucket)));
            (path.clone(), cache.start, prefixes.collect())
        });
        let (coreset, online) = (StoredCoreset::of(coreset), Cow::Borrowed(online));
        Self { coreset, caches: caches.collect(), online, counts: *counts }
    }

    fn restore(self, stream: &mut KMeansStream) -> Result<()> {
        let (mut coreset, online) = (self.coreset.restore()?, self.online.into_owned());
        coreset.reservoir = std::mem::take(&mut stream.coreset.reservoir);
        let (RowCounts { followed, asked, solved }, n_cols) = (self.counts, stream.coreset.n_cols);
        let Online { residual, solved_cost, time, .. } = online;
        ensure(
            (coreset.n_cols, coreset.half_life) == (n_cols, stream.coreset.half_life),
            "summary",
        )?;
        ensure(followed.max(asked).max(solved) <= coreset.n_rows, "counts")?;
        ensure(residual >= 0.0 && solved_cost >= 0.0 && time <= coreset.now, "cost")?;
        let (n_clusters, found) = (stream.params.n_clusters, online.clusters.len());
        let expected = match (followed, stream.params.method) {
            (0, _) if found == 0 => 0..=0,
            (_, Structure::Sequential) => 1..=n_clusters,
            _ => n_clusters..=n_clusters,
        };
        let lags = stream.params.method == Structure::Sequential && followed < coreset.n_rows;
        ensure(expected.contains(&found) && !lags, "number of clusters")?;
        for (path, start, prefixes) in self.caches {
            let restore = |(count, bucket)| Ok((count, restore_bucket(bucket, &coreset)?));
            let prefixes = prefixes.into_iter().map(restore).collect::<Result<_>>()?;
            stream.caches.by_path.insert(path, Cache { start, prefixes, tree: None });
        }
        check_features(&*online.clusters, n_cols, true)?;
        stream.online =
            Online { clusters: Features::new(n_cols, online.clusters.to_vec()), ..online };
        (stream.coreset, stream.counts) = (coreset, self.counts);
        Ok(())
    }
}

fn restore_sample(
    reservoir: Reservoir,
    cells: Option<Cells>,
    stream: &mut KMeansStream,
) -> Result<()> {
    let (Reservoir { capacity, weight, points }, n_cols) = (&reservoir, stream.coreset.n_cols);
    let len = points.len() / n_cols;
    ensure(stream.coreset.half_life.is_none() && len <= *capacity, "sample")?;
    ensure(are_numbers(points, Some(len * n_cols)), "sample")?;
    ensure((0.0..f64::MAX).contains(weight) && (*weight > 0.0) == (len > 0), "sample")?;
    if let Some(Cells { residual, by_cluster }) = &cells {
        ensure(*residual >= 0.0 && by_cluster.len() == stream.params.n_clusters, "cells")?;
        check_features(by_cluster, n_cols, true)?;
    }
    (stream.coreset.reservoir, stream.online.cells) = (reservoir, cells);
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct StoredBirch<'a> {
    n_rows: u64,
    root: usize,
    nodes: Cow<'a, [Node]>,
}

impl<'a> StoredBirch<'a> {
    fn of(tree: &'a BirchTree) -> Self {
        Self { n_rows: tree.n_rows, root: tree.root, nodes: Cow::Borrowed(&tree.nodes) }
    }

    fn restore(self, tree: &mut BirchTree) -> Result<()> {
        let Self { n_rows, root, nodes } = self;
        // With one parent for each node but the root, no path from the root can loop.
        let mut linked: Vec<usize> =
            nodes.iter().flat_map(|n| &n.children).copied().chain([root]).collect();
        linked.sort_unstable();
        ensure(linked.into_iter().eq(0..nodes.len()), "tree")?;
        let is_leaf = |&at: &usize| nodes[at].children.is_empty();
        let chain = std::iter::successors(Some(0), |&at| nodes.get(at)?.next_leaf);
        let mut chain: Vec<usize> = chain.take(nodes.len() + 1).collect();
        chain.sort_unstable();
        ensure(chain.into_iter().eq((0..nodes.len()).filter(is_leaf)), "leaves")?;
        (tree.n_rows, tree.root, tree.nodes) = (n_rows, root, nodes.into_owned());
        for Node { entries, children, .. } in &mut tree.nodes {
            ensure(children.is_empty() || children.len() == entries.len(), "node")?;
            check_features(&**entries, tree.n_cols, false)?;
            *entries = Features::new(tree.n_cols, entries.to_vec());
        }
        tree.n_subclusters = tree.leaves().map(|leaf| leaf.len()).sum();
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct StoredCluStream<'a> {
    seed: u64,
    n_rows: u64,
    now: f64,
    is_timed: bool,
    /// Each feature, with the `limit`, `union_cost` and `slices` of its history.
    micro_clusters: Vec<(Feature, usize, f64, Cow<'a, [Slice]>)>,
    last_clusters: (u64, Vec<Feature>),
}

impl<'a> StoredCluStream<'a> {
    fn of(micro: &'a MicroClusters) -> Self {
        let MicroClusters { seed, n_rows, now, is_timed, .. } = *micro;
        let one = |(feature, history): (&Feature, &'a History)| {
            (feature.clone(), history.limit, history.union_cost, Cow::from(&history.slices))
        };
        let micro_clusters = micro.features.iter().zip(&micro.histories).map(one).collect();
        let last_clusters = micro.last_clusters.clone();
        Self { seed, n_rows, now, is_timed, micro_clusters, last_clusters }
    }

    fn restore(self, micro: &mut MicroClusters) -> Result<()> {
        let Self { seed, n_rows, now, is_timed, micro_clusters, last_clusters } = self;
        let expected = if last_clusters.0 > 0 { micro.params.n_clusters } else { 0 };
        ensure(last_clusters.1.len() == expected && now.is_finite(), "last answer")?;
        check_features(&last_clusters.1, micro.n_cols, true)?;
        (micro.seed, micro.n_rows, micro.now, micro.is_timed) = (seed, n_rows, now, is_timed);
        micro.last_clusters = last_clusters;
        for (feature, limit, union_cost, slices) in micro_clusters {
            ensure(slices.iter().all(|s| s.first <= s.last && s.last <= now), "times")?;
            check_features(slices.iter().map(|s| &s.rows).chain([&feature]), micro.n_cols, false)?;
            let newest = slices.iter().fold(f64::MIN, |newest, slice| slice.last.max(newest));
            micro.features.push(feature);
            micro.histories.push(History {
                slices: slices.into_owned(),
                limit,
                newest,
                union_cost,
            });
        }
        Ok(())
    }
}

impl State {
    /// The whole state, with the names of the columns. What is read back goes on bit for bit as
    /// this one would.
    pub fn to_bytes(&self, columns: Option<Vec<String>>) -> Vec<u8> {
        let body = match self {
            Self::KMeans(stream) if !stream.coreset.held.weights.is_empty() => {
                Body::HoldingKMeans(StoredKMeans::of(stream), Cow::Borrowed(&stream.coreset.held))
            }
            Self::KMeans(stream) if !stream.coreset.reservoir.points.is_empty() => {
                let reservoir = Cow::Borrowed(&stream.coreset.reservoir);
                let cells = stream.online.cells.as_ref().map(Cow::Borrowed);
                Body::SampledKMeans(StoredKMeans::of(stream), reservoir, cells)
            }
            Self::KMeans(stream) => Body::KMeans(StoredKMeans::of(stream)),
            Self::Birch(tree) if tree.adjusted > 0.0 => {
                Body::AdjustedBirch(StoredBirch::of(tree), tree.adjusted)
            }
            Self::Birch(tree) => Body::Birch(StoredBirch::of(tree)),
            Self::CluStream(micro) if !micro.held.is_empty() => {
                Body::HoldingCluStream(StoredCluStream::of(micro), micro.held.clone().into())
            }
            Self::CluStream(micro) => Body::CluStream(StoredCluStream::of(micro)),
            Self::LSearch(chunks) => Body::LSearch(Cow::Borrowed(&chunks.kept)),
        };
        let ((method, params), n_cols) = (self.method(), self.shape().1);
        let (method, params) = (method.to_owned(), params.to_string());
        seal(KIND, &StoredState { method, params, columns, n_cols, body })
    }

    /// Whether `bytes` start as those of [`to_bytes`](Self::to_bytes) do.
    pub fn recognises(bytes: &[u8]) -> bool {
        bytes.starts_with(super::heading(KIND).as_bytes())
    }

    /// Reads and checks what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, Option<Vec<String>>)> {
        let StoredState { method, params, columns, n_cols, body } = unseal(KIND, bytes)?;
        ensure(columns.as_ref().is_none_or(|names| names.len() == n_cols), "columns")?;
        let params = crate::parse_json(&params).map_err(|_| super::damaged("wrong parameters"))?;
        let mut state = Self::start(&method, params, n_cols, 0)?;
        match (body, &mut state) {
            (Body::KMeans(stored), Self::KMeans(stream)) => {
                stored.restore(stream)?;
                stream.coreset.sample_tree();
            }
            (Body::SampledKMeans(stored, reservoir, cells), Self::KMeans(stream)) => {
                stored.restore(stream)?;
                restore_sample(reservoir.into_owned(), cells.map(Cow::into_owned), stream)?;
            }
            (Body::Birch(stored), Self::Birch(tree)) => stored.restore(tree)?,
            (Body::CluStream(stored), Self::CluStream(micro)) => stored.restore(micro)?,
            (Body::HoldingKMeans(stored, held), Self::KMeans(stream)) => {
                stored.restore(stream)?;
                check_points(&held.points, &held.weights, n_cols)?;
                let is_timed = matches!(stream.coreset.half_life, Some((_, Clock::Time)));
                let len = held.weights.len();
                ensure(
                    is_timed && len < LOOKAHEAD && are_numbers(&held.times, Some(len)),
                    "times",
                )?;
                stream.coreset.held = held.into_owned();
            }
            (Body::AdjustedBirch(stored, adjusted), Self::Birch(tree)) => {
                ensure(adjusted > 0.0 && adjusted.is_finite(), "threshold")?;
                tree.adjusted = adjusted;
                stored.restore(tree)?;
            }
            (Body::HoldingCluStream(stored, held), Self::CluStream(micro)) => {
                stored.restore(micro)?;
                ensure(held.iter().all(|&(time, _)| are_numbers(&[time], Some(1))), "times")?;
                check_features(held.iter().map(|(_, row)| row), n_cols, false)?;
                micro.held = held.into();
            }
            (Body::LSearch(kept), Self::LSearch(chunks)) => {
                let (answered, clusters) = &kept.last_clusters;
                let expected = if *answered > 0 { chunks.params.n_clusters } else { 0 };
                ensure(clusters.len() == expected && kept.n_rows < u64::MAX / 2, "last answer")?;
                check_features(clusters, n_cols, true)?;
                check_features(kept.levels.iter().flatten(), n_cols, false)?;
                chunks.kept = kept.into_owned();
            }
            _ => ensure(false, "method")?,
        }
        Ok((state, columns))
    }
}
