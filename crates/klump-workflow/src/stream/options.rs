//! What a stream is asked to do.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use klump::StreamingKMeans;
use klump::stream::{Clock, Structure};
use klump_table::{Error, Keep, OutputFormat, ReadOptions, RoleOptions, Scale};
use serde_json::{Value, json};

use crate::Result;
use crate::files::{check_outputs, is_standard_output, is_standard_stream};
use crate::options::one_of;

/// A number of rows, or a time such as `30s`, `5m`, `2h` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval {
    /// A bare number.
    Count(f64),
    /// A number with a unit.
    Time(Duration),
}

impl FromStr for Interval {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const UNITS: [(&str, f64); 6] =
            [("ms", 0.001), ("s", 1.0), ("min", 60.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)];
        let positive =
            |text: &str| text.trim().parse().ok().filter(|&x: &f64| x > 0.0 && x.is_finite());
        let time = |&(unit, seconds): &(&str, f64)| {
            Duration::try_from_secs_f64(positive(text.strip_suffix(unit)?)? * seconds).ok()
        };
        (positive(text).map(Self::Count).or_else(|| UNITS.iter().find_map(time).map(Self::Time)))
            .ok_or("give a number above zero, or a time such as 30s, 5m, 2h or 7d")
    }
}

/// The settings of [`run`](super::run).
#[derive(Clone, Debug, Args)]
pub struct StreamOptions {
    /// CSV or JSON Lines, one record a line; - for standard input.
    #[arg(default_value = "-", value_name = "FILE")]
    pub input: PathBuf,
    /// How many clusters.
    #[arg(short, long, visible_alias = "n-clusters", value_parser = n_clusters)]
    pub k: usize,
    /// At the end of the file, wait for more, also across rotation.
    #[arg(short, long)]
    pub follow: bool,
    /// A row counts half after this many more rows, or after a time such as 30s, 5m, 2h or 7d.
    #[arg(long, value_name = "ROWS|TIME")]
    pub half_life: Option<Interval>,
    /// The column of times for the half-life: dates, or numbers in its units (default: when each row comes).
    #[arg(long, value_name = "COLUMN")]
    pub time: Option<String>,
    /// How the centres are found from the summary; `klump methods streaming` explains.
    #[arg(long, default_value = "online-cc", value_parser = one_of::<Structure>(&["online-cc", "cc", "rcc", "ct", "sequential"]))]
    pub method: Structure,
    /// The points in one bucket of the summary (default: 40 for each cluster, and at least 200).
    #[arg(long, value_name = "POINTS")]
    pub bucket_size: Option<usize>,
    /// The seed of every random choice.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,

    /// Write the centres after so many rows, or so much time (default: at the end, and every 10s from a pipe or with --follow).
    #[arg(long, value_name = "ROWS|TIME", help_heading = "Output")]
    pub every: Option<Interval>,
    /// Where the centres go, as JSON Lines.
    #[arg(short, long, value_name = "OUT.jsonl", default_value = "-", help_heading = "Output")]
    pub output: PathBuf,
    /// Write each row's cluster, distance and outlier flag as .csv, .tsv or .jsonl; - for standard output.
    #[arg(long, value_name = "OUT.csv", help_heading = "Output")]
    pub labels: Option<PathBuf>,
    /// Keep a checkpoint in this file, and resume from it if it exists; `klump predict` can label with it.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub state: Option<PathBuf>,
    /// How often the checkpoint is written.
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration, requires = "state", help_heading = "Output")]
    pub checkpoint_every: Duration,

    /// Cluster on these columns only (default: as klump fit chooses, but without free text).
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub columns: Vec<String>,
    /// Leave these columns out.
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub ignore: Vec<String>,
    /// Read these columns as categories.
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub category: Vec<String>,
    /// A column whose values go round, with its period, such as hour=24.
    #[arg(long, value_name = "COLUMN=PERIOD", help_heading = "Columns")]
    pub cyclic: Vec<String>,
    /// Take these columns' values as they stand: infer no missing code, flag, place, logarithm or cap.
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    pub literal: Vec<String>,
    /// The column that holds the weight of each row.
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    pub weight: Option<String>,
    /// auto prepares the columns as klump fit does; standard only standardises everything.
    #[arg(long, value_enum, default_value_t, help_heading = "Columns")]
    pub scale: Scale,
    /// The first rows, from which the first scaling is taken.
    #[arg(long, alias = "warmup", value_name = "ROWS", default_value_t = 200, value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000_000), help_heading = "Columns")]
    pub warm_up: usize,
    /// Further spellings of a missing value.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Columns")]
    pub na: Vec<String>,
    /// How the lines are written, and which of their columns go beside the labels.
    #[command(flatten)]
    pub reading: ReadOptions,
}

fn n_clusters(text: &str) -> Result<usize, &'static str> {
    text.parse().map_err(|_| {
        "give a count; auto and ranges need all rows at once, so choose K with klump fit on a sample"
    })
}

