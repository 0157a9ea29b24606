//! How much each view counts.

/// View weights that stay at their priors, or move towards the views with tight clusters.
#[derive(Clone, Debug)]
pub(crate) struct WeightRule {
    /// They sum to one.
    pub priors: Vec<f64>,
    /// The penalty for straying from the priors, in units of dispersion. `None` forbids it.
    pub beta: Option<f64>,
}

impl WeightRule {
    pub fn fixed(priors: Vec<f64>) -> Self {
        Self { priors, beta: None }
    }

    /// The weights with the lowest [`objective`](Self::objective).
    pub fn weights(&self, dispersions: &[f64]) -> Vec<f64> {
        match self.beta {
            Some(beta) => softmin(dispersions, beta, self.priors.iter().copied()),
            None => self.priors.clone(),
        }
    }

    /// The weighted dispersion, and the penalty.
    pub fn objective(&self, weights: &[f64], dispersions: &[f64]) -> f64 {
        weights.iter().zip(dispersions).map(|(w, d)| w * d).sum::<f64>() + self.penalty(weights)
    }

    /// `beta` times the relative entropy of the weights to their priors.
    pub fn penalty(&self, weights: &[f64]) -> f64 {
        self.beta.unwrap_or(0.0) * relative_entropy(weights, self.priors.iter().copied())
    }
}

/// Shares in proportion to `prior × exp(−cost / temperature)`.
pub(crate) fn softmin(
    costs: &[f64],
    temperature: f64,
    priors: impl Iterator<Item = f64>,
) -> Vec<f64> {
    let least = costs.iter().copied().fold(f64::INFINITY, f64::min);
    let temperature = temperature.max(f64::MIN_POSITIVE);
    normalized(
        costs
            .iter()
            .zip(priors)
            .map(|(cost, prior)| prior * ((least - cost) / temperature).exp())
            .collect(),
    )
}

pub(crate) fn relative_entropy(shares: &[f64], priors: impl Iterator<Item = f64>) -> f64 {
    let positive = shares.iter().zip(priors).filter(|&(&share, _)| share > 0.0);
    positive.map(|(share, prior)| share * (share / prior).ln()).sum()
}

pub(crate) fn normalized(mut shares: Vec<f64>) -> Vec<f64> {
    let total: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    shares
}
