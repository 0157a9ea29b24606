//! The Gaussians of a mixture, and their densities on a tile of rows.

use std::f64::consts::TAU;

use klump_kernels::tile::{Softness, Strip, Tile};

use crate::base::parallel;
use crate::engine::tiles::PassSize;
use crate::linalg::whitener;
use crate::{Covariance, Error, Result, Run};

/// Under this, memberships of [`Components::costs`] are posterior probabilities, and what a row
/// adds to the objective is minus twice its log density.
pub(crate) const POSTERIOR: Softness = Softness::Temperature(2.0);

/// What is estimated. The covariances have the shape that scikit-learn gives them.
#[derive(Clone, Debug)]
pub(crate) struct Parameters {
    pub kind: Covariance,
    pub weights: Vec<f64>,
    pub means: Vec<f64>,
    pub covariances: Vec<f64>,
}

/// The parameters, with what is derived from them.
#[derive(Clone, Debug)]
pub(crate) struct Components {
    pub parameters: Parameters,
    /// For each covariance matrix its [`whitener`]; otherwise the inverse deviation of each
    /// component in each column.
    pub whiteners: Vec<Vec<f64>>,
    /// Twice the logarithm of each weighted density at its mean.
    heights: Vec<f64>,
    /// With a tied covariance rows are whitened only once, about the heaviest component's mean.
    anchor: Vec<f64>,
    whitened_means: Vec<f64>,
    /// How many covariances had to be widened to be inverted.
    pub n_widened: usize,
}

impl Parameters {
    pub fn width(&self) -> usize {
        self.means.len() / self.weights.len()
    }

    pub fn mean(&self, component: usize) -> &[f64] {
        &self.means[component * self.width()..][..self.width()]
    }
}

impl Components {
    /// Inverts the covariances, after widening any that is singular.
    pub fn new(mut parameters: Parameters, run: &Run) -> Result<Self> {
        let (kind, width, n_components) =
            (parameters.kind, parameters.width(), parameters.weights.len());
        let covariances = &mut parameters.covariances;
        let (whiteners, n_widened) = if kind.is_matrix() {
            let (cycles, matrices) =
                (covariances.len() * (width / 8 + 2), covariances.chunks_mut(width * width));
            let inverted =
                parallel::map(run, cycles, matrices, |_, matrix| invert(matrix, width, run))?;
            let n_widened = inverted.iter().filter(|(_, was_widened)| *was_widened).count();
            (inverted.into_iter().map(|(whitener, _)| whitener).collect(), n_widened)
        } else {
            let is_flat = |variances: &&[f64]| variances.iter().any(|&v| v < LEAST_VARIANCE);
            let n_widened =
                covariances.chunks(covariances.len() / n_components).filter(is_flat).count();
            covariances.iter_mut().for_each(|variance| *variance = variance.max(LEAST_VARIANCE));
            let repeats = n_components * width / covariances.len();
            let inverse = |variance: &f64| std::iter::repeat_n(variance.sqrt().recip(), repeats);
            (vec![covariances.iter().flat_map(inverse).collect::<Vec<_>>()], n_widened)
        };
        let (heights, anchor, whitened_means) = Default::default();
        let mut this = Self { parameters, whiteners, heights, anchor, whitened_means, n_widened };
        // An empty component has a height of minus infinity, and so no members.
        let height = |at: usize| 2.0 * this.parameters.weights[at].ln() + this.log_peak(at);
        this.heights = (0..n_components).map(height).collect();
        if kind == Covariance::Tied {
            let Parameters { weights, means, .. } = &this.parameters;
            let heaviest = (0..n_components).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
            this.anchor = this.parameters.mean(heaviest.unwrap_or(0)).to_vec();
            for mean in means.chunks(width) {
                let gaps = || mean.iter().zip(&this.anchor).map(|(x, anchor)| x - anchor);
                let whiten = |row: &[f64]| row.iter().zip(gaps()).map(|(w, x)| w * x).sum::<f64>();
                this.whitened_means.extend(this.whiteners[0].chunks(width).map(whiten));
            }
        }
        Ok(this)
    }

