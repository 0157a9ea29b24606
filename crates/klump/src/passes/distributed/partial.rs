//! What partitions answer to a job.

use serde::{Deserialize, Serialize};

use super::summary::Summary;
use super::wire;
use crate::engine::TopRows;
use crate::kmeans::step::Stats;
use crate::{Error, Result, Run};

/// What some partitions found in one pass, or why their rows were refused. The default is that of
/// no partitions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partial(pub(super) Result<Option<Findings>, String>);

/// A job fills in one of the last three fields, according to its kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// The first that had rows.
    pub partition: u32,
    pub n_rows: usize,
    pub n_cols: usize,
    /// The most values in a row.
    pub longest_row: usize,
    /// The rows of zeros, which have no direction under the cosine metric. Only sums count them.
    pub n_zero_rows: usize,
    pub summary: Option<Summary>,
    pub drawn: TopRows,
    /// For each set of centres.
    pub sums: Vec<Stats>,
}

impl Default for Partial {
    fn default() -> Self {
        Self(Ok(None))
    }
}

impl Partial {
    /// The bytes to send towards the driver, which do not grow with the rows.
    pub fn into_bytes(mut self, run: &Run) -> Result<Vec<u8>> {
        if let Ok(Some(Findings { summary: Some(summary), partition, .. })) = &mut self.0 {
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
        self.longest_row = self.longest_row.max(other.longest_row);
        self.n_zero_rows += other.n_zero_rows;
        self.drawn.merge(&other.drawn);
        self.sums.iter_mut().zip(&other.sums).try_for_each(|(ours, theirs)| ours.merge(theirs))?;
        match (&mut self.summary, other.summary) {
            (Some(ours), Some(theirs)) => ours.merge(theirs, run),
            (None, None) if self.sums.len() == other.sums.len() => Ok(()),
            _ => Err(other_job()),
        }
    }
}

pub(super) fn other_job() -> Error {
    Error::Data("a partial result belongs to another job".into())
}
