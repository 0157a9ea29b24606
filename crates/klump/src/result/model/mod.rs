//! What a fit leaves for labelling new rows.

mod details;
pub(crate) mod families;
mod levels;
pub(super) mod transform;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use details::{Cells, Detail, Details};
use klump_kernels::{Panels, Rows, Targets};

use super::numbering::reorder_rows;
use super::predictors::{Predictor, PredictorKind, no_density, no_memberships, squares_to_own};
use crate::base::memory::check_memory;
use crate::data::{MAX_MAGNITUDE, Matrix, Points, check_cells, sparse, sphere};
use crate::engine::sparse::Centers;
use crate::{Assignment, Csr, Data, Error, Metric, NeighborMetric, Result, Run, engine};

/// A rule that labels rows, with the arrays that it needs. Most models have a centre for each cluster
/// and choose the nearest; others have their own rule, and some have no centres.
///
/// ```
/// use klump::{Data, Metric, Model};
///
/// let model = Model::new(vec![0.0, 10.0], 1, Metric::Euclidean)?;
/// assert_eq!(model.predict(&Data::new(&[1.0, 11.0], 1)?)?, [0, 1]);
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone)]
pub struct Model {
    /// Empty if there are none. After a sparse fit, made from `term_major` on first use.
    centers: OnceLock<Arc<Vec<f64>>>,
    n_clusters: usize,
    n_cols: usize,
    metric: Metric,
    kind: PredictorKind,
    details: Details,
    predictor: Option<Arc<dyn Predictor>>,
    /// Packed on first use, so that labelling one row does not pay for packing every centre.
    panels: OnceLock<Panels>,
    /// Likewise, for distances to every centre.
    targets: OnceLock<Targets>,
    /// Likewise, for sparse rows.
    term_major: OnceLock<Arc<Centers>>,
}

/// Leaves out the centres and their packed copies, which can run to gigabytes.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("n_clusters", &self.n_clusters)
            .field("n_cols", &self.n_cols)
            .field("metric", &self.metric)
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

impl Model {
    /// A model with these row-major centres. For the cosine metric they are scaled to unit length.
    pub fn new(mut centers: Vec<f64>, n_cols: usize, metric: Metric) -> Result<Self> {
        check_centers(&centers, n_cols, metric)?;
        sphere::project(metric, &mut centers, n_cols);
        Ok(Self::fitted(centers, n_cols, metric))
    }

    pub(crate) fn fitted(centers: Vec<f64>, n_cols: usize, metric: Metric) -> Self {
        let model = Self::blank(centers.len() / n_cols, n_cols, metric);
        Self { centers: Arc::new(centers).into(), ..model }
    }

    pub(crate) fn from_term_major(centers: Centers, metric: Metric) -> Self {
        let model = Self::blank(centers.len(), centers.n_cols(), metric);
        Self { term_major: Arc::new(centers).into(), ..model }
    }

    /// A model that needs a [predictor](Self::with_predictor) of its own.
    pub(crate) fn without_centers(n_clusters: usize, n_cols: usize, metric: Metric) -> Self {
        Self { centers: Arc::new(Vec::new()).into(), ..Self::blank(n_clusters, n_cols, metric) }
    }

    fn blank(n_clusters: usize, n_cols: usize, metric: Metric) -> Self {
        Self {
            centers: OnceLock::new(),
            n_clusters,
            n_cols,
            metric,
            kind: PredictorKind::Centers,
            details: Details::default(),
            predictor: None,
            panels: OnceLock::new(),
            targets: OnceLock::new(),
            term_major: OnceLock::new(),
        }
    }

    /// The same model with a method's own arrays and way of labelling. Fitting and loading both
    /// come through here, so a saved model labels as the fitted one did.
    pub(crate) fn with_predictor(mut self, kind: PredictorKind, details: Details) -> Result<Self> {
        details.check(self.n_clusters())?;
        self.details = details;
        let predictor = kind.predictor(&self)?;
        Ok(Self { kind, predictor, ..self })
    }

