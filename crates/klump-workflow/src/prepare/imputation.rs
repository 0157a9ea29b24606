//! Missing cells.
//!
//! Filling a cell with its column's mean pulls the row toward the middle, and such rows then form clusters of
//! their own. So before there are centres, a cell is copied from the most similar row that has it (a hot deck),
//! which keeps the shape of the data. After that it is taken from the centre nearest on the observed columns, and
//! the centres are refitted, as in k-POD (Chi, Chi and Baraniuk, 2016).

use std::ops::Range;
use std::sync::Arc;

use klump::{Metric, Model};
use klump_table::stats::spread;
use klump_table::{Elements, Gap};
use rayon::prelude::*;

use super::features::Features;

/// The multiplications that the hot deck may spend, which sets how many rows it looks at.
const DONOR_BUDGET: usize = 400_000_000;
const DONORS: Range<usize> = 64..2048;
/// A model may hold every row, and comparing each gap with all would take quadratic time.
const MOST_PROTOTYPES: usize = 8192;

/// Candidate rows, stored by dimension so that the distances to all of them are computed side by side.
struct Candidates {
    len: usize,
    values: Vec<f64>,
}

impl Candidates {
    fn new(rows: &[f64], width: usize) -> Self {
        let len = rows.len() / width;
        Self { len, values: (0..rows.len()).map(|at| rows[at % len * width + at / len]).collect() }
    }

    fn dimension(&self, dimension: usize) -> &[f64] {
        &self.values[dimension * self.len..][..self.len]
    }

    /// Adds each candidate's squared distance from `row` in `span`.
    fn add_distances(&self, row: &[f64], span: Range<usize>, distances: &mut [f64]) {
        for dimension in span {
            let x = row[dimension];
            distances
                .iter_mut()
                .zip(self.dimension(dimension))
                .for_each(|(sum, y)| *sum += (x - y) * (x - y));
        }
    }
}

fn least(costs: impl Iterator<Item = f64>) -> usize {
    costs
        .enumerate()
        .fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
        .0
}

impl Features {
    /// Calls `fill` with each incomplete row, its gaps and the features it has, and collects the results.
    fn for_each_incomplete<T: Send>(
        &mut self,
        fill: impl Fn(&mut [f64], &[Gap], &[usize]) -> T + Sync,
    ) -> Vec<T> {
        self.joined.take();
        let matrix = Arc::make_mut(&mut self.matrix);
        let Elements::F64(values) = &mut matrix.elements else {
            unreachable!("only f64 rows have gaps")
        };
        let mut rows = values.chunks_exact_mut(matrix.width).enumerate();
        let pair =
            |gaps: &[Gap]| rows.find(|(row, _)| *row == gaps[0].row).map(|(_, values)| values);
        let incomplete: Vec<&[Gap]> = self.gaps.chunk_by(|a, b| a.row == b.row).collect();
        let rows: Vec<&mut [f64]> = incomplete.iter().copied().filter_map(pair).collect();
        let n_features = self.spans.len();
        let fill_row = |observed: &mut Vec<usize>, (row, gaps): (&mut [f64], &[Gap])| {
            let mut missing = gaps.iter().peekable();
            observed.clear();
            observed.extend(
                (0..n_features)
                    .filter(|&feature| missing.next_if(|gap| gap.feature == feature).is_none()),
            );
            fill(row, gaps, observed)
        };
        rows.into_par_iter().zip(incomplete).map_init(Vec::new, fill_row).collect()
    }

    /// Rows to copy from: a spread over all, and for each column a few that have it, however rare they are.
    fn donors(&self) -> Vec<usize> {
        let n_incomplete = self.gaps.chunk_by(|a, b| a.row == b.row).count();
        let wanted =
            (DONOR_BUDGET / (n_incomplete * self.matrix.width)).clamp(DONORS.start, DONORS.end);
        let counts = |row: usize| self.weights.as_ref().is_none_or(|weights| weights[row] > 0.0);
        let mut donors: Vec<usize> =
            spread(self.n_rows(), wanted).filter(|&row| counts(row)).collect();
        for feature in 0..self.spans.len() {
            let has = |row: &usize| self.gaps.binary_search(&Gap { row: *row, feature }).is_err();
            if !donors.iter().any(has) {
                donors.extend((0..self.n_rows()).filter(has).take(16));
            }
        }
        donors
    }

