//! Thread pools, kept for the life of the process.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const MAX_THREADS: usize = 1024;

/// By process id too: a forked child inherits its parent's pools, but not their threads.
static POOLS: Mutex<Vec<((u32, usize), &'static ThreadPool)>> = Mutex::new(Vec::new());

/// The pool with this many threads, or with the default number for zero.
pub(super) fn get(threads: usize) -> Result<&'static ThreadPool> {
    let threads = if threads == 0 { default_threads() } else { threads };
    if threads > MAX_THREADS {
        return Err(Error::Parameter(format!(
            "{threads} threads are more than the limit of {MAX_THREADS}"
        )));
    }
    let key = (std::process::id(), threads);
    let pools = || POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&(_, pool)) = pools().iter().find(|(other, _)| *other == key) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("klump-{index}"))
        .build()
        .map_err(|error| Error::Resources(format!("cannot start {threads} threads: {error}")))?;
    let pool = &*Box::leak(Box::new(pool));
    pools().push((key, pool));
    Ok(pool)
}

/// Spark and joblib set `OMP_NUM_THREADS` to share the cores among their workers.
fn default_threads() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let asked = std::env::var("OMP_NUM_THREADS").ok();
    let asked = asked.and_then(|list| list.split(',').next()?.trim().parse().ok());
    asked.filter(|&threads| threads > 0).unwrap_or_else(|| {
        *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    })
}
