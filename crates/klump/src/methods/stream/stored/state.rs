//! The bytes of each method's state.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::coreset::{StoredBucket, StoredCoreset, StoredHeld};
use super::{are_numbers, ensure, seal, unseal};
use crate::methods::stream::birch::Node;
use crate::methods::stream::cache::Cache;
use crate::methods::stream::clustream::{Past, Slice};
use crate::methods::stream::feature::{Feature, Features};
use crate::methods::stream::kmeans::Marks;
use crate::methods::stream::online::Online;
use crate::methods::stream::{BirchTree, KMeansStream, MicroClusters, State, Structure};
use crate::{ModelFile, Result, Run};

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
    HoldingKMeans(StoredKMeans<'a>, StoredHeld),
    /// With the threshold that replaced the given one.
    AdjustedBirch(StoredBirch<'a>, f64),
    /// With the time of each row that is held.
    HoldingCluStream(StoredCluStream<'a>, Vec<(f64, StoredFeature<'a>)>),
}

/// The weight, the scatter and the mean.
#[derive(Serialize, Deserialize)]
struct StoredFeature<'a>(f64, f64, Cow<'a, [f64]>);

impl<'a> StoredFeature<'a> {
    fn of(feature: &'a Feature) -> Self {
        Self(feature.weight, feature.scatter, Cow::Borrowed(&feature.mean))
    }

    fn all(features: &'a [Feature]) -> Vec<Self> {
        features.iter().map(Self::of).collect()
    }

    fn restore(self, n_cols: usize, least_weight: f64) -> Result<Feature> {
        let Self(weight, scatter, mean) = self;
        let has_weight = (least_weight..f64::MAX).contains(&weight);
        ensure(has_weight && scatter >= 0.0 && are_numbers(&mean, Some(n_cols)), "feature")?;
        Ok(Feature { weight, mean: mean.into_owned(), scatter })
    }

    fn restore_all(all: Vec<Self>, n_cols: usize, least_weight: f64) -> Result<Vec<Feature>> {
        all.into_iter().map(|feature| feature.restore(n_cols, least_weight)).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct StoredKMeans<'a> {
    coreset: StoredCoreset<'a>,
    caches: Vec<StoredCache<'a>>,
    clusters: Vec<StoredFeature<'a>>,
    residual: f64,
    solved_cost: f64,
    solved_mean_cost: f64,
    time: f64,
    /// The rows when last followed, asked and solved.
    marks: (u64, u64, u64),
}

#[derive(Serialize, Deserialize)]
struct StoredCache<'a> {
    path: Vec<u8>,
    start: u64,
    prefixes: Vec<(u64, StoredBucket<'a>)>,
}

impl<'a> StoredKMeans<'a> {
    fn of(KMeansStream { coreset, caches, online, marks, .. }: &'a KMeansStream) -> Self {
        let cache = |(path, cache): (&Vec<u8>, &'a Cache)| StoredCache {
            path: path.clone(),
            start: cache.start,
            prefixes: cache
                .prefixes
                .iter()
                .map(|(&n, bucket)| (n, StoredBucket::of(bucket)))
                .collect(),
        };
        Self {
            coreset: StoredCoreset::of(coreset),
            caches: caches.by_path.iter().map(cache).collect(),
            clusters: StoredFeature::all(&online.clusters),
            residual: online.residual,
            solved_cost: online.solved_cost,
            solved_mean_cost: online.solved_mean_cost,
            time: online.time,
            marks: (marks.followed, marks.asked, marks.solved),
        }
    }

