//! What an explanation may show of single rows.

use serde::{Deserialize, Serialize};

/// Which single rows an explanation has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    /// A typical row or the exemplars of each cluster, and the dots of the report's map.
    #[default]
    Typical,
    /// None, and no figure that rests on one row.
    None,
}

impl Rows {
    /// The fewest rows on which a figure may rest.
    pub(crate) fn fewest(self) -> usize {
        if self == Self::None { 2 } else { 1 }
    }
}

/// The user's word on what an explanation shows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Disclosure {
    /// Columns to show as they are, even if they identify a person.
    pub show: Vec<String>,
    /// Which single rows it has.
    pub rows: Rows,
}
