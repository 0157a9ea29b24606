//! The brute-force `f32` search for few centres in few dimensions.
//!
//! There, keeping bounds and gathering rows costs more than scoring every pair. Rows are stored as
//! `f32`, sixteen at a time by column, and every pass streams through all of them. Distances come
//! from direct differences, so near-ties are rare and simply go to the naive loop.

use std::ops::Range;

use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::bounds::{DOWN, UP};
use crate::lanes::{LANES, set_bits};
use crate::panels::{PANEL, PanelLine};
use crate::prefetch::{is_beyond_cache, prefetch};
use crate::transpose::transpose;
use crate::{Block, Bounds, Element, Frame, Isa, Panels, Rows, SearchCost, squared_distance};

/// Rounding to `f32` moves a distance `δ` by at most `ε(|x| + δ/2)`. For two distances, by
/// `(a + b)² ≤ (1 + t)a² + (1 + 1/t)b²` with `t = 2⁻¹³`, that is covered by this share of `|x|²`,
const ABSOLUTE: f32 = 8300.0 * 4.0 * f32::EPSILON * f32::EPSILON;
/// and this factor.
const RELATIVE: f32 = 1.000_125;
/// Squared distances below this, in frame units, are left to the exact routine.
const RESOLUTION: f32 = 1e-24;

type Column = [i32; LANES];

/// Writes the rows of `range`, in frame units: for every sixteen, one vector per column.
pub(crate) fn pack(isa: Isa, frame: &Frame, rows: &Rows, range: Range<usize>, out: &mut [i32]) {
    let origins = frame.origin.as_flattened()[..frame.n_cols].repeat(LANES);
    match rows.is_plain() {
        true => with_cells!(rows.values(), cells => {
            let cells = &cells[range.start * frame.n_cols..range.end * frame.n_cols];
            pack_cells(isa, cells, &origins, frame.scale, out);
        }),
        false => pack_cells(isa, &rows.gather(range), &origins, frame.scale, out),
    }
}

fn pack_cells<T: Element>(isa: Isa, cells: &[T], origins: &[f64], scale: f64, out: &mut [i32]) {
    let (n_cols, len) = (origins.len() / LANES, origins.len());
    let lanes: Column = std::array::from_fn(|lane| lane as i32);
    // A few batches at a time, so that the stores have landed before they are read across rows.
    let mut framed = vec![0; 4 * len + LANES];
    let mut ahead = cells.chunks(len).skip(4);
    dispatch!(isa, simd => for (cells, out) in cells.chunks(4 * len).zip(out.chunks_mut(4 * len)) {
        for (cells, framed) in cells.chunks(len).zip(framed.chunks_mut(len)) {
            prefetch(ahead.next().unwrap_or_default());
            for ((cell, origin), framed) in cells.iter().zip(origins).zip(framed) {
                *framed = (((cell.widen() - origin) * scale) as f32).to_bits() as i32;
            }
        }
        for (batch, out) in out.chunks_mut(len).take(cells.len().div_ceil(len)).enumerate() {
            let out = out.as_chunks_mut::<LANES>().0;
            transpose(simd, &framed[batch * len..], n_cols, &lanes, #[inline(always)] |col, values| {
                if let Some(out) = out.get_mut(col) {
                    values.store_array(out);
                }
            });
        }
    });
}

/// Writes `centers` in frame units, one line per column for every panel.
pub(crate) fn pack_centers(frame: &Frame, centers: &[f64], lines: &mut [PanelLine]) {
    lines.fill([f32::INFINITY.to_bits() as i32; PANEL]);
    for (slot, center) in centers.chunks(frame.n_cols).enumerate() {
        let lines = &mut lines[slot / PANEL * frame.n_cols..];
        for ((value, origin), line) in center.iter().zip(frame.origin.as_flattened()).zip(lines) {
            line[slot % PANEL] = (((value - origin) * frame.scale) as f32).to_bits() as i32;
        }
    }
}

