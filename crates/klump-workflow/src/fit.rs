//! The fit, step by step: decide on the columns, encode, cluster, number, explain.

use std::borrow::Cow;

use klump::select::Choice;
use klump::{Algorithm, Data, Fit, Metric, Model, ModelFile, Run, Training, catalog};
use klump_table::{Encoding, RoleOptions, Roles, Table};
use serde_json::{Map, Value};

use crate::error::on_pool;
use crate::features::Features;
use crate::labelling::Unlabelled;
use crate::pipeline::{Nearest, Preparation, count_labels};
use crate::profile::{Profiler, typical_rows};
use crate::report::RowSample;
use crate::soft::{Softness, check_is_soft};
use crate::text::Text;
use crate::views;
use crate::{
    ChosenK, FitOptions, K, Labelled, Pipeline, Result, Scores, Summary, numbering, scores,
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

/// A table with everything decided about its columns. For a file larger than memory, the table is a sample.
pub(crate) struct Job<'a> {
    pub table: &'a Table,
    pub options: Cow<'a, FitOptions>,
    pub roles: Roles<'a>,
    pub encoding: Encoding,
    /// The view of each of the table's columns; empty without views.
    pub owners: Vec<Option<usize>>,
    /// The text among the features, and the text that only names the clusters.
    pub text: Option<Text>,
    pub description: Option<Text>,
    pub run: &'a Run,
}

/// Clusters that are not yet numbered or explained.
pub(crate) struct Solution {
    /// The fit to the rows as their neighbours fill them.
    pub fit: Fit,
    pub choice: Option<ChosenK>,
    pub params: Value,
    /// The final model, which differs from that of `fit` where there are gaps.
    pub model: Model,
    /// The size of each cluster, if there are more rows than the table has.
    pub sizes: Option<Vec<usize>>,
    /// Rows filled from their own centre would flatter the scores, so those use the earlier filling.
    pub unflattered: Features,
}

impl<'a> Job<'a> {
    /// `stands_for` says how many rows of a file each row of its sample stands for.
    pub fn new(
        table: &'a Table,
        options: &'a FitOptions,
        stands_for: Option<&[f64]>,
        run: &'a Run,
    ) -> Result<Self> {
        run.report("preparing", 0, 1, None);
        if table.n_rows() == 0 {
            return Err(table.error("there are no rows").into());
        }
        let mut options = Cow::Borrowed(options);
        let owners = views::owners(table, &options)?;
        let mut roles = views::decide_roles(table, &owners, &mut options)?;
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
        if let Some(names) = differing(&options, &roles) {
            roles.warnings.push(format!("this fit and the model of --like use different columns ({names}), so their clusters may not compare"));
        }
        let text = Text::features(table, &mut roles, &options.roles, &options.terms, run)?;
        let description = Text::description(table, &options.roles, &options.terms, run)?;
        if roles.variables.is_empty() && text.is_none() {
            return Err(roles.nothing_to_cluster(table).into());
        }
        if let Some(counts) = stands_for {
            let weights = roles.row_weights.get_or_insert_with(|| vec![1.0; counts.len()]);
            weights.iter_mut().zip(counts).for_each(|(weight, count)| *weight *= count);
        }
        let encoding = Encoding::fit(table, &mut roles, &options.roles)?;
        let job = Self { table, options, roles, encoding, owners, text, description, run };
        if job.options.memberships {
            check_is_soft(job.method()?.name)?;
        }
        Ok(job)
    }

    /// The encoded rows, with their gaps filled from their neighbours.
    pub fn features(&self) -> Result<Features> {
        let Self { table, roles, encoding, .. } = self;
        let terms = self.text.as_ref().map(|text| text.matrix.clone());
        let mut features =
            Features::new(table, encoding, &roles.variables, terms, roles.row_weights.as_deref())?
                .without(&roles.bad_rows);
        features.fill_from_neighbours();
        Ok(features)
    }

    pub fn cluster(&self) -> Result<Clustering> {
        let mut features = self.features()?;
        self.solve(&mut features)
            .and_then(|solution| self.explain(solution, &mut features))
            .map_err(|error| features.explain(error, self.table, &self.encoding))
    }

