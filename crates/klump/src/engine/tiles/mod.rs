//! Passes over all rows, a tile at a time. The rows are prepared as they are read, never copied.
//!
//! A tile is up to [`TILE`] rows, and a [`Strip`] holds one number for each of them, such as a
//! column or the distance to one centre.

mod layout;
mod moments;

use std::iter::repeat;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use klump_kernels::Isa;
use klump_kernels::tile::{Strip, TILE, Tile};
pub(crate) use layout::{Layout, ViewCenters, check_views};
pub(crate) use moments::{Cross, MomentSums, Moments, one_hot};

use crate::base::memory::check_memory;
use crate::base::parallel;
use crate::data::{Points, check_cells};
use crate::{Assignment, Error, Result, Run};

/// Roughly the fewest cycles that are worth a task.
const TASK_WORK: usize = 30_000;
/// More tasks balance many threads better, but the sums of each must be added up.
const MOST_TASKS: usize = 256;
/// Large sums are shared among fewer tasks, so that together they hold about this many values.
const MOST_SUMS: usize = 32 << 20;

/// The memory and work that a pass takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct PassSize {
    /// Strips of scratch space.
    pub strips: usize,
    /// Values that are summed over all rows.
    pub sums: usize,
    /// Roughly the multiplications for one row.
    pub products: usize,
}

impl PassSize {
    /// Roughly the cycles of the pass.
    pub fn cycles(&self, points: &Points) -> usize {
        points.len().saturating_mul(8 + points.n_cols() / 2 + self.strips / 2 + self.products / 8)
    }
}

/// One tile of rows.
pub(crate) struct Batch<'a> {
    pub tile: Tile,
    /// The number of its first row.
    pub first: usize,
    /// The columns of the views.
    pub columns: &'a [Strip],
    /// Zero beyond the last row.
    pub weights: &'a Strip,
    /// It lasts from one tile of a task to the next.
    pub scratch: &'a mut [Strip],
    /// Whether the task ends with this tile.
    pub is_last: bool,
}

/// Rows as a layout sees them.
pub(crate) struct Tiles<'a> {
    pub points: Points<'a>,
    pub layout: &'a Layout,
    pub run: &'a Run,
    isa: Isa,
    spare_strips: Spare<Strip>,
    spare_sums: Spare<f64>,
}

/// Buffers kept between tasks and passes, since for wide rows fresh memory costs more than the
/// work.
struct Spare<T>(Mutex<Vec<Vec<T>>>);

impl<T> Spare<T> {
    fn take(&self) -> Vec<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    fn keep(&self, buffer: Vec<T>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
    }
}

impl<'a> Tiles<'a> {
    pub fn new(points: Points<'a>, layout: &'a Layout, run: &'a Run) -> Result<Self> {
        let (spare_strips, spare_sums) = (Spare(Mutex::default()), Spare(Mutex::default()));
        Ok(Self { points, layout, run, isa: run.isa()?, spare_strips, spare_sums })
    }

