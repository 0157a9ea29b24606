//! From distances to degrees of membership, within one view and between several.

use fearless_simd::{f64x8, prelude::*};

use super::math::{LEAST_EXPONENT, exp, ln};
use super::{Strip, Tile};

/// How a row is shared among the clusters, given what each costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Softness {
    /// In proportion to `exp(−cost / temperature)`. At zero, the cheapest take all.
    Temperature(f64),
    /// In proportion to `cost^(−1 / (m − 1))`, and a row pulls with its membership to the `m`.
    Fuzzifier(f64),
}

/// How the views of a row are combined. Their strips lie view by view, one for each cluster.
#[derive(Clone, Copy, Debug)]
pub struct Blend<'a> {
    /// How each view shares the row.
    pub softness: Softness,
    /// How far each view follows all views instead of itself, from 0 to 1.
    pub collaboration: f64,
    /// The weight of each view. They sum to one.
    pub view_weights: &'a [f64],
}

impl Tile {
    /// Turns costs into memberships, and returns what each row adds to the objective.
    pub fn memberships(self, softness: Softness, costs: &mut [Strip]) -> Strip {
        self.share(softness, false, costs)
    }

    /// Writes the weighted sum of the views' distances to each cluster.
    pub fn blended(self, view_weights: &[f64], distances: &[Strip], out: &mut [Strip]) {
        let n_clusters = out.len();
        dispatch!(self.isa, simd => for (cluster, out) in out.iter_mut().enumerate() {
            for at in self.vectors() {
                out.set(at, distances[cluster].get(simd, at) * view_weights[0]);
            }
            for (view, &weight) in view_weights.iter().enumerate().skip(1) {
                let distances = &distances[view * n_clusters + cluster];
                for at in self.vectors() {
                    out.set(at, distances.get(simd, at).mul_add(weight, out.get(simd, at)));
                }
            }
        });
    }

    /// Writes the costs whose memberships are the geometric mean of those of the views, given the
    /// [`blended`](Self::blended) distances.
    pub fn consensus(
        self,
        blend: Blend,
        distances: &[Strip],
        blended: &[Strip],
        out: &mut [Strip],
    ) {
        let n_views = blend.view_weights.len();
        if n_views == 1 || matches!(blend.softness, Softness::Temperature(_)) {
            return out.copy_from_slice(blended);
        }
        dispatch!(self.isa, simd => for (cluster, out) in out.iter_mut().enumerate() {
            for at in self.vectors() {
                let shared = blended[cluster].get(simd, at) * blend.collaboration;
                let mut logs = f64x8::splat(simd, 0.0);
                for view in 0..n_views {
                    let own = distances[view * blended.len() + cluster].get(simd, at);
                    logs += ln(simd, own.mul_add(blend.own_factor(view), shared));
                }
                out.set(at, exp(simd, logs / n_views as f64));
            }
        });
    }

    /// Writes how hard each row pulls each centre of each view, and returns the tile's part of
    /// the objective. Adds the pulls to `masses`, and their products with the distances to the
    /// `dispersions` of the views. `shared` is scratch space, one strip for each cluster.
    pub fn pulls(
        self,
        blend: Blend,
        (distances, weights): (&[Strip], &Strip),
        (pulls, shared): (&mut [Strip], &mut [Strip]),
        (masses, dispersions): (&mut [f64], &mut [f64]),
    ) -> f64 {
        let (n_views, n_clusters, rho) = (dispersions.len(), shared.len(), blend.collaboration);
        let mut objective = 0.0;
        if rho > 0.0 {
            self.blended(blend.view_weights, distances, shared);
        }
        for (view, costs) in pulls.chunks_mut(n_clusters).enumerate() {
            let (own, distances) = (blend.own_factor(view), &distances[view * n_clusters..]);
            dispatch!(self.isa, simd => for ((costs, distances), shared) in costs.iter_mut().zip(distances).zip(&*shared) {
                for at in self.vectors() {
                    costs.set(at, mixed(simd, at, (distances, own), (shared, rho)));
                }
            });
            let parts = self.share(blend.softness, true, costs);
            objective += self.inner_product(&parts, weights);
        }
        if rho > 0.0 {
            self.blended(&vec![1.0 / n_views as f64; n_views], pulls, shared);
        }
        dispatch!(self.isa, simd => for (view, dispersion) in dispersions.iter_mut().enumerate() {
            let mut spread = f64x8::splat(simd, 0.0);
            for (place, shared) in (view * n_clusters..).zip(&*shared) {
                let (pulls, distances) = (&mut pulls[place], &distances[place]);
                let [mut mass, mut part] = [f64x8::splat(simd, 0.0); 2];
                for at in self.vectors() {
                    let pull = mixed(simd, at, (pulls, 1.0 - rho), (shared, rho)) * weights.get(simd, at);
                    pulls.set(at, pull);
                    mass += pull;
                    part = pull.mul_add(distances.get(simd, at), part);
                }
                masses[place] += mass.reduce_sum();
                spread += part;
            }
            *dispersion += spread.reduce_sum();
        });
        objective / n_views as f64
    }

