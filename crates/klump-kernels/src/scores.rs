//! Approximate squared distances from a batch of packed rows to a group of centres.
//!
//! The rows, which may be scattered, are first transposed so that each has a lane. Centres are
//! then broadcast against them, and no step has to reduce across lanes.

use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::dot::Dot;
use crate::lanes::{LANES, Line};
use crate::pack::{ERROR, HEADER, NORM, STEP};
use crate::panels::{BIAS, PANEL, PanelLine};
use crate::prefetch::prefetch;
use crate::transpose::transpose;
use crate::{Packer, Panels};

/// The most rows in a batch: two vectors.
pub(crate) const BATCH: usize = 2 * LANES;

/// A batch of rows and their scores. Each entry has a line for each half of the batch.
#[derive(Default)]
pub(crate) struct Batch {
    /// By word of the packed row.
    words: Vec<[Line; 2]>,
    /// By place in the group.
    pub scores: Vec<[Line; 2]>,
    /// The two lowest keys. A key is a score that has given up its lowest bits to its place, so
    /// one integer minimum finds both. Negative scores, rounding noise around zero, sort first.
    top: [[Line; 2]; 2],
    slot_bits: i32,
}

/// The two lowest scores of sixteen rows.
pub(crate) struct TopTwo<S: Simd> {
    /// The place in the group of the lowest.
    pub slot: i32x16<S>,
    /// The lowest score lies between these.
    pub best: (f32x16<S>, f32x16<S>),
    /// No other score is below this.
    pub second: f32x16<S>,
}

impl Batch {
    /// Scores the `rows` of `packed`, at most [`BATCH`], against each centre of `group`, and
    /// meanwhile fetches the rows `ahead`.
    pub fn score(
        &mut self,
        panels: &Panels,
        group: usize,
        packed: &[i32],
        rows: &[i32],
        ahead: &[i32],
    ) {
        let (lines, stride) = (panels.group(group), panels.packer.stride());
        let n_slots = panels.grouping.group_len;
        self.reserve(stride, n_slots);
        self.slot_bits = n_slots.next_power_of_two() as i32 - 1;
        dispatch!(panels.packer.isa, simd => {
            for (half, rows) in rows.chunks(LANES).enumerate() {
                self.transpose(simd, packed, stride, rows, half & 1);
            }
            let n_tiles = (panels.grouping.members(group).len() / (2 * PANEL)).max(1);
            let ahead = Ahead { packed, stride, rows: ahead, per_tile: (BATCH >> n_tiles.ilog2().min(3)) };
            match panels.packer.bytes {
                Some(_) => self.score_halves::<_, true, true>(simd, lines, stride, rows.len(), ahead),
                None => self.score_halves::<_, false, true>(simd, lines, stride, rows.len(), ahead),
            }
        });
    }

    /// Takes the `rows` of `packed`, at most [`BATCH`], for [`score_loaded`](Self::score_loaded).
    pub fn load(&mut self, packer: &Packer, packed: &[i32], rows: &[i32]) {
        self.reserve(packer.stride(), 0);
        dispatch!(packer.isa, simd => for (half, rows) in rows.chunks(LANES).enumerate() {
            self.transpose(simd, packed, packer.stride(), rows, half & 1);
        });
    }

    /// Scores the `n_rows` that were loaded against whole panels, without finding the top two.
    pub fn score_loaded(&mut self, packer: &Packer, lines: &[PanelLine], n_rows: usize) {
        let stride = packer.stride();
        self.reserve(stride, lines.len() / stride * PANEL);
        let ahead = Ahead { packed: &[], stride, rows: &[], per_tile: 0 };
        dispatch!(packer.isa, simd => match packer.bytes {
            Some(_) => self.score_halves::<_, true, false>(simd, lines, stride, n_rows, ahead),
            None => self.score_halves::<_, false, false>(simd, lines, stride, n_rows, ahead),
        });
    }

    #[inline(always)]
    fn reserve(&mut self, stride: usize, n_slots: usize) {
        if self.words.len() < stride + LANES || self.scores.len() < n_slots {
            self.words.resize(self.words.len().max(stride + LANES), Default::default());
            self.scores.resize(self.scores.len().max(n_slots), Default::default());
        }
    }

    /// The squared lengths and the rounding errors of the rows in one half.
    #[inline(always)]
    pub fn headers<S: Simd>(&self, simd: S, half: usize) -> (f32x16<S>, f32x16<S>) {
        (self.words[NORM][half].floats(simd), self.words[ERROR][half].floats(simd))
    }

    #[inline(always)]
    pub fn top_two<S: Simd>(&self, simd: S, half: usize) -> TopTwo<S> {
        let (best, second) = (self.top[half][0].ints(simd), self.top[half][1].ints(simd));
        TopTwo {
            slot: best & self.slot_bits,
            best: ((best & !self.slot_bits).bitcast(), (best | self.slot_bits).bitcast()),
            second: (second & !self.slot_bits).bitcast(),
        }
    }

    #[inline(always)]
    fn transpose<S: Simd>(
        &mut self,
        simd: S,
        packed: &[i32],
        stride: usize,
        rows: &[i32],
        half: usize,
    ) {
        let mut padded = [rows[0]; LANES];
        let rows = rows.first_chunk().unwrap_or_else(|| {
            padded[..rows.len()].copy_from_slice(rows);
            &padded
        });
        let out = &mut self.words[..stride + LANES];
        transpose(
            simd,
            packed,
            stride,
            rows,
            #[inline(always)]
            |word, values| out[word][half] = Line(*values),
        );
    }

