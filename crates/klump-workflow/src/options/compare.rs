//! What a comparison of methods is asked.

use serde::Deserialize;

use crate::FitOptions;

/// What [`compare`](crate::compare()) is asked.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct CompareOptions {
    /// The columns and the number of clusters. Its method and parameters are not used.
    #[serde(flatten)]
    pub fit: FitOptions,
    /// Names from [`klump::catalog`]; by default all that suit the table.
    pub methods: Vec<String>,
    /// The seconds after which a method is stopped and skipped.
    pub time_limit: f64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { fit: FitOptions::default(), methods: Vec::new(), time_limit: 10.0 }
    }
}
