//! The cheapest assignment within the limits, by successive shortest paths among the clusters.
//!
//! Each row is always in a cluster for which its squared distance plus the price is least. Each
//! cluster owes the sink a quota within its limits: the greatest if its price is above the sink's,
//! and the least if below. Rows move along shortest paths from a node with too much to one with too
//! little, and the prices rise so that all this stays true. When every quota is met, the prices prove
//! that no assignment is cheaper (Ahuja, Magnanti and Orlin, *Network Flows*, section 9.7).

use std::collections::VecDeque;

use klump_kernels::{Isa, PathSearch, PricedCenters, squared_distances};

use super::arcs::{Arcs, Offer};
use super::holdings::Holdings;
use super::scan::{Prices, Problem, Scan};
use super::thresholds::{LEAST_REFILL, MARGIN, REFILL_SHARE};
use crate::{Error, Result};

/// An assignment, and the graph on which it is improved.
pub(super) struct Transport<'a> {
    problem: Problem<'a>,
    isa: Isa,
    packed: PricedCenters,
    holdings: Holdings<'a>,
    arcs: Arcs,
    sink: usize,
    /// By node.
    prices: Vec<f64>,
    excess: Vec<i64>,
    quotas: Vec<i64>,
    cost: f64,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    search: PathSearch,
    settled: Vec<(usize, f64)>,
    /// The tail and head of each arc, and its row unless it touches the sink.
    path: Vec<(usize, usize, Option<Offer>)>,
    cells: Vec<f64>,
    distances: Vec<f64>,
}

impl<'a> Transport<'a> {
    /// Starts from `prices`, and leaves there those of the solution.
    pub fn solve(problem: Problem<'a>, prices: &mut Prices) -> Result<Self> {
        let mut transport = Self::start(problem, prices)?;
        // Taking turns keeps one source from filling its neighbours' neighbours, which they must undo.
        let mut sources = VecDeque::from_iter(0..=transport.sink);
        while let Some(source) = sources.pop_front() {
            if transport.excess[source] > 0 {
                problem.run.check()?;
                let target = transport.search(source)?;
                transport.augment(source, target);
                sources.push_back(source);
            }
        }
        let zero = transport.prices[transport.sink];
        transport.prices.iter_mut().for_each(|price| *price -= zero);
        prices.values.copy_from_slice(&transport.prices[..transport.sink]);
        Ok(transport)
    }

    fn start(problem: Problem<'a>, prices: &mut Prices) -> Result<Self> {
        let (capacities, sink) = (problem.capacities, problem.n_clusters());
        let packed = PricedCenters::new(problem.centers, problem.rows.n_cols());
        let Scan { labels, loads, cost, transfers } = problem.scan(&packed, prices)?;
        let quota = |cluster: usize| match prices.values[cluster] {
            price if price > 0.0 => capacities.max[cluster],
            price if price < 0.0 => capacities.min[cluster],
            _ => loads[cluster].clamp(capacities.min[cluster], capacities.max[cluster]),
        };
        let quotas = Vec::from_iter((0..sink).map(quota));
        let mut excess =
            Vec::from_iter(loads.iter().zip(&quotas).map(|(load, quota)| load - quota));
        excess.push(quotas.iter().sum::<i64>() - capacities.total);
        let arcs = Arcs::new(sink, transfers, &labels);
        let mut prices = prices.values.clone();
        prices.resize(arcs.width, 0.0);
        let (isa, holdings) = (problem.run.isa()?, Holdings::new(labels, capacities));
        let scratch =
            Scratch { distances: vec![0.0; PricedCenters::width(sink)], ..Scratch::default() };
        let mut transport = Self {
            problem,
            isa,
            packed,
            holdings,
            arcs,
            sink,
            prices,
            excess,
            quotas,
            cost,
            scratch,
        };
        (0..sink).for_each(|cluster| transport.change_quota(cluster, 0));
        Ok(transport)
    }

    /// The mean squared distance of the load from its centres.
    pub fn mean_cost(&self) -> f64 {
        self.cost / self.problem.capacities.total as f64
    }

    pub fn into_labels(self) -> Vec<u32> {
        self.holdings.into_labels()
    }

