//! A file that is read in blocks, as often as needed, and never held in memory.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use klump::for_caller;

use super::footer::Totals;
use super::waves::{in_waves, usual_len};
use super::{Format, ReadOptions, csv, json_lines, layout, npy, open_file, parquet, unwrap};
use crate::limits::Counted;
use crate::tally::Spacing;
use crate::{Error, Result, Table, Values, Variable};

/// A block that is read but not yet parsed.
pub(super) type Part = Box<dyn FnOnce() -> Result<Table> + Send>;
pub(super) type Parts<'a> = Box<dyn Iterator<Item = Result<Part>> + Send + 'a>;

/// The cells of a block stay in the cache up to about this size.
const MAX_BLOCK_BYTES: usize = 2 << 20;
const MIN_BLOCK_BYTES: usize = 16 << 10;
/// Text takes up to about this many times its size as cells.
const CELL_BYTES_PER_TEXT_BYTE: usize = 4;

/// A CSV, JSON Lines, Parquet or `.npy` file, as a sequence of small tables.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    name: String,
    options: ReadOptions,
    format: Format,
    /// The length and time of the file when it was opened.
    stamp: (u64, Option<SystemTime>),
    pub(crate) memory: usize,
    block_bytes: usize,
    /// The memory that a block takes until its result is collected.
    held_bytes: usize,
    wanted: Option<Vec<String>>,
    pub(crate) known: Option<Known>,
    /// The totals above each line that may be a footer, kept from pass to pass.
    totals: Arc<Mutex<Vec<(u64, Totals)>>>,
}

/// What only the whole file can tell, and every block must follow.
#[derive(Debug)]
pub(crate) struct Known {
    /// The columns with their habits, and no rows.
    pub columns: Table,
    pub has_spacers: bool,
    pub n_rows: usize,
}

/// How far a pass has come, after a block.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The rows above the block.
    pub rows_before: usize,
    /// The rows up to its end.
    pub rows: usize,
    /// The rows of the file, perhaps estimated.
    pub total: usize,
}

fn stamp(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    let file = path.metadata().ok().filter(|file| file.is_file() && path != Path::new("-"))?;
    Some((file.len(), file.modified().ok()))
}

impl Source {
    /// Opens a file for passes that together with their results take about `memory` bytes.
    pub fn open(path: &Path, options: &ReadOptions, memory: usize) -> Result<Self> {
        let name = super::name_of(path);
        let refuse = |cause: &str, remedy: &str| {
            let problem = format!(
                "it does not fit in memory, and {cause}; {remedy}, or {}",
                for_caller("allow more with `memory`")
            );
            Err(Error::new(problem).in_file(&name))
        };
        let Some(stamp) = stamp(path) else {
            return refuse("only a file can be read more than once", "save it as one");
        };
        let file = open_file(path)?;
        let (format, _, is_packed) =
            unwrap(&name, Box::new(file), options).map_err(|error| error.in_file(&name))?;
        match format {
            Format::Xlsx => return refuse("a workbook is read whole", "save it as CSV or Parquet"),
            Format::Lines => {
                return refuse("lines of text are read whole", "save it as CSV or JSON Lines");
            }
            Format::Parquet if is_packed => {
                return refuse("gzipped Parquet is read whole", "unpack it");
            }
            _ => {}
        }
        let (path, options) = (path.to_owned(), options.clone());
        let block_bytes = (memory / 256).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
        let (wanted, known) = (None, None);
        Ok(Self {
            path,
            name,
            options,
            format,
            stamp,
            memory,
            block_bytes,
            held_bytes: block_bytes,
            wanted,
            known,
            totals: Arc::default(),
        })
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes the blocks smaller, for work that takes `factor` times the memory of their cells.
    pub fn allow_for(&mut self, factor: f64) {
        let smaller = (self.block_bytes as f64 / factor.max(1.0)) as usize;
        self.block_bytes = smaller.max(MIN_BLOCK_BYTES);
    }

    /// Works on fewer blocks at a time, since each gives a result of this size.
    pub fn allow_results_of(&mut self, bytes: usize) {
        self.held_bytes += bytes;
    }

    /// Lets later passes leave out all other columns, where the format makes that faster.
    pub fn want_only(&mut self, columns: Option<Vec<String>>) {
        self.wanted = columns;
    }

    /// One pass: calls `work` on every block in parallel, and `collect` on the results in order.
    /// The blocks do not depend on the number of threads. Returns what the reader skipped or assumed.
    pub fn scan<T: Send, E: From<Error> + Send>(
        &self,
        work: impl Fn(Table) -> Result<T, E> + Sync,
        mut collect: impl FnMut(T, Position) -> Result<(), E> + Send,
    ) -> Result<Vec<String>, E> {
        let named = |error: Error| error.in_file(&self.name);
        let (file, consumed) = (open_file(&self.path)?, AtomicU64::new(0));
        let (parts, n_rows) = self.parts(&file, &consumed).map_err(named)?;
        let n_rows = n_rows.or(self.known.as_ref().map(|known| known.n_rows));
        let parts = parts.map(|part| Ok((part.map_err(named)?, consumed.load(Relaxed))));
        // Three waves are in memory at once.
        let len = usual_len().min(self.memory / 16 / self.held_bytes).max(2);
        let parse = |(part, consumed): (Part, u64)| {
            let mut table = self.conform(part().map_err(named)?);
            let remarks = (std::mem::take(&mut table.notes), std::mem::take(&mut table.spacing));
            Ok((table.n_rows(), consumed, remarks, work(table)?))
        };
        let (mut rows, mut notes, mut spacing) = (0, Vec::new(), Spacing::default());
        let outcome = in_waves(parts, len, parse, |(more, consumed, remarks, result)| {
            // Every block has the notes about the header, and the last may add some about a footer.
            notes = remarks.0;
            spacing.merge(remarks.1);
            rows += more;
            let estimate = rows as f64 * self.stamp.0 as f64 / consumed.max(1) as f64;
            let total = n_rows.unwrap_or(estimate as usize).max(rows);
            collect(result, Position { rows_before: rows - more, rows, total })
        });
        if stamp(&self.path) != Some(self.stamp) {
            let problem = "it changed while it was being read; try again once it is complete";
            return Err(named(Error::new(problem)).into());
        }
        outcome?;
        notes.extend(spacing.notes());
        if rows == 0 { Err(named(super::no_rows()).into()) } else { Ok(notes) }
    }

    /// The blocks, and their rows if the format tells.
    fn parts<'a>(
        &self,
        file: &'a File,
        consumed: &'a AtomicU64,
    ) -> Result<(Parts<'a>, Option<usize>)> {
        let Self { options, block_bytes, .. } = self;
        let counted = Box::new(Counted { inner: file, bytes: consumed });
        let (_, stream, is_packed) = unwrap(&self.name, counted, options)?;
        let text_bytes = block_bytes / CELL_BYTES_PER_TEXT_BYTE;
        let sized = |(parts, n_rows)| (parts, Some(n_rows));
        match self.format {
            Format::Csv => {
                Ok((csv::parts(stream, options, text_bytes, self.totals_above(text_bytes))?, None))
            }
            Format::Jsonl => Ok((json_lines::parts(stream, options, text_bytes), None)),
            Format::Npy => {
                npy::parts(stream, (!is_packed).then_some(file), *block_bytes).map(sized)
            }
            _ => {
                let reader = parquet::Reader::open(|| open_file(&self.path))?;
                reader.parts(*block_bytes, self.wanted.as_deref(), self.memory).map(sized)
            }
        }
    }

