//! The columns of a table that lies in several parts, matched by name.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, new_empty_array};
use arrow_schema::DataType;
use foldhash::{HashMap, HashSet};

use super::partitions::Partition;
use crate::spelling::{counted, name_key, quoted};
use crate::table::Original;
use crate::{Column, Error, Result, Table};

/// Makes the blocks of all parts alike.
#[derive(Debug, Default)]
pub(super) struct Union {
    names: Arc<Vec<String>>,
    /// Without rows. One whose type differs between parts has no `original`.
    columns: Vec<Column>,
    /// The position of the column for each spelling of a name.
    positions: HashMap<String, usize>,
    /// For each part, the positions of the columns that it lacks.
    lacking: Vec<Vec<usize>>,
    partitions: Vec<Partition>,
    pub has_mixed_types: bool,
}

fn arrow_type(column: &Column) -> Option<&DataType> {
    match &column.original {
        Some(Original::Arrow(arrays)) => arrays.first().map(|array| array.data_type()),
        _ => None,
    }
}

/// A part's keys may be just wide enough for its own categories, as those of pandas are.
fn with_wide_keys(array: &ArrayRef) -> ArrayRef {
    let Some(levels) = array.as_any_dictionary_opt() else { return array.clone() };
    let keys = match levels.keys().data_type() {
        DataType::Int32 => return array.clone(),
        _ if levels.values().is_empty() => Int32Array::new_null(array.len()),
        _ => {
            let keys = levels.normalized_keys().into_iter().map(|key| key as i32);
            Int32Array::new(keys.collect(), levels.keys().nulls().cloned())
        }
    };
    Arc::new(DictionaryArray::new(keys, levels.values().clone()))
}

/// The columns of a block with their types, and no rows.
pub(super) fn head_of(block: &Table) -> Table {
    let mut head = block.select(&[]);
    for (empty, column) in head.columns.iter_mut().zip(&block.columns) {
        if let Some(data_type) = arrow_type(column) {
            empty.original =
                Some(Original::Arrow(vec![with_wide_keys(&new_empty_array(data_type))]));
        }
    }
    head
}

impl Union {
    /// `heads` has the columns of each of the `files`. Without `has_fixed_columns` any row may
    /// bring new ones, so they are joined block by block instead.
    pub fn new(files: &[&Path], heads: &[Table], has_fixed_columns: bool) -> Result<Self> {
        let names = Arc::new(files.iter().map(|file| super::name_of(file)).collect());
        let mut union = Self { names, partitions: Partition::all(files), ..Self::default() };
        // Some writers leave the column in the files too.
        union.partitions.retain(|key| heads.iter().all(|head| head.position(&key.name).is_none()));
        if has_fixed_columns {
            for (head, name) in heads.iter().zip(union.names.clone().iter()) {
                union.add(head, &heads[0]).map_err(|error| error.in_file(name))?;
            }
        }
        let lacking = |head: &Table| {
            let own = head.columns.iter().flat_map(|column| union.positions.get(&column.name));
            let own: HashSet<usize> = own.copied().collect();
            (0..union.columns.len()).filter(|at| !own.contains(at)).collect()
        };
        Ok(Self { lacking: heads.iter().map(lacking).collect(), ..union })
    }

    /// Columns may be added or dropped over time. A part that does both is of another table.
    fn add(&mut self, head: &Table, first: &Table) -> Result<()> {
        let n_known = self.columns.len();
        let mut unmatched: HashSet<usize> = (0..n_known).collect();
        let (same, other): (Vec<_>, Vec<_>) =
            head.columns.iter().partition(|column| self.positions.contains_key(&column.name));
        for column in same {
            unmatched.remove(&self.positions[&column.name]);
            self.join_types(self.positions[&column.name], column);
        }
        let mut by_key: HashMap<String, usize> =
            unmatched.iter().map(|&at| (name_key(&self.columns[at].name), at)).collect();
        for column in other {
            let at = by_key.remove(&name_key(&column.name)).unwrap_or_else(|| {
                self.columns.push(column.clone());
                self.columns.len() - 1
            });
            unmatched.remove(&at);
            self.positions.insert(column.name.clone(), at);
            self.join_types(at, column);
        }
        let lacked = unmatched.iter().min().map(|&at| quoted(&self.columns[at].name));
        let added = self.columns.get(n_known).map(|column| quoted(&column.name));
        let width = |table: &Table| table.as_matrix().map_or(table.columns.len(), |m| m.width);
        let n_shared = n_known - unmatched.len();
        let difference = match (lacked, added) {
            _ if !head.has_names && width(head) != width(first) => {
                format!("{}, not {}", counted(width(head), "column"), width(first))
            }
            (Some(lacked), Some(added)) => format!("a column {added} and no column {lacked}"),
            _ if n_known > 0 && 2 * n_shared < self.columns.len() => {
                format!("only {} in common", counted(n_shared, "column"))
            }
            _ => return Ok(()),
        };
        Err(Error::new(format!(
            "this part does not match {}: it has {difference}; give the parts the same columns, \
             or name only the files of one table",
            self.names[0]
        )))
    }

