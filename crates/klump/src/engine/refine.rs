//! Direct passes for clusters that are tiny beside their distance from the origin, where running
//! sums have too few digits.

use super::{Clusters, Lloyd};
use crate::Result;

/// With an error below this share of the sum of squares, the rounding of the means is part of it.
pub(crate) const ROUNDED_MEANS: f64 = 1e-20;

impl Lloyd<'_> {
    pub(super) fn measure_errors(&self, clusters: &mut Clusters) -> Result<()> {
        let Clusters { means, errors, .. } = clusters;
        errors.fill(0.0);
        self.for_each_distance(means, |_, label, distance| errors[label as usize] += distance)
    }

    /// Adds to each mean the mean of its rows' gaps from it. Returns whether that was needed.
    pub(super) fn refine_means(&self, clusters: &mut Clusters, squares: f64) -> bool {
        if clusters.error() == 0.0 || clusters.error() >= ROUNDED_MEANS * squares {
            return false;
        }
        let (points, n_cols) = (&self.data.points, self.data.points.n_cols());
        let (mut gaps, mut values) = (vec![(0.0, 0.0); clusters.means.len()], Vec::new());
        for (row, label) in self.labels().enumerate() {
            values.clear();
            points.rows.append_row(row, &mut values);
            let start = label as usize * n_cols;
            let cells = gaps[start..].iter_mut().zip(&clusters.means[start..]);
            for (value, ((sum, spread), mean)) in values.iter().zip(cells) {
                let gap = points.weight(row) * (value - mean);
                (*sum, *spread) = (*sum + gap, *spread + gap.abs());
            }
        }
        for (cell, (mean, (sum, spread))) in clusters.means.iter_mut().zip(gaps).enumerate() {
            // A smaller correction would be this pass's own rounding.
            if sum.abs() > 1e-9 * spread {
                *mean += sum / clusters.weights[cell / n_cols];
            }
        }
        true
    }
}