impl Bounds {
    /// Labels every row. Bounds are written only after a reset, for callers that read them.
    pub(crate) fn search_columns(
        &mut self,
        block: &Block,
        panels: &Panels,
        packed: &[i32],
    ) -> SearchCost {
        let (n_cols, lines) = (block.rows.n_cols(), panels.group(0));
        let slot_bits = panels.grouping.group_len.next_power_of_two() as i32 - 1;
        // Widened for the rounding of the sums, and for the bits given to the slot.
        let relative = RELATIVE + 2.0 * (n_cols as f32 + slot_bits as f32 + 4.0) * f32::EPSILON;
        let mut unsure = Vec::new();
        let fresh = std::mem::take(&mut self.fresh);
        let batches = packed.as_chunks::<LANES>().0.chunks_exact(n_cols);
        let distant = is_beyond_cache(block.rows.n_rows() * n_cols * size_of::<f32>());
        let mut ahead =
            batches.clone().skip(if distant { 64_usize.div_ceil(n_cols) } else { usize::MAX });
        let bounds = self.upper.as_chunks_mut().0.iter_mut().zip(self.lower.as_chunks_mut().0);
        let rows = self.labels.as_chunks_mut::<LANES>().0.iter_mut().zip(bounds);
        dispatch!(panels.packer.isa, simd => {
            for (batch, (columns, (labels, (upper, lower)))) in batches.zip(rows).enumerate() {
                prefetch(ahead.next().unwrap_or_default());
                let (best, second, floor) = top_two(simd, columns, lines, slot_bits);
                (best & slot_bits).cast_unsigned().store_array(labels);
                let reach = (best & !slot_bits).bitcast::<f32x16<_>>().mul_add(relative, floor);
                let second: f32x16<_> = (second & !slot_bits).bitcast();
                if fresh {
                    reach.sqrt().store_array(upper);
                    ((second - floor) * relative.recip()).max(0.0).sqrt().store_array(lower);
                }
                // Also false for a row that is not finite.
                let sure = second.simd_gt(reach);
                if sure.any_false() {
                    unsure.extend(set_bits((!sure).to_bitmask()).map(|lane| batch * LANES + lane));
                }
            }
        });
        self.labels[self.n_rows..].fill(0);
        unsure.retain(|&row| row < self.n_rows);
        self.settle_naively(block, panels, &unsure)
    }

    fn settle_naively(&mut self, block: &Block, panels: &Panels, rows: &[usize]) -> SearchCost {
        let mut cost = SearchCost {
            scans: self.n_rows,
            exact: rows.len() * panels.n_centers(),
            out_of_range: false,
        };
        let values = block.rows.gather(rows.iter().map(|row| block.range.start + row));
        let in_frame = |squared: f64| (squared.sqrt() * panels.packer.frame.scale).min(1e30) as f32;
        self.tied.clear();
        for (&row, values) in rows.iter().zip(values.chunks(block.rows.n_cols())) {
            let (mut label, mut best, mut second) = (0, f64::INFINITY, f64::INFINITY);
            for (center, other) in (0..).zip(panels.centers().chunks(values.len())) {
                let distance = squared_distance(values, other);
                second = second.min(best.max(distance));
                if distance < best {
                    (label, best) = (center, distance);
                }
            }
            cost.out_of_range |= best > 1e260;
            self.tied.extend((best == second).then_some(row as u32));
            (self.labels[row], self.upper[row], self.lower[row]) =
                (label, in_frame(best) * UP, in_frame(second) * DOWN);
        }
        cost
    }
}

/// For sixteen rows: the two lowest keys, each a squared distance with its slot in the lowest
/// bits, and the part of the margin that does not grow with the distance.
#[inline(always)]
fn top_two<S: Simd>(
    simd: S,
    columns: &[Column],
    lines: &[PanelLine],
    slot_bits: i32,
) -> (i32x16<S>, i32x16<S>, f32x16<S>) {
    let zero = f32x16::splat(simd, 0.0);
    let highest = i32x16::splat(simd, f32::MAX.to_bits() as i32);
    let (mut best, mut second, mut slot) = (highest, highest, i32x16::splat(simd, 0));
    for panel in lines.chunks_exact(columns.len()) {
        let mut sums = [zero; PANEL];
        for (column, line) in columns.iter().zip(panel) {
            let values: f32x16<S> = i32x16::load_array_ref(simd, column).bitcast();
            for (sum, &center) in sums.iter_mut().zip(line) {
                let gap = values - f32::from_bits(center as u32);
                *sum = gap.mul_add(gap, *sum);
            }
        }
        for sum in sums {
            let key = (sum.bitcast::<i32x16<S>>() & !slot_bits) | slot;
            (best, second) = (best.min(key), second.min(best.max(key)));
            slot += 1;
        }
    }
    let mut squared_norm = zero;
    for column in columns {
        let values: f32x16<S> = i32x16::load_array_ref(simd, column).bitcast();
        squared_norm = values.mul_add(values, squared_norm);
    }
    (best, second, squared_norm.mul_add(ABSOLUTE, RESOLUTION))
}
