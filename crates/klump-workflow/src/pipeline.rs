//! A model with the preparation of its table: what a model file holds.

use std::sync::Arc;

use klump::{Model, ModelFile, catalog};
use klump_table::Encoding;
use klump_text::Vectorizer;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::embedding::Embedding;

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

/// How a table's text becomes features. Every field is part of the model file's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextEncoding {
    /// The columns that together make a row's document.
    pub columns: Vec<String>,
    /// The length of a document's vector.
    pub scale: f64,
    /// One of these two makes the vectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vectorizer: Option<Arc<Vectorizer>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
}

impl TextEncoding {
    pub fn width(&self) -> usize {
        let n_terms = self.vectorizer.as_ref().map(|vectorizer| vectorizer.idf().len());
        n_terms.unwrap_or(self.embedded_width())
    }

    /// The dimensions that every document fills.
    pub fn embedded_width(&self) -> usize {
        self.embedding.as_ref().map_or(0, |embedding| embedding.width)
    }
}

/// A fitted model that takes tables.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) file: ModelFile,
    pub(crate) preparation: Preparation,
    /// A wish of the caller, which is not saved.
    pub(crate) gives_memberships: bool,
    /// Likewise: the limits within which new rows are labelled.
    pub(crate) limits: Option<klump::BalancedKMeans>,
}

impl Pipeline {
    pub(crate) fn new(mut file: ModelFile, preparation: Preparation) -> Self {
        let Encoding { features, has_names, .. } = &preparation.encoding;
        let texts = preparation.text.iter().flat_map(|text| &text.columns);
        let columns = features.iter().map(|feature| &feature.column).chain(texts);
        file.columns = has_names.then(|| columns.cloned().collect());
        file.preparation = Some(serde_json::json!(preparation));
        Self { file, preparation, gives_memberships: false, limits: None }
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
        let width =
            preparation.encoding.width().saturating_add(text.map_or(0, TextEncoding::width));
        if width != file.model.n_cols()
            || text.is_some_and(|text| text.columns.is_empty() || text.scale <= 0.0)
            || text.is_some_and(|text| text.vectorizer.is_some() == (text.embedded_width() > 0))
            || ![0, file.model.n_clusters()].contains(&preparation.outlier_distances.len())
            || ![0, file.model.n_clusters()].contains(&preparation.topics.len())
        {
            return Err(unusable(&"its preparation does not match its centres").into());
        }
        Ok(Self { file, preparation, gives_memberships: false, limits: None })
    }

    /// Whether its method may leave rows out as noise.
    pub(crate) fn has_noise(&self) -> bool {
        has_noise(&self.file.method, &self.file.model)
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

/// Whether a method may leave rows out as noise. Some do only by a parameter, which gives their
/// model's clusters a radius.
pub(crate) fn has_noise(method: &str, model: &Model) -> bool {
    model.details().get("prototype_radii").is_some()
        || catalog::find(method).map_or(!model.has_centers(), |method| method.capabilities.noise)
}
