//! Corrects an encoding that was fitted on a sample, by the moments of all encoded rows.

use super::{Encoding, Feature, Gap, Transform};
use crate::{Elements, Matrix, Scale};

/// For each dimension, the weighted sums of its values and of their squares. The values are nearly
/// standard already, so nothing cancels.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    weights: Vec<f64>,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

impl Spread {
    /// The sums of rows from [`Encoding::encode`], whose gaps still hold 0.
    pub fn of(encoding: &Encoding, matrix: &Matrix, gaps: &[Gap], weights: Option<&[f64]>) -> Self {
        // Other types only arise where nothing is scaled.
        let Elements::F64(values) = &matrix.elements else { return Self::default() };
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let (spans, width) = (encoding.spans(), matrix.width);
        let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
        for (row, values) in values.chunks_exact(width).enumerate() {
            let weight = weight(row);
            for ((sum, square), x) in sums.iter_mut().zip(&mut squares).zip(values) {
                *sum += weight * x;
                *square += weight * x * x;
            }
        }
        let mut weights = vec![(0..matrix.n_rows()).map(weight).sum(); width];
        for gap in gaps {
            weights[spans[gap.feature].clone()].iter_mut().for_each(|sum| *sum -= weight(gap.row));
        }
        Self { weights, sums, squares }
    }

    /// Adds the sums of other rows.
    pub fn merge(&mut self, other: &Self) {
        let ours = [&mut self.weights, &mut self.sums, &mut self.squares];
        for (ours, theirs) in ours.into_iter().zip([&other.weights, &other.sums, &other.squares]) {
            ours.resize(ours.len().max(theirs.len()), 0.0);
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours += theirs);
        }
    }
}

impl Feature {
    /// Blanks that are an answer hold 0 like a value, so their column keeps the scale of the sample.
    fn is_standardised(&self, scale: Scale) -> bool {
        self.counts()
            && self.blank.is_none()
            && matches!(
                (&self.transform, scale),
                (Transform::Number { flag: false, .. }, Scale::Auto | Scale::Standard)
                    | (Transform::Vector { .. }, Scale::Standard)
            )
    }
}

impl Encoding {
    /// Whether [`rescale`](Self::rescale) has anything to correct.
    pub fn is_standardised(&self, scale: Scale) -> bool {
        self.features.iter().any(|feature| feature.is_standardised(scale))
    }

    /// Standardises by `spread` what was standardised by a sample. For each dimension, returns the
    /// shift and factor that turn an old value into a new one.
    pub fn rescale(&mut self, scale: Scale, spread: &Spread) -> Vec<(f64, f64)> {
        let (spans, mut changes) = (self.spans(), vec![(0.0, 1.0); self.width()]);
        for (feature, span) in self.features.iter_mut().zip(spans) {
            let is_standardised = feature.is_standardised(scale);
            let standardised = match &mut feature.transform {
                Transform::Number { shift, scale, .. } if is_standardised => vec![(shift, scale)],
                Transform::Vector { shifts, scales, .. } if is_standardised => {
                    shifts.iter_mut().zip(scales).collect()
                }
                _ => continue,
            };
            for (at, (shift, scale)) in span.zip(standardised) {
                let weight = spread.weights[at];
                let (mean, square) = (spread.sums[at] / weight, spread.squares[at] / weight);
                let factor = (feature.weight / (square - mean * mean)).sqrt();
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
