//! Mini-batch k-means (Sculley, 2010): each centre is the running mean of the rows it has won.
//!
//! A step costs one pass over its batch. Three things differ from the paper and scikit-learn. The
//! start is a k-means fit of a sample. In `fit`, batch t weighs in proportion to t, since early
//! ones were labelled by poorer centres. And a centre is moved elsewhere only if that lowers the
//! error, never for being light, so a small true cluster keeps its own.

mod dense;
mod sparse;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Random;
use crate::base::memory::check_centers_fit;
use crate::base::params::{check_params, within};
use crate::data::Matrix;
use crate::engine::Shift;
use crate::kmeans::rescue::RescueLimits;
use crate::result::fit::check_total;
use crate::result::predictors::PredictorKind;
use crate::result::{Choice, Limits, Solver};
use crate::sample::{Sample, Sampler};
use crate::select::ChooseK;
use crate::{
    Algorithm, Cells, Data, Detail, Details, Effort, Error, Fit, Init, KMeans, Metric, Model,
    Result, Run, Stop,
};

/// A step that moves the centres by less than this share of the error has not improved them.
const IMPROVEMENT: f64 = 1e-4;
/// After this many rows for each cluster, what still moves the centres is chance.
const ENOUGH_ROWS: usize = 2000;
/// Rows are drawn for this many batches at once, since a weighted draw reads every weight.
const BATCHES_PER_DRAW: usize = 32;
/// One batch is little evidence, so a rescue must gain the error of several draws.
const RESCUE: RescueLimits = RescueLimits { draws_per_cluster: 2, least_draws: 8.0 };
/// On sparse rows, a gain below this share of the error is not worth comparing all pairs of centres for.
const NOTABLE_GAIN: f64 = 0.05;
/// The first sample gets a longer search in this few columns, where local optima differ most,
const FEW_COLUMNS: usize = 8;
/// or with this few cells in all centres, where it is cheap.
const FEW_CELLS: usize = 256;

/// Mini-batch k-means: moves the centres by small random batches, or by batches that you supply.
/// Its model keeps `counts`, the weight behind each centre, and `n_steps`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct MiniBatchKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// How the first centres are chosen.
    pub init: Init,
    /// The most passes over the data that the batches of one run add up to.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// The rows in a batch.
    #[garde(range(min = 1))]
    pub batch_size: usize,
    /// Stop when one step's squared shifts add up to this share of the variance within clusters;
    /// 0 leaves it to max_no_improvement.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
    /// Stop after this many steps in a row that hardly move the centres. Without it, max_iter and
    /// tol decide.
    pub max_no_improvement: Option<usize>,
    /// The rows of the sample that gives the first centres: by default three batches, and at least
    /// 16 for each cluster. Data no larger than that is fitted whole.
    #[garde(range(min = 1))]
    pub init_size: Option<usize>,
    /// The number of independent runs, of which the one with the lowest inertia is kept. By default
    /// one.
    #[garde(range(min = 1))]
    pub n_init: Option<usize>,
    /// With 0, a centre that has rows is never moved elsewhere. Any other value allows it where it
    /// lowers the error.
    #[garde(custom(within(0.0..)))]
    pub reassignment_ratio: f64,
    /// Row-major centres to start from.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

/// The centres between two batches.
struct State {
    model: Model,
    /// The weight behind each centre.
    counts: Vec<f64>,
}

/// What one batch did.
struct Movement {
    /// With the batch's error before the centres moved.
    shift: Shift,
    /// The centres' squared shifts, each by the batch's weight there.
    weighted_shift: f64,
}

/// The stopping rule of a run.
struct EarlyStopping<'a> {
    params: &'a MiniBatchKMeans,
    /// The steps in a row that have not improved the centres.
    idle_steps: usize,
}

