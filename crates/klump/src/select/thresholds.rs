//! The thresholds of the search for K. Those without a derivation are empirical: they trade clusters
//! that are missed against clusters that are seen in noise, or accuracy against time.

use crate::engine::{Goal, LloydOptions};

// The range.

/// The default range ends here,
pub(super) const FIRST_RANGE: usize = 30;
/// unless a lone fit with one of these numbers finds clear clusters, in which case it ends at the
/// next.
pub(super) const RANGES: [usize; 5] = [FIRST_RANGE, 45, 68, 100, 150];
/// An elbow so sharp that nothing beyond the range is looked for.
pub(super) const DECISIVE_ELBOW: f64 = 2.5;
/// The range is extended only if its valleys are at least this share as deep as those found so far.
pub(super) const RIVAL_DEPTH: f64 = 0.8;

// The sweep on dense rows.

/// The least rows of the coreset. More would make the error curve truer, and each step slower.
pub(super) const CORESET_ROWS: usize = 4096;
/// The centres of the rough clustering that guides the coreset.
pub(super) const PILOT_CENTERS: usize = 16;
/// Up to here every K is fitted, asked for or not, so that the range changes no partition.
pub(super) const EVERY_K: usize = 64;
/// The run that ends a step. Its errors must be true enough to show an elbow.
pub(super) const SETTLE: LloydOptions = LloydOptions::accelerated(Goal::Gain(1e-3), 20);
/// The run after its splits need only show which centres are of least use.
pub(super) const SETTLE_HALVES: LloydOptions = LloydOptions { max_iter: 3, ..SETTLE };
/// The most centres that a step adds only to drop as many, which bounds its cost at large K.
pub(super) const MOST_SURPLUS: usize = 64;
/// The chosen K converges as far as a default fit does.
pub(super) const FINAL_GAIN: f64 = 2e-5;

// Elbows and valleys.

/// The least and most rows of the probe. More show shallower valleys, and slow every test.
pub(super) const PROBE_ROWS: (usize, usize) = (4096, 8192);
/// The steps after K that its elbow looks at, since one poor step is no elbow.
pub(super) const LOOKAHEAD: usize = 3;
/// Clusters are clear if the rows between them are at least this much thinner,
pub(super) const LEAST_DEPTH: f64 = 0.2;
/// by this many standard deviations,
pub(super) const LEAST_EVIDENCE: f64 = 3.0;
/// and they have this many rows on average.
pub(super) const LEAST_MEAN_ROWS: usize = 3;
/// If this share of the lines between means run through peaks, true clusters were cut up.
pub(super) const MOST_PEAKED: f64 = 0.4;
/// Errors are noisier at large K, and there are more Ks to be fooled by, so scores fall as this
/// power of K.
pub(super) const K_PENALTY: f64 = 0.3;
/// So an elbow must be 1.2 at K = 10 and 2.4 at K = 100, which noise seldom reaches.
pub(super) const LEAST_PENALIZED_ELBOW: f64 = 0.6;
/// The least and most half-width of a window, as a share of the gap between two means.
pub(super) const REACH: (f64, f64) = (1.0 / 12.0, 1.0 / 3.0);
/// Between the halves of a Gaussian, the rows are 1.4 times as dense as at their means.
pub(super) const PEAK: f64 = 1.1;

// Separation.

/// Two large clusters are separate from here on, where about one row in forty could be in either.
pub(super) const LEAST_SEPARATION: f64 = 3.9;
/// The arcs of an even ring reach 4.6, so clusters need more if they make no elbow or lie on a cycle.
pub(super) const LEAST_ON_A_RING: f64 = 5.0;
/// For sampling error, both rise by this over the root of the smaller cluster's rows.
pub(super) const SAMPLING_MARGIN: f64 = 6.0;
/// Fewer rows than this, or than this share, are strays rather than a cluster.
pub(super) const LEAST_ROWS: usize = 5;
pub(super) const LEAST_SHARE: f64 = 0.002;
/// A partition with more strays than this share has only shattered the rows.
pub(super) const MOST_STRAYS: f64 = 0.02;

// Discrete columns.

/// In more columns than this, no one column's gaps show.
pub(super) const MOST_COLUMNS: usize = 1024;
/// A column with no more values than this is a category.
pub(super) const MOST_LEVELS: usize = 3;
/// With more values than this, its steps are finer than any cluster.
pub(super) const MOST_VALUES: usize = 128;
/// Neighbouring steps of a scale differ by at most this factor, even in logged counts.
pub(super) const UNEVENNESS: f64 = 2.05;
/// The least share of the rows that makes a value a spike, and the rows that show it.
pub(super) const LEAST_SPIKE: f64 = 0.04;
pub(super) const SPIKE_ROWS: usize = 512;
/// A lone category with this share of the variance was scaled up on purpose, and its gaps count.
pub(super) const LONE_SHARE: f64 = 0.8;
/// Flags are one category if chance would have set two of them in this many rows, and none has two.
pub(super) const EXPECTED_COLLISIONS: f64 = 7.0;

// The scores.

/// The resampled fits whose agreement is averaged.
pub(super) const REFITS: u64 = 4;
/// Clusters that agree less than this with those of resampled rows are an accident of the sample.
pub(super) const LEAST_STABILITY: f64 = 0.6;
/// Silhouettes cost the square of this.
pub(super) const SILHOUETTE_ROWS: usize = 1000;
