//! A rival for wide rows whose clear clusters are only themes, each of several separate groups.
//!
//! The search for K stops at the themes, where its error bends most, and so does the graph, which no
//! link leaves. Searched by itself, a theme shows its groups.

use super::thresholds::FEWEST_POINTS;
use crate::base::parallel;
use crate::data::{Matrix, sphere};
use crate::neighbors::Groups;
use crate::select::granularity::{Grain, Granularity};
use crate::select::{Clarity, clear_centers};
use crate::{Data, Metric, Model, Result, Run};

/// The centres of the groups within all clusters, if the largest cluster has some.
pub(super) fn find(
    sample: &Data,
    labels: &[u32],
    metric: Metric,
    run: &Run,
) -> Result<Option<Model>> {
    let Matrix::Dense(rows) = sample.matrix else { return Ok(None) };
    let n_clusters = labels.iter().max().map_or(0, |&last| last + 1);
    let members = Groups::new(labels, n_clusters as usize);
    let mut clusters = Vec::from_iter((0..n_clusters).map(|cluster| members.of(cluster)));
    clusters.retain(|own| !own.is_empty());
    clusters.sort_by_key(|own| std::cmp::Reverse(own.len()));
    let within = |own: &[u32]| {
        let mut cells = rows.select(own).gather(0..own.len());
        sphere::project(metric, &mut cells, rows.n_cols());
        let data = Data::new(&cells, rows.n_cols())?;
        let found = (own.len() >= FEWEST_POINTS).then(|| clear_centers(&data, None, run));
        Ok(match found.transpose()? {
            Some((centers, clarity)) if clarity >= Clarity::Separate => centers,
            _ => data.dense("the search")?.mean(),
        })
    };
    run.install(|| {
        // Categories part any cluster.
        if Granularity::of(&rows).grains.iter().any(Grain::is_categorical) {
            return Ok(None);
        }
        let mut centers = within(clusters[0])?;
        if centers.len() == rows.n_cols() {
            return Ok(None);
        }
        centers
            .extend(parallel::map(run, usize::MAX, &clusters[1..], |_, own| within(own))?.concat());
        Model::new(centers, rows.n_cols(), metric).map(Some)
    })
}
