//! The graph of the clusters. The arc from one to another costs what its cheapest row loses by moving.
//!
//! An arc lists only its cheapest rows, and has a floor under the cost of all others. So its cost is
//! always a lower bound, and the rows of a cluster are measured again only if a shortest path needs more.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use klump_kernels::{PricedCenters, Transfer, Transfers};

const NO_ROW: u32 = u32::MAX;

/// A row on an arc. The cheapest is the greatest, and so on top of a heap.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Offer {
    pub cost: f64,
    pub row: u32,
}

impl Eq for Offer {}

impl Ord for Offer {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.cost.partial_cmp(&self.cost).unwrap_or(Ordering::Equal).then(other.row.cmp(&self.row))
    }
}

impl PartialOrd for Offer {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Tables by tail and then by head. The node after the last cluster is the sink.
pub(super) struct Arcs {
    n_clusters: usize,
    pub width: usize,
    costs: Vec<f64>,
    floors: Vec<f64>,
    /// Rows that have left the cluster are dropped when they come to the top.
    offers: Vec<BinaryHeap<Offer>>,
    tops: Vec<u32>,
}

impl Arcs {
    /// The memory that a pair of clusters takes, with its floors in the scan.
    pub const BYTES: usize = 64;

    pub fn new(n_clusters: usize, stretches: Vec<Transfers>, labels: &[u32]) -> Self {
        let width = PricedCenters::width(n_clusters + 1);
        let len = (n_clusters + 1) * width;
        let arc = |one: &Transfer| labels[one.row as usize] as usize * width + one.to as usize;
        let mut counts = vec![0; len];
        stretches.iter().flat_map(|all| &all.listed).for_each(|one| counts[arc(one)] += 1);
        let mut offers = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
        let mut floors = vec![f64::INFINITY; len];
        for stretch in stretches {
            for one in &stretch.listed {
                offers[arc(one)].push(Offer { cost: one.cost, row: one.row });
            }
            let theirs = stretch.floors.chunks(PricedCenters::width(n_clusters));
            for (ours, theirs) in floors.chunks_mut(width).zip(theirs) {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = ours.min(*theirs));
            }
        }
        let offers = offers.into_iter().map(BinaryHeap::from).collect();
        let (costs, tops) = (floors.clone(), vec![NO_ROW; len]);
        let mut arcs = Self { n_clusters, width, costs, floors, offers, tops };
        (0..len).for_each(|arc| arcs.refresh(arc));
        arcs
    }

    /// The costs of the arcs from one node.
    pub fn costs_from(&self, tail: usize) -> &[f64] {
        &self.costs[tail * self.width..][..self.width]
    }

    /// Opens or closes an arc to or from the sink, which costs nothing.
    pub fn set_open(&mut self, tail: usize, head: usize, is_open: bool) {
        self.costs[tail * self.width + head] = if is_open { 0.0 } else { f64::INFINITY };
    }

    /// The cheapest row of an arc, unless it may be one that is not listed.
    pub fn cheapest(&self, tail: usize, head: usize) -> Option<Offer> {
        let arc = tail * self.width + head;
        self.offers[arc].peek().copied().filter(|top| top.cost <= self.floors[arc])
    }

    /// Lists the `count` cheapest of `all` rows of an arc.
    pub fn refill(&mut self, tail: usize, head: usize, mut all: Vec<Offer>, count: usize) {
        let arc = tail * self.width + head;
        self.floors[arc] = match count < all.len() {
            true => all.select_nth_unstable_by(count, |a, b| b.cmp(a)).1.cost,
            false => f64::INFINITY,
        };
        all.truncate(count);
        all.shrink_to_fit();
        self.offers[arc] = all.into();
        self.refresh(arc);
    }

    /// A row with these squared `distances` has come to `tail`.
    pub fn add(&mut self, tail: usize, row: u32, distances: &[f64]) {
        for (head, distance) in distances[..self.n_clusters].iter().enumerate() {
            let (arc, cost) = (tail * self.width + head, distance - distances[tail]);
            if cost < self.floors[arc] && head != tail {
                self.offers[arc].push(Offer { cost, row });
                self.refresh(arc);
            }
        }
    }

    /// A row has left `tail`, which still `holds` others.
    pub fn remove(&mut self, tail: usize, row: u32, holds: impl Fn(u32) -> bool) {
        let (mut arc, end) = (tail * self.width, tail * self.width + self.n_clusters);
        while let Some(skipped) = self.tops[arc..end].iter().position(|&top| top == row) {
            arc += skipped;
            while self.offers[arc].peek().is_some_and(|top| !holds(top.row)) {
                self.offers[arc].pop();
            }
            self.refresh(arc);
        }
    }

    fn refresh(&mut self, arc: usize) {
        let top = self.offers[arc].peek().copied();
        let Offer { cost, row } = top.unwrap_or(Offer { cost: f64::INFINITY, row: NO_ROW });
        (self.costs[arc], self.tops[arc]) = (cost.min(self.floors[arc]), row);
    }
}
