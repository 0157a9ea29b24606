//! Loops that use the pool only when they are on it and have enough to do.

use std::ops::Range;

use klump_kernels::LANES;
use rayon::prelude::*;

use crate::{Result, Run};

/// Below this many cycles, sharing the work costs more than it saves.
const SHARED_WORK: usize = 40_000;

/// Applies `task` to each item and its index, and returns the results in order. `cycles` is a
/// rough total. A cancelled run stops between items.
pub(crate) fn map<T: Send, R: Send>(
    run: &Run,
    cycles: usize,
    items: impl IntoIterator<Item = T>,
    task: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let task = |(index, item)| run.check().and_then(|()| task(index, item));
    if cycles < SHARED_WORK || rayon::current_thread_index().is_none() {
        items.into_iter().enumerate().map(task).collect()
    } else {
        let items: Vec<T> = items.into_iter().collect();
        // Short runs of items, so that no thread is left waiting long at the end.
        let longest = items.len() / (16 * rayon::current_num_threads()) + 1;
        items.into_par_iter().with_max_len(longest).enumerate().map(task).collect()
    }
}

/// Does two jobs, of about `cycles` together.
pub(crate) fn join(cycles: usize, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if cycles < SHARED_WORK || rayon::current_thread_index().is_none() {
        first();
        second();
    } else {
        rayon::join(first, second);
    }
}

/// Sorts items that all differ, or whose order among equals does not matter.
pub(crate) fn sort<T: Ord + Send>(items: &mut [T]) {
    if is_worth_sharing(items) { items.par_sort_unstable() } else { items.sort_unstable() }
}

/// Items with equal keys keep their order.
pub(crate) fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    if is_worth_sharing(items) { items.par_sort_by_key(key) } else { items.sort_by_key(key) }
}

fn is_worth_sharing<T>(items: &[T]) -> bool {
    items.len() > 10_000 && rayon::current_thread_index().is_some()
}

/// The rows in a block: enough to fill batches, few enough to stay in cache and to share out.
pub(crate) fn block_rows(n_rows: usize) -> usize {
    n_rows.div_ceil(8).next_multiple_of(LANES).clamp(128, 1024)
}

/// The rows of one block.
pub(crate) fn block_range(n_rows: usize, block: usize) -> Range<usize> {
    let len = block_rows(n_rows);
    block * len..n_rows.min((block + 1) * len)
}
