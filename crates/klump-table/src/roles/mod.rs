//! What each column is for, and why.

mod blanks;
mod infer;
pub(crate) mod key;
pub(crate) mod names;
mod options;
mod places;
mod settle;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::spelling::{counted, quoted};
use crate::variable::{Reader, empty_bad_rows, unreadable_warning};
use crate::{BadRows, Column, Result, Table, Values, Variable};
use infer::Guess;
pub use options::{RoleOptions, Scale};
use options::{Wish, wishes};
use settle::Settler;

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

impl Usage {
    fn of(position: usize, wish: &Wish, role: Role, variable: &Variable) -> Self {
        let clock = role == Role::Date && matches!(variable.values, Values::Numbers(_));
        let period = wish.period.or(clock.then_some(24.0));
        Self {
            position,
            weight: wish.factor.or(wish.is_listed.then_some(1.0)),
            is_named: wish.asks_for_it(),
            is_literal: wish.is_literal,
            blank_is_answer: false,
            meaning: period.map_or(Meaning::Amount, |period| Meaning::Cycle { period, clock }),
        }
    }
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
    /// For each variable.
    pub usages: Vec<Usage>,
    /// The position of the column that identifies a row.
    key: Option<usize>,
}

impl<'a> Roles<'a> {
    /// Decides on every column, in parallel on the current rayon pool.
    pub fn decide(table: &'a Table, options: &RoleOptions) -> Result<Self> {
        let reader = Reader { table, na: &options.na };
        let wishes = wishes(table, options)?;
        let decide_all = |is_last_resort: bool| -> Result<Vec<_>> {
            let settler = Settler { reader, scale: options.scale, is_last_resort };
            let columns = table.columns.par_iter().zip(&wishes).enumerate();
            let outcomes: Vec<_> = columns
                .map(|(at, (column, wish))| {
                    let guess = match wish.role {
                        Some((role, flag)) => Guess::new(role, format!("named by {flag}")),
                        None if column.declared.is_some() => declared(column),
                        None if !wish.is_listed && wish.period.is_none() && !options.columns.is_empty() => {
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
                    settler.settle(column, guess, wish)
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

        let (decisions, variables, texts, warnings, usages) = Default::default();
        let mut roles = Self {
            decisions,
            variables,
            texts,
            text_factor: 1.0,
            row_weights: None,
            bad_rows: BadRows::default(),
            warnings,
            usages,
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
            } else if wishes[at].period.is_some()
                && !matches!(variable, Some(Variable { values: Values::Numbers(_), .. }))
            {
                let problem =
                    format!("--cyclic needs numbers that vary, not a {role} column ({reason})");
                return Err(table.error(problem).in_column(&column.name));
            } else if wishes[at].asks_for_it() && variable.is_none() {
                let problem = format!("it was asked for, but cannot be used ({reason})");
                roles.warnings.push(table.error(problem).in_column(&column.name).to_string());
            }
            let (used, missing) =
                (variable.is_some(), variable.as_ref().map_or(0, |variable| variable.n_missing));
            roles.decisions.push(Decision {
                column: column.name.clone(),
                role,
                used,
                weight: None,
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
            roles.usages.extend(
                variable.as_ref().map(|variable| Usage::of(at, &wishes[at], role, variable)),
            );
            roles.variables.extend(variable);
        }
        if options.scale == Scale::Auto {
            roles.pair_places();
            roles.find_answers_in_blanks(table);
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

    fn pair_places(&mut self) {
        for (latitude, longitude) in places::pairs(&self.variables) {
            let Ok([north, east]) = self.usages.get_disjoint_mut([latitude, longitude]) else {
                continue;
            };
            if [&north, &east]
                .iter()
                .all(|usage| !usage.is_literal && usage.meaning == Meaning::Amount)
            {
                north.meaning = Meaning::Latitude { longitude: east.position };
                east.meaning = Meaning::Longitude { latitude: north.position };
                // Two weights would turn the globe into an ellipsoid.
                let weight = [north.weight, east.weight].into_iter().flatten().reduce(f64::max);
                (north.weight, east.weight) = (weight, weight);
            }
        }
    }

    fn find_answers_in_blanks(&mut self, table: &Table) {
        let positions: Vec<usize> = self.usages.iter().map(|usage| usage.position).collect();
        let are_answers = blanks::are_answers(table, &self.variables, &positions);
        let variables = self.variables.iter_mut().zip(&mut self.usages).zip(are_answers);
        for ((variable, usage), _) in variables.filter(|((_, usage), is)| *is && !usage.is_literal)
        {
            match (&variable.values, usage.meaning) {
                (Values::Categories(_), _) => {
                    variable.name_blanks(table);
                    let decision = &mut self.decisions[usage.position];
                    decision.reason += "; a blank is an answer of its own";
                    decision.missing = variable.n_missing;
                    decision.first_missing =
                        variable.first_missing().map(|row| table.place(row).to_string());
                }
                // A place is always somewhere, so its blanks come in pairs without meaning anything.
                (Values::Vectors { .. }, _)
                | (_, Meaning::Latitude { .. } | Meaning::Longitude { .. }) => {}
                _ => usage.blank_is_answer = true,
            }
        }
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
