//! The columns that were kept out of the clustering, as text.

use klump_table::spelling::printable;

use super::terminal::{MAX_CLUSTER_LINES, grid, safe};
use crate::{Figures, Summary};

impl Summary {
    /// A table for each such column, with a line for each cluster.
    pub(super) fn profiled_tables(&self, width: u16) -> Vec<Vec<String>> {
        let table = |(at, all): (usize, &Figures)| {
            let line = |number: String, name: &str, figures: &[Figures]| {
                vec![number, safe(name), printable(&figures[at].shown).into_owned()]
            };
            let clusters = self.described(MAX_CLUSTER_LINES);
            let lines = clusters
                .map(|cluster| line(cluster.number.to_string(), &cluster.name, &cluster.profiled))
                .chain(self.noise.iter().map(|noise| line("noise".into(), "", &noise.profiled)))
                .chain([line("all".into(), "", &self.profiled)]);
            vec![grid(&["Cluster", "Name", &safe(&all.column)], 1, lines, width)]
        };
        self.profiled.iter().enumerate().map(table).collect()
    }
}
