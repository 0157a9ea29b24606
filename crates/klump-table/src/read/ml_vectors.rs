//! Spark's ML vectors, which it stores as a struct that is either dense or sparse.

use std::sync::Arc;

use arrow_array::builder::{Float64Builder, LargeListBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type, Int32Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::arrow::lists;
use crate::{Error, Result, limits};

const SPARSE: i8 = 0;

pub(crate) fn is_vector(data_type: &DataType) -> bool {
    let is_list_of = |list: &DataType, wanted: DataType| matches!(list, DataType::List(item) | DataType::LargeList(item) if *item.data_type() == wanted);
    let DataType::Struct(fields) = data_type else { return false };
    fields.iter().map(|field| field.name()).eq(["type", "size", "indices", "values"])
        && *fields[0].data_type() == DataType::Int8
        && *fields[1].data_type() == DataType::Int32
        && is_list_of(fields[2].data_type(), DataType::Int32)
        && is_list_of(fields[3].data_type(), DataType::Float64)
}

/// The memory that the sparse vectors of an array take once they are filled in.
pub(super) fn dense_bytes(array: &dyn Array) -> u64 {
    if !is_vector(array.data_type()) {
        return 0;
    }
    let sizes = array.as_struct().column(1).as_primitive::<Int32Type>().iter().flatten();
    sizes.map(|size| 8 * size.max(0) as u64).sum()
}

/// The vectors as plain lists.
pub(super) fn to_lists(arrays: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    limits::check_shape(arrays.iter().map(|array| dense_bytes(array) / 8).sum(), 1)?;
    arrays.iter().map(|array| filled(array)).collect()
}

fn filled(array: &dyn Array) -> Result<ArrayRef> {
    let fields = array.as_struct().columns();
    let kinds = fields[0].as_primitive::<Int8Type>();
    let sizes = fields[1].as_primitive::<Int32Type>();
    let [indices, values] = [2, 3].map(|at| lists(&fields[at]).unwrap_or_default());
    let (mut out, mut dense) = (LargeListBuilder::new(Float64Builder::new()), Vec::new());
    let unsound = || Error::new("a sparse vector does not match its size; write the table again");
    for (row, (indices, values)) in indices.iter().zip(&values).enumerate() {
        let Some(values) = values.as_ref().filter(|_| array.is_valid(row)) else {
            out.append_null();
            continue;
        };
        let values = values.as_primitive::<Float64Type>();
        if kinds.value(row) == SPARSE {
            let indices = indices.as_ref().filter(|indices| indices.len() == values.len());
            let indices = indices.filter(|_| sizes.is_valid(row)).ok_or_else(unsound)?;
            dense.clear();
            dense.resize(sizes.value(row).max(0) as usize, 0.0);
            for (&at, &value) in
                indices.as_primitive::<Int32Type>().values().iter().zip(values.values())
            {
                *dense.get_mut(at as usize).ok_or_else(unsound)? = value;
            }
            out.values().append_slice(&dense);
        } else {
            out.values().append_array(values);
        }
        out.append(true);
    }
    Ok(Arc::new(out.finish()))
}
