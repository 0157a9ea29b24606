//! One pass over the partitions: what the driver asks for, and a partition's work.

use serde::{Deserialize, Serialize};

use super::partial::Findings;
use super::summary::Summary;
use super::thresholds::{BLOCK_VALUES, DRIVER_BYTES, FIRST_FAN_IN};
use super::wire::{self, SharedStep};
use super::{Block, Partial, Row};
use crate::engine::FAR_ROWS;
use crate::kmeans::step::{Stats, oversample};
use crate::{Metric, Result, Run};

/// A block's number in a draw is its partition's, followed by this many bits of its own.
const BLOCK_BITS: u32 = 20;

/// What every partition is to do in one pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub(super) seed: u64,
    pub(super) metric: Metric,
    pub(super) n_clusters: usize,
    pub(super) kind: Kind,
    /// The candidates of a draw, or each set of centres to sum by.
    pub(super) steps: Vec<SharedStep>,
    /// The most values in a row, once a pass has shown it.
    pub(super) longest_row: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// With the largest partition's share of the rows.
    Summarize(f64),
    /// A round of k-means||, which draws this many rows.
    Draw(usize),
    Sum,
}

impl Job {
    /// The bytes to send to each partition.
    pub fn to_bytes(&self) -> Vec<u8> {
        wire::encode(self)
    }

    /// Reads what the same release wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        wire::decode(bytes)
    }

    /// How many partial results the driver should take at once. More should be merged on the way.
    pub fn fan_in(&self) -> usize {
        let Some(longest_row) = self.longest_row else { return FIRST_FAN_IN };
        let (sums, rows) = match self.kind {
            Kind::Sum => (self.n_cells(), FAR_ROWS * self.steps.len()),
            _ => (0, 2 * self.n_clusters),
        };
        // A row's values travel with their columns.
        (DRIVER_BYTES / (8 * sums + 12 * rows * longest_row).max(1)).clamp(1, 256)
    }

    /// Begins the work of one partition. The same rows in the same order give the same result,
    /// however often it is run.
    pub fn start(&self, partition: u32, run: Run) -> Task {
        let sums =
            vec![Stats::default(); if self.kind == Kind::Sum { self.steps.len() } else { 0 }];
        Task {
            job: self.clone(),
            block: Block::new(self.steps.first().map(|step| step.0.model().n_cols()), 0),
            // Each block's sums are as large as the centres, so it should hold no less than they do.
            block_values: self.n_cells().max(BLOCK_VALUES),
            block_number: u64::from(partition) << BLOCK_BITS,
            found: Findings { partition, sums, ..Findings::default() },
            run: run.with_seed(self.seed),
        }
    }

    fn n_cells(&self) -> usize {
        self.steps.iter().map(|step| step.0.model().centers().len()).sum()
    }
}

/// The work of one partition in one pass.
pub struct Task {
    job: Job,
    block: Block,
    block_values: usize,
    block_number: u64,
    found: Findings,
    run: Run,
}

impl Task {
    /// Takes the partition's next row.
    pub fn push(&mut self, row: Row, weight: f64) -> Result<()> {
        self.block.push(row, weight)?;
        if self.block.is_full(self.block_values) { self.flush() } else { Ok(()) }
    }

    /// The number of the next row.
    pub fn next_row(&self) -> usize {
        self.block.next_row()
    }

    /// Ends the work, given how pushing the rows went. A refusal travels to the driver as a result
    /// like any other, since running the task again would not help.
    pub fn finish(mut self, pushed: Result<()>) -> Partial {
        let result = pushed.and_then(|()| self.flush());
        let Self { block, found, .. } = self;
        let (n_rows, longest_row) = (block.next_row(), block.longest_row);
        let n_cols = block.n_cols.filter(|_| n_rows > 0);
        Partial(match result {
            Ok(()) => Ok(n_cols.map(|n_cols| Findings { n_rows, n_cols, longest_row, ..found })),
            Err(error) => Err(format!("in partition {}, {error}", found.partition)),
        })
    }

    fn flush(&mut self) -> Result<()> {
        let Job { metric, n_clusters, kind, ref steps, .. } = self.job;
        let (found, number, run) = (&mut self.found, self.block_number, &self.run);
        self.block_number += 1;
        self.block.drain(|data| match kind {
            Kind::Summarize(share) => {
                let summary = found.summary.get_or_insert_with(|| Summary::new(n_clusters, share));
                summary.insert(data, metric, number, run)
            }
            Kind::Draw(count) => {
                let candidates = steps.first().map(|step| step.0.model());
                let drawn = oversample::draw(candidates, count, metric, data, number, run)?;
                found.drawn.merge(&drawn);
                Ok(())
            }
            Kind::Sum => {
                for (set, (SharedStep(step), stats)) in
                    steps.iter().zip(&mut found.sums).enumerate()
                {
                    let assignment = step.model().assign(data, run)?;
                    if set == 0 {
                        let distances = &assignment.squared_distances;
                        found.n_zero_rows += step.model().zero_rows(data, distances).len();
                    }
                    stats.merge(&step.sum(data, &assignment, run)?)?;
                }
                Ok(())
            }
        })
    }
}
