//! Turns a topic's terms into a name that reads as its documents do.
//!
//! Each term is looked up in some of the documents. It takes in the negation, the particle and the
//! words that usually stand beside it, and is spelled as they most often spell it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

use crate::stop_words::{self, NEGATION, is_negation};
use crate::tokenizer::is_han;
use crate::topics::is_readable;
use crate::{Topic, Vectorizer};

/// A phrase accounts for at least this share of the uses of its term.
const LEAST_SHARE: f64 = 0.4;
/// Words that always stand between the same others are one repeated sentence, and no phrase.
const LEAST_CONTEXTS: usize = 3;
/// Without its negation, particle and fillers.
const MOST_WORDS: usize = 3;
/// These change the sense of the verb before them.
const PARTICLES: [&str; 5] = ["up", "down", "out", "off", "through"];
/// A negation reaches over these, as in "has not yet been sent".
const AUXILIARIES: [&str; 6] = ["be", "been", "being", "yet", "even", "ever"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Term,
    Negation,
    Particle,
    /// Any other built-in stop word.
    Filler,
    /// Punctuation, or a word that the vocabulary lacks.
    Break,
}

struct Word {
    kind: Kind,
    spelling: String,
    /// What all its forms share.
    key: String,
    document: usize,
}

impl Word {
    fn is_auxiliary(&self) -> bool {
        AUXILIARIES.contains(&&*self.spelling)
    }
}

/// The places of the first and the last word of one use of a phrase.
type Span = (usize, usize);

/// The words of some documents, end to end, with a break before and after each.
struct Passage(Vec<Word>);

impl Topic {
    /// At most `limit` words and phrases, of which no two share a word other than a negation or a
    /// particle. `documents` are some of the topic's own. `may_show` is asked about each word or
    /// phrase, with the number of documents that are known to use it.
    pub fn name(
        &self,
        vectorizer: &Vectorizer,
        documents: &[&str],
        limit: usize,
        may_show: impl Fn(&str, usize) -> bool,
    ) -> Vec<String> {
        let passage = Passage::new(vectorizer, documents);
        let (mut name, mut said) = (Vec::new(), Said::default());
        for (term, &n_documents) in self.terms.iter().zip(&self.n_documents) {
            if name.len() == limit {
                break;
            }
            let uses = passage.uses_of(term);
            if uses.is_empty() && term.strip_suffix('s').is_some_and(|it| PARTICLES.contains(&it)) {
                continue;
            }
            let mut forms = Vec::from_iter(
                passage.phrases(uses, &said).iter().filter_map(|uses| passage.spelled(uses)),
            );
            // A term that is no stem stands for itself, and all its documents have been counted.
            if vectorizer.tokenizer().settings().stemmer.is_none() {
                forms.retain(|(form, _)| form != term);
                forms.insert(0, (term.clone(), n_documents));
            }
            let is_fit = |(form, n_users): &(String, usize)| {
                !is_chatter(form) && !said.has_any_of(form) && may_show(form, *n_users)
            };
            if let Some((form, _)) = forms.into_iter().rfind(is_fit) {
                said.add(&form);
                name.push(form);
            }
        }
        name
    }
}

