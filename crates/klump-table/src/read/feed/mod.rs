//! Records that arrive one line at a time, read as rows of numbers. A broken line costs only itself.

mod detect;
mod export;

pub use export::Kept;

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use super::footer::TOTALS;
use super::json_lines::for_each_cell;
use crate::spelling::number::{Decimal, Written, is_infinite, point_may_group};
use crate::spelling::percent::{Bare, PERCENT, has_sign, may_be_share};
use crate::spelling::{counted, date, means_no_number, name_key, quoted};
use crate::variable::{Reader, parse_list};
use crate::{Cell, Error, Result};

/// How the lines of one source become rows. It is stored in checkpoints, so its fields must keep
/// their names.
///
/// A row is the features, then the weight, then the time in seconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feed {
    /// `None` for JSON Lines.
    delimiter: Option<u8>,
    columns: Vec<FeedColumn>,
    /// The header as it was written; empty if there is none.
    header: Vec<String>,
    /// `None` if nothing has shown what `1.234` means.
    decimal: Option<Decimal>,
    na: Vec<String>,
    /// Whether a row that calls itself a total is one, and not a member of a category.
    refuses_totals: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FeedColumn {
    name: String,
    kind: Kind,
    /// Its first place in a row.
    place: usize,
    /// Whether a value stood twice in the first lines, so that it identifies no record.
    #[serde(default)]
    repeats: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Unused,
    Number {
        unit: String,
        #[serde(default)]
        bare: Option<Bare>,
    },
    Vector {
        width: usize,
    },
    Weight,
    Time,
}

impl Kind {
    fn n_features(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Vector { width } => *width,
            _ => 0,
        }
    }
}

/// What one line turned out to be.
#[derive(Debug)]
pub enum Record {
    /// A row, which has been written out.
    Row,
    /// A blank line, or the header again.
    Nothing,
    /// A record that cannot be used.
    Broken(Error),
}

impl Feed {
    /// The name of each feature, and whether it is a column of its own and not part of a vector.
    pub fn features(&self) -> Vec<(String, bool)> {
        let names = |FeedColumn { name, kind, .. }: &FeedColumn| match kind {
            Kind::Number { .. } => vec![(name.clone(), true)],
            _ => (0..kind.n_features()).map(|at| (format!("{name}[{at}]"), false)).collect(),
        };
        self.columns.iter().flat_map(names).collect()
    }

    /// The number of features in a row.
    pub fn n_features(&self) -> usize {
        self.columns.iter().map(|column| column.kind.n_features()).sum()
    }

    /// Whether every column has its proper place in a row of this many features.
    pub fn fits(&self, n_features: usize) -> bool {
        let widths = self.columns.iter().map(|column| column.kind.n_features());
        let places = self.columns.iter().map(|column| column.place);
        widths.into_iter().try_fold(0, usize::checked_add) == Some(n_features)
            && places.eq(places_of(self.columns.iter().map(|column| &column.kind)))
    }

    /// Reads a line into `row`. It is an error if later lines could only be misread.
    pub fn read(&self, line: &str, row: &mut [f64]) -> Result<Record> {
        let outcome = match self.delimiter {
            Some(delimiter) => self.read_fields(line, delimiter, row),
            None => self.read_object(line.trim(), row),
        };
        let Err(fault) = outcome else {
            return Ok(if self.is_header(line) { Record::Nothing } else { Record::Row });
        };
        let Some(fields) = self.delimiter.and_then(|delimiter| split(line, delimiter).ok()) else {
            return Ok(if line.trim().is_empty() {
                Record::Nothing
            } else {
                Record::Broken(fault)
            });
        };
        let keys = |names: &[String]| -> Vec<String> {
            let keys = names.iter().map(|name| name_key(name.trim_start_matches("# ")));
            keys.filter(|key| !key.is_empty()).collect()
        };
        let (found, header) = (keys(&fields), keys(&self.header));
        if found.is_empty() || found == header {
            Ok(Record::Nothing)
        } else if found.iter().filter(|key| header.contains(key)).count() * 2 > found.len().max(2) {
            Err(self.other_header())
        } else {
            Ok(Record::Broken(fault))
        }
    }

