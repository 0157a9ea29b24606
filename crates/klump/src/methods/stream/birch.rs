//! BIRCH (Zhang, Ramakrishnan and Livny, 1996), with scikit-learn's rules for the tree.
//!
//! A row costs one descent of the tree. Entries keep a mean and a scatter, where the paper keeps
//! sums of squares, which lose digits far from the origin.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use garde::Validate;
use klump_kernels::{Isa, squared_distance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::for_each_row;
use super::bucket::WeightedPoints;
use super::solve::model_of;
use super::thresholds::{MIN_THRESHOLD_GROWTH, SUBCLUSTERS_PER_CLUSTER, most_subclusters};
use crate::base::memory::{check_centers_fit, check_memory};
use crate::base::params::{POSITIVE, check_params, within};
use crate::neighbors::cluster_feature::{Feature, Features};
use crate::result::predictors::PredictorKind;
use crate::{
    AgglomerativeClustering, Algorithm, Cells, Data, Detail, Details, Error, Model, Result, Run,
    Warning, order_by_size,
};

/// BIRCH: gathers rows into small subclusters in one pass, and joins those by Ward's method. A row
/// belongs to the cluster of its nearest subcluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct Birch {
    /// The number of clusters. With none, each subcluster is a cluster.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The largest radius of a subcluster: the root mean square distance of its rows from their
    /// mean, in the units of the data.
    #[schemars(extend("unit" = "distance"))]
    #[garde(custom(within(POSITIVE)))]
    pub threshold: f64,
    /// The most entries in one node of the tree.
    #[garde(range(min = 2, max = 10_000))]
    pub branching_factor: usize,
}

impl Default for Birch {
    fn default() -> Self {
        Self::new(3)
    }
}

impl Birch {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters: Some(n_clusters), threshold: 0.5, branching_factor: 50 }
    }

    /// A tree that has seen no rows.
    pub fn start(&self, n_cols: usize) -> Result<BirchTree> {
        check_params(self)?;
        Ok(BirchTree::empty(self.clone(), n_cols))
    }
}

/// The state of [`Birch`] in mid-stream.
#[derive(Clone, Debug)]
pub struct BirchTree {
    pub(super) params: Birch,
    pub(super) n_cols: usize,
    pub(super) n_rows: u64,
    /// In one list, so that no depth of tree can overflow the stack. The first is the first leaf.
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
    pub(super) n_subclusters: usize,
    /// The threshold in use, if the given one made too many or too few subclusters; otherwise zero.
    pub(super) adjusted: f64,
}

/// Saved streams hold these fields in this order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Node {
    pub entries: Features,
    /// The node under each entry; none in a leaf.
    pub children: Vec<usize>,
    pub next_leaf: Option<usize>,
}

impl BirchTree {
    fn empty(params: Birch, n_cols: usize) -> Self {
        let leaf = Node { entries: Features::new(n_cols, []), children: vec![], next_leaf: None };
        Self {
            params,
            n_cols,
            n_rows: 0,
            nodes: vec![leaf],
            root: 0,
            n_subclusters: 0,
            adjusted: 0.0,
        }
    }

    /// Adds dense or sparse rows. Faulty ones are found before any is added.
    pub fn insert(&mut self, data: &Data, run: &Run) -> Result<()> {
        let (isa, mut path, limit) = (run.isa()?, Vec::new(), self.limit());
        self.check_room(data, run)?;
        // Each mean is held twice, and nodes are at least half full on average.
        let max_nodes = run.memory() / (12 * self.params.branching_factor * (self.n_cols + 4));
        for_each_row(data, self.n_cols, run, |_, row, weight| {
            if self.nodes.len() > max_nodes.max(1) {
                return Err(Error::Resources(format!(
                    "after {} rows the subclusters fill the memory; raise threshold",
                    self.n_rows
                )));
            }
            self.place(row, (weight, 0.0), isa, &mut path);
            self.n_rows += 1;
            if self.n_subclusters > limit { self.raise_threshold(run) } else { Ok(()) }
        })
    }

    /// Subclusters are dense, so a few sparse rows of very many columns can fill the memory.
    fn check_room(&self, data: &Data, run: &Run) -> Result<()> {
        check_centers_fit(self.params.n_clusters.unwrap_or(1).min(data.n_rows()), data.n_cols())?;
        // One full node, whose means are held twice in it and once in the model.
        let cells = self.params.branching_factor.min(data.n_rows()).saturating_mul(data.n_cols());
        let remedy = "drop the columns that no row uses, or lower branching_factor";
        check_memory("one node of the tree", 24.0 * cells as f64, remedy, run)
    }

