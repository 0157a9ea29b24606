//! A source whose records arrive without end, as a sequence of small tables.
//!
//! The records go through the readers of files. What those would work out from a whole file is fixed
//! by the first lines, so that a row's values never depend on the rows that came with it.

mod detect;
mod screen;
mod start;

use std::sync::Arc;

pub use screen::Records;
use serde::{Deserialize, Serialize};

use super::blocks::{Block, after_last_line};
use super::fields::after_last_record;
use super::records::Parser;
use super::{ReadOptions, json_lines, layout};
use crate::roles::names::{Hint, hint};
use crate::spelling::percent::Bare;
use crate::spelling::{date, name_key, quoted};
use crate::survey::Habits;
use crate::typed::Kind;
use crate::write::kept_name;
use crate::{BadRows, Cell, Cells, Column, DateOrder, Decimal, Keep, Result, Table};

/// How one source is written. It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feed {
    /// `None` for JSON Lines.
    delimiter: Option<u8>,
    /// Whether each line of JSON is an array with an item for every column.
    #[serde(default)]
    has_arrays: bool,
    columns: Vec<FeedColumn>,
    /// The header as it was written; empty if there is none.
    header: Vec<String>,
    /// `None` if nothing has shown what `1.234` means.
    decimal: Option<Decimal>,
    /// Whether a row that calls itself a total is one, and not a member of a category.
    refuses_totals: bool,
    /// Whether rows of empty cells only stand between the records.
    has_spacers: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct FeedColumn {
    name: String,
    /// Whether most of its cells are numbers.
    is_numeric: bool,
    unit: String,
    bare: Option<Bare>,
    order: Option<DateOrder>,
    /// The length of its lists.
    width: Option<usize>,
    /// Whether a value stood twice in the first lines, so that it identifies no record.
    repeats: bool,
}

impl Feed {
    /// The table of whole records, which follow `lines_before` lines. They are read as a block of a file is.
    pub fn read(&self, bytes: Vec<u8>, lines_before: u64, options: &ReadOptions) -> Result<Table> {
        let mut table = self.parse(bytes, lines_before, options.skip_bad_rows, &options.keep)?;
        for (column, known) in table.columns.iter_mut().zip(&self.columns) {
            column.habits = Some(Arc::new(self.habits(known)));
        }
        if self.has_spacers {
            let blank = layout::blank_rows(&table);
            layout::drop_blank(&mut table, &blank);
        }
        Ok(table)
    }

    /// The length of the whole records with which `bytes` start.
    pub fn whole_records(&self, bytes: &[u8]) -> usize {
        let end = match self.delimiter {
            Some(delimiter) => after_last_record(bytes, delimiter),
            None => after_last_line(bytes),
        };
        end.unwrap_or(0)
    }

    fn parse(&self, bytes: Vec<u8>, lines_before: u64, skips: bool, keep: &Keep) -> Result<Table> {
        let mut table = self.cells(Block::of(bytes, lines_before), skips, keep)?;
        if self.has_keys() {
            // A key that these records lack is a column of gaps, and one that is new is left out.
            let known = self.columns.iter().map(|one| Column::new(&one.name, Cells::default()));
            let mut all = Table::new("", known.collect())?;
            let (positions, n_rows) = (all.positions_of(&table), table.n_rows());
            all.columns.iter_mut().for_each(|column| *column = column.blank(n_rows));
            for (column, at) in table.columns.drain(..).zip(positions) {
                if let Some(place) = all.columns.get_mut(at) {
                    *place = column;
                }
            }
            (table.columns, table.has_names) = (all.columns, true);
        }
        for (column, known) in table.columns.iter_mut().zip(&self.columns) {
            // Where the mark is open, a number that depends on it makes a bad row, so either will do.
            let decimal = self.decimal.or(known.is_numeric.then_some(Decimal::Point));
            let width = known.width.or(Some(1));
            let habits = Habits { decimal, width, is_final: true, ..self.habits(known) };
            column.habits = Some(Arc::new(habits));
        }
        Ok(table.with_decimal(self.decimal).skipping_bad_rows(skips))
    }

