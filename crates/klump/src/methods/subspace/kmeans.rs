//! k-means on standardised columns with learnt weights.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::thresholds::SAMPLE_ROWS;
use super::{Column, learn};
use crate::methods::input::{DenseInput, solver};
use crate::methods::multiview::{LEAST_VARIANCE, ViewSpec, Views};
use crate::result::Choice;
use crate::result::algorithm::conclude;
use crate::select::granularity::{Grain, Granularity};
use crate::select::probe;
use crate::{Cells, Data, Detail, Details, Fit, Result};

/// Soft-subspace k-means: learns how much each column separates groups, and clusters on the
/// weighted columns.
///
/// The columns are standardised first. Those that are unrelated to the groups, or repeat another,
/// get no weight. If no columns show groups, all count.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct SubspaceKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
}

solver!(SubspaceKMeans, "subspace", search = choose);

impl SubspaceKMeans {
    /// The method with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters }
    }

    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let (views, details) = weighted(input, Some(self.n_clusters))?;
        views.fit_k_means(details, input)
    }

    fn choose(&self, ks: Option<&[usize]>, input: &DenseInput) -> Result<Choice> {
        let (views, details) = weighted(input, None)?;
        let choice = views.choose_k(ks, input)?;
        let input = &DenseInput { n_clusters: choice.fit.sizes.len(), ..*input };
        let fit = conclude(&Self::new(input.n_clusters), views.fit_k_means(details, input)?)?;
        Ok(Choice { fit, ..choice })
    }
}

/// The weighted columns, and what the model keeps of them.
fn weighted(input: &DenseInput, n_clusters: Option<usize>) -> Result<(Views, Details)> {
    let (points, n_cols) = (input.points, input.points.n_cols());
    let whole = Views::new(ViewSpec::default(), input)?;
    let drawn = probe::draw(points.len(), points.weights, SAMPLE_ROWS, input.run);
    let rows = points.rows.select(&drawn);
    let scale = |(grain, &variance): (&Grain, &f64)| {
        match grain.n_values() {
            _ if variance < LEAST_VARIANCE => 0.0,
            // Standardising would blow up a rare flag. Its values lie as far apart as two
            // standardised rows do.
            Some(2) => std::f64::consts::SQRT_2 / grain.step,
            _ => variance.sqrt().recip(),
        }
    };
    let mut scales: Vec<f64> =
        Granularity::of(&rows).grains.iter().zip(&whole.variances).map(scale).collect();
    let mut values = rows.gather(0..drawn.len());
    for row in values.chunks_mut(n_cols) {
        (0..n_cols).for_each(|at| row[at] = (row[at] - whole.means[at]) * scales[at]);
    }
    let varying: Vec<Column> = (0..n_cols)
        .filter(|&at| scales[at] > 0.0)
        .map(|at| Column { dimensions: vec![at], filled: Vec::new() })
        .collect();
    let weighting = learn(&Data::new(&values, n_cols)?, &varying, n_clusters, input.run)?;
    let mut weights = vec![0.0; n_cols];
    varying
        .iter()
        .enumerate()
        .for_each(|(at, column)| weights[column.dimensions[0]] = weighting.weight(at));
    scales.iter_mut().zip(&weights).for_each(|(scale, weight)| *scale *= weight.sqrt());
    if varying.is_empty() {
        (scales, weights) = (vec![1.0; n_cols], vec![1.0; n_cols]);
    }
    let total: f64 = weights.iter().sum();
    let shares = weights.iter().map(|weight| weight / total).collect();
    let details = Details::default()
        .with("feature_weights", Detail::list(Cells::Reals(shares)))
        .with("column_scales", Detail::list(Cells::Reals(scales.clone())));
    Ok((whole.with_scales(scales), details))
}
