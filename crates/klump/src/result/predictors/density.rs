//! Weighted Gaussians of one bandwidth around the centres.

use std::f64::consts::TAU;

use klump_kernels::{Targets, gaussians};

use super::Predictor;
use crate::result::model::transform::map_distances;
use crate::{Assignment, Data, Error, Metric, Model, Result, Run};

#[derive(Debug)]
pub(super) struct Density {
    centers: Model,
    weights: Vec<f64>,
    bandwidth: f64,
}

impl Density {
    pub fn of(model: &Model) -> Result<Self> {
        let weights = model.details().reals("weights")?.to_vec();
        let is_sound = weights.len() == model.n_clusters() && weights.iter().all(|&w| w > 0.0);
        match *model.details().reals("bandwidth")? {
            [bandwidth] if bandwidth > 0.0 && is_sound => {
                let centers =
                    Model::fitted(model.centers().to_vec(), model.n_cols(), Metric::Euclidean);
                Ok(Self { centers, weights, bandwidth })
            }
            _ => {
                Err(Error::Data("a density needs a bandwidth, and a weight for each centre".into()))
            }
        }
    }
}

impl Predictor for Density {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        self.centers.label(data, measure, run)
    }

    fn log_densities(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        let (isa, n_cols, rate) = (run.isa()?, data.n_cols(), 0.5_f64.sqrt() / self.bandwidth);
        let log_volume = n_cols as f64 * (self.bandwidth.ln() + TAU.ln() / 2.0);
        let targets = Targets::new(self.centers.centers().to_vec(), n_cols);
        // Relative to the nearest Gaussian, so that the sum does not vanish far from all of them.
        let densities = map_distances(&targets, data.dense("FRSDE")?, run, |distances| {
            let nearest = distances.iter().fold(f64::INFINITY, |a, &b| if b < a { b } else { a });
            gaussians(isa, rate, nearest, distances);
            let sum: f64 = distances.iter().zip(&self.weights).map(|(share, w)| share * w).sum();
            sum.ln() - (nearest * rate).powi(2) - log_volume
        })?;
        out.copy_from_slice(&densities);
        Ok(())
    }
}