    /// With `as_pulls`, a fuzzifier raises the memberships to its power.
    fn share(self, softness: Softness, as_pulls: bool, costs: &mut [Strip]) -> Strip {
        let (mut least, mut totals) = (costs[0], Strip::ZERO);
        dispatch!(self.isa, simd => {
            for strip in &costs[1..] {
                for at in self.vectors() {
                    least.set(at, least.get(simd, at).min(strip.get(simd, at)));
                }
            }
            match softness {
                Softness::Temperature(gamma) => self.by_entropy(simd, gamma, costs, &mut least, &mut totals),
                Softness::Fuzzifier(m) => self.by_power(simd, (m, as_pulls), costs, &mut least, &mut totals),
            }
            for strip in costs {
                for at in self.vectors() {
                    strip.set(at, strip.get(simd, at) * totals.get(simd, at));
                }
            }
        });
        least
    }

    /// Leaves shares in `costs`, the objective in `least` and what normalises in `totals`.
    #[inline(always)]
    fn by_entropy<S: Simd>(
        self,
        simd: S,
        gamma: f64,
        costs: &mut [Strip],
        least: &mut Strip,
        totals: &mut Strip,
    ) {
        let coldness = gamma.recip().min(f64::MAX);
        for strip in costs {
            for at in self.vectors() {
                let share = exp(simd, (least.get(simd, at) - strip.get(simd, at)) * coldness);
                strip.set(at, share);
                totals.set(at, totals.get(simd, at) + share);
            }
        }
        for at in self.vectors() {
            least.set(at, ln(simd, totals.get(simd, at)).mul_add(-gamma, least.get(simd, at)));
            totals.set(at, f64x8::splat(simd, 1.0) / totals.get(simd, at));
        }
    }

    /// Likewise. A share is a power of the least cost over its own, so the units cancel. Its
    /// `m`-th power is its product with that ratio, which spares a second power.
    #[inline(always)]
    fn by_power<S: Simd>(
        self,
        simd: S,
        (m, as_pulls): (f64, bool),
        costs: &mut [Strip],
        least: &mut Strip,
        totals: &mut Strip,
    ) {
        let (zero, one, power) =
            (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0), 1.0 / (m - 1.0));
        // The usual fuzzifiers, 2, 1.5, 1.25 and so on, need only repeated squaring.
        let squarings = (0..8).find(|&count| f64::from(1 << count) == power);
        let vanishing = (LEAST_EXPONENT / (power + 1.0)).exp();
        let mut logs = Strip::ZERO;
        for strip in costs {
            let ratio_of = |strip: &Strip, at| {
                let (cost, least) = (strip.get(simd, at), least.get(simd, at));
                let ratio = cost.simd_eq(least).select(one, least / cost);
                ratio.simd_gt(vanishing).select(ratio, zero)
            };
            let mut keep = |strip: &mut Strip, at, ratio, share| {
                strip.set(at, if as_pulls { share * ratio } else { share });
                totals.set(at, totals.get(simd, at) + share);
            };
            if let Some(count) = squarings {
                for at in self.vectors() {
                    let ratio = ratio_of(strip, at);
                    let mut share = ratio;
                    for _ in 0..count {
                        share *= share;
                    }
                    keep(strip, at, ratio, share);
                }
                continue;
            }
            // In short loops, whose turns the processor can overlap.
            for at in self.vectors() {
                strip.set(at, ratio_of(strip, at));
            }
            for at in self.vectors() {
                logs.set(at, ln(simd, strip.get(simd, at)) * power);
            }
            for at in self.vectors() {
                let ratio = strip.get(simd, at);
                keep(
                    strip,
                    at,
                    ratio,
                    ratio.simd_gt(0.0).select(exp(simd, logs.get(simd, at)), zero),
                );
            }
        }
        self.update(
            simd,
            totals,
            #[inline(always)]
            |total| one / total,
        );
        let mut lowered = *totals;
        if m != 2.0 {
            self.update(
                simd,
                &mut lowered,
                #[inline(always)]
                |inverse| ln(simd, inverse) * (m - 1.0),
            );
            self.update(
                simd,
                &mut lowered,
                #[inline(always)]
                |log| exp(simd, log),
            );
        }
        for at in self.vectors() {
            least.set(at, least.get(simd, at) * lowered.get(simd, at));
            if as_pulls {
                totals.set(at, totals.get(simd, at) * lowered.get(simd, at));
            }
        }
    }

    #[inline(always)]
    fn update<S: Simd>(self, simd: S, strip: &mut Strip, change: impl Fn(f64x8<S>) -> f64x8<S>) {
        for at in self.vectors() {
            strip.set(at, change(strip.get(simd, at)));
        }
    }
}

impl Blend<'_> {
    /// What a view's own distances count for in its costs.
    #[inline(always)]
    fn own_factor(&self, view: usize) -> f64 {
        (1.0 - self.collaboration) * self.view_weights.len() as f64 * self.view_weights[view]
    }
}

/// One vector of a weighted sum of two strips. The second is not read if its weight is zero.
#[inline(always)]
fn mixed<S: Simd>(simd: S, at: usize, own: (&Strip, f64), shared: (&Strip, f64)) -> f64x8<S> {
    let part = own.0.get(simd, at) * own.1;
    if shared.1 > 0.0 { shared.0.get(simd, at).mul_add(shared.1, part) } else { part }
}
