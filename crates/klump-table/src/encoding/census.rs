//! What a table's cells are like beside a fitted encoding. The counts add up over the blocks of a file.

use serde::Serialize;

use super::apply::{Slot, slots};
use super::{Encoding, Feature, Transform};
use crate::spelling::{category_key, counted, date_of, quoted, rounded};
use crate::stats::Quantiles;
use crate::variable::unreadable_warning;
use crate::{Decision, Place, Result, Table, Tally, Values, Variable};

/// With fewer values than this, a batch may differ from the training data by chance.
const ENOUGH_FOR_DRIFT: usize = 20;
/// A change of spread by more than this factor is drift.
const SPREAD_FACTOR: f64 = 8.0;
/// How many unknown categories of a column are listed.
const MAX_UNSEEN: usize = 100;

/// The cells of each feature that are missing, unreadable or unknown.
#[derive(Clone, Debug, Default)]
pub struct Census {
    n_rows: usize,
    features: Vec<Counts>,
}

#[derive(Clone, Debug, Default)]
struct Counts {
    missing: Tally<Place>,
    unreadable: Tally<(Place, String)>,
    warning: Option<String>,
    /// Categories without a dimension: their key, spelling and rows.
    unknown: Vec<(String, String, usize)>,
    n_unknown: usize,
}

/// How a table differs from the training data.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Categories that the training data lacked, commonest first within a column.
    pub unseen: Vec<Unseen>,
    /// Columns whose values have moved far from the training data.
    pub drifted: Vec<String>,
    /// The above, and unreadable cells, in words.
    pub warnings: Vec<String>,
}

/// A category that the training data lacked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unseen {
    /// The column.
    pub column: String,
    /// The category.
    pub value: String,
    /// The rows that have it.
    pub rows: usize,
}

impl Census {
    /// Counts the cells of the `variables` that `encoding` read from `table`.
    pub fn of(encoding: &Encoding, table: &Table, variables: &[Variable]) -> Self {
        let count = |(transform, variable): (&Transform, &Variable)| {
            let first_missing = || variable.first_missing().map(|row| table.place(row));
            let mut counts = Counts {
                missing: Tally::of(variable.n_missing, first_missing),
                unreadable: variable.unreadable.clone(),
                warning: variable.warning.clone(),
                ..Counts::default()
            };
            if let (Transform::Category { levels, rare_share, .. }, Values::Categories(found)) =
                (transform, &variable.values)
            {
                let slots = slots(levels, *rare_share, found);
                let unknown = (0..slots.len()).filter(|&at| !matches!(slots[at], Slot::Level(_)));
                counts.n_unknown = unknown.clone().map(|at| found.counts[at]).sum();
                let entry = |at: usize| {
                    (category_key(&found.levels[at]), found.levels[at].clone(), found.counts[at])
                };
                counts.unknown = unknown.take(MAX_UNSEEN).map(entry).collect();
            }
            counts
        };
        let transforms = encoding.features.iter().map(|feature| &feature.transform);
        Self { n_rows: table.n_rows(), features: transforms.zip(variables).map(count).collect() }
    }

    /// Adds the counts of later rows.
    pub fn merge(&mut self, later: Self) {
        self.n_rows += later.n_rows;
        self.features.resize_with(later.features.len(), Counts::default);
        for (ours, later) in self.features.iter_mut().zip(later.features) {
            ours.missing.merge(later.missing);
            ours.unreadable.merge(later.unreadable);
            ours.warning = ours.warning.take().or(later.warning);
            ours.n_unknown += later.n_unknown;
            for entry in later.unknown {
                match ours.unknown.iter_mut().find(|known| known.0 == entry.0) {
                    Some(known) => known.2 += entry.2,
                    None => ours.unknown.push(entry),
                }
            }
            ours.unknown.sort_by(|a, b| b.2.cmp(&a.2).then_with(|| a.0.cmp(&b.0)));
            ours.unknown.truncate(MAX_UNSEEN);
        }
    }

    /// Replaces the counts of missing cells in the decisions that `encoding` came from.
    pub fn recount(&self, encoding: &Encoding, decisions: &mut [Decision]) {
        for (feature, counts) in encoding.features.iter().zip(&self.features) {
            let decision = &mut decisions[feature.position];
            decision.missing = counts.missing.count;
            decision.first_missing = counts.missing.first.map(|place| place.to_string());
        }
    }

