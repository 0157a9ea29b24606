//! The mass, mean and scatter of each cluster.
//!
//! Sums are taken about a point near each mean, so a variance is never the small difference of two
//! large numbers.

use std::ops::Range;

use klump_kernels::tile::{Strip, TILE, Tile};

use super::{Batch, PassSize, Tiles};
use crate::Result;

/// A smaller membership changes no sum that a full member is part of.
const NEGLIGIBLE: f64 = 1e-18;
/// From this width on, a matrix is too large to be visited for the few members in one tile, so
/// they wait in a queue until they fill a tile of their own.
const QUEUED_WIDTH: usize = 24;

/// Which products of different columns are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cross {
    None,
    /// One matrix for all clusters.
    Pooled,
    Each,
}

/// Where a pass keeps its sums: a block for each cluster, and then the matrices.
#[derive(Clone, Copy)]
pub(crate) struct MomentSums {
    pub n_clusters: usize,
    pub width: usize,
    pub cross: Cross,
}

/// What a pass found. All but the masses are row-major.
pub(crate) struct Moments {
    pub masses: Vec<f64>,
    /// An empty cluster keeps its point of reference.
    pub means: Vec<f64>,
    /// For each cluster and column, the weighted sum of squared differences from the mean.
    pub squares: Vec<f64>,
    /// The same for each pair of columns.
    pub scatters: Vec<f64>,
}

impl MomentSums {
    /// The mass, the sums and the squares, and then the length of the queue.
    fn block(&self) -> usize {
        2 + 2 * self.width
    }

    fn n_queues(&self) -> usize {
        match self.cross {
            Cross::Pooled if self.width >= QUEUED_WIDTH => 1,
            Cross::Each if self.width >= QUEUED_WIDTH => self.n_clusters,
            _ => 0,
        }
    }

    /// Where the matrix of `cluster` lies among the matrices.
    fn matrix(&self, cluster: usize) -> Range<usize> {
        let len = if self.cross == Cross::None { 0 } else { self.width * self.width };
        let start = if self.cross == Cross::Each { cluster * len } else { 0 };
        start..start + len
    }

    /// What [`add`](Self::add) takes.
    pub fn pass_size(&self) -> PassSize {
        PassSize {
            strips: self.width * (if self.cross == Cross::None { 1 } else { 3 } + self.n_queues()),
            sums: self.n_clusters * self.block() + self.matrix(self.n_clusters - 1).end,
            products: self.n_clusters * (8 + self.width) + self.matrix(0).len(),
        }
    }

    /// Adds a tile, given the rows' `memberships` in each cluster and row-major `references`.
    /// Nothing else may write to the end of the scratch space, which holds the queues.
    pub fn add(&self, batch: Batch, memberships: &[Strip], references: &[f64], sums: &mut [f64]) {
        let (Batch { tile, columns, weights, scratch, is_last, .. }, width) = (batch, self.width);
        let (scratch, queues) = scratch.split_at_mut(scratch.len() - self.n_queues() * width);
        let (picked, scratch) = scratch.split_at_mut(width);
        let (blocks, matrices) = sums.split_at_mut(self.n_clusters * self.block());
        let (cycles, mut pulls) = (2 + self.matrix(0).len() / width / 4, Strip::ZERO);
        for (cluster, memberships) in memberships.iter().enumerate() {
            let (memberships, into) = ((memberships, NEGLIGIBLE), (&mut *picked, &mut pulls));
            let (members, columns) = tile.members((columns, cycles), memberships, weights, into);
            if members.n_rows() == 0 {
                continue;
            }
            let (reference, block) =
                (&references[cluster * width..][..width], &mut blocks[cluster * self.block()..]);
            block[0] += members.total(&pulls);
            members.add_moments(
                (columns, reference),
                &pulls,
                block[1..=2 * width].split_at_mut(width),
            );
            if self.cross == Cross::None {
                continue;
            }
            let (gaps, weighted) = scratch[..2 * width].split_at_mut(width);
            let matrix = &mut matrices[self.matrix(cluster)];
            members.subtract(columns, reference, gaps);
            if self.n_queues() == 0 || members.n_rows() > TILE / 3 * 2 {
                members.multiply(gaps, &pulls, weighted);
                members.add_lower_products(weighted, gaps, matrix);
                continue;
            }
            // With the root of its pull, a row serves as both factors.
            pulls.0[..members.n_rows()].iter_mut().for_each(|pull| *pull = pull.sqrt());
            members.multiply(gaps, &pulls, weighted);
            self.queue(cluster % self.n_queues(), queues, blocks).push(members, weighted, matrix);
        }
        for number in (0..self.n_queues()).filter(|_| is_last) {
            self.queue(number, queues, blocks).flush(tile, &mut matrices[self.matrix(number)]);
        }
    }

