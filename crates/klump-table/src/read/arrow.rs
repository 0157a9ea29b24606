//! Arrow batches, which is how Parquet files and data frames arrive.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, GenericListArray, OffsetSizeTrait, PrimitiveArray, RecordBatch, UInt64Array,
    downcast_integer_array, downcast_temporal_array,
};
use arrow_schema::{DataType, Schema};
use rayon::prelude::*;

use super::source::{Part, Parts};
use super::{ml_vectors, pandas};
use crate::table::Original;
use crate::{Cell, Cells, Column, Content, Elements, Error, Matrix, Result, Table, limits};

impl Table {
    /// A table of Arrow batches, called `name` in messages. Structs become dotted column names.
    pub fn from_batches(name: &str, schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        let (mut leaves, index) = (Vec::new(), pandas::index_of(schema));
        for (at, field) in schema.fields().iter().enumerate() {
            if !(index.contains(field.name()) && pandas::is_nameless(field.name())) {
                let arrays = batches.iter().map(|b| pandas::spell_periods(field, b.column(at)));
                flatten(field.name().clone(), field.data_type(), arrays.collect(), 1, &mut leaves)?;
            }
        }
        limits::check_shape(
            batches.iter().map(|batch| batch.num_rows() as u64).sum(),
            leaves.len(),
        )?;
        let column = |(own, arrays): (String, _)| {
            Ok(Column { is_index: index.contains(&own), ..to_column(own, arrays)? })
        };
        let columns: Result<_> = leaves.into_par_iter().map(column).collect();
        super::finish(name, columns.and_then(|columns| Self::new(name, columns)))
    }
}

