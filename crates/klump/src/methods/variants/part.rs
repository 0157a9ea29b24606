//! Some of the rows, which k-means can split into further parts.

use crate::sample::Sample;
use crate::{Algorithm, Data, Effort, Fit, KMeans, Result, Run, Stop};

/// A cluster of rows of positive weight.
#[derive(Clone, Default)]
pub(super) struct Part {
    rows: Vec<u32>,
    /// Empty if the rows have no weights.
    weights: Vec<f64>,
    pub center: Vec<f64>,
    pub weight: f64,
    /// The weighted sum of squared distances to the centre.
    pub inertia: f64,
    /// Whether the fit that made it ran out of iterations.
    pub is_unfinished: bool,
}

impl Part {
    /// Some rows and their weights, which have no centre yet.
    pub fn of(rows: impl Iterator<Item = usize>, weights: Option<&[f64]>) -> Self {
        let mut part = Self::default();
        for (at, row) in rows.enumerate() {
            part.push(row as u32, weights.map(|weights| weights[at]), 0.0);
        }
        part
    }

    pub fn whole(data: &Data) -> Self {
        Self::of(0..data.n_rows(), data.weights)
    }

    fn push(&mut self, row: u32, weight: Option<f64>, squared_distance: f64) {
        if weight != Some(0.0) {
            self.rows.push(row);
            self.weights.extend(weight);
            self.weight += weight.unwrap_or(1.0);
            self.inertia += weight.unwrap_or(1.0) * squared_distance;
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The root of the mean squared distance to the centre.
    pub fn radius(&self) -> f64 {
        (self.inertia / self.weight).sqrt()
    }

    /// The clusters that `kmeans` finds in it. They are fewer than it asks for if too few rows differ.
    pub fn split(&self, kmeans: KMeans, data: &Data, run: &Run) -> Result<Vec<Self>> {
        let kmeans = KMeans { n_clusters: kmeans.n_clusters.min(self.len()), ..kmeans };
        // Scaled so that even a part of very light rows may be fitted.
        let shares = Vec::from_iter(self.weights.iter().map(|weight| weight / self.weight));
        let sample = Sample::new(self.rows.clone(), (!shares.is_empty()).then_some(shares));
        let (fit, distances) = sample.with_data(data, |own| {
            let fit = kmeans.fit_with(own, &run.unobserved())?;
            let distances = fit.model.squared_distances_to_own(own, &fit.labels, run)?;
            Ok((fit, distances))
        })?;
        let empty = |(cluster, &size): (usize, &usize)| Self {
            rows: Vec::with_capacity(size),
            center: fit.model.center(cluster).to_vec(),
            is_unfinished: fit.stop == Stop::MaxIter,
            ..Self::default()
        };
        let mut parts = Vec::from_iter(fit.sizes.iter().enumerate().map(empty));
        for (at, (&label, distance)) in fit.labels.iter().zip(distances).enumerate() {
            parts[label as usize].push(self.rows[at], self.weights.get(at).copied(), distance);
        }
        parts.retain(|part| part.len() > 0);
        Ok(parts)
    }
}

/// k-means for a start, which need not be the best.
pub(super) fn quick(n_clusters: usize) -> KMeans {
    KMeans { effort: Effort::Fast, ..KMeans::new(n_clusters) }
}

/// Plain Lloyd from row-major `centers`, which are repeated if they are too few. Its warnings are
/// left to the method that calls it.
pub(super) fn lloyd(kmeans: KMeans, centers: &[f64], data: &Data, run: &Run) -> Result<Fit> {
    let all = centers.iter().copied().cycle().take(kmeans.n_clusters * data.n_cols());
    let fit = KMeans { initial_centers: Some(all.collect()), ..kmeans }.fit_with(data, run)?;
    Ok(Fit { warnings: Vec::new(), ..fit })
}
