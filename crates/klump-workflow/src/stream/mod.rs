//! Clustering a pipe or a growing file, with checkpoints from which a restart resumes.
//!
//! What is written depends on the records alone, and never on how they were cut into reads or on
//! when checkpoints fell. Only a schedule in seconds brings in the clock.

mod basis;
mod checkpoint;
mod complaints;
mod input;
mod learner;
mod migration;
mod options;
mod output;
mod review;
mod sample;
mod session;
pub(crate) mod source;
mod warm_up;
mod watch;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use klump::Run;

use checkpoint::{Checkpoint, StateFile};
use input::{Event, Input};
use learner::Learner;
pub use options::{Interval, StreamOptions};
use session::Session;

use crate::error::on_pool;
use crate::{Pipeline, Result};

/// The longest wait for input before the clock and the signals are looked at. A live input that has
/// not filled its warm-up in this time is a trickle.
const PATIENCE: Duration = Duration::from_millis(100);
/// How often a live input is reported on, if no interval is given.
const USUAL_INTERVAL: Duration = Duration::from_secs(10);

/// Takes a message's kind, such as `warning`, and its text.
pub type Tell<'a> = &'a (dyn Fn(&str, &str) + Sync);

/// Runs until the input ends, or `stop` is set to anything but zero.
pub fn run(options: &StreamOptions, stop: &AtomicUsize, tell: Tell, run: &Run) -> Result<()> {
    options.check()?;
    on_pool(run, || consume(options, stop, tell, run))
}

fn consume(options: &StreamOptions, stop: &AtomicUsize, tell: Tell, run: &Run) -> Result<()> {
    let state = options.state.as_deref().map(StateFile::lock).transpose()?;
    let saved = state.as_ref().map(|state| state.load(options)).transpose()?.flatten();
    let mut input = Input::open(options, saved.as_ref().map(|saved| &saved.position))?;
    let mut session = Session::open(options, input.name.clone(), saved, input.resumes, tell, run)?;
    let save = |session: &mut Session, input: &Input| match &state {
        Some(state) => state.save(&session.checkpoint(input.position.clone())?),
        None => Ok(()),
    };
    // Before any output, so that a restart knows the output files for its own.
    save(&mut session, &input)?;

    let period = match options.every {
        Some(Interval::Time(period)) => Some(period),
        None if input.is_live => Some(USUAL_INTERVAL),
        _ => None,
    };
    let (mut reported, mut saved, mut is_saved) = (Instant::now(), Instant::now(), true);
    let mut first_lines = None;
    let ending = loop {
        if let Some(feed) = session.feed() {
            input.read_ahead_with(feed);
        }
        match input.next(PATIENCE) {
            // The signal may have cut the line short, by ending its writer too.
            Ok(Event::Lines(lines)) if lines.is_cut() && stop.load(Relaxed) != 0 => {}
            Ok(Event::Lines(mut lines)) => {
                if input.is_live && lines.is_cut() {
                    session.warn_of_cut(lines.get(lines.len() - 1).0);
                }
                let mut n_taken = 0;
                let outcome = session.take(&mut lines, &mut n_taken);
                (input.position, is_saved) = (lines.position_after(n_taken), false);
                first_lines.get_or_insert_with(Instant::now);
                if let Err(error) = session.flush().and(outcome) {
                    break Err(error);
                }
            }
            Ok(Event::Silence) => {}
            Ok(Event::Replaced) => {
                tell("note", &format!("{} was replaced; reading it from its start", input.name))
            }
            Ok(Event::End) => break Ok(stop.load(Relaxed) == 0),
            Err(error) => break Err(error),
        }
        if stop.load(Relaxed) != 0 {
            break Ok(false);
        }
        if input.is_live && first_lines.is_some_and(|first| first.elapsed() >= PATIENCE) {
            is_saved &= !session.hurry()?;
        }
        if period.is_some_and(|period| reported.elapsed() >= period)
            && session.report_if_changed()?
        {
            (reported, is_saved) = (Instant::now(), false);
        }
        if !is_saved && saved.elapsed() >= options.checkpoint_every {
            save(&mut session, &input)?;
            (saved, is_saved) = (Instant::now(), true);
        }
    };
    let ending = match ending {
        Ok(true) => session.finish().map(|()| true),
        ending => ending,
    };
    // A fault of the input leaves the session whole. After any other, the last checkpoint stands.
    if let Err(error @ crate::Error::Core(_)) = ending {
        return Err(error);
    }
    save(&mut session, &input)?;
    if let Ok(false) = ending {
        // After the checkpoint, so that a restart takes it back and goes on as if never stopped.
        session.report_if_changed()?;
    }
    session.labels_warning().inspect(|warning| tell("warning", warning));
    if ending.is_ok() || state.is_some() {
        tell("klump", &session.account(matches!(ending, Ok(true))));
    }
    ending.map(drop)
}

/// The model in a state file as of its last checkpoint, if `path` is one. A running stream only
/// ever replaces that file whole, so no lock is needed.
pub(crate) fn load_pipeline(path: &Path) -> Result<Option<Pipeline>> {
    if !Checkpoint::is_at(path) {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(io_error(path))?;
    let load = || {
        let Checkpoint { learnt, model, .. } = Checkpoint::from_bytes(&bytes)?;
        let problem = "the stream is still in its warm-up, so it has no centres; give it more rows";
        let learnt = learnt.ok_or_else(|| klump::Error::ModelFile(problem.into()))?;
        Learner::restore(learnt, &model)?.into_pipeline(&Run::new())
    };
    load().map(Some).map_err(|error| refusal(path.display(), error))
}

fn io_error(path: impl Into<std::path::PathBuf>) -> impl FnOnce(std::io::Error) -> crate::Error {
    |source| klump::Error::Io { path: path.into(), source }.into()
}

fn refusal(file: impl std::fmt::Display, message: impl std::fmt::Display) -> crate::Error {
    klump_table::Error::new(message).in_file(&file.to_string()).into()
}
