//! The choice of the input's columns that go into a labels file.

use klump::for_caller;
use serde::Deserialize;

use crate::roles::names::{Hint, hint};
use crate::spelling::name_key;
use crate::{Column, Result, Table};

/// Which of the input's columns are written beside the results.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Keep {
    /// The column that identifies a row, if there is one.
    #[default]
    Id,
    /// All of them.
    All,
    /// These.
    Named(Vec<String>),
}

impl From<String> for Keep {
    /// Reads `id`, `all`, `none`, or names with commas between them.
    fn from(text: String) -> Self {
        match text.as_str() {
            "id" => Self::Id,
            "all" => Self::All,
            "none" => Self::Named(Vec::new()),
            names => Self::Named(names.split(',').map(str::to_owned).collect()),
        }
    }
}

impl Keep {
    /// Whether a column called `name` may be written, as far as is known before its values are read.
    pub(crate) fn may_include(&self, name: &str) -> bool {
        match self {
            Self::Id => matches!(hint(name), Some(Hint::Id | Hint::MaybeId)),
            Self::All => true,
            Self::Named(names) => names.iter().any(|kept| name_key(kept) == name_key(name)),
        }
    }

    /// The columns to write. `id` names the column that identifies a row.
    pub fn columns<'a>(&self, table: &'a Table, id: Option<&str>) -> Result<Vec<&'a Column>> {
        match self {
            Self::Id => Ok(id
                .and_then(|id| table.position(id))
                .map(|at| &table.columns[at])
                .into_iter()
                .collect()),
            Self::All => Ok(table.columns.iter().collect()),
            Self::Named(names) => {
                names.iter().map(|name| table.column(name, &for_caller("`keep` names"))).collect()
            }
        }
    }
}

/// The name under which a kept column is written. One that is named like any of the `results` gets
/// the prefix `input_`, as often as it takes to differ from the other `inputs` too.
pub(crate) fn kept_name<'a>(
    own: &str,
    inputs: impl Iterator<Item = &'a str> + Clone,
    results: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let mut name = own.to_owned();
    while results.clone().any(|result| result.eq_ignore_ascii_case(&name))
        || name != own && inputs.clone().any(|other| other == name)
    {
        name.insert_str(0, "input_");
    }
    name
}
