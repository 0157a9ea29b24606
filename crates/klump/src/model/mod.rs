//! Fitted centres, and the labelling of new rows.

mod density;
mod details;
mod exemplars;
mod file;
mod labels;
mod manhattan;
mod precomputed;
mod prototypes;
mod shape;
mod transform;
mod votes;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use details::{Cells, Detail, Details};
pub(crate) use details::{new_numbers, reorder_rows};
pub use file::{ModelFile, Training};
use klump_kernels::{Panels, Rows, Targets};
pub(crate) use manhattan::Manhattan;
pub(crate) use precomputed::{DISTANCES, Precomputed, check_precomputed};
use serde::{Deserialize, Serialize};
pub(crate) use shape::{Labeller, Shape, no_memberships};
pub(crate) use votes::{keep_nearest, squares_to_own};

use crate::data::{Matrix, check_cells};
use crate::engine::{self, Points, sphere};
use crate::kmeans::sparse;
use crate::{Csr, Data, Error, Result, Run};

/// How rows are compared with centres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// By straight-line distance.
    Euclidean,
    /// By angle: rows are scaled to unit length, so a squared distance is `2 − 2 cos`.
    Cosine,
}

/// The nearest centre of each row.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assignment {
    /// The nearest centre, the lowest on a tie.
    pub labels: Vec<u32>,
    /// The squared distance to it.
    pub squared_distances: Vec<f64>,
}

/// A centre for each cluster, and a way to label rows: by the nearest centre, unless the method has
/// its own.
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
    /// After a sparse fit, made from `term_major` on first use.
    centers: OnceLock<Arc<Vec<f64>>>,
    n_clusters: usize,
    n_cols: usize,
    metric: Metric,
    shape: Shape,
    details: Details,
    labeller: Option<Arc<dyn Labeller>>,
    /// Packed on first use, so that labelling one row does not pay for packing every centre.
    panels: OnceLock<Panels>,
    /// Likewise, for distances to every centre.
    targets: OnceLock<Targets>,
    /// Likewise, for sparse rows.
    term_major: OnceLock<Arc<sparse::Centers>>,
}

