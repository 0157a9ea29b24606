//! Columns that are kept out of the clustering, to be described for each cluster.

use std::borrow::Cow;

use klump::for_caller;

use super::settle::holds_times;
use super::{Role, RoleOptions, infer};
use crate::spelling::{category_key, level_keys, truth};
use crate::variable::{Reader, missing_codes, unreadable_warning};
use crate::{Categories, Column, DateOrder, Result, Table, Transform, Values, Variable};

/// Rarer levels are counted together.
const MAX_LEVELS: usize = 100;

/// How such a column is read. It is decided once, so that all blocks of a file are read alike.
#[derive(Clone, Debug)]
pub struct ProfiledColumn {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: ProfiledKind,
}

/// What a [`ProfiledColumn`] holds.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum ProfiledKind {
    /// Yes and no. If `blank_is_no`, the cells are a label or nothing.
    Flag { yes: String, blank_is_no: bool },
    /// Quantities, of which the `codes` stand for a missing one.
    Amount { unit: String, codes: Vec<f64> },
    /// Dates.
    Date { order: Option<DateOrder> },
    /// The commonest `levels` that rows share.
    Category { levels: Vec<String> },
}

impl ProfiledColumn {
    /// Decides on the columns that `options` name. Each comes with its values as they were first read.
    pub fn all<'a>(
        table: &'a Table,
        options: &RoleOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<(Self, Values<'a>)>> {
        let named = |names, option| table.require_all(names, &for_caller(option));
        let categories = named(&options.category, "`category` names")?;
        let literals = named(&options.literal, "`literal` names")?;
        let positions = named(&options.profile, "`profile` names")?;
        let (reader, mut all) = (Reader { table, na: &options.na }, Vec::new());
        for (index, &at) in positions.iter().enumerate() {
            if positions[..index].contains(&at) {
                continue;
            }
            let mut variable = first_reading(&reader, at, categories.contains(&at))?;
            let name = variable.name.clone();
            warnings.extend(variable.warning.take());
            warnings.extend(unreadable_warning(table, &name, &variable.unreadable));
            let kind = ProfiledKind::of(&variable, literals.contains(&at));
            if matches!(&kind, ProfiledKind::Category { levels } if levels.is_empty()) {
                let problem = "no two rows share a value, so `profile` has nothing to count; to name the clusters from text, use `describe`";
                return Err(table.error(for_caller(problem)).in_column(&name));
            }
            all.push((Self { name, kind }, variable.values));
        }
        Ok(all)
    }

    /// A number for each row: 0 or 1, an amount, days since 1970, or the index of a level, which for
    /// the rarer ones is the number of levels. NaN is missing.
    pub fn read<'a>(&self, table: &'a Table, na: &[String]) -> Result<Cow<'a, [f64]>> {
        let column = self.find(table)?;
        let reader = Reader { table, na };
        let variable = match &self.kind {
            ProfiledKind::Flag { blank_is_no: false, .. } => reader.truths(column)?,
            ProfiledKind::Flag { yes, .. } => {
                let indices = level_indices(&reader, column, std::slice::from_ref(yes))?;
                return Ok(indices.into_iter().map(|index| f64::from(index == 0.0)).collect());
            }
            ProfiledKind::Amount { unit, codes } => {
                let mut variable = reader.numbers_in(column, Some(unit))?;
                variable.blank_out(codes.clone());
                variable
            }
            ProfiledKind::Date { order } => reader.dates(column, *order, true)?,
            ProfiledKind::Category { levels } => {
                return Ok(level_indices(&reader, column, levels)?.into());
            }
        };
        Ok(match variable.values {
            Values::Numbers(numbers) => numbers,
            Values::Dates(days) => days.into(),
            _ => unreachable!("numbers or dates were asked for"),
        })
    }

    /// Its values in some `rows`, with a transform that leaves them as they are.
    pub fn select(
        &self,
        table: &Table,
        na: &[String],
        rows: &[usize],
    ) -> Result<(Transform, Variable<'static>)> {
        let numbers = |unit: &str| -> Result<Variable> {
            let variable =
                Variable::new(self.name.clone(), Values::Numbers(self.read(table, na)?), 0);
            Ok(Variable { unit: unit.to_owned(), ..variable })
        };
        let variable = match &self.kind {
            ProfiledKind::Amount { unit, .. } => numbers(unit)?,
            ProfiledKind::Date { .. } => numbers("")?,
            _ => Reader { table, na }.categories(self.find(table)?)?,
        };
        let transform = Transform::Number {
            date: matches!(self.kind, ProfiledKind::Date { .. }),
            flag: false,
            knee: None,
            limits: None,
            shift: 0.0,
            scale: 1.0,
            unit: variable.unit.clone(),
            percentiles: None,
        };
        Ok((transform, variable.select(rows)))
    }

    fn find<'a>(&self, table: &'a Table) -> Result<&'a Column> {
        table.column(&self.name, &for_caller("`profile` names"))
    }
}

