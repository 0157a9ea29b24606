//! The forces of UMAP's layout, on sixteen nodes at a time.
//!
//! Each lane is a node. It moves against places that do not change meanwhile, so batches can run in
//! any order. Its negative samples are a run of nodes, which is loaded without a gather.

use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::{Isa, LANES};

/// No force is stronger along an axis.
const MOST_FORCE: f32 = 4.0;
/// Added to a squared distance, so that repulsion stays finite.
const SOFTENING: f32 = 1e-3;
/// The least squared distance.
const TINY: f32 = 1e-12;

/// One value for each node of a batch.
pub type Lanes = [f32; LANES];

/// One link of each node of a batch. A node with fewer has weights of zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkLanes {
    /// The nodes at the other ends.
    pub nodes: [u32; LANES],
    /// How hard they pull.
    pub weights: Lanes,
}

/// The similarity `1 / (1 + a d²ᵇ)` of two places at distance `d`.
#[derive(Clone, Copy, Debug)]
pub struct Similarity {
    /// The larger it is, the smaller the map.
    pub a: f32,
    /// The steepness.
    pub b: f32,
}

/// One epoch of one batch.
#[derive(Clone, Copy, Debug)]
pub struct Forces<'a> {
    /// The curve whose cross entropy with the weights is lowered.
    pub similarity: Similarity,
    /// The length of a step for a force of one.
    pub rate: f32,
    /// The places of all nodes, axis after axis.
    pub places: &'a [f32],
    /// What attracts the nodes.
    pub links: &'a [LinkLanes],
    /// The first nodes of the runs that repel them. They are spread evenly between the links.
    pub negatives: &'a [u32],
    /// The weight of each negative sample.
    pub repulsion: Lanes,
}

impl Forces<'_> {
    /// Moves the nodes, which have an item of `own` for each axis.
    pub fn apply(&self, isa: Isa, own: &mut [Lanes]) {
        dispatch!(isa, simd => {
            let zero = f32x16::splat(simd, 0.0);
            // Arrays of a known length stay in registers.
            match own.len() {
                2 => self.descend(simd, own, [&mut [zero; 2], &mut [zero; 2], &mut [zero; 2]]),
                3 => self.descend(simd, own, [&mut [zero; 3], &mut [zero; 3], &mut [zero; 3]]),
                4 => self.descend(simd, own, [&mut [zero; 4], &mut [zero; 4], &mut [zero; 4]]),
                n => self.descend(simd, own, [&mut vec![zero; n], &mut vec![zero; n], &mut vec![zero; n]]),
            }
        });
    }

    /// A step sums the forces of one link and its negative samples, which can be computed side by side.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "several arrays go by the axis")]
    fn descend<S: Simd>(&self, simd: S, own: &mut [Lanes], room: [&mut [f32x16<S>]; 3]) {
        let [here, gaps, sums] = room;
        let (n_axes, stride) = (here.len(), self.places.len() / here.len());
        let (b, log_a) = (self.similarity.b, self.similarity.a.log2());
        let repulsion = f32x16::load_array(simd, self.repulsion) * self.rate;
        let (mut negatives, mut owed) = (self.negatives.iter(), 0);
        for axis in 0..n_axes {
            here[axis] = f32x16::load_array(simd, own[axis]);
        }
        for link in self.links {
            let mut square = f32x16::splat(simd, TINY);
            for axis in 0..n_axes {
                let places = &self.places[axis * stride..][..stride];
                let mut there = [0.0; LANES];
                for lane in 0..LANES {
                    there[lane] = places[link.nodes[lane] as usize];
                }
                gaps[axis] = here[axis] - f32x16::load_array(simd, there);
                square = gaps[axis].mul_add(gaps[axis], square);
            }
            let odds = exp2(simd, log2(simd, square).mul_add(b, log_a));
            let pull = odds * (-2.0 * b) / odds.mul_add(square, square);
            let weights = f32x16::load_array(simd, link.weights) * self.rate;
            for axis in 0..n_axes {
                sums[axis] = limited(pull * gaps[axis]).mul_add(weights, here[axis]);
            }

            owed += self.negatives.len();
            while owed >= self.links.len() {
                owed -= self.links.len();
                let Some(&first) = negatives.next() else { break };
                let mut square = f32x16::splat(simd, TINY);
                for axis in 0..n_axes {
                    let there = &self.places[axis * stride + first as usize..][..LANES];
                    gaps[axis] = here[axis] - f32x16::from_slice(simd, there);
                    square = gaps[axis].mul_add(gaps[axis], square);
                }
                let odds = exp2(simd, log2(simd, square).mul_add(b, log_a));
                let push = f32x16::splat(simd, 2.0 * b) / ((square + SOFTENING) * (odds + 1.0));
                for axis in 0..n_axes {
                    sums[axis] = limited(push * gaps[axis]).mul_add(repulsion, sums[axis]);
                }
            }
            here.copy_from_slice(sums);
        }
        for axis in 0..n_axes {
            own[axis] = here[axis].to_array();
        }
    }
}

