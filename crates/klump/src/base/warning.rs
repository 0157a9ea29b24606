//! Warnings that come with a result.

use std::fmt;

use super::wording::{for_caller, option_name, uses_flags};

/// A caution about a result that is still usable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields explain themselves")]
pub enum Warning {
    /// `max_iter` ran out.
    NotConverged { max_iter: usize },
    /// Some clusters are empty, since no distinct row was left for them.
    FewDistinctRows { distinct: usize, n_clusters: usize },
    /// Under the cosine metric, rows of zeros were kept out of the centres.
    ZeroRows { count: usize },
    /// The threshold left fewer subclusters than clusters were asked for.
    FewSubclusters { found: usize, n_clusters: usize },
    /// Rows of a stream came so late that they count for nothing.
    LateRows,
    /// A row of a stream was dated far ahead of the rows around it.
    TimesAhead,
    /// Birch's threshold gave too many subclusters, and this one was used.
    RaisedThreshold { limit: usize, threshold: String },
    /// Birch's threshold gave fewer subclusters than clusters, and this one was used.
    LoweredThreshold { threshold: String },
    /// There are fewer clusters than were asked for, since too few rows differ.
    FewerClusters { found: usize, n_clusters: usize },
    /// Missing similarities forced another number of clusters.
    Unlinked { found: usize, n_clusters: usize },
    /// The messages between rows were still changing.
    Unsettled { n_iter: usize },
    /// The number of clusters that was found is near the most that are tried.
    NearLimit { found: usize, limit: usize },
    /// Soft centres coincide, because `parameter` is too high.
    MergedCenters { parameter: &'static str },
    /// Components of a mixture have too few different rows for a covariance.
    CollapsedComponents { count: usize },
    /// A component has no spread in some column, which misleads the choice of K.
    FlatComponents,
    /// A graph has more separate parts than clusters were asked for.
    Disconnected { n_parts: usize, n_clusters: usize },
    /// No row is in a cluster.
    AllNoise,
    /// Clusters ended without rows.
    EmptyClusters { count: usize },
}

impl Warning {
    /// Whether it gives a reason for fewer clusters than were asked for.
    pub(crate) fn explains_missing_clusters(&self) -> bool {
        matches!(
            self,
            Self::FewDistinctRows { .. }
                | Self::FewSubclusters { .. }
                | Self::MergedCenters { .. }
                | Self::CollapsedComponents { .. }
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotConverged { max_iter } => {
                let name = option_name("max_iter");
                let sign = if uses_flags() { ' ' } else { '=' };
                write!(
                    f,
                    "not converged when {name}{sign}{max_iter} ran out; raise it for a lower inertia"
                )
            }
            Self::FewDistinctRows { distinct, n_clusters } => write!(
                f,
                "only {distinct} distinct points exist, so {} of the {n_clusters} clusters are empty",
                n_clusters - distinct
            ),
            Self::FewerClusters { found, n_clusters } => write!(
                f,
                "only {found} distinct points exist, so there are no more clusters than that, \
                 instead of {n_clusters}"
            ),
            Self::Unlinked { found, n_clusters } => write!(
                f,
                "there are {found} clusters instead of {n_clusters}, since every row needs a link \
                 to its exemplar; give more similarities"
            ),
            Self::NearLimit { found, limit } => write!(
                f,
                "{found} clusters were found, and no more than {limit} are tried; if there may be \
                 more, give their number"
            ),
            Self::Unsettled { n_iter } => write!(
                f,
                "the messages had not converged after {n_iter} iterations, so these are the best \
                 exemplars that were seen; {}",
                for_caller("raise `max_iter` or `damping`")
            ),
            Self::MergedCenters { parameter } => write!(
                f,
                "some centres have merged, so their memberships mean nothing; lower {} \
                 or leave it out, or ask for fewer clusters",
                option_name(parameter)
            ),
            Self::CollapsedComponents { count } => write!(
                f,
                "{count} of the components have too few different rows for a covariance, so their \
                 densities are too high; {}",
                for_caller("ask for fewer, a simpler `covariance_type` or more `reg_covar`")
            ),
            Self::EmptyClusters { count } => {
                write!(f, "{count} of the clusters ended without rows; ask for fewer")
            }
            Self::Disconnected { n_parts, n_clusters } => write!(
                f,
                "the graph has {n_parts} separate parts, so its {n_clusters} largest are the \
                 clusters and the others join them; link more rows, or ask for more clusters"
            ),
            Self::AllNoise => {
                write!(f, "every row is noise; let the method join rows that lie further apart")
            }
            Self::FlatComponents => write!(
                f,
                "all rows of a component share a value, as with a category or a count, and BIC \
                 rewards that without limit; leave such columns out, raise {} or give K",
                option_name("reg_covar")
            ),
            Self::LateRows => write!(
                f,
                "rows are coming over 50 half-lives behind the newest time seen, and count for \
                 nothing; if that time was wrong, the stream must be started again"
            ),
            Self::TimesAhead => write!(
                f,
                "a row's time lies far ahead of the rows around it, so it counts as if it had \
                 their time; if it was right, sort the rows by time"
            ),
            Self::RaisedThreshold { limit, threshold } => write!(
                f,
                "{} was raised to {threshold} to keep to {limit} subclusters, since joining \
                 more is slow; give one that suits the units of the data, or scale the data",
                option_name("threshold")
            ),
            Self::LoweredThreshold { threshold } => write!(
                f,
                "{} was lowered to {threshold}, since it gave fewer subclusters than \
                 clusters; give one that suits the units of the data",
                option_name("threshold")
            ),
            Self::FewSubclusters { found, n_clusters } => write!(
                f,
                "only {found} subclusters were found for {n_clusters} clusters; lower {}",
                option_name("threshold")
            ),
            Self::ZeroRows { count: 1 } => write!(
                f,
                "1 row is all zeros and has no direction; it was kept out of the centres, and its \
                 label means nothing"
            ),
            Self::ZeroRows { count } => write!(
                f,
                "{count} rows are all zeros and have no direction; they were kept out of the \
                 centres, and their labels mean nothing"
            ),
        }
    }
}
