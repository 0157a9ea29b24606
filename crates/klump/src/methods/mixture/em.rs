//! Expectation-maximisation. One pass does both steps, so responsibilities are never stored.

use rand::RngExt;

use super::{GaussianMixture, InitParams, USUAL_FLOOR, USUAL_VARIANCES};
use crate::base::median::weighted_medians;
use crate::base::parallel;
use crate::engine::tiles::{Batch, Cross, MomentSums, Moments, PassSize, Tiles};
use crate::engine::{Space, seeding};
use crate::linalg::{inverse_from, whitener};
use crate::methods::input::DenseInput;
use crate::result::predictors::mixture::components::{Components, POSTERIOR, Parameters};
use crate::{Covariance, Error, Init, Metric, Model, Result, Run, Stop, Strategy, Warning};

/// The end of one start. Means are relative to the layout's origin.
pub(super) struct EmRun {
    pub components: Components,
    /// The mean log-likelihood before each update.
    pub lower_bounds: Vec<f64>,
    pub stop: Stop,
    pub warnings: Vec<Warning>,
}

pub(super) struct Em<'a> {
    pub params: &'a GaussianMixture,
    pub input: DenseInput<'a>,
    pub tiles: &'a Tiles<'a>,
    /// What is added to each column's variance. The first start decides, so that all compare.
    pub floors: Vec<f64>,
}

