//! A model for clusters of any shape that holds no row: the means of small groups of neighbours.

use super::evidence::{Evidence, Grouping};
use super::thresholds::*;
use crate::{Model, NOISE, Result};

/// A row joins the cluster of its nearest prototype. The centres are the clusters' means.
pub(super) fn model(evidence: &Evidence, grouping: &Grouping) -> Result<Model> {
    let (group_of, clusters) = pool(evidence, grouping);
    let centers = evidence.means(&grouping.labels, grouping.n_clusters);
    Model::new(centers, evidence.data().n_cols(), evidence.metric)?
        .with_pooled_prototypes(evidence.means(&group_of, clusters.len()), clusters)
}

/// The group of each point, and the cluster of each group. A stray point is in no group, and so lies
/// far from every prototype.
fn pool(evidence: &Evidence, Grouping { labels, n_clusters }: &Grouping) -> (Vec<u32>, Vec<u32>) {
    let size = labels.len().div_ceil(MOST_PROTOTYPES).max(LEAST_POOLED);
    let (mut group_of, mut clusters) = (vec![NOISE; labels.len()], Vec::new());
    let fellows = |point: u32| {
        let neighbors = evidence.lists.of(point);
        neighbors.filter(move |one| labels[one.point as usize] == labels[point as usize])
    };
    // Dense points choose first, so that no stray draws a group away from them.
    let mut order = Vec::from_iter(0..labels.len() as u32);
    order.sort_by(|&a, &b| evidence.reaches[a as usize].total_cmp(&evidence.reaches[b as usize]));
    for &point in &order {
        let is_free = |&point: &u32| group_of[point as usize] == NOISE;
        let near = fellows(point).take(2 * size).map(|one| one.point);
        let group = Vec::from_iter([point].into_iter().chain(near).filter(is_free).take(size));
        if is_free(&point) && group.len() >= LEAST_POOLED {
            group.iter().for_each(|&member| group_of[member as usize] = clusters.len() as u32);
            clusters.push(labels[point as usize]);
        }
    }
    for &point in &order {
        let hosts =
            fellows(point).filter(|one| one.cost.sqrt() <= evidence.reaches[one.point as usize]);
        let groups = [point].into_iter().chain(hosts.map(|one| one.point));
        let group = groups.map(|other| group_of[other as usize]).find(|&group| group != NOISE);
        group_of[point as usize] = group.unwrap_or(NOISE);
    }
    for cluster in 0..*n_clusters as u32 {
        if !clusters.contains(&cluster) {
            let members = group_of.iter_mut().zip(labels).filter(|member| *member.1 == cluster);
            members.for_each(|member| *member.0 = clusters.len() as u32);
            clusters.push(cluster);
        }
    }
    (group_of, clusters)
}
