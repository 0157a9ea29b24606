//! What the methods on neighbours begin and end with.

use crate::data::Matrix;
use crate::engine::check_spread;
use crate::neighbors::{
    Edge, Hierarchy, NO_POINT, NeighborMetric, PointSet, Search, search_cycles,
};
use crate::result::numbering::{new_numbers, order_by_size, reorder_rows};
use crate::{Data, Detail, Details, Fit, Model, NOISE, Partition, Result, Run, Warning};

/// The distinct rows of one fit, indexed.
pub(super) struct PointInput<'a> {
    pub data: &'a Data<'a>,
    pub points: PointSet,
    pub run: &'a Run,
}

/// The clusters that a method found among the points.
#[derive(Default)]
pub(super) struct PointClusters {
    /// By point: a cluster, or noise.
    pub labels: Vec<u32>,
    pub n_clusters: usize,
    /// By cluster, the reduced distance from its rows within which a new row joins it. Without
    /// radii, no row is noise.
    pub radii: Option<Vec<f64>>,
    /// The points by which new rows are labelled, if not all.
    pub is_prototype: Option<Vec<bool>>,
    pub details: Details,
}

impl PointClusters {
    pub fn new((labels, n_clusters): (Vec<u32>, usize)) -> Self {
        Self { labels, n_clusters, ..Self::default() }
    }
}

impl<'a> PointInput<'a> {
    /// Indexes the rows and runs `method` on them, on the pool.
    pub fn fit<T: Send>(
        data: &'a Data<'a>,
        metric: NeighborMetric,
        run: &'a Run,
        method: impl FnOnce(Self) -> Result<T> + Send,
    ) -> Result<T> {
        run.check()?;
        if let (NeighborMetric::Euclidean, Matrix::Dense(rows)) = (metric, data.matrix) {
            check_spread(&rows)?;
        }
        run.install_for(search_cycles(data, data.n_rows()), || {
            method(Self { data, points: PointSet::to_cluster(data, metric, run)?, run })
        })
    }

    pub fn search(&self) -> Search<'_> {
        self.points.search(self.data, self.run)
    }

    pub fn total_weight(&self) -> f64 {
        self.points.weights.iter().sum()
    }

    /// The number of rows that count, and their mean weight.
    pub fn counted_rows(&self) -> (usize, f64) {
        let n_rows = self.points.point_of.iter().filter(|&&point| point != NO_POINT).count();
        (n_rows, self.total_weight() / n_rows as f64)
    }

    /// The hierarchy that a tree of `edges` among the points gives the rows. A row joins its point,
    /// or else the nearest, at the `own_height` for that point and the row's distance from it.
    pub fn hierarchy(
        &self,
        edges: Vec<Edge>,
        own_height: impl Fn(usize, f64) -> f64,
    ) -> Result<Hierarchy> {
        let (point_of, distances) = self.points.nearest_of_rows(&self.search())?;
        let own_height = |row: u32| {
            own_height(point_of[row as usize] as usize, distances.get(&row).copied().unwrap_or(0.0))
        };
        let weight = |(row, &point): (usize, &u32)| {
            if point == NO_POINT {
                0.0
            } else {
                self.data.weights.map_or(1.0, |weights| weights[row])
            }
        };
        let are_uneven = self.data.weights.is_some() || self.points.point_of.contains(&NO_POINT);
        let weights =
            are_uneven.then(|| self.points.point_of.iter().enumerate().map(weight).collect());
        Ok(Hierarchy::of_rows(&self.points, &point_of, edges, own_height).with_weights(weights))
    }

    /// The value of each point's first row.
    pub fn by_point<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.points.index.rows.iter().map(|&row| values[row as usize]).collect()
    }

    /// Numbers the clusters by falling weight, and makes the model.
    pub fn conclude(&self, clusters: PointClusters) -> Result<Fit> {
        let PointClusters { mut labels, n_clusters, radii, is_prototype, details } = clusters;
        let Self { data, points, run } = self;
        let order = order_by_weight(&labels, points.weights.iter().copied(), n_clusters);
        let numbers = new_numbers(&order);
        labels
            .iter_mut()
            .for_each(|label| *label = numbers.get(*label as usize).copied().unwrap_or(NOISE));

        let (mut rows, mut noise, mut own_labels) = (Vec::new(), Vec::new(), Vec::new());
        for (point, (&row, &label)) in points.index.rows.iter().zip(&labels).enumerate() {
            if is_prototype.as_ref().is_none_or(|flags| flags[point]) {
                if label == NOISE { &mut noise } else { &mut rows }.push(row);
                own_labels.extend((label != NOISE).then_some(label));
            }
        }
        rows.extend(noise);
        let radii = radii.map(|radii| reorder_rows(&radii, &order));
        let model = Model::without_centers(n_clusters, data.n_cols(), points.metric.of_model())
            .with_prototypes(points.metric, (data, &rows), (own_labels, radii), details)?;

        let (mut labels, left_out) = (points.by_row(&labels, NOISE), points.left_out());
        if !left_out.is_empty() {
            let predicted = model.predict_with(data, run)?;
            left_out.iter().for_each(|&row| labels[row as usize] = predicted[row as usize]);
        }
        let count =
            left_out.iter().filter(|&&row| points.embedding.lacks_direction(row as usize)).count();
        let warnings = Vec::from_iter((count > 0).then_some(Warning::ZeroRows { count }));
        Ok(Fit { warnings, ..Fit::new(Partition::new(labels, n_clusters), model) })
    }
}

