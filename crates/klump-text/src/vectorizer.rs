//! Learns a vocabulary with its inverse document frequencies, and turns documents into vectors.

use std::cmp::Reverse;

use klump::{Run, for_caller, option_name};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::count::{Counts, Terms, intern};
use crate::personal::{MANY_DOCUMENTS, Names, Words, identifiers};
use crate::{Error, Matrix, Norm, Result, Settings, Tokenizer, Tokenizing, Weighting};

/// Less text than this is not worth handing to another thread.
const SMALLEST_BATCH_BYTES: usize = 32 << 10;
/// The weight of a function word or a pair, beside that of a word that is as rare.
const MINOR_WEIGHT: f64 = 0.5;

/// A fitted TF-IDF model. It serialises with everything needed to treat new documents alike.
#[derive(Deserialize)]
#[serde(try_from = "Stored")]
pub struct Vectorizer {
    tokenizer: Tokenizer,
    weighting: Weighting,
    terms: Terms,
    idf: Vec<f64>,
}

/// How much the documents use one term.
#[derive(Clone, Copy, Default)]
struct Usage {
    documents: usize,
    times: usize,
}

impl Vectorizer {
    /// Learns from `documents` and returns their vectors too. Columns are in the order of their
    /// terms' code points. The result does not depend on the number of threads.
    pub fn fit<S: AsRef<str> + Sync>(
        settings: Settings,
        documents: &[S],
        run: &Run,
    ) -> Result<(Self, Matrix)> {
        settings.check()?;
        run.install(|| Ok(Self::learn(settings, documents, run)))?
    }

    fn learn<S: AsRef<str> + Sync>(
        settings: Settings,
        documents: &[S],
        run: &Run,
    ) -> Result<(Self, Matrix)> {
        let tokenizer = Tokenizer::new(settings.tokenizing.clone())?;
        let (mut counts, batch_terms): (Vec<Counts>, Vec<Terms>) = batches(documents)
            .into_par_iter()
            .map(|batch| {
                let mut terms = Terms::default();
                let number = |term: &str| Some(intern(&mut terms, term));
                Ok((Counts::new(&tokenizer, batch, run, number)?, terms))
            })
            .collect::<Result<_>>()?;

        let mut usage = foldhash::HashMap::<&str, Usage>::default();
        for (counts, terms) in counts.iter().zip(&batch_terms) {
            let mut in_batch = vec![Usage::default(); terms.len()];
            for &(term, count) in &counts.entries {
                in_batch[term as usize].documents += 1;
                in_batch[term as usize].times +=
                    if settings.weighting.binary { 1 } else { count as usize };
            }
            usage.reserve(terms.len().saturating_sub(usage.len()));
            for (term, used) in terms.iter().zip(in_batch) {
                let total = usage.entry(term).or_default();
                total.documents += used.documents;
                total.times += used.times;
            }
        }
        // Rare pairs would fill the vocabulary, and spell out sentences and full names.
        usage.retain(|term, used| {
            used.documents >= MANY_DOCUMENTS || !(tokenizer.is_minor(term) && term.contains(' '))
        });
        let has_terms = usage.keys().any(|term| !tokenizer.is_minor(term));
        if settings.without_personal && settings.vocabulary.is_none() {
            drop_personal(&mut usage, &tokenizer, &settings, documents);
        }
        let terms = match &settings.vocabulary {
            Some(given) => distinct(given)?,
            None if !has_terms => return Err(no_terms(&tokenizer, documents)),
            None if usage.keys().all(|term| tokenizer.is_minor(term)) => {
                let cause = for_caller(
                    "the documents hold only names, addresses and numbers that few of them share; set `min_df` to 1 to use those",
                );
                return Err(Error::EmptyVocabulary(cause));
            }
            None => select(&usage, &tokenizer, &settings, documents.len())?,
        };
        let idf = (terms.iter())
            .map(|term| usage.get(&**term).map_or(0, |used| used.documents))
            .map(|used_in| inverse_frequency(used_in, documents.len(), &settings))
            .collect();

        counts.par_iter_mut().zip(&batch_terms).for_each(|(counts, batch_terms)| {
            let column = |term| terms.get_index_of(term).map(|column| column as u32);
            counts.renumber(&batch_terms.iter().map(column).collect::<Vec<_>>());
        });
        let vectorizer = Self { tokenizer, weighting: settings.weighting, terms, idf };
        let matrix = vectorizer.weigh(&counts)?;
        Ok((vectorizer, matrix))
    }

