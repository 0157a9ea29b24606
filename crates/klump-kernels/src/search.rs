//! The exact nearest centre for a block of rows.
//!
//! 1. Rows whose bounds still prove their label are skipped.
//! 2. The rest are scored against the group of their own centre, which tightens the upper bound.
//! 3. Each other group is scored against the rows that it can still win, packed into dense batches.
//! 4. Centres whose interval overlaps the winner's are compared with it in `f64`.

use std::cell::RefCell;

use fearless_simd::{f32x16, prelude::*, u32x16};

use crate::contest::{CandidateSearch, Findings};
use crate::lanes::{LANES, select_rows};
use crate::prefetch::{is_beyond_cache, prefetch};
use crate::scores::BATCH;
use crate::{Block, Bounds, Move, Panels};

/// The work that a search did.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchCost {
    /// Pairs of a row and a group that were scored.
    pub scans: usize,
    /// Distances computed in `f64`.
    pub exact: usize,
    /// Whether a row that had to be packed was not finite, or vastly larger than the frame.
    pub out_of_range: bool,
}

impl SearchCost {
    /// The distances from a row to a centre that were computed, at any precision.
    pub fn distances(&self, panels: &Panels) -> usize {
        self.scans * panels.n_centers() / panels.grouping.n_groups() + self.exact
    }
}

#[derive(Default)]
struct Scratch {
    findings: Findings,
    packed: Vec<i32>,
    picks: Vec<i32>,
    by_group: Vec<i32>,
    group_ends: Vec<usize>,
    own_group: Vec<u32>,
    old_labels: Vec<u32>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

impl Bounds {
    /// Gives each row of `block` its nearest centre, the lowest on a tie, and lists in `moves`
    /// the rows whose label changed.
    pub fn search(
        &mut self,
        block: &Block,
        panels: &Panels,
        moves: Option<&mut Vec<Move>>,
    ) -> SearchCost {
        SCRATCH.with_borrow_mut(|scratch| {
            if moves.is_some() && panels.packer.by_column {
                // Every label is rewritten, so the old ones can arrive while that is done.
                scratch.old_labels.resize(self.labels.len(), 0);
                std::mem::swap(&mut scratch.old_labels, &mut self.labels);
                prefetch(&scratch.old_labels);
            } else if moves.is_some() {
                scratch.old_labels.clone_from(&self.labels);
            }
            let cost = match block.packed {
                _ if !panels.packer.by_column => self.search_groups(block, panels, scratch),
                Some(packed) => self.search_columns(block, panels, packed),
                None => {
                    scratch.packed.resize(panels.packer.block_len(self.n_rows), 0);
                    panels.packer.pack(&block.rows, block.range.clone(), &mut scratch.packed);
                    self.search_columns(block, panels, &scratch.packed)
                }
            };
            if let Some(moves) = moves {
                self.list_moves(panels, scratch, moves);
            }
            cost
        })
    }

    fn search_groups(
        &mut self,
        block: &Block,
        panels: &Panels,
        scratch: &mut Scratch,
    ) -> SearchCost {
        let Scratch { findings, packed, picks, by_group, group_ends, own_group, .. } = scratch;
        let (packer, n_groups) = (&panels.packer, panels.grouping.n_groups());
        findings.own_lower.resize(self.upper.len(), 0.0);
        let active = self.unproven_rows(panels, &mut findings.own_lower, picks);
        let distant = block.packed.is_some()
            && is_beyond_cache(block.rows.n_rows() * packer.stride() * size_of::<i32>());
        if let Some(packed) = block.packed.filter(|_| distant) {
            let first = active.iter().take(BATCH).map(|&row| row as usize * packer.stride());
            first.for_each(|start| prefetch(&packed[start..][..packer.stride()]));
        }
        let mut cost = SearchCost { scans: active.len(), ..SearchCost::default() };
        let packed = block.packed.unwrap_or_else(|| {
            packed.resize(packer.block_len(self.n_rows), 0);
            cost.out_of_range = !packer.pack_some(&block.rows, block.range.start, active, packed);
            packed
        });
        let mut contest = CandidateSearch { bounds: self, panels, packed, distant, findings };

        if n_groups == 1 {
            contest.scan::<true>(0, active, active.len());
        } else if !active.is_empty() {
            own_group.resize(contest.bounds.upper.len(), 0);
            group_ends.clear();
            group_ends.resize(n_groups, 0);
            for &row in active {
                let group = panels.grouping.group_of[contest.bounds.labels[row as usize] as usize];
                own_group[row as usize] = group;
                group_ends[group as usize] += 1;
            }
            // A counting sort: each end starts as its group's start, and grows as rows are placed.
            group_ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
            by_group.resize(active.len(), 0);
            for &row in active {
                let end = &mut group_ends[own_group[row as usize] as usize];
                by_group[*end] = row;
                *end += 1;
            }
            let mut start = 0;
            for (group, &end) in group_ends.iter().enumerate() {
                contest.scan::<true>(group, &by_group[start..], end - start);
                start = end;
            }
            for group in 0..n_groups {
                let rows = contest.bounds.rows_within_reach(panels, group, own_group, picks);
                cost.scans += rows.len();
                contest.scan::<false>(group, rows, rows.len());
            }
        }
        cost.exact = contest.settle_rivals(block);
        cost
    }

    fn unproven_rows<'a>(
        &self,
        panels: &Panels,
        least: &mut [f32],
        out: &'a mut Vec<i32>,
    ) -> &'a [i32] {
        let upper = self.upper.as_chunks::<LANES>().0;
        let least = least.as_chunks_mut::<LANES>().0;
        let (first, others) = self.lower.as_chunks::<LANES>().0.split_at(upper.len());
        dispatch!(panels.packer.isa, simd => {
            least.copy_from_slice(first);
            for group in others.chunks(upper.len()) {
                for (least, lower) in least.iter_mut().zip(group) {
                    f32x16::load_array_ref(simd, least).min(*lower).store_array(least);
                }
            }
            select_rows(simd, self.n_rows, out, #[inline(always)] |batch| {
                f32x16::load_array_ref(simd, &least[batch]).simd_le(upper[batch])
            })
        })
    }

    fn rows_within_reach<'a>(
        &self,
        panels: &Panels,
        group: usize,
        own_group: &[u32],
        out: &'a mut Vec<i32>,
    ) -> &'a [i32] {
        let upper = self.upper.as_chunks::<LANES>().0;
        let lower = &self.lower.as_chunks::<LANES>().0[group * upper.len()..][..upper.len()];
        let own_group = own_group.as_chunks::<LANES>().0;
        dispatch!(panels.packer.isa, simd => {
            select_rows(simd, self.n_rows, out, #[inline(always)] |batch| {
                f32x16::load_array_ref(simd, &lower[batch]).simd_le(upper[batch])
                    & u32x16::load_array_ref(simd, &own_group[batch]).simd_ne(group as u32)
            })
        })
    }

    fn list_moves(&self, panels: &Panels, scratch: &mut Scratch, moves: &mut Vec<Move>) {
        let Scratch { old_labels, picks, .. } = scratch;
        let (old, new) = (old_labels.as_chunks::<LANES>().0, self.labels.as_chunks::<LANES>().0);
        let moved = dispatch!(panels.packer.isa, simd => {
            select_rows(simd, self.n_rows, picks, #[inline(always)] |batch| {
                u32x16::load_array_ref(simd, &old[batch]).simd_ne(new[batch])
            })
        });
        moves.extend(moved.iter().map(|&row| Move {
            row: row as u32,
            from: old_labels[row as usize],
            to: self.labels[row as usize],
        }));
    }
}
