//! The constants of balanced k-means. None changes whether an assignment is the cheapest.

/// The rows for each cluster, and in all, of the first sample. Fewer hide which start is best.
pub(super) const FIRST_SAMPLE: (usize, usize) = (64, 2048);
/// Each sample is this many times the last, so that all together cost a third of a pass.
pub(super) const GROWTH: usize = 4;
/// The default starts times the clusters. Among many clusters, good and bad luck even out.
pub(super) const START_CLUSTERS: usize = 64;
pub(super) const MOST_STARTS: usize = 6;
/// A sample's centres miss those of all rows by about clusters / rows of the inertia. It is solved
/// to this share of that.
pub(super) const SAMPLE_TOLERANCE: f64 = 0.005;
/// The default `tol` for each pair of a row and a cluster, and its cap. Small fits can afford to
/// run until no row moves.
pub(super) const TOLERANCE: (f64, f64) = (1e-12, 1e-4);
pub(super) const MAX_MOMENTUM: f64 = 0.9;
/// If k-means leaves less than this share of the load outside the limits, its centres are the start.
pub(super) const NEARLY_MET: f64 = 0.02;

/// The rows for each cluster that show how near its borders they lie.
pub(super) const PROBES: usize = 32;
/// Of a cluster's `m` rows, about this many times `√m` are listed as transfers. That is a few times
/// what moves between a sample's prices and those of all rows.
pub(super) const LISTED: f64 = 6.0;
/// An arc that runs out of listed rows lists one in this many of its cluster, so that it seldom does again.
pub(super) const REFILL_SHARE: usize = 8;
pub(super) const LEAST_REFILL: usize = 16;
/// Prices are set inside their range by this share of the costs: well above rounding, and far below
/// the gap between two rows.
pub(super) const MARGIN: f64 = 1e-13;
