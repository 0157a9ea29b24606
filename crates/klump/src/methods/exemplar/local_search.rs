//! Local search by adding and dropping exemplars, where messages leave a tie or the wrong number.
//!
//! Each round makes many changes at once, but only such as share no point, so that their gains add.

use super::facility::{FacilityLocation, Solution};
use super::thresholds::MAX_REFINEMENTS;
use crate::Result;
use crate::base::parallel;

/// A point, and what the cost falls by if it is added or dropped.
type Move = (usize, f64);

impl FacilityLocation<'_> {
    /// Adds and drops exemplars while that gains more than the `threshold` of the point.
    pub(super) fn improve(
        &self,
        mut solution: Solution,
        threshold: impl Fn(usize) -> f64,
    ) -> Result<Solution> {
        let pays = |&(point, gain): &Move| gain > threshold(point);
        loop {
            let mut moves = self.drops(&solution, pays);
            if moves.is_empty() {
                moves = self.additions(&solution, |point| threshold(point).is_finite(), pays)?;
            }
            if moves.is_empty() {
                return Ok(solution);
            }
            let moved = self.moved(&solution, &moves)?;
            // Rounding can promise a gain that is not there.
            if moved.cost >= solution.cost {
                return Ok(solution);
            }
            solution = moved;
        }
    }

    /// Comes as close to `count` exemplars as the links allow, by the cheapest changes.
    pub(super) fn resize(&self, mut solution: Solution, count: usize) -> Result<Solution> {
        loop {
            let mut moves = match solution.len().cmp(&count) {
                std::cmp::Ordering::Greater => self.drops(&solution, |_| true),
                std::cmp::Ordering::Less => self.additions(&solution, |_| true, |_| true)?,
                std::cmp::Ordering::Equal => Vec::new(),
            };
            // Later moves of a round are worse, and those that they crowded out may be better.
            moves.truncate(solution.len().abs_diff(count).div_ceil(3).min(moves.len().div_ceil(2)));
            if moves.is_empty() {
                return Ok(self.settle(solution, MAX_REFINEMENTS)?.0);
            }
            solution = self.moved(&solution, &moves)?;
        }
    }

    fn moved(&self, solution: &Solution, moves: &[usize]) -> Result<Solution> {
        let mut is_exemplar: Vec<bool> =
            (0..self.links.len()).map(|point| solution.has(point)).collect();
        moves.iter().for_each(|&point| is_exemplar[point] ^= true);
        self.refine(&self.assign((0..is_exemplar.len()).filter(|&at| is_exemplar[at]).collect())?)
    }

    /// Exemplars that can all be dropped together, the most gainful first.
    fn drops(&self, solution: &Solution, is_wanted: impl Fn(&Move) -> bool) -> Vec<usize> {
        let members = solution.members();
        let gain = |members: &[usize]| {
            members
                .iter()
                .map(|&point| solution.points[point].first.1 - solution.points[point].second.1)
                .sum()
        };
        let mut moves: Vec<(Move, &[usize])> = (solution.exemplars.iter().zip(&members))
            .map(|(&point, members)| ((point, gain(members)), &members[..]))
            .filter(|(change, _)| change.1 > f64::NEG_INFINITY && is_wanted(change))
            .collect();
        moves.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        let (mut is_dropped, mut is_needed) =
            (vec![false; self.links.len()], vec![false; self.links.len()]);
        moves.retain(|&((point, _), members)| {
            let heirs = || members.iter().map(|&member| solution.points[member].second.0);
            if !is_needed[point] && heirs().all(|heir| !is_dropped[heir]) {
                is_dropped[point] = true;
                heirs().for_each(|heir| is_needed[heir] = true);
            }
            is_dropped[point]
        });
        moves.into_iter().map(|((point, _), _)| point).collect()
    }

    /// Points that can all be added together, the most gainful first.
    fn additions(
        &self,
        solution: &Solution,
        may_join: impl Fn(usize) -> bool,
        is_wanted: impl Fn(&Move) -> bool,
    ) -> Result<Vec<usize>> {
        let (links, n) = (self.links, self.links.len());
        let candidates: Vec<usize> =
            (0..n).filter(|&at| !solution.has(at) && may_join(at)).collect();
        let followers =
            |points: std::ops::Range<usize>| points.filter(|&point| !solution.has(point));
        // Calls `visit` with each of `among` that the point would rather follow, and its gain.
        let better_offers = |point: usize, among: &[usize], visit: &mut dyn FnMut(usize, f64)| {
            let (paid, weight) = (solution.points[point].first.1, self.weights[point]);
            let mut offer = |to: usize, cost: f64| {
                if weight * cost < paid && to != point {
                    visit(to, paid - weight * cost);
                }
            };
            let costs = links.costs(point);
            match links.columns(point) {
                None => among.iter().for_each(|&to| offer(to, costs[to])),
                Some(_) => links.for_each(point, offer),
            }
        };
        let cycles = links.n_links().min(n * candidates.len());
        let blocks = parallel::map(self.run, cycles, links.blocks(), |_, points| {
            let mut gains = vec![0.0; n];
            followers(points).for_each(|point| {
                better_offers(point, &candidates, &mut |to, gain| gains[to] += gain);
            });
            Ok(gains)
        })?;
        let gain = |point: usize| {
            let own = solution.points[point].first.1 - self.penalties[point];
            (point, own + blocks.iter().map(|gains| gains[point]).sum::<f64>())
        };
        let mut moves: Vec<Move> = candidates.into_iter().map(gain).filter(is_wanted).collect();
        moves.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut points: Vec<usize> = moves.into_iter().map(|(point, _)| point).collect();

        // Of the candidates that want the same point, only the best stays.
        let (mut ranks, mut is_beaten) = (vec![usize::MAX; n], vec![false; n]);
        points.iter().enumerate().for_each(|(rank, &point)| ranks[point] = rank);
        for point in followers(0..n) {
            self.run.check()?;
            let mut best = point;
            better_offers(point, &points, &mut |to, _| {
                let loser =
                    if ranks[to] < ranks[best] { std::mem::replace(&mut best, to) } else { to };
                is_beaten[loser] = true;
            });
        }
        points.retain(|&point| !is_beaten[point]);
        Ok(points)
    }
}
