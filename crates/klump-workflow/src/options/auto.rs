//! Whether a request is for the default method.

use klump::{AutoCluster, catalog, for_caller, option_name};

use super::{FitOptions, method_parameters};
use crate::Result;

impl FitOptions {
    /// The method that chooses among the others, and that a table gets unless something names another.
    pub const DEFAULT_METHOD: &str = "auto";

    /// Takes out the parameters of the default method, if that is meant, and leaves the options of its
    /// k-means. First centres and the parameters of k-means name k-means.
    pub(crate) fn take_auto(&mut self) -> Result<Option<AutoCluster>> {
        let own = method_parameters(catalog::find(Self::DEFAULT_METHOD)?);
        let is_meant = match self.method.as_deref() {
            Some(name) => name == Self::DEFAULT_METHOD,
            None if self.start.is_some() || !self.views.is_empty() => false,
            None => self.params.is_empty() || self.params.keys().any(|name| own.contains_key(name)),
        };
        if !is_meant {
            return Ok(None);
        }
        let foreign = self.params.keys().find(|&name| !own.contains_key(name)).map(String::as_str);
        if let Some(name) = foreign.or(self.start.as_ref().map(|_| "start")) {
            let remedy = for_caller("drop it, or name a `method` that has");
            let problem = format!("the method auto has no {}; {remedy}", option_name(name));
            return Err(klump::Error::Parameter(problem).into());
        }
        let mut auto: AutoCluster = catalog::parse(std::mem::take(&mut self.params).into())?;
        auto.n_clusters = self.n_clusters().filter(|_| !matches!(self.k, Some(super::K::Among(_))));
        auto.check()?;
        self.method = (auto.metric == klump::Metric::Cosine).then(|| "spherical".to_owned());
        Ok(Some(auto))
    }
}
