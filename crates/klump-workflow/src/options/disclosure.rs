//! What an explanation may show of single rows.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

/// Which single rows an explanation has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    /// A typical row or the exemplars of each cluster, and the report's sample of unnamed rows.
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
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Output")]
pub struct Disclosure {
    /// Show these columns in the summary and the report, even if they identify a person.
    #[arg(long, value_name = "A,B", display_order = 100)]
    pub show: Vec<String>,
    /// none keeps every single row's values out of the summary and the report.
    #[arg(long, value_enum, default_value_t, display_order = 101)]
    pub rows: Rows,
}
