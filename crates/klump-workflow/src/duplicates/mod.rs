//! Groups of near-equal rows. Rows are deleted on this answer, so it uses none of the preparation for
//! clustering, which drops and blurs what tells single rows apart.

mod columns;
mod space;
mod summary;
mod words;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use columns::Compared;
pub use columns::ComparedColumn;
use klump::{Drafts, Run};
use klump_table::{Keep, Output, ReadOptions, Table};
pub use summary::{DuplicateGroup, DuplicateSummary};

use crate::error::on_pool;
use crate::{DuplicateOptions, Result, files};

/// The duplicates in a table. A row is kept unless an earlier kept row is within the threshold.
#[derive(Clone, Debug)]
pub struct Duplicates {
    /// For each row, the kept row that stands for it, which may be itself.
    pub originals: Vec<usize>,
    /// Its distance from that row.
    pub distances: Vec<f64>,
    /// The counts, and how the columns were compared.
    pub summary: DuplicateSummary,
    /// The column that identifies a row.
    id: Option<String>,
}

/// Finds the groups of near-equal rows, exactly.
pub fn duplicates(table: &Table, options: &DuplicateOptions, run: &Run) -> Result<Duplicates> {
    if let Some(threshold) = options.threshold.filter(|t| !t.is_finite() || *t < 0.0) {
        let option = klump::option_name("threshold");
        let problem = format!("{option}: must be a distance of 0 or more, not {threshold}");
        return Err(klump::Error::Parameter(problem).into());
    }
    if table.n_rows() == 0 {
        return Err(table.error("there are no rows").into());
    }
    on_pool(run, || {
        run.report("comparing", 0, 1, None);
        let names_columns = !options.columns.is_empty() || !options.ignore.is_empty();
        let view = if names_columns { table.split_matrix() } else { Cow::Borrowed(table) };
        // The columns of an array stay in their own units.
        let metric = options.metric.or(table.as_matrix().map(|_| klump::Metric::Euclidean));
        let compared = Compared::new(&view, &DuplicateOptions { metric, ..options.clone() }, run)?;
        let originals = compared.originals(run)?;
        let distance = |(row, &original): (usize, &usize)| match &compared.space {
            Some(space) if row != original => space.distance(row, original),
            _ => 0.0,
        };
        let distances = Vec::from_iter(originals.iter().enumerate().map(distance));
        let id = (0..table.columns().len()).find(|&at| table.only_names_rows(at));
        let summary = DuplicateSummary::new(&view, compared, &originals, &distances);
        let id = id.map(|at| table.columns()[at].name.clone());
        Ok(Duplicates { originals, distances, summary, id })
    })
}

impl Compared {
    fn originals(&self, run: &Run) -> Result<Vec<usize>> {
        let mut originals = Vec::from_iter(0..self.classes.len());
        let usable = || (0..self.classes.len()).filter(|&row| self.is_usable(row));
        let mut sizes = vec![0_usize; self.classes.len()];
        usable().for_each(|row| sizes[self.classes[row]] += 1);
        let (mut rows, mut firsts) = (Vec::new(), vec![None; self.classes.len()]);
        for row in usable().filter(|&row| sizes[self.classes[row]] > 1) {
            match &self.space {
                Some(space) if !space.has_no_direction(row) => rows.push(row),
                // An empty text or a vector of zeros says nothing, so something else must be equal.
                Some(_) if self.columns.iter().filter(|column| column.compared).count() == 1 => {}
                _ => originals[row] = *firsts[self.classes[row]].get_or_insert(row),
            }
        }
        let Some(space) = self.space.as_ref().filter(|_| !rows.is_empty()) else {
            return Ok(originals);
        };
        let mut candidates = BTreeMap::<_, Vec<usize>>::new();
        for (&row, component) in rows.iter().zip(space.components(&rows, self.threshold, run)?) {
            candidates.entry((self.classes[row], component)).or_default().push(row);
        }
        for rows in candidates.values().filter(|rows| rows.len() > 1) {
            space.thin(rows, self.threshold, &mut originals, run)?;
        }
        Ok(originals)
    }

    fn is_usable(&self, row: usize) -> bool {
        self.has_value[row] && !self.bad.contains(row)
    }
}

impl DuplicateOptions {
    /// `options`, with what the file of kept rows needs of the input.
    pub fn reading(&self, options: &ReadOptions) -> Result<ReadOptions> {
        let Some(path) = &self.unique else { return Ok(options.clone()) };
        let own =
            files::reading_for(Some(path), ReadOptions { keep: Keep::All, ..options.clone() })?;
        Ok(ReadOptions { keeps_types: own.keeps_types || options.keeps_types, ..own })
    }
}

impl Duplicates {
    /// Whether each row is the one of its group to keep.
    pub fn keep(&self) -> Vec<bool> {
        self.originals.iter().enumerate().map(|(row, &original)| row == original).collect()
    }

    /// Each row's group: the position of its original among the kept rows.
    pub fn groups(&self) -> Vec<i32> {
        let (mut groups, mut n_groups) = (Vec::with_capacity(self.originals.len()), 0);
        for &original in &self.originals {
            groups.push(groups.get(original).copied().unwrap_or_else(|| {
                n_groups += 1;
                n_groups - 1
            }));
        }
        groups
    }

    /// Drafts the file of `labels`, with the input's columns to put first, and that of the kept rows.
    pub fn write(
        &mut self,
        table: &Table,
        labels: Option<(&Path, &Keep)>,
        unique: Option<&Path>,
        drafts: &Drafts,
        run: &Run,
    ) -> Result<()> {
        let (groups, keep, mut warnings) = (self.groups(), self.keep(), Vec::new());
        on_pool(run, || {
            if let Some((path, inputs)) = labels {
                let results = [
                    ("group", Output::Integers(&groups)),
                    ("keep", Output::Flags(&keep)),
                    ("distance", Output::Numbers(&self.distances)),
                ];
                let inputs = inputs.columns(table, self.id.as_deref())?;
                let fill = |block: files::Block| block(keep.len(), &inputs, &results);
                warnings.extend(files::write_table(path, true, fill, drafts, run)?);
            }
            if let Some(path) = unique {
                // It would be read back as lines, with the header as a document.
                if table.documents().is_some() && path.extension().is_some_and(|end| end == "txt") {
                    let problem = "the kept documents are written as a table; use .csv or .jsonl";
                    let name = path.display().to_string();
                    return Err(klump_table::Error::new(problem).in_file(&name).into());
                }
                let kept = table.select(&Vec::from_iter((0..keep.len()).filter(|&row| keep[row])));
                let inputs = Vec::from_iter(kept.columns());
                let fill = |block: files::Block| block(kept.n_rows(), &inputs, &[]);
                warnings.extend(files::write_table(path, true, fill, drafts, run)?);
            }
            Ok(())
        })?;
        self.summary.warnings.append(&mut warnings);
        Ok(())
    }
}
