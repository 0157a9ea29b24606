//! Uncapacitated facility location, which is the objective of affinity propagation,
//! and the assignment that a set of exemplars gives.

use super::links::Links;
use crate::base::parallel;
use crate::{Result, Run};

/// Choose exemplars so that their penalties and the weighted costs of the other points are least.
#[derive(Clone)]
pub(super) struct FacilityLocation<'a> {
    pub links: &'a Links,
    pub weights: &'a [f64],
    pub penalties: Vec<f64>,
    pub run: &'a Run,
}

/// A set of exemplars, and how it serves each point.
#[derive(Clone)]
pub(super) struct Solution {
    /// Ascending.
    pub exemplars: Vec<usize>,
    pub points: Vec<NearestTwo>,
    /// Minus the net similarity.
    pub cost: f64,
}

#[derive(Clone, Copy)]
pub(super) struct NearestTwo {
    /// The point's exemplar, and what it pays: its penalty if that is itself.
    pub first: (usize, f64),
    /// The best other exemplar, and what it would pay there; infinity if it links to none.
    pub second: (usize, f64),
}

impl Solution {
    pub fn len(&self) -> usize {
        self.exemplars.len()
    }

    pub fn has(&self, point: usize) -> bool {
        self.points[point].first.0 == point
    }

    /// For each point, the place of its exemplar among the exemplars.
    pub fn labels(&self) -> Vec<usize> {
        let place = |nearest: &NearestTwo| self.exemplars.partition_point(|&e| e < nearest.first.0);
        self.points.iter().map(place).collect()
    }

    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.len()];
        self.labels().into_iter().enumerate().for_each(|(point, label)| members[label].push(point));
        members
    }
}

impl<'a> FacilityLocation<'a> {
    /// Refuses penalties and weights with which the messages could overflow.
    pub fn checked(
        links: &'a Links,
        weights: &'a [f64],
        penalties: Vec<f64>,
        run: &'a Run,
    ) -> Result<Self> {
        let largest = |values: &[f64]| {
            values.iter().filter(|v| v.is_finite()).fold(0.0, |most, value| value.abs().max(most))
        };
        // Cells are at most 1e130, and by the triangle inequality one row bounds all distances.
        let reach = largest(links.costs(0)).max(1.0) * weights.iter().sum::<f64>();
        match penalties.iter().map(|penalty| penalty.abs()).sum::<f64>() + reach < 1e280 {
            true => Ok(Self { links, weights, penalties, run }),
            false => Err(crate::Error::Data(
                "the total cost exceeds the range of f64; rescale the data or weights".into(),
            )),
        }
    }

    /// Gives each point its cheapest exemplar. One that links to none becomes an exemplar too.
    pub fn assign(&self, mut exemplars: Vec<usize>) -> Result<Solution> {
        let Self { links, run, .. } = *self;
        let mut is_exemplar = vec![false; links.len()];
        exemplars.iter().for_each(|&point| is_exemplar[point] = true);
        loop {
            exemplars = (0..links.len()).filter(|&point| is_exemplar[point]).collect();
            let cycles = links.n_links().min(2 * links.len() * exemplars.len());
            let blocks = parallel::map(run, cycles, links.blocks(), |_, points| {
                Ok(points
                    .map(|point| self.serve(point, &exemplars, &is_exemplar))
                    .collect::<Vec<_>>())
            })?;
            let points = blocks.concat();
            let cost: f64 = points.iter().map(|nearest| nearest.first.1).sum();
            let mut is_complete = true;
            for point in (0..links.len()).filter(|&point| points[point].first.0 == usize::MAX) {
                let mut is_linked = false;
                links.for_each(point, |to, cost| is_linked |= is_exemplar[to] && cost.is_finite());
                (is_exemplar[point], is_complete) = (!is_linked, false);
            }
            if is_complete {
                return Ok(Solution { exemplars, points, cost });
            }
        }
    }

    fn serve(&self, point: usize, exemplars: &[usize], is_exemplar: &[bool]) -> NearestTwo {
        let mut two = [(usize::MAX, f64::INFINITY); 2];
        let mut offer = |to: usize, cost: f64| {
            if cost < two[1].1 && to != point {
                two = if cost < two[0].1 { [(to, cost), two[0]] } else { [two[0], (to, cost)] };
            }
        };
        let costs = self.links.costs(point);
        match self.links.columns(point) {
            None => exemplars.iter().for_each(|&to| offer(to, costs[to])),
            Some(_) => self.links.for_each(point, |to, cost| {
                offer(to, if is_exemplar[to] { cost } else { f64::INFINITY });
            }),
        }
        let weighted = |(to, cost): (usize, f64)| match to {
            usize::MAX => (to, cost),
            _ => (to, cost * self.weights[point]),
        };
        let [first, second] = two.map(weighted);
        match is_exemplar[point] {
            true => NearestTwo { first: (point, self.penalties[point]), second: first },
            false => NearestTwo { first, second },
        }
    }

    /// Replaces each exemplar by the member that serves its cluster best, and assigns again.
    pub fn refine(&self, solution: &Solution) -> Result<Solution> {
        let clusters = solution.members();
        let cycles = clusters.iter().map(|members| members.len().pow(2)).sum();
        let clusters = clusters.into_iter().zip(&solution.exemplars);
        let best = parallel::map(self.run, cycles, clusters, |_, (members, &exemplar)| {
            Ok(self.cheapest(&members)?.unwrap_or(exemplar))
        })?;
        if best == solution.exemplars { Ok(solution.clone()) } else { self.assign(best) }
    }

    /// Refines until the cost stops falling, for at most `max_rounds`. Also returns the rounds
    /// taken, if it did stop.
    pub fn settle(
        &self,
        mut solution: Solution,
        max_rounds: usize,
    ) -> Result<(Solution, Option<usize>)> {
        for round in 1..=max_rounds {
            let refined = self.refine(&solution)?;
            if refined.cost >= solution.cost {
                return Ok((solution, Some(round)));
            }
            solution = refined;
        }
        Ok((solution, None))
    }

    /// The member that would serve all `members` at the least cost, if any links to them all.
    pub fn cheapest(&self, members: &[usize]) -> Result<Option<usize>> {
        let mut totals: Vec<(usize, f64)> =
            members.iter().map(|&at| (at, self.penalties[at])).collect();
        for (turn, &point) in members.iter().enumerate() {
            if turn % 256 == 255 {
                self.run.check()?;
            }
            let (costs, weight) = (self.links.costs(point), self.weights[point]);
            if self.links.columns(point).is_none() {
                // The diagonal is zero, so a candidate adds nothing to its own total.
                totals.iter_mut().for_each(|(to, total)| *total += weight * costs[*to]);
                continue;
            }
            totals.retain_mut(|(to, total)| {
                *total += if *to == point { 0.0 } else { weight * self.links.cost(point, *to) };
                total.is_finite()
            });
        }
        let linked = totals.into_iter().filter(|(_, total)| total.is_finite());
        Ok(linked.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(point, _)| point))
    }
}
