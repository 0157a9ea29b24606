//! Decides among the centres that rows are scored against: by their intervals where those are
//! apart, and in `f64` where they overlap.

use fearless_simd::{prelude::*, u32x16};

use crate::bounds::{DOWN, UP};
use crate::exact::{compare, distance_to};
use crate::lanes::{LANES, set_bits};
use crate::scores::{BATCH, Batch};
use crate::{Block, Bounds, Panels};

/// A centre that the filter could not rule out for a row.
#[derive(Clone, Copy)]
struct Rival {
    row: u32,
    center: u32,
    lower: f32,
}

/// What a search finds out on the way.
#[derive(Default)]
pub(crate) struct Findings {
    batch: Batch,
    rivals: Vec<Rival>,
    /// For each row, a lower bound on the distance to its present centre.
    pub own_lower: Vec<f32>,
    /// For each row, the squared distance to its present centre, or NaN.
    own_exact: Vec<f64>,
    values: Vec<f64>,
}

pub(crate) struct CandidateSearch<'a> {
    pub bounds: &'a mut Bounds,
    pub panels: &'a Panels,
    pub packed: &'a [i32],
    /// Whether the packed rows have to come from beyond the cache.
    pub distant: bool,
    pub findings: &'a mut Findings,
}

impl CandidateSearch<'_> {
    /// Scores the first `count` rows of `queue` against `group`, which holds their present centre
    /// if `OWN`. The rest of the queue is scored next.
    pub fn scan<const OWN: bool>(&mut self, group: usize, queue: &[i32], count: usize) {
        dispatch!(self.panels.packer.isa, simd => {
            for (first, rows) in (0..).step_by(BATCH).zip(queue[..count].chunks(BATCH)) {
                // After their own group, the rows are in cache.
                let ahead = if OWN && self.distant { queue.get(first + BATCH..).unwrap_or(&[]) } else { &[] };
                let ahead = &ahead[..ahead.len().min(rows.len())];
                self.findings.batch.score(self.panels, group, self.packed, rows, ahead);
                for (half, rows) in rows.chunks(LANES).enumerate() {
                    self.record::<_, OWN>(simd, group, half & 1, rows);
                }
            }
        });
    }

    /// Updates labels, bounds and rivals from the scores of one half of the batch.
    #[inline(always)]
    fn record<S: Simd, const OWN: bool>(
        &mut self,
        simd: S,
        group: usize,
        half: usize,
        rows: &[i32],
    ) {
        let members = self.panels.grouping.members(group);
        let start = group * self.bounds.upper.len();
        let top = self.findings.batch.top_two(simd, half);
        let margin = self.panels.margin.around(self.findings.batch.headers(simd, half));
        let (upper, lower) = (margin.upper(top.best.1), margin.lower(top.best.0));
        let second = margin.lower(top.second);
        let in_batch = (1 << rows.len()) - 1;

        let reach = if OWN {
            let Bounds { labels, upper: uppers, lower: lowers, .. } = &mut *self.bounds;
            let n_rows = uppers.len();
            let (labels, lowers) = (&mut labels[..n_rows], &mut lowers[start..][..n_rows]);
            let own_lower = &mut self.findings.own_lower[..n_rows];
            let first = rows[0] as usize;
            if rows.len() == LANES && rows[LANES - 1] as usize == first + LANES - 1 {
                let span = first..first + LANES;
                let slot = top.slot.cast_unsigned();
                let centers = match self.panels.grouping.is_plain {
                    true => slot + members[0],
                    false => u32x16::from_fn(simd, |lane| members[slot[lane] as usize]),
                };
                centers.store_slice(&mut labels[span.clone()]);
                upper.store_slice(&mut uppers[span.clone()]);
                lower.store_slice(&mut own_lower[span.clone()]);
                second.store_slice(&mut lowers[span]);
            } else {
                let (slot, top) = (top.slot.to_array(), [*upper, *lower, *second]);
                for (lane, &row) in rows.iter().enumerate().take(LANES) {
                    let row = row as usize;
                    labels[row] = members[slot[lane] as usize];
                    (uppers[row], own_lower[row], lowers[row]) =
                        (top[0][lane], top[1][lane], top[2][lane]);
                }
            }
            upper
        } else {
            let mut reach = [0.0; LANES];
            let lowers = &mut self.bounds.lower[start..];
            for ((&row, lower), reach) in rows.iter().zip(*lower).zip(&mut reach) {
                lowers[row as usize] = lower;
                *reach = self.bounds.upper[row as usize];
            }
            for lane in set_bits(lower.simd_le(reach).to_bitmask() & in_batch) {
                let (row, center) = (rows[lane] as usize, members[top.slot[lane] as usize]);
                let mut loser = Rival { row: row as u32, center, lower: lower[lane] };
                if upper[lane] < reach[lane] {
                    self.bounds.lower[start + row] = second[lane];
                    self.replace_center(&mut loser, upper[lane]);
                }
                if loser.lower <= self.bounds.upper[row] {
                    self.findings.rivals.push(loser);
                }
            }
            upper.min(reach)
        };

        let crowded = second.simd_le(reach).to_bitmask() & in_batch;
        if crowded != 0 {
            let Findings { batch, rivals, .. } = &mut *self.findings;
            let highest = margin.highest_score(reach);
            for (slot, (scores, &center)) in batch.scores.iter().zip(members).enumerate() {
                let scores = scores[half].floats(simd);
                let near = (scores.simd_le(highest) & top.slot.simd_ne(slot as i32)).to_bitmask();
                if near & crowded != 0 {
                    let lower = margin.lower(scores);
                    for lane in set_bits(near & crowded) {
                        rivals.push(Rival { row: rows[lane] as u32, center, lower: lower[lane] });
                    }
                }
            }
        }
    }

    /// Swaps `rival` with the centre of its row, which returns under its group's bound.
    #[inline(always)]
    fn replace_center(&mut self, rival: &mut Rival, upper: f32) {
        let (bounds, row) = (&mut *self.bounds, rival.row as usize);
        std::mem::swap(&mut rival.center, &mut bounds.labels[row]);
        std::mem::swap(&mut rival.lower, &mut self.findings.own_lower[row]);
        bounds.upper[row] = upper;
        let group = self.panels.grouping.group_of[rival.center as usize] as usize;
        let lower = &mut bounds.lower[group * bounds.upper.len() + row];
        *lower = lower.min(rival.lower);
    }

    /// Compares each rival with its row's centre in `f64`. Returns the number of exact
    /// distances that it took.
    pub fn settle_rivals(&mut self, block: &Block) -> usize {
        let mut rivals = std::mem::take(&mut self.findings.rivals);
        let (packer, centers) = (&self.panels.packer, self.panels.centers());
        let in_frame = |squared: f64| (squared.sqrt() * packer.frame.scale) as f32;
        self.findings.own_exact.resize(self.bounds.n_rows, 0.0);
        rivals.iter().for_each(|rival| self.findings.own_exact[rival.row as usize] = f64::NAN);
        self.bounds.tied.clear();
        let mut count = 0;
        let n_cols = block.rows.n_cols();
        rivals.retain(|rival| rival.lower <= self.bounds.upper[rival.row as usize]);
        if n_cols > 256 {
            // So that a long row is fetched once.
            rivals.sort_unstable_by_key(|rival| rival.row);
        }
        let distance = (256 / n_cols).clamp(1, 8);
        for index in 0..rivals.len() {
            if let Some(next) = rivals.get(index + distance) {
                block.rows.prefetch(block.range.start + next.row as usize);
            }
            let mut rival = rivals[index];
            let (row, source) = (rival.row as usize, block.range.start + rival.row as usize);
            let mut measure = |center| {
                count += 1;
                distance_to(packer.isa, &block.rows, source, centers, center)
            };
            let own = self.bounds.labels[row];
            if rival.lower <= self.bounds.upper[row] && self.findings.own_exact[row].is_nan() {
                self.findings.own_exact[row] = measure(own);
                self.bounds.upper[row] = in_frame(self.findings.own_exact[row]) * UP;
            }
            if rival.lower > self.bounds.upper[row] {
                continue;
            }
            let own = (own, self.findings.own_exact[row]);
            let other = (rival.center, measure(rival.center));
            let order =
                compare(&block.rows, source, centers, other, own, &mut self.findings.values);
            if order.is_eq() && self.bounds.tied.last() != Some(&rival.row) {
                self.bounds.tied.push(rival.row);
            }
            if order.then(other.0.cmp(&own.0)).is_lt() {
                self.findings.own_lower[row] = in_frame(own.1).min(f32::MAX) * DOWN;
                self.findings.own_exact[row] = other.1;
                self.replace_center(&mut rival, in_frame(other.1) * UP);
            }
        }
        rivals.clear();
        self.findings.rivals = rivals;
        count
    }
}