impl Passage {
    fn new(vectorizer: &Vectorizer, documents: &[&str]) -> Self {
        let (tokenizer, mut words) = (vectorizer.tokenizer(), Vec::new());
        let gap = || Word { kind: Kind::Break, spelling: "".into(), key: "".into(), document: 0 };
        for (document, text) in documents.iter().enumerate() {
            tokenizer.for_each_word(text, |word, opens_clause| {
                let stem = || tokenizer.term_of(word).filter(|stem| vectorizer.has_term(stem));
                // Elsewhere "in" is a preposition.
                let follows_entry = words.last().is_some_and(|last: &Word| {
                    ["log", "logged", "logging", "sign", "signed", "signing"]
                        .contains(&&*last.spelling)
                });
                let (kind, key) = if is_negation(word) {
                    (Kind::Negation, NEGATION.into())
                } else if PARTICLES.contains(&word) || (word == "in" && follows_entry) {
                    (Kind::Particle, word.into())
                } else if let Some(stem) = stem().filter(|_| is_readable(word)) {
                    (Kind::Term, stem.into_owned())
                } else if is_filler(word) {
                    (Kind::Filler, word.into())
                } else {
                    (Kind::Break, String::new())
                };
                let is_contracted = kind == Kind::Negation && word.ends_with('t');
                let spelling = if is_contracted { NEGATION } else { word }.into();
                words.extend(opens_clause.then(gap));
                words.push(Word { kind, spelling, key, document });
            });
        }
        words.push(gap());
        // Beside "top up", the second word of "top ups" is that particle too.
        let pairs = words.windows(2).filter(|pair| pair[1].kind == Kind::Particle);
        let plural = |pair: &[Word]| (pair[0].key.clone(), format!("{}s", pair[1].key));
        let plurals =
            HashSet::from_iter(pairs.filter(|pair| pair[0].kind == Kind::Term).map(plural));
        for at in (1..words.len()).filter(|_| !plurals.is_empty()) {
            if plurals.contains(&(words[at - 1].key.clone(), words[at].spelling.clone())) {
                let word = &mut words[at];
                word.spelling.pop();
                (word.kind, word.key) = (Kind::Particle, word.spelling.clone());
            }
        }
        Self(words)
    }

    fn uses_of(&self, term: &str) -> Vec<Span> {
        let keys = Vec::from_iter(term.split(' '));
        let is_term = |words: &[Word]| {
            words.iter().zip(&keys).all(|(word, key)| word.kind == Kind::Term && word.key == *key)
        };
        let runs = self.0.windows(keys.len()).enumerate().filter(|(_, words)| is_term(words));
        let runs = runs.map(|(first, _)| (first, first + keys.len() - 1));
        // The user's own phrase is a single word here.
        let whole = (0..self.0.len()).filter(|&at| keys.len() > 1 && self.0[at].key == term);
        runs.chain(whole.map(|at| (at, at))).collect()
    }

    /// The uses of a term, and then those of ever longer phrases around it.
    fn phrases(&self, uses: Vec<Span>, said: &Said) -> Vec<Vec<Span>> {
        let least = ((LEAST_SHARE * uses.len() as f64).ceil() as usize).max(2);
        let (mut phrases, mut is_closed) = (vec![uses], false);
        loop {
            let mut longer = BTreeMap::<_, Vec<Span>>::new();
            for &(first, last) in &phrases[phrases.len() - 1] {
                let before = self.before(first).map(|at| (at, (at, last)));
                let after = self.after(last).map(|at| (at, (first, self.with_particle(at))));
                for (at, span) in before.into_iter().chain(after) {
                    let Word { kind, key, .. } = &self.0[at];
                    longer.entry((*kind, key, at < first)).or_default().push(span);
                }
            }
            let is_open = !is_closed && phrases.len() < MOST_WORDS;
            longer.retain(|&(kind, key, _), uses| {
                let is_phrase = || is_open && !said.has_any_of(key) && self.is_phrase(uses);
                uses.len() >= least && (kind != Kind::Term || is_phrase())
            });
            // Grammar comes first, since the term says something else without it.
            let best = longer.into_iter().max_by_key(|(by, uses)| (by.0 != Kind::Term, uses.len()));
            let Some(((kind, ..), uses)) = best else { return phrases };
            is_closed |= kind != Kind::Term;
            phrases.push(uses);
        }
    }

    /// The negation or the term that leads up to the term at `first`.
    fn before(&self, first: usize) -> Option<usize> {
        let words = &self.0[..first];
        let other = words.iter().rposition(|word| !word.is_auxiliary())?;
        let near = first - 1 - usize::from(words[first - 1].kind == Kind::Filler);
        let found = [(other, Kind::Negation), (near, Kind::Term)];
        let found = found.into_iter().find(|&(at, kind)| words[at].kind == kind);
        found.map(|(at, _)| at).filter(|_| self.0[first].kind == Kind::Term)
    }

