//! The rows at which global k-means tries its next centre.

use klump_kernels::distances_to_point;

use super::{CLOSE, TIE};
use crate::Result;
use crate::base::Random;
use crate::base::parallel::{self, block_range};
use crate::data::Points;
use crate::engine::seeding::{CANDIDATES, Greedy};
use crate::engine::{Lloyd, Prepared};
use crate::sample::without_replacement;

/// What each row costs under the present centres.
pub(super) struct Costs<'a> {
    data: &'a Prepared<'a>,
    /// Weight times squared distance.
    costs: Vec<f64>,
}

impl<'a> Costs<'a> {
    pub fn under(lloyd: &mut Lloyd<'a>) -> Result<Self> {
        lloyd.make_exact();
        lloyd.assign()?;
        let mut costs = Vec::with_capacity(lloyd.data.points.len());
        lloyd.for_each_distance(lloyd.centers(), |_, _, cost| costs.push(cost))?;
        Ok(Self { data: lloyd.data, costs })
    }

    pub fn total(&self) -> f64 {
        self.costs.iter().sum()
    }

    /// The rows weighted by their costs, so that those on a centre have no weight.
    fn points(&self) -> Points<'_> {
        Points { rows: self.data.points.rows, weights: Some(&self.costs) }
    }

    /// Every distinct row that is not on a centre.
    pub fn all(&self) -> Vec<usize> {
        self.points().distinct_rows(usize::MAX)
    }

    /// Up to `count` rows, drawn by cost without replacement, ascending.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<usize> {
        let mut rows = without_replacement(&self.points(), count.min(self.costs.len()), random);
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The first of `rows` at which a centre would lower the error most, before anything moves.
    pub fn highest_gain(&self, rows: &[usize]) -> Result<usize> {
        let (data, scale) = (self.data, self.data.space.packer.frame().scale());
        let in_frame = |(row, &cost): (usize, &f64)| match cost > 0.0 {
            true => (cost / data.points.weight(row) * scale * scale).min(1e33) as f32,
            false => 0.0,
        };
        let mut greedy =
            Greedy::new(data, &Vec::from_iter(self.costs.iter().enumerate().map(in_frame)));
        let mut rounded = Vec::with_capacity(rows.len());
        for candidates in rows.chunks(CANDIDATES) {
            greedy.propose(candidates.to_vec())?;
            rounded.extend(greedy.gains()?);
        }
        let bar = (1.0 - CLOSE) * rounded.iter().copied().fold(0.0, f64::max);
        let close = rows.iter().zip(rounded).filter(|&(_, gain)| gain >= bar).map(|(&row, _)| row);
        let close: Vec<usize> = close.collect();
        let mut best = (close.first().copied().unwrap_or(rows[0]), 0.0);
        for &row in close.iter().filter(|_| close.len() > 1) {
            let gain = self.gain(row)?;
            if gain > (1.0 + TIE) * best.1 {
                best = (row, gain);
            }
        }
        Ok(best.0)
    }

    fn gain(&self, candidate: usize) -> Result<f64> {
        let (points, space) = (&self.data.points, self.data.space);
        let (center, blocks) = (points.rows.gather([candidate]), 0..self.data.n_blocks());
        let gains = parallel::map(space.run, points.pass_cycles(1), blocks, |block, _| {
            let range = block_range(points.len(), block);
            let distances =
                distances_to_point(space.packer.isa(), &points.rows, range.clone(), &center);
            let saved = |(row, distance)| self.costs[row] - points.weight(row) * distance;
            Ok(range.zip(distances).map(saved).map(|saved: f64| saved.max(0.0)).sum::<f64>())
        })?;
        Ok(gains.iter().sum())
    }
}
