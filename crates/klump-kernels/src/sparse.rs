//! Sparse rows against dense clusters.
//!
//! Clusters are stored term-major: the values of all clusters for one column lie side by side, so
//! each non-zero of a row is one multiplication and addition per vector of clusters. The two are
//! never fused, which makes the results the same on every instruction set.

use fearless_simd::{f32x16, f64x8, prelude::*};

use crate::lanes::counting_from;
use crate::{Isa, LANES};

const LINE_BYTES: usize = 64;

/// A matrix with a row for each term and a column for each cluster, all zero at first.
#[derive(Debug)]
pub struct TermTable<T> {
    cells: Vec<T>,
    /// Where the first cache line starts in `cells`.
    start: usize,
    stride: usize,
}

impl<T: Copy + Default> TermTable<T> {
    /// Makes room for at least `n_clusters` columns.
    pub fn new(n_terms: usize, n_clusters: usize) -> Self {
        let per_line = LINE_BYTES / size_of::<T>();
        let stride = n_clusters.next_multiple_of(per_line);
        let cells = vec![T::default(); n_terms * stride + per_line];
        let start = cells.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>();
        Self { cells, start, stride }
    }

    /// The number of columns: the clusters, and padding up to a whole cache line.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All cells, term after term.
    #[inline(always)]
    pub fn cells(&self) -> &[T] {
        &self.cells[self.start..][..self.cells.len() - LINE_BYTES / size_of::<T>()]
    }

    /// All cells, term after term.
    #[inline(always)]
    pub fn cells_mut(&mut self) -> &mut [T] {
        let length = self.cells.len() - LINE_BYTES / size_of::<T>();
        &mut self.cells[self.start..][..length]
    }
}

macro_rules! table_operations {
    ($float:ty, $vector:ident) => {
        impl TermTable<$float> {
            /// Writes the inner product of `row` with each column to `out`, of length `stride`.
            pub fn products(&self, isa: Isa, row: &[(u32, $float)], out: &mut [$float]) {
                dispatch!(isa, simd => products::<_, $vector<_>>(simd, self, row, out))
            }

            /// Adds `factor` times `row` to the column of `cluster`.
            pub fn add(&mut self, cluster: usize, factor: $float, row: &[(u32, $float)]) {
                let stride = self.stride;
                let cells = self.cells_mut();
                for &(term, value) in row {
                    cells[term as usize * stride + cluster] += factor * value;
                }
            }
        }
    };
}
table_operations!(f32, f32x16);
table_operations!(f64, f64x8);

impl TermTable<f64> {
    /// Writes `squares[j] - 2 row·column[j]` to `scores`, and returns the column with the least,
    /// unless another comes within `radius` of it. Both slices have length `stride`.
    pub fn clear_winner(
        &self,
        isa: Isa,
        row: &[(u32, f64)],
        squares: &[f64],
        radius: f64,
        scores: &mut [f64],
    ) -> Option<usize> {
        dispatch!(isa, simd => {
            products::<_, f64x8<_>>(simd, self, row, scores);
            let mut least = f64x8::splat(simd, f64::INFINITY);
            for (scores, squares) in scores.as_chunks_mut().0.iter_mut().zip(squares.as_chunks().0) {
                let score = f64x8::load_array_ref(simd, squares) - f64x8::load_array_ref(simd, scores) * 2.0;
                least = least.min(score);
                *scores = score.to_array();
            }
            let bar = least.reduce_min() + radius;
            let (mut winner, mut count) = (0, 0);
            for (vector, scores) in scores.as_chunks::<8>().0.iter().enumerate() {
                let close = f64x8::load_array_ref(simd, scores).simd_le(bar).to_bitmask();
                count += close.count_ones();
                winner += usize::from(close != 0) * (8 * vector + close.trailing_zeros() as usize);
            }
            (count == 1).then_some(winner)
        })
    }
}

#[inline(always)]
fn products<S: Simd, V: SimdBase<S>>(
    simd: S,
    table: &TermTable<V::Element>,
    row: &[(u32, V::Element)],
    out: &mut [V::Element],
) {
    // Four vectors at a time fit the registers of AVX2 and NEON too.
    for first in (0..table.stride).step_by(4 * V::LEN) {
        match (table.stride - first) / V::LEN {
            1 => some_products::<S, V, 1>(simd, table, first, row, out),
            2 => some_products::<S, V, 2>(simd, table, first, row, out),
            3 => some_products::<S, V, 3>(simd, table, first, row, out),
            _ => some_products::<S, V, 4>(simd, table, first, row, out),
        }
    }
}

