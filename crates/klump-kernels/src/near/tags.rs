//! Which points a query ignores.

use std::ops::Range;

/// The tag of a point that every query ignores, and of a query that ignores no others.
pub const ABSENT: u32 = u32::MAX;
/// The tag of a node whose points differ.
const MIXED: u32 = u32::MAX - 1;
/// The parent of a root, and the second child of a leaf.
pub const NO_NODE: u32 = u32::MAX;

/// Consecutive points. Nodes are listed in preorder, so that the first child follows its parent.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Node {
    pub start: u32,
    pub end: u32,
    pub parent: u32,
    pub second_child: u32,
}

impl Node {
    /// A node that has neither parent nor children.
    pub fn single(points: Range<usize>) -> Self {
        let (start, end) = (points.start as u32, points.end as u32);
        Self { start, end, parent: NO_NODE, second_child: NO_NODE }
    }

    /// Its points.
    #[inline(always)]
    pub fn points(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether it has no children.
    #[inline(always)]
    pub fn is_leaf(&self) -> bool {
        self.second_child == NO_NODE
    }
}

/// A number for each point, such as its component. A query ignores the points that have its own
/// tag or are [`ABSENT`], and skips whole nodes of them.
#[derive(Clone, Debug)]
pub struct Tags {
    /// With room for a whole leaf after the last.
    pub(super) points: Vec<u32>,
    pub(super) nodes: Vec<u32>,
}

impl Tags {
    /// The tags of the `points` in these nodes.
    pub fn new(mut points: Vec<u32>, nodes: &[Node]) -> Self {
        points.extend([ABSENT; super::LEAF]);
        let mut tags = Self { points, nodes: vec![ABSENT; nodes.len()] };
        for node in (0..nodes.len()).rev() {
            tags.nodes[node] = tags.summary(node, nodes);
        }
        tags
    }

    /// The tag of one point.
    #[inline(always)]
    pub fn of(&self, point: u32) -> u32 {
        self.points[point as usize]
    }

    /// Whether a query with this tag ignores the point.
    #[inline(always)]
    pub fn hides_point(&self, point: u32, query: u32) -> bool {
        [query, ABSENT].contains(&self.of(point))
    }

    /// Whether a query with this tag ignores all points of the node.
    #[inline(always)]
    pub fn hides_node(&self, node: usize, query: u32) -> bool {
        [query, ABSENT].contains(&self.nodes[node])
    }

    /// Makes a point [`ABSENT`].
    pub fn remove(&mut self, point: u32, nodes: &[Node]) {
        self.points[point as usize] = ABSENT;
        let mut node = nodes.partition_point(|node| node.start <= point).wrapping_sub(1);
        while node < nodes.len() {
            let summary = self.summary(node, nodes);
            if std::mem::replace(&mut self.nodes[node], summary) == summary {
                break;
            }
            node = nodes[node].parent as usize;
        }
    }

    fn summary(&self, at: usize, nodes: &[Node]) -> u32 {
        let (node, children);
        node = nodes[at];
        let tags = if node.is_leaf() {
            &self.points[node.points()]
        } else {
            children = [self.nodes[at + 1], self.nodes[node.second_child as usize]];
            &children
        };
        let least = tags.iter().fold(ABSENT, |least, &tag| least.min(tag));
        let is_uniform = tags.iter().fold(true, |all, &tag| all & (tag == least || tag == ABSENT));
        if is_uniform { least } else { MIXED }
    }
}
