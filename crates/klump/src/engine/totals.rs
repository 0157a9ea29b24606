//! The sums of all clusters, updated by the rows that moved.
//!
//! Small sums are kept once per stretch of rows and merged in order. Large sums are kept once and
//! shared out by cluster. Either way each sum sees its rows in one fixed order.

use std::ops::Range;

use klump_kernels::{Packer, Rows, Sums, Term};

use super::Prepared;
use super::lloyd::BlockState;
use crate::base::parallel;
use crate::{Result, Run};

const MAX_STRETCHES: usize = 32;
/// The most numbers in all stretches' sums together, so that merging them stays cheap.
const STRETCH_BUDGET: usize = 1 << 17;
const TASKS: usize = 16;

/// The sums for labels that come from elsewhere, made in one pass.
pub(crate) fn sum_clusters(
    rows: &Rows,
    weight: impl Fn(usize) -> f64 + Sync,
    (labels, n_clusters): (&[u32], usize),
    packer: &Packer,
    run: &Run,
) -> Result<Sums> {
    // Long enough that merging the stretches' sums is a small part of making them.
    let len = labels.len().div_ceil(8).max(16 * n_clusters).max(512);
    let cycles = labels.len() * (20 + rows.n_cols() / 2);
    let parts = parallel::map(run, cycles, labels.chunks(len), |part, labels| {
        let mut sums = Sums::new(n_clusters, rows.n_cols());
        let term = |(row, &cluster): (usize, &u32)| {
            let weight = weight(row);
            (weight > 0.0).then_some(Term { row: row as u32, cluster, weight })
        };
        let mut terms = Vec::with_capacity(labels.len());
        terms.extend((part * len..).zip(labels).filter_map(term));
        sums.add(packer, rows, &terms);
        Ok(sums)
    })?;
    let mut parts = parts.into_iter();
    let mut all = parts.next().unwrap_or_else(|| Sums::new(n_clusters, rows.n_cols()));
    parts.for_each(|part| all.merge(&part));
    Ok(all)
}

struct Part {
    blocks: Range<usize>,
    clusters: Range<usize>,
    has_all_clusters: bool,
    sums: Sums,
}

impl Part {
    fn apply(&mut self, data: &Prepared, blocks: &[BlockState], all_rows: bool) {
        let (points, clusters) = (data.points, self.clusters.clone());
        let mut terms = Vec::new();
        for block in self.blocks.clone() {
            let first = data.block(block).range.start as u32;
            let (labels, moves) = (blocks[block].bounds.labels(), &blocks[block].moves);
            let term = |row: u32, cluster: u32, sign: f64| Term {
                row: first + row,
                cluster: cluster.wrapping_sub(clusters.start as u32),
                weight: sign * points.weight((first + row) as usize),
            };
            let start = terms.len();
            if all_rows {
                terms.extend(labels.iter().zip(0..).map(|(&label, row)| term(row, label, 1.0)));
            } else {
                terms.extend(
                    moves.iter().flat_map(|m| [term(m.row, m.from, -1.0), term(m.row, m.to, 1.0)]),
                );
            }
            if points.weights.is_some() || !self.has_all_clusters {
                keep_from(&mut terms, start, |t| {
                    ((t.cluster as usize) < clusters.len()) & (t.weight != 0.0)
                });
            }
            // Long lists let rows be fetched well ahead.
            if terms.len() >= 512 || block + 1 == self.blocks.end {
                self.sums.add(&data.space.packer, &points.rows, &terms);
                terms.clear();
            }
        }
    }
}

/// `retain` from `start` on, without the branch that labels would make unpredictable.
fn keep_from(terms: &mut Vec<Term>, start: usize, keep: impl Fn(&Term) -> bool) {
    let mut kept = start;
    for index in start..terms.len() {
        terms[kept] = terms[index];
        kept += usize::from(keep(&terms[kept]));
    }
    terms.truncate(kept);
}

pub(super) struct Totals {
    /// Stretch-major.
    parts: Vec<Part>,
    /// One per range of clusters; unused if there is one stretch.
    merged: Vec<Sums>,
    clusters_per_part: usize,
    n_ranges: usize,
    /// For each cluster, the largest weight and sum of squares that it has held.
    peaks: Vec<(f64, f64)>,
}

