//! Clusters of any shape, each made of several prototypes.

use super::{Predictor, PredictorKind};
use crate::{Assignment, Cells, Data, Detail, Details, Error, Metric, Model, NOISE, Result, Run};

/// A row joins the cluster of its nearest prototype, and its distance is to that prototype.
#[derive(Debug)]
pub(super) struct Prototypes {
    /// `None` if all training rows were noise.
    points: Option<Model>,
    pub labels: Vec<u32>,
    /// How far each prototype reaches, if that is limited.
    radii: Option<Vec<f64>>,
}

impl Model {
    /// A model without centres. A row joins the cluster of the nearest of the row-major `points`,
    /// or is noise if it lies beyond the radius of that one.
    pub(crate) fn of_prototypes(
        (points, n_cols): (Vec<f64>, usize),
        labels: Vec<u32>,
        radii: Vec<f64>,
        details: Details,
    ) -> Result<Self> {
        let n_clusters = labels.iter().max().map_or(0, |&last| last as usize + 1);
        let details = details
            .with("prototypes", Detail::matrix(points, n_cols))
            .with("prototype_labels", Detail::list(Cells::Clusters(labels)))
            .with("prototype_radii", Detail::list(Cells::Reals(radii)));
        Self::without_centers(n_clusters, n_cols, Metric::Euclidean)
            .with_predictor(PredictorKind::Prototypes, details)
    }
}

impl Prototypes {
    pub fn of(model: &Model) -> Result<Self> {
        let details = model.details();
        let (cells, labels) = (details.reals("prototypes")?, details.indices("prototype_labels")?);
        let radii = details.reals("prototype_radii").ok();
        let is_cluster = |&label: &u32| (label as usize) < model.n_clusters();
        if Some(cells.len()) != labels.len().checked_mul(model.n_cols())
            || labels.len() < model.n_clusters()
            || !labels.iter().all(is_cluster)
            || radii.is_some_and(|radii| radii.len() != labels.len())
        {
            return Err(Error::Data("the prototypes do not match their labels".into()));
        }
        let points =
            (!cells.is_empty()).then(|| Model::new(cells.to_vec(), model.n_cols(), model.metric()));
        Ok(Self {
            points: points.transpose()?,
            labels: labels.to_vec(),
            radii: radii.map(<[_]>::to_vec),
        })
    }
}

impl Predictor for Prototypes {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let Some(points) = &self.points else {
            let (labels, squared_distances) =
                (vec![NOISE; data.n_rows()], vec![f64::INFINITY; data.n_rows()]);
            return data.check_cells().map(|()| Assignment { labels, squared_distances });
        };
        let mut nearest = points.label(data, measure || self.radii.is_some(), run)?;
        for (row, label) in nearest.labels.iter_mut().enumerate() {
            let prototype = *label as usize;
            let is_beyond =
                |radii: &Vec<f64>| nearest.squared_distances[row] > radii[prototype].powi(2);
            *label = if self.radii.as_ref().is_some_and(is_beyond) {
                NOISE
            } else {
                self.labels[prototype]
            };
        }
        Ok(nearest)
    }
}
