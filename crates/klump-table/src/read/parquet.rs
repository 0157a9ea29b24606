//! Parquet, through Arrow batches. Groups of columns are decoded in parallel, a page at a time, so
//! the size of a row group does not matter.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use klump::for_caller;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use super::source::Parts;
use super::{ReadOptions, damaged, guarded, int96, ml_vectors};
use crate::spelling::name_key;
use crate::{Error, Result, Table, limits};

const KIND: &str = "Parquet file";
const BATCH_ROWS: usize = 1 << 16;
/// Each group of columns holds an open file.
const MAX_GROUPS: usize = 32;
/// The size at which the common writers end a page.
const PAGE_BYTES: u64 = 1 << 20;

pub(super) struct Reader<F> {
    /// Clones of a file share their position, so each thread needs its own.
    reopen: F,
    metadata: ArrowReaderMetadata,
}

impl<R: ChunkReader + 'static, F: Fn() -> Result<R>> Reader<F> {
    pub fn open(reopen: F) -> Result<Self> {
        let source = reopen()?;
        let load = || {
            ArrowReaderMetadata::load(&source, Default::default()).and_then(int96::in_microseconds)
        };
        let unreadable = |error: parquet::errors::ParquetError| {
            if error.to_string().contains("bit width of 128") {
                let problem = "it has a column of 128-bit integers, which only polars reads";
                return Error::new(format!("{problem}; cast it to Int64 or Decimal"));
            }
            damaged(KIND, error)
        };
        let metadata = guarded(KIND, || load().map_err(unreadable))?;
        let reader = Self { reopen, metadata };
        limits::check_shape(0, reader.metadata.parquet_schema().num_columns())?;
        if reader.total(ColumnChunkMetaData::uncompressed_size)
            > limits::unpack_allowance(source.len())
        {
            let remedy = "if that is expected, save it uncompressed";
            return Err(Error::new(limits::unpacks_too_far(remedy)));
        }
        let is_unsupported = |chunk: &ColumnChunkMetaData| {
            matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)
        };
        if reader.chunks().any(is_unsupported) {
            return Err(Error::new(
                "Brotli and LZO are not supported; save it with snappy, zstd, lz4 or gzip",
            ));
        }
        Ok(reader)
    }

    fn chunks(&self) -> impl Iterator<Item = &ColumnChunkMetaData> {
        self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns())
    }

    fn total(&self, size: impl Fn(&ColumnChunkMetaData) -> i64) -> u64 {
        self.chunks().fold(0, |sum, chunk| sum.saturating_add(size(chunk) as u64))
    }

    /// About how much memory the table takes, as batches and as cells.
    fn bytes(&self) -> u64 {
        self.total(|chunk| {
            let (values, width) = (chunk.num_values(), self.sparse_width(chunk).unwrap_or(0));
            let text = chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size());
            match chunk.column_type() {
                // Once as lists, and once as a matrix.
                _ if width > 0 => values.saturating_mul(16 * width),
                parquet::basic::Type::BYTE_ARRAY => {
                    values.saturating_mul(28).saturating_add(text.saturating_mul(2))
                }
                parquet::basic::Type::FLOAT if chunk.column_descr().max_rep_level() > 0 => {
                    values.saturating_mul(8)
                }
                _ => values.saturating_mul(16),
            }
        })
    }

    /// The length of the longest sparse vector, if the chunk holds the sizes of Spark's vectors.
    fn sparse_width(&self, chunk: &ColumnChunkMetaData) -> Option<i64> {
        let [root, leaf] = chunk.column_path().parts() else { return None };
        let Statistics::Int32(sizes) = chunk.statistics().filter(|_| leaf == "size")? else {
            return None;
        };
        let field = self.metadata.schema().field_with_name(root).ok()?;
        ml_vectors::is_vector(field.data_type()).then_some(i64::from(*sizes.max_opt()?))
    }

    pub fn read(self, options: &ReadOptions) -> Result<Table> {
        options.check_size(self.bytes())?;
        limits::check_shape(self.total(ColumnChunkMetaData::num_values), 1)?;
        let schema = self.metadata.schema();
        let fields: Vec<usize> = (0..schema.fields().len()).collect();
        let batches =
            self.batches(&fields, BATCH_ROWS)?.map(|batch| options.check_stop().and(batch));
        let batches: Vec<_> = batches.collect::<Result<_>>()?;
        guarded(KIND, || Table::from_batches("", schema, &batches))
    }

    /// The blocks, with at least the `wanted` columns, and the number of rows.
    pub fn parts(
        self,
        block_bytes: usize,
        wanted: Option<&[String]>,
        memory: usize,
    ) -> Result<(Parts<'static>, usize)> {
        self.check_pages(memory)?;
        let n_rows = self.metadata.metadata().file_metadata().num_rows().max(0) as usize;
        let row_bytes = self.bytes() as usize / n_rows.max(1);
        let batch_rows = (2 * block_bytes / row_bytes.max(1)).clamp(16, BATCH_ROWS);
        let batches = self.batches(&self.fields(wanted), batch_rows)?;
        Ok((super::arrow::parts(KIND, batches), n_rows))
    }

    /// A page of every column is held at once, however small the blocks are.
    fn check_pages(&self, memory: usize) -> Result<()> {
        let page = |chunk: &ColumnChunkMetaData| (chunk.uncompressed_size() as u64).min(PAGE_BYTES);
        let groups = self.metadata.metadata().row_groups().iter();
        let needed = groups.map(|group| group.columns().iter().map(page).sum()).max().unwrap_or(0);
        if needed <= (memory as u64 / 2).max(64 * PAGE_BYTES) {
            return Ok(());
        }
        Err(Error::new(format!(
            "its columns take about {} MiB to read side by side; {}",
            needed >> 20,
            for_caller(
                "allow twice that with `memory`, or save it with smaller row groups or as .npy"
            )
        )))
    }

    /// The fields that hold the `wanted` columns; all, unless each is the name of one.
    fn fields(&self, wanted: Option<&[String]>) -> Vec<usize> {
        let fields = self.metadata.schema().fields();
        let keys: Vec<String> = fields.iter().map(|field| name_key(field.name())).collect();
        let wanted: Vec<String> = wanted.into_iter().flatten().map(|name| name_key(name)).collect();
        let is_choice = !wanted.is_empty() && wanted.iter().all(|key| keys.contains(key));
        (0..keys.len()).filter(|&at| !is_choice || wanted.contains(&keys[at])).collect()
    }

    fn batches(&self, fields: &[usize], batch_rows: usize) -> Result<Batches> {
        let reader = |fields: &[usize]| {
            let mask =
                ProjectionMask::roots(self.metadata.parquet_schema(), fields.iter().copied());
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                (self.reopen)()?,
                self.metadata.clone(),
            );
            let builder = builder.with_projection(mask).with_batch_size(batch_rows);
            guarded(KIND, || builder.build().map_err(|error| damaged(KIND, error)))
        };
        let groups = fields.chunks(fields.len().div_ceil(MAX_GROUPS).max(1));
        let schema =
            self.metadata.schema().project(fields).map_err(|error| damaged(KIND, error))?;
        Ok(Batches {
            readers: groups.map(reader).collect::<Result<_>>()?,
            schema: Arc::new(schema),
        })
    }
}

struct Batches {
    readers: Vec<ParquetRecordBatchReader>,
    schema: Arc<Schema>,
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = || {
            let parts: Result<Vec<_>, _> =
                self.readers.par_iter_mut().filter_map(Iterator::next).collect();
            let parts = parts.map_err(|error| damaged(KIND, error))?;
            let columns = parts.iter().flat_map(RecordBatch::columns).cloned().collect();
            let joined = || RecordBatch::try_new(self.schema.clone(), columns);
            (!parts.is_empty()).then(joined).transpose().map_err(|error| damaged(KIND, error))
        };
        guarded(KIND, next).transpose()
    }
}
