//! The origin and scale in which rows are rounded.

use crate::Rows;
use crate::rows::WIDE;

const SAMPLE_ROWS: usize = 27;
/// Keeps the smallest distance that the filter resolves above `f64` underflow when squared.
const MAX_SCALE: f64 = 1e140;

/// An origin amid the rows, and a scale that puts a typical row at distance one from it.
///
/// Rounding errors grow with the distance from the origin, so a good frame makes the filter
/// sharp. A poor one only makes it slow.
#[derive(Clone, Debug)]
pub struct Frame {
    pub(crate) origin: Vec<[f64; WIDE]>,
    /// The origin in columns that lie far from zero, where subtracting it is exact; else zero.
    pub(crate) offset: Vec<[f64; WIDE]>,
    pub(crate) scale: f64,
    magnitude: f64,
    pub(crate) n_cols: usize,
}

impl Frame {
    /// The frame of some rows, from medians, which outliers cannot move.
    ///
    /// # Panics
    /// If there are no rows.
    pub fn new(rows: &Rows) -> Self {
        let (n_rows, n_cols) = (rows.n_rows(), rows.n_cols());
        // The golden ratio avoids any period in the data.
        let place = |i: usize| match n_rows {
            ..=SAMPLE_ROWS => i % n_rows,
            _ => ((i as f64 * 0.618_033_988_749_895).fract() * n_rows as f64) as usize,
        };
        let sample = rows.gather((0..SAMPLE_ROWS).map(place));
        let middle = medians_of_three(&medians_of_three(&medians_of_three(&sample)));

        let (mut spread, mut reaches) = (vec![0.0; n_cols], Vec::with_capacity(SAMPLE_ROWS));
        for row in sample.chunks(n_cols) {
            // The bits of magnitudes order as they do, with NaN on top, and integers vectorise.
            let mut reach = 0;
            for ((value, middle), spread) in row.iter().zip(&middle).zip(&mut spread) {
                let gap = (value - middle).abs();
                (*spread, reach) = (gap.max(*spread), reach.max(gap.to_bits()));
            }
            reaches.extend((reach > 0).then_some(f64::from_bits(reach)));
        }
        reaches.sort_by(f64::total_cmp);
        let reach = reaches.get(reaches.len() / 2).map_or(1.0, |&reach| reach);
        let farthest = middle.iter().fold(0.0, |most, value| value.abs().max(most));

        let mut origin = vec![[0.0; WIDE]; n_cols.div_ceil(WIDE)];
        let mut offset = origin.clone();
        origin.as_flattened_mut()[..n_cols].copy_from_slice(&middle);
        for ((offset, &middle), spread) in
            offset.as_flattened_mut().iter_mut().zip(&middle).zip(spread)
        {
            *offset = if spread <= middle.abs() / 2.0 { middle } else { 0.0 };
        }
        let magnitude = farthest + reaches.last().unwrap_or(&0.0);
        Self { origin, offset, scale: reach.recip().min(MAX_SCALE), magnitude, n_cols }
    }

    /// At least the magnitude of every value that the frame was taken from; NaN if one was.
    pub fn magnitude(&self) -> f64 {
        self.magnitude
    }

    /// The origin, in the units of the data.
    pub fn origin(&self) -> &[f64] {
        &self.origin.as_flattened()[..self.n_cols]
    }

    /// What [`Sums`](crate::Sums) subtract from each row.
    pub fn offset(&self) -> &[f64] {
        &self.offset.as_flattened()[..self.n_cols]
    }

    /// The factor from the units of the data to those of the frame.
    pub fn scale(&self) -> f64 {
        self.scale
    }
}

/// The cell-wise medians of the three thirds of `rows`. Repeated, this is the remedian (Rousseeuw
/// and Bassett, 1990), which needs no sorting.
fn medians_of_three(rows: &[f64]) -> Vec<f64> {
    let (a, rest) = rows.split_at(rows.len() / 3);
    let (b, c) = rest.split_at(a.len());
    a.iter().zip(b).zip(c).map(|((&a, &b), &c)| a.min(b).max(a.max(b).min(c))).collect()
}
