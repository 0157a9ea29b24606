//! Groups of clusters: coarser levels, and the merging of clusters that are too small.

use super::thresholds::*;
use crate::metrics::contrast;
use crate::result::count_labels;
use crate::result::numbering::{new_numbers, order_by_size};
use crate::{AgglomerativeClustering, Algorithm, Data, Model, Result, Run};

/// For each coarser level, from the coarsest, the group of each of the model's clusters. Groups are
/// numbered by falling size.
pub(super) fn coarser(model: &Model, sizes: &[f64], run: &Run) -> Result<Vec<Vec<u32>>> {
    let (mut levels, mut upper) = (Vec::<Vec<u32>>::new(), (model.clone(), sizes.to_vec()));
    while let Some(groups) = themes(&upper.0, run)? {
        let groups = numbered_by_size(groups, &upper.1);
        upper = (upper.0.merged(&groups, &upper.1)?, totals(&groups, &upper.1));
        let of_clusters =
            |finer: &Vec<u32>| finer.iter().map(|&own| groups[own as usize]).collect();
        levels.insert(0, levels.first().map_or_else(|| groups.clone(), of_clusters));
    }
    Ok(levels)
}

/// The summed size of each group.
pub(super) fn totals(groups: &[u32], sizes: &[f64]) -> Vec<f64> {
    let mut totals = vec![0.0; groups.iter().max().map_or(0, |&last| last as usize + 1)];
    groups.iter().zip(sizes).for_each(|(&group, size)| totals[group as usize] += size);
    totals
}

/// Numbers that no cluster has come last, and so are dropped.
fn numbered_by_size(groups: Vec<u32>, sizes: &[f64]) -> Vec<u32> {
    let is_unused = |group: usize| !groups.contains(&(group as u32));
    let numbers = new_numbers(&order_by_size(&totals(&groups, sizes), |group| [is_unused(group)]));
    groups.iter().map(|&group| numbers[group as usize]).collect()
}

/// The cut of Ward's hierarchy of the centres that has the best silhouette, if centres that were
/// scattered at random would not reach that.
fn themes(model: &Model, run: &Run) -> Result<Option<Vec<u32>>> {
    let (n_clusters, run) = (model.n_clusters(), &run.unobserved());
    if !(4..=MOST_FOR_LEVELS).contains(&n_clusters) {
        return Ok(None);
    }
    let centers = Data::new(model.centers(), model.n_cols())?;
    let hierarchy = AgglomerativeClustering::new(1).fit_with(&centers, run)?.model.hierarchy()?;
    let distances = model.transform(&centers, run)?;
    // Chance gives less the more dimensions the centres span.
    let by_chance = (SILHOUETTE_BY_CHANCE / (model.n_cols() as f64).sqrt())
        .clamp(SILHOUETTE_RANGE.0, SILHOUETTE_RANGE.1);
    let mut best = (0.0, None);
    for n_groups in 2..=n_clusters / 2 {
        let groups = hierarchy.cut(n_groups).labels;
        let silhouette = mean_silhouette(&distances, &groups);
        // Pairs of centres always look tight, so of two good cuts the coarser is the theme.
        let score = silhouette / (n_groups as f64).powf(FINENESS_PENALTY);
        if silhouette >= by_chance && score > best.0 {
            best = (score, Some(groups));
        }
    }
    Ok(best.1)
}

/// From the square matrix of all `distances`.
fn mean_silhouette(distances: &[f64], groups: &[u32]) -> f64 {
    let counts = count_labels(groups, groups.len());
    let own = |(row, &group): (&[f64], &u32)| {
        let (sums, group) = (totals(groups, row), group as usize);
        let others = (0..sums.len()).filter(|&other| other != group);
        let nearest = others.map(|other| sums[other] / counts[other] as f64).reduce(f64::min)?;
        (counts[group] > 1).then(|| contrast(sums[group] / (counts[group] - 1) as f64, nearest))
    };
    distances.chunks(groups.len()).zip(groups).filter_map(own).sum::<f64>() / groups.len() as f64
}

/// The group of each cluster, once every one below `least` has joined the group whose prototypes come
/// nearest to its centre. The smallest goes first.
pub(super) fn without_small(
    model: &Model,
    sizes: &[f64],
    least: f64,
    run: &Run,
) -> Result<Vec<u32>> {
    let (prototypes, owners) = model.prototypes()?;
    let mut groups = Vec::from_iter(0..sizes.len() as u32);
    loop {
        let totals = totals(&groups, sizes);
        let size = |&cluster: &usize| totals[groups[cluster] as usize];
        let smallest = (0..groups.len()).min_by(|a, b| size(a).total_cmp(&size(b)));
        let Some(small) = smallest.filter(|cluster| size(cluster) < least) else { break };
        let distances =
            prototypes.transform(&Data::new(model.center(small), model.n_cols())?, run)?;
        let others = distances.iter().zip(owners.iter().map(|&owner| groups[owner as usize]));
        let nearest =
            others.filter(|other| other.1 != groups[small]).min_by(|a, b| a.0.total_cmp(b.0));
        let (Some((_, to)), from) = (nearest, groups[small]) else { break };
        groups.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
    }
    Ok(numbered_by_size(groups, sizes))
}
