//! Dates and times in any common spelling. Chrono reads them, by the tables of formats here.

use std::sync::LazyLock;

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveDate, Weekday};

use super::zone::Zone;

/// The day of the common era on which Unix time starts.
const UNIX_EPOCH_DAY: i32 = 719_163;
/// No date is longer, even with its weekday and the name of its zone.
const MAX_BYTES: usize = 80;

const PACKED: &str = "%Y%m%d";
/// As Unix writes it, with the year after the time.
const YEARLESS: &str = "%B %d";
static DAYS: Formats = LazyLock::new(|| {
    compile(
        "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%d %B %Y|%B %d|%B %d %Y|%Y %B %d|%Y 年 %m %d|%Y 년 %m %d",
    )
});
static DAY_FIRST: Formats = LazyLock::new(|| compile("%d/%m/%Y|%d.%m.%Y|%d-%m-%Y"));
static MONTH_FIRST: Formats = LazyLock::new(|| compile("%m/%d/%Y|%m.%d.%Y|%m-%d-%Y"));
static MONTHS: Formats = LazyLock::new(|| compile("%Y-%m|%Y/%m|%Y 年 %m|%Y 년 %m|%B %Y|%Y %B"));
static TIMES: Formats = LazyLock::new(|| {
    compile("%H:%M:%S%.f|%H:%M|%H:%M:%S,%3f|%H:%M:%S,%6f|%H:%M:%S,%9f|24:00:00%.f|24:00")
});
/// These are times only after a date, or beside AM or PM.
static LOOSE_TIMES: Formats = LazyLock::new(|| compile("%H %M %S%.f|%H %M|%H"));
const MORNING: [&str; 6] = ["am", "a.m.", "a. m.", "上午", "午前", "오전"];
const AFTERNOON: [&str; 6] = ["pm", "p.m.", "p. m.", "下午", "午後", "오후"];

type Formats = LazyLock<Vec<Format>>;

/// A format of `strptime`, in which a space stands for any fillers.
struct Format {
    text: &'static str,
    parts: Vec<Vec<Item<'static>>>,
}

fn compile(formats: &'static str) -> Vec<Format> {
    let items = |part| StrftimeItems::new(part).collect();
    formats
        .split('|')
        .map(|text| Format { text, parts: text.split(' ').map(items).collect() })
        .collect()
}

impl Format {
    /// The fields that `text` starts with, their text, and the rest.
    fn read<'a>(&self, text: &'a str) -> Option<(Parsed, &'a str, &'a str)> {
        let (mut fields, mut rest) = (Parsed::new(), text);
        for (at, part) in self.parts.iter().enumerate() {
            let start = if at == 0 { rest } else { skip_fillers(rest) };
            rest = parse_and_remainder(&mut fields, start, part.iter()).ok()?;
        }
        Some((fields, &text[..text.len() - rest.len()], rest))
    }
}

/// Skips what only joins or repeats the parts of a date, as in `Monday the 1st of May at 10h30`.
fn skip_fillers(mut text: &str) -> &str {
    const WORDS: [&str; 12] =
        ["t", "h", "st", "nd", "rd", "th", "the", "of", "at", "tues", "thur", "thurs"];
    const SIGNS: &str =
        " \u{a0}\u{202f},.-/:_'()[]月日号時时点分秒星期周曜一二三四五六天火水木金土월일시분초г";
    loop {
        text = text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric() && SIGNS.contains(c));
        let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
        let is_known = || WORDS.iter().any(|filler| filler.eq_ignore_ascii_case(word));
        if word.is_empty() || !(is_known() || word.parse::<Weekday>().is_ok()) {
            return text;
        }
        text = rest;
    }
}

fn digit_runs(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty())
}

/// The year of `fields`, if their `text` has all four of its digits.
fn full_year(fields: &Parsed, text: &str) -> Option<i32> {
    let is_written = |run: &str| run.len() == 4 && run.parse().ok() == fields.year();
    fields.year().filter(|_| digit_runs(text).any(is_written))
}

fn is_usual(year: i32) -> bool {
    (1700..2300).contains(&year)
}

/// A time of day.
#[derive(Default)]
struct Clock {
    seconds: u32,
    nanoseconds: u32,
    zone: Zone,
}

