//! Draws samples whose error stands for that of all rows.
//!
//! With heavy tails a few remote rows make most of the error, and an even sample either misses
//! them or counts them many times over. Half the draws then go by squared distance from the
//! middle, with weights to match (Bachem, Lucic and Krause, "Lightweight coresets", 2018).

use klump_kernels::{Packer, Rows, distances_to_point};

use super::{Sample, by_mass};
use crate::base::Random;
use crate::base::parallel::{self, block_range, block_rows};
use crate::data::{Points, check_cells};
use crate::{Csr, Result, Run};

/// The rows that are tested for heavy tails.
const PROBE_ROWS: usize = 512;
/// Leaves room to add up many squared distances in `f32`.
const FARTHEST: f64 = 1e25;

pub(crate) struct Sampler<'a> {
    n_rows: usize,
    weights: Option<&'a [f64]>,
    /// Dense rows, which may themselves be a sample.
    view: Option<Rows<'a>>,
    /// Under heavy tails, each row's chance of a draw, per unit of its weight.
    importance: Option<Vec<f32>>,
}

impl<'a> Sampler<'a> {
    /// For samples of `smallest` rows or more.
    pub fn dense(
        points: Points<'a>,
        smallest: usize,
        packer: &Packer,
        run: &Run,
        random: &mut Random,
    ) -> Result<Self> {
        let Points { rows, weights } = points;
        let even = Self { n_rows: points.len(), weights, view: Some(rows), importance: None };
        if smallest >= points.len() {
            return Ok(even);
        }
        let probe = Sample::draw(&points, PROBE_ROWS.min(points.len()), random);
        let probed = squared_distances(probe.view(&points), packer, run)?;
        even.by_tails(probed, || squared_distances(points, packer, run))
    }

    /// For sparse rows, whose middle is taken to be zero.
    pub fn sparse(matrix: &Csr, weights: Option<&'a [f64]>, random: &mut Random) -> Result<Self> {
        let n_rows = matrix.n_rows();
        let square = |row| matrix.square(row);
        let probe = Sample::among(n_rows, weights, PROBE_ROWS.min(n_rows), random);
        let mut probed: Vec<f64> = probe.sources().map(square).collect();
        probed.sort_by(f64::total_cmp);
        let typical = probed[probed.partition_point(|&square| square == 0.0)..].to_vec();
        let unit = typical.get(typical.len() / 2).map_or(1.0, |&square| square);
        let relative = |square: f64| (square / unit).min(FARTHEST) as f32;
        let even = Self { n_rows, weights, view: None, importance: None };
        let all = || Ok((0..n_rows).map(square).map(relative).collect());
        even.by_tails(probed.into_iter().map(relative).collect(), all)
    }

    /// Draws by the squared distances of `all` rows, if those `probed` show heavy tails.
    fn by_tails(
        self,
        mut probed: Vec<f32>,
        all: impl FnOnce() -> Result<Vec<f32>>,
    ) -> Result<Self> {
        let (total, bulk) = (probed.iter().sum::<f32>(), probed.len() - probed.len() / 50);
        probed.select_nth_unstable_by(bulk - 1, f32::total_cmp);
        let bulk_total = probed[..bulk].iter().sum::<f32>();
        // Light tails: the farthest fiftieth of the rows has under a quarter of the error.
        if bulk_total >= 0.75 * total {
            return Ok(self);
        }
        // Capped, so that one vast outlier does not take every draw from the rest of the tail.
        let cap = (bulk_total / bulk as f32).max(1e-6) * self.n_rows as f32;
        let mut importance = all()?;
        let (mut weight, mut error) = (0.0, 0.0);
        for (row, distance) in importance.iter_mut().enumerate() {
            *distance = distance.min(cap);
            weight += self.weight(row);
            error += self.weight(row) * f64::from(*distance);
        }
        let mean = ((error / weight) as f32).max(1e-20);
        importance.iter_mut().for_each(|distance| *distance = 1.0 + *distance / mean);
        Ok(Self { importance: Some(importance), ..self })
    }

    /// About `size` rows, or `None` if that would be no fewer than all.
    pub fn draw(&self, size: usize, random: &mut Random) -> Option<Sample> {
        (size < self.n_rows).then(|| self.draw_up_to(size, random))
    }

    /// About `size` rows, or all that have weight if that would be no fewer.
    pub fn draw_up_to(&self, size: usize, random: &mut Random) -> Sample {
        let sample = match &self.importance {
            _ if size >= self.n_rows => {
                let rows = (0..self.n_rows).filter(|&row| self.weight(row) > 0.0);
                rows.map(|row| (row, self.weight(row))).collect()
            }
            None => Sample::among(self.n_rows, self.weights, size, random),
            Some(importance) if self.weights.is_none() => {
                by_mass(importance, |_| 1.0, size, random).collect()
            }
            Some(importance) => {
                let mass = |(row, &importance)| self.weight(row) * f64::from(importance);
                let masses: Vec<f64> = importance.iter().enumerate().map(mass).collect();
                by_mass(&masses, |row| self.weight(row), size, random).collect()
            }
        };
        match &self.view {
            Some(view) => sample.through(view),
            None => sample,
        }
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }
}

/// From each row to the middle of the frame, in its units.
fn squared_distances(points: Points, packer: &Packer, run: &Run) -> Result<Vec<f32>> {
    let (frame, n_rows) = (packer.frame(), points.len());
    let mut all = vec![0.0; n_rows];
    let blocks = all.chunks_mut(block_rows(n_rows));
    parallel::map(run, points.pass_cycles(1) / 2, blocks, |block, out| {
        let range = block_range(n_rows, block);
        let distances = distances_to_point(packer.isa(), &points.rows, range, frame.origin());
        if !distances.iter().sum::<f64>().is_finite() {
            check_cells(&points.rows)?;
        }
        let in_frame =
            |distance: f64| (distance * frame.scale() * frame.scale()).min(FARTHEST) as f32;
        out.iter_mut().zip(distances).for_each(|(out, distance)| *out = in_frame(distance));
        Ok(())
    })?;
    Ok(all)
}
