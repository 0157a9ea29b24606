//! The smoothest functions on a graph: the lowest eigenvectors of `L x = λ D x`.
//!
//! They are solved exactly on a much contracted graph, and carried back through the finer ones. On
//! each, a Chebyshev polynomial of the Laplacian damps what is rough (Zhou and Saad, 2007), and a
//! Rayleigh-Ritz step sorts what is left.

use klump_kernels::near::{Eight, laplacian_product};

use super::{Graph, TASK};
use crate::base::parallel;
use crate::linalg::{cross_product, product, symmetric_eigen, whitener};
use crate::{Error, Result, Run};

/// The group of a node that has none yet.
const FREE: u32 = u32::MAX;
/// Further vectors that are carried, since the contracted graph may order them otherwise.
const SPARE: usize = 3;
/// Up to this many nodes, a dense solution takes a few milliseconds.
const DENSE_NODES: usize = 128;
/// The most nodes that become one.
const GROUP: usize = 5;
/// The filter's degree doubles from the first of these to the last, which is then repeated.
const DEGREES: [usize; 8] = [12, 24, 48, 96, 192, 192, 192, 192];
/// It stops once no wanted eigenvalue falls by more than this share of the next one.
const SETTLED: f64 = 0.02;
/// The most that it raises one vector above another, so that all keep enough digits.
const MOST_GAIN: f64 = 1e5;

/// Vectors side by side, with a row of `width` for each node.
struct Basis {
    cells: Vec<f64>,
    width: usize,
    /// Ascending.
    values: Vec<f64>,
}

impl Graph {
    /// The first `count` eigenvectors, the constant one among them, with a row for each node.
    pub fn eigenvectors(mut self, count: usize, run: &Run) -> Result<Vec<f64>> {
        // A node without links is an eigenvector by itself, whatever its volume.
        let mean = (self.volumes.iter().sum::<f64>() / self.len() as f64).max(f64::MIN_POSITIVE);
        self.volumes.iter_mut().filter(|volume| **volume == 0.0).for_each(|volume| *volume = mean);
        let Basis { cells, width, .. } = self.basis(count, run)?;
        Ok(cells.chunks(width).flat_map(|row| &row[..count]).copied().collect())
    }

    fn basis(&self, count: usize, run: &Run) -> Result<Basis> {
        let width = (count + SPARE + count / 8).next_multiple_of(size_of::<Eight>() / 8);
        if self.len() <= DENSE_NODES.max(GROUP * width) {
            return self.dense_basis(width, run);
        }
        let (groups, n_groups) = self.groups();
        let (cells, values) = if 10 * n_groups < 9 * self.len() {
            let coarse = self.contracted(&groups, n_groups, run)?.basis(count, run)?;
            let row = |&group: &u32| &coarse.cells[group as usize * width..][..width];
            (groups.iter().flat_map(row).copied().collect(), coarse.values)
        } else {
            // A star hardly contracts, but its values lie apart, so any start will do.
            (
                (1..=self.len() * width).map(|at| (at as f64).powi(2).sin()).collect(),
                vec![0.5; width],
            )
        };
        let mut basis = Basis { cells, width, values };
        for (step, degree) in DEGREES.into_iter().enumerate() {
            run.report("embedding", step, DEGREES.len(), None);
            let before = basis.values.clone();
            basis = self.rayleigh_ritz(self.filtered(basis, degree, run)?, width, run)?;
            let fall = before.iter().zip(&basis.values).take(count).map(|(a, b)| (a - b).abs());
            if fall.fold(0.0, f64::max) <= SETTLED * basis.values[count].max(1e-12) {
                break;
            }
        }
        Ok(basis)
    }

    fn dense_basis(&self, width: usize, run: &Run) -> Result<Basis> {
        let (n, scales) =
            (self.len(), Vec::from_iter(self.volumes.iter().map(|v| v.sqrt().recip())));
        crate::base::memory::check_memory(
            format_args!("the eigenvectors of {n} nodes"),
            24.0 * (n as f64).powi(2),
            "ask for fewer clusters",
            run,
        )?;
        let mut matrix = vec![0.0; n * n];
        for (node, row) in matrix.chunks_mut(n).enumerate() {
            for &(other, weight) in self.links_of(node as u32) {
                row[node] += f64::from(weight) / self.volumes[node];
                row[other as usize] -= f64::from(weight) * scales[node] * scales[other as usize];
            }
        }
        let (mut values, vectors) = symmetric_eigen(matrix, n, run)?;
        values.resize(width, 2.0);
        let cell = |at: usize| {
            vectors.get(at % width * n + at / width).map_or(0.0, |x| x * scales[at / width])
        };
        Ok(Basis { cells: (0..n * width).map(cell).collect(), width, values })
    }

