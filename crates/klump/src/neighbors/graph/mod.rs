//! Undirected graphs of points, with weights on their links.

mod communities;
mod spectrum;
mod triangles;

use super::{
    ByDistance, Groups, Lists, Neighbor, NeighborMetric, Queries, Search, UnionFind, renumber,
};
use crate::base::memory::check_memory;
use crate::base::parallel;
use crate::{Result, Run};

/// The nodes in one task.
const TASK: usize = 1024;

/// The node at the other end, and the weight.
pub(crate) type Link = (u32, f32);

#[derive(Clone)]
pub(crate) struct Graph {
    offsets: Vec<usize>,
    /// Each is listed at both its ends, and none leads back to its own node.
    links: Vec<Link>,
    /// The summed weight of each node's links, with those inside it if it stands for several.
    pub volumes: Vec<f64>,
}

impl Search<'_> {
    /// Up to `count` other points nearest to each, which an approximate search may now and then miss.
    pub fn neighbor_lists(&self, count: usize, is_exact: bool) -> Result<Lists> {
        let count = count.min(self.n_points().saturating_sub(1)).max(1);
        let what = format_args!("{count} neighbours for each of {} rows", self.n_points());
        let bytes = 48.0 * count as f64 * self.n_points() as f64;
        // The small budget of a fit in passes should not stop the lists of its sample.
        if bytes > 1e8 {
            check_memory(what, bytes, "ask for fewer", self.run)?;
        }
        let (lists, all) = (Lists::new(self.n_points(), count), self.all_points());
        let queries = if is_exact {
            Queries::points(&all)
        } else {
            self.approximate(Queries::points(&all), count + 1)?
        };
        let take = |point, best: &[Neighbor]| {
            lists.set(point, best.iter().copied().filter(|one| one.point != point))
        };
        self.best(queries, count + 1, &ByDistance::new(take))?;
        Ok(lists)
    }
}

impl Graph {
    /// `fill` appends the links of a node, in which each must also be found from its other end.
    pub fn new(
        n_nodes: usize,
        cycles: usize,
        run: &Run,
        fill: impl Fn(u32, &mut Vec<Link>) + Sync,
    ) -> Result<Self> {
        let len = (n_nodes / 16).clamp(1, TASK);
        let parts = parallel::map(run, cycles, (0..n_nodes).step_by(len), |_, first| {
            let (mut links, mut nodes) = (Vec::new(), Vec::new());
            for node in first..n_nodes.min(first + len) {
                let start = links.len();
                fill(node as u32, &mut links);
                nodes.push((
                    links.len() - start,
                    links[start..].iter().map(|link| f64::from(link.1)).sum(),
                ));
            }
            Ok((links, nodes))
        })?;
        let links = Vec::with_capacity(parts.iter().map(|(links, _)| links.len()).sum());
        let mut graph = Self { offsets: vec![0], links, volumes: Vec::new() };
        for (links, nodes) in parts {
            for (len, volume) in nodes {
                graph.offsets.push(graph.offsets[graph.len()] + len);
                graph.volumes.push(volume);
            }
            graph.links.extend(links);
        }
        Ok(graph)
    }

    /// Makes one-way links mutual. `join` gives the weight from those of the two directions, of
    /// which one may be zero.
    pub fn symmetrized(&self, join: impl Fn(f32, f32) -> f32 + Sync, run: &Run) -> Result<Self> {
        let targets = Vec::from_iter(self.links.iter().map(|link| link.0));
        let sources =
            (0..self.len() as u32).flat_map(|node| self.links_of(node).iter().map(move |_| node));
        let (incoming, sources) = (Groups::new(&targets, self.len()), Vec::from_iter(sources));
        Self::new(self.len(), 40 * targets.len(), run, |node, links| {
            let start = links.len();
            links.extend(self.links_of(node));
            links[start..].sort_unstable_by_key(|link| link.0);
            let (mut own, end) = (start, links.len());
            for &at in incoming.of(node) {
                let (source, weight) = (sources[at as usize], self.links[at as usize].1);
                while own < end && links[own].0 < source {
                    links[own].1 = join(links[own].1, 0.0);
                    own += 1;
                }
                if own < end && links[own].0 == source {
                    links[own].1 = join(links[own].1, weight);
                    own += 1;
                } else {
                    links.push((source, join(0.0, weight)));
                }
            }
            links[own..end].iter_mut().for_each(|link| link.1 = join(link.1, 0.0));
        })
    }

    /// A link weighs one where two points list each other, and a half where only one does.
    pub fn of_neighbors(lists: &Lists, run: &Run) -> Result<Self> {
        let one_way = Self::new(lists.len(), 50 * lists.len(), run, |node, links| {
            links.extend(lists.of(node).map(|one| (one.point, 1.0)));
        })?;
        one_way.symmetrized(|a, b| (a + b) / 2.0, run)
    }

    /// The graph of UMAP (McInnes, Healy and Melville, 2018). Weights fall off from each point's
    /// nearest neighbour, at a rate that suits its own surroundings.
    pub fn fuzzy(lists: &Lists, metric: NeighborMetric, run: &Run) -> Result<Self> {
        Self::fuzzy_one_way(lists, metric, run)?.symmetrized(|a, b| a + b - a * b, run)
    }

