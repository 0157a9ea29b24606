//! k-means on a summary: the one solver behind every query.

use super::bucket::WeightedPoints;
use super::thresholds::STEADY_COST;
use crate::base::Random;
use crate::data::Points;
use crate::engine::plan::Workload;
use crate::engine::{Clusters, Goal, Lloyd, LloydOptions, Prepared, Space, seeding};
use crate::kmeans::rescue::{RescueLimits, rescue};
use crate::neighbors::cluster_feature::Feature;
use crate::result::predictors::PredictorKind;
use crate::{
    Algorithm, Cells, Detail, Details, Error, Init, KMeans, Metric, Model, Result, Run, Strategy,
    order_like,
};

const LLOYD: LloydOptions =
    LloydOptions { goal: Goal::Gain(5e-4), max_iter: 20, momentum: true, stage: None };
const RESCUE: RescueLimits = RescueLimits { draws_per_cluster: 8, least_draws: 2.0 };

/// The start that competes with the earlier centres.
#[derive(Clone, Copy)]
pub(super) enum Restart {
    /// There is none.
    Never,
    /// k-means++, unless the cost per unit of weight is still about this.
    IfChanged(f64),
    /// k-means++.
    PlusPlus,
    /// A whole default fit.
    FullFit,
}

/// What a query asks of the solver.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub n_clusters: usize,
    /// The last answer: a second start, and the numbers to keep.
    pub earlier: &'a [Feature],
    pub restart: Restart,
    /// Fixes the random choices.
    pub seed: u64,
}

impl Problem<'_> {
    /// The clusters of one partition of the points, so that their scatter plus the summary's
    /// residual is the cost of a partition of the rows. Some are empty if too few points differ.
    pub fn solve(&self, summary: &WeightedPoints, run: &Run) -> Result<Vec<Feature>> {
        let points = Points { rows: summary.rows(), weights: Some(&summary.weights) };
        let run = &run.unobserved().with_seed(self.seed);
        if summary.weights.is_empty() {
            return Err(Error::TooFewRows { n_rows: 0, n_clusters: self.n_clusters });
        }
        run.install_for(points.pass_cycles(self.n_clusters), || {
            let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
            let earlier: Vec<f64> = self.earlier.iter().flat_map(|f| &f.mean).copied().collect();
            let (distinct, mut random) = (points.distinct_rows(self.n_clusters + 1), run.random(0));
            if distinct.len() <= self.n_clusters {
                let centers =
                    points.rows.gather(distinct.into_iter().cycle().take(self.n_clusters));
                let clusters = Lloyd::ungrouped(&Prepared::unpacked(points, &space), centers)
                    .converge(LLOYD)?
                    .clusters;
                return numbered(&clusters, earlier, summary, run);
            }
            let descend = |start: Vec<f64>, random: &mut Random| {
                let space = space.suited_to(&points.rows, &start, Workload::ExactPasses);
                descend(&Prepared::new(points, &space)?, start, random)
            };
            let warm =
                (!earlier.is_empty()).then(|| descend(earlier.clone(), &mut random)).transpose()?;
            let fresh = match (self.restart, &warm) {
                (Restart::Never, Some(_)) => None,
                (Restart::IfChanged(usual), Some(warm))
                    if is_steady(warm, summary.residual, usual) =>
                {
                    None
                }
                (Restart::FullFit, _) => Some(
                    KMeans::new(self.n_clusters)
                        .fit_with(&summary.data()?, run)?
                        .model
                        .centers()
                        .to_vec(),
                ),
                _ => Some(seeding::seed(
                    points,
                    &space,
                    Init::PlusPlus,
                    self.n_clusters,
                    &mut random,
                )?),
            };
            let fresh = fresh.map(|start| descend(start, &mut random)).transpose()?;
            let best = warm.into_iter().chain(fresh).min_by(|a, b| a.error().total_cmp(&b.error()));
            numbered(&best.expect("there is a start"), earlier, summary, run)
        })
    }
}

/// Lloyd's algorithm, and the rescue of remote groups, which neither it nor seeding on a sample finds.
fn descend(data: &Prepared, mut centers: Vec<f64>, random: &mut Random) -> Result<Clusters> {
    let mut look = 0;
    loop {
        let clusters = Lloyd::new(data, centers).converge(LLOYD)?.clusters;
        let mut lloyd = Lloyd::ungrouped(data, clusters.means.clone());
        lloyd.assign()?;
        match rescue(&lloyd, clusters.weights.clone(), RESCUE, look, random)? {
            Some(rescue) => (centers, look) = (rescue.centers, look + 1),
            None => return Ok(clusters),
        }
    }
}

fn is_steady(clusters: &Clusters, residual: f64, usual: f64) -> bool {
    let mean_cost = (clusters.error() + residual) / clusters.weights.iter().sum::<f64>();
    (mean_cost - usual).abs() <= STEADY_COST * usual
}

/// The clusters under the numbers that `earlier` centres give most of their weight; else by weight.
fn numbered(
    clusters: &Clusters,
    earlier: Vec<f64>,
    summary: &WeightedPoints,
    run: &Run,
) -> Result<Vec<Feature>> {
    let Clusters { means, weights, errors } = clusters;
    let n_cols = summary.n_cols;
    let mut order = crate::order_by_size(weights, |cluster| [cluster]);
    if !earlier.is_empty() {
        let data = summary.data()?;
        let labels =
            |centers| Model::fitted(centers, n_cols, Metric::Euclidean).predict_with(&data, run);
        let pairs = labels(means.clone())?.into_iter().zip(labels(earlier)?);
        let shared = pairs.zip(&summary.weights);
        order = order_like(shared.map(|((new, old), &w)| (new as usize, old as usize, w)), order);
    }
    let feature = |cluster: usize| Feature {
        weight: weights[cluster],
        mean: means[cluster * n_cols..][..n_cols].to_vec(),
        scatter: errors[cluster].max(0.0),
    };
    Ok(order.into_iter().map(feature).collect())
}

/// A model of `n_clusters` with their `cluster_weights`. Any beyond `clusters` are weightless copies.
pub(super) fn weighted_model(
    clusters: &[Feature],
    n_clusters: usize,
    n_cols: usize,
) -> Result<Model> {
    let mut weights: Vec<f64> = clusters.iter().map(|cluster| cluster.weight).collect();
    weights.resize(n_clusters, 0.0);
    let weights = Detail::list(Cells::Reals(weights)).by_cluster();
    model_of(clusters.iter().cycle().take(n_clusters), n_cols)
        .with_predictor(PredictorKind::Centers, Details::default().with("cluster_weights", weights))
}

/// A model with the means of `clusters` as its centres.
pub(super) fn model_of<'a>(
    clusters: impl IntoIterator<Item = &'a Feature>,
    n_cols: usize,
) -> Model {
    let mut centers = Vec::new();
    clusters.into_iter().for_each(|cluster| centers.extend_from_slice(&cluster.mean));
    Model::fitted(centers, n_cols, Metric::Euclidean)
}
