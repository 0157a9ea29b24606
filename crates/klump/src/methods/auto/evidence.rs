//! What the sample's neighbours show: their dimension, and any steps in the columns.

use std::ops::Range;

use klump_kernels::near::ABSENT;

use super::thresholds::*;
use crate::data::Matrix;
use crate::methods::points::PointInput;
use crate::neighbors::{Lists, Queries, intrinsic_dimension, renumber};
use crate::result::count_labels;
use crate::select::granularity::{Grain, Granularity};
use crate::{Data, Metric, NOISE, Result, Run};

/// The distinct rows of a sample, with their nearest others.
pub(super) struct Evidence<'a> {
    pub input: PointInput<'a>,
    pub metric: Metric,
    pub lists: Lists,
    /// By point, the distance to its last neighbour.
    pub reaches: Vec<f64>,
    pub usual_reach: f64,
    /// Of the points' surroundings.
    pub dimension: f64,
    /// Whether the rows have length one, or are compared as if they had.
    pub has_unit_rows: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(input: PointInput<'a>, metric: Metric) -> Result<Self> {
        let lists = input.search().neighbor_lists(NEIGHBORS, false)?;
        let points = 0..lists.len() as u32;
        let reaches = Vec::from_iter(points.clone().map(|point| lists.floor(point).sqrt()));
        let usual_reach = quantile(&mut reaches.clone(), 0.5);
        let dimension = intrinsic_dimension(
            points.map(|point| Vec::from_iter(lists.of(point).map(|one| one.cost.sqrt()))),
        );
        let is_unit = |&row: &u32| {
            let mut square = 0.0;
            input.search().space.for_each_entry(row, |_, x| square += x * x);
            (square - 1.0_f64).abs() < 0.01
        };
        let has_unit_rows = metric == Metric::Cosine || input.points.index.rows.iter().all(is_unit);
        Ok(Self { input, metric, lists, reaches, usual_reach, dimension, has_unit_rows })
    }

    pub fn data(&self) -> &Data<'a> {
        self.input.data
    }

    pub fn run(&self) -> &Run {
        self.input.run
    }

    pub fn n_points(&self) -> usize {
        self.reaches.len()
    }

    pub fn is_flat(&self) -> bool {
        self.dimension < FEWEST_DIMENSIONS
    }

    /// The distance from a point to its `rank`th neighbour, from one.
    pub fn distance_to(&self, point: u32, rank: usize) -> f64 {
        self.lists.of(point).take(rank).last().map_or(0.0, |one| one.cost.sqrt())
    }

    /// Whether the graph would show the values of a column, whatever the groups are: those of a
    /// lone cycle, or of a flag or rating that moves in steps which few links cross.
    pub fn follows_a_column(&self) -> bool {
        let (Matrix::Dense(rows), Metric::Euclidean) = (self.data().matrix, self.metric) else {
            return false;
        };
        let Granularity { grains, variables } = Granularity::of(&rows);
        let is_steep = |grain: &Grain| {
            let widest = if grain.is_categorical() { WIDEST_CATEGORY_GAP } else { WIDEST_STEP };
            grain.gap() > widest * self.usual_reach
        };
        // The levels of a category may each be rare, and together part all rows.
        let parted = |columns: &Range<usize>| -> f64 {
            grains[columns.clone()]
                .iter()
                .filter(|&one| is_steep(one))
                .map(|one| one.minority)
                .sum()
        };
        variables.len() == 1 || variables.iter().any(|columns| parted(columns) >= LEAST_MINORITY)
    }

    /// Gives each point that is noise, or in a cluster of fewer than `least` points, the cluster of
    /// the nearest other. `None` if that leaves fewer than two clusters.
    pub fn completed(&self, mut labels: Vec<u32>, least: usize) -> Result<Option<Grouping>> {
        let sizes = count_labels(&labels, labels.len());
        for label in &mut labels {
            *label = if sizes.get(*label as usize) >= Some(&least) { *label } else { NOISE };
        }
        let n_clusters = renumber(&mut labels, sizes.len());
        if n_clusters < 2 {
            return Ok(None);
        }
        let search = self.input.search();
        let mut strays = search.all_points();
        strays.retain(|&point| labels[point as usize] == NOISE);
        if !strays.is_empty() {
            let tag = |&label: &u32| if label == NOISE { ABSENT } else { 0 };
            let members = search.index.tags(labels.iter().map(tag).collect());
            let queries = Queries::points(&strays).ignoring(&members);
            let nearest = search.nearest_point(queries, f64::INFINITY, None)?;
            for point in strays.into_iter().map(|point| point as usize) {
                labels[point] = nearest[point].point().map_or(0, |other| labels[other as usize]);
            }
        }
        Ok(Some(Grouping { labels, n_clusters }))
    }

    /// The clusters that `labels` of the sample's rows give its points.
    pub fn grouping(&self, labels: &[u32]) -> Grouping {
        Grouping::new(self.input.by_point(labels))
    }

    /// The row-major mean of each group of points. Noise is in none.
    pub fn means(&self, group_of: &[u32], n_groups: usize) -> Vec<f64> {
        let (space, width) = (self.input.search().space, self.data().n_cols());
        let points = &self.input.points;
        let members = || (0..group_of.len()).filter(|&point| group_of[point] != NOISE);
        let (mut means, mut totals) = (vec![0.0; n_groups * width], vec![0.0; n_groups]);
        members().for_each(|point| totals[group_of[point] as usize] += points.weights[point]);
        for point in members() {
            let group = group_of[point] as usize;
            let (mean, share) =
                (&mut means[group * width..], points.weights[point] / totals[group]);
            space.for_each_entry(points.index.rows[point], |column, x| mean[column] += share * x);
        }
        means
    }
}

/// A cluster for every point. None is empty.
#[derive(Clone)]
pub(super) struct Grouping {
    pub labels: Vec<u32>,
    pub n_clusters: usize,
}

impl Grouping {
    pub fn new(mut labels: Vec<u32>) -> Self {
        let limit = labels.iter().max().map_or(0, |&last| last as usize + 1);
        Self { n_clusters: renumber(&mut labels, limit), labels }
    }

    pub fn sizes(&self) -> Vec<usize> {
        count_labels(&self.labels, self.n_clusters)
    }

    /// What each cluster adds to the entropy of the labels, in nats.
    pub fn information(&self) -> Vec<f64> {
        let share = |size: usize| size as f64 / self.labels.len() as f64;
        self.sizes().into_iter().map(|size| -share(size) * share(size).ln()).collect()
    }

    pub fn entropy(&self) -> f64 {
        self.information().iter().sum()
    }

    /// The chance that two points at random are in different clusters.
    pub fn chance_of_parting(&self) -> f64 {
        let share = |size: usize| size as f64 / self.labels.len() as f64;
        1.0 - self.sizes().into_iter().map(|size| share(size).powi(2)).sum::<f64>()
    }
}

/// The value below which this share of some `values` lie.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let at = (share * (values.len() - 1) as f64) as usize;
    *values.select_nth_unstable_by(at, f64::total_cmp).1
}
