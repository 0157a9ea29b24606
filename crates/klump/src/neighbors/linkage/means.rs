//! Linkages that follow from the clusters' means, in linear memory.
//!
//! Each cluster lists its nearest, and keeps a floor under the cost of all others. Both survive
//! merges, so most steps measure only a list. The clusters whose lists have run out are searched
//! for together.

use crossbeam_utils::atomic::AtomicCell;
use klump_kernels::{Frame, Isa, Rows, squared_distances};

use super::{Clusters, agglomerate};
use crate::base::memory::check_memory;
use crate::base::parallel;
use crate::neighbors::index::Sorted;
use crate::neighbors::nearest::{Lists, Ranking};
use crate::neighbors::{Edge, Index, Neighbor, Queries, Space, UnionFind, cells_of};
use crate::{Result, Run};

/// The length of a list. Longer ones save searches, which cost little in few columns.
fn list_len(n_cols: usize) -> usize {
    if n_cols <= klump_kernels::near::MAX_TREE_COLS { 8 } else { 16 }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MeanLinkage {
    /// The growth of the sum of squares (Ward, 1963).
    Ward,
    /// The mean squared distance over all pairs, which for unit vectors is twice the cosine distance.
    MeanSquare,
}

/// Merges the `rows` of `all`, which have these weights.
pub(crate) fn by_means(
    linkage: MeanLinkage,
    (all, rows): (Rows, &[u32]),
    weights: &[f64],
    run: &Run,
) -> Result<Vec<Edge>> {
    let (n_points, n_cols, points) = (rows.len(), all.n_cols(), all.select(rows));
    let what = format_args!("the means of {n_points} clusters");
    check_memory(what, 10.0 * n_points as f64 * n_cols as f64, "fit a sample", run)?;
    // Means that are far from zero would lose digits with each merge.
    let (frame, mut means) = (Frame::new(&points), vec![0.0; n_points * n_cols]);
    parallel::map(run, means.len(), means.chunks_mut(64 * n_cols), |block, means| {
        let values = points.gather((64 * block..).take(means.len() / n_cols));
        for (mean, values) in means.chunks_mut(n_cols).zip(values.chunks(n_cols)) {
            mean.iter_mut()
                .zip(values)
                .zip(frame.offset())
                .for_each(|((mean, x), at)| *mean = x - at);
        }
        Ok(())
    })?;
    let mut clusters = Means {
        sizes: Sizes {
            linkage,
            inverse_weights: weights.iter().map(|weight| weight.recip()).collect(),
            spreads: vec![0.0; n_points],
            lightest: 0.0,
        },
        means,
        n_cols,
        lists: Lists::new(n_points, list_len(n_cols)),
        floors: cells_of(0.0, n_points),
        listed_at: vec![0; n_points],
        changed_at: vec![0; n_points],
        n_merges: 0,
        sets: UnionFind::new(n_points),
        room: Default::default(),
        isa: run.isa()?,
        run,
    };
    agglomerate(&mut clusters, n_points, run)
}

/// What a cost needs beside the distance between the means.
struct Sizes {
    linkage: MeanLinkage,
    inverse_weights: Vec<f64>,
    /// The mean squared distance of a cluster's points from its mean.
    spreads: Vec<f64>,
    /// No cluster has a greater inverse weight.
    lightest: f64,
}

impl Sizes {
    #[inline]
    fn cost(&self, a: u32, b: u32, square: f64) -> f64 {
        let (a, b) = (a as usize, b as usize);
        match self.linkage {
            MeanLinkage::Ward => square / (self.inverse_weights[a] + self.inverse_weights[b]),
            MeanLinkage::MeanSquare => square + (self.spreads[a] + self.spreads[b]),
        }
    }

    /// The squared distance beyond which every cluster costs more.
    #[inline]
    fn reach(&self, cluster: u32, cost: f64) -> f64 {
        let (at, cost) = (cluster as usize, cost * (1.0 + 1e-15));
        match self.linkage {
            MeanLinkage::Ward => cost * (self.inverse_weights[at] + self.lightest),
            MeanLinkage::MeanSquare => (cost - self.spreads[at]).max(0.0),
        }
    }

    /// The floor of a union from those of its parts, by the rule of Lance and Williams (1967). For
    /// Ward, it is lowest towards the lightest cluster.
    fn floor_of_union(&self, parts: [(u32, f64); 2], cost: f64) -> f64 {
        let [(a, a_floor), (b, b_floor)] =
            parts.map(|(at, floor)| (self.inverse_weights[at as usize].recip(), floor));
        let other = if self.linkage == MeanLinkage::Ward { self.lightest.recip() } else { 0.0 };
        let total = a + b + other;
        let floor =
            (a + other) / total * a_floor + (b + other) / total * b_floor - other / total * cost;
        floor.max(a_floor.min(b_floor))
    }
}

struct Means<'a> {
    sizes: Sizes,
    means: Vec<f64>,
    n_cols: usize,
    /// A listed cluster may since have become part of another.
    lists: Lists,
    /// No cluster without a listed part costs less.
    floors: Vec<AtomicCell<f64>>,
    /// The number of merges when each list was last right, and when each cluster last changed.
    listed_at: Vec<u32>,
    changed_at: Vec<u32>,
    n_merges: u32,
    sets: UnionFind,
    room: (Vec<Neighbor>, Vec<u32>, Vec<f64>),
    isa: Isa,
    run: &'a Run,
}

