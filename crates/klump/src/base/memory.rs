//! The memory budget, and the refusal of work that would exceed it.

use std::fmt::Display;
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result, Run};

/// A model keeps its centres dense, whatever the budget, so that it can be saved and opened.
const MAX_CENTER_BYTES: f64 = (8_u64 << 30) as f64;

/// Half of what the machine or its container has, which leaves room for the data and for others.
pub(super) static DEFAULT_BUDGET: LazyLock<usize> = LazyLock::new(|| {
    let memory = MemoryRefreshKind::nothing().with_ram();
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    usize::try_from(system.total_memory().min(container) / 2).unwrap_or(usize::MAX)
});

/// Refuses `what` if its `bytes` are beyond the run's budget. A failed allocation would end the process.
pub(crate) fn check_memory(what: impl Display, bytes: f64, remedy: &str, run: &Run) -> Result<()> {
    check_within(what, bytes, ("budget", run.memory() as f64), remedy)
}

/// Refuses more dense centres than a model may hold, which very wide sparse rows can ask for.
pub(crate) fn check_centers_fit(n_clusters: usize, n_cols: usize) -> Result<()> {
    check_within(
        format_args!("{n_clusters} centres of {n_cols} columns"),
        8.0 * n_clusters as f64 * n_cols as f64,
        ("limit", MAX_CENTER_BYTES),
        "drop the columns that no row uses, or ask for fewer clusters",
    )
}

/// Refuses `what` if its `bytes` are above a named limit.
pub(crate) fn check_within(
    what: impl Display,
    bytes: f64,
    (name, limit): (&str, f64),
    remedy: &str,
) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let [needed, limit] = [bytes, limit].map(|bytes| match bytes / f64::from(1 << 20) {
        mebibytes @ ..1024.0 => format!("{mebibytes:.1} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes / 1024.0),
    });
    Err(Error::Resources(format!(
        "{what} would take {needed} of memory, above the {name} of {limit}; {remedy}"
    )))
}

/// The memory of a method that keeps some bytes for each pair of rows.
#[derive(Clone, Copy)]
pub(crate) struct PairMemory {
    pub method: &'static str,
    pub bytes: usize,
    pub remedy: &'static str,
}

impl PairMemory {
    /// The most rows that the budget allows.
    pub fn max_rows(self, run: &Run) -> usize {
        (run.memory() / self.bytes).isqrt()
    }

    pub fn check(self, n_rows: usize, run: &Run) -> Result<()> {
        let Self { method, bytes, remedy } = self;
        let remedy = format!("that allows {} distinct rows, so {remedy}", self.max_rows(run));
        check_memory(
            format_args!("{method} on {n_rows} rows"),
            bytes as f64 * (n_rows as f64).powi(2),
            &remedy,
            run,
        )
    }
}
