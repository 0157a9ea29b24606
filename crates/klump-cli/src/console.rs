//! The terminal: messages, the progress bar and signals.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use klump::{Drafts, Progress, Run};
use klump_table::spelling::printable;
use klump_workflow::Result;
use klump_workflow::files::inert;

use crate::args::Common;

/// The exit status that shells give a process ended by Ctrl-C.
const INTERRUPTED: i32 = 130;
/// Work that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);
const MAX_WARNINGS: usize = 20;

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn tell(kind: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(message));
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    let printed = out.write_all(&inert(text.as_bytes(), &out)).and_then(|()| out.flush());
    Ok(printed.map_err(|source| klump::Error::Io { path: "standard output".into(), source })?)
}

/// Says that Ctrl-C came, and dies of it.
pub fn interrupt() -> ! {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| tell("klump", "interrupted"));
    die_of_interrupt()
}

/// A shell ends its loop only if the process died of the signal, and not if it merely exited.
pub fn die_of_interrupt() -> ! {
    #[cfg(unix)]
    drop(signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT));
    std::process::exit(INTERRUPTED)
}

/// The terminal for the length of one command.
pub struct Console {
    pub run: Run,
    /// The outputs so far, which a failure or a signal removes.
    pub drafts: Arc<Drafts>,
    bar: ProgressBar,
    pub json: bool,
}

impl Console {
    pub fn new(common: &Common, seed: u64) -> Self {
        let cancel = Arc::new(AtomicBool::new(false));
        let mut run = common.threads.run().with_seed(seed).with_cancel(cancel.clone());
        if let Some(bytes) = common.memory {
            run = run.with_memory(bytes);
        }
        let bar = ProgressBar::hidden();
        if io::stderr().is_terminal() {
            run = run.with_observer(show_progress(bar.clone()));
        }
        let drafts = Arc::new(Drafts::default());
        // Exiting from the handler also ends a read that waits on a pipe. It fails only if one is set already.
        let (interrupted_bar, interrupted_drafts) = (bar.clone(), drafts.clone());
        let _ = ctrlc::set_handler(move || {
            cancel.store(true, Relaxed);
            interrupted_drafts.discard(|| {
                interrupted_bar.finish_and_clear();
                interrupt();
            });
        });
        #[cfg(unix)]
        discard_on_sigterm(drafts.clone());
        Self { run, drafts, bar, json: common.json }
    }

    /// Ends the progress bar, before anything is printed.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Ends the progress bar if what goes to standard output would run into it.
    pub fn make_way(&self) {
        if io::stdout().is_terminal() {
            self.clear();
        }
    }

    /// Prints `summary` as JSON, or its `text` for a given width.
    pub fn print(
        &self,
        summary: &impl serde::Serialize,
        text: impl FnOnce(u16) -> String,
    ) -> Result<()> {
        self.clear();
        let width = terminal_size::terminal_size_of(io::stdout())
            .map_or(u16::MAX, |(width, _)| width.0.max(60));
        let text =
            if self.json { format!("{:#}\n", serde_json::json!(summary)) } else { text(width) };
        print(&text)
    }

    /// Prints messages of one kind to standard error.
    pub fn tell_all(&self, kind: &str, messages: &[String]) {
        self.clear();
        messages.iter().take(MAX_WARNINGS).for_each(|message| tell(kind, message));
        if messages.len() > MAX_WARNINGS {
            tell(kind, &format!("and {} more, which --json lists", messages.len() - MAX_WARNINGS));
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // The handlers of signals share the drafts, and are never dropped.
        self.drafts.discard(|| ());
        self.clear();
    }
}

/// The process still dies of the signal, which is how a supervisor knows that it obeyed.
#[cfg(unix)]
fn discard_on_sigterm(drafts: Arc<Drafts>) {
    use signal_hook::{consts::SIGTERM, iterator::Signals, low_level::emulate_default_handler};

    if let Ok(mut signals) = Signals::new([SIGTERM]) {
        std::thread::spawn(move || {
            signals
                .forever()
                .for_each(|signal| drafts.discard(|| drop(emulate_default_handler(signal))));
        });
    }
}

fn show_progress(bar: ProgressBar) -> impl Fn(Progress) + Send + Sync {
    let style = |end: &str| {
        let style =
            ProgressStyle::with_template(&format!("{{spinner}} {{msg:12}} [{{bar:30}}] {end}"));
        style.expect("the template is valid").progress_chars("=> ")
    };
    let styles = [style("{elapsed}"), style("{human_pos} rows, {eta} left in this pass")];
    bar.set_style(styles[0].clone());
    let delayed = bar.clone();
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if !delayed.is_finished() {
            delayed.set_draw_target(ProgressDrawTarget::stderr());
            delayed.enable_steady_tick(Duration::from_millis(100));
        }
    });
    move |progress| {
        if !bar.is_finished() {
            if bar.message() != progress.stage || (progress.done as u64) < bar.position() {
                bar.set_style(styles[usize::from(progress.counts_rows)].clone());
                bar.set_message(progress.stage);
                bar.set_position(0);
                bar.reset_eta();
            }
            bar.set_length(progress.limit as u64);
            bar.set_position(progress.done as u64);
        }
    }
}