    /// The totals of what `kernel` adds to its sums.
    pub fn sum(
        &self,
        size: PassSize,
        kernel: impl Fn(Batch, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        self.visit(size, repeat(()), |batch, (), sums| kernel(batch, sums))
    }

    /// Has `kernel` write `width` values for each row.
    pub fn fill<T: Send>(
        &self,
        size: PassSize,
        (out, width): (&mut [T], usize),
        kernel: impl Fn(Batch, &mut [T]) + Sync,
    ) -> Result<()> {
        self.visit(size, out.chunks_mut(TILE * width), |batch, out, _| kernel(batch, out)).map(drop)
    }

    /// Has `kernel` write the labels and, if there are any, the squared distances.
    pub fn assign(
        &self,
        size: PassSize,
        measure: bool,
        kernel: impl Fn(Batch, &mut [u32], &mut [f64]) + Sync,
    ) -> Result<Assignment> {
        let mut labels = vec![0; self.points.len()];
        let mut squared_distances = vec![0.0; if measure { labels.len() } else { 0 }];
        let mut distances = squared_distances.chunks_mut(TILE);
        let outs = labels.chunks_mut(TILE).map(|labels| (labels, distances.next()));
        self.visit(size, outs, |batch, (labels, distances), _| {
            kernel(batch, labels, distances.unwrap_or_default());
        })?;
        Ok(Assignment { labels, squared_distances })
    }

    /// The prepared rows, row-major.
    pub fn copy(&self) -> Result<Vec<f64>> {
        let mut copy = vec![0.0; self.points.len() * self.layout.width()];
        self.fill(PassSize::default(), (&mut copy, self.layout.width()), |batch, out| {
            batch.tile.store(batch.columns, out);
        })?;
        Ok(copy)
    }

    /// Calls `kernel` with each tile, its own one of `items`, and the sums of its task. Tasks
    /// depend on the shape of the data alone and are added in order, so threads do not change the
    /// totals.
    fn visit<T: Send>(
        &self,
        size: PassSize,
        mut items: impl Iterator<Item = T>,
        kernel: impl Fn(Batch, T, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let (n_tiles, cycles) = (self.points.len().div_ceil(TILE), size.cycles(&self.points));
        let wanted = (cycles / TASK_WORK.max(64 * size.sums)).min(MOST_SUMS / size.sums.max(1));
        let n_tasks = (1 << wanted.clamp(1, MOST_TASKS).ilog2()).min(n_tiles);
        let n_strips = self.layout.width() + 1 + size.strips;
        let bytes = n_strips * size_of::<Strip>() + n_tasks * size.sums * size_of::<f64>();
        check_memory("a pass over the rows", bytes as f64, "ask for fewer clusters", self.run)?;
        let task = |task: usize| {
            let tiles = task * n_tiles / n_tasks..(task + 1) * n_tiles / n_tasks;
            (items.by_ref().take(tiles.len()).collect::<Vec<_>>(), tiles)
        };
        let tasks: Vec<_> = (0..n_tasks).map(task).collect();
        let work = |_, (items, tiles): (Vec<T>, Range<usize>)| {
            let (mut strips, mut sums) = (self.spare_strips.take(), self.spare_sums.take());
            strips.resize(n_strips.max(strips.len()), Strip::ZERO);
            sums.clear();
            sums.resize(size.sums, 0.0);
            let mut weights = Strip::ZERO;
            for (tile, item) in tiles.clone().zip(items) {
                let batch = self.load(tile * TILE, &mut strips[..n_strips], &mut weights)?;
                kernel(Batch { is_last: tile + 1 == tiles.end, ..batch }, item, &mut sums);
            }
            self.spare_strips.keep(strips);
            Ok(sums)
        };
        let parts =
            self.run.install_for(cycles, || parallel::map(self.run, cycles, tasks, work))?;
        let add = |mut totals: Vec<f64>, part: Vec<f64>| {
            totals.iter_mut().zip(&part).for_each(|(total, value)| *total += value);
            self.spare_sums.keep(part);
            totals
        };
        let totals = parts.into_iter().reduce(add).unwrap_or_else(|| vec![0.0; size.sums]);
        if totals.iter().all(|total| total.is_finite()) {
            return Ok(totals);
        }
        Err(Error::Data("the sums exceed the range of f64; rescale the data or weights".into()))
    }

    fn load<'s>(
        &self,
        first: usize,
        strips: &'s mut [Strip],
        weights: &'s mut Strip,
    ) -> Result<Batch<'s>> {
        self.run.check()?;
        let n_rows = TILE.min(self.points.len() - first);
        let (tile, width) = (Tile::new(self.isa, n_rows), self.layout.width());
        if !tile.load(&self.points.rows, first, &self.layout.places, strips) {
            check_cells(&self.points.rows)?;
        }
        match self.points.weights {
            Some(given) => weights.0[..n_rows].copy_from_slice(&given[first..][..n_rows]),
            None => weights.0[..n_rows].fill(1.0),
        }
        weights.0[n_rows..].fill(0.0);
        let (columns, scratch) = strips.split_at_mut(width + 1);
        Ok(Batch { tile, first, columns: &columns[..width], weights, scratch, is_last: false })
    }
}

/// What an iteration of a soft method takes.
pub(crate) fn soft_pass_size(layout: &Layout, n_clusters: usize) -> PassSize {
    let (n_views, cells) = (layout.spans.len(), n_clusters * layout.width());
    PassSize {
        strips: (2 * n_views + 1) * n_clusters,
        sums: 1 + n_views + n_views * n_clusters + cells,
        products: cells,
    }
}

/// The squared distance to each centre, view by view, and the scratch space that is left.
pub(crate) fn view_distances<'a>(
    batch: Batch<'a>,
    layout: &Layout,
    centers: &ViewCenters,
) -> (&'a [Strip], &'a mut [Strip]) {
    let n_clusters = centers[0].len() / layout.spans[0].len();
    let (distances, rest) = batch.scratch.split_at_mut(centers.len() * n_clusters);
    for ((span, centers), out) in
        layout.spans.iter().zip(centers).zip(distances.chunks_mut(n_clusters))
    {
        batch.tile.distances(&batch.columns[span.clone()], centers, out);
    }
    (distances, rest)
}
