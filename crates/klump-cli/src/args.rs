//! The commands, and the flags that name files or concern the process. Other flags are the fields of
//! the option structs in `klump_table` and `klump_workflow`, and of the methods.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, Parser, Subcommand};
use klump::Run;
use klump_table::{Keep, ReadOptions};
use klump_workflow::{
    CompareOptions, DuplicateOptions, ExplainOptions, FitOptions, Result, ScoreOptions,
    TextOptions, files,
};

/// Finds and explains the clusters in a table.
#[derive(Parser)]
#[command(name = "klump", bin_name = "klump", version, max_term_width = 100)]
#[command(disable_help_flag = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print help
    // The long form would give each flag a paragraph, and each of its possible values a line.
    #[arg(short, long, global = true, action = ArgAction::HelpShort, display_order = 100)]
    help: Option<bool>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant)]
pub enum Command {
    /// Cluster the rows of a file
    Fit(Fit),
    /// Label the rows of a file with a saved model
    Predict(Predict),
    /// Cluster rows as they arrive, from a pipe or a growing file
    Stream(crate::stream::Stream),
    /// Score a clustering, from klump or any other tool
    Score(Score),
    /// Describe the clusters of any tool, as fit describes its own
    Explain(Explain),
    /// Give the clusters of a saved model your own names, or list their names
    Rename(Rename),
    /// Run the methods that suit a file, and rank them
    Compare(Compare),
    /// Find the groups of near-equal rows, texts or vectors, and one row of each to keep
    Duplicates(Duplicates),
    /// Print a saved model as a SQL query that labels a table
    Export(Export),
    /// List the clustering methods, or describe one
    Methods {
        /// The method to describe, with its flags
        name: Option<String>,
    },
    /// Print a script that completes klump's commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub options: FitOptions,
    #[command(flatten)]
    pub files: FitFiles,
    /// Keep the cluster numbers of an earlier model, and by default its K
    #[arg(long, value_name = "OLD.klump", help_heading = None)]
    pub like: Option<PathBuf>,
    /// Start from these centres: a table with the same columns, and a row for each cluster
    #[arg(long, value_name = "CENTRES.csv", help_heading = None)]
    pub start: Option<PathBuf>,
    /// The clustering method (default: auto; kmeans if one of its flags is given, and wcomec with views)
    #[arg(long, value_name = "NAME", help_heading = "Method")]
    pub method: Option<String>,
    /// Also print rules that describe the clusters, in the file's own units
    #[arg(long, help_heading = "Output")]
    pub rules: bool,
}

#[derive(Args)]
#[command(after_help = "The labels, the model and the report's clusters are the first method's.")]
pub struct Compare {
    #[command(flatten)]
    pub options: CompareOptions,
    #[command(flatten)]
    pub files: FitFiles,
}

/// What `fit` and `compare` read and write.
#[derive(Args)]
pub struct FitFiles {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
    /// Save the model with its preparation
    #[arg(long, value_name = "OUT.klump")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub documents: Documents,
}

/// The files that explain a clustering.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Documents {
    /// Write the explanation as one HTML page
    #[arg(long, value_name = "OUT.html")]
    pub report: Option<PathBuf>,
    /// Write the profile, the sizes, the columns and the rules as the sheets of a workbook
    #[arg(long, value_name = "OUT.xlsx")]
    pub summary: Option<PathBuf>,
}

#[derive(Args)]
pub struct Explain {
    /// A file with each row's cluster, or the column of FILE that holds it (default: FILE)
    #[arg(long, value_name = "FILE|COLUMN")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub options: ExplainOptions,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub documents: Documents,
    /// Also print rules that describe the clusters, in the file's own units
    #[arg(long, help_heading = "Output")]
    pub rules: bool,
}

#[derive(Args)]
pub struct Rename {
    /// A model saved by `klump fit --model` or from Python, which is changed in place
    pub model: PathBuf,
    /// A cluster and its name, such as 0="At risk"; an empty name brings back the automatic one
    #[arg(value_name = "NUMBER=NAME", value_parser = parse_name)]
    pub names: Vec<(usize, String)>,
}

fn parse_name(text: &str) -> Result<(usize, String), &'static str> {
    let pair = text
        .split_once('=')
        .and_then(|(number, name)| Some((number.trim().parse().ok()?, name.to_owned())));
    pair.ok_or("give a cluster's number and its name, such as 0=\"At risk\"")
}

