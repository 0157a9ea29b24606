//! Learns the rules: a classification tree (Breiman et al., 1984) on a sample, grown best first and pruned.

mod split;
mod wording;

use std::cmp::Reverse;

use klump_table::stats::spread;
use klump_table::{Encoding, Transform, Variable};
use rayon::prelude::*;
use split::{Column, Sample};

use crate::rules::{Node, Rule, Rules, Test};
use crate::{Disclosed, NO_CLUSTER};

/// No leaf and no named level rests on fewer rows, so that none singles out a person.
const FEWEST_ROWS: usize = 5;
/// Every fit pays for its rules, so the tree grows on about this many cells, within the range of rows.
const SAMPLE_CELLS: usize = 50_000;
const SAMPLE_ROWS: [usize; 2] = [1000, 5000];
/// The rows that are drawn from even a small cluster.
const ROWS_PER_CLUSTER: usize = 40;
/// More leaves are no longer read. Only as many of the largest clusters can have one.
const MOST_LEAVES: usize = 32;
const FEWEST_LEAVES_TRIED: usize = 12;
const LEAVES_PER_CLUSTER: usize = 4;
/// A further leaf must put this share of all rows right, or this share of one cluster.
const LEAST_GAIN: f64 = 0.004;
const LEAST_GAIN_OF_A_CLUSTER: f64 = 0.25;

impl Rules {
    /// Describes `labels` by the columns that count and may be shown. `None` if there is no such column.
    pub fn learn(
        encoding: &Encoding,
        variables: &[Variable],
        labels: &[i32],
        n_clusters: usize,
        disclosed: &Disclosed,
    ) -> Option<Self> {
        let is_usable = |&at: &usize| {
            let feature = &encoding.features[at];
            feature.counts()
                && !matches!(feature.transform, Transform::Vector { .. })
                && !disclosed.hidden.contains(&feature.column)
        };
        let usable: Vec<usize> = (0..encoding.features.len()).filter(is_usable).collect();
        let size = SAMPLE_CELLS.checked_div(usable.len())?.clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
        let (rows, clusters, mut sample) = draw(labels, n_clusters, size);
        let column = |&at: &usize| Column::new(at, &encoding.features[at], &variables[at], &rows);
        sample.columns = usable.par_iter().map(column).collect();
        sample.keep_best_columns(SAMPLE_CELLS / SAMPLE_ROWS[0]);

        let n_leaves = (LEAVES_PER_CLUSTER * n_clusters).clamp(FEWEST_LEAVES_TRIED, MOST_LEAVES);
        let branches = grow(&sample, n_leaves);
        let pruned = prune(&branches, 0);
        let mut order = pruned.leaves.clone();
        let cluster_of = |leaf: usize| clusters[majority(&branches[leaf].weights)];
        // By cluster with the noise last, and the larger leaves of each first.
        order.sort_by_key(|&leaf| (cluster_of(leaf) as u32, Reverse(branches[leaf].rows.len())));
        let tree = node(&branches, 0, &order);
        let rule = |(leaf, path): &(usize, Vec<_>)| Rule {
            cluster: cluster_of(order[*leaf]),
            text: wording::conditions(path, &sample.columns),
            n_rows: 0,
            precision: 0.0,
        };
        let leaves = tree.paths().iter().map(rule).collect();
        let mut rules = Self { tree, leaves, accuracy: 0.0 };
        rules.score(&rules.hits(encoding, variables, labels));
        Some(rules)
    }
}

