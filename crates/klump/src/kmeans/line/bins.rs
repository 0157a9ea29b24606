//! Proves, without sorting, that most bins of a histogram hold no cut.
//!
//! Spread each bin's weight to its lowest and highest value, keeping its mean. A row's cost is its
//! square less a convex function, so spreading adds a constant to the inertia of any centres, less
//! something for each bin that they divide. Spread, the optimal cuts thus cost no more than any
//! that fall between bins. If every way to divide a bin costs more, its rows stay together.

use std::ops::Range;

use super::lagrangian::Prefixes;
use super::search::best_cuts;
use super::{Atom, Column, LIGHTEST, inertia};
use crate::base::parallel;
use crate::data::{MAX_MAGNITUDE, check_cells};
use crate::{Result, Run};

/// With fewer rows, sorting them all is as quick.
const BINNED_ROWS: usize = 1024;
const MAX_STRETCHES: usize = 8;
/// Far above the relative rounding error of a cost.
const DOUBT: f64 = 1e-9;

/// Unsorted atoms whose best cuts are those of the rows, and perhaps a guess at their price.
pub(super) fn atoms(
    column: &Column,
    n_clusters: usize,
    run: &Run,
) -> Result<(Vec<Atom>, Option<f64>)> {
    let n_rows = column.points.len();
    // About `k² / n_bins` of the rows stay in doubt, so this balances the two searches.
    let n_bins = (n_rows.isqrt() * n_clusters / 2).min(n_rows / 16);
    let n_bins = if n_rows < BINNED_ROWS { 1 } else { n_bins };
    let mut grid = Grid::over(column, n_bins, run)?;
    let mut bins = grid.fill(column, run)?;
    // Far outliers squeeze most rows into one bin, which then gets bins of its own.
    let total: f64 = bins.iter().map(|bin| bin.weight).sum();
    let crowded = bins.iter().position(|bin| bin.weight > total / 2.0 && bin.low < bin.high);
    if let Some(at) = crowded.filter(|_| n_bins > 1) {
        grid.zoom = Some((at, Scale::new(bins[at].low, bins[at].high, n_bins)));
        bins = grid.fill(column, run)?;
    }
    let (divisible, price) = divisible(&bins, n_clusters, run)?;

    let doubtful = parallel::map(run, 4 * n_rows, stretches(n_rows, n_bins), |_, rows| {
        let mut kept: Vec<Atom> = Vec::new();
        column.read(rows, run, |atoms| {
            kept.extend(atoms.iter().filter(|atom| divisible[grid.bin_of(atom.value)]));
        })?;
        Ok(kept)
    })?;
    let whole = bins.iter().zip(&divisible).filter(|&(bin, &open)| !open && bin.weight > 0.0);
    let mut atoms: Vec<Atom> = whole.map(|(bin, _)| bin.atom()).collect();
    atoms.reserve_exact(doubtful.iter().map(Vec::len).sum());
    doubtful.into_iter().for_each(|kept| atoms.extend(kept));
    Ok((atoms, price))
}

/// Whether each bin may hold an optimal cut, and the price of the best cuts between bins.
fn divisible(bins: &[Bin], n_clusters: usize, run: &Run) -> Result<(Vec<bool>, Option<f64>)> {
    let mut divisible: Vec<bool> = bins.iter().map(|bin| bin.low < bin.high).collect();
    let filled: Vec<usize> = (0..bins.len()).filter(|&bin| bins[bin].weight > 0.0).collect();
    if filled.len() <= n_clusters.saturating_mul(n_clusters) {
        return Ok((divisible, None));
    }
    let means: Vec<Atom> = filled.iter().map(|&bin| bins[bin].atom()).collect();
    let cuts = best_cuts(&means, n_clusters, None, run)?;

    let spread: Vec<Atom> = filled.iter().flat_map(|&bin| bins[bin].ends()).collect();
    let mirrored: Vec<Atom> =
        spread.iter().rev().map(|&atom| Atom { value: -atom.value, ..atom }).collect();
    let costs = parallel::map(run, 100 * spread.len(), [&spread, &mirrored], |_, atoms| {
        let mut prefixes = Prefixes::new(atoms);
        prefixes.solve(cuts.price, run).map(|()| prefixes.costs)
    })?;
    let edges: Vec<usize> = cuts.edges.iter().map(|edge| 2 * edge).collect();
    let enough = (inertia(&spread, &edges) + cuts.price * n_clusters as f64) * (1.0 + DOUBT);
    for (&bin, inside) in filled.iter().zip((1..).step_by(2)) {
        divisible[bin] &= costs[0][inside] + costs[1][spread.len() - inside] <= enough;
    }
    Ok((divisible, Some(cuts.price)))
}