    /// Whether each record names its own columns.
    fn has_keys(&self) -> bool {
        self.delimiter.is_none() && !self.has_arrays
    }

    fn habits(&self, column: &FeedColumn) -> Habits {
        let FeedColumn { unit, bare, order, width, .. } = column.clone();
        let kind = if column.is_numeric { Kind::Numbers } else { Kind::Text };
        Habits { unit, decimal: self.decimal, bare, order, kind, width, is_final: false }
    }

    fn cells(&self, block: Block, skips_bad_rows: bool, keep: &Keep) -> Result<Table> {
        let mut names = self.header.clone();
        names.resize(self.columns.len().max(1), String::new());
        let Some(delimiter) = self.delimiter else {
            let names = self.has_arrays.then_some(&*names);
            return json_lines::table_of(block, names, skips_bad_rows, keep);
        };
        let parser = Parser {
            delimiter,
            keeps_spelling: names.iter().map(|name| keep.may_include(name)).collect(),
            points_may_group: self.decimal != Some(Decimal::Point),
            names,
            skips_bad_rows,
            notes: Vec::new(),
        };
        parser.table(parser.parse(block)?, None)
    }

    /// Adds the keys that the first JSON objects lacked, unless they had none of these.
    pub fn expect(&mut self, keys: &[String]) {
        let known: Vec<String> = self.columns.iter().map(|column| name_key(&column.name)).collect();
        let lacking: Vec<_> = keys.iter().filter(|key| !known.contains(&name_key(key))).collect();
        if self.has_keys() && lacking.len() < keys.len() {
            let column = |name: &String| FeedColumn { name: name.clone(), ..FeedColumn::default() };
            self.columns.extend(lacking.into_iter().map(column));
        }
    }

    /// Takes a decimal mark that was open, for the rows to come. Returns false if it contradicts the feed.
    pub fn amend(&mut self, decimal: Option<Decimal>) -> bool {
        self.decimal = self.decimal.or(decimal);
        decimal.is_none() || decimal == self.decimal
    }

    /// The first column that is named like an id, and has not repeated.
    pub fn id(&self) -> Option<&str> {
        let is_id = |column: &&FeedColumn| {
            !column.repeats && matches!(hint(&column.name), Some(Hint::Id | Hint::MaybeId))
        };
        self.columns.iter().find(is_id).map(|column| &*column.name)
    }
}

impl Table {
    /// The name under which `column` is written beside the `results`.
    pub fn kept_name(&self, column: &Column, results: &[&str]) -> String {
        let names = self.columns.iter().map(|column| &*column.name);
        kept_name(&column.name, names, results.iter().copied())
    }

    /// The column called `name` as times: numbers as they are, and dates in seconds. The rows that
    /// have none are added to `bad`.
    pub fn times(&self, name: &str, na: &[String], bad: &mut BadRows) -> Result<Vec<f64>> {
        let (column, mut own) = (self.column(name, "--time names")?, BadRows::default());
        let reader = crate::variable::Reader { table: self, na };
        let numbers = reader.numbers(column)?;
        let mut times = numbers.values.numbers().unwrap_or_default().to_vec();
        for (row, (cell, time)) in reader.cells(column)?.iter().zip(&mut times).enumerate() {
            let seconds = if let Cell::Text(text) = cell { date::seconds(text) } else { None };
            *time = seconds.unwrap_or(*time);
            if !(..1e130).contains(&time.abs()) && !self.bad.contains(row) {
                reader.reject(&mut own, row, &column.name, || {
                    let text = quoted(&cell.text());
                    format!("{text} is not a time; write a number, or like 2024-01-31T12:00:00Z")
                })?;
            }
        }
        bad.unite(&own);
        Ok(times)
    }

    /// The same table, called `name` in messages.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }
}
