//! Recognising dates and times in any common spelling, and reading the unambiguous ones.

use chrono::{DateTime, Datelike, NaiveDate};

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// The day of the common era on which Unix time starts.
const UNIX_EPOCH_DAY: i32 = 719_163;
/// No date is longer, even with its weekday and the name of its zone.
const MAX_BYTES: usize = 80;

/// A run of digits or of ASCII letters, or any other letter.
#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    /// What stands between it and the token before, without the spaces around it.
    gap: &'a str,
}

impl Token<'_> {
    fn number(self) -> Option<u32> {
        self.text.parse().ok()
    }

    fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    fn is_year(self) -> bool {
        self.text.len() == 4 && self.number().is_some_and(|year| (1700..2300).contains(&year))
    }

    /// Whether it is a number of one or two digits, from 1 to `max`.
    fn counts_to(self, max: u32) -> bool {
        self.text.len() <= 2 && self.number().is_some_and(|n| (1..=max).contains(&n))
    }

    fn month_name(self) -> Option<u32> {
        abbreviates(self.text, MONTHS).map(|index| index as u32 + 1)
    }
}

/// The position of the one of `names` that `word` is, or is short for.
fn abbreviates(word: &str, names: &str) -> Option<usize> {
    let is_short =
        |name: &str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    (word.len() >= 3).then(|| names.split(' ').position(is_short)).flatten()
}

/// Whether a word only joins or repeats the parts of a date, as in `Monday the 1st of May at 10h30`.
fn is_filler(word: &str) -> bool {
    const WORDS: [&str; 9] = ["t", "h", "st", "nd", "rd", "th", "the", "of", "at"];
    const SIGNS: &str =
        "年月日号時时点分秒上下午前後星期周曜一二三四五六天火水木金土년월일시분초오전후г";
    match word.as_bytes()[0] {
        b'0'..=b'9' => false,
        0x80.. => SIGNS.contains(word),
        _ => {
            WORDS.iter().any(|filler| filler.eq_ignore_ascii_case(word))
                || abbreviates(word, WEEKDAYS).is_some()
        }
    }
}

/// The tokens of `text`, without its fillers.
fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let previous_end = end;
        loop {
            let start = end + text[end..].find(char::is_alphanumeric)?;
            let (rest, first) = (&text[start..], text[start..].chars().next()?);
            let ends_run = |c: char| {
                !c.is_ascii_alphanumeric() || c.is_ascii_digit() != first.is_ascii_digit()
            };
            end = start + rest.find(ends_run).unwrap_or(rest.len()).max(first.len_utf8());
            if !is_filler(&text[start..end]) {
                return Some(Token {
                    text: &text[start..end],
                    gap: text[previous_end..start].trim(),
                });
            }
        }
    })
}

/// The three parts of a date in the order written, and the tokens of its time.
fn split(text: &str) -> Option<([Token<'_>; 3], Vec<Token<'_>>)> {
    let mut parts: Vec<Token> = tokens(text).collect();
    let has_digits = |part: &Token, lengths: &[usize]| {
        lengths.contains(&part.text.len()) && part.text.as_bytes()[0].is_ascii_digit()
    };
    // 20240131, 20240131153000 and 20240131T153000.
    if let Some(&packed) = parts.first().filter(|part| has_digits(part, &[8, 12, 14])) {
        let time = parts.get(1).filter(|part| has_digits(part, &[4, 6]));
        let time = time.filter(|part| part.gap == "T").map_or("", |part| part.text);
        let pairs = [&packed.text[4..], time]
            .into_iter()
            .flat_map(|digits| (0..digits.len()).step_by(2).map(move |at| &digits[at..at + 2]));
        let gaps = ["-", "-", "T"].into_iter().chain(std::iter::repeat(":"));
        let pairs = pairs.zip(gaps).map(|(text, gap)| Token { text, gap });
        let year = Token { text: &packed.text[..4], ..packed };
        parts.splice(..1 + usize::from(!time.is_empty()), [year].into_iter().chain(pairs));
    }
    match parts[..] {
        // Jan 31 15:30:00 2024, as Unix writes it.
        [month, day, _, Token { gap: ":", .. }, .., year] if year.is_year() => {
            Some(([month, day, year], parts[2..parts.len() - 1].to_vec()))
        }
        [a, b, c, ref time @ ..] => Some(([a, b, c], time.to_vec())),
        _ => None,
    }
}

/// The time that some tokens start with.
struct Clock<'a, 'b> {
    seconds: u32,
    /// The hour, minute and second, as far as they are written.
    numbers: &'b [Token<'a>],
    has_am_or_pm: bool,
    rest: &'b [Token<'a>],
}

