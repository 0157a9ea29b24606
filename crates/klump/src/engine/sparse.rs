//! Centres stored term-major, and the exact nearest one for a sparse row.
//!
//! Three measures are tried in turn, each only on the centres that the one before could not rule
//! out: the expansion |x|² − 2x·c + |c|², for all centres at once; direct differences on the row's
//! columns plus the rest of |c|², which cannot cancel; and the naive sum over all columns, which
//! defines the answer.

use std::sync::{Arc, OnceLock};

use klump_kernels::{Distance, Isa, TermTable};

use crate::base::parallel::{self, block_range, block_rows};
use crate::data::merged_distance;
use crate::data::sparse::{Columns, Points};
use crate::{Assignment, Result, Run};

/// A distance this small beside the squared lengths has lost digits in the expansion.
const CANCELLED: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct Centers {
    pub(crate) columns: Arc<Columns>,
    table: TermTable<f64>,
    /// The squared lengths, and infinity for the table's padding.
    squares: Vec<f64>,
    largest_square: f64,
    details: Vec<OnceLock<Detail>>,
    /// The answer for a row of zeros, which ties with every centre of unit length.
    nearest_to_zero: OnceLock<Nearest>,
}

/// What the slower measures need of one centre.
#[derive(Debug)]
struct Detail {
    nonzeros: Vec<(usize, f64)>,
    square: WideSum,
}

/// A sum with about twice the digits of `f64` (Knuth's two-sum).
#[derive(Clone, Copy, Debug, Default)]
struct WideSum(f64, f64);

impl WideSum {
    fn add(self, term: f64) -> Self {
        let sum = self.0 + term;
        let taken = sum - self.0;
        Self(sum, self.1 + ((self.0 - (sum - taken)) + (term - taken)))
    }
}

#[derive(Clone, Copy, Debug)]
struct Nearest {
    center: usize,
    distance: f64,
    tied: bool,
}

/// One row, with room to score it.
struct Probe<'a> {
    isa: Isa,
    points: &'a Points<'a>,
    row: usize,
    entries: Vec<(u32, f64)>,
    square: f64,
    scores: Vec<f64>,
}

impl Centers {
    pub(crate) fn zeros(columns: Arc<Columns>, n_clusters: usize) -> Self {
        let table = TermTable::new(columns.n_terms(), n_clusters);
        let mut squares = vec![f64::INFINITY; table.stride()];
        squares[..n_clusters].fill(0.0);
        let details = (0..n_clusters).map(|_| OnceLock::new()).collect();
        Self {
            columns,
            table,
            squares,
            largest_square: 0.0,
            details,
            nearest_to_zero: OnceLock::new(),
        }
    }

    /// `columns` must cover the non-zeros of the row-major `dense`.
    pub fn from_dense(columns: Arc<Columns>, dense: &[f64]) -> Self {
        let n_cols = columns.n_cols();
        let mut centers = Self::zeros(columns.clone(), dense.len() / n_cols);
        centers.edit(|table| {
            let stride = table.stride();
            for (cells, &column) in table.cells_mut().chunks_mut(stride).skip(1).zip(&columns.used)
            {
                cells
                    .iter_mut()
                    .zip(dense.chunks(n_cols))
                    .for_each(|(cell, row)| *cell = row[column]);
            }
        });
        centers
    }

    /// The centres, row-major.
    pub fn to_dense(&self) -> Vec<f64> {
        let (table, n_cols) = (&self.table, self.n_cols());
        let mut dense = vec![0.0; self.len() * n_cols];
        for (cells, &column) in table.cells().chunks(table.stride()).skip(1).zip(&self.columns.used)
        {
            // Pages that hold only zeros are never touched.
            for (cluster, &cell) in cells.iter().enumerate().filter(|(_, cell)| **cell != 0.0) {
                dense[cluster * n_cols + column] = cell;
            }
        }
        dense
    }

