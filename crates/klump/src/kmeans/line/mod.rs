//! The exact optimum for one column.
//!
//! Optimal clusters on a line are intervals, so the task is to cut the sorted values. A histogram
//! first proves that most bins hold no cut ([`bins`]), and only rows of the other bins are sorted.
//! A price per cluster is then sought ([`search`]) at which the cheapest way to cut, a dynamic
//! programme with no layer per cluster ([`priced`]), has the wanted number of clusters (Aggarwal,
//! Schieber and Tokuyama, 1994).
//!
//! Each price takes about `n log(n / k)` steps, a few prices suffice, and memory is linear in `n`.

mod bins;
mod lagrangian;
mod search;

use std::ops::Range;

use klump_kernels::{Element, with_cells};

use super::finish::{Numbering, label_rows};
use crate::base::parallel;
use crate::data::Points;
use crate::engine::Space;
use crate::{Fit, Result, Run, Stop};

/// Weights are relative to the heaviest, and no less than this, so that they can be inverted.
const LIGHTEST: f64 = 1e-300;

/// Rows that stay together: their mean and their weight.
#[derive(Clone, Copy)]
struct Atom {
    value: f64,
    weight: f64,
}

/// The best fit of one column, which must have more than `n_clusters` distinct weighted values.
pub(super) fn fit(points: Points, space: &Space, n_clusters: usize) -> Result<Fit> {
    let run = space.run;
    run.report("sorting", 0, 1, None);
    let (mut atoms, price) = bins::atoms(&Column::new(points), n_clusters, run)?;
    sort(&mut atoms, run)?;
    atoms.dedup_by(|next, kept| {
        let equal = next.value == kept.value;
        kept.weight += if equal { next.weight } else { 0.0 };
        equal
    });
    run.report("cutting", 0, 1, None);
    let cuts = search::best_cuts(&atoms, n_clusters, price, run)?.edges;
    let centers: Vec<f64> = cuts.windows(2).map(|edges| mean(&atoms[edges[0]..edges[1]])).collect();
    drop(atoms);
    label_rows(points, space, centers, Numbering::BySize, Stop::Converged)
}

/// One column of any number type, read as atoms.
struct Column<'a> {
    points: Points<'a>,
    /// A power of two, so that scaling rounds no weight.
    weight_scale: f64,
}

impl<'a> Column<'a> {
    fn new(points: Points<'a>) -> Self {
        let heaviest = points.weights.map_or(1.0, |all| all.iter().copied().fold(0.0, f64::max));
        Self { points, weight_scale: 2.0_f64.powi(-(heaviest.log2() as i32)) }
    }

    /// Visits the rows of positive weight in `range`, a few at a time.
    fn read(&self, range: Range<usize>, run: &Run, mut visit: impl FnMut(&[Atom])) -> Result<()> {
        const BATCH: usize = 1024;
        let mut atoms = Vec::with_capacity(BATCH);
        for first in range.clone().step_by(BATCH) {
            run.check()?;
            let rows = first..range.end.min(first + BATCH);
            atoms.clear();
            with_cells!(self.points.rows.values(), cells => self.append(cells, rows, &mut atoms));
            visit(&atoms);
        }
        Ok(())
    }

    fn append<T: Element>(&self, cells: &[T], rows: Range<usize>, atoms: &mut Vec<Atom>) {
        let view = self.points.rows;
        let atom = |row, weight| Atom { value: cells[view.source_row(row)].widen(), weight };
        match self.points.weights {
            None => atoms.extend(rows.map(|row| atom(row, 1.0))),
            Some(weights) => atoms.extend(
                rows.filter(|&row| weights[row] > 0.0)
                    .map(|row| atom(row, (weights[row] * self.weight_scale).max(LIGHTEST))),
            ),
        }
    }
}

/// Sorts by halves, which can be shared out and cancelled.
fn sort(atoms: &mut [Atom], run: &Run) -> Result<()> {
    let by_value = |a: &Atom, b: &Atom| a.value.total_cmp(&b.value);
    let (len, middle) = (atoms.len(), atoms.len() / 2);
    if len < 1 << 17 {
        atoms.sort_unstable_by(by_value);
        return Ok(());
    }
    let (low, _, high) = atoms.select_nth_unstable_by(middle, by_value);
    parallel::map(run, len, [low, high], |_, half| sort(half, run)).map(drop)
}

/// The heaviest value, and the mean's distance from it, which an offset does not blur.
fn split_mean(atoms: &[Atom]) -> (f64, f64) {
    let origin = atoms.iter().fold(atoms[0], |a, &b| if b.weight > a.weight { b } else { a }).value;
    let (weight, moment) = atoms.iter().fold((0.0, 0.0), |(weight, moment), atom| {
        (weight + atom.weight, moment + atom.weight * (atom.value - origin))
    });
    (origin, moment / weight)
}

fn mean(atoms: &[Atom]) -> f64 {
    let (origin, rest) = split_mean(atoms);
    origin + rest
}

/// The weighted sum of squared distances to the means, for the clusters between `edges`.
fn inertia(atoms: &[Atom], edges: &[usize]) -> f64 {
    let scatter = |cluster: &[Atom]| {
        let (origin, rest) = split_mean(cluster);
        cluster.iter().map(|atom| atom.weight * (atom.value - origin - rest).powi(2)).sum::<f64>()
    };
    edges.windows(2).map(|edges| scatter(&atoms[edges[0]..edges[1]])).sum()
}
