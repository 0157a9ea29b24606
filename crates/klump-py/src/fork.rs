//! Keeps a fork from cutting through a call on a shared model or stream.
//!
//! A child inherits locks and half-made caches, but not the threads that would finish with them.
//! So a fork waits for such calls, and new ones wait for the fork. The counters change only under
//! the GIL. They stand in for a lock, whose waiters the child would inherit too.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use pyo3::prelude::*;

static FORKS: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// A signal handler may call or fork within a call, and must not wait for its own thread.
    static OWN_CALLS: Cell<usize> = const { Cell::new(0) };
}

/// No other thread forks while this lives.
pub(crate) struct NoFork<'py>(Python<'py>);

impl<'py> NoFork<'py> {
    pub fn new(py: Python<'py>) -> Self {
        wait_while(py, || FORKS.load(SeqCst) > 0 && OWN_CALLS.get() == 0);
        CALLS.fetch_add(1, SeqCst);
        OWN_CALLS.set(OWN_CALLS.get() + 1);
        Self(py)
    }
}

impl Drop for NoFork<'_> {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, SeqCst);
        OWN_CALLS.set(OWN_CALLS.get() - 1);
    }
}

#[pyfunction]
pub(crate) fn before_fork(py: Python) {
    FORKS.fetch_add(1, SeqCst);
    wait_while(py, || CALLS.load(SeqCst) > OWN_CALLS.get());
}

#[pyfunction]
pub(crate) fn after_fork_in_parent() {
    // Another thread may have registered these hooks in the middle of this fork.
    FORKS.store(FORKS.load(SeqCst).saturating_sub(1), SeqCst);
}

#[pyfunction]
pub(crate) fn after_fork_in_child() {
    FORKS.store(0, SeqCst);
}

fn wait_while(py: Python, is_blocked: impl Fn() -> bool) {
    while is_blocked() {
        py.detach(|| std::thread::sleep(Duration::from_micros(200)));
    }
}
