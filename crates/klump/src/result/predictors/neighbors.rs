//! Clusters of any shape, which hold the rows that were nearest to them.

use std::fmt;
use std::sync::OnceLock;

use super::{Predictor, PredictorKind};
use crate::data::Matrix;
use crate::neighbors::{Embedding, NO_POINT, Neighbor, NeighborMetric, PointSet, search_cycles};
use crate::{Assignment, Cells, Csr, Data, Detail, Details, Error, Model, NOISE, Result, Run};

/// A row joins the cluster of its nearest prototype, and the first on a tie. It is noise if that
/// has no cluster, or lies beyond its cluster's radius.
pub(super) struct NearestPrototype {
    metric: NeighborMetric,
    similarities: bool,
    n_cols: usize,
    details: Details,
    /// Built on first use, since most fits never predict.
    points: OnceLock<PointSet>,
}

impl fmt::Debug for NearestPrototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NearestPrototype").field("metric", &self.metric).finish_non_exhaustive()
    }
}

impl Model {
    /// The model whose prototypes are these `rows` of `data`. The first have `labels`, and any
    /// others are noise. `radii` are reduced distances, by cluster.
    pub(crate) fn with_prototypes(
        self,
        metric: NeighborMetric,
        (data, rows): (&Data, &[u32]),
        (labels, radii): (Vec<u32>, Option<Vec<f64>>),
        mut details: Details,
    ) -> Result<Self> {
        let each = || rows.iter().map(|&row| row as usize);
        let indices = |indices: Vec<u32>| Detail::list(Cells::Rows(indices));
        details = match data.matrix {
            _ if metric == NeighborMetric::Precomputed => {
                details.with("prototype_rows", indices(rows.to_vec()))
            }
            Matrix::Dense(all) => {
                details.with("prototypes", Detail::matrix(all.gather(each()), all.n_cols()))
            }
            Matrix::Sparse(matrix) => {
                let too_large = |_| {
                    Error::Data("a model holds fewer than 2³¹ sparse values and columns".into())
                };
                let narrow =
                    |index: usize| i32::try_from(index).map(i32::cast_unsigned).map_err(too_large);
                let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
                for row in each() {
                    for (column, value) in matrix.row(row) {
                        columns.push(narrow(column)?);
                        values.push(value);
                    }
                    offsets.push(narrow(values.len())?);
                }
                details
                    .with("prototype_offsets", indices(offsets))
                    .with("prototype_columns", indices(columns))
                    .with("prototype_values", Detail::list(Cells::Reals(values)))
            }
        };
        if let Some(radii) = radii {
            let radii = radii.into_iter().map(|radius| radius.min(f64::MAX)).collect();
            details =
                details.with("prototype_radii", Detail::list(Cells::Reals(radii)).by_cluster());
        }
        let details = details.with("prototype_labels", Detail::list(Cells::Clusters(labels)));
        self.with_predictor(
            PredictorKind::Neighbors { distance: metric, similarities: false },
            details,
        )
    }

    /// The same model for precomputed rows that hold similarities.
    pub(crate) fn by_similarity(self) -> Result<Self> {
        let details = self.details().clone();
        self.with_predictor(
            PredictorKind::Neighbors { distance: NeighborMetric::Precomputed, similarities: true },
            details,
        )
    }

    /// The number of rows that it holds to label others by, if it labels by the nearest of them.
    pub fn n_held_rows(&self) -> Option<usize> {
        let &PredictorKind::Neighbors { distance, .. } = self.kind() else { return None };
        Some(
            prototypes(self.details(), self.n_cols(), distance)
                .ok()
                .flatten()
                .map_or(0, |data| data.n_rows()),
        )
    }
}

/// `None` for precomputed distances, which need only the prototypes' numbers.
fn prototypes(
    details: &Details,
    n_cols: usize,
    metric: NeighborMetric,
) -> Result<Option<Data<'_>>> {
    if metric == NeighborMetric::Precomputed {
        return Ok(None);
    } else if let Ok(cells) = details.reals("prototypes") {
        return Data::new(cells, n_cols).map(Some);
    }
    let (offsets, columns) =
        (details.indices("prototype_offsets")?, details.indices("prototype_columns")?);
    Ok(Some(Data::sparse(Csr::new(offsets, columns, details.reals("prototype_values")?, n_cols)?)))
}