impl Clock {
    /// Reads all of `text`. A time that `is_alone`, without a date, must be unlike a score or a span.
    fn read(text: &str, is_alone: bool) -> Option<Self> {
        let (half_before, text) = half_of_day(text);
        let read = |format: &Format, is_loose: bool| {
            let (fields, written, rest) = format.read(text)?;
            let (half_after, rest) = half_of_day(rest.trim_start());
            let half = half_before.or(half_after);
            let is_plain = || {
                let mut lengths = digit_runs(written).map(str::len);
                (half.is_some() || !is_loose)
                    && !written.contains(' ')
                    && lengths.next() <= Some(2)
                    && lengths.take(2).all(|length| length == 2)
                    && (fields.second().is_some() || !rest.starts_with('-'))
            };
            let zone =
                Zone::read(rest).or_else(|| skip_fillers(rest).is_empty().then(Zone::default))?;
            let half = half.or(fields.hour_div_12());
            let hour = half.zip(fields.hour_mod_12()).map_or(24, |(half, hour)| 12 * half + hour);
            let seconds =
                3600 * hour + 60 * fields.minute().unwrap_or(0) + fields.second().unwrap_or(0);
            let nanoseconds = fields.nanosecond().unwrap_or(0);
            (!is_alone || is_plain()).then_some(Self { seconds, nanoseconds, zone })
        };
        let strict = TIMES.iter().find_map(|format| read(format, false));
        strict.or_else(|| LOOSE_TIMES.iter().find_map(|format| read(format, true)))
    }
}

/// 0 if `text` starts with AM and 1 if with PM, and the rest of it.
fn half_of_day(text: &str) -> (Option<u32>, &str) {
    let starts = |word: &&str| {
        text.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            // America/Lima is a zone.
            start.eq_ignore_ascii_case(word) && !rest.starts_with(|c: char| c.is_ascii_lowercase())
        })
    };
    let rest = |words: [&str; 6]| Some(text[words.into_iter().find(starts)?.len()..].trim_start());
    let found = rest(MORNING).map(|rest| (Some(0), rest));
    found.or_else(|| Some((Some(1), rest(AFTERNOON)?))).unwrap_or((None, text))
}

/// A date with its time, which the calendar may not have.
pub(crate) struct Moment {
    /// `None` for a year of two digits.
    year: Option<i32>,
    month: u32,
    day: u32,
    clock: Clock,
}

impl Moment {
    /// Reads all of `text`. A date of three numbers that ends in its year needs an `order`.
    pub fn read(text: &str, order: Option<Order>) -> Option<Self> {
        let ordered: &[Format] = match order {
            Some(Order::DayFirst) => &DAY_FIRST,
            Some(Order::MonthFirst) => &MONTH_FIRST,
            None => &[],
        };
        let text = skip_fillers(text);
        ordered.iter().chain(DAYS.iter()).find_map(|format| Self::read_as(format, text))
    }

    fn read_as(format: &Format, text: &str) -> Option<Self> {
        let (fields, written, mut rest) = format.read(text)?;
        let year = match format.text {
            PACKED => {
                let n_digits = text.bytes().take_while(u8::is_ascii_digit).count();
                Some(fields.year().filter(|_| matches!(n_digits, 8 | 12 | 14))?)
            }
            _ if rest.starts_with(|c: char| c.is_ascii_digit()) => return None,
            YEARLESS => {
                let year;
                (rest, year) = rest.rsplit_once(' ').filter(|(time, _)| time.contains(':'))?;
                Some(year.parse().ok().filter(|&year| is_usual(year))?)
            }
            _ => match full_year(&fields, written) {
                None if format.text.ends_with("%Y")
                    && digit_runs(written).next_back()?.len() == 2 =>
                {
                    None
                }
                year => Some(year?),
            },
        };
        // A fourth number after a dot makes it an address or a version.
        if rest.strip_prefix('.').is_some_and(|rest| rest.parse::<u32>().is_ok()) {
            return None;
        }
        let rest = skip_fillers(rest);
        let midnight = || Some(Clock { zone: Zone::read(rest)?, ..Clock::default() });
        let clock = midnight().or_else(|| Clock::read(rest, false))?;
        Some(Self { year, month: fields.month()?, day: fields.day()?, clock })
    }

    /// Whether it names a zone whose offset is not known, and is taken for UTC.
    pub fn has_unknown_zone(&self) -> bool {
        self.clock.zone == Zone::Unknown
    }

    /// The same reading of the clock, as if in UTC.
    pub fn without_zone(self) -> Self {
        Self { clock: Clock { zone: Zone::default(), ..self.clock }, ..self }
    }

    /// The whole seconds since 1970 in UTC.
    fn timestamp(&self) -> Option<i64> {
        let date = NaiveDate::from_ymd_opt(self.year?, self.month, self.day)?;
        let days = i64::from(date.num_days_from_ce() - UNIX_EPOCH_DAY);
        self.clock.zone.to_utc(86_400 * days + i64::from(self.clock.seconds))
    }

