//! Searches within a fixed reach. None of them stores the pairs, unless those are the result.

use crossbeam_utils::atomic::AtomicCell;
use klump_kernels::near::ABSENT;

use super::index::{DONE, Pair, Ruler, Visitor};
use super::nearest::Neighbor;
use super::{Queries, Search, UnionFind, cells_of, values_of};
use crate::Result;

/// The pairs that a point joins before the components are looked at again. A few go a long way
/// (Sutton, Ben-Nun and Barak, 2018), and then whole nodes can be skipped.
const JOINS_PER_ROUND: u32 = 3;

impl Search<'_> {
    /// Whether the points within `reach` of each point weigh `min_weight` or more.
    pub fn are_dense(&self, reach: f64, weights: &[f64], min_weight: f64) -> Result<Vec<bool>> {
        let min_weight = super::at_least(min_weight);
        let count =
            Count { reach, weights, min_weight, is_dense: cells_of(false, self.n_points()) };
        self.visit(Queries::points(&self.all_points()), &count)?;
        Ok(values_of(count.is_dense))
    }

    /// For each of the `included` points, the lowest that steps within `reach` among them lead to.
    /// The others get [`ABSENT`].
    pub fn components(&self, reach: f64, included: &[bool]) -> Result<Vec<u32>> {
        let mut sets = UnionFind::new(self.n_points());
        let mut open = self.all_points();
        open.retain(|&point| included[point as usize]);
        loop {
            let mut roots = sets.roots();
            roots
                .iter_mut()
                .zip(included)
                .for_each(|(root, &is_in)| *root = if is_in { *root } else { ABSENT });
            if open.is_empty() {
                return Ok(roots);
            }
            let join = Join { reach, sets: &sets, was_cut_short: cells_of(false, self.n_points()) };
            self.visit(Queries::points(&open).ignoring(&self.index.tags(roots)), &join)?;
            open.retain(|&point| join.was_cut_short[point as usize].load());
        }
    }

    /// Gives `take` the points within `reach` of each query, in no fixed order.
    pub fn within(
        &self,
        queries: Queries,
        reach: f64,
        take: &(dyn Fn(u32, &mut Vec<Neighbor>) + Sync),
    ) -> Result<()> {
        self.visit(queries, &Collect { reach, take })
    }
}

struct Count<'a> {
    reach: f64,
    weights: &'a [f64],
    min_weight: f64,
    is_dense: Vec<AtomicCell<bool>>,
}

impl Visitor for Count<'_> {
    type State = f64;

    fn begin(&self, _: u32, weight: &mut f64) -> f64 {
        *weight = 0.0;
        self.reach
    }

    #[inline(always)]
    fn visit(&self, weight: &mut f64, pair: Pair) -> f64 {
        if pair.is_within(self.reach) {
            *weight += self.weights[pair.point as usize];
        }
        if *weight >= self.min_weight { DONE } else { self.reach }
    }

    fn end(&self, query: u32, weight: &mut f64, _: &Ruler) {
        self.is_dense[query as usize].store(*weight >= self.min_weight);
    }
}

struct Join<'a> {
    reach: f64,
    sets: &'a UnionFind,
    was_cut_short: Vec<AtomicCell<bool>>,
}

impl Visitor for Join<'_> {
    type State = u32;

    fn begin(&self, _: u32, n_joined: &mut u32) -> f64 {
        *n_joined = 0;
        self.reach
    }

    #[inline(always)]
    fn visit(&self, n_joined: &mut u32, pair: Pair) -> f64 {
        let Pair { query, point, .. } = pair;
        if self.sets.root(query) == self.sets.root(point) {
            *n_joined += 1;
        } else if pair.is_within(self.reach) {
            self.sets.join(query, point);
            *n_joined += 1;
        }
        if *n_joined >= JOINS_PER_ROUND { DONE } else { self.reach }
    }

    fn end(&self, query: u32, n_joined: &mut u32, _: &Ruler) {
        self.was_cut_short[query as usize].store(*n_joined >= JOINS_PER_ROUND);
    }
}

struct Collect<'a> {
    reach: f64,
    take: &'a (dyn Fn(u32, &mut Vec<Neighbor>) + Sync),
}

impl Visitor for Collect<'_> {
    /// The points that are measured, and the others.
    type State = (Vec<Neighbor>, Vec<u32>);

    fn begin(&self, _: u32, _: &mut Self::State) -> f64 {
        self.reach
    }

    #[inline(always)]
    fn visit(&self, (found, doubtful): &mut Self::State, pair: Pair) -> f64 {
        match pair.lower == pair.upper {
            true => found.push(Neighbor { cost: pair.lower, point: pair.point }),
            false => doubtful.push(pair.point),
        }
        self.reach
    }

    fn end(&self, query: u32, (found, doubtful): &mut Self::State, ruler: &Ruler) {
        if !doubtful.is_empty() {
            let mut reduced = Vec::with_capacity(doubtful.len());
            ruler.measure(query, doubtful, &mut reduced);
            found.extend(
                doubtful.drain(..).zip(reduced).map(|(point, cost)| Neighbor { cost, point }),
            );
        }
        found.retain(|one| one.cost <= self.reach);
        (self.take)(query, found);
        found.clear();
    }
}
