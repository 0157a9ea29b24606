//! An even sample of the rows that have been reduced.

use klump_kernels::Rows;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use crate::base::Random;
use crate::sample::stratified;

/// Rows drawn by weight, which count alike. Saved streams hold these fields in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reservoir {
    /// The most rows that it holds. Zero keeps no sample.
    pub capacity: usize,
    /// The weight of all rows that it stands for.
    pub weight: f64,
    /// Row-major.
    pub points: Vec<f64>,
}

impl Reservoir {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    /// Gives rows of `parts`, which are of one length, the share of the places that their weight
    /// has of all so far.
    pub fn absorb(&mut self, parts: &[Batch], random: &mut Random) {
        let (part_len, n_cols) = (parts[0].rows.n_rows(), parts[0].rows.n_cols());
        let (n_rows, held) = (parts.len() * part_len, self.points.len() / n_cols);
        if self.capacity == 0 || n_rows == 0 {
            return;
        }
        let weights = uneven_weights(parts);
        let added = weights.as_ref().map_or(n_rows as f64, |weights| weights.iter().sum());
        let total = self.weight + added;
        // Light rows may not swell the sample, since the earlier ones cannot be drawn again.
        let most = if held == 0 { n_rows } else { (held as f64 * total / self.weight) as usize };
        let len = self.capacity.min(held + n_rows).min(most.max(held));
        let n_drawn = (len as f64 * (added / total) + random.random::<f64>()) as usize;
        let n_drawn = n_drawn.clamp(len - held, len);
        let rows = match weights {
            None if n_drawn <= n_rows => subset(n_rows, n_drawn, random),
            weights => {
                let hits = stratified(&weights.unwrap_or(vec![1.0; n_rows]), n_drawn, random).0;
                let copies = |(row, count)| std::iter::repeat_n(row as u32, count as usize);
                // Rounding can lose the last draw.
                let all: Vec<u32> = hits.into_iter().flat_map(copies).collect();
                all.into_iter().cycle().take(n_drawn).collect()
            }
        };
        let append = |row: u32, out: &mut Vec<f64>| {
            let rows: &Rows = &parts[row as usize / part_len].rows;
            rows.append_row(row as usize % part_len, out);
        };
        let (appended, swapped) = rows.split_at(len - held);
        let places = subset(held, swapped.len(), random);
        let half = held.div_ceil(2).max(1);
        let replace = |(index, points): (usize, &mut [f64])| {
            let mut values = Vec::new();
            for (&place, &row) in places.iter().zip(swapped) {
                if place as usize / half == index {
                    values.clear();
                    append(row, &mut values);
                    points[place as usize % half * n_cols..][..n_cols].copy_from_slice(&values);
                }
            }
        };
        // A cancelled run may not leave this half done, so it does not go through `parallel::map`.
        match rayon::current_thread_index().is_some() && swapped.len() * n_cols >= SHARED_VALUES {
            true => self.points.par_chunks_mut(half * n_cols).enumerate().for_each(replace),
            false => self.points.chunks_mut(half * n_cols).enumerate().for_each(replace),
        }
        self.points.reserve(appended.len() * n_cols);
        appended.iter().for_each(|&row| append(row, &mut self.points));
        self.weight = total;
    }
}

/// From this many values, two cores copy them sooner than one.
const SHARED_VALUES: usize = 1 << 14;

/// The weights of all rows, unless each is one. Batches that give ones are like those that give none.
fn uneven_weights(parts: &[Batch]) -> Option<Vec<f64>> {
    let is_uneven = |all: &[f64]| all.iter().fold(false, |any, &w| any | (w != 1.0));
    let weights = parts.iter().flat_map(|part| (0..part.rows.n_rows()).map(|row| part.weight(row)));
    parts.iter().filter_map(|part| part.weights).any(is_uneven).then(|| weights.collect())
}

/// `count` numbers below `len`. Strata would be quicker, but could keep step with a periodic stream.
fn subset(len: usize, count: usize, random: &mut Random) -> Vec<u32> {
    Vec::from_iter(0..len as u32).partial_shuffle(random, count).0.to_vec()
}
