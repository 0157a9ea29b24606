//! The minimum spanning tree under mutual reachability, by Borůvka's rounds (1926).
//!
//! An edge costs the greatest of its length and the core distances of its ends. In each round every
//! component takes its cheapest edge to another. Most come from the lists of nearest points, and a
//! point is searched for only if it may still have a cheaper one. Equal costs are ordered by the
//! ends, so that there is only one such tree, whatever the threads do.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::atomic::AtomicCell;

use super::NO_POINT;
use super::nearest::{Neighbor, Ranking};
use super::{Cores, Edge, Queries, Search, Space, UnionFind, cells_of};
use crate::base::parallel;
use crate::data::Matrix;
use crate::{Error, Result};

/// The points in one task.
const TASK: usize = 1 << 13;

impl Search<'_> {
    /// The edges, with their reduced costs, in no fixed order.
    pub fn spanning_tree(&self, cores: &Cores) -> Result<Vec<Edge>> {
        self.check_symmetry()?;
        let n_points = self.n_points();
        let (mut sets, mut edges) = (UnionFind::new(n_points), Vec::with_capacity(n_points));
        let floor = |point: usize| cores.distances[point].max(cores.lists.floor(point as u32));
        let mut offers = Offers {
            cores: &cores.distances,
            roots: Vec::new(),
            floors: (0..n_points).map(floor).map(AtomicCell::new).collect(),
            costs: cells_of(f64::INFINITY, n_points),
            targets: cells_of(NO_POINT, n_points),
            least: (0..n_points).map(|_| AtomicU64::new(f64::INFINITY.to_bits())).collect(),
        };
        // The points whose lists may still lead out of their component.
        let mut has_list = vec![true; n_points];
        let mut winners = vec![(NO_POINT, NO_POINT); n_points];
        while edges.len() + 1 < n_points {
            self.run.report("joining", edges.len(), n_points - 1, None);
            offers.roots = sets.roots();
            parallel::map(self.run, 20 * n_points, has_list.chunks_mut(TASK), |task, has_list| {
                let points = (task * TASK) as u32..;
                points
                    .zip(has_list)
                    .for_each(|(point, has_list)| offers.renew(point, cores, has_list));
                Ok(())
            })?;
            let open =
                Vec::from_iter((0..n_points as u32).filter(|&point| offers.may_improve(point)));
            if !open.is_empty() {
                let tags = self.index.tags(offers.roots.clone());
                // A few points from all over set a limit for the rest, which spares long searches.
                let scouts = Vec::from_iter(
                    open.iter()
                        .copied()
                        .step_by(64)
                        .filter(|&point| offers.limit(point) == f64::INFINITY),
                );
                self.best(Queries::points(&scouts).ignoring(&tags), 1, &offers)?;
                self.best(Queries::points(&open).ignoring(&tags), 1, &offers)?;
            }

            let before = edges.len();
            offers.choose(&mut winners);
            for (root, winner) in
                winners.iter_mut().enumerate().filter(|(_, winner)| winner.0 != NO_POINT)
            {
                let (a, b) = std::mem::replace(winner, (NO_POINT, NO_POINT));
                let height =
                    std::mem::replace(offers.least[root].get_mut(), f64::INFINITY.to_bits());
                edges.extend(sets.join(a, b).then_some(Edge {
                    height: f64::from_bits(height),
                    a,
                    b,
                }));
            }
            if edges.len() == before {
                return Err(Error::Data(format!(
                    "the stored distances leave {} parts that no chain of neighbours joins, or rows \
                     with too few neighbours; store more of them",
                    n_points - before
                )));
            }
        }
        Ok(edges)
    }

    /// Refuses precomputed distances that depend on the direction.
    pub fn check_symmetry(&self) -> Result<()> {
        let Space::Precomputed(matrix) = self.space else { return Ok(()) };
        let mirror = |row: usize, column: usize| match matrix {
            Matrix::Dense(rows) => rows.cell(column, row),
            Matrix::Sparse(matrix) => matrix.get(column, row).unwrap_or(f64::INFINITY),
        };
        for row in 0..self.space.n_rows() {
            self.run.check()?;
            let mut odd = None;
            self.space.for_each_entry(row as u32, |column, value| {
                // Distances in `f32` differ by this much when they come from products.
                let is_odd = || (value - mirror(row, column)).abs() > 1e-4 * value.abs() + 1e-7;
                odd = odd.or(is_odd().then_some(column));
            });
            if let Some(column) = odd {
                return Err(Error::Data(format!(
                    "precomputed distances must be symmetric, but row {row}, column {column} \
                     differs from row {column}, column {row}"
                )));
            }
        }
        Ok(())
    }
}

