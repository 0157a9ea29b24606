//! A tree of merges, and its cuts.

use super::{PointSet, UnionFind};
use crate::base::parallel;
use crate::{Error, Result};

/// Two points, or the clusters that hold them, and the height at which they join.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub height: f64,
    pub a: u32,
    pub b: u32,
}

/// The union of two nodes of a [`Hierarchy`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Merge {
    /// Rows are the first nodes, and each merge makes the next.
    pub children: [u32; 2],
    /// The distance between them.
    pub height: f64,
    /// The rows in both.
    pub n_rows: u32,
}

/// How rows merge into ever larger clusters. It can be cut anywhere without a new fit.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    merges: Vec<Merge>,
    /// The weight of each row, unless each is one.
    weights: Option<Vec<f64>>,
}

impl Hierarchy {
    /// Joins the points by a tree of `edges`, in which none may be lower than one that must come
    /// before it. `point_of` gives every row a point, which it joins at its `own_height`.
    pub(crate) fn of_rows(
        points: &PointSet,
        point_of: &[u32],
        mut edges: Vec<Edge>,
        own_height: impl Fn(u32) -> f64,
    ) -> Self {
        let (n_rows, first_rows) = (point_of.len() as u32, &points.index.rows);
        // A further row is an edge from its point to itself. The sort is stable, so it comes first.
        let further = (0..n_rows).filter(|&row| first_rows[point_of[row as usize] as usize] != row);
        let mut further = Vec::from_iter(further.map(|row| (point_of[row as usize], row)));
        parallel::sort(&mut further);
        let own_edge = |(&(point, row), at): (&(u32, u32), u32)| Edge {
            height: own_height(row),
            a: point,
            b: first_rows.len() as u32 + at,
        };
        edges.splice(..0, further.iter().zip(0..).map(own_edge));
        parallel::sort_by_key(&mut edges, |edge| edge.height.to_bits());

        let leaves = first_rows.iter().copied().chain(further.iter().map(|&(_, row)| row));
        let (sets, mut tops) =
            (UnionFind::new(n_rows as usize), Vec::from_iter(leaves.map(|row| (row, 1))));
        let merge = |(Edge { height, a, b }, node): (Edge, u32)| {
            let (a, b) = (sets.root(a), sets.root(b));
            let (first, second) = (tops[a.min(b) as usize], tops[a.max(b) as usize]);
            sets.join(a, b);
            tops[a.min(b) as usize] = (node, first.1 + second.1);
            Merge { children: [first.0, second.0], height, n_rows: first.1 + second.1 }
        };
        Self { merges: edges.into_iter().zip(n_rows..).map(merge).collect(), weights: None }
    }

    pub(crate) fn with_weights(self, weights: Option<Vec<f64>>) -> Self {
        Self { weights, ..self }
    }

    /// Reads and checks a [`linkage`](Self::linkage) matrix.
    pub fn from_linkage(linkage: &[f64]) -> Result<Self> {
        let (rows, rest) = linkage.as_chunks::<4>();
        let mut sizes = vec![1; rows.len() + 1];
        let mut merges: Vec<Merge> = Vec::with_capacity(rows.len());
        for &[first, second, height, _] in rows {
            let children = [first as u32, second as u32];
            // Each node is used once, and after it is made.
            let parts =
                children.map(|child| sizes.get_mut(child as usize).map_or(0, std::mem::take));
            let is_in_order = height >= merges.last().map_or(0.0, |last| last.height);
            if parts.contains(&0) || !is_in_order || !rest.is_empty() {
                return Err(Error::Data(format!(
                    "row {} of the linkage is no valid merge",
                    merges.len()
                )));
            }
            sizes.push(parts[0] + parts[1]);
            merges.push(Merge { children, height, n_rows: parts[0] + parts[1] });
        }
        Ok(Self { merges, weights: None })
    }

    /// SciPy's linkage matrix, row-major: the two nodes, the height and the rows of each merge.
    pub fn linkage(&self) -> Vec<f64> {
        let row = |&Merge { children: [a, b], height, n_rows }| {
            [a.into(), b.into(), height, n_rows.into()]
        };
        Vec::from_iter(self.merges.iter().map(row)).into_flattened()
    }

    /// The merges, lowest first.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.merges.len() + 1
    }

    pub(crate) fn row_weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The weight of each node.
    pub(crate) fn node_weights(&self) -> Vec<f64> {
        let mut weights = Vec::with_capacity(2 * self.n_rows());
        let Some(own) = &self.weights else {
            weights.resize(self.n_rows(), 1.0);
            weights.extend(self.merges.iter().map(|merge| f64::from(merge.n_rows)));
            return weights;
        };
        weights.extend(own);
        for Merge { children: [a, b], .. } in &self.merges {
            weights.push(weights[*a as usize] + weights[*b as usize]);
        }
        weights
    }

    /// The labels of `n_clusters` clusters, or of fewer where equal rows would have to part, and
    /// their number. Higher merges come first in the numbering.
    pub(crate) fn labels_for(&self, n_clusters: usize) -> (Vec<u32>, usize) {
        let n_equal = self.merges.partition_point(|merge| merge.height == 0.0);
        self.labels_after(self.n_rows().saturating_sub(n_clusters.max(1)).max(n_equal))
    }

    /// The same for the clusters that merges below `height` make.
    pub(crate) fn labels_below(&self, height: f64) -> (Vec<u32>, usize) {
        self.labels_after(
            self.merges.partition_point(|merge| merge.height < height || merge.height == 0.0),
        )
    }

    fn labels_after(&self, n_merges: usize) -> (Vec<u32>, usize) {
        let (mut labels, mut n_clusters) = (vec![0; self.n_rows() + self.merges.len()], 1);
        for (at, &Merge { children: [a, b], .. }) in self.merges.iter().enumerate().rev() {
            let label = labels[self.n_rows() + at];
            labels[a as usize] = label;
            labels[b as usize] = if at < n_merges { label } else { n_clusters };
            n_clusters += u32::from(at >= n_merges);
        }
        labels.truncate(self.n_rows());
        (labels, n_clusters as usize)
    }
}
