//! Splits a document into terms: jieba for Chinese, Unicode word boundaries for the rest.

use std::borrow::Cow;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use jieba_rs::Jieba;
use unicode_segmentation::UnicodeSegmentation;

use crate::clean::{fold, without_markup};
use crate::stop_words::{NEGATION, is_negation};
use crate::{Error, Result, Tokenizing};

/// Ends a term that is one character out of Chinese words rather than a word.
pub(crate) const CHARACTER_MARK: char = '*';
/// Ends a minor term: a function word, or a pair of words.
pub(crate) const MINOR_MARK: char = '~';

/// Splits documents into terms. Chinese and other scripts may share a document.
pub struct Tokenizer {
    settings: Tokenizing,
    stop_words: HashSet<String>,
    function_words: HashSet<String>,
    stemmer: Option<rust_stemmers::Stemmer>,
    /// The user's all-Chinese words, which jieba weighs against other ways to split a sentence.
    chinese_words: Vec<String>,
    /// The user's other words and phrases, which are kept wherever they stand.
    phrases: Option<AhoCorasick>,
    /// Made when the first Chinese character is met.
    jieba: OnceLock<Jieba>,
}

impl Tokenizer {
    /// Checks the settings and prepares their word lists.
    pub fn new(settings: Tokenizing) -> Result<Self> {
        settings.check()?;
        let folded = |words: &[String]| -> Vec<String> {
            let words = words.iter().map(|word| fold(word, settings.lowercase).trim().to_owned());
            words.filter(|word| !word.is_empty()).collect()
        };
        let (chinese_words, phrases): (Vec<_>, Vec<_>) =
            folded(&settings.user_words).into_iter().partition(|word| word.chars().all(is_han));
        let phrases = (!phrases.is_empty())
            .then(|| AhoCorasick::new(phrases))
            .transpose()
            .map_err(|error| Error::Setting { name: "user_words", problem: error.to_string() })?;
        Ok(Self {
            stop_words: folded(&settings.stop_words).into_iter().collect(),
            function_words: folded(&settings.function_words).into_iter().collect(),
            stemmer: settings.stemmer.map(rust_stemmers::Stemmer::create),
            chinese_words,
            phrases,
            jieba: OnceLock::new(),
            settings,
        })
    }

    /// The settings this tokenizer was made from.
    pub fn settings(&self) -> &Tokenizing {
        &self.settings
    }

    /// The terms of one document, with repeats.
    pub fn terms(&self, document: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.for_each_term(document, |term| terms.push(term.to_owned()));
        terms
    }

    pub(crate) fn for_each_term(&self, document: &str, mut emit: impl FnMut(&str)) {
        let text = fold(&without_markup(document), self.settings.lowercase);
        let (least, most) = self.settings.ngram_range;
        let mut words = Vec::new();
        let (mut term, mut previous) = (String::new(), None);
        self.split(&text, &mut |word| {
            let is_minor = self.function_words.contains(word);
            let stem = match is_minor {
                true => Some(if is_negation(word) { NEGATION } else { word }.into()),
                false => self.term_of(word),
            };
            let Some(stem) = stem else { return };
            let mut emit_minor = |parts: &[&str]| {
                term.clear();
                term.extend(parts.iter().copied());
                term.push(MINOR_MARK);
                emit(&term);
            };
            if self.settings.pairs
                && let Some(previous) = previous.replace(stem.clone())
            {
                emit_minor(&[&previous, " ", &stem]);
            }
            if is_minor {
                return emit_minor(&[&stem]);
            }
            if least == 1 {
                emit(&stem);
            }
            if most > 1 {
                words.push(stem);
            }
            if self.settings.characters && !word.is_ascii() {
                for character in word.chars().filter(|&c| is_han(c)) {
                    term.clear();
                    term.extend([character, CHARACTER_MARK]);
                    emit(&term);
                }
            }
        });
        for length in least.max(2)..=most {
            words.windows(length).for_each(|gram| emit(&gram.join(" ")));
        }
    }