/// Draws about `size` rows from the largest clusters. Returns them, and the cluster of each class.
fn draw<'a>(labels: &[i32], n_clusters: usize, size: usize) -> (Vec<usize>, Vec<i32>, Sample<'a>) {
    let slot = |label: i32| (label - NO_CLUSTER) as usize;
    let mut sizes = vec![0_usize; n_clusters + 1];
    labels.iter().for_each(|&label| sizes[slot(label)] += 1);
    let mut clusters = Vec::from_iter(NO_CLUSTER..n_clusters as i32);
    clusters.retain(|&cluster| sizes[slot(cluster)] > 0);
    clusters.sort_by_key(|&cluster| Reverse(sizes[slot(cluster)]));
    clusters.truncate(MOST_LEAVES);

    let mut sample = Sample::default();
    // For each cluster, the ranks among its rows that are still to be drawn, the next one last.
    let mut wanted = vec![Vec::new(); sizes.len()];
    for (class, &cluster) in clusters.iter().enumerate() {
        let n_rows = sizes[slot(cluster)];
        let ranks = spread(n_rows, (n_rows * size / labels.len()).max(ROWS_PER_CLUSTER));
        sample.weights.push(n_rows as f64 / ranks.len() as f64);
        wanted[slot(cluster)] = ranks.map(|rank| (rank, class)).collect();
        wanted[slot(cluster)].reverse();
    }
    let (mut rows, mut seen) = (Vec::new(), vec![0; sizes.len()]);
    for (row, &label) in labels.iter().enumerate() {
        if let Some((_, class)) = wanted[slot(label)].pop_if(|next| next.0 == seen[slot(label)]) {
            rows.push(row);
            sample.classes.push(class);
        }
        seen[slot(label)] += 1;
    }
    (rows, clusters, sample)
}

/// A node of the growing tree.
struct Branch {
    rows: Vec<usize>,
    /// The weight of each class among them.
    weights: Vec<f64>,
    /// The best test, with its gain.
    best: Option<(f64, Test)>,
    /// Where the test was taken, the branches for yes and for no.
    children: Option<[usize; 2]>,
}

fn grow(sample: &Sample, n_leaves: usize) -> Vec<Branch> {
    let branch = |rows: Vec<usize>| {
        let weights = sample.weigh(&rows);
        Branch { best: sample.best_test(&rows, &weights), rows, weights, children: None }
    };
    let mut branches = vec![branch((0..sample.classes.len()).collect())];
    for _ in 1..n_leaves {
        let open = branches.iter().enumerate().filter(|(_, branch)| branch.children.is_none());
        let tests = open.filter_map(|(at, branch)| Some((at, branch.best.as_ref()?)));
        let Some((at, (_, test))) = tests.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { break };
        let (yes, no) = sample.divide(&branches[at].rows, test);
        branches[at].children = Some([branches.len(), branches.len() + 1]);
        branches.extend([branch(yes), branch(no)]);
    }
    branches
}

fn majority(weights: &[f64]) -> usize {
    (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0)
}

/// The branches that are worth keeping as leaves, and the weight of each class that they get right.
struct Pruned {
    leaves: Vec<usize>,
    right: Vec<f64>,
}

fn prune(branches: &[Branch], at: usize) -> Pruned {
    let (Branch { weights, children, .. }, totals) = (&branches[at], &branches[0].weights);
    let mut whole = Pruned { leaves: vec![at], right: vec![0.0; weights.len()] };
    whole.right[majority(weights)] = weights[majority(weights)];
    let Some([yes, no]) = children.map(|pair| pair.map(|child| prune(branches, child))) else {
        return whole;
    };
    let right: Vec<f64> = yes.right.iter().zip(no.right).map(|(yes, no)| yes + no).collect();
    let gains = || right.iter().zip(&whole.right).map(|(divided, whole)| divided - whole);
    let (gain, leaves) = (gains().sum::<f64>(), [yes.leaves, no.leaves].concat());
    let helps_all = gain >= LEAST_GAIN * totals.iter().sum::<f64>() * (leaves.len() - 1) as f64;
    let helps_one = gains().zip(totals).any(|(own, all)| own >= LEAST_GAIN_OF_A_CLUSTER * all);
    if helps_all || (helps_one && gain > 0.0) { Pruned { leaves, right } } else { whole }
}

/// The tree below a branch, down to the `leaves`, which it numbers in their order.
fn node(branches: &[Branch], at: usize, leaves: &[usize]) -> Node {
    match (leaves.iter().position(|&leaf| leaf == at), &branches[at]) {
        (None, Branch { best: Some((_, test)), children: Some(children), .. }) => {
            let [yes, no] = children.map(|child| Box::new(node(branches, child, leaves)));
            Node::Split { test: test.clone(), yes, no }
        }
        (leaf, _) => Node::Leaf(leaf.expect("every way ends in a leaf")),
    }
}
