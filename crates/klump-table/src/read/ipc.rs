//! Arrow IPC, as a file (Feather) or as a stream.

use std::io::{BufReader, Cursor, Read, Seek};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use klump::for_caller;

use super::source::Parts;
use super::{ReadOptions, Stream, damaged, guarded, ml_vectors, no_rows, peek};
use crate::{Error, Result, Table};

const KIND: &str = "Arrow file";
pub(super) const FILE_MAGIC: &[u8] = b"ARROW1\0\0";
/// Every message of a stream starts with this.
pub(super) const STREAM_MAGIC: &[u8] = &[0xff; 4];

type Batches<'a> = Box<dyn RecordBatchReader + Send + 'a>;

/// `file` is the same data as `stream`, with its length. `memory` is given for a read in passes.
pub(super) fn open<'a>(
    stream: Stream<'a>,
    file: Option<(impl Read + Seek + Send + 'a, u64)>,
    options: &ReadOptions,
    memory: Option<usize>,
) -> Result<Batches<'a>> {
    let (head, stream) = peek(stream, super::HEAD_BYTES)?;
    let broken = |error| damaged(KIND, error);
    let refuse = |cause: &str, remedy: &str| {
        let more = for_caller("allow more with `memory`");
        Err(Error::new(format!("it does not fit in memory, and {cause}; {remedy}, or {more}")))
    };
    guarded(KIND, || -> Result<Batches<'a>> {
        if !head.starts_with(FILE_MAGIC) {
            return Ok(Box::new(StreamReader::try_new_buffered(stream, None).map_err(broken)?));
        }
        match (file, memory) {
            (Some((file, len)), _) => {
                options.check_size(len)?;
                let reader = FileReader::try_new(BufReader::new(file), None).map_err(broken)?;
                let batch_bytes = len as usize / reader.num_batches().max(1);
                if memory.is_some_and(|memory| batch_bytes > (memory / 4).max(64 << 20)) {
                    let cause = format!("its batches of {} MiB are read whole", batch_bytes >> 20);
                    return refuse(&cause, "save it with smaller ones or as Parquet");
                }
                Ok(Box::new(reader))
            }
            (None, Some(_)) => refuse("a packed Arrow file is read whole", "unpack it"),
            (None, None) => {
                let bytes = Cursor::new(super::read_whole(stream, 2, options)?);
                Ok(Box::new(FileReader::try_new(bytes, None).map_err(broken)?))
            }
        }
    })
}

fn checked(mut reader: Batches<'_>) -> impl Iterator<Item = Result<RecordBatch>> {
    let mut next = move || reader.next().transpose().map_err(|error| damaged(KIND, error));
    let batches = std::iter::from_fn(move || guarded(KIND, &mut next).transpose());
    batches.filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0))
}

/// About how much memory a batch takes, as it is and as cells.
fn bytes(batch: &RecordBatch) -> u64 {
    let of_column = |array: &arrow_array::ArrayRef| {
        let own = array.to_data().get_slice_memory_size().unwrap_or(0) as u64;
        own + own.max((array.len() as u64).saturating_mul(8)) + ml_vectors::dense_bytes(array)
    };
    batch.columns().iter().map(of_column).fold(0, u64::saturating_add)
}

pub(super) fn read(reader: Batches<'_>, options: &ReadOptions) -> Result<Table> {
    let (schema, mut batches, mut total) = (reader.schema(), Vec::new(), 0_u64);
    for batch in checked(reader) {
        let batch = batch?;
        total = total.saturating_add(bytes(&batch));
        options.check_size(total)?;
        batches.push(batch);
    }
    if batches.is_empty() {
        return Err(no_rows());
    }
    guarded(KIND, || Table::from_batches("", &schema, &batches))
}

/// The batches, cut into blocks if a size is given.
pub(super) fn parts(
    reader: Batches<'static>,
    options: &ReadOptions,
    block_bytes: Option<usize>,
) -> Parts<'static> {
    let options = options.clone();
    let blocks = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let n_rows = batch.num_rows();
        options.check_size(bytes(&batch))?;
        let row_bytes = (bytes(&batch) as usize / n_rows).max(1);
        let len = block_bytes.map_or(n_rows, |bytes| (2 * bytes / row_bytes).max(16));
        Ok((0..n_rows).step_by(len).map(move |at| batch.slice(at, len.min(n_rows - at))))
    };
    let slices = checked(reader).map(blocks).flat_map(|slices: Result<_>| {
        let error = slices.as_ref().err().cloned().map(Err);
        slices.into_iter().flatten().map(Ok).chain(error)
    });
    super::arrow::parts(KIND, slices)
}