    /// Fills each gap from the nearest donor that has the cell.
    pub fn fill_from_neighbours(&mut self) {
        if self.gaps.is_empty() {
            return;
        }
        let (donors, spans, width) = (self.donors(), self.spans.clone(), self.matrix.width);
        let mut rows: Vec<f64> = donors.iter().flat_map(|&row| self.matrix.row(row)).collect();
        // A donor's own gap holds the column's mean and costs its variance: the distance to be expected.
        let mut lacks = vec![vec![false; donors.len()]; spans.len()];
        let mut penalties = vec![vec![0.0; donors.len()]; spans.len()];
        for (feature, span) in spans.iter().enumerate() {
            let is_gap = |&row: &usize| self.gaps.binary_search(&Gap { row, feature }).is_ok();
            lacks[feature] = donors.iter().map(is_gap).collect();
            let (absent, present): (Vec<_>, Vec<_>) =
                (0..donors.len()).partition(|&donor| lacks[feature][donor]);
            for dimension in span.clone() {
                let values: Vec<f64> =
                    present.iter().map(|donor| rows[donor * width + dimension]).collect();
                let moments = klump_table::stats::Moments::of(&values, None);
                for &donor in &absent {
                    rows[donor * width + dimension] = moments.mean;
                    penalties[feature][donor] += moments.deviation.powi(2);
                }
            }
        }
        let candidates = Candidates::new(&rows, width);
        self.for_each_incomplete(|row, gaps, observed| {
            let mut distances = vec![0.0; donors.len()];
            for &feature in observed {
                candidates.add_distances(row, spans[feature].clone(), &mut distances);
                distances
                    .iter_mut()
                    .zip(&penalties[feature])
                    .for_each(|(sum, penalty)| *sum += penalty);
            }
            // Rows that know only a category tie with many donors, and must not all pick the same one.
            let start = gaps[0].row.wrapping_mul(0x9e37_79b9) % donors.len();
            for gap in gaps {
                let cost = |donor: usize| {
                    if lacks[gap.feature][donor] { f64::INFINITY } else { distances[donor] }
                };
                let donor =
                    (start + least((start..donors.len()).chain(0..start).map(cost))) % donors.len();
                let span = spans[gap.feature].clone();
                row[span.clone()].copy_from_slice(&rows[donor * width..][span]);
            }
        });
    }

    /// Fills each gap from the centre nearest on the row's other columns, and returns those centres. A
    /// model of other shapes lends its prototypes instead.
    pub fn fill_from_centers(&mut self, model: &Model) -> Vec<usize> {
        if self.gaps.is_empty() {
            return Vec::new();
        }
        let prototypes = model.details().reals("prototypes").unwrap_or_default();
        let lent = spread(prototypes.len() / model.n_cols(), MOST_PROTOTYPES)
            .flat_map(|row| &prototypes[row * model.n_cols()..][..model.n_cols()]);
        let lent = Vec::from_iter(lent.copied());
        let is_shaped = !model.has_centers() || model.finding().is_some() && !lent.is_empty();
        let centers = if is_shaped { &lent } else { model.centers() };
        if centers.is_empty() {
            return Vec::new();
        }
        let (width, spans) = (model.n_cols(), self.spans.clone());
        let candidates = Candidates::new(centers, width);
        let (text, first_term) = (self.text.clone(), self.matrix.width);
        let text_squares: Vec<f64> = (centers.chunks(width))
            .map(|center| center[first_term..].iter().map(|value| value * value).sum())
            .collect();
        self.for_each_incomplete(|row, gaps, observed| {
            let dimensions = || observed.iter().flat_map(|&feature| spans[feature].clone());
            let length =
                |values: &[f64]| dimensions().map(|at| values[at] * values[at]).sum::<f64>().sqrt();
            let center = |cluster: usize| &centers[cluster * width..][..width];
            let (nearest, stretch) = if model.metric() == Metric::Cosine {
                // Only directions count, so a centre is first stretched to the length of the row.
                let row_length = length(row).max(f64::MIN_POSITIVE);
                let stretch = |cluster| row_length / length(center(cluster)).max(1e-12);
                let distance = |cluster| {
                    let shrink = stretch(cluster).recip();
                    dimensions().map(|at| (row[at] * shrink - center(cluster)[at]).powi(2)).sum()
                };
                let nearest = least((0..candidates.len).map(distance));
                (nearest, stretch(nearest))
            } else {
                let mut distances = vec![0.0; candidates.len];
                observed.iter().for_each(|&feature| {
                    candidates.add_distances(row, spans[feature].clone(), &mut distances)
                });
                if let Some(text) = text.as_ref().filter(|text| text.row(gaps[0].row).len() > 0) {
                    // The document's own squared length is the same for every centre, and is left out.
                    distances
                        .iter_mut()
                        .zip(&text_squares)
                        .for_each(|(sum, square)| *sum += square);
                    for (term, value) in text.row(gaps[0].row) {
                        let cells = candidates.dimension(first_term + term);
                        distances
                            .iter_mut()
                            .zip(cells)
                            .for_each(|(sum, cell)| *sum -= 2.0 * value * cell);
                    }
                }
                (least(distances.into_iter()), 1.0)
            };
            gaps.iter()
                .flat_map(|gap| spans[gap.feature].clone())
                .for_each(|at| row[at] = center(nearest)[at] * stretch);
            nearest
        })
    }
}