    /// The particle or the term that follows the term at `last`.
    fn after(&self, last: usize) -> Option<usize> {
        let near = last + 1 + usize::from(self.0[last + 1].kind == Kind::Filler);
        let follows = matches!(self.0[near].kind, Kind::Term | Kind::Particle);
        (follows && self.0[last].kind == Kind::Term).then_some(near)
    }

    fn with_particle(&self, at: usize) -> usize {
        at + usize::from(self.0[at].kind == Kind::Term && self.0[at + 1].kind == Kind::Particle)
    }

    fn is_phrase(&self, uses: &[Span]) -> bool {
        let context = |&(first, last): &Span| (&self.0[first - 1].key, &self.0[last + 1].key);
        let words = &self.0[uses[0].0..=uses[0].1];
        let terms = Vec::from_iter(words.iter().filter(|word| word.kind == Kind::Term));
        // A Chinese word is about as long as a phrase already.
        terms.iter().all(|word| !word.key.starts_with(is_han) && !is_chatter(&word.spelling))
            && HashSet::from_iter(terms.iter().map(|word| &word.key)).len() == terms.len()
            && HashSet::from_iter(uses.iter().map(context)).len() >= LEAST_CONTEXTS
    }

    /// The spelling that most documents use, and their number.
    fn spelled(&self, uses: &[Span]) -> Option<(String, usize)> {
        let mut users = BTreeMap::<String, BTreeSet<usize>>::new();
        for &(first, last) in uses {
            let is_idle = |word: &&Word| word.kind == Kind::Filler && word.is_auxiliary();
            let words = self.0[first..=last].iter().filter(|word| !is_idle(word));
            let words = Vec::from_iter(words.map(|word| &*word.spelling));
            let space = if words.iter().all(|word| word.starts_with(is_han)) { "" } else { " " };
            users.entry(words.join(space)).or_default().insert(self.0[first].document);
        }
        let counted = users.into_iter().map(|(spelling, users)| (spelling, users.len()));
        counted.min_by_key(|(spelling, n_users)| (Reverse(*n_users), spelling.len()))
    }
}

/// Whether a word is one of those in which any request is wrapped.
fn is_chatter(word: &str) -> bool {
    let words = "please thanks thank hi hello dear guys ok okay need needs needed want wants wanted \
        like know tell think thought try tried trying able possible go goes going gone went make made";
    words.split(' ').chain(stop_words::CHINESE_NEGATIONS).any(|known| known == word)
}

fn is_filler(word: &str) -> bool {
    static FILLERS: LazyLock<HashSet<&str>> = LazyLock::new(|| stop_words::english().collect());
    FILLERS.contains(word)
}

/// The stems of the words that a name has so far.
#[derive(Default)]
struct Said(Vec<String>);

impl Said {
    fn add(&mut self, phrase: &str) {
        self.0.extend(stems(phrase));
    }

    fn has_any_of(&self, phrase: &str) -> bool {
        /// The stemmer leaves "verify" and "verification" apart, by an ending of up to this length.
        const ENDING: usize = 2;
        /// Shorter stems begin too many other words.
        const LEAST_STEM: usize = 5;
        let extends = |long: &str, short: &str| {
            let ending = long.strip_prefix(short).filter(|_| short.is_ascii());
            ending.is_some_and(|ending| short.len() >= LEAST_STEM && ending.len() <= ENDING)
        };
        stems(phrase).any(|new| {
            self.0.iter().any(|old| *old == new || extends(old, &new) || extends(&new, old))
        })
    }
}

/// Those of a phrase's own words, and that of the whole, since "top up" is also written "topup".
fn stems(phrase: &str) -> impl Iterator<Item = String> {
    let stem = |word: &str| Stemmer::create(Algorithm::English).stem(word).into_owned();
    let bare = stop_words::CHINESE_NEGATIONS.iter().find_map(|word| phrase.strip_prefix(word));
    let words = phrase.split(' ').filter(|word| !is_filler(word)).chain(bare);
    let whole = stem(&phrase.trim_start_matches("not ").replace(' ', ""));
    words.filter(|word| !word.is_empty()).map(stem).chain([whole])
}
