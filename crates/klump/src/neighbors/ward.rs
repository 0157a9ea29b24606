//! Ward's agglomeration (1963) by a chain of nearest neighbours (Murtagh, 1983), in quadratic time.

use klump_kernels::{Isa, Rows, Targets};

use super::cluster_feature::{Feature, Features};
use crate::base::parallel;
use crate::{Result, Run};

/// From this many columns, a table of all costs is quicker than measuring each anew,
const WIDE: usize = 64;
/// as long as it takes no more than 512 MiB.
const MAX_TABLED: usize = 8192;

/// Without the table, this many points take a few seconds, and time grows with their square.
const MAX_MEASURED: usize = 20_000;

/// The most points that are joined in a few seconds.
pub(crate) fn max_points(n_cols: usize) -> usize {
    if n_cols >= WIDE { MAX_TABLED } else { MAX_MEASURED }
}

/// The clusters so far, by place.
trait Clusters {
    fn len(&self) -> usize;
    /// The place whose union with this one costs least, and that cost.
    fn cheapest_partner(&self, place: usize) -> (usize, f64);
    /// Adds the later place to the earlier, and moves the last into the place that is freed.
    fn unite(&mut self, kept: usize, gone: usize);
}

/// The cluster of each of the row-major `points`, as the number of one of its members.
pub(crate) fn ward(
    points: &[f64],
    n_cols: usize,
    n_clusters: usize,
    run: &Run,
) -> Result<Vec<usize>> {
    let n_points = points.len() / n_cols;
    if n_cols >= WIDE && n_points <= MAX_TABLED && 16 * n_points * n_points <= run.memory() {
        return agglomerate(Table::new(points, n_cols, run)?, n_clusters, run);
    }
    let features = Features::new(n_cols, points.chunks(n_cols).map(|p| Feature::of_row(p, 1.0)));
    agglomerate((features, run.isa()?), n_clusters, run)
}

fn agglomerate(mut clusters: impl Clusters, n_clusters: usize, run: &Run) -> Result<Vec<usize>> {
    let n_points = clusters.len();
    // By place in `clusters`: one member, and the cost of the costliest union inside.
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
        let (partner, least) = clusters.cheapest_partner(tip);
        // Only rounding could lead back into the chain.
        if least < cost && !chain.iter().any(|&(place, _)| place == partner) {
            chain.push((partner, least));
            continue;
        }
        let before = chain[chain.len() - 2].0;
        chain.truncate(chain.len() - 2);
        let (kept, gone) = (before.min(tip), before.max(tip));
        let (member, height) = members.swap_remove(gone);
        clusters.unite(kept, gone);
        members[kept].1 = members[kept].1.max(height).max(cost);
        unions.push((members[kept], member));
        chain.iter_mut().filter(|link| link.0 == clusters.len()).for_each(|link| link.0 = gone);
    }
    // The costliest unions are undone. Of the others, the later must pass their label down first.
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

impl Clusters for (Features, Isa) {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn cheapest_partner(&self, place: usize) -> (usize, f64) {
        self.0.cheapest_partner(self.1, place)
    }

    fn unite(&mut self, kept: usize, gone: usize) {
        let feature = self.0.swap_remove(gone);
        self.0.change(kept, |kept| kept.add(&feature));
    }
}

/// The cost of every union, kept up to date by the rule of Lance and Williams (1967).
struct Table {
    /// By pair of points; a cluster uses the row and column of its first.
    costs: Vec<f64>,
    n_points: usize,
    /// By place: that point, and the cluster's size.
    places: Vec<(usize, f64)>,
}

impl Table {
    fn new(points: &[f64], n_cols: usize, run: &Run) -> Result<Self> {
        const BLOCK: usize = 96;
        let (rows, n_points, isa) = (Rows::new(points, n_cols), points.len() / n_cols, run.isa()?);
        let (targets, mut costs) =
            (Targets::new(points.to_vec(), n_cols), vec![0.0; n_points.pow(2)]);
        let cycles = costs.len() * (4 + n_cols / 16);
        run.install_for(cycles, || {
            parallel::map(run, cycles, costs.chunks_mut(BLOCK * n_points), |block, costs| {
                targets.distances(isa, &rows, block * BLOCK, costs);
                costs.iter_mut().for_each(|cost: &mut f64| *cost *= *cost / 2.0);
                Ok(())
            })
        })?;
        costs.iter_mut().step_by(n_points + 1).for_each(|own| *own = f64::INFINITY);
        Ok(Self { costs, n_points, places: (0..n_points).map(|point| (point, 1.0)).collect() })
    }
}

impl Clusters for Table {
    fn len(&self) -> usize {
        self.places.len()
    }

    fn cheapest_partner(&self, place: usize) -> (usize, f64) {
        let row = &self.costs[self.places[place].0 * self.n_points..];
        let costs = self.places.iter().map(|&(point, _)| row[point]).enumerate();
        costs.fold((place, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
    }

    fn unite(&mut self, kept: usize, gone: usize) {
        let ((a, a_size), (b, b_size)) = (self.places[kept], self.places.swap_remove(gone));
        let (costs, n) = (&mut self.costs, self.n_points);
        let between = costs[a * n + b];
        for &(other, size) in self.places.iter().filter(|&&(other, _)| other != a) {
            let sum =
                (a_size + size) * costs[a * n + other] + (b_size + size) * costs[b * n + other];
            let cost = (sum - size * between) / (a_size + b_size + size);
            (costs[a * n + other], costs[other * n + a]) = (cost, cost);
        }
        self.places[kept].1 += b_size;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_the_clusters_of_measuring_anew() {
        let points: Vec<f64> = (0..150 * WIDE).map(|cell| ((cell * cell) as f64).sin()).collect();
        for n_clusters in [1, 2, 7, 60] {
            let [tabled, measured] = [usize::MAX, 0].map(|bytes| {
                let labels =
                    ward(&points, WIDE, n_clusters, &Run::new().with_memory(bytes)).unwrap();
                // Each cluster is named by its first member.
                Vec::from_iter(
                    labels.iter().map(|own| labels.iter().position(|label| label == own)),
                )
            });
            assert_eq!(tabled, measured);
        }
    }
}
