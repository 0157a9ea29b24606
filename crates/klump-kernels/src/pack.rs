//! Packs rows as small integers.
//!
//! A packed row is a header of three `f32` (the step between integers, the squared length of the
//! rounded row, and a bound on its distance from the true row) followed by the integers, two or
//! four to a 32-bit word.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::dot::ByteFormat;
use crate::lanes::{LANES, Line};
use crate::prefetch::{is_beyond_cache, prefetch};
use crate::round::{MAX_BATCHES, Strip};
use crate::rows::WIDE;
use crate::{Frame, Isa, Rows, columns};

pub(crate) const STEP: usize = 0;
pub(crate) const NORM: usize = 1;
pub(crate) const ERROR: usize = 2;
pub(crate) const HEADER: usize = 3;

/// As many products of two bytes as fit 32 bits.
const MAX_I8_COLS: usize = 1 << 17;
/// Whole vectors are stored and loaded, so the last row of a block spills by up to this many words.
const SPILL: usize = LANES;

/// The number type in which rows are scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Leaves almost no near-ties.
    I16,
    /// Twice as fast and half as large, but leaves about one exact check per row.
    I8,
    /// Stored by column and searched without bounds: for few centres in few dimensions.
    F32,
}

/// Consecutive rows, with their packed form if it is kept.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    /// The matrix.
    pub rows: Rows<'a>,
    /// The rows of the block.
    pub range: Range<usize>,
    /// What [`Packer::pack`] wrote for them. Without it, rows are packed when needed.
    pub packed: Option<&'a [i32]>,
}

/// Packs rows and centres alike, for one instruction set, frame and precision.
#[derive(Clone, Debug)]
pub struct Packer {
    pub(crate) isa: Isa,
    pub(crate) frame: Frame,
    pub(crate) bytes: Option<ByteFormat>,
    pub(crate) by_column: bool,
}

impl Packer {
    /// Uses 16 bits where 8 are not possible.
    pub fn new(isa: Isa, frame: Frame, precision: Precision) -> Self {
        let wanted = precision == Precision::I8 && frame.n_cols <= MAX_I8_COLS;
        Self {
            isa,
            bytes: isa.byte_format().filter(|_| wanted),
            by_column: precision == Precision::F32,
            frame,
        }
    }

    /// The instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The frame.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// The precision in use.
    pub fn precision(&self) -> Precision {
        match self.bytes {
            _ if self.by_column => Precision::F32,
            Some(_) => Precision::I8,
            None => Precision::I16,
        }
    }

    /// The words of integers in one row, and so the instructions to score sixteen pairs.
    pub fn words(&self) -> usize {
        self.frame.n_cols.div_ceil(if self.bytes.is_some() { 4 } else { 2 })
    }

    pub(crate) fn stride(&self) -> usize {
        if self.by_column { self.frame.n_cols } else { HEADER + self.words() }
    }

    /// The words that a block of `n_rows` takes.
    pub fn block_len(&self, n_rows: usize) -> usize {
        n_rows.next_multiple_of(LANES) * self.stride() + SPILL
    }

    /// Packs a block of rows into `out`. Returns false if any is not finite, or is vastly larger
    /// than the frame; such rows are searched without the filter. In `f32` the search reports them.
    pub fn pack(&self, rows: &Rows, range: Range<usize>, out: &mut [i32]) -> bool {
        if self.by_column {
            columns::pack(self.isa, &self.frame, rows, range, out);
            return true;
        }
        let all: Vec<i32> = (0..range.len() as i32).collect();
        self.pack_some(rows, range.start, &all, out)
    }

    /// Packs row `first + pick` into place `pick` of `out`, for ascending `picks`.
    pub(crate) fn pack_some(
        &self,
        rows: &Rows,
        first: usize,
        picks: &[i32],
        out: &mut [i32],
    ) -> bool {
        let bias = self.bytes.map_or(0, |bytes| bytes.row_bias);
        self.pack_as(rows, first, picks, (127.0, bias), out)
    }

    /// `bytes` gives the largest magnitude of an 8-bit value, and the bias to add to it.
    pub(crate) fn pack_as(
        &self,
        rows: &Rows,
        first: usize,
        picks: &[i32],
        bytes: (f32, i32),
        out: &mut [i32],
    ) -> bool {
        let width = self.frame.n_cols.div_ceil(LANES);
        let strip = LANES * (MAX_BATCHES / width).max(1);
        let mut framed = vec![Line::default(); width * picks.len().min(strip)];
        let mut in_range = true;
        for picks in picks.chunks(strip) {
            self.move_into_frame(rows, first, picks, bytemuck::cast_slice_mut(&mut framed));
            let strip = Strip {
                framed: &framed,
                width,
                picks,
                stride: self.stride(),
                n_cols: self.frame.n_cols,
                bytes,
            };
            in_range &= dispatch!(self.isa, simd => match (self.bytes, width) {
                (Some(_), _) => strip.round::<_, true>(simd, out),
                // A constant width removes the inner loops, which dominate on narrow rows.
                (None, 1) => Strip { width: 1, ..strip }.round::<_, false>(simd, out),
                (None, _) => strip.round::<_, false>(simd, out),
            });
        }
        in_range
    }

    /// The subtraction is in `f64`, so that a large offset costs no precision.
    fn move_into_frame(&self, rows: &Rows, first: usize, batch: &[i32], out: &mut [f32]) {
        let (rows, scale) = (*rows, self.frame.scale);
        let (last_origin, origin) = self.frame.origin.split_last().expect("rows have columns");
        let chunks_per_row = self.frame.n_cols.next_multiple_of(LANES) / WIDE;
        let out = out.as_chunks_mut::<WIDE>().0;
        let distance = match is_beyond_cache(rows.n_bytes()) {
            true => (1024 / rows.n_cols()).clamp(1, 32),
            false => rows.n_rows(),
        };
        with_cells!(rows.values(), cells => dispatch!(self.isa, simd => {
            for (lane, &pick) in batch.iter().enumerate() {
                let row = rows.row(cells, first + pick as usize);
                if first + pick as usize + distance < rows.n_rows() {
                    prefetch(rows.row(cells, first + pick as usize + distance).cells());
                }
                let out = &mut out[lane * chunks_per_row..][..=origin.len()];
                for ((cells, origin), out) in row.body().iter().zip(origin).zip(&mut *out) {
                    *out = narrow(row.load(simd, cells), origin, scale);
                }
                out[origin.len()] = narrow(row.tail(simd), last_origin, scale);
            }
        }));
    }
}

/// A field of a packed row's header.
#[inline(always)]
pub(crate) fn header(row: &[i32], field: usize) -> f32 {
    f32::from_bits(row[field] as u32)
}

#[inline(always)]
fn narrow<S: Simd>(values: f64x8<S>, origin: &[f64; WIDE], scale: f64) -> [f32; WIDE] {
    let framed = (values - f64x8::load_array_ref(values.simd, origin)) * scale;
    let (low, high) = framed.split();
    low.narrow(high).to_array()
}
