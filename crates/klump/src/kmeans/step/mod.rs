//! Lloyd's algorithm on rows that come in blocks, from a file or from other machines.
//!
//! Each block gives [`Stats`], which merge in any order and grouping. On whole numbers the sums are
//! exact, so the centres equal those of the in-memory fit however the rows are cut.
//!
//! ```
//! use klump::step::{Stats, Step};
//! use klump::{Data, Metric, Model, Run};
//!
//! let (blocks, run) = ([[0.0, 11.0], [10.0, 1.0]], Run::new());
//! let mut step = Step::new(Model::new(vec![0.0, 1.0], 1, Metric::Euclidean)?);
//! loop {
//!     let mut stats = Stats::default();
//!     for block in &blocks {
//!         stats.merge(&step.accumulate(&Data::new(block, 1)?, &run)?)?;
//!     }
//!     let update = step.update(&stats)?;
//!     let converged = update.is_within(1e-4);
//!     step = Step::new(update.model);
//!     if converged {
//!         break;
//!     }
//! }
//! assert_eq!(step.model().centers(), [0.5, 10.5]);
//! # Ok::<(), klump::Error>(())
//! ```

pub(crate) mod oversample;
mod stats;
pub(crate) mod zero_runs;

use klump_kernels::{Frame, Packer, Precision, Rows, squared_distance};
pub use stats::Stats;

use crate::data::{Matrix, sparse, sphere};
use crate::engine::{FAR_ROWS, TopRows, sum_clusters};
use crate::result::count_labels;
use crate::{Assignment, Data, Error, Metric, Model, Result, Run};

/// One pass of Lloyd's algorithm, from the centres of a model.
#[derive(Clone, Debug)]
pub struct Step {
    model: Model,
    /// Sums are taken about its offset, a point amid the centres, so that large values keep their
    /// digits. The offset is whole, so that the sums of whole numbers are exact.
    frame: Frame,
}

/// Where a pass leaves the centres.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Update {
    /// The means, and for each empty cluster one of the rows that cost most.
    pub model: Model,
    /// The inertia of the pass's labels about the new centres, which relabelling can only lower.
    pub error: f64,
    /// Whether an empty cluster was given a row.
    pub reseeded: bool,
    shift: f64,
    variance: f64,
}

impl Update {
    /// Whether the centres have settled, by the rule of [`KMeans::tol`](crate::KMeans::tol).
    pub fn is_within(&self, tol: f64) -> bool {
        !self.reseeded && self.shift <= tol * self.variance
    }
}

impl Step {
    /// A pass from these centres.
    pub fn new(model: Model) -> Self {
        let whole: Vec<f64> = model.centers().iter().map(|value| value.round()).collect();
        // A model without centres is refused at its first block.
        let whole = if whole.is_empty() { vec![0.0; model.n_cols()] } else { whole };
        Self { frame: Frame::new(&Rows::new(&whole, model.n_cols())), model }
    }

    /// The centres that rows are assigned to.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The sums of one block of rows, dense or sparse.
    pub fn accumulate(&self, data: &Data, run: &Run) -> Result<Stats> {
        self.sum(data, &self.model.assign(data, run)?, run)
    }

    /// The sums of a block that [`Model::assign`] has labelled already.
    pub fn sum(&self, data: &Data, assignment: &Assignment, run: &Run) -> Result<Stats> {
        self.model.check_width(data)?;
        if !self.model.has_centers() {
            return Err(Error::Parameter("this model has no centres to move".into()));
        }
        let (n_clusters, n_cols) = (self.model.n_clusters(), self.model.n_cols());
        let Assignment { labels, squared_distances } = assignment;
        if [labels.len(), squared_distances.len()] != [data.n_rows(); 2]
            || labels.iter().any(|&label| label as usize >= n_clusters)
        {
            return Err(Error::Data("the assignment is not of these rows and centres".into()));
        }
        run.install_for(data.n_rows() * (20 + n_cols / 2), || {
            let view = MetricRows::new(data, self.model.metric(), run)?;
            let (sums, weights) = view.sums(labels, n_clusters, &self.frame, run)?;
            let (mut inertia, mut far) = (0.0, TopRows::new(FAR_ROWS));
            for (row, distance) in squared_distances.iter().enumerate() {
                let weight = view.weight(row);
                inertia += weight * distance;
                far.offer(weight * distance, weight, labels[row], || view.entries(row));
            }
            let sizes = count_labels(labels, n_clusters).into_iter().map(|size| size as u64);
            Ok(Stats { sizes: sizes.collect(), weights, sums, inertia, far })
        })
    }

