//! Arrow arrays as values for CSV and JSON Lines. What is nested becomes JSON.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::Float32Type;
use arrow_array::{Array, ArrayRef, downcast_temporal_array};
use arrow_schema::DataType;
use chrono::Offset;

use crate::Cells;
use crate::read::arrow::{decimals, lists, push_all, without_runs};
use crate::typed::{Kind, Typed, Value, push_json};

/// Some rows of a column that lies in several arrays.
pub(super) fn of_rows(arrays: &[ArrayRef], rows: Range<usize>) -> Typed {
    let (mut values, mut first) = (Typed::default(), 0);
    for array in arrays {
        let (start, end) = (rows.start.max(first), rows.end.min(first + array.len()));
        if start < end {
            values.append(&of_array(&array.slice(start - first, end - start)));
        }
        first += array.len();
    }
    values
}

fn of_array(array: &dyn Array) -> Typed {
    if let Some(decimals) = decimals(array) {
        return each(Kind::Other, decimals);
    }
    if let Some(plain) = without_runs(array) {
        return of_array(&plain);
    }
    match array.data_type() {
        DataType::Utf8 => each(Kind::Text, array.as_string::<i32>()),
        DataType::LargeUtf8 => each(Kind::Text, array.as_string::<i64>()),
        DataType::Utf8View => each(Kind::Text, array.as_string_view()),
        DataType::Float32 => {
            let numbers = array.as_primitive::<Float32Type>().iter();
            each(Kind::Numbers, numbers.map(|x| x.filter(|x| !x.is_nan()).map(|x| x.to_string())))
        }
        DataType::Timestamp(_, Some(zone)) => zoned(array, zone),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            arrow_select::take::take(dictionary.values(), dictionary.keys(), None)
                .map_or_else(|_| by_cells(array), |plain| of_array(&plain))
        }
        DataType::Struct(fields) => {
            let columns: Vec<_> = array.as_struct().columns().iter().map(|c| of_array(c)).collect();
            let object = |row| {
                let entries = fields.iter().zip(&columns);
                json_object(entries.map(|(field, column)| (field.name(), column.get(row))))
            };
            each(Kind::Other, (0..array.len()).map(|row| array.is_valid(row).then(|| object(row))))
        }
        DataType::Map(..) => {
            let object = |entries: arrow_array::StructArray| {
                let (keys, values) = (of_array(entries.column(0)), of_array(entries.column(1)));
                json_object(keys.iter().map(|key| key.text).zip(values.iter()))
            };
            each(Kind::Other, array.as_map().iter().map(|entries| entries.map(object)))
        }
        _ => match lists(array) {
            Some(lists) => each(Kind::Other, lists.iter().map(|l| l.as_deref().map(json_list))),
            None => by_cells(array),
        },
    }
}

fn each<S: AsRef<str>>(kind: Kind, texts: impl IntoIterator<Item = Option<S>>) -> Typed {
    let mut values = Typed::default();
    for text in texts {
        values.push(text.as_ref().map_or_else(Value::default, |t| Value::new(kind, t.as_ref())));
    }
    values
}

/// For the types whose cells spell them in full.
fn by_cells(array: &dyn Array) -> Typed {
    let kind = match array.data_type() {
        DataType::Boolean => Kind::Flags,
        DataType::Duration(_) => Kind::Numbers,
        other if other.is_floating() => Kind::Numbers,
        other if other.is_numeric() => Kind::Other,
        _ => Kind::Text,
    };
    let mut cells = Cells::default();
    push_all(array, &mut cells);
    each(kind, cells.iter().map(|cell| Some(cell.text()).filter(|text| !text.is_empty())))
}

/// Moments with their offset. The rules of named zones are not built in, so those are in UTC.
fn zoned(array: &dyn Array, zone: &str) -> Typed {
    let zone: Tz = zone.parse().or_else(|_| "+00:00".parse()).expect("that is an offset");
    downcast_temporal_array!(
        array => {
            let text = |row| {
                let moment = array.value_as_datetime_with_tz(row, zone)?;
                let offset = moment.offset().fix();
                Some(format!("{}{offset}", moment.naive_utc().checked_add_offset(offset)?))
            };
            each(Kind::Text, (0..array.len()).map(|row| array.is_valid(row).then(|| text(row))?))
        },
        _ => unreachable!("the type is a timestamp"),
    )
}

fn json_list(items: &dyn Array) -> String {
    enclosed(*b"[]", of_array(items).iter(), |item, json| item.push_json(json))
}

fn json_object<'a>(entries: impl Iterator<Item = (impl AsRef<str>, Value<'a>)>) -> String {
    enclosed(*b"{}", entries, |(key, value), json| {
        push_json(json, key.as_ref());
        json.push(b':');
        value.push_json(json);
    })
}

fn enclosed<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    push: impl Fn(T, &mut Vec<u8>),
) -> String {
    let mut json = vec![open];
    for (at, item) in items.enumerate() {
        json.extend((at > 0).then_some(b','));
        push(item, &mut json);
    }
    json.push(close);
    String::from_utf8(json).expect("JSON is text")
}