impl Means<'_> {
    /// Brings the list of `cluster` up to date, and adds that of another part of it.
    fn relist(&mut self, cluster: u32, part: Option<u32>) {
        let (at, (known, stale, squares)) = (cluster as usize, &mut self.room);
        known.clear();
        stale.clear();
        squares.clear();
        for one in [cluster].into_iter().chain(part).flat_map(|list| self.lists.of(list)) {
            if part.is_none() && self.changed_at[one.point as usize] <= self.listed_at[at] {
                known.push(one);
            } else if let other = self.sets.root(one.point)
                && other != cluster
                && !stale.contains(&other)
            {
                stale.push(other);
            }
        }
        let (means, own) =
            (Rows::new(&self.means, self.n_cols), &self.means[at * self.n_cols..][..self.n_cols]);
        squared_distances(self.isa, &means, stale, own, squares);
        let measured =
            |(&point, &square)| Neighbor { cost: self.sizes.cost(cluster, point, square), point };
        known.extend(stale.iter().zip(&*squares).map(measured));
        known.sort_unstable_by_key(|one| (one.cost.to_bits(), one.point));
        if let Some(dropped) = known.get(list_len(self.n_cols)) {
            self.floors[at].store(self.floors[at].load().min(dropped.cost));
        }
        self.lists.set(cluster, known.iter().copied());
        self.listed_at[at] = self.n_merges;
    }
}

impl Clusters for Means<'_> {
    fn nearest(&mut self, cluster: u32, favorite: Option<Neighbor>) -> Option<Neighbor> {
        let is_stale =
            |one: Neighbor| self.changed_at[one.point as usize] > self.listed_at[cluster as usize];
        // No union is nearer than its parts were, so the first holds for as long as it is unchanged.
        if self.lists.of(cluster).next().is_some_and(is_stale) {
            self.relist(cluster, None);
        }
        let first = self.lists.of(cluster).next();
        let nearest =
            favorite.filter(|one| first.is_none_or(|first| one.cost <= first.cost)).or(first);
        nearest.filter(|one| one.cost <= self.floors[cluster as usize].load())
    }

    fn merge(&mut self, kept: u32, gone: u32, cost: f64) {
        let (a, b, sizes) = (kept as usize, gone as usize, &mut self.sizes);
        let floors = [kept, gone].map(|part| (part, self.floors[part as usize].load()));
        self.floors[a].store(sizes.floor_of_union(floors, cost));

        let inverse_sum = sizes.inverse_weights[a] + sizes.inverse_weights[b];
        let (share, rest) =
            (sizes.inverse_weights[a] / inverse_sum, sizes.inverse_weights[b] / inverse_sum);
        let (before, after) = self.means.split_at_mut(b * self.n_cols);
        let pairs = before[a * self.n_cols..][..self.n_cols].iter_mut().zip(&*after);
        pairs.for_each(|(mean, other)| *mean += share * (other - *mean));
        if sizes.linkage == MeanLinkage::MeanSquare {
            let square = (cost - (sizes.spreads[a] + sizes.spreads[b])).max(0.0);
            sizes.spreads[a] =
                rest * sizes.spreads[a] + share * sizes.spreads[b] + share * rest * square;
        }
        sizes.inverse_weights[a] *= rest;

        self.sets.join(kept, gone);
        self.n_merges += 1;
        (self.changed_at[a], self.changed_at[b]) = (self.n_merges, self.n_merges);
        self.relist(kept, Some(gone));
    }

    fn refresh(&mut self, unsure: &[u32], alive: &[u32]) -> Result<()> {
        let inverse_weights =
            alive.iter().map(|&cluster| self.sizes.inverse_weights[cluster as usize]);
        self.sizes.lightest = inverse_weights.fold(0.0, f64::max);
        let (space, run) =
            (Space::Dense(Rows::new(&self.means, self.n_cols)), &self.run.unobserved());
        let index = Index::new(space, Sorted::new(space, alive.to_vec(), run)?, unsure.len(), run)?;
        // A list that is being made is marked by a time in the future.
        unsure.iter().for_each(|&cluster| self.listed_at[cluster as usize] = u32::MAX);
        let mut points = Vec::from_iter(0..alive.len() as u32);
        let tags = index.tags(points.clone());
        points.retain(|&point| self.listed_at[index.rows[point as usize] as usize] == u32::MAX);
        let ranking = ByCost { means: self, clusters: &index.rows };
        let search = index.search(space, if unsure.len() == alive.len() { self.run } else { run });
        search.best(Queries::points(&points).ignoring(&tags), list_len(self.n_cols), &ranking)?;
        unsure.iter().for_each(|&cluster| self.listed_at[cluster as usize] = self.n_merges);
        Ok(())
    }
}

struct ByCost<'a> {
    means: &'a Means<'a>,
    /// The cluster at each point of the index.
    clusters: &'a [u32],
}

impl Ranking for ByCost<'_> {
    #[inline]
    fn cost(&self, query: u32, point: u32, square: f64) -> f64 {
        self.means.sizes.cost(self.rank(query), self.rank(point), square)
    }

    #[inline]
    fn reach(&self, query: u32, cost: f64) -> f64 {
        self.means.sizes.reach(self.rank(query), cost)
    }

    #[inline]
    fn rank(&self, point: u32) -> u32 {
        self.clusters[point as usize]
    }

    fn take(&self, query: u32, best: &[Neighbor], _: f64) {
        let (cluster, Means { lists, floors, .. }) = (self.rank(query), self.means);
        lists.set(cluster, best.iter().map(|&one| Neighbor { point: self.rank(one.point), ..one }));
        floors[cluster as usize].store(lists.floor(cluster));
    }
}
