//! Lower bounds for rows that have none, from a guess at each row's centre.
//!
//! Let a row `x` lie within `u` of its guess `a`, and a group's centres `c` within `R` of a point `g`.
//! Besides the triangle inequality, `|x − c| ≥ |c − a| − u`, there is
//!
//! ```text
//! |x − c|² = |c − a|² − |g − a|² + |x − g|² − 2 (x − a)·(c − g),
//! ```
//!
//! whose last term is at most `2uR`. That is far less pessimistic in many dimensions. Both need the
//! least `|c − a|` in each group, which the rows with one guess share.

use std::cell::RefCell;

use fearless_simd::{f32x16, prelude::*};

use crate::bounds::{DOWN, UP, look_up};
use crate::lanes::LANES;
use crate::margin::{RESOLUTION, RowMargin};
use crate::scores::{BATCH, Batch};
use crate::{
    Block, Bounds, Grouping, Move, Panels, SearchCost, distances_to_own, distances_to_point,
};

/// Covers the rounding of a few `f32` squares and their sum.
const ROUNDING: f32 = 16.0 * f32::EPSILON;
/// Lower bounds are cut to this, so that their squares stay finite.
const FARTHEST: f32 = 1e15;

/// A ball around each group of some [`Panels`].
pub struct Balls {
    middles: Panels,
    /// In frame units.
    radii: Vec<f32>,
}

#[derive(Default)]
struct Scratch {
    batch: Batch,
    packed: Vec<i32>,
    /// The rows' lower bounds, which are too many to keep.
    lower: Vec<f32>,
    /// Its rows are the guessed centres, and its lower bounds the least `|c − a|`.
    guesses: Bounds,
    /// In the same layout, `|c − a|² − |g − a|²`.
    excess: Vec<f32>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

impl Balls {
    /// The balls of the groups as they lie now.
    pub fn new(panels: &Panels) -> Self {
        let (packer, n_groups) = (&panels.packer, panels.grouping.n_groups());
        let (mut middles, mut radii) = (Vec::new(), Vec::new());
        for group in 0..n_groups {
            let members = panels.rows().select(panels.grouping.members(group));
            let middle = members.mean();
            let squares = distances_to_point(packer.isa, &members, 0..members.n_rows(), &middle);
            radii.push(at_least(squares.into_iter().fold(0.0, f64::max), panels));
            middles.extend(middle);
        }
        Self { middles: Panels::new(packer.clone(), Grouping::plain(n_groups), middles), radii }
    }

    /// Fills the `guesses` and the `excess` of `scratch` for these centres.
    fn measure(&self, centers: &[u32], panels: &Panels, scratch: &mut Scratch) -> SearchCost {
        let Scratch { batch, packed, guesses, excess, .. } = scratch;
        let (rows, range) = (panels.rows().select(centers), 0..centers.len());
        packed.resize(panels.packer.block_len(centers.len()), 0);
        panels.packer.pack(&rows, range.clone(), packed);
        guesses.guess(centers);
        guesses.reset(centers.len(), &panels.grouping);
        let cost = guesses.search(&Block { rows, range, packed: Some(packed) }, panels, None);
        let stride = guesses.upper.len();
        // A search leaves each winner out of its group's bound.
        for (row, &winner) in guesses.labels[..centers.len()].iter().enumerate() {
            guesses.lower[panels.grouping.group_of[winner as usize] as usize * stride + row] = 0.0;
        }
        excess.resize(guesses.lower.len(), 0.0);
        dispatch!(panels.packer.isa, simd => {
            self.for_each_middle(simd, batch, packed, centers.len(), #[inline(always)] |group, first, margin, score| {
                let span = group * stride + first..group * stride + first + LANES;
                let least = in_range(f32x16::from_slice(simd, &guesses.lower[span.clone()]));
                let reach = margin.upper(score);
                least.store_slice(&mut guesses.lower[span.clone()]);
                (least * least * (1.0 - ROUNDING) - reach * reach * (1.0 + ROUNDING))
                    .store_slice(&mut excess[span]);
            });
        });
        cost
    }

