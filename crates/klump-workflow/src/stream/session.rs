//! One run of a stream: the warm-up, and then the order in which rows are learnt, labelled and reported.

use klump::{Run, Warning};
use klump_table::spelling::{counted, grouped};
use klump_table::{Error, Feed, Place, Record, Scale};

use super::ahead::{OVERLONG, blank_row, read, too_large};
use super::checkpoint::{Checkpoint, Counts, Position};
use super::input::Line;
use super::learner::Learner;
use super::output::{Labels, Output};
use super::scaling::Scaling;
use super::{Interval, StreamOptions, Tell};
use crate::Result;

/// The lines from which the layout and the columns are worked out.
const SURVEYED_LINES: usize = 200;
/// The centres that label rows are never older than this many rows.
const LABELLING_ROWS: u64 = 256;

pub(super) struct Session<'a> {
    options: &'a StreamOptions,
    source: String,
    tell: Tell<'a>,
    run: &'a Run,
    centers: Output,
    labels: Option<Labels>,
    counts: Counts,
    /// The lines of the warm-up, until it ends and there is a learner.
    held: Vec<(u64, String)>,
    learner: Option<Learner>,
    /// With fewer lines than this, the warm-up cannot end; and the lines there were when it last tried early.
    lines_wanted: usize,
    lines_when_hurried: usize,
    /// Labels wait until there are this many rows, so that the warm-up's own centres give them.
    warm_rows: u64,
    /// The doubts about times that have been reported.
    doubts: Vec<Warning>,
    row: Vec<f64>,
    /// Whether a further source has begun, and has had no usable row yet.
    is_at_top: bool,
}

impl<'a> Session<'a> {
    pub fn open(
        options: &'a StreamOptions,
        source: String,
        saved: Option<Checkpoint>,
        resumes_input: bool,
        tell: Tell<'a>,
        run: &'a Run,
    ) -> Result<Self> {
        let (mut counts, mut held, mut outputs) = (Counts::default(), Vec::new(), Vec::new());
        let mut learner: Option<Learner> = None;
        if let Some(saved) = saved {
            let restore = |learnt| Learner::restore(learnt, &saved.model, saved.counts);
            learner = saved.learnt.map(restore).transpose()?;
            (counts, held, outputs) = (saved.counts, saved.held, saved.outputs);
            let reached = reached(counts, &held);
            let next = match resumes_input {
                true => format!(
                    "at line {} of {source}",
                    grouped(&(saved.position.lines + 1).to_string())
                ),
                false => format!("so {source} should start with the next"),
            };
            tell("klump", &format!("resuming after {reached}, {next}"));
        }
        let outputs = options.state.is_some().then_some(&outputs[..]);
        let centers = Output::open(&options.output, outputs)?;
        let mut labels =
            options.labels.as_deref().map(|path| Labels::open(path, outputs)).transpose()?;
        if let (Some(learner), Some(labels)) = (&mut learner, &mut labels) {
            labels
                .keep(&options.reading.keep, &learner.feed)
                .map_err(|error| error.in_file(&source))?;
            learner.prepare_labels(run)?;
        }
        Ok(Self {
            centers,
            labels,
            row: learner.as_ref().map_or(vec![], |learner| blank_row(&learner.feed)),
            lines_wanted: SURVEYED_LINES,
            lines_when_hurried: 0,
            warm_rows: 0,
            doubts: Vec::new(),
            is_at_top: false,
            options,
            source,
            tell,
            run,
            counts,
            held,
            learner,
        })
    }

    pub fn take(&mut self, line: Line) -> Result<()> {
        let text = line.text.unwrap_or(OVERLONG);
        if line.may_be_cut {
            let doubt =
                Error::new("the input ends without a line end, so this record may be cut short");
            (self.tell)("warning", &self.located(doubt, line.number).to_string());
        }
        if self.learner.is_some() {
            self.is_at_top |= line.number == 1;
            return self.take_record(line.number, text, line.row);
        }
        // Blank lines that keep a connection alive must not fill the warm-up.
        let is_blank = |text: &str| text.trim().is_empty();
        let n_blank = self.held.iter().rev().take_while(|(_, text)| is_blank(text)).count() as u64;
        if is_blank(text) && n_blank >= self.options.reading.skip.unwrap_or(0).max(3) {
            return Ok(());
        }
        self.held.push((line.number, text.into()));
        if self.held.len() >= self.lines_wanted {
            // The line stays unread, so it must not be held as well.
            self.end_warm_up(self.full_warm_up()).inspect_err(|_| drop(self.held.pop()))?;
        }
        Ok(())
    }

    /// How lines become rows, once the warm-up has ended.
    pub fn feed(&self) -> Option<&Feed> {
        self.learner.as_ref().map(|learner| &learner.feed)
    }