    /// Prices at which each row strictly prefers its own cluster, unless equal rows were parted.
    /// The solution's own leave a row undecided at the end of each path.
    pub fn strict_prices(&self) -> Vec<f64> {
        let (mut prices, typical) = (self.prices[..self.sink].to_vec(), self.mean_cost());
        let mut is_raised = vec![!self.holdings.is_divided(); self.sink];
        for _ in 0..self.sink {
            for tail in 0..self.sink {
                if !std::mem::take(&mut is_raised[tail]) {
                    continue;
                }
                for (head, cost) in self.arcs.costs_from(tail)[..self.sink].iter().enumerate() {
                    let margin = MARGIN * (typical + prices[tail].abs() + cost.abs());
                    let least = prices[tail] - cost + margin;
                    if cost.is_finite() && prices[head] < least {
                        (prices[head], is_raised[head]) = (least, true);
                    }
                }
            }
        }
        prices
    }

    /// Finds the nearest node that has too little, and raises the prices until the way there is free.
    fn search(&mut self, source: usize) -> Result<usize> {
        let Scratch { search, settled, .. } = &mut self.scratch;
        search.restart(&self.prices);
        settled.clear();
        let (mut node, mut distance) = (source, 0.0);
        while self.excess[node] >= 0 {
            settled.push((node, distance));
            (node, distance) = search.settle(self.isa, node, distance, self.arcs.costs_from(node));
            if !distance.is_finite() {
                return Err(Error::Parameter("no assignment meets the limits; widen them".into()));
            }
        }
        settled.iter().for_each(|&(nearer, own)| self.prices[nearer] += distance - own);
        Ok(node)
    }

    /// Moves as much as the path that was found can carry. If an arc of it has run out of listed
    /// rows, that is refilled instead, and the path may no longer be the shortest.
    fn augment(&mut self, source: usize, target: usize) {
        let (capacities, mut path) =
            (self.problem.capacities, std::mem::take(&mut self.scratch.path));
        let (mut head, mut amount) = (target, self.excess[source].min(-self.excess[target]));
        while head != source {
            let tail = self.scratch.search.parent(head);
            let offer = self.arcs.cheapest(tail, head);
            amount = amount.min(match offer {
                Some(offer) => self.holdings.amount(offer.row, tail),
                None if head == self.sink => capacities.max[tail] - self.quotas[tail],
                None if tail == self.sink => self.quotas[head] - capacities.min[head],
                None => {
                    self.refill(tail, head);
                    0
                }
            });
            path.push((tail, head, offer));
            head = tail;
        }
        for (tail, head, offer) in path.drain(..).filter(|_| amount > 0) {
            match offer {
                Some(offer) => self.transfer(offer, (tail, head), amount),
                None if head == self.sink => self.change_quota(tail, amount),
                None => self.change_quota(head, -amount),
            }
        }
        self.excess[source] -= amount;
        self.excess[target] += amount;
        self.scratch.path = path;
    }

    fn change_quota(&mut self, cluster: usize, change: i64) {
        self.quotas[cluster] += change;
        let (quota, capacities) = (self.quotas[cluster], self.problem.capacities);
        self.arcs.set_open(cluster, self.sink, quota < capacities.max[cluster]);
        self.arcs.set_open(self.sink, cluster, quota > capacities.min[cluster]);
    }

    fn transfer(&mut self, Offer { cost, row }: Offer, (from, to): (usize, usize), amount: i64) {
        if self.holdings.amount(row, to) == 0 {
            let Scratch { cells, distances, .. } = &mut self.scratch;
            self.packed.costs(self.isa, (&self.problem.rows, row as usize), cells, distances);
            self.arcs.add(to, row, distances);
        }
        self.holdings.transfer(row, (from, to), amount);
        if self.holdings.amount(row, from) == 0 {
            self.arcs.remove(from, row, |row| self.holdings.amount(row, from) > 0);
        }
        self.cost += amount as f64 * cost;
    }

    fn refill(&mut self, tail: usize, head: usize) {
        let (Problem { rows, centers, run, .. }, members) =
            (self.problem, self.holdings.members(tail));
        let [own, other] = [tail, head].map(|cluster| {
            let mut distances = Vec::with_capacity(members.len());
            let center = &centers[cluster * rows.n_cols()..][..rows.n_cols()];
            squared_distances(self.isa, &rows, &members, center, &mut distances);
            distances
        });
        run.count_distances(2 * members.len());
        let offer = |(at, &row): (usize, &u32)| Offer { cost: other[at] - own[at], row };
        let count = LEAST_REFILL.max(members.len() / REFILL_SHARE);
        self.arcs.refill(tail, head, members.iter().enumerate().map(offer).collect(), count);
    }
}
