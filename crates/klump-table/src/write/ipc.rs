//! Results as an Arrow IPC file, which is also called Feather.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::ArrowError;

/// Readers hold a batch at a time, so none is longer than those of pyarrow.
const BATCH_ROWS: usize = 1 << 16;

pub(super) struct Writer<W: Write>(FileWriter<W>);

impl<W: Write> Writer<W> {
    /// For batches with the types of `first`.
    pub fn new(out: W, first: &RecordBatch) -> io::Result<Self> {
        FileWriter::try_new(out, first.schema_ref()).map(Self).map_err(io_error)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let n_rows = batch.num_rows();
        let slice = |start: usize| batch.slice(start, BATCH_ROWS.min(n_rows - start));
        let mut slices = (0..n_rows).step_by(BATCH_ROWS).map(slice);
        slices.try_for_each(|slice| self.0.write(&slice)).map_err(io_error)
    }

    pub fn close(mut self) -> io::Result<()> {
        self.0.finish().map_err(io_error)
    }
}

fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        error => io::Error::other(error),
    }
}
