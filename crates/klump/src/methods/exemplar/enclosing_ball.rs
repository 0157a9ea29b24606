//! The solver of FRSDE, as a minimum enclosing ball (Deng, Chung and Wang, 2008).
//!
//! The weights minimise `α'Cα − 2α'p` on the simplex, which is the dual of an enclosing ball. The
//! point farthest outside the ball has the lowest gradient `Cα − p`, and joins the core next: the
//! few points among which the problem is solved exactly.

use klump_kernels::{Isa, Rows, Targets, add_gaussians, descend, distances_to_own, gaussians};
use rand::RngExt;

use super::costs::Array;
use super::distinct::DistinctRows;
use super::thresholds::FINAL_ROUNDS;
use crate::base::{Random, parallel};
use crate::{DensityTarget, Result, Run};

/// Makes the offsets of the ball positive; it only scales the tolerance.
const ETA: f64 = 3.0;
/// The rows, and the targets, of one task.
const TILE: (usize, usize) = (192, 64);
/// The gradient of the padding, which never takes weight.
const PADDING: f64 = 1e150;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub bandwidth: f64,
    pub target: DensityTarget,
    pub cap: usize,
    pub epsilon: f64,
    pub n_candidates: usize,
    pub max_misses: usize,
    pub max_steps: usize,
}

/// A reduced set, whose weights add up to one.
pub(super) struct Reduced {
    pub points: DistinctRows,
    pub bandwidth: f64,
    pub objective: f64,
    pub n_rounds: usize,
}

struct Core<'a> {
    pool: Rows<'a>,
    /// The share of each point of the pool.
    shares: Vec<f64>,
    settings: Settings,
    /// `p` of each point of the pool; NaN until it is needed.
    densities: Vec<f64>,
    members: Vec<usize>,
    is_member: Vec<bool>,
    /// The members' values, `C`, `α` and gradient.
    values: Vec<f64>,
    kernel: Array<f64>,
    weights: Vec<f64>,
    gradient: Vec<f64>,
    isa: Isa,
    run: &'a Run,
}

/// Reduces `pool`, which names some of `rows`.
pub(super) fn solve(
    rows: Rows,
    pool: &DistinctRows,
    settings: Settings,
    random: &mut Random,
    run: &Run,
) -> Result<Reduced> {
    let (n, total) = (pool.len(), pool.weights.iter().sum::<f64>());
    let settings = Settings { cap: settings.cap.min(n), ..settings };
    let Settings { bandwidth, cap, n_candidates, max_misses, max_steps, .. } = settings;
    let stride = cap.next_multiple_of(8);
    let mut core = Core {
        pool: rows.select(&pool.rows),
        shares: pool.weights.iter().map(|weight| weight / total).collect(),
        settings,
        densities: vec![f64::NAN; n],
        members: Vec::new(),
        is_member: vec![false; n],
        values: Vec::new(),
        kernel: Array::zeroed(stride * stride)?,
        weights: vec![0.0; stride],
        gradient: vec![PADDING; stride],
        isa: run.isa()?,
        run,
    };
    // The matched target nearly always fills the core, and so meets most of a small pool anyway.
    if settings.target == DensityTarget::Matched && n <= n_candidates.saturating_mul(cap) / 2 {
        core.measure(&Vec::from_iter(0..n))?;
    }
    let (mut misses, mut n_rounds, mut is_solved) = (0, 0, true);
    while core.members.len() < cap && misses < max_misses {
        n_rounds += 1;
        run.report("condensing", core.members.len(), cap, None);
        let mut candidates: Vec<usize> = match n_candidates < n {
            true => (0..n_candidates).map(|_| random.random_range(0..n)).collect(),
            false => (0..n).collect(),
        };
        candidates.retain(|&point| !core.is_member[point]);
        match core.farthest(&candidates)?.filter(|&(_, slope)| core.is_outside(slope)) {
            Some((point, slope)) => {
                core.admit(point, slope);
                (misses, is_solved) = (0, core.descend(max_steps));
            }
            None if is_solved => misses += 1,
            None => {
                core.finish()?;
                is_solved = true;
            }
        }
    }
    if cap == n {
        core.finish()?;
    }
    let (mean_slope, mean_density) = core.means();
    let each = core.members.into_iter().zip(core.weights);
    let (members, weights): (Vec<_>, _) = each.filter(|&(_, weight)| weight > 0.0).unzip();
    let points = DistinctRows { rows: pool.rows_of(&members), weights };
    Ok(Reduced { points, bandwidth, objective: mean_slope - mean_density, n_rounds })
}

