//! JSON Lines. Nested objects become dotted column names; arrays stay text until a column's role is decided.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::blocks::{BLOCK_BYTES, Block, Blocks, after_last_line};
use super::decode::not_text;
use super::json_syntax::{items, standardised};
use super::layout::{Layout, PREVIEW_ROWS, Row};
use super::source::{Part, Parts};
use super::waves::{in_waves, usual_len};
use super::{ReadOptions, Stream};
use crate::spelling::counted;
use crate::spelling::number::{plain, plain_prefix};
use crate::table::{Lines, Original};
use crate::typed::{Typed, Value};
use crate::{BadRows, Cell, Cells, Column, Error, Keep, Place, Result, Table, limits};

pub(super) fn read(stream: Stream<'_>, options: &ReadOptions) -> Result<Table> {
    let (empty, blocks) = open(stream, options, BLOCK_BYTES)?;
    let (mut all, skips) = (empty.clone(), options.skip_bad_rows);
    let collect = |block: Records| {
        all.append(&block)?;
        let bytes = |(_, cells): &(String, Cells)| cells.bytes().max(8 * all.len) as u64;
        let kept: usize = all.originals.iter().flatten().map(Typed::bytes).sum();
        options.check_size(all.columns.iter().map(bytes).sum::<u64>() + kept as u64)
    };
    in_waves(blocks, usual_len(), |block| parse(block, skips, empty.clone()), collect)?;
    all.into_table()
}

pub(super) fn parts<'a>(
    stream: Stream<'a>,
    options: &ReadOptions,
    block_bytes: usize,
) -> Parts<'a> {
    let (empty, blocks) = match open(stream, options, block_bytes) {
        Ok(opened) => opened,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    let skips = options.skip_bad_rows;
    let part = move |block| -> Part {
        let empty = empty.clone();
        Box::new(move || parse(block, skips, empty)?.into_block())
    };
    Box::new(blocks.map(move |block| block.map(&part)))
}

/// Records without rows, and the blocks below any header.
fn open<'a>(
    stream: Stream<'a>,
    options: &ReadOptions,
    block_bytes: usize,
) -> Result<(Records, impl Iterator<Item = Result<Block>> + use<'a>)> {
    let mut blocks = Blocks::new(stream, block_bytes, options.skip_bad_rows);
    let Start { names, n_above, notes } = survey(&blocks.preview()?, options)?;
    blocks.skip(n_above);
    let records = Records { notes, ..Records::new(names.as_deref(), &options.keep)? };
    Ok((records, blocks.cut_by(after_last_line)))
}

/// What the first lines show.
#[derive(Default)]
pub(super) struct Start {
    /// If each line is an array with an item for every column, their names, which may be empty.
    pub names: Option<Vec<String>>,
    /// The lines above the first record.
    pub n_above: u64,
    pub notes: Vec<String>,
}

pub(super) fn survey(text: &str, options: &ReadOptions) -> Result<Start> {
    if let Some((number, line)) = filled_lines(text, 1).next() {
        check_is_record(line).map_err(|error| error.at(Place::Line(number)))?;
    }
    let rows = array_rows(text);
    // Arrays of numbers alone are vectors.
    if rows.iter().flat_map(|row| &row.fields).all(|field| field.parse::<f64>().is_ok()) {
        return Ok(Start::default());
    }
    let Layout { mut names, first_row, notes } = Layout::find(&rows, options);
    names.resize(rows[first_row.saturating_sub(1)].fields.len(), String::new());
    let n_above = first_row.checked_sub(1).map_or(0, |last| rows[last].line);
    Ok(Start { names: Some(names), n_above, notes })
}

/// The table of one block. `names` are those of [`Start`].
pub(super) fn table_of(
    block: Block,
    names: Option<&[String]>,
    skips_bad_rows: bool,
    keep: &Keep,
) -> Result<Table> {
    parse(block, skips_bad_rows, Records::new(names, keep)?)?.into_block()
}

fn check_is_record(line: &str) -> Result<()> {
    match line.strip_prefix('[').map(|rest| rest.trim_start().bytes().next()) {
        Some(None | Some(b'{')) => Err(Error::new(
            "this is one JSON array, not JSON Lines; write one object a line (jq -c '.[]')",
        )),
        _ => Ok(()),
    }
}

/// The items of a line as text, if it is an array.
pub(super) fn array_fields(line: &str) -> Option<Vec<String>> {
    let field = |json: &&RawValue| Value::of_json(json.get()).text.trim().to_owned();
    Some(items(&standardised(line)).ok()?.iter().map(field).collect())
}

