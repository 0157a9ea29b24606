//! Lets each column of a table count as much as it separates groups; see [`klump::subspace`].

use klump::Run;
use klump::subspace::{self, Column, Relevance, SAMPLE_ROWS, Weighting};
use klump_table::spelling::quoted;
use klump_table::stats::{Quantiles, spread};
use klump_table::{Decision, Encoding, Gap, RoleOptions, Roles, Scale, Table, Transform, Variable};

use super::features::Features;
use crate::Result;

/// Far from any likely seed of a run, by which the rows of a large file's sample were drawn already.
const RANK_SEED: u64 = 0x9e37_79b9_7f4a_7c15;

const FOLLOWS: &str = "it follows from";

/// Whether a column was set aside as a copy of another.
pub(crate) fn is_copy(decision: &Decision) -> bool {
    decision.reason.contains(FOLLOWS)
}

/// A preparation before its weights are learnt, and before the decisions tell of it.
pub(crate) struct Even {
    pub encoding: Encoding,
    pub decisions: Vec<Decision>,
    pub scale: Scale,
}

impl Even {
    /// Standardising pixels would make the quiet ones at the edge as loud as the rest.
    fn new(table: &Table, roles: &Roles, options: &RoleOptions, usual: &Encoding) -> Result<Self> {
        let decisions = roles.decisions.clone();
        if !are_like_pixels(&roles.variables) {
            return Ok(Self { encoding: usual.clone(), decisions, scale: options.scale });
        }
        let unscaled = RoleOptions { scale: Scale::None, ..options.clone() };
        Ok(Self {
            encoding: Encoding::fit(table, roles, &unscaled)?,
            decisions,
            scale: Scale::None,
        })
    }
}

/// Whether there are many columns of numbers, of which most span nearly the range of them all.
fn are_like_pixels(variables: &[Variable]) -> bool {
    const FEWEST: usize = 32;
    let range = |variable: &Variable| {
        let quantiles = Quantiles::of(variable.values.numbers()?);
        Some((quantiles.at(0.0), quantiles.at(1.0)))
    };
    let ranges = (variables.len() >= FEWEST).then(|| variables.iter().map(range).collect());
    let Some(ranges): Option<Vec<_>> = ranges.flatten() else { return false };
    let widen = |a: (f64, f64), b: &(f64, f64)| (a.0.min(b.0), a.1.max(b.1));
    let (least, most) = ranges.iter().fold(ranges[0], widen);
    2 * ranges.iter().filter(|own| own.1 - own.0 >= 0.9 * (most - least)).count() > ranges.len()
}

/// The preparation of the used columns, of which `roles` gets an account. `n_clusters` is the number
/// that was asked for.
pub(crate) fn prepare(
    table: &Table,
    roles: &mut Roles,
    options: &RoleOptions,
    n_clusters: Option<usize>,
    run: &Run,
) -> Result<(Encoding, Option<Even>)> {
    let mut encoding = Encoding::fit(table, roles, options)?;
    // Text and vectors have a geometry of their own, and are balanced against the columns as a whole.
    let has_vectors =
        encoding.features.iter().any(|one| matches!(one.transform, Transform::Vector { .. }));
    let (mut remarks, mut even) = (Vec::new(), None);
    if options.scale == Scale::Auto && roles.texts.is_empty() && !has_vectors {
        let sample = Subsample::of(table, roles, &encoding, n_clusters);
        let mut learnt = sample.learn(&encoding, run)?;
        even = learnt.as_ref().map(|_| Even::new(table, roles, options, &encoding)).transpose()?;
        if learnt.as_ref().is_some_and(|learnt| learnt.reconsider_logs(&mut encoding, roles)) {
            learnt = sample.learn(&encoding, run)?;
        }
        remarks = learnt.map_or(Vec::new(), |learnt| learnt.apply(&mut encoding, roles));
    }
    encoding.describe(roles, options.scale);
    for (position, remark) in remarks {
        roles.decisions[position].reason += &format!("; {remark}");
    }
    Ok((encoding, even))
}

