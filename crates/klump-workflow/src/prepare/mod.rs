//! The first stage: a table becomes rows of numbers.

mod encoder;
pub(crate) mod features;
mod imputation;
mod like;
pub(crate) mod text;
mod text_rows;
mod views;
pub(crate) mod weighting;

use std::borrow::Cow;
use std::sync::OnceLock;

pub(crate) use encoder::{Encoded, Encoder};
use features::Features;
use klump::{AutoCluster, Run, catalog, for_caller};
use klump_table::{Encoding, Position, ProfiledColumn, Roles, Scale, Table};
use text::Text;
pub(crate) use text_rows::TextRows;

use crate::{FitOptions, Result};

/// A table with everything decided about its columns. For a file larger than memory, the table is a sample.
pub(crate) struct PreparedTable<'a> {
    pub table: &'a Table,
    pub options: Cow<'a, FitOptions>,
    pub roles: Roles<'a>,
    pub encoding: Encoding,
    /// The same before any weights were learnt, if some were.
    pub even: Option<weighting::Even>,
    /// The default method, if it is meant. The options are then those of its k-means.
    pub auto: Option<AutoCluster>,
    /// The view of each of the table's columns; empty without views.
    pub owners: Vec<Option<usize>>,
    /// The text among the features, and the text that only names the clusters.
    pub text: Option<Text>,
    pub description: Option<Text>,
    /// The columns that are kept out, to be described.
    pub profiled: Vec<ProfiledColumn>,
    /// How many rows of a file each row stands for, if they are a sample that has no weights.
    pub rows_per_row: f64,
    /// For a place, the mean kilometres between the rows and their middle, once it is needed.
    pub extent: OnceLock<f64>,
    pub run: &'a Run,
}

impl<'a> PreparedTable<'a> {
    /// `stands_for` says how many rows of a file each row of its sample stands for.
    pub fn new(
        table: &'a Table,
        options: &'a FitOptions,
        stands_for: Option<&[f64]>,
        run: &'a Run,
    ) -> Result<Self> {
        run.report("preparing", 0, 1, None);
        options.outliers.check()?;
        if table.n_rows() == 0 {
            return Err(table.error("there are no rows").into());
        }
        let takes_earlier_weights = options.roles.scale == Scale::Auto
            && options.roles.columns.is_empty()
            && options.views.is_empty();
        let mut options: Cow<FitOptions> = Cow::Borrowed(options);
        options.to_mut().follow_like(table)?;
        options.to_mut().roles.profile_described_flag(table);
        let owners = views::owners(table, &options)?;
        let auto = options.to_mut().take_auto()?;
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
        }
        if let Some(names) = differing(&options, &roles) {
            let like = for_caller("`like`");
            roles.warnings.push(format!("this fit and the model of {like} use different columns ({names}), so their clusters may not compare"));
        } else if let Some(like) = options.like.as_ref().filter(|_| takes_earlier_weights) {
            like.lend_weights(table, &mut roles);
        }
        let mut profiled = Vec::new();
        for (column, values) in ProfiledColumn::all(table, &options.roles, &mut roles.warnings)? {
            options.disclosure.allow_listing(table, &column.name, &values)?;
            profiled.push(column);
        }
        let description = match Text::description(table, &options.roles, &options.terms, run)? {
            None => Text::terms_of_embedded(table, &roles, &options.roles, &options.terms, run)?,
            named => named,
        };
        let text = Text::features(table, &mut roles, &options.roles, &options.terms, run)?;
        if roles.variables.is_empty() && text.is_none() {
            return Err(roles.nothing_to_cluster(table).into());
        }
        if let Some(counts) = stands_for {
            roles.stand_for(counts);
        }
        let method = options.method.as_deref().map(catalog::find).transpose()?;
        let (encoding, even) = match method.is_some_and(takes_any_shape) && is_a_drawing(&roles) {
            true => (weighting::prepare_evenly(table, &mut roles, &options.roles)?, None),
            false => {
                weighting::prepare(table, &mut roles, &options.roles, options.n_clusters(), run)?
            }
        };
        let (rows_per_row, extent) = (1.0, OnceLock::new());
        let mut prepared = Self {
            table,
            options,
            roles,
            encoding,
            even,
            auto,
            owners,
            text,
            description,
            profiled,
            rows_per_row,
            extent,
            run,
        };
        let metric = prepared.method()?.metric;
        prepared.auto.iter_mut().for_each(|auto| auto.metric = metric);
        if prepared.options.memberships {
            check_is_soft(prepared.method()?.name)?;
        }
        if prepared.options.margins {
            check_has_centers(!takes_any_shape(prepared.method()?), prepared.method()?.name)?;
        }
        Ok(prepared)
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

    /// Goes back to the columns as they were before weights were learnt, and says whether any were.
    pub fn drop_learnt_weights(&mut self) -> bool {
        let Some(even) = self.even.take() else { return false };
        (self.encoding, self.roles.decisions) = (even.encoding, even.decisions);
        self.options.to_mut().roles.scale = even.scale;
        self.encoding.describe(&mut self.roles, even.scale);
        true
    }

    pub fn method(&self) -> Result<&'static catalog::Method> {
        Ok(self.options.method.as_deref().map_or(Ok(self.usual_method()), catalog::find)?)
    }

    /// The method of centres that suits the table.
    pub fn usual_method(&self) -> &'static catalog::Method {
        let name = match () {
            () if !self.options.views.is_empty() => FitOptions::METHOD_FOR_VIEWS,
            () if self.roles.variables.is_empty() => "spherical",
            () => "kmeans",
        };
        catalog::find(name).expect("the usual methods are in the catalogue")
    }
}

/// Whether its clusters need not lie around a centre.
pub(crate) fn takes_any_shape(method: &catalog::Method) -> bool {
    !method.capabilities.centers
}

/// Whether the rows are points in a plane or a space. The weights that suit round clusters would
/// flatten a shape there, and so few columns cannot hide a gap.
pub(crate) fn is_a_drawing(roles: &Roles) -> bool {
    roles.texts.is_empty()
        && roles.variables.len() <= 3
        && roles.variables.iter().all(|variable| variable.values.numbers().is_some())
}

/// Refuses a method that gives no memberships.
pub(crate) fn check_is_soft(method: &str) -> Result<()> {
    if catalog::find(method)?.capabilities.soft {
        return Ok(());
    }
    let able = methods_that(|can| can.soft);
    let problem = format!(
        "{method} {}: {able}",
        for_caller("gives no `memberships`; fit with a soft `method`")
    );
    Err(klump_table::Error::new(problem).into())
}

/// Refuses margins from a method without centres.
pub(crate) fn check_has_centers(has_centers: bool, method: &str) -> Result<()> {
    if has_centers {
        return Ok(());
    }
    let problem = for_caller("has no centres, and so gives no `margins`; use another `method`");
    Err(klump_table::Error::new(format!("{method} {problem}")).into())
}

/// Shows how far a pass over a file has come, and ends it if the run is cancelled.
pub(crate) fn report_position(run: &Run, stage: &'static str, position: Position) -> Result<()> {
    run.report_rows(stage, position.rows, position.total);
    Ok(run.check()?)
}

/// The names of the methods with some capability, for a message.
pub(crate) fn methods_that(test: impl Fn(catalog::Capabilities) -> bool) -> String {
    let able = catalog::methods().iter().filter(|method| test(method.capabilities));
    able.map(|method| method.name).collect::<Vec<_>>().join(", ")
}
