//! Eager swapping of medoids, after FasterPAM (Schubert and Rousseeuw, 2021).
//!
//! The paper weighs one candidate at a time. Here a few hundred are screened at once against the
//! same medoids, and the most promising of each cluster are then weighed again and swapped in turn.

use std::ops::Range;

use klump_kernels::{Isa, Rows, Served, swap_changes};

use super::thresholds::LEAST_GAIN;
use crate::base::{Random, parallel};
use crate::result::predictors::{DISTANCES, check_precomputed};
use crate::sample::stratified;
use crate::{Result, Run};

/// The candidates of one task.
const PANEL: usize = 256;

/// What it costs each row to be served by each column.
#[derive(Clone, Copy)]
pub(super) struct CostMatrix<'a> {
    pub cells: Rows<'a>,
    /// Whether klump computed it, so that it is symmetric and sound. Otherwise it is checked as it
    /// is read.
    pub is_measured: bool,
}

impl CostMatrix<'_> {
    fn column(&self, column: usize) -> Result<Vec<f64>> {
        if self.is_measured {
            return Ok(self.cells.gather([column]));
        }
        let costs =
            Vec::from_iter((0..self.cells.n_rows()).map(|row| self.cells.cell(row, column)));
        match costs.iter().position(|cost| !DISTANCES.contains(cost)) {
            Some(row) => check_precomputed((row, column), costs[row], false).map(|()| costs),
            None => Ok(costs),
        }
    }
}

pub(super) struct Swaps<'a> {
    square: CostMatrix<'a>,
    medoids: Vec<usize>,
    is_medoid: Vec<bool>,
    /// The column of each medoid.
    columns: Vec<Vec<f64>>,
    served: Vec<Served>,
    isa: Isa,
    run: &'a Run,
}

/// What a candidate would change the cost by: if it were added, and in its best swap.
#[derive(Clone, Copy)]
struct SwapGain {
    candidate: usize,
    added: f64,
    swapped: f64,
}

fn offer(served: &mut Served, medoid: usize, cost: f64) {
    if cost < served.first {
        *served = Served { first: cost, second: served.first, medoid: medoid as u32, ..*served };
    } else {
        served.second = served.second.min(cost);
    }
}

fn unserved(weight: f64) -> Served {
    Served { first: f64::INFINITY, second: f64::INFINITY, weight, medoid: 0 }
}

impl<'a> Swaps<'a> {
    /// With no medoids yet. A row without weight never becomes one.
    pub fn new(square: CostMatrix<'a>, weights: &[f64], run: &'a Run) -> Result<Self> {
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        // Keeps sums in range without changing the cost of ordinary weights.
        let unit = if heaviest > 1e9 { heaviest } else { 1.0 };
        Ok(Self {
            square,
            medoids: Vec::new(),
            is_medoid: vec![false; weights.len()],
            columns: Vec::new(),
            served: weights.iter().map(|weight| unserved(weight / unit)).collect(),
            isa: run.isa()?,
            run,
        })
    }

    pub fn medoids(&self) -> &[usize] {
        &self.medoids
    }

    pub fn labels(&self) -> Vec<u32> {
        self.served.iter().map(|served| served.medoid).collect()
    }

    pub fn cost(&self) -> f64 {
        self.served.iter().map(|served| served.weight * served.first).sum()
    }

    pub fn add(&mut self, point: usize) -> Result<()> {
        let (column, medoid) = (self.square.column(point)?, self.medoids.len());
        self.served.iter_mut().zip(&column).for_each(|(served, &cost)| offer(served, medoid, cost));
        self.medoids.push(point);
        self.is_medoid[point] = true;
        self.columns.push(column);
        self.run.check()
    }

    /// Whether a point can serve any row better than the medoids do, which their duplicates cannot.
    fn is_eligible(&self, point: usize) -> bool {
        let Served { weight, first, .. } = self.served[point];
        weight > 0.0 && first > 0.0 && !self.is_medoid[point]
    }

    /// Draws medoids by weight or, `by_cost`, as k-means++ does, until there are `count` or no
    /// eligible point is left.
    pub fn seed(&mut self, count: usize, by_cost: bool, random: &mut Random) -> Result<()> {
        while self.medoids.len() < count {
            let by_cost = by_cost && !self.medoids.is_empty();
            let mass = |(point, served): (usize, &Served)| match self.is_eligible(point) {
                true => served.weight * if by_cost { served.first } else { 1.0 },
                false => 0.0,
            };
            let masses: Vec<f64> = self.served.iter().enumerate().map(mass).collect();
            let drawn = stratified(&masses, 1, random).0.first().map(|&(point, _)| point);
            match drawn.or_else(|| (0..masses.len()).find(|&point| self.is_eligible(point))) {
                Some(point) => self.add(point)?,
                None => break,
            }
        }
        Ok(())
    }

