//! Methods that factorise the data. They label only the rows that they were fitted on.

mod drcc;
mod lssmtc;
mod matrix;

pub use drcc::DRCC;
use klump_kernels::Rows;
pub use lssmtc::LSSMTC;
use matrix::{Matrix, add};

use super::Views;
use crate::engine::tiles::{PassSize, Tiles};
use crate::methods::input::DenseInput;
use crate::methods::multiview::thresholds::{HEAD_START, TINY};
use crate::result::count_labels;
use crate::result::numbering::order_by_size;
use crate::result::predictors::PredictorKind;
use crate::{Cells, Detail, Details, Fit, Metric, Model, Result, Run, Stop};

/// The views side by side with a total variance of one, and k-means on them.
struct Initialization {
    views: Views,
    rows: Matrix,
    fit: Fit,
}

impl Initialization {
    fn new(views: Views, input: &DenseInput) -> Result<Self> {
        let (mut cells, fit) = views.k_means(input.points, input)?;
        let deviation = (views.total_dispersion() / views.mass).sqrt();
        if deviation > 0.0 {
            cells.iter_mut().for_each(|cell| *cell /= deviation);
        }
        Ok(Self { views, rows: Matrix { cells, n_cols: fit.model.n_cols() }, fit })
    }

    /// Whether there is nothing to improve: the rows are no more than copies of the centres.
    fn is_final(&self) -> bool {
        self.fit.inertia == 0.0 || !self.fit.warnings.is_empty()
    }

    /// The fit in which each row joins the column with its highest score. Centres are the means.
    fn finish(
        self,
        scores: Option<(Matrix, usize)>,
        details: Details,
        input: &DenseInput,
    ) -> Result<Fit> {
        let Self { views, fit, .. } = self;
        let (labels, n_iter) = scores.map_or((fit.labels, 0), |(s, n_iter)| (highest(&s), n_iter));
        let (centers, n_cols) = (views.means_of(&labels, input)?, input.points.n_cols());
        let sizes = count_labels(&labels, input.n_clusters);
        let order = order_by_size(&sizes, |cluster| centers[cluster * n_cols..][..n_cols].iter());
        let details = details.with("labels", Detail::list(Cells::Clusters(labels)));
        let details = views.describe(details, &views.weighted_scales(&views.priors), &views.priors);
        let model = Model::fitted(centers, n_cols, Metric::Euclidean);
        let model = model.with_predictor(PredictorKind::Labels, details)?.reordered(&order)?;
        let labels = model.details().indices("labels")?.to_vec();
        let squared_distances = model.squared_distances_to_own(input.data, &labels, input.run)?;
        let assignment = crate::Assignment { labels, squared_distances };
        let stop = if n_iter == 0 { Stop::Converged } else { Stop::Early };
        let warnings = fit.warnings;
        Ok(Fit { warnings, ..Fit::assigned(model, input.data, assignment, n_iter, stop) })
    }
}

fn first_factor(labels: &[u32], n_clusters: usize) -> Matrix {
    Matrix::from_fn(labels.len(), n_clusters, |row, col| {
        HEAD_START + f64::from(labels[row] as usize == col)
    })
}

/// The column of each row's highest cell, the first on a tie.
fn highest(scores: &Matrix) -> Vec<u32> {
    let best = |row: &[f64]| (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b]));
    scores.rows().map(|row| best(row).unwrap_or(0) as u32).collect()
}

/// The multiplicative step of Ding, Li and Jordan (2010) for a non-negative factor `P` of `rows`.
/// It does not raise `−2 tr(Pᵀ rows centersᵀ) + tr(P B Pᵀ)`, plus any term whose half gradient is
/// the second of `pulls` less the first. Nothing as long as `P` is allocated.
fn step(
    factor: &mut Matrix,
    (rows, centers): (&Matrix, &Matrix),
    b: &Matrix,
    pulls: Option<&(Matrix, Matrix)>,
    run: &Run,
) -> Result<()> {
    let (k, own, layout) = (factor.n_cols, factor.layout(), rows.layout());
    let parts = [-1.0, 1.0].map(|sign| b.transposed().map(|cell| (sign * cell).max(0.0)).cells);
    let size = PassSize { strips: 4 * k, sums: 0, products: k * (rows.n_cols + 2 * k + 64) };
    let tiles = Tiles::new(rows.points(None), &layout, run)?;
    tiles.fill(size, (&mut factor.cells, k), |batch, cells| {
        let (tile, (a, rest)) = (batch.tile, batch.scratch.split_at_mut(k));
        let (strips, rest) = rest.split_at_mut(k);
        let (towards, against) = rest.split_at_mut(k);
        tile.load(&Rows::new(cells, k), 0, &own.places, strips);
        tile.transform(strips, &parts[0], towards);
        tile.transform(strips, &parts[1], against);
        if let Some(pulls) = pulls {
            for (pull, sums) in [(&pulls.0, &mut *towards), (&pulls.1, &mut *against)] {
                tile.load(&pull.points(None).rows, batch.first, &own.places, a);
                sums.iter_mut().zip(&*a).for_each(|(sum, pull)| add(&mut sum.0, 1.0, &pull.0));
            }
        }
        tile.transform(batch.columns, &centers.cells, a);
        for (col, strip) in strips.iter_mut().enumerate() {
            let terms = a[col].0.iter().zip(&towards[col].0).zip(&against[col].0);
            for (cell, ((a, towards), against)) in strip.0.iter_mut().zip(terms) {
                let ratio = (a.max(0.0) + towards + TINY) / ((-a).max(0.0) + against + TINY);
                // Subnormal numbers would slow every later product.
                *cell = (*cell * ratio.sqrt()).max(1e-150);
            }
        }
        tile.store(strips, cells);
    })
}