    /// Whether a line is the header again. One of numbers reads like a row.
    fn is_header(&self, line: &str) -> bool {
        let (Some(last), Some(delimiter)) = (self.header.last(), self.delimiter) else {
            return false;
        };
        line.trim_end().ends_with(last)
            && split(line, delimiter).is_ok_and(|names| names == self.header)
    }

    /// Refuses a broken line at the top of a further source if it can only be another header.
    pub fn check_top(&self, line: &str) -> Result<()> {
        let fields =
            self.delimiter.and_then(|delimiter| split(line, delimiter).ok()).unwrap_or_default();
        let is_word = |field: &&String| {
            !field.is_empty() && !means_no_number(field) && Written::parse(field).is_none()
        };
        let is_header = fields.len() >= self.header.len().min(2)
            && fields.iter().filter(is_word).count() == fields.len();
        if is_header && !self.header.is_empty() { Err(self.other_header()) } else { Ok(()) }
    }

    /// Takes a decimal mark that was open, or more spellings of no value, for the rows to come.
    /// Returns false if they contradict the feed.
    pub fn amend(&mut self, decimal: Option<Decimal>, na: &[String]) -> bool {
        let agrees = self.decimal.zip(decimal).is_none_or(|(old, new)| old == new)
            && self.na.iter().all(|marker| na.contains(marker));
        (self.decimal, self.na) = (self.decimal.or(decimal), na.to_vec());
        agrees
    }

    fn other_header(&self) -> Error {
        let names = quoted(&self.header.join(", "));
        Error::new(format!(
            "this header differs from the first ({names}); send the same columns in the same order"
        ))
    }

    fn read_fields(&self, line: &str, delimiter: u8, row: &mut [f64]) -> Result<()> {
        let mut fields = Fields::new(line, delimiter);
        let points_may_group = self.decimal != Some(Decimal::Point);
        let (mut more, mut is_first) = (true, true);
        for column in &self.columns {
            if !more {
                return Err(self.ragged(line, delimiter));
            }
            if let Some(number) = fields.number(|text| !(points_may_group && point_may_group(text)))
            {
                self.put(column, Cell::Number(number), row)?;
                is_first = false;
            } else {
                let text = fields.text().map_err(|_| unclosed())?;
                let text = text.trim();
                if self.refuses_totals && is_first && is_total(text) {
                    return Err(Error::new("this row is a total"));
                }
                self.put(column, Cell::Text(text), row)?;
                is_first &= text.is_empty();
            }
            more = fields.advance();
        }
        while more {
            if !fields.text().map_err(|_| unclosed())?.trim().is_empty() {
                return Err(self.ragged(line, delimiter));
            }
            more = fields.advance();
        }
        Ok(())
    }

    fn read_object(&self, line: &str, row: &mut [f64]) -> Result<()> {
        let used = || self.columns.iter().filter(|column| column.kind != Kind::Unused);
        used().for_each(|column| row[column.place] = f64::NAN);
        let mut next = 0;
        for_each_cell(line, &mut |name, cell| {
            // Keys nearly always come in the same order.
            let mut places = (next..self.columns.len()).chain(0..next);
            let Some(at) = places.find(|&at| self.columns[at].name == name) else { return Ok(()) };
            next = at + 1;
            self.put(&self.columns[at], cell, row)
        })?;
        used()
            .find(|column| row[column.place].is_nan())
            .map_or(Ok(()), |column| Err(Error::new("there is no value").in_column(&column.name)))
    }

    #[inline(always)]
    fn put(&self, column: &FeedColumn, cell: Cell, row: &mut [f64]) -> Result<()> {
        match (&column.kind, cell) {
            (Kind::Unused, _) => {}
            (Kind::Number { unit, .. }, Cell::Number(number))
                if self.na.is_empty() && unit != PERCENT =>
            {
                row[column.place] = number
            }
            _ => return self.put_slowly(column, cell, row),
        }
        Ok(())
    }

    #[inline(never)]
    fn put_slowly(&self, column: &FeedColumn, cell: Cell, row: &mut [f64]) -> Result<()> {
        self.put_with_care(column, cell, row)
            .map_err(|problem| Error::new(problem).in_column(&column.name))
    }

