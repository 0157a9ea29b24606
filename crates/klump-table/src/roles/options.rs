//! The user's word on the columns.

use clap::{Args, ValueEnum};
use klump::for_caller;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::spelling::quoted;
use crate::{Result, Table};

/// How numbers are brought to a common scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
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

/// The user's word on the columns. Each field is a flag of the command and a keyword in Python.
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Columns")]
pub struct RoleOptions {
    /// Cluster on these columns only, whatever they look like.
    #[arg(long, value_name = "A,B")]
    pub columns: Vec<String>,
    /// Leave these columns out.
    #[arg(long, value_name = "A,B")]
    pub ignore: Vec<String>,
    /// Read these columns as categories.
    #[arg(long, value_name = "A,B")]
    pub category: Vec<String>,
    /// A column whose values go round, with its period, such as hour=24 or month=12.
    #[arg(long, value_name = "COLUMN=PERIOD")]
    pub cyclic: Vec<String>,
    /// Take these columns' values as they stand: infer no missing code, flag, place, logarithm or cap.
    #[arg(long, value_name = "A,B")]
    pub literal: Vec<String>,
    /// Cluster on the words in these columns, and on any numeric columns beside them.
    #[arg(long, value_name = "A,B")]
    pub text: Vec<String>,
    /// Name the clusters from the text in this column, without clustering on it.
    #[arg(long, value_name = "COLUMN")]
    pub describe: Option<String>,
    /// Keep these columns out of the clustering, and describe each cluster by them, such as churn and revenue.
    #[arg(long, value_name = "A,B")]
    pub profile: Vec<String>,
    /// A column of known classes: it is kept out of the features, and the clusters are scored against it.
    #[arg(long, value_name = "COLUMN")]
    pub truth: Option<String>,
    /// COLUMN=2 makes a column count twice; COLUMN alone holds the weight of each row.
    #[arg(long, value_name = "COLUMN[=FACTOR]")]
    pub weight: Vec<String>,
    /// auto standardises a table's numbers, logs skewed amounts first, weighs each column by how well it
    /// separates groups, and leaves vectors and arrays as they are; standard only standardises everything.
    #[arg(long, value_enum, default_value_t)]
    pub scale: Scale,
    /// Further spellings of a missing value.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub na: Vec<String>,
    /// The option that reasons name in place of `columns`, if that was filled in from another.
    #[doc(hidden)]
    #[serde(skip)]
    #[arg(skip)]
    pub columns_from: Option<&'static str>,
    /// The same for `category`.
    #[doc(hidden)]
    #[serde(skip)]
    #[arg(skip)]
    pub category_from: Option<&'static str>,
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
            &self.profile,
        ];
        self.truth.is_some() || self.describe.is_some() || lists.iter().any(|list| !list.is_empty())
    }

    pub(super) fn columns_option(&self) -> &'static str {
        self.columns_from.unwrap_or("`columns`")
    }
}

/// The reason for a role that an option gave.
pub(super) fn named_by(option: &'static str) -> String {
    format!("named by {}", for_caller(option))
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
fn numbered(
    table: &Table,
    lists: &[String],
    option: &'static str,
    needs: &'static str,
) -> Result<Vec<(usize, f64)>> {
    let (option, needs) = (for_caller(option), for_caller(needs));
    let pair = |item: &str| {
        let parsed = item
            .rsplit_once('=')
            .and_then(|(name, number)| Some((name, number.trim().parse().ok()?)));
        let (name, number) = parsed
            .filter(|(_, number)| (1e-9..=1e9).contains(number))
            .ok_or_else(|| table.error(format!("{option} {} needs {needs}", quoted(item))))?;
        Ok((table.require(name, &format!("{option} names"))?, number))
    };
    lists.iter().flat_map(|list| list.split(',')).map(pair).collect()
}

pub(super) fn wishes(table: &Table, options: &RoleOptions) -> Result<Vec<Wish>> {
    let mut wishes = vec![Wish::default(); table.columns.len()];
    let positions = |names: &[String], option| {
        table.require_all(names, &format!("{} names", for_caller(option)))
    };
    let (row_weight, factors): (Vec<_>, Vec<_>) = options
        .weight
        .iter()
        .cloned()
        .partition(|weight| table.position(weight).is_some() || !weight.contains('='));
    for (at, factor) in
        numbered(table, &factors, "`weight`", "a positive factor, as in `weight='spend=2'`")?
    {
        wishes[at].factor = Some(factor);
    }
    for (at, period) in
        numbered(table, &options.cyclic, "`cyclic`", "a positive period, as in `cyclic='hour=24'`")?
    {
        wishes[at].period = Some(period);
    }
    positions(&options.literal, "`literal`")?
        .into_iter()
        .for_each(|at| wishes[at].is_literal = true);
    if positions(&row_weight, "`weight`")?.len() > 1 {
        return Err(table.error(
            "only one column can hold the rows' weights; to weigh a column, write COLUMN=FACTOR",
        ));
    }
    let assignments = [
        (options.truth.as_slice(), Role::Truth, "`truth`"),
        (&row_weight, Role::Weight, "`weight`"),
        (&options.ignore, Role::Ignored, "`ignore`"),
        (&options.text, Role::Text, "`text`"),
        (options.describe.as_slice(), Role::Text, "`describe`"),
        (&options.category, Role::Category, options.category_from.unwrap_or("`category`")),
    ];
    for (names, role, option) in assignments {
        for at in positions(names, option)? {
            match wishes[at].role {
                None => wishes[at].role = Some((role, option)),
                Some((Role::Ignored | Role::Truth, _)) if option == "`describe`" => {}
                Some((earlier, _)) if earlier == role || role == Role::Ignored => {}
                Some((_, other)) => {
                    let (other, option) = (for_caller(other), for_caller(option));
                    let problem = format!("both {other} and {option} name it; drop one of them");
                    return Err(table.error(problem).in_column(&table.columns[at].name));
                }
            }
        }
    }
    for at in positions(&options.profile, "`profile`")? {
        // The known classes, the rows' weights and their text can be profiled in those roles.
        if !matches!(wishes[at].role, Some((Role::Truth | Role::Weight | Role::Text, _))) {
            wishes[at].role = Some((Role::Profile, "`profile`"));
        }
    }
    positions(&options.columns, options.columns_option())?
        .into_iter()
        .for_each(|at| wishes[at].is_listed = true);
    Ok(wishes)
}
