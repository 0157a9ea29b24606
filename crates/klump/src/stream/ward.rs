//! Ward's agglomeration by a chain of nearest neighbours, which needs no matrix of distances.

use super::feature::{Feature, Features};
use crate::{Result, Run};

/// The cluster of each of the row-major `points`, as the number of one of its members.
pub(super) fn ward(
    points: &[f64],
    n_cols: usize,
    n_clusters: usize,
    run: &Run,
) -> Result<Vec<usize>> {
    let mut clusters =
        Features::new(n_cols, points.chunks(n_cols).map(|p| Feature::of_row(p, 1.0)));
    let (isa, n_points) = (run.isa()?, clusters.len());
    // By place in `clusters`: one member, and the cost of the dearest union inside.
    let mut members: Vec<(usize, f64)> = (0..n_points).map(|point| (point, 0.0)).collect();
    let mut unions = Vec::with_capacity(n_points);
    // Each link is a place, and the cost of its union with the link before.
    let mut chain: Vec<(usize, f64)> = Vec::new();
    while clusters.len() > 1 {
        run.check()?;
        let Some(&(tip, cost)) = chain.last() else {
            chain.push((0, f64::INFINITY));
            continue;
        };
        let (partner, least) = clusters.cheapest_partner(isa, tip);
        // Only rounding could lead back into the chain.
        if least < cost && !chain.iter().any(|&(place, _)| place == partner) {
            chain.push((partner, least));
            continue;
        }
        let before = chain[chain.len() - 2].0;
        chain.truncate(chain.len() - 2);
        let (kept, gone) = (before.min(tip), before.max(tip));
        let (feature, (member, height)) = (clusters.swap_remove(gone), members.swap_remove(gone));
        clusters.change(kept, |kept| kept.add(&feature));
        members[kept].1 = members[kept].1.max(height).max(cost);
        unions.push((members[kept], member));
        chain.iter_mut().filter(|link| link.0 == clusters.len()).for_each(|link| link.0 = gone);
    }
    // The dearest unions are undone. Of the others, the later must pass their label down first.
    let mut by_cost: Vec<usize> = (0..unions.len()).collect();
    by_cost.sort_by(|&a, &b| unions[a].0.1.total_cmp(&unions[b].0.1));
    by_cost.truncate(n_points.saturating_sub(n_clusters));
    by_cost.sort_unstable();
    let mut labels: Vec<usize> = (0..n_points).collect();
    for ((kept, _), gone) in by_cost.into_iter().rev().map(|union| unions[union]) {
        labels[gone] = labels[kept];
    }
    Ok(labels)
}