    /// The whitening matrix of one component, or its inverse deviations.
    pub fn whitener(&self, component: usize) -> &[f64] {
        let width = self.parameters.width();
        match self.parameters.kind {
            Covariance::Full => &self.whiteners[component],
            Covariance::Tied => &self.whiteners[0],
            _ => &self.whiteners[0][component * width..][..width],
        }
    }

    /// Twice the logarithm of a component's own density at its mean.
    pub fn log_peak(&self, component: usize) -> f64 {
        let width = self.parameters.width();
        let step = if self.parameters.kind.is_matrix() { width + 1 } else { 1 };
        let narrowness: f64 = self.whitener(component).iter().step_by(step).map(|w| w.ln()).sum();
        2.0 * narrowness - width as f64 * TAU.ln()
    }

    /// Twice the logarithm of the sum of the components' peaks, which no density exceeds.
    pub fn peak(&self) -> f64 {
        let highest = self.heights.iter().copied().fold(f64::MIN, f64::max);
        highest + 2.0 * self.heights.iter().map(|h| ((h - highest) / 2.0).exp()).sum::<f64>().ln()
    }

    /// What [`costs`](Self::costs) takes.
    pub fn pass_size(&self) -> PassSize {
        let (n_components, width) = (self.heights.len(), self.parameters.width());
        let matrices = self.parameters.covariances.len() / 2;
        let for_matrices = if self.parameters.kind.is_matrix() { 2 * width } else { 0 };
        PassSize {
            strips: 2 * n_components + for_matrices,
            sums: 0,
            products: n_components * (16 + width) + matrices,
        }
    }

    /// Minus twice the logarithm of each weighted density, and the scratch space that is left.
    pub fn costs<'a>(
        &self,
        tile: Tile,
        columns: &[Strip],
        scratch: &'a mut [Strip],
    ) -> (&'a mut [Strip], &'a mut [Strip]) {
        let (n_components, width) = (self.heights.len(), columns.len());
        let (costs, rest) = scratch.split_at_mut(n_components);
        let (distances, spare) = rest.split_at_mut(n_components);
        if self.parameters.kind.is_matrix() {
            let (gaps, whitened) = spare[..2 * width].split_at_mut(width);
            if self.parameters.kind == Covariance::Tied {
                tile.subtract(columns, &self.anchor, gaps);
                tile.transform_lower(gaps, &self.whiteners[0], whitened);
                tile.distances(whitened, &self.whitened_means, distances);
            } else {
                for (component, whitener) in self.whiteners.iter().enumerate() {
                    tile.subtract(columns, self.parameters.mean(component), gaps);
                    tile.transform_lower(gaps, whitener, whitened);
                    tile.lengths(whitened, &mut distances[component]);
                }
            }
        } else {
            tile.scaled_distances(columns, &self.parameters.means, &self.whiteners[0], distances);
        }
        tile.subtract(distances, &self.heights, costs);
        (costs, rest)
    }
}

/// Keeps the inverse of a variance finite.
const LEAST_VARIANCE: f64 = 1e-290;

/// The whitener of a covariance, and whether its diagonal had to be raised first.
fn invert(covariance: &mut [f64], width: usize, run: &Run) -> Result<(Vec<f64>, bool)> {
    for widening in [0.0, 1e-12, 1e-9, 1e-6, 1e-3] {
        if widening > 0.0 {
            let diagonal = covariance.iter_mut().step_by(width + 1);
            diagonal.for_each(|variance| {
                *variance = (*variance * (1.0 + widening)).max(LEAST_VARIANCE)
            });
        }
        if let Some(whitener) = whitener(covariance, width, run)? {
            return Ok((whitener, widening > 0.0));
        }
    }
    Err(Error::Data("a covariance is not positive definite; raise reg_covar".into()))
}