/// Each batch of a file of this `kind` as a block.
pub(super) fn parts(
    kind: &'static str,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> Parts<'static> {
    let mut rows_before = 0;
    Box::new(batches.map(move |batch| -> Result<Part> {
        let (batch, first) = (batch?, rows_before + 1);
        rows_before += batch.num_rows() as u64;
        let table = move || Table::from_batches("", &batch.schema(), &[batch]);
        Ok(Box::new(move || Ok(super::guarded(kind, table)?.starting_at(first))))
    }))
}

/// An array with a value in each row, if this one has a value for each run of rows.
pub(crate) fn without_runs(array: &dyn Array) -> Option<ArrayRef> {
    fn expand<R: RunEndIndexType>(array: &dyn Array) -> Option<ArrayRef> {
        let runs = array.as_run_opt::<R>()?;
        let rows = (0..runs.len()).map(|row| runs.get_physical_index(row) as u64);
        arrow_select::take::take(runs.values(), &UInt64Array::from_iter_values(rows), None).ok()
    }
    expand::<Int16Type>(array)
        .or_else(|| expand::<Int32Type>(array))
        .or_else(|| expand::<Int64Type>(array))
}

fn flatten(
    name: String,
    data_type: &DataType,
    arrays: Vec<ArrayRef>,
    depth: usize,
    leaves: &mut Vec<(String, Vec<ArrayRef>)>,
) -> Result<()> {
    let fields = match data_type {
        DataType::RunEndEncoded(_, values) => {
            let plain = arrays.iter().map(|array| without_runs(array)).collect::<Option<_>>();
            let unread = || Error::new("its runs are too long to expand; save it without them");
            let plain = plain.ok_or_else(|| unread().in_column(&name))?;
            return flatten(name, values.data_type(), plain, depth, leaves);
        }
        DataType::Struct(fields) if !ml_vectors::is_vector(data_type) => fields,
        _ => {
            leaves.push((name, arrays));
            return Ok(());
        }
    };
    if depth >= limits::MAX_NESTING {
        return Err(limits::nested_too_deep().in_column(&name));
    }
    for (index, field) in fields.iter().enumerate() {
        // A null struct may hide any value in its fields.
        let child = |array: &ArrayRef| {
            let values = array.as_struct().column(index);
            let values = without_runs(values).unwrap_or_else(|| values.clone());
            let hidden = (0..array.len()).map(|row| Some(array.is_null(row))).collect();
            arrow_select::nullif::nullif(&values, &hidden).map_err(Error::new)
        };
        let children: Vec<_> = arrays.iter().map(child).collect::<Result<_>>()?;
        flatten(
            format!("{name}.{}", field.name()),
            &children.first().map_or(field.data_type(), |child| child.data_type()).clone(),
            children,
            depth + 1,
            leaves,
        )?;
    }
    Ok(())
}

pub(super) fn to_column(name: String, stored: Vec<ArrayRef>) -> Result<Column> {
    let arrays = match stored.first().is_some_and(|array| ml_vectors::is_vector(array.data_type()))
    {
        true => ml_vectors::to_lists(&stored).map_err(|error| error.in_column(&name))?,
        false => stored.clone(),
    };
    let content =
        vectors(&arrays).map(|matrix| Content::Vectors(Arc::new(matrix))).unwrap_or_else(|| {
            let mut cells =
                Cells::from(Vec::with_capacity(arrays.iter().map(|array| array.len()).sum()));
            arrays.iter().for_each(|array| push_all(array, &mut cells));
            Content::Cells(cells)
        });
    let categorical =
        arrays.first().is_some_and(|array| matches!(array.data_type(), DataType::Dictionary(..)));
    let original = Some(Original::Arrow(stored));
    Ok(Column { categorical, original, ..Column::with_content(name, content) })
}

/// The lists of a list array, with `None` for a null one.
pub(crate) fn lists(array: &dyn Array) -> Option<Vec<Option<ArrayRef>>> {
    match array.data_type() {
        DataType::List(_) => Some(array.as_list::<i32>().iter().collect()),
        DataType::LargeList(_) => Some(array.as_list::<i64>().iter().collect()),
        DataType::ListView(_) => Some(array.as_list_view::<i32>().iter().collect()),
        DataType::LargeListView(_) => Some(array.as_list_view::<i64>().iter().collect()),
        DataType::FixedSizeList(..) => Some(array.as_fixed_size_list().iter().collect()),
        _ => None,
    }
}

/// The items of all lists and the length of each, if they have one and nothing is null.
fn items(array: &dyn Array) -> Option<(ArrayRef, usize)> {
    fn of_list<O: OffsetSizeTrait>(list: &GenericListArray<O>) -> Option<(ArrayRef, usize)> {
        let width = list.offsets().lengths().next()?;
        let items = || list.values().slice(list.offsets()[0].as_usize(), width * list.len());
        list.offsets().lengths().all(|length| length == width).then(|| (items(), width))
    }
    let (items, width) = match array.data_type() {
        DataType::List(_) => of_list(array.as_list::<i32>())?,
        DataType::LargeList(_) => of_list(array.as_list::<i64>())?,
        DataType::ListView(_) | DataType::LargeListView(_) => {
            let lists: Vec<ArrayRef> = lists(array)?.into_iter().collect::<Option<_>>()?;
            let width = lists.first()?.len();
            let even = lists.iter().map(|list| (list.len() == width).then_some(&**list));
            (arrow_select::concat::concat(&even.collect::<Option<Vec<_>>>()?).ok()?, width)
        }
        &DataType::FixedSizeList(_, width) => {
            (array.as_fixed_size_list().values().clone(), width as usize)
        }
        _ => return None,
    };
    (width > 0 && array.null_count() + items.null_count() == 0).then_some((items, width))
}

/// Complete lists of one length as a matrix. Other lists become text, and are judged like those of a CSV file.
fn vectors(arrays: &[ArrayRef]) -> Option<Matrix> {
    fn gather<T: ArrowPrimitiveType>(parts: &[ArrayRef]) -> Vec<T::Native> {
        parts.iter().map(|part| &part.as_primitive::<T>().values()[..]).collect::<Vec<_>>().concat()
    }
    let arrays = arrays.iter().filter(|array| !array.is_empty());
    let (parts, widths): (Vec<_>, Vec<_>) =
        arrays.map(|array| items(array)).collect::<Option<_>>()?;
    let width = *widths.first().filter(|&first| widths.iter().all(|width| width == first))?;
    let elements = match parts[0].data_type() {
        DataType::Float64 => Elements::F64(gather::<Float64Type>(&parts)),
        DataType::Float32 => Elements::F32(gather::<Float32Type>(&parts)),
        DataType::Float16 => Elements::F16(gather::<Float16Type>(&parts)),
        DataType::UInt8 => Elements::U8(gather::<UInt8Type>(&parts)),
        DataType::Int8 => Elements::I8(gather::<Int8Type>(&parts)),
        other if other.is_numeric() => {
            let mut cells = Cells::default();
            parts.iter().for_each(|part| push_all(part, &mut cells));
            (cells.n_texts() == 0).then(|| Elements::F64(cells.numbers().to_vec()))?
        }
        _ => return None,
    };
    Some(Matrix { elements, width })
}

pub(crate) fn push_all(array: &dyn Array, cells: &mut Cells) {
    fn numbers<T: ArrowPrimitiveType>(
        array: &dyn Array,
        cells: &mut Cells,
        widen: impl Fn(T::Native) -> f64,
    ) {
        let array = array.as_primitive::<T>();
        match array.null_count() {
            0 => cells.extend(array.values().iter().map(|&x| widen(x))),
            _ => cells.extend(array.iter().map(|x| x.map_or(f64::NAN, &widen))),
        }
    }
    fn texts<S: AsRef<str>>(texts: impl Iterator<Item = Option<S>>, cells: &mut Cells) {
        texts.for_each(|text| {
            cells.push(text.as_ref().map_or(Cell::Empty, |text| Cell::Text(text.as_ref())))
        });
    }
    if let Some(decimals) = decimals(array) {
        return decimals.iter().for_each(|text| push_decimal(text.as_deref(), cells));
    }
    if let Some(plain) = without_runs(array) {
        return push_all(&plain, cells);
    }
    match array.data_type() {
        DataType::Float64 => numbers::<Float64Type>(array, cells, |x| x),
        DataType::Float32 => numbers::<Float32Type>(array, cells, f64::from),
        DataType::Float16 => numbers::<Float16Type>(array, cells, f64::from),
        DataType::Int32 => numbers::<Int32Type>(array, cells, f64::from),
        DataType::Int64
            if array
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .all(|x| x.unsigned_abs() < 1 << 53) =>
        {
            numbers::<Int64Type>(array, cells, |x| x as f64)
        }
        DataType::Duration(_) => push_durations(array, cells),
        DataType::Utf8 => texts(array.as_string::<i32>().iter(), cells),
        DataType::LargeUtf8 => texts(array.as_string::<i64>().iter(), cells),
        DataType::Utf8View => texts(array.as_string_view().iter(), cells),
        DataType::Binary => {
            texts(array.as_binary::<i32>().iter().map(|x| x.map(bytes_text)), cells)
        }
        DataType::LargeBinary => {
            texts(array.as_binary::<i64>().iter().map(|x| x.map(bytes_text)), cells)
        }
        DataType::BinaryView => {
            texts(array.as_binary_view().iter().map(|x| x.map(bytes_text)), cells)
        }
        DataType::FixedSizeBinary(_) => {
            texts(array.as_fixed_size_binary().iter().map(|x| x.map(bytes_text)), cells)
        }
        DataType::Boolean => texts(
            array.as_boolean().iter().map(|x| x.map(|x| if x { "true" } else { "false" })),
            cells,
        ),
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let (dictionary, mut levels) = (array.as_any_dictionary(), Cells::default());
            push_all(dictionary.values(), &mut levels);
            for (row, key) in dictionary.normalized_keys().into_iter().enumerate() {
                cells.push(if array.is_valid(row) { levels.get(key) } else { Cell::Empty });
            }
        }
        data_type if data_type.is_integer() => downcast_integer_array!(
            array => array.iter().for_each(|x| push_integer(x.map(i128::from), cells)),
            _ => unreachable!("the type is an integer"),
        ),
        _ => downcast_temporal_array!(
            array => texts((0..array.len()).map(|row| moment(array, row)), cells),
            _ => match lists(array) {
                Some(lists) => texts(lists.iter().map(|list| list.as_deref().map(list_text)), cells),
                // Maps, unions and the like have no value to cluster on.
                None => cells.resize(cells.len() + array.len()),
            }
        ),
    }
}

