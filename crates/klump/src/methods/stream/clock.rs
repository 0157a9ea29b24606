//! Which times a stream believes.
//!
//! Age runs from the newest time, so one wrong time in the future would fade every other row for
//! good. A time that leaps ahead is therefore judged by the rows that follow it: after a real pause
//! they go on from there, and after a fault they go back.

use std::borrow::Cow;

/// A step of more half-lives than this is a leap. The harm of a shorter one fades as quickly.
const LEAP: f64 = 10.0;
/// The rows that judge a leap, its own included.
pub(super) const JURY: usize = 32;
/// Unsorted rows leap all the time, so a wrong time must also lie this many times their spread
/// beyond their median.
const SPREADS: f64 = 10.0;

/// The time of a stream that has seen no rows.
pub(super) const NEVER: f64 = f64::MIN;

/// The times to use for the rows that come after `now`, which are borrowed if all were believed.
/// They end before a leap whose jury is not complete, unless no more rows are to be waited for.
pub(super) fn judge(mut now: f64, times: &[f64], half_life: f64, waits: bool) -> Cow<'_, [f64]> {
    let (mut judged, leap) = (Cow::Borrowed(times), LEAP * half_life);
    for (at, &time) in times.iter().enumerate() {
        if time - now <= leap {
            now = now.max(time);
            continue;
        }
        let jury = &times[at..times.len().min(at + JURY)];
        if waits && jury.len() < JURY {
            return match judged {
                Cow::Borrowed(_) => Cow::Borrowed(&times[..at]),
                Cow::Owned(judged) => Cow::Owned(judged[..at].to_vec()),
            };
        }
        if let Some(instead) = overrule(now, jury.iter().copied(), leap) {
            judged.to_mut()[at] = instead;
        }
        now = judged[at];
    }
    judged
}

/// The time to use for the first of `jury`, which is over `leap` past `now`, if it is not believed.
pub(super) fn overrule(now: f64, jury: impl Iterator<Item = f64>, leap: f64) -> Option<f64> {
    let mut votes = Vec::from_iter(jury.chain((now > NEVER).then_some(now)));
    let time = votes[0];
    votes.sort_unstable_by(f64::total_cmp);
    let (quartile, median) = (votes[votes.len() / 4], votes[votes.len() / 2]);
    (time - median > leap.max(SPREADS * (median - quartile))).then_some(now.max(median))
}
