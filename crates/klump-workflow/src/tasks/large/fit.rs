//! A fit in passes, and its summary: totals from all rows, and descriptions from a sample.

use klump::{LloydPasses, Run, Training, catalog};
use klump_table::spelling::counted;
use klump_table::{Keep, Sample, Source};

use super::label::{DrawnRows, Labelling, Scanned};
use super::working_bytes;
use crate::explain::profile::{Groups, Profiler, typical_rows};
use crate::files::Pass;
use crate::fit::{Placement, refine};
use crate::names::Names;
use crate::prepare::{PreparedTable, report_position};
use crate::{Cluster, Clustering, Error, FitOptions, K, Labelled, Result};

/// Centres from this many rows, or from so many for each cluster, are within about 0.1% of the best inertia.
const SAMPLE_ROWS: usize = 1 << 18;
const SAMPLE_ROWS_PER_CLUSTER: usize = 2000;
/// The rows that describe even the smallest cluster, unless there are hundreds of clusters.
const MIN_DRAWN_PER_CLUSTER: usize = 200;

pub(super) fn fit(
    mut source: Source,
    keep: &Keep,
    options: &FitOptions,
    vector_bytes: usize,
    deliver: impl FnOnce(Pass) -> Result<()>,
    run: &Run,
) -> Result<Clustering> {
    check_method(&source, options)?;
    let n_clusters = if let Some(K::Exactly(k)) = options.k { k } else { 0 };
    let max_rows = SAMPLE_ROWS.max(n_clusters.saturating_mul(SAMPLE_ROWS_PER_CLUSTER));
    let progress = |position| report_position(run, "reading", position);
    let mut sample = source.survey(
        max_rows,
        run.seed(),
        &options.roles.na,
        &options.roles.category,
        progress,
    )?;
    keep.columns(&sample.table, None)?;
    while sample.table.n_rows() * vector_bytes > run.memory() / 4 && !sample.is_small() {
        sample.halve();
    }
    // The sample and its encoding take the other half.
    let inner = run.clone().with_memory(run.memory() / 2);
    loop {
        let (table, stands_for) = (options.view_of(&sample.table), sample.stands_for());
        let prepared = PreparedTable::new(&table, options, Some(&stands_for), &inner)?;
        // Only now is it known how wide the encoded rows are.
        let text_bytes = if prepared.text.is_some() { 4 * table.bytes() } else { 0 };
        let bytes = table.n_rows() * working_bytes(&prepared.encoding, true) + text_bytes;
        if bytes <= run.memory() / 4 || sample.is_small() {
            source.allow_for(prepared.encoder().growth());
            return cluster(source, &sample, prepared, keep, deliver);
        }
        drop(prepared);
        sample.halve();
    }
}

/// Refuses before the first pass what would be refused after it.
fn check_method(source: &Source, options: &FitOptions) -> Result<()> {
    let named = options.method.as_deref().map(catalog::find).transpose()?;
    let method = named.or(options.method_of_like()?);
    let problem = match method.map(|method| (method.name, method.capabilities)) {
        Some((name, can)) if !can.predict => format!(
            "it does not fit in memory, and {name} labels only the rows that it is fitted on; {}",
            klump::for_caller("use `method='wcomec'`, or allow more with `memory`")
        ),
        Some(("balanced", _)) => format!(
            "it does not fit in memory, and size limits need all rows at once; {}",
            klump::for_caller("allow more with `memory`")
        ),
        Some((name, can)) if can.pairwise => format!(
            "it does not fit in memory, and {name} compares all pairs of rows; {}",
            klump::for_caller("use `method='frsmeap'`, which condenses them first, or medoids")
        ),
        _ if options.params.get("half_life").is_some_and(|life| !life.is_null()) => {
            "it does not fit in memory, and a half-life needs every row in order; use klump stream"
                .to_owned()
        }
        _ => return Ok(()),
    };
    Err(klump_table::Error::new(problem).in_file(source.name()).into())
}

