//! Reading, working and collecting side by side, in order and in bounded memory.

use rayon::prelude::*;

/// Calls `work` on every item in parallel, and `collect` on the results in order, so that the error
/// reported is the first one whatever the threads did.
///
/// While one wave of `len` items is worked on, the next is read and the last is collected. No thread
/// waits for a lock, so all three stages may use the pool themselves.
pub(super) fn in_waves<I: Send, T: Send, E: Send>(
    mut items: impl Iterator<Item = Result<I, E>> + Send,
    len: usize,
    work: impl Fn(I) -> Result<T, E> + Sync,
    mut collect: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let mut has_ended = false;
    let mut read_wave = || {
        let mut wave = Vec::new();
        while !has_ended && wave.len() < len {
            let item = items.next();
            has_ended = !matches!(item, Some(Ok(_)));
            wave.extend(item);
        }
        wave
    };
    let work_on = |wave: Vec<Result<I, E>>| -> Vec<Result<T, E>> {
        wave.into_par_iter().with_max_len(1).map(|item| work(item?)).collect()
    };
    let (mut read, mut done) = (read_wave(), Vec::new());
    while !(read.is_empty() && done.is_empty()) {
        let collect_wave = || done.into_iter().try_for_each(|result| collect(result?));
        let collected;
        (read, (collected, done)) =
            rayon::join(&mut read_wave, || rayon::join(collect_wave, || work_on(read)));
        collected?;
    }
    Ok(())
}

/// Enough items that threads seldom wait for the last of a wave.
pub(super) fn usual_len() -> usize {
    8 * rayon::current_num_threads()
}
