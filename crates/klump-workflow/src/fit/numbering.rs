//! The final numbers of the clusters, and each row's place among them.

use std::collections::BTreeMap;

use klump::{Model, Partition, Run, for_caller, order_by_size, order_like};

use klump_table::spelling::quoted;

use super::limits::{has_limits, names_clusters};
use super::{Placement, Solution};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Pipeline, Result};

/// The final clusters.
pub(crate) struct Numbered {
    pub model: Model,
    pub placement: Placement,
    /// The user's names that they take from an earlier model, if it has any.
    pub given_names: Vec<Option<String>>,
    /// Of each, if it was measured.
    pub stability: Vec<Option<f64>>,
    pub warnings: Vec<String>,
}

impl Numbered {
    pub fn new(model: Model, placement: Placement) -> Self {
        let (given_names, stability, warnings) = Default::default();
        Self { model, placement, given_names, stability, warnings }
    }
}

impl Solution {
    /// Places the rows, under the fit's own numbers. Rows with gaps are labelled by the columns that
    /// they have, as they will be in `predict`.
    pub fn place(&self, features: &mut Features, run: &Run) -> Result<Placement> {
        let (model, mut labels) = (&self.fit.model, self.fit.labels.clone());
        if model.predicts()
            && !has_limits(model)
            && (!features.gaps.is_empty() || self.sizes.is_some())
        {
            let predicted = Placement::by_model(model, features, run)?;
            // Centres have moved since the fit, around the gaps or in the passes over a large file.
            if model.has_centers() {
                return Ok(predicted);
            }
            features.gaps.iter().for_each(|gap| labels[gap.row] = predicted.labels[gap.row]);
        }
        Placement::as_fitted(model, labels, features, run)
    }
}

impl PreparedTable<'_> {
    /// Numbers the clusters by falling size, or as the earlier model does, and places the rows.
    pub fn number(&self, solution: &Solution, features: &mut Features) -> Result<Numbered> {
        let (mut warnings, mut names) = (Vec::new(), Vec::new());
        let (model, placement) = (&solution.fit.model, solution.place(features, self.run)?);
        let sizes = solution.sizes.as_ref().unwrap_or(&placement.sizes);
        let by_size = order_by_size(sizes, |cluster| [cluster]);
        let order = match &self.options.like {
            _ if names_clusters(&solution.params) => (0..sizes.len()).collect(),
            None if self.options.start.is_some() => (0..sizes.len()).collect(),
            None => by_size,
            Some(like) => {
                if like.file.model.n_clusters() > sizes.len() {
                    let first_lost = sizes.len();
                    warnings.push(format!("there are fewer clusters than in {}, so its numbers from {first_lost} on are not kept", for_caller("`like`")));
                }
                let earlier = self.labels_by(like)?;
                let pair = |(row, &label): (usize, &u32)| {
                    (label as usize, earlier[features.table_row(row)] as usize, 1.0)
                };
                let pairs = placement.labels.iter().enumerate().map(pair);
                names = inherited_names(like, pairs.clone(), &placement.sizes, &mut warnings);
                order_like(pairs, by_size)
            }
        };
        let given_names = order.iter().filter_map(|&cluster| names.get(cluster).cloned()).collect();
        if order.is_sorted() {
            return Ok(Numbered {
                given_names,
                warnings,
                ..Numbered::new(model.clone(), placement)
            });
        }
        let model = model.reordered(&order)?;
        // A row that is equally near two centres joins the lower number, as it will in `predict`.
        let placement = if model.has_centers() && model.predicts() && !has_limits(&model) {
            Placement::by_model(&model, features, self.run)?
        } else {
            let labels = Partition::new(placement.labels, order.len()).reordered(&order).labels;
            Placement::as_fitted(&model, labels, features, self.run)?
        };
        Ok(Numbered { given_names, warnings, ..Numbered::new(model, placement) })
    }

    /// The cluster that another model gives each row of the table.
    fn labels_by(&self, other: &Pipeline) -> Result<Vec<u32>> {
        let encoder = other.encoder(&self.options.roles.na);
        let mut features = encoder.encode(self.table, self.run)?.features;
        let placement = Placement::by_model(&other.file.model, &mut features, self.run)
            .map_err(|error| features.locate_error(error, self.table, encoder.encoding))?;
        Ok(features.spread_out(placement.labels, klump::NOISE))
    }
}

/// A name that the user gave in `like` goes to the cluster with most of its rows, among those that
/// come mostly from it. `pairs` are each row's new and earlier cluster, and `sizes` those of the new.
fn inherited_names(
    like: &Pipeline,
    pairs: impl Iterator<Item = (usize, usize, f64)>,
    sizes: &[usize],
    warnings: &mut Vec<String>,
) -> Vec<Option<String>> {
    let Some(earlier) = like.preparation.names.as_ref().filter(|names| names.has_given()) else {
        return Vec::new();
    };
    let mut overlaps = BTreeMap::<_, usize>::new();
    pairs.for_each(|(new, old, _)| *overlaps.entry((old, new)).or_default() += 1);
    let mut names = vec![None; sizes.len()];
    for (old, name) in earlier.given.iter().enumerate() {
        let Some(name) = name else { continue };
        let heirs = overlaps.range((old, 0)..(old, sizes.len()));
        let heirs = heirs.filter(|&(&(_, new), &rows)| 2 * rows > sizes[new]);
        match heirs.max_by_key(|&(_, rows)| rows) {
            Some((&(_, new), _)) => names[new] = Some(name.clone()),
            None => warnings.push(format!(
                "no cluster comes mostly from {} in {}, so that name is not kept",
                quoted(name),
                for_caller("`like`")
            )),
        }
    }
    names
}
