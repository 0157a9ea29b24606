//! The values of a sheet as its owner sees them, for writing beside the labels.

use calamine::{DataRef, ExcelDateTime};

use crate::table::Original;
use crate::typed::{Kind, Value};
use crate::{Cell, Column};

/// A row and a column, from 0.
type Position = (u32, u32);

/// The values that their cells do not tell in full, in the sheet's order.
#[derive(Default)]
pub(super) struct SheetValues(Vec<(Position, Value<'static>)>);

impl SheetValues {
    /// `cell` is how `data` is read for clustering, and `code` its format if that [`is_code`].
    pub fn note(&mut self, position: Position, data: &DataRef, cell: Cell, code: Option<&str>) {
        let padded = |text: String| Value::new(Kind::Text, text);
        let value = match (data, cell) {
            (DataRef::Bool(flag), _) => Some(Value::new(Kind::Flags, flag.to_string())),
            (DataRef::DateTime(moment), _) if !moment.is_duration() => Some(of_moment(moment)),
            (DataRef::Float(_), Cell::Text(percent)) if percent.ends_with('%') => {
                Some(Value::new(Kind::Numbers, percent.to_owned()))
            }
            (_, Cell::Number(_)) => code.and_then(|code| fill(code, &cell.text())).map(padded),
            (_, Cell::Text(text)) if text.trim() != text => Some(padded(text.to_owned())),
            _ => None,
        };
        self.0.extend(value.map(|value| (position, value)));
    }

    /// Gives `column` the values at the `positions` of its rows.
    pub fn attach(&self, column: &mut Column, positions: impl Iterator<Item = Position>) {
        let Some(cells) = column.cells() else { return };
        let value = |(position, cell)| match self.0.binary_search_by_key(&position, |(at, _)| *at) {
            Ok(index) => self.0[index].1.clone(),
            Err(_) => Value::of_cell(cell),
        };
        column.original = Some(Original::Typed(positions.zip(cells.iter()).map(value).collect()));
    }
}

/// Whether a number format shows leading zeros, as `00000` and `000\-00\-0000` do.
pub(super) fn is_code(format: &str) -> bool {
    format.starts_with("00") && format.chars().all(|c| "0- \\\"".contains(c))
}

/// A whole number as such a format shows it.
fn fill(format: &str, number: &str) -> Option<String> {
    let width = format.matches('0').count();
    let digits = format!("{:0width$}", number.parse::<u64>().ok()?);
    let (surplus, digits) = digits.split_at(digits.len() - width);
    let mut digits = digits.chars();
    let shown = format.chars().filter_map(|sign| match sign {
        '0' => digits.next(),
        '\\' | '"' => None,
        sign => Some(sign),
    });
    Some(surplus.chars().chain(shown).collect())
}

fn of_moment(moment: &ExcelDateTime) -> Value<'static> {
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
    let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
    let value = match &*time {
        // A time of day is stored as a moment before the first day.
        _ if moment.as_f64() < 1.0 => return Value::new(Kind::Text, time),
        "00:00:00" => Value::new(Kind::Dates, date),
        _ => Value::new(Kind::Moments, format!("{date} {time}")),
    };
    // Excel knows a 29 February 1900.
    if value.moment().is_some() { value } else { Value { kind: Kind::Text, ..value } }
}