impl Em<'_> {
    /// One start, with the random choices of `run`.
    pub fn solve(&mut self, run: &Run) -> Result<EmRun> {
        let GaussianMixture { max_iter, tol, lower_bound_init, .. } = *self.params;
        let (parameters, warnings) = self.start(run)?;
        let components = Components::new(parameters, run)?;
        let mut outcome =
            EmRun { components, lower_bounds: Vec::new(), stop: Stop::MaxIter, warnings };
        while outcome.stop == Stop::MaxIter && outcome.lower_bounds.len() < max_iter {
            let (bound, found) = self.expect(&outcome.components)?;
            outcome.components = Components::new(self.maximize(found), run)?;
            let before = outcome.lower_bounds.last().copied().or(lower_bound_init);
            if before.is_some_and(|before| (bound - before).abs() < tol) {
                outcome.stop = Stop::Converged;
            }
            outcome.lower_bounds.push(bound);
            self.input.run.report("EM", outcome.lower_bounds.len(), max_iter, Some(-bound));
        }
        Ok(outcome)
    }

    fn moments(&self) -> MomentSums {
        let cross = match self.params.covariance_type {
            Covariance::Full => Cross::Each,
            Covariance::Tied => Cross::Pooled,
            _ => Cross::None,
        };
        MomentSums { n_clusters: self.input.n_clusters, width: self.input.points.n_cols(), cross }
    }

    /// The mean log-likelihood, and the moments under the responsibilities.
    fn expect(&self, components: &Components) -> Result<(f64, Moments)> {
        let (moments, mut deviance) = (self.moments(), 0.0);
        let (own, PassSize { strips, sums: n_sums, products }) =
            (components.pass_size(), moments.pass_size());
        let (strips, products) = (strips + own.strips, products + own.products);
        let size = PassSize { strips, sums: n_sums + 1, products };
        let found = moments.with_full_precision(
            &components.parameters.means,
            &self.floors,
            |references| {
                let mut sums = self.tiles.sum(size, |batch, sums| {
                    let (memberships, scratch) =
                        components.costs(batch.tile, batch.columns, batch.scratch);
                    let (sums, deviance) = sums.split_at_mut(n_sums);
                    let parts = batch.tile.memberships(POSTERIOR, memberships);
                    deviance[0] += batch.tile.inner_product(&parts, batch.weights);
                    moments.add(Batch { scratch, ..batch }, memberships, references, sums);
                })?;
                deviance = sums.pop().unwrap_or_default();
                Ok(sums)
            },
        )?;
        Ok((-0.5 * deviance / found.masses.iter().sum::<f64>(), found))
    }

    fn maximize(&self, found: Moments) -> Parameters {
        let Moments { masses, means, squares, mut scatters, .. } = found;
        let (kind, width, total) =
            (self.params.covariance_type, self.floors.len(), masses.iter().sum());
        let divisors = match kind {
            Covariance::Tied => vec![total],
            _ => masses.iter().map(|mass| mass.max(f64::MIN_POSITIVE)).collect(),
        };
        let covariances = if kind.is_matrix() {
            for (matrix, mass) in scatters.chunks_mut(width * width).zip(divisors) {
                matrix.iter_mut().for_each(|cell| *cell /= mass);
                let diagonal = matrix.iter_mut().step_by(width + 1).zip(&self.floors);
                diagonal.for_each(|(variance, floor)| *variance = variance.max(0.0) + floor);
            }
            scatters
        } else {
            let each = squares.chunks(width).zip(divisors).map(|(squares, mass)| {
                squares.iter().zip(&self.floors).map(move |(squares, floor)| squares / mass + floor)
            });
            match kind {
                Covariance::Diag => each.flatten().collect(),
                _ => each.map(|variances| variances.sum::<f64>() / width as f64).collect(),
            }
        };
        Parameters {
            kind,
            weights: masses.iter().map(|mass| mass / total).collect(),
            means,
            covariances,
        }
    }

    /// The parameters of a hard partition, replaced by those that were given.
    fn start(&mut self, run: &Run) -> Result<(Parameters, Vec<Warning>)> {
        let GaussianMixture { weights_init, means_init, precisions_init, reg_covar, .. } =
            self.params;
        let (centers, labels, warnings) = self.partition(run)?;
        let centers = self.tiles.layout.enter(&centers).remove(0);
        let moments = self.moments();
        let moments = if precisions_init.is_some() {
            MomentSums { cross: Cross::None, ..moments }
        } else {
            moments
        };
        let found = moments.of_labels(self.tiles, &labels, &centers)?;
        if self.floors.is_empty() {
            self.floors = reg_covar
                .map_or_else(|| self.floors_for(&found), |floor| vec![floor; moments.width]);
        }
        let mut parameters = self.maximize(found);
        if means_init.is_some() {
            parameters.means = centers;
            // A given mean without rows of its own may still win some.
            let least = 1.0 / labels.len() as f64;
            let empty = parameters.weights.iter_mut().filter(|weight| **weight == 0.0);
            empty.for_each(|weight| *weight = least);
        }
        if let Some(weights) = weights_init {
            parameters.weights.clone_from(weights);
        }
        if let Some(precisions) = precisions_init {
            parameters.covariances = self.covariances_of(precisions)?;
        }
        Ok((parameters, warnings))
    }

    /// Centres, and the labels of the rows about them.
    fn partition(&self, run: &Run) -> Result<(Vec<f64>, Vec<u32>, Vec<Warning>)> {
        let DenseInput { data, points, n_clusters, .. } = self.input;
        let seeds = |init| {
            let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
            data.check_cells()?;
            seeding::seed(points, &space, init, n_clusters, &mut run.random(0))
        };
        let centers = match (&self.params.means_init, self.params.init_params) {
            (Some(means), _) => means.clone(),
            (None, InitParams::KMeans) => {
                let fit = DenseInput { run, ..self.input }.k_means(data)?;
                return Ok((fit.model.centers().to_vec(), fit.labels, fit.warnings));
            }
            (None, InitParams::PlusPlus) => seeds(Init::PlusPlus)?,
            (None, InitParams::RandomFromData) => seeds(Init::Random)?,
            (None, InitParams::Random) => {
                let mut random = run.random(1);
                let label = |row| if row < n_clusters { row } else { random.random_range(0..n_clusters) } as u32;
                let labels = (0..points.len()).map(label).collect();
                return Ok((seeds(Init::Random)?, labels, Vec::new()));
            }
        };
        let model = Model::fitted(centers.clone(), points.n_cols(), Metric::Euclidean);
        Ok((centers, model.predict_with(data, run)?, Vec::new()))
    }

    /// scikit-learn's floor in ordinary units, and one in proportion to the variance in others.
    fn floors_for(&self, found: &Moments) -> Vec<f64> {
        let width = self.input.points.n_cols();
        let floor = |column: usize| {
            let filled = (0..found.masses.len()).filter(|&cluster| found.masses[cluster] > 0.0);
            let cells = filled.map(|cluster| (cluster * width + column, found.masses[cluster]));
            let variances = cells.clone().map(|(at, mass)| (found.squares[at] / mass, mass));
            // A column may be constant within each cluster, and still differ between them.
            let between = || {
                let (low, high) = cells.fold((f64::MAX, f64::MIN), |(low, high), (at, _)| {
                    (low.min(found.means[at]), high.max(found.means[at]))
                });
                let rounding = 1e-15 * (self.tiles.layout.places[column].origin + high).abs();
                (high - low > rounding).then(|| (high - low).powi(2) / 4.0)
            };
            // The median, which a cluster of outliers cannot move.
            let positive = Vec::from_iter(variances.filter(|&(variance, _)| variance > 0.0));
            let variance =
                if positive.is_empty() { between()? } else { weighted_medians(positive).0 };
            Some(match variance {
                _ if USUAL_VARIANCES.contains(&variance) => USUAL_FLOOR,
                ..1.0 => USUAL_FLOOR * variance,
                _ => USUAL_FLOOR * variance / USUAL_VARIANCES.end(),
            })
        };
        let floors: Vec<_> = (0..width).map(floor).collect();
        let highest = floors.iter().flatten().copied().reduce(f64::max).unwrap_or(USUAL_FLOOR);
        floors.iter().map(|floor| floor.unwrap_or(highest.min(USUAL_FLOOR))).collect()
    }

    fn covariances_of(&self, precisions: &[f64]) -> Result<Vec<f64>> {
        let (width, run) = (self.floors.len(), self.input.run);
        let problem = "precisions_init: each must be symmetric and positive definite";
        let refusal = || Error::Parameter(problem.into());
        let side = if self.params.covariance_type.is_matrix() { width } else { 1 };
        let (cycles, matrices) = (precisions.len() * side, precisions.chunks(side * side));
        let covariances = parallel::map(run, cycles, matrices, |_, matrix| {
            let cell = |a: usize, b: usize| matrix[a * side + b];
            let mirrors = |a, b| {
                (cell(a, b) - cell(b, a)).abs() <= 1e-6 * cell(a, a).sqrt() * cell(b, b).sqrt()
            };
            let is_symmetric = (0..side).all(|a| (0..=a).all(|b| mirrors(a, b)));
            let whitener = whitener(matrix, side, run)?;
            inverse_from(&whitener.filter(|_| is_symmetric).ok_or_else(refusal)?, side, run)
        })?;
        Ok(covariances.concat())
    }
}