fn cluster(
    mut source: Source,
    sample: &Sample,
    mut prepared: PreparedTable,
    keep: &Keep,
    deliver: impl FnOnce(Pass) -> Result<()>,
) -> Result<Clustering> {
    let (run, is_refined) = (prepared.run, refine::applies_to(&prepared)?);
    let shown = prepared.disclosed()?.shown;
    if !is_refined && prepared.roles.weights_of(prepared.table, &prepared.encoding.na)?.0.is_none()
    {
        // To a method that weighs rows against a penalty, a sample is best shown as plain rows.
        prepared.roles.row_weights = None;
        prepared.rows_per_row = sample.n_rows as f64 / sample.table.n_rows() as f64;
    }
    let mut features = prepared.features()?;
    let mut solution = prepared.solve(&mut features).map_err(|error| match error {
        Error::Core(klump::Error::TooFewRows { n_rows, n_clusters })
            if n_clusters <= sample.n_rows =>
        {
            let (clusters, rows) = (counted(n_clusters, "cluster"), counted(n_rows, "usable row"));
            prepared
                .table
                .error(format!(
                    "{clusters} cannot be made of a sample of {rows}; {}",
                    klump::for_caller("ask for fewer with `k`, or allow more with `memory`")
                ))
                .into()
        }
        error => features.locate_error(error, prepared.table, &prepared.encoding),
    })?;
    // The default method may have left k-means.
    let is_refined = is_refined && refine::applies_to(&prepared)?;
    if is_refined {
        source.want_only(prepared.encoder().columns());
        // The sums of two sets of centres.
        source.allow_results_of(2 * size_of_val(solution.fit.model.centers()));
        refine::refine(&source, &mut prepared, &features, &mut solution)?;
        // The scales have changed.
        drop(features);
        features = prepared.features()?;
        solution.hot_deck = features.clone();
    }
    prepared.arrange(
        &mut solution,
        &features,
        sample.n_rows as f64 / sample.table.n_rows() as f64,
    )?;
    let mut clustering = prepared.explain(solution, &mut features)?;
    drop(features);

    let (n_draws, chances) = match is_refined {
        true => (sample.table.n_rows() / 2, chances(&clustering.summary.sizes, sample)),
        false => (0, Vec::new()),
    };
    let reference = clustering.reference.take();
    let sample_map = clustering.map.take();
    let labelling = Labelling {
        map: sample_map.as_deref(),
        reference: reference.as_deref(),
        pipeline: &clustering.pipeline,
        encoder: prepared.encoder(),
        truth: prepared.options.roles.truth.as_deref(),
        profiled: &prepared.profiled,
        splits_matrix: prepared.options.names_columns(),
        n_draws,
        chances,
        run,
    };
    // The pass reads only the columns that it needs.
    let read = match keep {
        Keep::All => Keep::All,
        Keep::Id => Keep::Named(shown),
        Keep::Named(kept) => Keep::Named([&kept[..], &shown].concat()),
    };
    let Scanned { totals, drawn, .. } = labelling.run(source, &read, deliver)?;
    run.report("explaining", 0, 1, None);
    place_rows(&mut clustering.summary.clusters, |row| sample.row_in_file(row));
    let n_described = match is_refined {
        true => describe(&mut clustering, &prepared, &totals.sizes, drawn)?,
        false => sample.table.n_rows(),
    };

    let Clustering { summary, pipeline, rows, sample: map, .. } = &mut clustering;
    (*rows, map.n_rows) = (Labelled::default(), totals.n_rows - totals.unlabelled.count());
    let findings =
        totals.census.findings(&prepared.encoding, prepared.table, &prepared.roles.variables)?;
    totals.census.recount(&prepared.encoding, &mut summary.columns);
    summary
        .warnings
        .extend(findings.warnings.into_iter().chain(totals.unlabelled.warnings(prepared.table)));
    if is_refined {
        let warnings = LloydPasses::warnings(&totals.sizes, summary.stop, summary.n_iter);
        summary.warnings.extend(warnings.iter().map(ToString::to_string));
    }
    for (number, cluster) in summary.clusters.iter_mut().enumerate() {
        (cluster.size, cluster.share) =
            (totals.sizes[number], totals.weights[number] / totals.weight);
    }
    for (level, sizes) in summary.levels.iter_mut().zip(&totals.level_sizes) {
        let sizes = sizes.iter().chain(std::iter::repeat(&0));
        level.clusters.iter_mut().zip(sizes).for_each(|(group, &size)| group.size = size);
    }
    summary.set_figures(&prepared.profiled, &totals.tallies);
    summary.n_noise = totals.n_noise;
    if let Some(noise) = &mut summary.noise {
        noise.share = (1.0 - totals.weights.iter().sum::<f64>() / totals.weight).max(0.0);
    }
    let (sampled, described) = (counted(sample.table.n_rows(), "row"), counted(n_described, "row"));
    summary.notes.push(match is_refined {
        true => format!(
            "read in passes, since it does not fit in memory; the columns' roles and any choice of K \
             come from a sample of {sampled}, and what sets each cluster apart from {described}"
        ),
        false => format!(
            "it does not fit in memory, so {} was fitted and explained on a sample of {sampled}; \
             labels, sizes, inertia and scores are of all rows",
            summary.method
        ),
    });
    summary.scores =
        totals.pairs.scores(prepared.table, prepared.options.roles.truth.as_deref())?;
    summary.n_sampled = Some(sample.table.n_rows());
    (summary.n_rows, summary.inertia) = (totals.n_rows, totals.inertia);
    (summary.n_unlabelled, summary.n_bad_rows) =
        (totals.unlabelled.count(), totals.unlabelled.bad.count);
    (summary.n_outliers, summary.sizes) = (totals.n_outliers.unwrap_or(0), totals.sizes.clone());
    summary.screen(prepared.table);
    if let Some(rules) = &mut pipeline.preparation.rules {
        rules.score(&totals.hits);
        (summary.rules, summary.rules_accuracy) = (rules.leaves.clone(), Some(rules.accuracy));
        pipeline.file.preparation = Some(serde_json::json!(pipeline.preparation));
    }
    pipeline.file.training =
        Some(Training { inertia: totals.inertia, n_iter: summary.n_iter, sizes: totals.sizes });
    Ok(clustering)
}

