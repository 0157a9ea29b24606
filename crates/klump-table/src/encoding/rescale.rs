//! Corrects an encoding that was fitted on a sample, by the moments of all encoded rows.

use super::{Encoding, Gap, Transform};
use crate::{Elements, Matrix, Roles, Scale};

/// The weighted sums of encoded values and of their squares. The values are nearly standard
/// already, so nothing cancels.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    weight: f64,
    sums: Vec<f64>,
    squares: Vec<f64>,
    /// For each feature, the weight of the rows that lack it.
    lacking: Vec<f64>,
}

impl Spread {
    /// The sums of rows from [`Encoding::encode`], whose gaps still hold 0.
    pub fn of(encoding: &Encoding, matrix: &Matrix, gaps: &[Gap], weights: Option<&[f64]>) -> Self {
        // Other types only arise where nothing is scaled.
        let Elements::F64(values) = &matrix.elements else { return Self::default() };
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let (mut sums, mut squares) = (vec![0.0; matrix.width], vec![0.0; matrix.width]);
        for (row, values) in values.chunks_exact(matrix.width).enumerate() {
            let weight = weight(row);
            for ((sum, square), x) in sums.iter_mut().zip(&mut squares).zip(values) {
                *sum += weight * x;
                *square += weight * x * x;
            }
        }
        let mut lacking = vec![0.0; encoding.features.len()];
        gaps.iter().for_each(|gap| lacking[gap.feature] += weight(gap.row));
        Self { weight: (0..matrix.n_rows()).map(weight).sum(), sums, squares, lacking }
    }

    /// Adds the sums of other rows.
    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        let ours = [&mut self.sums, &mut self.squares, &mut self.lacking];
        for (ours, theirs) in ours.into_iter().zip([&other.sums, &other.squares, &other.lacking]) {
            ours.resize(ours.len().max(theirs.len()), 0.0);
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours += theirs);
        }
    }
}

impl Transform {
    fn is_standardised(&self, scale: Scale) -> bool {
        matches!(
            (self, scale),
            (Self::Number { .. }, Scale::Auto | Scale::Standard)
                | (Self::Vector { .. }, Scale::Standard)
        )
    }
}

impl Encoding {
    /// Whether [`rescale`](Self::rescale) has anything to correct.
    pub fn is_standardised(&self, scale: Scale) -> bool {
        self.features.iter().any(|feature| feature.transform.is_standardised(scale))
    }

    /// Standardises by `spread` what was standardised by a sample. For each dimension, returns the
    /// shift and factor that turn an old value into a new one.
    pub fn rescale(&mut self, roles: &Roles, scale: Scale, spread: &Spread) -> Vec<(f64, f64)> {
        let (spans, mut changes) = (self.spans(), vec![(0.0, 1.0); self.width()]);
        for (index, (feature, span)) in self.features.iter_mut().zip(spans).enumerate() {
            let is_standardised = feature.transform.is_standardised(scale);
            let standardised = match &mut feature.transform {
                Transform::Number { shift, scale, .. } if is_standardised => vec![(shift, scale)],
                Transform::Vector { shifts, scales, .. } if is_standardised => {
                    shifts.iter_mut().zip(scales).collect()
                }
                _ => continue,
            };
            let weight = spread.weight - spread.lacking[index];
            for (at, (shift, scale)) in span.zip(standardised) {
                let (mean, square) = (spread.sums[at] / weight, spread.squares[at] / weight);
                let factor = (roles.sources[index].1 / (square - mean * mean)).sqrt();
                // A constant's variance is only rounding.
                if factor.is_normal() && square - mean * mean > 1e-12 * square {
                    (*shift, *scale) = (*shift + mean / *scale, *scale * factor);
                    changes[at] = (mean, factor);
                }
            }
        }
        changes
    }
}
