//! Sums of absolute differences, added left to right in `f64`.

use fearless_simd::{f64x8, prelude::*};

use crate::Isa;
use crate::rows::WIDE;

/// Rows measured together, so that their sums do not wait for each other.
const STRIP: usize = 6;

/// Rows packed so that others can be measured against them by Manhattan distance.
#[derive(Clone, Debug)]
pub struct ManhattanTargets {
    n_targets: usize,
    n_cols: usize,
    /// Eight targets in the lanes, and their columns in a run.
    panels: Vec<[f64; WIDE]>,
}

impl ManhattanTargets {
    /// Packs row-major `values`.
    pub fn new(values: &[f64], n_cols: usize) -> Self {
        let n_targets = values.len() / n_cols;
        let mut panels = vec![[0.0; WIDE]; n_targets.div_ceil(WIDE) * n_cols];
        for (target, values) in values.chunks(n_cols).enumerate() {
            let panel = &mut panels[target / WIDE * n_cols..];
            panel.iter_mut().zip(values).for_each(|(lanes, &value)| lanes[target % WIDE] = value);
        }
        Self { n_targets, n_cols, panels }
    }

    /// The number of targets.
    pub fn n_targets(&self) -> usize {
        self.n_targets
    }

    /// Fills row-major `out` with the distance from each of the row-major `rows` to each target.
    pub fn distances(&self, isa: Isa, rows: &[f64], out: &mut [f64]) {
        let n_rows = rows.len() / self.n_cols;
        let whole = n_rows / STRIP * STRIP;
        dispatch!(isa, simd => {
            for panel in 0..self.n_targets.div_ceil(WIDE) {
                for row in (0..whole).step_by(STRIP) {
                    self.strip::<_, STRIP>(simd, rows, (row, panel), out);
                }
                for row in whole..n_rows {
                    self.strip::<_, 1>(simd, rows, (row, panel), out);
                }
            }
        });
    }

    #[inline(always)]
    fn strip<S: Simd, const R: usize>(
        &self,
        simd: S,
        cells: &[f64],
        (first, panel): (usize, usize),
        out: &mut [f64],
    ) {
        let n_cols = self.n_cols;
        let (mut rows, targets) = ([&[][..]; R], &self.panels[panel * n_cols..][..n_cols]);
        for (row, values) in (first..).zip(&mut rows) {
            *values = &cells[row * n_cols..][..n_cols];
        }
        let mut sums = [f64x8::splat(simd, 0.0); R];
        for (col, targets) in targets.iter().enumerate() {
            for r in 0..R {
                sums[r] += (f64x8::load_array_ref(simd, targets) - rows[r][col]).abs();
            }
        }
        for (row, sums) in (first..).zip(sums) {
            let out = &mut out[row * self.n_targets..][panel * WIDE..self.n_targets];
            match out.first_chunk_mut() {
                Some(whole) => *whole = sums.to_array(),
                None => out.copy_from_slice(&sums.to_array()[..out.len()]),
            }
        }
    }
}
