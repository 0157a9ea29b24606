//! The ways in which a model labels rows.

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::prototypes::Prototypes;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// Which labeller a model has. It is part of the model file, and the arrays that each needs are
/// among the model's [`Details`](super::Details).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case")]
pub(crate) enum Shape {
    /// The nearest centre.
    Centers,
    /// The cluster of the nearest of many `prototypes`, which `prototype_labels` gives.
    Prototypes,
}

impl Shape {
    /// The labeller for a model's centres and details, which it checks, since they may come from a
    /// file. `None` for the nearest centre.
    pub fn labeller(&self, model: &Model) -> Result<Option<Arc<dyn Labeller>>> {
        Ok(match self {
            Self::Centers => None,
            Self::Prototypes => Some(Arc::new(Prototypes::of(model)?)),
        })
    }
}

/// Labels rows otherwise than by the nearest centre. The width of `data` is already checked.
pub(crate) trait Labeller: Debug + Send + Sync {
    /// Each row's cluster and, if `measure`, its squared distance from it.
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment>;

    /// Fills `out`, rows by clusters, with degrees of membership.
    fn memberships(&self, _data: &Data, _out: &mut [f64], _run: &Run) -> Result<()> {
        Err(no_memberships())
    }
}

pub(super) fn no_memberships() -> Error {
    Error::Parameter("this method gives no memberships; use a soft one, such as fuzzy".into())
}
