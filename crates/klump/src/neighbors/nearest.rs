//! The k best points for each query.
//!
//! Candidates are kept with their intervals, and only those that can still be among the best at the
//! end are measured.

use std::collections::BinaryHeap;
use std::sync::Mutex;

use crossbeam_utils::atomic::AtomicCell;

use super::NO_POINT;
use super::index::{Pair, Ruler, Visitor};
use super::thresholds::{RECALL, RECALL_SAMPLE};
use super::{Queries, Search, cells_of, values_of};
use crate::Result;

/// A point, with its reduced distance or other cost.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Neighbor {
    pub cost: f64,
    pub point: u32,
}

impl Neighbor {
    pub const NONE: Self = Self { cost: f64::INFINITY, point: NO_POINT };

    pub fn point(self) -> Option<u32> {
        (self.point != NO_POINT).then_some(self.point)
    }
}

/// Which points are best, and where they go. By default the nearest, and the lowest on a tie.
pub(crate) trait Ranking: Sync {
    /// No point that costs more is wanted.
    fn limit(&self, _query: u32) -> f64 {
        f64::INFINITY
    }

    /// It must not be negative, nor fall as the reduced distance grows.
    fn cost(&self, _query: u32, _point: u32, reduced: f64) -> f64 {
        reduced
    }

    /// No point beyond this reduced distance costs `cost` or less.
    fn reach(&self, _query: u32, cost: f64) -> f64 {
        cost
    }

    /// Decides between equal costs.
    fn rank(&self, point: u32) -> u32 {
        point
    }

    /// Takes the best, in order. If they are too few, no other costs `limit` or less.
    fn take(&self, query: u32, best: &[Neighbor], limit: f64);
}

/// The ranking by distance.
pub(crate) struct ByDistance<'a, F> {
    pub limit: f64,
    /// For each point, what decides between equal distances.
    pub ranks: Option<&'a [u32]>,
    pub take: F,
}

impl<F: Fn(u32, &[Neighbor]) + Sync> ByDistance<'_, F> {
    pub fn new(take: F) -> Self {
        Self { limit: f64::INFINITY, ranks: None, take }
    }
}

impl<F: Fn(u32, &[Neighbor]) + Sync> Ranking for ByDistance<'_, F> {
    fn limit(&self, _: u32) -> f64 {
        self.limit
    }

    fn rank(&self, point: u32) -> u32 {
        self.ranks.map_or(point, |ranks| ranks[point as usize])
    }

    fn take(&self, query: u32, best: &[Neighbor], _: f64) {
        (self.take)(query, best)
    }
}