/// The first lines as rows, if they are arrays.
fn array_rows(text: &str) -> Vec<Row> {
    let row = |(line, text): (u64, &str)| Some(Row { line, fields: array_fields(text)? });
    let arrays = filled_lines(text, 1).take_while(|(_, line)| !line.starts_with('{'));
    arrays.take(PREVIEW_ROWS).filter_map(row).collect()
}

/// The lines that are not blank, trimmed, with their numbers.
fn filled_lines(text: &str, first_line: u64) -> impl Iterator<Item = (u64, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (first_line..).zip(lines).filter(|(_, line)| !line.is_empty())
}

fn parse(block: Block, skips_bad_rows: bool, mut records: Records) -> Result<Records> {
    let (text, bad_lines) = block.text(skips_bad_rows)?;
    for (number, line) in filled_lines(&text, block.lines_before + 1) {
        let placed = |error: Error| error.at(Place::Line(number));
        let n_columns = records.columns.len();
        let is_damaged = bad_lines.binary_search(&number).is_ok();
        match if is_damaged { Err(not_text()) } else { records.push(line) } {
            Ok(()) => {}
            Err(error) if skips_bad_rows => records.reject(n_columns, placed(error)),
            Err(error) => return Err(placed(error).skippable()),
        }
        records.lines.note(records.len, number);
        records.len += 1;
        limits::check_sparse_shape(records.len, records.columns.len(), records.n_values)
            .map_err(placed)?;
    }
    Ok(records)
}

fn invalid(error: serde_json::Error) -> Error {
    let cause = error.to_string().replace(" at line 1 column ", " at character ");
    Error::new(format!(
        "this is not valid JSON ({cause}); write one object a line, with null for a missing value"
    ))
}

/// Columns in order of first appearance. A column is padded only when it next gets a value.
#[derive(Clone, Default)]
struct Records {
    columns: Vec<(String, Cells)>,
    /// For each column that may be kept, its values with their types.
    originals: Vec<Option<Typed>>,
    keep: Keep,
    positions: HashMap<String, usize>,
    /// The position after that of the last key.
    next: usize,
    len: usize,
    n_values: usize,
    lines: Lines,
    bad: BadRows,
    /// Whether each line is an array with an item for every column.
    has_arrays: bool,
    notes: Vec<String>,
}

impl Records {
    fn new(names: Option<&[String]>, keep: &Keep) -> Result<Self> {
        let mut records =
            Self { keep: keep.clone(), has_arrays: names.is_some(), ..Self::default() };
        names.into_iter().flatten().try_for_each(|name| records.add_column(name))?;
        Ok(records)
    }

    /// A block has its rows even if none of them has a key.
    fn into_block(self) -> Result<Table> {
        Ok(Table { bare_rows: self.len, ..self.into_table()? })
    }

    fn into_table(self) -> Result<Table> {
        let column = |((name, mut cells), mut original): ((String, Cells), Option<Typed>)| {
            cells.resize(self.len);
            original.iter_mut().for_each(|values| values.resize(self.len));
            Column { original: original.map(Original::Typed), ..Column::new(name, cells) }
        };
        let table =
            Table::new("", self.columns.into_iter().zip(self.originals).map(column).collect())?;
        Ok(Table {
            lines: self.lines,
            place: Place::Line,
            bad: self.bad,
            notes: self.notes,
            ..table
        })
    }

    /// Takes back what a bad line added to the first `n_columns` columns, and any other column.
    fn reject(&mut self, n_columns: usize, error: Error) {
        for (name, _) in self.columns.drain(n_columns..) {
            self.positions.remove(&name);
        }
        self.columns.iter_mut().for_each(|(_, cells)| cells.resize(self.len));
        self.originals.truncate(n_columns);
        self.originals.iter_mut().flatten().for_each(|values| values.resize(self.len));
        self.bad.push(self.len, || error);
    }

    fn add_column(&mut self, name: &str) -> Result<()> {
        limits::check_shape(0, self.columns.len() + 1)?;
        self.positions.insert(name.to_owned(), self.columns.len());
        self.columns.push((name.to_owned(), Cells::default()));
        self.originals.push(self.keep.may_include(name).then(Typed::default));
        Ok(())
    }

    fn column(&mut self, name: &str, n_rows: usize) -> Result<(&mut Cells, &mut Option<Typed>)> {
        // Keys nearly always come in the same order.
        let position = match self.columns.get(self.next) {
            Some((next, _)) if next == name => self.next,
            _ => self.positions.get(name).copied().unwrap_or(self.columns.len()),
        };
        self.next = position + 1;
        if position == self.columns.len() {
            self.add_column(name)?;
        }
        let (cells, original) = (&mut self.columns[position].1, &mut self.originals[position]);
        if cells.len() > n_rows {
            return Err(
                Error::new("this key stands twice in one object; remove one").in_column(name)
            );
        }
        if cells.len() < n_rows {
            cells.resize(n_rows);
            original.iter_mut().for_each(|values| values.resize(n_rows));
        }
        Ok((cells, original))
    }