#[inline(always)]
fn some_products<S: Simd, V: SimdBase<S>, const N: usize>(
    simd: S,
    table: &TermTable<V::Element>,
    first: usize,
    row: &[(u32, V::Element)],
    out: &mut [V::Element],
) {
    let cells = table.cells();
    let zeros = [V::splat(simd, V::Element::default()); N];
    // Two sets of sums, since each addition would otherwise wait for the one before.
    let (mut even, mut odd) = (zeros, zeros);
    let (pairs, last) = row.as_chunks::<2>();
    for [a, b] in pairs {
        add_term(simd, &mut even, &cells[a.0 as usize * table.stride + first..], a.1);
        add_term(simd, &mut odd, &cells[b.0 as usize * table.stride + first..], b.1);
    }
    for &(term, value) in last {
        add_term(simd, &mut even, &cells[term as usize * table.stride + first..], value);
    }
    for ((even, odd), out) in even.into_iter().zip(odd).zip(out[first..].chunks_exact_mut(V::LEN)) {
        (even + odd).store_slice(out);
    }
}

#[inline(always)]
fn add_term<S: Simd, V: SimdBase<S>, const N: usize>(
    simd: S,
    sums: &mut [V; N],
    cells: &[V::Element],
    value: V::Element,
) {
    for (sum, cells) in sums.iter_mut().zip(cells[..N * V::LEN].chunks_exact(V::LEN)) {
        *sum += V::from_slice(simd, cells) * value;
    }
}

/// One weighted sparse row.
#[derive(Clone, Copy, Debug)]
pub struct SparseRow<'a> {
    /// Term and value of each non-zero.
    pub entries: &'a [(u32, f32)],
    /// The row's weight.
    pub weight: f32,
    /// The sum of the squared values.
    pub square: f32,
}

/// The cluster that [`ClusterSums::choose`] picked for a row.
#[derive(Clone, Copy, Debug)]
pub struct BestCluster {
    /// The cheapest cluster, noise included.
    pub cluster: usize,
    /// What the row adds to the objective there, per unit of weight.
    pub cost: f32,
    /// How much more the cheapest other cluster would cost. Negative when noise decided.
    pub margin: f32,
}

/// The sums of the clusters of a partition, kept current while single rows move.
#[derive(Debug)]
pub struct ClusterSums {
    isa: Isa,
    spherical: bool,
    sums: TermTable<f32>,
    /// Each cluster's weight and the squared length of its sum.
    totals: Vec<(f64, f64)>,
    /// The same as `choose` needs them: the weight and the squared length over it or, on the
    /// sphere, the length and its square.
    scales: Vec<f32>,
    squares: Vec<f32>,
    /// Zero for a cluster, infinite for padding.
    barred: Vec<f32>,
    /// The last chosen row's product with each sum, and its cost in each cluster.
    products: Vec<f32>,
    costs: Vec<f32>,
}

impl ClusterSums {
    /// Empty clusters. When `spherical`, rows must have length one, and the objective is their
    /// squared distance to the direction of their cluster's sum rather than to its mean.
    pub fn new(isa: Isa, n_terms: usize, n_clusters: usize, spherical: bool) -> Self {
        let sums = TermTable::new(n_terms, n_clusters);
        let zeros = vec![0.0; sums.stride];
        let mut barred = zeros.clone();
        barred[n_clusters..].fill(f32::INFINITY);
        let [scales, squares, products, costs] = std::array::from_fn(|_| zeros.clone());
        let totals = vec![(0.0, 0.0); n_clusters];
        Self { isa, spherical, sums, totals, scales, squares, barred, products, costs }
    }

    /// How many values of noise `choose` reads.
    pub fn stride(&self) -> usize {
        self.sums.stride
    }

    /// Whether `row` is all, or nearly all, of the weight of its `own` cluster.
    #[inline]
    pub fn fills(&self, row: SparseRow, own: usize) -> bool {
        self.totals[own].0 < 1.01 * f64::from(row.weight)
    }

    /// Finds where `row` adds least to the objective, after taking it out of its `own` cluster,
    /// which it must not fill. `heat` times `noise[j]` is added to the cost of cluster `j`.
    pub fn choose(
        &mut self,
        row: SparseRow,
        own: Option<usize>,
        heat: f32,
        noise: &[f32],
    ) -> BestCluster {
        dispatch!(self.isa, simd => {
            products::<_, f32x16<_>>(simd, &self.sums, row.entries, &mut self.products);
            self.cheapest(simd, row, own.map_or(-1, |own| own as i32), heat, noise)
        })
    }

    #[inline(always)]
    fn cheapest<S: Simd>(
        &mut self,
        simd: S,
        row: SparseRow,
        own: i32,
        heat: f32,
        noise: &[f32],
    ) -> BestCluster {
        let splat = |value: f32| f32x16::splat(simd, value);
        let mut least = splat(f32::INFINITY);
        let mut cheapest = counting_from(simd, 0);
        for first in (0..self.sums.stride).step_by(LANES) {
            let clusters = counting_from(simd, first);
            let change = clusters.simd_eq(own).select(splat(-row.weight), splat(row.weight));
            let twice = load(simd, &self.products, first) * 2.0;
            let (scale, square) =
                (load(simd, &self.scales, first), load(simd, &self.squares, first));
            let cost = if self.spherical {
                // The change in the sum's length, written so that nothing cancels.
                let length = (square + change * (twice + change)).max(0.0).sqrt();
                splat(2.0) - (twice + change) * 2.0 / (length + scale).max(f32::MIN_POSITIVE)
            } else {
                (scale * row.square - twice + square) / (scale + change).max(f32::MIN_POSITIVE)
            } + load(simd, &self.barred, first);
            cost.store_slice(&mut self.costs[first..first + LANES]);
            let noisy = cost + load(simd, noise, first) * heat;
            let cheaper = noisy.simd_lt(least);
            least = cheaper.select(noisy, least);
            cheapest = cheaper.select(clusters, cheapest);
        }
        let lane = least.simd_eq(least.reduce_min()).to_bitmask().trailing_zeros() as usize;
        let cluster = cheapest[lane % LANES] as usize;

        let mut other = splat(f32::INFINITY);
        for first in (0..self.sums.stride).step_by(LANES) {
            let chosen = counting_from(simd, first).simd_eq(cluster as i32);
            other = chosen.select(other, other.min(load(simd, &self.costs, first)));
        }
        let cost = self.costs[cluster];
        BestCluster { cluster, cost, margin: other.reduce_min() - cost }
    }

