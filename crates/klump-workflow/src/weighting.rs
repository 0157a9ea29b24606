//! Lets each column of a table count as much as it separates groups; see [`klump::subspace`].

use klump::Run;
use klump::subspace::{self, Relevance, SAMPLE_ROWS, Weighting};
use klump_table::spelling::quoted;
use klump_table::stats::spread;
use klump_table::{Encoding, RoleOptions, Roles, Scale, Table, Transform, Variable};

use crate::Result;
use crate::features::Features;

/// Far from any likely seed of a run, by which the rows of a large file's sample were drawn already.
const TICKET_SEED: u64 = 0x9e37_79b9_7f4a_7c15;

/// The preparation of the used columns, of which `roles` gets an account. `n_clusters` is the number
/// that was asked for.
pub(crate) fn prepare(
    table: &Table,
    roles: &mut Roles,
    options: &RoleOptions,
    n_clusters: Option<usize>,
    run: &Run,
) -> Result<Encoding> {
    let mut encoding = Encoding::draft(table, roles, options)?;
    // Text and vectors have a geometry of their own, and are balanced against the columns as a whole.
    let has_vectors =
        encoding.features.iter().any(|one| matches!(one.transform, Transform::Vector { .. }));
    let mut remarks = Vec::new();
    if options.scale == Scale::Auto && roles.texts.is_empty() && !has_vectors {
        let sample = Sample::of(table, roles, &encoding, n_clusters);
        let mut learnt = sample.learn(&encoding, run)?;
        if learnt.as_ref().is_some_and(|learnt| learnt.reconsider_logs(&mut encoding, roles)) {
            learnt = sample.learn(&encoding, run)?;
        }
        remarks = learnt.map_or(Vec::new(), |learnt| learnt.apply(&mut encoding, roles));
    }
    encoding.describe(roles, options.scale);
    for (position, remark) in remarks {
        roles.decisions[position].reason += &format!("; {remark}");
    }
    Ok(encoding)
}

/// The rows that the weights are learnt on.
struct Sample {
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
    let tickets = table.tickets(TICKET_SEED);
    let rows: Vec<usize> = (0..weights.len())
        .filter(|&row| weights[row] > tickets[row] * each)
        .filter(is_good)
        .collect();
    let weights = rows.iter().map(|&row| weights[row].max(each)).collect();
    (rows, Some(weights))
}

impl Sample {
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
        features.fill_from_neighbours();
        let dimensions =
            |unit: &Vec<usize>| unit.iter().flat_map(|&at| features.spans[at].clone()).collect();
        let columns: Vec<Vec<usize>> = self.units.iter().map(dimensions).collect();
        let weighting = subspace::learn(&features.data()?, &columns, self.n_clusters, run)
            .map_err(|error| features.explain(error.into(), &self.table, &plain))?;
        let in_table = |&row: &u32| self.rows[features.table_row(row as usize)];
        let rows = weighting.rows.iter().map(in_table).collect();
        Ok(Some(Learnt { units: &self.units, weighting, rows }))
    }
}

impl Learnt<'_> {
    /// Within groups it shows far better than over all rows whether an amount should be logged.
    /// Returns whether any decision changed.
    fn reconsider_logs(&self, encoding: &mut Encoding, roles: &Roles) -> bool {
        let mut has_changed = false;
        for (unit, groups) in self.units.iter().zip(&self.weighting.groups) {
            let Some(groups) = groups else { continue };
            let groups: Vec<_> = self.rows.iter().copied().zip(groups.iter().copied()).collect();
            has_changed |= encoding.reconsider_log(unit[0], roles, &groups);
        }
        has_changed
    }

    /// Weighs the features. Returns remarks on some, with their positions in the table.
    fn apply(&self, encoding: &mut Encoding, roles: &Roles) -> Vec<(usize, String)> {
        let (weighting, mut remarks) = (&self.weighting, Vec::new());
        for (column, unit) in self.units.iter().enumerate() {
            let why_not = match weighting.relevance[column] {
                Relevance::Unrelated => Some("it is unrelated to the groups".to_owned()),
                Relevance::Repeats(other) => Some(format!(
                    "it follows from {}",
                    quoted(&encoding.features[self.units[other][0]].column)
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
