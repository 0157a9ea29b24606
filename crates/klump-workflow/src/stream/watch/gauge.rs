//! The one test behind every event: has a share of the rows changed?
//!
//! Each window of rows is compared with the windows before it by the quasi-likelihood ratio for two
//! shares (Wedderburn, 1974). Rows in a stream resemble their neighbours, so the ratio is divided by
//! how much more the earlier windows varied than independent rows would, and discounted as in Student's
//! test for how few windows showed that. Chance exceeds a log ratio of x about once in e^x tests.

use serde::{Deserialize, Serialize};

use crate::explain::shares::log_likelihood_ratio;

/// The false events that a steady stream may have for each row, over all its tests.
const FALSE_EVENTS_PER_ROW: f64 = 1e-7;
/// Short windows see a large change soon, and long ones see a small change at all.
const WINDOWS: [u32; 4] = [64, 256, 1024, 4096];

/// Shares of the same rows. It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Gauge([Windows; WINDOWS.len()]);

/// The windows of one length.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Windows {
    /// The rows of the open window, and how many of them count for each share.
    filled: u32,
    hits: Vec<u32>,
    /// The last window. It waits outside the reference, which the start of a change would blur.
    last: Vec<u32>,
    /// The reference: its windows, and for each share the sum of their hits and of the squares.
    count: f64,
    sums: Vec<[f64; 2]>,
    /// The dispersion before the last change, and its degrees of freedom.
    earlier: [f64; 2],
}

/// A share that has changed.
pub(super) struct Change {
    pub index: usize,
    pub before: f64,
    pub after: f64,
}

impl Gauge {
    /// The counts of `len` shares, to which a row adds before it [ends](Self::end_row).
    #[inline]
    pub fn hits(&mut self, len: usize) -> &mut [u32] {
        let hits = &mut self.0[0].hits;
        if hits.len() != len {
            hits.resize(len, 0);
        }
        hits
    }

    /// Returns the shares that have changed, of the `n_shares` that are watched in all. After a change,
    /// the rows that follow are the reference.
    #[inline]
    pub fn end_row(&mut self, n_shares: usize) -> Option<Vec<Change>> {
        self.0[0].filled += 1;
        if self.0[0].filled < WINDOWS[0] { None } else { self.close(n_shares) }
    }

    fn close(&mut self, n_shares: usize) -> Option<Vec<Change>> {
        for (at, length) in WINDOWS.into_iter().enumerate() {
            let (own, longer) = self.0[at..].split_first_mut()?;
            if own.filled < length {
                break;
            }
            // Every share is tested on two sides, in each length, once for each window.
            let tests_per_row = (2 * n_shares * WINDOWS.len()) as f64 / f64::from(length);
            let changes = own.changes(length.into(), (tests_per_row / FALSE_EVENTS_PER_ROW).ln());
            if !changes.is_empty() {
                self.restart();
                return Some(changes);
            }
            if let Some(longer) = longer.first_mut() {
                longer.filled = longer.filled.saturating_add(length);
                longer.hits.resize(own.hits.len(), 0);
                longer.hits.iter_mut().zip(&own.hits).for_each(|(sum, hits)| *sum += hits);
            }
            own.advance();
        }
        None
    }

    /// Forgets the shares, but not how much they vary.
    pub fn restart(&mut self) {
        for (windows, length) in self.0.iter_mut().zip(WINDOWS) {
            let earlier = [windows.pooled_dispersion(length.into()), windows.freedom()];
            *windows = Windows { earlier, ..Windows::default() };
        }
    }
}

impl Windows {
    fn advance(&mut self) {
        if !self.last.is_empty() {
            self.count += 1.0;
            self.sums.resize(self.last.len(), [0.0; 2]);
            for ([sum, squares], hits) in self.sums.iter_mut().zip(&self.last) {
                (*sum, *squares) = (*sum + f64::from(*hits), *squares + f64::from(*hits).powi(2));
            }
        }
        self.last.clone_from(&self.hits);
        self.hits.fill(0);
        self.filled = 0;
    }

    fn freedom(&self) -> f64 {
        (self.count - 1.0).max(0.0) + self.earlier[1]
    }

    /// The variance of a share's hits over that for independent rows, unless it was all or none of them.
    fn dispersion(&self, [sum, squares]: [f64; 2], length: f64) -> Option<f64> {
        let mean = sum / self.count;
        let (binomial, [earlier, freedom]) = (mean * (1.0 - mean / length), self.earlier);
        (binomial > 0.0 && self.count > 1.0)
            .then(|| ((squares - sum * mean) / binomial + earlier * freedom) / self.freedom())
    }

    /// A rare share has had few chances to show its dispersion, so that of the others counts too.
    fn pooled_dispersion(&self, length: f64) -> f64 {
        let all = || self.sums.iter().filter_map(|&sums| self.dispersion(sums, length));
        match all().count() {
            0 => self.earlier[0],
            count => all().sum::<f64>() / count as f64,
        }
    }

    fn changes(&self, length: f64, threshold: f64) -> Vec<Change> {
        let (n_before, freedom) = (self.count * length, self.freedom());
        let change = |(index, (&hits, &sums)): (usize, (&u32, &[f64; 2]))| {
            let (before, after) = (sums[0] / n_before, f64::from(hits) / length);
            // Pearson's statistic bounds the ratio, and spares nearly every window the logarithms.
            if length * (after - before).powi(2) <= threshold * before * (1.0 - before) {
                return None;
            }
            let own = self.dispersion(sums, length).unwrap_or(1.0);
            let dispersion = own.max(self.pooled_dispersion(length)).max(1.0);
            let ratio = log_likelihood_ratio((before, n_before), (after, length)) / dispersion;
            let evidence = freedom / 2.0 * (2.0 * ratio / freedom).ln_1p();
            (evidence > threshold).then_some(Change { index, before, after })
        };
        self.hits.iter().zip(&self.sums).enumerate().filter_map(change).collect()
    }
}