    /// Moves the row last given to `choose` out of `from` and into another cluster, `to`.
    pub fn shift(&mut self, row: SparseRow, from: Option<usize>, to: usize) {
        let leaving = from.map(|from| (from, -row.weight));
        for (cluster, change) in leaving.into_iter().chain([(to, row.weight)]) {
            self.sums.add(cluster, change, row.entries);
            let (change, product) = (f64::from(change), f64::from(self.products[cluster]));
            let (weight, square) = &mut self.totals[cluster];
            *weight = (*weight + change).max(f64::MIN_POSITIVE);
            *square =
                (*square + change * (2.0 * product + change * f64::from(row.square))).max(0.0);
            (self.scales[cluster], self.squares[cluster]) = if self.spherical {
                (square.sqrt() as f32, *square as f32)
            } else {
                (*weight as f32, (*square / *weight) as f32)
            };
        }
    }

    /// The objective, given the weighted sum of all rows' squared lengths.
    pub fn objective(&self, total_square: f64) -> f64 {
        let explained = |&(weight, square): &(f64, f64)| match self.spherical {
            true => 2.0 * square.sqrt() - weight,
            false => square / weight.max(f64::MIN_POSITIVE),
        };
        total_square - self.totals.iter().map(explained).sum::<f64>()
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], first: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[first..first + LANES])
}

#[cfg(test)]
mod tests {
    use super::*;

    const N_CLUSTERS: usize = 70;
    const N_TERMS: usize = 23;

    fn entries(row: usize) -> Vec<(u32, f32)> {
        let values = [0.48, -0.6, 0.64];
        (0..3).map(|i| (((row * row + 7 * i) % N_TERMS) as u32, values[(row + i) % 3])).collect()
    }

    fn weight(row: usize) -> f32 {
        1.0 + (row % 4) as f32
    }

    fn naive_objective(labels: &[usize], spherical: bool) -> f64 {
        let mut sums = [([0.0; N_TERMS], 0.0); N_CLUSTERS];
        for (row, &label) in labels.iter().enumerate() {
            sums[label].1 += f64::from(weight(row));
            for (term, value) in entries(row) {
                sums[label].0[term as usize] += f64::from(weight(row) * value);
            }
        }
        let error = |(sum, weight): &([f64; N_TERMS], f64)| {
            let square: f64 = sum.iter().map(|value| value * value).sum();
            if spherical { 2.0 * (weight - square.sqrt()) } else { weight - square / weight }
        };
        sums.iter().map(error).sum()
    }

    #[test]
    fn the_chosen_cluster_lowers_the_objective_most() {
        for (isa, spherical) in
            Isa::available().into_iter().flat_map(|isa| [(isa, false), (isa, true)])
        {
            let mut partition = ClusterSums::new(isa, N_TERMS, N_CLUSTERS, spherical);
            let noise = vec![0.0; partition.stride()];
            let mut labels: Vec<usize> = (0..280).map(|row| row % N_CLUSTERS).collect();
            for (step, index) in (0..280).chain(0..20).enumerate() {
                let row =
                    SparseRow { entries: &entries(index), weight: weight(index), square: 1.0 };
                let own = (step >= 280).then_some(labels[index]);
                let choice = partition.choose(row, own, 0.0, &noise);
                if own.is_some() {
                    let mut objectives: Vec<f64> = (0..N_CLUSTERS)
                        .map(|cluster| {
                            labels[index] = cluster;
                            naive_objective(&labels, spherical) / f64::from(row.weight)
                        })
                        .collect();
                    let chosen = objectives.swap_remove(choice.cluster);
                    let margin = objectives.into_iter().fold(f64::MAX, f64::min) - chosen;
                    assert!(margin > -1e-5 && (margin - f64::from(choice.margin)).abs() < 1e-5);
                    labels[index] = choice.cluster;
                }
                if own != Some(labels[index]) {
                    partition.shift(row, own, labels[index]);
                }
            }
            let total = (0..280).map(|row| f64::from(weight(row))).sum();
            assert!(
                (partition.objective(total) - naive_objective(&labels, spherical)).abs() < 1e-3
            );
        }
    }
}
