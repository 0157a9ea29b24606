//! Cuts weighted rows into compact cells, by the splitting tree of StreamKM++ (Ackermann et al.,
//! 2012): the costliest cell draws a row by its cost, and the rows nearer to that one leave with it.
//!
//! Cells are chosen in `f32`, since any partition is valid and only their means must be exact.
//! Nothing is fused or reordered, so the cells are the same on every instruction set.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::lanes::{LANES, Line, counting_from};
use crate::sketch::{Sketch, distances};
use crate::{Isa, Rows};

/// The least weight, as a share of the greatest, so that no cost vanishes.
const LIGHTEST: f64 = 1e-18;
/// A cell whose squared spread is under this share of its squared distance from the origin is
/// blurred by rounding, and is packed again about one of its own rows.
const BLUR: f32 = 1e-10;
/// Costs are ranked by their exponent and three more bits.
const RANK_SHIFT: u32 = 20;
const NONE: u32 = u32::MAX;

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// Rows grouped into cells.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub(crate) members: Vec<i32>,
    pub(crate) ranges: Vec<Range<usize>>,
}

impl Cells {
    /// Cuts finite `rows` of positive weight into `limit` cells, or fewer if fewer differ.
    /// `uniform` draws from zero to one.
    ///
    /// # Panics
    /// If there are no rows.
    pub fn split(
        isa: Isa,
        rows: &Rows,
        weights: Option<&[f64]>,
        limit: usize,
        uniform: &mut dyn FnMut() -> f32,
    ) -> Self {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut tree = Tree::new(isa, *rows, weights, Sketch::new(rows, uniform), scratch);
            while tree.cells.len() < limit
                && let Some(cell) = tree.pop_costliest()
            {
                tree.split(cell, uniform());
            }
            let ranges = tree.cells.iter().map(Cell::range).collect();
            Self { members: scratch.members[..rows.n_rows()].to_vec(), ranges }
        })
    }
}

#[derive(Clone, Copy)]
struct Cell {
    start: u32,
    len: u32,
    depth: u32,
    cost: f32,
    /// The next cell of the same rank.
    next: u32,
}

impl Cell {
    fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// Arrays by place end in a spare vector, since whole vectors are loaded and stored.
#[derive(Default)]
struct Scratch {
    /// By row: its values in frame units, and its weight if there are weights.
    packed: Vec<Line>,
    weights: Vec<f32>,
    /// By place, cell after cell: the row, and its weighted squared distance from its pivot.
    members: Vec<i32>,
    costs: Vec<f32>,
    /// By place in the cell being split: the cost under the new pivot, and the rows that leave.
    rivals: Vec<f32>,
    leavers: Vec<i32>,
    leavers_costs: Vec<f32>,
}

struct Tree<'a> {
    isa: Isa,
    rows: Rows<'a>,
    sketch: Sketch,
    scratch: &'a mut Scratch,
    cells: Vec<Cell>,
    /// The first waiting cell of each rank. Costs only fall, so no heap is needed.
    waiting: Vec<u32>,
    top_rank: usize,
}

impl<'a> Tree<'a> {
    fn new(
        isa: Isa,
        rows: Rows<'a>,
        weights: Option<&[f64]>,
        sketch: Sketch,
        scratch: &'a mut Scratch,
    ) -> Self {
        let (n_rows, width) = (rows.n_rows(), sketch.width);
        let weights = weights.unwrap_or_default();
        let heaviest = weights.iter().fold(0.0, |most, &weight| weight.max(most));
        scratch.weights.clear();
        scratch.weights.extend(weights.iter().map(|w| (w / heaviest).max(LIGHTEST) as f32));
        scratch.packed.resize(scratch.packed.len().max(n_rows * width), Line::default());
        scratch.members.clear();
        scratch.members.extend(0..n_rows as i32);
        scratch.members.extend([0; LANES]);
        scratch.leavers.resize(n_rows + 2 * LANES, 0);
        for costs in [&mut scratch.costs, &mut scratch.rivals, &mut scratch.leavers_costs] {
            costs.resize(n_rows + 2 * LANES, 0.0);
        }
        let root = Cell { start: 0, len: n_rows as u32, depth: 0, cost: 0.0, next: NONE };
        let waiting = vec![NONE; 1 << (31 - RANK_SHIFT)];
        let (origin, cells) = (sketch.frame.origin().to_vec(), vec![root]);
        let mut tree = Self { isa, rows, sketch, scratch, cells, waiting, top_rank: 0 };
        tree.pack(0, &origin);
        tree.enqueue(0);
        tree
    }

