//! Texts as vectors that lose no word. The tokenizer for topics drops links, digits and signs, any of
//! which may be all that tells two texts apart.

use std::collections::HashMap;

use klump::Run;
use klump_table::Column;
use klump_text::Matrix;

use crate::Result;

const OPENING: &[char] = &['"', '\'', '(', '“', '‘', '«'];
const CLOSING: &[char] = &['.', ',', ';', ':', '!', '?', '"', '\'', ')', '”', '’', '»'];
/// Stands before the first word and after the last.
const EDGE: usize = usize::MAX;

/// The TF-IDF of each text's words and pairs of words, whatever their case and the punctuation around
/// them. The pairs make order count.
pub(super) fn vectors(column: &Column, n_rows: usize, run: &Run) -> Result<Matrix> {
    let (mut vocabulary, mut terms) = (HashMap::<String, usize>::new(), HashMap::new());
    let (mut matrix, mut n_users) = (Matrix::empty(0), Vec::<usize>::new());
    for row in 0..n_rows {
        run.check()?;
        let (text, mut sequence) = (column.text(row).to_lowercase(), vec![EDGE]);
        sequence.extend(words(&text).map(|word| {
            let next = vocabulary.len();
            let known = vocabulary.get(word).copied();
            known.unwrap_or_else(|| *vocabulary.entry(word.to_owned()).or_insert(next))
        }));
        sequence.extend((sequence.len() > 1).then_some(EDGE));
        let singles = sequence.iter().filter(|&&word| word != EDGE).map(|&word| (word, word, 1));
        let pairs = sequence.windows(2).map(|pair| (pair[0], pair[1], 2_u8));
        let mut used = Vec::from_iter(singles.chain(pairs).map(|term| {
            let next = terms.len();
            *terms.entry(term).or_insert(next)
        }));
        used.sort_unstable();
        n_users.resize(terms.len(), 0);
        matrix.push(used.chunk_by(|a, b| a == b).map(|same| {
            n_users[same[0]] += 1;
            (same[0], same.len() as f64)
        }));
    }
    matrix.n_cols = terms.len();
    for (&term, value) in matrix.indices.iter().zip(&mut matrix.values) {
        // Even a word that every text has weighs something.
        *value *= (1.0 + n_rows as f64 / n_users[term as usize] as f64).ln();
    }
    Ok(matrix)
}

/// In a script without spaces, each character is a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || "，。、；：！？".contains(c));
    let pieces = pieces.flat_map(|piece| piece.split_inclusive(klump_table::is_unspaced));
    let bare = pieces.map(|piece| {
        let word = piece.trim_start_matches(OPENING).trim_end_matches(CLOSING);
        if word.is_empty() { piece } else { word }
    });
    bare.filter(|word| !word.is_empty())
}
