//! How people spell numbers, dates, names and "nothing", and how their text is shown safely.

pub(crate) mod date;
pub(crate) mod number;
pub(crate) mod percent;
mod zone;

use std::borrow::Cow;

pub use date::date_of;
use unicode_normalization::UnicodeNormalization;

/// Spellings of "no value" in any column. `NA` and `None` are not here: they are a region and a plan.
pub(crate) const NO_VALUE: [&str; 8] = ["?", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"];
/// What a spreadsheet shows for a formula that failed.
pub(crate) const FORMULA_ERRORS: [&str; 8] =
    ["#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"];
/// Further spellings of "no value" among numbers. Statistical offices write `:`, `..` or `...`.
pub(crate) const NO_NUMBER: [&str; 18] = [
    "na", "n.a.", "none", "nil", "-nan", "missing", "unknown", "-", "--", "---", "–", "—", ".",
    "??", ":", "..", "...", "…",
];
/// These spell "no value" too, but are also names of people and places.
pub(crate) const NAMES: [&str; 2] = ["Nan", "Nat"];
/// The ways to say no, and yes.
pub(crate) const TRUTHS: [[&str; 5]; 2] =
    [["0", "false", "f", "no", "n"], ["1", "true", "t", "yes", "y"]];

pub(crate) fn means_no_value(text: &str) -> bool {
    !NAMES.contains(&text) && NO_VALUE.iter().any(|marker| marker.eq_ignore_ascii_case(text))
        || FORMULA_ERRORS.contains(&text)
}

pub(crate) fn means_no_number(text: &str) -> bool {
    // A letter after the colon says why, as `: c` does for confidential.
    matches!(text.as_bytes(), [b':', b' ', b'a'..=b'z'])
        || FORMULA_ERRORS.contains(&text)
        || NO_VALUE.iter().chain(&NO_NUMBER).any(|marker| marker.eq_ignore_ascii_case(text))
}

/// What all spellings of one category share: letter case, spacing, Unicode form and a final full stop are gone.
pub fn category_key(text: &str) -> String {
    if let Some(number) = number::plain(text) {
        return crate::Cell::Number(number).text().into_owned();
    }
    let folded: String = text.nfkc().flat_map(char::to_lowercase).collect();
    let words =
        folded.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut key = words.collect::<Vec<_>>().join(" ");
    if key.len() > 1 && key.ends_with('.') {
        key.pop();
    }
    key
}

/// Whether a [`category_key`] is a way to say yes, or no.
pub fn truth(key: &str) -> Option<bool> {
    TRUTHS.iter().position(|words| words.contains(&key)).map(|side| side == 1)
}

/// The key of each of `levels`. If the `known` levels are spellings of yes and no, each of those two has one key.
pub(crate) fn level_keys(levels: &[impl AsRef<str>], known: &[impl AsRef<str>]) -> Vec<String> {
    let known = known
        .iter()
        .map(|level| Some(category_key(level.as_ref())).filter(|key| truth(key).is_some()));
    let known: Vec<String> = known.collect::<Option<_>>().unwrap_or_default();
    let has_both = |keys: [&str; 2]| keys.iter().all(|key| known.iter().any(|known| known == key));
    // Beside each other, F and N, or T and Y, are initials of other things.
    let is_flag =
        [true, false].iter().all(|&side| known.iter().any(|key| truth(key) == Some(side)))
            && !has_both(["f", "n"])
            && !has_both(["t", "y"]);
    let key = |level: &str| {
        let key = category_key(level);
        truth(&key).filter(|_| is_flag).map_or(key, |truth| u8::from(truth).to_string())
    };
    levels.iter().map(|level| key(level.as_ref())).collect()
}

/// What all spellings of one column name share.
pub(crate) fn name_key(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).filter(|&c| !c.is_whitespace() && c != '_').collect()
}

/// `text` with control characters and direction overrides escaped, so that a terminal only shows it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// The first `max_chars` characters of `text`, with an ellipsis if there were more.
pub fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    text.char_indices()
        .nth(max_chars)
        .map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// A user's text, of bounded length and unable to act on a terminal or reverse what follows it.
pub fn shown(text: &str, max_chars: usize) -> String {
    printable(&shortened(text, max_chars)).into_owned()
}

/// A user's text as it stands in a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shown(text, 60))
}

/// All of a user's text, quoted so that a shell and Python both read it back as it is. `None` if no
/// quotes do that, or it is too long for a message.
pub(crate) fn pasteable(text: &str) -> Option<String> {
    if shown(text, 300) != text || text.contains('\\') {
        None
    } else if !text.contains(['"', '$', '`', '!']) {
        Some(format!("\"{text}\""))
    } else {
        (!text.contains('\'')).then(|| format!("'{text}'"))
    }
}

/// A count with its noun, such as `1 row` or `12,000 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", figure(count), if count == 1 { "" } else { "s" })
}

/// A count alone, such as `12,000`.
pub fn figure(count: usize) -> String {
    grouped(&count.to_string())
}

/// Digits with commas between the thousands.
pub fn grouped(digits: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A number for people to read: four significant digits, or every digit before the point.
pub fn rounded(value: f64) -> String {
    let size = value.abs();
    if size != 0.0 && !(1e-4..1e15).contains(&size) {
        return format!("{value:.3e}");
    }
    let decimals = if size == 0.0 { 0 } else { (3 - size.log10().floor() as i32).max(0) as usize };
    let text = format!("{size:.decimals$}");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let fraction = fraction.trim_end_matches('0');
    let (sign, point) =
        (if value < 0.0 { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    format!("{sign}{}{point}{fraction}", grouped(whole))
}

/// A written number with its currency or unit, such as `-$5` or `12 kg`.
pub fn with_unit(number: &str, unit: &str) -> String {
    match unit {
        "" | "%" => format!("{number}{unit}"),
        _ if unit.ends_with(['$', '£', '¥', '₹']) => match number.strip_prefix('-') {
            Some(size) => format!("-{unit}{size}"),
            None => format!("{unit}{number}"),
        },
        _ => format!("{number} {unit}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_category_share_a_key() {
        for spelling in ["north east", "North  East", "NORTH\u{a0}EAST.", "Ｎorth east\0"] {
            assert_eq!(category_key(spelling), "north east");
        }
        assert_eq!(category_key("Cafe\u{301}"), category_key("café"));
        assert_eq!(category_key("2.0"), "2");
        assert_eq!(category_key("02"), "02");
    }

    #[test]
    fn only_spellings_of_yes_and_no_are_merged() {
        let keys = |levels: &[&str]| level_keys(levels, levels).join(" ");
        assert_eq!(keys(&["Yes", "y", "1", "FALSE", "no"]), "1 1 1 0 0");
        assert_eq!(keys(&["yes", "y", "no", "maybe"]), "yes y no maybe");
        assert_eq!(keys(&["T", "F", "N"]), "t f n");
        assert_eq!(keys(&["F", "0"]), "f 0");
    }

    #[test]
    fn terminal_codes_are_escaped() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}"), "a\\u{1b}[2J\\nb\\u{202e}");
    }

    #[test]
    fn numbers_are_rounded_for_reading() {
        let shown = [0.0, -1234567.89, 12.3456, 0.00123456, 999.99, 2.5, 1e-9].map(rounded);
        assert_eq!(shown, ["0", "-1,234,568", "12.35", "0.001235", "1,000", "2.5", "1.000e-9"]);
    }
}
