//! A model with the preparation of its table: what a model file holds, and how it labels rows.

use std::path::Path;

use klump::{Assignment, Metric, Model, ModelFile, Run};
use klump_table::Encoding;
use klump_table::stats::Quantiles;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::features::Features;
use crate::text::TextEncoding;

/// The label of a row that has no value in any used column.
pub const NO_CLUSTER: i32 = -1;

/// The `preparation` of a model file. Every field is part of the format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Preparation {
    pub encoding: Encoding,
    pub text: Option<TextEncoding>,
    /// The column that identifies a row.
    pub id: Option<String>,
    /// For each cluster, the distance beyond which a row is an outlier. Empty if none was learnt.
    pub outlier_distances: Vec<f64>,
    /// For each cluster, the terms that name it. Empty without text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<Vec<String>>,
}

/// A fitted model that takes tables.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) file: ModelFile,
    pub(crate) preparation: Preparation,
    /// A wish of the caller, which is not saved.
    pub(crate) gives_memberships: bool,
}

/// The outcome for each row of a table, in order.
#[derive(Clone, Debug, Default)]
pub struct Labelled {
    /// The cluster, or [`NO_CLUSTER`].
    pub labels: Vec<i32>,
    /// The distance to its centre in prepared units, over the observed columns; NaN without a cluster.
    pub distances: Vec<f64>,
    /// Whether the row is far from its cluster. `None` for a model of a bare estimator, which has no limits.
    pub outliers: Option<Vec<bool>>,
    /// If they were asked for, how far each row belongs to each cluster, cluster by cluster; NaN without a cluster.
    pub memberships: Vec<Vec<f64>>,
}

impl Pipeline {
    pub(crate) fn new(mut file: ModelFile, preparation: Preparation) -> Self {
        let Encoding { features, has_names, .. } = &preparation.encoding;
        let texts = preparation.text.iter().flat_map(|text| &text.columns);
        let columns = features.iter().map(|feature| &feature.column).chain(texts);
        file.columns = has_names.then(|| columns.cloned().collect());
        file.preparation = Some(serde_json::json!(preparation));
        Self { file, preparation, gives_memberships: false }
    }

    /// Opens a model file, or the state of a stream.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        if let Some(pipeline) = crate::stream::load_pipeline(path.as_ref())? {
            return Ok(pipeline);
        }
        let named =
            |error| klump::Error::ModelFile(format!("{}: {error}", path.as_ref().display()));
        Ok(Self::from_file(ModelFile::load(&path)?).map_err(named)?)
    }

    /// Checks a model file's preparation. A file without one takes its columns as they are.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            klump::Error::ModelFile(format!(
                "the model is damaged, or from a newer klump ({cause}); save it again or upgrade"
            ))
        };
        if file.model.is_precomputed() {
            let problem = "the model takes precomputed distances or similarities, not a table; use it from Python or Rust";
            return Err(klump::Error::ModelFile(problem.into()).into());
        }
        let preparation = match &file.preparation {
            Some(stored) => Preparation::deserialize(stored).map_err(|error| unusable(&error))?,
            None => {
                let encoding = Encoding::identity(file.columns.as_deref(), file.model.n_cols());
                Preparation {
                    encoding,
                    text: None,
                    id: None,
                    outlier_distances: Vec::new(),
                    topics: Vec::new(),
                }
            }
        };
        preparation.encoding.check().map_err(|error| unusable(&error))?;
        let text = preparation.text.as_ref();
        if preparation.encoding.width() + text.map_or(0, TextEncoding::width) != file.model.n_cols()
            || text.is_some_and(|text| text.columns.is_empty() || text.scale <= 0.0)
            || ![0, file.model.n_clusters()].contains(&preparation.outlier_distances.len())
            || ![0, file.model.n_clusters()].contains(&preparation.topics.len())
        {
            return Err(unusable(&"its preparation does not match its centres").into());
        }
        Ok(Self { file, preparation, gives_memberships: false })
    }

    /// Everything that is saved.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// For each cluster, the terms that set its text apart. Empty if the fit had no text.
    pub fn topics(&self) -> &[Vec<String>] {
        &self.preparation.topics
    }

    /// The column that identified a row in training.
    pub fn id(&self) -> Option<&str> {
        self.preparation.id.as_deref()
    }
}

