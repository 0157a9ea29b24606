//! The tuning and limits of the multi-view methods.

/// A view's prior grows with its columns up to this many. Without the limit wide views drown the
/// others, and with equal priors one coin-flip column given as a view takes over.
pub const WIDEST_PRIOR: f64 = 10.0;
/// A column with less variance counts as constant, since its scale could overflow.
pub const LEAST_VARIANCE: f64 = 1e-270;
/// A start needs no more rows than this, or than 256 to a cluster.
pub const START_ROWS: usize = 1 << 16;
/// Wide rows get a smaller sample, since it is copied as `f64`.
pub const START_CELLS: usize = 1 << 19;

// The factorising methods.

/// A factor starts at its labels plus this, since a zero would never recover.
pub const HEAD_START: f64 = 0.2;
/// Keeps the ratio of two vanishing terms at one.
pub const TINY: f64 = 1e-12;
/// Each iteration of LSSMTC takes the eigenvectors of a square matrix as wide as a view.
pub const WIDEST_VIEW: usize = 4096;
/// DRCC's neighbours are found by comparing all pairs, which takes minutes beyond this many.
pub const MOST_NODES: usize = 200_000;
