//! The flags, other than those of the methods.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use klump::Metric;
use klump_table::{Decimal, Format, Keep, ReadOptions, RoleOptions, Scale};
use klump_workflow::{Disclosure, Frequency, K, Rows, TextOptions, files};
use serde::de::DeserializeOwned;

/// Finds and explains the clusters in a table.
#[derive(Parser)]
#[command(name = "klump", bin_name = "klump", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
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
    /// Run the methods that suit a file, and rank them
    Compare(crate::compare::Compare),
    /// List the clustering methods, or describe one
    Methods(Methods),
    /// Print a script that completes klump's commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Methods {
    /// The method to describe, with its flags
    pub name: Option<String>,
}

#[derive(Args)]
pub struct Fit {
    /// CSV, TSV, JSON Lines, Parquet, xlsx or .npy, perhaps gzipped; a .txt file with a document on each line; a folder of
    /// text files; or - for standard input
    pub file: PathBuf,
    /// How many clusters: a count, a range such as 2..30 to choose from, or auto [default: auto]
    #[arg(short, long, visible_alias = "n-clusters", allow_negative_numbers = true)]
    pub k: Option<K>,
    /// Keep the cluster numbers of an earlier model, and by default its K
    #[arg(long, value_name = "OLD.klump")]
    pub like: Option<PathBuf>,
    /// Start from these centres: a file with the same columns, and a row for each cluster
    #[arg(long, value_name = "CENTRES.csv")]
    pub start: Option<PathBuf>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub common: Common,
    /// Save the model with its preparation
    #[arg(long, value_name = "OUT.klump", help_heading = "Output")]
    pub model: Option<PathBuf>,
    /// Write the explanation as one HTML page
    #[arg(long, value_name = "OUT.html", help_heading = "Output")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub shown: Shown,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub views: Views,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(after_help = "Without --labels or --json, the labels go to standard output as CSV.")]
pub struct Predict {
    /// A model saved by `klump fit --model` or from Python
    pub model: PathBuf,
    /// The rows to label; columns are matched by name
    pub file: PathBuf,
    /// The columns that hold the text, if they are named otherwise than in the fit
    #[arg(long, value_name = "A,B")]
    pub text: Vec<String>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Score {
    /// The rows, prepared as by `klump fit`
    pub file: PathBuf,
    /// A file with each row's cluster, or the column of FILE that holds it [default: FILE]
    #[arg(long, value_name = "FILE|COLUMN")]
    pub labels: Option<PathBuf>,
    /// The column of clusters; -1 or an empty cell means none
    #[arg(long, value_name = "COLUMN", default_value = "cluster")]
    pub cluster: String,
    /// How the silhouette compares rows [default: cosine for text alone, else euclidean]
    #[arg(long, value_parser = one_of::<Metric>(&["euclidean", "cosine"]))]
    pub metric: Option<Metric>,
    /// The silhouette is exact up to this many rows, and sampled beyond
    #[arg(long, value_name = "ROWS", default_value_t = 20_000)]
    pub sample: usize,
    /// The seed of the sample
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Common {
    /// A column of known classes: it is kept out of the features, and the clusters are scored against it
    #[arg(long, value_name = "COLUMN")]
    pub truth: Option<String>,
    /// How many threads [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    pub threads: Option<u16>,
    /// The most memory to use, such as 512M or 4G; fit and predict read a larger file in passes [default: half of the
    /// machine's or container's]
    #[arg(long, value_name = "SIZE", value_parser = files::parse_size)]
    pub memory: Option<usize>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Write each row's cluster as .csv, .tsv, .jsonl or .parquet; - for standard output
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
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Shown {
    /// Show these columns in the summary and the report, even if they identify a person
    #[arg(long, value_name = "A,B")]
    show: Vec<String>,
    /// none keeps every single row's values out of the summary and the report
    #[arg(long, default_value = "typical", value_parser = one_of::<Rows>(&["typical", "none"]))]
    rows: Rows,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct Columns {
    /// Cluster on these columns only, whatever they look like
    #[arg(long, value_name = "A,B")]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "A,B")]
    ignore: Vec<String>,
    /// Read these columns as categories
    #[arg(long, value_name = "A,B")]
    category: Vec<String>,
    /// A column whose values go round, with its period, such as hour=24 or month=12
    #[arg(long, value_name = "COLUMN=PERIOD")]
    cyclic: Vec<String>,
    /// Take these columns' values as they stand: infer no missing code, flag, place, logarithm or cap
    #[arg(long, value_name = "A,B")]
    literal: Vec<String>,
    /// Cluster on the words in these columns, and on any numeric columns beside them
    #[arg(long, value_name = "A,B")]
    text: Vec<String>,
    /// Name the clusters from the text in this column, without clustering on it
    #[arg(long, value_name = "COLUMN")]
    describe: Option<String>,
    /// COLUMN=2 makes a column count twice; COLUMN alone holds the weight of each row
    #[arg(long, value_name = "COLUMN[=FACTOR]")]
    weight: Vec<String>,
    /// auto standardises a table's numbers, logs skewed amounts first, weighs each column by how well it separates
    /// groups, and leaves vectors and .npy as they are; standard only standardises everything
    #[arg(long, default_value = "auto", value_parser = one_of::<Scale>(&["auto", "standard", "none"]))]
    scale: Scale,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct Views {
    /// A group of columns that a multi-view method (by default wcomec) weighs as one: names, numbers from 1, and
    /// ranges such as red..blue or 10-19; can be repeated
    #[arg(long, value_name = "NAME=COLUMNS")]
    pub view: Vec<klump_workflow::View>,
}

#[derive(Args)]
#[command(next_help_heading = "Text")]
pub struct Terms {
    /// A file of words to drop, one a line, beside the built-in Chinese and English ones
    #[arg(long, value_name = "FILE")]
    pub stop_words: Option<PathBuf>,
    /// Do not drop the built-in stop words
    #[arg(long)]
    keep_stop_words: bool,
    /// A file of words and phrases to keep in one piece, one a line, such as a jieba user dictionary
    #[arg(long, value_name = "FILE")]
    pub user_words: Option<PathBuf>,
    /// Reduce words to their stems
    #[arg(long, value_name = "LANGUAGE", num_args = 0..=1, default_missing_value = "english")]
    stem: Option<String>,
    /// Also count runs of up to this many words
    #[arg(long, value_name = "WORDS")]
    ngrams: Option<usize>,
    /// Drop terms in fewer documents: a count, or a share such as 0.01; 1 also keeps rare names and contact details [default: 2, or 1 below 100 documents]
    #[arg(long, value_name = "DOCUMENTS", value_parser = frequency)]
    min_df: Option<Frequency>,
    /// Drop terms in more documents: a count, or a share such as 0.5
    #[arg(long, value_name = "DOCUMENTS", value_parser = frequency)]
    max_df: Option<Frequency>,
    /// Keep only this many terms, the most often used
    #[arg(long, value_name = "TERMS")]
    max_terms: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading (normally worked out from the file)")]
pub struct Reading {
    /// A further spelling of a missing value; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub na: Vec<String>,
    /// Give cluster -1 to rows that cannot be read, instead of stopping at the first
    #[arg(long)]
    skip_bad_rows: bool,
    /// The encoding of a text file that is not UTF-8, such as windows-1252 or gbk
    #[arg(long)]
    encoding: Option<String>,
    /// The character between fields, or tab
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<char>,
    /// The decimal mark
    #[arg(long, value_parser = one_of::<Decimal>(&["point", "comma"]))]
    decimal: Option<Decimal>,
    /// The table starts with a row of names
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The table starts with a row of values
    #[arg(long)]
    no_header: bool,
    /// How many lines stand above the table
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The kind of file
    #[arg(long, value_parser = one_of::<Format>(&["csv", "jsonl", "parquet", "xlsx", "npy", "lines"]))]
    format: Option<Format>,
}

/// Parses an enum by the names that serde, and so Python, knows it by.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or tab"),
    }
}

fn frequency(text: &str) -> Result<Frequency, &'static str> {
    let share = |_| text.parse().map(Frequency::Share);
    text.parse()
        .map(Frequency::Count)
        .or_else(share)
        .map_err(|_| "give a count, or a share such as 0.5")
}

impl Terms {
    /// `file`, and the lists of words.
    pub fn inputs_with<'a>(&'a self, file: &'a Path) -> Vec<&'a Path> {
        let files = [Some(file), self.stop_words.as_deref(), self.user_words.as_deref()];
        files.into_iter().flatten().collect()
    }

    pub fn options(&self, reading: &Reading) -> klump_workflow::Result<TextOptions> {
        let words = |path: &Option<PathBuf>| {
            path.as_ref()
                .map_or(Ok(Vec::new()), |path| files::read_words(path, reading.encoding.clone()))
        };
        let Self { keep_stop_words, ngrams, min_df, max_df, max_terms, .. } = *self;
        let (stop_words, user_words, stem) =
            (words(&self.stop_words)?, words(&self.user_words)?, self.stem.clone());
        Ok(TextOptions {
            stop_words,
            keep_stop_words,
            user_words,
            stem,
            ngrams,
            min_df,
            max_df,
            max_terms,
        })
    }
}

impl Shown {
    pub fn options(self) -> Disclosure {
        Disclosure { show: self.show, rows: self.rows }
    }
}

impl Columns {
    pub fn options(self, common: &Common, reading: &Reading) -> RoleOptions {
        let Self { columns, ignore, category, cyclic, literal, text, describe, weight, scale } =
            self;
        let (truth, na) = (common.truth.clone(), reading.na.clone());
        RoleOptions {
            columns,
            ignore,
            category,
            cyclic,
            literal,
            weight,
            scale,
            truth,
            na,
            text,
            describe,
        }
    }
}

impl Reading {
    pub fn options(&self, keep: Keep) -> ReadOptions {
        ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: (self.header || self.no_header).then_some(self.header),
            skip: self.skip,
            sheet: self.sheet.clone(),
            keep,
            skip_bad_rows: self.skip_bad_rows,
            ..ReadOptions::default()
        }
    }
}
