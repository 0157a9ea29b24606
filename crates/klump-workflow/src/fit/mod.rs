//! The second stage: a method is run on the prepared rows, and each row is placed.

mod auto;
mod labelled;
mod limits;
mod map;
mod margins;
mod memberships;
mod numbering;
mod outliers;
mod parameters;
mod placement;
pub(crate) mod refine;
mod stability;

pub use auto::Verdict;
use klump::catalog::ClusterCount;
use klump::select::Choice;
use klump::{Algorithm, Data, Fit, Model, Run, for_caller};
pub use labelled::{Labelled, NO_CLUSTER};
pub(crate) use limits::loads_note;
pub(crate) use map::SampleMap;
pub(crate) use numbering::Numbered;
pub(crate) use outliers::Reference;
pub(crate) use placement::Placement;
use serde::Serialize;
use serde_json::Value;

use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{K, Result};

const MAX_ROUNDS: usize = 12;
/// Refitting ends once fewer than this share of all rows change their centre.
const SETTLED_SHARE: f64 = 2e-4;

/// Clusters that are not yet numbered or explained.
pub(crate) struct Solution {
    /// The fit to the `hot_deck` rows. Where there are gaps or further rows, its model has moved on since.
    pub fit: Fit,
    pub choice: Option<ChosenK>,
    /// What the default method chose, if it ran.
    pub verdict: Option<Verdict>,
    pub params: Value,
    /// The size of each cluster, if there are more rows than the table has.
    pub sizes: Option<Vec<usize>>,
    /// The rows with gaps filled from their neighbours. Scores use these, since a row that is filled
    /// from its own centre would raise them.
    pub hot_deck: Features,
}

/// The outcome of the search for K; see [`klump::select::Choice`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChosenK {
    /// `None` if there are no clear clusters.
    pub best_k: Option<usize>,
    /// The next best.
    pub runner_up: Option<usize>,
    /// How well the clusters come back in fresh fits, from 0 to 1.
    pub stability: Option<f64>,
    /// The scores of each K.
    pub curve: Vec<klump::select::Score>,
}

