//! Clusters of any shape, each made of several prototypes.

use super::shape::Labeller;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A row joins the cluster of its nearest prototype, and its distance is to that prototype.
#[derive(Debug)]
pub(super) struct Prototypes {
    pub points: Model,
    pub labels: Vec<u32>,
}

impl Prototypes {
    pub fn of(model: &Model) -> Result<Self> {
        let details = model.details();
        let points =
            Model::new(details.reals("prototypes")?.to_vec(), model.n_cols(), model.metric())?;
        let labels = details.indices("prototype_labels")?.to_vec();
        let is_cluster = |&label: &u32| (label as usize) < model.n_clusters();
        if labels.len() != points.n_clusters() || !labels.iter().all(is_cluster) {
            return Err(Error::Data("the prototypes do not match their labels".into()));
        }
        Ok(Self { points, labels })
    }
}

impl Labeller for Prototypes {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let mut nearest = self.points.label(data, measure, run)?;
        nearest.labels.iter_mut().for_each(|label| *label = self.labels[*label as usize]);
        Ok(nearest)
    }
}