    /// The subclusters, joined by Ward's method and numbered by falling weight. There are fewer
    /// clusters than were asked for if there are fewer subclusters.
    pub fn model(&mut self, run: &Run) -> Result<Model> {
        let (n_rows, n_clusters) = (self.n_rows as usize, self.params.n_clusters.unwrap_or(1));
        if n_rows < n_clusters {
            return Err(Error::TooFewRows { n_rows, n_clusters });
        }
        // The number of clusters may have been given only after the rows.
        if self.n_subclusters > self.limit() {
            self.raise_threshold(run)?;
        }
        let subclusters: Vec<&Feature> = self.leaves().flat_map(|leaf| leaf.iter()).collect();
        let (count, points) = (
            subclusters.len(),
            WeightedPoints::of_features(subclusters.iter().copied(), self.n_cols).points,
        );
        let groups = match self.params.n_clusters {
            _ if count == 0 => return Err(Error::TooFewRows { n_rows: 0, n_clusters }),
            Some(n_clusters) if n_clusters < count => {
                let mut groups = BTreeMap::<usize, Vec<usize>>::new();
                let ward = AgglomerativeClustering::new(n_clusters);
                let labels =
                    ward.fit_with(&Data::new(&points, self.n_cols)?, &run.unobserved())?.labels;
                for (at, label) in labels.into_iter().enumerate() {
                    groups.entry(label as usize).or_default().push(at);
                }
                let mut groups = Vec::from_iter(groups.into_values());
                groups.sort_unstable();
                let weight =
                    |group: &Vec<usize>| group.iter().map(|&at| subclusters[at].weight).sum();
                let order =
                    order_by_size(&groups.iter().map(weight).collect::<Vec<f64>>(), |at| [at]);
                order.into_iter().map(|group| groups[group].clone()).collect()
            }
            _ => (0..count).map(|at| vec![at]).collect::<Vec<_>>(),
        };
        let mut labels = vec![0; count];
        (0..)
            .zip(&groups)
            .for_each(|(label, group)| group.iter().for_each(|&at| labels[at] = label));
        let union = |group: &Vec<usize>| Feature::union(group.iter().map(|&at| subclusters[at]));
        let clusters: Vec<Feature> = groups.iter().filter_map(union).collect();
        let details = Details::default()
            .with("prototypes", Detail::matrix(points, self.n_cols))
            .with("prototype_labels", Detail::list(Cells::Clusters(labels)));
        model_of(&clusters, self.n_cols).with_predictor(PredictorKind::Prototypes, details)
    }

    /// If the tree of `all` its rows has fewer subclusters than clusters, builds it again with a
    /// lower threshold.
    pub(super) fn lower_threshold(&mut self, all: &Data, run: &Run) -> Result<()> {
        let n_clusters = self.params.n_clusters.unwrap_or(0);
        let (mut wanted, mut lowest) = (n_clusters.min(all.n_rows()), self.params.threshold);
        // A threshold that had to be raised again is as low as the limit allows.
        while self.n_subclusters < wanted && self.threshold() == lowest {
            let squares = self.leaves().flat_map(|leaf| leaf.iter().map(|f| f.scatter / f.weight));
            lowest = 0.75 * squares.fold(0.0, f64::max).sqrt().min(lowest);
            if !(lowest * lowest).is_normal() {
                break;
            }
            *self = Self { adjusted: lowest, ..Self::empty(self.params.clone(), self.n_cols) };
            self.insert(all, run)?;
            wanted = n_clusters.saturating_mul(SUBCLUSTERS_PER_CLUSTER).min(all.n_rows());
        }
        Ok(())
    }

    /// Takes new parameters. A new threshold replaces any that was adjusted.
    pub(super) fn configure(&mut self, params: Birch) {
        if params.threshold != self.params.threshold {
            self.adjusted = 0.0;
        }
        self.params = params;
    }