impl PreparedTable<'_> {
    /// Without `n_clusters`, the method finds their number itself.
    pub fn algorithm(&self, n_clusters: Option<usize>) -> Result<Box<dyn Algorithm>> {
        let mut params = self.params()?;
        if self.method()?.capabilities.k != ClusterCount::Found {
            params.insert("n_clusters".to_owned(), n_clusters.into());
        }
        Ok(self.method()?.configure(params.into())?)
    }

    /// The given first centres, encoded.
    pub fn start(&self) -> Result<Option<Vec<f64>>> {
        let Some(table) = &self.options.start else { return Ok(None) };
        if self.text.is_some() {
            return Err(table
                .error(for_caller("`start` takes no text; leave that out with `ignore`"))
                .into());
        }
        let variables = self.encoding.read(table, &[], Default::default())?.variables;
        let encoded = self.encoding.encode(table, &variables)?;
        if let Some(gap) = encoded.gaps.first() {
            let problem =
                "a first centre needs a number, or a category of the data, in every used column";
            return Err(table.cell_error(gap.row, &variables[gap.feature].name, problem).into());
        }
        Ok(Some((0..table.n_rows()).flat_map(|row| encoded.matrix.row(row)).collect()))
    }

    pub fn fit_at(&self, n_clusters: Option<usize>, data: &Data) -> Result<Fit> {
        let mut algorithm = self.algorithm(n_clusters)?;
        self.start()?.map_or(Ok(()), |centers| algorithm.start_from(centers))?;
        self.run_method(&*algorithm, data, self.run)
    }

    pub fn first_fit(&self, data: Data) -> Result<(Fit, Option<ChosenK>)> {
        let (method, fit_at) = (self.method()?, |n_clusters| self.fit_at(n_clusters, &data));
        if method.capabilities.k == ClusterCount::Found {
            if self.options.k.as_ref().is_some_and(|k| *k != K::Auto) {
                let problem = format!(
                    "{} finds the number of clusters itself; drop {}",
                    method.name,
                    for_caller("`k`")
                );
                return Err(klump_table::Error::new(problem).into());
            }
            return Ok((fit_at(None)?, None));
        }
        if let Some(start) = &self.options.start {
            if self.options.k.as_ref().is_some_and(|k| *k != K::Exactly(start.n_rows())) {
                let problem =
                    format!("its rows set K to {}; drop {}", start.n_rows(), for_caller("`k`"));
                return Err(start.error(problem).into());
            }
            return Ok((fit_at(Some(start.n_rows()))?, None));
        }
        let earlier =
            self.options.earlier_n_clusters().filter(|_| !self.has_threshold()).map(K::Exactly);
        let ks = match self.options.k.clone().or(earlier).unwrap_or(K::Auto) {
            K::Exactly(k) => return Ok((fit_at(Some(k))?, None)),
            K::Auto if method.capabilities.k == ClusterCount::Optional => {
                return Ok((fit_at(None)?, None));
            }
            K::Among(ks) => Some(ks),
            K::Auto => None,
        };
        let Choice { best_k, runner_up, stability, curve, fit, .. } =
            method.choose_k(&self.params()?, ks, &data, self.run)?;
        Ok((fit, Some(ChosenK { best_k, runner_up, stability, curve })))
    }

    /// Points outside the range of K that the user gave, if nothing in it was clear.
    pub fn range_warning(&self, choice: Option<&ChosenK>) -> Option<String> {
        let is_unclear = choice?.best_k.is_none();
        (is_unclear && matches!(self.options.k, Some(K::Among(_)))).then(|| {
            for_caller("no K in the given range has clear clusters, but one outside it may; widen the range, \
             or leave out `k`")
        })
    }

    pub fn solve(&mut self, features: &mut Features) -> Result<Solution> {
        let (mut fit, mut choice) = self.first_fit(features.data()?)?;
        self.challenge(&mut fit, &mut choice, features)?;
        self.settle(fit, choice, features)
    }

    /// Takes a first fit to the final model, around the gaps of `features`.
    pub fn settle(
        &self,
        mut fit: Fit,
        choice: Option<ChosenK>,
        features: &mut Features,
    ) -> Result<Solution> {
        let mut algorithm = self.algorithm((!self.has_threshold()).then_some(fit.sizes.len()))?;
        let (params, hot_deck) = (algorithm.params(), features.clone());
        fit.model = features.refit_around_gaps(fit.model, &mut *algorithm, self.run)?;
        Ok(Solution { fit, choice, verdict: None, params, sizes: None, hot_deck })
    }
}

impl Features {
    /// Alternates between filling from the centres and refitting them, until the incomplete rows settle.
    fn refit_around_gaps(
        &mut self,
        mut model: Model,
        algorithm: &mut dyn Algorithm,
        run: &Run,
    ) -> Result<Model> {
        if !model.has_centers() || limits::has_limits(&model) {
            return Ok(model);
        }
        let mut nearest = self.fill_from_centers(&model);
        for _ in 0..if self.gaps.is_empty() { 0 } else { MAX_ROUNDS } {
            // A method that cannot go on from centres keeps its fit on the neighbours' values. So
            // does a mixture, whose variances would shrink around cells copied from its means.
            if model.mixture().is_ok() || algorithm.start_from(model.centers().to_vec()).is_err() {
                break;
            }
            model = algorithm.fit_with(&self.data()?, run)?.model;
            let before = std::mem::replace(&mut nearest, self.fill_from_centers(&model));
            let moved =
                before.iter().zip(&nearest).filter(|(before, after)| before != after).count();
            if moved as f64 <= SETTLED_SHARE * self.n_rows() as f64 {
                break;
            }
        }
        Ok(model)
    }
}
