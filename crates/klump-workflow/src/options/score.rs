//! What the scoring of a clustering is asked.

use klump::Metric;
use klump_table::{RoleOptions, Table};

use crate::TextOptions;

/// What [`score`](crate::score()) is asked.
#[derive(Clone, Debug)]
pub struct ScoreOptions<'a> {
    /// The table that holds the clusters, if not the one with the features.
    pub labels: Option<&'a Table>,
    /// The column of clusters, in which -1 and empty cells mean noise.
    pub cluster: &'a str,
    /// The user's word on the other columns.
    pub roles: RoleOptions,
    /// How free text becomes terms.
    pub terms: TextOptions,
    /// How the silhouette compares rows; by default as a fit does, by cosine for text alone.
    pub metric: Option<Metric>,
    /// The silhouette is exact up to this many rows, and sampled beyond.
    pub sample: usize,
}
