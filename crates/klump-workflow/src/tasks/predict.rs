//! Labelling a new table with a saved pipeline.

use klump::Run;
use klump_table::Table;

use crate::error::on_pool;
use crate::explain::totals::Outcome;
use crate::{Pipeline, Prediction, Result};

impl Pipeline {
    /// Labels each row of `table`. `na` adds spellings of a missing value to those of the fit,
    /// and `truth` names a column of known classes to score against.
    pub fn predict(
        &self,
        table: &Table,
        na: &[String],
        truth: Option<&str>,
        run: &Run,
    ) -> Result<Prediction> {
        on_pool(run, || {
            run.report("labelling", 0, 1, None);
            let encoder = self.encoder(na);
            let mut encoded = encoder.encode(table, run)?;
            let Outcome { rows, totals, .. } =
                self.label(table, &encoder, &mut encoded, truth, run)?;
            Ok(Prediction {
                rows,
                summary: self.summarise(totals, table, &encoded.variables, truth)?,
            })
        })
    }
}
