//! The tuning of fits on partitions. Sizes in cells count `f64` values.

/// The values in a block, which then stays in the processor's cache between its uses.
pub const BLOCK_VALUES: usize = 1 << 18;
/// A block is full at this many rows, since each has a weight and a label however few its values.
pub const BLOCK_ROWS: usize = 1 << 16;
/// Sparse rows of up to this many columns are searched faster when dense.
pub const DENSE_COLUMNS: usize = 64;
/// So are those with a value in at least one of this many cells.
pub const DENSE_CELLS_PER_VALUE: usize = 8;

/// The driver takes partial results up to about this many bytes at once.
pub const DRIVER_BYTES: usize = 256 << 20;
/// The first pass may bring summaries, or rows of any length, so few of its results are taken.
pub const FIRST_FAN_IN: usize = 8;
/// Spark's messages end at 2 GiB, and the largest hold about twice the cells of the centres.
pub const MAX_CENTER_BYTES: f64 = 8e8;

/// A summary on which the number of clusters is chosen is as large as one for this many.
pub const AUTO_CLUSTERS: usize = 64;
/// A partition keeps this much more than its share of the sample, since its rows may matter more.
pub const SHARE_MARGIN: f64 = 1.25;
/// The cells that a sample, and a coreset's bucket, may take however many clusters there are.
pub const MAX_SAMPLE_CELLS: usize = 1 << 24;
pub const MAX_CORESET_CELLS: usize = 1 << 22;

/// The usual room for each mass in a sample of all rows. More gives a better start, at the cost of
/// traffic and of the driver's memory.
pub fn sample_cells(n_clusters: usize) -> usize {
    (200_000 * n_clusters).clamp(1 << 20, 1 << 22)
}
