//! The column by which labels are joined to their rows. A join on values that repeat would be wrong.

use foldhash::HashSet;
use klump::for_caller;

use super::names::{Hint, hint};
use super::{Decision, Role};
use crate::spelling::means_no_value;
use crate::survey::hashes;
use crate::{Cell, Column, Table};

/// The position of the best id without repeats. If there is none, the ids' reasons say why.
pub(super) fn choose(table: &Table, decisions: &mut [Decision]) -> Option<usize> {
    let hint = |at: usize| hint(&table.columns[at].name);
    let is_id = |&at: &usize| {
        decisions[at].role == Role::Id
            && !matches!(hint(at), Some(Hint::Address | Hint::MaybeAddress))
    };
    let mut ids: Vec<usize> = (0..decisions.len()).filter(is_id).collect();
    ids.sort_by_key(|&at| hint(at).is_none());
    let key = ids.iter().copied().find(|&at| is_unique(&table.columns[at]));
    if let (None, Some(&best)) = (key, ids.first()) {
        decisions[best].reason += &for_caller("; not unique, so labels carry it only with `keep`");
    }
    key
}

/// Whether most rows have a value, and no two have the same.
pub(crate) fn is_unique(column: &Column) -> bool {
    let Some(cells) = column.cells() else { return false };
    // A running number, the usual id, needs no table of its values.
    if cells.n_texts() == 0 && cells.numbers().is_sorted_by(|a, b| a < b) {
        return true;
    }
    let is_missing =
        |row: usize| matches!(cells.get(row), Cell::Text(text) if means_no_value(text));
    let mut seen = HashSet::default();
    hashes(cells).all(|(hash, row)| seen.insert(hash) || is_missing(row))
        && 2 * seen.len() > cells.len()
}