    /// The term that a word counts as, unless it is a stop word.
    pub(crate) fn term_of<'w>(&self, word: &'w str) -> Option<Cow<'w, str>> {
        (!self.stop_words.contains(word)).then(|| self.stem(word))
    }

    /// The stem of a word, or without a stemmer the word.
    pub fn stem<'w>(&self, word: &'w str) -> Cow<'w, str> {
        self.stemmer.as_ref().map_or(Cow::Borrowed(word), |it| it.stem(word))
    }

    /// Whether a term is a function word or a pair, which only support a document's other terms.
    pub(crate) fn is_minor(&self, term: &str) -> bool {
        (self.settings.pairs || !self.function_words.is_empty()) && term.ends_with(MINOR_MARK)
    }

    /// Visits every word as it is written, and says whether it is the first or follows punctuation.
    pub(crate) fn for_each_word(&self, document: &str, mut visit: impl FnMut(&str, bool)) {
        let (text, mut end) = (fold(&without_markup(document), self.settings.lowercase), 0);
        self.split(&text, &mut |word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            let parts = |c: char| !c.is_alphabetic() && !" -'".contains(c);
            visit(word, end == 0 || text[end..start].contains(parts));
            end = start + word.len();
        });
    }

    /// Whether a document has any word, be it a stop word.
    pub(crate) fn has_words(&self, document: &str) -> bool {
        let mut found = false;
        self.split(&fold(&without_markup(document), false), &mut |_| found = true);
        found
    }

    fn split<'t>(&self, text: &'t str, emit: &mut impl FnMut(&'t str)) {
        let mut end = 0;
        for phrase in self.phrases_in(text) {
            if phrase.start >= end {
                self.split_scripts(&text[end..phrase.start], emit);
                end = phrase.end;
                emit(&text[phrase]);
            }
        }
        self.split_scripts(&text[end..], emit);
    }

    /// Where the user's phrases stand as whole words, leftmost and then longest first.
    fn phrases_in(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let Some(phrases) = &self.phrases else { return Vec::new() };
        let is_letter = |c: char| c.is_alphanumeric() && !is_han(c);
        let in_word = |at| text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter);
        let mut found: Vec<_> = (phrases.find_overlapping_iter(text).map(|found| found.range()))
            .filter(|range| !in_word(range.start) && !in_word(range.end))
            .collect();
        found.sort_unstable_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        found
    }

    fn split_scripts<'t>(&self, text: &'t str, emit: &mut impl FnMut(&'t str)) {
        for mut rest in text.split_ascii_whitespace() {
            if rest.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                emit_spelled(rest, emit);
                continue;
            }
            while !rest.is_empty() {
                let (other, tail) = rest.split_at(rest.find(is_han).unwrap_or(rest.len()));
                other.unicode_words().for_each(|word| emit_spelled(word, emit));
                let (chinese, tail) =
                    tail.split_at(tail.find(|c| !is_han(c)).unwrap_or(tail.len()));
                if !chinese.is_empty() {
                    self.jieba().cut(chinese, true).iter().for_each(|token| emit(token.word));
                }
                rest = tail;
            }
        }
    }

    fn jieba(&self) -> &Jieba {
        self.jieba.get_or_init(|| {
            let mut jieba = Jieba::new();
            for word in &self.chinese_words {
                jieba.add_word(word, None, None);
            }
            jieba
        })
    }
}

/// Drops a possessive ending, and a lone ASCII letter or digit.
fn emit_spelled<'t>(word: &'t str, emit: &mut impl FnMut(&'t str)) {
    let word = word.strip_suffix("'s").unwrap_or(word);
    if word.len() > 1 {
        emit(word);
    }
}

pub(crate) fn is_han(c: char) -> bool {
    matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{3400}'..='\u{4DBF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_does_not_load_the_chinese_dictionary() {
        let settings = Tokenizing { user_words: vec!["云原生".into()], ..Tokenizing::default() };
        let tokenizer = Tokenizer::new(settings).unwrap();
        tokenizer.terms("Plain English, café and £5.");
        assert!(tokenizer.jieba.get().is_none());
        tokenizer.terms("中文");
        assert!(tokenizer.jieba.get().is_some());
    }
}
