//! From a raw table to explained clusters. The command line and `klump.fit` in Python are thin layers over this.
//!
//! ```
//! use klump::Run;
//! use klump_table::ReadOptions;
//! use klump_workflow::{FitOptions, K, Table};
//!
//! let csv = "id,spend,visits\nA,$10,1\nB,$12,?\nC,$11,2\nD,$95,9\nE,$99,8\n";
//! let table = Table::from_reader("shop.csv", csv.as_bytes(), &ReadOptions::default())?;
//! let options = FitOptions { k: Some(K::Exactly(2)), ..FitOptions::default() };
//! let clustering = klump_workflow::fit(&table, &options, &Run::new())?;
//! assert_eq!(clustering.rows.labels, [0, 0, 0, 1, 1]);
//! assert_eq!(clustering.summary.clusters[1].distinguishing[0].shown, "$97");
//! # Ok::<(), klump_workflow::Error>(())
//! ```

// The stages, from the first. Each uses only those above it, which a test checks.
mod error;

mod embedding;

mod names;

mod rules;

mod pipeline;

mod options;

mod prepare;

mod fit;

mod explain;

mod show;

mod export;

pub mod files;

pub mod stream;

mod duplicates;

mod tasks;

pub use duplicates::{ComparedColumn, DuplicateGroup, DuplicateSummary, Duplicates, duplicates};
pub use error::{Error, Result};
pub use explain::Clustering;
pub use explain::comparison::{Comparison, ComparisonSummary, Contender, Skipped};
pub use explain::disclosure::Disclosed;
pub use explain::levels::Level;
pub use explain::prediction::{Prediction, PredictionSummary};
pub use explain::scores::{AllScores, InternalScores, ScoreSummary, Scores};
pub use explain::softness::Softness;
pub use explain::summary::{Cluster, Figures, Measure, Noise, Summary, TypicalRow};
pub use explain::views::ViewSummary;
pub use export::SqlOptions;
pub use fit::{ChosenK, Labelled, NO_CLUSTER, Verdict};
pub use klump_table::Table;
pub use klump_text::Frequency;
#[doc(hidden)]
pub use options::method_parameters;
pub use options::{
    Columns, CompareOptions, Disclosure, DuplicateOptions, ExplainOptions, FitOptions, K,
    OutlierOptions, Rows, ScoreOptions, TextOptions, View,
};
pub use pipeline::Pipeline;
pub use rules::Rule;
pub use show::report::write_report;
pub use show::sheets::Sheets;
pub use tasks::compare::compare;
pub use tasks::explain::explain;
pub use tasks::fit;
pub use tasks::large::fit_file;
pub use tasks::live::Live;
pub use tasks::score::score;
