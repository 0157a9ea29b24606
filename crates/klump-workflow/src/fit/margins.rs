//! For each row, the cluster that it would join next, and by how much its own is ahead.

use klump::{Metric, Model, Run};

use crate::prepare::features::Features;
use crate::prepare::{check_has_centers, check_is_soft};
use crate::{Labelled, NO_CLUSTER, Pipeline, Result};

/// The distances that are held at a time.
const BATCH_CELLS: usize = 1 << 22;
/// What a row without a cluster or without a rival gets.
const UNKNOWN: (i32, f64) = (NO_CLUSTER, f64::NAN);

impl Pipeline {
    /// The same pipeline, whose [`Labelled`] rows have margins too.
    pub fn with_margins(self) -> Result<Self> {
        check_has_centers(self.file.model.has_centers(), &self.file.method)?;
        Ok(Self { gives_margins: true, ..self })
    }

    /// Adds the runners-up and margins of `features`, if they are wanted, to their `rows`.
    pub(crate) fn add_margins(
        &self,
        rows: &mut Labelled,
        features: &Features,
        run: &Run,
    ) -> Result<()> {
        if !self.gives_margins {
            return Ok(());
        }
        let (model, labels) = (&self.file.model, rows.clusters_of(features));
        check_has_centers(model.has_centers(), &self.file.method)?;
        let is_soft = check_is_soft(&self.file.method).is_ok() || model.mixture().is_ok();
        let margins = match is_soft && model.predicts() {
            true => by_membership(&self.memberships(features, run)?, &labels, model.n_clusters()),
            false => by_distance(model, features, &labels, run)?,
        };
        rows.margins = Some(features.spread_out(margins, UNKNOWN).into_iter().unzip());
        Ok(())
    }
}

/// The row's own membership, less the highest other.
fn by_membership(memberships: &[f64], labels: &[u32], n_clusters: usize) -> Vec<(i32, f64)> {
    let margin = |(row, &label): (&[f64], &u32)| {
        let others = (0..n_clusters).filter(|&cluster| cluster != label as usize);
        let next = others.min_by(|&a, &b| row[b].total_cmp(&row[a]))?;
        Some((next as i32, row.get(label as usize)? - row[next]))
    };
    memberships.chunks(n_clusters).zip(labels).map(|row| margin(row).unwrap_or(UNKNOWN)).collect()
}

/// How much nearer the row's own cluster is than the next, as a share of the larger distance. A
/// cluster is as near as its centre or, if rows are labelled by prototypes, as the nearest of those.
fn by_distance(
    model: &Model,
    features: &Features,
    labels: &[u32],
    run: &Run,
) -> Result<Vec<(i32, f64)>> {
    let (details, own_centers) = (model.details(), Vec::from_iter(0..model.n_clusters() as u32));
    let (targets, owners) = match (details.reals("prototypes"), details.indices("prototype_labels"))
    {
        (Ok(cells), Ok(owners)) if cells.len() == owners.len() * model.n_cols() => {
            (&Model::new(cells.to_vec(), model.n_cols(), model.metric())?, owners)
        }
        _ => (model, &own_centers[..]),
    };
    let skips_gaps = targets.is_nearest_center() && targets.metric() == Metric::Euclidean;
    let (len, mut margins) = ((BATCH_CELLS / owners.len().max(model.n_cols())).max(1), Vec::new());
    for first in (0..labels.len()).step_by(len) {
        let batch =
            features.select(&Vec::from_iter(first..labels.len().min(first + len))).unweighted();
        let mut distances = targets.transform(&batch.data()?, run)?;
        // A gap was filled from the row's own centre, and would feign a wide margin.
        for gap in batch.gaps.iter().filter(|_| skips_gaps) {
            for (target, distance) in
                distances[gap.row * owners.len()..][..owners.len()].iter_mut().enumerate()
            {
                let square = |at: usize| {
                    (batch.matrix.get(gap.row, at) - targets.center(target)[at]).powi(2)
                };
                let unseen: f64 = batch.spans[gap.feature].clone().map(square).sum();
                *distance = (distance.powi(2) - unseen).max(0.0).sqrt();
            }
        }
        let tie = if batch.gaps.is_empty() { 0.0 } else { 1e-7 };
        if let Ok(prices) = details.reals("prices") {
            let least = prices.iter().copied().fold(f64::INFINITY, f64::min);
            let cells = distances.iter_mut().zip(prices.iter().cycle());
            cells.for_each(|(cell, price)| *cell = (cell.powi(2) + price - least).sqrt());
        }
        let margin = |(row, &label): (&[f64], &u32)| {
            let nearest = |is_own: bool| {
                let all = row.iter().zip(owners).filter(|one| (*one.1 == label) == is_own);
                all.min_by(|a, b| a.0.total_cmp(b.0))
            };
            let ((&own, _), (&next, &cluster)) = nearest(true).zip(nearest(false))?;
            // What the gaps took off leaves rounding, which can part two centres that are equally near.
            let lead = if next - own > tie { (next - own) / next } else { 0.0 };
            Some((cluster as i32, lead))
        };
        let rows = distances.chunks(owners.len()).zip(&labels[first..]);
        margins.extend(rows.map(|row| margin(row).unwrap_or(UNKNOWN)));
    }
    Ok(margins)
}