impl Default for MiniBatchKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl MiniBatchKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            init: Init::PlusPlus,
            max_iter: 100,
            batch_size: 1024,
            tol: 0.0,
            max_no_improvement: Some(10),
            init_size: None,
            n_init: None,
            reassignment_ratio: 0.01,
            initial_centers: None,
        }
    }

    /// One step on `batch`, from the model of the step or fit before, which may have been saved in
    /// between. The fit describes the batch under the new centres.
    ///
    /// ```
    /// use klump::{Data, MiniBatchKMeans, Run};
    ///
    /// let (kmeans, mut model) = (MiniBatchKMeans::new(2), None);
    /// for batch in [[0.0, 10.0], [1.0, 11.0]] {
    ///     let fit = kmeans.partial_fit(model.as_ref(), &Data::new(&batch, 1)?, &Run::new())?;
    ///     model = Some(fit.model);
    /// }
    /// assert_eq!(model.unwrap().centers(), [0.5, 10.5]);
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn partial_fit(&self, before: Option<&Model>, batch: &Data, run: &Run) -> Result<Fit> {
        check_params(self)?;
        let model = match before {
            Some(model) => model.clone(),
            None if self.is_fitted_whole(batch) => {
                let fit = self.starter(batch.n_cols()).fit_with(batch, run)?;
                return with_counts(fit.made_by(self), batch, 1);
            }
            None => {
                self.starter(batch.n_cols()).check_start(Metric::Euclidean, batch.n_cols())?;
                let (size, random) = (self.init_size().min(batch.n_rows()), &mut run.random(0));
                let sample = Sample::among(batch.n_rows(), batch.weights, size, random);
                self.first_state(batch, &sample, random, run)?.model
            }
        };
        model.check_width(batch)?;
        let is_same_kind = model.metric() == Metric::Euclidean && model.is_nearest_center();
        if model.n_clusters() != self.n_clusters || !is_same_kind {
            return Err(Error::Parameter(format!(
                "n_clusters is {}, but the model so far is of another number or kind; start afresh",
                self.n_clusters
            )));
        }
        let (counts, n_steps) = progress(&model).unwrap_or_else(|| {
            // Centres of no weight would all be moved to this batch, which only a start may be.
            let weight = batch.weights.map_or(batch.n_rows() as f64, |w| w.iter().sum());
            let share = if before.is_some() { weight / self.n_clusters as f64 } else { 0.0 };
            (vec![share; self.n_clusters], 0.0)
        });
        let n_steps = n_steps + 1.0;
        let mut state = State { model, counts };
        let mut fit = match batch.matrix {
            _ if batch.n_rows() == 0 => Fit::of(state.model.clone(), batch, 1, Stop::Early, run)?,
            Matrix::Dense(rows) => {
                let random = &mut run.random(n_steps as u64);
                dense::absorb(self, &mut state, rows, batch.weights, random, run)?
            }
            Matrix::Sparse(matrix) => {
                check_centers_fit(self.n_clusters, matrix.n_cols())?;
                let may_move = self.reassignment_ratio > 0.0;
                sparse::step(&mut state, matrix, batch.weights, may_move, run)?;
                Fit::of(state.model, batch, 1, Stop::Early, run)?
            }
        };
        check_total(fit.inertia)?;
        fit.model = with_progress(fit.model, state.counts, n_steps)?;
        Ok(fit.made_by(self))
    }

    /// The `edited` centres, with the counts and steps of the model `before`, to go on from.
    pub fn carry_over(before: &Model, edited: Model) -> Result<Model> {
        match progress(before) {
            Some((counts, n_steps)) => with_progress(edited, counts, n_steps),
            None => Ok(edited),
        }
    }

    /// The k-means that fits the first sample.
    fn starter(&self, n_cols: usize) -> KMeans {
        let Self { n_clusters, init, n_init, .. } = *self;
        let pays = n_cols <= FEW_COLUMNS || n_clusters * n_cols <= FEW_CELLS;
        let effort = if pays { Effort::Balanced } else { Effort::Fast };
        let initial_centers = self.initial_centers.clone();
        KMeans { init, n_init, effort, initial_centers, ..KMeans::new(n_clusters) }
    }

    fn init_size(&self) -> usize {
        let usual = self.batch_size.saturating_mul(3).max(16 * self.n_clusters);
        self.init_size.map_or(usual, |size| size.max(3 * self.n_clusters))
    }

    fn is_fitted_whole(&self, data: &Data) -> bool {
        self.initial_centers.is_none() && data.n_rows() <= self.init_size()
    }

    /// Given centres, or a fit of a `sample` of `data` that counts for one batch.
    fn first_state(
        &self,
        data: &Data,
        sample: &Sample,
        random: &mut Random,
        run: &Run,
    ) -> Result<State> {
        let (n_cols, mut counts) = (data.n_cols(), vec![0.0; self.n_clusters]);
        if let Some(centers) = &self.initial_centers {
            let model = Model::fitted(centers.clone(), n_cols, Metric::Euclidean);
            return Ok(State { model, counts });
        }
        data.check_rows(1)?;
        let mut model = sample.with_data(data, |sample| {
            let n_clusters = self.n_clusters.min(sample.n_rows());
            let kmeans = KMeans { n_clusters, n_init: None, ..self.starter(n_cols) };
            let fit = kmeans.fit_with(sample, &run.inner(random))?;
            let weights = cluster_weights(&fit, sample);
            let total: f64 = weights.iter().sum();
            counts.iter_mut().zip(weights).for_each(|(count, weight)| *count = weight / total);
            Ok(fit.model)
        })?;
        // Heavy rows can fill a whole sample. The spare centres are then reseeded by later batches.
        if model.n_clusters() < self.n_clusters {
            let cells = model.centers().iter().cycle().take(self.n_clusters * n_cols);
            model = Model::fitted(cells.copied().collect(), n_cols, Metric::Euclidean);
        }
        Ok(State { model, counts })
    }

    /// Steps through batches until the centres settle. Returns the number of steps, and why they ended.
    fn descend(
        &self,
        state: &mut State,
        n_rows: usize,
        sampler: &Sampler,
        mut step: impl FnMut(&mut State, &Sample) -> Result<Movement>,
        random: &mut Random,
        run: &Run,
    ) -> Result<(usize, Stop)> {
        let batch_size = self.batch_size.min(n_rows);
        let limit = self.max_iter.saturating_mul(n_rows) / batch_size;
        let (mut batches, mut stopping) =
            (Vec::new(), EarlyStopping { params: self, idle_steps: 0 });
        for n_steps in 1..=limit {
            if batches.is_empty() {
                let size = batch_size * BATCHES_PER_DRAW.max(4096 / batch_size);
                batches = sampler
                    .draw_up_to(size, random)
                    .into_batches(size.min(n_rows) / batch_size, random);
            }
            let movement = step(state, &batches.pop().expect("a draw has rows"))?;
            // Batch t comes to weigh in proportion to t.
            let kept = (n_steps + 1) as f64 / (n_steps + 2) as f64;
            state.counts.iter_mut().for_each(|count| *count *= kept);
            run.check()?;
            run.report("batches", n_steps, limit, None);
            if stopping.is_met(movement, n_steps * batch_size) {
                return Ok((n_steps, Stop::Converged));
            }
        }
        Ok((limit, Stop::MaxIter))
    }

    /// The passes over `n_rows` that so many steps add up to.
    fn passes(&self, n_steps: usize, n_rows: usize) -> usize {
        (n_steps * self.batch_size.min(n_rows)).div_ceil(n_rows)
    }
}