    fn join_types(&mut self, at: usize, column: &Column) {
        let known = &mut self.columns[at];
        known.categorical |= column.categorical;
        match (arrow_type(known), arrow_type(column)) {
            (Some(DataType::Null), _) => known.original.clone_from(&column.original),
            (Some(ours), Some(theirs)) if ours != theirs && !theirs.is_null() => {
                (known.original, self.has_mixed_types) = (None, true);
            }
            _ => {}
        }
    }

    pub fn is_partition(&self, name: &str) -> bool {
        self.partitions.iter().any(|key| name_key(&key.name) == name_key(name))
    }

    /// Makes a block of a part, which may have been read without some columns, a block of the table.
    pub fn adopt(&self, mut block: Table, part: usize) -> Result<Table> {
        let n_rows = block.n_rows();
        block.columns.extend(self.lacking[part].iter().map(|&at| self.columns[at].blank(n_rows)));
        block.columns.sort_by_cached_key(|column| self.positions.get(&column.name));
        for column in &mut block.columns {
            let Some(known) = self.positions.get(&column.name).map(|&at| &self.columns[at]) else {
                continue;
            };
            if let Some(Original::Arrow(arrays)) = &mut column.original {
                arrays.iter_mut().for_each(|array| *array = with_wide_keys(array));
            }
            match (arrow_type(column), arrow_type(known)) {
                (Some(DataType::Null), _) => *column = known.blank(n_rows),
                (Some(_), None) => column.original = None,
                _ => {}
            }
            (column.name, column.categorical) = (known.name.clone(), known.categorical);
        }
        for key in &self.partitions {
            if block.as_matrix().is_none() && block.columns.iter().all(|c| c.name != key.name) {
                block.columns.push(key.column(part, n_rows)?);
            }
        }
        Ok(block.in_part(part, &self.names))
    }

    /// What was read, and what the readers said about each part.
    pub fn notes(&self, of_parts: Vec<Vec<String>>, n_others: usize) -> Vec<String> {
        const SHOWN: usize = 10;
        let mut read = format!("read {} as one table", counted(self.names.len(), "part"));
        if !self.partitions.is_empty() {
            let keys: Vec<_> = self.partitions.iter().map(|key| quoted(&key.name)).collect();
            read += &format!(", with {} from the names of their folders", keys.join(", "));
        }
        if n_others > 0 {
            read += &format!("; skipped {}", counted(n_others, "other file"));
        }
        // Each note with its first part, and the number of further ones.
        let mut found: HashMap<String, (usize, usize)> = HashMap::default();
        for (part, (notes, lacking)) in of_parts.into_iter().zip(&self.lacking).enumerate() {
            let names = lacking.iter().map(|&at| quoted(&self.columns[at].name));
            for note in names.map(|name| format!("no column {name}, so it is empty")).chain(notes) {
                found.entry(note).and_modify(|(_, more)| *more += 1).or_insert((part, 0));
            }
        }
        let mut found: Vec<_> = found.into_iter().map(|(note, parts)| (parts, note)).collect();
        found.sort();
        let worded = found.iter().take(SHOWN).map(|((part, more), note)| match more {
            0 => format!("part {}: {note}", part + 1),
            _ => format!("part {} and {}: {note}", part + 1, counted(*more, "other")),
        });
        let rest = found.len().saturating_sub(SHOWN);
        let rest = (rest > 0).then(|| format!("{} about the parts", counted(rest, "more note")));
        [read].into_iter().chain(worded).chain(rest).collect()
    }
}