    /// Each node that is still free takes its strongest free neighbours, but over no weak link.
    fn groups(&self) -> (Vec<u32>, usize) {
        let (mut groups, mut n_groups, mut free) = (vec![FREE; self.len()], 0, Vec::new());
        for node in 0..self.len() {
            if groups[node] != FREE {
                continue;
            }
            let links = self.links_of(node as u32);
            let least = links.iter().fold(0.0, |most, link| link.1.max(most)) / 2.0;
            free.clear();
            free.extend(
                links.iter().filter(|link| link.1 >= least && groups[link.0 as usize] == FREE),
            );
            if free.len() >= GROUP {
                free.select_nth_unstable_by(GROUP - 1, |a: &super::Link, b| b.1.total_cmp(&a.1));
            }
            groups[node] = n_groups;
            free.iter().take(GROUP - 1).for_each(|link| groups[link.0 as usize] = n_groups);
            n_groups += 1;
        }
        (groups, n_groups as usize)
    }

    /// Calls `finish` on each node's rows of `L x` and of `out`.
    fn for_each_product(
        &self,
        x: &[f64],
        out: &mut [f64],
        run: &Run,
        finish: impl Fn(usize, &[f64], &mut [f64]) + Sync,
    ) -> Result<()> {
        let (isa, width, len) =
            (run.isa()?, x.len() / self.len(), (self.len() / 16).clamp(1, TASK / 4));
        let cycles = self.links.len() * width / 4;
        parallel::map(run, cycles, out.chunks_mut(len * width), |task, out| {
            let mut products = vec![0.0; out.len()];
            let graph = (&self.offsets[task * len..], &self.links[..]);
            laplacian_product(
                isa,
                graph,
                (x.as_chunks().0, width / 8),
                task * len,
                products.as_chunks_mut().0,
            );
            let rows = products.chunks(width).zip(out.chunks_mut(width));
            (task * len..)
                .zip(rows)
                .for_each(|(node, (products, out))| finish(node, products, out));
            Ok(())
        })
        .map(drop)
    }

    /// Damps the eigenvalues above those of the basis.
    fn filtered(
        &self,
        Basis { cells, width, values }: Basis,
        degree: usize,
        run: &Run,
    ) -> Result<Vec<f64>> {
        let leak = |node: usize| {
            self.links_of(node as u32).iter().map(|link| f64::from(link.1)).sum::<f64>()
                / self.volumes[node]
        };
        let highest = 2.0 * (0..self.len()).map(leak).fold(f64::MIN_POSITIVE, f64::max);
        // A short polynomial cannot fall steeply, so it leaves the lowest to the contracted graphs.
        let lowest =
            values[width - 1].clamp(highest * (2.0 / degree as f64).powi(2), 0.6 * highest);
        let (middle, radius) = ((highest + lowest) / 2.0, (highest - lowest) / 2.0);
        let degree = degree.min((MOST_GAIN.acosh() / (middle / radius).acosh()) as usize);
        let (mut before, mut present) = (vec![0.0; cells.len()], cells);
        for step in 0..degree {
            let factor = if step == 0 { 1.0 } else { 2.0 } / radius;
            self.for_each_product(&present, &mut before, run, |node, products, out| {
                let (own, inverse) = (&present[node * width..], self.volumes[node].recip());
                for ((out, product), own) in out.iter_mut().zip(products).zip(own) {
                    *out = factor * (middle * own - product * inverse) - *out;
                }
            })?;
            std::mem::swap(&mut before, &mut present);
        }
        Ok(present)
    }

    /// The best estimates of eigenvectors that these vectors span.
    fn rayleigh_ritz(&self, cells: Vec<f64>, width: usize, run: &Run) -> Result<Basis> {
        let mut other = vec![0.0; cells.len()];
        self.for_each_product(&cells, &mut other, run, |_, products, out| {
            out.copy_from_slice(products)
        })?;
        let mut energies = cross_product(&cells, &other, width);
        for ((out, row), volume) in
            other.chunks_mut(width).zip(cells.chunks(width)).zip(&self.volumes)
        {
            out.iter_mut().zip(row).for_each(|(out, cell)| *out = volume * cell);
        }
        let mut overlaps = cross_product(&cells, &other, width);
        // A vector that the others span then counts as the roughest, and is no cause to fail.
        for at in (0..width * width).step_by(width + 1) {
            let jitter = 1e-13 * overlaps[at] + f64::MIN_POSITIVE;
            (overlaps[at], energies[at]) = (overlaps[at] + jitter, energies[at] + 2.0 * jitter);
        }
        let lost =
            || Error::Data("the weights of the graph are too uneven for its eigenvectors".into());
        let white = whitener(&overlaps, width, run)?.ok_or_else(lost)?;
        let transposed = |matrix: &[f64]| {
            Vec::from_iter((0..width * width).map(|at| matrix[at % width * width + at / width]))
        };
        let reduced = product(&product(&white, &energies, width), &transposed(&white), width);
        let (values, vectors) = symmetric_eigen(reduced, width, run)?;
        let rotation = transposed(&product(&vectors, &white, width));
        Ok(Basis { cells: product(&cells, &rotation, width), width, values })
    }
}
