//! What soft methods add to the labels and the summary.

use klump::{Likelihood, Model, Run, catalog};
use klump_table::Variable;
use klump_table::spelling::{quoted, rounded};
use serde::Serialize;

use crate::features::Features;
use crate::{Labelled, Pipeline, Result};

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
        let number = |name| model.details().reals(name).ok()?.first().copied();
        Ok(number("m").map(Self::M).or(number("gamma").map(Self::Gamma)))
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

/// Refuses a method that gives no memberships.
pub(crate) fn check_is_soft(method: &str) -> Result<()> {
    if catalog::find(method)?.capabilities.soft {
        return Ok(());
    }
    let able = catalog::methods().iter().filter(|method| method.capabilities.soft);
    let able: Vec<_> = able.map(|method| method.name).collect();
    let problem =
        format!("{method} gives no --memberships; fit with a soft --method: {}", able.join(", "));
    Err(klump_table::Error::new(problem).into())
}

impl Pipeline {
    /// The same pipeline, whose [`Labelled`] rows have memberships too.
    pub fn with_memberships(self) -> Result<Self> {
        check_is_soft(&self.file.method).map(|()| Self { gives_memberships: true, ..self })
    }

    /// Says why some rows with a cluster have no memberships, if that is so.
    pub(crate) fn memberships_warning(&self, variables: &[Variable]) -> Option<String> {
        let gappy = variables
            .iter()
            .find(|variable| variable.n_missing > 0)
            .filter(|_| self.gives_memberships)?;
        Some(format!(
            "rows with a missing value, as in {}, have no memberships; fill them in, or leave the column out",
            quoted(&gappy.name)
        ))
    }

    /// Adds the memberships of `features`, if they are wanted, to their `rows`.
    pub(crate) fn add_memberships(
        &self,
        rows: &mut Labelled,
        features: &Features,
        run: &Run,
    ) -> Result<()> {
        if self.gives_memberships {
            let n_clusters = self.file.model.n_clusters();
            let mut all = self.file.model.memberships(&features.data()?, run)?;
            // A gap holds a value from the row's own centre, which would feign certainty.
            features
                .gaps
                .iter()
                .for_each(|gap| all[gap.row * n_clusters..][..n_clusters].fill(f64::NAN));
            let column = |cluster| all.chunks(n_clusters).map(|row| row[cluster]).collect();
            rows.memberships = (0..n_clusters)
                .map(|cluster| features.spread_out(column(cluster), f64::NAN))
                .collect();
        }
        Ok(())
    }
}
