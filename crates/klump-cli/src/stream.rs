//! `klump stream`: its flags and its signals.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use clap::{Arg, Args};
use klump::stream::{Clock, Structure};
use klump::{Run, StreamingKMeans};
use klump_table::{Keep, RoleOptions, Scale};
use klump_workflow::Result;
use klump_workflow::stream::{self, Interval, StreamOptions};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::args::{Reading, one_of};
use crate::console::tell;

#[derive(Args)]
#[command(mut_args = hide_if_useless)]
pub struct Stream {
    /// CSV or JSON Lines, one record a line; - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// How many clusters
    #[arg(short, long, visible_alias = "n-clusters")]
    k: usize,
    /// At the end of the file, wait for more, also across rotation
    #[arg(short, long)]
    follow: bool,
    /// A row counts half after this many more rows, or after a time such as 30s, 5m, 2h or 7d
    #[arg(long, value_name = "ROWS|TIME")]
    half_life: Option<Interval>,
    /// The column of times for the half-life: dates, or numbers in its units [default: when each row comes]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// How the centres are found from the summary; `klump methods streaming` explains
    #[arg(long, default_value = "online-cc", value_parser = one_of::<Structure>(&["online-cc", "cc", "rcc", "ct", "sequential"]))]
    method: Structure,
    /// The points in one bucket of the summary [default: 40 for each cluster, and at least 200]
    #[arg(long, value_name = "POINTS")]
    bucket_size: Option<usize>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many threads [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,

    /// Write the centres after so many rows, or so much time [default: at the end, and every 10s from a pipe or with --follow]
    #[arg(long, value_name = "ROWS|TIME", help_heading = "Output")]
    every: Option<Interval>,
    /// Where the centres go, as JSON Lines
    #[arg(short, long, value_name = "OUT.jsonl", default_value = "-", help_heading = "Output")]
    output: PathBuf,
    /// Write each row's cluster and distance as .csv, .tsv or .jsonl; - for standard output
    #[arg(long, value_name = "OUT.csv", help_heading = "Output")]
    labels: Option<PathBuf>,
    /// The input's columns to write beside the labels: id, all, none, or their names
    #[arg(
        long,
        value_name = "COLUMNS",
        default_value = "id",
        requires = "labels",
        help_heading = "Output"
    )]
    keep: Keep,
    /// Keep a checkpoint in this file, and resume from it if it exists; `klump predict` can label with it
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    state: Option<PathBuf>,
    /// How often the checkpoint is written
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration, requires = "state", help_heading = "Output")]
    checkpoint_every: Duration,

    /// Cluster on these columns only [default: the numbers and vectors, without ids and dates]
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    ignore: Vec<String>,
    /// The column that holds the weight of each row
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    weight: Option<String>,
    /// auto standardises numeric columns and leaves vectors as they are; standard standardises both
    #[arg(long, default_value = "auto", value_parser = one_of::<Scale>(&["auto", "standard", "none"]), help_heading = "Columns")]
    scale: Scale,
    /// The first rows, from which the scaling is fixed
    #[arg(long, alias = "warmup", value_name = "ROWS", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=10_000_000), help_heading = "Columns")]
    warm_up: u32,
    #[command(flatten)]
    reading: Reading,
}

/// Of the flags for reading that all commands share, some mean nothing for a stream.
fn hide_if_useless(arg: Arg) -> Arg {
    let is_useless = ["encoding", "sheet", "skip_bad_rows"].contains(&arg.get_id().as_str());
    arg.hide(is_useless)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(Interval::Time(time)) => Ok(time),
        _ => Err("give a time such as 500ms, 30s or 5m"),
    }
}

/// The first signal checkpoints and exits with 128 plus its number. A second exits at once.
pub fn run(args: Stream) -> Result<()> {
    let (stop, is_stopping) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, is_stopping.clone())
            .and_then(|_| flag::register(signal, is_stopping.clone()))
            .and_then(|_| flag::register_usize(signal, stop.clone(), signal as usize))
            .map_err(|error| klump::Error::Resources(format!("cannot handle signals: {error}")))?;
    }
    let run = Run::new().with_threads(args.threads.map_or(0, usize::from));
    stream::run(&args.into(), &stop, &tell, &run)?;
    match stop.load(Relaxed) {
        0 => Ok(()),
        // Not by returning, since Python would then raise its own KeyboardInterrupt.
        signal => std::process::exit(128 + signal as i32),
    }
}

impl From<Stream> for StreamOptions {
    fn from(args: Stream) -> Self {
        let Stream { columns, ignore, scale, method, bucket_size, .. } = args;
        let (half_life, clock) = match args.half_life {
            Some(Interval::Time(time)) => (Some(time.as_secs_f64()), Clock::Time),
            Some(Interval::Count(length)) if args.time.is_some() => (Some(length), Clock::Time),
            Some(Interval::Count(rows)) => (Some(rows), Clock::Rows),
            None => (None, Clock::Rows),
        };
        let (weight, na) = (args.weight.into_iter().collect(), args.reading.na.clone());
        Self {
            input: args.file,
            follow: args.follow,
            reading: args.reading.options(args.keep),
            roles: RoleOptions { columns, ignore, weight, scale, na, ..RoleOptions::default() },
            time: args.time,
            warm_up: args.warm_up as usize,
            kmeans: StreamingKMeans {
                method,
                half_life,
                clock,
                bucket_size,
                ..StreamingKMeans::new(args.k)
            },
            seed: args.seed,
            every: args.every,
            output: args.output,
            labels: args.labels,
            state: args.state,
            checkpoint_every: args.checkpoint_every,
        }
    }
}
