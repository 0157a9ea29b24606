//! Keeps a stream's preparation that of its rows so far.
//!
//! A summary holds means of scaled rows, and cannot take a new logarithm, level or column. So when the
//! sample asks for another preparation, it also takes the summary's place. Steady streams settle while
//! the sample still holds every row, and lose nothing.

use klump::{Data, Run};
use klump_table::Table;
use serde::{Deserialize, Serialize};

use super::StreamOptions;
use super::basis::{Basis, Rows, distortion};
use super::learner::Learner;
use crate::fit::Placement;
use crate::{Error, Result};

/// A preparation stands while squared distances differ by less than this, which is a tenth in scale.
const TOLERANCE: f64 = 0.2;
/// The fewest strange rows that may be a group, and their least share. Both are twice what the
/// preparation needs in order to see one.
const LEAST_GROUP: f64 = 16.0;
const LEAST_GROUP_SHARE: f64 = 0.004;
/// A review costs as much as this many rows or more, so strange rows bring no two closer together.
const LEAST_WAIT: u64 = 2048;

/// When the next review comes. It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    /// The rows at the last review, and at the next.
    pub last: u64,
    pub next: u64,
    /// The rows that had not faded at the last, and the share of them that was strange.
    memory: f64,
    usual: f64,
    /// The strange rows since.
    pub strange: u64,
    /// Whether the sample lacks the first rows, so that it cannot replace the summary.
    pub is_fixed: bool,
}

impl Schedule {
    pub fn is_due(&self, rows: u64) -> bool {
        let since = rows.saturating_sub(self.last);
        let excess = self.strange as f64 - 2.0 * self.usual * since as f64;
        let has_group = excess >= LEAST_GROUP.max(LEAST_GROUP_SHARE * self.memory);
        rows >= self.next || has_group && since.max(self.strange) >= LEAST_WAIT.min(self.last / 8)
    }

    /// Something has changed, and will fill the sample once the memory has turned over.
    pub fn hasten(&mut self, rows: u64) {
        self.next = self.next.min(rows.saturating_add(LEAST_WAIT.max(self.memory as u64)));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// The preparation has just been made from the same rows.
    Start,
    Schedule,
    End,
}

impl Learner {
    /// Revises the preparation if the sample asks for it, and the limits for outliers. Returns whether
    /// the preparation changed.
    pub fn review(
        &mut self,
        occasion: Occasion,
        n_rows: u64,
        options: &StreamOptions,
        run: &Run,
    ) -> Result<bool> {
        let now = self.in_half_lives(self.now(n_rows, run)?);
        let (table, stands_for) = self.learnt.sample.table(&self.learnt.feed, now)?;
        let Some(model) = self.query(false, run)?.cloned().filter(|_| table.n_rows() > 0) else {
            self.learnt.schedule.next = n_rows.saturating_mul(2);
            return Ok(false);
        };
        let is_whole = self.learnt.sample.is_whole();
        let counts = (!is_whole || options.half_life.is_some()).then_some(&stands_for[..]);
        let mut rows = self.learnt.basis.encode(&table, options, run)?;
        let may_change = occasion != Occasion::Start && !self.learnt.schedule.is_fixed;
        // With every row at hand, the last word can be exactly that of a fit.
        let tolerance =
            if occasion == Occasion::End && counts.is_none() { 1e-9 } else { TOLERANCE };
        let rival = may_change.then(|| rival(&table, counts, &rows, tolerance, options, run));
        let rival = rival.transpose()?.flatten();
        let has_changed = rival.is_some();
        if let Some((basis, new)) = rival {
            let old = &mut rows.encoded.features;
            let labels = Placement::by_model(&model, old, run)?.labels;
            let labels = old.spread_out(labels, 0);
            let total = model.details().reals("cluster_weights")?.iter().sum();
            self.restart(&new, &labels, &stands_for, total, run)?;
            (self.learnt.basis, rows) = (basis, new);
        }
        let model = self.labelling.clone().unwrap_or(model);
        let features = &mut rows.encoded.features;
        features.weights = None;
        if features.n_rows() > 0 {
            self.learnt.outlier_distances =
                Placement::by_model(&model, features, run)?.outlier_distances();
        }
        self.learnt.watch.refer_to(&model, &self.learnt.outlier_distances, has_changed);

        let (schedule, memory) = (&mut self.learnt.schedule, stands_for.iter().sum::<f64>());
        let waited = n_rows.saturating_sub(schedule.last) as f64;
        let is_young = is_whole && memory > waited / 2.0;
        let wait = if has_changed || is_young { memory } else { 3.0 * memory.max(waited) };
        *schedule = Schedule {
            last: n_rows,
            next: n_rows.saturating_add((wait as u64).max(LEAST_WAIT.min(n_rows))),
            memory,
            usual: rows.strange.len() as f64 / table.n_rows() as f64,
            strange: 0,
            is_fixed: schedule.is_fixed,
        };
        Ok(has_changed)
    }

    /// Replaces the summary by the sample's `rows`, which together weigh `total`.
    fn restart(
        &mut self,
        rows: &Rows,
        labels: &[u32],
        stands_for: &[f64],
        total: f64,
        run: &Run,
    ) -> Result<()> {
        let mut features = rows.encoded.features.clone();
        features.fill_from_neighbours();
        let own = features.weights.take();
        let weight = |row: usize| {
            stands_for[features.table_row(row)] * own.as_ref().map_or(1.0, |own| own[row])
        };
        let factor = total / (0..features.n_rows()).map(weight).sum::<f64>();
        let kept: Vec<usize> = (0..features.n_rows()).filter(|&row| weight(row) > 0.0).collect();
        let weights: Vec<f64> =
            kept.iter().map(|&row| (weight(row) * factor).max(1e-100)).collect();
        let labels: Vec<u32> = kept.iter().map(|&row| labels[features.table_row(row)]).collect();
        let values: Vec<f64> = kept.iter().flat_map(|&row| features.matrix.row(row)).collect();
        let data = Data::new(&values, features.matrix.width)?.with_weights(&weights)?;
        self.stream = self.stream.restarted(&data, &labels, run)?;
        self.query(false, run).map(drop)
    }
}

/// The preparation that the sample asks for, with its rows, if it differs enough from that of the `old` rows.
fn rival<'t>(
    table: &'t Table,
    stands_for: Option<&[f64]>,
    old: &Rows,
    tolerance: f64,
    options: &StreamOptions,
    run: &Run,
) -> Result<Option<(Basis, Rows<'t>)>> {
    let fit = Basis::fit(table, stands_for, options, run)
        .and_then(|(basis, ..)| Ok((basis.encode(table, options, run)?, basis)));
    let (new, basis) = match fit {
        // A stretch with nothing to cluster on must not end the stream.
        Err(Error::Table(_)) => return Ok(None),
        fit => fit?,
    };
    let n_placed = old.strange.len().saturating_sub(new.strange.len());
    let (before, after) = (&old.encoded.features, &new.encoded.features);
    let has_weight = after.weights.as_ref().is_none_or(|all| all.iter().any(|&one| one > 0.0));
    let differs = n_placed as f64 > tolerance * LEAST_GROUP_SHARE * table.n_rows() as f64
        || distortion(before, after) > tolerance;
    Ok((differs && has_weight && after.n_rows() >= options.k).then_some((basis, new)))
}
