//! Cluster features: the weight, mean and scatter of some rows (Lang and Schubert, 2020). Unlike
//! sums of squares, these lose no precision far from the origin.

use std::ops::Deref;

use klump_kernels::{Isa, MovablePoints, squared_distance};
use serde::{Deserialize, Serialize};

/// All that k-means needs to know about a group of rows. Saved streams hold these fields in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub weight: f64,
    /// The weighted sum of squared distances to the mean.
    pub scatter: f64,
    pub mean: Vec<f64>,
}

impl Feature {
    pub fn of_row(row: &[f64], weight: f64) -> Self {
        Self { weight, mean: row.to_vec(), scatter: 0.0 }
    }

    /// The scatter after taking in `weight` at this squared distance.
    pub fn scatter_with(&self, weight: f64, squared: f64) -> f64 {
        self.scatter + squared * (weight * (self.weight / (self.weight + weight)))
    }

    /// Takes in a row that lies at this squared distance.
    pub fn add_row(&mut self, row: &[f64], weight: f64, squared: f64) {
        self.scatter = self.scatter_with(weight, squared);
        let is_lighter = weight <= self.weight;
        let share = weight.min(self.weight) / (self.weight + weight);
        // Stepping from the heavier end keeps a light, remote one from swamping its digits.
        for (mean, &value) in self.mean.iter_mut().zip(row) {
            let (from, to) = if is_lighter { (*mean, value) } else { (value, *mean) };
            *mean = from + share * (to - from);
        }
        self.weight += weight;
    }

    pub fn add(&mut self, other: &Self) {
        self.add_row(&other.mean, other.weight, squared_distance(&self.mean, &other.mean));
        self.scatter += other.scatter;
    }

    /// One feature for all of `features`, if there are any.
    pub fn union<'a>(features: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut features = features.into_iter();
        let mut all = features.next()?.clone();
        features.for_each(|feature| all.add(feature));
        Some(all)
    }
}

/// A list of features that can be searched.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Features {
    list: Vec<Feature>,
    /// Empty after loading, until the list has been checked and given to [`Self::new`].
    #[serde(skip, default = "unindexed")]
    means: MovablePoints,
}

fn unindexed() -> MovablePoints {
    MovablePoints::new(1)
}

impl Deref for Features {
    type Target = [Feature];

    fn deref(&self) -> &[Feature] {
        &self.list
    }
}

impl Features {
    pub fn new(n_cols: usize, features: impl IntoIterator<Item = Feature>) -> Self {
        let mut all = Self { list: vec![], means: MovablePoints::new(n_cols) };
        features.into_iter().for_each(|feature| all.push(feature));
        all
    }

    pub fn push(&mut self, feature: Feature) {
        self.means.set(self.list.len(), &feature.mean, feature.weight);
        self.list.push(feature);
    }

    /// Takes one out, and puts the last in its place.
    pub fn swap_remove(&mut self, index: usize) -> Feature {
        let removed = self.list.swap_remove(index);
        if let Some(moved) = self.list.get(index) {
            self.means.set(index, &moved.mean, moved.weight);
        }
        self.means.truncate(self.list.len());
        removed
    }

    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut Feature)) {
        let feature = &mut self.list[index];
        change(feature);
        self.means.set(index, &feature.mean, feature.weight);
    }

    /// Multiplies every weight by `factor`. Only [`nearest`](Self::nearest) stays valid.
    pub fn fade(&mut self, factor: f64) {
        for feature in &mut self.list {
            (feature.weight, feature.scatter) = (feature.weight * factor, feature.scatter * factor);
        }
    }

    /// The nearest mean and its squared distance, which is infinite if there is none.
    pub fn nearest(&self, isa: Isa, row: &[f64]) -> (usize, f64) {
        self.means.nearest(isa, row)
    }

    /// The feature whose union with this one adds the least scatter, and that scatter.
    pub fn cheapest_partner(&self, isa: Isa, index: usize) -> (usize, f64) {
        self.means.cheapest_partner(isa, index, &self.list[index].mean)
    }
}
