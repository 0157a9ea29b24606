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

mod compare;
mod disclosure;
mod error;
mod features;
pub mod files;
mod fit;
mod gaps;
mod job;
mod labelling;
mod large;
mod like;
mod numbering;
mod options;
mod pipeline;
mod predict;
mod profile;
mod report;
mod score;
mod scores;
mod soft;
pub mod stream;
mod summary;
mod terminal;
mod text;
mod topics;
mod transform;
mod views;
mod weighting;

pub use compare::{CompareOptions, Comparison, ComparisonSummary, Contender, Skipped, compare};
pub use disclosure::{Disclosed, Disclosure, Rows};
pub use error::{Error, Result};
pub use fit::{Clustering, fit};
pub use klump_table::Table;
pub use klump_text::Frequency;
pub use large::fit_file;
pub use options::{FitOptions, K};
pub use pipeline::{Labelled, NO_CLUSTER, Pipeline};
pub use predict::{Prediction, PredictionSummary};
pub use report::write_report;
pub use score::{ScoreOptions, ScoreSummary, score};
pub use scores::{AllScores, InternalScores, Scores};
pub use soft::Softness;
pub use summary::{ChosenK, Cluster, Measure, Summary, TypicalRow};
pub use text::TextOptions;
pub use views::{Columns, View, ViewSummary};
