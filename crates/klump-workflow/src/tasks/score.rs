//! Scoring a clustering that any tool may have made.

use std::borrow::Cow;

use klump::{Metric, Run, for_caller};
use klump_table::spelling::{counted, quoted};
use klump_table::{Categories, Roles, Table};

use crate::error::on_pool;
use crate::explain::scores::{categories, internal_scores};
use crate::prepare::features::Features;
use crate::prepare::text::Text;
use crate::prepare::weighting;
use crate::{AllScores, Labelled, NO_CLUSTER, Result, ScoreOptions, ScoreSummary, Scores};

/// Scores any clustering of `table`, whose columns are prepared as for a fit.
pub fn score(table: &Table, options: &ScoreOptions, run: &Run) -> Result<ScoreSummary> {
    on_pool(run, || {
        let mut role_options = options.roles.clone();
        role_options.ignore.extend(options.labels.is_none().then(|| options.cluster.to_owned()));
        let table = &*if role_options.names_columns() {
            table.split_matrix()
        } else {
            Cow::Borrowed(table)
        };
        let (_, Categories { codes, levels, .. }) =
            read_labels(table, options.labels.as_ref(), &options.cluster)?;
        let labels = codes.into_iter().map(|code| code.try_into().unwrap_or(NO_CLUSTER));
        let (labels, n_clusters) = (Vec::from_iter(labels), levels.len());
        let mut roles = Roles::decide(table, &role_options)?;
        if let (None, Some(at)) = (&options.labels, table.position(&options.cluster)) {
            roles.decisions[at].reason = "the clusters to score".to_owned();
        }
        if let (Some(labels), Some(id)) = (&options.labels, roles.id()) {
            check_same_order(table, labels, id)?;
        }
        let mut is_usable = vec![true; labels.len()];
        let mut internal = None;
        let text = Text::features(table, &mut roles, &role_options, &options.terms, run)?;
        if !roles.variables.is_empty() || text.is_some() {
            let (encoding, _) =
                weighting::prepare(table, &mut roles, &role_options, Some(n_clusters), run)?;
            let mut features = Features::new(
                table,
                &encoding,
                &roles.variables,
                text.map(|text| text.matrix),
                None,
            )?
            .without(&roles.bad_rows);
            is_usable = features.spread_out(vec![true; features.n_rows()], false);
            features.fill_from_neighbours();
            let labels: Vec<u32> = (0..features.n_rows())
                .map(|row| labels[features.table_row(row)].try_into().unwrap_or(klump::NOISE))
                .collect();
            let usual = if features.is_only_text() { Metric::Cosine } else { Metric::Euclidean };
            let metric = options.metric.unwrap_or(usual);
            internal =
                internal_scores(&features, &labels, n_clusters, metric, options.sample, run)?;
        }
        // A row that any method could have used has no cluster only because this one called it noise.
        let noise = labels
            .iter()
            .zip(is_usable)
            .map(|(&label, is_usable)| label == NO_CLUSTER && is_usable);
        let rows = Labelled { noise: Some(noise.collect()), labels, ..Labelled::default() };
        let external =
            Scores::against(table, role_options.truth.as_deref(), &role_options.na, &rows)?;
        if internal.is_none() && external.is_none() {
            let problem = for_caller(
                "there is nothing to score: that takes `truth`, or usable columns and from 2 clusters to one fewer than the rows",
            );
            return Err(table.error(problem).into());
        }
        let (mut notes, mut warnings) = (table.notes().to_vec(), roles.warnings);
        warnings.extend(roles.bad_rows.tally().warning());
        let disclosed = crate::Disclosure::default().decide(table, &roles.variables)?;
        disclosed.screen(table, &mut roles.decisions, &mut notes, &mut warnings);
        Ok(ScoreSummary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            n_noise: rows.n_noise(),
            scores: AllScores { internal, external },
            columns: roles.decisions,
            notes,
            warnings,
        })
    })
}

/// Labels pair with rows by position, so an id that both tables carry must agree.
pub(super) fn check_same_order(table: &Table, labels: &Table, id: &str) -> Result<()> {
    let [Some(ours), Some(theirs)] =
        [table, labels].map(|table| table.columns()[table.position(id)?].cells())
    else {
        return Ok(());
    };
    // A CSV of labels has an apostrophe before text that looks like a formula.
    let differs = |&row: &usize| {
        let (a, b) = (ours.get(row).text(), theirs.get(row).text());
        a.trim_start_matches('\'') != b.trim_start_matches('\'')
    };
    let Some(row) = (0..table.n_rows()).find(differs).filter(|_| labels.columns().len() > 1) else {
        return Ok(());
    };
    let problem = format!(
        "it is {}, but the label in that place of {} is for {}; put both files in the same order",
        quoted(&ours.get(row).text()),
        labels.name(),
        quoted(&theirs.get(row).text())
    );
    Err(table.cell_error(row, id, problem).into())
}

/// The column that holds the clusters of `table`'s rows, which is in `source` if there is one, and its labels.
pub(super) fn read_labels(
    table: &Table,
    source: Option<&Table>,
    column: &str,
) -> Result<(String, Categories)> {
    let source = source.unwrap_or(table).split_matrix();
    let column = match source.columns() {
        [only] => &only.name,
        _ => column,
    };
    let labels = categories(&source, column, "`cluster`", &[NO_CLUSTER.to_string()])?;
    if labels.codes.len() != table.n_rows() {
        let (rows, labels) = (counted(table.n_rows(), "row"), counted(labels.codes.len(), "label"));
        let problem = format!("it has {rows}, but there are {labels}; give one label for each row");
        return Err(table.error(problem).into());
    }
    Ok((column.to_owned(), labels))
}
