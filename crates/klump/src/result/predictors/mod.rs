//! The ways in which a model labels rows.

mod density;
mod labels;
mod manhattan;
pub(crate) mod mixture;
mod neighbors;
mod precomputed;
mod priced;
mod prototypes;
mod views;
mod votes;

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use density::Density;
use labels::Labels;
pub(crate) use manhattan::Manhattan;
use neighbors::NearestPrototype;
pub(crate) use precomputed::{DISTANCES, Precomputed, check_precomputed};
use priced::Priced;
use prototypes::Prototypes;
pub(crate) use views::Family;
use views::ViewCentersPredictor;
use votes::Votes;
pub(crate) use votes::squares_to_own;

use crate::{Assignment, Covariance, Data, Error, Mixture, Model, NeighborMetric, Result, Run};

/// Which predictor a model has. It is part of the model file, and the arrays that each needs are
/// among the model's [`Details`](crate::Details).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case")]
pub(crate) enum PredictorKind {
    /// The nearest centre.
    Centers,
    /// The cluster of the nearest of many `prototypes`, which `prototype_labels` gives.
    Prototypes,
    /// The same among rows of any kind, by any `distance`, and with noise. With `similarities`, a
    /// precomputed row holds those instead.
    Neighbors { distance: NeighborMetric, similarities: bool },
    /// The cluster that most of the nearest `prototypes` are in.
    Votes { n_neighbors: usize },
    /// The nearest centre. Each has a Gaussian of one `bandwidth`, and one of the `weights`.
    Density,
    /// The centre whose squared distance plus its one of `prices` is least.
    Priced,
    /// The nearest centre by the sum of absolute differences.
    Manhattan,
    /// A row holds its distances or similarities to `n_inputs` training rows, and joins the best of
    /// those that are exemplars.
    Precomputed { n_inputs: usize, similarities: bool },
    /// The nearest centre, once each column is multiplied by its one of `column_scales`.
    Scaled,
    /// Memberships by `gamma` or `m`. With views, also by `column_scales` and `view_weights`.
    Soft { family: Family, collaboration: f64, views: Option<Vec<Vec<usize>>> },
    /// The most probable of Gaussians about the centres, with `weights` and `covariances`.
    Mixture { covariance_type: Covariance },
    /// Only the training rows have clusters. Their distances are by `column_scales`.
    Labels,
}

impl PredictorKind {
    /// The predictor for a model's centres and details, which it checks, since they may come from a
    /// file. `None` for the nearest centre.
    pub fn predictor(&self, model: &Model) -> Result<Option<Arc<dyn Predictor>>> {
        if !model.has_centers()
            && !matches!(self, Self::Neighbors { .. } | Self::Precomputed { .. })
        {
            return Err(Error::Data("the model has no centres".into()));
        }
        Ok(match self {
            Self::Centers => None,
            Self::Prototypes => Some(Arc::new(Prototypes::of(model)?)),
            &Self::Neighbors { distance, similarities } => {
                Some(Arc::new(NearestPrototype::of(model, distance, similarities)?))
            }
            &Self::Votes { n_neighbors } => Some(Arc::new(Votes::of(model, n_neighbors)?)),
            Self::Density => Some(Arc::new(Density::of(model)?)),
            Self::Priced => Some(Arc::new(Priced::of(model)?)),
            Self::Manhattan => Some(Arc::new(Manhattan::new(model.centers(), model.n_cols()))),
            &Self::Precomputed { similarities, .. } => {
                Some(Arc::new(Precomputed::of(model, similarities)?))
            }
            Self::Mixture { covariance_type } => {
                Some(Arc::new(Mixture::of(model, *covariance_type)?))
            }
            Self::Labels => Some(Arc::new(Labels::of(model)?)),
            Self::Scaled => Some(Arc::new(ViewCentersPredictor::scaled(model)?)),
            Self::Soft { family, collaboration, views } => Some(Arc::new(
                ViewCentersPredictor::soft(model, *family, *collaboration, views.as_deref())?,
            )),
        })
    }
}

/// Labels rows otherwise than by the nearest centre. The width of `data` is already checked.
pub(crate) trait Predictor: Debug + Send + Sync {
    /// Each row's cluster and, if `measure`, its squared distance from it.
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment>;

    /// The distance from each row to each centre, unless the model's metric gives it.
    fn distances(&self, _data: &Data, _run: &Run) -> Option<Result<Vec<f64>>> {
        None
    }

    /// The squared distance from each row of the fit to its own cluster.
    fn squared_distances_to_own(
        &self,
        data: &Data,
        _labels: &[u32],
        run: &Run,
    ) -> Result<Vec<f64>> {
        Ok(self.assign(data, true, run)?.squared_distances)
    }

    /// Fills `out`, rows by clusters, with degrees of membership.
    fn memberships(&self, _data: &Data, _out: &mut [f64], _run: &Run) -> Result<()> {
        Err(no_memberships())
    }

    /// Fills `out` with the logarithm of the density at each row.
    fn log_densities(&self, _data: &Data, _out: &mut [f64], _run: &Run) -> Result<()> {
        Err(no_density())
    }

    /// Itself, if it is a Gaussian mixture.
    fn mixture(&self) -> Option<&Mixture> {
        None
    }
}

pub(crate) fn no_memberships() -> Error {
    Error::Parameter("this method gives no memberships; use a soft one, such as fuzzy".into())
}

pub(super) fn no_density() -> Error {
    Error::Parameter("this method gives no density; use a mixture, such as gmm".into())
}