    fn queue<'a>(
        &self,
        number: usize,
        queues: &'a mut [Strip],
        blocks: &'a mut [f64],
    ) -> Queue<'a> {
        let len = &mut blocks[(number + 1) * self.block() - 1];
        Queue { columns: &mut queues[number * self.width..][..self.width], len }
    }

    /// The moments of the rows with each label. Without labels, all rows have the first.
    pub fn of_labels(&self, tiles: &Tiles, labels: &[u32], references: &[f64]) -> Result<Moments> {
        let size =
            PassSize { strips: self.pass_size().strips + self.n_clusters, ..self.pass_size() };
        self.with_full_precision(references, &[], |references| {
            tiles.sum(size, |batch, sums| {
                let (memberships, scratch) = batch.scratch.split_at_mut(self.n_clusters);
                match labels.get(batch.first..batch.first + batch.tile.n_rows()) {
                    Some(labels) => one_hot(labels, memberships),
                    None => memberships[0].0.fill(1.0),
                }
                self.add(Batch { scratch, ..batch }, memberships, references, sums);
            })
        })
    }

    /// The moments from a `pass` about `references`. If cancellation has cost a variance its
    /// digits, the pass is repeated about the means. An error far below the column's floor does not
    /// count.
    pub fn with_full_precision(
        &self,
        references: &[f64],
        floors: &[f64],
        mut pass: impl FnMut(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Moments> {
        let first = self.finish(pass(references)?, references);
        let has_cancelled = |at: usize| {
            let (mass, shift) = (first.masses[at / self.width], first.means[at] - references[at]);
            let floor = floors.get(at % self.width).unwrap_or(&0.0);
            // A shift in the last bits is only the rounding of equal values.
            first.squares[at] + mass * floor < 1e-7 * mass * shift * shift
                && shift.abs() > 1e-13 * first.means[at].abs()
        };
        if !(0..references.len()).any(has_cancelled) {
            return Ok(first);
        }
        Ok(self.finish(pass(&first.means)?, &first.means))
    }

    /// Moves the sums from their `references` to the means.
    fn finish(&self, mut sums: Vec<f64>, references: &[f64]) -> Moments {
        let (width, n_blocked) = (self.width, self.n_clusters * self.block());
        let blocks: Vec<f64> = sums.drain(..n_blocked).collect();
        let mut found = Moments {
            masses: blocks.iter().step_by(self.block()).copied().collect(),
            means: references.to_vec(),
            squares: vec![0.0; references.len()],
            scatters: sums,
        };
        for (cluster, block) in blocks.chunks(self.block()).enumerate() {
            let (mass, firsts, seconds) = (block[0], &block[1..=width], &block[1 + width..]);
            if mass == 0.0 {
                continue;
            }
            let shifts: Vec<f64> = firsts.iter().map(|sum| sum / mass).collect();
            for (at, column) in (cluster * width..).zip(0..width) {
                found.means[at] += shifts[column];
                let squares = seconds[column] - shifts[column] * firsts[column];
                // Less than this is the rounding of equal values.
                found.squares[at] = if squares > 1e-12 * seconds[column] { squares } else { 0.0 };
            }
            let matrix = &mut found.scatters[self.matrix(cluster)];
            for (row, (cells, first)) in matrix.chunks_mut(width).zip(firsts).enumerate() {
                cells[..=row].iter_mut().zip(&shifts).for_each(|(cell, by)| *cell -= first * by);
            }
        }
        found.scatters.chunks_mut(width * width).for_each(|matrix| mirror(matrix, width));
        found
    }
}

/// Rows whose products are yet to be added to a matrix.
struct Queue<'a> {
    columns: &'a mut [Strip],
    /// It is kept among the sums, so that each task starts at zero.
    len: &'a mut f64,
}