    /// Says so if the threshold had to be adjusted.
    pub(super) fn warning(&self) -> Option<Warning> {
        let threshold = format!("{:.2e}", self.adjusted);
        match self.threshold().total_cmp(&self.params.threshold) {
            Ordering::Greater => Some(Warning::RaisedThreshold { limit: self.limit(), threshold }),
            Ordering::Less => Some(Warning::LoweredThreshold { threshold }),
            Ordering::Equal => None,
        }
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &Features> {
        let leaves = std::iter::successors(Some(0), |&leaf| self.nodes[leaf].next_leaf);
        leaves.map(|leaf| &self.nodes[leaf].entries)
    }

    fn threshold(&self) -> f64 {
        if self.adjusted > 0.0 { self.adjusted } else { self.params.threshold }
    }

    /// The most subclusters. Where they are not joined they are the answer, and have no limit.
    fn limit(&self) -> usize {
        let limit =
            |n_clusters: usize| most_subclusters(self.n_cols).max(n_clusters.saturating_mul(10));
        self.params.n_clusters.map_or(usize::MAX, limit)
    }

    /// Rebuilds the tree from its subclusters with a larger threshold, as the paper does when
    /// memory runs out, until a quarter of the limit is free.
    fn raise_threshold(&mut self, run: &Run) -> Result<()> {
        let (isa, mut path) = (run.isa()?, Vec::new());
        while self.n_subclusters > self.limit() / 4 * 3 {
            let adjusted =
                self.median_union_radius(isa).max(MIN_THRESHOLD_GROWTH * self.threshold());
            let empty = Self::empty(self.params.clone(), self.n_cols);
            let mut tree = Self { n_rows: self.n_rows, adjusted, ..empty };
            for leaf in self.leaves() {
                run.check()?;
                for Feature { weight, mean, scatter } in leaf.iter() {
                    tree.place(mean, (*weight, *scatter), isa, &mut path);
                }
            }
            *self = tree;
        }
        Ok(())
    }

    /// The median radius of a subcluster's union with its cheapest partner in the same leaf.
    fn median_union_radius(&self, isa: Isa) -> f64 {
        let mut squares = Vec::new();
        for leaf in self.leaves().filter(|leaf| leaf.len() > 1) {
            for (at, own) in leaf.iter().enumerate() {
                let (partner, added) = leaf.cheapest_partner(isa, at);
                let Some(other) = leaf.get(partner) else { continue };
                squares.push((own.scatter + other.scatter + added) / (own.weight + other.weight));
            }
        }
        squares.retain(|square| square.is_normal());
        squares.sort_unstable_by(f64::total_cmp);
        squares.get(squares.len() / 2).map_or(0.0, |square| square.sqrt())
    }

    /// Adds a row, or a subcluster with that mean.
    fn place(
        &mut self,
        row: &[f64],
        (weight, scatter): (f64, f64),
        isa: Isa,
        path: &mut Vec<(usize, usize, f64)>,
    ) {
        let mut node = self.root;
        let (entry, squared) = loop {
            let (entry, squared) = self.nodes[node].entries.nearest(isa, row);
            let Some(&child) = self.nodes[node].children.get(entry) else { break (entry, squared) };
            path.push((node, entry, squared));
            node = child;
        };
        let (limit, leaf) = (self.threshold().powi(2), &mut self.nodes[node].entries);
        let add = |feature: &mut Feature, squared| {
            feature.add_row(row, weight, squared);
            feature.scatter += scatter;
        };
        match leaf.get(entry) {
            Some(near)
                if near.scatter_with(weight, squared) + scatter
                    <= limit * (near.weight + weight) =>
            {
                leaf.change(entry, |near| add(near, squared));
            }
            _ => {
                leaf.push(Feature { scatter, ..Feature::of_row(row, weight) });
                self.n_subclusters += 1;
            }
        }
        while let Some((parent, entry, squared)) = path.pop() {
            match self.split_if_full(node) {
                Some([kept, moved]) => {
                    let sibling = self.nodes.len() - 1;
                    let Node { entries, children, .. } = &mut self.nodes[parent];
                    entries.change(entry, |old| *old = kept);
                    entries.push(moved);
                    children.push(sibling);
                }
                None => self.nodes[parent].entries.change(entry, |above| add(above, squared)),
            }
            node = parent;
        }
        if let Some(halves) = self.split_if_full(node) {
            let (entries, children) =
                (Features::new(self.n_cols, halves), vec![node, self.nodes.len() - 1]);
            self.root = self.nodes.len();
            self.nodes.push(Node { entries, children, next_leaf: None });
        }
    }

    /// Divides the entries between the farthest two. The second half becomes the last node. Returns
    /// the feature of each half.
    fn split_if_full(&mut self, index: usize) -> Option<[Feature; 2]> {
        let Node { entries, children, next_leaf } = &self.nodes[index];
        if entries.len() <= self.params.branching_factor {
            return None;
        }
        let gap = |a: usize, b: usize| squared_distance(&entries[a].mean, &entries[b].mean);
        let pairs = (0..entries.len()).flat_map(|a| (a + 1..entries.len()).map(move |b| (a, b)));
        let gaps = pairs.map(|(a, b)| (a, b, gap(a, b)));
        let (first, second, _) =
            gaps.reduce(|best, next| if next.2 > best.2 { next } else { best })?;
        let stays = |&at: &usize| at == first || gap(first, at) < gap(second, at);
        let (kept, moved): (Vec<usize>, Vec<usize>) = (0..entries.len()).partition(stays);
        let half = |places: &[usize], next_leaf| Node {
            entries: Features::new(self.n_cols, places.iter().map(|&at| entries[at].clone())),
            children: places.iter().filter_map(|&at| children.get(at).copied()).collect(),
            next_leaf,
        };
        let kept = half(&kept, children.is_empty().then_some(self.nodes.len()));
        let moved = half(&moved, *next_leaf);
        let features = [Feature::union(&*kept.entries)?, Feature::union(&*moved.entries)?];
        self.nodes[index] = kept;
        self.nodes.push(moved);
        Some(features)
    }
}
