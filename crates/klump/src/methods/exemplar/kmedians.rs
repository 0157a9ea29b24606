//! k-medians (Bradley, Mangasarian and Street, 1997).
//!
//! A pass takes time in proportion to rows × clusters × columns. It starts from k-medoids on a
//! sample.

use garde::Validate;
use klump_kernels::Rows;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gather;
use crate::base::median::weighted_medians;
use crate::base::parallel;
use crate::base::params::within;
use crate::data::Points;
use crate::result::fit::check_total;
use crate::result::predictors::{Manhattan, PredictorKind};
use crate::result::{Limits, Solver};
use crate::sample::Sample;
use crate::{
    Data, Detail, Details, Dissimilarity, Fit, KMedoids, Metric, Model, Result, Run, Stop,
};

/// k-medians: the centres that minimise the sum of Manhattan distances to the rows. Each is the
/// median of its cluster in every column, so outliers hardly move it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct KMedians {
    /// The number of clusters.
    #[garde(range(min = 1))]
    pub n_clusters: usize,
    /// The most passes over all rows.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when a pass lowers the cost by no more than this share.
    #[garde(custom(within(0.0..=1.0)))]
    pub tol: f64,
}

impl Default for KMedians {
    fn default() -> Self {
        Self::new(8)
    }
}

impl KMedians {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, max_iter: 300, tol: 1e-5 }
    }

    /// Starts from the medoids of a small sample, since swaps leave fewer poor optima than
    /// alternating does, and settles on a larger sample before all rows.
    fn centers(&self, data: &Data, points: Points, run: &Run) -> Result<(Vec<f64>, Option<usize>)> {
        let k = self.n_clusters;
        let sample_size = Some((20 * k).clamp(400, 10_000).max(2 * k));
        let medoids =
            KMedoids { metric: Dissimilarity::Manhattan, sample_size, ..KMedoids::new(k) };
        let mut centers = gather(data, &medoids.search(data, &run.unobserved())?.rows)?;
        let size = (500 * k).max(points.len() / 16);
        if 4 * size <= points.len() {
            let sample = Sample::draw(&points, size, &mut run.random(2));
            self.settle(sample.view(&points), true, &mut centers, &run.unobserved())?;
        }
        let passes = self.settle(points, false, &mut centers, run)?;
        Ok((centers, passes))
    }

    /// Returns the passes, if it converged.
    fn settle(
        &self,
        points: Points,
        is_sample: bool,
        centers: &mut [f64],
        run: &Run,
    ) -> Result<Option<usize>> {
        let (n_cols, mut before) = (points.n_cols(), f64::INFINITY);
        let mut clusters: Vec<Vec<usize>> = vec![Vec::new(); centers.len() / n_cols];
        for pass in 1..=self.max_iter {
            let (labels, distances) = Manhattan::new(centers, n_cols).nearest(points.rows, run)?;
            let cost: f64 =
                distances.iter().enumerate().map(|(row, d)| points.weight(row) * d).sum();
            run.report("all rows", pass, self.max_iter, Some(cost));
            if cost >= (1.0 - self.tol) * before {
                return Ok(Some(pass));
            }
            before = cost;
            let mut members = vec![Vec::new(); clusters.len()];
            for row in (0..points.len()).filter(|&row| points.weight(row) > 0.0) {
                members[labels[row] as usize].push(row);
            }
            let each = centers.chunks_mut(n_cols).zip(members.iter().zip(&clusters));
            let changed = each.filter(|(_, (now, earlier))| now != earlier && !now.is_empty());
            let tasks = changed.flat_map(|(center, (members, _))| {
                center
                    .chunks_mut(COLUMNS)
                    .enumerate()
                    .map(move |(at, out)| (at * COLUMNS, out, members))
            });
            parallel::map(run, points.len() * n_cols * 8, tasks, |_, (first, out, members)| {
                medians(&points, members, first, out);
                Ok(())
            })?;
            // An empty cluster starts again from the row that is served worst. In a sample it may
            // only be a small one that was missed.
            let rows = members.iter().flatten().copied().filter(|&row| distances[row] > 0.0);
            if let Some(empty) = members.iter().position(Vec::is_empty).filter(|_| !is_sample)
                && let Some(worst) = rows.max_by(|&a, &b| distances[a].total_cmp(&distances[b]))
            {
                centers[empty * n_cols..][..n_cols].copy_from_slice(&points.rows.gather([worst]));
                before = f64::INFINITY;
            }
            clusters = members;
        }
        Ok(None)
    }
}

/// The columns of one task: a cache line of them.
const COLUMNS: usize = 8;

/// The weighted medians of `members`, in the columns from `first` on.
fn medians(points: &Points, members: &[usize], first: usize, out: &mut [f64]) {
    let (rows, n): (&Rows, _) = (&points.rows, members.len());
    let mut columns = vec![0.0; out.len() * n];
    for (at, &row) in members.iter().enumerate() {
        (0..out.len()).for_each(|column| columns[column * n + at] = rows.cell(row, first + column));
    }
    for (out, values) in out.iter_mut().zip(columns.chunks_mut(n)) {
        *out = match points.weights {
            None => {
                let (lower, &mut upper, _) = values.select_nth_unstable_by(n / 2, f64::total_cmp);
                let below = lower.iter().copied().fold(f64::MIN, f64::max);
                if n % 2 == 1 { upper } else { below.midpoint(upper) }
            }
            Some(weights) => {
                let weights = members.iter().map(|&row| weights[row]);
                let (lower, upper) =
                    weighted_medians(values.iter().copied().zip(weights).collect());
                lower.midpoint(upper)
            }
        };
    }
}

impl Solver for KMedians {
    const NAME: &'static str = "medians";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let points = data.points("k-medians")?;
        data.check_cells()?;
        let cycles = 4 * points.pass_cycles(self.n_clusters);
        let (centers, passes) = run.install_for(cycles, || self.centers(data, points, run))?;
        let model = Model::fitted(centers, data.n_cols(), Metric::Euclidean)
            .with_predictor(PredictorKind::Manhattan, Details::default())?;
        let assignment = model.assign(data, run)?;
        let distances = assignment.squared_distances.iter().map(|square| square.sqrt());
        let cost = model.total(data, distances.collect());
        let (max_iter, model) =
            (self.max_iter, model.with_detail("cost", Detail::number(check_total(cost)?)));
        let stop = if passes.is_some() { Stop::Converged } else { Stop::MaxIter };
        let fit = Fit::assigned(model, data, assignment, passes.unwrap_or(max_iter), stop);
        fit.numbered_by_size(data, run)
    }
}
