//! Cells as numbers and levels, as `variable` reads them.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

use super::{Dialect, Query, Value, real};
use crate::spelling::number::plain;
use crate::spelling::percent::{Bare, PERCENT};
use crate::spelling::{FORMULA_ERRORS, NAMES, NO_VALUE, TRUTHS, category_key, level_keys};
use crate::{Error, Feature, Result, Transform};

impl Query {
    /// A column in its own units: a number, days, hours, or the index of a level, which is -1 for
    /// an unknown one. It is NULL where the cell is missing, or is spelled like one of `na`.
    pub fn read(&mut self, feature: &Feature, na: &[String]) -> Result<Value> {
        let cell = self.cell(&feature.column)?;
        let text = self.dialect.squeeze(&self.dialect.cast_to_text(&cell));
        let lower = format!("lower({text})");
        Ok(match &feature.transform {
            Transform::Vector { .. } => {
                return Err(Error::new("SQL cannot read its vectors").in_column(&feature.column));
            }
            Transform::Category { levels, .. } => self.level(text, levels, na),
            Transform::Number { date: true, .. } => self.days(lower, feature, na),
            Transform::Cycle { clock: true, .. } => self.hours(lower, na),
            _ => self.amount(&cell, lower, feature, na),
        })
    }

    fn amount(&mut self, cell: &str, lower: String, feature: &Feature, na: &[String]) -> Value {
        let (unit, is_flag) = match &feature.transform {
            Transform::Number { unit, flag, .. } => (unit.as_str(), *flag),
            _ => ("", false),
        };
        let bare = self.without_unit(cell, &lower, unit, feature);
        let mut number = self.number(bare, is_flag, feature.decimal_comma);
        if feature.bare == Some(Bare::Shares) {
            let has_sign = format!("replace({lower}, '%', '') <> {lower}");
            let (is_other, change) = match unit {
                PERCENT => (format!("{} AND NOT {has_sign}", self.dialect.is_text(cell)), "*"),
                _ => (has_sign, "/"),
            };
            let is_other = self.define(is_other, &[]);
            let formula =
                format!("CASE WHEN {is_other} THEN {number} {change} 100 ELSE {number} END");
            number = self.define(formula, &[is_other, number]);
        }
        let markers = na.iter().filter_map(|marker| marker.trim().parse().ok());
        let codes = feature.missing_codes.iter().copied().chain(markers);
        match Vec::from_iter(codes.filter(|code: &f64| code.is_finite()).map(real)).join(", ") {
            codes if codes.is_empty() => number,
            codes => self.define(
                format!("CASE WHEN {number} NOT IN ({codes}) THEN {number} END"),
                &[number],
            ),
        }
    }

    /// The digits of a cell, with a plain minus and only points and commas between them.
    fn without_unit(&mut self, cell: &str, lower: &str, unit: &str, feature: &Feature) -> Value {
        let dialect = self.dialect;
        let unit = if unit.is_empty() && feature.bare.is_some() { PERCENT } else { unit };
        let unit = (!unit.is_empty()).then(|| (format!("lower({})", dialect.text(unit)), "''"));
        let signs = [(" ", "''"), ("'", "''"), (")", "''"), ("(", "'-'"), ("−", "'-'")];
        let changes = unit.into_iter().chain(signs.map(|(from, to)| (dialect.text(from), to)));
        let mut bare = changes
            .fold(lower.to_owned(), |text, (from, to)| format!("replace({text}, {from}, {to})"));
        if feature.decimal_comma {
            // 1.234 is a thousand, unless the database holds it as a number.
            let is_grouped = format!(
                "{} AND {bare} LIKE '%.___' AND {bare} NOT LIKE '0.%'",
                dialect.is_text(cell)
            );
            bare = format!("{bare} || CASE WHEN {is_grouped} THEN ',0' ELSE '' END");
        }
        if dialect == Dialect::Sqlite {
            // It writes only 15 digits of a number.
            bare = format!("CASE typeof({cell}) WHEN 'real' THEN {cell} ELSE {bare} END");
        }
        let bare = self.define(bare, &[]);
        // Ledgers put the minus last.
        let turned = format!("'-' || substr({bare}, 1, length({bare}) - 1)");
        self.define(format!("CASE WHEN {bare} LIKE '%-' THEN {turned} ELSE {bare} END"), &[bare])
    }

    /// The number that `bare` spells. A lone comma before three digits parts thousands, unless the
    /// column has `decimal_comma`s.
    fn number(&mut self, bare: Value, is_flag: bool, decimal_comma: bool) -> Value {
        let dialect = self.dialect;
        let mut has_groups = format!("{bare} LIKE '%,___.%' OR {bare} LIKE '%,___,___'");
        if !decimal_comma {
            has_groups += &format!(" OR ({bare} LIKE '%,___' AND {bare} NOT LIKE '%.%')");
        }
        let truths = TRUTHS.iter().zip(0..).filter(|_| is_flag).map(|(words, number)| {
            format!("WHEN {bare} IN ({}) THEN '{number}' ", dialect.texts(words))
        });
        let digits = format!(
            "CASE {}WHEN {bare} NOT LIKE '%,%' THEN {bare} \
             WHEN {has_groups} THEN replace({bare}, ',', '') \
             ELSE replace(replace({bare}, '.', ''), ',', '.') END",
            String::from_iter(truths)
        );
        let digits = self.define(digits, &[bare]);
        self.define(dialect.number(&digits.to_string()), &[digits])
    }