    fn restore(self, stream: &mut KMeansStream) -> Result<()> {
        let Self { residual, solved_cost, time, marks: (followed, asked, solved), .. } = self;
        let (coreset, n_cols) = (self.coreset.restore()?, stream.coreset.n_cols);
        ensure(
            coreset.n_cols == n_cols && coreset.half_life == stream.coreset.half_life,
            "summary",
        )?;
        ensure(followed.max(asked).max(solved) <= coreset.n_rows, "counts")?;
        ensure(residual >= 0.0 && solved_cost >= 0.0 && time <= coreset.now, "cost")?;
        let (n_clusters, found) = (stream.params.n_clusters, self.clusters.len());
        let expected = match (followed, stream.params.method) {
            (0, _) if found == 0 => 0..=0,
            (_, Structure::Sequential) => 1..=n_clusters,
            _ => n_clusters..=n_clusters,
        };
        let lags = stream.params.method == Structure::Sequential && followed < coreset.n_rows;
        ensure(expected.contains(&found) && !lags, "number of clusters")?;
        for StoredCache { path, start, prefixes } in self.caches {
            let restore =
                |(count, bucket): (u64, StoredBucket)| Ok((count, bucket.restore(&coreset)?));
            let prefixes = prefixes.into_iter().map(restore).collect::<Result<_>>()?;
            stream.caches.by_path.insert(path, Cache { start, prefixes, tree: None });
        }
        let clusters =
            Features::new(n_cols, StoredFeature::restore_all(self.clusters, n_cols, 0.0)?);
        stream.online = Online {
            clusters,
            residual,
            solved_cost,
            solved_mean_cost: self.solved_mean_cost,
            time,
        };
        (stream.coreset, stream.marks) = (coreset, Marks { followed, asked, solved });
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct StoredBirch<'a> {
    n_rows: u64,
    root: usize,
    nodes: Vec<StoredNode<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredNode<'a> {
    entries: Vec<StoredFeature<'a>>,
    children: Vec<usize>,
    next_leaf: Option<usize>,
}

impl<'a> StoredBirch<'a> {
    fn of(tree: &'a BirchTree) -> Self {
        let node = |node: &'a Node| StoredNode {
            entries: StoredFeature::all(&node.entries),
            children: node.children.clone(),
            next_leaf: node.next_leaf,
        };
        Self { n_rows: tree.n_rows, root: tree.root, nodes: tree.nodes.iter().map(node).collect() }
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
        let restore = |StoredNode { entries, children, next_leaf }| {
            ensure(children.is_empty() || children.len() == entries.len(), "node")?;
            let entries = StoredFeature::restore_all(entries, tree.n_cols, f64::MIN_POSITIVE)?;
            Ok(Node { entries: Features::new(tree.n_cols, entries), children, next_leaf })
        };
        tree.nodes = nodes.into_iter().map(restore).collect::<Result<_>>()?;
        (tree.n_rows, tree.root) = (n_rows, root);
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
    micro_clusters: Vec<StoredMicroCluster<'a>>,
    answer: (u64, Vec<StoredFeature<'a>>),
}

#[derive(Serialize, Deserialize)]
struct StoredMicroCluster<'a> {
    feature: StoredFeature<'a>,
    limit: usize,
    union_cost: f64,
    /// The first and last time of each, and its rows.
    slices: Vec<(f64, f64, StoredFeature<'a>)>,
}

impl<'a> StoredCluStream<'a> {
    fn of(micro: &'a MicroClusters) -> Self {
        let MicroClusters { seed, n_rows, now, is_timed, .. } = *micro;
        let one = |(feature, past): (&'a Feature, &'a Past)| StoredMicroCluster {
            feature: StoredFeature::of(feature),
            limit: past.limit,
            union_cost: past.union_cost,
            slices: past
                .slices
                .iter()
                .map(|s| (s.first, s.last, StoredFeature::of(&s.rows)))
                .collect(),
        };
        let micro_clusters = micro.features.iter().zip(&micro.pasts).map(one).collect();
        let answer = (micro.answer.0, StoredFeature::all(&micro.answer.1));
        Self { seed, n_rows, now, is_timed, micro_clusters, answer }
    }

