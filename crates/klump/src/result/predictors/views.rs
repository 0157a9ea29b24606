//! Labels and memberships from fitted centres and view weights.

use klump_kernels::tile::{Blend, Softness, Strip};
use serde::{Deserialize, Serialize};

use super::Predictor;
use crate::data::Points;
use crate::engine::tiles::{
    Batch, Layout, PassSize, Tiles, ViewCenters, check_views, soft_pass_size, view_distances,
};
use crate::{Assignment, Data, Error, Model, Result, Run};

/// How memberships fall with distance. It is part of the model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Family {
    /// Exponentially, at the temperature `gamma`.
    Entropy,
    /// As a power, by the fuzzifier `m`.
    Power,
}

impl Family {
    /// The name of its parameter, and of the detail that holds the value used.
    pub fn parameter(self) -> &'static str {
        match self {
            Self::Entropy => "gamma",
            Self::Power => "m",
        }
    }

    pub fn at(self, value: f64) -> Softness {
        match self {
            Self::Entropy => Softness::Temperature(value),
            Self::Power => Softness::Fuzzifier(value),
        }
    }
}

/// Centres in scaled views. A row's distance is the weighted sum of those in the views.
#[derive(Debug)]
pub(crate) struct ViewCentersPredictor {
    layout: Layout,
    centers: ViewCenters,
    view_weights: Vec<f64>,
    collaboration: f64,
    /// `None` for a method without memberships.
    softness: Option<Softness>,
    /// With one unscaled view, the plain search gives the same labels sooner.
    nearest: Option<Model>,
}

impl ViewCentersPredictor {
    /// The predictor of the soft engine.
    pub fn soft(
        model: &Model,
        family: Family,
        collaboration: f64,
        views: Option<&[Vec<usize>]>,
    ) -> Result<Self> {
        let softness = match (family, model.details().reals(family.parameter())?) {
            (Family::Entropy, &[gamma]) if gamma >= 0.0 => family.at(gamma),
            (Family::Power, &[m]) if m > 1.0 => family.at(m),
            _ => return Err(mismatch()),
        };
        let hard = match views {
            Some(views) => Self::hard(model, views, model.details().reals("view_weights")?)?,
            None => {
                let (centers, n_cols) = (model.centers().to_vec(), model.n_cols());
                let plain = Self::new(model, Layout::whole(&vec![0.0; n_cols]), vec![1.0]);
                Self { nearest: Some(Model::new(centers, n_cols, model.metric())?), ..plain }
            }
        };
        let is_sound = (0.0..=1.0).contains(&collaboration);
        is_sound
            .then_some(Self { softness: Some(softness), collaboration, ..hard })
            .ok_or_else(mismatch)
    }

    /// The nearest centre, once each column is multiplied by its scale.
    pub fn scaled(model: &Model) -> Result<Self> {
        Self::hard(model, &[(0..model.n_cols()).collect()], &[1.0])
    }

    fn hard(model: &Model, views: &[Vec<usize>], view_weights: &[f64]) -> Result<Self> {
        let scales = model.details().reals("column_scales")?;
        check_views(&[views.concat()], model.n_cols())?;
        if scales.len() != model.n_cols()
            || view_weights.len() != views.len()
            || view_weights.iter().any(|&weight| weight < 0.0)
        {
            return Err(mismatch());
        }
        // Any other origin would depend on the order of the centres, or be spoilt by a far one.
        let layout = Layout::new(views, &vec![0.0; scales.len()], scales);
        let used = views.iter().zip(view_weights).filter(|(view, _)| !view.is_empty());
        Ok(Self::new(model, layout, used.map(|(_, &weight)| weight).collect()))
    }

    fn new(model: &Model, layout: Layout, view_weights: Vec<f64>) -> Self {
        let centers = layout.enter(model.centers());
        Self { layout, centers, view_weights, collaboration: 0.0, softness: None, nearest: None }
    }

    fn n_clusters(&self) -> usize {
        self.centers[0].len() / self.layout.spans[0].len()
    }

    fn tiles<'a>(&'a self, data: &Data<'a>, run: &'a Run) -> Result<(Tiles<'a>, PassSize)> {
        let points = Points::unweighted(data.dense("This model")?);
        let size = PassSize { sums: 0, ..soft_pass_size(&self.layout, self.n_clusters()) };
        Ok((Tiles::new(points, &self.layout, run)?, size))
    }

    /// The distance to each cluster, and its cost in the consensus of the views.
    fn costs<'a>(&self, batch: Batch<'a>) -> (&'a [Strip], &'a mut [Strip]) {
        let (tile, Self { view_weights, collaboration, .. }) = (batch.tile, self);
        let (distances, scratch) = view_distances(batch, &self.layout, &self.centers);
        let (blended, costs) = scratch[..2 * self.n_clusters()].split_at_mut(self.n_clusters());
        tile.blended(view_weights, distances, blended);
        let softness = self.softness.unwrap_or(Softness::Temperature(0.0));
        let blend = Blend { softness, collaboration: *collaboration, view_weights };
        tile.consensus(blend, distances, blended, costs);
        (blended, costs)
    }
}

impl Predictor for ViewCentersPredictor {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let (tiles, size) = self.tiles(data, run)?;
        if let Some(nearest) = &self.nearest {
            return nearest.label(data, measure, run);
        }
        tiles.assign(size, measure, |batch, labels, distances| {
            let tile = batch.tile;
            let (blended, costs) = self.costs(batch);
            tile.lowest(costs, labels);
            for (row, (distance, &label)) in distances.iter_mut().zip(&*labels).enumerate() {
                *distance = blended[label as usize].0[row];
            }
        })
    }

    fn memberships(&self, data: &Data, out: &mut [f64], run: &Run) -> Result<()> {
        let softness = self.softness.ok_or_else(crate::result::predictors::no_memberships)?;
        let (tiles, size) = self.tiles(data, run)?;
        tiles.fill(size, (out, self.n_clusters()), |batch, out| {
            let tile = batch.tile;
            let (_, costs) = self.costs(batch);
            tile.memberships(softness, costs);
            tile.store(costs, out);
        })
    }
}

fn mismatch() -> Error {
    Error::Data("the model's scales, view weights or softness are out of range".into())
}
