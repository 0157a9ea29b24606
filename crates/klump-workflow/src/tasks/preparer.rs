//! The preparation of a table by itself, for the methods of other libraries.

use klump::{Algorithm, KMeans, ModelFile, Run, for_caller};
use klump_table::spelling::quoted;
use klump_table::stats::spread;
use klump_table::{Census, Table};

use crate::error::on_pool;
use crate::pipeline::Preparation;
use crate::prepare::{Encoded, PreparedTable};
use crate::{Disclosure, FitOptions, Pipeline, Result};

/// Gaps are filled from this many centres. Unlike donor rows, they are small to keep.
const DONOR_CENTERS: usize = 32;
const ROWS_PER_CENTER: usize = 10;
const SAMPLE_ROWS: usize = 8192;

impl Pipeline {
    /// Learns a table's preparation, with centres that serve only to fill gaps. Also returns its warnings.
    pub fn preparing(
        table: &Table,
        options: &FitOptions,
        run: &Run,
    ) -> Result<(Self, Vec<String>)> {
        on_pool(run, || {
            let table = options.view_of(table);
            let prepared = PreparedTable::new(&table, options, None, run)?;
            if let Some(text) = &prepared.text {
                let column = quoted(&text.encoding.columns[0]);
                let remedy = for_caller("leave it out with `ignore`, or give it to klump.text");
                return Err(table.error(format!("{column} holds free text; {remedy}")).into());
            }
            let features = prepared.features()?;
            let sample = features.select(&Vec::from_iter(spread(features.n_rows(), SAMPLE_ROWS)));
            let kmeans = KMeans::new((sample.n_rows() / ROWS_PER_CENTER).clamp(1, DONOR_CENTERS));
            let fit = kmeans.fit_with(&sample.data()?, run);
            let fit =
                fit.map_err(|error| sample.locate_error(error.into(), &table, &prepared.encoding))?;
            let preparation = Preparation::of(prepared.encoding.clone());
            let pipeline = Self::new(ModelFile::new("kmeans", kmeans.params(), &fit), preparation);
            let mut warnings = prepared.roles.warnings.clone();
            prepared.disclosed()?.screen(&table, &mut [], &mut [], &mut warnings);
            Ok((pipeline, warnings))
        })
    }

    /// A name for each dimension of the prepared rows without any text.
    pub fn dimensions(&self) -> Vec<String> {
        self.preparation.encoding.dimension_names()
    }

    /// The prepared rows without any text, row-major. A gap takes its value from the nearest centre,
    /// and a row with nothing is the mean of the fitted rows. Also returns the warnings.
    pub fn prepare(&self, table: &Table, run: &Run) -> Result<(Vec<f64>, Vec<String>)> {
        on_pool(run, || {
            let (model, encoding) = (&self.file.model, &self.preparation.encoding);
            let Encoded { mut features, variables, .. } = self.encoder(&[]).encode(table, run)?;
            let (width, census) = (encoding.width(), Census::of(encoding, table, &variables));
            let mut warnings = census.findings(encoding, table, &variables)?.warnings;
            let disclosed = Disclosure::default().decide(table, &variables)?;
            disclosed.screen(table, &mut [], &mut [], &mut warnings);

            features.fill_from_centers(model);
            let sizes = self.file.training.as_ref().map_or(&[][..], |training| &training.sizes);
            let (mut mean, total) = (vec![0.0; width], sizes.iter().sum::<usize>().max(1) as f64);
            for (center, &size) in model.centers().chunks(model.n_cols()).zip(sizes) {
                mean.iter_mut().zip(center).for_each(|(sum, x)| *sum += x * size as f64 / total);
            }
            let mut rows = mean.repeat(table.n_rows());
            for row in 0..if width > 0 { features.n_rows() } else { 0 } {
                features
                    .matrix
                    .copy_row(row, &mut rows[features.table_row(row) * width..][..width]);
            }
            Ok((rows, warnings))
        })
    }
}