    /// Packs the rows of a cell about `origin`, and makes the first its pivot.
    fn pack(&mut self, index: usize, origin: &[f64]) {
        let (range, Scratch { packed, members, .. }) =
            (self.cells[index].range(), &mut *self.scratch);
        self.sketch.pack(self.isa, self.rows, &members[range.clone()], origin, packed);
        dispatch!(self.isa, simd => self.score(simd, range.clone(), range.start));
        let Scratch { costs, rivals, .. } = &mut *self.scratch;
        costs[range.clone()].copy_from_slice(&rivals[..range.len()]);
        self.cells[index].cost =
            costs[range].chunks(LANES).map(|some| some.iter().sum::<f32>()).sum();
    }

    #[inline(always)]
    fn enqueue(&mut self, index: usize) {
        let cell = &mut self.cells[index];
        if cell.cost > 0.0 && cell.len > 1 {
            let rank = (cell.cost.to_bits() >> RANK_SHIFT) as usize;
            cell.next = std::mem::replace(&mut self.waiting[rank], index as u32);
            self.top_rank = self.top_rank.max(rank);
        }
    }

    fn pop_costliest(&mut self) -> Option<usize> {
        self.top_rank = self.waiting[..=self.top_rank].iter().rposition(|&cell| cell != NONE)?;
        let index = self.waiting[self.top_rank] as usize;
        self.waiting[self.top_rank] = self.cells[index].next;
        Some(index)
    }

    fn split(&mut self, index: usize, uniform: f32) {
        let cell = self.cells[index];
        let (range, depth) = (cell.range(), cell.depth + 1);
        dispatch!(self.isa, simd => {
            let pivot = draw(simd, &self.scratch.costs[range.start..], range.len(), uniform * cell.cost);
            let reach = self.score(simd, range.clone(), range.start + pivot);
            let threshold = self.is_too_deep(&cell).then(|| self.median_gain(range.clone()));
            let (len, costs) = self.partition(simd, range.clone(), threshold);
            let halves = [
                Cell { len, depth, cost: costs[0], ..cell },
                Cell { start: cell.start + len, len: cell.len - len, depth, cost: costs[1], ..cell },
            ];
            let mut place = index;
            for half in halves.into_iter().filter(|half| half.len > 0) {
                match self.cells.get_mut(place) {
                    Some(old) => *old = half,
                    None => self.cells.push(half),
                }
                if half.len > 1 && half.cost < reach * BLUR * half.len as f32 {
                    self.sharpen(place);
                }
                self.enqueue(place);
                place = self.cells.len();
            }
        });
    }

    #[cold]
    fn sharpen(&mut self, index: usize) {
        let first = self.scratch.members[self.cells[index].start as usize];
        self.pack(index, &self.rows.gather([first as usize]));
    }

    /// Where rows are all far apart, each split peels off only a few, and the time would be
    /// quadratic. Such cells are cut in half instead.
    #[inline(always)]
    fn is_too_deep(&self, cell: &Cell) -> bool {
        let halvings = self.rows.n_rows().ilog2() - cell.len.ilog2();
        cell.len as usize > 2 * LANES && cell.depth > 8 + 2 * halvings
    }

    #[cold]
    fn median_gain(&self, range: Range<usize>) -> f32 {
        let Scratch { costs, rivals, .. } = &*self.scratch;
        let places: [usize; LANES] = std::array::from_fn(|i| i * range.len() / LANES);
        let mut gains = places.map(|place| costs[range.start + place] - rivals[place]);
        *gains.select_nth_unstable_by(LANES / 2, f32::total_cmp).1
    }

