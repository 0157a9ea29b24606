//! What is wrong with the records, told once or at long intervals.

use klump::Warning;
use klump_table::spelling::{grouped, quoted};
use klump_table::{Census, Encoding, Error, Table};

use super::Tell;
use super::basis::Rows;

#[derive(Default)]
pub(super) struct Complaints {
    /// The records that this run has skipped.
    n_skipped: u64,
    /// The columns, and the warnings about times, that have been reported.
    columns: Vec<String>,
    time_warnings: Vec<Warning>,
}

impl Complaints {
    /// Names the first skipped record, and one more whenever their number has grown tenfold.
    pub fn about(&mut self, table: &Table, rows: &Rows, encoding: &Encoding, tell: Tell) {
        let (features, before) = (&rows.encoded.features, self.n_skipped);
        self.n_skipped += (table.n_rows() - features.n_rows()) as u64;
        if self.n_skipped.checked_ilog10() > before.checked_ilog10() {
            let is_skipped =
                |&row: &usize| row == features.n_rows() || features.table_row(row) != row;
            let row = (0..).find(is_skipped).unwrap_or(0);
            let bad =
                rows.encoded.bad_rows.tally().first.filter(|_| rows.encoded.bad_rows.contains(row));
            let unusable = || {
                let problem = match rows.unplaced.first() == Some(&row) {
                    true => {
                        "it has only categories that have not been learnt yet, or copies that are set aside"
                    }
                    false => "there is nothing to cluster on, or a value beyond ±1e130",
                };
                Error::new(problem).at(table.place(row))
            };
            let (fault, count) =
                (bad.unwrap_or_else(unusable), grouped(&self.n_skipped.to_string()));
            tell(
                "skipped",
                &format!("{} ({count} so far; more are counted)", fault.in_file(table.name())),
            );
        }
        let census = Census::of(encoding, table, &rows.encoded.variables);
        for (column, warning) in census.misread(encoding, table) {
            if !self.columns.iter().any(|told| told == column) {
                tell("warning", &warning);
                self.columns.push(column.to_owned());
            }
        }
    }

    /// Tells the warnings of the first preparation, which cover the columns that they name.
    pub fn warn(&mut self, warnings: &[String], encoding: &Encoding, tell: Tell) {
        warnings.iter().for_each(|warning| tell("warning", warning));
        let is_named = |column: &&String| {
            let name = format!("column {}", quoted(column));
            warnings.iter().any(|warning| warning.contains(&name))
        };
        self.columns
            .extend(encoding.features.iter().map(|one| &one.column).filter(is_named).cloned());
    }

    pub fn about_times(&mut self, warning: Option<Warning>, tell: Tell) {
        if let Some(warning) = warning.filter(|warning| !self.time_warnings.contains(warning)) {
            tell("warning", &warning.to_string());
            self.time_warnings.push(warning);
        }
    }
}