/// Leaves out the centres and their packed copies, which can run to gigabytes.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("n_clusters", &self.n_clusters)
            .field("n_cols", &self.n_cols)
            .field("metric", &self.metric)
            .field("shape", &self.shape)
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

    pub(crate) fn from_term_major(centers: sparse::Centers, metric: Metric) -> Self {
        let model = Self::blank(centers.len(), centers.n_cols(), metric);
        Self { term_major: Arc::new(centers).into(), ..model }
    }

    fn blank(n_clusters: usize, n_cols: usize, metric: Metric) -> Self {
        Self {
            centers: OnceLock::new(),
            n_clusters,
            n_cols,
            metric,
            shape: Shape::Centers,
            details: Details::default(),
            labeller: None,
            panels: OnceLock::new(),
            targets: OnceLock::new(),
            term_major: OnceLock::new(),
        }
    }

    /// The same centres with a method's own arrays and way of labelling. Fitting and loading both
    /// come through here, so a saved model labels as the fitted one did.
    pub(crate) fn shaped(mut self, shape: Shape, details: Details) -> Result<Self> {
        details.check(self.n_clusters())?;
        self.details = details;
        let labeller = shape.labeller(&self)?;
        Ok(Self { shape, labeller, ..self })
    }

    /// The same model with its clusters numbered anew: `order` lists the present numbers.
    pub fn reordered(&self, order: &[usize]) -> Result<Self> {
        let mut sorted = order.to_vec();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..self.n_clusters()) {
            return Err(Error::Parameter("the order must name each cluster once".into()));
        }
        Self::fitted(reorder_rows(self.centers(), order), self.n_cols, self.metric)
            .shaped(self.shape.clone(), self.details.reordered(order))
    }

    /// The same model with other centres.
    pub(crate) fn with_centers(self, centers: Vec<f64>) -> Result<Self> {
        Self::fitted(centers, self.n_cols, self.metric).shaped(self.shape, self.details)
    }

    /// The same model with one more finite number, which its labeller does not need.
    pub(crate) fn noting(self, name: &str, number: Detail) -> Self {
        Self { details: self.details.with(name, number), ..self }
    }

    /// What the method keeps beside its centres.
    pub fn details(&self) -> &Details {
        &self.details
    }

    /// Whether each row simply joins the nearest centre.
    pub fn is_nearest_center(&self) -> bool {
        self.labeller.is_none()
    }

    /// Whether it was fitted on distances or similarities, and so takes those instead of points.
    pub fn is_precomputed(&self) -> bool {
        matches!(self.shape, Shape::Precomputed { .. })
    }

    /// The centres, row-major.
    pub fn centers(&self) -> &[f64] {
        let from_terms = || self.term_major.get().expect("a model has centres").to_dense();
        self.centers.get_or_init(|| Arc::new(from_terms()))
    }

    /// The number of centres.
    pub fn n_clusters(&self) -> usize {
        self.n_clusters
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// The width of the rows that it labels: that of the centres or, after a fit on precomputed
    /// distances or similarities, the number of training rows.
    pub fn n_inputs(&self) -> usize {
        self.labeller.as_ref().and_then(|labeller| labeller.n_inputs()).unwrap_or(self.n_cols)
    }

    /// How rows are compared with centres.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The cluster of each row, on all cores.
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

    /// Like [`assign`](Self::assign), for the rows that the model was fitted on. Every method can
    /// label those.
    pub fn assign_fitted(&self, data: &Data, run: &Run) -> Result<Assignment> {
        self.check_width(data)?;
        let by_own_rule = self.labeller.as_ref().map(|labeller| labeller.assign_fitted(data, run));
        by_own_rule.unwrap_or_else(|| self.assign(data, run))
    }

    /// The weighted sum of squared distances from the rows to their nearest centres. As in a fit,
    /// the cosine metric leaves out rows of zeros.
    pub fn inertia(&self, data: &Data, run: &Run) -> Result<f64> {
        Ok(self.total(data, self.assign(data, run)?.squared_distances))
    }

    /// The [`inertia`](Self::inertia) of rows whose squared `distances`, one for each, are known.
    pub fn total(&self, data: &Data, mut distances: Vec<f64>) -> f64 {
        self.void_rows(data, &distances).into_iter().for_each(|row| distances[row] = 0.0);
        match data.weights {
            Some(weights) => distances.iter().zip(weights).map(|(d, w)| d * w).sum(),
            None => distances.iter().sum(),
        }
    }

    /// The rows that have no direction, if the metric needs one, given all squared distances.
    pub(crate) fn void_rows(&self, data: &Data, distances: &[f64]) -> Vec<usize> {
        if self.metric != Metric::Cosine {
            return Vec::new();
        }
        // A row of zeros lies at distance one from every centre, which few other rows do.
        let is_void = |&row: &usize| (distances[row] - 1.0).abs() < 1e-3 && data.is_zero_row(row);
        (0..distances.len()).filter(is_void).collect()
    }

    /// For a soft method, how far each row belongs to each cluster, row-major.
    pub fn memberships(&self, data: &Data, run: &Run) -> Result<Vec<f64>> {
        let mut memberships = self.table_for(data, run)?;
        self.memberships_into(data, &mut memberships, run).map(|()| memberships)
    }

    /// Like [`memberships`](Self::memberships), into the caller's buffer.
    pub fn memberships_into(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        self.check_output(data, out.len())?;
        self.labeller.as_ref().ok_or_else(no_memberships)?.memberships(data, out, run)
    }

    /// For a method with a density, writes its logarithm at each row.
    pub fn log_densities_into(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        if out.len() != data.n_rows() {
            return Err(Error::Parameter("the output must hold one value for each row".into()));
        }
        self.check_width(data)?;
        self.labeller.as_ref().ok_or_else(shape::no_density)?.log_densities(data, out, run)
    }

    /// The density of a model that [`GaussianMixture`](crate::GaussianMixture) fitted.
    pub fn mixture(&self) -> Result<&crate::Mixture> {
        self.labeller.as_ref().and_then(|labeller| labeller.mixture()).ok_or_else(shape::no_density)
    }

    pub(crate) fn label(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        self.check_width(data)?;
        if let Some(labeller) = &self.labeller {
            return labeller.assign(data, measure, run);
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
        job: impl FnOnce(&sparse::Centers, &sparse::Points) -> Result<T> + Send,
    ) -> Result<T> {
        let points = sparse::Points::new(matrix, None, self.metric)?;
        run.install_for(points.pass_cycles(self.n_clusters()), || job(self.term_major(), &points))
    }

    pub(crate) fn term_major(&self) -> &sparse::Centers {
        self.term_major.get_or_init(|| {
            let columns = sparse::Columns::used_by(None, self.centers(), self.n_cols);
            Arc::new(sparse::Centers::from_dense(Arc::new(columns), self.centers()))
        })
    }

    /// Room for one value for each row and cluster. A failed allocation would end the process.
    fn table_for(&self, data: &Data, run: &Run) -> Result<Vec<f64>> {
        let (n_rows, n_clusters) = (data.n_rows(), self.n_clusters());
        let bytes = 8.0 * n_rows as f64 * n_clusters as f64;
        if bytes > 1e9 && bytes > run.memory() as f64 {
            return Err(Error::Resources(format!(
                "a value for each of {n_rows} rows and {n_clusters} clusters would take {:.1} GB, \
                 above the budget of {:.1} GB; pass fewer rows at a time",
                bytes / 1e9,
                run.memory() as f64 / 1e9
            )));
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
        let (expected, found) = (self.n_inputs(), data.n_cols());
        if expected == found { Ok(()) } else { Err(Error::Width { expected, found }) }
    }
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