/// Whether a file of this name can grow line by line.
fn names_lines(path: &Path) -> bool {
    let format = OutputFormat::with_packing(path);
    matches!(format, Ok((OutputFormat::Delimited(_) | OutputFormat::Jsonl, None)))
        || path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("json"))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(Interval::Time(time)) => Ok(time),
        _ => Err("give a time such as 500ms, 30s or 5m"),
    }
}

impl StreamOptions {
    pub(super) fn kmeans(&self) -> StreamingKMeans {
        let (half_life, clock) = match self.half_life {
            Some(Interval::Time(time)) => (Some(time.as_secs_f64()), Clock::Time),
            Some(Interval::Count(length)) if self.time.is_some() => (Some(length), Clock::Time),
            Some(Interval::Count(rows)) => (Some(rows), Clock::Rows),
            None => (None, Clock::Rows),
        };
        let Self { method, bucket_size, .. } = *self;
        StreamingKMeans { method, half_life, clock, bucket_size, ..StreamingKMeans::new(self.k) }
    }

    pub(super) fn roles(&self) -> RoleOptions {
        let Self {
            columns, mut ignore, category, cyclic, literal, weight, scale, na, time, ..
        } = self.clone();
        ignore.extend(time);
        let weight = weight.into_iter().collect();
        RoleOptions {
            columns,
            ignore,
            category,
            cyclic,
            literal,
            weight,
            scale,
            na,
            ..RoleOptions::default()
        }
    }

    /// The columns whose spelling the labels need.
    pub(super) fn keep(&self) -> Keep {
        if self.labels.is_some() { self.reading.keep.clone() } else { Keep::Named(Vec::new()) }
    }

    pub(super) fn full_warm_up(&self) -> usize {
        self.warm_up.max(self.k)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.kmeans().start(1, self.seed)?;
        let labels = self.labels.as_deref();
        let problem = if self.follow && is_standard_stream(&self.input) {
            "--follow needs a file; a pipe is followed anyway"
        } else if matches!(self.every, Some(Interval::Count(rows)) if rows.fract() != 0.0) {
            "--every counts whole rows; for a time, add a unit, as in 0.5s"
        } else if self.time.is_some() && self.half_life.is_none() {
            "--time has no use without --half-life"
        } else if self.weight.iter().any(|weight| weight.contains('=')) {
            "in a stream, --weight only names the column of the rows' weights"
        } else if self.reading.sheet.is_some() {
            "a stream is CSV or JSON Lines, so it has no sheets; use klump fit for a workbook"
        } else if self
            .state
            .as_deref()
            .is_some_and(|path| is_standard_stream(path) || klump::descriptor(path).is_some())
        {
            "--state needs a file name, such as stream.state"
        } else if labels
            .is_some_and(|path| is_standard_output(path) && is_standard_output(&self.output))
        {
            "the labels would be mixed with the centres; send those elsewhere with --output"
        } else if labels.is_some_and(|path| !names_lines(path)) {
            "a stream's labels are written line by line; name the file .csv, .tsv or .jsonl"
        } else if !names_lines(&self.output) {
            "the centres are written line by line, as JSON; name the file .jsonl"
        } else {
            let outputs = [Some(&*self.output), labels, self.state.as_deref()];
            return check_outputs(
                &[&self.input],
                &outputs.into_iter().flatten().collect::<Vec<_>>(),
            );
        };
        Err(Error::new(problem).into())
    }

    /// The flags that must not change while a state is in use.
    pub(super) fn settings(&self) -> Value {
        let (kmeans, roles, reading) = (self.kmeans(), self.roles(), &self.reading);
        let keep = match &reading.keep {
            Keep::Id => "id".into(),
            Keep::All => "all".into(),
            Keep::Named(names) if names.is_empty() => "none".into(),
            Keep::Named(names) => names.join(","),
        };
        json!({
            "--keep": self.labels.as_ref().map(|_| keep),
            "-k": kmeans.n_clusters,
            "--method": kmeans.method,
            "--half-life": kmeans.half_life.map(|length| format!("{length} ({})", json!(kmeans.clock).as_str().unwrap_or_default())),
            "--bucket-size": kmeans.bucket_size,
            "--time": self.time,
            "--seed": self.seed,
            "--scale": roles.scale,
            "--warm-up": self.warm_up,
            "--columns": roles.columns.join(","),
            "--ignore": self.ignore.join(","),
            "--category": roles.category.join(","),
            "--cyclic": roles.cyclic.join(","),
            "--literal": roles.literal.join(","),
            "--weight": roles.weight.join(","),
            "--na": roles.na,
            "--encoding": reading.encoding,
            "--delimiter": reading.delimiter,
            "--decimal": reading.decimal,
            "--header": reading.header,
            "--skip": reading.skip,
        })
    }
}
