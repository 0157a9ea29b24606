//! What is asked about outliers.

use clap::Args;
use serde::Deserialize;

/// The user's word on outliers.
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Output")]
pub struct OutlierOptions {
    /// Give each row a score: how many times sparser its surroundings are than those of its neighbours.
    #[arg(long, display_order = 102)]
    pub outlier_scores: bool,
    /// Score each row, and call it an outlier if its score is above this, such as 2.
    #[arg(long, value_name = "SCORE", display_order = 103)]
    pub outlier_limit: Option<f64>,
}

impl OutlierOptions {
    pub(crate) fn wants_scores(&self) -> bool {
        self.outlier_scores || self.outlier_limit.is_some()
    }

    pub(crate) fn check(&self) -> crate::Result<()> {
        let Some(limit) = self.outlier_limit.filter(|limit| limit.is_nan() || *limit <= 1.0) else {
            return Ok(());
        };
        let option = klump::option_name("outlier_limit");
        let problem =
            format!("{option}: must be above 1, the score of an ordinary row, not {limit}");
        Err(klump::Error::Parameter(problem).into())
    }
}
