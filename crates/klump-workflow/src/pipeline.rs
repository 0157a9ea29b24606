//! A model with the preparation of its table: what a model file holds.

use std::sync::Arc;

use klump::{Model, ModelFile, catalog};
use klump_table::Encoding;
use klump_text::Vectorizer;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::embedding::Embedding;
use crate::names::Names;
use crate::rules::{Rule, Rules};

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
    /// A small tree that describes the clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    /// What the clusters are called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub names: Option<Names>,
    /// For a model with levels, the automatic names of each level's groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub level_names: Vec<Vec<String>>,
    /// The column that held the rows' weights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row_weight: Option<String>,
    /// The columns whose values may identify a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
}

impl Preparation {
    /// An encoding, and nothing else.
    pub fn of(encoding: Encoding) -> Self {
        let (text, id, outlier_distances, topics, rules, names) = Default::default();
        let (level_names, row_weight, hidden) = Default::default();
        Self {
            encoding,
            text,
            id,
            outlier_distances,
            topics,
            rules,
            names,
            level_names,
            row_weight,
            hidden,
        }
    }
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
    /// Wishes of the caller, which are not saved.
    pub(crate) gives_memberships: bool,
    pub(crate) gives_margins: bool,
    /// The limits within which new rows are labelled.
    pub(crate) limits: Option<klump::BalancedKMeans>,
}

impl Pipeline {
    pub(crate) fn new(mut file: ModelFile, preparation: Preparation) -> Self {
        let Encoding { features, has_names, .. } = &preparation.encoding;
        let texts = preparation.text.iter().flat_map(|text| &text.columns);
        let columns = features.iter().map(|feature| &feature.column).chain(texts);
        file.columns = has_names.then(|| columns.cloned().collect());
        file.preparation = Some(serde_json::json!(preparation));
        Self { file, preparation, gives_memberships: false, gives_margins: false, limits: None }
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
                Preparation::of(Encoding::identity(file.columns.as_deref(), file.model.n_cols()))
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
            || preparation.names.iter().any(|names| {
                [names.automatic.len(), names.given.len()] != [file.model.n_clusters(); 2]
            })
            || preparation
                .rules
                .iter()
                .any(|rules| !rules.suit(&preparation.encoding, file.model.n_clusters()))
        {
            return Err(unusable(&"its preparation does not match its centres").into());
        }
        Ok(Self { file, preparation, gives_memberships: false, gives_margins: false, limits: None })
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

    /// The leaves of a small tree that describes the clusters. Empty if it has none.
    pub fn rules(&self) -> &[Rule] {
        self.preparation.rules.as_ref().map_or(&[], |rules| &rules.leaves)
    }

    /// The share of the fitted rows to which the rules give the right cluster.
    pub fn rules_accuracy(&self) -> Option<f64> {
        self.preparation.rules.as_ref().map(|rules| rules.accuracy)
    }

    /// The name of each cluster: the user's own, or else a few words from what sets it apart.
    pub fn names(&self) -> Vec<String> {
        self.stored_names().all()
    }

    /// For each level from the coarsest, the name of each group. One level is the clusters.
    pub fn level_names(&self) -> Vec<Vec<String>> {
        let (stored, model) = (&self.preparation.level_names, &self.file.model);
        let names = |level: usize| match level + 1 == model.level() {
            true => self.names(),
            false => stored.get(level).cloned().unwrap_or_default(),
        };
        (0..model.n_levels()).map(names).collect()
    }

    /// Gives some clusters, by number, the user's names. An empty one brings back the automatic name.
    pub fn rename(&mut self, names: &[(usize, String)]) -> Result<()> {
        if self.file.preparation.is_none() {
            let problem = "the model is an estimator's, and keeps no names; make one with klump fit or klump.fit";
            return Err(klump::Error::ModelFile(problem.into()).into());
        }
        self.set_names(self.stored_names().with(names)?);
        Ok(())
    }

    /// Those of a model that has none are its first terms, or its numbers.
    pub(crate) fn stored_names(&self) -> Names {
        let name = |number: usize| match self.topics().get(number).filter(|terms| !terms.is_empty())
        {
            Some(terms) => terms[..terms.len().min(3)].join(", "),
            None => format!("cluster {number}"),
        };
        let numbers = 0..self.file.model.n_clusters();
        let plain =
            || Names { given: vec![None; numbers.len()], automatic: numbers.map(name).collect() };
        self.preparation.names.clone().unwrap_or_else(plain)
    }

    pub(crate) fn set_names(&mut self, names: Names) {
        if let Some(stored) = &mut self.file.preparation {
            stored["names"] = serde_json::json!(names);
        }
        self.preparation.names = Some(names);
    }

    /// A file of labels has names only once the user has given one.
    pub(crate) fn names_for_labels(&self) -> Vec<String> {
        self.preparation
            .names
            .iter()
            .filter(|names| names.has_given())
            .flat_map(Names::all)
            .collect()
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