impl Totals {
    /// The sums for the present labels.
    pub fn new(data: &Prepared, blocks: &[BlockState], n_clusters: usize) -> Result<Self> {
        let (n_rows, n_cols) = (data.points.len(), data.points.n_cols());
        let affordable =
            (STRETCH_BUDGET / (n_clusters * (n_cols + 16))).min(n_rows / (64 * n_clusters));
        let blocks_per_stretch = blocks.len().div_ceil(affordable.clamp(1, MAX_STRETCHES)).max(2);
        let n_stretches = blocks.len().div_ceil(blocks_per_stretch);
        // Every range of clusters reads every label, which only pays on wide rows.
        let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
        let ranges = (2 * threads / n_stretches).min(n_cols / 16).clamp(1, TASKS);
        let clusters_per_part = n_clusters.div_ceil(ranges);
        let mut parts = Vec::new();
        for first_block in (0..blocks.len()).step_by(blocks_per_stretch) {
            for first in (0..n_clusters).step_by(clusters_per_part) {
                let clusters = first..n_clusters.min(first + clusters_per_part);
                let blocks = first_block..blocks.len().min(first_block + blocks_per_stretch);
                parts.push(Part {
                    blocks,
                    sums: Sums::new(clusters.len(), n_cols),
                    clusters,
                    has_all_clusters: ranges == 1,
                });
            }
        }
        let n_ranges = parts.len() / n_stretches;
        let mut totals = Self {
            parts,
            merged: Vec::new(),
            clusters_per_part,
            n_ranges,
            peaks: vec![(0.0, 0.0); n_clusters],
        };
        totals.apply(data, blocks, true)?;
        Ok(totals)
    }

    /// Moves the rows that the blocks list as moved.
    pub fn update(&mut self, data: &Prepared, blocks: &[BlockState]) -> Result<()> {
        self.apply(data, blocks, false)?;
        // A huge row that leaves a cluster takes the low bits of the others with it.
        let eroded = self.peaks.iter().enumerate().any(|(cluster, &(weight, squares))| {
            let (sums, at) = self.sums(cluster);
            sums.count(at) > 0
                && (sums.weight(at) < 1e-4 * weight || sums.squares(at) < 1e-8 * squares)
        });
        if eroded {
            self.parts.iter_mut().for_each(|part| part.sums.clear());
            self.peaks.fill((0.0, 0.0));
            self.apply(data, blocks, true)?;
        }
        Ok(())
    }

    /// The sums that hold `cluster`, and its place in them.
    pub fn sums(&self, cluster: usize) -> (&Sums, usize) {
        let range = cluster / self.clusters_per_part;
        (
            self.merged.get(range).unwrap_or(&self.parts[range].sums),
            cluster % self.clusters_per_part,
        )
    }

    fn apply(&mut self, data: &Prepared, blocks: &[BlockState], all_rows: bool) -> Result<()> {
        let n_moves: usize = blocks.iter().map(|block| block.moves.len()).sum();
        let n_terms = if all_rows { data.points.len() } else { 2 * n_moves };
        let cycles = n_terms * (20 + data.points.n_cols() / 2);
        parallel::map(data.space.run, cycles, &mut self.parts, |_, part| {
            part.apply(data, blocks, all_rows);
            Ok(())
        })?;
        self.merge();
        for cluster in 0..self.peaks.len() {
            let ((sums, at), (weight, squares)) = (self.sums(cluster), self.peaks[cluster]);
            self.peaks[cluster] = (weight.max(sums.weight(at)), squares.max(sums.squares(at)));
        }
        Ok(())
    }

    fn merge(&mut self) {
        let (first, later) = self.parts.split_at(self.n_ranges);
        if !later.is_empty() {
            self.merged = first.iter().map(|part| part.sums.clone()).collect();
            for (index, part) in later.iter().enumerate() {
                self.merged[index % self.n_ranges].merge(&part.sums);
            }
        }
    }
}