impl<'a, 'b> Clock<'a, 'b> {
    /// `parts` are tokens of `text`.
    fn read(text: &str, parts: &'b [Token<'a>]) -> Option<Self> {
        let is_offset = |part: &Token| part.gap == "+" || (part.gap == "-" && text.contains(':'));
        let is_number = |&(at, part): &(usize, &Token)| {
            part.number().is_some() && (at == 0 || !is_offset(part))
        };
        let (numbers, rest) =
            parts.split_at(parts.iter().enumerate().take(3).take_while(is_number).count());
        let rest = match rest {
            [Token { gap: "." | ",", text }, rest @ ..] if text.starts_with(char::is_numeric) => {
                rest
            }
            _ => rest,
        };
        let has_any = |words: [&str; 3]| !text.is_ascii() && words.iter().any(|w| text.contains(w));
        let (is_pm, rest) = match rest {
            [half, rest @ ..] if half.is("am") || half.is("pm") => (Some(half.is("pm")), rest),
            [half, m, rest @ ..] if m.is("m") && (half.is("a") || half.is("p")) => {
                (Some(half.is("p")), rest)
            }
            _ if has_any(["下午", "午後", "오후"]) => (Some(true), rest),
            _ => (has_any(["上午", "午前", "오전"]).then_some(false), rest),
        };
        let [hour, minute, second] =
            [0, 1, 2].map(|at| numbers.get(at).and_then(|n| n.number()).unwrap_or(0));
        if minute >= 60 || second >= 60 || (hour, minute, second) > (24, 0, 0) {
            return None;
        }
        let hour = is_pm.map_or(hour, |is_pm| hour % 12 + 12 * u32::from(is_pm));
        let seconds = 3600 * hour + 60 * minute + second;
        Some(Self { seconds, numbers, has_am_or_pm: is_pm.is_some(), rest })
    }

    /// Whether nothing follows but a zone, such as `EST`, `+01:00`, `Asia/Tokyo` or `GMT+1 (Berlin)`.
    fn is_all(&self) -> bool {
        let mut zone = self.rest.iter().take_while(|part| !part.gap.contains(['(', '[']));
        let is_region = matches!(self.rest, [_, Token { gap: "/", text }, ..] if text.len() > 2);
        let is_zone = |part: &Token| match part.number() {
            Some(_) => matches!(part.gap, "+" | "-" | ":"),
            None => {
                let is_code =
                    part.text.len() <= 5 && part.text.bytes().all(|b| b.is_ascii_uppercase());
                part.is("z") || part.is("utc") || (is_code && part.text.ends_with(['T', 'K']))
            }
        };
        is_region || zone.all(is_zone)
    }
}

/// The hours from 0 to 24 of a time without a date, such as `23:15`, `3pm` or `3:00 PM EST`. A zone is ignored.
pub fn hour_of_day(text: &str) -> Option<f64> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let parts: Vec<Token> = tokens(text).collect();
    let clock = Clock::read(text, &parts)?;
    let (hour, finer) = clock.numbers.split_first()?;
    let is_joined = |part: &Token| {
        part.text.len() == 2 && (part.gap == ":" || (part.gap == "." && clock.has_am_or_pm))
    };
    // 9:00-17:00 is a span, and 1:02:03:04 counts days or frames.
    let goes_on = clock.rest.first().is_some_and(|part| {
        part.gap == ":" || (part.gap == "-" && (finer.len() < 2 || clock.rest.len() > 2))
    });
    let is_time = (hour.gap.is_empty() || (clock.has_am_or_pm && !hour.gap.is_ascii()))
        && hour.text.len() <= 2
        && (clock.has_am_or_pm || !finer.is_empty())
        && finer.iter().all(is_joined)
        && !goes_on
        && clock.is_all();
    is_time.then(|| f64::from(clock.seconds) / 3600.0)
}

