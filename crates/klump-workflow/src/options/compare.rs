//! What a comparison of methods is asked.

use clap::Args;
use serde::Deserialize;

use crate::FitOptions;

/// What [`compare`](crate::compare()) is asked.
#[derive(Clone, Debug, Deserialize, Args)]
#[serde(default)]
pub struct CompareOptions {
    /// The columns and the number of clusters. Its method and parameters are not used.
    #[serde(flatten)]
    #[command(flatten)]
    pub fit: FitOptions,
    /// Run these methods only, whatever the size of the table.
    #[arg(long, value_name = "A,B", help_heading = None)]
    pub methods: Vec<String>,
    /// The seconds after which a method is stopped and skipped.
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().time_limit, help_heading = None)]
    pub time_limit: f64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { fit: FitOptions::default(), methods: Vec::new(), time_limit: 10.0 }
    }
}