    /// The next centres, from the merged sums of all rows.
    pub fn update(&self, stats: &Stats) -> Result<Update> {
        let (old, n_cols, metric) =
            (self.model.centers(), self.model.n_cols(), self.model.metric());
        let total: f64 = stats.weights.iter().sum();
        if total <= 0.0 {
            return Err(no_weight());
        }
        if stats.sums.len() != old.len() || stats.weights.len() != self.model.n_clusters() {
            return Err(Error::Data("the sums were made from other centres".into()));
        }
        let (mut centers, mut error) = (self.means(stats), stats.inertia);
        let clusters = centers.chunks_mut(n_cols).zip(old.chunks(n_cols)).zip(&stats.weights);
        for ((mean, old), &weight) in clusters.filter(|&(_, &weight)| weight > 0.0) {
            error -= weight * squared_distance(mean, old);
            if metric == Metric::Cosine {
                let length = sphere::normalize(mean);
                error += weight * (1.0 - length).powi(2);
                // Rows that cancel out are equally far from every direction.
                if length == 0.0 {
                    mean.copy_from_slice(old);
                }
            }
        }
        let error = error.max(0.0);
        let reseeded = stats.far.reseed_empty(&stats.weights, &mut centers);
        let (shift, variance) = (squared_distance(&centers, old), error / (total * n_cols as f64));
        Ok(Update {
            model: Model::fitted(centers, n_cols, metric),
            error,
            reseeded,
            shift,
            variance,
        })
    }

    /// The mean of each cluster's rows; for an empty one, its centre.
    pub(crate) fn means(&self, stats: &Stats) -> Vec<f64> {
        let (mut means, n_cols) = (self.model.centers().to_vec(), self.model.n_cols());
        let clusters = means.chunks_mut(n_cols).zip(stats.sums.chunks(n_cols)).zip(&stats.weights);
        for ((mean, sums), &weight) in clusters.filter(|&(_, &weight)| weight > 0.0) {
            for ((mean, sum), offset) in mean.iter_mut().zip(sums).zip(self.frame.offset()) {
                *mean = (offset * weight + sum) / weight;
            }
        }
        means
    }
}

fn no_weight() -> Error {
    Error::Data("there are no rows, or none that has weight".into())
}

/// `model`, with its centres repeated if it has fewer than `n_clusters`.
pub(crate) fn repeat_to(model: &Model, n_clusters: usize) -> Model {
    let cells = model.centers().iter().copied().cycle().take(n_clusters * model.n_cols());
    Model::fitted(cells.collect(), model.n_cols(), model.metric())
}

/// A block's rows as the metric sees them.
pub(crate) enum MetricRows<'a> {
    /// With the factors that give rows unit length, under the cosine metric.
    Dense(Rows<'a>, Option<Vec<f64>>, Option<&'a [f64]>),
    Sparse(sparse::Points<'a>),
}

impl<'a> MetricRows<'a> {
    pub fn new(data: &Data<'a>, metric: Metric, run: &Run) -> Result<Self> {
        Ok(match data.matrix {
            Matrix::Dense(rows) => {
                let factors = (metric == Metric::Cosine).then(|| sphere::inverse_norms(&rows, run));
                Self::Dense(rows, factors.transpose()?, data.weights)
            }
            Matrix::Sparse(rows) => Self::Sparse(sparse::Points::new(rows, data.weights, metric)?),
        })
    }

    /// Zero for a row without a direction.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        match self {
            Self::Dense(_, Some(factors), _) if factors[row] == 0.0 => 0.0,
            Self::Dense(_, _, weights) => weights.map_or(1.0, |weights| weights[row]),
            Self::Sparse(points) => points.weight(row),
        }
    }

    /// The rows, of unit length under the cosine metric, if they are dense.
    pub fn dense(&self) -> Option<Rows<'_>> {
        let Self::Dense(rows, factors, _) = self else { return None };
        Some(factors.as_ref().map_or(*rows, |factors| rows.scaled(factors)))
    }

    fn entries(&self, row: usize) -> Vec<(usize, f64)> {
        match self {
            Self::Sparse(points) => points.row(row).collect(),
            _ => self.dense().iter().flat_map(|rows| rows.gather([row])).enumerate().collect(),
        }
    }

    /// For each cluster, the weighted sum of its rows less the frame's offset, and their weight.
    fn sums(
        &self,
        labels: &[u32],
        n_clusters: usize,
        frame: &Frame,
        run: &Run,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let n_cols = frame.offset().len();
        match self {
            Self::Dense(rows, factors, _) => {
                let rows = factors.as_ref().map_or(*rows, |factors| rows.scaled(factors));
                let packer = Packer::new(run.isa()?, frame.clone(), Precision::I16);
                let weight = |row| self.weight(row);
                let all = sum_clusters(&rows, weight, (labels, n_clusters), &packer, run)?;
                let mut sums = Vec::with_capacity(n_clusters * n_cols);
                (0..n_clusters).for_each(|cluster| sums.extend(all.sum(cluster).take(n_cols)));
                Ok((sums, (0..n_clusters).map(|cluster| all.weight(cluster)).collect()))
            }
            Self::Sparse(points) => {
                let (mut sums, mut weights) =
                    (vec![0.0; n_clusters * n_cols], vec![0.0; n_clusters]);
                for row in points.weighted_rows() {
                    let (cluster, weight) = (labels[row] as usize, points.weight(row));
                    weights[cluster] += weight;
                    points.row(row).for_each(|(at, x)| sums[cluster * n_cols + at] += weight * x);
                }
                for (at, offset) in frame.offset().iter().enumerate().filter(|&(_, &o)| o != 0.0) {
                    let column = sums[at..].iter_mut().step_by(n_cols);
                    column.zip(&weights).for_each(|(sum, weight)| *sum -= offset * weight);
                }
                Ok((sums, weights))
            }
        }
    }
}
