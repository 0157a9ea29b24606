//! What each column is for, and why.

mod infer;
pub(crate) mod key;
pub(crate) mod names;
mod options;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::spelling::{counted, quoted};
use crate::variable::{Reader, empty_bad_rows, unreadable_warning};
use crate::{BadRows, Column, Result, Table, Values, Variable};
use infer::Guess;
pub use options::{RoleOptions, Scale};
use options::{Wish, wishes};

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
    /// Why, and how it is prepared.
    pub reason: String,
    /// The rows without a value, counted for used columns only.
    pub missing: usize,
    /// Where the first of them stands, such as `line 5`.
    pub first_missing: Option<String>,
}

/// The decisions about a table's columns, and the values of those that are used.
#[derive(Clone, Debug)]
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
    /// For each variable, its position in the table and how many columns it counts as.
    pub(crate) sources: Vec<(usize, f64)>,
    /// The position of the column that identifies a row.
    key: Option<usize>,
}

impl<'a> Roles<'a> {
    /// Decides on every column, in parallel on the current rayon pool.
    pub fn decide(table: &'a Table, options: &RoleOptions) -> Result<Self> {
        let reader = Reader { table, na: &options.na };
        let wishes = wishes(table, options)?;
        let decide_all = |last_resort: bool| -> Result<Vec<_>> {
            let columns = table.columns.par_iter().zip(&wishes).enumerate();
            let outcomes: Vec<_> = columns
                .map(|(at, (column, wish))| {
                    let guess = match wish.role {
                        Some((role, flag)) => Guess::new(role, format!("named by {flag}")),
                        None if column.declared.is_some() => declared(column),
                        None if !wish.is_listed && !options.columns.is_empty() => {
                            Some(infer::guess(column, at, &reader))
                                .filter(|guess| {
                                    guess.role == Role::Id
                                        && !guess.is_last_resort
                                        && !guess.is_doubtful
                                })
                                .unwrap_or_else(|| Guess::new(Role::Ignored, "not in --columns"))
                        }
                        None if !wish.is_listed && is_earlier_result(table, at) => {
                            Guess::new(Role::Ignored, "the result of an earlier clustering; --columns can name it")
                        }
                        None => match infer::guess(column, at, &reader) {
                            // A source or a section would decide the clusters, and leave the text no say.
                            Guess { role: Role::Category | Role::Text, .. }
                                if !options.text.is_empty() && !wish.is_listed =>
                            {
                                Guess::new(Role::Ignored, "words beside --text are used only if named by --category or --text")
                            }
                            guess => guess,
                        },
                    };
                    settle(column, guess, wish, last_resort, &reader)
                })
                .collect();
            outcomes.into_iter().collect()
        };
        let mut outcomes = decide_all(false)?;
        let is_text = |at: usize, role: Role| {
            role == Role::Text && wishes[at].role != Some((role, "--describe"))
        };
        if (0..)
            .zip(&outcomes)
            .all(|(at, (guess, variable))| variable.is_none() && !is_text(at, guess.role))
        {
            outcomes = decide_all(true)?;
        }

        let (decisions, variables, texts, warnings, sources) = Default::default();
        let mut roles = Self {
            decisions,
            variables,
            texts,
            text_factor: 1.0,
            row_weights: None,
            bad_rows: BadRows::default(),
            warnings,
            sources,
            key: None,
        };
        for (at, (Guess { role, reason, is_doubtful, remedy, .. }, variable)) in
            outcomes.into_iter().enumerate()
        {
            let column = &table.columns[at];
            if is_doubtful {
                let outcome = if variable.is_some() { "a category" } else { "left out" };
                let problem = format!("it holds {reason}, so it is {outcome}; {remedy}");
                roles.warnings.push(table.error(problem).in_column(&column.name).to_string());
            }
            if role == Role::Weight {
                let weights = row_weights(column, &reader, &mut roles.bad_rows)?;
                if weights.iter().all(|&weight| weight == 0.0) {
                    let rows = counted(weights.len(), "row");
                    let problem =
                        format!("the weights of all {rows} are 0; at least one must be more");
                    return Err(table.error(problem).in_column(&column.name));
                }
                roles.row_weights = Some(weights);
            }
            if is_text(at, role) {
                reader.cells(column)?;
                roles.texts.push(at);
                roles.text_factor = wishes[at].factor.unwrap_or(roles.text_factor);
            } else if wishes[at].factor.is_some() && variable.is_none() {
                let problem =
                    format!("it has a --weight but is not used ({reason}); name it in --columns");
                return Err(table.error(problem).in_column(&column.name));
            }
            let (used, missing) =
                (variable.is_some(), variable.as_ref().map_or(0, |variable| variable.n_missing));
            roles.decisions.push(Decision {
                column: column.name.clone(),
                role,
                used,
                reason,
                missing,
                first_missing: variable
                    .as_ref()
                    .and_then(Variable::first_missing)
                    .map(|row| table.place(row).to_string()),
            });
            // A file's cells are counted in full, later.
            if let Some(Variable { name, doubt, unreadable, .. }) =
                variable.as_ref().filter(|_| !table.is_sample())
            {
                roles.warnings.extend(
                    doubt.clone().into_iter().chain(unreadable_warning(table, name, unreadable)),
                );
            }
            roles.sources.extend(used.then_some((at, wishes[at].factor.unwrap_or(1.0))));
            roles.variables.extend(variable);
        }
        roles.bad_rows = empty_bad_rows(table, &mut roles.variables, roles.bad_rows);
        // Vectors beside free text are most likely its embeddings, and say the same thing better.
        let has_vectors = roles.decisions.iter().any(|decision| decision.role == Role::Vector);
        if has_vectors && options.text.is_empty() && options.columns.is_empty() {
            for at in std::mem::take(&mut roles.texts) {
                roles.decisions[at].reason += " beside vectors; name it in --describe or --text";
            }
        }
        roles.key = key::choose(table, &mut roles.decisions);
        Ok(roles)
    }

