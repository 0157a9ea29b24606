//! What there is to say about the duplicates. It names rows by their places, and shows no value.

use std::cmp::Reverse;

use klump::{Metric, for_caller};
use klump_table::Table;
use klump_table::spelling::{counted, figure, quoted, rounded};
use serde::Serialize;

use super::columns::{Compared, ComparedColumn};
use crate::show::terminal::{grid, heading, paragraphs, safe};

const MAX_GROUPS: usize = 10;
const MAX_PLACES: usize = 5;

/// What `klump duplicates --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DuplicateSummary {
    /// The table's name.
    pub source: String,
    /// Its rows.
    pub n_rows: usize,
    /// The rows to keep.
    pub n_kept: usize,
    /// The others.
    pub n_duplicates: usize,
    /// Of those, the rows at a distance above zero from the one that is kept.
    pub n_near: usize,
    /// The groups of more than one row.
    pub n_groups: usize,
    /// The distance that the threshold is for, unless all columns must be equal.
    pub metric: Option<Metric>,
    /// The largest distance between a duplicate and the row that is kept.
    pub threshold: f64,
    /// How each column was compared.
    pub columns: Vec<ComparedColumn>,
    /// The largest groups.
    pub largest: Vec<DuplicateGroup>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

/// A kept row and its duplicates.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DuplicateGroup {
    /// Its rows.
    pub size: usize,
    /// The largest distance from the kept row.
    pub distance: f64,
    /// Where its first rows stand, beginning with the kept one.
    pub places: Vec<String>,
}

impl DuplicateSummary {
    pub(super) fn new(
        table: &Table,
        compared: Compared,
        originals: &[usize],
        distances: &[f64],
    ) -> Self {
        let (n_rows, mut sizes) = (originals.len(), vec![0; originals.len()]);
        originals.iter().for_each(|&original| sizes[original] += 1);
        let n_kept = sizes.iter().filter(|&&size| size > 0).count();
        let mut groups = Vec::from_iter((0..n_rows).filter(|&row| sizes[row] > 1));
        groups.sort_by_key(|&row| Reverse(sizes[row]));
        let describe = |&kept: &usize| {
            let rows = || (kept..n_rows).filter(|&row| originals[row] == kept);
            DuplicateGroup {
                size: sizes[kept],
                distance: rows().map(|row| distances[row]).fold(0.0, f64::max),
                places: rows().take(MAX_PLACES).map(|row| table.place(row).to_string()).collect(),
            }
        };
        let mut warnings = Vec::new();
        let bad = compared.bad.tally();
        if let Some(first) = bad.first {
            let rows = counted(bad.count, "row");
            warnings.push(format!(
                "kept {rows} that could not be read, and may be written without cells; the first: {first}"
            ));
        }
        if let Some(&id) = compared.ids.first().filter(|_| n_kept < n_rows && !compared.has_content)
        {
            let remedy = for_caller(
                "if that makes them different records, name it in `columns` with the others",
            );
            let name = quoted(&table.columns()[id].name);
            warnings
                .push(format!("the duplicates differ in {name}, which was not compared; {remedy}"));
        }
        if compared.space.is_none() && compared.threshold > 0.0 {
            warnings.push(for_caller("`threshold` has no effect, since every column must be equal; `text` compares a column by its words"));
        }
        let mut notes = table.notes().to_vec();
        let is_empty = |&row: &usize| !compared.has_value[row] && !compared.bad.contains(row);
        if let n_empty @ 1.. = (0..n_rows).filter(is_empty).count() {
            notes.push(format!("kept {} with nothing to compare", counted(n_empty, "row")));
        }
        Self {
            source: table.name().to_owned(),
            n_rows,
            n_kept,
            n_duplicates: n_rows - n_kept,
            n_near: distances.iter().filter(|&&distance| distance > 0.0).count(),
            n_groups: groups.len(),
            metric: compared.space.as_ref().map(|space| space.metric()),
            threshold: compared.threshold,
            columns: compared.columns,
            largest: groups.iter().take(MAX_GROUPS).map(describe).collect(),
            notes,
            warnings,
        }
    }

    /// The summary for a terminal of this width.
    pub fn to_text(&self, width: u16) -> String {
        let rule = match self.metric {
            None => "equal in every compared column".to_owned(),
            Some(Metric::Cosine) => format!("within a cosine distance of {}", self.threshold),
            Some(_) => format!("within a distance of {}", self.threshold),
        };
        let mut found = vec![format!(
            "{} in {}, {rule}; {} to keep",
            counted(self.n_duplicates, "duplicate"),
            counted(self.n_groups, "group"),
            counted(self.n_kept, "row")
        )];
        let near = || format!("Near, but not equal: {}", figure(self.n_near));
        found.extend((self.n_near > 0).then(near));
        let columns = self.columns.chunk_by(|a, b| a.reason == b.reason).map(|alike| {
            let name = |at: usize| safe(&alike[at].column);
            let names = match alike.len() {
                ..=3 => Vec::from_iter((0..alike.len()).map(name)).join(", "),
                count => format!("{} to {} ({count})", name(0), name(count - 1)),
            };
            vec![
                names,
                format!("{}{}", if alike[0].compared { "" } else { "no: " }, alike[0].reason),
            ]
        });
        let groups = self.largest.iter().map(|group| {
            let more = if group.size > group.places.len() { ", ..." } else { "" };
            let places = klump_table::spelling::printable(&group.places.join(", ")).into_owned();
            vec![figure(group.size), rounded(group.distance), places + more]
        });
        let groups = grid(&["rows", "distance", "where (the first is kept)"], 2, groups, width);
        paragraphs([
            heading(&self.source, self.n_rows, &self.notes),
            vec![grid(&["column", "compared"], 0, columns, width)],
            found,
            Vec::from_iter((self.n_groups > 0).then_some(groups)),
        ])
    }
}
