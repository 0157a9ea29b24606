//! The tests on the way to a leaf, as one readable condition for each column.

use klump_table::Transform;
use klump_table::spelling::{date_of, grouped, with_unit};

use super::split::{Column, MOST_LEVELS};
use crate::rules::{Cells, Test};

pub(super) fn conditions(path: &[(&Test, bool)], columns: &[Column]) -> String {
    let mut asked: Vec<&Column> = Vec::new();
    for (test, _) in path {
        if asked.iter().all(|column| column.index != test.feature) {
            asked.extend(columns.iter().find(|column| column.index == test.feature));
        }
    }
    let condition = |column: &Column| {
        let tests = path.iter().copied().filter(|(test, _)| test.feature == column.index);
        let answers = Answers { column, tests: tests.collect() };
        match &column.feature.transform {
            Transform::Category { levels, .. } => answers.of_levels(levels),
            _ => answers.of_numbers(),
        }
    };
    if asked.is_empty() {
        return "always".to_owned();
    }
    Vec::from_iter(asked.into_iter().map(condition)).join(" and ")
}

/// The tests of one column, each with its answer.
struct Answers<'a> {
    column: &'a Column<'a>,
    tests: Vec<(&'a Test, bool)>,
}

impl Answers<'_> {
    fn admit(&self, cell: f64) -> bool {
        self.tests.iter().all(|(test, answer)| test.passes(cell) == *answer)
    }

    fn admit_blanks(&self) -> bool {
        self.column.has_blanks && self.admit(f64::NAN)
    }

    fn of_levels(&self, levels: &[String]) -> String {
        let Column { feature, is_nameable, has_blanks, .. } = self.column;
        let named = (0..levels.len()).filter(|&level| !levels[level].is_empty());
        let (inside, outside): (Vec<_>, Vec<_>) = named.partition(|&at| self.admit(at as f64));
        // "is DSL" reads better than "is not in (Fiber, None)", if there is nothing else to be.
        let is_listable = matches!(feature.transform, Transform::Category { rare_share: 0.0, .. })
            && inside.len() <= MOST_LEVELS
            && inside.iter().all(|&level| is_nameable[level]);
        let (verb, listed, blank) = match self.admit(Cells::OTHER) && !is_listable {
            true => ("is not", outside, *has_blanks && !self.admit(f64::NAN)),
            false => ("is", inside, self.admit_blanks()),
        };
        let words = listed.iter().map(|&level| format!("\"{}\"", levels[level]));
        let words: Vec<String> = words.chain(blank.then(|| "blank".to_owned())).collect();
        match &words[..] {
            [word] => format!("{} {verb} {word}", feature.column),
            _ => format!("{} {verb} in ({})", feature.column, words.join(", ")),
        }
    }

    fn of_numbers(&self) -> String {
        let Column { feature, cells, .. } = self.column;
        let name = &feature.column;
        if self.tests.iter().any(|(test, answer)| *answer && test.below.is_none()) {
            return format!("{name} is blank");
        }
        let limits = |side: bool| {
            self.tests
                .iter()
                .filter_map(move |(test, answer)| test.below.filter(|_| *answer == side))
        };
        let bounds = [limits(false).reduce(f64::max), limits(true).reduce(f64::min)];
        let is_flag =
            matches!(feature.transform, Transform::Number { flag: true, date: false, .. });
        let only = cells.iter().find(|&&cell| is_flag && !cell.is_nan() && self.admit(cell));
        let range = match (bounds.map(|bound| bound.map(|bound| self.spelled(bound))), only) {
            ([None, None], _) => return format!("{name} is not blank"),
            (_, Some(&value)) => format!("{name} is {}", self.spelled(value)),
            ([Some(low), None], _) => format!("{name} ≥ {low}"),
            ([None, Some(high)], _) => format!("{name} < {high}"),
            ([Some(low), Some(high)], _) => format!("{low} ≤ {name} < {high}"),
        };
        if self.admit_blanks() { format!("({range} or blank)") } else { range }
    }

    /// A threshold with all its digits, since a reader may apply it.
    fn spelled(&self, value: f64) -> String {
        let transform = &self.column.feature.transform;
        if let Some(unit) = self.column.seconds() {
            let seconds = (value * unit).ceil() as i64;
            let (day, time) = (seconds.div_euclid(86_400) as f64, seconds.rem_euclid(86_400));
            let clock = format!("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60);
            let clock = clock.strip_suffix(":00").unwrap_or(&clock);
            return match transform {
                Transform::Cycle { .. } => clock.to_owned(),
                _ if time == 0 => date_of(day),
                _ => format!("{} {clock}", date_of(day)),
            };
        }
        let digits = klump_table::Cell::Number(value.abs()).text();
        let (whole, rest) = digits.split_at(digits.find(['.', 'e']).unwrap_or(digits.len()));
        let number = format!("{}{}{rest}", if value < 0.0 { "-" } else { "" }, grouped(whole));
        match transform {
            Transform::Number { unit, .. } => with_unit(&number, unit),
            _ => number,
        }
    }
}
