//! A partition, with what its method has besides.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::algorithm::Origin;
use super::numbering::order_by_size;
use crate::{Assignment, Data, Error, Model, Partition, Result, Run, Warning};

/// The result of fitting. All its parts describe the same assignment of all rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The cluster of each row, or [`NOISE`](crate::NOISE).
    pub labels: Vec<u32>,
    /// The number of rows in each cluster.
    pub sizes: Vec<usize>,
    /// What is saved: the rule that labels new rows, and any centres and other arrays.
    pub model: Model,
    /// The weighted sum of squared distances from the rows to their centres. A method that has no
    /// such objective gives NaN here, and `None` from [`objective`](Self::objective).
    pub inertia: f64,
    /// What the method knows of each row besides its label, by name.
    pub row_values: BTreeMap<&'static str, Vec<f64>>,
    /// The passes over all rows.
    pub n_iter: usize,
    /// Why it ended.
    pub stop: Stop,
    /// What the user should know about the result.
    pub warnings: Vec<Warning>,
    pub(crate) origin: Option<Arc<dyn Origin>>,
}

impl Fit {
    /// The cluster of each of some other rows, by [`Model::predict`].
    pub fn predict(&self, data: &Data) -> Result<Vec<u32>> {
        self.model.predict(data)
    }

    /// The [`inertia`](Self::inertia), if the method has one.
    pub fn objective(&self) -> Option<f64> {
        self.model.has_objective().then_some(self.inertia)
    }

    /// The number of rows in no cluster.
    pub fn n_noise(&self) -> usize {
        self.labels.len() - self.sizes.iter().sum::<usize>()
    }

    /// A fit without an objective, which took one pass.
    pub(crate) fn new(Partition { labels, sizes }: Partition, model: Model) -> Self {
        let (row_values, warnings) = Default::default();
        let (inertia, n_iter, stop) = (f64::NAN, 1, Stop::Converged);
        Self { labels, sizes, model, inertia, row_values, n_iter, stop, warnings, origin: None }
    }

    /// The fit that `model` gives `data`, by one pass over all rows.
    pub fn of(model: Model, data: &Data, n_iter: usize, stop: Stop, run: &Run) -> Result<Self> {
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
        let inertia = model.total(data, assignment.squared_distances);
        let partition = Partition::new(assignment.labels, model.n_clusters());
        Self { inertia, n_iter, stop, ..Self::new(partition, model) }
    }

    /// Numbers the clusters by falling size, so that numbers do not depend on the seed. The rows
    /// are labelled again, since one that is equally near two centres joins the lower number.
    pub(crate) fn numbered_by_size(self, data: &Data, run: &Run) -> Result<Self> {
        let order = order_by_size(&self.sizes, |cluster| self.model.center(cluster));
        if order.is_sorted() {
            return Ok(self);
        }
        let model = self.model.reordered(&order)?;
        let Partition { labels, sizes } =
            Partition::new(model.predict_with(data, run)?, order.len());
        Ok(Self { labels, sizes, model, ..self })
    }
}

/// Refuses an inertia or other total cost that overflowed, which a model file could not hold either.
pub(crate) fn check_total(total: f64) -> Result<f64> {
    let problem = "the inertia or total cost exceeds the range of f64; rescale the data or weights";
    if total.is_finite() { Ok(total) } else { Err(Error::Data(problem.into())) }
}

/// What a model file remembers of the fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// See [`Fit::objective`].
    pub inertia: Option<f64>,
    /// See [`Fit::n_iter`].
    pub n_iter: usize,
    /// See [`Fit::sizes`].
    pub sizes: Vec<usize>,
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
