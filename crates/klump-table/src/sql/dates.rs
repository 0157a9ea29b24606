//! Dates and times in digits. They are read by arithmetic, since each engine's own parser fails on other text.

use super::{Query, Value};
use crate::spelling::{FORMULA_ERRORS, NO_NUMBER, NO_VALUE};
use crate::{DateOrder, Feature};

const DIGITS: &str = "0123456789";

impl Query {
    /// The days since 1970 of a text in lower case.
    pub(super) fn days(&mut self, text: String, feature: &Feature, na: &[String]) -> Value {
        let (dialect, text) = (self.dialect, self.define(text, &[]));
        let is_packed = format!(
            "length({text}) = 8 AND {} = ''",
            dialect.trim_start(&text.to_string(), DIGITS)
        );
        let parted = format!(
            "substr({text}, 1, 4) || '-' || substr({text}, 5, 2) || '-' || substr({text}, 7)"
        );
        let mut rest =
            self.define(format!("CASE WHEN {is_packed} THEN {parted} ELSE {text} END"), &[text]);
        let [a, b, c] = [(); 3].map(|()| {
            let after = dialect.trim_start(&rest.to_string(), DIGITS);
            let digits = format!("substr({rest}, 1, length({rest}) - length({after}))");
            let field = self.define(dialect.number(&digits), &[rest]);
            rest = self.define(format!("trim(substr({after}, 2))"), &[rest]);
            field
        });
        let seconds = self.seconds(rest, feature.in_utc);
        let year_last = match feature.date_order {
            Some(DateOrder::DayFirst) => Some([c, b, a]),
            Some(DateOrder::MonthFirst) => Some([c, a, b]),
            None => None,
        };
        let day = |[y, m, d]: [Value; 3]| {
            // Years that start in March have their leap day last.
            let year = format!("({y} - CASE WHEN {m} < 3 THEN 1 ELSE 0 END)");
            let month = format!("({m} + CASE WHEN {m} < 3 THEN 9 ELSE -3 END)");
            format!(
                " WHEN {y} BETWEEN 100 AND 9999 AND {m} BETWEEN 1 AND 12 AND {d} BETWEEN 1 AND 31 THEN 365 * {year} \
                 + floor({year} / 4) - floor({year} / 100) + floor({year} / 400) + floor((153 * {month} + 2) / 5) + {d} - 719469"
            )
        };
        let orders = String::from_iter([[a, b, c]].into_iter().chain(year_last).map(day));
        let days =
            self.define(format!("CASE{orders} END + {seconds} / 86400"), &[a, b, c, seconds]);
        self.unless_missing(days, text, na)
    }

    /// The hours of a time of day in lower case.
    pub(super) fn hours(&mut self, text: String, na: &[String]) -> Value {
        let text = self.define(text, &[]);
        let seconds = self.seconds(text, false);
        let hours = self.define(format!("{seconds} / 3600"), &[seconds]);
        self.unless_missing(hours, text, na)
    }

    /// The seconds since midnight of a time such as `9:30`, `3:00 pm` or `14:00:00.5+02`; 0 for no text.
    fn seconds(&mut self, text: Value, in_utc: bool) -> Value {
        let dialect = self.dialect;
        let padded = format!(
            "CASE WHEN {text} = '' THEN '00:00' WHEN {text} LIKE '_:%' THEN '0' || {text} \
             WHEN {text} LIKE '__:%' THEN {text} END"
        );
        let time = self.define(padded, &[text]);
        let pair = |of: Value, at: usize| dialect.number(&format!("substr({of}, {at}, 2)"));
        let clock = format!(
            "3600 * {} + 60 * {} + CASE WHEN {time} LIKE '__:__:%' THEN {} ELSE 0 END",
            pair(time, 1),
            pair(time, 4),
            pair(time, 7)
        );
        let clock = self.define(clock, &[time]);
        let tail = dialect.trim_start(&time.to_string(), "0123456789:.");
        let tail = self.define(format!("replace(trim({tail}), ':', '')"), &[time]);
        let offset = format!("(3600 * {} + 60 * coalesce({}, 0))", pair(tail, 2), pair(tail, 4));
        let zone = |sign: char, inverse: char| {
            let shift = if in_utc { format!(" {inverse} {offset}") } else { String::new() };
            format!("WHEN {tail} LIKE '{sign}__' OR {tail} LIKE '{sign}____' THEN {clock}{shift}")
        };
        let morning = format!("{clock} - CASE WHEN {clock} < 43200 THEN 0 ELSE 43200 END");
        let seconds = format!(
            "CASE WHEN {tail} IN ('', 'z', 'utc', 'gmt') THEN {clock} WHEN {tail} = 'am' THEN {morning} \
             WHEN {tail} = 'pm' THEN {morning} + 43200 {} {} END",
            zone('+', '-'),
            zone('-', '+')
        );
        self.define(seconds, &[clock, tail])
    }

    /// `value` where `text` stands for one. If none was read there, the row is unreadable.
    fn unless_missing(&mut self, value: Value, text: Value, na: &[String]) -> Value {
        let markers = [&NO_VALUE[..], &NO_NUMBER, &FORMULA_ERRORS, &[""]].concat().into_iter();
        let markers = markers.chain(na.iter().map(|marker| marker.trim()));
        let markers = markers.map(str::to_ascii_lowercase);
        let is_given = format!("{text} NOT IN ({})", self.dialect.texts(markers));
        let is_given = self.define(is_given, &[text]);
        let is_unreadable = format!("CASE WHEN {is_given} AND {value} IS NULL THEN 1 ELSE 0 END");
        let is_unreadable = self.define(is_unreadable, &[is_given, value]);
        self.unreadable.push(is_unreadable);
        self.define(format!("CASE WHEN {is_given} THEN {value} END"), &[is_given, value])
    }
}
