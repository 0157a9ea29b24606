//! The tuning of the column weights.

/// The rows that weights are learnt on. More would show no more of a group above a hundredth of the
/// rows.
pub const SAMPLE_ROWS: usize = 2048;
/// With fewer rows, dependence cannot be told from chance.
pub const LEAST_ROWS: usize = 40;
/// Every pair of columns is tested, which beyond this many takes longer than the fit.
pub const MOST_COLUMNS: usize = 2000;
/// Two discrete variables that agree are a correlation. Latent classes take three (Kruskal, 1977).
pub const LEAST_DISCRETE: usize = 3;
/// The variance that an unrelated block may add to a group, against that of one of the group's own
/// columns.
pub const UNRELATED_SPREAD: f64 = 2.0;
/// A variable with no more values than this is a rating.
pub const MOST_STEPS: usize = 11;

// Dependence between variables.

/// A cell of a table of two binned amounts should expect about this many rows.
pub const ROWS_PER_CELL: usize = 12;
/// The chance that any two independent variables are taken for dependent.
pub const FALSE_ALARMS: f64 = 0.002;
/// Less mutual information, that of a correlation of 0.2, counts as independence however many rows
/// show it.
pub const LEAST_INFORMATION: f64 = 0.02;
/// Amounts with a squared correlation above this are copies, but for their unit and rounding.
pub const COPY: f64 = 0.9998;
/// A variable repeats its values if it has this many rows to each.
pub const ROWS_PER_VALUE: usize = 5;
/// The changes of value that filled gaps may cause, as a share of the rows without the commonest
/// value.
pub const TOLERANCE: f64 = 0.05;

// The groups in a block.

/// The largest K that a lone variable is searched for, or a block when K is given and is no larger.
pub const SHORT_RANGE: usize = 12;
/// A block is searched no further than this for a given K, since the sample would be too thin.
pub const LONG_RANGE: usize = 60;
/// A lone variable with more entropy is not searched. A Gaussian has 1.33 by the same estimate, and
/// two groups that are just separate have 1.2.
pub const MOST_ENTROPY: f64 = 1.27;
/// With fewer rows to a cluster, what it explains is mostly chance.
pub const ROWS_PER_CLUSTER: usize = 10;
/// Clusters are found again under new weights at most this often.
pub const ROUNDS: usize = 2;
/// The weights have settled once none has changed, against the others, by more than this factor.
pub const SETTLED: f64 = 1.3;
/// Partitions with an adjusted Rand index above this are the same but for a few rows.
pub const SAME_GROUPS: f64 = 0.97;
/// Variables within this factor of the median one count the same as it, and those beyond its
/// square count in full.
pub const ALIKE: f64 = 2.0;
/// Groups that explain less of a variable's variance than this count as unrelated to it.
pub const LEAST_EXPLAINED: f64 = 0.05;
/// A flag tells two groups apart if no more than this share of its variance lies within them.
pub const MOST_BLURRED: f64 = 0.1;
/// No variable is taken to be tighter than this share of its variance, which bounds the weights.
pub const LEAST_WITHIN: f64 = 0.005;
