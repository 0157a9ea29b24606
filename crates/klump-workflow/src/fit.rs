//! The fit, step by step: decide on the columns, encode, cluster, number, explain.

use std::borrow::Cow;

use klump::select::{Choice, ChooseK};
use klump::{Algorithm, Fit, Metric, Model, ModelFile, Run, Training, catalog};
use klump_table::{Encoding, RoleOptions, Roles, Table};

use crate::error::on_pool;
use crate::features::Features;
use crate::pipeline::{Nearest, Preparation, count_labels};
use crate::profile::{Profiler, typical_rows};
use crate::report::RowSample;
use crate::text::Text;
use crate::{
    ChosenK, Error, FitOptions, K, Labelled, Pipeline, Result, Scores, Summary, numbering, scores,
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
    on_pool(run, || {
        run.report("preparing", 0, 1, None);
        if table.n_rows() == 0 {
            return Err(table.error("there are no rows").into());
        }
        let table = &*if options.roles.names_columns() {
            table.split_matrix()
        } else {
            Cow::Borrowed(table)
        };
        let mut roles = Roles::decide(table, &options.roles)?;
        let mut options = Cow::Borrowed(options);
        let differing = |options: &FitOptions, roles: &Roles| {
            options.like.as_ref()?.differing_columns(table, roles)
        };
        if differing(&options, &roles).is_some()
            && let Some(earlier) =
                options.like.as_ref().and_then(|like| like.with_own_columns(&options.roles))
        {
            roles = Roles::decide(table, &earlier)?;
            options.to_mut().roles = earlier;
            for decision in &mut roles.decisions {
                decision.reason =
                    decision.reason.replace("--columns", "--like").replace("--category", "--like");
            }
        }
        let options = &*options;
        if let Some(names) = differing(options, &roles) {
            roles.warnings.push(format!("this fit and the model of --like use different columns ({names}), so their clusters may not compare"));
        }
        let text = Text::features(table, &mut roles, &options.roles, &options.terms, run)?;
        let description = Text::description(table, &options.roles, &options.terms, run)?;
        if roles.variables.is_empty() && text.is_none() {
            return Err(roles.nothing_to_cluster(table).into());
        }
        let encoding = Encoding::fit(table, &mut roles, &options.roles)?;
        let terms = text.as_ref().map(|text| text.matrix.clone());
        let mut features =
            Features::new(table, &encoding, &roles.variables, terms, roles.row_weights.as_deref())?;
        features.fill_from_neighbours();
        let job =
            Job { table, options, roles: &roles, encoding: &encoding, text, description, run };
        job.cluster(&mut features).map_err(|error| features.explain(error, table, &encoding))
    })
}

struct Job<'a> {
    table: &'a Table,
    options: &'a FitOptions,
    roles: &'a Roles<'a>,
    encoding: &'a Encoding,
    /// The text among the features, and the text that only names the clusters.
    text: Option<Text>,
    description: Option<Text>,
    run: &'a Run,
}

