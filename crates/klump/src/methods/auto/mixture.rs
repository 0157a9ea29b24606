//! A Gaussian mixture as a rival, which it is only where it describes the rows.
//!
//! Enough components follow any shape, and the information criterion says only which number does so
//! best. So the mixture's likelihood is held against the entropy that the distances between
//! neighbours give without any model (Kozachenko and Leonenko, 1987).

use std::f64::consts::PI;

use super::borders::Flows;
use super::evidence::{Evidence, Grouping};
use super::thresholds::*;
use crate::sample::Sample;
use crate::{Algorithm, GaussianMixture, Metric, Model, Result};

pub(super) struct Components {
    pub model: Model,
    pub grouping: Grouping,
    /// The nats that each row loses against the true density.
    divergence: f64,
    /// The mean probability that a row is of its own component.
    certainty: f64,
}

fn applies(evidence: &Evidence) -> bool {
    evidence.metric == Metric::Euclidean && evidence.data().n_cols() <= MIXTURE_COLUMNS
}

/// A mixture of as many components as `leader` has clusters, if it describes the rows and its
/// borders are not much busier. Unlike the leader's, they were not drawn to avoid the links.
pub(super) fn instead_of(
    evidence: &Evidence,
    leader: &Grouping,
    flows: &Flows,
) -> Result<Option<Components>> {
    let run = &evidence.run().unobserved();
    if !applies(evidence) {
        return Ok(None);
    }
    let fit = GaussianMixture::new(leader.n_clusters).fit_with(evidence.data(), run)?;
    let components = Components::new(evidence, fit.model)?;
    let [own, other] = [&components.grouping, leader].map(|one| flows.normalized_cut(one, run));
    if knob("DBG", 0.) > 0. {
        eprintln!("gmm kl {:.2} {own:?} {other:?}", components.divergence);
    }
    Ok((components.certainty >= knob("CERT2", 0.93) && components.divergence <= knob("FIT", GOOD_FIT)
        && own? <= knob("BONUS", 5.0) * other? + 1e-4)
        .then_some(components))
}

/// The mixture of lowest BIC, if it describes the rows closely and its components hardly overlap.
pub(super) fn of_any_number(evidence: &Evidence) -> Result<Option<Components>> {
    let (data, run) = (evidence.data(), &evidence.run().unobserved());
    let n_rows = data.n_rows().min(MIXTURE_ROWS);
    let ks = Vec::from_iter(1..=MOST_COMPONENTS.min(n_rows / 40));
    if !applies(evidence) || ks.len() < 2 {
        return Ok(None);
    }
    let sample = Sample::among(data.n_rows(), None, n_rows, &mut run.random(0));
    let choice =
        sample.with_data(data, |rows| GaussianMixture::new(1).choose_k(Some(&ks), rows, run))?;
    let Some(choice) = choice.filter(|choice| choice.best_k.is_some()) else { return Ok(None) };
    let components = Components::new(evidence, choice.fit.model)?;
    let certainty = components.certainty;
    if knob("DBG", 0.) > 0. {
        eprintln!(
            "bic K {} kl {:.2} p {certainty:.3}",
            components.grouping.n_clusters, components.divergence
        );
    }
    Ok((components.divergence <= knob("FIT2", GOOD_FIT / 2.0) && certainty >= knob("CERT", 0.95))
        .then_some(components))
}

impl Components {
    fn new(evidence: &Evidence, model: Model) -> Result<Self> {
        let (data, run) = (evidence.data(), evidence.run());
        let mixture = model.mixture()?;
        let overfit = mixture.n_parameters() as f64 / data.n_rows() as f64;
        let loss = overfit - mixture.likelihood(data, run)?.mean;
        let grouping = evidence.grouping(&model.predict_with(data, run)?);
        let is_whole = grouping.n_clusters == model.n_clusters();
        let divergence = if is_whole { loss - entropy(evidence) } else { f64::INFINITY };
        let memberships = model.memberships(data, run)?;
        let own = memberships.chunks(model.n_clusters()).map(|row| row.iter().copied().fold(0.0, f64::max));
        let certainty = own.sum::<f64>() / data.n_rows() as f64;
        Ok(Self { model, grouping, divergence, certainty })
    }
}

/// The differential entropy of the points, from the ball around each that holds four others.
fn entropy(evidence: &Evidence) -> f64 {
    /// The digamma function at four.
    const DIGAMMA: f64 = 1.256_117_668;
    let (n_points, n_cols) = (evidence.n_points(), evidence.data().n_cols());
    let unit_ball = [2.0, PI, 4.0 * PI / 3.0][n_cols - 1];
    let logs = (0..n_points as u32).map(|point| evidence.distance_to(point, 4).ln());
    (n_points as f64 * unit_ball).ln() - DIGAMMA
        + n_cols as f64 * logs.sum::<f64>() / n_points as f64
}
