//! The time zone that follows a time.

use std::sync::LazyLock;

use chrono::format::{Item, Parsed, StrftimeItems, parse};
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// The abbreviations of RFC 2822, and common ones that have one meaning, with their hours east of UTC.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i32); 30] = [
    ("", 0), ("Z", 0), ("UT", 0), ("UTC", 0), ("GMT", 0), ("WET", 0), ("WEST", 1), ("BST", 1),
    ("CET", 1), ("CEST", 2), ("EET", 2), ("EEST", 3), ("MSK", 3), ("JST", 9), ("KST", 9),
    ("AEST", 10), ("AEDT", 11), ("NZST", 12), ("NZDT", 13), ("HST", -10), ("EST", -5), ("EDT", -4),
    ("CST", -6), ("CDT", -5), ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7),
    ("z", 0), ("utc", 0),
];
static OFFSET: LazyLock<Vec<Item>> = LazyLock::new(|| StrftimeItems::new("%#z").collect());

#[derive(Default, PartialEq)]
pub(super) enum Zone {
    #[default]
    Utc,
    /// Seconds east of UTC.
    Offset(i32),
    Region(TimeZone),
    /// An abbreviation such as `IST`, which India, Ireland and Israel share.
    Unknown,
}

impl Zone {
    /// Reads all of `text`, such as `+01:00`, `EST`, `Asia/Tokyo` or `GMT+1 (Berlin)`. No text is UTC.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.split(['(', '[', ']']).next()?.trim();
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let signed = text.strip_prefix("GMT").or(text.strip_prefix("UTC")).unwrap_or(text).trim();
        if signed.starts_with(['+', '-']) {
            let (offset, name) = signed.split_once(' ').unwrap_or((signed, "Z"));
            return seconds_east(offset).filter(|_| is_abbreviation(name)).map(Self::Offset);
        }
        match ABBREVIATIONS.iter().find(|(name, _)| *name == text) {
            Some((_, hours)) => Some(Self::Offset(3600 * hours)),
            None if text.contains('/') => TimeZone::get(text).ok().map(Self::Region),
            None => is_abbreviation(text).then_some(Self::Unknown),
        }
    }

    /// The Unix time at which the clocks here show `seconds` since 1970; the earlier, if they do so twice.
    pub fn to_utc(&self, seconds: i64) -> Option<i64> {
        let east = match self {
            Self::Utc | Self::Unknown => 0,
            Self::Offset(east) => *east,
            Self::Region(region) => {
                let local = TimeZone::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
                return Some(region.to_timestamp(local).ok()?.as_second());
            }
        };
        Some(seconds - i64::from(east))
    }
}

fn seconds_east(offset: &str) -> Option<i32> {
    // Chrono needs two digits for the hour.
    if let [_, _] | [_, b'0'..=b'9', b':', ..] = offset.as_bytes() {
        return seconds_east(&format!("{}0{}", &offset[..1], &offset[1..]));
    }
    let mut fields = Parsed::new();
    parse(&mut fields, offset, OFFSET.iter()).ok()?;
    fields.offset().filter(|east| east.abs() < 86_400)
}

fn is_abbreviation(text: &str) -> bool {
    text.len() <= 5
        && text.bytes().all(|byte| byte.is_ascii_uppercase())
        && (text.ends_with(['T', 'K']) || matches!(text, "Z" | "UTC"))
}