/// The numbers of a decimal array, with all their digits.
pub(crate) fn decimals(array: &dyn Array) -> Option<Vec<Option<String>>> {
    fn spell<T: DecimalType>(array: &dyn Array) -> Option<Vec<Option<String>>> {
        let array = array.as_primitive_opt::<T>()?;
        let text = |row| array.is_valid(row).then(|| array.value_as_string(row));
        Some((0..array.len()).map(text).collect())
    }
    spell::<Decimal32Type>(array)
        .or_else(|| spell::<Decimal64Type>(array))
        .or_else(|| spell::<Decimal128Type>(array))
        .or_else(|| spell::<Decimal256Type>(array))
}

/// As text, `1.250` could be taken for a thousand and more. Warehouses keep ids as whole decimals.
fn push_decimal(text: Option<&str>, cells: &mut Cells) {
    match text.map(|text| (text.parse(), text.parse())) {
        Some((Ok(integer), _)) => push_integer(Some(integer), cells),
        Some((_, Ok(number))) => cells.push(Cell::Number(number)),
        _ => cells.push(Cell::Empty),
    }
}

/// Durations are numbers of seconds, whatever unit they are stored in.
fn push_durations(array: &dyn Array, cells: &mut Cells) {
    fn seconds<T: ArrowPrimitiveType<Native = i64>>(
        array: &dyn Array,
        cells: &mut Cells,
        per_second: f64,
    ) {
        let durations = array.as_primitive_opt::<T>().into_iter().flatten();
        durations.for_each(|ticks| {
            cells.push(ticks.map_or(Cell::Empty, |t| Cell::Number(t as f64 / per_second)))
        });
    }
    seconds::<DurationSecondType>(array, cells, 1.0);
    seconds::<DurationMillisecondType>(array, cells, 1e3);
    seconds::<DurationMicrosecondType>(array, cells, 1e6);
    seconds::<DurationNanosecondType>(array, cells, 1e9);
}