    /// The vectors of new documents. Terms outside the vocabulary are ignored.
    pub fn transform<S: AsRef<str> + Sync>(&self, documents: &[S], run: &Run) -> Result<Matrix> {
        let column = |term: &str| self.terms.get_index_of(term);
        let count = |batch| Counts::new(&self.tokenizer, batch, run, column);
        let counts: Result<Vec<_>> =
            run.install(|| Ok(batches(documents).into_par_iter().map(count).collect()))?;
        self.weigh(&counts?)
    }

    /// The term of each column.
    pub fn terms(&self) -> Vec<&str> {
        self.terms.iter().map(|term| &**term).collect()
    }

    /// The inverse document frequency of each column.
    pub fn idf(&self) -> &[f64] {
        &self.idf
    }

    /// The tokenizer that documents go through.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    pub(crate) fn has_term(&self, term: &str) -> bool {
        self.terms.contains(term)
    }

    fn weigh(&self, counts: &[Counts]) -> Result<Matrix> {
        let total: usize = counts.iter().map(|batch| batch.entries.len()).sum();
        if i32::try_from(total).is_err() {
            return Err(Error::TooLarge(total));
        }
        let mut indptr = vec![0];
        let mut indices = Vec::with_capacity(total);
        let mut values = Vec::with_capacity(total);
        for document in counts.iter().flat_map(Counts::documents) {
            let start = values.len();
            let is_minor = |term: u32| self.tokenizer.is_minor(&self.terms[term as usize]);
            let has_subject = document.iter().any(|&(term, _)| !is_minor(term));
            for &(term, count) in document.iter().filter(|_| has_subject) {
                let share = if is_minor(term) { MINOR_WEIGHT } else { 1.0 };
                indices.push(term as i32);
                values.push(share * self.term_frequency(count) * self.idf[term as usize]);
            }
            let row = &mut values[start..];
            let length = match self.weighting.norm {
                Some(Norm::L1) => row.iter().sum(),
                Some(Norm::L2) => row.iter().map(|value| value * value).sum::<f64>().sqrt(),
                None => 1.0,
            };
            row.iter_mut().for_each(|value| *value /= length);
            indptr.push(values.len() as i32);
        }
        Ok(Matrix { indptr, indices, values, n_cols: self.terms.len() })
    }

    fn term_frequency(&self, count: u32) -> f64 {
        if count == 1 || self.weighting.binary {
            1.0
        } else if self.weighting.sublinear_tf {
            1.0 + f64::from(count).ln()
        } else {
            f64::from(count)
        }
    }
}

/// Cuts the documents into one run per thread, of about equal bytes. More runs would balance
/// better, but each has a vocabulary of its own to merge.
fn batches<S: AsRef<str>>(documents: &[S]) -> Vec<&[S]> {
    let size = |document: &S| document.as_ref().len() + 1;
    let total: usize = documents.iter().map(size).sum();
    let share = total.div_ceil(rayon::current_num_threads()).max(SMALLEST_BATCH_BYTES);
    let mut batches = Vec::new();
    let (mut start, mut bytes) = (0, 0);
    for (index, document) in documents.iter().enumerate() {
        bytes += size(document);
        if bytes >= share || index + 1 == documents.len() {
            batches.push(&documents[start..=index]);
            (start, bytes) = (index + 1, 0);
        }
    }
    batches
}

/// See [`Settings::without_personal`].
fn drop_personal<S: AsRef<str> + Sync>(
    usage: &mut foldhash::HashMap<&str, Usage>,
    tokenizer: &Tokenizer,
    settings: &Settings,
    documents: &[S],
) {
    let least = settings.min_df.of(documents.len());
    let found: Vec<_> = (documents.par_iter().map(AsRef::as_ref))
        .filter_map(|text| Some((text, identifiers(text))).filter(|(_, parts)| !parts.is_empty()))
        .collect();
    let (mut contacts, mut names) = (Words::default(), Words::default());
    found.into_iter().for_each(|(text, parts)| contacts.add(tokenizer, text, parts));
    // Under a higher limit, the terms of one document are dropped anyway.
    if least <= 1.0 {
        let finder = Names::among(documents);
        for text in documents.iter().map(AsRef::as_ref) {
            names.add(tokenizer, text, finder.find(text));
        }
    }
    usage.retain(|term, used| {
        let is_at_stake = used.documents < MANY_DOCUMENTS && used.documents as f64 >= least;
        let is_contact = || contacts.are_in(term) || !identifiers(term).is_empty();
        !(is_at_stake && (is_contact() || (used.documents == 1 && names.are_in(term))))
    });
}