    /// The same model with its clusters numbered anew: `order` lists the present numbers.
    pub fn reordered(&self, order: &[usize]) -> Result<Self> {
        let mut sorted = order.to_vec();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..self.n_clusters()) {
            return Err(Error::Parameter("the order must name each cluster once".into()));
        }
        let centers = Arc::new(reorder_rows(self.centers(), order)).into();
        Self { centers, ..Self::blank(self.n_clusters, self.n_cols, self.metric) }
            .with_predictor(self.kind.clone(), self.details.reordered(order))
    }

    /// The same model with other centres.
    pub(crate) fn with_centers(self, centers: Vec<f64>) -> Result<Self> {
        Self::fitted(centers, self.n_cols, self.metric).with_predictor(self.kind, self.details)
    }

    /// The same model with one more detail, which its predictor does not need.
    pub(crate) fn with_detail(self, name: &str, detail: Detail) -> Self {
        Self { details: self.details.with(name, detail), ..self }
    }

    /// What the method keeps beside its centres.
    pub fn details(&self) -> &Details {
        &self.details
    }

    /// Whether it labels new rows.
    pub fn predicts(&self) -> bool {
        self.kind != PredictorKind::Labels
    }

    /// Whether each row simply joins the nearest centre.
    pub fn is_nearest_center(&self) -> bool {
        self.predictor.is_none()
    }

    /// Whether it was fitted on distances or similarities, and so takes those instead of points.
    pub fn is_precomputed(&self) -> bool {
        matches!(
            self.kind,
            PredictorKind::Precomputed { .. }
                | PredictorKind::Neighbors { distance: NeighborMetric::Precomputed, .. }
        )
    }

    pub(crate) fn kind(&self) -> &PredictorKind {
        &self.kind
    }

    /// Whether each cluster has a centre among the columns of the rows.
    pub fn has_centers(&self) -> bool {
        self.centers.get().is_none_or(|centers| !centers.is_empty())
    }

    /// Whether the rows' distances from their clusters add up to an objective.
    pub(crate) fn has_objective(&self) -> bool {
        self.has_centers() || matches!(self.kind, PredictorKind::Precomputed { .. })
    }

    /// The centre of one cluster; empty if there are none.
    pub fn center(&self, cluster: usize) -> &[f64] {
        self.centers().chunks(self.n_cols).nth(cluster).unwrap_or_default()
    }

    /// The centres, row-major; empty if there are none.
    pub fn centers(&self) -> &[f64] {
        let from_terms = || self.term_major.get().expect("a model has centres").to_dense();
        self.centers.get_or_init(|| Arc::new(from_terms()))
    }

    /// The number of clusters.
    pub fn n_clusters(&self) -> usize {
        self.n_clusters
    }

    /// The width of the rows that it labels. After a fit on precomputed distances or similarities,
    /// that is the number of training rows.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// How rows are compared with centres.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The cluster of each row, or [`NOISE`](crate::NOISE), on all cores.
    pub fn predict(&self, data: &Data) -> Result<Vec<u32>> {
        self.predict_with(data, &Run::new())
    }

    /// The cluster of each row.
    pub fn predict_with(&self, data: &Data, run: &Run) -> Result<Vec<u32>> {
        Ok(self.label(data, false, run)?.labels)
    }

    /// The cluster of each row, with the squared distance to it.
    pub fn assign(&self, data: &Data, run: &Run) -> Result<Assignment> {
        self.label(data, true, run)
    }

    /// The squared distance from each row of a fit to the cluster that its `labels` give it, for a
    /// model with centres. Even one that labels no new rows can tell that.
    pub fn squared_distances_to_own(
        &self,
        data: &Data,
        labels: &[u32],
        run: &Run,
    ) -> Result<Vec<f64>> {
        self.check_width(data)?;
        if !self.has_centers() {
            return Err(no_centers("distances to them"));
        }
        let may_be_noise = matches!(self.kind, PredictorKind::Neighbors { .. });
        if labels.len() != data.n_rows()
            || labels.iter().any(|&label| label as usize >= self.n_clusters) && !may_be_noise
        {
            return Err(Error::Data("the labels are not of these rows and clusters".into()));
        }
        match (&self.predictor, data.matrix, self.metric) {
            (Some(predictor), ..) => predictor.squared_distances_to_own(data, labels, run),
            (None, Matrix::Dense(rows), Metric::Euclidean) => {
                let squares = squares_to_own(rows, self.centers(), labels, run)?;
                // The check reads the whole matrix, of which these may be a few rows.
                let is_sound = |&square: &f64| square <= MAX_MAGNITUDE * MAX_MAGNITUDE;
                if !squares.iter().all(is_sound) {
                    check_cells(&rows)?;
                }
                Ok(squares)
            }
            _ => Ok(self.assign(data, run)?.squared_distances),
        }
    }

    /// The weighted sum of squared distances from the rows to their nearest centres. As in a fit,
    /// the cosine metric leaves out rows of zeros.
    pub fn inertia(&self, data: &Data, run: &Run) -> Result<f64> {
        if !self.has_objective() {
            return Err(no_centers("inertia"));
        }
        Ok(self.total(data, self.assign(data, run)?.squared_distances))
    }

    /// The [`inertia`](Self::inertia) of rows whose squared `distances`, one for each, are known.
    pub fn total(&self, data: &Data, mut distances: Vec<f64>) -> f64 {
        self.zero_rows(data, &distances).into_iter().for_each(|row| distances[row] = 0.0);
        match data.weights {
            Some(weights) => distances.iter().zip(weights).map(|(d, w)| d * w).sum(),
            None => distances.iter().sum(),
        }
    }

    /// The rows that have no direction, if the metric needs one, given all squared distances.
    pub(crate) fn zero_rows(&self, data: &Data, distances: &[f64]) -> Vec<usize> {
        if self.metric != Metric::Cosine {
            return Vec::new();
        }
        // A row of zeros lies at distance one from every centre, which few other rows do.
        let lacks_direction =
            |&row: &usize| (distances[row] - 1.0).abs() < 1e-3 && data.is_zero_row(row);
        (0..distances.len()).filter(lacks_direction).collect()
    }

    /// For a soft method, how far each row belongs to each cluster, row-major.
    pub fn memberships(&self, data: &Data, run: &Run) -> Result<Vec<f64>> {
        let mut memberships = self.table_for(data, run)?;
        self.memberships_into(data, &mut memberships, run).map(|()| memberships)
    }

    /// Like [`memberships`](Self::memberships), into the caller's buffer.
    pub fn memberships_into(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        self.check_output(data, out.len())?;
        self.predictor.as_ref().ok_or_else(no_memberships)?.memberships(data, out, run)
    }

    /// For a method with a density, writes its logarithm at each row.
    pub fn log_densities_into(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        if out.len() != data.n_rows() {
            return Err(Error::Parameter("the output must hold one value for each row".into()));
        }
        self.check_width(data)?;
        self.predictor.as_ref().ok_or_else(no_density)?.log_densities(data, out, run)
    }

    /// The density of a model that [`GaussianMixture`](crate::GaussianMixture) fitted.
    pub fn mixture(&self) -> Result<&crate::Mixture> {
        self.predictor.as_ref().and_then(|predictor| predictor.mixture()).ok_or_else(no_density)
    }

    pub(crate) fn label(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        self.check_width(data)?;
        if let Some(predictor) = &self.predictor {
            return predictor.assign(data, measure, run);
        }
        match data.matrix {
            Matrix::Dense(rows) => self.with_dense_rows(rows, run, |rows| {
                engine::assign(rows, self.centers(), &self.panels, measure, run)
            }),
            Matrix::Sparse(matrix) => {
                self.with_sparse_rows(matrix, run, |centers, rows| Ok(centers.assign(rows, run)?.0))
            }
        }
    }

    /// Runs `job` on the rows as the metric sees them.
    fn with_dense_rows<T: Send>(
        &self,
        rows: Rows,
        run: &Run,
        job: impl FnOnce(Rows) -> Result<T> + Send,
    ) -> Result<T> {
        run.install_for(Points::unweighted(rows).pass_cycles(self.n_clusters()), || {
            match self.metric {
                Metric::Euclidean => job(rows),
                Metric::Cosine => job(rows.scaled(&sphere::inverse_norms(&rows, run)?)),
            }
        })
    }

    fn with_sparse_rows<T: Send>(
        &self,
        matrix: Csr,
        run: &Run,
        job: impl FnOnce(&Centers, &sparse::Points) -> Result<T> + Send,
    ) -> Result<T> {
        let points = sparse::Points::new(matrix, None, self.metric)?;
        run.install_for(points.pass_cycles(self.n_clusters()), || job(self.term_major(), &points))
    }

    pub(crate) fn term_major(&self) -> &Centers {
        self.term_major.get_or_init(|| {
            let columns = sparse::Columns::used_by(None, self.centers(), self.n_cols);
            Arc::new(Centers::from_dense(Arc::new(columns), self.centers()))
        })
    }

    /// Room for one value for each row and cluster.
    fn table_for(&self, data: &Data, run: &Run) -> Result<Vec<f64>> {
        let (n_rows, n_clusters) = (data.n_rows(), self.n_clusters());
        let what = format_args!("a value for each of {n_rows} rows and {n_clusters} clusters");
        let bytes = 8.0 * n_rows as f64 * n_clusters as f64;
        // A small budget is meant for fits, and should not stop a few distances.
        if bytes > 1e9 {
            check_memory(what, bytes, "pass fewer rows at a time", run)?;
        }
        Ok(vec![0.0; n_rows * n_clusters])
    }

    /// Refuses a buffer that does not hold one value for each row and cluster.
    fn check_output(&self, data: &Data, len: usize) -> Result<()> {
        let (n_rows, n_clusters) = (data.n_rows(), self.n_clusters());
        if len != n_rows * n_clusters {
            return Err(Error::Parameter(format!(
                "the output holds {len} values, not {n_rows} rows of {n_clusters}"
            )));
        }
        self.check_width(data)
    }

    pub(crate) fn check_width(&self, data: &Data) -> Result<()> {
        let (expected, found) = (self.n_cols, data.n_cols());
        if expected == found { Ok(()) } else { Err(Error::Width { expected, found }) }
    }
}

fn no_centers(what: &str) -> Error {
    Error::Parameter(format!("this method has no centres, and so gives no {what}"))
}

/// Refuses centres that are missing, ragged, not finite or, under cosine, zero.
pub(crate) fn check_centers(centers: &[f64], n_cols: usize, metric: Metric) -> Result<()> {
    if centers.is_empty() || !centers.len().is_multiple_of(n_cols) {
        let len = centers.len();
        return Err(Error::Parameter(format!(
            "{len} values do not make centres of {n_cols} columns"
        )));
    }
    // The length of a smaller centre would vanish, and it could not be scaled.
    let is_zero = |center: &[f64]| center.iter().all(|value| value.abs() < 1e-150);
    if metric == Metric::Cosine
        && let Some(center) = centers.chunks(n_cols).position(is_zero)
    {
        return Err(Error::Parameter(format!(
            "centre {center} is all zeros or nearly so, and has no direction"
        )));
    }
    check_cells(&Rows::new(centers, n_cols))
        .map_err(|error| Error::Parameter(format!("in the centres, {error}")))
}