impl Search<'_> {
    /// Gives the ranking the `count` best points of each query.
    pub fn best(&self, queries: Queries, count: usize, ranking: &impl Ranking) -> Result<()> {
        self.visit(queries, &Best { count: count.clamp(1, self.n_points().max(1)), ranking })
    }

    /// By the number of the query, its nearest point within `limit`.
    pub fn nearest_point(
        &self,
        queries: Queries,
        limit: f64,
        ranks: Option<&[u32]>,
    ) -> Result<Vec<Neighbor>> {
        let len = queries.ids.last().map_or(0, |&last| last as usize + 1);
        let (points, costs) = (cells_of(NO_POINT, len), cells_of(f64::INFINITY, len));
        let take = |query: u32, best: &[Neighbor]| {
            if let Some(nearest) = best.first() {
                points[query as usize].store(nearest.point);
                costs[query as usize].store(nearest.cost);
            }
        };
        self.best(queries, 1, &ByDistance { limit, ranks, take })?;
        let each = values_of(points).into_iter().zip(values_of(costs));
        Ok(each.map(|(point, cost)| Neighbor { cost, point }).collect())
    }

    /// Makes the search for `count` neighbours approximate, where that is faster. An exact search
    /// for a sample of the queries shows how far it must look to find nearly all.
    pub fn approximate<'q>(&self, queries: Queries<'q>, count: usize) -> Result<Queries<'q>> {
        let step = queries.ids.len() / RECALL_SAMPLE;
        if !self.has_cells() || step < 4 {
            return Ok(queries);
        }
        let ids = Vec::from_iter(queries.ids.iter().copied().step_by(step));
        let lists = Vec::from_iter(ids.iter().map(|_| Mutex::new(Vec::new())));
        let take = |query: u32, best: &[Neighbor]| {
            let list = &lists[ids.partition_point(|&id| id < query)];
            list.lock().unwrap_or_else(|never| never.into_inner()).extend_from_slice(best);
        };
        // No point beyond a plane is nearer than the plane, so this share misses none.
        let sample = Queries { ids: &ids, probe: Some(1.0), ..queries };
        self.best(sample, count, &ByDistance::new(take))?;
        let lists =
            Vec::from_iter(lists.into_iter().map(|list| list.into_inner().unwrap_or_default()));
        let points =
            Vec::from_iter(lists.iter().map(|list| list.iter().map(|one| one.point).collect()));
        let mut shares = Vec::new();
        for (list, planes) in
            lists.iter().zip(self.plane_distances(sample, &points)?.unwrap_or_default())
        {
            let reach = list.last().map_or(0.0, |farthest| farthest.cost.sqrt());
            // The query itself, or its copy, is found for nothing.
            let others = planes.iter().zip(list).filter(|(_, one)| one.cost > 0.0);
            shares.extend(others.map(|(plane, _)| plane / reach));
        }
        shares.sort_by(f64::total_cmp);
        let share = shares.get((RECALL * shares.len() as f64) as usize).unwrap_or(&1.0);
        Ok(Queries { probe: Some(share.clamp(1e-3, 1.0)), ..queries })
    }
}

struct Best<'a, R> {
    count: usize,
    ranking: &'a R,
}

#[derive(Default)]
struct Shortlist {
    /// The least upper bounds so far. The bits of numbers that are not negative order as they do.
    uppers: BinaryHeap<u64>,
    /// Each with its lower bound.
    candidates: Vec<Neighbor>,
    /// Those that are not yet measured, likewise.
    doubtful: Vec<Neighbor>,
    /// No point that costs more can be among the best.
    limit: f64,
    first_limit: f64,
    reach: f64,
}

impl<R: Ranking> Best<'_, R> {
    /// Leaves only the best, measured and in order.
    fn settle(&self, query: u32, list: &mut Shortlist, ruler: &Ruler) {
        let Shortlist { candidates, doubtful, limit, .. } = list;
        if !doubtful.is_empty() {
            let open = doubtful.drain(..).filter(|one| one.cost <= *limit);
            let points = Vec::from_iter(open.map(|one| one.point));
            let mut reduced = Vec::with_capacity(points.len());
            ruler.measure(query, &points, &mut reduced);
            let measured = |(point, reduced)| Neighbor {
                cost: self.ranking.cost(query, point, reduced),
                point,
            };
            candidates.extend(points.into_iter().zip(reduced).map(measured));
        }
        // Without a branch, which could not be predicted.
        let mut n_kept = 0;
        for at in 0..candidates.len() {
            candidates[n_kept] = candidates[at];
            n_kept += usize::from(candidates[at].cost <= *limit);
        }
        candidates.truncate(n_kept);
        candidates.sort_unstable_by(|a, b| {
            let ranks = || self.ranking.rank(a.point).cmp(&self.ranking.rank(b.point));
            a.cost.to_bits().cmp(&b.cost.to_bits()).then_with(ranks)
        });
        candidates.truncate(self.count);
    }

    /// Keeps the lists short, even among ties or wide intervals.
    #[cold]
    fn prune(&self, query: u32, list: &mut Shortlist, ruler: &Ruler) {
        list.doubtful.retain(|one| one.cost <= list.limit);
        list.candidates.retain(|one| one.cost <= list.limit);
        if list.candidates.len() + list.doubtful.len() > self.room() * 3 / 4 {
            self.settle(query, list, ruler);
            list.uppers.clear();
            list.uppers.extend(list.candidates.iter().map(|one| one.cost.to_bits()));
        }
    }

    fn room(&self) -> usize {
        4 * self.count + 96
    }
}

