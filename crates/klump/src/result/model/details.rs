//! The named arrays that a method keeps beside its centres.
//!
//! They are saved with the model, renumbered with its clusters and shown in Python as attributes,
//! all without code for any one method.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::result::numbering::{new_numbers, reorder_rows};
use crate::{Error, Result};

/// The cells of a [`Detail`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// Finite numbers.
    Reals(Vec<f64>),
    /// Indices of training rows.
    Rows(Vec<u32>),
    /// Numbers of clusters.
    Clusters(Vec<u32>),
}

/// One array, such as the rows that are medoids or the weight of each view.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// The length of each axis; none for a single number.
    pub dims: Vec<usize>,
    /// Whether the first axis runs over the clusters.
    pub per_cluster: bool,
    /// The cells, row-major.
    pub cells: Cells,
}

/// A model's arrays, by name. Copies share them, since some are as large as the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details(BTreeMap<String, Arc<Detail>>);

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Reals(reals) => reals.len(),
            Self::Rows(indices) | Self::Clusters(indices) => indices.len(),
        }
    }
}

impl Detail {
    /// A single number.
    pub(crate) fn number(value: f64) -> Self {
        Self::list(Cells::Reals(vec![value])).with_dims([])
    }

    /// An array of one axis.
    pub(crate) fn list(cells: Cells) -> Self {
        Self { dims: vec![cells.len()], per_cluster: false, cells }
    }

    /// Row-major numbers.
    pub(crate) fn matrix(values: Vec<f64>, n_cols: usize) -> Self {
        let dims = [values.len() / n_cols, n_cols];
        Self::list(Cells::Reals(values)).with_dims(dims)
    }

    /// The same cells along other axes.
    pub(crate) fn with_dims(self, dims: impl Into<Vec<usize>>) -> Self {
        Self { dims: dims.into(), ..self }
    }

    /// Marks the first axis as running over the clusters.
    pub(crate) fn by_cluster(self) -> Self {
        Self { per_cluster: true, ..self }
    }

    fn is_sound(&self, n_clusters: usize) -> bool {
        let len = self.dims.iter().try_fold(1_usize, |len, &dim| len.checked_mul(dim));
        len == Some(self.cells.len())
            && (!self.per_cluster || self.dims.first() == Some(&n_clusters))
            && match &self.cells {
                Cells::Reals(reals) => {
                    reals.iter().fold(true, |all, value| all & value.is_finite())
                }
                Cells::Rows(_) => true,
                Cells::Clusters(labels) => labels.iter().all(|&l| (l as usize) < n_clusters),
            }
    }

    fn reordered(&self, order: &[usize], numbers: &[u32]) -> Self {
        fn moved<T: Copy>(detail: &Detail, cells: &[T], order: &[usize]) -> Vec<T> {
            if detail.per_cluster { reorder_rows(cells, order) } else { cells.to_vec() }
        }
        let cells = match &self.cells {
            Cells::Reals(reals) => Cells::Reals(moved(self, reals, order)),
            Cells::Rows(rows) => Cells::Rows(moved(self, rows, order)),
            Cells::Clusters(labels) => Cells::Clusters(
                moved(self, labels, order).iter().map(|&label| numbers[label as usize]).collect(),
            ),
        };
        Self { dims: self.dims.clone(), per_cluster: self.per_cluster, cells }
    }
}

impl Details {
    /// These details and one more.
    pub(crate) fn with(mut self, name: &str, detail: Detail) -> Self {
        self.0.insert(name.into(), Arc::new(detail));
        self
    }

    /// The detail with this name.
    pub fn get(&self, name: &str) -> Option<&Detail> {
        self.0.get(name).map(|detail| &**detail)
    }

    /// All of them, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Detail)> {
        self.0.iter().map(|(name, detail)| (name.as_str(), &**detail))
    }

    /// The numbers under this name.
    pub fn reals(&self, name: &str) -> Result<&[f64]> {
        match self.get(name).map(|detail| &detail.cells) {
            Some(Cells::Reals(reals)) => Ok(reals),
            _ => Err(Error::Parameter(format!("the model has no numbers named {name:?}"))),
        }
    }

    /// The rows or clusters under this name.
    pub fn indices(&self, name: &str) -> Result<&[u32]> {
        match self.get(name).map(|detail| &detail.cells) {
            Some(Cells::Rows(indices) | Cells::Clusters(indices)) => Ok(indices),
            _ => Err(Error::Parameter(format!("the model has no indices named {name:?}"))),
        }
    }

    /// The training row at the centre of each cluster, if the centres are rows.
    pub(crate) fn center_rows(&self) -> &[u32] {
        self.indices("cluster_centers_indices")
            .or_else(|_| self.indices("medoid_indices"))
            .unwrap_or_default()
    }

    pub(super) fn check(&self, n_clusters: usize) -> Result<()> {
        match self.iter().find(|(_, detail)| !detail.is_sound(n_clusters)) {
            Some((name, _)) => Err(Error::Data(format!(
                "the model's {name:?} are not finite or do not match its {n_clusters} clusters"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn reordered(&self, order: &[usize]) -> Self {
        let numbers = new_numbers(order);
        let reordered = |detail: &Arc<Detail>| match detail.cells {
            Cells::Reals(_) | Cells::Rows(_) if !detail.per_cluster => Arc::clone(detail),
            _ => Arc::new(detail.reordered(order, &numbers)),
        };
        Self(self.0.iter().map(|(name, detail)| (name.clone(), reordered(detail))).collect())
    }
}
