//! The clusters' shares of new rows, beside their shares in training.

use super::profile::percent;
use crate::Pipeline;

/// A share has changed much if it has doubled or halved, or moved by this part of all rows.
const LARGE_STEP: f64 = 0.15;
/// A cluster that is smaller than this before and after is not worth a warning.
const LEAST_SHARE: f64 = 0.01;
/// How often rows like those of the training may be warned of by chance.
const FALSE_WARNINGS: f64 = 1e-3;
const MAX_NAMED: usize = 5;

pub(crate) struct TrainingShares {
    pub shares: Vec<f64>,
    n_rows: f64,
}

impl Pipeline {
    pub(crate) fn training_shares(&self) -> Option<TrainingShares> {
        let sizes: Vec<f64> = match &self.file.training {
            Some(training) => training.sizes.iter().map(|&size| size as f64).collect(),
            None => self.file.model.details().reals("cluster_weights").ok()?.to_vec(),
        };
        let n_rows = sizes.iter().sum::<f64>();
        let shares = sizes.iter().map(|size| size / n_rows).collect();
        (n_rows > 0.0 && sizes.len() == self.file.model.n_clusters())
            .then_some(TrainingShares { shares, n_rows })
    }
}

/// How much likelier two samples are with a share each than with one for both, as a natural
/// logarithm. Each is given by its share and its rows.
pub(crate) fn log_likelihood_ratio(first: (f64, f64), second: (f64, f64)) -> f64 {
    let pooled = (first.0 * first.1 + second.0 * second.1) / (first.1 + second.1);
    let term = |own: f64, pooled: f64| if own > 0.0 { own * (own / pooled).ln() } else { 0.0 };
    let of = |(share, n_rows): (f64, f64)| {
        n_rows * (term(share, pooled) + term(1.0 - share, 1.0 - pooled))
    };
    of(first) + of(second)
}

/// Names the clusters whose `shares` of `n_rows` differ much from training, and by more than chance.
pub(super) fn warning(training: &TrainingShares, shares: &[f64], n_rows: usize) -> Option<String> {
    let threshold = (2.0 * shares.len() as f64 / FALSE_WARNINGS).ln();
    let has_changed = |&(_, (&before, &after)): &(usize, (&f64, &f64))| {
        let (low, high) = (before.min(after), before.max(after));
        (high - low >= LARGE_STEP || high >= LEAST_SHARE.max(2.0 * low))
            && log_likelihood_ratio((before, training.n_rows), (after, n_rows as f64)) > threshold
    };
    let mut changed: Vec<_> =
        training.shares.iter().zip(shares).enumerate().filter(has_changed).collect();
    changed.sort_by(|(_, a), (_, b)| (b.0 - b.1).abs().total_cmp(&(a.0 - a.1).abs()));
    let describe = |&(cluster, (&before, &after)): &(usize, (&f64, &f64))| {
        format!("cluster {cluster} has {} of the rows, and had {}", percent(after), percent(before))
    };
    let named: Vec<String> = changed.iter().take(MAX_NAMED).map(describe).collect();
    (!named.is_empty()).then(|| {
        format!(
            "the shares differ much from training: {}; check the source, or fit again",
            named.join("; ")
        )
    })
}
