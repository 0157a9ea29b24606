//! What pandas notes in an Arrow schema: which columns are its index, and which numbers are periods.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{Field, Schema};
use chrono::{DateTime, NaiveDate};
use serde_json::Value;

/// The names of the columns that hold the frame's index.
pub(super) fn index_of(schema: &Schema) -> Vec<String> {
    let notes = schema.metadata().get("pandas").and_then(|json| json.parse::<Value>().ok());
    let levels = notes.iter().flat_map(|notes| notes["index_columns"].as_array()).flatten();
    levels.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Whether a level of the index got its name only from pyarrow.
pub(super) fn is_nameless(level: &str) -> bool {
    level.starts_with("__index_level_")
}

/// Periods as pandas prints them. Any other array stays as it is.
pub(super) fn spell_periods(field: &Field, array: &ArrayRef) -> ArrayRef {
    let spelled = || {
        field.extension_type_name().filter(|&name| name == "pandas.period")?;
        let notes: Value = field.extension_type_metadata()?.parse().ok()?;
        let frequency = notes["freq"].as_str()?.trim_start_matches(|c: char| c.is_ascii_digit());
        let ordinals = array.as_primitive_opt::<Int64Type>()?.iter();
        Some(ordinals.map(|ordinal| period(ordinal?, frequency)).collect::<StringArray>())
    };
    spelled().map_or_else(|| array.clone(), |texts| Arc::new(texts))
}

/// Periods are counted from the one that holds the start of 1970.
fn period(ordinal: i64, frequency: &str) -> Option<String> {
    let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
    let moment = |seconds: i64| Some(DateTime::from_timestamp(seconds, 0)?.naive_utc());
    let date = |days: i64| -> Option<NaiveDate> { Some(moment(days.checked_mul(86_400)?)?.date()) };
    let split = |per: i64| (ordinal.div_euclid(per), ordinal.rem_euclid(per));
    let minute = |seconds: i64| {
        Some(moment(ordinal.checked_mul(seconds)?)?.to_string().strip_suffix(":00")?.to_owned())
    };
    let fraction = |digits: usize| {
        let (seconds, rest) = split(10_i64.pow(digits as u32));
        Some(format!("{}.{rest:0digits$}", moment(seconds)?))
    };
    match unit {
        "Y" | "A" => Some(ordinal.checked_add(1970)?.to_string()),
        "Q" => Some(format!("{}Q{}", 1970 + split(4).0, split(4).1 + 1)),
        "M" => Some(format!("{}-{:02}", 1970 + split(12).0, split(12).1 + 1)),
        "W" => {
            let days = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
            let last = days.iter().position(|&day| day == anchor)? as i64 - 4;
            let last = ordinal.checked_mul(7)?.checked_add(last)?;
            Some(format!("{}/{}", date(last.checked_sub(6)?)?, date(last)?))
        }
        "B" => {
            // The count starts on a Thursday.
            let (weeks, days) = split(5);
            let days = weeks.checked_mul(7)?.checked_add(if days < 2 { days } else { days + 2 });
            Some(date(days?)?.to_string())
        }
        "D" => Some(date(ordinal)?.to_string()),
        "h" | "H" => minute(3600),
        "min" | "T" => minute(60),
        "s" | "S" => Some(moment(ordinal)?.to_string()),
        "ms" | "L" => fraction(3),
        "us" | "U" => fraction(6),
        "ns" | "N" => fraction(9),
        _ => Some(format!("{ordinal} {frequency}")),
    }
}