    /// Adds up the rows above a line, which the last block asks for if its last row may be a total.
    fn totals_above(&self, block_bytes: usize) -> impl Fn(u64) -> Result<Totals> + use<> {
        let (path, name, options) = (self.path.clone(), self.name.clone(), self.options.clone());
        let cache = self.totals.clone();
        move |line| {
            let known = || cache.lock().expect("nothing panics while it is held");
            if let Some((_, totals)) = known().iter().find(|(other, _)| *other == line) {
                return Ok(totals.clone());
            }
            let (_, stream, _) = unwrap(&name, Box::new(open_file(&path)?), &options)?;
            let totals = csv::totals_above(line, stream, &options, block_bytes)?;
            known().push((line, totals.clone()));
            Ok(totals)
        }
    }

    /// Makes a block what its rows would be in the whole table.
    fn conform(&self, table: Table) -> Table {
        let mut table = Table { name: self.name.clone(), ..table }.read_as(&self.options);
        let Some(known) = &self.known else { return table };
        if !self.has_fixed_columns() {
            let mut all = known.columns.clone();
            all.append(&table);
            (table.columns, table.has_names) = (all.columns, all.has_names);
        }
        for (at, column) in known.columns.positions_of(&table).into_iter().zip(&mut table.columns) {
            column.habits = known.columns.columns.get(at).and_then(|known| known.habits.clone());
        }
        if known.has_spacers {
            let blank = layout::blank_rows(&table);
            layout::drop_blank(&mut table, &blank);
        }
        table
    }

    /// Whether a block might be read otherwise after a [`survey`](Self::survey), which has not been made.
    /// `variables` are the outcome of reading it.
    pub fn needs_survey(&self, block: &Table, variables: Result<&[Variable], &Error>) -> bool {
        let is_interpreted = |variable: &Variable| {
            matches!(variable.values, Values::Numbers(Cow::Owned(_)))
                || variable.unreadable.count > 0
        };
        let is_doubtful = || match self.format {
            Format::Jsonl => true,
            Format::Csv => self.options.keeps_types || !layout::blank_rows(block).is_empty(),
            _ => false,
        };
        let may_change =
            variables.map_or_else(Error::is_about_cells, |all| all.iter().any(is_interpreted));
        self.known.is_none() && (may_change || is_doubtful())
    }

    /// Whether every block has the same columns.
    pub(crate) fn has_fixed_columns(&self) -> bool {
        self.format != Format::Jsonl
    }

    pub(crate) fn may_have_spacers(&self) -> bool {
        self.format == Format::Csv
    }
}
