//! The tuning of the exemplar methods. Sizes of tiles and tasks stand beside their loops.

// Affinity propagation. A point's stake is the gap between its penalty and its cheapest link.

/// Seeded noise on the preferences, as a share of each, which breaks exact ties.
pub const TIE_NOISE: f64 = 1e-12;
/// The dampings to go on with when messages oscillate. Higher ones take more iterations.
pub const FALLBACK_DAMPINGS: [f64; 2] = [0.75, 0.9];
/// Oscillation is judged by this many iterations at the end.
pub const OSCILLATION_WINDOW: usize = 50;
/// A point whose belief is within this share of its stake may be caught in a tie.
pub const UNDECIDED: f64 = 0.02;
/// Such a point is added or dropped against the messages if that gains this share of its stake.
pub const CLEAR_GAIN: f64 = 0.1;
/// Exemplars that cost this many times what they save are a pause in an oscillation.
pub const SPURIOUS_RATIO: f64 = 4.0;
/// The runs in search of a given number of exemplars. Local search then closes the gap for less.
pub const MAX_SEARCHES: usize = 6;
/// The rounds of moving each exemplar within its cluster after that.
pub const MAX_REFINEMENTS: usize = 20;
/// Up to this many links, availabilities are kept in `f64`. The rounding of `f32` leaves every
/// fixed point as it is, but a long oscillation can amplify it enough to end at another.
pub const MAX_EXACT_LINKS: usize = 1 << 21;
/// Above this many cycles a pair, copying half of a matrix of costs beats computing it.
pub const MIRROR_CYCLES: usize = 3;

// FRSDE, MEAP and FRSMEAP.

/// The squares of these, and their inverses, stay within `f64`.
pub const BANDWIDTHS: std::ops::RangeInclusive<f64> = 1e-140..=1e140;
/// The default size of a reduced set. More rows follow finer shapes, at a quadratic cost.
pub const USUAL_REDUCED: usize = 500;
/// The rows that it is chosen from. More show smaller groups, at a quadratic cost.
pub const USUAL_POOL: usize = 4096;
/// When no point joins the reduced set, its weights get this many more rounds of descent.
pub const FINAL_ROUNDS: usize = 100;
/// The most clusters that are tried when their number is not given. Each costs a run of PAM.
pub const MAX_CLUSTERS: usize = 64;
/// So few points are all exemplars.
pub const FEW_POINTS: usize = 16;
/// Several exemplars let a cluster bend, and fewer are less likely to follow noise.
pub const EXEMPLARS_PER_CLUSTER: usize = 3;
/// More clusters than the price gives, unless they are separate, must bring what the silhouette
/// lacks of 1 down to this share.
pub const CLEAR_SHORTFALL: f64 = 0.83;
/// Clusters of this silhouette need no valley to show them. Halving an even spread gives 0.63.
pub const STRONG_SILHOUETTE: f64 = 0.7;
/// Rows are clumped if their neighbours lie within this share of the distance in a normal cloud,
pub const CLUMPED_SPACING: f64 = 0.7;
/// less this over the root of their number, for chance. An even spread gives 0.84 or more.
pub const SPACING_NOISE: f64 = 2.0;
/// A sum of this many rows, each times a random factor, is nearly normal.
pub const NORMAL_TERMS: usize = 32;
/// One place in this many of FRSMEAP's reduced set is kept for small remote groups.
pub const REMOTE_RATIO: usize = 16;
/// Such a group has the weight of this many rows,
pub const REMOTE_ROWS: f64 = 5.0;
/// within this share of its distance from the rest.
pub const REMOTE_RADIUS: f64 = 0.25;
/// MEAP searches sparse rows for their number of clusters as dense ones, up to this many columns.
pub const MAX_SEARCHED_COLUMNS: usize = 1024;

// k-medoids and k-center.

/// The default sample, whose matrix of costs takes 400 MB.
pub const USUAL_SAMPLE: usize = 10_000;
/// A tight memory budget shrinks that sample, but not below this.
pub const LEAST_SAMPLE: usize = 1000;
/// A swap must gain this share of the cost, which rounding cannot.
pub const LEAST_GAIN: f64 = 1e-12;
/// k-center shortlists one row in this many. A longer list saves passes, but slows each choice.
pub const SHORTLIST_RATIO: usize = 64;
/// The shortest such list.
pub const LEAST_SHORTLIST: usize = 512;
/// The rows from which the cutoff of the shortlist is estimated.
pub const PROBES: usize = 8192;
