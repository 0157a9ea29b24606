//! Describes and names the groups at every level of a nested clustering.

use klump::{Model, Run, count_labels};
use serde::Serialize;

use super::profile::{Groups, Profiler, Typical};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Cluster, Disclosed, Labelled, NO_CLUSTER, Result};

/// One level of a nested clustering.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Level {
    /// Its number. 1 is the coarsest.
    pub level: usize,
    /// Its groups, by number, without their profiles and rows.
    pub clusters: Vec<Cluster>,
}

impl Level {
    pub(super) fn names(&self) -> Vec<String> {
        self.clusters.iter().map(|group| group.name.clone()).collect()
    }
}

impl Labelled {
    /// Adds the rows' clusters at every level, if `model` has several.
    pub(crate) fn add_levels(
        &mut self,
        model: &Model,
        features: &Features,
        run: &Run,
    ) -> Result<()> {
        if model.n_levels() > 1 {
            let signed = |labels: Vec<u32>| labels.into_iter().map(u32::cast_signed).collect();
            let levels = model.levels_of(&features.data()?, &self.clusters_of(features), run)?;
            self.levels = levels
                .into_iter()
                .map(|own| features.spread_out(signed(own), NO_CLUSTER))
                .collect();
        }
        Ok(())
    }
}

impl PreparedTable<'_> {
    /// The levels that `rows` have. The model's own level is its `clusters`, which get their parents.
    pub(super) fn levels(
        &self,
        model: &Model,
        rows: &Labelled,
        clusters: &mut [Cluster],
        disclosed: &Disclosed,
    ) -> Result<Vec<Level>> {
        let mut levels = Vec::new();
        for (at, labels) in rows.levels.iter().enumerate() {
            let mut others;
            let groups = if at + 1 == model.level() {
                &mut *clusters
            } else {
                others = self.describe_level(labels, disclosed)?;
                &mut others[..]
            };
            let parents = rows.levels[..at].last().into_iter().flatten();
            for (&label, &parent) in labels.iter().zip(parents).filter(|row| *row.0 != NO_CLUSTER) {
                groups[label as usize].parent = Some(parent as usize);
            }
            let brief = |group: &Cluster| Cluster {
                profile: Vec::new(),
                typical: None,
                typical_text: None,
                ..group.clone()
            };
            levels.push(Level { level: at + 1, clusters: groups.iter().map(brief).collect() });
        }
        Ok(levels)
    }

    fn describe_level(&self, labels: &[i32], disclosed: &Disclosed) -> Result<Vec<Cluster>> {
        let Self { table, roles, encoding, .. } = self;
        let sizes = &level_sizes(labels);
        let rows = Labelled { labels: labels.to_vec(), ..Labelled::default() };
        let groups = Groups::new(&rows, roles.row_weights.as_deref(), sizes.len());
        let profiler = Profiler { table, id: None, groups, sizes, disclosed };
        let (typical, exemplars) =
            (vec![Typical::default(); sizes.len()], vec![Vec::new(); sizes.len()]);
        let (_, mut clusters, _) =
            profiler.describe(encoding, &roles.variables, &typical, &exemplars);
        self.name(&mut clusters, labels, Vec::new(), disclosed)?;
        Ok(clusters)
    }
}

/// The rows in each group of a level, up to the last that has any.
pub(crate) fn level_sizes(labels: &[i32]) -> Vec<usize> {
    let n_groups = labels.iter().max().map_or(0, |last| (last + 1) as usize);
    count_labels(&Vec::from_iter(labels.iter().map(|label| label.cast_unsigned())), n_groups)
}