impl Core<'_> {
    /// `C` is `exp(−(distance · rate)²)`.
    fn rate(&self) -> f64 {
        0.5 / self.settings.bandwidth
    }

    /// `α'g` and `α'p`.
    fn means(&self) -> (f64, f64) {
        let each = self.members.iter().zip(&self.weights).zip(&self.gradient);
        each.fold((0.0, 0.0), |(slope, density), ((&point, weight), own)| {
            (slope + weight * own, density + weight * self.densities[point])
        })
    }

    /// How far a gradient may lie below the mean for its point to be inside the widened ball.
    fn tolerance(&self) -> f64 {
        let ((slope, density), epsilon) = (self.means(), self.settings.epsilon);
        epsilon * (2.0 + epsilon) * (ETA + density - slope) / 2.0
    }

    fn is_outside(&self, slope: f64) -> bool {
        self.members.is_empty() || self.means().0 - slope > self.tolerance()
    }

    /// For each of `points`, the weighted sum of Gaussians around `rows`.
    fn mixture(
        &self,
        points: &[usize],
        (rows, weights): (Rows, &[f64]),
        rate: f64,
    ) -> Result<Vec<f64>> {
        let (isa, n_cols, (height, width)) = (self.isa, rows.n_cols(), TILE);
        let cycles = points.len() * weights.len() * (3 + n_cols / 16);
        let groups = parallel::map(self.run, cycles, points.chunks(width), |_, points| {
            let targets = Targets::new(self.pool.gather(points.iter().copied()), n_cols);
            // Few tasks that each take little time are not worth sharing.
            let cycles = points.len() * weights.len() * (3 + n_cols / 16) / 4;
            let parts =
                parallel::map(self.run, cycles, weights.chunks(height), |tile, weights| {
                    let mut distances = vec![0.0; weights.len() * points.len()];
                    let mut sums = vec![0.0; points.len()];
                    targets.distances(isa, &rows, tile * height, &mut distances);
                    add_gaussians(isa, rate, &mut distances, weights, &mut sums);
                    Ok(sums)
                })?;
            Ok(Vec::from_iter((0..points.len()).map(|at| parts.iter().map(|sums| sums[at]).sum())))
        })?;
        Ok(groups.concat())
    }

    /// Computes `p` for those of `points` that lack it.
    fn measure(&mut self, points: &[usize]) -> Result<()> {
        let new: Vec<usize> =
            points.iter().copied().filter(|&at| self.densities[at].is_nan()).collect();
        let (rate, factor) = match self.settings.target {
            DensityTarget::Matched => (self.rate(), 1.0),
            // Long before this limit the densest point takes all the weight.
            DensityTarget::Published => {
                (self.rate() * 2_f64.sqrt(), (self.pool.n_cols() as f64 / 2.0).exp2().min(1e100))
            }
        };
        let sums = self.mixture(&new, (self.pool, &self.shares), rate)?;
        new.into_iter().zip(sums).for_each(|(point, sum)| self.densities[point] = factor * sum);
        Ok(())
    }

    /// The candidate with the lowest gradient, and that gradient.
    fn farthest(&mut self, candidates: &[usize]) -> Result<Option<(usize, f64)>> {
        self.measure(candidates)?;
        let used = (0..self.members.len() as u32).filter(|&at| self.weights[at as usize] > 0.0);
        let (used, weights): (Vec<u32>, Vec<f64>) =
            used.map(|at| (at, self.weights[at as usize])).unzip();
        let rows = Rows::new(&self.values, self.pool.n_cols()).select(&used);
        let covered = self.mixture(candidates, (rows, &weights), self.rate())?;
        let slopes =
            candidates.iter().zip(covered).map(|(&at, sum)| (at, sum - self.densities[at]));
        Ok(slopes.min_by(|a, b| a.1.total_cmp(&b.1)))
    }

    fn admit(&mut self, point: usize, slope: f64) {
        let (place, stride, n_cols) = (self.members.len(), self.weights.len(), self.pool.n_cols());
        self.members.push(point);
        self.is_member[point] = true;
        self.pool.append_row(point, &mut self.values);
        let (own, mut row) = (&self.values[place * n_cols..], vec![0.0; place + 1]);
        let members = Rows::new(&self.values, n_cols);
        distances_to_own(self.isa, &members, 0, own, &vec![0; place + 1], &mut row);
        row.iter_mut().for_each(|square| *square = square.sqrt());
        gaussians(self.isa, self.rate(), 0.0, &mut row);
        for (other, &value) in row.iter().enumerate() {
            self.kernel[place * stride + other] = value;
            self.kernel[other * stride + place] = value;
        }
        (self.weights[place], self.gradient[place]) =
            if place == 0 { (1.0, slope + 1.0) } else { (0.0, slope) };
    }

    /// Returns whether the core is solved.
    fn descend(&mut self, max_steps: usize) -> bool {
        let (len, tolerance) = (self.members.len().next_multiple_of(8), self.tolerance() / 2.0);
        let kernel = (&self.kernel[..], self.weights.len());
        let (weights, gradient) = (&mut self.weights[..len], &mut self.gradient[..len]);
        descend(self.isa, kernel, weights, gradient, tolerance, max_steps)
    }

    /// Solves the core as far as is reasonable, since no point is joining it.
    fn finish(&mut self) -> Result<()> {
        for _ in 0..FINAL_ROUNDS {
            if self.descend(self.settings.max_steps) {
                break;
            }
            self.run.check()?;
        }
        Ok(())
    }
}
