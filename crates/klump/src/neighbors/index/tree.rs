//! The index for few columns: a tree that halves space along the Z-shaped curve.

use std::ops::Range;

use klump_kernels::Rows;
use klump_kernels::near::{BoxTree, LEAF, NO_NODE, Node, Walk};

use super::order::Sorted;
use super::{Pass, Visitor};
use crate::base::parallel;
use crate::{Result, Run};

/// From this depth nodes are halved by count, which bounds the depth on any data.
const MAX_SPATIAL_DEPTH: usize = 96;
/// The queries in one task.
const TASK: usize = 2048;

pub(super) fn build(rows: Rows, sorted: &Sorted, run: &Run) -> Result<BoxTree> {
    let cycles = 20 * sorted.rows.len();
    let columns = parallel::map(run, cycles, 0..rows.n_cols(), |_, col| {
        let mut column = Vec::with_capacity(sorted.rows.len() + LEAF);
        rows.select(&sorted.rows).append_column(col, &mut column);
        Ok(column)
    })?;
    Ok(BoxTree::new(nodes(&sorted.likeness), columns))
}

fn nodes(likeness: &[u16]) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(likeness.len() / 8);
    split(0..likeness.len(), (NO_NODE, 0), likeness, &mut nodes);
    nodes
}

fn split(
    points: Range<usize>,
    (parent, depth): (u32, usize),
    likeness: &[u16],
    nodes: &mut Vec<Node>,
) {
    let at = nodes.len();
    nodes.push(Node { parent, ..Node::single(points.clone()) });
    if points.len() <= LEAF {
        return;
    }
    let inside = &likeness[points.start + 1..points.end];
    let least = inside.iter().fold(u16::MAX, |least, &likeness| least.min(likeness));
    let place = inside.iter().position(|&likeness| likeness == least);
    let place = place.filter(|_| least != super::order::EQUAL && depth < MAX_SPATIAL_DEPTH);
    let middle = points.start + 1 + place.unwrap_or(inside.len() / 2);
    split(points.start..middle, (at as u32, depth + 1), likeness, nodes);
    nodes[at].second_child = nodes.len() as u32;
    split(middle..points.end, (at as u32, depth + 1), likeness, nodes);
}

/// Queries that share a leaf walk together: of this tree if they are its points, else of their own.
pub(super) fn search<V: Visitor>(tree: &BoxTree, pass: &Pass, visitor: &V) -> Result<()> {
    let (rows, run) = (pass.ruler.dense_queries(), pass.run);
    let sorted = (!pass.are_own()).then(|| Sorted::new(pass.ruler.queries, pass.ids.to_vec(), run));
    let (sorted, own_nodes) = match sorted.transpose()? {
        Some(Sorted { rows, likeness }) => (Some(rows), nodes(&likeness)),
        None => (None, Vec::new()),
    };
    let mut blocks: Vec<&[u32]> = Vec::new();
    if let Some(ids) = &sorted {
        blocks
            .extend(own_nodes.iter().filter(|node| node.is_leaf()).map(|leaf| &ids[leaf.points()]));
    } else {
        let (mut rest, mut nodes) = (pass.ids, tree.nodes());
        while let Some(&first) = rest.first() {
            // Mostly the next leaf, which a few steps find sooner than a bisection.
            let after = |node: &Node| node.start > first;
            let next = nodes.iter().take(8).position(after);
            nodes =
                &nodes[next.unwrap_or_else(|| nodes.partition_point(|node| !after(node))) - 1..];
            let len = rest.iter().take_while(|&&id| id < nodes[0].end).count();
            blocks.extend(rest.split_off(..len));
        }
    }

    pass.share(blocks.chunks(TASK / LEAF), 300, |blocks| {
        let (mut walk, mut states) = (Box::<Walk>::default(), <[V::State; LEAF]>::default());
        for ids in blocks {
            for (at, &id) in ids.iter().enumerate() {
                match pass.are_own() {
                    true => walk.set(at, tree.point(id), pass.tag(id)),
                    false => walk.set(
                        at,
                        (0..rows.n_cols()).map(|col| rows.cell(id as usize, col)),
                        pass.tag(id),
                    ),
                }
                walk.reach[at] = visitor.begin(id, &mut states[at]);
            }
            walk.start(ids.len());
            while let Some((first, queries)) = walk.next_leaf(pass.ruler.isa, tree, pass.tags) {
                for at in set_bits(queries) {
                    let (squares, mut reach) = (&walk.squares[at], walk.reach[at]);
                    for point in set_bits(walk.hits[at]) {
                        if squares[point] <= reach {
                            let pair =
                                pass.ruler.exact(ids[at], first + point as u32, squares[point]);
                            reach = visitor.visit(&mut states[at], pair);
                        }
                        if reach < 0.0 {
                            break;
                        }
                    }
                    walk.reach[at] = reach;
                }
            }
            ids.iter()
                .zip(&mut states)
                .for_each(|(&id, state)| visitor.end(id, state, &pass.ruler));
            run.check()?;
        }
        Ok(())
    })
}

#[inline]
fn set_bits(bits: u32) -> impl Iterator<Item = usize> {
    klump_kernels::set_bits(bits.into()).map(|place| place % LEAF)
}