    /// The days since 1970 in UTC, to the second.
    pub fn days(&self) -> Option<f64> {
        let seconds = self.timestamp()?;
        Some(seconds.div_euclid(86_400) as f64 + seconds.rem_euclid(86_400) as f64 / 86_400.0)
    }
}

/// The hours from 0 to 24 of a time without a date, such as `23:15`, `3pm` or `3:00 PM EST`. A zone is ignored.
pub fn hour_of_day(text: &str) -> Option<f64> {
    let clock = (text.len() <= MAX_BYTES).then(|| Clock::read(text, true))??;
    Some(f64::from(clock.seconds) / 3600.0)
}

/// Whether all of `text` is a date or a time of day, even if the order of day and month is unclear.
/// Digits alone are left to [`is_packed`].
pub(crate) fn is_date(text: &str) -> bool {
    let is_time_then_day = || {
        let halves = text.split_once(' ');
        halves.is_some_and(|(time, day)| hour_of_day(time).is_some() && is_day(day))
    };
    text.len() <= MAX_BYTES
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && !text.bytes().all(|byte| byte.is_ascii_digit())
        && (is_day(text) || is_month(text) || hour_of_day(text).is_some() || is_time_then_day())
}

fn is_day(text: &str) -> bool {
    let orders = [Order::DayFirst, Order::MonthFirst].into_iter();
    orders
        .filter_map(|order| Moment::read(text, Some(order)))
        .any(|it| it.year.is_none_or(is_usual))
}

fn is_month(text: &str) -> bool {
    MONTHS.iter().filter_map(|format| format.read(text)).any(|(fields, written, rest)| {
        full_year(&fields, written).is_some_and(is_usual) && skip_fillers(rest).is_empty()
    })
}

/// Whether the digits of a number are a date, as in 20240131 or 20240131153000.
pub(crate) fn is_packed(number: f64) -> bool {
    [1e6, 1e10, 1e12].iter().any(|unit| (19.0 * unit..21.0 * unit).contains(&number))
        && number.fract() == 0.0
        && Moment::read(&number.to_string(), None).is_some_and(|moment| moment.days().is_some())
}