    /// Fills `rivals` with the costs under the row at place `pivot`, and returns that row's
    /// weighted squared length.
    #[inline(always)]
    fn score<S: Simd>(&mut self, simd: S, range: Range<usize>, pivot: usize) -> f32 {
        let Scratch { packed, weights, members, rivals, .. } = &mut *self.scratch;
        let (width, pivot) = (self.sketch.width, members[pivot] as usize);
        let center = &packed[pivot * width..][..width];
        let batches = members[range.start..].as_chunks::<LANES>().0;
        let outs = &mut rivals.as_chunks_mut::<LANES>().0[..range.len().div_ceil(LANES)];
        let packed = &packed[..];
        for (batch, out) in batches.iter().zip(outs) {
            let mut costs = distances(simd, packed, batch, center);
            if !weights.is_empty() {
                costs *= f32x16::from_fn(simd, |lane| weights[batch[lane] as usize]);
            }
            costs.store_array(out);
        }
        let mut length = f32x16::splat(simd, 0.0);
        for line in center {
            length += line.floats(simd) * line.floats(simd);
        }
        length.reduce_sum() * weights.get(pivot).unwrap_or(&1.0)
    }

    /// Moves the rows that gain from the new pivot, or gain more than `threshold`, to the end.
    /// Returns how many stay, and the cost of either side.
    #[inline(always)]
    fn partition<S: Simd>(
        &mut self,
        simd: S,
        range: Range<usize>,
        threshold: Option<f32>,
    ) -> (u32, [f32; 2]) {
        let Scratch { members, costs, rivals, leavers, leavers_costs, .. } = &mut *self.scratch;
        let (members, costs) = (&mut members[range.start..], &mut costs[range.start..]);
        let (leavers, leavers_costs) = (&mut leavers[..], &mut leavers_costs[..]);
        let lanes = |start: usize| start..start + LANES;
        let next_members = i32x16::from_slice(simd, &members[lanes(range.len())]);
        let next_costs = f32x16::from_slice(simd, &costs[lanes(range.len())]);
        let zero = f32x16::splat(simd, 0.0);
        let (mut n_stay, mut n_leave, mut totals) = (0, 0, [zero; 2]);
        for first in (0..range.len()).step_by(LANES) {
            let rows = i32x16::from_slice(simd, &members[lanes(first)]);
            let old = f32x16::from_slice(simd, &costs[lanes(first)]);
            let new = f32x16::from_slice(simd, &rivals[lanes(first)]);
            let places = counting_from(simd, first);
            let gains = match threshold {
                None => new.simd_lt(old),
                Some(threshold) => {
                    let tied = (old - new).simd_eq(threshold) & (places & 1).simd_eq(0);
                    (old - new).simd_gt(threshold) | tied
                }
            };
            let inside = places.simd_lt(range.len() as i32);
            let (stay, leave, cost) = (inside & !gains, inside & gains, old.min(new));
            rows.compress(stay).store_slice(&mut members[lanes(n_stay)]);
            cost.compress(stay).store_slice(&mut costs[lanes(n_stay)]);
            rows.compress(leave).store_slice(&mut leavers[lanes(n_leave)]);
            cost.compress(leave).store_slice(&mut leavers_costs[lanes(n_leave)]);
            n_stay += stay.to_bitmask().count_ones() as usize;
            n_leave += leave.to_bitmask().count_ones() as usize;
            totals = [totals[0] + stay.select(cost, zero), totals[1] + leave.select(cost, zero)];
        }
        members[n_stay..range.len()].copy_from_slice(&leavers[..n_leave]);
        costs[n_stay..range.len()].copy_from_slice(&leavers_costs[..n_leave]);
        next_members.store_slice(&mut members[lanes(range.len())]);
        next_costs.store_slice(&mut costs[lanes(range.len())]);
        (n_stay as u32, [totals[0].reduce_sum(), totals[1].reduce_sum()])
    }
}

/// The place among the first `len` at which the running sum of `costs` passes `target`.
#[inline(always)]
fn draw<S: Simd>(simd: S, costs: &[f32], len: usize, mut target: f32) -> usize {
    let mut first = 0;
    for step in [8 * LANES, LANES] {
        while first + step < len {
            let mut sums = f32x16::splat(simd, 0.0);
            for costs in costs[first..first + step].as_chunks().0 {
                sums += f32x16::load_array_ref(simd, costs);
            }
            if target < sums.reduce_sum() {
                break;
            }
            (first, target) = (first + step, target - sums.reduce_sum());
        }
    }
    let mut place = first;
    for cost in &costs[first..first + LANES] {
        target -= cost;
        place += usize::from(target >= 0.0);
    }
    match place < len && costs[place] > 0.0 {
        true => place,
        // Rounding has carried the draw past its row.
        false => costs[..len].iter().rposition(|&cost| cost > 0.0).unwrap_or(0),
    }
}
