//! The rows that a report shows. A fit only copies them; they are laid out when a report is asked for.

use klump::{Metric, Run};
use klump_table::spelling::shortened;
use klump_table::stats::spread;
use klump_table::{Column, Transform, Variable};

use super::excerpts::{Documents, EXCERPT_CHARS, People};
use super::profile::{Banded, is_of_rows};
use super::projection::{Projection, Space};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::prepare::text::document;
use crate::{Disclosed, Labelled, Result, Rows};

/// More dots than this show no more, and take seconds to lay out.
const MAX_ROWS: usize = 15_000;
const MIN_ROWS: usize = 1000;
/// Wide rows are sampled more thinly, to about this many prepared cells.
const MAX_CELLS: usize = 3_000_000;
/// About what the rows' values and texts may take of a page.
const PAGE_BYTES: usize = 2_400_000;
const BYTES_PER_VALUE: usize = 2;
const MAX_COLUMNS: usize = 1000;
const MAX_NAME_CHARS: usize = 120;
/// About what the layout takes of memory for each row.
const LAYOUT_BYTES: usize = 2000;
/// The rows that even the smallest cluster shows, unless there are thousands of clusters.
const FEWEST_SHOWN: usize = 12;

/// Rows from every cluster, with what the user lets a report show of them.
#[derive(Clone, Debug)]
pub(crate) struct RowSample {
    /// Each row's group at every level, from the coarsest; negative for noise.
    pub labels: Vec<Vec<i32>>,
    /// For each row, the cells that the user asked to see. Empty if there are none.
    pub names: Vec<String>,
    /// The rows that these stand for.
    pub n_rows: usize,
    features: Features,
    space: Space,
    columns: Vec<(Transform, Variable<'static>)>,
    documents: Option<Documents>,
    run: Run,
}

impl PreparedTable<'_> {
    /// Samples the `features` of the `labelled` rows, whose clusters have `sizes`.
    pub(crate) fn row_sample(
        &self,
        features: &Features,
        labelled: &Labelled,
        sizes: &[usize],
        metric: Metric,
        disclosed: &Disclosed,
    ) -> Result<RowSample> {
        let Self { table, roles, encoding, run, .. } = self;
        let shows_rows = disclosed.rows != Rows::None;
        let text = self.description.as_ref().or(self.text.as_ref()).filter(|_| shows_rows);
        let texts = text.map(|text| text.encoding.find(table)).transpose()?.unwrap_or_default();
        let shown = disclosed.shown.iter().filter_map(|name| table.position(name));
        let named: Vec<&Column> = (shown.map(|at| &table.columns()[at]))
            .filter(|column| shows_rows && texts.iter().all(|text| text.name != column.name))
            .collect();
        let name = |row: usize| {
            let cells = named.iter().map(|column| column.text(row)).filter(|cell| !cell.is_empty());
            shortened(&Vec::from_iter(cells).join(", "), MAX_NAME_CHARS).into_owned()
        };
        let columns: Vec<(&Transform, &Variable)> =
            (encoding.features.iter().zip(&roles.variables))
                .filter(|(feature, _)| is_of_rows(feature))
                .map(|(feature, variable)| (&feature.transform, variable))
                .filter(|(_, variable)| shows_rows && !disclosed.hidden.contains(&variable.name))
                .take(MAX_COLUMNS)
                .collect();

        let n_values: usize = columns.iter().map(|(_, variable)| Banded::count(variable)).sum();
        let profiled = if shows_rows { &self.profiled[..] } else { &[] };
        let n_values = n_values + profiled.len();
        let bytes = mean_of(table.n_rows(), |row| {
            shortened(&document(&texts, row, &[]), EXCERPT_CHARS).len() + name(row).len()
        });
        let text_cells = mean_of(features.n_rows(), |row| {
            features.text.as_ref().map_or(0, |text| text.row(row).len())
        });
        let wanted = (PAGE_BYTES / (BYTES_PER_VALUE * n_values + bytes).max(1))
            .min(MAX_CELLS / (features.matrix.width + text_cells).max(1))
            .min(run.memory() / 4 / LAYOUT_BYTES)
            .clamp(MIN_ROWS, MAX_ROWS);
        let label = |row: usize| labelled.labels[features.table_row(row)];
        let chosen = choose(features.n_rows(), wanted, sizes, label);
        let rows = Vec::from_iter(chosen.iter().map(|&row| features.table_row(row)));

        let levels = match &labelled.levels[..] {
            [] => std::slice::from_ref(&labelled.labels),
            levels => levels,
        };
        let is_whole = texts.iter().all(|column| disclosed.shown.contains(&column.name));
        let people = (!is_whole).then(|| People::of(table, &roles.decisions, disclosed));
        let select = |(transform, variable): (&Transform, &Variable)| {
            Ok((transform.clone(), variable.select(&rows)))
        };
        let profiled = profiled.iter().map(|column| column.select(table, &encoding.na, &rows));
        let columns = profiled.chain(columns.into_iter().map(select));
        let is_all = chosen.len() == features.n_rows();
        Ok(RowSample {
            labels: levels.iter().map(|all| rows.iter().map(|&row| all[row]).collect()).collect(),
            names: rows.iter().filter(|_| !named.is_empty()).map(|&row| name(row)).collect(),
            n_rows: features.n_rows(),
            features: if is_all { features.clone() } else { features.select(&chosen) }.unweighted(),
            space: self.space(features, metric),
            columns: columns.collect::<klump_table::Result<_>>()?,
            documents: text.map(|_| Documents::of(&texts, &rows, people)),
            // The fit's deadline and observer have ended by the time of a report.
            run: Run::new().with_seed(run.seed()).with_threads(rayon::current_num_threads()),
        })
    }
}

