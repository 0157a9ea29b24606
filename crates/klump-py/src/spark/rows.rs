//! The rows of an Arrow batch from Spark.
//!
//! Its columns are `values`, a list of floats or doubles; for ML vectors `size`, which is null for
//! a dense one, and `indices`; and perhaps `weight`.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::{Array, ArrowPrimitiveType, ListArray, PrimitiveArray, RecordBatch};
use klump::distributed::Row;
use klump::{Error, Result};

/// Calls `push` with each row and its weight. Errors count rows from `first_row`.
pub(super) fn for_each_row(
    batch: &RecordBatch,
    first_row: usize,
    mut push: impl FnMut(Row, f64) -> Result<()>,
) -> Result<()> {
    let lists = list(batch, "values")?.ok_or_else(|| unexpected("values"))?;
    let (floats, mut widened) = (lists.values().as_primitive_opt::<Float32Type>(), Vec::new());
    let doubles: &[f64] = match floats {
        Some(_) => &[],
        None => numbers::<Float64Type>(lists.values(), "values")?.values(),
    };
    let holes = lists.values().nulls().filter(|nulls| nulls.null_count() > 0);
    let weights = column::<Float64Type>(batch, "weight")?;
    let vectors = match (column::<Int32Type>(batch, "size")?, list(batch, "indices")?) {
        (Some(sizes), Some(lists)) => {
            Some((sizes, lists, numbers::<Int32Type>(lists.values(), "indices")?.values()))
        }
        _ => None,
    };
    for row in 0..batch.num_rows() {
        let refuse = |problem: &str| {
            let number = first_row + row;
            Err(Error::Data(format!("row {number}{problem}; drop the row or fill in the value")))
        };
        if lists.is_null(row) {
            return refuse(" has null features");
        }
        if let Some(at) = holes.and_then(|holes| span(lists, row).position(|at| holes.is_null(at)))
        {
            return refuse(&format!(", column {at} is null"));
        }
        if weights.is_some_and(|weights| weights.is_null(row)) {
            return refuse(" has a null weight");
        }
        let values = match floats {
            Some(floats) => {
                widened.clear();
                widened.extend(floats.values()[span(lists, row)].iter().copied().map(f64::from));
                &widened
            }
            None => &doubles[span(lists, row)],
        };
        let features = match vectors {
            Some((sizes, lists, indices)) if sizes.is_valid(row) => {
                let n_cols = usize::try_from(sizes.value(row)).unwrap_or(0);
                Row::Sparse { n_cols, indices: &indices[span(lists, row)], values }
            }
            _ => Row::Dense(values),
        };
        push(features, weights.map_or(1.0, |weights| weights.value(row)))?;
    }
    Ok(())
}

fn span(lists: &ListArray, row: usize) -> Range<usize> {
    let offsets = lists.value_offsets();
    offsets[row] as usize..offsets[row + 1] as usize
}

fn list<'a>(batch: &'a RecordBatch, name: &str) -> Result<Option<&'a ListArray>> {
    let array = batch.column_by_name(name);
    array.map(|array| array.as_list_opt().ok_or_else(|| unexpected(name))).transpose()
}

fn column<'a, T: ArrowPrimitiveType>(
    batch: &'a RecordBatch,
    name: &str,
) -> Result<Option<&'a PrimitiveArray<T>>> {
    batch.column_by_name(name).map(|array| numbers(array, name)).transpose()
}

fn numbers<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    name: &str,
) -> Result<&'a PrimitiveArray<T>> {
    array.as_primitive_opt().ok_or_else(|| unexpected(name))
}

fn unexpected(name: &str) -> Error {
    Error::Data(format!("the Arrow column {name:?} is missing or has an unexpected type"))
}
