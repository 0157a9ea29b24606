//! Finds the parts of a text that may identify a person: contact details, long numbers and names.

use std::ops::Range;

use foldhash::HashSet;

use crate::tokenizer::is_han;
use crate::{Tokenizer, stop_words};

/// What stands in place of a part that is not shown.
pub const MASK: &str = "[…]";
/// A name or number that this many documents share is a subject, such as a product or an error code.
pub const MANY_DOCUMENTS: usize = 5;
/// The digits of the shortest phone number, and of the shortest code that has letters too.
const PHONE_DIGITS: usize = 7;
const CODE_DIGITS: usize = 5;

/// Where `text` has an email address, a handle, a link, or a number long enough to be issued to someone.
pub fn identifiers(text: &str) -> Vec<Range<usize>> {
    let is_in_address = |c: char| is_spelled(c) || "._%+-':@＠".contains(c);
    let (mut found, mut end) = (Vec::new(), 0);
    let is_clue = |c: char| c.is_numeric() || matches!(c, '@' | '＠' | '/');
    while let Some(at) = text[end..].find(is_clue).map(|offset| end + offset) {
        let floor = found.last().map_or(0, |last: &Range<usize>| last.end);
        let start = |is_part: &dyn Fn(char) -> bool| {
            floor + text[floor..at].trim_end_matches(is_part).len()
        };
        let rest = &text[at..];
        if let Some(after) = rest.strip_prefix(['@', '＠']) {
            end = text.len() - after.len();
            if after.starts_with(is_spelled) {
                let tail = &after[..after.len() - after.trim_start_matches(is_in_address).len()];
                end += tail.trim_end_matches(|c| !is_spelled(c)).len();
                found.push(start(&is_in_address)..end);
            }
        } else if rest.starts_with('/') {
            end = at + 1;
            if rest.starts_with("//") && text[floor..at].ends_with(':') {
                end = text.len() - rest.trim_start_matches(|c: char| c.is_ascii_graphic()).len();
                found.push(start(&is_in_address)..end);
            }
        } else {
            let (length, n_digits, is_code) = number(rest);
            end = at + length;
            let is_code = is_code || text[floor..at].ends_with(is_spelled);
            if n_digits >= if is_code { CODE_DIGITS } else { PHONE_DIGITS } {
                found.push(start(&|c| is_spelled(c) || "+(".contains(c))..end);
            }
        }
    }
    found
}

/// The length and the digits of the number that starts `text`, and whether it has letters among them.
fn number(text: &str) -> (usize, usize, bool) {
    let (mut length, mut n_digits, mut has_letters, mut n_separators) = (0, 0, false, 0);
    for (at, c) in text.char_indices() {
        if c.is_numeric() || (n_separators == 0 && c.is_ascii_alphabetic()) {
            n_digits += usize::from(c.is_numeric());
            has_letters |= !c.is_numeric();
            (length, n_separators) = (at + c.len_utf8(), 0);
        } else if n_separators < 2 && " \u{a0}-‐‑–./()".contains(c) {
            n_separators += 1;
        } else {
            break;
        }
    }
    (length, n_digits, has_letters)
}

/// A letter or digit of a script that puts spaces between its words.
fn is_spelled(c: char) -> bool {
    c.is_alphanumeric() && !is_han(c)
}

/// Where the words of `text` are.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_spelled)?;
        end = text.len() - text[start..].trim_start_matches(is_spelled).len();
        Some(start..end)
    })
}

/// `text` with [`MASK`] in place of `parts`, which may overlap.
pub fn masked(text: &str, mut parts: Vec<Range<usize>>) -> String {
    parts.sort_unstable_by_key(|part| part.start);
    let (mut kept, mut end) = (String::new(), 0);
    for part in parts {
        let between = &text[end..part.start.max(end)];
        if end == 0 || !between.trim().is_empty() {
            kept.extend([between, MASK]);
        }
        end = end.max(part.end);
    }
    kept + &text[end..]
}

/// Where `value` stands in `text` as whole words, in any letter case.
pub fn mentions(text: &str, value: &str) -> Vec<Range<usize>> {
    let (wanted, is_inside) = (value.to_lowercase(), |at: usize| {
        text[..at].ends_with(is_spelled) && text[at..].starts_with(is_spelled)
    });
    let places = text.char_indices().map(|(at, _)| at..at + value.len());
    places
        .filter(|place| text.get(place.clone()).is_some_and(|found| found.to_lowercase() == wanted))
        .filter(|place| !place.is_empty() && !is_inside(place.start) && !is_inside(place.end))
        .collect()
}

/// Tells names from other words by their capitals: a name is never written without one.
pub struct Names {
    ordinary: HashSet<String>,
}

impl Names {
    /// Learns which words `documents` write in lower case.
    pub fn among<S: AsRef<str>>(documents: &[S]) -> Self {
        let mut ordinary: HashSet<String> = stop_words::english().map(String::from).collect();
        for document in documents.iter().map(AsRef::as_ref) {
            // An email address spells its owner's name in lower case.
            let text = masked(document, identifiers(document));
            for word in words(&text).map(|word| &text[word]) {
                if word.starts_with(char::is_lowercase) && !ordinary.contains(word) {
                    ordinary.insert(word.to_owned());
                }
            }
        }
        Self { ordinary }
    }

    /// Whether the documents write `word` in lower case.
    pub fn is_ordinary(&self, word: &str) -> bool {
        self.ordinary.contains(word)
    }

    /// Where `text` has a name. One that is known anywhere in it is found everywhere.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let names = words(text).filter(|word| self.is_name(text, word.clone()));
        let names: HashSet<&str> = names.map(|word| &text[word]).collect();
        words(text).filter(|word| names.contains(&text[word.clone()])).collect()
    }

    fn is_name(&self, text: &str, word: Range<usize>) -> bool {
        let (before, after) = (text[..word.start].trim_end_matches(' '), &text[word.end..]);
        let word = &text[word];
        if !word.starts_with(char::is_uppercase) || word.chars().nth(1).is_none() {
            return false;
        }
        let title = before.trim_end_matches('.');
        if ["Mr", "Mrs", "Ms", "Dr"].iter().any(|known| title.ends_with(known)) {
            return true;
        }
        // Any word has a capital where it opens a sentence.
        let opens = before.is_empty() || before.ends_with(['.', '!', '?']);
        let is_signature = !before.is_empty() && after.is_empty();
        let next = after.strip_prefix([' ', '-']).unwrap_or_default();
        let precedes_name = next.starts_with(char::is_uppercase)
            && !["I ", "I'", "I’"].iter().any(|pronoun| next.starts_with(pronoun));
        (!opens || is_signature || precedes_name) && !self.is_ordinary(&word.to_lowercase())
    }
}

/// The words that a tokenizer makes of some parts of documents.
#[derive(Default)]
pub struct Words(HashSet<String>);

impl Words {
    /// Adds the words of `parts` of `document`.
    pub fn add(&mut self, tokenizer: &Tokenizer, document: &str, parts: Vec<Range<usize>>) {
        for part in parts {
            self.0.extend(tokenizer.terms(&document[part.clone()]));
            // A topic's name shows a stem as it is written.
            tokenizer.for_each_word(&document[part], |word, _| {
                self.0.extend(tokenizer.term_of(word).map(|_| word.to_owned()));
            });
        }
    }

    /// Whether a term holds one of them, whole or joined to more as in `o'neill`.
    pub fn are_in(&self, term: &str) -> bool {
        let pieces = words(term).map(|piece| &term[piece]);
        term.split(' ').chain(pieces).any(|word| self.0.contains(word))
    }
}