impl Movement {
    /// From the weight that each centre won, and its squared shift.
    fn new(error: f64, n_cols: usize, centers: impl Iterator<Item = (f64, f64)>) -> Self {
        let (mut shift, mut weighted_shift) = (Shift { error, n_cols, ..Shift::default() }, 0.0);
        for (weight, squared) in centers {
            shift.weight += weight;
            shift.squared += squared;
            weighted_shift += weight * squared;
        }
        Self { shift, weighted_shift }
    }
}

impl EarlyStopping<'_> {
    /// Whether to stop after this step, with which `rows_seen` rows have been drawn.
    fn is_met(&mut self, Movement { shift, weighted_shift }: Movement, rows_seen: usize) -> bool {
        let MiniBatchKMeans { n_clusters, tol, max_no_improvement, .. } = *self.params;
        let is_idle =
            weighted_shift <= IMPROVEMENT * shift.error || rows_seen > ENOUGH_ROWS * n_clusters;
        self.idle_steps = if is_idle { self.idle_steps + 1 } else { 0 };
        max_no_improvement.is_some_and(|most| self.idle_steps >= most.max(1))
            || tol > 0.0 && shift.is_within(tol)
    }
}

fn cluster_weights(fit: &Fit, data: &Data) -> Vec<f64> {
    let Some(weights) = data.weights else { return fit.sizes.iter().map(|&n| n as f64).collect() };
    let mut totals = vec![0.0; fit.sizes.len()];
    fit.labels.iter().zip(weights).for_each(|(&label, weight)| totals[label as usize] += weight);
    totals
}

/// The fit, ready for `partial_fit` to go on from.
fn with_counts(mut fit: Fit, data: &Data, n_steps: usize) -> Result<Fit> {
    let counts = cluster_weights(&fit, data);
    fit.model = with_progress(fit.model, counts, n_steps as f64)?;
    Ok(fit)
}

