//! Places the nodes of a graph so that linked ones lie together.
//!
//! It lowers the loss of UMAP (McInnes, Healy and Melville, 2018) by other steps than the paper's.
//! In an epoch each node moves against the places that the last epoch left, so threads cannot change
//! the result. And every link pulls by its weight, where the paper draws links by theirs.

use std::cmp::Reverse;

use klump_kernels::LANES;
use klump_kernels::near::{Forces, Lanes, LinkLanes, Similarity};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use crate::base::{Random, parallel};
use crate::neighbors::graph::Graph;
use crate::{Result, Run};

/// The nodes that are sorted by their number of links. Within a batch those should be alike, and
/// nodes that are numbered alike should stay close in memory.
const WINDOW: usize = 2048;
/// The most batches in one task.
const TASK: usize = 64;
/// Roughly the cycles that one link of a batch takes, with its negative samples.
const LINK_CYCLES: usize = 100;

/// How nodes are moved. [`UMAP::layout`](super::UMAP::layout) makes one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub n_axes: usize,
    pub n_epochs: usize,
    pub similarity: Similarity,
    pub learning_rate: f32,
    pub negative_sample_rate: f32,
    pub repulsion_strength: f32,
}

/// Up to sixteen nodes that move together.
struct Batch {
    links: Vec<LinkLanes>,
    /// The summed weight of each node's links.
    volumes: Lanes,
}

impl Batch {
    /// `link` gives the place and the weight that a link of the graph has here.
    fn new(graph: &Graph, nodes: &[u32], link: impl Fn(u32, f32) -> (u32, f32)) -> Self {
        let most = nodes.iter().map(|&node| graph.links_of(node).len()).max().unwrap_or(0);
        let (mut links, mut volumes) = (vec![LinkLanes::default(); most], [0.0; LANES]);
        for (lane, &node) in nodes.iter().enumerate() {
            for (lanes, &(other, weight)) in links.iter_mut().zip(graph.links_of(node)) {
                (lanes.nodes[lane], lanes.weights[lane]) = link(other, weight);
            }
            volumes[lane] = graph.volumes[node as usize] as f32;
        }
        Self { links, volumes }
    }

    /// After long steps a node ends nearest to its last links. In the graph's order, that would make
    /// all nodes drift the same way and tear the map.
    fn shuffled(mut self, random: &mut Random) -> Self {
        let mut links = Vec::new();
        for lane in 0..LANES {
            links.extend(self.links.iter().map(|lanes| (lanes.nodes[lane], lanes.weights[lane])));
            links.shuffle(random);
            for (lanes, link) in self.links.iter_mut().zip(links.drain(..)) {
                (lanes.nodes[lane], lanes.weights[lane]) = link;
            }
        }
        self
    }
}

