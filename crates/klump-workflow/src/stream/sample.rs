//! Records that stand for all so far, by priority sampling (Duffield, Lund and Thorup, 2007).
//!
//! Times are in half-lives, and all 0 without one. Priorities are logarithms to base 2, so that they never fade.

use klump_table::{Feed, Keep, Table};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The usual number of records, which give a share to within about 1%; and the fewest, however long they are.
const RECORDS: usize = 8192;
const LEAST_RECORDS: usize = 1024;
const BYTES: usize = 2 << 20;
/// Records older than this have no say, so that ranges and limits are forgotten too.
const OLDEST: f64 = 7.0;
/// But for this many of the last.
const ALWAYS: usize = 200;

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sample {
    capacity: usize,
    /// The highest priority that was dropped.
    threshold: Option<f64>,
    /// The priority, time and line of each, in the order of the stream.
    records: Vec<(f64, f64, String)>,
}

impl Sample {
    /// For lines of about this length, of which at least `least` are kept.
    pub fn new(line_bytes: usize, least: usize) -> Self {
        let capacity = (BYTES / line_bytes.max(1)).clamp(LEAST_RECORDS, RECORDS).max(least);
        Self { capacity, threshold: None, records: Vec::new() }
    }

    /// Whether it holds every record that it was offered.
    pub fn is_whole(&self) -> bool {
        self.threshold.is_none()
    }

    /// Offers the row with this `number`.
    pub fn offer<'a>(&mut self, number: u64, time: f64, line: impl FnOnce() -> &'a [u8]) {
        // Multiples of the golden ratio fill every stretch of the stream evenly, whatever its period.
        let rank = (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) + 1;
        let priority = time + 53.0 - (rank as f64).log2();
        if self.threshold.is_some_and(|threshold| priority <= threshold) {
            return;
        }
        let text = str::from_utf8(line()).unwrap_or_default().trim_end_matches(['\n', '\r']);
        self.records.push((priority, time, text.to_owned()));
        if self.records.len().saturating_sub(self.capacity) > self.capacity / 4 {
            let mut all: Vec<f64> = self.records.iter().map(|record| record.0).collect();
            let threshold = *all.select_nth_unstable_by(self.capacity, |a, b| b.total_cmp(a)).1;
            self.records.retain(|record| record.0 > threshold);
            self.threshold = Some(threshold);
        }
    }

    /// The records that matter `now`, and how many rows each stands for.
    pub fn table(&self, feed: &Feed, now: f64) -> Result<(Table, Vec<f64>)> {
        let matters = |&(at, (_, time, _)): &(usize, &(f64, f64, String))| {
            now - time <= OLDEST || at + ALWAYS >= self.records.len()
        };
        let kept: Vec<_> = self.records.iter().enumerate().filter(matters).collect();
        let lines = (2..).zip(kept.iter().map(|(_, record)| record.2.as_bytes()));
        let records = feed.records(lines, &Keep::Named(Vec::new()))?;
        // A time that the clock has not accepted counts as its own.
        let own = |at: usize| kept[at].1.1.min(now);
        let weight = |&at: &usize| {
            (own(at).max(self.threshold.unwrap_or(f64::MIN)) - now).clamp(-60.0, 60.0).exp2()
        };
        Ok((records.table, records.lines.iter().map(weight).collect()))
    }
}
