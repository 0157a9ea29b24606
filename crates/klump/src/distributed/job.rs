//! One pass over the partitions: what the driver asks for, a partition's work, and its answer.

use serde::{Deserialize, Serialize};

use super::summary::Summary;
use super::{Block, Row, wire};
use crate::step::{Drawn, Oversampling, Stats, Step, zero_runs};
use crate::{Data, Error, Metric, Model, Result, Run};

/// The values in a block, which then stays in the processor's cache between its uses.
const BLOCK_VALUES: usize = 1 << 18;
/// The driver takes partial results up to about this many bytes at once.
const DRIVER_BYTES: usize = 256 << 20;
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
    pub(super) centers: Vec<Centers>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    /// With the largest partition's share of the rows.
    Summarize(f64),
    /// A round of k-means||, which without candidates draws this many rows by weight.
    Draw(usize),
    Sum,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Centers {
    #[serde(with = "zero_runs")]
    pub cells: Vec<f64>,
    pub n_cols: usize,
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
        match self.n_cells() {
            0 => 8,
            n_cells => (DRIVER_BYTES / (n_cells * size_of::<f64>())).clamp(1, 256),
        }
    }

    /// Begins the work of one partition. The same rows in the same order give the same result,
    /// however often it is run.
    pub fn start(self, partition: u32, run: Run) -> Task {
        // Each block's sums are as large as the centres, so it should hold no less than they do.
        let block_values = self.n_cells().max(BLOCK_VALUES);
        let Self { seed, metric, n_clusters, kind, centers } = self;
        let block = Block::new(centers.first().map(|centers| centers.n_cols), 0);
        let mut models =
            centers.into_iter().map(|set| Model::fitted(set.cells, set.n_cols, metric));
        let work = match kind {
            Kind::Summarize(share) => Work::Summarize(Summary::new(n_clusters, share)),
            Kind::Draw(count) => {
                let seeding = models.next().map(|model| Oversampling::resume(n_clusters, model));
                Work::Draw(seeding, count, Drawn::default())
            }
            Kind::Sum => {
                Work::Sum(models.map(|model| (Step::new(model), Stats::default())).collect())
            }
        };
        let worker = Worker { work, metric, n_clusters, partition, n_blocks: 0, n_void: 0 };
        Task { block, block_values, worker, run: run.with_seed(seed) }
    }

    fn n_cells(&self) -> usize {
        self.centers.iter().map(|centers| centers.cells.len()).sum()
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

enum Work {
    Summarize(Summary),
    Draw(Option<Oversampling>, usize, Drawn),
    Sum(Vec<(Step, Stats)>),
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
        Partial(match (found, self.block.n_cols()) {
            (Err(error), _) => Err(format!("in partition {partition}, {error}")),
            (Ok(found), Some(n_cols)) if n_rows > 0 => {
                Ok(Some(Findings { partition, n_rows, n_cols, n_void, found }))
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
            Work::Sum(sums) => sums.iter_mut().enumerate().try_for_each(|(set, (step, stats))| {
                let assignment = step.model().assign(data, run)?;
                if set == 0 {
                    self.n_void +=
                        step.model().void_rows(data, &assignment.squared_distances).len();
                }
                stats.merge(&step.sum(data, &assignment, run)?)
            }),
        }
    }
}

/// What some partitions found in one pass, or why their rows were refused. The default is that of
/// no partitions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partial(Result<Option<Findings>, String>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Findings {
    /// The first that had rows.
    partition: u32,
    pub n_rows: usize,
    pub n_cols: usize,
    /// The rows without a direction. Only sums count them.
    pub n_void: usize,
    pub found: Found,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Found {
    Summary(Summary),
    Drawn(Drawn),
    /// For each set of centres.
    Stats(Vec<Stats>),
}

impl Default for Partial {
    fn default() -> Self {
        Self(Ok(None))
    }
}

impl Partial {
    /// The bytes to send towards the driver, which do not grow with the rows.
    pub fn into_bytes(mut self, run: &Run) -> Result<Vec<u8>> {
        if let Ok(Some(Findings { found: Found::Summary(summary), partition, .. })) = &mut self.0 {
            summary.condense(u64::from(*partition), run)?;
        }
        Ok(wire::encode(&self))
    }

    /// Reads what the same release wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        wire::decode(bytes)
    }

    /// Adds what other partitions found in the same pass. Any order and grouping is valid, and a
    /// fixed one gives the same bits every time. The first refusal is kept.
    pub fn merge(&mut self, other: Self, run: &Run) {
        match (&mut self.0, other.0) {
            (Err(_), _) | (_, Ok(None)) => {}
            (Ok(Some(ours)), Ok(Some(theirs))) => {
                if let Err(error) = ours.merge(theirs, run) {
                    self.0 = Err(error.to_string());
                }
            }
            (ours, theirs) => *ours = theirs,
        }
    }

    pub(super) fn findings(self) -> Result<Findings> {
        let no_rows = || Error::Data("there are no rows to cluster".into());
        self.0.map_err(Error::Data)?.ok_or_else(no_rows)
    }
}

impl Findings {
    fn merge(&mut self, other: Self, run: &Run) -> Result<()> {
        if self.n_cols != other.n_cols {
            return Err(Error::Data(format!(
                "rows have {} features in partition {} and {} in partition {}; give all rows one \
                 width",
                self.n_cols, self.partition, other.n_cols, other.partition
            )));
        }
        self.n_rows += other.n_rows;
        self.n_void += other.n_void;
        match (&mut self.found, other.found) {
            (Found::Summary(ours), Found::Summary(theirs)) => ours.merge(theirs, run),
            (Found::Stats(ours), Found::Stats(theirs)) => {
                ours.iter_mut().zip(&theirs).try_for_each(|(ours, theirs)| ours.merge(theirs))
            }
            (Found::Drawn(ours), Found::Drawn(theirs)) => {
                ours.merge(&theirs);
                Ok(())
            }
            _ => Err(other_job()),
        }
    }
}

pub(super) fn other_job() -> Error {
    Error::Data("a partial result belongs to another job".into())
}