    fn push(&mut self, line: &str) -> Result<()> {
        check_is_record(line)?;
        self.next = 0;
        if self.has_arrays {
            return self.push_items(&items(&standardised(line)).map_err(invalid)?);
        }
        for_each_value(line, &mut |name, cell, json| {
            self.n_values += 1;
            let (cells, original) = self.column(name, self.len)?;
            cells.push(cell);
            original.iter_mut().for_each(|values| values.push(Value::of_json(json)));
            Ok(())
        })
    }

    fn push_items(&mut self, items: &[&RawValue]) -> Result<()> {
        if items.len() != self.columns.len() {
            let (found, expected) =
                (counted(items.len(), "item"), counted(self.columns.len(), "column"));
            return Err(Error::new(format!(
                "this array has {found}, but the table has {expected}; write null for a missing value"
            )));
        }
        self.n_values += items.len();
        for ((item, (_, cells)), original) in
            items.iter().zip(&mut self.columns).zip(&mut self.originals)
        {
            let value = Value::of_json(item.get());
            cells.resize(self.len);
            cells.push(plain(item.get()).map_or(Cell::Text(&value.text), Cell::Number));
            if let Some(values) = original {
                values.resize(self.len);
                values.push(value);
            }
        }
        Ok(())
    }

    fn append(&mut self, block: &Self) -> Result<()> {
        // Columns without names are found by their order.
        self.next = 0;
        self.lines.append(&block.lines, self.len);
        self.bad.append(&block.bad, self.len);
        self.n_values += block.n_values;
        let new_columns =
            block.columns.iter().filter(|(name, _)| !self.positions.contains_key(name)).count();
        limits::check_sparse_shape(
            self.len + block.len,
            self.columns.len() + new_columns,
            self.n_values,
        )?;
        for ((name, more), more_values) in block.columns.iter().zip(&block.originals) {
            let (cells, original) = self.column(name, self.len)?;
            cells.append(more);
            original.iter_mut().zip(more_values).for_each(|(all, more)| all.append(more));
        }
        self.len += block.len;
        Ok(())
    }
}

type Visit<'a> = &'a mut dyn FnMut(&str, Cell, &str) -> Result<()>;

/// Visits each value of one trimmed line with the name of its column, and its JSON.
fn for_each_value(line: &str, visit: Visit) -> Result<()> {
    let line = &*standardised(line);
    if line.starts_with('{') {
        return visit_object("", line, 1, visit);
    }
    visit_value("value", serde_json::from_str::<&RawValue>(line).map_err(invalid)?.get(), 1, visit)
}

fn visit_object(prefix: &str, json: &str, depth: usize, visit: Visit) -> Result<()> {
    if depth > limits::MAX_NESTING {
        return Err(limits::nested_too_deep());
    }
    let (mut parser, mut outcome) = (serde_json::Deserializer::from_str(json), Ok(()));
    let entries = Entries(|key: &str, value: &str| {
        if outcome.is_ok() {
            let name = if prefix.is_empty() { key } else { &format!("{prefix}.{key}") };
            // With the text after it, a number can be read the quick way.
            let from_value = &json.as_bytes()[value.as_ptr().addr() - json.as_ptr().addr()..];
            outcome = match plain_prefix(from_value) {
                Some((number, len)) if len == value.len() => {
                    visit(name, Cell::Number(number), value)
                }
                _ => visit_value(name, value, depth, visit),
            };
        }
    });
    parser.deserialize_map(entries).and_then(|()| parser.end()).map_err(invalid)?;
    outcome
}

fn visit_value(name: &str, json: &str, depth: usize, visit: Visit) -> Result<()> {
    match json.as_bytes()[0] {
        b'{' => visit_object(name, json, depth + 1, visit),
        b'[' if json.bytes().take_while(|&byte| byte == b'[').count() > limits::MAX_NESTING => {
            Err(limits::nested_too_deep())
        }
        b'n' => visit(name, Cell::Empty, json),
        b'"' => {
            visit(name, Cell::Text(&serde_json::from_str::<Text>(json).map_err(invalid)?.0), json)
        }
        _ => visit(name, plain(json).map_or(Cell::Text(json), Cell::Number), json),
    }
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Calls a function with each key of an object, and its value not yet parsed.
struct Entries<F>(F);

impl<'de, F: FnMut(&str, &'de str)> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0(&key, value.get());
        }
        Ok(())
    }
}
