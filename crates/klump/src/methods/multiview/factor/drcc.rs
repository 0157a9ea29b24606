//! Dual regularised co-clustering (Gu and Zhou, 2009).
//!
//! The graphs of neighbours take time in proportion to the squares of the rows and of the columns.

use super::{Initialization, Matrix, add, first_factor, highest, step};
use crate::base::memory::check_memory;
use crate::base::parallel;
use crate::base::params::within;
use crate::methods::input::{DenseInput, solver};
use crate::methods::multiview::thresholds::MOST_NODES;
use crate::methods::multiview::{Views, multiview};
use crate::neighbors::nearest_neighbors;
use crate::{Cells, Data, Detail, Details, Error, Fit, Result, Run};

multiview! {
    /// DRCC: co-clusters the rows and the columns of all views, keeping neighbours together in
    /// both (Gu and Zhou, 2009).
    ///
    /// It cannot label new rows.
    DRCC {
        /// The number of clusters of columns. By default as many as of rows, or one for each
        /// column if that is less.
        #[garde(range(min = 1))]
        n_column_clusters: Option<usize> = None,
        /// The nearest rows, or columns, that each is linked to.
        #[garde(range(min = 1, max = 1000))]
        n_neighbors: usize = 10,
        /// The price of parting linked rows, as a share of the total dispersion over the number of
        /// clusters.
        #[garde(custom(within(0.0..)))]
        row_smoothing: f64 = 0.5,
        /// The same for linked columns.
        #[garde(custom(within(0.0..)))]
        column_smoothing: f64 = 0.5,
        /// The number of iterations.
        #[garde(range(min = 1))]
        max_iter: usize = 50,
    }
}
solver!(DRCC, "drcc", search = choose);

/// The rows or the columns: their factor, and the graph on which it is kept smooth.
struct Side {
    factor: Matrix,
    neighbors: Vec<Vec<u32>>,
    penalty: f64,
}

impl DRCC {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let DenseInput { data, run, .. } = *input;
        self.check(data, run)?;
        let start = Initialization::new(self.views_of(input)?, input)?;
        let (by_row, by_column) = (&start.rows, start.rows.transposed());
        let n_clusters = self.n_column_clusters.unwrap_or(self.n_clusters).min(by_row.n_cols);
        let mut column_labels = DenseInput { n_clusters, ..*input }
            .k_means(&Data::new(&by_column.cells, by_column.n_cols)?)?
            .labels;
        let (mut details, mut scores) = (Details::default(), None);
        if !start.is_final() {
            let unit = data.n_rows() as f64 / self.n_clusters as f64;
            let side = |points, labels: &[u32], n_clusters, smoothing: f64| -> Result<Side> {
                let (factor, neighbors) =
                    (first_factor(labels, n_clusters), neighbors(points, self.n_neighbors, run)?);
                Ok(Side { factor, neighbors, penalty: (smoothing * unit).min(1e100) })
            };
            let mut rows = side(by_row, &start.fit.labels, self.n_clusters, self.row_smoothing)?;
            let mut columns = side(&by_column, &column_labels, n_clusters, self.column_smoothing)?;
            let mut objective = 0.0;
            for n_iter in 1..=self.max_iter {
                let objectives = iterate(by_row, &mut rows, &mut columns, run)?;
                for value in objectives {
                    run.report("factorising", n_iter, self.max_iter, Some(value));
                }
                objective = objectives[1];
            }
            rows.normalize();
            columns.normalize();
            details = details.with("objective", Detail::number(objective));
            (column_labels, scores) =
                (highest(&columns.factor), Some((rows.factor, self.max_iter)));
        }
        let places = start.views.concatenation().places;
        let label_of = |strip: usize| column_labels.get(strip).map_or(-1.0, |&label| label.into());
        let labels = places.iter().map(|place| label_of(place.strip)).collect();
        let details = details.with("column_labels", Detail::list(Cells::Reals(labels)));
        start.finish(scores, details, input)
    }

    fn check(&self, data: &Data, run: &Run) -> Result<()> {
        let (n_rows, n_cols) = (data.n_rows(), data.n_cols());
        data.refuse_weights("DRCC")?;
        if n_rows.max(n_cols) > MOST_NODES {
            return Err(Error::Data(format!(
                "DRCC takes at most {MOST_NODES} rows and as many columns, not {n_rows} and \
                 {n_cols}; fit a sample, or use another method, such as wcomec"
            )));
        }
        if self.n_column_clusters > Some(n_cols) {
            return Err(Error::Parameter(format!(
                "{}: there are only {n_cols} columns",
                crate::option_name("n_column_clusters")
            )));
        }
        let cells = n_rows * (4 * n_cols + 7 * self.n_clusters + 2 * self.n_neighbors);
        check_memory("DRCC", 8.0 * cells as f64, "fit a sample", run)
    }
}

