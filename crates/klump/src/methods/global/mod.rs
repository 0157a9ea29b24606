//! Global k-means (Likas, Vlassis and Verbeek, 2003): start from the mean, and add one centre at a
//! time, at the candidate row from which Lloyd's algorithm ends best.
//!
//! The variants differ only in their candidates. Exact costs n runs of Lloyd's for each centre,
//! fast n² distances and one run, k-means++ (Vardakas and Likas, 2024) 25 runs, and sampled gain,
//! which is ours, 50 passes and one run. None is sure to find the optimum.

mod candidates;
mod minibatch;

use candidates::Costs;
use garde::Validate;
pub use minibatch::{GlobalMiniBatchKMeans, GlobalPreset};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::memory::check_memory;
use crate::base::params::within;
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::{Goal, Lloyd, LloydOptions, Outcome, Prepared, Space};
use crate::kmeans::finish::{Numbering, finish};

use crate::result::fit::check_total;
use crate::result::predictors::PredictorKind;
use crate::result::{Limits, Solver};
use crate::{Cells, Data, Detail, Details, Error, Fit, Metric, Model, Result, Run, Stop, Strategy};

/// The variants that try every row are refused beyond this estimate, for one core.
const MAX_SECONDS: f64 = 300.0;
/// Gains are first scored on rounded rows. Those this close to the highest are scored again.
const CLOSE: f64 = 2e-3;
/// Gains and errors this close are equal but for the order of their sums.
const TIE: f64 = 1e-12;
/// The mini-batch form's refinement ends when a pass gains this share of the error.
const REFINED: Goal = Goal::Gain(1e-3);
/// The most pooled centres of which fast global k-means tries every one, at a cost of their square.
const SMALL_POOL: usize = 512;

/// Global k-means: adds one centre at a time, so one run solves every k up to n_clusters. Its model
/// keeps `path_inertia`, the inertia at each k, and `path_centers`, their centres one after another.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct GlobalKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// Which rows are tried as the next centre.
    pub variant: GlobalVariant,
    /// The rows drawn for each centre: by default 50 for sampled-gain and 25 for k-means++.
    #[garde(range(min = 1))]
    pub n_candidates: Option<usize>,
    /// The most passes in one run of Lloyd's algorithm.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// A run stops when the squared shifts of the centres add up to this share of the variance
    /// within clusters; 0 runs until no label changes.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
}

/// Which rows are tried as the next centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GlobalVariant {
    /// Of some rows drawn by squared distance, the one that lowers the error most at once.
    SampledGain,
    /// Each of some rows drawn by squared distance.
    #[serde(rename = "k-means++")]
    PlusPlus,
    /// Of all rows, the one that lowers the error most at once. Nothing is random.
    Fast,
    /// Every row, which suits a few thousand. Nothing is random.
    Exact,
}

/// The solution for each k so far.
#[derive(Default)]
struct Path {
    inertias: Vec<f64>,
    centers: Vec<f64>,
    n_iter: usize,
    cut_short: bool,
}

