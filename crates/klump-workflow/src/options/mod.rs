//! What the user can ask for.

mod auto;
mod compare;
mod disclosure;
mod duplicates;
mod explain;
mod like;
mod outliers;
mod score;
mod text;
mod views;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use compare::CompareOptions;
pub use disclosure::{Disclosure, Rows};
pub use duplicates::DuplicateOptions;
pub use explain::ExplainOptions;
use klump::catalog::Method;
use klump::select::MAX_K;
use klump_table::{RoleOptions, Table};
pub use outliers::OutlierOptions;
pub use score::ScoreOptions;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
pub use text::TextOptions;
pub use views::{Columns, View};

use crate::Pipeline;

/// How many clusters to make.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum K {
    /// Search, and widen the search while the best K is at its edge.
    Auto,
    /// This many.
    Exactly(usize),
    /// The best of these.
    Among(Vec<usize>),
}

impl FromStr for K {
    type Err = String;

    /// Reads `auto`, `4`, `2..30` (both ends included) or `3,5,8`.
    fn from_str(text: &str) -> Result<Self, String> {
        let count = |text: &str| text.trim().parse().ok().filter(|&k: &usize| k > 0);
        let range = |text: &str| -> Option<RangeInclusive<usize>> {
            let (low, high) =
                text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
            Some(count(low)?..=count(high)?)
                .filter(|range| !range.is_empty() && *range.end() <= MAX_K)
        };
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        let among = || {
            text.split(',')
                .map(range)
                .collect::<Option<Vec<_>>>()
                .map(|ranges| Self::Among(ranges.into_iter().flatten().collect()))
        };
        count(text).map(Self::Exactly).or_else(among).ok_or_else(|| {
            format!("k must be auto, a count of 1 or more, or a range such as 2..30 that ends by {MAX_K}")
        })
    }
}

impl TryFrom<String> for K {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Everything about a fit but the table, the seed and the threads. Each field that is not skipped is a
/// flag of the command and a keyword in Python.
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
pub struct FitOptions {
    /// How many clusters: a count, a range such as 2..30 to choose from, or auto (the default).
    #[arg(short, long, visible_alias = "n-clusters", allow_negative_numbers = true)]
    pub k: Option<K>,
    /// A name from [`klump::catalog`]; by default `auto`, and `wcomec` with views.
    #[arg(skip)]
    pub method: Option<String>,
    /// The method's parameters, other than `n_clusters`.
    #[arg(skip)]
    pub params: Map<String, Value>,
    /// Whether the labelled rows get their memberships too.
    #[arg(skip)]
    pub memberships: bool,
    /// Whether they get their runners-up and margins.
    #[arg(skip)]
    pub margins: bool,
    /// What the explanation shows of single rows.
    #[serde(flatten)]
    #[command(flatten)]
    pub disclosure: Disclosure,
    /// Whether the rows get outlier scores, and their limit.
    #[serde(flatten)]
    #[command(flatten)]
    pub outliers: OutlierOptions,
    /// Give each row a place on a map, map_x and map_y, on which similar rows lie together (UMAP).
    #[arg(long, display_order = 104, help_heading = "Output")]
    pub map: bool,
    /// Measure each cluster's stability on all rows and for any method, which takes four more fits
    /// (default: on a sample, for k-means on a table).
    #[arg(long, display_order = 105, help_heading = "Output")]
    pub stability: bool,
    /// The user's word on the columns.
    #[serde(flatten)]
    #[command(flatten)]
    pub roles: RoleOptions,
    /// Groups of columns, each of which a multi-view method (by default wcomec) weighs as one: names,
    /// numbers from 1, and ranges such as red..blue or 10-19.
    #[arg(long = "view", value_name = "NAME=COLUMNS", help_heading = "Columns")]
    pub views: Vec<View>,
    /// How free text becomes terms.
    #[serde(flatten)]
    #[command(flatten)]
    pub terms: TextOptions,
    /// An earlier model whose cluster numbers are kept, and without `k` its number of clusters.
    #[serde(skip)]
    #[arg(skip)]
    pub like: Option<Pipeline>,
    /// The first centres, as rows with the table's columns. The clusters keep their order.
    #[serde(skip)]
    #[arg(skip)]
    pub start: Option<Table>,
}

impl FitOptions {
    /// The method that views get, unless one is named.
    pub const METHOD_FOR_VIEWS: &str = "wcomec";

    /// The number of clusters or, if there is a choice, the least, unless that is as few as can be.
    pub(crate) fn n_clusters(&self) -> Option<usize> {
        match &self.k {
            _ if self.start.is_some() => self.start.as_ref().map(Table::n_rows),
            Some(K::Exactly(k)) => Some(*k),
            Some(K::Among(ks)) => ks.iter().copied().min().filter(|&least| least > 2),
            Some(K::Auto) => None,
            None => self.earlier_n_clusters(),
        }
    }

    /// Whether the number of clusters is given, or a range for it.
    pub(crate) fn sets_k(&self) -> bool {
        matches!(self.k, Some(K::Among(_))) || self.n_clusters().is_some()
    }

    /// The number of clusters in `like`, unless it found only noise.
    pub(crate) fn earlier_n_clusters(&self) -> Option<usize> {
        self.like.as_ref().map(|like| like.file.model.n_clusters()).filter(|&count| count > 0)
    }

    pub(crate) fn names_columns(&self) -> bool {
        self.roles.names_columns() || !self.views.is_empty()
    }

    /// `table` with the columns that these options can name.
    pub(crate) fn view_of<'a>(&self, table: &'a Table) -> Cow<'a, Table> {
        if self.names_columns() { table.split_matrix() } else { Cow::Borrowed(table) }
    }
}

/// The schemas of the parameters that [`FitOptions::params`] can hold: all but the number of clusters
/// and the views, which are options of their own.
pub fn method_parameters(method: &Method) -> Map<String, Value> {
    let Value::Object(mut all) = method.schema()["properties"].take() else { return Map::new() };
    all.retain(|name, _| !["n_clusters", "n_components", "views"].contains(&name.as_str()));
    all
}

/// Parses a flag into one of the core's enums, by the names that serde knows it by.
pub(crate) fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn k_is_a_word_a_count_or_a_range() {
        assert_eq!("Auto".parse(), Ok(K::Auto));
        assert_eq!("40000".parse(), Ok(K::Exactly(40_000)));
        assert_eq!("2..4,8".parse(), Ok(K::Among(vec![2, 3, 4, 8])));
        for text in ["0", "-1", "5..2", "2..", "2.5", "2..99999999999", ""] {
            assert!(text.parse::<K>().is_err(), "{text}");
        }
    }
}