impl Job<'_> {
    fn method(&self) -> Result<&'static catalog::Method> {
        let usual = if self.roles.variables.is_empty() { "spherical" } else { "kmeans" };
        Ok(catalog::find(self.options.method.as_deref().unwrap_or(usual))?)
    }

    /// Without `n_clusters`, the method finds their number itself.
    fn algorithm(&self, n_clusters: Option<usize>) -> Result<Box<dyn Algorithm>> {
        let mut params = self.options.params.clone();
        params.insert("n_clusters".to_owned(), n_clusters.into());
        Ok(self.method()?.configure(params.into())?)
    }

    fn first_fit(&self, features: &Features) -> Result<(Fit, Option<ChosenK>)> {
        let data = features.data()?;
        let earlier =
            self.options.like.as_ref().map(|like| K::Exactly(like.file.model.n_clusters()));
        let method = self.method()?;
        let fit_at =
            |n_clusters| self.algorithm(n_clusters)?.fit_with(&data, self.run).map_err(Error::from);
        let ks = match self.options.k.clone().or(earlier).unwrap_or(K::Auto) {
            K::Exactly(k) => return Ok((fit_at(Some(k))?, None)),
            K::Auto if method.capabilities.finds_k => return Ok((fit_at(None)?, None)),
            K::Among(ks) => Some(ks),
            K::Auto => None,
        };
        // Bad parameters are refused before the search, not after it.
        self.algorithm(Some(1))?;
        let Choice { best_k, runner_up, stability, curve, mut fit, .. } =
            ChooseK { ks, metric: method.metric }.choose(&data, self.run)?;
        // The search's own partition is at least as good as a cold start of the same method.
        if !self.options.params.is_empty() || !["kmeans", "spherical"].contains(&method.name) {
            fit = fit_at(Some(fit.sizes.len()))?;
        }
        Ok((fit, Some(ChosenK { best_k, runner_up, stability, curve })))
    }

    fn cluster(&self, features: &mut Features) -> Result<Clustering> {
        let Self { table, roles, encoding, run, .. } = *self;
        let (fit, choice) = self.first_fit(features)?;
        let n_clusters = fit.sizes.len();
        let mut algorithm = self.algorithm(Some(n_clusters))?;
        let params = algorithm.params();
        // Rows filled from their own centre would flatter the scores, so those use the earlier filling.
        let unflattered = features.clone();
        let model = features.refit_around_gaps(fit.model.clone(), &mut *algorithm, run)?;

        run.report("explaining", 0, 1, None);
        let mut warnings = roles.warnings.clone();
        warnings.extend(fit.warnings.iter().map(ToString::to_string));
        let (model, nearest) = self.number(model, features, &mut warnings)?;
        let sizes = count_labels(&nearest.labels, n_clusters);
        let inertia = if features.gaps.is_empty() {
            fit.inertia
        } else {
            model.inertia(&features.data()?, run)?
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
        let outlier_distances = nearest.outlier_distances(n_clusters);
        let rows = nearest.into_labelled(features, &outlier_distances);
        warnings.extend(rows.unlabelled_warning(table));
        let profiler = Profiler {
            table,
            id: roles.id(),
            labels: &rows.labels,
            weights: roles.row_weights.as_deref(),
            sizes: &sizes,
        };
        let (overall, mut clusters) = profiler.describe(encoding, &roles.variables, &typical_rows);
        if let Some(text) = self.description.as_ref().or(self.text.as_ref()) {
            text.name(&mut clusters, table, &rows.labels)?;
        }

        let RoleOptions { truth, na, .. } = &self.options.roles;
        let scores = Scores::against(table, truth.as_deref(), na, &rows.labels)?;

        let method = self.method()?.name;
        let training = Some(Training { inertia, n_iter: fit.n_iter, sizes: sizes.clone() });
        let file = ModelFile { model, training, ..ModelFile::new(method, params.clone(), &fit) };
        let preparation = Preparation {
            encoding: encoding.clone(),
            text: self.text.as_ref().map(|text| text.encoding.clone()),
            id: roles.id().map(str::to_owned),
            outlier_distances,
        };
        let summary = Summary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            sizes,
            inertia,
            n_unlabelled: table.n_rows() - features.n_rows(),
            n_outliers: rows.n_outliers().unwrap_or(0),
            method: method.to_owned(),
            params,
            seed: run.seed(),
            n_iter: fit.n_iter,
            stop: fit.stop,
            choice,
            silhouette,
            scores,
            columns: roles.decisions.clone(),
            overall,
            clusters,
            notes: table.notes().to_vec(),
            warnings,
        };
        Ok(Clustering { pipeline: Pipeline::new(file, preparation), rows, summary, sample })
    }

    /// The rows for the report's map.
    fn row_sample(
        &self,
        features: &Features,
        labels: &[u32],
        sizes: &[usize],
        metric: Metric,
    ) -> RowSample {
        let (mut names, width) = (self.encoding.dimension_names(), features.matrix.width);
        // Text alone has one dimension of zeros before its terms.
        names.resize(width, String::new());
        let terms = self.text.iter().flat_map(|text| text.encoding.vectorizer.terms());
        names.extend(terms.map(str::to_owned));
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
        features: &mut Features,
        warnings: &mut Vec<String>,
    ) -> Result<(Model, Nearest)> {
        let nearest = Nearest::find(&model, features, self.run)?;
        let sizes = count_labels(&nearest.labels, model.n_clusters());
        let order = match &self.options.like {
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
        let nearest = Nearest::find(&model, features, self.run)?;
        Ok((model, nearest))
    }
}
