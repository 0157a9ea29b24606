//! The final numbers of the clusters, and each row's place among them.

use klump::{Model, Partition, for_caller, order_by_size, order_like};

use super::{Placement, Solution};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Pipeline, Result};

impl Solution {
    /// Whether the model, and not the fit, has the last word on the labels: rows with gaps are
    /// labelled by the columns that they have, and the centres of a large file by its passes.
    fn is_relabelled(&self, features: &Features) -> bool {
        let model = &self.fit.model;
        (!features.gaps.is_empty() || self.sizes.is_some())
            && model.has_centers()
            && model.predicts()
    }

    /// Places the rows, under the fit's own numbers.
    pub fn place(&self, features: &mut Features, run: &klump::Run) -> Result<Placement> {
        match self.is_relabelled(features) {
            true => Placement::by_model(&self.fit.model, features, run),
            false => Placement::as_fitted(&self.fit.model, self.fit.labels.clone(), features, run),
        }
    }
}

impl PreparedTable<'_> {
    /// Numbers the clusters by falling size, or as the earlier model does, and places the rows.
    pub fn number(
        &self,
        solution: &Solution,
        features: &mut Features,
        warnings: &mut Vec<String>,
    ) -> Result<(Model, Placement)> {
        let (model, placement) = (&solution.fit.model, solution.place(features, self.run)?);
        let sizes = solution.sizes.as_ref().unwrap_or(&placement.sizes);
        let by_size = order_by_size(sizes, |cluster| [cluster]);
        let order = match &self.options.like {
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
                order_like(placement.labels.iter().enumerate().map(pair), by_size)
            }
        };
        if order.is_sorted() {
            return Ok((model.clone(), placement));
        }
        let model = model.reordered(&order)?;
        // A row that is equally near two centres joins the lower number, as it will in `predict`.
        let placement = if model.has_centers() && model.predicts() {
            Placement::by_model(&model, features, self.run)?
        } else {
            let labels = Partition::new(placement.labels, order.len()).reordered(&order).labels;
            Placement::as_fitted(&model, labels, features, self.run)?
        };
        Ok((model, placement))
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
