//! How a call is run: seed, threads, memory, instruction set, cancellation and progress.

mod pool;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use klump_kernels::Isa;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::memory;
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Below this many cycles a pass, waking the pool costs more than it saves.
const POOL_WORTHY_WORK: usize = 200_000;

/// The generator behind every random choice. Its values are the same in every release.
pub(crate) type Random = ChaCha8Rng;

/// A report from a running call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, in a word or two.
    pub stage: &'static str,
    /// The steps finished in this stage.
    pub done: usize,
    /// The most steps that it can take.
    pub limit: usize,
    /// The objective so far, where the stage has one.
    pub objective: Option<f64>,
    /// Whether the steps are the rows of a file, so that the time left can be told.
    pub counts_rows: bool,
}

/// Settings that are not parameters of a method. The threads never change the result. From one
/// seed, another instruction set may find another optimum.
///
/// ```
/// use klump::{Algorithm, Data, KMeans, Run};
///
/// let run = Run::new().with_seed(7).with_threads(2).with_observer(|p| eprintln!("{}", p.stage));
/// KMeans::new(2).fit_with(&Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?, &run)?;
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Run {
    seed: u64,
    threads: usize,
    memory: Option<usize>,
    isa: Option<String>,
    cancel: Arc<AtomicBool>,
    deadline: Option<Instant>,
    distances: Option<Arc<AtomicU64>>,
    observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    interrupt: Option<Arc<Interrupt<dyn Fn() -> bool + Send + Sync>>>,
}

struct Interrupt<F: ?Sized> {
    last_asked: Mutex<Instant>,
    ask: F,
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("seed", &self.seed)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

impl Run {
    /// Seed 0, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the seed of every random choice.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the number of threads. Zero means `OMP_NUM_THREADS` or, without it, one per core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets the bytes that a call may take. A method that needs more refuses at once.
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Forces `avx512`, `avx2`, `neon` or `portable`, as the variable `KLUMP_ISA` does.
    pub fn with_instruction_set(self, name: &str) -> Self {
        Self { isa: Some(name.into()), ..self }
    }

    /// Stops the call with [`Error::Cancelled`] soon after `flag` is set.
    pub fn with_cancel(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    /// Stops the call with [`Error::OutOfTime`] soon after `deadline`.
    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Asks `interrupted` twenty times a second, on the calling thread, whether to cancel.
    pub fn with_interrupt(self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let interrupt = Interrupt { last_asked: Mutex::new(Instant::now()), ask: interrupted };
        Self { interrupt: Some(Arc::new(interrupt)), ..self }
    }

    /// Reports progress to `observer`, from any thread.
    pub fn with_observer(self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Adds to `counter` the distances from a row to a centre that k-means and its relatives
    /// compute, so that tests can guard their speed without a timer.
    #[doc(hidden)]
    pub fn with_distance_counter(self, counter: Arc<AtomicU64>) -> Self {
        Self { distances: Some(counter), ..self }
    }

    /// Called once for a block or a pass, never for a row.
    pub(crate) fn count_distances(&self, count: usize) {
        if let Some(counter) = &self.distances {
            counter.fetch_add(count as u64, Relaxed);
        }
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The memory budget in bytes: by default, half of what the machine or its container has.
    pub fn memory(&self) -> usize {
        self.memory.unwrap_or_else(|| *memory::DEFAULT_BUDGET)
    }

    /// The instruction sets that this processor supports, fastest first.
    pub fn instruction_sets() -> Vec<&'static str> {
        Isa::available().into_iter().map(Isa::name).collect()
    }

    /// Fails once the run is cancelled or out of time.
    pub fn check(&self) -> Result<()> {
        if rayon::current_thread_index().is_none() {
            self.poll();
        }
        match self.deadline {
            _ if self.cancel.load(Relaxed) => Err(Error::Cancelled),
            Some(deadline) if Instant::now() > deadline => Err(Error::OutOfTime),
            _ => Ok(()),
        }
    }

    /// Tells the observer how far a stage has come.
    pub fn report(&self, stage: &'static str, done: usize, limit: usize, objective: Option<f64>) {
        if let Some(observer) = &self.observer {
            observer(Progress { stage, done, limit, objective, counts_rows: false });
        }
    }

    /// Tells the observer how far a pass over a file has come.
    pub fn report_rows(&self, stage: &'static str, done: usize, limit: usize) {
        if let Some(observer) = &self.observer {
            observer(Progress { stage, done, limit, objective: None, counts_rows: true });
        }
    }

    /// Runs `job` on klump's own rayon pool, which survives a fork.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = pool::get(self.threads)?;
        if self.interrupt.is_none() || rayon::current_thread_index().is_some() {
            return pool.install(job);
        }
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(job())));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Timeout) => self.poll(),
                    // The job panicked, which the scope passes on.
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                }
            }
        })
    }

    /// Like [`install`](Self::install), but stays on this thread if a pass takes few `cycles`.
    pub(crate) fn install_for<T: Send>(
        &self,
        cycles: usize,
        job: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        if cycles < POOL_WORTHY_WORK { job() } else { self.install(job) }
    }

    /// The same run for an inner fit, whose progress would only confuse.
    pub fn unobserved(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// The same, with a seed of its own.
    pub(crate) fn inner(&self, random: &mut Random) -> Self {
        self.unobserved().with_seed(random.next_u64())
    }

    /// An independent random stream. Streams belong to tasks, never to threads.
    pub(crate) fn random(&self, stream: u64) -> Random {
        let mut random = Random::seed_from_u64(self.seed);
        random.set_stream(stream);
        random
    }

    pub(crate) fn isa(&self) -> Result<Isa> {
        let available = Isa::available();
        let forced = self.isa.clone().or_else(|| std::env::var("KLUMP_ISA").ok());
        let Some(name) = forced.filter(|name| !name.is_empty()) else { return Ok(available[0]) };
        available.into_iter().find(|isa| isa.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let names = Self::instruction_sets().join(", ");
            Error::Parameter(format!("KLUMP_ISA is {name:?}, but this processor has only {names}"))
        })
    }

    fn poll(&self) {
        let Some(interrupt) = &self.interrupt else { return };
        let Ok(mut last_asked) = interrupt.last_asked.try_lock() else { return };
        if last_asked.elapsed() >= POLL_INTERVAL && !self.cancel.load(Relaxed) {
            self.cancel.fetch_or((interrupt.ask)(), Relaxed);
            *last_asked = Instant::now();
        }
    }
}