/// One round on `X ≈ F S Gᵀ`. Returns the objective after `S` is updated, and after `F` and `G`.
/// It can rise between rounds, when the factors are scaled.
fn iterate(data: &Matrix, rows: &mut Side, columns: &mut Side, run: &Run) -> Result<[f64; 2]> {
    rows.normalize();
    columns.normalize();
    let (row_overlaps, column_overlaps) = (rows.overlaps(run)?, columns.overlaps(run)?);
    let by_group = data.times(&columns.factor, run)?;
    let blocks = rows.factor.cross(&by_group, None, run)?;
    let core = row_overlaps.pseudo_inverse(run)?.times(&blocks, run)?;
    let core = core.times(&column_overlaps.pseudo_inverse(run)?, run)?;

    let b = core.times(&column_overlaps, run)?.times_transposed(&core, run)?;
    // The data is scaled to a squared length of one for each row.
    let whole = data.n_rows() as f64;
    let misfit = row_overlaps.inner(&b) - 2.0 * blocks.inner(&core);
    let before =
        whole + misfit + columns.roughness(run)? + rows.step((&by_group, &core), &b, run)?;

    let b = core.cross(&rows.overlaps(run)?.times(&core, run)?, None, run)?;
    let (by_group, core) = (rows.factor.cross(data, None, run)?.transposed(), core.transposed());
    columns.step((&by_group, &core), &b, run)?;
    let blocks = columns.factor.cross(&by_group, None, run)?;
    let misfit = columns.overlaps(run)?.inner(&b) - 2.0 * blocks.inner(&core);
    Ok([before, whole + misfit + rows.roughness(run)? + columns.roughness(run)?])
}

impl Side {
    /// Otherwise a factor could evade its penalty by shrinking.
    fn normalize(&mut self) {
        let mut squares = vec![0.0; self.factor.n_cols];
        for row in self.factor.rows() {
            squares.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell * cell);
        }
        let scales: Vec<f64> = squares.iter().map(|sum| sum.sqrt().recip()).collect();
        for row in self.factor.cells.chunks_mut(scales.len()) {
            row.iter_mut().zip(&scales).for_each(|(cell, scale)| *cell *= scale);
        }
    }

    fn overlaps(&self, run: &Run) -> Result<Matrix> {
        self.factor.cross(&self.factor, None, run)
    }

    /// The two parts `A P` and `D P` of the graph Laplacian `D − A` times the factor, each times
    /// the penalty.
    fn pulls(&self, run: &Run) -> Result<(Matrix, Matrix)> {
        let Self { factor, neighbors, penalty } = self;
        let (mut towards, mut against, len) =
            (factor.map(|_| 0.0), factor.map(|_| 0.0), 256 * factor.n_cols);
        let blocks = towards.cells.chunks_mut(len).zip(against.cells.chunks_mut(len));
        parallel::map(run, 8 * factor.cells.len(), blocks, |block, (towards, against)| {
            let rows = towards.chunks_mut(factor.n_cols).zip(against.chunks_mut(factor.n_cols));
            for (node, (towards, against)) in (256 * block..).zip(rows) {
                neighbors[node]
                    .iter()
                    .for_each(|&other| add(towards, *penalty, factor.row(other as usize)));
                add(against, penalty * neighbors[node].len() as f64, factor.row(node));
            }
            Ok(())
        })?;
        Ok((towards, against))
    }

    fn roughness(&self, run: &Run) -> Result<f64> {
        self.pulls(run).map(|pulls| self.roughness_from(&pulls))
    }

    fn roughness_from(&self, (towards, against): &(Matrix, Matrix)) -> f64 {
        self.factor.inner(against) - self.factor.inner(towards)
    }

    /// Returns the roughness before it.
    fn step(&mut self, fitted: (&Matrix, &Matrix), b: &Matrix, run: &Run) -> Result<f64> {
        let pulls = self.pulls(run)?;
        let roughness = self.roughness_from(&pulls);
        step(&mut self.factor, fitted, b, Some(&pulls), run).map(|()| roughness)
    }
}

/// For each row, its `count` nearest and those that have it among theirs.
fn neighbors(points: &Matrix, count: usize, run: &Run) -> Result<Vec<Vec<u32>>> {
    let Matrix { cells, n_cols } = points;
    let nearest = run.install_for(cells.len().saturating_mul(points.n_rows()) / 4, || {
        nearest_neighbors(cells, *n_cols, count, run)
    })?;
    let mut linked = nearest.clone();
    for (node, others) in (0..).zip(&nearest) {
        let one_way = others.iter().filter(|&&other| !nearest[other as usize].contains(&node));
        one_way.for_each(|&other| linked[other as usize].push(node));
    }
    Ok(linked)
}
