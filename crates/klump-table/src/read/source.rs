//! A table that is read from its files in blocks, as often as needed, and never held in memory.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use klump::for_caller;
use rayon::prelude::*;

use super::data_set::{Contents, DataSet};
use super::file::{Cut, SourceFile, stamp};
use super::union::{Union, head_of};
use super::waves::{in_waves, usual_len};
use super::{Format, ReadOptions, layout, no_rows};
use crate::tally::Spacing;
use crate::{Error, Result, Table, Values, Variable, limits};

/// A block that is read but not yet parsed.
pub(super) type Part = Box<dyn FnOnce() -> Result<Table> + Send>;
pub(super) type Parts<'a> = Box<dyn Iterator<Item = Result<Part>> + Send + 'a>;

/// The cells of a block stay in the cache up to about this size.
const MAX_BLOCK_BYTES: usize = 2 << 20;
const MIN_BLOCK_BYTES: usize = 16 << 10;

/// One or more CSV, JSON Lines, Parquet, Arrow or `.npy` files, as a sequence of small tables.
#[derive(Debug)]
pub struct Source {
    /// Of one format, and at least one.
    files: Vec<SourceFile>,
    /// If the files are parts, their columns and the number of other files among them.
    union: Option<(Union, usize)>,
    /// The rows of all parts, if their format tells.
    n_rows: Option<usize>,
    name: String,
    options: ReadOptions,
    format: Format,
    pub(crate) memory: usize,
    /// Whether the blocks are joined into one table, and not worked on in passes.
    is_whole: bool,
    block_bytes: usize,
    /// The memory that a block takes until its result is collected.
    held_bytes: usize,
    wanted: Option<Vec<String>>,
    pub(crate) known: Option<Known>,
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

/// Every result, or the first error whatever the threads did.
fn map_files<F: Sync, T: Send>(
    files: &[F],
    work: impl Fn(&F) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    files.par_iter().map(&work).collect::<Vec<_>>().into_iter().collect()
}

impl Source {
    /// Opens the files for passes that together with their results take about `memory` bytes.
    pub fn open(input: &DataSet, options: &ReadOptions, memory: usize) -> Result<Self> {
        Self::new(input, options, memory, false)
    }

    /// All rows of a table in parts.
    pub(super) fn read_whole(input: &DataSet, options: &ReadOptions) -> Result<Table> {
        let source = Self::new(input, options, options.max_bytes.unwrap_or(usize::MAX), true)?;
        let (mut all, mut bytes) = (None::<Table>, 0);
        let notes = source.scan(Ok, |block, _| {
            bytes += block.bytes();
            let all = all.get_or_insert_with(|| block.select(&[]));
            let n_columns = all.columns.len().max(block.columns.len());
            let n_rows = all.n_rows() + block.n_rows();
            limits::check_shape(n_rows as u64, n_columns)
                .and_then(|()| options.check_size(bytes.max(8 * n_rows * n_columns) as u64))
                .map(|()| all.append(&block))
                .map_err(|error| error.in_file(&source.name))
        })?;
        let mut table = Table { notes, ..all.expect("a pass without rows fails") };
        if source.may_have_spacers() {
            layout::drop_spacers(&mut table);
            table.notes.extend(table.spacing.notes());
        }
        super::finish(&source.name, Ok(table))
    }

    fn new(input: &DataSet, options: &ReadOptions, memory: usize, is_whole: bool) -> Result<Self> {
        let name = input.name.clone();
        let refuse = |(cause, remedy): (&str, &str)| {
            let problem = format!(
                "it does not fit in memory, and {cause}; {remedy}, or {}",
                for_caller("allow more with `memory`")
            );
            Err(Error::new(problem).in_file(&name))
        };
        if input.is_documents() || input.files().iter().any(|path| stamp(path).is_none()) {
            return refuse(("only a file can be read more than once", "save it as one"));
        }
        let mut files = map_files(input.files(), |path| SourceFile::open(path, options))?;
        files.retain(|file| !file.is_empty);
        let first = files.first().ok_or_else(|| no_rows().in_file(&name))?;
        if let Some(odd) = files.iter().find(|file| file.format != first.format) {
            let problem = format!(
                "this part has another format than {}; name only the files of one table, with a \
                 pattern such as '*.parquet'",
                first.name
            );
            return Err(Error::new(problem).in_file(&odd.name));
        }
        if let Some(why) = files.iter().find_map(SourceFile::why_whole).filter(|_| !is_whole) {
            return refuse(why);
        }
        let block_bytes = (memory / 256).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
        let mut source = Self {
            format: first.format,
            files,
            union: None,
            n_rows: None,
            name,
            options: options.clone(),
            memory,
            is_whole,
            block_bytes,
            held_bytes: block_bytes,
            wanted: None,
            known: None,
        };
        if let Contents::Parts(_, n_others) = input.contents {
            source.union =
                Some((source.match_parts().map_err(|e| e.in_file(&input.name))?, n_others));
        }
        Ok(source)
    }

