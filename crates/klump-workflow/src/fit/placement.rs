//! Where each usable row lies: its cluster, its distance from it, and whether that is too far.

use std::borrow::Cow;

use klump::{Assignment, Metric, Model, NOISE, Run, count_labels};
use klump_table::stats::Quantiles;

use crate::prepare::features::Features;
use crate::{Labelled, NO_CLUSTER, Result};

/// The cluster of each row of the features.
#[derive(Clone)]
pub(crate) struct Placement {
    /// Clusters, or [`NOISE`].
    pub labels: Vec<u32>,
    pub sizes: Vec<usize>,
    /// The distance of each row from its centre, if the model has centres.
    pub distances: Option<Vec<f64>>,
    pub metric: Metric,
}

impl Placement {
    /// Labels rows by the model, from which their gaps are filled first.
    pub fn by_model(model: &Model, features: &mut Features, run: &Run) -> Result<Self> {
        features.fill_from_centers(model);
        let Assignment { labels, squared_distances, .. } = model.assign(&features.data()?, run)?;
        Ok(Self::new(model, labels, model.has_centers().then_some(squared_distances)))
    }

    /// Keeps the `labels` that the model's fit gave these rows.
    pub fn as_fitted(
        model: &Model,
        labels: Vec<u32>,
        features: &Features,
        run: &Run,
    ) -> Result<Self> {
        let data = features.data()?;
        let squares =
            model.has_centers().then(|| model.squared_distances_to_own(&data, &labels, run));
        Ok(Self::new(model, labels, squares.transpose()?))
    }

    fn new(model: &Model, labels: Vec<u32>, squares: Option<Vec<f64>>) -> Self {
        let distances = squares.map(|squares| squares.into_iter().map(f64::sqrt).collect());
        Self {
            sizes: count_labels(&labels, model.n_clusters()),
            labels,
            distances,
            metric: model.metric(),
        }
    }

    /// The same with distances from the centres, where the default method measured from prototypes.
    pub fn about_centers(
        &self,
        model: &Model,
        features: &Features,
        run: &Run,
    ) -> Result<Cow<'_, Self>> {
        if model.finding().is_none() || model.is_nearest_center() {
            return Ok(Cow::Borrowed(self));
        }
        let centers = Model::new(model.centers().to_vec(), model.n_cols(), model.metric())?;
        Ok(Cow::Owned(Self::as_fitted(&centers, self.labels.clone(), features, run)?))
    }

    pub fn squared_distances(&self) -> Option<Vec<f64>> {
        Some(self.distances.as_ref()?.iter().map(|distance| distance * distance).collect())
    }

    /// Tukey's far fence for each cluster, and at least its 99th percentile. Small clusters have
    /// unsteady quartiles, so none is stricter than the fence of all rows. Empty without distances.
    pub fn outlier_distances(&self) -> Vec<f64> {
        const ENOUGH_FOR_A_PERCENTILE: usize = 200;
        let Some(distances) = &self.distances else { return Vec::new() };
        let fence = |distances: &[f64]| {
            let quantiles = Quantiles::of(distances);
            let top =
                if distances.len() >= ENOUGH_FOR_A_PERCENTILE { quantiles.at(0.99) } else { 0.0 };
            top.max(far_fence(quantiles.at(0.25), quantiles.at(0.75), self.metric))
        };
        let mut by_cluster = vec![Vec::new(); self.sizes.len()];
        for (&label, &distance) in
            self.labels.iter().zip(distances).filter(|(label, _)| **label != NOISE)
        {
            by_cluster[label as usize].push(distance);
        }
        let overall = fence(distances);
        by_cluster.iter().map(|distances| fence(distances).max(overall)).collect()
    }

    /// The outcome for all rows of the table. `has_noise` says whether the method can give any.
    pub fn into_labelled(
        self,
        features: &Features,
        outlier_distances: &[f64],
        has_noise: bool,
    ) -> Labelled {
        let distances = self.distances.unwrap_or_else(|| vec![f64::NAN; self.labels.len()]);
        let outliers = (!outlier_distances.is_empty()).then(|| {
            let is_far = |(row, (&label, &distance)): (usize, (&u32, &f64))| {
                // A row of zeros has no direction, and lies at 1 from every centre.
                let may_be_zero = self.metric == Metric::Cosine && (distance - 1.0).abs() < 1e-6;
                outlier_distances.get(label as usize).is_some_and(|&limit| distance > limit)
                    || (may_be_zero && features.is_zero(row))
            };
            let rows = self.labels.iter().zip(&distances).enumerate();
            let mut outliers = features.spread_out(rows.map(is_far).collect(), false);
            features.capped.iter().for_each(|&row| outliers[row] = true);
            outliers
        });
        let is_noise = self.labels.iter().map(|&label| label == NOISE);
        let noise = has_noise.then(|| features.spread_out(is_noise.collect(), false));
        let labels = self.labels.into_iter().map(|label| label.try_into().unwrap_or(NO_CLUSTER));
        let labels = features.spread_out(labels.collect(), NO_CLUSTER);
        Labelled {
            labels,
            noise,
            distances: features.spread_out(distances, f64::NAN),
            outliers,
            ..Labelled::default()
        }
    }
}

/// Three interquartile ranges above the upper quartile. Unrelated directions are only √2 apart, which
/// that would often pass, so they are fenced by the tangent of their angle, which has no bound.
fn far_fence(lower: f64, upper: f64, metric: Metric) -> f64 {
    let fence = |lower: f64, upper: f64| upper + 3.0 * (upper - lower);
    if metric != Metric::Cosine || upper >= std::f64::consts::SQRT_2 {
        return fence(lower, upper);
    }
    let tangent = |chord: f64| (2.0 * (chord / 2.0).asin()).tan();
    // The way there and back must not round the fence below the quartile.
    (2.0 * (fence(tangent(lower), tangent(upper)).atan() / 2.0).sin()).max(upper)
}
