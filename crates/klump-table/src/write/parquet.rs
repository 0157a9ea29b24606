//! Results as Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, RecordBatch,
    StringArray, types,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::{Kind, Output};
use crate::Content;
use crate::table::Original;

/// A row group is held in memory until it is this large.
const ROW_GROUP_BYTES: usize = 16 << 20;

pub(super) struct Writer<W: Write + Send>(ArrowWriter<W>);

impl<W: Write + Send> Writer<W> {
    /// For batches with the types of `first`.
    pub fn new(out: W, first: &RecordBatch) -> io::Result<Self> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        ArrowWriter::try_new(out, first.schema(), Some(properties)).map(Self).map_err(io_error)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.0.write(batch).map_err(io_error)?;
        if self.0.in_progress_size() > ROW_GROUP_BYTES {
            self.0.flush().map_err(io_error)?;
        }
        Ok(())
    }

    pub fn close(self) -> io::Result<()> {
        self.0.close().map(drop).map_err(io_error)
    }
}

/// The system's own error where there is one, such as a full disk.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        error => io::Error::other(error),
    }
}

pub(super) fn batch_of(columns: &[(String, Output)]) -> io::Result<RecordBatch> {
    // Whether a block has nulls says nothing about the next.
    let arrays = columns.iter().map(|(name, values)| Ok((name, to_array(values)?, true)));
    let arrays = arrays.collect::<Result<Vec<_>, _>>();
    arrays.and_then(RecordBatch::try_from_iter_with_nullable).map_err(io::Error::other)
}

fn to_array(values: &Output) -> Result<ArrayRef, arrow_schema::ArrowError> {
    let present = |&number: &f64| (!number.is_nan()).then_some(number);
    let column = match values {
        Output::Integers(integers) => return Ok(Arc::new(Int32Array::from(integers.to_vec()))),
        Output::Numbers(numbers) => {
            return Ok(Arc::new(numbers.iter().map(present).collect::<Float64Array>()));
        }
        Output::Flags(flags) => return Ok(Arc::new(BooleanArray::from(flags.to_vec()))),
        Output::Input(column) => column,
    };
    Ok(match (&column.original, &column.content) {
        (Some(Original::Arrow(arrays)), _) => {
            arrow_select::concat::concat(&arrays.iter().map(|a| &**a).collect::<Vec<_>>())?
        }
        (_, Content::Vectors(matrix)) => {
            let rows = (0..matrix.n_rows()).map(|row| Some(matrix.row(row).into_iter().map(Some)));
            Arc::new(ListArray::from_iter_primitive::<types::Float64Type, _, _>(rows))
        }
        (_, Content::Cells(cells)) => {
            let numbers = cells.numbers().iter().map(present);
            let text = |row| Some(column.text(row)).filter(|text| !text.is_empty());
            match Kind::of_column(column) {
                Kind::Integers => {
                    Arc::new(numbers.map(|x| Some(x? as i64)).collect::<Int64Array>())
                }
                Kind::Numbers => Arc::new(numbers.collect::<Float64Array>()),
                Kind::Text => Arc::new((0..cells.len()).map(text).collect::<StringArray>()),
            }
        }
    })
}
