//! What each column is for, and why.

mod blanks;
mod decide;
mod infer;
pub(crate) mod key;
pub(crate) mod names;
mod options;
mod places;
mod plain;
mod profiled;
mod settle;

use klump::for_caller;
use serde::{Deserialize, Serialize};

use crate::spelling::quoted;
use crate::variable::Reader;
use crate::{BadRows, Column, Result, Table, Values, Variable};
pub use infer::is_unspaced;
pub use options::{RoleOptions, Scale};
pub use plain::Plain;
pub use profiled::{ProfiledColumn, ProfiledKind};

/// What a column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Quantities.
    Numeric,
    /// Repeated labels.
    Category,
    /// Lists of numbers of one length, such as embeddings.
    Vector,
    /// Names or codes that tell rows apart and say nothing about them.
    Id,
    /// Dates or times.
    Date,
    /// The same in every row.
    Constant,
    /// Sentences.
    Text,
    /// The known classes.
    Truth,
    /// Kept out of the clustering, and described for each cluster.
    Profile,
    /// The weight of each row.
    Weight,
    /// Left out for another reason.
    Ignored,
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What became of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The column's name.
    pub column: String,
    /// What it is.
    pub role: Role,
    /// Whether rows are clustered on it.
    pub used: bool,
    /// How many columns it counts as: 0 if it was set aside, and `None` if it was never a candidate.
    #[serde(default)]
    pub weight: Option<f64>,
    /// Why, and how it is prepared.
    pub reason: String,
    /// The rows without a value, counted for used columns only.
    pub missing: usize,
    /// Where the first of them stands, such as `line 5`.
    pub first_missing: Option<String>,
}

/// How one variable is used.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Its position in the table.
    pub position: usize,
    /// How many columns it counts as, if the user said so.
    pub weight: Option<f64>,
    /// Whether the user asked for it.
    pub(crate) is_named: bool,
    pub(crate) is_literal: bool,
    /// Whether a missing number is an answer of its own.
    pub(crate) blank_is_answer: bool,
    pub(crate) meaning: Meaning,
}

/// What a variable's numbers measure. A partner is given by its position in the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    Amount,
    Cycle { period: f64, clock: bool },
    Latitude { longitude: usize },
    Longitude { latitude: usize },
}

/// The decisions about a table's columns, and the values of those that are used.
#[derive(Clone, Debug, Default)]
pub struct Roles<'a> {
    /// One for each column of the table.
    pub decisions: Vec<Decision>,
    /// The used columns, in the table's order.
    pub variables: Vec<Variable<'a>>,
    /// The positions of the columns of free text to cluster on, which the caller turns into features.
    pub texts: Vec<usize>,
    /// How many columns they count as, together.
    pub text_factor: f64,
    /// The weight of each row, if a column gives it.
    pub row_weights: Option<Vec<f64>>,
    /// The rows that are skipped. They have no value in any variable.
    pub bad_rows: BadRows,
    /// Decisions and cells that the user should check.
    pub warnings: Vec<String>,
    /// For each variable.
    pub usages: Vec<Usage>,
    /// The position of the column that identifies a row.
    key: Option<usize>,
}

impl Roles<'_> {
    /// The column that best identifies a row: an id without repeats that is no postcode or phone number.
    pub fn id(&self) -> Option<&str> {
        self.key.map(|at| self.decisions[at].column.as_str())
    }

    /// The column that holds the rows' weights.
    pub fn row_weight_column(&self) -> Option<&str> {
        self.decisions.iter().find(|one| one.role == Role::Weight).map(|one| one.column.as_str())
    }

    /// Roles that know only which column holds the weights, for [`weights_of`](Self::weights_of).
    pub fn weighted_by(column: Option<&str>) -> Self {
        let decision = |column: &str| Decision {
            column: column.to_owned(),
            role: Role::Weight,
            used: false,
            weight: None,
            reason: String::new(),
            missing: 0,
            first_missing: None,
        };
        Self { decisions: column.map(decision).into_iter().collect(), ..Self::default() }
    }

    /// Lets each row of a sample count for this many.
    pub fn stand_for(&mut self, counts: &[f64]) {
        let weights = self.row_weights.get_or_insert_with(|| vec![1.0; counts.len()]);
        weights.iter_mut().zip(counts).for_each(|(weight, count)| *weight *= count);
    }

    /// The weights of another part of the same file, if a column gives them, and the rows that have a bad one.
    pub fn weights_of(&self, table: &Table, na: &[String]) -> Result<(Option<Vec<f64>>, BadRows)> {
        let mut bad = BadRows::default();
        let read = |decision: &Decision| {
            row_weights(
                table.column(&decision.column, &for_caller("`weight` names"))?,
                &Reader { table, na },
                &mut bad,
            )
        };
        let weights =
            self.decisions.iter().find(|decision| decision.role == Role::Weight).map(read);
        Ok((weights.transpose()?, bad))
    }

    /// The error for a table in which no column is of use.
    pub fn nothing_to_cluster(&self, table: &Table) -> crate::Error {
        let why =
            |decision: &Decision| format!("{}: {}", quoted(&decision.column), decision.reason);
        let reasons: Vec<_> = self.decisions.iter().take(10).map(why).collect();
        table.error(format!(
            "no column can be clustered ({}); {}",
            reasons.join("; "),
            for_caller("name some with `columns` or `category`")
        ))
    }
}

fn row_weights(column: &Column, reader: &Reader, bad: &mut BadRows) -> Result<Vec<f64>> {
    let Values::Numbers(weights) = reader.numbers(column)?.values else {
        unreachable!("numbers were asked for")
    };
    let mut weights = weights.into_owned();
    for (row, weight) in weights.iter_mut().enumerate().filter(|(_, w)| w.is_nan() || **w < 0.0) {
        *weight = 0.0;
        if !reader.table.is_blank(row) && !reader.table.bad.contains(row) {
            reader.reject(bad, row, &column.name, || {
                format!(
                    "{} is not a weight; give every row a number of 0 or more",
                    quoted(&column.text(row))
                )
            })?;
        }
    }
    Ok(weights)
}