    /// For a trickle, the warm-up waits only for the rows that the scaling needs. Returns whether it has just ended.
    pub fn hurry(&mut self) -> Result<bool> {
        let before = std::mem::replace(&mut self.lines_when_hurried, self.held.len());
        if self.learner.is_some() || before == self.held.len() {
            return Ok(false);
        }
        let is_scaled = self.options.scale != Scale::None;
        let needed = if is_scaled { self.full_warm_up() } else { self.options.k };
        // So few lines may not show the layout yet.
        if self.survey().is_ok() {
            self.end_warm_up(needed)?;
        }
        if self.learner.is_none() && before == 0 {
            let rows = counted(needed, "row");
            (self.tell)("note", &format!("waiting for the {rows} of the warm-up (see --warm-up)"));
        }
        self.flush().map(|()| self.learner.is_some())
    }

    /// Learns and labels every row so far, and writes what is pending.
    pub fn flush(&mut self) -> Result<()> {
        self.catch_up()?;
        self.labels.as_mut().map_or(Ok(()), |labels| labels.output.flush())?;
        self.centers.flush()
    }

    /// Returns whether any record has come since the last report.
    pub fn report_if_changed(&mut self) -> Result<bool> {
        let is_due = self.counts.reported < self.counts.records();
        if is_due {
            self.report(false)?;
            self.flush()?;
        }
        Ok(is_due)
    }

    /// The input has ended.
    pub fn finish(&mut self) -> Result<()> {
        let n_clusters = self.options.k;
        if self.learner.is_none() {
            let found = self.end_warm_up(n_clusters)?;
            if self.learner.is_none() {
                let rows = counted(found, "usable row");
                let problem = format!(
                    "there are only {rows} for {n_clusters} clusters; give more, or lower -k"
                );
                return Err(Error::new(problem).in_file(&self.source).into());
            }
        }
        if self.counts.finished < self.counts.records() {
            self.counts.finished = self.counts.records();
            self.report(true)?;
        }
        self.flush()
    }

    pub fn checkpoint(&mut self, position: Position) -> Result<Checkpoint> {
        self.catch_up()?;
        let outputs =
            [Some(&mut self.centers), self.labels.as_mut().map(|labels| &mut labels.output)];
        let outputs =
            outputs.into_iter().flatten().filter_map(|output| output.settle().transpose());
        let (learnt, model) = self.learner.as_ref().map(Learner::saved).unzip();
        Ok(Checkpoint {
            settings: self.options.settings(),
            position,
            outputs: outputs.collect::<Result<_>>()?,
            counts: self.counts,
            held: self.held.clone(),
            learnt,
            model: model.unwrap_or_default(),
        })
    }

    /// What to say at the end about the labels.
    pub fn labels_warning(&self) -> Option<String> {
        self.labels.as_ref()?.warning()
    }

    /// How far the stream has come, in one line.
    pub fn account(&self, has_ended: bool) -> String {
        let Counts { rows, skipped, far, .. } = self.counts;
        let count = |count: u64| grouped(&count.to_string());
        let (verb, reached) =
            (if has_ended { "ended" } else { "stopped" }, reached(self.counts, &self.held));
        let far = if far > 0 {
            format!(", {} far outside the warm-up's range", count(far))
        } else {
            String::new()
        };
        format!(
            "{verb} after {reached}: {} clustered, {} skipped{far}",
            count(rows),
            count(skipped)
        )
    }

    fn full_warm_up(&self) -> usize {
        self.options.warm_up.max(self.options.k)
    }

    fn survey(&self) -> klump_table::Result<(Feed, usize, Vec<String>)> {
        let StreamOptions { reading, time, .. } = self.options;
        let lines = self.held.iter().take(SURVEYED_LINES);
        let lines: Vec<&str> = lines.map(|(_, text)| text.trim_end_matches(['\n', '\r'])).collect();
        Feed::detect(&lines, reading, &self.options.roles(), time.as_deref())
            .map_err(|error| error.in_file(&self.source))
    }

    /// Ends the warm-up if it has `needed` usable rows, and returns how many it has.
    fn end_warm_up(&mut self, needed: usize) -> Result<usize> {
        let (feed, n_above, notes) = self.survey()?;
        if let Some(labels) = &mut self.labels {
            labels
                .keep(&self.options.reading.keep, &feed)
                .map_err(|error| error.in_file(&self.source))?;
        }
        let (features, full) = (feed.features(), self.full_warm_up());
        let (mut row, mut rows, mut fault) = (blank_row(&feed), Vec::new(), None);
        for (number, text) in &self.held[n_above..] {
            match read(&feed, text, &mut row).map_err(|error| self.located(error, *number))? {
                Record::Row => rows.extend_from_slice(&row),
                Record::Broken(error) => fault = fault.or(Some(self.located(error, *number))),
                Record::Nothing => {}
            }
        }
        let rows: Vec<&[f64]> = rows.chunks(row.len()).take(full).collect();
        if rows.len() < needed {
            self.lines_wanted = self.lines_wanted.max(self.held.len() + full - rows.len());
            let is_hopeless =
                self.held.len() >= SURVEYED_LINES && rows.len() * 20 < self.held.len();
            return match fault.filter(|_| is_hopeless) {
                Some(fault) => Err(Error::new(format!(
                    "hardly any record can be used; the first that cannot is {fault}"
                ))
                .into()),
                None => Ok(rows.len()),
            };
        }
        let scaling = Scaling::fit(features, &rows, self.options.scale);
        notes.iter().for_each(|note| (self.tell)("note", note));
        self.describe(&scaling, rows.len());
        (self.learner, self.row) = (Some(Learner::new(feed, scaling, self.options)?), row);
        self.warm_rows = rows.len() as u64;
        for (number, text) in std::mem::take(&mut self.held).split_off(n_above) {
            self.take_record(number, &text, None)?;
        }
        Ok(rows.len())
    }

