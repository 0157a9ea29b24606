//! Fitting and predicting from a file, within the run's memory.
//!
//! A file that fits is read whole. A larger one is read in blocks, and each block is a table that
//! goes through the same encoding, labelling and writing. A fit takes these passes:
//!
//! 1. The survey draws a sample, on which the columns are decided and the method is run.
//! 2. [`refine`](crate::fit::refine) summarises all rows, and moves the centres of k-means to their means, once or more.
//! 3. [`label`] labels all rows, and counts what the summary reports.

mod fit;
mod label;

use std::path::Path;

use klump::Run;
use klump_table::{DataSet, Keep, ReadOptions, Source, Table, Transform};

use crate::embedding::Embedding;
use crate::error::on_pool;
use crate::files::{self, Pass};
use crate::prepare::PreparedTable;
use crate::{Clustering, Error, FitOptions, K, Labelled, Pipeline, PredictionSummary, Result};

/// Clusters the table in some files, folders or patterns. `deliver` gets the pass that labels the rows, to write or collect them; the
/// result's own `rows` are empty.
pub fn fit_file(
    paths: &[impl AsRef<Path>],
    reading: &ReadOptions,
    options: &FitOptions,
    deliver: impl FnOnce(Pass) -> Result<()> + Send,
    run: &Run,
) -> Result<Clustering> {
    let input = &DataSet::find(paths, reading.format)?;
    on_pool(run, || {
        // Known beforehand, since preparing a table embeds it, which is too slow to be done in vain.
        let width = options.terms.embed.as_deref().map(|model| Embedding::width_of(model, run));
        let vector_bytes = width.transpose()?.map_or(0, embedded_bytes);
        if let Some(table) = read_if_small(input, reading, run)?
            && (vector_bytes == 0 || input.is_documents() || fits(&table, vector_bytes, run))
        {
            reading.keep.columns(&table, None)?;
            let view = options.view_of(&table);
            let prepared = PreparedTable::new(&view, options, None, run)?;
            let has_gaps = prepared.roles.variables.iter().any(|variable| variable.n_missing > 0);
            let n_clusters = if let Some(K::Exactly(k)) = options.k { k } else { 0 };
            let row_bytes = working_bytes(&prepared.encoding, has_gaps) + n_clusters / 2;
            if input.is_documents() || fits(&view, row_bytes, run) {
                let mut clustering = prepared.cluster()?;
                let rows = std::mem::take(&mut clustering.rows);
                return deliver_whole(deliver, &table, &clustering.pipeline, rows)
                    .map(|()| clustering);
            }
        }
        let source = Source::open(input, reading, run.memory())?;
        fit::fit(source, &reading.keep, options, vector_bytes, deliver, run)
    })
}

impl Pipeline {
    /// Like [`predict`](Self::predict), for a file of any size. `deliver` gets the pass that labels the rows.
    pub fn predict_file(
        &self,
        paths: &[impl AsRef<Path>],
        reading: &ReadOptions,
        na: &[String],
        truth: Option<&str>,
        deliver: impl FnOnce(Pass) -> Result<()> + Send,
        run: &Run,
    ) -> Result<PredictionSummary> {
        let input = &DataSet::find(paths, reading.format)?;
        on_pool(run, || {
            let row_bytes = self.encoder(na).row_bytes();
            if let Some(table) = read_if_small(input, reading, run)?
                && (input.is_documents() || fits(&table, row_bytes, run))
            {
                reading.keep.columns(&table, None)?;
                let prediction = self.predict(&table, na, truth, run)?;
                return deliver_whole(deliver, &table, self, prediction.rows)
                    .map(|()| prediction.summary);
            }
            if self.limits.is_some() {
                let remedy = klump::for_caller("drop `keep_limits`, or allow more with `memory`");
                let problem = format!(
                    "the rows do not fit in memory, and size limits need them all at once; {remedy}"
                );
                return Err(klump_table::Error::new(problem).into());
            }
            let keeps_types =
                reading.keeps_types && (reading.keep != Keep::Id || self.id().is_some());
            let source =
                Source::open(input, &ReadOptions { keeps_types, ..reading.clone() }, run.memory())?;
            label::predict(self, source, &reading.keep, na, truth, deliver, run)
        })
    }
}

fn read_if_small(input: &DataSet, reading: &ReadOptions, run: &Run) -> Result<Option<Table>> {
    match files::read_found(input, reading, run) {
        Err(Error::Table(error)) if error.is_too_large() => Ok(None),
        table => table.map(Some),
    }
}

/// About how much memory the work on one row takes, beside its cells.
fn working_bytes(encoding: &klump_table::Encoding, has_gaps: bool) -> usize {
    /// Labels, distances and bounds.
    const ROW_BYTES: usize = 100;
    let is_shared = match &encoding.features[..] {
        [only] => {
            matches!(&only.transform, Transform::Vector { width: 33.., scales, .. } if scales.is_empty())
        }
        _ => false,
    };
    // The encoded rows, their packed copy, and a second filling of their gaps.
    let cell_bytes = if is_shared { 4 } else { 12 } + if has_gaps { 8 } else { 0 };
    ROW_BYTES + cell_bytes * encoding.width()
}

/// The same for a vector from an embedding model: itself, its packed copy, and its copy in `f64`
/// beside other columns.
fn embedded_bytes(width: usize) -> usize {
    16 * width
}

/// A quarter of the memory is left for the program itself and for what the estimate misses.
fn fits(table: &Table, row_bytes: usize, run: &Run) -> bool {
    table.bytes() + table.n_rows().saturating_mul(row_bytes) <= run.memory() / 4 * 3
}

fn deliver_whole(
    deliver: impl FnOnce(Pass) -> Result<()>,
    table: &Table,
    pipeline: &Pipeline,
    rows: Labelled,
) -> Result<()> {
    deliver(Box::new(|sink| sink(table, pipeline.id(), rows)))
}