    /// Each column with cells that are not numbers, or could be read in two ways, and the warning about it.
    pub fn misread<'a>(&self, encoding: &'a Encoding, table: &Table) -> Vec<(&'a str, String)> {
        let warning = |(feature, counts): (&'a Feature, &Counts)| {
            let unreadable = unreadable_warning(table, &feature.column, &counts.unreadable);
            Some((&*feature.column, unreadable.or_else(|| counts.warning.clone())?))
        };
        encoding.features.iter().zip(&self.features).filter_map(warning).collect()
    }

    /// The warnings about columns that lack most of their values.
    pub fn scarce(
        &self,
        encoding: &Encoding,
        table: &Table,
        variables: &[Variable],
    ) -> Vec<String> {
        let warning = |(variable, counts): (&Variable, &Counts)| {
            let problem = format!("it has no value in {}", counted(counts.missing.count, "row"));
            let is_scarce =
                counts.missing.count * 2 > self.n_rows && self.n_rows >= ENOUGH_FOR_DRIFT;
            is_scarce.then(|| table.error(problem).in_column(&variable.name).to_string())
        };
        let columns = variables.iter().zip(&self.features).zip(&encoding.features);
        columns.filter(|(_, feature)| feature.counts()).filter_map(|(of, _)| warning(of)).collect()
    }

    /// Compares with the training data. Drift is judged on `variables`, which may be of a sample.
    pub fn findings(
        &self,
        encoding: &Encoding,
        table: &Table,
        variables: &[Variable],
    ) -> Result<Findings> {
        let mut all = Findings::default();
        let features = encoding.features.iter().zip(variables).zip(&self.features);
        for ((feature, variable), counts) in features {
            let about = |finding: String| table.error(finding).in_column(&variable.name);
            let n_missing = counts.missing.count;
            if feature.counts()
                && n_missing == self.n_rows
                && n_missing > 1
                && counts.unreadable.count > 0
            {
                let problem = "it holds text, but held numbers in training; check that it is the right column";
                return Err(about(problem.to_owned()));
            }
            let mut findings = changes(&feature.transform, variable);
            all.drifted.extend(findings.first().map(|_| feature.column.clone()));
            if let Transform::Category { rare_share, .. } = feature.transform
                && counts.n_unknown as f64 > 2.0 * rare_share * self.n_rows as f64
            {
                let examples: Vec<_> =
                    counts.unknown.iter().take(5).map(|(_, value, _)| quoted(value)).collect();
                let (rows, examples) = (counted(counts.n_unknown, "row"), examples.join(", "));
                let seen = if rare_share > 0.0 { "rare or unseen" } else { "unseen" };
                findings.push(format!(
                    "categories {seen} in training, in {rows}: {examples}; the other columns place these rows"
                ));
                all.unseen.extend(counts.unknown.iter().map(|(_, value, rows)| Unseen {
                    column: feature.column.clone(),
                    value: value.clone(),
                    rows: *rows,
                }));
            }
            all.warnings.extend(counts.warning.clone().or_else(|| variable.warning.clone()));
            all.warnings.extend(unreadable_warning(table, &variable.name, &counts.unreadable));
            all.warnings.extend(findings.into_iter().map(|finding| about(finding).to_string()));
        }
        Ok(all)
    }
}

/// How a column of numbers has drifted, in words.
fn changes(transform: &Transform, variable: &Variable) -> Vec<String> {
    let mut findings = Vec::new();
    let &Transform::Number { date, ref unit, percentiles: Some(before), .. } = transform else {
        return findings;
    };
    let show = |value: f64| if date { date_of(value) } else { rounded(value) };
    if !unit.is_empty() && !variable.unit.is_empty() && !unit.eq_ignore_ascii_case(&variable.unit) {
        let (now, before) = (quoted(&variable.unit), quoted(unit));
        findings
            .push(format!("the unit is {now}, but was {before} in training; convert the values"));
    }
    if let Some(now) = variable.values.numbers().and_then(|numbers| drift(before, numbers)) {
        let [now, before] = [now, before]
            .map(|p| format!("{} (most from {} to {})", show(p[1]), show(p[0]), show(p[2])));
        findings.push(format!(
            "its values have moved far from training: the median is {now}, and was {before}; check the unit, or fit again"
        ));
    }
    findings
}

/// The new percentiles, if they are far from the old.
fn drift([low, _, high]: [f64; 3], numbers: &[f64]) -> Option<[f64; 3]> {
    let quantiles = Quantiles::of(numbers);
    let now = [0.05, 0.5, 0.95].map(|share| quantiles.at(share));
    let (spread, new_spread) = (high - low, now[2] - now[0]);
    let is_large = quantiles.values().len() >= ENOUGH_FOR_DRIFT;
    let margin = if is_large { 0.0 } else { 2.0 * spread };
    let has_moved = (is_large || spread > 0.0) && (now[1] < low - margin || now[1] > high + margin);
    let has_stretched = is_large
        && spread > 0.0
        && !(1.0 / SPREAD_FACTOR..=SPREAD_FACTOR).contains(&(new_spread / spread));
    (has_moved || has_stretched).then_some(now)
}