#[derive(Args)]
#[command(after_help = "Without --labels or --json, the labels go to standard output as CSV.")]
pub struct Predict {
    /// A model saved by `klump fit --model` or from Python
    pub model: PathBuf,
    /// The rows to label, in files, folders or patterns, or - for standard input, whose rows are labelled as they come; columns are matched by name
    #[arg(required = true)]
    pub file: Vec<PathBuf>,
    /// At the end of the file, wait for more rows and label those too, also across rotation
    #[arg(short, long)]
    pub follow: bool,
    /// With a model of the method balanced, label all rows together so that the clusters keep their size limits
    #[arg(long, conflicts_with = "follow")]
    pub keep_limits: bool,
    /// The columns that hold the text, if they are named otherwise than in the fit
    #[arg(long, value_name = "A,B")]
    pub text: Vec<String>,
    /// The folder or name of the fit's embedding model, if it is elsewhere now
    #[arg(long, value_name = "MODEL")]
    pub embed: Option<String>,
    /// A column of known classes to score the clusters against
    #[arg(long, value_name = "COLUMN")]
    pub truth: Option<String>,
    /// Spellings of a missing value, beside those of the fit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub na: Vec<String>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: ReadOptions,
}

#[derive(Args)]
pub struct Export {
    /// A model saved by `klump fit --model` or from Python
    pub model: PathBuf,
    #[command(flatten)]
    pub options: klump_workflow::SqlOptions,
}

#[derive(Args)]
pub struct Score {
    /// A file with each row's cluster, or the column of FILE that holds it (default: FILE)
    #[arg(long, value_name = "FILE|COLUMN")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub options: ScoreOptions,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Duplicates {
    /// A table, an array or documents, in any files, folders or patterns that fit takes, or - for standard input
    #[arg(required = true)]
    pub file: Vec<PathBuf>,
    #[command(flatten)]
    pub options: DuplicateOptions,
    /// Write each row's group, whether to keep it, and its distance from the kept row, as .csv, .tsv, .jsonl, .parquet, .feather or .xlsx; - for standard output
    #[arg(long, value_name = "OUT.csv", help_heading = "Output")]
    pub labels: Option<PathBuf>,
    /// The input's columns to write beside the labels: id, all, none, or their names
    #[arg(long, value_name = "COLUMNS", default_value = "id", help_heading = "Output")]
    pub keep: Keep,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub reading: ReadOptions,
}

/// A table that is prepared for clustering.
#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Input {
    /// CSV, TSV, JSON Lines, Parquet, Arrow, xlsx, .npy, .fvecs or .fbin, perhaps packed with gzip or zstd; several such files, a folder
    /// of them or a pattern, as one table; a .txt file with a document on each line; a folder of text files; or - for
    /// standard input
    #[arg(required = true)]
    pub file: Vec<PathBuf>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub common: Common,
    /// A file of words to drop, one a line, beside the built-in Chinese and English ones
    #[arg(long, value_name = "FILE", help_heading = "Text")]
    stop_words: Option<PathBuf>,
    /// A file of words and phrases to keep in one piece, one a line, such as a jieba user dictionary
    #[arg(long, value_name = "FILE", help_heading = "Text")]
    user_words: Option<PathBuf>,
    #[command(flatten)]
    pub reading: ReadOptions,
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub threads: Threads,
    /// The most memory to use, such as 512M or 4G; fit and predict read a larger file in passes (default: half of the
    /// machine's or container's)
    #[arg(long, value_name = "SIZE", value_parser = files::parse_size)]
    pub memory: Option<usize>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Threads {
    /// How many threads (default: one for each core)
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..), help_heading = None)]
    threads: Option<u16>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Write each row's cluster as .csv, .tsv, .jsonl (each also .gz or .zst), .parquet, .feather or .xlsx; - for standard output
    #[arg(long, value_name = "OUT.csv")]
    pub labels: Option<PathBuf>,
    /// The input's columns to write beside the labels: id, all, none, or their names
    #[arg(long, value_name = "COLUMNS", default_value = "id")]
    pub keep: Keep,
    /// Add each row's distance and outlier flag to the labels, as predict always does
    #[arg(long)]
    pub distances: bool,
    /// With a soft method, add how far each row belongs to each cluster to the labels
    #[arg(long)]
    pub memberships: bool,
    /// Add each row's runner-up cluster to the labels, and the margin by which its own is ahead, up to 1
    #[arg(long)]
    pub margins: bool,
}

impl Threads {
    pub fn run(&self) -> Run {
        Run::new().with_threads(self.threads.map_or(0, usize::from))
    }
}

impl Input {
    /// The table, and the lists of words.
    pub fn paths(&self) -> Vec<&Path> {
        let files = self.file.iter().chain(&self.stop_words).chain(&self.user_words);
        files.map(PathBuf::as_path).collect()
    }

    pub fn read_words_into(&self, terms: &mut TextOptions) -> Result<()> {
        let words = |path: &Option<PathBuf>| match path {
            Some(path) => files::read_words(path, self.reading.encoding.clone()),
            None => Ok(Vec::new()),
        };
        (terms.stop_words, terms.user_words) = (words(&self.stop_words)?, words(&self.user_words)?);
        Ok(())
    }
}
