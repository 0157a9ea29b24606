//! Views: named groups of a table's columns, which a method sees as groups of dimensions.

use std::borrow::Cow;

use klump::catalog::{self, Method};
use klump::for_caller;
use klump_table::spelling::quoted;
use klump_table::{Roles, Scale, Table, Transform};
use serde_json::{Map, Value, json};

use super::{PreparedTable, methods_that};
use crate::{Columns, FitOptions, Result, View};

impl View {
    fn positions(&self, table: &Table) -> Result<Vec<usize>> {
        let purpose = format!("{} {} names", for_caller("`views`"), quoted(&self.name));
        let n_columns = table.columns().len();
        let one = |text: &str| {
            let numbered =
                text.trim().parse().ok().filter(|number| (1..=n_columns).contains(number));
            match (table.position(text), numbered) {
                (None, Some(number)) => Ok(number - 1),
                _ => table.require(text, &purpose),
            }
        };
        let mut positions = Vec::new();
        for columns in &self.columns {
            let list = match columns {
                &Columns::Index(index) if index < n_columns => {
                    positions.push(index);
                    continue;
                }
                Columns::Index(index) => {
                    return Err(table
                        .error(format!("no column at index {index}, which {purpose}"))
                        .into());
                }
                Columns::Listed(list) => list,
            };
            // A column's own name comes first, but only as it is spelt, since `1,2` resembles `12`.
            let is_name = |text: &str| table.columns().iter().any(|column| column.name == text);
            for item in if is_name(list) { vec![list.as_str()] } else { list.split(',').collect() }
            {
                let is_number = |text: &str| text.trim().parse::<usize>().is_ok();
                let of_numbers = item.split_once('-').filter(|(a, b)| is_number(a) && is_number(b));
                let ends = item.split_once("..").or(of_numbers).filter(|_| !is_name(item));
                let (first, last) = ends.unwrap_or((item, item));
                let range = one(first)?..=one(last)?;
                if range.is_empty() {
                    let problem =
                        format!("the range {}, which {purpose}, runs backwards", quoted(item));
                    return Err(table.error(problem).into());
                }
                positions.extend(range);
            }
        }
        Ok(positions)
    }
}

/// The view of each of the table's columns. Empty if no views were asked for.
pub(crate) fn owners(table: &Table, options: &FitOptions) -> Result<Vec<Option<usize>>> {
    let (views, refuse) = (&options.views, |problem: String| Err(table.error(problem).into()));
    if views.is_empty() {
        return Ok(Vec::new());
    }
    if !options.roles.columns.is_empty() {
        return refuse(for_caller("`views` names the columns to cluster on; drop `columns`"));
    }
    if let Some(name) = &options.method
        && !catalog::find(name)?.capabilities.views
    {
        let able = methods_that(|can| can.views);
        return refuse(format!(
            "the method {name} takes no {}; choose from {able}",
            for_caller("`views`")
        ));
    }
    let mut owners = vec![None; table.columns().len()];
    for (number, view) in views.iter().enumerate() {
        let name = quoted(&view.name);
        if views[..number].iter().any(|earlier| earlier.name == view.name) {
            return refuse(format!("two views are called {name}; give each its own name"));
        }
        if view.columns.is_empty() {
            return refuse(format!("the view {name} is empty; give it a column or remove it"));
        }
        for position in view.positions(table)? {
            if let Some(other) = owners[position].replace(number).filter(|&other| other != number) {
                let (column, other) =
                    (quoted(&table.columns()[position].name), quoted(&views[other].name));
                return refuse(format!(
                    "{column} is in the views {other} and {name}; views cannot overlap"
                ));
            }
        }
    }
    Ok(owners)
}

/// The roles of the columns, of which only those in views are used, if there are views.
pub(crate) fn decide_roles<'a>(
    table: &'a Table,
    owners: &[Option<usize>],
    options: &mut Cow<FitOptions>,
) -> Result<Roles<'a>> {
    if owners.is_empty() {
        return Ok(Roles::decide(table, &options.roles)?);
    }
    let named = table.columns().iter().zip(owners).filter(|(_, owner)| owner.is_some());
    options.to_mut().roles.columns = named.map(|(column, _)| column.name.clone()).collect();
    options.to_mut().roles.columns_from = Some("`views`");
    let roles = Roles::decide(table, &options.roles)?;
    for (decision, owner) in roles.decisions.iter().zip(owners) {
        if decision.used && owner.is_none() {
            let problem = "it is named as a category, but is in no view";
            return Err(table.error(problem).in_column(&decision.column).into());
        }
    }
    Ok(roles)
}

impl PreparedTable<'_> {
    /// The view of each used column. Without views, all are in the first.
    pub fn view_of_features(&self) -> impl Iterator<Item = Option<usize>> {
        let features = self.encoding.features.iter();
        features.map(|feature| self.owners.get(feature.position).copied().unwrap_or(Some(0)))
    }

    pub fn dimensions_of(&self, view: usize) -> Vec<usize> {
        let spans = self.encoding.spans().into_iter().zip(self.view_of_features());
        spans.filter(|&(_, owner)| owner == Some(view)).flat_map(|(span, _)| span).collect()
    }

    /// Tells a multi-view method what the encoding has made of the views.
    pub fn add_views(&self, method: &Method, params: &mut Map<String, Value>) -> Result<()> {
        let (FitOptions { views, roles, .. }, table) = (&*self.options, self.table);
        if !method.capabilities.views {
            return Ok(());
        }
        let dimensions: Vec<_> = (0..views.len()).map(|view| self.dimensions_of(view)).collect();
        if let Some(empty) = dimensions.iter().position(Vec::is_empty) {
            let name = quoted(&views[empty].name);
            let problem = format!(
                "every column of the view {name} is constant, text or left out; remove the view"
            );
            return Err(table.error(problem).into());
        }
        if !views.is_empty() {
            params.insert("views".into(), json!(dimensions));
        }
        let spans = self.encoding.spans().into_iter().zip(&self.encoding.features);
        let categories = spans.filter(|(span, feature)| {
            span.len() > 1 && !matches!(feature.transform, Transform::Vector { .. })
        });
        params.insert(
            "categories".into(),
            json!(categories.map(|(span, _)| span).collect::<Vec<_>>()),
        );

        let is_scaled =
            *params.entry("scale_views").or_insert(json!(roles.scale != Scale::None)) == true;
        let is_factor = |weight: &String| weight.contains('=') && table.position(weight).is_none();
        if is_scaled && roles.weight.iter().any(is_factor) {
            let problem = for_caller(
                "scaling the views would undo a column's `weight`; weigh views with `view_priors`, or \
                 turn off `scale_views`",
            );
            return Err(table.error(problem).into());
        }
        Ok(())
    }
}
