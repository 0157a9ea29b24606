//! One run of a stream: the warm-up, and then the order in which rows are learnt, labelled and reported.

use klump::Run;
use klump_table::spelling::{counted, grouped, quoted};
use klump_table::{Error, Feed, Place, Records, Scale};

use super::checkpoint::{Checkpoint, Counts, Position};
use super::complaints::Complaints;
use super::input::Lines;
use super::learner::Learner;
use super::output::{Labels, Output};
use super::review::Occasion;
use super::warm_up::{Held, SURVEYED_LINES, WarmUp, hold, line_of};
use super::{Interval, StreamOptions, Tell};
use crate::{Labelled, Result};

/// The centres that label rows are never older than this many rows.
const LABELLING_ROWS: u64 = 256;
/// Without labels, the rows between two looks at the schedule of reviews.
const LEARNING_ROWS: u64 = 2048;
/// The same for rows that get no cluster, which may be all that still come.
const UNPLACED_ROWS: u64 = 64;

pub(super) struct Session<'a> {
    options: &'a StreamOptions,
    source: String,
    tell: Tell<'a>,
    run: &'a Run,
    centers: Output,
    labels: Option<Labels>,
    counts: Counts,
    /// The lines of the warm-up, until it ends and there is a learner.
    held: Held,
    learner: Option<Learner>,
    /// With fewer lines than this, the warm-up cannot end; and the lines there were when it last tried early.
    lines_wanted: usize,
    lines_when_hurried: usize,
    /// Labels wait until there are this many rows, so that the warm-up's own centres give them.
    warm_rows: u64,
    complaints: Complaints,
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
        let (mut learner, mut flags_outliers) = (None, true);
        if let Some(saved) = saved {
            let restore = |learnt| Learner::restore(learnt, &saved.model);
            flags_outliers = saved.flags_outliers;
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
        let open = |path| Labels::open(path, outputs, flags_outliers);
        let labels = options.labels.as_deref().map(open).transpose()?;
        if let Some(learner) = &mut learner {
            let Learner { learnt, .. } = learner;
            learnt.basis.encoding.na.clone_from(&options.na);
            let empty = learnt.feed.records(std::iter::empty(), &options.keep())?.table;
            options.keep().columns(&empty.named(&source), None)?;
            if learner.labelling.is_none() {
                learner.query(false, run)?;
            }
        }
        Ok(Self {
            centers,
            labels,
            lines_wanted: SURVEYED_LINES,
            lines_when_hurried: 0,
            warm_rows: 0,
            complaints: Complaints::default(),
            options,
            source,
            tell,
            run,
            counts,
            held,
            learner,
        })
    }

    /// Takes lines, and counts them in `n_taken`. A line that it refuses stays unread.
    pub fn take(&mut self, lines: &mut Lines, n_taken: &mut usize) -> Result<()> {
        while self.learner.is_none() && *n_taken < lines.len() {
            let (number, line) = lines.get(*n_taken);
            hold(&mut self.held, number, line, self.options);
            if self.held.len() >= self.lines_wanted {
                let needed = self.options.full_warm_up();
                self.end_warm_up(needed).inspect_err(|_| drop(self.held.pop()))?;
            }
            *n_taken += 1;
        }
        let (Some(feed), first) = (self.feed(), *n_taken) else { return Ok(()) };
        let ahead = lines.records.take().filter(|_| first == 0);
        let read =
            || feed.records((first..lines.len()).map(|at| lines.get(at)), &self.options.keep());
        let mut records = ahead.map_or_else(read, Ok)?;
        let fault = records.fault.take();
        self.take_records(records, &|at| lines.get(first + at).1)?;
        *n_taken = fault.as_ref().map_or(lines.len(), |(at, _)| first + at);
        fault.map_or(Ok(()), |(_, fault)| Err(fault.in_file(&self.source).into()))
    }

    /// A live input has ended in this line, as when its writer was killed.
    pub fn warn_of_cut(&self, line: u64) {
        let warning =
            Error::new("the input ends without a line end, so this record may be cut short");
        (self.tell)("warning", &warning.in_file(&self.source).at(Place::Line(line)).to_string());
    }

    /// How lines become tables, once the warm-up has ended.
    pub fn feed(&self) -> Option<&Feed> {
        self.learner.as_ref().map(|learner| &learner.learnt.feed)
    }

    /// For a trickle, the warm-up waits only for the rows that the scaling needs. Returns whether it has just ended.
    pub fn hurry(&mut self) -> Result<bool> {
        let before = std::mem::replace(&mut self.lines_when_hurried, self.held.len());
        if self.learner.is_some() || before == self.held.len() {
            return Ok(false);
        }
        let is_scaled = self.options.scale != Scale::None;
        let needed = if is_scaled { self.options.full_warm_up() } else { self.options.k };
        match (self.held.len() >= needed).then(|| self.end_warm_up(needed)) {
            // So few lines may not show the layout yet.
            Some(Err(crate::Error::Table(_))) if self.learner.is_none() => {}
            outcome => drop(outcome.transpose()?),
        }
        if self.learner.is_none() && before == 0 {
            let rows = counted(needed, "row");
            (self.tell)("note", &format!("waiting for the {rows} of the warm-up (see --warm-up)"));
        }
        self.flush().map(|()| self.learner.is_some())
    }

    /// Writes what is pending.
    pub fn flush(&mut self) -> Result<()> {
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
            if let Some(learner) = &mut self.learner {
                self.complaints.about_times(learner.end_warning(self.run)?, self.tell);
                // While the sample is whole a review loses nothing, and later it needs news.
                let (last, rows) = (learner.learnt.schedule.last, self.counts.rows);
                let has_news = learner.learnt.sample.is_whole() || rows - rows / 8 > last;
                if rows > last && has_news || learner.learnt.schedule.is_due(rows) {
                    self.review(Occasion::End)?;
                }
            }
            self.report(true)?;
        }
        self.flush()
    }

    pub fn checkpoint(&mut self, position: Position) -> Result<Checkpoint> {
        let outputs =
            [Some(&mut self.centers), self.labels.as_mut().map(|labels| &mut labels.output)];
        let outputs =
            outputs.into_iter().flatten().filter_map(|output| output.settle().transpose());
        let (learnt, model) = self.learner.as_ref().map(Learner::saved).unzip();
        Ok(Checkpoint {
            settings: self.options.settings(),
            position,
            outputs: outputs.collect::<Result<_>>()?,
            flags_outliers: self.labels.as_ref().is_none_or(|labels| labels.flags_outliers),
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
            format!(", {} with a value far outside its column", count(far))
        } else {
            String::new()
        };
        format!(
            "{verb} after {reached}: {} clustered, {} skipped{far}",
            count(rows),
            count(skipped)
        )
    }

    /// Ends the warm-up if it has `needed` usable rows, and returns how many it has.
    fn end_warm_up(&mut self, needed: usize) -> Result<usize> {
        let Self { options, tell, .. } = *self;
        let WarmUp { learner, n_above, records, n_rows, notes, warnings } =
            match WarmUp::of(&self.held, needed, &self.source, options, self.run)? {
                Ok(warm_up) => warm_up,
                Err(n_rows) => {
                    let wanted = self.held.len() + options.full_warm_up() - n_rows;
                    self.lines_wanted = self.lines_wanted.max(wanted);
                    return Ok(n_rows);
                }
            };
        notes.iter().for_each(|note| tell("note", note));
        tell("note", &format!("clustering on {}", listed(&learner.learnt.basis.counted())));
        if options.state.is_some() {
            tell("note", "the state holds rows as they came; guard it as you do the data");
        }
        self.complaints.warn(&warnings, &learner.learnt.basis.encoding, tell);
        (self.learner, self.warm_rows) = (Some(learner), n_rows as u64);
        let held = std::mem::take(&mut self.held);
        self.take_records(records, &|at| line_of(&held[n_above + at]).1)?;
        Ok(n_rows)
    }

    /// Takes the rows in spans, each of which ends where something is due. `line` gives a line by its index.
    fn take_records<'l>(
        &mut self,
        records: Records,
        line: &dyn Fn(usize) -> &'l [u8],
    ) -> Result<()> {
        let Self { options, run, tell, .. } = *self;
        let (table, first) = (records.table.named(&self.source), self.counts.records() + 1);
        let (Some(learner), 1..) = (&self.learner, table.n_rows()) else { return Ok(()) };
        let mut rows = learner.learnt.basis.encode(&table, options, run)?;
        self.complaints.about(&table, &rows, &learner.learnt.basis.encoding, tell);
        if learner.labelling.is_none() {
            rows.encoded.features.fill_from_neighbours();
        }
        let (mut from, mut labelled) = (0, Labelled::default());
        while from < table.n_rows() {
            let (pause, report) = self.next_stops();
            let (stop, features) = (pause.min(report), &rows.encoded.features);
            let span = features.span_of(from, (stop - self.counts.rows) as usize);
            let n_before = UNPLACED_ROWS - 1 - self.counts.unplaced % UNPLACED_ROWS;
            let early_end = rows.unplaced_from(from).get(n_before as usize).map(|row| row + 1);
            let early_end = early_end.filter(|&end| end <= span.end && self.warm_rows == 0);
            let span = from..early_end.unwrap_or(span.end);
            let (mut part, learner) =
                (features.slice(span.clone()), self.learner.as_mut().expect("it was there"));
            let line = |row: usize| line(records.lines[row]);
            let warning =
                learner.learn((&rows, span.clone(), &mut part), &line, &mut self.counts, run)?;
            self.complaints.about_times(warning, tell);
            from = span.end;

            let ends_warm_up = self.warm_rows > 0 && self.counts.rows == self.warm_rows;
            if ends_warm_up {
                learner.review(Occasion::Start, self.counts.rows, options, run)?;
                (self.warm_rows, part) = (0, features.slice(0..from));
            }
            if self.labels.is_some() && self.warm_rows == 0 {
                labelled.append(learner.label(&mut part, run)?);
            }
            if (self.counts.rows == pause && !ends_warm_up || early_end.is_some())
                && self.pause()?
            {
                let basis = &self.learner.as_ref().expect("it was there").learnt.basis;
                rows = basis.encode(&table, options, run)?;
            }
            if self.counts.rows == report {
                self.report(false)?;
            }
        }
        let (Some(labels), Some(learner)) = (&mut self.labels, &self.learner) else {
            return Ok(());
        };
        let kept = options.reading.keep.columns(&table, learner.learnt.feed.id())?;
        labels.write(first, &table, &kept, &labelled)
    }

    /// The numbers of rows at the next pause, and at the next report.
    fn next_stops(&self) -> (u64, u64) {
        let rows = self.counts.rows;
        let step = if self.labels.is_some() { LABELLING_ROWS } else { LEARNING_ROWS };
        let usual = (rows + 1).next_multiple_of(step).min((rows + 1).next_power_of_two());
        let report = match self.options.every {
            Some(Interval::Count(every)) => (rows + 1).checked_next_multiple_of(every as u64),
            _ => None,
        };
        (if self.warm_rows > 0 { self.warm_rows } else { usual }, report.unwrap_or(u64::MAX))
    }

    /// Reviews the preparation if that is due, and renews the centres. Returns whether the preparation changed.
    fn pause(&mut self) -> Result<bool> {
        let Some(learner) = &mut self.learner else { return Ok(false) };
        if learner.learnt.watch.is_stale {
            learner.learnt.schedule.hasten(self.counts.rows);
        }
        if learner.learnt.schedule.is_due(self.counts.rows) {
            return self.review(Occasion::Schedule);
        }
        if self.labels.is_some() {
            learner.query(false, self.run)?;
        }
        Ok(false)
    }

    fn review(&mut self, occasion: Occasion) -> Result<bool> {
        let Some(learner) = &mut self.learner else { return Ok(false) };
        let before = listed(&learner.learnt.basis.counted());
        let has_changed = learner.review(occasion, self.counts.rows, self.options, self.run)?;
        let columns = listed(&learner.learnt.basis.counted());
        if columns != before {
            let row = grouped(&self.counts.records().to_string());
            (self.tell)("note", &format!("after row {row}, clustering on {columns}"));
        }
        Ok(has_changed)
    }

    fn report(&mut self, is_final: bool) -> Result<()> {
        self.counts.reported = self.counts.records();
        let Some(learner) = &mut self.learner else { return Ok(()) };
        if let Some(report) = learner.report(self.counts, is_final, self.run)? {
            self.centers.pending.extend(format!("{report}\n").bytes());
        }
        Ok(())
    }
}

/// The number of columns, and the first few.
fn listed(columns: &[&str]) -> String {
    const SHOWN: usize = 12;
    let names: Vec<String> = columns.iter().take(SHOWN).map(|name| quoted(name)).collect();
    let more = if columns.len() > SHOWN { ", ..." } else { "" };
    format!("{}: {}{more}", counted(columns.len(), "column"), names.join(", "))
}

/// The last record that was taken; during the warm-up, the last line.
fn reached(counts: Counts, held: &[(u64, String)]) -> String {
    match held.len() {
        0 => format!("row {}", grouped(&counts.records().to_string())),
        lines => format!("{} of the warm-up", counted(lines, "line")),
    }
}