#[inline(always)]
fn limited<S: Simd>(force: f32x16<S>) -> f32x16<S> {
    force.max(-MOST_FORCE).min(MOST_FORCE)
}

/// For a normal number above zero, to about 0.001, which is far below the noise of the samples.
#[inline(always)]
fn log2<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent: f32x16<S> = ((bits >> 23) - 127).to_float();
    let rest = ((bits & 0x007f_ffff) | 0x3f80_0000).bitcast::<f32x16<S>>() - 1.0;
    let slope = f32x16::splat(simd, 0.156_386).mul_add(rest, -0.577_251).mul_add(rest, 1.420_865);
    slope.mul_add(rest, exponent)
}

/// To about one part in 5,000, and never beyond 2^±40.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    /// Adding it leaves the nearest whole number in the lowest bits.
    const WHOLE: f32 = (3 << 22) as f32;
    let x = x.max(-40.0).min(40.0);
    let whole = x + WHOLE;
    let rest = x - (whole - WHOLE);
    let slope = f32x16::splat(simd, 0.055_009).mul_add(rest, 0.242_211).mul_add(rest, 0.693_283);
    let power: i32x16<S> = slope.mul_add(rest, 1.0).bitcast();
    (power + (whole.bitcast::<i32x16<S>>() << 23)).bitcast()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The gradients as the paper gives them, for one node in `f64`.
    fn naive(forces: &Forces, lane: usize, mut here: Vec<f64>) -> Vec<f64> {
        let (a, b) = (f64::from(forces.similarity.a), f64::from(forces.similarity.b));
        let (n_links, n_negatives) = (forces.links.len(), forces.negatives.len());
        for (at, link) in forces.links.iter().enumerate() {
            let negatives =
                &forces.negatives[at * n_negatives / n_links..(at + 1) * n_negatives / n_links];
            let negatives =
                negatives.iter().map(|&first| (first + lane as u32, forces.repulsion[lane], false));
            let from = here.clone();
            for (node, weight, attracts) in
                negatives.chain([(link.nodes[lane], link.weights[lane], true)])
            {
                let axes = forces.places.chunks(forces.places.len() / from.len());
                let gaps = Vec::from_iter(
                    from.iter().zip(axes).map(|(x, all)| x - f64::from(all[node as usize])),
                );
                let square: f64 = gaps.iter().map(|gap| gap * gap).sum();
                let scale = match attracts {
                    true => -2.0 * a * b * square.powf(b - 1.0),
                    false => 2.0 * b / (0.001 + square),
                } / (1.0 + a * square.powf(b));
                for (x, gap) in here.iter_mut().zip(gaps) {
                    *x += f64::from(forces.rate * weight) * (scale * gap).clamp(-4.0, 4.0);
                }
            }
        }
        here
    }

    #[test]
    fn steps_are_those_of_a_naive_loop() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for (n_axes, n_negatives) in [(1, 0), (2, 17), (2, 3), (3, 7), (4, 9), (7, 20)] {
            let mut lanes =
                |most: f32| -> Lanes { std::array::from_fn(|_| random.random_range(0.0..most)) };
            let places = Vec::from_iter((0..4 * n_axes).flat_map(|_| lanes(4.0)));
            let start = Vec::from_iter((0..n_axes).map(|_| lanes(4.0)));
            let links = [(); 7]
                .map(|()| LinkLanes { nodes: lanes(64.0).map(|x| x as u32), weights: lanes(1.0) });
            let negatives = Vec::from_iter((0..n_negatives).map(|_| lanes(48.0)[0] as u32));
            let (similarity, repulsion) = (Similarity { a: 1.58, b: 0.9 }, lanes(1.0));
            let forces = Forces {
                similarity,
                rate: 0.02,
                places: &places,
                links: &links,
                negatives: &negatives,
                repulsion,
            };
            for isa in Isa::available() {
                let mut own = start.clone();
                forces.apply(isa, &mut own);
                for lane in 0..LANES {
                    let expected =
                        naive(&forces, lane, start.iter().map(|axis| axis[lane].into()).collect());
                    for (axis, expected) in own.iter().zip(expected) {
                        assert!((f64::from(axis[lane]) - expected).abs() < 2e-4, "{n_axes} axes");
                    }
                }
            }
        }
    }
}