/// The weight behind each centre and the steps so far, if the model has any.
fn progress(model: &Model) -> Option<(Vec<f64>, f64)> {
    let stored = |name, len| {
        let cells = model.details().reals(name).ok()?;
        (cells.len() == len && cells.iter().all(|&cell| cell >= 0.0)).then_some(cells)
    };
    let counts = stored("counts", model.n_clusters()).filter(|c| c.iter().any(|&c| c > 0.0))?;
    Some((counts.to_vec(), stored("n_steps", 1).map_or(0.0, |steps| steps[0])))
}

fn with_progress(model: Model, counts: Vec<f64>, n_steps: f64) -> Result<Model> {
    let details = Details::default()
        .with("counts", Detail::list(Cells::Reals(counts)).by_cluster())
        .with("n_steps", Detail::number(n_steps));
    model.with_predictor(PredictorKind::Centers, details)
}

impl Solver for MiniBatchKMeans {
    const NAME: &'static str = "minibatch";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let starter = self.starter(data.n_cols());
        check_params(&starter)?;
        starter.check_start(Metric::Euclidean, data.n_cols())?;
        if self.is_fitted_whole(data) {
            // No batches follow to improve a quick start, and a few short documents need the longer one.
            let is_sparse = matches!(data.matrix, Matrix::Sparse(_));
            let effort = if is_sparse { Effort::Balanced } else { starter.effort };
            return with_counts(KMeans { effort, ..starter }.fit_with(data, run)?, data, 1);
        }
        starter.best_start(|start| {
            let random = &mut run.random(start);
            let (fit, n_steps) = match data.matrix {
                Matrix::Dense(rows) => dense::fit(self, rows, data.weights, random, run)?,
                Matrix::Sparse(matrix) => sparse::fit(self, matrix, data, random, run)?,
            };
            with_counts(fit, data, n_steps)
        })
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.initial_centers)
    }

    fn search_k(&self, ks: Option<&[usize]>, data: &Data, run: &Run) -> Result<Option<Choice>> {
        let Matrix::Dense(_) = data.matrix else { return Ok(None) };
        let fit_from = |centers: &[f64]| {
            let (n_clusters, initial_centers) =
                (centers.len() / data.n_cols(), Some(centers.to_vec()));
            Self { n_clusters, initial_centers, ..self.clone() }.fit_with(data, &run.unobserved())
        };
        let search = ChooseK { ks: ks.map(<[usize]>::to_vec), metric: Metric::Euclidean };
        let mut choice = search.choose_by(Some(&fit_from), data, run)?;
        choice.fit = choice.fit.numbered_by_size(data, run)?;
        Ok(Some(choice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of these steps, each a squared shift and the rows seen, after which a run stops.
    fn last_step(params: &MiniBatchKMeans, steps: &[(f64, usize)]) -> Option<usize> {
        let mut stopping = EarlyStopping { params, idle_steps: 0 };
        let movement = |squared| Movement::new(1.0, 1, [(1.0, squared)].into_iter());
        steps.iter().position(|&(squared, rows)| stopping.is_met(movement(squared), rows))
    }

    #[test]
    fn only_idle_steps_in_a_row_end_a_run() {
        let params = MiniBatchKMeans { max_no_improvement: Some(2), ..MiniBatchKMeans::new(1) };
        let (idle, busy) = ((IMPROVEMENT, 0), (2.0 * IMPROVEMENT, ENOUGH_ROWS));
        assert_eq!(last_step(&params, &[idle, busy, busy, idle, idle]), Some(4));
        assert_eq!(last_step(&params, &[(1.0, ENOUGH_ROWS + 1); 3]), Some(1));
        let params = MiniBatchKMeans { max_no_improvement: None, ..params };
        assert_eq!(last_step(&params, &[(0.0, 0); 20]), None);
        let params = MiniBatchKMeans { tol: 0.5, ..params };
        assert_eq!(last_step(&params, &[(0.6, 0), (0.5, 0)]), Some(1));
    }

    #[test]
    fn the_start_is_longer_in_few_columns_or_cells() {
        let is_longer =
            |k, n_cols| MiniBatchKMeans::new(k).starter(n_cols).effort == Effort::Balanced;
        assert!(is_longer(100, FEW_COLUMNS) && !is_longer(100, FEW_COLUMNS + 1));
        assert!(is_longer(1, FEW_CELLS) && !is_longer(1, FEW_CELLS + 1));
    }
}
