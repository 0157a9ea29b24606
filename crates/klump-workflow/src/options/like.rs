//! What a refit takes over from the request that made the model in `like`.

use klump::catalog;
use klump_table::Table;

use super::{FitOptions, K, method_parameters};
use crate::Result;

/// Their clusters are defined by what was asked, so k-means at the same K would not bring them back.
const REPEATED: [&str; 2] = [FitOptions::DEFAULT_METHOD, "balanced"];

impl FitOptions {
    /// Fills in what the user left open.
    pub(crate) fn follow_like(&mut self, table: &Table) -> Result<()> {
        let Some(like) = &self.like else { return Ok(()) };
        let is_column = |name: &String| table.position(name).is_some();
        if !self.roles.weight.iter().any(is_column) {
            self.roles.weight.extend(like.preparation.row_weight.clone().filter(is_column));
        }
        let embedding = like.preparation.text.as_ref().and_then(|text| text.embedding.as_ref());
        self.terms.embed = self.terms.embed.take().or(embedding.map(|own| own.model.clone()));
        if self.params.contains_key("min_size") {
            self.k.get_or_insert(K::Auto);
        }
        let Some(method) = self.method_of_like()? else { return Ok(()) };
        self.method = Some(method.name.to_owned());
        if self.k.is_none() {
            let (earlier, names) = (&like.file.params, method_parameters(method));
            let given = earlier["n_clusters"].as_u64().map(|k| K::Exactly(k as usize));
            self.k = Some(given.unwrap_or(K::Auto));
            for name in names.keys().filter(|&name| !earlier[name].is_null()) {
                self.params.entry(name).or_insert_with(|| earlier[name].clone());
            }
        }
        Ok(())
    }

    /// The earlier method, if it is repeated and no option names another.
    pub(crate) fn method_of_like(&self) -> Result<Option<&'static catalog::Method>> {
        let earlier = self.like.as_ref().map(|like| like.file.method.as_str());
        let Some(name) = earlier.filter(|name| REPEATED.contains(name)) else { return Ok(None) };
        let method = catalog::find(name)?;
        let names = method_parameters(method);
        let is_open = self.method.as_deref().is_none_or(|named| named == name)
            && self.params.keys().all(|given| names.contains_key(given))
            && self.start.is_none()
            && self.views.is_empty();
        Ok(is_open.then_some(method))
    }
}
