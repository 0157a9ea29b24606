//! A fit from start to end: once a [`Job`] is solved, its clusters are numbered and explained.

use klump::{Metric, Model, ModelFile, Run, Training, count_labels};
use klump_table::{RoleOptions, Table, Transform};

use crate::disclosure::rows_in_model;
use crate::error::on_pool;
use crate::features::Features;
use crate::job::{Job, Solution};
use crate::labelling::Unlabelled;
use crate::pipeline::{Nearest, Preparation};
use crate::profile::{Groups, Profiler, typical_rows};
use crate::report::RowSample;
use crate::soft::Softness;
use crate::text::Text;
use crate::{
    Disclosed, FitOptions, Labelled, Pipeline, Result, Scores, Summary, numbering, scores,
};

/// The rows on which a fit's silhouette is measured.
const SILHOUETTE_SAMPLE: usize = 2000;

/// A clustered table.
#[derive(Clone, Debug)]
pub struct Clustering {
    /// The model with its preparation.
    pub pipeline: Pipeline,
    /// The outcome for each row.
    pub rows: Labelled,
    /// The explanation.
    pub summary: Summary,
    pub(crate) sample: RowSample,
}

/// Clusters a table.
pub fn fit(table: &Table, options: &FitOptions, run: &Run) -> Result<Clustering> {
    on_pool(run, || Job::new(&options.view_of(table), options, None, run)?.cluster())
}