impl<R: Ranking> Visitor for Best<'_, R> {
    type State = Shortlist;

    #[inline]
    fn begin(&self, query: u32, list: &mut Shortlist) -> f64 {
        list.uppers.clear();
        list.candidates.clear();
        list.uppers.reserve(self.count);
        list.limit = self.ranking.limit(query);
        (list.first_limit, list.reach) = (list.limit, self.ranking.reach(query, list.limit));
        list.reach
    }

    #[inline(always)]
    fn visit(&self, list: &mut Shortlist, Pair { query, point, lower, upper, ruler }: Pair) -> f64 {
        let cost = self.ranking.cost(query, point, lower);
        if cost > list.limit {
            return list.reach;
        }
        let upper = self.ranking.cost(query, point, upper);
        let place = if cost == upper { &mut list.candidates } else { &mut list.doubtful };
        if place.capacity() == 0 {
            place.reserve(self.room() + 1);
        }
        place.push(Neighbor { cost, point });
        if list.uppers.len() < self.count {
            list.uppers.push(upper.to_bits());
        } else if let Some(mut worst) =
            list.uppers.peek_mut().filter(|worst| upper.to_bits() < **worst)
        {
            *worst = upper.to_bits();
        }
        if list.candidates.len() + list.doubtful.len() > self.room() {
            self.prune(query, list, ruler);
        }
        if let Some(&worst) = list.uppers.peek().filter(|_| list.uppers.len() == self.count) {
            list.limit = f64::from_bits(worst.min(list.limit.to_bits()));
            list.reach = self.ranking.reach(query, list.limit);
        }
        list.reach
    }

    #[inline]
    fn end(&self, query: u32, list: &mut Shortlist, ruler: &Ruler) {
        self.settle(query, list, ruler);
        self.ranking.take(query, &list.candidates, list.first_limit);
    }
}

/// The same number of neighbours for each point, which threads can write.
pub(crate) struct Lists {
    width: usize,
    points: Vec<AtomicCell<u32>>,
    costs: Vec<AtomicCell<f64>>,
}

impl Lists {
    pub fn new(n_lists: usize, width: usize) -> Self {
        let len = n_lists * width;
        Self { width, points: cells_of(NO_POINT, len), costs: cells_of(f64::INFINITY, len) }
    }

    pub fn len(&self) -> usize {
        self.points.len() / self.width
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Keeps as many as fit.
    #[inline]
    pub fn set(&self, list: u32, neighbors: impl Iterator<Item = Neighbor>) {
        let places = list as usize * self.width..(list as usize + 1) * self.width;
        for (place, one) in places.zip(neighbors.chain(std::iter::repeat(Neighbor::NONE))) {
            self.points[place].store(one.point);
            self.costs[place].store(one.cost);
        }
    }

    #[inline]
    pub fn of(&self, list: u32) -> impl Iterator<Item = Neighbor> + Clone {
        let places = list as usize * self.width..(list as usize + 1) * self.width;
        let each = self.points[places.clone()].iter().zip(&self.costs[places]);
        each.map(|(point, cost)| Neighbor { cost: cost.load(), point: point.load() })
            .take_while(|one| one.point != NO_POINT)
    }

    /// The cost of the last place of a list, which no other point is below.
    #[inline]
    pub fn floor(&self, list: u32) -> f64 {
        self.costs[(list as usize + 1) * self.width - 1].load()
    }

    /// All points and costs, row-major.
    pub fn into_parts(self) -> (Vec<u32>, Vec<f64>) {
        (values_of(self.points), values_of(self.costs))
    }
}