    /// Its links from each list alone, which may lead to the points of another set.
    pub fn fuzzy_one_way(lists: &Lists, metric: NeighborMetric, run: &Run) -> Result<Self> {
        Self::new(lists.len(), 2000 * lists.len(), run, |node, links| {
            let (start, distances) =
                (links.len(), lists.of(node).map(|one| (one.point, metric.restore(one.cost))));
            let (nearest, farthest) =
                distances.clone().fold((f64::MAX, 0.0), |(least, _), (_, d)| (d.min(least), d));
            let span = (farthest - nearest).max(f64::MIN_POSITIVE);
            links.extend(
                distances.map(|(point, distance)| (point, ((distance - nearest) / span) as f32)),
            );
            let rate = decay_rate(&links[start..]);
            links[start..].iter_mut().for_each(|link| link.1 = (-rate * link.1).exp());
        })
    }

    pub fn len(&self) -> usize {
        self.volumes.len()
    }

    #[inline]
    pub fn links_of(&self, node: u32) -> &[Link] {
        &self.links[self.offsets[node as usize]..self.offsets[node as usize + 1]]
    }

    /// Over the nodes, the share of each one's volume that its links carry. For a
    /// [`contracted`](Self::contracted) graph, that is Shi and Malik's measure of the groups.
    pub fn normalized_cut(&self) -> f64 {
        let leaving =
            |node: u32| self.links_of(node).iter().map(|link| f64::from(link.1)).sum::<f64>();
        (0..).zip(&self.volumes).map(|(node, volume)| leaving(node) / volume).sum()
    }

    /// The connected part of each node, and their number.
    pub fn components(&self) -> (Vec<u32>, usize) {
        let mut sets = UnionFind::new(self.len());
        for node in 0..self.len() as u32 {
            self.links_of(node)
                .iter()
                .filter(|link| link.0 < node)
                .for_each(|link| _ = sets.join(node, link.0));
        }
        let mut parts = sets.roots();
        let n_parts = renumber(&mut parts, self.len());
        (parts, n_parts)
    }

    /// The graph whose nodes are these groups of nodes.
    pub fn contracted(&self, group_of: &[u32], n_groups: usize, run: &Run) -> Result<Self> {
        let groups = Groups::new(group_of, n_groups);
        let graph = Self::new(n_groups, 6 * self.links.len(), run, |group, links| {
            TALLY.with_borrow_mut(|tally| {
                tally.reset(n_groups);
                for &(other, weight) in
                    groups.of(group).iter().flat_map(|&node| self.links_of(node))
                {
                    tally.add(group_of[other as usize], weight);
                }
                links.extend(
                    tally
                        .sums()
                        .filter(|&(other, _)| other != group)
                        .map(|(other, sum)| (other, sum as f32)),
                );
            })
        })?;
        let mut volumes = vec![0.0; n_groups];
        group_of
            .iter()
            .zip(&self.volumes)
            .for_each(|(&group, volume)| volumes[group as usize] += volume);
        Ok(Self { volumes, ..graph })
    }
}

/// The rate at which weights of these gaps, from zero to one, sum to the logarithm of their number.
fn decay_rate(gaps: &[Link]) -> f32 {
    /// Ties with the nearest can exceed the sum by themselves. The others then keep a little weight.
    const STEEPEST: f32 = 20.0;
    let (wanted, mut rate) = (((gaps.len() + 1) as f32).log2(), 0.0);
    // Newton's steps on the logarithm of the sum, which is convex, rise to the answer.
    for _ in 0..5 {
        let terms = gaps.iter().map(|&(_, gap)| ((-rate * gap).exp(), gap));
        let (sum, slope) =
            terms.fold((0.0, 0.0), |(sum, slope), (term, gap)| (sum + term, slope + term * gap));
        if slope > 0.0 {
            rate = (rate + (sum / wanted).ln() * sum / slope).clamp(0.0, STEEPEST);
        }
    }
    rate
}

thread_local!(static TALLY: std::cell::RefCell<Tally> = Default::default());

/// Sums of weights by group, in the order in which the groups first come.
#[derive(Default)]
struct Tally {
    sums: Vec<f64>,
    /// The first `len` are in use.
    groups: Vec<u32>,
    len: usize,
}

impl Tally {
    #[inline]
    fn reset(&mut self, n_groups: usize) {
        self.groups[..self.len].iter().for_each(|&group| self.sums[group as usize] = 0.0);
        self.len = 0;
        if self.sums.len() < n_groups {
            self.sums.resize(n_groups, 0.0);
            self.groups.resize(n_groups + 1, 0);
        }
    }

    /// The weight must be above zero.
    #[inline]
    fn add(&mut self, group: u32, weight: f32) {
        // Without a branch, which could not be predicted.
        let sum = &mut self.sums[group as usize];
        self.groups[self.len] = group;
        self.len += usize::from(*sum == 0.0);
        *sum += f64::from(weight);
    }

    #[inline]
    fn sums(&self) -> impl Iterator<Item = (u32, f64)> {
        self.groups[..self.len].iter().map(|&group| (group, self.sums[group as usize]))
    }
}