    /// Visits each group and the first of each sixteen rows, with their scores against its middle.
    #[inline(always)]
    fn for_each_middle<S: Simd>(
        &self,
        simd: S,
        batch: &mut Batch,
        packed: &[i32],
        n_rows: usize,
        mut visit: impl FnMut(usize, usize, &RowMargin<S>, f32x16<S>),
    ) {
        let (middles, all) = (&self.middles, Vec::from_iter(0..n_rows as i32));
        for part in 0..middles.grouping.n_groups() {
            for rows in all.chunks(BATCH) {
                batch.score(middles, part, packed, rows, &[]);
                for (half, rows) in rows.chunks(LANES).enumerate() {
                    let margin = middles.margin.around(batch.headers(simd, half & 1));
                    for (scores, &group) in batch.scores.iter().zip(middles.grouping.members(part))
                    {
                        visit(
                            group as usize,
                            rows[0] as usize,
                            &margin,
                            scores[half & 1].floats(simd),
                        );
                    }
                }
            }
        }
    }
}

impl Bounds {
    /// Does what a [`reset`](Self::reset), a [`search`](Self::search) and a [`shed`](Self::shed) do,
    /// but skips the groups that the present labels rule out. It pays where those are nearly right,
    /// and the block has few different ones. The panels must not be of `f32`.
    pub fn search_from_guesses(
        &mut self,
        block: &Block,
        (panels, balls): (&Panels, &Balls),
        moves: Option<&mut Vec<Move>>,
    ) -> SearchCost {
        SCRATCH.with_borrow_mut(|scratch| {
            let (packer, n_rows) = (&panels.packer, block.range.len());
            self.lower = std::mem::take(&mut scratch.lower);
            self.reset(n_rows, &panels.grouping);
            let mut centers = self.labels().to_vec();
            centers.sort_unstable();
            centers.dedup();
            let among_centers = balls.measure(&centers, panels, scratch);

            scratch.packed.resize(packer.block_len(n_rows), 0);
            let is_in_range = packer.pack(&block.rows, block.range.clone(), &mut scratch.packed);
            let mut squares = vec![0.0; n_rows];
            let (first, labels) = (block.range.start, self.labels());
            distances_to_own(packer.isa, &block.rows, first, &panels.centers, labels, &mut squares);
            self.upper
                .iter_mut()
                .zip(squares)
                .for_each(|(upper, own)| *upper = at_least(own, panels));
            self.bound_groups(&centers, balls, scratch);

            let packed = Block { packed: Some(&scratch.packed), ..block.clone() };
            let cost = self.search(&packed, panels, moves);
            scratch.lower = std::mem::take(&mut self.lower);
            SearchCost {
                scans: cost.scans + among_centers.scans,
                exact: cost.exact + among_centers.exact,
                out_of_range: !is_in_range,
            }
        })
    }

    /// Sets the lower bounds. `centers` are the different labels, ascending.
    fn bound_groups(&mut self, centers: &[u32], balls: &Balls, scratch: &mut Scratch) {
        let Scratch { batch, packed, guesses, excess, .. } = scratch;
        let place = |label| centers.binary_search(label).unwrap_or(0) as u32;
        let places = Vec::from_iter(self.labels.iter().map(place));
        let (places, stride) = (places.as_chunks::<LANES>().0, guesses.upper.len());
        let Self { n_rows, upper, lower, .. } = self;
        dispatch!(balls.middles.packer.isa, simd => {
            balls.for_each_middle(simd, batch, packed, *n_rows, #[inline(always)] |group, first, margin, score| {
                let (table, places) = (group * stride..group * stride + centers.len(), &places[first / LANES]);
                let least = look_up(simd, &guesses.lower[table.clone()], places);
                let excess = look_up(simd, &excess[table], places);
                let own = f32x16::from_slice(simd, &upper[first..first + LANES]);
                let middle = in_range(margin.lower(score));
                let slack = own * (2.0 * (1.0 + ROUNDING) * balls.radii[group]);
                let square = in_range(middle * middle * (1.0 - ROUNDING) + excess - slack);
                (square.sqrt().max(in_range(least - own)) * DOWN)
                    .store_slice(&mut lower[group * upper.len() + first..][..LANES]);
            });
        });
    }
}

/// A distance in frame units that is no less than the root of `square`.
fn at_least(square: f64, panels: &Panels) -> f32 {
    ((square.sqrt() * panels.packer.frame.scale) as f32 + RESOLUTION) * UP
}

/// Lower bounds from zero to [`FARTHEST`]. One that is not a number proves nothing.
#[inline(always)]
fn in_range<S: Simd>(bounds: f32x16<S>) -> f32x16<S> {
    bounds.simd_gt(0.0).select(bounds.min(FARTHEST), f32x16::splat(bounds.simd, 0.0))
}