/// An integer too long for an `f64` stays text, so that ids keep every digit.
#[inline]
fn push_integer(integer: Option<i128>, cells: &mut Cells) {
    match integer {
        Some(integer) if integer.unsigned_abs() < 1 << 53 => {
            cells.push(Cell::Number(integer as i64 as f64))
        }
        Some(integer) => cells.push(Cell::Text(&integer.to_string())),
        None => cells.push(Cell::Empty),
    }
}

fn moment<T: ArrowTemporalType>(array: &PrimitiveArray<T>, row: usize) -> Option<String>
where
    i64: From<T::Native>,
{
    match array.is_valid(row).then(|| array.data_type())? {
        DataType::Date32 | DataType::Date64 => {
            array.value_as_date(row).map(|date| date.to_string())
        }
        DataType::Timestamp(..) => array.value_as_datetime(row).map(|moment| moment.to_string()),
        _ => array.value_as_time(row).map(|time| time.to_string()),
    }
}

fn bytes_text(bytes: &[u8]) -> String {
    str::from_utf8(bytes)
        .map_or_else(|_| bytes.iter().map(|byte| format!("{byte:02x}")).collect(), str::to_owned)
}

fn list_text(list: &dyn Array) -> String {
    let mut items = Cells::default();
    push_all(list, &mut items);
    let json = |item: Cell| match item {
        Cell::Empty => "null".to_owned(),
        Cell::Number(_) => item.text().into_owned(),
        Cell::Text(text) => serde_json::Value::from(text).to_string(),
    };
    format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(","))
}
