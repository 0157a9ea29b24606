//! Recognising dates and times in any common spelling, and reading the unambiguous ones.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// The day of the common era on which Unix time starts.
const UNIX_EPOCH_DAY: i32 = 719_163;

/// The runs of digits and of ASCII letters in `text`.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    });
    runs.filter(|run| run[0].is_ascii_alphanumeric()).filter_map(|run| str::from_utf8(run).ok())
}

fn month_named(word: &str) -> Option<u32> {
    let word = word.to_ascii_lowercase();
    MONTHS
        .iter()
        .position(|month| word.len() >= 3 && month.starts_with(&word))
        .map(|index| index as u32 + 1)
}

/// Whether `text` is a date or a time of day, even if the order of day and month is unclear.
pub(crate) fn is_date(text: &str) -> bool {
    if text.len() > 40 {
        return false;
    }
    let parts: Vec<&str> = tokens(text).collect();
    let within =
        |part: &str, max: u32| part.len() <= 2 && part.parse().is_ok_and(|n: u32| n <= max);
    let is_full_year =
        |part: &str| part.len() == 4 && part.parse().is_ok_and(|n: u32| (1700..2300).contains(&n));
    match parts[..] {
        [hour, minute, ..] if text.starts_with(&format!("{hour}:{minute}")) => {
            within(hour, 24) && within(minute, 59)
        }
        [year, month] if is_full_year(year) => within(month, 12) && text.contains(['-', '/', '年']),
        [month, year] => month_named(month).is_some() && is_full_year(year),
        [a, b, c, ..] => {
            let separated =
                text.contains(['-', '/', '.', '年']) || month_named(a).or(month_named(b)).is_some();
            let day_or_month = |part: &str| within(part, 31) || month_named(part).is_some();
            let year_last = is_full_year(c) || (c.len() == 2 && within(c, 99));
            separated
                && day_or_month(b)
                && ((is_full_year(a) && within(c, 31)) || (day_or_month(a) && year_last))
        }
        _ => false,
    }
}

/// The seconds since 1970. Only a time in the form of RFC 3339 keeps its zone and fraction.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    let exact = DateTime::parse_from_rfc3339(text).map(|time| time.timestamp_micros() as f64 / 1e6);
    exact.ok().or_else(|| days(text).map(|days| days * 86_400.0))
}

/// The days since 1970 of a date that puts the year first or names its month. A time zone is ignored.
pub(crate) fn days(text: &str) -> Option<f64> {
    days_in(text, None)
}

/// Which of day and month comes first in a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
}

impl Order {
    /// The order of a column of dates, if a day above 12 shows it. Failing that, dots mean day first.
    pub(crate) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let (mut day_first, mut month_first, mut all_dotted) = (false, false, None);
        for text in texts {
            let mut numbers = tokens(text).map(|part| part.parse::<u32>().ok());
            if let [Some(a @ ..=31), Some(b), Some(1000..)] = [(); 3].map(|()| numbers.next()?) {
                day_first |= a > 12;
                month_first |= b > 12;
                *all_dotted.get_or_insert(true) &=
                    text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
            }
        }
        match (day_first, month_first) {
            (true, true) => None,
            (false, true) => Some(Self::MonthFirst),
            _ => (day_first || all_dotted == Some(true)).then_some(Self::DayFirst),
        }
    }
}

/// Like [`days`], and with an `order` also for dates of three numbers that end in the year.
pub(crate) fn days_in(text: &str, order: Option<Order>) -> Option<f64> {
    let parts: Vec<&str> = tokens(text).filter(|&part| part != "T").collect();
    let (year, month, day) = match parts[..] {
        [year, month, day, ..] if year.len() == 4 => {
            (year, month.parse().ok().or(month_named(month))?, day)
        }
        [day, month, year, ..] if year.len() == 4 && month_named(month).is_some() => {
            (year, month_named(month)?, day)
        }
        [month, day, year, ..] if year.len() == 4 && month_named(month).is_some() => {
            (year, month_named(month)?, day)
        }
        [first, second, year, ..] if year.len() == 4 => match order? {
            Order::DayFirst => (year, second.parse().ok()?, first),
            Order::MonthFirst => (year, first.parse().ok()?, second),
        },
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(year.parse().ok()?, month, day.parse().ok()?)?;
    let clock =
        |index: usize| parts.get(index).and_then(|part| part.parse::<u32>().ok()).unwrap_or(0);
    let hour = match parts.last()?.to_ascii_lowercase().as_str() {
        "am" => clock(3) % 12,
        "pm" => clock(3) % 12 + 12,
        _ => clock(3),
    };
    let seconds = NaiveTime::from_hms_opt(hour, clock(4), clock(5))?.num_seconds_from_midnight();
    Some(f64::from(date.num_days_from_ce() - UNIX_EPOCH_DAY) + f64::from(seconds) / 86_400.0)
}

/// Days since 1970 as `2024-01-31`.
pub fn date_of(days: f64) -> String {
    let date =
        NaiveDate::from_num_days_from_ce_opt((days.floor() as i32).saturating_add(UNIX_EPOCH_DAY));
    date.map_or_else(|| days.to_string(), |date| date.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unambiguous_spellings_give_the_same_day() {
        for text in ["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31, 2024", "2024年1月31日"]
        {
            assert!(is_date(text), "{text}");
            assert_eq!(days(text).map(date_of).as_deref(), Some("2024-01-31"), "{text}");
        }
        assert_eq!(days("1970-01-02T12:00:00Z"), Some(1.5));
    }

    #[test]
    fn other_dates_are_recognised_but_not_read() {
        for text in ["01/02/2024", "31.01.24", "2024-01", "9:30"] {
            assert!(is_date(text) && days(text).is_none(), "{text}");
        }
        for text in ["1.234,56", "555-123-4567", "C-12-13", "May", "2024.5", "10-20"] {
            assert!(!is_date(text), "{text}");
        }
    }
}
