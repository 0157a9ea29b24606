//! The tuning of the streaming methods.

/// The buckets that a plain [`Coreset`](super::Coreset) reduces to one. More are quicker and lose
/// less, but each level holds that many.
pub const CORESET_ARITY: usize = 8;
/// The most rows that one reduction may take, which keeps their numbers within 32 bits.
pub const MAX_REDUCED_ROWS: usize = 1 << 28;
/// Full lowest levels are reduced this many at a time, which bounds the memory for a vast batch.
pub const REDUCTIONS_AT_ONCE: usize = 64;
/// From this bucket size a reduction is shared by two cores. Smaller ones take too little time to
/// share, and would be coarse if halved.
pub const MIN_HALVED_BUCKET: usize = 400;
/// A point whose weight has decayed below this is forgotten, before products with it underflow.
pub const MIN_WEIGHT: f64 = 1e-130;

/// The default `merge_degree` for buckets of this many cells. Wide merges are quickest, but hold
/// that many buckets on each level.
pub fn merge_degree(bucket_cells: usize) -> usize {
    [(1 << 16, 16), (1 << 21, 8)].iter().find(|(most, _)| bucket_cells <= *most).map_or(4, |s| s.1)
}

/// The rows that are sampled beside buckets of this size. With 640 to a cluster their noise adds
/// about 0.2% to the inertia, and few clusters can afford more.
pub fn reservoir_size(bucket_size: usize, arity: usize) -> usize {
    (16 * bucket_size).max(1 << 15).min(4 * arity * bucket_size)
}

/// A cluster with fewer sampled rows than this is known better from the summary.
pub const LEAST_SAMPLED: usize = 32;
/// The sample's centres must gain this many standard errors.
pub const CLEAR_ERRORS: f64 = 2.0;
/// A gain below this share of the cost may come of rounding.
pub const ROUNDING: f64 = 1e-9;

/// After this many buckets without a query, following each row costs more than solving again.
pub const MAX_FOLLOWED_BUCKETS: u64 = 16;
/// A cost per unit of weight that has changed by less than this share needs no fresh start.
pub const STEADY_COST: f64 = 0.02;

/// A step of more half-lives than this is a leap. The harm of a shorter wrong one soon fades.
pub const LEAP_HALF_LIVES: f64 = 10.0;
/// The rows by which a leap is checked, its own included. More see through a longer run of wrong
/// times, but keep rows out of the summary for longer. A saved stream can hold one fewer than this.
pub const LOOKAHEAD: usize = 32;
/// Unsorted rows leap all the time, so a wrong time must also lie this many times their spread
/// beyond their median.
pub const LEAP_SPREADS: f64 = 10.0;
/// After this many half-lives a weight is lost in the rounding of a sum.
pub const LATE_HALF_LIVES: f64 = 50.0;

/// A slice of CluStream's history is never longer than this share of its age. Shorter slices meet a
/// horizon more exactly, and take more memory.
pub const MAX_SLICE_SHARE: f64 = 0.125;

/// Birch raises a threshold by at least this factor, so that each rebuild makes progress.
pub const MIN_THRESHOLD_GROWTH: f64 = 1.05;
/// It lowers one until there are this many subclusters for each cluster, to leave Ward a choice.
pub const SUBCLUSTERS_PER_CLUSTER: usize = 4;

/// The most subclusters that Birch joins. Each query joins them again, and they are all saved.
pub(super) fn most_subclusters(n_cols: usize) -> usize {
    if n_cols >= 64 { 8192 } else { 20_000 }
}
