//! What the explanation of any tool's clusters is asked.

use clap::Args;
use klump_table::{RoleOptions, Table};
use serde::Deserialize;

use super::{Disclosure, TextOptions};

/// What [`explain`](crate::explain()) is asked.
#[derive(Clone, Debug, Deserialize, Args)]
#[serde(default)]
pub struct ExplainOptions {
    /// The table that holds the clusters, if not the one with the features.
    #[serde(skip)]
    #[arg(skip)]
    pub labels: Option<Table>,
    /// The column of clusters; -1 or an empty cell means none.
    #[arg(long, value_name = "COLUMN", default_value = "cluster")]
    pub cluster: String,
    /// What the explanation shows of single rows.
    #[serde(flatten)]
    #[command(flatten)]
    pub disclosure: Disclosure,
    /// The user's word on the other columns.
    #[serde(flatten)]
    #[command(flatten)]
    pub roles: RoleOptions,
    /// How free text becomes terms.
    #[serde(flatten)]
    #[command(flatten)]
    pub terms: TextOptions,
}

impl Default for ExplainOptions {
    fn default() -> Self {
        let (labels, disclosure, roles, terms) = Default::default();
        Self { labels, cluster: "cluster".to_owned(), disclosure, roles, terms }
    }
}
