//! How far each row belongs to each cluster, for a soft method.

use klump::{Data, Model, Run};
use klump_table::Gap;

use crate::prepare::check_is_soft;
use crate::prepare::features::Features;
use crate::{Labelled, Pipeline, Result};

impl Pipeline {
    /// The same pipeline, whose [`Labelled`] rows have memberships too.
    pub fn with_memberships(self) -> Result<Self> {
        check_is_soft(&self.file.method).map(|()| Self { gives_memberships: true, ..self })
    }

    /// Adds the memberships of `features`, if they are wanted, to their `rows`.
    pub(crate) fn add_memberships(
        &self,
        rows: &mut Labelled,
        features: &Features,
        run: &Run,
    ) -> Result<()> {
        if self.gives_memberships {
            let n_clusters = self.file.model.n_clusters();
            let all = self.memberships(features, run)?;
            let column = |cluster| all.chunks(n_clusters).map(|row| row[cluster]).collect();
            rows.memberships = (0..n_clusters)
                .map(|cluster| features.spread_out(column(cluster), f64::NAN))
                .collect();
        }
        Ok(())
    }

    /// Row-major.
    pub(super) fn memberships(&self, features: &Features, run: &Run) -> Result<Vec<f64>> {
        let mut all = self.file.model.memberships(&features.data()?, run)?;
        average_over_gaps(&self.file.model, features, &mut all, run).map(|()| all)
    }
}

/// Replaces the `memberships` of the rows with gaps, whose cells come from their own centre and would
/// feign certainty. They become an average over fillings from every centre, weighted by its chance.
fn average_over_gaps(
    model: &Model,
    features: &Features,
    memberships: &mut [f64],
    run: &Run,
) -> Result<()> {
    /// Bounds the memory of the chances and fillings.
    const BATCH_ROWS: usize = 4096;
    let (n_clusters, width) = (model.n_clusters(), model.n_cols());
    let incomplete: Vec<&[Gap]> = features.gaps.chunk_by(|a, b| a.row == b.row).collect();
    for batch in incomplete.chunks(BATCH_ROWS) {
        let chances: Vec<_> = batch.iter().map(|gaps| chances(model, features, gaps)).collect();
        let place = |gaps: &[Gap]| gaps[0].row * n_clusters..(gaps[0].row + 1) * n_clusters;
        batch.iter().for_each(|gaps| memberships[place(gaps)].fill(0.0));
        for (cluster, center) in model.centers().chunks(width).enumerate() {
            let likely = || batch.iter().zip(&chances).filter(|(_, all)| all[cluster] > 0.0);
            let rows: Vec<f64> =
                likely().flat_map(|(gaps, _)| filled(features, gaps, center)).collect();
            if rows.is_empty() {
                continue;
            }
            let shares = model.memberships(&Data::new(&rows, width)?, run)?;
            for ((gaps, chances), shares) in likely().zip(shares.chunks(n_clusters)) {
                let sums = memberships[place(gaps)].iter_mut().zip(shares);
                sums.for_each(|(sum, share)| *sum += chances[cluster] * share);
            }
        }
    }
    Ok(())
}

/// The row that has `gaps`, with those cells from `center`.
fn filled(features: &Features, gaps: &[Gap], center: &[f64]) -> Vec<f64> {
    let mut row = features.matrix.row(gaps[0].row);
    for span in gaps.iter().map(|gap| &features.spans[gap.feature]) {
        row[span.clone()].copy_from_slice(&center[span.clone()]);
    }
    row
}

/// The chance that the row with `gaps` came from each centre. For a round Gaussian of unknown
/// spread, that falls as the distance to the power of the observed dimensions.
fn chances(model: &Model, features: &Features, gaps: &[Gap]) -> Vec<f64> {
    /// A smaller chance, beside the largest, is not worth its filling.
    const NEGLIGIBLE: f64 = 1e-6;
    let mut is_observed = vec![true; model.n_cols()];
    gaps.iter().for_each(|gap| is_observed[features.spans[gap.feature].clone()].fill(false));
    let observed: Vec<usize> = (0..is_observed.len()).filter(|&at| is_observed[at]).collect();
    let row = features.matrix.row(gaps[0].row);
    let square = |center: &[f64]| {
        observed.iter().map(|&at| (row[at] - center[at]).powi(2)).sum::<f64>() + f64::MIN_POSITIVE
    };
    let mut chances: Vec<f64> = model.centers().chunks(model.n_cols()).map(square).collect();
    let least = chances.iter().copied().fold(f64::INFINITY, f64::min);
    for chance in &mut chances {
        let odds = (least / *chance).powf(observed.len() as f64 / 2.0);
        *chance = if odds < NEGLIGIBLE { 0.0 } else { odds };
    }
    let total: f64 = chances.iter().sum();
    chances.iter_mut().for_each(|chance| *chance /= total);
    chances
}