    /// Looks at the first rows of each part, and drops those that have none.
    fn match_parts(&mut self) -> Result<Union> {
        let total: u64 = self.files.iter().map(SourceFile::len).sum();
        if self.format != Format::Jsonl {
            // No other format takes under a third of its size as a table.
            self.options.check_size(total / 3)?;
        }
        let cut = Cut { block_bytes: MIN_BLOCK_BYTES, ..self.cut(None) };
        let head = |file: &SourceFile| {
            let read = || {
                file.options.check_stop()?;
                let (mut blocks, n_rows) = file.blocks(cut, &Arc::default())?;
                let block = blocks.find_map(|block| {
                    Some(block.and_then(|parse| parse()))
                        .filter(|b| !matches!(b, Ok(b) if b.n_rows() == 0))
                });
                Ok(block.transpose()?.map(|block| (head_of(&block), n_rows)))
            };
            read().or_else(
                |e: Error| if e.is_no_rows() { Ok(None) } else { Err(e.in_file(&file.name)) },
            )
        };
        if self.format == Format::Csv {
            // A few rows cannot tell whether the first is a header, so the largest part decides.
            let largest = (0..self.files.len()).max_by_key(|&at| self.files[at].len()).unwrap_or(0);
            let has_names = head(&self.files[largest])?.map(|(head, _)| head.has_names);
            for (_, file) in self.files.iter_mut().enumerate().filter(|&(at, _)| at != largest) {
                file.options.header = file.options.header.or(has_names);
            }
        }
        let heads = map_files(&self.files, head)?;
        let mut has_rows = heads.iter().map(Option::is_some);
        self.files.retain(|_| has_rows.next() == Some(true));
        let (heads, n_rows): (Vec<_>, Vec<_>) = heads.into_iter().flatten().unzip();
        self.n_rows = n_rows.into_iter().sum();
        if self.files.iter().any(|file| file.why_whole().is_some()) {
            // Each block is a whole file.
            self.held_bytes = self.memory;
        }
        let paths: Vec<_> = self.files.iter().map(|file| &*file.path).collect();
        if paths.is_empty() {
            Err(no_rows())
        } else {
            Union::new(&paths, &heads, self.has_fixed_columns())
        }
    }

    fn cut<'a>(&self, wanted: Option<&'a [String]>) -> Cut<'a> {
        Cut {
            block_bytes: self.block_bytes,
            wanted,
            memory: (!self.is_whole).then_some(self.memory),
        }
    }

    /// The input's name in messages.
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
    pub fn want_only(&mut self, mut columns: Option<Vec<String>>) {
        if let (Some(names), Some((union, _))) = (&mut columns, &self.union) {
            names.retain(|name| !union.is_partition(name));
        }
        self.wanted = columns;
    }

    /// One pass: calls `work` on every block in parallel, and `collect` on the results in order.
    /// The blocks do not depend on the number of threads. Returns what the reader skipped or assumed.
    pub fn scan<T: Send, E: From<Error> + Send>(
        &self,
        work: impl Fn(Table) -> Result<T, E> + Sync,
        mut collect: impl FnMut(T, Position) -> Result<(), E> + Send,
    ) -> Result<Vec<String>, E> {
        let consumed = Arc::<AtomicU64>::default();
        let blocks = self.files.iter().enumerate().flat_map(|(part, file)| {
            let (blocks, n_rows) = file
                .blocks(self.cut(self.wanted.as_deref()), &consumed)
                .unwrap_or_else(|error| (Box::new([Err(error)].into_iter()), None));
            let n_rows = if self.union.is_some() { self.n_rows } else { n_rows };
            let n_rows = n_rows.or(self.known.as_ref().map(|known| known.n_rows));
            let consumed = &consumed;
            blocks.map(move |block| {
                let block = block.map_err(|error| error.in_file(&file.name))?;
                Ok((block, part, (n_rows, consumed.load(Relaxed))))
            })
        });
        // Three waves are in memory at once.
        let len = usual_len().min(self.memory / 16 / self.held_bytes).max(2);
        let parse = |(block, part, progress): (Part, usize, (Option<usize>, u64))| {
            let table = block().and_then(|table| match &self.union {
                Some((union, _)) => union.adopt(table, part),
                None => Ok(table),
            });
            let mut table = self.conform(table.map_err(|e| e.in_file(&self.files[part].name))?);
            let remarks = (std::mem::take(&mut table.notes), std::mem::take(&mut table.spacing));
            Ok((table.n_rows(), part, progress, remarks, work(table)?))
        };
        let total_bytes: u64 = self.files.iter().map(SourceFile::len).sum();
        let (mut rows, mut spacing) = (0, Spacing::default());
        let mut notes = vec![Vec::new(); self.files.len()];
        let outcome =
            in_waves(blocks, len, parse, |(more, part, (n_rows, consumed), remarks, result)| {
                // Every block has the notes about the header, and the last may add some about a footer.
                notes[part] = remarks.0;
                spacing.merge(remarks.1);
                rows += more;
                let estimate = rows as f64 * total_bytes as f64 / consumed.max(1) as f64;
                let total = n_rows.unwrap_or(estimate as usize).max(rows);
                collect(result, Position { rows_before: rows - more, rows, total })
            });
        self.files.iter().try_for_each(SourceFile::check_unchanged)?;
        outcome?;
        let mut notes = match &self.union {
            Some((union, n_others)) => union.notes(notes, *n_others),
            None => notes.concat(),
        };
        notes.extend(spacing.notes());
        if rows == 0 { Err(no_rows().in_file(&self.name).into()) } else { Ok(notes) }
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
        let depends_on_others = || match self.format {
            Format::Jsonl => true,
            Format::Csv => self.options.keeps_types || !layout::blank_rows(block).is_empty(),
            _ => {
                let has_mixed_types = |(union, _): &(Union, _)| union.has_mixed_types;
                self.options.keeps_types && self.union.as_ref().is_some_and(has_mixed_types)
            }
        };
        let may_change =
            variables.map_or_else(Error::is_about_cells, |all| all.iter().any(is_interpreted));
        self.known.is_none() && (may_change || depends_on_others())
    }

    /// Whether every block has the same columns.
    pub(crate) fn has_fixed_columns(&self) -> bool {
        self.format != Format::Jsonl
    }

    pub(crate) fn may_have_spacers(&self) -> bool {
        self.format == Format::Csv
    }
}