/// The seconds since 1970 in UTC, to the microsecond.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    // Digits alone are a count of seconds, even if they look like 20240131.
    let moment = Moment::read(text, None).filter(|_| !text.bytes().all(|b| b.is_ascii_digit()))?;
    let micros = 1_000_000 * moment.timestamp()? + i64::from(moment.clock.nanoseconds / 1000);
    Some(micros as f64 / 1e6)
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
            let mut numbers = digit_runs(text).map(|run| run.parse::<u32>().ok());
            if let [Some(a @ ..=31), Some(b @ ..=31), Some(1000..)] =
                [(); 3].map(|()| numbers.next()?)
            {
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

/// Days since 1970 as `2024-01-31`.
pub fn date_of(days: f64) -> String {
    let date =
        NaiveDate::from_num_days_from_ce_opt((days.floor() as i32).saturating_add(UNIX_EPOCH_DAY));
    date.map_or_else(|| days.to_string(), |date| date.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(text: &str) -> Option<f64> {
        Moment::read(text, None)?.without_zone().days()
    }

    #[test]
    fn a_zoned_time_is_its_instant_in_utc() {
        for text in [
            "2024-07-01 12:00",
            "2024-07-01T12:00Z",
            "2024-07-01T14:00:00.000000+0200",
            "2024-07-01 14:00:00+02",
            "2024-07-01 17:30:00 GMT+5:30",
            "2024-07-01 07:00-05",
            "2024-07-02 01:00:00 +1300 NZDT",
            "20240701T0700-0500",
            "2024-07-01 14:00:00.000 Europe/Berlin",
            "2024-07-01T14:00+02:00[Europe/Berlin]",
            "Jul 1, 2024 8:00 AM EDT",
            "2024-07-01 08:00:00 America/New_York",
            "Jul 1 12:00 2024",
            "Mon Jul 01 14:00:00 +0200 2024",
            "Mon Jul  1 14:00:00 CEST 2024",
            "[01/Jul/2024:14:00:00 +0200]",
        ] {
            assert_eq!(Moment::read(text, None).and_then(|it| it.days()), Some(19_905.5), "{text}");
            assert_eq!(seconds(text), Some(19_905.5 * 86_400.0), "{text}");
        }
        assert_eq!(seconds("1970-01-01 01:00:01,250+0100"), Some(1.25));
        assert_eq!(seconds("1701011200.5"), None);
    }

    #[test]
    fn unambiguous_spellings_give_the_same_day_and_hour() {
        let cases = [
            ("2024-01-31", 0.0),
            ("2024/1/31", 0.0),
            ("2024. 1. 31.", 0.0),
            ("31 Jan 2024", 0.0),
            ("31JAN2024", 0.0),
            ("31-Jan-2024 10h30", 10.5),
            ("2024-01-30 24:00", 0.0),
            ("2024年1月31日(水) 15時30分", 15.5),
            ("2024년 1월 31일 오후 3시", 15.0),
            ("January 31, 2024", 0.0),
            ("January 31st, 2024", 0.0),
            ("Wednesday the 31st of January 2024", 0.0),
            ("2024年1月31日", 0.0),
            ("2024年1月31日 下午3:00", 15.0),
            ("2024-01-31T12:00:00Z", 12.0),
            ("2024-01-31T12:00:00.123456+02:00", 12.0),
            ("2024-01-31 12:00-05:00", 12.0),
            ("2024-01-31 06:00:00 Asia/Tokyo", 6.0),
            ("2024-01-31_06-00-00", 6.0),
            ("20240131T180000Z", 18.0),
            ("Jan 31, 2024 3:00 PM EST", 15.0),
            ("Jan 31, 2024 at 3 p.m.", 15.0),
            ("2024-01-31 12:00:00 AM +01:00", 0.0),
            ("Wed, 31 Jan 2024 18:00:00 GMT", 18.0),
            ("Wed Jan 31 18:00:00 UTC 2024", 18.0),
            ("Wed Jan 31 2024 18:00:00 GMT+0100 (Central European Time)", 18.0),
        ];
        for (text, hour) in cases {
            assert!(is_date(text), "{text}");
            assert_eq!(days(text), Some(19_753.0 + hour / 24.0), "{text}");
        }
        for (month, name) in [(1, "january"), (5, "MAY"), (9, "Sept."), (12, "Dec")] {
            let date = days(&format!("{name} 2nd, 2024")).map(date_of);
            assert_eq!(date, Some(format!("2024-{month:02}-02")));
        }
    }

    #[test]
    fn other_dates_are_recognised_but_not_read() {
        for text in ["01/02/2024", "31.01.24", "2024-01", "May 2024", "9:30", "9:30 01/02/2024"] {
            assert!(is_date(text) && days(text).is_none(), "{text}");
        }
    }

    #[test]
    fn text_that_only_starts_like_a_date_is_none() {
        for text in [
            "1.234,56",
            "555-123-4567",
            "C-12-13",
            "May",
            "2024.5",
            "10-20",
            "10.1.20.5",
            "1.2.3",
            "201-5-12",
            "2019 1 6",
            "2020款 2.5L 运动版",
            "2020 2.5 4WD",
            "2019 1.6 TDI",
            "2020款 1/2",
            "2024-01-31 late delivery",
            "12:30 lunch",
            "addresses 1 2",
            "20240131T𝒜",
            "",
        ] {
            assert!(!is_date(text), "{text}");
        }
    }

    #[test]
    fn packed_digits_are_a_date_only_if_the_calendar_has_it() {
        assert!([20240229.0, 19991231.0, 20240131153000.0].into_iter().all(is_packed));
        assert!(![20230229.0, 20241301.0, 20000000.0, 20240131.5].into_iter().any(is_packed));
        assert_eq!((days("20240131"), seconds("20240131")), (Some(19_753.0), None));
    }

    #[test]
    fn bare_times_are_hours_of_the_day() {
        let times = [
            ("23:15", 23.25),
            ("23:15:36", 23.26),
            ("06:30:00.250", 6.5),
            ("0:00", 0.0),
            ("24:00", 24.0),
            ("3:00 PM", 15.0),
            ("3pm", 15.0),
            ("3.30 p.m.", 15.5),
            ("12am", 0.0),
            ("12:30 PM", 12.5),
            ("3:00 PM EST", 15.0),
            ("15:00:00-05:00", 15.0),
            ("下午3:00", 15.0),
        ];
        for (text, hour) in times {
            assert_eq!(hour_of_day(text), Some(hour), "{text}");
        }
        for text in [
            "75:30",
            "24:30",
            "12:60",
            "12:05.3",
            "16:9",
            "-1:30",
            "9:00-17:00",
            "9am-5pm",
            "3",
            "3.30",
            "1:02:03:04",
            "2024-01-31 15:00",
            "3 amps",
            "120 pm",
            "pm",
            "",
        ] {
            assert_eq!(hour_of_day(text), None, "{text}");
        }
    }
}