/// The rows in tasks, each long enough to repay a histogram of its own.
fn stretches(n_rows: usize, n_bins: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (n_rows / (8 * n_bins).max(BINNED_ROWS)).clamp(1, MAX_STRETCHES);
    let len = n_rows.div_ceil(count);
    (0..n_rows).step_by(len).map(move |first| first..n_rows.min(first + len))
}

/// Bins of equal width.
#[derive(Clone, Copy)]
struct Scale {
    low: f64,
    high: f64,
    bins_per_unit: f64,
    n_bins: usize,
}

impl Scale {
    fn new(low: f64, high: f64, n_bins: usize) -> Self {
        Self { low, high, bins_per_unit: n_bins as f64 / (high - low), n_bins }
    }

    /// Never falls as the value rises, whatever the rounding.
    #[inline]
    fn bin_of(&self, value: f64) -> usize {
        (((value - self.low) * self.bins_per_unit) as u32 as usize).min(self.n_bins - 1)
    }
}

/// A scale over all values, one bin of which may be replaced by a finer scale.
struct Grid {
    scale: Scale,
    zoom: Option<(usize, Scale)>,
}

impl Grid {
    fn over(column: &Column, n_bins: usize, run: &Run) -> Result<Self> {
        let n_rows = column.points.len();
        let ranges = parallel::map(run, 2 * n_rows, stretches(n_rows, 1), |_, rows| {
            let (mut low, mut high, mut in_range) = (f64::MAX, f64::MIN, true);
            column.read(rows, run, |atoms| {
                for &Atom { value, .. } in atoms {
                    // Rarely taken, so no row waits for the one before it.
                    if !(low <= value && value <= high) {
                        in_range &= value.abs() <= MAX_MAGNITUDE;
                        (low, high) = (low.min(value), high.max(value));
                    }
                }
            })?;
            if !in_range {
                check_cells(&column.points.rows)?;
            }
            Ok((low, high))
        })?;
        let widen = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        let (low, high) = ranges.into_iter().fold((f64::MAX, f64::MIN), widen);
        Ok(Self { scale: Scale::new(low, high, n_bins), zoom: None })
    }

    #[inline]
    fn bin_of(&self, value: f64) -> usize {
        let bin = self.scale.bin_of(value);
        match &self.zoom {
            Some((at, finer)) if bin == *at => bin + finer.bin_of(value),
            Some((at, finer)) if bin > *at => bin + finer.n_bins - 1,
            _ => bin,
        }
    }

    fn fill(&self, column: &Column, run: &Run) -> Result<Vec<Bin>> {
        let Scale { low, high, n_bins, .. } = self.scale;
        let n_bins = n_bins + self.zoom.map_or(0, |(_, finer)| finer.n_bins - 1);
        let empty = Bin { low: high, high: low, weight: 0.0, above: 0.0, below: 0.0 };
        let n_rows = column.points.len();
        let mut parts = parallel::map(run, 10 * n_rows, stretches(n_rows, n_bins), |_, rows| {
            let mut bins = vec![empty; n_bins];
            column.read(rows, run, |atoms| {
                for &Atom { value, weight } in atoms {
                    let row = Bin { low: value, high: value, weight, above: 0.0, below: 0.0 };
                    bins[self.bin_of(value)].absorb(&row);
                }
            })?;
            Ok(bins)
        })?;
        let mut bins = parts.swap_remove(0);
        for part in parts {
            bins.iter_mut().zip(&part).for_each(|(bin, other)| bin.absorb(other));
        }
        Ok(bins)
    }
}

/// Sums are taken from the bin's own values, which may lie far closer together than its edges.
#[derive(Clone, Copy)]
struct Bin {
    low: f64,
    high: f64,
    weight: f64,
    /// The weighted sum of the distances from `low`.
    above: f64,
    /// The weighted sum of the distances from `high`.
    below: f64,
}

impl Bin {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        // `min` and `max` would spend instructions on NaN, which has been refused.
        let low = if other.low < self.low { other.low } else { self.low };
        let high = if other.high > self.high { other.high } else { self.high };
        let shift = |bin: &Self| (bin.weight * (bin.low - low), bin.weight * (high - bin.high));
        let (ours, theirs) = (shift(self), shift(other));
        let above = self.above + ours.0 + (other.above + theirs.0);
        let below = self.below + ours.1 + (other.below + theirs.1);
        *self = Self { low, high, weight: self.weight + other.weight, above, below };
    }

    fn atom(&self) -> Atom {
        let value = match self.above <= self.below {
            true => self.low + self.above / self.weight,
            false => self.high - self.below / self.weight,
        };
        Atom { value, weight: self.weight }
    }

    /// The lowest and highest value, weighted to have the bin's weight and mean.
    fn ends(&self) -> [Atom; 2] {
        let width = self.high - self.low;
        let share = |moment: f64| if width > 0.0 { moment / width } else { self.weight / 2.0 };
        [(self.low, self.below), (self.high, self.above)]
            .map(|(value, moment)| Atom { value, weight: share(moment).max(LIGHTEST) })
    }
}
