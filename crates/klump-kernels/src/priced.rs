//! Centres that each have a price, which is added to a row's squared distance from them.
//!
//! The centres lie in the lanes, so that all of a row's choices are compared at once. Distances are
//! direct differences in `f64`, and no row's result depends on the other rows.

use fearless_simd::{f64x8, prelude::*};

use crate::lanes::set_bits;
use crate::rows::{WIDE, WideLine};
use crate::{Isa, Rows};

const LANE_NUMBERS: [f64; WIDE] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Centres packed for measuring rows against all of them.
#[derive(Clone, Debug)]
pub struct PricedCenters {
    /// Eight centres in the lanes, and their columns in a run. Spare lanes lie at infinity.
    panels: Vec<WideLine>,
    n_cols: usize,
}

/// A row that could go to another cluster.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The row.
    pub row: u32,
    /// The other cluster.
    pub to: u32,
    /// How much its squared distance would grow.
    pub cost: f64,
}

impl PricedCenters {
    /// Packs row-major `centers`.
    pub fn new(centers: &[f64], n_cols: usize) -> Self {
        let n_panels = (centers.len() / n_cols).div_ceil(WIDE);
        let mut panels = vec![WideLine([f64::INFINITY; WIDE]); n_panels * n_cols];
        for (center, values) in centers.chunks(n_cols).enumerate() {
            let lines = panels[center / WIDE * n_cols..].iter_mut().zip(values);
            lines.for_each(|(line, &value)| line.0[center % WIDE] = value);
        }
        Self { panels, n_cols }
    }

    /// The length of a row of costs or prices for `n_centers`: whole vectors.
    pub fn width(n_centers: usize) -> usize {
        n_centers.next_multiple_of(WIDE)
    }

    /// Fills `costs` with the squared distances of the rows from `first` on, a
    /// [`width`](Self::width) for each. `cells` is scratch space.
    pub fn costs(
        &self,
        isa: Isa,
        (rows, first): (&Rows, usize),
        cells: &mut Vec<f64>,
        costs: &mut [f64],
    ) {
        let (rows, n_cols, n_panels) = (*rows, self.n_cols, self.panels.len() / self.n_cols);
        let costs = costs.as_chunks_mut().0;
        let n_rows = costs.len() / n_panels;
        cells.resize(n_rows * n_cols + WIDE, 0.0);
        (first + n_rows..rows.n_rows()).take(n_rows - 1).for_each(|row| rows.prefetch(row));
        with_cells!(rows.values(), values => dispatch!(isa, simd => for at in 0..n_rows {
            // The last vector runs on into the next row, which is written later.
            let (row, out) = (rows.row(values, first + at), cells[at * n_cols..].as_chunks_mut().0);
            for (cells, out) in row.body().iter().zip(&mut *out) {
                row.load(simd, cells).store_array(out);
            }
            row.tail(simd).store_array(&mut out[row.body().len()]);
        }));
        dispatch!(isa, simd => {
            let mut done = 0;
            while done < n_rows {
                let (cells, costs) = (&cells[done * n_cols..], &mut costs[done * n_panels..]);
                done += match n_rows - done {
                    8.. if is_roomy(simd) => self.measure::<_, 8>(simd, cells, costs),
                    4.. => self.measure::<_, 4>(simd, cells, costs),
                    _ => self.measure::<_, 1>(simd, cells, costs),
                };
            }
        });
    }

    /// The first `R` rows of `cells` against every panel.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn measure<S: Simd, const R: usize>(
        &self,
        simd: S,
        cells: &[f64],
        costs: &mut [[f64; WIDE]],
    ) -> usize {
        let (n_cols, n_panels) = (self.n_cols, self.panels.len() / self.n_cols);
        let mut rows = [&[][..]; R];
        for r in 0..R {
            rows[r] = &cells[r * n_cols..][..n_cols];
        }
        for panel in 0..n_panels {
            let lines = &self.panels[panel * n_cols..][..n_cols];
            let mut sums = [f64x8::splat(simd, 0.0); R];
            for col in 0..n_cols {
                let centers = f64x8::load_array_ref(simd, &lines[col].0);
                for r in 0..R {
                    let gaps = centers - rows[r][col];
                    sums[r] = gaps.mul_add(gaps, sums[r]);
                }
            }
            for r in 0..R {
                sums[r].store_array(&mut costs[r * n_panels + panel]);
            }
        }
        R
    }
}

/// Only AVX-512 has the registers for eight sums.
#[inline(always)]
fn is_roomy<S: Simd>(_: S) -> bool {
    S::f64s::LEN == WIDE
}

/// The least of some vectors, and its place; the first, on a tie.
struct Least<S: Simd> {
    values: f64x8<S>,
    places: f64x8<S>,
    next: f64x8<S>,
}

impl<S: Simd> Least<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let places = f64x8::load_array(simd, LANE_NUMBERS);
        Self { values: f64x8::splat(simd, f64::INFINITY), places, next: places }
    }

    #[inline(always)]
    fn offer(&mut self, values: f64x8<S>) {
        let is_less = values.simd_lt(self.values);
        self.places = is_less.select(self.next, self.places);
        self.values = is_less.select(values, self.values);
        self.next += WIDE as f64;
    }

    #[inline(always)]
    fn finish(self) -> (u32, f64) {
        let least = self.values.reduce_min();
        (self.values.simd_eq(least).select(self.places, self.next).reduce_min() as u32, least)
    }
}

