//! What a fitted mixture can tell.

pub(crate) mod components;

use std::f64::consts::TAU;

use klump_kernels::tile::Strip;
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use components::{Components, POSTERIOR, Parameters};

use super::Predictor;
use crate::base::memory::check_memory;
use crate::engine::tiles::{Batch, Layout, PassSize, Tiles};
use crate::linalg::inverse_from;
use crate::sample::stratified;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// The shapes that clusters can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Covariance {
    /// Each has its own covariance matrix.
    Full,
    /// All share one covariance matrix.
    Tied,
    /// Each has its own variance in each column.
    Diag,
    /// Each has one variance.
    Spherical,
}

impl Covariance {
    pub(crate) fn is_matrix(self) -> bool {
        matches!(self, Self::Full | Self::Tied)
    }

    /// The axes of all covariances together.
    pub(crate) fn dims(self, n_components: usize, width: usize) -> Vec<usize> {
        match self {
            Self::Full => vec![n_components, width, width],
            Self::Tied => vec![width, width],
            Self::Diag => vec![n_components, width],
            Self::Spherical => vec![n_components],
        }
    }
}

/// The density of a model fitted by [`GaussianMixture`](crate::GaussianMixture).
///
/// A row joins its most probable component. Its squared distance is twice the logarithm of how far
/// its density lies below the mixture's peak, so far rows are unlikely ones. For a single Gaussian
/// that is the squared Mahalanobis distance.
#[derive(Debug)]
pub struct Mixture {
    components: Components,
    layout: Layout,
}

/// How well a mixture explains some rows. Weights are relative: their unit cannot say how much
/// evidence there is, so the criteria count each row that has any as one.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Likelihood {
    /// The mean log density of the rows.
    pub mean: f64,
    /// The Bayesian information criterion; lower is better.
    pub bic: f64,
    /// Akaike's information criterion; lower is better.
    pub aic: f64,
}

impl Mixture {
    pub(crate) fn of(model: &Model, kind: Covariance) -> Result<Self> {
        let (details, width) = (model.details(), model.n_cols());
        let (weights, covariances) = (details.reals("weights")?, details.reals("covariances")?);
        if weights.len() != model.n_clusters()
            || !are_shares(weights)
            || !kind.is_matrix() && covariances.iter().any(|&variance| variance <= 0.0)
            || covariances.len() != kind.dims(weights.len(), width).iter().product::<usize>()
        {
            return Err(Error::Data(
                "the mixture's weights or covariances do not match its means".into(),
            ));
        }
        let (weights, means, covariances) =
            (weights.to_vec(), model.centers().to_vec(), covariances.to_vec());
        let components =
            Components::new(Parameters { kind, weights, means, covariances }, &Run::new())?;
        Ok(Self { components, layout: Layout::whole(&vec![0.0; width]) })
    }

    /// The number of free parameters.
    pub fn n_parameters(&self) -> usize {
        let Parameters { kind, weights, means, covariances } = &self.components.parameters;
        let width = self.layout.width();
        let free = if kind.is_matrix() {
            covariances.len() / width * (width + 1) / 2
        } else {
            covariances.len()
        };
        weights.len() - 1 + means.len() + free
    }

    /// The likelihood of `data`, with the information criteria.
    pub fn likelihood(&self, data: &Data, run: &Run) -> Result<Likelihood> {
        if data.n_rows() == 0 {
            return Err(Error::Data("there are no rows to score".into()));
        }
        let size = PassSize { sums: 2, ..self.components.pass_size() };
        let sums = self.tiles(data, run)?.sum(size, |batch, sums| {
            let Batch { tile, weights, .. } = batch;
            sums[0] += tile.inner_product(&tile.memberships(POSTERIOR, self.costs(batch)), weights);
            sums[1] += tile.total(weights);
        })?;
        let (mean, n_rows) = (-0.5 * sums[0] / sums[1], counted_rows(data));
        let (deviance, n_parameters) = (-2.0 * mean * n_rows, self.n_parameters() as f64);
        Ok(Likelihood {
            mean,
            bic: deviance + n_parameters * n_rows.ln(),
            aic: deviance + n_parameters * 2.0,
        })
    }

    /// The variance of one component in one column.
    pub fn variance(&self, component: usize, column: usize) -> f64 {
        let (Parameters { kind, covariances, .. }, width) =
            (&self.components.parameters, self.layout.width());
        covariances[match kind {
            Covariance::Full => (component * width + column) * width + column,
            Covariance::Tied => column * width + column,
            Covariance::Diag => component * width + column,
            Covariance::Spherical => component,
        }]
    }

