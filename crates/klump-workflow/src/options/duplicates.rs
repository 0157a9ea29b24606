//! What a search for duplicates is asked.

use std::path::PathBuf;

use clap::Args;
use klump::Metric;
use serde::Deserialize;

use super::one_of;

/// What [`duplicates`](crate::duplicates()) is asked. Each field is a flag of the command and a
/// keyword in Python.
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
pub struct DuplicateOptions {
    /// The largest distance between a duplicate and the row that is kept (default: 0.01 for the cosine
    /// distance of texts and vectors, else 0).
    #[arg(long, value_name = "DISTANCE", allow_negative_numbers = true)]
    pub threshold: Option<f64>,
    /// How numbers are compared, in their own units (default: cosine for a column of vectors, euclidean
    /// for an array, and euclidean in interquartile ranges for a table's columns).
    #[arg(long, value_parser = one_of::<Metric>(&["euclidean", "cosine"]))]
    pub metric: Option<Metric>,
    /// Compare these columns only (default: all but an id without repeats).
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub columns: Vec<String>,
    /// Leave these columns out.
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub ignore: Vec<String>,
    /// Compare these columns by their words, whatever they look like.
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub text: Vec<String>,
    /// Write the rows to keep, with all their columns, in any format of the labels.
    #[arg(long, value_name = "OUT.csv", help_heading = "Output")]
    pub unique: Option<PathBuf>,
}