fn first_reading<'a>(
    reader: &Reader<'a, '_>,
    at: usize,
    is_category: bool,
) -> Result<Variable<'a>> {
    let column = &reader.table.columns[at];
    let guess = infer::guess(column, at, reader);
    let refuse = |problem| Err(reader.table.error(for_caller(problem)).in_column(&column.name));
    match guess.role {
        _ if column.cells().is_none() => {
            refuse("it holds lists, and `profile` needs single values")
        }
        _ if is_category => reader.categories(column),
        Role::Date if holds_times(column) => refuse(
            "times of day have no total or median; drop it from `profile`, or name it in `category` too",
        ),
        Role::Date if !guess.is_numeric => reader.dates(column, None, true),
        Role::Numeric | Role::Constant => reader.numbers(column),
        // As with `columns`, numbers that only look issued are quantities.
        Role::Id | Role::Date if guess.is_numeric => reader.numbers(column),
        _ => reader.categories(column),
    }
}

impl ProfiledKind {
    fn of(variable: &Variable, is_literal: bool) -> Self {
        let has_blanks = variable.n_missing > 0 && !is_literal;
        match &variable.values {
            Values::Categories(Categories { levels, counts, .. }) => {
                let keys = level_keys(levels, levels);
                let yes = keys.iter().position(|key| truth(key) == Some(true));
                match (&keys[..], yes) {
                    ([a, b], Some(yes)) if [a, b] == ["0", "1"] || [a, b] == ["1", "0"] => {
                        Self::Flag { yes: levels[yes].clone(), blank_is_no: false }
                    }
                    ([only], _) if has_blanks && counts[0] > 1 && truth(only) != Some(false) => {
                        Self::Flag { yes: levels[0].clone(), blank_is_no: true }
                    }
                    _ => {
                        // A level that one row has tells of that row, and not of a cluster.
                        let shared = levels.iter().zip(counts).filter(|level| *level.1 > 1);
                        let levels = shared.take(MAX_LEVELS).map(|level| level.0.clone());
                        Self::Category { levels: levels.collect() }
                    }
                }
            }
            Values::Dates(_) => Self::Date { order: variable.order },
            values => {
                let numbers = values.numbers().unwrap_or_default();
                let is_flag = variable.unit.is_empty()
                    && variable.n_missing < numbers.len()
                    && numbers.iter().all(|&x| x == 0.0 || x == 1.0 || x.is_nan());
                if is_flag {
                    let blank_is_no = has_blanks && !numbers.contains(&0.0);
                    return Self::Flag { yes: "1".to_owned(), blank_is_no };
                }
                let codes = if is_literal { Vec::new() } else { missing_codes::find(numbers) };
                Self::Amount { unit: variable.unit.clone(), codes }
            }
        }
    }
}

fn level_indices<'a>(
    reader: &Reader<'a, '_>,
    column: &'a Column,
    known: &[String],
) -> Result<Vec<f64>> {
    let Categories { codes, levels, .. } = Categories::read(reader.cells(column)?, reader.na);
    let keys = Vec::from_iter(known.iter().map(|level| category_key(level)));
    let index = |level: &String| {
        let key = category_key(level);
        keys.iter().position(|known| *known == key).unwrap_or(keys.len()) as f64
    };
    let indices = Vec::from_iter(levels.iter().map(index));
    Ok(codes.iter().map(|&code| indices.get(code as usize).copied().unwrap_or(f64::NAN)).collect())
}

impl RoleOptions {
    /// Moves a column of two single words from `describe` to `profile`. As text, `yes` would head
    /// every cluster that has a little more of it than the others.
    pub fn profile_described_flag(&mut self, table: &Table) {
        const LONGEST_WORD: usize = 20;
        let is_word = |level: &String| level.len() <= LONGEST_WORD && !level.contains(' ');
        let is_flag = |name: &mut String| {
            let cells = table.position(name).and_then(|at| table.columns[at].cells());
            // Documents show themselves at once, and are not read twice.
            let cells = cells.filter(|all| all.texts().all(|text| text.1.len() <= LONGEST_WORD));
            let levels = cells.map_or(Vec::new(), |cells| Categories::read(cells, &self.na).levels);
            levels.len() == 2 && levels.iter().all(is_word) && table.n_rows() > 2
        };
        self.profile.extend(self.describe.take_if(is_flag));
    }
}
