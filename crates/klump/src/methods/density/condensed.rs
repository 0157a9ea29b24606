//! The condensed tree of HDBSCAN: a hierarchy in which only parts of some weight are clusters.
//!
//! Merges of equal height count as one. Otherwise their order would decide which parts are large
//! enough, and on which side a row between two clusters falls.

use crate::{Hierarchy, Merge, NOISE};

/// Density is one over a height.
pub(super) struct Cluster {
    pub parent: u32,
    /// The height at which it parts from its siblings.
    pub birth: f64,
    /// The lowest at which a row or a child leaves it.
    pub death: f64,
    pub weight: f64,
    /// Its excess of mass: over its rows, the density at which they leave less that of its birth.
    pub stability: f64,
    pub is_leaf: bool,
}

/// Where a node of the hierarchy belongs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub cluster: u32,
    /// For a merge, how many large parts it has at its height, up to two.
    n_large: u8,
    /// The height at which it leaves the cluster, or zero while it is the cluster.
    pub exit: f64,
}

pub(super) struct CondensedTree {
    /// The root first, and each after its parent.
    pub clusters: Vec<Cluster>,
    /// By row.
    pub places: Vec<Place>,
}

impl CondensedTree {
    pub fn new(hierarchy: &Hierarchy, min_weight: f64) -> Self {
        let (n_rows, merges, weights) =
            (hierarchy.n_rows(), hierarchy.merges(), hierarchy.node_weights());
        // Equal rows are infinitely dense, and count as twice as dense as any others.
        let floor = merges
            .iter()
            .map(|merge| merge.height)
            .find(|&height| height > 0.0)
            .map_or(1.0, |least| least / 2.0);
        // The merges of one height are consecutive nodes, and this is the first of each's.
        let mut first_tied = Vec::with_capacity(merges.len());
        for tied in merges.chunk_by(|a, b| a.height == b.height) {
            let first = (n_rows + first_tied.len()) as u32;
            first_tied.extend(tied.iter().map(|_| first));
        }

        let mut places = vec![Place { cluster: 0, n_large: 0, exit: 0.0 }; weights.len()];
        for (node, (merge, &first_tied)) in (n_rows..).zip(merges.iter().zip(&first_tied)) {
            let n_large = |child: u32| match child >= first_tied {
                true => places[child as usize].n_large,
                false => u8::from(weights[child as usize] >= min_weight),
            };
            // Equal rows never part.
            places[node].n_large = if merge.height > 0.0 {
                merge.children.map(n_large).iter().sum::<u8>().min(2)
            } else {
                0
            };
        }

        let mut clusters = vec![Cluster::new(NOISE, f64::INFINITY, weights[weights.len() - 1])];
        for (at, &Merge { children, height, .. }) in merges.iter().enumerate().rev() {
            let (own, height) = (places[n_rows + at], height.max(floor));
            for child in children {
                let (place, weight) = (&mut places[child as usize], weights[child as usize]);
                if own.exit > 0.0 || child >= first_tied[at] {
                    *place = own;
                    continue;
                }
                place.cluster = own.cluster;
                if weight < min_weight || own.n_large == 0 {
                    place.exit = height;
                    clusters[own.cluster as usize].lose(weight, height);
                } else if own.n_large > 1 {
                    place.cluster = clusters.len() as u32;
                    clusters[own.cluster as usize].lose(weight, height);
                    clusters[own.cluster as usize].is_leaf = false;
                    clusters.push(Cluster::new(own.cluster, height, weight));
                }
            }
        }
        places.truncate(n_rows);
        // A row that is heavy enough to be a cluster by itself.
        for (place, &weight) in
            places.iter_mut().zip(&weights).filter(|(place, _)| place.exit == 0.0)
        {
            place.exit = floor;
            clusters[place.cluster as usize].lose(weight, floor);
        }
        Self { clusters, places }
    }
}

impl Cluster {
    fn new(parent: u32, birth: f64, weight: f64) -> Self {
        Self { parent, birth, death: birth, weight, stability: 0.0, is_leaf: true }
    }

    fn lose(&mut self, weight: f64, height: f64) {
        self.stability += weight * (height.recip() - self.birth.recip());
        self.death = self.death.min(height);
    }
}
