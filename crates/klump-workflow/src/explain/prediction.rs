//! What there is to say about the labels of a new table.

use klump_table::{Findings, Table, Unseen, Variable};
use serde::Serialize;

use super::shares;
use super::totals::Totals;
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
    /// Their shares of the rows that have a cluster.
    pub shares: Vec<f64>,
    /// The same in training, if the model knows them.
    pub training_shares: Option<Vec<f64>>,
    /// The name of each, if the model keeps names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The terms that name each, if the fit had text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<Vec<String>>,
    /// The sum of squared distances to the centres, if the model has any.
    pub inertia: Option<f64>,
    /// The usable rows that the model leaves out as noise.
    pub n_noise: usize,
    /// The rows that could not be used, and so have no cluster.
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
    /// `table` and its `variables` may be a sample of the rows that `totals` count.
    pub(crate) fn summarise(
        &self,
        totals: Totals,
        table: &Table,
        variables: &[Variable],
        truth: Option<&str>,
    ) -> Result<PredictionSummary> {
        let Totals {
            n_rows, sizes, inertia, n_noise, n_outliers, unlabelled, census, pairs, ..
        } = totals;
        let Findings { mut unseen, drifted, mut warnings } =
            census.findings(&self.preparation.encoding, table, variables)?;
        warnings.extend(
            census
                .scarce(&self.preparation.encoding, table, variables)
                .into_iter()
                .chain(unlabelled.warnings(table)),
        );
        let n_placed: usize = sizes.iter().sum();
        let shares: Vec<f64> =
            sizes.iter().map(|&size| size as f64 / n_placed.max(1) as f64).collect();
        let training = self.training_shares();
        let change =
            training.as_ref().and_then(|before| shares::warning(before, &shares, n_placed));
        warnings.extend(change.map(|change| table.error(change).to_string()));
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
            shares,
            training_shares: training.map(|training| training.shares),
            names: self.preparation.names.iter().flat_map(|names| names.all()).collect(),
            topics: self.topics().to_vec(),
            inertia,
            n_noise,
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
