//! A model, or its rules, as a query that labels a table in a database.

mod centers;

use klump::for_caller;
use klump_table::spelling::quoted;
use klump_table::sql::{Dialect, Query, Value, real};
use klump_table::{Error, Transform};

use crate::rules::{NEEDED_FOR_RULES, Rules, Test};
use crate::{Pipeline, Result};

/// Which query to write.
#[derive(Clone, Debug, clap::Args)]
pub struct SqlOptions {
    /// The database that will run the query
    #[arg(long = "sql", value_name = "DIALECT", value_enum, ignore_case = true)]
    pub dialect: Dialect,
    /// The table to label, such as customers or sales.customers
    #[arg(long, value_name = "NAME")]
    pub table: String,
    /// The name of the new column
    #[arg(long, value_name = "NAME", default_value = "cluster")]
    pub column: String,
    /// Label by the model's rules, which any method has, but which may get some rows wrong
    #[arg(long)]
    pub rules: bool,
}

impl Pipeline {
    /// A query that returns the table with each row's cluster.
    pub fn to_sql(&self, options: &SqlOptions) -> Result<String> {
        let (encoding, mut query) =
            (&self.preparation.encoding, Query::new(options.dialect, &options.table)?);
        if !encoding.has_names {
            let problem = "the model's columns have no names, which a query needs; fit it on a table or a data frame with names";
            return Err(Error::new(problem).into());
        }
        let mut known = self.file.columns.iter().flatten().map(String::as_str).chain(self.id());
        if let Some(own) = known.find(|own| query.is_same_name(own, &options.column)) {
            let (own, remedy) = (quoted(own), for_caller("name the new one with `column`"));
            return Err(Error::new(format!("the table has a column {own}; {remedy}")).into());
        }
        let (heading, (formula, inputs)) = if options.rules {
            let rules = self.preparation.rules.as_ref().ok_or_else(|| {
                Error::new(format!(
                    "the model has no rules; they come from klump fit or klump.fit, on a table with {NEEDED_FOR_RULES}"
                ))
            })?;
            let heading = format!(
                "by the rules of a klump model, which were right for {} of its rows",
                accuracy(rules)
            );
            (heading, self.by_rules(rules, &mut query)?)
        } else {
            self.check_is_exact()?;
            let (parts, n_present) = query.prepare(encoding, self.id())?;
            let nearest = centers::nearest(&self.file.model, &parts, &mut query)?;
            let formula = format!("CASE WHEN {n_present} = 0 THEN -1 ELSE {nearest} END");
            ("by the nearest centre of a klump model".into(), (formula, vec![n_present, nearest]))
        };
        let query = query.finish(formula, &inputs, &options.column)?;
        Ok(format!("-- Each row with its cluster, {heading}.\n{query}"))
    }

    fn check_is_exact(&self) -> Result<()> {
        let mut features = self.preparation.encoding.features.iter();
        let vectors = features.find(|feature| {
            feature.counts() && matches!(feature.transform, Transform::Vector { .. })
        });
        let (obstacle, remedy) = match vectors {
            _ if self.preparation.text.is_some() => (
                "it clusters text".to_owned(),
                "leave the text out, and fit with `method='kmeans'`",
            ),
            Some(feature) => (
                format!("it clusters the vectors in {}", quoted(&feature.column)),
                "give each number a column, and fit with `method='kmeans'`",
            ),
            None if self.file.model.is_nearest_center() => return Ok(()),
            None if self.file.model.finding().is_some() => (
                "its clusters do not simply lie around their centres".to_owned(),
                "fit with `method='kmeans'`",
            ),
            None => (
                format!("{} does not simply label a row by its nearest centre", self.file.method),
                "fit with `method='kmeans'`",
            ),
        };
        let rules = match &self.preparation.rules {
            Some(rules) => {
                let offer = for_caller("`rules=True` exports its rules");
                format!("; {offer}, which are right for {} of the rows", accuracy(rules))
            }
            None => String::new(),
        };
        let remedy = for_caller(remedy);
        let problem = format!(
            "no query gives this model's own labels, since {obstacle}{rules}. For an exact query, {remedy}"
        );
        Err(Error::new(problem).into())
    }

    /// One branch for each leaf, since SQLite limits how deep they can be nested.
    fn by_rules(&self, rules: &Rules, query: &mut Query) -> Result<(String, Vec<Value>)> {
        let encoding = &self.preparation.encoding;
        let (mut values, mut branches) = (vec![None; encoding.features.len()], String::new());
        for (leaf, path) in rules.tree.paths() {
            let mut conditions = Vec::new();
            for (test, answer) in path {
                let value = match values[test.feature] {
                    Some(value) => value,
                    None => query.read(&encoding.features[test.feature], &encoding.na)?,
                };
                values[test.feature] = Some(value);
                conditions.push(condition(test, answer, value));
            }
            let all = if conditions.is_empty() { "1 = 1".into() } else { conditions.join(" AND ") };
            branches += &format!("\n      WHEN {all} THEN {}", rules.leaves[leaf].cluster);
        }
        Ok((format!("CASE{branches}\n    END"), values.into_iter().flatten().collect()))
    }
}

/// Rounded down, so that 100% means every row.
fn accuracy(rules: &Rules) -> String {
    format!("{}%", (rules.accuracy * 1000.0).floor() / 10.0)
}

fn condition(test: &Test, answer: bool, value: Value) -> String {
    let not = if answer { "" } else { "NOT " };
    let levels = Vec::from_iter(test.levels.iter().map(usize::to_string)).join(", ");
    let comparison = match test.below {
        Some(limit) => format!("{value} {} {}", if answer { "<" } else { ">=" }, real(limit)),
        None if levels.is_empty() => return format!("{value} IS {not}NULL"),
        None => format!("{value} {not}IN ({levels})"),
    };
    if test.blank == answer { format!("({comparison} OR {value} IS NULL)") } else { comparison }
}