impl NearestPrototype {
    pub fn of(model: &Model, metric: NeighborMetric, similarities: bool) -> Result<Self> {
        let (details, n_cols) = (model.details().clone(), model.n_cols());
        let n_labels = details.indices("prototype_labels")?.len();
        let is_complete = match prototypes(&details, n_cols, metric)? {
            Some(data) => n_labels <= data.n_rows(),
            None => details.indices("prototype_rows")?.iter().all(|&row| (row as usize) < n_cols),
        };
        let is_of_clusters = details
            .get("prototype_labels")
            .is_some_and(|labels| matches!(labels.cells, Cells::Clusters(_)));
        let has_radii = details
            .reals("prototype_radii")
            .map_or(n_labels > 0, |radii| radii.len() == model.n_clusters());
        if !(is_complete && is_of_clusters && has_radii && n_labels >= model.n_clusters()) {
            return Err(Error::Data("the prototypes do not match their labels".into()));
        }
        Ok(Self { metric, similarities, n_cols, details, points: OnceLock::new() })
    }

    /// By row, the nearest prototype, unless the row has no direction.
    fn nearest(&self, data: &Data, run: &Run) -> Result<Vec<Neighbor>> {
        let Some(own) = prototypes(&self.details, self.n_cols, self.metric)? else {
            return self.nearest_column(data, run);
        };
        let cycles = search_cycles(
            &own,
            data.n_rows() + if self.points.get().is_some() { 0 } else { own.n_rows() },
        );
        run.install_for(cycles, || {
            let points = match self.points.get() {
                Some(points) => points,
                None => {
                    let points = PointSet::new(&own, self.metric, run)?;
                    self.points.get_or_init(|| points)
                }
            };
            let (search, rows) = (points.search(&own, run), &points.index.rows);
            let found = points.with_queries(data, run, |queries| {
                search.nearest_point(queries, f64::INFINITY, Some(rows))
            })?;
            let by_row = |one: Neighbor| Neighbor {
                point: one.point().map_or(NO_POINT, |point| rows[point as usize]),
                ..one
            };
            Ok(found.into_iter().map(by_row).collect())
        })
    }

    /// The same from precomputed values.
    fn nearest_column(&self, data: &Data, run: &Run) -> Result<Vec<Neighbor>> {
        let (embedding, mut prototype_of) =
            (Embedding::new(data, self.metric, run)?, vec![NO_POINT; self.n_cols]);
        (0..)
            .zip(self.details.indices("prototype_rows")?)
            .for_each(|(point, &row)| prototype_of[row as usize] = point);
        let nearest = |row: u32| {
            let mut best = Neighbor::NONE;
            embedding.space(data).for_each_entry(row, |column, value| {
                let one = Neighbor {
                    cost: if self.similarities { -value } else { value.max(0.0) },
                    point: prototype_of[column],
                };
                best = if one.point != NO_POINT && one < best { one } else { best };
            });
            run.check().map(|()| best)
        };
        (0..data.n_rows() as u32).map(nearest).collect()
    }
}

impl Predictor for NearestPrototype {
    fn assign(&self, data: &Data, _measure: bool, run: &Run) -> Result<Assignment> {
        let (labels, radii) =
            (self.details.indices("prototype_labels")?, self.details.reals("prototype_radii").ok());
        let mut nearest = self.nearest(data, run)?;
        nearest.resize(data.n_rows(), Neighbor::NONE);
        let label = |one: &Neighbor| match (labels.get(one.point as usize), radii) {
            (Some(&label), Some(radii)) if one.cost <= radii[label as usize] => label,
            (_, Some(_)) => NOISE,
            (label, None) => label.copied().unwrap_or(0),
        };
        let square = |one: &Neighbor| match self.metric {
            NeighborMetric::Euclidean | NeighborMetric::Cosine => one.cost,
            metric => metric.restore(one.cost).powi(2),
        };
        Ok(Assignment {
            labels: nearest.iter().map(label).collect(),
            squared_distances: nearest.iter().map(square).collect(),
        })
    }
}