impl Job<'_> {
    pub fn cluster(&self) -> Result<Clustering> {
        // A misspelt column is refused before the work.
        self.disclosed()?;
        let mut features = self.features()?;
        self.solve(&mut features)
            .and_then(|solution| self.explain(solution, &mut features))
            .map_err(|error| features.explain(error, self.table, &self.encoding))
    }

    /// What the explanation may show.
    pub fn disclosed(&self) -> Result<Disclosed> {
        self.options.disclosure.decide(self.table, &self.roles.variables)
    }

    pub fn explain(&self, solution: Solution, features: &mut Features) -> Result<Clustering> {
        let Self { table, ref roles, ref encoding, run, .. } = *self;
        let Solution { fit, choice, params, model, sizes, unflattered } = solution;
        let n_clusters = model.n_clusters();
        run.report("explaining", 0, 1, None);
        let mut warnings = roles.warnings.clone();
        let scope = if table.is_sample() { "in the sample, " } else { "" };
        warnings.extend(fit.warnings.iter().map(|warning| format!("{scope}{warning}")));
        warnings.extend(self.range_warning(choice.as_ref()));
        let (model, nearest) = self.number(model, sizes, features, &mut warnings)?;
        let sizes = count_labels(&nearest.labels, n_clusters);
        let inertia = if features.gaps.is_empty() {
            fit.inertia
        } else {
            model.total(&features.data()?, nearest.distances.iter().map(|d| d * d).collect())
        };
        let silhouette = scores::silhouette(
            &unflattered,
            &nearest.labels,
            &sizes,
            model.metric(),
            SILHOUETTE_SAMPLE,
            run,
        )?;
        let sample = self.row_sample(&unflattered, &nearest.labels, &sizes, model.metric());
        let typical_rows = typical_rows(&nearest, features, n_clusters);
        let mut exemplars = model.exemplars();
        exemplars.iter_mut().flatten().for_each(|row| *row = features.table_row(*row));
        let notes = table
            .notes()
            .iter()
            .cloned()
            .chain(rows_in_model(&model, &nearest.distances))
            .collect();
        let outlier_distances = nearest.outlier_distances(n_clusters);
        let mut rows = nearest.into_labelled(features, &outlier_distances);
        let unlabelled = Unlabelled::of(table, &rows, &roles.bad_rows);
        // For a sample, these and the scores are counted later, on all rows.
        warnings.extend(unlabelled.warnings(table).filter(|_| !table.is_sample()));
        let disclosed = self.disclosed()?;
        let profiler = Profiler {
            table,
            id: roles.id(),
            groups: Groups {
                labels: &rows.labels,
                weights: roles.row_weights.as_deref(),
                n_clusters,
            },
            disclosed: &disclosed,
            sizes: &sizes,
        };
        let (overall, mut clusters) =
            profiler.describe(encoding, &roles.variables, &typical_rows, &exemplars);
        let mut topics = Vec::new();
        if let Some(text) = self.description.as_ref().or(self.text.as_ref()) {
            text.name(&mut clusters, table, &rows.labels, &roles.decisions, &disclosed)?;
            topics.extend(clusters.iter().map(|cluster| cluster.terms.clone()));
        }

        let RoleOptions { truth, na, .. } = &self.options.roles;
        let scores = Scores::against(
            table,
            truth.as_deref().filter(|_| !table.is_sample()),
            na,
            &rows.labels,
        )?;

        let method = self.method()?.name;
        let (views, softness) =
            (self.summarise_views(&model), Softness::of(&model, &unflattered, run)?);
        let training = Some(Training { inertia, n_iter: fit.n_iter, sizes: sizes.clone() });
        let file = ModelFile { model, training, ..ModelFile::new(method, params.clone(), &fit) };
        let preparation = Preparation {
            encoding: encoding.clone(),
            text: self.text.as_ref().map(|text| text.encoding.clone()),
            id: roles.id().map(str::to_owned),
            outlier_distances,
            topics,
        };
        let mut summary = Summary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            sizes,
            inertia,
            n_unlabelled: unlabelled.count(),
            n_bad_rows: unlabelled.bad.count,
            n_sampled: None,
            n_outliers: rows.n_outliers().unwrap_or(0),
            method: method.to_owned(),
            params,
            seed: run.seed(),
            n_iter: fit.n_iter,
            stop: fit.stop,
            choice,
            softness,
            views,
            silhouette,
            scores,
            columns: roles.decisions.clone(),
            overall,
            clusters,
            disclosed,
            notes,
            warnings,
        };
        summary.screen(table);
        let gives_memberships = self.options.memberships;
        let pipeline = Pipeline { gives_memberships, ..Pipeline::new(file, preparation) };
        pipeline.add_memberships(&mut rows, features, run)?;
        Ok(Clustering { pipeline, rows, summary, sample })
    }

    /// The rows for the report's map.
    pub fn row_sample(
        &self,
        features: &Features,
        labels: &[u32],
        sizes: &[usize],
        metric: Metric,
    ) -> RowSample {
        let (mut names, width) = (self.encoding.dimension_names(), features.matrix.width);
        // A level or a term may be one person's, so the axes are named by their columns.
        for (feature, span) in self.encoding.features.iter().zip(self.encoding.spans()) {
            if matches!(feature.transform, Transform::Category { .. }) {
                names[span].fill(feature.column.clone());
            }
        }
        // Text alone has one dimension of zeros before its terms.
        names.resize(width, String::new());
        if let Some(Text { encoding, .. }) = &self.text {
            names.resize(
                width + encoding.width(),
                format!("the words in {}", encoding.columns.join(" and ")),
            );
        }
        RowSample::draw(labels, sizes, metric, names, |row| {
            let terms = features.text.iter().flat_map(|text| text.row(row));
            let terms = terms.map(|(term, value)| (width + term, value));
            features.matrix.row(row).into_iter().enumerate().chain(terms).collect()
        })
    }

    /// Numbers the clusters by falling size, or as the earlier model does, and labels the rows.
    fn number(
        &self,
        model: Model,
        sizes: Option<Vec<usize>>,
        features: &mut Features,
        warnings: &mut Vec<String>,
    ) -> Result<(Model, Nearest)> {
        let nearest = Nearest::of_fit(&model, features, self.run)?;
        let sizes = sizes.unwrap_or_else(|| count_labels(&nearest.labels, model.n_clusters()));
        let order = match &self.options.like {
            None if self.options.start.is_some() => (0..sizes.len()).collect(),
            None => numbering::by_size(&sizes),
            Some(like) => {
                if like.file.model.n_clusters() > sizes.len() {
                    let first_lost = sizes.len();
                    warnings.push(format!("there are fewer clusters than in --like, so its numbers from {first_lost} on are not kept"));
                }
                let earlier =
                    like.predict(self.table, &self.options.roles.na, None, self.run)?.rows.labels;
                let pair = |(row, &label): (usize, &u32)| {
                    Some((label as usize, earlier[features.table_row(row)].try_into().ok()?))
                };
                numbering::like(nearest.labels.iter().enumerate().filter_map(pair), &sizes)
            }
        };
        if order.is_sorted() {
            return Ok((model, nearest));
        }
        let model = model.reordered(&order)?;
        let nearest = Nearest::of_fit(&model, features, self.run)?;
        Ok((model, nearest))
    }
}