    fn level(&mut self, text: String, levels: &[String], na: &[String]) -> Value {
        let dialect = self.dialect;
        let keys = level_keys(levels, levels);
        let known: BTreeMap<&String, usize> = keys.iter().zip(0..).collect();
        let truths = TRUTHS.into_iter().flatten();
        let spellings = Vec::from_iter(levels.iter().map(String::as_str).chain(truths));
        let mut outcomes: BTreeMap<String, String> = BTreeMap::new();
        let mut add = |spelling: &str, outcome: String| {
            outcomes.extend(forms(spelling).into_iter().map(|form| (form, outcome.clone())));
        };
        for (spelling, key) in spellings.iter().zip(level_keys(&spellings, levels)) {
            known.get(&key).into_iter().for_each(|level| add(spelling, level.to_string()));
        }
        const MISSING: &str = "-2";
        na.iter().for_each(|marker| add(marker, MISSING.to_owned()));
        outcomes.remove("");

        let text = self.define(text, &[]);
        let markers = NO_VALUE.iter().chain(&FORMULA_ERRORS).chain(&[""]);
        let markers = dialect.texts(markers.map(|marker| marker.to_ascii_lowercase()));
        let has_value =
            format!("lower({text}) NOT IN ({markers}) OR {text} IN ({})", dialect.texts(NAMES));
        let stem = format!(
            "CASE WHEN {text} LIKE '_%.' THEN substr({text}, 1, length({text}) - 1) ELSE {text} END"
        );
        // What `lower` makes of other letters depends on the engine and its locale.
        let letters = outcomes.keys().flat_map(|form| form.chars()).filter(|c| !c.is_ascii());
        let pairs = BTreeSet::from_iter(letters.filter_map(|small| Some((capital(small)?, small))));
        let (capitals, smalls): (String, String) = pairs.into_iter().unzip();
        let fold = |text: &str| match capitals.is_empty() || dialect == Dialect::Sqlite {
            true => format!("lower({text})"),
            false => format!("lower(translate({text}, {}))", dialect.texts([&capitals, &smalls])),
        };
        let key = self.define(format!("CASE WHEN {has_value} THEN {} END", fold(&stem)), &[text]);

        let (mut words, mut patterns, mut numbers) = <(String, String, String)>::default();
        for (form, outcome) in &outcomes {
            let has_letters = form.chars().any(|c| !c.is_ascii() && capital(c).is_some());
            let literal = dialect.text(form);
            match plain(form) {
                Some(number) => numbers += &format!(" WHEN {} THEN {outcome}", real(number)),
                None if dialect == Dialect::Sqlite && has_letters => {
                    let pattern = dialect.text(&pattern_of_any_case(form));
                    patterns += &format!(" WHEN {key} GLOB {pattern} THEN {outcome}");
                }
                None if *form == form.to_lowercase() => {
                    words += &format!(" WHEN {literal} THEN {outcome}");
                }
                None => words += &format!(" WHEN {} THEN {outcome}", fold(&literal)),
            }
        }
        // 2.0 is the level 2, but 02 and +2 are codes.
        let is_plain =
            format!("({key} NOT LIKE '0_%' OR {key} LIKE '0.%') AND {key} NOT LIKE '+%'");
        let number = format!("CASE WHEN {is_plain} THEN {} END", dialect.number(&key.to_string()));
        let cases = [(key.to_string(), words), (String::new(), patterns), (number, numbers)];
        let cases = cases.iter().filter(|(_, branches)| !branches.is_empty());
        let cases =
            String::from_iter(cases.map(|(of, branches)| format!("CASE {of}{branches} END, ")));
        let level = format!("coalesce({cases}CASE WHEN {key} IS NULL THEN {MISSING} END, -1)");
        let level = self.define(level, &[key]);
        self.define(format!("nullif({level}, {MISSING})"), &[level])
    }
}

/// The forms of a spelling that a query looks for, since no engine can be relied on to normalise
/// Unicode: its key, composed and decomposed, and the characters that it was fitted with.
fn forms(spelling: &str) -> Vec<String> {
    let key = category_key(spelling);
    let words = Vec::from_iter(spelling.split_whitespace()).join(" ");
    let words = words.strip_suffix('.').filter(|stem| !stem.is_empty()).unwrap_or(&words);
    // İ has no small letter of one character, and stays.
    let small =
        |c: char| if c.to_lowercase().len() == 1 { c.to_lowercase().next() } else { Some(c) };
    let own = Some(String::from_iter(words.chars().filter_map(small)));
    let own = own.filter(|own| plain(own).is_none());
    [key.nfd().collect(), key].into_iter().chain(own).collect()
}

/// The capital of a small letter, if that is one other character.
fn capital(small: char) -> Option<char> {
    small.to_uppercase().next().filter(|&big| big != small && big.to_lowercase().eq([small]))
}

/// For SQLite's `GLOB`, since its `lower` knows only ASCII.
fn pattern_of_any_case(form: &str) -> String {
    let class = |c: char| match capital(c).filter(|_| !c.is_ascii()) {
        Some(big) => format!("[{c}{big}]"),
        None if "*?[".contains(c) => format!("[{c}]"),
        None => c.to_string(),
    };
    form.chars().map(class).collect()
}
