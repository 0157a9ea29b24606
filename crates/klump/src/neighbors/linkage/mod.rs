//! Agglomeration by a chain of nearest neighbours (Murtagh, 1983).
//!
//! Two clusters that are each other's nearest can merge at once, since under these linkages no
//! union is nearer to a third cluster than both its parts were.

mod means;
mod table;

pub(crate) use means::{MeanLinkage, by_means};
pub(crate) use table::{TableLinkage, by_table};

use super::{Edge, Neighbor};
use crate::{Result, Run};

/// The clusters so far. Each has the number of one of its points.
trait Clusters {
    /// The nearest other cluster, and `favorite` on a tie. `None` if only a refresh can tell.
    fn nearest(&mut self, cluster: u32, favorite: Option<Neighbor>) -> Option<Neighbor>;

    fn merge(&mut self, kept: u32, gone: u32, cost: f64);

    /// Finds the nearest of some ascending clusters anew, among those that are `alive`.
    fn refresh(&mut self, _unsure: &[u32], _alive: &[u32]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Free,
    InChain,
    /// Its chain leads to a cluster whose nearest is not known.
    Waiting,
    Gone,
}

/// The merges with their costs, each after those that made its parts and no cheaper than them.
fn agglomerate(clusters: &mut impl Clusters, n_points: usize, run: &Run) -> Result<Vec<Edge>> {
    let mut alive = Vec::from_iter(0..n_points as u32);
    let (mut status, mut heights) = (vec![Status::Free; n_points], vec![0.0; n_points]);
    let (mut edges, mut unsure) = (Vec::with_capacity(n_points), alive.clone());
    // Each link is a cluster, and the cost of its union with the link before.
    let mut chain: Vec<Neighbor> = Vec::new();
    while alive.len() > 1 {
        run.report("merging", edges.len(), n_points - 1, None);
        clusters.refresh(&unsure, &alive)?;
        unsure.clear();
        for &start in &alive {
            while (status[start as usize] == Status::Free || !chain.is_empty())
                && edges.len() + 1 < n_points
            {
                if chain.is_empty() {
                    chain.push(Neighbor { point: start, ..Neighbor::NONE });
                }
                let tip = chain[chain.len() - 1];
                status[tip.point as usize] = Status::InChain;
                let before =
                    chain.len().checked_sub(2).map(|at| Neighbor { point: chain[at].point, ..tip });
                let next = clusters.nearest(tip.point, before);
                match (next.map(|next| (next, status[next.point as usize])), before) {
                    (Some((next, Status::Free)), _) => chain.push(next),
                    // Only rounding could lead further back into the chain.
                    (Some((_, Status::InChain)), Some(before)) => {
                        let (a, b) = (tip.point.min(before.point), tip.point.max(before.point));
                        chain.truncate(chain.len() - 2);
                        clusters.merge(a, b, tip.cost);
                        (status[a as usize], status[b as usize]) = (Status::Free, Status::Gone);
                        let height = tip.cost.max(heights[a as usize]).max(heights[b as usize]);
                        heights[a as usize] = height;
                        edges.push(Edge { height, a, b });
                        if edges.len().is_multiple_of(64) {
                            run.check()?;
                        }
                    }
                    _ => {
                        unsure.extend(next.is_none().then_some(tip.point));
                        chain
                            .drain(..)
                            .for_each(|link| status[link.point as usize] = Status::Waiting);
                    }
                }
            }
        }
        alive.retain(|&cluster| status[cluster as usize] != Status::Gone);
        alive.iter().for_each(|&cluster| status[cluster as usize] = Status::Free);
        unsure.sort_unstable();
    }
    Ok(edges)
}
