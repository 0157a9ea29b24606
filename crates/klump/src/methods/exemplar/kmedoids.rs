//! k-medoids (Kaufman and Rousseeuw, 1990).
//!
//! Time and memory grow with the square of the rows, so many rows are sampled: by importance, and
//! not evenly as in CLARA.

use garde::Validate;
use klump_kernels::Rows;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::{DistinctRows, sample, weighted_rows};
use super::facility::FacilityLocation;
use super::links::Links;
use super::swap::{CostMatrix, Swaps};
use super::thresholds::{LEAST_SAMPLE, USUAL_SAMPLE};
use super::{center_rows, check_square, costs, gather};
use crate::base::memory::PairMemory;
use crate::result::fit::check_total;
use crate::result::numbering::order_by_size;
use crate::result::predictors::{Precomputed, PredictorKind};
use crate::result::{Limits, Solver, count_labels};
use crate::{
    Assignment, Data, Detail, Details, Error, Fit, Metric, Model, Result, Run, Stop, Warning,
};

/// k-medoids: the rows that minimise the sum of distances from all rows to the nearest of them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct KMedoids {
    /// The number of clusters.
    #[garde(range(min = 1))]
    pub n_clusters: usize,
    /// The distance between two rows.
    pub metric: Dissimilarity,
    /// How medoids are improved.
    pub algorithm: MedoidSearch,
    /// How the first medoids are chosen.
    pub init: MedoidInit,
    /// The number of independent starts, of which the cheapest is kept.
    #[garde(range(min = 1))]
    pub n_init: usize,
    /// The most passes over all candidates in one start.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// With more rows than this, the medoids are those of a sample of this size. By default 10,000,
    /// or four for each cluster, and down to 1,000 if memory is short. A precomputed matrix is
    /// never sampled.
    #[garde(range(min = 1))]
    pub sample_size: Option<usize>,
}

/// The distance between two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dissimilarity {
    /// The straight line.
    Euclidean,
    /// Its square, as in k-means and affinity propagation.
    SqEuclidean,
    /// The sum of absolute differences.
    Manhattan,
    /// One minus the cosine.
    Cosine,
    /// The input is a square matrix of distances, from each row to each column.
    Precomputed,
}

/// How medoids are improved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MedoidSearch {
    /// Swap a medoid for another row while that gains, as FasterPAM does.
    Swap,
    /// Move each medoid within its cluster and assign again ("K-centers"). A weaker baseline.
    Alternate,
}

/// How the first medoids are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum MedoidInit {
    /// Rows drawn by their distance from those drawn before.
    #[serde(rename = "k-medoids++")]
    PlusPlus,
    /// Rows drawn by weight.
    #[serde(rename = "random")]
    Random,
}

impl Dissimilarity {
    pub(super) fn metric(self) -> Metric {
        if self == Self::Cosine { Metric::Cosine } else { Metric::Euclidean }
    }

    /// The distance, from the square that a model measures.
    fn of_square(self, square: f64) -> f64 {
        match self {
            Self::SqEuclidean => square,
            Self::Cosine => square / 2.0,
            _ => square.sqrt(),
        }
    }
}

impl Default for KMedoids {
    fn default() -> Self {
        Self::new(8)
    }
}

/// The best start.
pub(super) struct Medoids {
    pub rows: Vec<u32>,
    cost: f64,
    /// The passes, if it converged.
    passes: Option<usize>,
}

