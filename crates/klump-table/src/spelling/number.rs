//! Numbers as programs write them (`-1.5e3`) and as people do (`($1,234.50)`, `1 234,5 kg`).

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1,234.5`
    #[serde(alias = ".")]
    Point,
    /// `1.234,5`
    #[serde(alias = ",")]
    Comma,
}

/// The digits of an integer that an `f64` always holds exactly.
const EXACT_DIGITS: usize = 15;

/// The plain number that `bytes` start with, and its length.
///
/// A number is plain if nothing is lost by keeping only its value. What might be a code is not: `007`, `12E3`,
/// `+4412`, and integers too long for an `f64`.
#[inline(always)]
pub(crate) fn plain_prefix(bytes: &[u8]) -> Option<(f64, usize)> {
    bytes.first_chunk().and_then(short_prefix).or_else(|| any_prefix(bytes))
}

/// The value and count of the digits that start eight bytes, with no branch to mispredict.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word =
        u64::from_le_bytes(*bytes.first_chunk().expect("the window has room")) ^ (0x30 * EACH);
    // A digit is now 0 to 9, and adding 0x76 to anything larger sets its top bit.
    let count = ((word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH)).trailing_zeros() / 8;
    let digits = word.unbounded_shl(64 - 8 * count);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours & 0xffff) * 10_000 + (fours >> 32), count as usize)
}

/// The usual number, of up to seven digits on either side of the point. Its digits and their power of ten are
/// both exact in an `f64`, so their quotient is rounded correctly.
///
/// A number of four decimals takes 9.5 ns here and 16.9 ns through `fast_float2`, which reads all others.
#[inline(always)]
fn short_prefix(window: &[u8; 24]) -> Option<(f64, usize)> {
    const POWERS: [u32; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
    let sign = usize::from(window[0] == b'-');
    let (mut digits, n_whole) = leading_digits(&window[sign..]);
    if !(1..8).contains(&n_whole) | ((n_whole > 1) & (window[sign] == b'0')) {
        return None;
    }
    let (mut len, mut power) = (sign + n_whole, 1);
    if window[len] == b'.' {
        let (fraction, n_decimals) = leading_digits(&window[len + 1..]);
        power = *POWERS.get(n_decimals)?;
        digits = digits * u64::from(power) + fraction;
        len += 1 + n_decimals;
    }
    let size = digits as i64 as f64 / f64::from(power);
    (!matches!(window[len], b'e' | b'E'))
        .then_some((f64::from_bits(size.to_bits() | (sign as u64) << 63), len))
}

fn any_prefix(bytes: &[u8]) -> Option<(f64, usize)> {
    let sign = usize::from(*bytes.first()? == b'-');
    let digits = bytes[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits == 0 || (digits > 1 && bytes[sign] == b'0') {
        return None;
    }
    let has_fraction = bytes.get(sign + digits) == Some(&b'.');
    let (value, len) = fast_float2::parse_partial::<f64, _>(bytes).ok()?;
    (value.is_finite() && (has_fraction || (len == sign + digits && digits <= EXACT_DIGITS)))
        .then_some((value, len))
}

/// The value of `text`, if all of it is a plain number.
pub(crate) fn plain(text: &str) -> Option<f64> {
    plain_prefix(text.as_bytes()).filter(|&(_, len)| len == text.len()).map(|(value, _)| value)
}

/// Whether a plain number such as `1.234` would be a whole number under a decimal comma.
pub(crate) fn point_may_group(number: &[u8]) -> bool {
    matches!(
        number.strip_prefix(b"-").unwrap_or(number),
        [b'1'..=b'9', .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] if number.len() <= 8
    )
}

/// A number as somebody wrote it, under both decimal marks. At least one reading exists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Written {
    pub with_point: Option<f64>,
    pub with_comma: Option<f64>,
    /// A currency or unit beside the digits, or nothing.
    pub unit: String,
}

impl Written {
    pub fn parse(text: &str) -> Option<Self> {
        let text: Cow<str> = if text.is_ascii() { text.into() } else { normalised(text).into() };
        let (text, bracketed) = match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'))
        {
            Some(inner) => (inner, true),
            None => (&*text, false),
        };
        let mut start = text.find(|c: char| c.is_ascii_digit())?;
        start -= usize::from(text[..start].ends_with(['.', ',']));
        let mut end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
        end += usize::from(&text[end..] == ".");
        let (before, digits, after) = (&text[..start], &text[start..end], text[end..].trim());

        let is_sign_or_space = |c: char| matches!(c, '-' | '+' | ' ');
        let minus_signs =
            before.matches('-').count() + usize::from(after == "-") + usize::from(bracketed);
        let unit =
            match (before.trim_matches(is_sign_or_space), if after == "-" { "" } else { after }) {
                ("", after) if is_unit(after) => after,
                (before, "") if is_currency(before) => before,
                _ => return None,
            };
        let sign = [1.0, -1.0].get(minus_signs)?;
        let read = |decimal, group| read_digits(digits, decimal, group).map(|value| sign * value);
        let (with_point, with_comma) = (read(b'.', b','), read(b',', b'.'));
        with_point.or(with_comma).map(|_| Self { with_point, with_comma, unit: unit.to_owned() })
    }

    pub fn value(&self, decimal: Decimal) -> Option<f64> {
        match decimal {
            Decimal::Point => self.with_point,
            Decimal::Comma => self.with_comma,
        }
    }

    /// The reading that takes an ambiguous mark as decimal, for where only the rough size matters.
    pub fn modest(&self) -> f64 {
        let readings = self.with_point.into_iter().chain(self.with_comma);
        readings.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::NAN)
    }

    /// The only decimal mark under which this is a number.
    pub fn proves(&self) -> Option<Decimal> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        }
    }

    pub fn is_ambiguous(&self) -> bool {
        self.proves().is_none() && self.with_point != self.with_comma
    }
}

/// Folds full-width digits and no-break spaces, but keeps `m²` from becoming `m2`.
fn normalised(text: &str) -> String {
    let fold = |c: char| match c {
        '−' | '–' => '-',
        '’' => '\'',
        '\u{ff01}'..='\u{ff5e}' => c.nfkc().next().unwrap_or(c),
        c if c.is_whitespace() => ' ',
        c => c,
    };
    text.chars().map(fold).collect()
}

pub(crate) fn is_currency(unit: &str) -> bool {
    const CODES: [&str; 12] =
        ["USD", "EUR", "GBP", "CHF", "JPY", "CNY", "RMB", "INR", "CAD", "AUD", "kr", "Rs"];
    let is_sign =
        |c: char| matches!(c, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}' | '￥' | '￡' | '฿' | '元');
    // "US$" and "R$" carry a country.
    let country = unit.strip_suffix(is_sign);
    CODES.contains(&unit)
        || country.is_some_and(|c| c.len() <= 3 && c.bytes().all(|b| b.is_ascii_uppercase()))
}

fn is_unit(text: &str) -> bool {
    let fits = |c: char| c.is_alphabetic() || "%‰°℃℉/²³㎡".contains(c);
    is_currency(text) || (text.chars().count() <= 8 && text.chars().all(fits))
}

/// Reads unsigned digits whose groups of thousands, if any, are regular.
fn read_digits(digits: &str, decimal: u8, group: u8) -> Option<f64> {
    let bytes = digits.as_bytes();
    let is_separator = |byte: &u8| [group, b' ', b'\''].contains(byte);
    let whole_len =
        bytes.iter().take_while(|byte| byte.is_ascii_digit() || is_separator(byte)).count();
    let (whole, rest) = bytes.split_at(whole_len);
    if rest.iter().any(is_separator) {
        return None;
    }
    if let Some(first) = whole.iter().position(is_separator) {
        // Groups before the last may have two digits, as in India's 12,34,567.
        let mut groups = whole[first + 1..].rsplit(is_separator);
        let regular =
            groups.next()?.len() == 3 && groups.all(|group| (2..=3).contains(&group.len()));
        if !regular || !(1..=3).contains(&first) || whole[0] == b'0' {
            return None;
        }
    }
    let mut buffer = [0; 64];
    let mut len = 0;
    for &byte in bytes.iter().filter(|byte| !is_separator(byte)) {
        *buffer.get_mut(len)? = if byte == decimal { b'.' } else { byte };
        len += 1;
    }
    fast_float2::parse(&buffer[..len]).ok()
}

/// Whether `text` spells an infinity.
pub(crate) fn is_infinite(text: &str) -> bool {
    let size = text.trim_start_matches(['+', '-']);
    size == "∞" || size.eq_ignore_ascii_case("inf") || size.eq_ignore_ascii_case("infinity")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_not_plain_numbers() {
        for (text, value) in [
            ("0", 0.0),
            ("-0.25", -0.25),
            ("1.5e3", 1500.0),
            ("123456789012345", 123456789012345.0),
        ] {
            assert_eq!(plain(text), Some(value));
        }
        for text in
            ["007", "12E3", "+44", "9007199254740993", "inf", "nan", "1.0e999", "1,5", "-", ""]
        {
            assert_eq!(plain(text), None, "{text}");
        }
    }

    #[test]
    fn the_short_path_agrees_with_the_general_one() {
        let parts = ["", "0", "7", "00", "012", "999", "1234567", "99999999"];
        for (whole, fraction) in
            parts.iter().flat_map(|whole| parts.map(|fraction| (whole, fraction)))
        {
            for (sign, point, end) in
                [("", ".", ","), ("-", ".", "\n"), ("-", "", "é"), ("", ".", "e5"), ("", "", ":")]
            {
                let text = format!("{sign}{whole}{point}{fraction}{end}{:24}", "");
                assert_eq!(plain_prefix(text.as_bytes()), any_prefix(text.as_bytes()), "{text}");
            }
        }
    }

    #[test]
    fn written_numbers_have_a_reading_for_each_mark() {
        let cases = [
            ("$1,234.50", Some(1234.5), None, "$"),
            ("-$5", Some(-5.0), Some(-5.0), "$"),
            ("(1,200.00)", Some(-1200.0), None, ""),
            ("1.234,5\u{a0}€", None, Some(1234.5), "€"),
            ("1\u{202f}234,5", None, Some(1234.5), ""),
            ("CHF 1'234.5", Some(1234.5), None, "CHF"),
            ("12,34,567", Some(1234567.0), None, ""),
            ("1,234", Some(1234.0), Some(1.234), ""),
            ("0,234", None, Some(0.234), ""),
            ("45%", Some(45.0), Some(45.0), "%"),
            ("１２.５", Some(12.5), None, ""),
            ("−1e-3", Some(-0.001), Some(-0.001), ""),
            ("12 m²", Some(12.0), Some(12.0), "m²"),
            (".5", Some(0.5), None, ""),
            ("7-", Some(-7.0), Some(-7.0), ""),
        ];
        for (text, with_point, with_comma, unit) in cases {
            assert_eq!(
                Written::parse(text),
                Some(Written { with_point, with_comma, unit: unit.into() }),
                "{text}"
            );
        }
        for text in [
            "C0012",
            "2024-01-15",
            "15.01.2024",
            "1,2,3",
            "about 5",
            "--5",
            "10-20",
            "<5",
            "12:30",
            "3+",
        ] {
            assert_eq!(Written::parse(text), None, "{text}");
        }
    }
}
