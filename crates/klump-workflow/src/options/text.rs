//! How free text becomes terms.

use clap::Args;
use klump_text::{Frequency, LONGEST_NGRAM, Settings, Stemmer};
use serde::Deserialize;

use crate::{Error, Result};

/// How text is split and which terms are kept. The rest is as in [`Settings::for_documents`].
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Text")]
pub struct TextOptions {
    /// Cluster text by its meaning, with a sentence-transformers model: a folder, or a name on the
    /// Hugging Face hub such as all-MiniLM-L6-v2, which is downloaded once. Terms then only name the
    /// clusters.
    #[arg(long, value_name = "MODEL")]
    pub embed: Option<String>,
    /// Words to drop, beside the built-in Chinese and English ones.
    #[arg(skip)]
    pub stop_words: Vec<String>,
    /// Words and phrases to keep in one piece.
    #[arg(skip)]
    pub user_words: Vec<String>,
    /// Do not drop the built-in stop words.
    #[arg(long)]
    pub keep_stop_words: bool,
    /// Reduce words to their stems; none does not (default: english for short texts, else none).
    #[arg(long, value_name = "LANGUAGE", num_args = 0..=1, default_missing_value = "english")]
    pub stem: Option<String>,
    /// Also count runs of up to this many words (default: common pairs in short texts, else 1).
    #[arg(long, value_name = "WORDS")]
    pub ngrams: Option<usize>,
    /// Drop terms in fewer documents: a count, or a share such as 0.01; 1 also keeps rare names and
    /// contact details (default: 2, or 1 below 100 documents).
    #[arg(long, value_name = "DOCUMENTS")]
    pub min_df: Option<Frequency>,
    /// Drop terms in more documents: a count, or a share such as 0.5.
    #[arg(long, value_name = "DOCUMENTS")]
    pub max_df: Option<Frequency>,
    /// Keep only this many terms, the most often used.
    #[arg(long, value_name = "TERMS")]
    pub max_terms: Option<usize>,
}

impl TextOptions {
    pub(crate) fn settings(&self, documents: &[&str]) -> Result<Settings> {
        // The vectoriser would refuse these too, but under its own names for them.
        if self.ngrams.is_some_and(|most| !(1..=LONGEST_NGRAM).contains(&most)) {
            return Err(invalid("ngrams", format!("must be from 1 to {LONGEST_NGRAM}")));
        }
        if self.max_terms == Some(0) {
            return Err(invalid("max_terms", "must be at least 1"));
        }
        let mut settings = Settings::for_documents(documents);
        let tokenizing = &mut settings.tokenizing;
        if self.keep_stop_words {
            tokenizing.stop_words.clear();
            tokenizing.function_words.clear();
        }
        let is_stopped =
            |word: &String| self.stop_words.iter().any(|own| own.eq_ignore_ascii_case(word));
        tokenizing.function_words.retain(|word| !is_stopped(word));
        tokenizing.stop_words.extend_from_slice(&self.stop_words);
        tokenizing.user_words.clone_from(&self.user_words);
        tokenizing.stemmer = self.stem.as_deref().map_or(Ok(tokenizing.stemmer), stemmer)?;
        tokenizing.pairs &= self.ngrams.is_none();
        tokenizing.ngram_range.1 = self.ngrams.unwrap_or(1);
        settings.min_df = self.min_df.unwrap_or(settings.min_df);
        settings.without_personal = self.min_df != Some(Frequency::Count(1));
        settings.max_df = self.max_df.unwrap_or(settings.max_df);
        settings.max_features = self.max_terms;
        Ok(settings)
    }
}

fn stemmer(language: &str) -> Result<Option<Stemmer>> {
    if language.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let mut name = language.to_ascii_lowercase();
    name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    serde_json::from_value(name.into()).map_err(|error| invalid("stem", error))
}

fn invalid(option: &str, problem: impl std::fmt::Display) -> Error {
    klump_table::Error::new(format!("invalid {}: {problem}", klump::option_name(option))).into()
}
