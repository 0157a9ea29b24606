//! The outcome for each row of a table.

/// The label of a row in no cluster: one that is noise, or one that has nothing to cluster on.
pub const NO_CLUSTER: i32 = -1;

/// The outcome for each row of a table, in order.
#[derive(Clone, Debug, Default)]
pub struct Labelled {
    /// The cluster, or [`NO_CLUSTER`].
    pub labels: Vec<i32>,
    /// If there are groups within groups, each row's at every level, from the coarsest.
    pub levels: Vec<Vec<i32>>,
    /// For a method that has noise, whether each row is that. Other rows without a cluster are unusable.
    pub noise: Option<Vec<bool>>,
    /// The distance to its centre in prepared units, over the observed columns; NaN without a centre.
    pub distances: Vec<f64>,
    /// Whether the row is far from its cluster. `None` for a model that has no limits: one without
    /// centres, or that of a bare estimator.
    pub outliers: Option<Vec<bool>>,
    /// If they were asked for, how far each row belongs to each cluster, cluster by cluster; NaN without a cluster.
    pub memberships: Vec<Vec<f64>>,
    /// If they were asked for, the cluster that each row would join next, and by how much its own is
    /// ahead, up to 1. They are [`NO_CLUSTER`] and NaN for a row without a cluster.
    pub margins: Option<(Vec<i32>, Vec<f64>)>,
    /// The name of each cluster, once the user has given any.
    pub names: Vec<String>,
    /// By name, any outlier scores and coordinates and, after a fit in memory, what else the method knows of each row;
    /// NaN for an unusable row.
    pub values: Vec<(&'static str, Vec<f64>)>,
}

impl Labelled {
    /// The name of the outlier scores among the `values`.
    pub const OUTLIER_SCORE: &str = "outlier_score";
    /// The names of the coordinates on a map.
    pub const MAP: [&str; 2] = ["map_x", "map_y"];

    pub(crate) fn is_noise(&self, row: usize) -> bool {
        self.noise.as_ref().is_some_and(|noise| noise[row])
    }

    pub(crate) fn n_noise(&self) -> usize {
        self.noise.iter().flatten().filter(|&&is_noise| is_noise).count()
    }

    pub(crate) fn n_outliers(&self) -> Option<usize> {
        self.outliers.as_ref().map(|outliers| outliers.iter().filter(|&&outlier| outlier).count())
    }

    /// Adds later rows.
    pub fn append(&mut self, later: Self) {
        if self.labels.is_empty() {
            return *self = later;
        }
        self.labels.extend(later.labels);
        self.levels.iter_mut().zip(later.levels).for_each(|(all, more)| all.extend(more));
        self.distances.extend(later.distances);
        self.memberships.iter_mut().zip(later.memberships).for_each(|(all, more)| all.extend(more));
        self.values.iter_mut().zip(later.values).for_each(|(all, more)| all.1.extend(more.1));
        for (all, more) in self.margins.iter_mut().zip(later.margins) {
            all.0.extend(more.0);
            all.1.extend(more.1);
        }
        self.noise.iter_mut().zip(later.noise).for_each(|(all, more)| all.extend(more));
        self.outliers.iter_mut().zip(later.outliers).for_each(|(all, more)| all.extend(more));
    }
}
