//! What lies near what: the search for neighbours, and the trees and graphs that are built on it.
//!
//! A [`PointSet`] holds the distinct rows of some data in an [`Index`]. Every question to it is a
//! visitor of one search: the nearest points, those within a reach, the cheapest edge out of a
//! component. So each is written once, for every metric and every shape of data.

mod all_pairs;
pub(crate) mod cluster_feature;
mod cores;
mod dimension;
pub(crate) mod graph;
mod hierarchy;
mod index;
pub(crate) mod linkage;
pub(crate) mod map;
mod metric;
mod nearest;
mod points;
mod rows;
mod space;
mod spanning_tree;
mod thresholds;
mod union_find;
mod within;

pub(crate) use all_pairs::{keep_nearest, nearest_neighbors};
pub(crate) use cores::Cores;
use crossbeam_utils::atomic::AtomicCell;
pub use dimension::intrinsic_dimension;
pub(crate) use hierarchy::Edge;
pub use hierarchy::{Hierarchy, Merge};
pub(crate) use index::{Index, Pair, Queries, Ruler, Search, Visitor};
pub use metric::NeighborMetric;
pub(crate) use nearest::{ByDistance, Lists, Neighbor};
pub(crate) use points::{Groups, PointSet};
pub use rows::{Duplicates, NearestNeighbors, NeighborIndex, Neighbors};
pub(crate) use space::{Embedding, Space};
pub(crate) use union_find::{UnionFind, renumber};

use crate::Data;

/// In place of a point, where there is none.
pub(crate) const NO_POINT: u32 = u32::MAX;

/// The least sum that counts as `weight`. Ten weights of 0.1 fall short of one by rounding.
pub(crate) fn at_least(weight: f64) -> f64 {
    weight * (1.0 - 1e-12)
}

/// Values that threads can write, each its own.
pub(crate) fn cells_of<T: Copy>(value: T, len: usize) -> Vec<AtomicCell<T>> {
    (0..len).map(|_| AtomicCell::new(value)).collect()
}

pub(crate) fn values_of<T>(cells: Vec<AtomicCell<T>>) -> Vec<T> {
    cells.into_iter().map(AtomicCell::into_inner).collect()
}

/// Roughly the cycles of a search for each of `n_queries` among the rows of `data`.
pub(crate) fn search_cycles(data: &Data, n_queries: usize) -> usize {
    let per_query = 500 + data.n_rows().min(1000) * data.n_cols().min(1000) / 16;
    n_queries.saturating_mul(per_query)
}
