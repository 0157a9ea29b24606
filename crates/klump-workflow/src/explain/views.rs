//! What a multi-view method made of each view.

use klump::{Model, ViewWeights};
use serde::Serialize;

use crate::prepare::PreparedTable;

/// What a multi-view method made of one view.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ViewSummary {
    /// Its name.
    pub name: String,
    /// Its columns that are used.
    pub columns: Vec<String>,
    /// How much it counts. The weights of all views sum to one.
    pub weight: f64,
    /// The same before anything was learnt.
    pub prior: f64,
    /// For TW-k-means, each dimension's name and its weight within the view, highest first.
    pub feature_weights: Vec<(String, f64)>,
}

impl PreparedTable<'_> {
    /// Empty unless there are views, or weights within the only one.
    pub fn summarise_views(&self, model: &Model) -> Vec<ViewSummary> {
        let Some(ViewWeights { weights, priors, .. }) = model.view_weights() else {
            return Vec::new();
        };
        let (views, of_features) =
            (&self.options.views, model.feature_weights().unwrap_or_default());
        if views.is_empty() && of_features.is_empty() {
            return Vec::new();
        }
        let names = self.encoding.dimension_names();
        let summary = |(view, (&weight, &prior)): (usize, (&f64, &f64))| {
            let features = self.encoding.features.iter().zip(self.view_of_features());
            let own = features.filter(|&(_, owner)| owner == Some(view));
            let weighted = |at: usize| Some((names[at].clone(), *of_features.get(at)?));
            let mut feature_weights: Vec<_> =
                self.dimensions_of(view).into_iter().filter_map(weighted).collect();
            feature_weights.sort_by(|a, b| b.1.total_cmp(&a.1));
            ViewSummary {
                name: views.get(view).map_or("all columns", |view| &view.name).to_owned(),
                columns: own.map(|(feature, _)| feature.column.clone()).collect(),
                weight,
                prior,
                feature_weights,
            }
        };
        weights.iter().zip(priors).enumerate().map(summary).collect()
    }
}
