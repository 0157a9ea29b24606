//! Lets each column of a table count as much as it separates groups; see [`klump::subspace`].

use klump::Run;
use klump::subspace::{self, Relevance, SAMPLE_ROWS, Weighting};
use klump_table::spelling::quoted;
use klump_table::stats::spread;
use klump_table::{Encoding, RoleOptions, Roles, Scale, Table, Transform, Variable};

use crate::Result;
use crate::features::Features;

/// The preparation of the used columns. Those that are set aside leave `roles`, with their reason.
/// `n_clusters` is the number that was asked for.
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
    if options.scale == Scale::Auto && roles.texts.is_empty() && !has_vectors {
        let sample = Sample::of(table, roles, n_clusters);
        if let Some((mut weighting, rows)) = sample.learn(&encoding, run)? {
            if reconsider_logs(&mut encoding, roles, &weighting, &rows) {
                weighting = sample.learn(&encoding, run)?.map_or(weighting, |(again, _)| again);
            }
            apply(&weighting, &mut encoding, roles);
        }
    }
    encoding.describe(roles, options.scale);
    Ok(encoding)
}

/// The rows that the weights are learnt on.
struct Sample {
    rows: Vec<usize>,
    table: Table,
    variables: Vec<Variable<'static>>,
    weights: Option<Vec<f64>>,
    n_clusters: Option<usize>,
}

impl Sample {
    fn of(table: &Table, roles: &Roles, n_clusters: Option<usize>) -> Self {
        let weights = roles.row_weights.as_deref();
        let counted: Option<Vec<usize>> =
            weights.map(|weights| (0..weights.len()).filter(|&row| weights[row] > 0.0).collect());
        let rows = spread(counted.as_ref().map_or(table.n_rows(), Vec::len), SAMPLE_ROWS);
        let rows = rows.map(|at| counted.as_ref().map_or(at, |counted| counted[at]));
        let rows: Vec<usize> = rows.filter(|&row| !roles.bad_rows.contains(row)).collect();
        Self {
            table: table.select(&rows),
            variables: roles.variables.iter().map(|variable| variable.select(&rows)).collect(),
            weights: weights.map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            rows,
            n_clusters,
        }
    }

    /// What is learnt of each of the encoding's units, and the table's row for each that was looked at.
    fn learn(&self, encoding: &Encoding, run: &Run) -> Result<Option<(Weighting, Vec<usize>)>> {
        let mut plain = encoding.clone();
        plain.features.iter_mut().for_each(|one| one.multiply_weight(one.weight.recip()));
        let mut features =
            Features::new(&self.table, &plain, &self.variables, None, self.weights.as_deref())?;
        if features.n_rows() == 0 || plain.is_in_kilometres() {
            return Ok(None);
        }
        features.fill_from_neighbours();
        let dimensions = |unit: Vec<usize>| unit.into_iter().flat_map(|at| features.spans[at].clone());
        let columns: Vec<Vec<usize>> = plain.units().into_iter().map(|unit| dimensions(unit).collect()).collect();
        let weighting = subspace::learn(&features.data()?, &columns, self.n_clusters, run)
            .map_err(|error| features.explain(error.into(), &self.table, &plain))?;
        let rows = weighting.rows.iter().map(|&row| self.rows[features.table_row(row as usize)]).collect();
        Ok(Some((weighting, rows)))
    }
}

/// Within groups it shows far better than over all rows whether an amount should be logged. Returns
/// whether any decision changed.
fn reconsider_logs(encoding: &mut Encoding, roles: &Roles, weighting: &Weighting, rows: &[usize]) -> bool {
    let mut has_changed = false;
    for (unit, groups) in encoding.units().into_iter().zip(&weighting.groups) {
        let groups = groups.iter().flatten().copied();
        let groups: Vec<(usize, u32)> = rows.iter().copied().zip(groups).collect();
        has_changed |= !groups.is_empty() && encoding.reconsider_log(unit[0], roles, &groups);
    }
    has_changed
}

fn apply(weighting: &Weighting, encoding: &mut Encoding, roles: &mut Roles) {
    let (units, mut reasons) = (encoding.units(), vec![None; encoding.features.len()]);
    for (column, unit) in units.iter().enumerate() {
        let reason = match weighting.relevance[column] {
            Relevance::Unrelated => Some("it is unrelated to the groups in other columns".to_owned()),
            Relevance::Repeats(other) => {
                Some(format!("it repeats {}", quoted(&encoding.features[units[other][0]].column)))
            }
            _ => None,
        };
        for &index in unit {
            let (feature, is_given) = (&mut encoding.features[index], roles.usages[index].weight.is_some());
            if weighting.is_one_hot[column] {
                roles.decisions[feature.position].reason += "; one category with the flags beside it";
            }
            match &reason {
                _ if is_given && weighting.is_one_hot[column] => feature.multiply_weight(0.5),
                _ if is_given => {}
                Some(reason) => reasons[index] = Some(format!("{reason} (--weight {}=1 keeps it)", quoted(&feature.column))),
                None => feature.multiply_weight(weighting.weight(column)),
            }
        }
    }
    encoding.set_aside(roles, &reasons);
}
