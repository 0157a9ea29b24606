//! k-center by farthest-first traversal (Gonzalez, 1985).

use garde::Validate;
use klump_kernels::{distances_to_own, squared_distance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{Points, Space, parallel};
use crate::exemplar::sites::{sample, weighted_rows};
use crate::exemplar::{centered_on, check_rows, concluded};
use crate::fit::check_params;
use crate::model::Shape;
use crate::{Algorithm, Data, Detail, Fit, Metric, Result, Run, Stop, Strategy};

const BLOCK: usize = 4096;

/// k-center: rows chosen farthest-first, so that no row is far from its centre. The largest such
/// distance is at most twice the least possible. Outliers are chosen early.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct KCenter {
    /// The number of clusters.
    #[garde(range(min = 1))]
    pub n_clusters: usize,
}

impl Default for KCenter {
    fn default() -> Self {
        Self::new(8)
    }
}

impl KCenter {
    /// With this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters }
    }

    fn traverse(&self, points: Points, first: usize, run: &Run) -> Result<Vec<u32>> {
        let (isa, n, n_cols) = (run.isa()?, points.len(), points.n_cols());
        let (mut chosen, mut centers) = (vec![first as u32], points.rows.gather([first]));
        // Each row's nearest centre and squared distance. A row without weight is never far.
        let start = |row| (0, if points.weight(row) > 0.0 { f64::INFINITY } else { 0.0 });
        let mut nearest: Vec<(u32, f64)> = (0..n).map(start).collect();
        let zeros = [0; BLOCK];
        while chosen.len() < self.n_clusters {
            run.report("centres", chosen.len(), self.n_clusters, None);
            let label = chosen.len() - 1;
            let newest = &centers[label * n_cols..];
            // A row within half the way from its centre to the newest stays where it is.
            let safe: Vec<f64> = centers
                .chunks(n_cols)
                .map(|center| squared_distance(center, newest) / 4.0)
                .collect();
            let blocks = parallel::map(
                run,
                n * (2 + n_cols / 8),
                nearest.chunks_mut(BLOCK),
                |block, own| {
                    let (mut open, mut count) = (vec![0; own.len()], 0);
                    for (row, &(center, square)) in (block * BLOCK..).zip(own.iter()) {
                        open[count] = row as u32;
                        count += usize::from(square > safe[center as usize]);
                    }
                    let (rows, mut squares) =
                        (points.rows.select(&open[..count]), vec![0.0; count]);
                    distances_to_own(isa, &rows, 0, newest, &zeros, &mut squares);
                    for (&row, square) in open.iter().zip(squares) {
                        let own = &mut own[row as usize % BLOCK];
                        *own = if square < own.1 { (label as u32, square) } else { *own };
                    }
                    Ok(farthest((block * BLOCK..).zip(own.iter().map(|own| own.1))))
                },
            )?;
            let (row, square) = farthest(blocks.into_iter());
            if square == 0.0 {
                break;
            }
            chosen.push(row as u32);
            points.rows.append_row(row, &mut centers);
        }
        Ok(chosen)
    }
}

/// The first of the highest.
fn farthest(rows: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    rows.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}

impl Algorithm for KCenter {
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit> {
        check_params(self)?;
        check_rows(data, Some(self.n_clusters))?;
        let points = Points { rows: data.dense("k-center")?, weights: data.weights };
        data.check_cells()?;
        // Refuses rows so close that their squared distances vanish.
        Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
        let drawn = sample(weighted_rows(data), 1, &mut run.random(0));
        let first = drawn.into_iter().chain(weighted_rows(data)).next().map_or(0, |(row, _)| row);
        let rows = run.install_for(points.pass_cycles(1), || self.traverse(points, first, run))?;
        let (model, details) = centered_on(data, &rows)?;
        let assignment = model.assign(data, run)?;
        let squares = weighted_rows(data).map(|(row, _)| assignment.squared_distances[row]);
        let radius = Detail::number(squares.fold(0.0, f64::max).sqrt());
        let model = model.shaped(Shape::Centers, details.with("radius", radius))?;
        let fit = Fit::assigned(model, data, assignment, rows.len(), Stop::Converged);
        concluded(fit.numbered_by_size(data, run)?, Some(self.n_clusters))
    }

    fn params(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}