    /// Each centre times its factor in `kept`, plus each of `rows` times its share for its centre.
    pub fn blended(
        &self,
        kept: &[f64],
        points: &Points,
        rows: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Self {
        let columns = self.columns.covering(points);
        let (mut next, stride) = (Self::zeros(columns.clone(), self.len()), self.table.stride());
        next.edit(|table| {
            let cells = table.cells_mut();
            for (old, &column) in self.table.cells().chunks(stride).skip(1).zip(&self.columns.used)
            {
                let new = &mut cells[columns.term(column) * stride..][..stride];
                new.iter_mut().zip(old).zip(kept).for_each(|((new, old), kept)| *new = old * kept);
            }
            let mut entries = Vec::new();
            for (row, center, share) in rows {
                points.read(row, &columns, &mut entries);
                table.add(center, share, &entries);
            }
        });
        next
    }

    /// The squared distance from each centre to its `blended` successor.
    pub fn squared_shifts(&self, next: &Self) -> Vec<f64> {
        let (stride, mut shifts) = (self.table.stride(), vec![0.0; self.len()]);
        for (new, &column) in next.table.cells().chunks(stride).skip(1).zip(&next.columns.used) {
            let old = &self.table.cells()[self.columns.term(column) * stride..][..stride];
            for ((shift, new), old) in shifts.iter_mut().zip(new).zip(old) {
                *shift += (new - old) * (new - old);
            }
        }
        shifts
    }

    pub fn n_cols(&self) -> usize {
        self.columns.n_cols()
    }

    pub fn len(&self) -> usize {
        self.details.len()
    }

    pub(crate) fn table(&self) -> &TermTable<f64> {
        &self.table
    }

    /// Changes the centres, and what is derived from them.
    pub(crate) fn edit<T>(&mut self, change: impl FnOnce(&mut TermTable<f64>) -> T) -> T {
        let result = change(&mut self.table);
        let n_clusters = self.len();
        self.squares[..n_clusters].copy_from_slice(&column_squares(&self.table)[..n_clusters]);
        self.largest_square = self.squares[..n_clusters].iter().copied().fold(0.0, f64::max);
        self.details.fill_with(OnceLock::new);
        self.nearest_to_zero = OnceLock::new();
        result
    }

    /// The nearest centre of each row, and whether any row had a tie.
    pub fn assign(&self, points: &Points, run: &Run) -> Result<(Assignment, bool)> {
        let (isa, len) = (run.isa()?, block_rows(points.len()));
        let (mut labels, mut squared_distances) = (vec![0; points.len()], vec![0.0; points.len()]);
        let blocks = labels.chunks_mut(len).zip(squared_distances.chunks_mut(len));
        let ties = parallel::map(run, points.pass_cycles(self.len()), blocks, |block, out| {
            let (mut probe, mut tied) = (self.probe(isa, points), false);
            for (at, row) in block_range(points.len(), block).enumerate() {
                probe.read(row, &self.columns);
                let nearest = match probe.entries.is_empty() {
                    true => *self.nearest_to_zero.get_or_init(|| self.nearest(&mut probe)),
                    false => self.nearest(&mut probe),
                };
                (out.0[at], out.1[at]) = (nearest.center as u32, nearest.distance);
                tied |= nearest.tied;
            }
            Ok(tied)
        })?;
        run.count_distances(points.len() * self.len());
        Ok((Assignment { labels, squared_distances }, ties.contains(&true)))
    }

    /// Writes the distance from each row to each centre, row-major.
    pub fn distances<T: Distance>(&self, points: &Points, out: &mut [T], run: &Run) -> Result<()> {
        let (isa, n_clusters) = (run.isa()?, self.len());
        let blocks = out.chunks_mut(block_rows(points.len()) * n_clusters);
        parallel::map(run, points.pass_cycles(n_clusters), blocks, |block, distances| {
            let mut probe = self.probe(isa, points);
            for (row, distances) in
                block_range(points.len(), block).zip(distances.chunks_mut(n_clusters))
            {
                probe.read(row, &self.columns);
                self.score(&mut probe);
                for (center, distance) in distances.iter_mut().enumerate() {
                    *distance = T::narrow(self.measure(&probe, center).sqrt());
                }
            }
            Ok(())
        })
        .map(drop)
    }

    fn probe<'a>(&self, isa: Isa, points: &'a Points) -> Probe<'a> {
        let scores = vec![0.0; self.table.stride()];
        Probe { isa, points, row: 0, entries: Vec::new(), square: 0.0, scores }
    }

    /// Bounds the relative error of a sum over the row's and a centre's columns, twice over.
    fn slack(&self, probe: &Probe) -> f64 {
        4.0 * f64::EPSILON * (self.columns.n_terms() + probe.entries.len() + 4) as f64
    }

    /// Fills in the scores, and returns the nearest centre if they settle it.
    fn score(&self, probe: &mut Probe) -> Option<usize> {
        let radius = self.slack(probe) * (probe.square + self.largest_square) + f64::MIN_POSITIVE;
        self.table.clear_winner(probe.isa, &probe.entries, &self.squares, radius, &mut probe.scores)
    }

    fn nearest(&self, probe: &mut Probe) -> Nearest {
        match self.score(probe) {
            Some(center) => Nearest { center, distance: self.measure(probe, center), tied: false },
            None => self.settle(probe),
        }
    }

    /// The squared distance to a centre, once the row is scored.
    fn measure(&self, probe: &Probe, center: usize) -> f64 {
        let expanded = probe.square + probe.scores[center];
        let reliable = expanded > CANCELLED * (probe.square + self.squares[center]);
        if reliable { expanded } else { self.direct(probe, center) }
    }

    #[cold]
    fn settle(&self, probe: &Probe) -> Nearest {
        let slack = self.slack(probe);
        let mut rivals: Vec<usize> = (0..self.len()).collect();
        keep_least(&mut rivals, |center| {
            (probe.scores[center], slack * (probe.square + self.squares[center]))
        });
        keep_least(&mut rivals, |center| {
            let distance = self.direct(probe, center);
            (distance, slack * (distance + slack * self.squares[center]))
        });
        if let [center] = rivals[..] {
            return Nearest { center, distance: self.measure(probe, center), tied: false };
        }
        let naive = |center| {
            let nonzeros = self.detail(center).nonzeros.iter().copied();
            Nearest {
                center,
                distance: merged_distance(probe.points.row(probe.row), nonzeros),
                tied: true,
            }
        };
        let nearest =
            rivals.into_iter().map(naive).min_by(|a, b| a.distance.total_cmp(&b.distance));
        nearest.expect("the least is always kept")
    }

    fn direct(&self, probe: &Probe, center: usize) -> f64 {
        let (mut inside, mut outside) = (0.0, self.detail(center).square);
        for &(term, value) in &probe.entries {
            let cell = self.table.cells()[term as usize * self.table.stride() + center];
            inside += (value - cell) * (value - cell);
            outside = outside.add(-cell * cell);
        }
        inside + (outside.0 + outside.1).max(0.0)
    }

    fn detail(&self, center: usize) -> &Detail {
        self.details[center].get_or_init(|| {
            let cells = self.table.cells()[center..].iter().step_by(self.table.stride()).skip(1);
            let cells = self.columns.used.iter().copied().zip(cells.copied());
            let nonzeros: Vec<_> = cells.filter(|&(_, cell)| cell != 0.0).collect();
            let square =
                nonzeros.iter().fold(WideSum::default(), |sum, (_, cell)| sum.add(cell * cell));
            Detail { nonzeros, square }
        })
    }
}

impl Probe<'_> {
    fn read(&mut self, row: usize, columns: &Columns) {
        (self.row, self.square) = (row, self.points.read(row, columns, &mut self.entries));
    }
}

/// Keeps the centres that could be least, given a value and its error for each.
fn keep_least(centers: &mut Vec<usize>, interval: impl Fn(usize) -> (f64, f64)) {
    let intervals: Vec<(f64, f64)> = centers.iter().map(|&center| interval(center)).collect();
    let bar = intervals.iter().map(|(value, error)| value + error).fold(f64::INFINITY, f64::min);
    let mut possible =
        intervals.iter().map(|(value, error)| value - error <= bar + f64::MIN_POSITIVE);
    centers.retain(|_| possible.next() == Some(true));
}

/// The sum of squares of each column.
pub(crate) fn column_squares(table: &TermTable<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; table.stride()];
    for cells in table.cells().chunks_exact(table.stride()) {
        squares.iter_mut().zip(cells).for_each(|(square, cell)| *square += cell * cell);
    }
    squares
}
