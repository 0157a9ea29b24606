//! A short name for each cluster, from what sets it apart.

use crate::prepare::PreparedTable;
use crate::{Cluster, Disclosed, Measure, Result};

const TERMS: usize = 3;
const MEASURES: usize = 2;

impl PreparedTable<'_> {
    /// Gives the clusters their terms, if there is text, and their names. `labels` has one for each
    /// row of the table.
    pub(super) fn name(
        &self,
        clusters: &mut [Cluster],
        labels: &[i32],
        disclosed: &Disclosed,
    ) -> Result<()> {
        if let Some(text) = self.description.as_ref().or(self.text.as_ref()) {
            text.name(clusters, self.table, labels, &self.roles.decisions, disclosed)?;
        }
        clusters.iter_mut().for_each(|cluster| cluster.name = cluster.short_name());
        Ok(())
    }
}

impl Cluster {
    pub(crate) fn short_name(&self) -> String {
        let mut parts = Vec::from_iter(self.terms.iter().take(TERMS).cloned());
        if parts.is_empty() {
            parts.extend(self.distinguishing.iter().take(MEASURES).map(phrase));
        }
        if parts.is_empty() { format!("cluster {}", self.number) } else { parts.join(", ") }
    }
}

fn phrase(measure: &Measure) -> String {
    let (column, is_high) = (&measure.column, measure.effect > 0.0);
    match (&measure.level, is_high) {
        (Some(level), true) => format!("{column} {level}"),
        (Some(level), false) => format!("{column} not {level}"),
        _ if measure.statistic == "blank" => {
            format!("{} {column}", if is_high { "no" } else { "has" })
        }
        _ if !measure.has_order() => format!("{column} near {}", measure.shown),
        (None, true) => format!("high {column}"),
        (None, false) => format!("low {column}"),
    }
}
