//! Limits on the sizes of clusters, which hold only if all rows are labelled together.

use klump::{Assignment, Model, Run, catalog, for_caller};
use klump_table::spelling::rounded;
use klump_table::stats::Quantiles;
use serde_json::Value;

use super::Placement;
use crate::prepare::features::Features;
use crate::{Pipeline, Result};

/// Whether the fit's labels meet limits, which labelling each row afresh could break.
pub(super) fn has_limits(model: &Model) -> bool {
    model.details().get("prices").is_some()
}

/// The total weights of balanced clusters, which their rows do not show.
pub(crate) fn loads_note(model: &Model) -> Option<String> {
    let loads = model.details().reals("cluster_weights").ok().filter(|_| has_limits(model))?;
    let loads = Quantiles::of(loads);
    let [least, most] = [0.0, 1.0].map(|share| rounded(loads.at(share)));
    Some(format!("the clusters' total weights run from {least} to {most}"))
}

/// Whether the method's `params` give a limit for each cluster, which then keeps its number.
pub(super) fn names_clusters(params: &Value) -> bool {
    params["size_min"].is_array() || params["size_max"].is_array()
}

impl Pipeline {
    /// The same pipeline, which labels the rows of each table together, within the size limits of its fit.
    pub fn keeping_limits(self) -> Result<Self> {
        let model = &self.file.model;
        let problem = if !has_limits(model) {
            "`keep_limits` needs a model of `method='balanced'`"
        } else if model.details().get("cluster_weights").is_some() {
            "`keep_limits` counts rows, but the model's limits are on a weight; fit the new rows with this model as `like`"
        } else {
            return Ok(Self { limits: Some(catalog::parse(self.file.params.clone())?), ..self });
        };
        Err(klump::Error::Parameter(for_caller(problem)).into())
    }

    /// Labels new rows, one by one unless it keeps limits.
    pub(crate) fn place(&self, features: &mut Features, run: &Run) -> Result<Placement> {
        let model = &self.file.model;
        let Some(limits) = &self.limits else { return Placement::by_model(model, features, run) };
        features.fill_from_centers(model);
        let Assignment { labels, .. } = limits.assign(model, &features.data()?, run)?;
        Placement::as_fitted(model, labels, features, run)
    }
}