    fn restore(self, micro: &mut MicroClusters) -> Result<()> {
        let (Self { seed, n_rows, now, is_timed, answer, .. }, n_cols) = (&self, micro.n_cols);
        let expected = if answer.0 > 0 { micro.params.n_clusters } else { 0 };
        ensure(answer.1.len() == expected && now.is_finite(), "last answer")?;
        (micro.seed, micro.n_rows, micro.now, micro.is_timed) = (*seed, *n_rows, *now, *is_timed);
        micro.answer = (self.answer.0, StoredFeature::restore_all(self.answer.1, n_cols, 0.0)?);
        for StoredMicroCluster { feature, limit, union_cost, slices } in self.micro_clusters {
            let restore = |(first, last, rows): (f64, f64, StoredFeature)| {
                ensure(first <= last && last <= micro.now, "times")?;
                Ok(Slice { first, last, rows: rows.restore(n_cols, f64::MIN_POSITIVE)? })
            };
            let slices: Vec<Slice> = slices.into_iter().map(restore).collect::<Result<_>>()?;
            let newest = slices.iter().fold(f64::MIN, |newest, slice| slice.last.max(newest));
            micro.features.push(feature.restore(n_cols, f64::MIN_POSITIVE)?);
            micro.pasts.push(Past { slices, limit, newest, union_cost });
        }
        Ok(())
    }
}

impl State {
    /// The whole state, with the names of the columns. What is read back goes on bit for bit as
    /// this one would.
    pub fn to_bytes(&self, columns: Option<Vec<String>>) -> Vec<u8> {
        let body = match self {
            Self::KMeans(stream) => match StoredHeld::of(&stream.coreset) {
                Some(held) => Body::HoldingKMeans(StoredKMeans::of(stream), held),
                None => Body::KMeans(StoredKMeans::of(stream)),
            },
            Self::Birch(tree) if tree.adjusted > 0.0 => {
                Body::AdjustedBirch(StoredBirch::of(tree), tree.adjusted)
            }
            Self::Birch(tree) => Body::Birch(StoredBirch::of(tree)),
            Self::CluStream(micro) if !micro.held.is_empty() => {
                let held = micro.held.iter().map(|(time, row)| (*time, StoredFeature::of(row)));
                Body::HoldingCluStream(StoredCluStream::of(micro), held.collect())
            }
            Self::CluStream(micro) => Body::CluStream(StoredCluStream::of(micro)),
        };
        let ((method, params), n_cols) = (self.method(), self.shape().1);
        seal(
            KIND,
            &StoredState {
                method: method.into(),
                params: params.to_string(),
                columns,
                n_cols,
                body,
            },
        )
    }

    /// Whether `bytes` start as those of [`to_bytes`](Self::to_bytes) do.
    pub fn recognises(bytes: &[u8]) -> bool {
        bytes.starts_with(super::heading(KIND).as_bytes())
    }

    /// Reads and checks what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, Option<Vec<String>>)> {
        let StoredState { method, params, columns, n_cols, body } = unseal(KIND, bytes)?;
        ensure(columns.as_ref().is_none_or(|names| names.len() == n_cols), "columns")?;
        let params =
            serde_json::from_str(&params).map_err(|_| super::damaged("wrong parameters"))?;
        let mut state = Self::start(&method, params, n_cols, 0)?;
        match (body, &mut state) {
            (Body::KMeans(stored), Self::KMeans(stream)) => stored.restore(stream)?,
            (Body::Birch(stored), Self::Birch(tree)) => stored.restore(tree)?,
            (Body::CluStream(stored), Self::CluStream(micro)) => stored.restore(micro)?,
            (Body::HoldingKMeans(stored, held), Self::KMeans(stream)) => {
                stored.restore(stream)?;
                held.restore(&mut stream.coreset)?;
            }
            (Body::AdjustedBirch(stored, adjusted), Self::Birch(tree)) => {
                ensure(adjusted > 0.0 && adjusted.is_finite(), "threshold")?;
                tree.adjusted = adjusted;
                stored.restore(tree)?;
            }
            (Body::HoldingCluStream(stored, held), Self::CluStream(micro)) => {
                stored.restore(micro)?;
                for (time, row) in held {
                    ensure(are_numbers(&[time], Some(1)), "times")?;
                    micro.held.push_back((time, row.restore(n_cols, f64::MIN_POSITIVE)?));
                }
            }
            _ => ensure(false, "method")?,
        }
        Ok((state, columns))
    }

    /// The model file for the present clusters.
    pub fn model_file(&mut self, columns: Option<Vec<String>>, run: &Run) -> Result<ModelFile> {
        let (model, (method, params)) = (self.model(run)?, self.method());
        Ok(ModelFile::of_model(method, params, columns, model))
    }
}
