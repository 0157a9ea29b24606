//! Results as an Arrow batch, for the formats that have types.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Float64Type, Int64Type, TimestampMillisecondType, TimestampSecondType,
};
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int32Array, Int64Array, ListArray,
    RecordBatch, StringArray, TimestampMicrosecondArray,
};

use super::Output;
use super::values::Values;
use crate::Content;
use crate::table::Original;
use crate::typed::{Kind, Value};

/// Without `keeps_dictionaries`, categories become plain values.
pub(super) fn batch_of(
    columns: &[(String, Output)],
    keeps_dictionaries: bool,
) -> io::Result<RecordBatch> {
    // Whether a block has nulls says nothing about the next.
    let arrays = columns
        .iter()
        .map(|(name, values)| Ok((name, to_array(values, keeps_dictionaries)?, true)));
    let arrays = arrays.collect::<Result<Vec<_>, _>>();
    arrays.and_then(RecordBatch::try_from_iter_with_nullable).map_err(io::Error::other)
}

fn to_array(
    values: &Output,
    keeps_dictionaries: bool,
) -> Result<ArrayRef, arrow_schema::ArrowError> {
    let present = |&number: &f64| (!number.is_nan()).then_some(number);
    let column = match values {
        Output::Integers(integers) => return Ok(Arc::new(Int32Array::from(integers.to_vec()))),
        Output::Numbers(numbers) => {
            return Ok(Arc::new(numbers.iter().map(present).collect::<Float64Array>()));
        }
        Output::Flags(flags) => return Ok(Arc::new(BooleanArray::from(flags.to_vec()))),
        Output::Texts(texts) => return Ok(Arc::new(StringArray::from(texts.to_vec()))),
        Output::Input(column) => column,
    };
    Ok(match (&column.original, &column.content, column.kind_in_file()) {
        (Some(Original::Arrow(arrays)), ..) => {
            let plain = |array: &ArrayRef| match array.as_any_dictionary_opt() {
                Some(levels) if !keeps_dictionaries => {
                    arrow_select::take::take(levels.values(), levels.keys(), None)
                }
                _ => Ok(array.clone()),
            };
            let arrays: Vec<_> = arrays.iter().map(plain).collect::<Result<_, _>>()?;
            let arrays: Vec<_> = arrays.iter().map(|array| &**array).collect();
            without_seconds(arrow_select::concat::concat(&arrays)?)
        }
        (_, Content::Vectors(matrix), _) => {
            let rows = (0..matrix.n_rows()).map(|row| Some(matrix.row(row).into_iter().map(Some)));
            Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(rows))
        }
        (None | Some(Original::Spelled(_)), Content::Cells(cells), Kind::Integers) => {
            let numbers = cells.numbers().iter().map(present);
            Arc::new(numbers.map(|x| Some(x? as i64)).collect::<Int64Array>())
        }
        (None | Some(Original::Spelled(_)), Content::Cells(cells), Kind::Numbers) => {
            Arc::new(cells.numbers().iter().map(present).collect::<Float64Array>())
        }
        (.., kind) => {
            let values = Values::of(column, kind, 0..column.len());
            let present = |row| Some(values.get(row)).filter(|value| value.kind != Kind::Empty);
            parsed(kind, (0..column.len()).map(present))
        }
    })
}

/// Parquet has no timestamps in seconds, and would store bare integers.
fn without_seconds(array: ArrayRef) -> ArrayRef {
    let Some(seconds) = array.as_primitive_opt::<TimestampSecondType>() else { return array };
    let millis = seconds.unary::<_, TimestampMillisecondType>(|x| x.saturating_mul(1000));
    Arc::new(millis.with_timezone_opt(seconds.timezone()))
}

/// `kind` holds all of the values.
fn parsed<'a>(kind: Kind, values: impl Iterator<Item = Option<Value<'a>>>) -> ArrayRef {
    fn list<T: serde::de::DeserializeOwned>(value: Option<Value>) -> Option<Vec<Option<T>>> {
        serde_json::from_str(&value?.text).ok()
    }
    match kind {
        Kind::Flags => {
            Arc::new(values.map(|v| v?.text.parse::<bool>().ok()).collect::<BooleanArray>())
        }
        Kind::Integers | Kind::LongIntegers => {
            Arc::new(values.map(|v| v?.text.parse::<i64>().ok()).collect::<Int64Array>())
        }
        Kind::Numbers => Arc::new(values.map(|v| v?.number()).collect::<Float64Array>()),
        Kind::Dates => {
            let days = values.map(|v| Some(Date32Type::from_naive_date(v?.moment()?.date())));
            Arc::new(days.collect::<Date32Array>())
        }
        Kind::Moments => {
            let micros = values.map(|v| Some(v?.moment()?.and_utc().timestamp_micros()));
            Arc::new(micros.collect::<TimestampMicrosecondArray>())
        }
        Kind::IntegerLists => {
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(values.map(list::<i64>)))
        }
        Kind::NumberLists => {
            Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(values.map(list::<f64>)))
        }
        Kind::EmptyLists | Kind::TextLists => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.map(list::<String>));
            Arc::new(lists.finish())
        }
        Kind::Empty | Kind::Text | Kind::Other => {
            Arc::new(values.map(|v| Some(v?.text)).collect::<StringArray>())
        }
    }
}
