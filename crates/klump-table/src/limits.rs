//! The sizes past which a file is refused. Each is far above real use.

use std::borrow::Borrow;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// The longest line, or quoted record, of a text file.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The most columns of a table. A list column or a `.npy` matrix counts as one.
pub const MAX_COLUMNS: usize = 50_000;
/// The most cells of a table held in memory.
pub const MAX_CELLS: u64 = 4_000_000_000;
/// The deepest nesting of objects in JSON Lines and of structs in Parquet.
pub const MAX_NESTING: usize = 16;
/// Packed data may always unpack to this many bytes.
pub const FREE_UNPACKED_BYTES: u64 = 128 << 20;
/// Beyond [`FREE_UNPACKED_BYTES`], how many times its packed size data may unpack to.
pub const MAX_UNPACK_RATIO: u64 = 200;
/// A sheet or JSON Lines file may always span this many cells.
pub const FREE_CELLS: u64 = 20_000_000;
/// Beyond [`FREE_CELLS`], how many cells a table may span for each one that is filled.
pub const MAX_CELLS_PER_VALUE: u64 = 100;

pub(crate) fn check_shape(n_rows: u64, n_columns: usize) -> Result<()> {
    if n_columns > MAX_COLUMNS {
        return Err(Error::new(format!(
            "more than {MAX_COLUMNS} columns, which is the limit; save so wide a matrix as .npy"
        )));
    }
    if n_rows.saturating_mul(n_columns as u64) > MAX_CELLS {
        return Err(Error::new(format!(
            "more than {MAX_CELLS} cells, which is the limit; cluster a sample"
        )));
    }
    Ok(())
}

/// For formats that leave empty cells out, where a small file can describe a vast table.
pub(crate) fn check_sparse_shape(n_rows: usize, n_columns: usize, n_values: usize) -> Result<()> {
    check_shape(n_rows as u64, n_columns)?;
    if n_rows as u64 * n_columns as u64 > FREE_CELLS.max(n_values as u64 * MAX_CELLS_PER_VALUE) {
        return Err(Error::new(format!(
            "{n_rows} rows of {n_columns} columns hold only {n_values} values, and the limit is \
             {MAX_CELLS_PER_VALUE} cells a value; give every row the same columns"
        )));
    }
    Ok(())
}

pub(crate) fn unpack_allowance(packed: u64) -> u64 {
    FREE_UNPACKED_BYTES.max(packed.saturating_mul(MAX_UNPACK_RATIO))
}

pub(crate) fn unpacks_too_far(remedy: &str) -> String {
    let free = FREE_UNPACKED_BYTES >> 20;
    format!(
        "unpacks to over {free} MiB and over {MAX_UNPACK_RATIO} times its size, which is the limit; {remedy}"
    )
}

pub(crate) fn nested_too_deep() -> Error {
    Error::new(format!(
        "values are nested more than {MAX_NESTING} deep, which is the limit; flatten them"
    ))
}

/// Counts the bytes that are read.
pub(crate) struct Counted<R, C> {
    pub inner: R,
    pub bytes: C,
}

impl<R: Read, C: Borrow<AtomicU64>> Read for Counted<R, C> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let n = self.inner.read(buffer)?;
        self.bytes.borrow().fetch_add(n as u64, Relaxed);
        Ok(n)
    }
}

impl<R: Seek, C> Seek for Counted<R, C> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
