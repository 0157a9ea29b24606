//! The thresholds of the search for neighbours. None of them changes an exact result.

/// The mean number of points in a cell. Smaller cells rule out more pairs, but each query is
/// measured against every centre, and batches of queries get emptier.
pub(super) fn cell_size(n_points: usize) -> usize {
    (3 * n_points.isqrt() / 2).max(192)
}

/// Building a cell costs about as much as this many queries without any.
pub(super) const QUERIES_PER_CELL: usize = 48;
/// The rows from which each centre is estimated,
pub(super) const SAMPLE_PER_CELL: usize = 24;
/// and the steps that are taken. More of either rules out only a few more pairs.
pub(super) const LLOYD_STEPS: usize = 3;

/// The queries that are sifted together. More fill their batches better, and fewer share out better.
pub(super) const LEAST_BLOCK: usize = 64;
pub(super) const MOST_BLOCK: usize = 1024;

/// Below this width, turning products into scores costs more than bytes could save.
pub(super) const LEAST_BYTE_COLS: usize = 40;
/// The points on which bytes are tried.
pub(super) const TRIALS: usize = 16;

/// The share of the true neighbours that an approximate search aims for. It is above the 0.99 that
/// is promised, by three times the error of its sample.
pub(super) const RECALL: f64 = 0.9935;
/// The queries on which it is tuned, if there are at least four times as many.
pub(super) const RECALL_SAMPLE: usize = 1024;

/// The neighbours that are listed for each point of a spanning tree. Most of its edges are among
/// them. In few columns a search is cheap, and a short list is quicker.
pub(super) const TREE_LIST: usize = 8;
pub(super) const CELL_LIST: usize = 16;
