//! What each of a few candidate centres would gain, for greedy seeding.

use std::cell::RefCell;

use fearless_simd::{f32x16, prelude::*};

use crate::exact::distance_to;
use crate::lanes::{LANES, Line, counting_from, set_bits};
use crate::scores::{BATCH, Batch};
use crate::{Block, Isa, Panels};

/// Scores under this share of a row's squared length are mostly rounding, and are recomputed.
const NOISE: f32 = 32.0 * f32::EPSILON;
/// Leaves room to add up many distances in `f32`.
const FARTHEST: f64 = 1e33;

thread_local!(static SCRATCH: RefCell<Batch> = RefCell::default());

/// For a block of rows, the squared distances in frame units to their nearest centre so far, and
/// to each of the present candidates.
#[derive(Clone, Debug)]
pub struct CandidateScores {
    closest: Vec<[f32; LANES]>,
    weights: Vec<[f32; LANES]>,
    /// Candidate-major.
    scores: Vec<Line>,
}

impl CandidateScores {
    /// For rows with these squared distances and weights.
    pub fn new(closest: &[f32], weights: &[f32]) -> Self {
        let padded = |values: &[f32]| {
            let mut lines = vec![[0.0; LANES]; values.len().div_ceil(LANES)];
            lines.as_flattened_mut()[..values.len()].copy_from_slice(values);
            lines
        };
        Self { closest: padded(closest), weights: padded(weights), scores: Vec::new() }
    }

    /// The squared distance and the weight of each row, then a few of no weight.
    pub fn rows(&self) -> impl Iterator<Item = (&f32, &f32)> {
        self.closest.as_flattened().iter().zip(self.weights.as_flattened())
    }

    /// Scores a block against `candidates`, which must be one group.
    ///
    /// # Panics
    /// If the block is not packed.
    pub fn compute(&mut self, block: &Block, candidates: &Panels) {
        let packed = block.packed.expect("seeding packs its rows");
        let (n_rows, n_lines) = (block.range.len(), self.closest.len());
        self.scores.resize(n_lines * candidates.n_centers(), Line::default());
        let floor = if candidates.margin.is_in_range() { 0.0 } else { f32::INFINITY };
        SCRATCH.with_borrow_mut(|batch| {
            dispatch!(candidates.packer.isa, simd => for first in (0..n_rows).step_by(BATCH) {
                let rows = [first, first + LANES].map(|start| counting_from(simd, start).to_array());
                let rows = &rows.as_flattened()[..BATCH.min(n_rows - first)];
                batch.score(candidates, 0, packed, rows, &[]);
                for (half, rows) in rows.chunks(LANES).enumerate() {
                    let (norm, error) = batch.headers(simd, half);
                    let noise = (norm * NOISE + error * error * 64.0).max(floor);
                    let outs = self.scores[first / LANES + half..].iter_mut().step_by(n_lines);
                    for (candidate, (scores, out)) in batch.scores.iter().zip(outs).enumerate() {
                        *out = scores[half];
                        let noisy = out.floats(simd).simd_le(noise).to_bitmask();
                        for lane in set_bits(noisy & ((1 << rows.len()) - 1)) {
                            out.0[lane] = exact_score(block, rows[lane], candidates, candidate);
                        }
                    }
                }
            })
        });
    }

    /// How much each candidate would lower the weighted sum of squared distances.
    pub fn gains(&self, isa: Isa) -> Vec<f32> {
        let mut gains = vec![0.0; self.scores.len() / self.closest.len()];
        dispatch!(isa, simd => for (scores, gain) in self.scores.chunks(self.closest.len()).zip(&mut gains) {
            let mut sum = f32x16::splat(simd, 0.0);
            for ((scores, closest), weights) in scores.iter().zip(&self.closest).zip(&self.weights) {
                let saved = (f32x16::load_array_ref(simd, closest) - scores.floats(simd)).max(0.0);
                sum += saved * f32x16::load_array_ref(simd, weights);
            }
            *gain = sum.reduce_sum();
        });
        gains
    }

    /// Makes one candidate a centre.
    pub fn admit(&mut self, isa: Isa, candidate: usize) {
        let scores = &self.scores[candidate * self.closest.len()..];
        dispatch!(isa, simd => for (scores, closest) in scores.iter().zip(&mut self.closest) {
            scores.floats(simd).min(*closest).store_array(closest);
        });
    }
}

/// The bits of a score from direct differences.
#[cold]
fn exact_score(block: &Block, row: i32, candidates: &Panels, candidate: usize) -> i32 {
    let (packer, row) = (&candidates.packer, block.range.start + row as usize);
    let squared = distance_to(packer.isa, &block.rows, row, candidates.centers(), candidate as u32);
    ((squared * packer.frame.scale * packer.frame.scale).min(FARTHEST) as f32).to_bits() as i32
}
