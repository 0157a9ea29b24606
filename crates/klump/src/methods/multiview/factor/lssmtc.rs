//! Learning the shared subspace for multi-task clustering (Gu and Zhou, 2009), with views as tasks.
//!
//! An iteration takes time in proportion to rows × clusters × columns, plus the cube of a view's
//! width.

use super::{Initialization, Matrix, add, first_factor, step};
use crate::base::memory::check_memory;
use crate::base::params::within;
use crate::methods::input::{DenseInput, solver};
use crate::methods::multiview::thresholds::WIDEST_VIEW;
use crate::methods::multiview::{Views, multiview};
use crate::{Detail, Details, Error, Fit, Result, Run};

multiview! {
    /// LSSMTC: clusters each view by itself, and all of them in a subspace that they share (Gu and
    /// Zhou, 2009).
    ///
    /// The views must have equal widths, and their columns must correspond. It cannot label new
    /// rows.
    LSSMTC {
        /// How much each view's own clustering counts against the shared one, from 0 to 1.
        #[garde(custom(within(0.0..=1.0)))]
        own_weight: f64 = 0.5,
        /// The dimensions of the shared subspace. By default the number of clusters, or the width
        /// of a view if that is less.
        #[garde(range(min = 1))]
        n_dimensions: Option<usize> = None,
        /// The number of iterations. Many more lower the objective, but often spoil the clusters.
        #[garde(range(min = 1))]
        max_iter: usize = 20,
    }
}
solver!(LSSMTC, "lssmtc", search = choose);

/// One view `X`, approximated as `P Z`.
struct Task {
    rows: Matrix,
    /// `P`
    factor: Matrix,
    /// `PᵀP`
    overlaps: Matrix,
    /// `PᵀX`
    moments: Matrix,
}

impl Task {
    fn new(rows: Matrix, factor: Matrix, weights: Option<&[f64]>, run: &Run) -> Result<Self> {
        let overlaps = factor.cross(&factor, weights, run)?;
        Ok(Self { moments: factor.cross(&rows, weights, run)?, overlaps, rows, factor })
    }
}

impl LSSMTC {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let DenseInput { data, run, .. } = *input;
        let views = self.views_of(input)?;
        let all = [(0..data.n_cols()).collect()];
        let given = self.views.as_deref().unwrap_or(&all);
        let width = self.common_width(given)?;
        let cells = data
            .n_rows()
            .saturating_mul(given.len() * (2 * width + self.n_clusters) + 2 * self.n_clusters);
        check_memory("LSSMTC", 8.0 * cells as f64, "fit a sample", run)?;
        let start = Initialization::new(views, input)?;
        if start.is_final() {
            return start.finish(None, Details::default(), input);
        }

        // Weights of one on average keep the products in range.
        let mean_weight = start.views.mass / data.n_rows() as f64;
        let weights: Option<Vec<f64>> =
            data.weights().map(|all| all.iter().map(|w| w / mean_weight).collect());
        // A constant column stays as zeros, so that the others still correspond.
        let places = start.views.concatenation().places;
        let task = |columns: &Vec<usize>| {
            let cell = |row, at: usize| start.rows.row(row).get(places[columns[at]].strip).copied();
            let rows =
                Matrix::from_fn(data.n_rows(), width, |row, at| cell(row, at).unwrap_or(0.0));
            let factor = first_factor(&start.fit.labels, self.n_clusters);
            Task::new(rows, factor, weights.as_deref(), run)
        };
        let varying = given.iter().zip(&start.views.columns).filter(|(_, left)| !left.is_empty());
        let mut tasks = varying.map(|(columns, _)| task(columns)).collect::<Result<Vec<_>>>()?;
        let scatter =
            sum(tasks.iter().map(|task| task.rows.cross(&task.rows, weights.as_deref(), run)))?;
        let mut objective = 0.0;
        for n_iter in 1..=self.max_iter {
            objective = self.iterate(&mut tasks, &scatter, weights.as_deref(), run)?;
            run.report("factorising", n_iter, self.max_iter, Some(objective));
        }
        // The geometric mean of the factors. Normalising their rows would change no row's best.
        let consensus = sum(tasks.iter().map(|task| Ok(task.factor.map(f64::ln))))?;
        let details = Details::default().with("objective", Detail::number(objective));
        start.finish(Some((consensus, self.max_iter)), details, input)
    }

    fn common_width(&self, views: &[Vec<usize>]) -> Result<usize> {
        let widths: Vec<usize> = views.iter().map(Vec::len).collect();
        let problem = match widths[0] {
            width if widths.iter().any(|&other| other != width) => format!(
                "views: LSSMTC needs views of equal width, and these have {widths:?} columns; \
                 use another method, such as wcomec"
            ),
            width if width > WIDEST_VIEW => {
                format!(
                    "views: {width} columns are more than LSSMTC's limit of {WIDEST_VIEW} to a view"
                )
            }
            width if self.n_dimensions > Some(width) => {
                format!(
                    "{}: must be at most the width of a view, {width}",
                    crate::option_name("n_dimensions")
                )
            }
            width => return Ok(width),
        };
        Err(Error::Parameter(problem))
    }

    /// Updates the subspace `W`, its centres `M` and each task, and returns the objective.
    fn iterate(
        &self,
        tasks: &mut Vec<Task>,
        scatter: &Matrix,
        weights: Option<&[f64]>,
        run: &Run,
    ) -> Result<f64> {
        let (own, shared, width) = (self.own_weight, 1.0 - self.own_weight, scatter.n_cols);
        let all_moments = sum(tasks.iter().map(|task| Ok(task.moments.clone())))?;
        let overlaps = sum(tasks.iter().map(|task| Ok(task.overlaps.clone())))?;
        let centers = overlaps.pseudo_inverse(run)?.times(&all_moments, run)?;
        let residual =
            scatter.zip(&all_moments.cross(&centers, None, run)?, |all, fitted| all - fitted);
        let (_, mut subspace) = residual.eigenvectors(run)?;
        subspace.cells.truncate(self.n_dimensions.unwrap_or(self.n_clusters) * width);
        let projected = centers.times_transposed(&subspace, run)?;
        let common = projected.times(&subspace, run)?;
        let common_overlaps = projected.times_transposed(&projected, run)?;

        let whole: f64 = scatter.cells.iter().step_by(width + 1).sum();
        let mut objective = own * whole + shared * subspace.times(scatter, run)?.inner(&subspace);
        let blend = |of_view, of_all| own * of_view + shared * of_all;
        for Task { rows, mut factor, overlaps, moments } in std::mem::take(tasks) {
            let centers = overlaps.pseudo_inverse(run)?.times(&moments, run)?;
            let b = centers.times_transposed(&centers, run)?.zip(&common_overlaps, blend);
            let centers = centers.zip(&common, blend);
            step(&mut factor, (&rows, &centers), &b, None, run)?;
            let task = Task::new(rows, factor, weights, run)?;
            objective += task.overlaps.inner(&b) - 2.0 * task.moments.inner(&centers);
            tasks.push(task);
        }
        Ok(objective)
    }
}

/// The sum of at least one matrix.
fn sum(mut matrices: impl Iterator<Item = Result<Matrix>>) -> Result<Matrix> {
    let first = matrices.next().expect("there is a view")?;
    matrices.try_fold(first, |mut total, matrix| {
        add(&mut total.cells, 1.0, &matrix?.cells);
        Ok(total)
    })
}
