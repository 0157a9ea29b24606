//! Where the engine changes its way of working. Final labels are exact on either side of each.

use super::{Goal, LloydOptions};

/// A group should take about this many instructions for sixteen rows, or keeping its
/// bound costs more than skipping it saves.
pub(super) const GROUP_WORK: usize = 768;
/// The centres in a group where bounds are made from guesses. Smaller ones skip more, and cost more.
pub(super) const GUIDED_GROUP: usize = 128;
/// The most instructions for sixteen rows at which scoring every pair beats keeping bounds.
pub(super) const BRUTE_FORCE_WORK: usize = 400;
/// The least columns for 8-bit scores. In fewer, products are too cheap to repay more near-ties.
pub(super) const I8_COLUMNS: usize = 40;
/// The rows on which the near-ties of 8-bit scores are counted.
pub(super) const PROBE_ROWS: usize = 64;
/// Fewer rows are labelled with the cached 16-bit centres, which saves packing them again.
pub(super) const REPACK_ROWS: usize = 256;

/// Approximate bounds assume 2 / √d of each centre's shift. In fewer columns that is 0.6 or more,
/// which skips little.
pub(super) const APPROXIMATE_COLUMNS: usize = 12;
/// The least share that they assume. A lower one skips more rows, and leaves more labels stale.
pub(super) const LEAST_DRIFT_SHARE: f64 = 0.1;
/// The largest share of the means' last step that is added to the next (Nesterov, 1983).
pub(super) const MAX_MOMENTUM: f64 = 0.9;
/// The share of its way by which a centre overshoots its mean, which helps it out of shallow optima.
pub(super) const OVERSHOOT: f64 = 0.5;

/// From here up, seeding clusters twice: the cost of k-means++ grows with the square of k.
pub(super) const TWO_LEVEL_CLUSTERS: usize = 200;
/// The regions of that start and their centres need only be roughly right.
pub(super) const REGIONS: LloydOptions = LloydOptions::accelerated(Goal::Gain(3e-3), 8);