impl RowSample {
    pub fn has_columns(&self) -> bool {
        self.columns.iter().any(|(_, variable)| Banded::count(variable) > 0)
    }

    pub fn has_texts(&self) -> bool {
        self.documents.is_some()
    }

    pub fn project(&self) -> Projection {
        self.space.project(&self.features, &self.run)
    }

    pub fn columns(&self) -> Vec<Banded<'_>> {
        let banded = self.columns.iter().map(|(transform, own)| Banded::all_of(transform, own));
        banded.flatten().collect()
    }

    /// The start of each row's text. Empty if there is none to show.
    pub fn excerpts(&self) -> Vec<String> {
        let excerpts = || Ok(self.documents.as_ref().map(Documents::excerpts));
        self.run.install(excerpts).ok().flatten().unwrap_or_default()
    }
}

/// The mean `size` of a few of so many rows.
fn mean_of(n_rows: usize, size: impl Fn(usize) -> usize) -> usize {
    let rows = spread(n_rows, 200);
    let count = rows.len().max(1);
    rows.map(size).sum::<usize>() / count
}

/// About `wanted` rising rows from all over the table, and more of the clusters that those miss.
fn choose(
    n_rows: usize,
    wanted: usize,
    sizes: &[usize],
    label: impl Fn(usize) -> i32,
) -> Vec<usize> {
    let fewest = FEWEST_SHOWN.min(wanted / 2 / sizes.len().max(1));
    let mut lacking = Vec::from_iter(sizes.iter().map(|&size| size.min(fewest)));
    let mut n_lacking: usize = lacking.iter().sum();
    let mut take = |row: usize| {
        let count = usize::try_from(label(row)).ok().map(|label| &mut lacking[label]);
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let mut chosen = Vec::from_iter(spread(n_rows, wanted));
    n_lacking -= chosen.iter().filter(|&&row| take(row)).count();
    let mut taken = chosen.iter().peekable();
    let others = (0..n_rows).filter(|row| taken.next_if_eq(&row).is_none());
    let more = Vec::from_iter(others.filter(|&row| take(row)).take(n_lacking));
    chosen.extend(more);
    chosen.sort_unstable();
    chosen
}