    /// Adds the medoid that gains most, if any point is eligible. The first is merely the first.
    pub fn add_best(&mut self) -> Result<bool> {
        let best = match self.medoids.is_empty() {
            true => (0..self.served.len()).find(|&point| self.is_eligible(point)),
            false => (self.screen(self.panels())?.into_iter())
                .min_by(|a, b| a.added.total_cmp(&b.added))
                .map(|prospect| prospect.candidate),
        };
        best.map_or(Ok(false), |point| self.add(point).map(|()| true))
    }

    /// Swaps until no candidate gains, or for `max_passes` over them. Returns the passes, if it
    /// got that far.
    pub fn settle(&mut self, max_passes: usize) -> Result<Option<usize>> {
        let panels = self.panels();
        let n_rounds = (panels.len() / 2).clamp(1, 24);
        let mut idle = 0;
        for turn in 0..max_passes.saturating_mul(n_rounds) {
            // Panels from all over, since sorted rows would offer the same cluster together.
            let round = panels.iter().skip(turn % n_rounds).step_by(n_rounds).cloned().collect();
            let least = -LEAST_GAIN * self.cost().abs();
            let mut prospects = self.screen(round)?;
            prospects.retain(|prospect| prospect.swapped < least);
            prospects.sort_by(|a, b| a.swapped.total_cmp(&b.swapped));
            let mut has_offered = vec![false; self.medoids.len()];
            prospects.retain(|prospect| {
                let cluster = self.served[prospect.candidate].medoid as usize;
                !std::mem::replace(&mut has_offered[cluster], true)
            });
            idle += 1;
            for SwapGain { candidate, .. } in prospects {
                idle = if self.try_swap(candidate, least)? { 0 } else { idle };
            }
            if idle == n_rounds {
                return Ok(Some(turn / n_rounds + 1));
            }
        }
        Ok(None)
    }

    fn panels(&self) -> Vec<Range<usize>> {
        let n = self.served.len();
        let width = n.div_ceil(8).next_multiple_of(32).min(PANEL);
        (0..n).step_by(width).map(|first| first..n.min(first + width)).collect()
    }

    /// The prospects of the eligible candidates in these panels.
    fn screen(&self, panels: Vec<Range<usize>>) -> Result<Vec<SwapGain>> {
        let cycles = panels.iter().map(Range::len).sum::<usize>() * self.served.len() / 2;
        let (low, high) =
            if self.square.is_measured { (0.0, f64::INFINITY) } else { DISTANCES.into_inner() };
        let prospects = parallel::map(self.run, cycles, panels, |_, panel| {
            let width = panel.len();
            let (mut added, mut removed) =
                (vec![0.0; width], vec![0.0; self.medoids.len() * width]);
            let costs = (&self.square.cells, [low, high]);
            if !swap_changes(self.isa, costs, panel.clone(), &self.served, &mut added, &mut removed)
            {
                panel.clone().try_for_each(|column| self.square.column(column).map(drop))?;
            }
            let (least, others) = removed.split_at_mut(width);
            for losses in others.chunks(width) {
                least.iter_mut().zip(losses).for_each(|(least, &loss)| *least = loss.min(*least));
            }
            let each = panel.zip(added).zip(least);
            let each = each.map(|((candidate, added), loss)| SwapGain {
                candidate,
                added,
                swapped: added + *loss,
            });
            Ok(each.filter(|prospect| self.is_eligible(prospect.candidate)).collect::<Vec<_>>())
        })?;
        Ok(prospects.concat())
    }

    /// Makes the candidate's best swap, if that changes the cost by less than `least`.
    fn try_swap(&mut self, candidate: usize, least: f64) -> Result<bool> {
        self.run.check()?;
        let mut column = self.square.column(candidate)?;
        let (mut added, mut removed) = (0.0, vec![0.0; self.medoids.len()]);
        for (served, &cost) in self.served.iter().zip(&column) {
            let (gain, loss) = served.changes(cost);
            added += gain;
            removed[served.medoid as usize] += loss;
        }
        let best = removed.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((medoid, _)) = best.filter(|(_, loss)| added + loss < least) else {
            return Ok(false);
        };
        self.is_medoid[std::mem::replace(&mut self.medoids[medoid], candidate)] = false;
        self.is_medoid[candidate] = true;
        std::mem::swap(&mut self.columns[medoid], &mut column);
        for (point, (served, old)) in self.served.iter_mut().zip(column).enumerate() {
            if old > served.second {
                offer(served, medoid, self.columns[medoid][point]);
                continue;
            }
            *served = unserved(served.weight);
            self.columns.iter().enumerate().for_each(|(at, costs)| offer(served, at, costs[point]));
        }
        Ok(true)
    }
}