    /// The column that best identifies a row: an id without repeats that is no postcode or phone number.
    pub fn id(&self) -> Option<&str> {
        self.key.map(|at| self.decisions[at].column.as_str())
    }

    /// The weights of another part of the same file, if a column gives them, and the rows that have a bad one.
    pub fn weights_of(&self, table: &Table, na: &[String]) -> Result<(Option<Vec<f64>>, BadRows)> {
        let mut bad = BadRows::default();
        let read = |decision: &Decision| {
            row_weights(
                table.column(&decision.column, "--weight names")?,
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
            "no column can be clustered ({}); name some with --columns or --category",
            reasons.join("; ")
        ))
    }
}

/// Whether a column is one of `cluster`, `distance`, `outlier` and the memberships, in the order of a labels file.
fn is_earlier_result(table: &Table, at: usize) -> bool {
    const RESULTS: [&str; 3] = ["cluster", "distance", "outlier"];
    let name = |at: usize| table.columns[at].name.trim_start_matches("input_");
    let cluster =
        name(at).strip_prefix("membership_").and_then(|number| number.parse::<usize>().ok());
    if let Some(before) = cluster.and_then(|cluster| at.checked_sub(cluster)?.checked_sub(1)) {
        return RESULTS.contains(&name(before)) && is_earlier_result(table, before);
    }
    let Some(offset) = RESULTS.iter().position(|&result| result == name(at)) else { return false };
    at.checked_sub(offset).is_some_and(|first| {
        (first..=at).map(name).eq(RESULTS[..=offset].iter().copied())
            && table.columns[first].cells().is_some_and(|cells| cells.n_texts() == 0)
    })
}

fn declared(column: &Column) -> Guess {
    match column.declared {
        Some(Role::Text) => Guess::new(Role::Text, "the documents"),
        Some(Role::Id) => Guess::new(Role::Id, "the name of each document"),
        _ => Guess::new(Role::Ignored, "where each document is; --truth can score against it"),
    }
}

/// Reads a column in its role. Reading may show that it is constant after all.
fn settle<'a>(
    column: &'a Column,
    mut guess: Guess,
    wish: &Wish,
    last_resort: bool,
    reader: &Reader<'a, '_>,
) -> Result<(Guess, Option<Variable<'a>>)> {
    let is_listed = wish.is_listed;
    let is_code = guess.role == Role::Id || (guess.is_numeric && guess.role == Role::Date);
    if is_code && (is_listed || (last_resort && guess.is_last_resort)) {
        let reason = if is_listed { "named by --columns" } else { "there is no other column" };
        guess = Guess::new(if guess.is_numeric { Role::Numeric } else { Role::Category }, reason);
    }
    let variable = match guess.role {
        Role::Numeric => reader.numbers(column)?,
        Role::Category => reader.categories(column)?,
        Role::Vector => reader.vectors(column)?,
        Role::Date if is_listed => reader.dates(column, None)?,
        _ => return Ok((guess, None)),
    };
    let varies = |numbers: &[f64]| {
        let mut present = numbers.iter().filter(|number| !number.is_nan());
        present.next().is_some_and(|first| last_resort || present.any(|number| number != first))
    };
    let is_useful = match &variable.values {
        Values::Numbers(numbers) => varies(numbers),
        Values::Dates(days) => varies(days),
        Values::Categories(categories) => categories.levels.len() > 1,
        Values::Vectors { .. } => true,
    };
    // Remarks on a few rows would have to be made up for all the others.
    let n_rows = reader.table.n_rows();
    let is_scarce = guess.role == Role::Category && 10 * variable.n_missing > 9 * n_rows;
    let is_wanted = is_listed || wish.role.is_some() || wish.factor.is_some() || last_resort;
    if is_useful && is_scarce && !is_wanted {
        let reason = "blank in over 90% of the rows; --category can name it";
        return Ok((Guess::new(Role::Ignored, reason), None));
    }
    if is_useful {
        return Ok((guess, Some(variable)));
    }
    let reason = if variable.n_missing == n_rows { "no values" } else { "only one value" };
    Ok((Guess::new(Role::Constant, reason), None))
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
