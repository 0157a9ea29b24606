//! The default method on a table. k-means is fitted as if it had been named, and
//! [`AutoCluster`] then looks for a better grouping.
//!
//! The weights that a table's columns learn suit round clusters, and would flatten a shape or drop
//! the pixels of an image. So the rivals see the columns without them, unless the weights have
//! brought out separate clusters among many columns, which the unrelated ones would hide again.

use klump::{Algorithm, AutoCluster, Finding, Fit, Outcome};
use klump_table::{Encoding, Scale};
use serde::Serialize;

use super::{ChosenK, Solution};
use crate::prepare::features::Features;
use crate::prepare::weighting::Even;
use crate::prepare::{PreparedTable, is_a_drawing};
use crate::{FitOptions, K, Result};

/// A rival that comes back less than this from three quarters of the rows was found by chance.
const LEAST_STABILITY: f64 = 0.3;

/// What the default method chose.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The kind of grouping.
    pub finding: Finding,
    /// One sentence that says what it is and why.
    pub reason: &'static str,
}

impl PreparedTable<'_> {
    /// Replaces the fit of k-means, and then the `features` too, if another grouping is clearly better.
    pub(super) fn challenge(
        &mut self,
        fit: &mut Fit,
        choice: &mut Option<ChosenK>,
        features: &mut Features,
    ) -> Result<()> {
        // The numbers of an earlier model are kept best by clusters of the same kind.
        let follows_centers = self.options.like.as_ref().is_some_and(|like| {
            like.file.model.is_nearest_center() && like.file.method != FitOptions::DEFAULT_METHOD
        });
        // The balance between text and other columns is set for centres.
        let is_mixed = features.text.is_some() && !features.is_only_text();
        let Some(auto) = self.auto.clone().filter(|_| !follows_centers && !is_mixed) else {
            return Ok(());
        };
        let (run, is_clear) = (self.run, choice.as_ref().is_none_or(|one| one.best_k.is_some()));
        let rows = AutoCluster::sample(&features.data()?, run);
        let labels = Vec::from_iter(rows.iter().map(|&row| fit.labels[row]));
        let weighted = features.select(&rows);
        let may_hide = |even: &Even| even.scale == Scale::Auto && !is_a_drawing(&self.roles);
        let keeps_weights = is_clear
            && self.even.as_ref().is_some_and(may_hide)
            && AutoCluster::are_separate(&weighted.data()?, &labels);
        let sample = match &self.even {
            Some(even) if !keeps_weights => self.encoded_by(&even.encoding, features, &rows)?,
            _ => weighted,
        };
        let sample = &sample.data()?;
        let is_in_range =
            |k: usize| !matches!(&self.options.k, Some(K::Among(ks)) if !ks.contains(&k));
        let rival = match (auto.challenge(sample, &labels, is_clear, run)?, &mut *choice) {
            (Outcome::Beaten(rival), _) if is_in_range(rival.n_clusters()) => rival,
            (Outcome::Refuted, Some(choice)) => {
                (choice.best_k, choice.runner_up) = (None, None);
                return Ok(());
            }
            _ => return Ok(()),
        };
        if let Some(choice) = choice {
            let stability = auto.stability(&rival, sample, &labels, is_clear, run)?;
            // Thin shapes and fine topics may need all their rows, and have passed other tests.
            let is_exempt = rival.finding() == Some(Finding::Density) || features.text.is_some();
            if stability < LEAST_STABILITY && !is_exempt {
                return Ok(());
            }
            let others = [choice.best_k, choice.runner_up, Some(fit.sizes.len())];
            choice.runner_up = others.into_iter().flatten().find(|&k| k != rival.n_clusters());
            choice.best_k = Some(rival.n_clusters());
            choice.stability = Some(stability);
        }
        if !keeps_weights && self.drop_learnt_weights() {
            *features = self.features()?;
        }
        *fit = auto.fit_rival(rival, &features.data()?, run)?;
        self.name_auto(&auto);
        Ok(())
    }

    /// These rows of the features, in another `encoding`.
    fn encoded_by(
        &self,
        encoding: &Encoding,
        features: &Features,
        rows: &[usize],
    ) -> Result<Features> {
        let rows = Vec::from_iter(rows.iter().map(|&row| features.table_row(row)));
        let variables = Vec::from_iter(self.roles.variables.iter().map(|one| one.select(&rows)));
        let mut sample =
            Features::new(&self.table.select(&rows), encoding, &variables, None, None)?;
        sample.fill_from_neighbours();
        Ok(sample)
    }

    /// From here on the model is no longer that of k-means.
    fn name_auto(&mut self, auto: &AutoCluster) {
        let options = self.options.to_mut();
        options.method = Some(FitOptions::DEFAULT_METHOD.to_owned());
        options.params = auto.params().as_object().cloned().unwrap_or_default();
        options.params.remove("n_clusters");
    }

    /// Gives the final model its levels, and merges its clusters as the user asked. Each row of the
    /// `features` stands for `rows_per_row`.
    pub fn arrange(
        &mut self,
        solution: &mut Solution,
        features: &Features,
        rows_per_row: f64,
    ) -> Result<()> {
        let Some(auto) = self.auto.clone() else { return Ok(()) };
        let Solution { fit, choice, params, sizes, verdict, .. } = solution;
        let is_clear = choice.as_ref().is_none_or(|choice| choice.best_k.is_some());
        let finding = fit.model.finding().unwrap_or(Finding::of_kmeans(is_clear));
        *verdict = Some(Verdict { finding, reason: finding.reason() });
        let (counts, each) = sizes.as_ref().map_or((&fit.sizes, rows_per_row), |all| (all, 1.0));
        let counts = counts.iter().map(|&count| count as f64 * each).collect();
        let model = auto.arrange(fit.model.clone(), counts, finding, self.run)?;
        if model.n_clusters() == fit.sizes.len() {
            if self.options.method.as_deref() == Some(FitOptions::DEFAULT_METHOD) {
                *params = auto.params();
            }
            fit.model = model;
            return Ok(());
        }
        if let Some(choice) = choice.as_mut().filter(|choice| choice.best_k.is_some()) {
            choice.runner_up = choice.best_k.replace(model.n_clusters());
        }
        (*fit, *params, *sizes) =
            (auto.fit_rival(model, &features.data()?, self.run)?, auto.params(), None);
        self.name_auto(&auto);
        Ok(())
    }
}