/// The same, without learning any weights.
pub(crate) fn prepare_evenly(
    table: &Table,
    roles: &mut Roles,
    options: &RoleOptions,
) -> Result<Encoding> {
    let encoding = Encoding::fit(table, roles, options)?;
    encoding.describe(roles, options.scale);
    Ok(encoding)
}

/// The rows that the weights are learnt on.
struct Subsample {
    rows: Vec<usize>,
    table: Table,
    variables: Vec<Variable<'static>>,
    weights: Option<Vec<f64>>,
    /// The features that are weighed as one column, for each such column.
    units: Vec<Vec<usize>>,
    n_clusters: Option<usize>,
}

/// What the sample shows of its units.
struct Learnt<'a> {
    units: &'a [Vec<usize>],
    /// The units whose blanks are an answer. Their marks are the first columns of the weighting.
    marked: Vec<usize>,
    weighting: Weighting,
    /// The table's row for each that the weighting looked at.
    rows: Vec<usize>,
}

/// About [`SAMPLE_ROWS`] usable rows. Weighted ones are drawn by weight, and stand for those left out.
fn draw(table: &Table, roles: &Roles) -> (Vec<usize>, Option<Vec<f64>>) {
    let is_good = |&row: &usize| !roles.bad_rows.contains(row);
    let Some(weights) = roles.row_weights.as_deref() else {
        return (spread(table.n_rows(), SAMPLE_ROWS).filter(is_good).collect(), None);
    };
    let each = if weights.len() > SAMPLE_ROWS {
        weights.iter().sum::<f64>() / SAMPLE_ROWS as f64
    } else {
        0.0
    };
    let ranks = table.random_ranks(RANK_SEED);
    let rows: Vec<usize> = (0..weights.len())
        .filter(|&row| weights[row] > ranks[row] * each)
        .filter(is_good)
        .collect();
    let weights = rows.iter().map(|&row| weights[row].max(each)).collect();
    (rows, Some(weights))
}

impl Subsample {
    fn of(table: &Table, roles: &Roles, encoding: &Encoding, n_clusters: Option<usize>) -> Self {
        let (rows, weights) = draw(table, roles);
        let variables: Vec<_> =
            roles.variables.iter().map(|variable| variable.select(&rows)).collect();
        // A column that is mostly filled in from the others would only echo them.
        let is_mostly_known = |&index: &usize| {
            2 * variables[index].n_missing <= rows.len() || encoding.features[index].blank.is_some()
        };
        let mut units = encoding.units();
        units.retain(|unit| unit.iter().all(is_mostly_known));
        Self { table: table.select(&rows), variables, weights, rows, units, n_clusters }
    }

    fn learn(&self, encoding: &Encoding, run: &Run) -> Result<Option<Learnt<'_>>> {
        if self.units.is_empty() || encoding.is_in_kilometres() {
            return Ok(None);
        }
        let mut plain = encoding.clone();
        for feature in &mut plain.features {
            match feature.counts() {
                true => feature.multiply_weight(feature.weight.recip()),
                false => feature.weight = 1.0,
            }
        }
        let mut features =
            Features::new(&self.table, &plain, &self.variables, None, self.weights.as_deref())?;
        if features.n_rows() == 0 {
            return Ok(None);
        }
        let is_marked = |&unit: &usize| plain.features[self.units[unit][0]].blank.is_some();
        let marked: Vec<usize> = (0..self.units.len()).filter(is_marked).collect();
        let mut columns: Vec<Column> =
            marked.iter().map(|&unit| split_off_mark(&mut features, self.units[unit][0])).collect();
        features.gaps.sort_unstable();
        features.fill_from_neighbours();
        let mut filled = vec![Vec::new(); features.spans.len()];
        features.gaps.iter().for_each(|gap| filled[gap.feature].push(gap.row));
        columns.extend(self.units.iter().map(|unit| Column {
            dimensions: unit.iter().flat_map(|&at| features.spans[at].clone()).collect(),
            // A longitude is unknown wherever its latitude is.
            filled: std::mem::take(&mut filled[unit[unit.len() - 1]]),
        }));
        let weighting = subspace::learn(&features.data()?, &columns, self.n_clusters, run)
            .map_err(|error| features.locate_error(error.into(), &self.table, &plain))?;
        let in_table = |&row: &u32| self.rows[features.table_row(row as usize)];
        let rows = weighting.rows.iter().map(in_table).collect();
        Ok(Some(Learnt { units: &self.units, marked, weighting, rows }))
    }
}

