//! How free text becomes terms.

use klump_text::{Frequency, Settings, Stemmer};
use serde::Deserialize;

use crate::Result;

/// How text is split and which terms are kept. The rest is as in [`Settings::for_topics`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TextOptions {
    /// Words to drop, beside the built-in Chinese and English ones.
    pub stop_words: Vec<String>,
    /// Keep the built-in stop words as terms.
    pub keep_stop_words: bool,
    /// Words and phrases to keep in one piece.
    pub user_words: Vec<String>,
    /// The language in which words are reduced to their stems.
    pub stem: Option<String>,
    /// The most words in a term; by default one.
    pub ngrams: Option<usize>,
    /// Terms in fewer documents are dropped. A count of 1 also keeps those that may identify a person.
    pub min_df: Option<Frequency>,
    /// Terms in more documents are dropped.
    pub max_df: Option<Frequency>,
    /// Keep only this many terms, the most often used.
    pub max_terms: Option<usize>,
}

impl TextOptions {
    pub(crate) fn settings(&self, n_documents: usize) -> Result<Settings> {
        let mut settings = Settings::for_topics(n_documents);
        let tokenizing = &mut settings.tokenizing;
        if self.keep_stop_words {
            tokenizing.stop_words.clear();
        }
        tokenizing.stop_words.extend_from_slice(&self.stop_words);
        tokenizing.user_words.clone_from(&self.user_words);
        tokenizing.stemmer = self.stem.as_deref().map(stemmer).transpose()?;
        tokenizing.ngram_range.1 = self.ngrams.unwrap_or(1);
        settings.min_df = self.min_df.unwrap_or(settings.min_df);
        settings.without_personal = self.min_df != Some(Frequency::Count(1));
        settings.max_df = self.max_df.unwrap_or(settings.max_df);
        settings.max_features = self.max_terms;
        Ok(settings)
    }
}

fn stemmer(language: &str) -> Result<Stemmer> {
    let name: String = (language.chars().enumerate())
        .map(
            |(at, letter)| {
                if at == 0 { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
            },
        )
        .collect();
    Ok(serde_json::from_value(name.into())
        .map_err(|error| klump_table::Error::new(format!("invalid --stem: {error}")))?)
}