    fn describe(&self, scaling: &Scaling, n_rows: usize) {
        let columns = counted(scaling.names().len(), "column");
        let how = match self.options.scale {
            Scale::None => "as they are".into(),
            _ => format!("scaled by the first {} (see --warm-up)", counted(n_rows, "row")),
        };
        (self.tell)("note", &format!("clustering on {columns}, {how}"));
        if self.options.state.is_some() {
            (self.tell)(
                "note",
                "the state holds the newest rows as they came; guard it as you do the data",
            );
        }
        let constant = scaling.constant();
        if !constant.is_empty() {
            (self.tell)(
                "note",
                &format!("constant so far, and kept in their own units: {}", constant.join(", ")),
            );
        }
    }

    fn take_record(&mut self, number: u64, text: &str, ahead: Option<&[f64]>) -> Result<()> {
        let Self { learner: Some(learner), row, counts, source, tell, options, .. } = self else {
            return Ok(());
        };
        let located = |error: Error| error.in_file(source).at(Place::Line(number));
        let (record, row) = match ahead {
            Some(row) => (Record::Row, row),
            None => (read(&learner.feed, text, row).map_err(located)?, &row[..]),
        };
        let fault = match record {
            Record::Nothing => return Ok(()),
            Record::Broken(fault) => Some(fault),
            Record::Row if learner.push(row, counts.records() + 1, options) => None,
            Record::Row => Some(too_large()),
        };
        if fault.is_some() && self.is_at_top {
            learner.feed.check_top(text).map_err(located)?;
        }
        if let Some(labels) = &mut self.labels {
            labels.expect(&learner.feed, text);
        }
        if let Some(fault) = fault {
            counts.skipped += 1;
            tell("skipped", &located(fault).to_string());
            return Ok(());
        }
        let warn = |column: &str, problem| {
            tell("warning", &located(Error::new(problem).in_column(column)).to_string())
        };
        counts.far += u64::from(learner.scaling.is_far(row, warn));
        (counts.rows, self.is_at_top) = (counts.rows + 1, false);
        let rows = counts.rows;
        let relabels = rows == self.warm_rows
            || rows > self.warm_rows
                && (rows.is_multiple_of(LABELLING_ROWS) || rows.is_power_of_two());
        if matches!(options.every, Some(Interval::Count(every)) if rows.is_multiple_of(every as u64))
        {
            self.report(false)?;
        } else if relabels && self.labels.is_some() {
            self.catch_up()?;
            self.learner.as_mut().map(|learner| learner.query(false, self.run)).transpose()?;
        }
        if rows == self.warm_rows {
            self.warm_rows = 0;
            self.catch_up()?;
        }
        Ok(())
    }

    fn report(&mut self, is_final: bool) -> Result<()> {
        self.catch_up()?;
        self.counts.reported = self.counts.records();
        let Some(learner) = &mut self.learner else { return Ok(()) };
        learner.report(&mut self.centers, self.counts, is_final, self.run)
    }

    fn catch_up(&mut self) -> Result<()> {
        let Some(learner) = &mut self.learner else { return Ok(()) };
        if let Some(doubt) = learner.learn(self.options, self.run)?
            && !self.doubts.contains(&doubt)
        {
            (self.tell)("warning", &doubt.to_string());
            self.doubts.push(doubt);
        }
        match &mut self.labels {
            Some(labels) if self.warm_rows == 0 => {
                learner.label(labels, self.counts.records(), self.run)
            }
            _ => Ok(()),
        }
    }

    fn located(&self, error: Error, line: u64) -> Error {
        error.in_file(&self.source).at(Place::Line(line))
    }
}

/// The last record that was taken; during the warm-up, the last line.
fn reached(counts: Counts, held: &[(u64, String)]) -> String {
    match held.len() {
        0 => format!("row {}", grouped(&counts.records().to_string())),
        lines => format!("{} of the warm-up", counted(lines, "line")),
    }
}
