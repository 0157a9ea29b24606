//! The correction of times that are wrongly far ahead.
//!
//! Age runs from the newest time, so one wrong time in the future would fade every other row for
//! good. A time that leaps ahead is therefore checked against the rows that follow it: after a real
//! pause they go on from there, and after a fault they go back.

use std::borrow::Cow;

use super::thresholds::{LEAP_HALF_LIVES, LEAP_SPREADS, LOOKAHEAD};

/// The time of a stream that has seen no rows.
pub(super) const NEVER: f64 = f64::MIN;

/// The times to use for the rows that come after `now`, which are borrowed if none was replaced.
/// If it `waits` for more rows, they end before a leap that too few rows follow.
pub(super) fn corrected(
    mut now: f64,
    times: &[f64],
    half_life: f64,
    waits: bool,
) -> Cow<'_, [f64]> {
    let (mut corrected, leap) = (Cow::Borrowed(times), LEAP_HALF_LIVES * half_life);
    for (at, &time) in times.iter().enumerate() {
        if time - now <= leap {
            now = now.max(time);
            continue;
        }
        let window = &times[at..times.len().min(at + LOOKAHEAD)];
        if waits && window.len() < LOOKAHEAD {
            return match corrected {
                Cow::Borrowed(_) => Cow::Borrowed(&times[..at]),
                Cow::Owned(corrected) => Cow::Owned(corrected[..at].to_vec()),
            };
        }
        if let Some(instead) = replacement(now, window.iter().copied(), leap) {
            corrected.to_mut()[at] = instead;
        }
        now = corrected[at];
    }
    corrected
}

/// Corrects the newest `times` for a query that cannot wait for the rows after them. Those are taken
/// to go on from before any leap, since a wrong time costs the whole model and a pause only a few rows.
pub(super) fn correct_newest(now: f64, times: &mut [f64], half_life: f64) {
    let mut sorted = times.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let usual = if now > NEVER { now } else { sorted[(sorted.len() - 1) / 2] };
    let padded = [times, &[usual; LOOKAHEAD][..]].concat();
    let len = times.len();
    times.copy_from_slice(&corrected(now, &padded, half_life, false)[..len]);
}

/// The time to use for the first of `window`, which is over `leap` past `now`, if it is an outlier.
pub(super) fn replacement(now: f64, window: impl Iterator<Item = f64>, leap: f64) -> Option<f64> {
    let mut times = Vec::from_iter(window.chain((now > NEVER).then_some(now)));
    let time = times[0];
    times.sort_unstable_by(f64::total_cmp);
    let (quartile, median) = (times[times.len() / 4], times[times.len() / 2]);
    (time - median > leap.max(LEAP_SPREADS * (median - quartile))).then_some(now.max(median))
}
