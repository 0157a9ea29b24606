//! The thresholds of the choice between methods. All are empirical: they trade groups that are
//! missed against groups that are seen in noise, or accuracy against time.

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

/// How sharply a link weakens with its length, and the power of the density that weighs it: where
/// borders are judged, and where cuts at a given K are compared.
pub(super) const BORDER_FLOWS: (f64, f64) = (1.0, 2.0);
pub(super) const CUT_FLOWS: (f64, f64) = (2.0, 1.0);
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
/// In an even or a Gaussian cloud, the borders that density finds seldom have this mean contrast.
pub(super) const CLEAR_CONTRAST: f64 = 5.0;
/// Below this, the borders of k-means run through one shape. An even ring gives 1.2, though its
/// arcs have valleys between their means.
pub(super) const NO_CONTRAST: f64 = 1.4;
/// Less will do if the user vouches for the number of clusters.
pub(super) const CONTRAST_AT_GIVEN_K: f64 = 2.0;
/// A grouping with less entropy sets only one row in 25 apart.
pub(super) const LEAST_ENTROPY: f64 = 0.17;
/// The best of several cuts of the spanning tree must also have this at every border.
pub(super) const LEAST_CONTRAST: f64 = 2.0;
/// So many cuts of it are tried.
pub(super) const MOST_TREE_CUTS: usize = 8;

// The contest in few dimensions.

/// The contrasts between which a cluster's credit rises from none to full. Rivals seek out the gaps,
/// and so are held to more than k-means is.
pub(super) const RIVAL_CREDIT: [f64; 2] = [2.5, 30.0];
pub(super) const INCUMBENT_CREDIT: [f64; 2] = [1.0, 4.0];
/// Beside a rival that has this contrast at every border, k-means is held to as much. The many arcs
/// into which it cuts a ring would otherwise add up by chance.
pub(super) const GAP_CONTRAST: f64 = 100.0;
/// A cluster whose border runs through a group counts against its grouping by up to this much.
pub(super) const MOST_DISCREDIT: f64 = 0.5;
/// The cuts of the tree get several tries, and so count for less.
pub(super) const TREE_CUT_DISCOUNT: f64 = 0.8;
/// At a given K, a rival needs a normalised cut that is so many times less than that of k-means.
pub(super) const CUT_MARGIN: f64 = 2.0;
/// Normalised cuts below this are all as good as none.
pub(super) const NO_CUT: f64 = 1e-4;
/// If less of its entropy is in clear borders, the K of k-means is no guide for a mixture.
pub(super) const LEAST_STANDING: f64 = 0.15;
/// A rival whose adjusted Rand index with k-means is this high is not worth the change.
pub(super) const AGREEMENT: f64 = 0.9;
/// In more dimensions, a few islands can always be cut off cheaply. So at a given K, a rival needs
/// this share of the entropy of k-means.
pub(super) const LEAST_ENTROPY_SHARE: f64 = 0.5;

// Mixtures.

/// In more columns, the density is too uncertain to test a mixture against.
pub(super) const MIXTURE_COLUMNS: usize = 3;
/// The rows on which its components are counted, and the most of those.
pub(super) const MIXTURE_ROWS: usize = 2500;
pub(super) const MOST_COMPONENTS: usize = 12;
/// A mixture describes the rows if it loses fewer nats a row than this. A disc loses 0.14.
pub(super) const GOOD_FIT: f64 = 0.1;
/// One that chose its own number of components must do better.
pub(super) const CLOSE_FIT: f64 = 0.05;
/// The mean probability of a row's own component, from which the components are clusters.
pub(super) const CERTAINTY: f64 = 0.95;
pub(super) const CERTAINTY_AT_GIVEN_K: f64 = 0.85;
/// A mixture's normalised cut may be so many times that of the grouping that it replaces.
pub(super) const MIXTURE_ALLOWANCE: f64 = 3.5;

// Communities.

/// Communities are judged by a random walk of this many steps among 10,000 points.
pub(super) const WALK_STEPS: f64 = 6.25;
/// Rows of length one are mostly texts, whose topics are wanted fine. Levels give the themes.
pub(super) const TOPIC_WALK_STEPS: f64 = 4.5;
/// The resolutions are tried on groups of about this many points, in so many rounds of Leiden.
pub(super) const ATOM_POINTS: f64 = 24.0;
pub(super) const LEIDEN_ROUNDS: usize = 3;
/// Communities must retain so many times what a clear k-means does: the first if they cut no more
/// links than it, each beside what chance would cut, and otherwise the second.
pub(super) const RETENTION_MARGINS: [f64; 2] = [1.15, 1.6];
/// Those of sparse rows must retain so many times what they would by chance.
pub(super) const MARGIN_OVER_CHANCE: f64 = 1.5;
/// At a given K, their normalised cut must be so many times less than that of k-means.
pub(super) const GRAPH_CUT_MARGIN: f64 = 1.6;
/// Straight borders between the communities' means cut more links than the communities do. Up to the
/// first ratio they serve as well. From the second, the groups are curved, and need show no valleys.
pub(super) const STRAIGHT: f64 = 1.25;
pub(super) const CURVED: f64 = 2.2;
/// In fewer dimensions, communities find enough gaps by chance to beat straight cuts.
pub(super) const EMBEDDED_DIMENSIONS: f64 = 10.0;
/// Communities that retain less than this are those of noise.
pub(super) const LEAST_RETENTION: f64 = 0.2;
/// The resolutions stop rising once the retention has fallen to this share of its best.
pub(super) const PAST_THE_PEAK: f64 = 0.9;
/// Two groupings cut equally many links if their shares differ by less.
pub(super) const CUT_TOLERANCE: f64 = 1e-3;
/// The resolutions rise from this one by this factor.
pub(super) const RESOLUTIONS: (f64, f64) = (0.125, std::f64::consts::SQRT_2);

// Prototypes and levels.

/// A prototype is the mean of at least this many rows, so that it shows none of them,
pub(super) const LEAST_POOLED: usize = 3;
/// and of more where there would be more prototypes than this.
pub(super) const MOST_PROTOTYPES: usize = 2500;
/// More clusters than this are cells of an index, and nobody reads their themes.
pub(super) const MOST_FOR_LEVELS: usize = 500;
/// Centres that are scattered at random reach this silhouette over the root of their columns, which
/// is then kept within the range.
pub(super) const SILHOUETTE_BY_CHANCE: f64 = 1.5;
pub(super) const SILHOUETTE_RANGE: (f64, f64) = (0.03, 0.7);
/// A cut's silhouette is divided by this power of its number of groups.
pub(super) const FINENESS_PENALTY: f64 = 0.1;