/// For each cluster, the chance that draws enough of its rows, going by its `sizes` in the sample.
fn chances(sizes: &[usize], sample: &Sample) -> Vec<f64> {
    // These are at most a tenth of all rows drawn, so that figures over all rows stay true.
    let wanted = MIN_DRAWN_PER_CLUSTER.min(sample.table.n_rows() / 20 / sizes.len()).max(1) as f64;
    let each = sample.n_rows as f64 / sample.table.n_rows() as f64;
    sizes.iter().map(|&size| wanted / (size.max(1) as f64 * each)).collect()
}

/// Describes the clusters from rows that include every cluster. Returns their number.
fn describe(
    clustering: &mut Clustering,
    prepared: &PreparedTable,
    sizes: &[usize],
    drawn: DrawnRows,
) -> Result<usize> {
    let DrawnRows { table, mut weights, rows } = drawn;
    let table = table.expect("a pass has a block");
    let (table, model) = (prepared.options.view_of(&table), &clustering.pipeline.file.model);
    let mut encoded = prepared.encoder().encode(&table, prepared.run)?;
    for row in 0..encoded.features.n_rows() {
        weights[encoded.features.table_row(row)] *= encoded.weight(row);
    }
    let placement = Placement::by_model(model, &mut encoded.features, prepared.run)?;
    let typical = typical_rows(&placement, &encoded.features);
    let labelled = placement.into_labelled(&encoded.features, &[], false);
    let profiler = Profiler {
        table: &table,
        id: prepared.roles.id(),
        groups: Groups::new(&labelled, Some(&weights), sizes.len()),
        disclosed: &clustering.summary.disclosed,
        sizes,
    };
    let (overall, mut clusters, _) =
        profiler.describe(&prepared.encoding, &encoded.variables, &typical, &model.exemplars());
    place_rows(&mut clusters, |row| rows[row]);
    clustering.summary.overall = overall;
    for (cluster, described) in clustering.summary.clusters.iter_mut().zip(clusters) {
        (cluster.profile, cluster.distinguishing) = (described.profile, described.distinguishing);
        // An excerpt is of the sample's typical row, so that row stays beside it.
        if cluster.typical_text.is_none() {
            cluster.typical = described.typical;
        }
    }
    // Names that are in the labels already must stay.
    if clustering.pipeline.names_for_labels().is_empty() {
        clustering.set_names(Names::of(&clustering.summary.clusters, Vec::new()));
    }
    Ok(rows.len())
}

/// Turns positions in a sample into positions in the file.
fn place_rows(clusters: &mut [Cluster], in_file: impl Fn(usize) -> usize) {
    for cluster in clusters {
        cluster
            .typical
            .iter_mut()
            .chain(&mut cluster.exemplars)
            .for_each(|named| named.row = in_file(named.row));
    }
}
