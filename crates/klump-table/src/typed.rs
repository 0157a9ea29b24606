//! Values with the types that their source gave them, which cells forget. They are only written out.

use std::borrow::Cow;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use serde_json::value::RawValue;

use crate::cells::Strings;
use crate::{Cell, Cells};

/// What a value, or every value of a column, can be written as without losing anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    #[default]
    Empty,
    Flags,
    Integers,
    /// Of 64 bits, and too long for an `f64`.
    LongIntegers,
    Numbers,
    Dates,
    /// Dates with a time of day, and no zone.
    Moments,
    /// Lists of nothing but nulls.
    EmptyLists,
    IntegerLists,
    NumberLists,
    TextLists,
    Text,
    /// For a value, any other JSON. For a column, also a mixture.
    Other,
}

impl Kind {
    /// What holds the values of both.
    pub fn join(self, other: Self) -> Self {
        use Kind::*;
        match (self.min(other), self.max(other)) {
            (narrow, wide) if narrow == wide => wide,
            (Empty, wide)
            | (Integers, wide @ (LongIntegers | Numbers))
            | (Dates, wide @ Moments)
            | (EmptyLists, wide @ (IntegerLists | NumberLists | TextLists))
            | (IntegerLists, wide @ NumberLists) => wide,
            _ => Other,
        }
    }

    pub fn of_cells(cells: &Cells) -> Self {
        match cells.n_texts() {
            0 if cells.numbers().iter().all(|&x| x.is_nan() || is_whole(x)) => Self::Integers,
            0 => Self::Numbers,
            _ => Self::Text,
        }
    }

    fn of_scalar(json: &str) -> Self {
        match json.as_bytes()[0] {
            b'n' => Self::Empty,
            b't' | b'f' => Self::Flags,
            b'"' => Self::Text,
            b'[' | b'{' => Self::Other,
            _ if json.contains(['.', 'e', 'E']) => {
                if json.parse().is_ok_and(f64::is_finite) {
                    Self::Numbers
                } else {
                    Self::Other
                }
            }
            _ => match json.parse::<i64>() {
                Ok(integer) if integer.unsigned_abs() < 1 << 53 => Self::Integers,
                Ok(_) => Self::LongIntegers,
                Err(_) => Self::Other,
            },
        }
    }

    fn of_list(json: &str) -> Self {
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) else { return Self::Other };
        match items.iter().map(|item| Self::of_scalar(item.get())).fold(Self::Empty, Self::join) {
            Self::Empty => Self::EmptyLists,
            Self::Integers | Self::LongIntegers => Self::IntegerLists,
            Self::Numbers => Self::NumberLists,
            // Half of a surrogate pair is sound JSON, but no text.
            Self::Text if serde_json::from_str::<Vec<Option<String>>>(json).is_ok() => {
                Self::TextLists
            }
            _ => Self::Other,
        }
    }
}

fn is_whole(number: f64) -> bool {
    number as i64 as f64 == number && number.abs() < 1e15
}

/// One value, spelled as in a CSV file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Value<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
}

impl<'a> Value<'a> {
    pub fn new(kind: Kind, text: impl Into<Cow<'a, str>>) -> Self {
        Self { kind, text: text.into() }
    }

    pub fn of_cell(cell: Cell<'a>) -> Self {
        let kind = match cell {
            Cell::Empty => Kind::Empty,
            Cell::Number(number) if is_whole(number) => Kind::Integers,
            Cell::Number(_) => Kind::Numbers,
            Cell::Text(_) => Kind::Text,
        };
        Self::new(kind, cell.text())
    }

    /// `json` has been parsed once, so it is sound.
    pub fn of_json(json: &'a str) -> Self {
        match Kind::of_scalar(json) {
            Kind::Empty => Self::default(),
            Kind::Text => serde_json::from_str::<String>(json)
                .map_or(Self::new(Kind::Other, json), |text| Self::new(Kind::Text, text)),
            Kind::Other if json.starts_with('[') => Self::new(Kind::of_list(json), json),
            kind => Self::new(kind, json),
        }
    }

    /// A workbook's `35%` is 0.35.
    pub fn number(&self) -> Option<f64> {
        match self.text.strip_suffix('%') {
            Some(percent) => format!("{percent}e-2").parse().ok(),
            None => self.text.parse().ok(),
        }
    }

    /// A date alone is its midnight.
    pub fn moment(&self) -> Option<NaiveDateTime> {
        let (date, time) = self.text.split_once(' ').unwrap_or((&self.text, "00:00:00"));
        Some(date.parse::<NaiveDate>().ok()?.and_time(time.parse::<NaiveTime>().ok()?))
    }

    pub fn push_json(&self, out: &mut Vec<u8>) {
        let text = &*self.text;
        match self.kind {
            Kind::Empty => out.extend_from_slice(b"null"),
            Kind::Text | Kind::Dates | Kind::Moments => push_json(out, text),
            // JSON has no infinity.
            Kind::Numbers if text.ends_with("inf") => push_json(out, text),
            // Without its point, a whole number would be read back as an integer.
            Kind::Numbers if text.ends_with('%') || !text.contains(['.', 'e', 'E']) => {
                push_json(out, &self.number())
            }
            _ => out.extend_from_slice(text.as_bytes()),
        }
    }
}

pub(crate) fn push_json(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("a scalar can always be written to memory");
}

/// A column of values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Typed {
    kinds: Vec<Kind>,
    texts: Strings,
}

impl Typed {
    pub fn get(&self, row: usize) -> Value<'_> {
        Value::new(self.kinds[row], self.texts.get(row))
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.kinds.len()).map(|row| self.get(row))
    }

    /// What holds the first `n_rows` values. Those of a footer may stand below them.
    pub fn kind(&self, n_rows: usize) -> Kind {
        self.kinds[..n_rows].iter().copied().fold(Kind::Empty, Kind::join)
    }

    pub fn push(&mut self, value: Value<'_>) {
        self.kinds.push(value.kind);
        self.texts.push(&value.text);
    }

    pub fn append(&mut self, later: &Self) {
        self.kinds.extend_from_slice(&later.kinds);
        self.texts.append(&later.texts);
    }

    /// Cuts the column, or pads it with empty values.
    pub fn resize(&mut self, len: usize) {
        self.kinds.truncate(len);
        self.texts.truncate(len);
        (self.kinds.len()..len).for_each(|_| self.push(Value::default()));
    }

    pub fn bytes(&self) -> usize {
        self.kinds.len() + self.texts.bytes()
    }
}

impl<'a> FromIterator<Value<'a>> for Typed {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|value| column.push(value));
        column
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_takes_the_narrowest_kind_that_loses_nothing() {
        for (values, kind) in [
            (&["null", "false"][..], Kind::Flags),
            (&["1", "2.5"], Kind::Numbers),
            (&["1", "9007199254740993"], Kind::LongIntegers),
            (&["2.5", "1", "9007199254740993"], Kind::Other),
            (&["1", "\"1\""], Kind::Other),
            (&["1e999"], Kind::Other),
            (&["[]", "[1]", "[null, 0.5]"], Kind::NumberLists),
            (&["[null]", "[\"a\"]"], Kind::TextLists),
            (&["[1, \"a\"]"], Kind::Other),
            (&["[[1]]"], Kind::Other),
        ] {
            let column: Typed = values.iter().map(|json| Value::of_json(json)).collect();
            assert_eq!(column.kind(values.len()), kind, "{values:?}");
        }
    }
}
