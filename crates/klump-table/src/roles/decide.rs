//! Gives each column its role: from the options where they say, and otherwise from its name and values.

use klump::for_caller;
use rayon::prelude::*;

use super::infer::{self, Guess};
use super::options::{Wish, named_by, wishes};
use super::settle::Settler;
use super::{
    Decision, Meaning, Role, RoleOptions, Roles, Scale, Usage, blanks, key, places, row_weights,
};
use crate::spelling::counted;
use crate::variable::{Reader, empty_bad_rows, unreadable_warning};
use crate::{Column, Result, Table, Values, Variable};

impl<'a> Roles<'a> {
    /// Decides on every column, in parallel on the current rayon pool.
    pub fn decide(table: &'a Table, options: &RoleOptions) -> Result<Self> {
        let reader = Reader { table, na: &options.na };
        let wishes = wishes(table, options)?;
        let decide_all = |is_last_resort: bool| -> Result<Vec<_>> {
            let settler = Settler { reader, options, is_last_resort };
            let columns = table.columns.par_iter().zip(&wishes).enumerate();
            let outcomes: Vec<_> = columns
                .map(|(at, (column, wish))| {
                    settler.settle(column, guess(at, wish, options, &reader), wish)
                })
                .collect();
            outcomes.into_iter().collect()
        };
        let mut outcomes = decide_all(false)?;
        let is_text = |at: usize, role: Role| {
            role == Role::Text && wishes[at].role != Some((role, "`describe`"))
        };
        if (0..)
            .zip(&outcomes)
            .all(|(at, (guess, variable))| variable.is_none() && !is_text(at, guess.role))
        {
            outcomes = decide_all(true)?;
        }

        let mut roles = Self { text_factor: 1.0, ..Self::default() };
        for (at, (Guess { role, reason, is_uncertain, remedy, .. }, variable)) in
            outcomes.into_iter().enumerate()
        {
            let column = &table.columns[at];
            if is_uncertain {
                let outcome = if variable.is_some() { "a category" } else { "left out" };
                let remedy = for_caller(remedy);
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
                let problem = format!(
                    "it has a {} but is not used ({reason}); name it in {}",
                    for_caller("`weight`"),
                    for_caller("`columns`")
                );
                return Err(table.error(problem).in_column(&column.name));
            } else if wishes[at].period.is_some()
                && !matches!(variable, Some(Variable { values: Values::Numbers(_), .. }))
            {
                let problem = format!(
                    "{} needs numbers that vary, not a {role} column ({reason})",
                    for_caller("`cyclic`")
                );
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
            if let Some(Variable { name, warning, unreadable, .. }) =
                variable.as_ref().filter(|_| !table.is_sample())
            {
                roles.warnings.extend(
                    warning.clone().into_iter().chain(unreadable_warning(table, name, unreadable)),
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
                roles.decisions[at].reason +=
                    &for_caller(" beside vectors; name it in `describe` or `text`");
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

/// The role of the column at `at`, before all its values are read.
fn guess(at: usize, wish: &Wish, options: &RoleOptions, reader: &Reader) -> Guess {
    let column = &reader.table.columns[at];
    let inferred = || infer::guess(column, at, reader);
    let ignored = |reason| Guess::new(Role::Ignored, for_caller(reason));
    match wish.role {
        Some((role, option)) => Guess::new(role, named_by(option)),
        None if column.declared.is_some() => declared(column),
        None if wish.is_listed => inferred(),
        None if column.is_index && wish.period.is_none() => {
            Guess::new(Role::Id, "the pandas index")
        }
        None if wish.period.is_none() && !options.columns.is_empty() => match inferred() {
            id @ Guess { role: Role::Id, is_last_resort: false, is_uncertain: false, .. } => id,
            _ => Guess::new(
                Role::Ignored,
                format!("not in {}", for_caller(options.columns_option())),
            ),
        },
        None if is_earlier_result(reader.table, at) => {
            ignored("the result of an earlier clustering; `columns` can name it")
        }
        None => match inferred() {
            // A source or a section would decide the clusters, and leave the text no say.
            Guess { role: Role::Category | Role::Text, .. } if !options.text.is_empty() => {
                ignored("words beside `text` are used only if named by `category` or `text`")
            }
            guess => guess,
        },
    }
}

/// Whether a column is `cluster` or one of the results that follow it, in the order of a labels file.
fn is_earlier_result(table: &Table, at: usize) -> bool {
    const RESULTS: [&str; 6] = ["noise", "distance", "outlier", "outlier_score", "map_x", "map_y"];
    let name = |at: usize| table.columns[at].name.trim_start_matches("input_");
    let is_numbered = |at: usize, stem: &str| {
        name(at).strip_prefix(stem).is_some_and(|number| number.parse::<usize>().is_ok())
    };
    let follows = |&at: &usize| match name(at) {
        "cluster_name" | "runner_up" => true,
        "margin" => at > 0 && name(at - 1) == "runner_up",
        own => {
            RESULTS.contains(&own) || is_numbered(at, "level_") || is_numbered(at, "membership_")
        }
    };
    (0..=at).rfind(|at| !follows(at)).is_some_and(|first| {
        name(first) == "cluster"
            && table.columns[first].cells().is_some_and(|cells| cells.n_texts() == 0)
    })
}

fn declared(column: &Column) -> Guess {
    match column.declared {
        Some(Role::Text) => Guess::new(Role::Text, "the documents"),
        Some(Role::Id) => Guess::new(Role::Id, "the name of each document"),
        _ => Guess::new(
            Role::Ignored,
            for_caller("where each document is; `truth` can score against it"),
        ),
    }
}
