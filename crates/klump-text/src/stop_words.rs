//! Words that carry grammar rather than a subject.
//!
//! The lists were written for klump and are under its licence. They hold function words only, so
//! that a topic about computers, systems or fires keeps its name.

/// English articles, pronouns, prepositions, conjunctions, auxiliaries and common adverbs.
pub fn english() -> impl Iterator<Item = &'static str> {
    include_str!("stop_words/english.txt").split_whitespace()
}

/// Chinese particles, pronouns, prepositions, conjunctions, auxiliaries and common adverbs, in
/// simplified and traditional characters.
pub fn chinese() -> impl Iterator<Item = &'static str> {
    include_str!("stop_words/chinese.txt").split_whitespace()
}

/// What every negation counts as.
pub(crate) const NEGATION: &str = "not";
/// Each comes before any other that it begins with.
pub(crate) const CHINESE_NEGATIONS: [&str; 8] =
    ["不能", "不会", "没有", "无法", "無法", "不", "没", "未"];

pub(crate) fn is_negation(word: &str) -> bool {
    ["not", "no", "never", "cannot", "without", "dont", "cant", "doesnt", "didnt", "isnt"]
        .contains(&word)
        || word.ends_with("n't")
        || CHINESE_NEGATIONS.contains(&word)
}