/// The cheapest known edge from each point out of its component.
struct Offers<'a> {
    cores: &'a [f64],
    roots: Vec<u32>,
    /// By point: any edge that beats its offer costs at least this. If the offer is proven to be the
    /// best, it is the offer's cost, and the sign bit is set.
    floors: Vec<AtomicCell<f64>>,
    costs: Vec<AtomicCell<f64>>,
    targets: Vec<AtomicCell<u32>>,
    /// By root: the bits of the least cost on offer.
    least: Vec<AtomicU64>,
}

impl Offers<'_> {
    /// Replaces an offer that has come to lie inside the component.
    #[inline]
    fn renew(&self, point: u32, cores: &Cores, has_list: &mut bool) {
        let (at, root) = (point as usize, self.roots[point as usize]);
        let target = self.targets[at].load();
        if target != NO_POINT && self.roots[target as usize] != root {
            return self.lower_least(point, self.costs[at].load());
        } else if target == NO_POINT && !*has_list {
            return;
        }
        let mut best = Neighbor::NONE;
        for one in
            cores.lists.of(point).filter(|one| *has_list && self.roots[one.point as usize] != root)
        {
            let offer = Neighbor { cost: self.cost(point, one.point, one.cost), ..one };
            best = if offer < best { offer } else { best };
        }
        *has_list = best.point != NO_POINT;
        self.floors[at].store(self.floors[at].load().abs());
        self.offer(point, best);
    }

    #[inline]
    fn offer(&self, point: u32, best: Neighbor) {
        self.costs[point as usize].store(best.cost);
        self.targets[point as usize].store(best.point);
        self.lower_least(point, best.cost);
    }

    #[inline]
    fn lower_least(&self, point: u32, cost: f64) {
        let least = &self.least[self.roots[point as usize] as usize];
        if cost.to_bits() < least.load(Relaxed) {
            least.fetch_min(cost.to_bits(), Relaxed);
        }
    }

    #[inline]
    fn may_improve(&self, point: u32) -> bool {
        let floor = self.floors[point as usize].load();
        floor.is_sign_positive() && floor <= self.limit(point) && floor < f64::INFINITY
    }

    /// Writes, by root, the ends of the component's cheapest edge.
    fn choose(&self, winners: &mut [(u32, u32)]) {
        for (point, (cost, target)) in (0..).zip(self.costs.iter().zip(&self.targets)) {
            let (cost, target) = (cost.load(), target.load());
            if cost == self.limit(point) && cost < f64::INFINITY {
                let winner = &mut winners[self.roots[point as usize] as usize];
                *winner = (point.min(target), point.max(target)).min(*winner);
            }
        }
    }
}

impl Ranking for Offers<'_> {
    #[inline]
    fn limit(&self, query: u32) -> f64 {
        f64::from_bits(self.least[self.roots[query as usize] as usize].load(Relaxed))
    }

    #[inline]
    fn cost(&self, query: u32, point: u32, reduced: f64) -> f64 {
        reduced.max(self.cores[query as usize]).max(self.cores[point as usize])
    }

    #[inline]
    fn reach(&self, query: u32, cost: f64) -> f64 {
        if self.floors[query as usize].load().abs() > cost { super::index::DONE } else { cost }
    }

    fn take(&self, query: u32, best: &[Neighbor], limit: f64) {
        let floor = &self.floors[query as usize];
        match best.first() {
            Some(&best) => {
                floor.store(-best.cost);
                self.offer(query, best);
            }
            None if floor.load().is_sign_positive() => {
                floor.store(floor.load().max(limit.next_up()))
            }
            None => {}
        }
    }
}
