//! A tree of bounding boxes, which up to [`LEAF`] queries walk together.
//!
//! Each distance has the bits of [`squared_distance`](crate::squared_distance). The distance to a
//! box is summed in the same order, and rounding is monotone, so it is never too high.

use fearless_simd::{f64x8, prelude::*, u32x16};

use super::{ABSENT, Node, Tags};
use crate::Isa;
use crate::lanes::{LANES, set_bits};
use crate::rows::WIDE;

/// The most points in a leaf, and the most queries in a walk.
pub const LEAF: usize = 32;
/// With more columns, boxes rule out too little.
pub const MAX_TREE_COLS: usize = 6;

/// Points in the order of the leaves.
#[derive(Clone, Debug)]
pub struct BoxTree {
    nodes: Vec<Node>,
    /// By node and column: the least and the greatest value.
    boxes: Vec<[f64; 2]>,
    /// With room for a whole leaf after the last point.
    columns: Vec<Vec<f64>>,
}

impl BoxTree {
    /// The tree of these nodes, whose leaves hold from one to [`LEAF`] points.
    pub fn new(nodes: Vec<Node>, mut columns: Vec<Vec<f64>>) -> Self {
        let n_cols = columns.len();
        let mut boxes = vec![[0.0; 2]; nodes.len() * n_cols];
        let join = |[a, b]: [f64; 2], [c, d]: [f64; 2]| {
            [if c < a { c } else { a }, if d > b { d } else { b }]
        };
        for (at, node) in nodes.iter().enumerate().rev() {
            for (col, column) in columns.iter().enumerate() {
                boxes[at * n_cols + col] = if node.is_leaf() {
                    let values = column[node.points()].iter().map(|&value| [value; 2]);
                    values.fold([f64::INFINITY, f64::NEG_INFINITY], join)
                } else {
                    let of = |child: usize| boxes[child * n_cols + col];
                    join(of(at + 1), of(node.second_child as usize))
                };
            }
        }
        columns.iter_mut().for_each(|column| column.extend([0.0; LEAF]));
        Self { nodes, boxes, columns }
    }

    /// The nodes, in preorder.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The values of one point.
    #[inline]
    pub fn point(&self, point: u32) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |column| column[point as usize])
    }

    #[inline(always)]
    fn box_of(&self, node: u32) -> &[[f64; 2]] {
        &self.boxes[node as usize * self.columns.len()..][..self.columns.len()]
    }
}

/// Some queries on their way through a tree, nearer leaves first.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub struct Walk {
    /// By query, for the last leaf: the squared distance to each point.
    pub squares: [[f64; LEAF]; LEAF],
    /// By query: the squared distance beyond which it needs no point. It may only fall.
    pub reach: [f64; LEAF],
    /// By query, for the last leaf: a bit for each point within its reach.
    pub hits: [u32; LEAF],
    tags: [u32; LEAF],
    columns: [[f64; LEAF]; MAX_TREE_COLS],
    /// Nodes to visit, each with a bit for the queries that reached its parent.
    stack: Vec<(u32, u32)>,
}

