//! Results as Parquet.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::spark_schema;

/// A row group is held in memory until it is this large.
const ROW_GROUP_BYTES: usize = 16 << 20;

pub(super) struct Writer<W: Write + Send>(ArrowWriter<W>);

impl<W: Write + Send> Writer<W> {
    /// For batches with the types of `first`.
    pub fn new(out: W, first: &RecordBatch) -> io::Result<Self> {
        // Without coercion, only Arrow could tell some dates from integers.
        let properties = WriterProperties::builder().set_coerce_types(true);
        let notes = spark_schema::note(first.schema_ref()).map(|note| vec![note]);
        let properties = properties.set_key_value_metadata(notes);
        let properties = properties.set_compression(Compression::SNAPPY).build();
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