    /// With 32 registers a tile is 32 rows by 8 centres: sixteen sums for ten loads, which keeps
    /// both multipliers busy. With fewer or narrower ones, 16 rows by 4 centres fills them.
    #[inline(always)]
    fn score_halves<S: Dot, const BYTES: bool, const TOP: bool>(
        &mut self,
        simd: S,
        lines: &[PanelLine],
        stride: usize,
        n_rows: usize,
        mut ahead: Ahead,
    ) {
        if S::ROOMY && n_rows > LANES {
            self.score_panels::<S, BYTES, TOP, 2>(simd, lines, stride, 0, &mut ahead);
        } else {
            for half in 0..n_rows.div_ceil(LANES) {
                self.score_panels::<S, BYTES, TOP, 1>(simd, lines, stride, half & 1, &mut ahead);
            }
        }
    }

    #[inline(always)]
    fn score_panels<S: Dot, const BYTES: bool, const TOP: bool, const HALVES: usize>(
        &mut self,
        simd: S,
        mut lines: &[PanelLine],
        stride: usize,
        first_half: usize,
        ahead: &mut Ahead,
    ) {
        assert!(stride > HEADER && first_half + HALVES <= 2);
        let highest = i32x16::splat(simd, f32::MAX.to_bits() as i32);
        let mut tiles = Tiles::<S, TOP, HALVES> {
            words: &self.words[..stride],
            scores: &mut self.scores,
            first_half,
            score_bits: i32x16::splat(simd, !self.slot_bits),
            slot: 0,
            top: [(highest, highest); HALVES],
        };
        while S::ROOMY && lines.len() >= 2 * stride {
            ahead.fetch_some();
            tiles.next::<BYTES, 2>(simd, [&lines[..stride], &lines[stride..][..stride]]);
            lines = &lines[2 * stride..];
        }
        while lines.len() >= stride {
            ahead.fetch_some();
            tiles.next::<BYTES, 1>(simd, [&lines[..stride]]);
            lines = &lines[stride..];
        }
        for (half, (best, second)) in tiles.top.into_iter().enumerate() {
            self.top[first_half + half] = [Line(best.to_array()), Line(second.to_array())];
        }
    }
}

/// Rows to fetch a few at a time, so that loading them overlaps the arithmetic.
struct Ahead<'a> {
    packed: &'a [i32],
    stride: usize,
    rows: &'a [i32],
    per_tile: usize,
}

impl Ahead<'_> {
    #[inline(always)]
    fn fetch_some(&mut self) {
        let now;
        (now, self.rows) = self.rows.split_at(self.per_tile.min(self.rows.len()));
        for &row in now {
            prefetch(&self.packed[row as usize * self.stride..][..self.stride]);
        }
    }
}

/// A walk through the panels of a group, which keeps the two lowest scores if `TOP`.
struct Tiles<'a, S: Simd, const TOP: bool, const HALVES: usize> {
    words: &'a [[Line; 2]],
    scores: &'a mut [[Line; 2]],
    first_half: usize,
    score_bits: i32x16<S>,
    slot: usize,
    top: [(i32x16<S>, i32x16<S>); HALVES],
}

impl<S: Dot, const TOP: bool, const HALVES: usize> Tiles<'_, S, TOP, HALVES> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn next<const BYTES: bool, const PANELS: usize>(
        &mut self,
        simd: S,
        panels: [&[PanelLine]; PANELS],
    ) {
        let mut sums = [[[i32x16::splat(simd, 0); HALVES]; PANEL]; PANELS];
        for p in 0..if BYTES { PANELS } else { 0 } {
            for c in 0..PANEL {
                sums[p][c] = [i32x16::splat(simd, panels[p][BIAS][c]); HALVES];
            }
        }
        for word in HEADER..self.words.len() {
            for p in 0..PANELS {
                for c in 0..PANEL {
                    let center = i32x16::splat(simd, panels[p][word][c]);
                    for h in 0..HALVES {
                        let rows = self.words[word][self.first_half + h].ints(simd);
                        sums[p][c][h] = match BYTES {
                            true => simd.dot_i8(sums[p][c][h], rows, center),
                            false => simd.dot_i16(sums[p][c][h], rows, center),
                        };
                    }
                }
            }
        }
        self.finish(simd, panels[0], sums[0]);
        if PANELS == 2 {
            self.finish(simd, panels[PANELS - 1], sums[PANELS - 1]);
        }
    }

    /// Turns the dot products of one panel into scores.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn finish(&mut self, simd: S, panel: &[PanelLine], sums: [[i32x16<S>; HALVES]; PANEL]) {
        let scores = &mut self.scores[self.slot..self.slot + PANEL];
        for c in 0..PANEL {
            let [step, norm] =
                [panel[STEP][c], panel[NORM][c]].map(|bits| f32::from_bits(bits as u32));
            for h in 0..HALVES {
                let half = self.first_half + h;
                let product = sums[c][h].to_float::<f32x16<S>>() * step;
                let norms = self.words[NORM][half].floats(simd) + norm;
                let score = product.mul_add(self.words[STEP][half].floats(simd), norms);
                scores[c][half] = Line::from_floats(score);
                if !TOP {
                    continue;
                }
                let key = (score.bitcast::<i32x16<S>>() & self.score_bits) | (self.slot + c) as i32;
                let (best, second) = self.top[h];
                self.top[h] = (best.min(key), second.min(best.max(key)));
            }
        }
        self.slot += PANEL;
    }
}
