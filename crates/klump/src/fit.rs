//! What every method takes and returns.

use serde::Serialize;

use crate::select::Choice;
use crate::{Assignment, Data, Error, Model, Result, Run, Warning};

/// A clustering method with its parameters.
pub trait Algorithm: Send + Sync {
    /// Clusters `data`.
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit>;

    /// Clusters `data` with seed 0, on all cores.
    fn fit(&self, data: &Data) -> Result<Fit> {
        self.fit_with(data, &Run::new())
    }

    /// Starts from these row-major centres and keeps their order, if the method can.
    fn start_from(&mut self, _centers: Vec<f64>) -> Result<()> {
        Err(Error::Parameter("this method cannot start from given centres".into()))
    }

    /// The method's own search for a number of clusters among `ks`, if it has one. It ignores
    /// `n_clusters`. See [`Method::choose_k`](crate::catalog::Method::choose_k) for any method.
    fn choose_k(&self, _ks: Option<&[usize]>, _data: &Data, _run: &Run) -> Result<Option<Choice>> {
        Ok(None)
    }

    /// Every parameter with its value, as the [catalogue](crate::catalog) takes them.
    fn params(&self) -> serde_json::Value;
}

/// The result of fitting. All its parts describe the same assignment of all rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The centres, and the rule that labels new rows.
    pub model: Model,
    /// The cluster of each row.
    pub labels: Vec<u32>,
    /// The weighted sum of squared distances from the rows to their centres.
    pub inertia: f64,
    /// The number of rows with each label.
    pub sizes: Vec<usize>,
    /// The passes over all rows.
    pub n_iter: usize,
    /// Why it ended.
    pub stop: Stop,
    /// What the user should know about the result.
    pub warnings: Vec<Warning>,
}

impl Fit {
    /// The cluster of each of some other rows, by [`Model::predict`].
    pub fn predict(&self, data: &Data) -> Result<Vec<u32>> {
        self.model.predict(data)
    }

    /// The fit that `model` gives `data`, by one pass over all rows.
    pub(crate) fn of(
        model: Model,
        data: &Data,
        n_iter: usize,
        stop: Stop,
        run: &Run,
    ) -> Result<Self> {
        let assignment = model.assign(data, run)?;
        Ok(Self::assigned(model, data, assignment, n_iter, stop))
    }

    /// The same, where that pass has been made.
    pub(crate) fn assigned(
        model: Model,
        data: &Data,
        assignment: Assignment,
        n_iter: usize,
        stop: Stop,
    ) -> Self {
        let Assignment { labels, squared_distances } = assignment;
        let inertia = model.total(data, squared_distances);
        let sizes = count_labels(&labels, model.n_clusters());
        Self { model, labels, inertia, sizes, n_iter, stop, warnings: vec![] }
    }

    /// Refuses an inertia that overflowed, and warns of empty clusters and of a `max_iter` that ran
    /// out. A cluster stays empty only if no row is left that its own centre tells apart.
    pub(crate) fn checked(mut self, max_iter: usize) -> Result<Self> {
        check_inertia(self.inertia)?;
        let (n_clusters, distinct) =
            (self.sizes.len(), self.sizes.iter().filter(|&&n| n > 0).count());
        if distinct < n_clusters {
            self.warnings.push(Warning::FewDistinctRows { distinct, n_clusters });
        }
        if self.stop == Stop::MaxIter {
            self.warnings.push(Warning::NotConverged { max_iter });
        }
        Ok(self)
    }

    /// Numbers the clusters by falling size, so that numbers do not depend on the seed. The rows
    /// are labelled again, since one that is equally near two centres joins the lower number.
    pub(crate) fn numbered_by_size(self, data: &Data, run: &Run) -> Result<Self> {
        let (centers, n_cols) = (self.model.centers(), self.model.n_cols());
        let order = order_by_size(&self.sizes, |j| centers[j * n_cols..][..n_cols].iter());
        if order.is_sorted() {
            return Ok(self);
        }
        let model = self.model.reordered(&order)?;
        let labels = model.predict_with(data, run)?;
        Ok(Self { sizes: count_labels(&labels, order.len()), model, labels, ..self })
    }
}

/// Refuses an inertia that overflowed, which a model file could not hold either.
pub(crate) fn check_inertia(inertia: f64) -> Result<()> {
    let problem = "the inertia exceeds the range of f64; rescale the data or weights";
    if inertia.is_finite() { Ok(()) } else { Err(Error::Data(problem.into())) }
}

/// Checks the ranges that a parameter struct declares.
pub(crate) fn check_params(params: &impl garde::Validate<Context = ()>) -> Result<()> {
    params.validate().map_err(|report| Error::Parameter(report.to_string().trim().into()))
}

/// The rule that a real parameter needs beside its range, which lets NaN through.
pub(crate) fn is_number<T: Copy + Into<Option<f64>>>(value: &T, (): &()) -> garde::Result {
    match (*value).into().is_some_and(f64::is_nan) {
        true => Err(garde::Error::new("not a number")),
        false => Ok(()),
    }
}

/// Why a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// More passes would change little or nothing.
    Converged,
    /// `max_iter` ran out first.
    MaxIter,
    /// It stopped early by design, as the fast effort does.
    Early,
}

/// The number of rows with each label.
///
/// # Panics
/// If a label is not below `n_clusters`.
pub fn count_labels(labels: &[u32], n_clusters: usize) -> Vec<usize> {
    // Two tallies, since neighbouring rows often share a label and would wait for each other.
    let mut tallies = vec![[0; 2]; n_clusters];
    for (row, &label) in labels.iter().enumerate() {
        tallies[label as usize][row % 2] += 1;
    }
    tallies.iter().map(|[even, odd]| even + odd).collect()
}

/// The clusters by falling size and then by centre, so that numbers do not depend on the seed.
pub(crate) fn order_by_size<'a, Cells: Iterator<Item = &'a f64>>(
    sizes: &[usize],
    center: impl Fn(usize) -> Cells,
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| {
        let by_center = || center(a).partial_cmp(center(b)).unwrap_or(std::cmp::Ordering::Equal);
        sizes[b].cmp(&sizes[a]).then_with(by_center)
    });
    order
}
