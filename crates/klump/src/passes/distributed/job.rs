//! One pass over the partitions: what the driver asks for, and a partition's work.

use serde::{Deserialize, Serialize};

use super::partial::{Findings, Found};
use super::summary::Summary;
use super::thresholds::{BLOCK_VALUES, DRIVER_BYTES, FIRST_FAN_IN};
use super::wire::{self, SharedStep};
use super::{Block, Partial, Row};
use crate::engine::{FAR_ROWS, TopRows};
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
        let found = match self.kind {
            Kind::Summarize(share) => Found::Summary(Summary::new(self.n_clusters, share)),
            Kind::Draw(count) => Found::Drawn(TopRows::new(count)),
            Kind::Sum => Found::Stats(vec![Stats::default(); self.steps.len()]),
        };
        Task {
            job: self.clone(),
            block: Block::new(self.steps.first().map(|step| step.0.model().n_cols()), 0),
            // Each block's sums are as large as the centres, so it should hold no less than they do.
            block_values: self.n_cells().max(BLOCK_VALUES),
            block_number: u64::from(partition) << BLOCK_BITS,
            partition,
            n_zero_rows: 0,
            found,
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
    partition: u32,
    n_zero_rows: usize,
    found: Found,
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
        let Self { block, partition, n_zero_rows, found, .. } = self;
        let (n_rows, longest_row) = (block.next_row(), block.longest_row);
        Partial(match (result, block.n_cols) {
            (Err(error), _) => Err(format!("in partition {partition}, {error}")),
            (Ok(()), Some(n_cols)) if n_rows > 0 => {
                Ok(Some(Findings { partition, n_rows, n_cols, longest_row, n_zero_rows, found }))
            }
            _ => Ok(None),
        })
    }

    fn flush(&mut self) -> Result<()> {
        let (Job { metric, steps, .. }, number, run) = (&self.job, self.block_number, &self.run);
        let model = steps.first().map(|step| step.0.model());
        self.block_number += 1;
        self.block.drain(|data| match &mut self.found {
            Found::Summary(summary) => summary.insert(data, *metric, number, run),
            Found::Drawn(drawn) => oversample::draw(model, *metric, data, number, drawn, run),
            Found::Stats(sums) => {
                for (set, (SharedStep(step), stats)) in steps.iter().zip(sums).enumerate() {
                    let assignment = step.model().assign(data, run)?;
                    if set == 0 {
                        let distances = &assignment.squared_distances;
                        self.n_zero_rows += step.model().void_rows(data, distances).len();
                    }
                    stats.merge(&step.sum(data, &assignment, run)?)?;
                }
                Ok(())
            }
        })
    }
}
