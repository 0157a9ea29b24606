//! A sample of the rows, and its first two principal components.

use klump::{Metric, NOISE, principal_components};
use klump_table::stats::spread;

const MAX_ROWS: usize = 2000;
/// Wide rows are sampled more thinly, to about this many cells.
const MAX_CELLS: usize = 400_000;
const MIN_ROWS: usize = 200;
/// The rows that even the smallest cluster shows, unless there are hundreds of clusters.
const FEWEST_SHOWN: usize = 8;
/// A row this many times further out than the median has no say in the axes.
const FAR: f64 = 10.0;

/// A dimension and its value. Dimensions left out are zero.
type Cell = (usize, f64);

/// Prepared rows from every cluster, in the order of their labels.
#[derive(Clone, Debug)]
pub(crate) struct RowSample {
    rows: Vec<(usize, Vec<Cell>)>,
    names: Vec<String>,
    /// The rows that these stand for.
    pub n_rows: usize,
}

/// Points in the order of their labels. There is at least one.
pub(crate) struct Projection {
    pub points: Vec<Point>,
    /// What each axis shows.
    pub axes: [String; 2],
    /// The rows that the points stand for.
    pub n_rows: usize,
}

pub(crate) struct Point {
    /// Its cluster, or [`NOISE`].
    pub label: usize,
    pub at: [f64; 2],
}

impl RowSample {
    /// Takes each cluster's share of the rows. `names` has one entry for each dimension.
    pub fn draw(
        labels: &[u32],
        sizes: &[usize],
        metric: Metric,
        names: Vec<String>,
        cells: impl Fn(usize) -> Vec<Cell>,
    ) -> Self {
        let wanted = (MAX_CELLS / cells(0).len().max(1)).clamp(MIN_ROWS, MAX_ROWS);
        let fewest = FEWEST_SHOWN.min(wanted / sizes.len().max(1));
        let mut chosen: Vec<usize> = spread(labels.len(), wanted).collect();
        let mut lacking: Vec<usize> = sizes.iter().map(|&size| size.min(fewest)).collect();
        for &row in chosen.iter().filter(|&&row| labels[row] != NOISE) {
            lacking[labels[row] as usize] = lacking[labels[row] as usize].saturating_sub(1);
        }
        chosen.sort_unstable();
        let n_spread = chosen.len();
        for (row, &label) in labels.iter().enumerate() {
            if label != NOISE
                && lacking[label as usize] > 0
                && chosen[..n_spread].binary_search(&row).is_err()
            {
                lacking[label as usize] -= 1;
                chosen.push(row);
            }
        }
        chosen.sort_by_key(|&row| labels[row]);
        let row = |row: usize| {
            let mut cells = cells(row);
            let length = cells.iter().map(|cell| cell.1 * cell.1).sum::<f64>().sqrt();
            if metric == Metric::Cosine && length > 0.0 {
                cells.iter_mut().for_each(|cell| cell.1 /= length);
            }
            (labels[row] as usize, cells)
        };
        Self { rows: chosen.into_iter().map(row).collect(), names, n_rows: labels.len() }
    }

    pub(crate) fn project(&self) -> Projection {
        let directions = match self.names.len() {
            1 => [vec![1.0], vec![0.0]],
            2 => [vec![1.0, 0.0], vec![0.0, 1.0]],
            _ => self.principal_directions(),
        };
        let point = |(index, (label, cells)): (usize, &(usize, Vec<Cell>))| {
            let mut at = [0, 1].map(|axis| dot(cells, &directions[axis]));
            if self.names.len() == 1 {
                at[1] = scattered(index);
            }
            Point { label: *label, at }
        };
        Projection {
            points: self.rows.iter().enumerate().map(point).collect(),
            axes: [0, 1].map(|axis| self.describe(&directions[axis])),
            n_rows: self.n_rows,
        }
    }

    fn principal_directions(&self) -> [Vec<f64>; 2] {
        let rows = self.without_far_rows();
        let shape = (rows.len(), self.names.len());
        let mut found = principal_components(shape, |row| rows[row].iter().copied(), 2).into_iter();
        [0, 1].map(|_| found.next().unwrap_or_default().1)
    }

    /// The rows that are not far out.
    fn without_far_rows(&self) -> Vec<&[Cell]> {
        let mut rows: Vec<&[Cell]> = self.rows.iter().map(|(_, cells)| &cells[..]).collect();
        loop {
            let (n_rows, mut mean) = (rows.len(), vec![0.0; self.names.len()]);
            rows.iter()
                .copied()
                .flatten()
                .for_each(|&(at, value)| mean[at] += value / n_rows as f64);
            let offset: f64 = mean.iter().map(|mean| mean * mean).sum();
            let square = |row: &[Cell]| {
                offset + row.iter().map(|&(at, x)| x * (x - 2.0 * mean[at])).sum::<f64>()
            };
            let mut squares: Vec<f64> = rows.iter().map(|row| square(row)).collect();
            let median = *squares.select_nth_unstable_by(n_rows / 2, f64::total_cmp).1;
            // Beside a large offset the squares are only rounding, and tell nothing.
            let limit = FAR * FAR * median.max(1e-14 * offset);
            let near: Vec<&[Cell]> =
                rows.iter().copied().filter(|row| square(row) <= limit).collect();
            if near.len() == n_rows || near.len() * 10 < self.rows.len() * 9 {
                return rows;
            }
            rows = near;
        }
    }

    /// The dimensions that a direction mostly follows.
    fn describe(&self, direction: &[f64]) -> String {
        let mut order: Vec<usize> = (0..direction.len()).collect();
        order.sort_by(|&a, &b| direction[b].abs().total_cmp(&direction[a].abs()));
        let strongest = direction[order[0]].abs();
        let strong = order.iter().take_while(|&&at| direction[at].abs() > 0.6 * strongest);
        let mut names: Vec<&str> = Vec::new();
        for name in strong.map(|&at| self.names[at].as_str()) {
            if names.len() < 3 && !names.contains(&name) {
                names.push(name);
            }
        }
        match names[..] {
            [] => "nothing".to_owned(),
            [name] if strongest > 0.99 => name.to_owned(),
            _ => format!("a blend led by {}", names.join(", ")),
        }
    }
}

fn dot(cells: &[Cell], direction: &[f64]) -> f64 {
    cells.iter().map(|&(at, value)| value * direction[at]).sum()
}

/// A number below one that looks unrelated to those of its neighbours.
fn scattered(index: usize) -> f64 {
    (index as f64 * 0.618_033_988_749_895).fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axes_follow_the_widest_columns_and_ignore_a_giant_row() {
        let mut labels = vec![0; 50_000];
        labels[777] = 1;
        let cells = |row: usize| {
            let noise = |period: usize| (row % period) as f64 / period as f64;
            let giant = if row == 777 { 1e9 } else { 0.0 };
            vec![(0, 1e6 + noise(7) + giant), (1, 30.0 * noise(101)), (2, 6.0 * noise(13))]
        };
        let names = ["narrow", "wide", "middling"].map(String::from).to_vec();
        let sample = RowSample::draw(&labels, &[49_999, 1], Metric::Euclidean, names, cells);
        let projection = sample.project();
        assert_eq!(projection.axes, ["wide", "middling"]);
        assert_eq!(projection.points.iter().filter(|point| point.label == 1).count(), 1);
        assert!(projection.points.len() <= MAX_ROWS + 1);
    }
}