    fn put_with_care(
        &self,
        column: &FeedColumn,
        cell: Cell,
        row: &mut [f64],
    ) -> Result<(), String> {
        let refuse = |problem: &str| format!("{} {problem}", quoted(&cell.text()));
        let number = |unit: &str, bare| match cell {
            Cell::Number(number) => Ok(number),
            _ => self.number(&cell.text(), unit, bare).map_err(refuse),
        };
        let is_marker = |marker: &String| match cell {
            Cell::Number(number) => marker.trim().parse() == Ok(number),
            _ => marker.trim().eq_ignore_ascii_case(&cell.text()),
        };
        match cell {
            Cell::Empty | Cell::Text("") => return Err("there is no value".into()),
            _ if self.na.iter().any(is_marker) => return Err(refuse("means no value")),
            _ => {}
        }
        match &column.kind {
            Kind::Unused => {}
            Kind::Number { unit, bare } => {
                let (value, has_sign) = (number(unit, *bare)?, has_sign(cell));
                if bare.is_none() && unit == PERCENT && !has_sign && may_be_share(value) {
                    return Err(refuse(
                        "may be a share or a percentage; write it with %, like the first rows",
                    ));
                }
                row[column.place] = bare.map_or(value, |bare| bare.convert(value, has_sign, unit));
            }
            Kind::Weight => {
                let weight = Some(number("", None)?).filter(|&weight| weight >= 0.0);
                row[column.place] = weight.ok_or_else(|| refuse("is a weight below zero"))?;
            }
            Kind::Time => {
                let seconds = if let Cell::Text(text) = cell { date::seconds(text) } else { None };
                row[column.place] = seconds.or_else(|| number("", None).ok()).ok_or_else(|| {
                    refuse("is not a time; write a number, or like 2024-01-31T12:00:00Z")
                })?;
            }
            Kind::Vector { width } => {
                let is_sound =
                    |list: &Vec<f64>| list.len() == *width && list.iter().all(|x| x.is_finite());
                let list = parse_list(&cell.text()).filter(is_sound);
                let list = list.ok_or_else(|| {
                    refuse(&format!("is not {}", counted(*width, "finite number")))
                })?;
                row[column.place..][..*width].copy_from_slice(&list);
            }
        }
        Ok(())
    }

    fn number(&self, text: &str, unit: &str, bare: Option<Bare>) -> Result<f64, &'static str> {
        let value = match (Reader::number(text, unit, bare), self.decimal) {
            (Some(number), Some(decimal)) if number.is_ambiguous() => number.value(decimal),
            (Some(number), None) if number.is_ambiguous() => return Err(AMBIGUOUS),
            (Some(number), _) => number.with_point.or(number.with_comma),
            (None, _) if is_infinite(text) => Some(f64::INFINITY),
            (None, _) if means_no_number(text) => return Err("means no value"),
            (None, _) => None,
        };
        Some(value.ok_or("is not a number")?).filter(|value| value.is_finite()).ok_or("is infinite")
    }

    #[cold]
    fn ragged(&self, line: &str, delimiter: u8) -> Error {
        let found = counted(split(line, delimiter).map_or(0, |fields| fields.len()), "field");
        Error::new(format!(
            "this row has {found}, but the table has {}",
            counted(self.columns.len(), "column")
        ))
    }
}

const AMBIGUOUS: &str = "may have a decimal mark or a thousands separator; say which with --decimal point or --decimal comma";

/// The first place in a row of each kind of column.
fn places_of<'a>(kinds: impl Iterator<Item = &'a Kind> + Clone) -> impl Iterator<Item = usize> {
    let n_features: usize = kinds.clone().map(Kind::n_features).sum();
    kinds.scan(0, move |next, kind| {
        let place = std::mem::replace(next, *next + kind.n_features());
        Some(match kind {
            Kind::Weight => n_features,
            Kind::Time => n_features + 1,
            _ => place,
        })
    })
}

fn split(line: &str, delimiter: u8) -> Result<Vec<String>> {
    let (mut fields, mut all) = (Fields::new(line, delimiter), Vec::new());
    loop {
        all.push(fields.text()?.trim().to_owned());
        if !fields.advance() {
            return Ok(all);
        }
    }
}

fn is_total(text: &str) -> bool {
    TOTALS.iter().any(|total| total.eq_ignore_ascii_case(text.trim_end_matches(':')))
}

fn unclosed() -> Error {
    Error::new("a quote is not closed; in a stream, each record must be one line")
}