/// The nearest centre of each row of the matrix.
pub(crate) struct Nearest {
    pub labels: Vec<u32>,
    pub distances: Vec<f64>,
    metric: Metric,
}

impl Nearest {
    pub fn find(model: &Model, features: &mut Features, run: &Run) -> Result<Self> {
        features.fill_from_centers(model);
        Ok(Self::new(model, model.assign(&features.data()?, run)?))
    }

    /// The same for the rows of the fit, which even a model that takes no new rows can label.
    pub fn of_fit(model: &Model, features: &mut Features, run: &Run) -> Result<Self> {
        features.fill_from_centers(model);
        Ok(Self::new(model, model.assign_fitted(&features.data()?, run)?))
    }

    fn new(model: &Model, Assignment { labels, squared_distances, .. }: Assignment) -> Self {
        Self {
            labels,
            distances: squared_distances.into_iter().map(f64::sqrt).collect(),
            metric: model.metric(),
        }
    }

    /// Tukey's far fence for each cluster, and at least its 99th percentile.
    /// Small clusters have unsteady quartiles, so none is stricter than the fence of all rows.
    pub fn outlier_distances(&self, n_clusters: usize) -> Vec<f64> {
        const ENOUGH_FOR_A_PERCENTILE: usize = 200;
        let fence = |distances: &[f64]| {
            let quantiles = Quantiles::of(distances);
            let top =
                if distances.len() >= ENOUGH_FOR_A_PERCENTILE { quantiles.at(0.99) } else { 0.0 };
            top.max(far_fence(quantiles.at(0.25), quantiles.at(0.75), self.metric))
        };
        let mut by_cluster = vec![Vec::new(); n_clusters];
        self.labels
            .iter()
            .zip(&self.distances)
            .for_each(|(&label, &distance)| by_cluster[label as usize].push(distance));
        let overall = fence(&self.distances);
        by_cluster.iter().map(|distances| fence(distances).max(overall)).collect()
    }

    pub fn into_labelled(self, features: &Features, outlier_distances: &[f64]) -> Labelled {
        let outliers = (!outlier_distances.is_empty()).then(|| {
            let is_far = |(row, (&label, &distance)): (usize, (&u32, &f64))| {
                // A row of zeros has no direction, and lies at 1 from every centre.
                let may_be_zero = self.metric == Metric::Cosine && (distance - 1.0).abs() < 1e-6;
                distance > outlier_distances[label as usize]
                    || (may_be_zero && features.is_zero(row))
            };
            let rows = self.labels.iter().zip(&self.distances).enumerate();
            let mut outliers = features.spread_out(rows.map(is_far).collect(), false);
            features.capped.iter().for_each(|&row| outliers[row] = true);
            outliers
        });
        let labels = features
            .spread_out(self.labels.into_iter().map(|label| label as i32).collect(), NO_CLUSTER);
        let distances = features.spread_out(self.distances, f64::NAN);
        Labelled { labels, distances, outliers, memberships: Vec::new() }
    }
}

/// Three interquartile ranges above the upper quartile. Unrelated directions are only √2 apart, which
/// that would often pass, so they are fenced by the tangent of their angle, which has no bound.
fn far_fence(lower: f64, upper: f64, metric: Metric) -> f64 {
    let fence = |lower: f64, upper: f64| upper + 3.0 * (upper - lower);
    if metric != Metric::Cosine || upper >= std::f64::consts::SQRT_2 {
        return fence(lower, upper);
    }
    let tangent = |chord: f64| (2.0 * (chord / 2.0).asin()).tan();
    // The way there and back must not round the fence below the quartile.
    (2.0 * (fence(tangent(lower), tangent(upper)).atan() / 2.0).sin()).max(upper)
}

impl Labelled {
    pub(crate) fn n_outliers(&self) -> Option<usize> {
        self.outliers.as_ref().map(|outliers| outliers.iter().filter(|&&outlier| outlier).count())
    }

    /// Adds later rows.
    pub fn append(&mut self, later: Self) {
        if self.labels.is_empty() {
            return *self = later;
        }
        self.labels.extend(later.labels);
        self.distances.extend(later.distances);
        self.memberships.iter_mut().zip(later.memberships).for_each(|(all, more)| all.extend(more));
        self.outliers.iter_mut().zip(later.outliers).for_each(|(all, more)| all.extend(more));
    }
}
