//! The user's word on the columns.

use serde::{Deserialize, Serialize};

use super::Role;
use crate::spelling::quoted;
use crate::{Result, Table};

/// How numbers are brought to a common scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Numeric columns are standardised, skewed ones after a logarithm, and count as much as they separate
    /// groups. Vectors keep their geometry.
    #[default]
    Auto,
    /// Every number, in a vector too, gets mean 0 and standard deviation 1.
    Standard,
    /// Numbers stay as they are.
    None,
}

/// The user's word on the columns.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RoleOptions {
    /// If not empty, the columns to cluster on, whatever they look like.
    pub columns: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to read as categories.
    pub category: Vec<String>,
    /// `COLUMN=PERIOD` for each column whose values go round, such as `hour=24`.
    pub cyclic: Vec<String>,
    /// Columns whose values are taken as they stand: no missing code, flag, place, logarithm or cap is inferred.
    pub literal: Vec<String>,
    /// Further spellings of a missing value.
    pub na: Vec<String>,
    /// `COLUMN=FACTOR` makes a column count as that many; `COLUMN` alone holds the weight of each row.
    pub weight: Vec<String>,
    /// How numbers are scaled.
    pub scale: Scale,
    /// The column of known classes, which is kept out of the features.
    pub truth: Option<String>,
    /// Columns of free text, which the caller turns into features.
    pub text: Vec<String>,
    /// A column of free text that names the clusters, and is kept out of the features.
    pub describe: Option<String>,
}

impl RoleOptions {
    /// Whether any option picks out a column.
    pub fn names_columns(&self) -> bool {
        let lists = [
            &self.columns,
            &self.ignore,
            &self.category,
            &self.weight,
            &self.text,
            &self.cyclic,
            &self.literal,
        ];
        self.truth.is_some() || self.describe.is_some() || lists.iter().any(|list| !list.is_empty())
    }
}

/// What the options say about one column.
#[derive(Clone, Copy, Default)]
pub(super) struct Wish {
    pub role: Option<(Role, &'static str)>,
    pub is_listed: bool,
    pub is_literal: bool,
    pub factor: Option<f64>,
    pub period: Option<f64>,
}

impl Wish {
    /// Whether an option says that the column is to be clustered on.
    pub fn asks_for_it(&self) -> bool {
        match self.role {
            Some((role, _)) => role == Role::Category,
            None => self.is_listed || self.factor.is_some() || self.period.is_some(),
        }
    }
}

/// The position and the positive number of each `COLUMN=NUMBER` in `lists`.
fn numbered(table: &Table, lists: &[String], flag: &str, needs: &str) -> Result<Vec<(usize, f64)>> {
    let pair = |item: &str| {
        let parsed = item
            .rsplit_once('=')
            .and_then(|(name, number)| Some((name, number.trim().parse().ok()?)));
        let (name, number) = parsed
            .filter(|(_, number)| (1e-9..=1e9).contains(number))
            .ok_or_else(|| table.error(format!("{flag} {} needs {needs}", quoted(item))))?;
        Ok((table.require(name, &format!("{flag} names"))?, number))
    };
    lists.iter().flat_map(|list| list.split(',')).map(pair).collect()
}

pub(super) fn wishes(table: &Table, options: &RoleOptions) -> Result<Vec<Wish>> {
    let mut wishes = vec![Wish::default(); table.columns.len()];
    let positions =
        |names: &[String], flag: &str| table.require_all(names, &format!("{flag} names"));
    let (row_weight, factors): (Vec<_>, Vec<_>) = options
        .weight
        .iter()
        .cloned()
        .partition(|weight| table.position(weight).is_some() || !weight.contains('='));
    for (at, factor) in
        numbered(table, &factors, "--weight", "a positive factor, as in --weight spend=2")?
    {
        wishes[at].factor = Some(factor);
    }
    for (at, period) in
        numbered(table, &options.cyclic, "--cyclic", "a positive period, as in --cyclic hour=24")?
    {
        wishes[at].period = Some(period);
    }
    positions(&options.literal, "--literal")?
        .into_iter()
        .for_each(|at| wishes[at].is_literal = true);
    if positions(&row_weight, "--weight")?.len() > 1 {
        return Err(table.error(
            "only one column can hold the rows' weights; to weigh a column, write COLUMN=FACTOR",
        ));
    }
    let assignments = [
        (options.truth.as_slice(), Role::Truth, "--truth"),
        (&row_weight, Role::Weight, "--weight"),
        (&options.ignore, Role::Ignored, "--ignore"),
        (&options.text, Role::Text, "--text"),
        (options.describe.as_slice(), Role::Text, "--describe"),
        (&options.category, Role::Category, "--category"),
    ];
    for (names, role, flag) in assignments {
        for at in positions(names, flag)? {
            match wishes[at].role {
                None => wishes[at].role = Some((role, flag)),
                Some((Role::Ignored | Role::Truth, _)) if flag == "--describe" => {}
                Some((earlier, _)) if earlier == role || role == Role::Ignored => {}
                Some((_, other)) => {
                    let problem = format!("both {other} and {flag} name it; drop one of them");
                    return Err(table.error(problem).in_column(&table.columns[at].name));
                }
            }
        }
    }
    positions(&options.columns, "--columns")?
        .into_iter()
        .for_each(|at| wishes[at].is_listed = true);
    Ok(wishes)
}