pub(super) fn order_by_weight(
    labels: &[u32],
    weights: impl Iterator<Item = f64>,
    n_clusters: usize,
) -> Vec<usize> {
    let mut totals = vec![0.0; n_clusters];
    for (&label, weight) in labels.iter().zip(weights) {
        totals.get_mut(label as usize).into_iter().for_each(|total| *total += weight);
    }
    order_by_size(&totals, |cluster| [cluster])
}

impl Hierarchy {
    /// The rows in `n_clusters` clusters, or in fewer where equal rows would have to part.
    pub fn cut(&self, n_clusters: usize) -> Partition {
        self.numbered(self.labels_for(n_clusters))
    }

    /// The clusters that the merges below `height` make.
    pub fn cut_at(&self, height: f64) -> Partition {
        self.numbered(self.labels_below(height))
    }

    /// Numbers clusters of its rows by falling weight, as a fit does.
    pub(super) fn numbered(&self, (labels, n_clusters): (Vec<u32>, usize)) -> Partition {
        let weights = (0..labels.len()).map(|row| self.row_weights().map_or(1.0, |all| all[row]));
        let order = order_by_weight(&labels, weights, n_clusters);
        Partition::new(labels, n_clusters).reordered(&order)
    }

    /// The details in which a model keeps it.
    pub(super) fn details(&self) -> Details {
        let details = Details::default().with("linkage", Detail::matrix(self.linkage(), 4));
        let weights =
            self.row_weights().map(|weights| Detail::list(crate::Cells::Reals(weights.to_vec())));
        weights.into_iter().fold(details, |details, weights| details.with("row_weights", weights))
    }
}

impl Model {
    /// The hierarchy of the training rows, after [`AgglomerativeClustering`](crate::AgglomerativeClustering)
    /// or [`HDBSCAN`](crate::HDBSCAN).
    pub fn hierarchy(&self) -> Result<Hierarchy> {
        let hierarchy = Hierarchy::from_linkage(self.details().reals("linkage")?)?;
        let weights =
            self.details().reals("row_weights").ok().filter(|all| all.len() == hierarchy.n_rows());
        Ok(hierarchy.with_weights(weights.map(<[f64]>::to_vec)))
    }
}
