//! The distance from each row of a table to every centre.

use klump::Run;
use klump_table::Table;

use crate::error::on_pool;
use crate::{Pipeline, PredictionSummary, Result};

impl Pipeline {
    /// The distances in prepared units, row-major, with what [`predict`](Self::predict) would say
    /// of the table. A missing cell takes its value from the row's own centre, and a row without
    /// a cluster has NaN.
    pub fn transform(
        &self,
        table: &Table,
        na: &[String],
        run: &Run,
    ) -> Result<(Vec<f64>, PredictionSummary)> {
        on_pool(run, || {
            let (model, encoder) = (&self.file.model, self.encoder(na));
            let mut encoded = encoder.encode(table, run)?;
            // Labelling also fills the missing cells.
            let totals = self.label(table, &encoder, &mut encoded, None, run)?.totals;
            let (features, width) = (&encoded.features, model.n_clusters());
            let mut distances = vec![f64::NAN; table.n_rows() * width];
            let packed = &mut distances[..features.n_rows() * width];
            model.transform_into(&features.data()?, packed, run)?;
            for row in (0..features.n_rows()).rev() {
                let (from, to) = (row * width, features.table_row(row) * width);
                if from != to {
                    distances.copy_within(from..from + width, to);
                    distances[from..from + width].fill(f64::NAN);
                }
            }
            Ok((distances, self.summarise(totals, table, &encoded.variables, None)?))
        })
    }
}