impl Walk {
    /// Sets the values and the tag of one query.
    #[inline]
    pub fn set(&mut self, query: usize, values: impl Iterator<Item = f64>, tag: u32) {
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column[query] = value);
        self.tags[query] = tag;
    }

    /// Starts the first `n_queries` at the root.
    pub fn start(&mut self, n_queries: usize) {
        self.stack.clear();
        self.stack.push((0, ((1_u64 << n_queries) - 1) as u32));
    }

    /// Goes on to the next leaf with any hits, and returns its first point and a bit for each query
    /// that has some.
    pub fn next_leaf(
        &mut self,
        isa: Isa,
        tree: &BoxTree,
        tags: Option<&Tags>,
    ) -> Option<(u32, u32)> {
        dispatch!(isa, simd => {
            let mut searching = 0;
            for (at, reach) in self.reach.as_chunks::<WIDE>().0.iter().enumerate() {
                searching |= (f64x8::load_array_ref(simd, reach).simd_ge(0.0).to_bitmask() as u32) << (at * WIDE);
            }
            while let Some((at, mut queries)) = self.stack.pop() {
                queries &= searching;
                if let Some(tags) = tags {
                    let tag = tags.nodes[at as usize];
                    queries &= if tag == ABSENT { 0 } else { other_than(simd, &self.tags, tag) };
                }
                if queries != 0 {
                    queries &= self.reaching(simd, tree.box_of(at));
                }
                let node = tree.nodes[at as usize];
                if queries == 0 {
                    continue;
                } else if !node.is_leaf() {
                    let (query, mut children) = (queries.trailing_zeros() as usize, [at + 1, node.second_child]);
                    let is_first_nearer = self.gap(query, tree.box_of(children[0])) < self.gap(query, tree.box_of(children[1]));
                    children = if is_first_nearer { [children[1], children[0]] } else { children };
                    self.stack.extend_from_slice(&[(children[0], queries), (children[1], queries)]);
                } else if let found @ 1.. = self.measure(simd, tree, node, queries, tags) {
                    return Some((node.start, found));
                }
            }
            None
        })
    }

    /// A bit for each query that has the box within its reach.
    #[inline(always)]
    fn reaching<S: Simd>(&self, simd: S, sides: &[[f64; 2]]) -> u32 {
        let mut sums = [f64x8::splat(simd, 0.0); LEAF / WIDE];
        for (column, &[low, high]) in self.columns.iter().zip(sides) {
            for (sum, values) in sums.iter_mut().zip(column.as_chunks::<WIDE>().0) {
                let values = f64x8::load_array_ref(simd, values);
                let gap = values - values.max(low).min(high);
                *sum += gap * gap;
            }
        }
        let mut bits = 0;
        for (at, (sum, reach)) in sums.iter().zip(self.reach.as_chunks::<WIDE>().0).enumerate() {
            bits |= (sum.simd_le(*reach).to_bitmask() as u32) << (at * WIDE);
        }
        bits
    }

    /// The squared distance from one query to a box.
    #[inline(always)]
    fn gap(&self, query: usize, sides: &[[f64; 2]]) -> f64 {
        let mut sum = 0.0;
        for (column, &[low, high]) in self.columns.iter().zip(sides) {
            let value = column[query % LEAF];
            let above = if value < low { low } else { value };
            let gap = value - if above > high { high } else { above };
            sum += gap * gap;
        }
        sum
    }

    /// Measures these queries against a leaf, and returns those with hits.
    #[inline(always)]
    fn measure<S: Simd>(
        &mut self,
        simd: S,
        tree: &BoxTree,
        leaf: Node,
        queries: u32,
        tags: Option<&Tags>,
    ) -> u32 {
        let start = leaf.start as usize;
        let mut present = ((1_u64 << leaf.points().len()) - 1) as u32;
        let tags = tags.and_then(|tags| tags.points[start..].first_chunk());
        if let Some(tags) = tags {
            present &= other_than(simd, tags, ABSENT);
        }
        let mut found = 0;
        for query in set_bits(queries.into()) {
            let query = query % LEAF;
            let mut sums = [f64x8::splat(simd, 0.0); LEAF / WIDE];
            for (own, column) in self.columns.iter().zip(&tree.columns) {
                let values = column[start..start + LEAF].as_chunks::<WIDE>().0;
                for (sum, values) in sums.iter_mut().zip(values) {
                    let gap = f64x8::load_array_ref(simd, values) - own[query];
                    *sum += gap * gap;
                }
            }
            let mut hits = 0;
            let squares = self.squares[query].as_chunks_mut::<WIDE>().0;
            for (at, (sum, squares)) in sums.iter().zip(squares).enumerate() {
                sum.store_array(squares);
                hits |= (sum.simd_le(self.reach[query]).to_bitmask() as u32) << (at * WIDE);
            }
            if let Some(tags) = tags {
                hits &= other_than(simd, tags, self.tags[query]);
            }
            self.hits[query] = hits & present;
            found |= u32::from(hits & present != 0) << query;
        }
        found
    }
}

/// A bit for each of `tags` that is not `tag`.
#[inline(always)]
pub(super) fn other_than<S: Simd>(simd: S, tags: &[u32; LEAF], tag: u32) -> u32 {
    let halves = tags.as_chunks::<LANES>().0;
    let low = u32x16::load_array_ref(simd, &halves[0]).simd_ne(tag).to_bitmask();
    let high = u32x16::load_array_ref(simd, &halves[1]).simd_ne(tag).to_bitmask();
    (low | high << LANES) as u32
}
