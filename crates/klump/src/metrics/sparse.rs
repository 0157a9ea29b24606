//! Sparse rows as [`Vectors`]. Time and memory follow the stored values, never the columns.

use klump_kernels::CANCELLED;

use super::vectors::Vectors;
use crate::data::merged_distance;
use crate::{Csr, Error, Metric, Result};

/// A column and its value.
type Cell = (usize, f64);

pub(crate) struct Sparse<'a> {
    rows: Csr<'a>,
    factors: Option<Vec<f64>>,
    mean_len: usize,
}

/// An inverted index: the targets' cells, sorted into buckets by the low bits of their column.
pub(crate) struct Postings {
    vectors: Vec<Vec<Cell>>,
    norms: Vec<f64>,
    /// Where each bucket starts, and where the last ends.
    starts: Vec<usize>,
    /// A target and one of its cells.
    entries: Vec<(usize, Cell)>,
}

impl<'a> Sparse<'a> {
    pub fn new(rows: Csr<'a>, metric: Metric) -> Result<Self> {
        let all = || (0..rows.n_rows()).map(|row| rows.row(row));
        let peaks = all().map(|row| row.fold(0.0, |peak, (_, value)| value.abs().max(peak)));
        let vanishes = |peak: f64| peak > 0.0 && peak < 1e-130;
        let too_small = match metric {
            Metric::Euclidean => vanishes(peaks.fold(0.0, f64::max)),
            Metric::Cosine => peaks.into_iter().any(vanishes),
        };
        if too_small {
            let problem = "rows are shorter than 1e-130, below the supported range";
            return Err(Error::Data(format!("{problem}; rescale the data")));
        }
        let inverse = |norm: f64| if norm > 0.0 { norm.sqrt().recip() } else { 0.0 };
        let factors = (metric == Metric::Cosine).then(|| all().map(norm).map(inverse).collect());
        let mean_len = all().map(|row| row.len()).sum::<usize>() / rows.n_rows().max(1);
        Ok(Self { rows, factors, mean_len })
    }

    fn cells(&self, row: u32) -> impl Iterator<Item = Cell> {
        let factor = self.factors.as_ref().map_or(1.0, |factors| factors[row as usize]);
        self.rows.row(row as usize).map(move |(column, value)| (column, value * factor))
    }
}

impl Vectors for Sparse<'_> {
    type Vector = Vec<Cell>;
    type Targets = Postings;

    fn pair_cycles(&self) -> usize {
        4 + self.mean_len / 4
    }

    fn max_targets(&self) -> usize {
        512
    }

    fn lacks_direction(&self, row: u32) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors[row as usize] == 0.0)
    }

    fn row(&self, row: u32) -> Vec<Cell> {
        self.cells(row).collect()
    }

    fn mean(&self, rows: &[u32]) -> Result<Vec<Cell>> {
        let cells = rows.iter().flat_map(|&row| self.cells(row)).map(|cell| (cell, 1.0));
        Ok(average(cells.collect(), rows.len() as f64))
    }

    fn weighted_mean(&self, vectors: &[Vec<Cell>], weights: &[f64]) -> Vec<Cell> {
        let cells = vectors.iter().zip(weights).flat_map(|(v, &w)| v.iter().map(move |&c| (c, w)));
        average(cells.collect(), weights.iter().sum())
    }

    fn targets(&self, vectors: &[Vec<Cell>]) -> Postings {
        let n_cells: usize = vectors.iter().map(Vec::len).sum();
        let n_buckets = self.rows.n_cols().min(4 * n_cells).next_power_of_two();
        let mut starts = vec![0; n_buckets + 1];
        vectors.iter().flatten().for_each(|(column, _)| starts[column & (n_buckets - 1)] += 1);
        (1..=n_buckets).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut entries = vec![(0, (0, 0.0)); n_cells];
        for (target, vector) in vectors.iter().enumerate().rev() {
            for &cell in vector {
                let start = &mut starts[cell.0 & (n_buckets - 1)];
                *start -= 1;
                entries[*start] = (target, cell);
            }
        }
        let norms = vectors.iter().map(|vector| norm(vector.iter().copied())).collect();
        Postings { vectors: vectors.to_vec(), norms, starts, entries }
    }

    fn row_distances(&self, rows: &[u32], targets: &Postings, out: &mut [f64]) -> Result<()> {
        let mut cells = Vec::new();
        for (&row, out) in rows.iter().zip(out.chunks_mut(targets.norms.len())) {
            cells.clear();
            cells.extend(self.cells(row));
            targets.measure(&cells, out);
        }
        Ok(())
    }

    fn distances(&self, vectors: &[Vec<Cell>], targets: &Postings, out: &mut [f64]) {
        for (vector, out) in vectors.iter().zip(out.chunks_mut(targets.norms.len())) {
            targets.measure(vector, out);
        }
    }
}

impl Postings {
    fn measure(&self, cells: &[Cell], out: &mut [f64]) {
        out.fill(0.0);
        for &(column, value) in cells {
            let bucket = column & (self.starts.len() - 2);
            for &(target, cell) in &self.entries[self.starts[bucket]..self.starts[bucket + 1]] {
                if cell.0 == column {
                    out[target] += value * cell.1;
                }
            }
        }
        let own = norm(cells.iter().copied());
        for ((out, norm), target) in out.iter_mut().zip(&self.norms).zip(&self.vectors) {
            *out = own + norm - 2.0 * *out;
            if *out < CANCELLED * (own + norm) {
                *out = merged_distance(cells.iter().copied(), target.iter().copied());
            }
        }
        out.iter_mut().for_each(|out| *out = out.sqrt());
    }
}

fn norm(cells: impl Iterator<Item = Cell>) -> f64 {
    cells.map(|(_, value)| value * value).sum()
}

/// The mean of weighted cells in each column, given the `total` weight with absent cells.
fn average(mut cells: Vec<(Cell, f64)>, total: f64) -> Vec<Cell> {
    cells.sort_by_key(|((column, _), _)| *column);
    let column = |run: &[(Cell, f64)]| {
        // Differences from the first value lose nothing to a large offset.
        let (column, first) = run[0].0;
        let present: f64 = run.iter().map(|(_, weight)| weight).sum();
        let excess: f64 = run.iter().map(|((_, value), weight)| weight * (value - first)).sum();
        (column, first * (present / total) + excess / total)
    };
    cells.chunk_by(|a, b| a.0.0 == b.0.0).map(column).collect()
}
