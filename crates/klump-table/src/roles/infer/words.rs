//! Words and codes, which are told apart by how often they repeat.

use klump::for_caller;

use super::{Guess, sample_categories};
use crate::encoding::USUAL_LEVELS;
use crate::roles::names::{is_class, is_personal};
use crate::spelling::{counted, quoted};
use crate::variable::Reader;
use crate::{Categories, Cells, Role};

/// A column of names with no more values than this names kinds, not people.
const FEW_NAMES: usize = 20;

pub(super) fn guess(name: &str, cells: &Cells, reader: &Reader) -> Guess {
    let Categories { levels, counts, .. } = sample_categories(cells, reader);
    let filled: usize = counts.iter().sum();
    // Scripts without spaces have about two characters a word.
    let n_words = |text: &String| {
        text.split_whitespace().count() + text.chars().filter(|&c| is_unspaced(c)).count() / 2
    };
    let are_sentences = levels.iter().map(n_words).sum::<usize>() >= 4 * levels.len().max(1);
    let rarely_repeat =
        levels.len() * 2 > filled && (levels.len() > 10 || (levels.len() == filled && filled > 2));
    if are_sentences && (rarely_repeat || levels.len() > USUAL_LEVELS) {
        Guess::new(Role::Text, "free text")
    } else if rarely_repeat {
        Guess::new(Role::Id, "nearly every value is different")
    } else if counts.iter().take(USUAL_LEVELS).sum::<usize>() * 2 < filled {
        Guess::new(
            Role::Id,
            format!("at least {}, none of them common", counted(levels.len(), "different value")),
        )
    } else if levels.len() > FEW_NAMES && is_personal(name) {
        Guess::new(Role::Id, "names")
    } else if is_class(name) {
        Guess::new(
            Role::Category,
            for_caller("repeated labels (if they are known classes, say `truth`)"),
        )
    } else {
        Guess::new(Role::Category, "repeated labels")
    }
}

/// Whether a character is of a script that puts no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Codes are categories if there are few of them, and otherwise ids.
pub(super) fn codes(cells: &Cells, reader: &Reader, reason: &str) -> Guess {
    let sample = sample_categories(cells, reader);
    let repeats = sample.levels.len() * 2 <= sample.counts.iter().sum()
        && sample.levels.len() <= USUAL_LEVELS;
    Guess::new(if repeats { Role::Category } else { Role::Id }, reason)
}

/// Amounts such as `$1.3M` and durations such as `12:05` rarely repeat, but are no ids.
pub(super) fn ignore_if_amounts(guess: Guess, words: &[&str]) -> Guess {
    let is_amount = |word: &&&str| {
        let digits = word
            .trim_start_matches(['-', '$', '€', '£', '¥'])
            .trim_end_matches(['k', 'K', 'm', 'M', 'b', 'B', 'n', ' ']);
        !digits.is_empty()
            && digits.chars().all(|c| c.is_ascii_digit() || ".,:".contains(c))
            && digits.matches('.').count() <= 1
    };
    let amounts: Vec<_> = words.iter().filter(is_amount).collect();
    if guess.role != Role::Id || amounts.len() * 2 <= words.len() {
        return guess;
    }
    let reason = format!("amounts in a spelling that is not read, such as {}", quoted(amounts[0]));
    Guess::new(Role::Ignored, reason).uncertain("to use it, write them as plain numbers")
}
