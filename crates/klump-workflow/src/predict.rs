//! Labelling a new table with a saved pipeline.

use klump::Run;
use klump_table::{Findings, Table, Unseen, Variable};
use serde::Serialize;

use crate::error::on_pool;
use crate::labelling::{Outcome, Totals};
use crate::{Labelled, Pipeline, Result, Scores};

/// The labels of a new table, and what was noticed about it.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// The outcome for each row.
    pub rows: Labelled,
    /// The totals and warnings.
    pub summary: PredictionSummary,
}

/// What `klump predict --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PredictionSummary {
    /// The table's name.
    pub source: String,
    /// Its rows.
    pub n_rows: usize,
    /// The model's clusters.
    pub n_clusters: usize,
    /// The rows in each.
    pub sizes: Vec<usize>,
    /// The terms that name each, if the fit had text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<Vec<String>>,
    /// The sum of squared distances to the centres.
    pub inertia: f64,
    /// The rows without a cluster.
    pub n_unlabelled: usize,
    /// Of those, the rows that were skipped as bad.
    pub n_bad_rows: usize,
    /// The rows far from their cluster, if the model knows how far that is.
    pub n_outliers: Option<usize>,
    /// Agreement with the column of known classes, if one was named.
    pub scores: Option<Scores>,
    /// Categories that the training data lacked.
    pub unseen: Vec<Unseen>,
    /// Columns whose values have moved far from the training data.
    pub drifted: Vec<String>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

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

    /// `table` and its `variables` may be a sample of the rows that `totals` count.
    pub(crate) fn summarise(
        &self,
        totals: Totals,
        table: &Table,
        variables: &[Variable],
        truth: Option<&str>,
    ) -> Result<PredictionSummary> {
        let Totals { n_rows, sizes, inertia, n_outliers, unlabelled, census, pairs, .. } = totals;
        let Findings { mut unseen, drifted, mut warnings } =
            census.findings(&self.preparation.encoding, table, variables)?;
        warnings.extend(
            census
                .scarce(&self.preparation.encoding, table, variables)
                .into_iter()
                .chain(unlabelled.warnings(table)),
        );
        let disclosed = crate::Disclosure::default().decide(table, variables)?;
        disclosed.screen(table, &mut [], &mut [], &mut warnings);
        for level in unseen.iter_mut().filter(|level| disclosed.hidden.contains(&level.column)) {
            level.value = klump_text::personal::MASK.to_owned();
        }
        Ok(PredictionSummary {
            source: table.name().to_owned(),
            n_rows,
            n_clusters: sizes.len(),
            sizes,
            topics: self.topics().to_vec(),
            inertia,
            n_unlabelled: unlabelled.count(),
            n_bad_rows: unlabelled.bad.count,
            n_outliers,
            scores: pairs.scores(table, truth)?,
            unseen,
            drifted,
            notes: table.notes().to_vec(),
            warnings,
        })
    }
}
