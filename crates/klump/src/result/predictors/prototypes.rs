//! Clusters that are each made of several prototypes.

use super::Predictor;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A row joins the cluster of its nearest prototype, and its distance is to that prototype.
#[derive(Debug)]
pub(super) struct Prototypes {
    points: Model,
    pub labels: Vec<u32>,
}

impl Prototypes {
    pub fn of(model: &Model) -> Result<Self> {
        let details = model.details();
        let (cells, labels) = (details.reals("prototypes")?, details.indices("prototype_labels")?);
        let is_cluster = |&label: &u32| (label as usize) < model.n_clusters();
        if Some(cells.len()) != labels.len().checked_mul(model.n_cols())
            || labels.len() < model.n_clusters()
            || !labels.iter().all(is_cluster)
        {
            return Err(Error::Data("the prototypes do not match their labels".into()));
        }
        let points = Model::new(cells.to_vec(), model.n_cols(), model.metric())?;
        Ok(Self { points, labels: labels.to_vec() })
    }
}

impl Predictor for Prototypes {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let mut nearest = self.points.label(data, measure, run)?;
        nearest.labels.iter_mut().for_each(|label| *label = self.labels[*label as usize]);
        Ok(nearest)
    }
}
