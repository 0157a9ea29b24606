//! What every method takes, and the steps that begin and end every fit.

use std::fmt::Debug;
use std::sync::Arc;

use garde::Validate;
use serde::Serialize;
use serde_json::Value;

use super::Choice;
use super::fit::check_total;
use crate::base::params::check_params;
use crate::{Data, Error, Fit, Result, Run, Stop, Warning};

/// A clustering method with its parameters.
pub trait Algorithm: Send + Sync {
    /// Clusters `data`.
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit>;

    /// Clusters `data` with seed 0, on all cores.
    fn fit(&self, data: &Data) -> Result<Fit> {
        self.fit_with(data, &Run::new())
    }

    /// Starts from these row-major centres and keeps their order, if the method can.
    fn start_from(&mut self, _centers: Vec<f64>) -> Result<()> {
        Err(takes_no_start())
    }

    /// The method's own search for a number of clusters among `ks`, if it has one. It ignores
    /// `n_clusters`. See [`Method::choose_k`](crate::catalog::Method::choose_k) for any method.
    fn choose_k(&self, _ks: Option<&[usize]>, _data: &Data, _run: &Run) -> Result<Option<Choice>> {
        Ok(None)
    }

    /// Every parameter with its value, as the [catalogue](crate::catalog) takes them.
    fn params(&self) -> Value;
}

/// What a method implements to be an [`Algorithm`]. Its parameters and the number of rows are
/// checked before it runs, and its fit afterwards.
pub trait Solver:
    Clone + Debug + Serialize + Validate<Context = ()> + Send + Sync + 'static
{
    /// Its name in the catalogue, on the command line and in model files.
    const NAME: &'static str;
    /// Whether a cluster stays empty only when no distinct row is left for it.
    const FILLS_CLUSTERS: bool = true;

    /// What the fit is held to.
    fn limits(&self) -> Limits {
        Limits::default()
    }

    /// Clusters `data`.
    fn solve(&self, data: &Data, run: &Run) -> Result<Fit>;

    /// Where it keeps centres to start from, if it takes any.
    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        None
    }

    /// See [`Algorithm::choose_k`].
    fn search_k(&self, _ks: Option<&[usize]>, _data: &Data, _run: &Run) -> Result<Option<Choice>> {
        Ok(None)
    }
}

/// The clusters that a fit must have and the iterations that it may take, where it has such limits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    n_clusters: Option<usize>,
    max_iter: Option<usize>,
}

impl Limits {
    pub fn new(n_clusters: impl Into<Option<usize>>, max_iter: impl Into<Option<usize>>) -> Self {
        Self { n_clusters: n_clusters.into(), max_iter: max_iter.into() }
    }

    /// Adds a warning for each limit that was not met. See [`Solver::FILLS_CLUSTERS`] for `fills`.
    pub(crate) fn warn(
        self,
        sizes: &[usize],
        stop: Stop,
        fills: bool,
        warnings: &mut Vec<Warning>,
    ) {
        let found = sizes.iter().filter(|&&size| size > 0).count();
        if let Some(n_clusters) = self.n_clusters.filter(|&wanted| found < wanted)
            && !warnings.iter().any(Warning::explains_missing_clusters)
        {
            warnings.push(match (sizes.len() < n_clusters, fills) {
                (true, _) => Warning::FewerClusters { found, n_clusters },
                (false, true) => Warning::FewDistinctRows { distinct: found, n_clusters },
                (false, false) => Warning::EmptyClusters { count: n_clusters - found },
            });
        }
        warnings.extend((found == 0).then_some(Warning::AllNoise));
        if let Some(max_iter) = self.max_iter.filter(|_| stop == Stop::MaxIter) {
            let warning = Warning::NotConverged { max_iter };
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }
    }
}

impl<S: Solver> Algorithm for S {
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit> {
        check_params(self)?;
        data.check_rows(self.limits().n_clusters.unwrap_or(1))?;
        conclude(self, self.solve(data, run)?)
    }

    fn start_from(&mut self, centers: Vec<f64>) -> Result<()> {
        self.start().map(|start| *start = Some(centers)).ok_or_else(takes_no_start)
    }

    fn choose_k(&self, ks: Option<&[usize]>, data: &Data, run: &Run) -> Result<Option<Choice>> {
        check_params(self)?;
        self.search_k(ks, data, run)
    }

    fn params(&self) -> Value {
        serde_json::json!(self)
    }
}

/// Ends a fit: refuses an inertia that overflowed, warns of limits that were not met, and notes the
/// method, so that the fit can be saved.
pub(crate) fn conclude<S: Solver>(solver: &S, mut fit: Fit) -> Result<Fit> {
    if fit.model.has_objective() {
        check_total(fit.inertia)?;
    }
    solver.limits().warn(&fit.sizes, fit.stop, S::FILLS_CLUSTERS, &mut fit.warnings);
    Ok(fit.made_by(solver))
}

/// The method that made a fit. Its parameters become JSON only if the fit is saved.
pub(crate) trait Origin: Debug + Send + Sync {
    fn name_and_params(&self) -> (&'static str, Value);
}

impl<S: Solver> Origin for S {
    fn name_and_params(&self) -> (&'static str, Value) {
        (S::NAME, self.params())
    }
}

impl Fit {
    pub(crate) fn made_by(self, solver: &impl Solver) -> Self {
        Self { origin: Some(Arc::new(solver.clone())), ..self }
    }
}

fn takes_no_start() -> Error {
    Error::Parameter("this method cannot start from given centres".into())
}
