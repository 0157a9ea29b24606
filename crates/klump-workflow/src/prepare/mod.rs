//! The first stage: a table becomes rows of numbers.

mod encoder;
pub(crate) mod features;
mod imputation;
mod like;
pub(crate) mod text;
mod views;
pub(crate) mod weighting;

use std::borrow::Cow;

pub(crate) use encoder::{Encoded, Encoder};
use features::Features;
use klump::{Run, catalog, for_caller};
use klump_table::{Encoding, Position, Roles, Scale, Table};
use text::Text;

use crate::{FitOptions, Result};

/// A table with everything decided about its columns. For a file larger than memory, the table is a sample.
pub(crate) struct PreparedTable<'a> {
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
        }
        if let Some(names) = differing(&options, &roles) {
            let like = for_caller("`like`");
            roles.warnings.push(format!("this fit and the model of {like} use different columns ({names}), so their clusters may not compare"));
        } else if let Some(like) = options.like.as_ref().filter(|_| takes_earlier_weights) {
            like.lend_weights(table, &mut roles);
        }
        let text = Text::features(table, &mut roles, &options.roles, &options.terms, run)?;
        let description = Text::description(table, &options.roles, &options.terms, run)?;
        if roles.variables.is_empty() && text.is_none() {
            return Err(roles.nothing_to_cluster(table).into());
        }
        if let Some(counts) = stands_for {
            roles.stand_for(counts);
        }
        let encoding =
            weighting::prepare(table, &mut roles, &options.roles, options.n_clusters(), run)?;
        let prepared = Self { table, options, roles, encoding, owners, text, description, run };
        if prepared.options.memberships {
            check_is_soft(prepared.method()?.name)?;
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

    pub fn method(&self) -> Result<&'static catalog::Method> {
        let usual = match () {
            () if !self.options.views.is_empty() => FitOptions::METHOD_FOR_VIEWS,
            () if self.roles.variables.is_empty() => "spherical",
            () => "kmeans",
        };
        Ok(catalog::find(self.options.method.as_deref().unwrap_or(usual))?)
    }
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