impl Layout {
    /// Moves the nodes of `graph`, whose weights are at most one. `places` has a row for each.
    pub fn arrange(&self, graph: &Graph, places: &mut [f32], run: &Run) -> Result<()> {
        let (isa, n_nodes, n_axes) = (run.isa()?, graph.len(), self.n_axes);
        if n_nodes < 2 {
            return Ok(());
        }
        let (mut order, mut ranks) = (Vec::from_iter(0..n_nodes as u32), vec![0; n_nodes]);
        for nodes in order.chunks_mut(WINDOW) {
            nodes.sort_by_key(|&node| Reverse(graph.links_of(node).len()));
        }
        (0..).zip(&order).for_each(|(rank, &node)| ranks[node as usize] = rank);
        let batches = parallel::map(run, 100 * n_nodes, order.chunks(LANES), |at, nodes| {
            // A link is listed at both its ends, and each listing pulls both.
            let link = |other, weight| (ranks[other as usize], 2.0 * weight);
            Ok(Batch::new(graph, nodes, link).shuffled(&mut run.random(1 << 63 | at as u64)))
        })?;
        let cycles = LINK_CYCLES * batches.iter().map(|batch| batch.links.len()).sum::<usize>();
        let len = (batches.len() / 8).clamp(1, TASK);
        let mut moving = in_lanes(places, &order, n_axes);
        // Each axis goes on with its first nodes, so that a run can start at any node.
        let stride = n_nodes.next_multiple_of(LANES) + LANES;
        let mut last = vec![0.0; stride * n_axes];

        for epoch in 0..self.n_epochs {
            if epoch % 10 == 0 {
                run.report("laying out", epoch, self.n_epochs, None);
            }
            for (axis, last) in last.chunks_mut(stride).enumerate() {
                let lanes = moving.iter().skip(axis).step_by(n_axes);
                last.as_chunks_mut().0.iter_mut().zip(lanes).for_each(|(to, from)| *to = *from);
                (n_nodes..stride).for_each(|at| last[at] = last[at - n_nodes]);
            }
            let tasks = batches.chunks(len).zip(moving.chunks_mut(len * n_axes));
            parallel::map(run, cycles, tasks, |task, (batches, moving)| {
                let mut random = run.random(((epoch as u64 + 1) << 32) + task as u64);
                let mut negatives = Vec::new();
                let firsts = (task * len * LANES..).step_by(LANES);
                for ((first, batch), own) in firsts.zip(batches).zip(moving.chunks_mut(n_axes)) {
                    // All lanes take as many samples, and weigh them by how many they are due.
                    let due = batch.volumes.map(|volume| self.negative_sample_rate * volume);
                    let count =
                        (due.iter().sum::<f32>() / LANES.min(n_nodes - first) as f32).ceil();
                    negatives.clear();
                    negatives.extend((0..count as usize).map(|_| {
                        let step = (u64::from(random.next_u32()) * (n_nodes as u64 - 1)) >> 32;
                        let other = first + 1 + step as usize;
                        (if other < n_nodes { other } else { other - n_nodes }) as u32
                    }));
                    let repulsion = due.map(|due| self.repulsion_strength * due / count.max(1.0));
                    let forces = Forces { repulsion, ..self.pulls(epoch, &last, batch) };
                    // Each epoch ends at another link.
                    let n_links = batch.links.len().max(1);
                    let cut = random.random_range(0..n_links as u32) as usize;
                    let (head, tail) = batch.links.split_at(cut);
                    let (few, rest) = negatives.split_at(cut * negatives.len() / n_links);
                    Forces { links: tail, negatives: rest, ..forces }.apply(isa, own);
                    Forces { links: head, negatives: few, ..forces }.apply(isa, own);
                }
                Ok(())
            })?;
        }
        from_lanes(&moving, &order, n_axes, places);
        Ok(())
    }

    /// Moves the nodes of `graph` towards the rows of `fixed` that their links lead to. Nothing
    /// repels them, so each ends where it would without the others.
    pub fn attach(
        &self,
        graph: &Graph,
        fixed: &[f32],
        places: &mut [f32],
        run: &Run,
    ) -> Result<()> {
        let (isa, n_axes) = (run.isa()?, self.n_axes);
        let axis = |axis| fixed.iter().skip(axis).step_by(n_axes).copied();
        let (fixed, nodes) =
            (Vec::from_iter((0..n_axes).flat_map(axis)), Vec::from_iter(0..graph.len() as u32));
        let mut moving = in_lanes(places, &nodes, n_axes);
        let cycles = LINK_CYCLES * self.n_epochs * nodes.len();
        parallel::map(
            run,
            cycles,
            nodes.chunks(LANES).zip(moving.chunks_mut(n_axes)),
            |_, (nodes, own)| {
                let batch = Batch::new(graph, nodes, |other, weight| (other, weight));
                (0..self.n_epochs)
                    .for_each(|epoch| self.pulls(epoch, &fixed, &batch).apply(isa, own));
                Ok(())
            },
        )?;
        from_lanes(&moving, &nodes, n_axes, places);
        Ok(())
    }

    fn pulls<'a>(&self, epoch: usize, places: &'a [f32], batch: &'a Batch) -> Forces<'a> {
        let left = 1.0 - epoch as f32 / self.n_epochs as f32;
        let (similarity, rate) = (self.similarity, self.learning_rate * left);
        Forces {
            similarity,
            rate,
            places,
            links: &batch.links,
            negatives: &[],
            repulsion: [0.0; LANES],
        }
    }
}

/// The rows of `nodes`, by batch and axis.
fn in_lanes(places: &[f32], nodes: &[u32], n_axes: usize) -> Vec<Lanes> {
    let mut lanes = vec![[0.0; LANES]; nodes.len().div_ceil(LANES) * n_axes];
    for (at, &node) in nodes.iter().enumerate() {
        let row = &places[node as usize * n_axes..][..n_axes];
        lanes[at / LANES * n_axes..]
            .iter_mut()
            .zip(row)
            .for_each(|(axis, x)| axis[at % LANES] = *x);
    }
    lanes
}

fn from_lanes(lanes: &[Lanes], nodes: &[u32], n_axes: usize, places: &mut [f32]) {
    for (at, &node) in nodes.iter().enumerate() {
        let row = &mut places[node as usize * n_axes..][..n_axes];
        lanes[at / LANES * n_axes..].iter().zip(row).for_each(|(axis, x)| *x = axis[at % LANES]);
    }
}
