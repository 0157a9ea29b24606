//! One row of an affinity-propagation sweep.
//!
//! A row's responsibilities are a linear function of its costs, except towards the few columns
//! that were ever its favourite. So they are never stored: the caller keeps those few by itself,
//! and hides them here behind an availability of minus infinity.

use fearless_simd::{f64x8, prelude::*};

use crate::Isa;
use crate::rows::WIDE;

/// The responsibilities of one row, as a function of its costs.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Responsibility {
    pub slope: f64,
    pub offset: f64,
}

impl Responsibility {
    /// The responsibility towards a column of this cost.
    #[inline(always)]
    pub fn at(self, cost: f64) -> f64 {
        cost * self.slope + self.offset
    }

    /// Adds each positive responsibility to the sum of its column.
    pub fn emit(self, isa: Isa, costs: &[f64], sums: &mut [f64]) {
        let ((costs, last_costs), (sums, last_sums)) =
            (costs.as_chunks::<WIDE>(), sums.as_chunks_mut::<WIDE>());
        dispatch!(isa, simd => {
            for (costs, sums) in costs.iter().zip(sums) {
                let sent = f64x8::load_array_ref(simd, costs) * self.slope + self.offset;
                (f64x8::load_array_ref(simd, sums) + sent.max(0.0)).store_array(sums);
            }
        });
        last_costs.iter().zip(last_sums).for_each(|(&cost, sum)| *sum += self.at(cost).max(0.0));
    }

    /// Updates the row's availabilities from the `support` of each column, and returns the two
    /// highest values of availability minus `scale` times cost.
    pub fn absorb(
        self,
        isa: Isa,
        (costs, scale): (&[f64], f64),
        support: &[f64],
        damping: f64,
        availabilities: &mut [f64],
    ) -> [f64; 2] {
        let ((costs, last_costs), (support, last_support)) =
            (costs.as_chunks::<WIDE>(), support.as_chunks::<WIDE>());
        let (stored, last_stored) = availabilities.as_chunks_mut::<WIDE>();
        let mut top = dispatch!(isa, simd => {
            let mut first = f64x8::splat(simd, f64::NEG_INFINITY);
            let mut second = first;
            for ((costs, support), stored) in costs.iter().zip(support).zip(stored) {
                let costs = f64x8::load_array_ref(simd, costs);
                let sent = (costs * self.slope + self.offset).max(0.0);
                let fresh = (f64x8::load_array_ref(simd, support) - sent).min(0.0);
                let damped = f64x8::load_array_ref(simd, stored) * damping + fresh * (1.0 - damping);
                damped.store_array(stored);
                let values = damped - costs * scale;
                (first, second) = (first.max(values), second.max(first.min(values)));
            }
            let best = first.reduce_max();
            let holders = first.simd_eq(best);
            let is_tied = holders.to_bitmask().count_ones() > 1;
            [best, if is_tied { best } else { holders.select(second, first).reduce_max() }]
        });
        for ((&cost, &support), stored) in last_costs.iter().zip(last_support).zip(last_stored) {
            *stored = availability(*stored, support, self.at(cost), damping);
            let value = *stored - cost * scale;
            top = [top[0].max(value), top[1].max(top[0].min(value))];
        }
        top
    }
}

/// An availability after one damped update, given what its own row `sent` to the column.
#[inline(always)]
pub fn availability(old: f64, support: f64, sent: f64, damping: f64) -> f64 {
    old * damping + (support - sent.max(0.0)).min(0.0) * (1.0 - damping)
}

/// The first column where availability minus `scale` times cost equals `value`.
pub fn find_value(
    isa: Isa,
    (costs, scale): (&[f64], f64),
    availabilities: &[f64],
    value: f64,
) -> Option<usize> {
    let chunks = costs.as_chunks::<WIDE>().0.iter().zip(availabilities.as_chunks::<WIDE>().0);
    let mut start = 0;
    dispatch!(isa, simd => {
        for (costs, stored) in chunks {
            let costs = f64x8::load_array_ref(simd, costs);
            if (f64x8::load_array_ref(simd, stored) - costs * scale).simd_eq(value).any_true() {
                break;
            }
            start += WIDE;
        }
    });
    (start..costs.len()).find(|&at| availabilities[at] - costs[at] * scale == value)
}