/// Makes the mark of a feature's blanks a column of its own, and its blanks gaps. Being blank and the
/// values given may each be related to the groups or not, and the marks of a skipped block are copies.
fn split_off_mark(features: &mut Features, feature: usize) -> Column {
    features.spans[feature].end -= 1;
    let mark = features.spans[feature].end;
    let blank_rows = (0..features.n_rows()).filter(|&row| features.matrix.get(row, mark) != 0.0);
    let gaps: Vec<Gap> = blank_rows.map(|row| Gap { row, feature }).collect();
    features.gaps.extend(gaps);
    Column { dimensions: vec![mark], filled: Vec::new() }
}

impl Learnt<'_> {
    /// The unit that a column of the weighting belongs to.
    fn unit_of(&self, column: usize) -> &[usize] {
        &self.units[self.marked.get(column).copied().unwrap_or_else(|| column - self.marked.len())]
    }

    /// A unit's column in the weighting, or that of its mark if only that counts.
    fn column_of(&self, unit: usize) -> usize {
        let own = self.marked.len() + unit;
        let original = |mark: usize| match self.weighting.relevance[mark] {
            Relevance::Repeats(other) => other,
            _ => mark,
        };
        let mark = self.marked.binary_search(&unit).ok().map(original);
        mark.filter(|&mark| self.weighting.weight(mark) > 0.0 && self.weighting.weight(own) == 0.0)
            .unwrap_or(own)
    }

    /// Within groups it shows far better than over all rows whether an amount should be logged.
    /// Returns whether any decision changed.
    fn reconsider_logs(&self, encoding: &mut Encoding, roles: &Roles) -> bool {
        let mut has_changed = false;
        for (unit, groups) in self.units.iter().zip(&self.weighting.groups[self.marked.len()..]) {
            let Some(groups) = groups else { continue };
            let groups: Vec<_> = self.rows.iter().copied().zip(groups.iter().copied()).collect();
            has_changed |= encoding.reconsider_log(unit[0], roles, &groups);
        }
        has_changed
    }

    /// Weighs the features. Returns remarks on some, with their positions in the table.
    fn apply(&self, encoding: &mut Encoding, roles: &Roles) -> Vec<(usize, String)> {
        let (weighting, mut remarks) = (&self.weighting, Vec::new());
        for (at, unit) in self.units.iter().enumerate() {
            let column = self.column_of(at);
            let why_not = match weighting.relevance[column] {
                Relevance::Unrelated => Some("it is unrelated to the groups".to_owned()),
                Relevance::Repeats(other) => Some(format!(
                    "{FOLLOWS} {}",
                    quoted(&encoding.features[self.unit_of(other)[0]].column)
                )),
                _ => None,
            };
            for &index in unit {
                let feature = &mut encoding.features[index];
                let mut remark = |text: String| remarks.push((feature.position, text));
                if weighting.is_one_hot[column] {
                    remark("one category with the flags beside it".to_owned());
                }
                if roles.usages[index].weight.is_none() {
                    why_not.iter().for_each(|why| remark(format!("set aside, since {why}")));
                    feature.multiply_weight(weighting.weight(column));
                }
            }
        }
        remarks
    }
}
