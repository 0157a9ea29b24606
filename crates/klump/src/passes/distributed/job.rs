//! One pass over the partitions: what the driver asks for, and a partition's work.

use serde::{Deserialize, Serialize};

use super::partial::{Findings, Found};
use super::summary::Summary;
use super::wire::{self, SharedStep};
use super::{Block, Partial, Row};
use crate::engine::FAR_ROWS;
use crate::kmeans::step::{Drawn, Oversampling, Stats};
use crate::{Data, Metric, Result, Run};

/// The values in a block, which then stays in the processor's cache between its uses.
const BLOCK_VALUES: usize = 1 << 18;
/// The driver takes partial results up to about this many bytes at once.
const DRIVER_BYTES: usize = 256 << 20;
/// The first pass may bring summaries, or rows of any length, so few of its results are taken.
const FIRST_FAN_IN: usize = 8;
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
    /// A round of k-means||, which without candidates draws this many rows by weight.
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
        let &Self { seed, metric, n_clusters, kind, ref steps, .. } = self;
        let model = steps.first().map(|step| step.0.model());
        let work = match kind {
            Kind::Summarize(share) => Work::Summarize(Summary::new(n_clusters, share)),
            Kind::Draw(count) => {
                let seeding = model.map(|model| Oversampling::resume(n_clusters, model.clone()));
                Work::Draw(seeding, count, Drawn::default())
            }
            Kind::Sum => {
                Work::Sum(steps.iter().map(|step| (step.clone(), Stats::default())).collect())
            }
        };
        Task {
            block: Block::new(model.map(|model| model.n_cols()), 0),
            // Each block's sums are as large as the centres, so it should hold no less than they do.
            block_values: self.n_cells().max(BLOCK_VALUES),
            worker: Worker { work, metric, n_clusters, partition, n_blocks: 0, n_void: 0 },
            run: run.with_seed(seed),
        }
    }

    fn n_cells(&self) -> usize {
        self.steps.iter().map(|step| step.0.model().centers().len()).sum()
    }
}

/// The work of one partition in one pass.
pub struct Task {
    block: Block,
    block_values: usize,
    worker: Worker,
    run: Run,
}

struct Worker {
    work: Work,
    metric: Metric,
    n_clusters: usize,
    partition: u32,
    n_blocks: u64,
    n_void: usize,
}

#[allow(clippy::large_enum_variant, reason = "a task has only one")]
enum Work {
    Summarize(Summary),
    Draw(Option<Oversampling>, usize, Drawn),
    Sum(Vec<(SharedStep, Stats)>),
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
        let partition = self.worker.partition;
        let found = pushed.and_then(|()| self.flush()).map(|()| match self.worker.work {
            Work::Summarize(summary) => Found::Summary(summary),
            Work::Draw(_, _, drawn) => Found::Drawn(drawn),
            Work::Sum(sums) => Found::Stats(sums.into_iter().map(|(_, stats)| stats).collect()),
        });
        let (n_rows, n_void) = (self.block.next_row(), self.worker.n_void);
        let longest_row = self.block.longest_row();
        Partial(match (found, self.block.n_cols()) {
            (Err(error), _) => Err(format!("in partition {partition}, {error}")),
            (Ok(found), Some(n_cols)) if n_rows > 0 => {
                Ok(Some(Findings { partition, n_rows, n_cols, longest_row, n_void, found }))
            }
            _ => Ok(None),
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.block.drain(|data| self.worker.take(data, &self.run))
    }
}

impl Worker {
    fn take(&mut self, data: &Data, run: &Run) -> Result<()> {
        let number = (u64::from(self.partition) << BLOCK_BITS) + self.n_blocks;
        self.n_blocks += 1;
        match &mut self.work {
            Work::Summarize(summary) => summary.insert(data, self.metric, number, run),
            Work::Draw(seeding, count, drawn) => {
                let (n_clusters, metric) = (self.n_clusters, self.metric);
                let first = || Oversampling::new(n_clusters, data.n_cols(), metric).opening(*count);
                drawn.merge(&seeding.get_or_insert_with(first).draw(data, number, run)?);
                Ok(())
            }
            Work::Sum(sums) => {
                sums.iter_mut().enumerate().try_for_each(|(set, (SharedStep(step), stats))| {
                    let assignment = step.model().assign(data, run)?;
                    if set == 0 {
                        self.n_void +=
                            step.model().void_rows(data, &assignment.squared_distances).len();
                    }
                    stats.merge(&step.sum(data, &assignment, run)?)
                })
            }
        }
    }
}