impl Default for GlobalKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl GlobalKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        let variant = GlobalVariant::SampledGain;
        Self { n_clusters, variant, n_candidates: None, max_iter: 300, tol: 1e-4 }
    }

    /// The solution for `k` clusters, from the model of a fit with as many or more.
    ///
    /// ```
    /// use klump::{Algorithm, Data, GlobalKMeans};
    ///
    /// let fit = GlobalKMeans::new(3).fit(&Data::new(&[0.0, 2.0, 50.0, 60.0], 1)?)?;
    /// assert_eq!(fit.model.details().reals("path_inertia")?, [2968.0, 52.0, 2.0]);
    /// assert_eq!(GlobalKMeans::solution(&fit.model, 1)?.centers(), [28.0]);
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn solution(model: &Model, k: usize) -> Result<Model> {
        let (path, n_cols) = (model.details().reals("path_centers")?, model.n_cols());
        let centers = (1..=model.n_clusters())
            .contains(&k)
            .then(|| path.get(k * (k - 1) / 2 * n_cols..k * (k + 1) / 2 * n_cols));
        let beyond = || format!("k must lie between 1 and {}, not {k}", model.n_clusters());
        let centers = centers.flatten().ok_or_else(|| Error::Parameter(beyond()))?;
        Model::new(centers.to_vec(), n_cols, Metric::Euclidean)
    }

    /// Grows to `n_clusters`, or until every row is on a centre. `visit` sees the centres of each
    /// solution, the run that found them, and their inertia.
    fn grow<'a>(
        &self,
        data: &'a Prepared<'a>,
        random: &mut Random,
        mut visit: impl FnMut(&[f64], &Outcome, f64),
    ) -> Result<Vec<f64>> {
        let momentum = self.variant == GlobalVariant::SampledGain;
        let (goal, max_iter) = (Goal::Shift(self.tol), self.max_iter);
        let options = LloydOptions { goal, max_iter, momentum, stage: None };
        let (mut lloyd, mut outcome) = Lloyd::solve(data, data.points.rows.gather([0]), options)?;
        loop {
            let costs = Costs::under(&mut lloyd)?;
            let (centers, inertia) = (lloyd.centers(), costs.total());
            visit(centers, &outcome, inertia);
            if lloyd.n_clusters() == self.n_clusters || inertia == 0.0 {
                let len = self.n_clusters * data.points.n_cols();
                return Ok(centers.iter().copied().cycle().take(len).collect());
            }
            let drawn = |usual, random| costs.draw(self.n_candidates.unwrap_or(usual), random);
            let rows = match self.variant {
                GlobalVariant::SampledGain => vec![costs.highest_gain(&drawn(50, random))?],
                GlobalVariant::PlusPlus => drawn(25, random),
                GlobalVariant::Fast => vec![costs.highest_gain(&costs.all())?],
                GlobalVariant::Exact => costs.all(),
            };
            let from = |row| {
                Lloyd::solve(data, [centers, &data.points.rows.gather([row])].concat(), options)
            };
            // Only errors are kept, and the winner runs again, so that memory stays that of one run.
            let trials = rows.iter().filter(|_| rows.len() > 1);
            let errors = parallel::map(data.space.run, usize::MAX, trials, |_, &row| {
                Ok(from(row)?.1.clusters.error())
            })?;
            let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
            let winner = errors.iter().position(|&error| error <= (1.0 + TIE) * least);
            (lloyd, outcome) = from(rows[winner.unwrap_or(0)])?;
        }
    }

    /// Refuses what would take too long or too much memory.
    fn check_cost(&self, points: &Points, run: &Run) -> Result<()> {
        let (n_rows, k) = (points.len(), self.n_clusters);
        let path_bytes = 4.0 * (k * (k + 1)) as f64 * points.n_cols() as f64;
        check_memory(
            format_args!("the centres of every k up to {k}"),
            path_bytes,
            "use kmeans",
            run,
        )?;
        let cycles_per_candidate = match self.variant {
            GlobalVariant::Exact => 5.0 * points.pass_cycles(k / 2) as f64,
            GlobalVariant::Fast => (n_rows * (points.n_cols() + 24)) as f64 / 32.0,
            _ => return Ok(()),
        };
        let seconds = (n_rows * (k - 1)) as f64 * cycles_per_candidate / 3e9;
        if seconds > MAX_SECONDS {
            let (variant, minutes) = (serde_json::json!(self.variant), seconds / 60.0);
            return Err(Error::Parameter(format!(
                "variant {variant} tries all {n_rows} rows for each of {k} centres, which would take \
                 about {minutes:.0} minutes on one core, and the limit is {}; use variant \
                 \"sampled-gain\"",
                MAX_SECONDS / 60.0
            )));
        }
        Ok(())
    }
}

impl Solver for GlobalKMeans {
    const NAME: &'static str = "global";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let (points, k) = (data.points("GlobalKMeans")?, self.n_clusters);
        self.check_cost(&points, run)?;
        let mut path = Path::default();
        let mut fit = run.install(|| {
            let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
            let data = Prepared::packed(points, &space)?;
            let centers = self.grow(&data, &mut run.random(0), |centers, outcome, inertia| {
                run.report("adding centres", path.inertias.len(), k, Some(inertia));
                path.inertias.push(inertia);
                path.centers.extend(centers);
                path.n_iter += outcome.n_iter;
                path.cut_short |= !outcome.converged;
            })?;
            // Beyond the number of distinct rows, centres repeat.
            for more in path.inertias.len() + 1..=k {
                path.centers.extend(&centers[..more * points.n_cols()]);
            }
            let stop = if path.cut_short { Stop::MaxIter } else { Stop::Converged };
            finish(&mut Lloyd::ungrouped(&data, centers), Numbering::BySize, path.n_iter, stop)
        })?;
        let Path { mut inertias, mut centers, .. } = path;
        inertias.resize(k, 0.0);
        inertias[k - 1] = fit.inertia;
        centers.truncate(centers.len() - fit.model.centers().len());
        centers.extend(fit.model.centers());
        check_total(inertias[0])?;
        let details = Details::default()
            .with("path_inertia", Detail::list(Cells::Reals(inertias)))
            .with("path_centers", Detail::matrix(centers, points.n_cols()));
        fit.model = fit.model.with_predictor(PredictorKind::Centers, details)?;
        Ok(fit)
    }
}