impl KMedoids {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            metric: Dissimilarity::Euclidean,
            algorithm: MedoidSearch::Swap,
            init: MedoidInit::PlusPlus,
            n_init: 1,
            max_iter: 300,
            sample_size: None,
        }
    }

    fn pair_memory(&self) -> PairMemory {
        let bytes = if self.algorithm == MedoidSearch::Swap { 4 } else { 8 };
        PairMemory { method: "k-medoids", bytes, remedy: "lower sample_size" }
    }

    /// The rows that have a weight and, for the cosine, a direction.
    fn candidates<'a>(&self, data: &'a Data) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let is_cosine = self.metric == Dissimilarity::Cosine;
        weighted_rows(data).filter(move |&(row, _)| !is_cosine || !data.is_zero_row(row))
    }

    /// About `size` rows that stand for all. An even sample would miss a small group far from the
    /// rest, so half of the draws go by the distance from a rough fit, with weights to match.
    fn draw(&self, data: &Data, size: usize, run: &Run) -> Result<Vec<(usize, f64)>> {
        if self.candidates(data).nth(size).is_none() {
            return Ok(self.candidates(data).collect());
        }
        let mut random = run.random(0);
        let few = sample(self.candidates(data), (size / 8).max(2 * self.n_clusters), &mut random);
        let quick = Self { n_init: 1, algorithm: MedoidSearch::Swap, ..self.clone() };
        let rough = quick.search_among(data, &self.points(data, few, run)?, &run.unobserved())?;
        let mut importance = self.labelled(data, &rough.rows, run)?.1.squared_distances;
        importance.iter_mut().for_each(|square| *square = self.metric.of_square(*square));
        let total: f64 = self.candidates(data).map(|(_, weight)| weight).sum();
        let mean: f64 =
            self.candidates(data).map(|(row, weight)| weight / total * importance[row]).sum();
        importance.iter_mut().for_each(|cost| *cost = 1.0 + *cost / mean.max(f64::MIN_POSITIVE));
        let masses = self.candidates(data).map(|(row, weight)| (row, weight * importance[row]));
        let drawn = sample(masses, size, &mut random).into_iter();
        Ok(drawn.map(|(row, mass)| (row, mass / importance[row])).collect())
    }

    fn points(&self, data: &Data, drawn: Vec<(usize, f64)>, run: &Run) -> Result<DistinctRows> {
        let points = DistinctRows::merged(data, drawn, usize::MAX, run)?;
        if points.rows.is_empty() {
            return Err(Error::no_direction());
        }
        points.at_least(self.n_clusters, (data, self.candidates(data)), run)
    }

    pub(super) fn search(&self, data: &Data, run: &Run) -> Result<Medoids> {
        if self.metric == Dissimilarity::Precomputed {
            return self.search_among(data, &DistinctRows::unmerged(weighted_rows(data)), run);
        }
        let mut size = self.sample_size.unwrap_or(USUAL_SAMPLE.max(4 * self.n_clusters));
        let (pair_memory, limit) = (self.pair_memory(), self.pair_memory().max_rows(run));
        if size > limit
            && DistinctRows::merged(data, self.candidates(data), limit + 1, run)?.len() > limit
        {
            if self.sample_size.is_some() || limit < LEAST_SAMPLE.max(4 * self.n_clusters) {
                pair_memory.check(size.min(data.n_rows()), run)?;
            }
            size = limit;
        }
        self.search_among(data, &self.points(data, self.draw(data, size, run)?, run)?, run)
    }

    fn search_among(&self, data: &Data, points: &DistinctRows, run: &Run) -> Result<Medoids> {
        let (n, is_given) = (points.len(), self.metric == Dissimilarity::Precomputed);
        if !is_given || self.algorithm == MedoidSearch::Alternate {
            self.pair_memory().check(n, run)?;
        }
        run.install_for(n * n, || match (self.algorithm, is_given) {
            (MedoidSearch::Swap, true) => {
                let square = CostMatrix { cells: data.dense("k-medoids")?, is_measured: false };
                let weights = data.weights.unwrap_or(&points.weights);
                self.best_start(square, weights, None, run)
            }
            (MedoidSearch::Swap, false) => {
                let costs = costs::between::<f32>(data, &points.rows, self.metric, run)?;
                let square = CostMatrix { cells: Rows::new(&costs, n), is_measured: true };
                Ok(self.best_start(square, &points.weights, None, run)?.among(points))
            }
            (MedoidSearch::Alternate, _) => {
                let mut links = match is_given {
                    true => Links::precomputed(data, points, false, run)?,
                    false => Links::dense(costs::between(data, &points.rows, self.metric, run)?),
                };
                links.clear_diagonal();
                let problem =
                    FacilityLocation::checked(&links, &points.weights, vec![0.0; n], run)?;
                let square =
                    CostMatrix { cells: Rows::new(links.all_costs(), n), is_measured: !is_given };
                Ok(self.best_start(square, &points.weights, Some(&problem), run)?.among(points))
            }
        })
    }

    /// Swaps, unless there is a `problem` to alternate on.
    fn best_start(
        &self,
        square: CostMatrix,
        weights: &[f64],
        problem: Option<&FacilityLocation>,
        run: &Run,
    ) -> Result<Medoids> {
        let start = |number: usize| {
            run.report("starts", number - 1, self.n_init, None);
            let mut swaps = Swaps::new(square, weights, run)?;
            let by_cost = self.init == MedoidInit::PlusPlus;
            swaps.seed(self.n_clusters, by_cost, &mut run.random(number as u64))?;
            let (passes, cost, points) = match problem {
                None => (swaps.settle(self.max_iter)?, swaps.cost(), swaps.medoids().to_vec()),
                Some(problem) => {
                    let first = problem.assign(swaps.medoids().to_vec())?;
                    let (solution, passes) = problem.settle(first, self.max_iter)?;
                    (passes, solution.cost, solution.exemplars)
                }
            };
            Ok(Medoids {
                rows: points.into_iter().map(|point| point as u32).collect(),
                cost,
                passes,
            })
        };
        (2..=self.n_init).try_fold(start(1)?, |best, number| {
            start(number).map(|next| if next.cost < best.cost { next } else { best })
        })
    }

    /// The model of these medoids, and how it labels the training rows.
    fn labelled(&self, data: &Data, rows: &[u32], run: &Run) -> Result<(Model, Assignment)> {
        let details = Details::default().with("medoid_indices", center_rows(rows));
        if self.metric == Dissimilarity::Precomputed {
            return Precomputed::fitted(data, false, details, run);
        }
        let is_manhattan = self.metric == Dissimilarity::Manhattan;
        let model = Model::new(gather(data, rows)?, data.n_cols(), self.metric.metric())?
            .with_predictor(
                if is_manhattan { PredictorKind::Manhattan } else { PredictorKind::Centers },
                details,
            )?;
        let assignment = model.assign(data, run)?;
        Ok((model, assignment))
    }
}

