//! A table made ready for a method, and the method run on it.

use std::borrow::Cow;

use klump::select::Choice;
use klump::{Algorithm, Data, Fit, Model, Run, catalog};
use klump_table::{Encoding, Roles, Scale, Table};
use serde_json::{Map, Value};

use crate::features::Features;
use crate::soft::check_is_soft;
use crate::text::Text;
use crate::{ChosenK, FitOptions, K, Result, views, weighting};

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
        let takes_earlier_weights = options.roles.scale == Scale::Auto
            && options.roles.columns.is_empty()
            && options.views.is_empty();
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
        } else if let Some(like) = options.like.as_ref().filter(|_| takes_earlier_weights) {
            like.lend_weights(table, &mut roles);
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
        let encoding =
            weighting::prepare(table, &mut roles, &options.roles, options.n_clusters(), run)?;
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

    /// Points outside the range of K that the user gave, if nothing in it was clear.
    pub fn range_warning(&self, choice: Option<&ChosenK>) -> Option<String> {
        let is_unclear = choice?.best_k.is_none();
        (is_unclear && matches!(self.options.k, Some(K::Among(_)))).then(|| {
            "no K in the given range has clear clusters, but one outside it may; widen the range, \
             or leave out -k"
                .to_owned()
        })
    }

    pub fn solve(&self, features: &mut Features) -> Result<Solution> {
        let (fit, choice) = self.first_fit(features.data()?)?;
        self.settle(fit, choice, features)
    }

    /// Takes a first fit to the final model, around the gaps of `features`.
    pub fn settle(
        &self,
        fit: Fit,
        choice: Option<ChosenK>,
        features: &mut Features,
    ) -> Result<Solution> {
        let mut algorithm = self.algorithm(Some(fit.sizes.len()))?;
        let (params, unflattered) = (algorithm.params(), features.clone());
        let model = features.refit_around_gaps(fit.model.clone(), &mut *algorithm, self.run)?;
        Ok(Solution { fit, choice, params, model, sizes: None, unflattered })
    }
}

/// The names of the methods with some capability, for a message.
pub(crate) fn methods_that(test: impl Fn(catalog::Capabilities) -> bool) -> String {
    let able = catalog::methods().iter().filter(|method| test(method.capabilities));
    able.map(|method| method.name).collect::<Vec<_>>().join(", ")
}
