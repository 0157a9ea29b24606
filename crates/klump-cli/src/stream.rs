//! `klump stream`: its flags and its signals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use clap::{Arg, Args};
use klump_table::Keep;
use klump_workflow::Result;
use klump_workflow::stream::{self, StreamOptions};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::args::Threads;
use crate::console::{die_of_interrupt, tell};

#[derive(Args)]
#[command(mut_args = hide_if_useless)]
pub struct Stream {
    #[command(flatten)]
    options: StreamOptions,
    #[command(flatten)]
    threads: Threads,
    /// The input's columns to write beside the labels: id, all, none, or their names
    #[arg(long, value_name = "COLUMNS", default_value = "id", requires = "labels")]
    #[arg(help_heading = "Output")]
    keep: Keep,
}

/// Of the flags for reading that all commands share, some mean nothing for a stream.
fn hide_if_useless(arg: Arg) -> Arg {
    let is_useless = ["sheet", "skip_bad_rows"].contains(&arg.get_id().as_str());
    arg.hide(is_useless)
}

/// The first signal checkpoints before it ends the process. A second ends it at once.
pub fn run(Stream { mut options, threads, keep }: Stream) -> Result<()> {
    let (stop, is_stopping) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, is_stopping.clone())
            .and_then(|_| flag::register(signal, is_stopping.clone()))
            .and_then(|_| flag::register_usize(signal, stop.clone(), signal as usize))
            .map_err(|error| klump::Error::Resources(format!("cannot handle signals: {error}")))?;
    }
    options.reading.keep = keep;
    stream::run(&options, &stop, &tell, &threads.run())?;
    match stop.load(Relaxed) as i32 {
        0 => Ok(()),
        SIGINT => die_of_interrupt(),
        signal => std::process::exit(128 + signal),
    }
}