/// Whether all of `text` is a date or a time of day, even if the order of day and month is unclear.
/// Digits alone are left to [`is_packed`].
pub(crate) fn is_date(text: &str) -> bool {
    let is_time_then_day = || {
        let halves = text.split_once(' ');
        halves.is_some_and(|(time, day)| hour_of_day(time).is_some() && is_day(day))
    };
    text.len() <= MAX_BYTES
        && !text.bytes().all(|byte| byte.is_ascii_digit())
        && (is_day(text) || is_month(text) || hour_of_day(text).is_some() || is_time_then_day())
}

fn is_day(text: &str) -> bool {
    let Some(([a, b, c], time)) = split(text) else { return false };
    let is_joined = (b.gap == c.gap && matches!(b.gap, "-" | "/" | "."))
        || matches!(b.gap, "年" | "년")
        || a.month_name().or(b.month_name()).is_some();
    let day_or_month = |part: Token| part.counts_to(31) || part.month_name().is_some();
    let is_year_last = c.is_year() || (c.text.len() == 2 && c.number().is_some());
    is_joined
        && day_or_month(b)
        && ((a.is_year() && c.counts_to(31)) || (day_or_month(a) && is_year_last))
        // A fourth number after a dot makes it an address or a version.
        && !matches!(time[..], [Token { gap: ".", .. }])
        && Clock::read(text, &time).is_some_and(|clock| clock.is_all())
}

fn is_month(text: &str) -> bool {
    let mut parts = tokens(text);
    match [(); 3].map(|()| parts.next()) {
        [Some(year), Some(month), None] if year.is_year() => {
            month.month_name().is_some()
                || (month.counts_to(12) && matches!(month.gap, "-" | "/" | "年" | "년"))
        }
        [Some(month), Some(year), None] => month.month_name().is_some() && year.is_year(),
        _ => false,
    }
}

/// Whether the digits of a number are a date, as in 20240131 or 20240131153000.
pub(crate) fn is_packed(number: f64) -> bool {
    [1e6, 1e10, 1e12].iter().any(|unit| (19.0 * unit..21.0 * unit).contains(&number))
        && number.fract() == 0.0
        && days(&number.to_string()).is_some()
}

/// The seconds since 1970. Only a time in the form of RFC 3339 keeps its zone and fraction.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    let exact = DateTime::parse_from_rfc3339(text).map(|time| time.timestamp_micros() as f64 / 1e6);
    // Digits alone are a count of seconds, even if they look like 20240131.
    let is_count = text.bytes().all(|byte| byte.is_ascii_digit());
    exact.ok().or_else(|| days(text).filter(|_| !is_count).map(|days| days * 86_400.0))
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
            let mut numbers = tokens(text).map(Token::number);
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
    let ([a, b, c], time) = split(text)?;
    let (year, month, day) = match (a.month_name(), b.month_name()) {
        (_, month) if a.text.len() == 4 && a.number().is_some() => (a, month.or(b.number())?, c),
        _ if c.text.len() != 4 => return None,
        (_, Some(month)) => (c, month, a),
        (Some(month), _) => (c, month, b),
        _ => match order? {
            Order::DayFirst => (c, b.number()?, a),
            Order::MonthFirst => (c, a.number()?, b),
        },
    };
    let date = NaiveDate::from_ymd_opt(year.number()? as i32, month, day.number()?)?;
    let seconds = Clock::read(text, &time)?.seconds;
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
    fn unambiguous_spellings_give_the_same_day_and_hour() {
        let cases = [
            ("2024-01-31", 0.0),
            ("2024/1/31", 0.0),
            ("2024. 1. 31.", 0.0),
            ("31 Jan 2024", 0.0),
            ("31JAN2024", 0.0),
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
        for (month, name) in (1..).zip(MONTHS.split(' ')) {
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
            "pm",
            "",
        ] {
            assert_eq!(hour_of_day(text), None, "{text}");
        }
    }
}
