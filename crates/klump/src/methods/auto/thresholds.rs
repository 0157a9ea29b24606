//! The thresholds of the choice between methods. All are empirical: they trade groups that are
//! missed against groups that are seen in noise, or accuracy against time.

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

// The sample.

/// Rows of this many columns are wide, as images, embeddings and text are. Their groups seldom lie
/// around centres. In narrower tables they mostly do.
pub(super) const WIDE: usize = 32;
/// The most rows on which the choice is made, for narrow and for wide rows, which have more groups.
pub(super) const SAMPLE_ROWS: [usize; 2] = [10_000, 20_000];
/// The nearest rows to which each is linked.
pub(super) const NEIGHBORS: usize = 15;
/// With fewer distinct rows, a row's neighbours are most of a cluster.
pub(super) const FEWEST_POINTS: usize = 4 * NEIGHBORS;
/// In fewer dimensions than this, a graph is cheap to cut anywhere, and communities mean nothing.
pub(super) const FEWEST_DIMENSIONS: f64 = 4.0;

// Steps.

/// The graph falls apart along a column whose steps are this share of a row's reach,
pub(super) const WIDEST_STEP: f64 = 0.67;
/// or whose categories are this far apart. They leave deeper gaps, since no value lies between.
pub(super) const WIDEST_CATEGORY_GAP: f64 = 0.33;
/// A column in which fewer rows than this differ from the rest parts no clusters.
pub(super) const LEAST_MINORITY: f64 = 0.05;

// Borders.

/// The neighbour whose distance is a row's own scale.
pub(super) const SCALE_NEIGHBOR: usize = 4;
/// The cuts through a cluster are those that leave these shares of it on the border's side. Nearer
/// cuts would be the border again.
pub(super) const INNER_CUTS: [f64; 2] = [0.2, 0.5];
/// The weakest of them is this quantile, which one stray link does not move.
pub(super) const WEAKEST: f64 = 0.1;
/// A border carries at least this share of one row's links, so that no gap in a thin chain of rows
/// proves much.
pub(super) const LEAST_FLOW: f64 = 0.05;
/// A smaller cluster has no inside to compare its border with.
pub(super) const FEWEST_JUDGED: usize = 8;
/// In an even or a Gaussian cloud, the borders that density finds have a mean contrast below this.
pub(super) const CLEAR_CONTRAST: f64 = 4.0;
/// The best of several cuts of the spanning tree must have this at every border.
pub(super) const STRONG_CONTRAST: f64 = 5.0;
/// So many cuts of it are tried.
pub(super) const MOST_TREE_CUTS: usize = 8;

// Mixtures.

/// In more columns, the density is too uncertain to test a mixture against.
pub(super) const MIXTURE_COLUMNS: usize = 3;
/// The rows on which its components are counted, and the most of those.
pub(super) const MIXTURE_ROWS: usize = 2500;
pub(super) const MOST_COMPONENTS: usize = 12;
/// A mixture describes the rows if it loses fewer nats a row than this. A disc loses 0.14.
pub(super) const GOOD_FIT: f64 = 0.1;

// Communities.

/// Communities are judged by what a random walk of this many steps still knows of its start.
pub(super) const WALK_STEPS: f64 = 5.0;
/// The resolutions rise from this one by this factor.
pub(super) const RESOLUTIONS: (f64, f64) = (0.125, std::f64::consts::SQRT_2);

// Prototypes and levels.

/// A prototype is the mean of at least this many rows, so that it shows none of them,
pub(super) const LEAST_POOLED: usize = 3;
/// and of more where there would be more prototypes than this.
pub(super) const MOST_PROTOTYPES: usize = 2500;
/// More clusters than this are cells of an index, and nobody reads their themes.
pub(super) const MOST_FOR_LEVELS: usize = 500;
