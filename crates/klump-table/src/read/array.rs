//! A matrix of binary numbers, which keeps its element type where the kernels can use it: NumPy's
//! `.npy`, or the `.fvecs` and `.fbin` of vector search.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use klump::for_caller;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::source::{Part, Parts};
use super::{Format, ReadOptions, Stream, damaged, peek, read_whole};
use crate::limits::Counted;
use crate::{Elements, Error, Matrix, Result, Table, limits};

/// `file` is the same data as `stream`, if it can tell its length.
pub(super) fn read(
    format: Format,
    mut stream: Stream<'_>,
    file: Option<&File>,
    options: &ReadOptions,
) -> Result<Table> {
    let mut len = file.map(File::metadata).transpose()?.map(|file| file.len());
    if format != Format::Npy && len.is_none() {
        let bytes = read_whole(stream, 2, options)?;
        (len, stream) = (Some(bytes.len() as u64), Box::new(Cursor::new(bytes)));
    }
    let (array, mut stream) = Array::open(format, stream, len)?;
    // Integers are widened, and columns are turned into rows through a copy.
    let copies = if array.is_by_column { 3 } else { 2 };
    options.check_size(array.bytes().saturating_mul(copies) / 2)?;
    limits::check_shape((array.n_rows as u64).saturating_mul(array.width as u64), 1)?;
    array.table(&mut stream, array.n_rows)
}

/// The blocks, and the number of rows.
pub(super) fn parts<'a>(
    format: Format,
    stream: Stream<'a>,
    file: Option<Arc<File>>,
    block_bytes: usize,
) -> Result<(Parts<'a>, usize)> {
    let len = file.as_deref().map(File::metadata).transpose()?.map(|file| file.len());
    let (array, mut stream) = Array::open(format, stream, len)?;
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
    format: Format,
    dtype: TypeStr,
    n_rows: usize,
    width: usize,
    is_by_column: bool,
    header_bytes: u64,
    /// Whether the file is known to be as long as its header says.
    is_complete: bool,
}

const fn kind(format: Format) -> &'static str {
    match format {
        Format::Fvecs => ".fvecs file",
        Format::Fbin => ".fbin file",
        _ => ".npy file",
    }
}

fn unusable(dtype: impl std::fmt::Display) -> Error {
    Error::new(format!("the array holds {dtype}; save real numbers instead"))
}

impl Array {
    /// Reads the header of a stream of `len` bytes. Only a `.npy` file can do without its length.
    fn open(
        format: Format,
        mut stream: Stream<'_>,
        len: Option<u64>,
    ) -> Result<(Self, Stream<'_>)> {
        if format == Format::Npy {
            return Ok((Self::of_npy(&mut stream, len)?, stream));
        }
        let (head, mut stream) = peek(stream, 8)?;
        let array = Self::of_vectors(format, &head, len.unwrap_or(0))?;
        stream.read_exact(&mut [0; 8][..array.header_bytes as usize])?;
        Ok((array, stream))
    }

    /// Both hold little-endian `f32`. A `.fbin` file starts with its numbers of rows and columns, and
    /// each row of a `.fvecs` file with its length. Neither has a signature, so the size must fit exactly.
    fn of_vectors(format: Format, head: &[u8], len: u64) -> Result<Self> {
        let [first, second, ..] = *head.as_chunks::<4>().0 else {
            return Err(damaged(kind(format), "it is too short for one vector"));
        };
        let [first, second] = [first, second].map(|word| u64::from(u32::from_le_bytes(word)));
        let (header_bytes, n_rows, width, row_bytes) = match format {
            Format::Fbin => (8, first, second, 4 * second),
            _ => (0, len / (4 + 4 * first), first, 4 + 4 * first),
        };
        if width == 0 || n_rows.checked_mul(row_bytes) != len.checked_sub(header_bytes) {
            let rows =
                if format == Format::Fbin { format!("{n_rows} rows") } else { "whole rows".into() };
            let problem = format!("its {len} bytes are not {rows} of {width} float32 values");
            return Err(damaged(kind(format), problem));
        }
        limits::check_shape(width, 1)?;
        Ok(Self {
            format,
            dtype: "<f4".parse().expect("it is NumPy's name for that type"),
            n_rows: n_rows as usize,
            width: width as usize,
            is_by_column: false,
            header_bytes,
            is_complete: true,
        })
    }

    fn of_npy(stream: &mut Stream<'_>, len: Option<u64>) -> Result<Self> {
        const KIND: &str = kind(Format::Npy);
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
            format: Format::Npy,
            dtype,
            n_rows: n_rows as usize,
            width: width as usize,
            is_by_column: header.order() == Order::Fortran,
            header_bytes: bytes.into_inner(),
            is_complete: len.is_some(),
        };
        array.table(&mut io::empty(), 0)?;
        let cells = n_rows.saturating_mul(width);
        let promised = cells.saturating_mul(array.dtype.size_field());
        match len {
            Some(len) if len.saturating_sub(array.header_bytes) < promised => {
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
            file.read_exact(out).map_err(|error| damaged(kind(self.format), error))?;
        }
        Ok(bytes)
    }

    /// The next `n_rows` rows.
    fn table(&self, from: &mut dyn Read, n_rows: usize) -> Result<Table> {
        fn widened<T, W>(values: Vec<T>, widen: impl Fn(T) -> W) -> Vec<W> {
            values.into_iter().map(widen).collect()
        }
        let body = Body { array: self, from, n_rows, width: self.width };
        let elements = match (self.dtype.type_char(), self.dtype.size_field()) {
            _ if self.format == Format::Fvecs => Elements::F32(body.without_lengths()?),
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
    /// The numbers that are stored for each row.
    width: usize,
}

impl Body<'_> {
    /// The rows of a `.fvecs` file.
    fn without_lengths(self) -> Result<Vec<f32>> {
        let Self { n_rows, width, .. } = self;
        let mut values: Vec<f32> = Self { width: width + 1, ..self }.read()?;
        for row in 0..n_rows {
            let start = row * (width + 1);
            let own = values[start].to_bits();
            if own as usize != width {
                let problem = format!("one vector has {own} values, and the first has {width}");
                return Err(damaged(kind(Format::Fvecs), problem));
            }
            values.copy_within(start + 1..=start + width, row * width);
        }
        values.truncate(n_rows * width);
        Ok(values)
    }

    fn read<T: Pod>(self) -> Result<Vec<T>> {
        const STEP: usize = 1 << 16;
        let Array { format, ref dtype, is_by_column, is_complete, .. } = *self.array;
        let swap =
            ![Endianness::Irrelevant, Endianness::of_machine()].contains(&dtype.endianness());
        let len = self.n_rows * self.width;
        // Memory grows with the bytes that arrive, not with what the header promises.
        let mut values = Vec::with_capacity(if is_complete { len } else { 0 });
        while values.len() < len {
            let start = values.len();
            values.resize(len.min(start + STEP), T::zeroed());
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values[start..]);
            self.from.read_exact(bytes).map_err(|error| damaged(kind(format), error))?;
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
