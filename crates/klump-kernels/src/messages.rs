//! One row of an affinity-propagation sweep.
//!
//! A row's responsibilities are a linear function of its costs, except towards the few columns
//! that were ever its favourite. So they are never stored: the caller keeps those few by itself, in
//! `f64`. The other availabilities only rank the runners-up, and may be stored in `f32`.

use fearless_simd::{f64x8, prelude::*};

use crate::rows::WIDE;
use crate::{Distance, Element, Isa};

/// The lowest availability that is stored, in its unit. It is as good as none.
const LOWEST: f64 = -1e38;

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
}

/// What the columns offer one row: their availability, less `scale` times their cost.
#[derive(Debug)]
pub struct Offers<'a, T> {
    /// Infinite where there is no link.
    pub costs: &'a [f64],
    /// The row's weight.
    pub scale: f64,
    /// In multiples of `unit`.
    pub availabilities: &'a mut [T],
    /// A power of two.
    pub unit: f64,
}

impl<T: Element + Distance> Offers<'_, T> {
    /// Updates the availabilities from the `support` of each column, of which the row had `sent`
    /// its part, and returns the two best offers.
    pub fn update(
        &mut self,
        isa: Isa,
        sent: Responsibility,
        support: &[f64],
        damping: f64,
    ) -> [f64; 2] {
        let Self { scale, unit, .. } = *self;
        let ((costs, last_costs), (support, last_support)) =
            (self.costs.as_chunks::<WIDE>(), support.as_chunks::<WIDE>());
        let (stored, last_stored) = self.availabilities.as_chunks_mut::<WIDE>();
        let share = (1.0 - damping) / unit;
        let least = LOWEST * (1.0 - damping);
        let mut top = dispatch!(isa, simd => {
            let mut first = f64x8::splat(simd, f64::NEG_INFINITY);
            let mut second = first;
            for ((costs, support), stored) in costs.iter().zip(support).zip(stored) {
                let costs = f64x8::load_array_ref(simd, costs);
                let own_part = (costs * sent.slope + sent.offset).max(0.0);
                let fresh = (f64x8::load_array_ref(simd, support) - own_part).min(0.0);
                let damped = (widened(simd, stored) * damping + (fresh * share).max(least)).to_array();
                for lane in 0..WIDE {
                    stored[lane] = T::narrow(damped[lane]);
                }
                let offers = widened(simd, stored) * unit - costs * scale;
                (first, second) = (first.max(offers), second.max(first.min(offers)));
            }
            let best = first.reduce_max();
            let holders = first.simd_eq(best);
            let is_tied = holders.to_bitmask().count_ones() > 1;
            [best, if is_tied { best } else { holders.select(second, first).reduce_max() }]
        });
        for ((&cost, &support), stored) in last_costs.iter().zip(last_support).zip(last_stored) {
            let fresh = (support - sent.at(cost).max(0.0)).min(0.0);
            *stored = T::narrow(stored.widen() * damping + (fresh * share).max(least));
            let offer = stored.widen() * unit - cost * scale;
            top = [top[0].max(offer), top[1].max(top[0].min(offer))];
        }
        top
    }

    /// The first column that makes exactly this offer.
    pub fn find(&self, isa: Isa, offer: f64) -> Option<usize> {
        let Self { costs, scale, unit, .. } = *self;
        let chunks = costs.as_chunks::<WIDE>().0.iter().zip(self.availabilities.as_chunks().0);
        let mut start = 0;
        dispatch!(isa, simd => {
            for (costs, stored) in chunks {
                let offers = widened(simd, stored) * unit - f64x8::load_array_ref(simd, costs) * scale;
                if offers.simd_eq(offer).any_true() {
                    break;
                }
                start += WIDE;
            }
        });
        let makes_it =
            |&at: &usize| self.availabilities[at].widen() * unit - costs[at] * scale == offer;
        (start..costs.len()).find(makes_it)
    }

    /// Takes a column out for good, and returns its availability.
    pub fn withdraw(&mut self, column: usize) -> f64 {
        std::mem::replace(&mut self.availabilities[column], T::narrow(f64::NEG_INFINITY)).widen()
            * self.unit
    }
}

#[inline(always)]
fn widened<S: Simd, T: Element>(simd: S, values: &[T; WIDE]) -> f64x8<S> {
    let mut wide = [0.0; WIDE];
    for lane in 0..WIDE {
        wide[lane] = values[lane].widen();
    }
    f64x8::load_array(simd, wide)
}
