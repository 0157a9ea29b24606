//! What the scoring of a clustering is asked.

use clap::Args;
use klump::Metric;
use klump_table::{RoleOptions, Table};

use super::{TextOptions, one_of};

/// What [`score`](crate::score()) is asked.
#[derive(Clone, Debug, Args)]
pub struct ScoreOptions {
    /// The table that holds the clusters, if not the one with the features.
    #[arg(skip)]
    pub labels: Option<Table>,
    /// The column of clusters; -1 or an empty cell means none.
    #[arg(long, value_name = "COLUMN", default_value = "cluster")]
    pub cluster: String,
    /// How the silhouette compares rows (default: cosine for text alone, else euclidean).
    #[arg(long, value_parser = one_of::<Metric>(&["euclidean", "cosine"]))]
    pub metric: Option<Metric>,
    /// The silhouette is exact up to this many rows, and sampled beyond.
    #[arg(long, value_name = "ROWS", default_value_t = 20_000)]
    pub sample: usize,
    /// The user's word on the other columns.
    #[command(flatten)]
    pub roles: RoleOptions,
    /// How free text becomes terms.
    #[command(flatten)]
    pub terms: TextOptions,
}
