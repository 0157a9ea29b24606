//! Delimited text: how it is laid out, and its blocks.

use std::sync::Arc;

use super::blocks::{BLOCK_BYTES, Block, Blocks};
use super::fields::{Fields, after_last_record};
use super::footer::{Totals, TotalsAbove};
use super::layout::{self, Layout, PREVIEW_ROWS, Row};
use super::records::Parser;
use super::source::{Part, Parts};
use super::waves::{in_waves, usual_len};
use super::{ReadOptions, Stream, headers, no_rows};
use crate::spelling::counted;
use crate::spelling::number::{Decimal, Written};
use crate::{Error, Place, Result, Table, limits};

pub(super) fn read(stream: Stream<'_>, options: &ReadOptions) -> Result<Table> {
    let (parser, blocks) = open(stream, options, BLOCK_BYTES)?;
    let mut all = parser.empty_rows(0);
    let collect = |rows| {
        all.append(&rows)?;
        options.check_size(all.bytes() as u64)
    };
    in_waves(blocks, usual_len(), |block| parser.parse(block), collect)?;
    let mut table = parser.table(all, Some(&Totals::of))?;
    layout::drop_spacers(&mut table);
    table.notes.extend(table.spacing.notes());
    Ok(table)
}

/// `totals_above` gives the totals of the file's rows above a line.
pub(super) fn parts<'a>(
    stream: Stream<'a>,
    options: &ReadOptions,
    block_bytes: usize,
    totals_above: impl Fn(u64) -> Result<Totals> + Send + Sync + 'static,
) -> Result<Parts<'a>> {
    let (parser, blocks) = open(stream, options, block_bytes)?;
    let shared = Arc::new((parser, totals_above));
    let part = move |block: Block| -> Part {
        let (shared, is_last) = (shared.clone(), block.is_last);
        Box::new(move || {
            let (parser, totals_above) = &*shared;
            let end: TotalsAbove = &|table, row| totals_above(table.lines.of(row));
            parser.table(parser.parse(block)?, is_last.then_some(end))
        })
    };
    Ok(Box::new(blocks.map(move |block| block.map(&part))))
}

/// The totals of the rows above `line`, from a pass of their own.
pub(super) fn totals_above(
    line: u64,
    stream: Stream<'_>,
    options: &ReadOptions,
    block_bytes: usize,
) -> Result<Totals> {
    let (parser, blocks) = open(stream, options, block_bytes)?;
    let mut totals = Totals::default();
    let add = |block: Table| {
        let lines = block.lines.all(block.n_rows());
        totals.add(&block, lines.partition_point(|&other| other < line));
        options.check_stop()
    };
    // The waves are short, since those of the pass that asks are in memory too.
    let len = rayon::current_num_threads().min(4);
    in_waves(blocks, len, |block| parser.table(parser.parse(block)?, None), add)?;
    Ok(totals)
}

/// Works out the layout, and returns the blocks below the header.
fn open<'a>(
    stream: Stream<'a>,
    options: &ReadOptions,
    block_bytes: usize,
) -> Result<(Parser, impl Iterator<Item = Result<Block>> + use<'a>)> {
    let mut blocks = Blocks::new(stream, block_bytes, options.skip_bad_rows);
    let (delimiter, preview, mut layout) = survey(&blocks.preview()?, options)?;
    let first = preview.rows.get(layout.first_row);
    let lines_before = first.map_or(preview.end.1, |row| row.line - 1);
    layout.notes.extend(preview.blank_start(layout.first_row));
    let mut fields = preview.rows[layout.first_row..]
        .iter()
        .flat_map(|row| &row.fields)
        .filter(|f| f.contains(','));
    let parser = Parser {
        delimiter,
        keeps_spelling: layout.names.iter().map(|name| options.keep.may_include(name)).collect(),
        points_may_group: delimiter == b';'
            || options.decimal == Some(Decimal::Comma)
            || fields.any(|field| {
                Written::parse(field).is_some_and(|n| n.proves() == Some(Decimal::Comma))
            }),
        names: layout.names,
        skips_bad_rows: options.skip_bad_rows,
        notes: layout.notes,
    };
    blocks.skip(lines_before);
    // A block has a cost for each column, which a few rows should share.
    blocks.hold_at_least(64 * parser.names.len());
    blocks.end_with_rows_of(preview.end.0 / preview.rows.len());
    Ok((parser, blocks.cut_by(move |bytes| after_last_record(bytes, delimiter))))
}

/// The separator, the first rows and the layout of `text`, which has at least one column.
pub(super) fn survey(text: &str, options: &ReadOptions) -> Result<(u8, Preview, Layout)> {
    let delimiter = match options.delimiter {
        Some(c) if can_separate(c) => c as u8,
        Some(c) => {
            return Err(Error::new(format!(
                "{c:?} cannot separate fields; use a sign such as ';' or '|'"
            )));
        }
        None => find_delimiter(text, options),
    };
    let mut preview = Preview::of(text, delimiter, options)?;
    let notes = headers::mend(&mut preview.rows, delimiter, text.starts_with('"'), options);
    let mut layout = Layout::find(&preview.rows, options);
    layout.notes.extend(notes);
    limits::check_shape(0, layout.names.len())?;
    if layout.names.is_empty() {
        return Err(preview.error.unwrap_or_else(no_rows));
    }
    Ok((delimiter, preview, layout))
}