/// Gives each row of `costs` the cluster with the least cost plus price, the lowest on a tie. That
/// cost moves to `own`, and infinity takes its place.
pub fn choose(isa: Isa, costs: &mut [f64], prices: &[f64], labels: &mut [u32], own: &mut [f64]) {
    dispatch!(isa, simd => {
        for ((costs, label), own) in costs.chunks_exact_mut(prices.len()).zip(labels).zip(own) {
            let mut least = Least::new(simd);
            for (costs, prices) in costs.as_chunks().0.iter().zip(prices.as_chunks().0) {
                least.offer(f64x8::load_array_ref(simd, costs) + f64x8::load_array_ref(simd, prices));
            }
            *label = least.finish().0;
            *own = std::mem::replace(&mut costs[*label as usize], f64::INFINITY);
        }
    });
}

/// The transfers that some rows offer. The cheap ones are listed, and the others are only bounded.
#[derive(Clone, Debug)]
pub struct Transfers {
    /// Those whose cost, with the prices, is below the reach of the row's cluster.
    pub listed: Vec<Transfer>,
    /// For each cluster, the least cost of the others to each cluster.
    pub floors: Vec<f64>,
}

impl Transfers {
    /// Those of no rows.
    pub fn new(n_centers: usize) -> Self {
        let floors = vec![f64::INFINITY; n_centers * PricedCenters::width(n_centers)];
        Self { listed: Vec::new(), floors }
    }

    /// Adds the rows from `first` on, as [`choose`] left them, but for those of infinite `own` cost.
    pub fn add(
        &mut self,
        isa: Isa,
        first: usize,
        (costs, labels, own): (&[f64], &[u32], &[f64]),
        (prices, reaches): (&[f64], &[f64]),
    ) {
        let (width, Self { listed, floors }) = (prices.len(), self);
        let rows = costs.chunks_exact(width).zip(labels).zip(own).zip(first as u32..);
        dispatch!(isa, simd => for (((costs, &label), &own), row) in rows {
            if own == f64::INFINITY {
                continue;
            }
            let limit = prices[label as usize] + reaches[label as usize];
            let floors = floors[label as usize * width..].as_chunks_mut().0;
            let lines = costs.as_chunks().0.iter().zip(prices.as_chunks().0).zip(floors);
            for (panel, ((line, prices), floors)) in lines.enumerate() {
                let mut extra = f64x8::load_array_ref(simd, line) - own;
                let is_near = (extra + f64x8::load_array_ref(simd, prices)).simd_lt(limit);
                if is_near.any_true() {
                    for lane in set_bits(is_near.to_bitmask()) {
                        listed.push(Transfer { row, to: (panel * WIDE + lane) as u32, cost: line[lane] - own });
                    }
                    extra = is_near.select(f64x8::splat(simd, f64::INFINITY), extra);
                }
                f64x8::load_array_ref(simd, floors).min(extra).store_array(floors);
            }
        });
    }
}

/// Dijkstra's search on a complete graph, whose arcs cost their entry in a table, plus the price of
/// their head, less that of their tail.
#[derive(Clone, Debug, Default)]
pub struct PathSearch {
    /// Infinite once a node is settled, as are its price and so all arcs to it.
    distances: Vec<f64>,
    prices: Vec<f64>,
    parents: Vec<f64>,
}

impl PathSearch {
    /// Forgets the last search. `prices` has a [`width`](PricedCenters::width).
    pub fn restart(&mut self, prices: &[f64]) {
        self.distances.clear();
        self.distances.resize(prices.len(), f64::INFINITY);
        self.parents.resize(prices.len(), 0.0);
        prices.clone_into(&mut self.prices);
    }

    /// Settles `node` at `distance`, and follows its `arcs`. Returns the nearest unsettled node
    /// and its distance, which is infinite if none can be reached.
    pub fn settle(&mut self, isa: Isa, node: usize, distance: f64, arcs: &[f64]) -> (usize, f64) {
        let base = distance - std::mem::replace(&mut self.prices[node], f64::INFINITY);
        self.distances[node] = f64::INFINITY;
        let known = self.distances.as_chunks_mut().0.iter_mut().zip(self.parents.as_chunks_mut().0);
        let lines = arcs.as_chunks().0.iter().zip(self.prices.as_chunks().0).zip(known);
        let (next, least) = dispatch!(isa, simd => {
            let (mut least, tail) = (Least::new(simd), f64x8::splat(simd, node as f64));
            for ((arcs, prices), (distances, parents)) in lines {
                let through = f64x8::load_array_ref(simd, arcs) + f64x8::load_array_ref(simd, prices) + base;
                // Rounding can leave an arc just below zero.
                let (through, known) = (through.max(distance), f64x8::load_array_ref(simd, distances));
                let is_shorter = through.simd_lt(known);
                is_shorter.select(tail, f64x8::load_array_ref(simd, parents)).store_array(parents);
                let known = is_shorter.select(through, known);
                known.store_array(distances);
                least.offer(known);
            }
            least.finish()
        });
        (next as usize, least)
    }

    /// The node before this one on its shortest path.
    pub fn parent(&self, node: usize) -> usize {
        self.parents[node] as usize
    }
}