impl Medoids {
    fn among(self, points: &DistinctRows) -> Self {
        Self { rows: self.rows.iter().map(|&point| points.rows[point as usize]).collect(), ..self }
    }
}

/// Similarities, given by mistake, would give clusters that mean nothing.
fn check_diagonal(cells: &Rows) -> Result<()> {
    const ROUNDING: f64 = 0.01;
    let is_far = |&row: &usize| {
        let least = cells.cell(row, row) / ROUNDING;
        least > 0.0 && (0..cells.n_cols()).all(|column| cells.cell(row, column) < least)
    };
    (0..cells.n_rows()).find(is_far).map_or(Ok(()), |row| {
        Err(Error::Data(format!(
            "row {row} is at distance {:?} from itself; give distances, not similarities, with \
             zeros on the diagonal",
            cells.cell(row, row)
        )))
    })
}

impl Solver for KMedoids {
    const NAME: &'static str = "medoids";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        if self.metric == Dissimilarity::Precomputed {
            check_square(data, "distances")?;
            check_diagonal(&data.dense("k-medoids on precomputed distances")?)?;
        } else {
            data.check_cells()?;
        }
        let Medoids { rows, passes, .. } = self.search(data, run)?;
        let (model, assignment) = self.labelled(data, &rows, run)?;
        let sizes = count_labels(&assignment.labels, rows.len());
        // Without centres, the medoids' rows break ties.
        let order = order_by_size(&sizes, |at| {
            model.center(at).iter().copied().chain([f64::from(rows[at])])
        });
        let rows: Vec<u32> = order.into_iter().map(|at| rows[at]).collect();
        let (model, assignment) = self.labelled(data, &rows, run)?;

        let squares = &assignment.squared_distances;
        let distance = |(row, weight): (usize, f64)| weight * self.metric.of_square(squares[row]);
        let cost: f64 = self.candidates(data).map(distance).sum();
        let model = model.with_detail("cost", Detail::number(check_total(cost)?));
        let stop = if passes.is_some() { Stop::Converged } else { Stop::MaxIter };
        let mut fit = Fit::assigned(model, data, assignment, passes.unwrap_or(self.max_iter), stop);
        let count = weighted_rows(data).count() - self.candidates(data).count();
        fit.warnings.extend((count > 0).then_some(Warning::ZeroRows { count }));
        Ok(fit)
    }
}