/// The first rows as text.
pub(super) struct Preview {
    pub rows: Vec<Row>,
    /// The line of the last row with a word that has no quotes.
    last_bare_word: u64,
    /// The bytes and lines that the rows take.
    end: (usize, u64),
    /// The lines of the rows of empty cells.
    blanks: Vec<u64>,
    /// Why the rows end early. It may only be that the preview ends inside a quoted field.
    error: Option<Error>,
}

impl Preview {
    fn of(text: &str, delimiter: u8, options: &ReadOptions) -> Result<Self> {
        let mut preview = Self {
            rows: Vec::new(),
            last_bare_word: 0,
            end: (0, 0),
            blanks: Vec::new(),
            error: None,
        };
        let mut fields = Fields::new(text, delimiter);
        while !fields.is_done() && preview.rows.len() < PREVIEW_ROWS {
            let start = fields.at;
            let mut row = Row { line: fields.lines + 1, fields: Vec::new() };
            loop {
                let opens_quote = text[fields.at..].starts_with('"');
                let field = match fields.text() {
                    Ok(field) => field,
                    Err(error) => return Ok(Self { error: Some(error), ..preview }),
                };
                let is_quoted = opens_quote && !field.starts_with('"');
                // R leaves these three without quotes.
                if !(is_quoted
                    || matches!(&*field, "NA" | "TRUE" | "FALSE")
                    || field.parse::<f64>().is_ok())
                {
                    preview.last_bare_word = row.line;
                }
                row.fields.push(field.trim().to_owned());
                limits::check_shape(0, row.fields.len())
                    .map_err(|error| error.at(Place::Line(row.line)))?;
                if !fields.advance() {
                    break;
                }
            }
            preview.end = (fields.at, fields.lines);
            let is_skipped = row.line <= options.skip.unwrap_or(0)
                || (row.line == 1 && declared_delimiter(text).is_some());
            if !is_skipped && row.fields.iter().any(|field| !field.is_empty()) {
                preview.rows.push(row);
            } else if !is_skipped && (row.fields.len() > 1 || text[start..fields.at].contains('"'))
            {
                preview.blanks.push(row.line);
            }
        }
        Ok(preview)
    }

    /// The note about rows of empty cells just above the data, since they get no label.
    fn blank_start(&self, first_row: usize) -> Option<String> {
        let mut blanks = self
            .blanks
            .iter()
            .filter(|&&line| self.rows.partition_point(|row| row.line < line) == first_row);
        let line = blanks.next()?;
        let rows = counted(blanks.count() + 1, "blank row");
        Some(format!("skipped {rows} above the data, from line {line}; labels start below"))
    }
}

fn can_separate(c: char) -> bool {
    c.is_ascii() && !c.is_ascii_alphanumeric() && !"\"\r\n.-".contains(c)
}

/// The separator that a first line such as `sep=;` declares, as Excel reads it.
fn declared_delimiter(text: &str) -> Option<u8> {
    let sign = text.strip_prefix('"').unwrap_or(text).strip_prefix("sep=")?.chars().next()?;
    can_separate(sign).then_some(sign as u8)
}

/// The separator that splits the most rows into the same number of fields.
fn find_delimiter(text: &str, options: &ReadOptions) -> u8 {
    if let Some(delimiter) = declared_delimiter(text) {
        return delimiter;
    }
    let agreement = |delimiter: u8| {
        // Too many columns is for the caller to report.
        let Ok(Preview { rows, last_bare_word, .. }) = Preview::of(text, delimiter, options) else {
            return usize::MAX;
        };
        // Spaces separate only numbers and quoted text; otherwise they are part of the text.
        if delimiter == b' '
            && rows.get(rows.len() / 2).is_some_and(|row| row.line <= last_bare_word)
        {
            return 0;
        }
        let with_width = |width: usize| rows.iter().filter(|row| row.fields.len() == width).count();
        let widths = rows.iter().map(|row| row.fields.len()).filter(|&width| width > 1);
        widths.map(with_width).max().filter(|&agreeing| agreeing * 3 >= rows.len()).unwrap_or(0)
    };
    // The last wins a tie: where both commas and semicolons are regular, the commas are decimal.
    let present = [b' ', b',', b'|', b';', b'\t']
        .into_iter()
        .filter(|&d| memchr::memchr(d, text.as_bytes()).is_some());
    let scored =
        present.map(|delimiter| (agreement(delimiter), delimiter)).filter(|&(score, _)| score > 0);
    scored.max_by_key(|&(score, _)| score).map_or(b',', |(_, delimiter)| delimiter)
}
