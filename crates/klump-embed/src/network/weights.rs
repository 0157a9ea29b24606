//! The tensors of a safetensors file, by name and shape.

use std::ops::Range;

use half::{bf16, f16};
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

/// The file stays whole in memory, since most of it is the table of tokens, which is only looked up.
pub(super) struct Weights {
    bytes: Vec<u8>,
    /// Where the tensors start, after the header.
    start: usize,
    metadata: Metadata,
}

/// Where a matrix lies in the file.
pub(super) struct Table {
    pub n_rows: usize,
    row_bytes: usize,
    start: usize,
    dtype: Dtype,
}

impl Weights {
    pub fn new(bytes: Vec<u8>) -> Result<Self, String> {
        let (header, metadata) =
            SafeTensors::read_metadata(&bytes).map_err(|cause| cause.to_string())?;
        Ok(Self { bytes, start: size_of::<u64>() + header, metadata })
    }

    /// A tensor whose last axis has this `width`, and that has at least `n_rows`.
    pub fn table(&self, name: &str, n_rows: usize, width: usize) -> Result<Table, String> {
        let tensor =
            self.metadata.info(name).or_else(|| self.metadata.info(&format!("bert.{name}")));
        let tensor = tensor.ok_or_else(|| format!("{name} is missing"))?;
        if !matches!(tensor.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(format!("{name} is of type {}", tensor.dtype));
        }
        let ((start, end), dtype) = (tensor.data_offsets, tensor.dtype);
        let row_bytes = width * dtype.bitsize() / 8;
        let table = Table {
            n_rows: (end - start) / row_bytes,
            row_bytes,
            start: self.start + start,
            dtype,
        };
        if tensor.shape.last() != Some(&width) || table.n_rows < n_rows {
            return Err(format!("{name} has the shape {:?}, unlike in config.json", tensor.shape));
        }
        Ok(table)
    }

    /// Appends some rows of a table to `out`.
    pub fn read(&self, table: &Table, rows: Range<usize>, out: &mut Vec<f32>) {
        let bytes =
            &self.bytes[table.start..][rows.start * table.row_bytes..rows.end * table.row_bytes];
        let halves = bytes.as_chunks().0.iter().copied();
        match table.dtype {
            Dtype::F16 => out.extend(halves.map(|half| f16::from_le_bytes(half).to_f32())),
            Dtype::BF16 => out.extend(halves.map(|half| bf16::from_le_bytes(half).to_f32())),
            _ => out.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)),
        }
    }

    /// A copy of a tensor.
    pub fn values(&self, name: &str, n_rows: usize, width: usize) -> Result<Vec<f32>, String> {
        let mut values = Vec::new();
        self.read(&self.table(name, n_rows, width)?, 0..n_rows, &mut values);
        // Rounding would hide these.
        let is_finite = values.iter().fold(true, |all, value| all & value.is_finite());
        is_finite.then_some(values).ok_or_else(|| format!("{name} is not finite"))
    }
}