/// The terms within the settings' limits, sorted.
fn select(
    usage: &foldhash::HashMap<&str, Usage>,
    tokenizer: &Tokenizer,
    settings: &Settings,
    n_documents: usize,
) -> Result<Terms> {
    let (least, most) = (settings.min_df.of(n_documents), settings.max_df.of(n_documents));
    let mut kept: Vec<(&str, usize)> = (usage.iter())
        .filter(|(_, used)| (least..=most).contains(&(used.documents as f64)))
        .map(|(&term, used)| (term, used.times))
        .collect();
    if kept.iter().all(|(term, _)| tokenizer.is_minor(term)) {
        let major = || usage.iter().filter(|(term, _)| !tokenizer.is_minor(term));
        let common = major().any(|(_, used)| used.documents as f64 >= least);
        let (least, most, n_terms) = (least.ceil(), most.floor(), major().count());
        let (min_df, max_df) = (option_name("min_df"), option_name("max_df"));
        return Err(Error::EmptyVocabulary(if common {
            format!(
                "none of the {n_terms} terms is in at least {least} and at most {most} of the {n_documents} documents; raise {max_df} or lower {min_df}"
            )
        } else {
            format!(
                "none of the {n_terms} terms is in {least} or more of the {n_documents} documents; lower {min_df}"
            )
        }));
    }
    if let Some(limit) = settings.max_features.filter(|&limit| limit < kept.len()) {
        kept.select_nth_unstable_by_key(limit, |&(term, times)| {
            (tokenizer.is_minor(term), Reverse(times), term)
        });
        kept.truncate(limit);
    }
    kept.par_sort_unstable();
    Ok(kept.into_iter().map(|(term, _)| term.into()).collect())
}

fn no_terms<S: AsRef<str>>(tokenizer: &Tokenizer, documents: &[S]) -> Error {
    let n = documents.len();
    let least = tokenizer.settings().ngram_range.0;
    let mut texts = documents.iter().map(AsRef::as_ref);
    Error::EmptyVocabulary(if n == 0 {
        "there are no documents".into()
    } else if texts.clone().all(|text| text.trim().is_empty()) {
        format!("all {n} documents are empty")
    } else if !texts.any(|text| tokenizer.has_words(text)) {
        format!("the {n} documents hold only punctuation, markup, links and single letters")
    } else if least > 1 {
        format!("no document has {least} words that are not stop words; lower ngram_range")
    } else {
        return Error::OnlyStopWords(n);
    })
}

fn inverse_frequency(used_in: usize, n_documents: usize, settings: &Settings) -> f64 {
    let extra = usize::from(settings.smooth_idf);
    // A given vocabulary may hold terms that no document uses.
    let rarity = (n_documents + extra).max(1) as f64 / (used_in + extra).max(1) as f64;
    (1.0 + rarity.ln()).powf(settings.idf_power)
}

fn distinct(given: &[String]) -> Result<Terms> {
    if given.is_empty() {
        return Err(Error::Vocabulary("it has no terms".into()));
    }
    let mut terms = Terms::default();
    match given.iter().find(|term| !terms.insert(term.as_str().into())) {
        Some(repeated) => Err(Error::Vocabulary(format!("it has {repeated:?} twice"))),
        None => Ok(terms),
    }
}

/// A vectorizer as model files hold it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    tokenizing: Tokenizing,
    weighting: Weighting,
    terms: Vec<String>,
    idf: Vec<f64>,
}

impl Serialize for Vectorizer {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let stored = Stored {
            tokenizing: self.tokenizer.settings().clone(),
            weighting: self.weighting,
            terms: self.terms.iter().map(|term| term.to_string()).collect(),
            idf: self.idf.clone(),
        };
        stored.serialize(out)
    }
}

impl TryFrom<Stored> for Vectorizer {
    type Error = Error;

    fn try_from(Stored { tokenizing, weighting, terms, idf }: Stored) -> Result<Self> {
        if idf.len() != terms.len() {
            let problem = format!("it has {} terms but {} weights", terms.len(), idf.len());
            return Err(Error::Vocabulary(problem));
        }
        // (1 + ln n)³ stays below a million for any number of documents that a machine can count.
        if let Some(weight) = idf.iter().find(|weight| !(1.0..1e6).contains(*weight)) {
            return Err(Error::Vocabulary(format!("{weight} is no inverse document frequency")));
        }
        Ok(Self {
            tokenizer: Tokenizer::new(tokenizing)?,
            weighting,
            terms: distinct(&terms)?,
            idf,
        })
    }
}

impl std::fmt::Debug for Vectorizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vectorizer").field("n_terms", &self.terms.len()).finish_non_exhaustive()
    }
}