    /// The inverse covariances, in the shape of the covariances.
    pub fn precisions(&self, run: &Run) -> Result<Vec<f64>> {
        let (Components { parameters, whiteners, .. }, width) =
            (&self.components, self.layout.width());
        if !parameters.kind.is_matrix() {
            return Ok(parameters.covariances.iter().map(|variance| variance.recip()).collect());
        }
        let inverses = whiteners.iter().map(|whitener| inverse_from(whitener, width, run));
        Ok(inverses.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The upper triangular `U` of each precision `U Uᵀ`, or the roots of the precisions.
    pub fn precision_factors(&self) -> Vec<f64> {
        let (Components { parameters, whiteners, .. }, width) =
            (&self.components, self.layout.width());
        let transposed = |w: &Vec<f64>| -> Vec<f64> {
            (0..w.len()).map(|at| w[at % width * width + at / width]).collect()
        };
        match parameters.kind.is_matrix() {
            true => whiteners.iter().flat_map(transposed).collect(),
            false => {
                parameters.covariances.iter().map(|variance| variance.sqrt().recip()).collect()
            }
        }
    }

    /// Draws rows, row-major and in the order of their components, which are also returned.
    pub fn sample(&self, n_rows: usize, run: &Run) -> Result<(Vec<f64>, Vec<u32>)> {
        let (parameters, width, mut random) =
            (&self.components.parameters, self.layout.width(), run.random(0));
        check_memory("the sample", n_rows as f64 * (8 * width + 4) as f64, "draw fewer rows", run)?;
        let draw = |_| {
            stratified(&parameters.weights, 1, &mut random).0.first().map_or(0, |hit| hit.0 as u32)
        };
        let mut labels: Vec<u32> = (0..n_rows).map(draw).collect();
        labels.sort_unstable();
        let mut rows = vec![0.0; n_rows * width];
        for (row, &label) in rows.chunks_mut(width).zip(&labels) {
            run.check()?;
            let whitener = self.components.whitener(label as usize);
            for column in 0..width {
                // Box and Muller's normal deviate, and then the whitening undone.
                let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
                let normal = radius * (TAU * random.random::<f64>()).cos();
                row[column] = if parameters.kind.is_matrix() {
                    let factors = &whitener[column * width..][..=column];
                    let known: f64 = factors.iter().zip(&row[..column]).map(|(w, x)| w * x).sum();
                    (normal - known) / factors[column]
                } else {
                    normal / whitener[column]
                };
            }
            row.iter_mut().zip(parameters.mean(label as usize)).for_each(|(x, mean)| *x += mean);
        }
        Ok((rows, labels))
    }

    /// Whether each component has too few rows for a covariance, given the `sizes` of a fit.
    pub(crate) fn undersized(&self, sizes: &[usize]) -> Vec<bool> {
        let (Parameters { kind, weights, .. }, n_rows) =
            (&self.components.parameters, sizes.iter().sum::<usize>());
        let needed = match kind {
            Covariance::Full => self.layout.width() + 1,
            Covariance::Tied => 0,
            _ => 2,
        };
        // A component can have a fair share of many rows, and yet be the likeliest for none.
        let rows =
            |(&size, weight): (&usize, &f64)| size.max((weight * n_rows as f64).round() as usize);
        sizes.iter().zip(weights).map(|component| rows(component) < needed).collect()
    }

    /// The deviance for each unit of weight that undersized components save by having a higher peak
    /// than any other. Only the variance floor bounds such a peak, so it is no evidence for more
    /// components. `None` if all are undersized.
    pub(crate) fn spurious_deviance(&self, sizes: &[usize]) -> Option<f64> {
        let (Self { components, .. }, undersized) = (self, self.undersized(sizes));
        let (undersized, others): (Vec<_>, Vec<_>) =
            (0..sizes.len()).partition(|&at| undersized[at]);
        let highest = others.into_iter().map(|at| components.log_peak(at)).reduce(f64::max)?;
        let excess = |at: usize| {
            components.parameters.weights[at] * (components.log_peak(at) - highest).max(0.0)
        };
        Some(undersized.into_iter().map(excess).sum())
    }

    fn tiles<'a>(&'a self, data: &Data<'a>, run: &'a Run) -> Result<Tiles<'a>> {
        let (expected, found) = (self.layout.width(), data.n_cols());
        if expected != found {
            return Err(Error::Width { expected, found });
        }
        let points = data.points("GaussianMixture")?;
        Tiles::new(points, &self.layout, run)
    }

    fn costs<'a>(&self, batch: Batch<'a>) -> &'a mut [Strip] {
        self.components.costs(batch.tile, batch.columns, batch.scratch).0
    }
}

/// The number of rows that have weight.
pub(crate) fn counted_rows(data: &Data) -> f64 {
    data.weights().map_or(data.n_rows(), |all| all.iter().filter(|&&w| w > 0.0).count()) as f64
}

impl Predictor for Mixture {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let peak = self.components.peak();
        let size = self.components.pass_size();
        self.tiles(data, run)?.assign(size, measure, |batch, labels, distances| {
            let (tile, costs) = (batch.tile, self.costs(batch));
            tile.lowest(costs, labels);
            if measure {
                let deviances = distances.iter_mut().zip(tile.memberships(POSTERIOR, costs).0);
                deviances.for_each(|(distance, deviance)| *distance = (deviance + peak).max(0.0));
            }
        })
    }

    fn memberships(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        let out = (out, self.components.parameters.weights.len());
        self.tiles(data, run)?.fill(self.components.pass_size(), out, |batch, out| {
            let (tile, costs) = (batch.tile, self.costs(batch));
            tile.memberships(POSTERIOR, costs);
            tile.store(costs, out);
        })
    }

    fn log_densities(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        self.tiles(data, run)?.fill(self.components.pass_size(), (out, 1), |batch, out| {
            let deviances = batch.tile.memberships(POSTERIOR, self.costs(batch));
            out.iter_mut().zip(deviances.0).for_each(|(out, deviance)| *out = -0.5 * deviance);
        })
    }

    fn mixture(&self) -> Option<&Mixture> {
        Some(self)
    }
}

pub(crate) fn are_shares(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight >= 0.0) && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6
}
