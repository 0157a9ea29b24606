//! k-means on a summary: the one solver behind every query.

use super::bucket::Summary;
use super::feature::Feature;
use crate::engine::plan::Use;
use crate::engine::{Clusters, Goal, Lloyd, Points, Prepared, Rule, Space, parallel};
use crate::{
    Algorithm, Error, Init, KMeans, Metric, Model, Result, Run, Strategy, order_like, seeding,
};

const RULE: Rule = Rule { goal: Goal::Gain(5e-4), max_iter: 20, momentum: true, stage: None };

/// What a query asks of the solver.
pub(super) struct Question<'a> {
    pub n_clusters: usize,
    /// The last answer: a second start, and the numbers to keep.
    pub earlier: &'a [Feature],
    /// Whether the fresh start is a whole default fit, and not only k-means++.
    pub is_thorough: bool,
    /// Fixes the random choices.
    pub seed: u64,
}

impl Question<'_> {
    /// The clusters of one partition of the points, so that their scatter plus the summary's
    /// residual is the cost of a partition of the rows. Some are empty if too few points differ.
    pub fn answer(&self, summary: &Summary, run: &Run) -> Result<Vec<Feature>> {
        let points = Points { rows: summary.rows(), weights: Some(&summary.weights) };
        let run = &run.unobserved().with_seed(self.seed);
        if summary.weights.is_empty() {
            return Err(Error::TooFewRows { n_rows: 0, n_clusters: self.n_clusters });
        }
        run.install_for(points.pass_cycles(self.n_clusters), || {
            let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
            let earlier: Vec<f64> = self.earlier.iter().flat_map(|f| &f.mean).copied().collect();
            let distinct = points.distinct_rows(self.n_clusters + 1);
            let is_trivial = distinct.len() <= self.n_clusters;
            let fresh = if is_trivial {
                points.rows.gather(distinct.into_iter().cycle().take(self.n_clusters))
            } else if self.is_thorough {
                KMeans::new(self.n_clusters)
                    .fit_with(&summary.data()?, run)?
                    .model
                    .centers()
                    .to_vec()
            } else {
                seeding::seed(points, &space, Init::PlusPlus, self.n_clusters, &mut run.random(0))?
            };
            let space = space.suited_to(&points.rows, &fresh, Use::ExactPasses);
            let data = Prepared::new(points, &space)?;
            let warm = (!earlier.is_empty() && !is_trivial).then(|| earlier.clone());
            let starts = warm.into_iter().chain([fresh]);
            let ends = parallel::map(
                run,
                10 * points.pass_cycles(self.n_clusters),
                starts,
                |_, start| Ok(Lloyd::new(&data, start).converge(RULE)?.clusters),
            )?;
            let best = ends.into_iter().min_by(|a, b| a.error().total_cmp(&b.error()));
            numbered(&best.expect("there is a fresh start"), earlier, summary, run)
        })
    }
}

/// The clusters under the numbers that `earlier` centres give most of their weight; else by weight.
fn numbered(
    clusters: &Clusters,
    earlier: Vec<f64>,
    summary: &Summary,
    run: &Run,
) -> Result<Vec<Feature>> {
    let Clusters { means, weights, errors } = clusters;
    let n_cols = summary.n_cols;
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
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

/// A model with the means of `clusters` as its centres.
pub(super) fn model_of<'a>(
    clusters: impl IntoIterator<Item = &'a Feature>,
    n_cols: usize,
) -> Model {
    let mut centers = Vec::new();
    clusters.into_iter().for_each(|cluster| centers.extend_from_slice(&cluster.mean));
    Model::fitted(centers, n_cols, Metric::Euclidean)
}
