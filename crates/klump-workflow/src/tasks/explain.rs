//! Explaining clusters that any tool may have made, as a fit explains its own.

use klump::{Fit, Metric, Model, NOISE, Run, Stop, count_labels, for_caller};
use klump_table::spelling::counted;
use klump_table::{Categories, Table, Values};
use serde_json::json;

use super::score::{check_same_order, read_labels};
use crate::error::on_pool;
use crate::fit::{Numbered, Placement, Solution};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Clustering, ExplainOptions, FitOptions, K, Result, Summary};

/// A column with more values holds ids or measurements.
const MAX_CLUSTERS: usize = 10_000;

/// Describes the given clusters of `table`. The result's pipeline holds their means, which need not
/// label rows as they were labelled.
pub fn explain(table: &Table, options: &ExplainOptions, run: &Run) -> Result<Clustering> {
    on_pool(run, || {
        let ExplainOptions { labels: source, cluster, disclosure, mut roles, terms } =
            options.clone();
        roles.ignore.extend(source.is_none().then(|| cluster.clone()));
        // No weights are learnt, since the clusters may rest on a column that a fit would set aside.
        let (k, method) = (Some(K::Exactly(1)), None);
        let fit = FitOptions { k, method, disclosure, roles, terms, ..FitOptions::default() };
        let table = &*fit.view_of(table);
        let (column, given) = read_labels(table, source.as_ref(), &cluster)?;
        let given = in_order(given, source.as_ref().unwrap_or(table), &column, &fit)?;

        let mut prepared = PreparedTable::new(table, &fit, None, run)?;
        prepared.drop_learnt_weights();
        match (&source, table.position(&cluster), prepared.roles.id()) {
            (None, Some(at), _) => {
                prepared.roles.decisions[at].reason = "the clusters to explain".into()
            }
            (Some(labels), _, Some(id)) => check_same_order(table, labels, id)?,
            _ => {}
        }
        let mut features = prepared.features()?;
        let (numbered, solution) = as_fitted(&given, &features, prepared.method()?.metric, run)
            .map_err(|error| features.locate_error(error, table, &prepared.encoding))?;
        let mut clustering = prepared.describe(solution, numbered, &mut features)?;
        let summary = &mut clustering.summary;
        (summary.method, summary.inertia, summary.n_iter) = (Summary::GIVEN.to_owned(), None, 0);
        for (cluster, label) in summary.clusters.iter_mut().zip(&given.levels) {
            cluster.label = Some(label.clone());
        }
        name_by_labels(&mut clustering, &given.levels, &column);
        Ok(clustering)
    })
}

/// Numbers the clusters by their labels if those are numbers, and otherwise by falling size.
fn in_order(
    mut given: Categories,
    source: &Table,
    column: &str,
    options: &FitOptions,
) -> Result<Categories> {
    let n_clusters = given.levels.len();
    let refuse = |problem: String| Err(source.error(problem).in_column(column).into());
    if n_clusters == 0 {
        return refuse("no row has a cluster; name the column that holds them".to_owned());
    } else if n_clusters > MAX_CLUSTERS || (given.counts[0] == 1 && n_clusters > 1) {
        let values = counted(n_clusters, "different value");
        return refuse(format!(
            "its {values} look like ids or measurements; {}",
            for_caller("name the column of clusters with `cluster`")
        ));
    }
    let numbers = given.levels.iter().map(|level| level.parse::<f64>().ok());
    let Some(numbers) = numbers.collect::<Option<Vec<_>>>() else {
        let values = Values::Categories(given.clone());
        return options.disclosure.allow_listing(source, column, &values).map(|()| given);
    };
    let mut order = Vec::from_iter(0..n_clusters);
    order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
    let mut renumbered = vec![0; n_clusters];
    order.iter().zip(0..).for_each(|(&old, new)| renumbered[old] = new);
    for code in &mut given.codes {
        *code = renumbered.get(*code as usize).copied().unwrap_or(Categories::MISSING);
    }
    let levels = order.iter().map(|&old| given.levels[old].clone()).collect();
    let counts = order.iter().map(|&old| given.counts[old]).collect();
    Ok(Categories { codes: given.codes, levels, counts })
}

/// The given clusters, with their means for a model.
fn as_fitted(
    given: &Categories,
    features: &Features,
    metric: Metric,
    run: &Run,
) -> Result<(Numbered, Solution)> {
    let code = |row: usize| {
        Some(given.codes[features.table_row(row)]).filter(|&code| code != Categories::MISSING)
    };
    let labels = Vec::from_iter((0..features.n_rows()).map(|row| code(row).unwrap_or(NOISE)));
    let (data, sizes) = (features.data()?, count_labels(&labels, given.levels.len()));
    let (width, n_cols) =
        (if features.is_only_text() { 0 } else { features.matrix.width }, data.n_cols());
    let mut means = vec![0.0; sizes.len() * n_cols];
    for (row, &label) in labels.iter().enumerate().filter(|one| *one.1 != NOISE) {
        let terms = features.text.iter().flat_map(|text| text.row(row));
        let terms = terms.map(|(term, value)| (width + term, value));
        let cells = features.matrix.row(row).into_iter().enumerate().chain(terms);
        let (mean, size) = (&mut means[label as usize * n_cols..], sizes[label as usize] as f64);
        cells.for_each(|(at, value)| mean[at] += value / size);
    }
    // A cluster whose texts have no terms still needs some direction.
    let is_zero = |mean: &&mut [f64]| metric == Metric::Cosine && mean.iter().all(|&x| x == 0.0);
    means.chunks_mut(n_cols).filter(is_zero).for_each(|mean| mean[0] = 1.0);
    let model = Model::new(means, n_cols, metric)?;
    let fit = Fit::of(model.clone(), &data, 0, Stop::Converged, run)?;
    let placement = Placement { labels, sizes, distances: None, metric };
    let (choice, verdict, sizes) = Default::default();
    let solution =
        Solution { fit, choice, verdict, params: json!({}), sizes, hot_deck: features.clone() };
    Ok((Numbered::new(model, placement), solution))
}

/// A label that is a word names its cluster. Any other number than the cluster's own leads its name.
fn name_by_labels(clustering: &mut Clustering, labels: &[String], column: &str) {
    if labels.iter().enumerate().all(|(number, label)| *label == number.to_string()) {
        return;
    }
    let mut names = clustering.pipeline.stored_names();
    for ((given, automatic), label) in names.given.iter_mut().zip(&mut names.automatic).zip(labels)
    {
        match label.parse::<f64>() {
            Ok(_) if automatic.starts_with("cluster ") => *automatic = format!("{column} {label}"),
            Ok(_) => *automatic = format!("{column} {label}: {automatic}"),
            Err(_) => *given = Some(label.clone()),
        }
    }
    clustering.set_names(names);
}
