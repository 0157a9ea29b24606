//! Named groups of columns.

use std::str::FromStr;

use serde::Deserialize;

/// A named group of columns.
#[derive(Clone, Debug, Deserialize)]
pub struct View {
    /// Its name in the summary.
    pub name: String,
    /// Its columns.
    pub columns: Vec<Columns>,
}

/// One or more columns of a table.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Columns {
    /// The column at this index, from 0.
    Index(usize),
    /// A name or, separated by commas, names, numbers from 1, and ranges such as `a..c` or `1-9`.
    Listed(String),
}

impl FromStr for View {
    type Err = &'static str;

    /// Reads `NAME=COLUMNS`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
        let (name, list) =
            parts.ok_or("write NAME=COLUMNS, as in size=height,width or colour=10..19")?;
        let columns = (!list.trim().is_empty()).then(|| Columns::Listed(list.to_owned()));
        Ok(Self { name: name.trim().to_owned(), columns: columns.into_iter().collect() })
    }
}
