//! How a stream's tables become rows of numbers: as `klump fit` would prepare a sample of them.

use klump::Run;
use klump_table::spelling::quoted;
use klump_table::{Categories, Decision, Encoding, Role, Roles, Table, Values};
use serde::{Deserialize, Serialize};

use super::StreamOptions;
use crate::prepare::features::Features;
use crate::prepare::{Encoded, Encoder, weighting};
use crate::{Disclosure, Result};

/// The largest value that the core takes.
const LARGEST: f64 = 1e130;

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Basis {
    pub encoding: Encoding,
    /// The columns that identify people, which the centres do not show.
    pub hidden: Vec<String>,
    /// The columns that were set aside as copies, and can stand in for one that fails.
    #[serde(default)]
    pub spares: Vec<String>,
}

/// A table in a basis.
pub(super) struct Rows<'t> {
    /// Its features are the usable rows, with their weights.
    pub encoded: Encoded<'t>,
    /// For each row of the table, if a column gives them.
    pub times: Option<Vec<f64>>,
    /// The table's rows that the basis has no place for: those with a capped value, an unseen category,
    /// or values only in spare columns.
    pub strange: Vec<usize>,
    /// Those of them that have no value that counts, and so get no cluster.
    pub unplaced: Vec<usize>,
}

impl Rows<'_> {
    pub fn unplaced_from(&self, start: usize) -> &[usize] {
        &self.unplaced[self.unplaced.partition_point(|&row| row < start)..]
    }
}

impl Basis {
    /// Also returns notes on the columns that have no say, and warnings.
    pub fn fit(
        table: &Table,
        stands_for: Option<&[f64]>,
        options: &StreamOptions,
        run: &Run,
    ) -> Result<(Self, Vec<String>, Vec<String>)> {
        if let Some(name) = &options.time {
            table.require(name, "--time names")?;
        }
        let wishes = options.roles();
        let mut roles = Roles::decide(table, &wishes)?;
        for at in std::mem::take(&mut roles.texts) {
            roles.decisions[at].reason += ", which only klump fit clusters";
        }
        if roles.variables.is_empty() {
            return Err(roles.nothing_to_cluster(table).into());
        }
        if let Some(counts) = stands_for {
            roles.stand_for(counts);
        }
        let (mut encoding, _) =
            weighting::prepare(table, &mut roles, &wishes, Some(options.k), run)?;
        encoding.carry_idle_numbers(table, &roles, options.scale);
        let hidden = Disclosure::default().decide(table, &roles.variables)?.hidden;
        let copies = roles.decisions.iter().filter(|one| weighting::is_copy(one));
        let spares = copies.map(|one| one.column.clone()).collect();
        let basis = Self { encoding, hidden, spares };
        let note = |Decision { column, role, reason, .. }: &Decision| {
            let is_named = *role == Role::Weight || options.time.as_ref() == Some(column);
            (!is_named && !basis.counted().contains(&&**column))
                .then(|| format!("column {} is left out: {reason}", quoted(column)))
        };
        let notes = roles.decisions.iter().filter(|one| !one.used).filter_map(note).collect();
        Ok((basis, notes, roles.warnings))
    }

    /// The columns that have a say in the clusters.
    pub fn counted(&self) -> Vec<&str> {
        let features = self.encoding.features.iter();
        features.filter(|one| one.counts() && !one.is_carried()).map(|one| &*one.column).collect()
    }

    pub fn encode<'t>(
        &self,
        table: &'t Table,
        options: &StreamOptions,
        run: &Run,
    ) -> Result<Rows<'t>> {
        let (encoding, roles) = (&self.encoding, Roles::weighted_by(options.weight.as_deref()));
        let encoder = Encoder { encoding, text: None, na: &options.na, roles: Some(&roles) };
        let mut encoded = encoder.encode(table, run)?;
        let Encoded { features, bad_rows, weights, variables } = &mut encoded;
        let times = options.time.as_ref().map(|name| table.times(name, &options.na, bad_rows));
        let times = times.transpose()?;

        let (mut unusable, mut strange) = (features.rows_beyond(LARGEST), features.capped.clone());
        let n_counted = self.counted().len();
        let is_spare = |at: usize| {
            encoding.features[at].is_carried()
                && self.spares.contains(&encoding.features[at].column)
        };
        let spares: Vec<usize> = (0..encoding.features.len()).filter(|&at| is_spare(at)).collect();
        for gaps in features.gaps.chunk_by(|a, b| a.row == b.row) {
            let row = features.table_row(gaps[0].row);
            let counted = gaps.iter().filter(|gap| !encoding.features[gap.feature].is_carried());
            if counted.count() == n_counted {
                unusable.push(row);
                let is_filled = |&spare: &usize| gaps.iter().all(|gap| gap.feature != spare);
                strange.extend(spares.iter().any(is_filled).then_some(row));
            }
        }
        // A row of nothing but unseen categories has no features, so the gaps would not show it.
        for (feature, variable) in encoding.features.iter().zip(&*variables) {
            if let (Values::Categories(found), true) = (&variable.values, feature.counts()) {
                let unseen = feature.transform.unseen(found);
                let is_unseen = |code: u32| code != Categories::MISSING && unseen[code as usize];
                strange.extend((0..found.codes.len()).filter(|&row| is_unseen(found.codes[row])));
            }
        }
        unusable.sort_unstable();
        strange.sort_unstable();
        strange.dedup();
        let is_unplaced = |&row: &usize| {
            let has_nothing = !features.holds(row) || unusable.binary_search(&row).is_ok();
            has_nothing && !bad_rows.contains(row) && features.capped.binary_search(&row).is_err()
        };
        let unplaced = strange.iter().copied().filter(is_unplaced).collect();
        features.weights = weights.take();
        let mut usable = encoded.features.without(&encoded.bad_rows);
        if !unusable.is_empty() {
            usable = usable.retain(|row| unusable.binary_search(&row).is_err());
        }
        Ok(Rows { encoded: Encoded { features: usable, ..encoded }, times, strange, unplaced })
    }
}

/// How far the squared distances between the same rows differ in two bases, as a share of the second.
pub(super) fn distortion(old: &Features, new: &Features) -> f64 {
    let in_old = old.spread_out((0..old.n_rows()).map(Some).collect(), None);
    let both = |row: usize| Some((in_old[new.table_row(row)]?, row));
    let rows: Vec<(usize, usize)> = (0..new.n_rows()).filter_map(both).collect();
    let squared = |features: &Features, a: usize, b: usize| -> f64 {
        let pairs = features.matrix.row(a).into_iter().zip(features.matrix.row(b));
        pairs.map(|(x, y)| (x - y) * (x - y)).sum()
    };
    let (mut difference, mut total) = (0.0, f64::MIN_POSITIVE);
    for (at, a) in rows.iter().enumerate() {
        // A large prime pairs each row with one from anywhere in the stream.
        let b = rows[(at as u64 * 1_000_003 % rows.len() as u64) as usize];
        let (before, after) = (squared(old, a.0, b.0), squared(new, a.1, b.1));
        (difference, total) = (difference + (before - after).abs(), total + after);
    }
    difference / total
}
