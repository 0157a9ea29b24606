//! What soft methods add to the summary.

use klump::{Likelihood, Model, Run, SoftSettings};
use klump_table::spelling::rounded;
use serde::Serialize;

use crate::Result;
use crate::prepare::features::Features;

/// How softly a method shared the rows.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Softness {
    /// The fuzzifier that was used.
    M(f64),
    /// The temperature that was used, in prepared units.
    Gamma(f64),
    /// How well a mixture explains the prepared rows.
    Likelihood(Likelihood),
}

impl Softness {
    pub(crate) fn of(model: &Model, features: &Features, run: &Run) -> Result<Option<Self>> {
        if let Ok(mixture) = model.mixture() {
            return Ok(Some(Self::Likelihood(mixture.likelihood(&features.data()?, run)?)));
        }
        Ok(model.soft_settings().map(|settings| match settings {
            SoftSettings::Fuzzifier(m) => Self::M(m),
            SoftSettings::Temperature(gamma) => Self::Gamma(gamma),
        }))
    }

    /// Each figure with its name, for reading.
    pub(crate) fn figures(self) -> Vec<(&'static str, String)> {
        match self {
            Self::M(m) => vec![("Fuzzifier", m.to_string())],
            Self::Gamma(gamma) => vec![("Temperature", rounded(gamma))],
            Self::Likelihood(Likelihood { mean, bic, aic, .. }) => {
                vec![
                    ("Mean log-likelihood", format!("{mean:.3}")),
                    ("BIC", rounded(bic)),
                    ("AIC", rounded(aic)),
                ]
            }
        }
    }

    /// The line in the terminal.
    pub(crate) fn line(self) -> String {
        let figures = self.figures().into_iter().map(|(name, value)| format!("{name} {value}"));
        figures.collect::<Vec<_>>().join(", ")
    }
}
