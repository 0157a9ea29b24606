//! The Leiden method for modularity (Traag, Waltman and van Eck, 2019).
//!
//! Nodes move between communities, each community is cut into well-connected parts, and the parts
//! become the nodes of a smaller graph. A node joins the part that gains most, where the paper draws
//! one at random.

use std::borrow::Cow;
use std::collections::VecDeque;

use rand::seq::SliceRandom;

use super::{Graph, Link, Tally};
use crate::base::Random;
use crate::neighbors::renumber;
use crate::{Result, Run};

/// Nodes are shuffled in stretches of this many. Near nodes have near numbers, so a stretch's links
/// stay in cache.
const SHUFFLED: usize = 4096;

impl Graph {
    /// Improves the communities that `labels` names, each below the number of nodes. Returns their
    /// number. Each is connected.
    pub fn improve_communities(
        &self,
        labels: &mut [u32],
        resolution: f64,
        random: &mut Random,
        run: &Run,
    ) -> Result<usize> {
        let price = resolution / self.volumes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut graph, mut communities) = (Cow::Borrowed(self), labels.to_vec());
        // Until the end, each label is the node's place in the present graph.
        labels.iter_mut().zip(0..).for_each(|(label, node)| *label = node);
        loop {
            let mut order = Vec::from_iter(0..graph.len() as u32);
            order.chunks_mut(SHUFFLED).for_each(|nodes| nodes.shuffle(random));
            graph.move_nodes(&mut communities, &order, price, run)?;
            renumber(&mut communities, graph.len());
            let mut parts = graph.parts_of(&communities, &order, price);
            let n_parts = renumber(&mut parts, graph.len());
            if n_parts == graph.len() {
                return Ok(n_parts);
            }
            labels.iter_mut().for_each(|label| *label = parts[*label as usize]);
            let mut of_parts = vec![0; n_parts];
            parts
                .iter()
                .zip(&communities)
                .for_each(|(&part, &community)| of_parts[part as usize] = community);
            (graph, communities) = (Cow::Owned(graph.contracted(&parts, n_parts, run)?), of_parts);
        }
    }

    /// The share of the weight that lies inside communities, less what chance would put there.
    pub fn modularity(&self, labels: &[u32], resolution: f64) -> f64 {
        let total = self.volumes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let between = |node: u32| {
            let is_cut = move |link: &&Link| labels[link.0 as usize] != labels[node as usize];
            self.links_of(node).iter().filter(is_cut).map(|link| f64::from(link.1))
        };
        let chance: f64 =
            self.volumes_of(labels).iter().map(|volume| (volume / total).powi(2)).sum();
        1.0 - (0..self.len() as u32).flat_map(between).sum::<f64>() / total - resolution * chance
    }

    fn volumes_of(&self, communities: &[u32]) -> Vec<f64> {
        let mut volumes = vec![0.0; self.len()];
        communities
            .iter()
            .zip(&self.volumes)
            .for_each(|(&community, own)| volumes[community as usize] += own);
        volumes
    }

    /// Moves each node to its best community, and then looks again at the neighbours it left.
    fn move_nodes(
        &self,
        communities: &mut [u32],
        order: &[u32],
        price: f64,
        run: &Run,
    ) -> Result<()> {
        let (mut volumes, mut sizes) = (self.volumes_of(communities), vec![0_u32; self.len()]);
        communities.iter().for_each(|&community| sizes[community as usize] += 1);
        let mut unused = Vec::from_iter(
            (0..self.len() as u32).filter(|&community| sizes[community as usize] == 0),
        );
        let (mut queue, mut is_queued) = (VecDeque::from(order.to_vec()), vec![true; self.len()]);
        let (mut tally, mut turn) = (Tally::default(), 0_u32);
        while let Some(node) = queue.pop_front() {
            turn = turn.wrapping_add(1);
            if turn.is_multiple_of(1 << 12) {
                run.check()?;
            }
            let (own, volume) = (communities[node as usize], self.volumes[node as usize]);
            is_queued[node as usize] = false;
            tally.reset(self.len());
            self.links_of(node)
                .iter()
                .for_each(|&(other, weight)| tally.add(communities[other as usize], weight));
            volumes[own as usize] -= volume;
            let gain =
                |community: u32, weight: f64| weight - price * volume * volumes[community as usize];
            // A move must gain more than rounding could, or two nodes might trade places for ever.
            let mut best = (own, gain(own, tally.sums[own as usize]) + 1e-9 * volume);
            let alone = unused
                .last()
                .filter(|_| sizes[own as usize] > 1)
                .map(|&community| (community, 0.0));
            for other in tally
                .sums()
                .map(|(community, weight)| (community, gain(community, weight)))
                .chain(alone)
            {
                best = if other.1 > best.1 { other } else { best };
            }
            let new = best.0;
            volumes[new as usize] += volume;
            if new == own {
                continue;
            }
            unused.pop_if(|community| *community == new);
            (sizes[own as usize], sizes[new as usize]) =
                (sizes[own as usize] - 1, sizes[new as usize] + 1);
            unused.extend((sizes[own as usize] == 0).then_some(own));
            communities[node as usize] = new;
            for &(other, _) in self.links_of(node) {
                if communities[other as usize] != new
                    && !std::mem::replace(&mut is_queued[other as usize], true)
                {
                    queue.push_back(other);
                }
            }
        }
        Ok(())
    }

    /// Cuts each community into parts. A node that is still alone joins one, if both are well
    /// connected to the rest of the community.
    fn parts_of(&self, communities: &[u32], order: &[u32], price: f64) -> Vec<u32> {
        let inside = |node: u32| {
            let own = communities[node as usize];
            self.links_of(node).iter().filter(move |link| communities[link.0 as usize] == own)
        };
        let (totals, mut volumes) = (self.volumes_of(communities), self.volumes.clone());
        let mut parts = Vec::from_iter(0..self.len() as u32);
        // The weight from each part to the rest of its community.
        let mut outward = Vec::from_iter(
            parts.iter().map(|&node| inside(node).map(|link| f64::from(link.1)).sum::<f64>()),
        );
        let (mut is_alone, mut tally) = (vec![true; self.len()], Tally::default());
        for &node in order {
            let (at, total) = (node as usize, totals[communities[node as usize] as usize]);
            let is_well_connected =
                |part: usize| outward[part] >= price * volumes[part] * (total - volumes[part]);
            if !is_alone[at] || !is_well_connected(at) {
                continue;
            }
            tally.reset(self.len());
            inside(node).for_each(|&(other, weight)| tally.add(parts[other as usize], weight));
            let gain = |&(part, weight): &(u32, f64)| {
                weight - price * volumes[at] * volumes[part as usize]
            };
            let open =
                tally.sums().filter(|one| gain(one) >= 0.0 && is_well_connected(one.0 as usize));
            if let Some((part, weight)) = open.max_by(|a, b| gain(a).total_cmp(&gain(b))) {
                (parts[at], is_alone[at], is_alone[part as usize]) = (part, false, false);
                outward[part as usize] += outward[at] - 2.0 * weight;
                volumes[part as usize] += volumes[at];
            }
        }
        parts
    }
}
