//! NumPy's `.npy`: a matrix, which keeps its element type where the kernels can use it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use klump::for_caller;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::source::{Part, Parts};
use super::{ReadOptions, Stream, damaged};
use crate::limits::Counted;
use crate::{Elements, Error, Matrix, Result, Table, limits};

const KIND: &str = ".npy file";

/// `file` is the same data as `stream`, if it can tell its length.
pub(super) fn read(
    mut stream: Stream<'_>,
    file: Option<&File>,
    options: &ReadOptions,
) -> Result<Table> {
    let array = Array::open(&mut stream, file)?;
    // Integers are widened, and columns are turned into rows through a copy.
    let copies = if array.is_by_column { 3 } else { 2 };
    options.check_size(array.bytes().saturating_mul(copies) / 2)?;
    limits::check_shape((array.n_rows as u64).saturating_mul(array.width as u64), 1)?;
    array.table(&mut stream, array.n_rows)
}

/// The blocks, and the number of rows.
pub(super) fn parts<'a>(
    mut stream: Stream<'a>,
    file: Option<Arc<File>>,
    block_bytes: usize,
) -> Result<(Parts<'a>, usize)> {
    let array = Array::open(&mut stream, file.as_deref())?;
    if array.is_by_column && file.is_none() {
        return Err(Error::new(for_caller(
            "it does not fit in memory, and a packed array in Fortran order is read whole; \
             unpack it, or allow more with `memory`",
        )));
    }
    let (n_rows, block_rows) = (array.n_rows, (block_bytes / 8 / array.width).max(16));
    let part = move |start: usize| -> Result<Part> {
        let len = block_rows.min(n_rows - start);
        let table = match file.as_deref().filter(|_| array.is_by_column) {
            Some(file) => array.table(&mut &array.columns(file, start, len)?[..], len),
            None => array.table(&mut stream, len),
        }?;
        Ok(Box::new(move || Ok(table.starting_at(start as u64 + 1))))
    };
    Ok((Box::new((0..n_rows).step_by(block_rows).map(part)), n_rows))
}

struct Array {
    dtype: TypeStr,
    n_rows: usize,
    width: usize,
    is_by_column: bool,
    header_bytes: u64,
    /// Whether the file is known to be as long as its header says.
    is_complete: bool,
}

fn unusable(dtype: impl std::fmt::Display) -> Error {
    Error::new(format!("the array holds {dtype}; save real numbers instead"))
}

impl Array {
    fn open(stream: &mut Stream<'_>, file: Option<&File>) -> Result<Self> {
        let bytes = AtomicU64::new(0);
        // NumPy itself refuses a header over 10,000 bytes.
        let header = NpyHeader::from_reader(Counted { inner: stream.take(10_000), bytes: &bytes })
            .map_err(|error| damaged(KIND, error))?;
        let (n_rows, width) = match *header.shape() {
            [n_rows] => (n_rows, 1),
            [n_rows, width] if width > 0 => (n_rows, width),
            ref shape => {
                return Err(Error::new(format!(
                    "the array has shape {shape:?}; save one of shape (rows, columns)"
                )));
            }
        };
        limits::check_shape(width, 1)?;
        let DType::Plain(dtype) = header.dtype() else {
            return Err(unusable(header.dtype().descr()));
        };
        let array = Self {
            dtype,
            n_rows: n_rows as usize,
            width: width as usize,
            is_by_column: header.order() == Order::Fortran,
            header_bytes: bytes.into_inner(),
            is_complete: file.is_some(),
        };
        array.table(&mut io::empty(), 0)?;
        let cells = n_rows.saturating_mul(width);
        let promised = cells.saturating_mul(array.dtype.size_field());
        match file.map(File::metadata).transpose()? {
            Some(file) if file.len().saturating_sub(array.header_bytes) < promised => {
                Err(damaged(KIND, format!("it is too short for {n_rows} rows of {width}")))
            }
            _ => Ok(array),
        }
    }

    /// The memory that the matrix takes.
    fn bytes(&self) -> u64 {
        let size = self.dtype.size_field();
        let is_widened = self.dtype.type_char() != TypeChar::Float && size > 1;
        let size = if is_widened { 3 * size } else { size };
        (self.n_rows as u64).saturating_mul(self.width as u64).saturating_mul(size)
    }

    /// The bytes of `len` rows from `start` of an array that is stored by column.
    fn columns(&self, mut file: &File, start: usize, len: usize) -> Result<Vec<u8>> {
        let size = self.dtype.size_field() as usize;
        let mut bytes = vec![0; len * self.width * size];
        for (column, out) in bytes.chunks_mut(len * size).enumerate() {
            let offset = (column * self.n_rows + start) * size;
            file.seek(SeekFrom::Start(self.header_bytes + offset as u64))?;
            file.read_exact(out).map_err(|error| damaged(KIND, error))?;
        }
        Ok(bytes)
    }

    /// The next `n_rows` rows.
    fn table(&self, from: &mut dyn Read, n_rows: usize) -> Result<Table> {
        fn widened<T, W>(values: Vec<T>, widen: impl Fn(T) -> W) -> Vec<W> {
            values.into_iter().map(widen).collect()
        }
        let body = Body { array: self, from, n_rows };
        let elements = match (self.dtype.type_char(), self.dtype.size_field()) {
            (TypeChar::Float, 8) => Elements::F64(body.read()?),
            (TypeChar::Float, 4) => Elements::F32(body.read()?),
            (TypeChar::Float, 2) => Elements::F16(body.read()?),
            (TypeChar::Uint | TypeChar::Bool, 1) => Elements::U8(body.read()?),
            (TypeChar::Int, 1) => Elements::I8(body.read()?),
            (TypeChar::Uint, 2) => Elements::F32(widened(body.read::<u16>()?, f32::from)),
            (TypeChar::Int, 2) => Elements::F32(widened(body.read::<i16>()?, f32::from)),
            (TypeChar::Uint, 4) => Elements::F64(widened(body.read::<u32>()?, f64::from)),
            (TypeChar::Int, 4) => Elements::F64(widened(body.read::<i32>()?, f64::from)),
            (TypeChar::Uint, 8) => Elements::F64(widened(body.read::<u64>()?, |x| x as f64)),
            (TypeChar::Int, 8) => Elements::F64(widened(body.read::<i64>()?, |x| x as f64)),
            _ => return Err(unusable(DType::Plain(self.dtype.clone()).descr())),
        };
        Table::from_matrix("", Matrix { elements, width: self.width })
    }
}

struct Body<'a> {
    array: &'a Array,
    from: &'a mut dyn Read,
    n_rows: usize,
}

impl Body<'_> {
    fn read<T: Pod>(self) -> Result<Vec<T>> {
        const STEP: usize = 1 << 16;
        let Array { width, ref dtype, is_by_column, is_complete, .. } = *self.array;
        let swap =
            ![Endianness::Irrelevant, Endianness::of_machine()].contains(&dtype.endianness());
        let len = self.n_rows * width;
        // Memory grows with the bytes that arrive, not with what the header promises.
        let mut values = Vec::with_capacity(if is_complete { len } else { 0 });
        while values.len() < len {
            let start = values.len();
            values.resize(len.min(start + STEP), T::zeroed());
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values[start..]);
            self.from.read_exact(bytes).map_err(|error| damaged(KIND, error))?;
            if swap {
                bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
            }
        }
        if !is_by_column {
            return Ok(values);
        }
        let mut rows = Vec::with_capacity(len);
        (0..self.n_rows).for_each(|row| rows.extend(values[row..].iter().step_by(self.n_rows)));
        Ok(rows)
    }
}