impl Queue<'_> {
    fn push(&mut self, tile: Tile, columns: &[Strip], matrix: &mut [f64]) {
        let n_rows = tile.n_rows();
        if *self.len as usize + n_rows > TILE {
            self.flush(tile, matrix);
        }
        for (queued, column) in self.columns.iter_mut().zip(columns) {
            queued.0[*self.len as usize..][..n_rows].copy_from_slice(&column.0[..n_rows]);
        }
        *self.len += n_rows as f64;
    }

    fn flush(&mut self, tile: Tile, matrix: &mut [f64]) {
        let n_rows = std::mem::take(self.len) as usize;
        if n_rows > 0 {
            self.columns.iter_mut().for_each(|column| column.0[n_rows..].fill(0.0));
            tile.with_rows(n_rows).add_lower_products(self.columns, self.columns, matrix);
        }
    }
}

impl Moments {
    /// For each column, the squares within all clusters.
    pub fn squares_within(&self) -> Vec<f64> {
        let width = self.means.len() / self.masses.len();
        (0..width).map(|column| self.squares[column..].iter().step_by(width).sum()).collect()
    }
}

/// Gives each row wholly to its cluster.
pub(crate) fn one_hot(labels: &[u32], memberships: &mut [Strip]) {
    memberships.fill(Strip::ZERO);
    labels.iter().enumerate().for_each(|(row, &label)| memberships[label as usize].0[row] = 1.0);
}

/// Copies the cells below the diagonal to those above, in bands that stay in cache.
fn mirror(matrix: &mut [f64], side: usize) {
    for band in (0..side).step_by(32) {
        for column in 0..side.min(band + 32) {
            for row in band.max(column + 1)..side.min(band + 32) {
                matrix[column * side + row] = matrix[row * side + column];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::engine::tiles::Layout;
    use crate::{Data, Run};

    #[test]
    fn scatters_are_the_plain_sums_with_and_without_queues() {
        let (run, n_rows, n_clusters) = (Run::new(), 5 * TILE + 7, 3);
        for (width, cross) in [QUEUED_WIDTH - 1, QUEUED_WIDTH]
            .into_iter()
            .flat_map(|width| [(width, Cross::Each), (width, Cross::Pooled)])
        {
            let mut random = run.random(0);
            let values = Vec::from_iter((0..n_rows * width).map(|_| random.random::<f64>()));
            // One cluster fills most of a tile and skips the queue, and the others wait in it.
            let labels = Vec::from_iter((0..n_rows).map(|row| (row as u32 % 10).saturating_sub(7)));
            let (data, layout) =
                (Data::new(&values, width).unwrap(), Layout::whole(&vec![0.0; width]));
            let tiles = Tiles::new(data.points("").unwrap(), &layout, &run).unwrap();
            let sums = MomentSums { n_clusters, width, cross };
            let found = sums.of_labels(&tiles, &labels, &vec![0.0; n_clusters * width]).unwrap();
            let mut plain = vec![0.0; found.scatters.len()];
            for (row, &label) in values.chunks(width).zip(&labels) {
                let gap = |at: usize| row[at] - found.means[label as usize * width + at];
                let cells = plain[sums.matrix(label as usize)].iter_mut().enumerate();
                cells.for_each(|(at, cell)| *cell += gap(at / width) * gap(at % width));
            }
            assert!(plain.iter().zip(&found.scatters).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
