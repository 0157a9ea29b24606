//! Choosing the number of clusters.
//!
//! One sweep gives a partition for every K. The choice is the sharpest elbow of the error curve
//! among the partitions whose clusters have real valleys between them, or a finer partition in which
//! every two clusters are well separated. It must also come back when the rows are resampled.
//!
//! ```
//! use klump::{Data, Run, select::ChooseK};
//!
//! let values: Vec<f64> = (0..80).map(|i| f64::from(i / 10 * 100 + i % 10)).collect();
//! let choice = ChooseK::default().choose(&Data::new(&values, 1)?, &Run::new())?;
//! assert_eq!((choice.best_k, choice.fit.inertia), (Some(8), 660.0));
//! # Ok::<(), klump::Error>(())
//! ```

mod columns;
mod dense;
pub(crate) mod granularity;
mod independent;
mod nested;
mod path;
pub(crate) mod probe;
mod search;
mod sensitivity;
mod separation;
mod silhouettes;
mod sparse;
mod thresholds;
mod valley;

pub(crate) use dense::clear_centers;
pub(crate) use separation::is_mostly_separate;
pub(crate) use valley::has_valleys;

use crate::data::Matrix;
pub use crate::result::{Choice, Score};
use crate::{Data, Error, Fit, KMeans, Metric, Result, Run, SphericalKMeans};

/// The largest K that can be searched.
pub const MAX_K: usize = 2048;

/// The search for a number of clusters, with k-means or spherical k-means.
#[derive(Clone, Debug)]
pub struct ChooseK {
    /// The numbers to consider, in any order. Those above the number of distinct rows are left
    /// out. By default 1 to 30, and up to 150 if the data calls for it.
    pub ks: Option<Vec<usize>>,
    /// How rows are compared.
    pub metric: Metric,
}

impl Default for ChooseK {
    fn default() -> Self {
        Self { ks: None, metric: Metric::Euclidean }
    }
}

/// How plainly a partition stands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Clarity {
    /// It only divides the rows.
    Unclear,
    /// The rows thin out between its clusters.
    Valleys,
    /// Most of its clusters hardly overlap at all.
    Separate,
    /// No two of them do.
    AllSeparate,
}

/// Fits all rows from these row-major centres.
pub(crate) type FitFrom<'a> = dyn Fn(&[f64]) -> Result<Fit> + Sync + 'a;

impl ChooseK {
    /// Searches `data`.
    pub fn choose(&self, data: &Data, run: &Run) -> Result<Choice> {
        let mut choice = self.choose_by(None, data, run)?;
        let kmeans = KMeans::new(choice.fit.sizes.len());
        choice.fit = match self.metric {
            Metric::Euclidean => choice.fit.made_by(&kmeans),
            Metric::Cosine => choice.fit.made_by(&SphericalKMeans(kmeans)),
        };
        Ok(choice)
    }

    /// On dense rows, `fit_from` takes each K from its centres on the coreset to those of all rows.
    pub(crate) fn choose_by(
        &self,
        fit_from: Option<&FitFrom>,
        data: &Data,
        run: &Run,
    ) -> Result<Choice> {
        let params = Self { ks: self.ks.clone().map(sorted).transpose()?, ..*self };
        data.check_rows(params.ks.as_ref().map_or(1, |ks| ks[0]))?;
        run.install(|| match data.matrix {
            Matrix::Dense(_) => dense::choose(&params, data, fit_from, run),
            Matrix::Sparse(matrix) => sparse::choose(&params, data, matrix, run),
        })
    }
}

pub(crate) fn sorted(mut ks: Vec<usize>) -> Result<Vec<usize>> {
    ks.sort_unstable();
    ks.dedup();
    match ks.iter().find(|k| !(1..=MAX_K).contains(k)) {
        Some(k) => Err(Error::Parameter(format!("ks: {k} is not between 1 and {MAX_K}"))),
        None if ks.is_empty() => Err(Error::Parameter("ks: give at least one number".into())),
        None => Ok(ks),
    }
}
