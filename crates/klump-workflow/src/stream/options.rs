//! What a stream is asked to do.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use klump::StreamingKMeans;
use klump_table::{Error, Keep, ReadOptions, RoleOptions};
use serde_json::{Value, json};

use crate::Result;
use crate::files::{check_outputs, is_standard_output, is_standard_stream};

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
#[derive(Clone, Debug)]
pub struct StreamOptions {
    /// CSV or JSON Lines; `-` for standard input.
    pub input: PathBuf,
    /// Whether to wait at the end of the file for more.
    pub follow: bool,
    /// How the lines are written, and which of their columns go beside the labels.
    pub reading: ReadOptions,
    /// Which columns to use, and how to scale them.
    pub roles: RoleOptions,
    /// The column of times, for a half-life in time. Without it, rows are stamped as they come.
    pub time: Option<String>,
    /// The rows from which the scaling is fixed.
    pub warm_up: usize,
    /// The method.
    pub kmeans: StreamingKMeans,
    /// The seed of its random choices.
    pub seed: u64,
    /// How often the centres are written.
    pub every: Option<Interval>,
    /// Where they go; `-` for standard output.
    pub output: PathBuf,
    /// Where each row's cluster and distance go.
    pub labels: Option<PathBuf>,
    /// The checkpoint.
    pub state: Option<PathBuf>,
    /// How often it is written.
    pub checkpoint_every: Duration,
}

impl StreamOptions {
    pub(super) fn check(&self) -> Result<()> {
        self.kmeans.start(1, self.seed)?;
        let labels = self.labels.as_deref();
        let problem = if self.follow && is_standard_stream(&self.input) {
            "--follow needs a file; a pipe is followed anyway"
        } else if matches!(self.every, Some(Interval::Count(rows)) if rows.fract() != 0.0) {
            "--every counts whole rows; for a time, add a unit, as in 0.5s"
        } else if self.time.is_some() && self.kmeans.half_life.is_none() {
            "--time has no use without --half-life"
        } else if self.roles.weight.iter().any(|weight| weight.contains('=')) {
            "in a stream, --weight only names the column of the rows' weights"
        } else if self.reading.encoding.is_some() || self.reading.sheet.is_some() {
            "a stream is CSV or JSON Lines in UTF-8; pipe other encodings through iconv"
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
        } else if labels
            .and_then(Path::extension)
            .is_some_and(|kind| kind == "parquet" || kind == "xlsx")
        {
            "a stream's labels are written line by line; name the file .csv, .tsv or .jsonl"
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
        let Self { kmeans, roles, reading, .. } = self;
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
            "--ignore": roles.ignore.join(","),
            "--weight": roles.weight.join(","),
            "--na": roles.na,
            "--delimiter": reading.delimiter,
            "--decimal": reading.decimal,
            "--header": reading.header,
            "--skip": reading.skip,
        })
    }
}
