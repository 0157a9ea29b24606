//! A query as a chain of steps, each of which names values for the later ones.
//!
//! A value is used many times by those that follow. An optimiser that put its formula in each
//! place would make the query grow exponentially, so each form of the query has a barrier to that.

use std::fmt::{self, Display};

use klump::for_caller;

use super::Dialect;
use super::dialect::SOURCE;
use crate::spelling::{counted, figure, quoted};
use crate::{Error, Result};

/// PostgreSQL allows 1,664 columns in a step, and SQLite 2,000.
const MAX_VALUES_IN_A_STEP: usize = 1600;
/// Engines limit the depth of a formula and the arguments of a function, so long lists are grouped.
const GROUP: usize = 16;

/// A value for each row. It is displayed as its name.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

struct Definition {
    formula: String,
    step: usize,
    /// The last step that must hand it on.
    kept_until: usize,
}

/// A query that adds one column to a table.
pub struct Query {
    /// Its engine.
    pub dialect: Dialect,
    table: String,
    values: Vec<Definition>,
    /// The table's columns that it reads.
    columns: Vec<String>,
    /// For each column of dates or times, whether its cell is one that only klump itself can read.
    pub(super) unreadable: Vec<Value>,
}

impl Query {
    /// A query of `table`, whose name may have dots between its schema and itself.
    pub fn new(dialect: Dialect, table: &str) -> Result<Self> {
        let (table, (values, columns, unreadable)) = (dialect.table(table)?, Default::default());
        Ok(Self { dialect, table, values, columns, unreadable })
    }

    /// Names a formula of `inputs`, or without those of the table's cells.
    pub fn define(&mut self, formula: String, inputs: &[Value]) -> Value {
        let step = inputs.iter().map(|input| self.values[input.0].step + 1).max().unwrap_or(0);
        for input in inputs {
            let kept_until = &mut self.values[input.0].kept_until;
            *kept_until = (*kept_until).max(step - 1);
        }
        self.values.push(Definition { formula, step, kept_until: step });
        Value(self.values.len() - 1)
    }

    /// A column of the table.
    pub(super) fn cell(&mut self, column: &str) -> Result<String> {
        let is_alike = |other: &&String| *other != column && self.is_same_name(other, column);
        if let Some(other) = self.columns.iter().find(is_alike) {
            let (column, other) = (quoted(column), quoted(other));
            return Err(Error::new(format!(
                "the columns {other} and {column} are one name to this database; rename one, and fit again"
            )));
        }
        self.columns.push(column.to_owned());
        // Unless it is qualified, SQLite takes an unknown name for a string.
        self.dialect.name(&[SOURCE, column])
    }

    /// Whether the database cannot tell two names apart.
    pub fn is_same_name(&self, a: &str, b: &str) -> bool {
        a == b || (self.dialect != Dialect::Postgresql && a.eq_ignore_ascii_case(b))
    }

    /// The query whose new `column` is a formula of `inputs`, or NULL for a row that it cannot read.
    pub fn finish(mut self, formula: String, inputs: &[Value], column: &str) -> Result<String> {
        let (dialect, unreadable) = (self.dialect, std::mem::take(&mut self.unreadable));
        if dialect == Dialect::Spark && column.contains("${") {
            return Err(Error::new("Spark would expand the ${ in the new column's name; drop it"));
        }
        let column = dialect.name(&[column])?;
        let formula = match &unreadable[..] {
            [] => formula,
            all => format!("CASE WHEN {} = 0 THEN {formula} END", sum(all)),
        };
        let result = self.define(formula, &[inputs, &unreadable].concat());
        let (table, last) = (&self.table, self.values[result.0].step);
        let is_correlated = matches!(dialect, Dialect::Sqlite | Dialect::Postgresql);
        let mut steps = Vec::new();
        for step in 0..=last {
            let item = |(at, value): (usize, &Definition)| match value.step {
                own if own == step => Some(format!("{} AS {}", value.formula, Value(at))),
                own => (own..=value.kept_until).contains(&step).then(|| Value(at).to_string()),
            };
            let mut items = Vec::from_iter(self.values.iter().enumerate().filter_map(item));
            if items.len() > MAX_VALUES_IN_A_STEP {
                return Err(too_large(items.len(), "column", MAX_VALUES_IN_A_STEP));
            }
            let source = match step {
                0 if is_correlated => String::new(),
                0 => format!("\n  FROM {table} AS {SOURCE}"),
                _ => format!("\n  FROM klump_step_{}", step - 1),
            };
            // The table's own columns travel as one value, where no name can clash with them.
            let (row, barrier) = match (dialect, step) {
                (Dialect::Sqlite, _) => (None, " LIMIT -1 OFFSET 0"),
                (Dialect::Postgresql, _) => (None, " OFFSET 0"),
                (Dialect::Duckdb, 0) => (Some(format!("{SOURCE} AS klump_row")), ""),
                (Dialect::Spark, 0) => (Some(format!("struct({SOURCE}.*) AS klump_row")), ""),
                _ => (Some("klump_row".to_owned()), ""),
            };
            items.splice(..0, row);
            let items = items.join(",\n    ");
            steps
                .push(format!("klump_step_{step} AS (\n  SELECT\n    {items}{source}{barrier}\n)"));
        }
        let (steps, from) = (steps.join(", "), format!("FROM klump_step_{last}"));
        // A list of one value keeps a filter on the new column from being pushed through the steps.
        let select =
            |one: String| format!("WITH {steps}\nSELECT klump_row.*, {one} AS {column}\n{from}\n");
        Ok(match dialect {
            Dialect::Duckdb => select(format!("unnest([{result}])")),
            Dialect::Spark => select(format!("explode(array({result}))")),
            _ => format!(
                "SELECT {SOURCE}.*, (\nWITH {steps}\nSELECT {result} {from}\n) AS {column}\nFROM {table} AS {SOURCE}\n"
            ),
        })
    }
}

/// The refusal of a query that needs `count` of something.
pub fn too_large(count: usize, noun: &str, limit: usize) -> Error {
    let (needed, limit) = (counted(count, noun), figure(limit));
    let remedy =
        for_caller("fit on fewer columns or with fewer clusters, or export with `rules=True`");
    Error::new(format!("the query would need {needed}, and the limit is {limit}; {remedy}"))
}

fn grouped(items: &[impl Display], join: &impl Fn(&[String]) -> String) -> String {
    let mut items = Vec::from_iter(items.iter().map(ToString::to_string));
    while items.len() > 1 {
        let group = |items: &[String]| if let [one] = items { one.clone() } else { join(items) };
        items = items.chunks(GROUP).map(group).collect();
    }
    items.pop().unwrap_or_else(|| "0".to_owned())
}

/// The sum of any number of terms.
pub fn sum(terms: &[impl Display]) -> String {
    grouped(terms, &|terms| format!("({})", terms.join(" + ")))
}

/// The position of the least of `values`; the first, if several are.
pub fn least(dialect: Dialect, values: &[Value]) -> String {
    let function = if dialect == Dialect::Sqlite { "min" } else { "least" };
    let positions = values.iter().enumerate().map(|(at, value)| format!(" WHEN {value} THEN {at}"));
    let least = grouped(values, &|values| format!("{function}({})", values.join(", ")));
    format!("CASE {least}{} END", String::from_iter(positions))
}
