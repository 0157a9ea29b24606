//! Nested levels of clusters, of which a model's own are one.
//!
//! Each cluster knows its group at every coarser level, and each prototype its part at every finer
//! one. A model of plain centres is its own prototypes.

use super::{Cells, Detail, Details, Model};
use crate::result::predictors::PredictorKind;
use crate::{Data, Error, NOISE, Result, Run};

const COARSER: &str = "coarser_levels";
const FINER: &str = "finer_levels";

impl Model {
    /// The number of nested levels. It is 1 unless [`AutoCluster`](crate::AutoCluster) found groups
    /// within groups, or the model has the tree of [`BisectingKMeans`](crate::BisectingKMeans).
    pub fn n_levels(&self) -> usize {
        self.level() + self.count_of(FINER)
    }

    /// The level of its own clusters. 1 is the coarsest.
    pub fn level(&self) -> usize {
        self.count_of(COARSER) + 1
    }

    /// The rows' clusters at every level, from the coarsest. `labels` are those that this model gave them.
    pub fn levels_of(&self, data: &Data, labels: &[u32], run: &Run) -> Result<Vec<Vec<u32>>> {
        let mut levels = self.looked_up(COARSER, labels);
        levels.push(labels.to_vec());
        if self.count_of(FINER) > 0 {
            levels.extend(self.looked_up(FINER, &self.prototypes()?.0.predict_with(data, run)?));
        }
        Ok(levels)
    }

    fn count_of(&self, levels: &str) -> usize {
        let table = self.details.get(levels).filter(|table| table.dims.first() > Some(&0));
        table.and_then(|table| table.dims.get(1).copied()).unwrap_or(0)
    }

    /// For each column of a table of levels, its cells in these rows.
    fn looked_up(&self, levels: &str, rows: &[u32]) -> Vec<Vec<u32>> {
        let (table, count) =
            (self.details.indices(levels).unwrap_or_default(), self.count_of(levels));
        let cell = |row: u32, level: usize| table.get(row as usize * count + level).copied();
        let column = |level| rows.iter().map(|&row| cell(row, level).unwrap_or(NOISE)).collect();
        (0..count).map(column).collect()
    }

    /// The points by the nearest of which it labels, and the cluster of each.
    pub(crate) fn prototypes(&self) -> Result<(Self, Vec<u32>)> {
        let (points, labels) = match self.kind {
            PredictorKind::Prototypes => (
                self.details.reals("prototypes")?,
                self.details.indices("prototype_labels")?.to_vec(),
            ),
            _ if self.has_centers() => (self.centers(), (0..self.n_clusters as u32).collect()),
            _ => return Err(Error::Data("the model has levels, but no prototypes".into())),
        };
        Ok((Self::new(points.to_vec(), self.n_cols, self.metric)?, labels))
    }

    /// The same centres, with rows labelled by the nearest of some row-major `prototypes`.
    pub(crate) fn with_pooled_prototypes(
        self,
        prototypes: Vec<f64>,
        labels: Vec<u32>,
    ) -> Result<Self> {
        let details = Details::default()
            .with("prototypes", Detail::matrix(prototypes, self.n_cols))
            .with("prototype_labels", Detail::list(Cells::Clusters(labels)));
        self.with_predictor(PredictorKind::Prototypes, details)
    }

    /// The model whose clusters are `groups` of these, which have `sizes`.
    pub(crate) fn merged(&self, groups: &[u32], sizes: &[f64]) -> Result<Self> {
        let (n_groups, width) =
            (groups.iter().max().map_or(0, |&last| last as usize + 1), self.n_cols);
        let (mut centers, mut totals) = (vec![0.0; n_groups * width], vec![0.0; n_groups]);
        for (cluster, (&group, size)) in groups.iter().zip(sizes).enumerate() {
            // A running mean, in which an empty cluster has next to no say.
            let (size, total) = (size.max(1e-9), &mut totals[group as usize]);
            *total += size;
            let means = centers[group as usize * width..].iter_mut().zip(self.center(cluster));
            means.for_each(|(mean, x)| *mean += size / *total * (x - *mean));
        }
        let (prototypes, owners) = self.prototypes()?;
        let labels = owners.iter().map(|&owner| groups[owner as usize]).collect();
        crate::data::sphere::project(self.metric, &mut centers, width);
        Self::fitted(centers, width, self.metric)
            .with_pooled_prototypes(prototypes.centers().to_vec(), labels)
    }

    /// The model of one of some `levels`, which knows the others. Each has a group for every present
    /// cluster, and the last is those clusters themselves.
    pub(crate) fn at_level(self, levels: &[Vec<u32>], own: usize, sizes: &[f64]) -> Result<Self> {
        let table = |levels: &[Vec<u32>], clusters: &[u32]| {
            let row = |&cluster: &u32| levels.iter().map(move |groups| groups[cluster as usize]);
            Detail::list(Cells::Rows(clusters.iter().flat_map(row).collect()))
                .with_dims([clusters.len(), levels.len()])
        };
        let mut model = self;
        if own + 1 < levels.len() {
            let finer = table(&levels[own + 1..], &model.prototypes()?.1);
            model = model.merged(&levels[own], sizes)?.with_detail(FINER, finer);
        }
        if own > 0 {
            let mut members = vec![0; model.n_clusters];
            (0..).zip(&levels[own]).for_each(|(cluster, &group)| members[group as usize] = cluster);
            model = model.with_detail(COARSER, table(&levels[..own], &members).by_cluster());
        }
        Ok(model)
    }
}