    pub fn method(&self) -> Result<&'static catalog::Method> {
        let usual = match () {
            () if !self.options.views.is_empty() => FitOptions::METHOD_FOR_VIEWS,
            () if self.roles.variables.is_empty() => "spherical",
            () => "kmeans",
        };
        Ok(catalog::find(self.options.method.as_deref().unwrap_or(usual))?)
    }

    /// The method's parameters, but for the number of clusters.
    fn params(&self) -> Result<Map<String, Value>> {
        let mut params = self.options.params.clone();
        if params.values().any(|value| value == "precomputed") {
            let problem = "a table holds points, not precomputed distances or similarities; give such a matrix to the estimator in Python or Rust";
            return Err(klump::Error::Parameter(problem.into()).into());
        }
        self.add_views(self.method()?, &mut params)?;
        Ok(params)
    }

    /// Without `n_clusters`, the method finds their number itself.
    pub fn algorithm(&self, n_clusters: Option<usize>) -> Result<Box<dyn Algorithm>> {
        let mut params = self.params()?;
        params.insert("n_clusters".to_owned(), n_clusters.into());
        Ok(self.method()?.configure(params.into())?)
    }

    /// The given first centres, encoded.
    pub fn start(&self) -> Result<Option<Vec<f64>>> {
        let Some(table) = &self.options.start else { return Ok(None) };
        if self.text.is_some() {
            return Err(table.error("--start takes no text; leave that out with --ignore").into());
        }
        let variables = self.encoding.read(table, &[], Default::default())?.variables;
        let encoded = self.encoding.encode(table, &variables)?;
        if let Some(gap) = encoded.gaps.first() {
            let problem =
                "a first centre needs a number, or a category of the data, in every used column";
            return Err(table.cell_error(gap.row, &variables[gap.feature].name, problem).into());
        }
        Ok(Some((0..table.n_rows()).flat_map(|row| encoded.matrix.row(row)).collect()))
    }

    pub fn fit_at(&self, n_clusters: Option<usize>, data: &Data) -> Result<Fit> {
        let mut algorithm = self.algorithm(n_clusters)?;
        self.start()?.map_or(Ok(()), |centers| algorithm.start_from(centers))?;
        Ok(algorithm.fit_with(data, self.run)?)
    }

    pub fn first_fit(&self, data: Data) -> Result<(Fit, Option<ChosenK>)> {
        let (method, fit_at) = (self.method()?, |n_clusters| self.fit_at(n_clusters, &data));
        if let Some(start) = &self.options.start {
            if self.options.k.as_ref().is_some_and(|k| *k != K::Exactly(start.n_rows())) {
                let problem = format!("its rows set K to {}; drop -k", start.n_rows());
                return Err(start.error(problem).into());
            }
            return Ok((fit_at(Some(start.n_rows()))?, None));
        }
        let earlier =
            self.options.like.as_ref().map(|like| K::Exactly(like.file.model.n_clusters()));
        let ks = match self.options.k.clone().or(earlier).unwrap_or(K::Auto) {
            K::Exactly(k) => return Ok((fit_at(Some(k))?, None)),
            K::Auto if method.capabilities.finds_k => return Ok((fit_at(None)?, None)),
            K::Among(ks) => Some(ks),
            K::Auto => None,
        };
        let Choice { best_k, runner_up, stability, curve, fit, .. } =
            method.choose_k(&self.params()?, ks, &data, self.run)?;
        Ok((fit, Some(ChosenK { best_k, runner_up, stability, curve })))
    }

    pub fn solve(&self, features: &mut Features) -> Result<Solution> {
        let (fit, choice) = self.first_fit(features.data()?)?;
        let mut algorithm = self.algorithm(Some(fit.sizes.len()))?;
        let (params, unflattered) = (algorithm.params(), features.clone());
        let model = features.refit_around_gaps(fit.model.clone(), &mut *algorithm, self.run)?;
        Ok(Solution { fit, choice, params, model, sizes: None, unflattered })
    }

    pub fn explain(&self, solution: Solution, features: &mut Features) -> Result<Clustering> {
        let Self { table, ref roles, ref encoding, run, .. } = *self;
        let Solution { fit, choice, params, model, sizes, unflattered } = solution;
        let n_clusters = model.n_clusters();
        run.report("explaining", 0, 1, None);
        let mut warnings = roles.warnings.clone();
        let scope = if table.is_sample() { "in the sample, " } else { "" };
        warnings.extend(fit.warnings.iter().map(|warning| format!("{scope}{warning}")));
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
        let outlier_distances = nearest.outlier_distances(n_clusters);
        let mut rows = nearest.into_labelled(features, &outlier_distances);
        let unlabelled = Unlabelled::of(table, &rows, &roles.bad_rows);
        // For a sample, these and the scores are counted later, on all rows.
        warnings.extend(unlabelled.warnings(table).filter(|_| !table.is_sample()));
        let profiler = Profiler {
            table,
            id: roles.id(),
            labels: &rows.labels,
            weights: roles.row_weights.as_deref(),
            sizes: &sizes,
        };
        let (overall, mut clusters) =
            profiler.describe(encoding, &roles.variables, &typical_rows, &exemplars);
        if let Some(text) = self.description.as_ref().or(self.text.as_ref()) {
            text.name(&mut clusters, table, &rows.labels)?;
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
            notes: table.notes().to_vec(),
            warnings,
        };
        let gives_memberships = self.options.memberships;
        let pipeline = Pipeline { gives_memberships, ..Pipeline::new(file, preparation) };
        pipeline.add_memberships(&mut rows, features, run)?;
        summary.warnings.extend(pipeline.memberships_warning(&roles.variables));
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
