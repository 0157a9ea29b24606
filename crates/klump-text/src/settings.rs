//! How documents become terms, which terms are kept, and how they are weighted.
//!
//! [`Tokenizing`] and [`Weighting`] are written into model files as they stand: a new field needs
//! a serde default that reproduces the behaviour without it.

use serde::{Deserialize, Serialize};

use crate::tokenizer::is_han;
use crate::{Error, Result, Stemmer, stop_words};

/// Below this many documents, a word used once may be all that a document has.
const FEW_DOCUMENTS: usize = 100;
/// A short text has up to this many bytes, which is about fifty words.
const SHORT_BYTES: usize = 300;
/// The most words in a term.
pub const LONGEST_NGRAM: usize = 8;

/// Everything that decides a fitted [`Vectorizer`](crate::Vectorizer).
///
/// The default is scikit-learn's: every term is kept and counted as it stands.
/// [`Settings::for_documents`] is the better start for clustering.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Settings {
    /// How a document is split into terms.
    pub tokenizing: Tokenizing,
    /// Terms in fewer documents than this are dropped.
    pub min_df: Frequency,
    /// Terms in more documents than this are dropped.
    pub max_df: Frequency,
    /// Keep only this many terms, the most often used.
    pub max_features: Option<usize>,
    /// Use exactly these terms, in this order, in place of the three limits above.
    pub vocabulary: Option<Vec<String>>,
    /// Drop the rare terms that may identify a person: parts of email addresses and long numbers
    /// that few documents use, and names that only one does.
    #[serde(default)]
    pub without_personal: bool,
    /// Add one to every document frequency, as if one more document held every term.
    pub smooth_idf: bool,
    /// Raise the inverse document frequencies to this power, from 0 (no effect) to 3.
    pub idf_power: f64,
    /// How counts become values.
    pub weighting: Weighting,
}

/// How a document is split into terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokenizing {
    /// Fold letter case.
    pub lowercase: bool,
    /// Words to drop. [`stop_words`] has lists.
    pub stop_words: Vec<String>,
    /// Words and phrases to keep in one piece, in any script.
    pub user_words: Vec<String>,
    /// Reduce words to their Snowball stems.
    pub stemmer: Option<Stemmer>,
    /// The least and the most words in a term.
    pub ngram_range: (usize, usize),
    /// Also count each Chinese character as a term, written `球*`. Short texts share characters
    /// far more often than words.
    pub characters: bool,
    /// Stop words that count all the same, as minor terms, written `my~`. A minor term has half the
    /// weight, and none in a document that has no other. All negations count as `not~`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub function_words: Vec<String>,
    /// Also count two words in a row as a minor term, written `top up~`, if five documents use it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pairs: bool,
}

/// How a document's counts become its vector.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weighting {
    /// Count a term once however often it is used.
    pub binary: bool,
    /// Replace a count `n` by `1 + ln n`.
    pub sublinear_tf: bool,
    /// Scale each vector to length one in this norm.
    pub norm: Option<Norm>,
}

/// A measure of a vector's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Norm {
    /// The sum of the values.
    L1,
    /// The root of the sum of their squares.
    L2,
}

/// A number of documents.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number of documents, or a share of them from 0 to 1")]
pub enum Frequency {
    /// So many documents.
    Count(usize),
    /// This share of all documents, from 0 to 1.
    Share(f64),
}

impl std::str::FromStr for Frequency {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parsed = text.parse().map(Self::Count).or_else(|_| text.parse().map(Self::Share));
        parsed.map_err(|_| "give a count, or a share such as 0.5")
    }
}

impl Frequency {
    pub(crate) fn of(self, n_documents: usize) -> f64 {
        match self {
            Self::Count(count) => count as f64,
            Self::Share(share) => share * n_documents as f64,
        }
    }
}

impl Default for Tokenizing {
    fn default() -> Self {
        Self {
            lowercase: true,
            stop_words: Vec::new(),
            user_words: Vec::new(),
            stemmer: None,
            ngram_range: (1, 1),
            characters: false,
            function_words: Vec::new(),
            pairs: false,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tokenizing: Tokenizing::default(),
            min_df: Frequency::Count(1),
            max_df: Frequency::Share(1.0),
            max_features: None,
            vocabulary: None,
            without_personal: false,
            smooth_idf: true,
            idf_power: 1.0,
            weighting: Weighting { binary: false, sublinear_tf: false, norm: Some(Norm::L2) },
        }
    }
}

impl Settings {
    /// The settings that find topics best: Chinese and English stop words, Chinese characters as
    /// extra terms, sublinear counts, more weight on rare terms, and from 100 documents up no
    /// terms that only one uses.
    pub fn for_topics(n_documents: usize) -> Self {
        let mut settings = Self::default();
        settings.tokenizing.stop_words =
            stop_words::english().chain(stop_words::chinese()).map(String::from).collect();
        settings.tokenizing.characters = true;
        settings.weighting.sublinear_tf = true;
        settings.idf_power = 1.5;
        if n_documents >= FEW_DOCUMENTS {
            settings.min_df = Frequency::Count(2);
        }
        settings
    }

    /// [`for_topics`](Self::for_topics), unless 100 or more documents are mostly short and not Chinese.
    /// Those share so few words that none can be spared. So words are reduced to their English stems,
    /// function words and pairs of words count as minor terms, and rare terms are favoured less.
    pub fn for_documents<S: AsRef<str>>(documents: &[S]) -> Self {
        let mut settings = Self::for_topics(documents.len());
        let is_short = |text: &&str| text.len() <= SHORT_BYTES && !text.contains(is_han);
        let n_short = documents.iter().map(AsRef::as_ref).filter(is_short).count();
        if documents.len() >= FEW_DOCUMENTS && 2 * n_short > documents.len() {
            settings.tokenizing.stemmer = Some(Stemmer::English);
            settings.tokenizing.function_words = stop_words::english().map(String::from).collect();
            settings.tokenizing.pairs = true;
            settings.idf_power = 1.25;
        }
        settings
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (name, limit) in [("min_df", self.min_df), ("max_df", self.max_df)] {
            if let Frequency::Share(share) = limit
                && !(0.0..=1.0).contains(&share)
            {
                let problem = format!("must be a whole number or a share from 0 to 1, not {share}");
                return Err(Error::Setting { name, problem });
            }
        }
        if !(0.0..=3.0).contains(&self.idf_power) {
            let problem = format!("must be from 0 to 3, not {}", self.idf_power);
            return Err(Error::Setting { name: "idf_power", problem });
        }
        if self.max_features == Some(0) {
            let problem = "must be at least 1".into();
            return Err(Error::Setting { name: "max_features", problem });
        }
        Ok(())
    }
}

impl Tokenizing {
    pub(crate) fn check(&self) -> Result<()> {
        let (least, most) = self.ngram_range;
        if least == 0 || least > most || most > LONGEST_NGRAM {
            let problem = format!(
                "must be two rising numbers from 1 to {LONGEST_NGRAM}, not ({least}, {most})"
            );
            return Err(Error::Setting { name: "ngram_range", problem });
        }
        Ok(())
    }
}
