//! What a summary or a report may show of single rows and of the people in them.

use std::collections::HashMap;
use std::net::IpAddr;

use klump::{Model, for_caller};
use klump_table::spelling::{counted, quoted};
use klump_table::{Decision, Personal, Table, Values, Variable};
use klump_text::personal::{MASK, identifiers};
use serde::Serialize;

use crate::{Disclosure, Result, Rows, Summary};

/// The levels by which a category is judged.
const JUDGED_LEVELS: usize = 50;
/// A column such as `user` or `manager` with more levels than this holds people, not kinds of them.
const MOST_KINDS: usize = 8;

/// What an explanation shows.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Disclosed {
    /// Which single rows it has.
    pub rows: Rows,
    /// The columns that the user asked to see.
    pub shown: Vec<String>,
    /// The used columns that are not described, since they may identify a person.
    pub hidden: Vec<String>,
}

impl Disclosure {
    /// Decides on the columns of `table`, of which `variables` are used.
    pub(crate) fn decide(&self, table: &Table, variables: &[Variable]) -> Result<Disclosed> {
        let mut shown: Vec<String> = Vec::new();
        for at in table.require_all(&self.show, &for_caller("`show` names"))? {
            let name = &table.columns()[at].name;
            shown.extend((!shown.contains(name)).then(|| name.clone()));
        }
        let hidden = variables
            .iter()
            .filter(|used| !shown.contains(&used.name) && identifies(&used.name, &used.values));
        let hidden = hidden.map(|variable| variable.name.clone()).collect();
        Ok(Disclosed { rows: self.rows, shown, hidden })
    }

    /// Refuses a column whose `values` are to be listed, if they may identify a person and the user
    /// has not asked to see them.
    pub(crate) fn allow_listing(&self, table: &Table, column: &str, values: &Values) -> Result<()> {
        let mut shown = self.show.iter().flat_map(|names| names.split(',').chain([names.as_str()]));
        let is_shown = shown.any(|name| table.position(name) == table.position(column));
        if is_shown || !identifies(column, values) {
            return Ok(());
        }
        let problem =
            "its values may identify a person; to have them listed, name it in `show` too";
        Err(table.error(for_caller(problem)).in_column(column).into())
    }
}

/// Whether a used column holds people's names, numbers or addresses, by its name or by its values.
fn identifies(name: &str, values: &Values) -> bool {
    let Values::Categories(categories) = values else {
        let numbers = || values.numbers().unwrap_or_default().iter().filter(|x| !x.is_nan());
        let are_whole_and_reach =
            |least: f64| numbers().all(|x| x.fract() == 0.0) && numbers().any(|&x| x >= least);
        return match Personal::of(name) {
            Some(Personal::Contact) if matches!(values, Values::Dates(_)) => true,
            // Smaller numbers are a flag, or count the calls and the letters.
            Some(Personal::Id) => are_whole_and_reach(2.0),
            Some(Personal::Contact) => are_whole_and_reach(1e6),
            _ => false,
        };
    };
    let is_address = |level: &str| level.parse::<IpAddr>().is_ok();
    let levels = &categories.levels[..categories.levels.len().min(JUDGED_LEVELS)];
    let mostly = |test: &dyn Fn(&str) -> bool| {
        2 * levels.iter().filter(|level| test(level)).count() > levels.len()
    };
    let is_full_name = |level: &str| {
        level.split(' ').filter(|word| word.starts_with(char::is_uppercase)).count() > 1
    };
    let has_digit = |level: &str| level.len() > 1 && level.contains(char::is_numeric);
    mostly(&is_contact)
        || mostly(&is_address)
        || match Personal::of(name) {
            Some(Personal::Name) => true,
            Some(Personal::Id) => levels.len() > 2 || mostly(&has_digit),
            Some(Personal::Contact) => mostly(&has_digit),
            Some(Personal::Role) => {
                levels.len() > MOST_KINDS || mostly(&is_full_name) || mostly(&has_digit)
            }
            None => false,
        }
}

/// An email address or a long number, but no date and no band such as `20000-29999`.
pub(super) fn is_contact(level: &str) -> bool {
    const DIGITS_OF_A_DATE: usize = 8;
    let groups = level.split(|c: char| !c.is_numeric()).filter(|group| !group.is_empty());
    let is_long = groups.clone().map(str::len).sum::<usize>() > DIGITS_OF_A_DATE;
    let is_number = is_long && (groups.count() != 2 || level.starts_with(['+', '0']));
    !identifiers(level).is_empty() && (is_number || level.contains('@'))
}

impl Disclosed {
    /// Takes out of reasons, notes and warnings the quoted cells that may not be shown.
    pub(crate) fn screen(
        &self,
        table: &Table,
        columns: &mut [Decision],
        notes: &mut [String],
        warnings: &mut [String],
    ) {
        let names: HashMap<String, &String> =
            table.columns().iter().map(|column| (quoted(&column.name), &column.name)).collect();
        let reasons = columns.iter_mut().map(|own| (Some(&own.column), &mut own.reason));
        for (column, message) in reasons.chain(notes.iter_mut().chain(warnings).map(|m| (None, m)))
        {
            let quotes: Vec<String> =
                message.split('"').skip(1).step_by(2).map(|text| format!("\"{text}\"")).collect();
            let column =
                column.or_else(|| quotes.iter().find_map(|quote| names.get(quote).copied()));
            for quote in quotes.iter().filter(|quote| !names.contains_key(*quote)) {
                if self.hides(column, quote) {
                    *message = message.replace(quote, MASK);
                }
            }
        }
    }

    /// Whether a cell of this column, or of an unknown one, may not be shown.
    fn hides(&self, column: Option<&String>, cell: &str) -> bool {
        let is_in = |names: &[String]| column.is_some_and(|name| names.contains(name));
        self.rows == Rows::None
            || is_in(&self.hidden)
            || (!is_in(&self.shown) && !identifiers(cell).is_empty())
    }

    /// Says which used columns are not described.
    pub(crate) fn remark(&self) -> Option<String> {
        let names: Vec<String> = self.hidden.iter().take(10).map(|name| quoted(name)).collect();
        (!names.is_empty()).then(|| {
            format!(
                "The clusters are not described by {}, which may identify a person; {} adds such columns. \
                 A saved model does hold values of them.",
                names.join(", "), for_caller("`show`")
            )
        })
    }
}

impl Summary {
    /// Screens its messages, which are about `table`, and the levels that its views name.
    pub(crate) fn screen(&mut self, table: &Table) {
        self.disclosed.screen(table, &mut self.columns, &mut self.notes, &mut self.warnings);
        for (name, _) in self.views.iter_mut().flat_map(|view| &mut view.feature_weights) {
            let is_level_of = |column: &&String| name.starts_with(&format!("{column}="));
            if let Some(column) = self.disclosed.hidden.iter().find(is_level_of) {
                *name = format!("{column}={MASK}");
            }
        }
    }
}

/// Says so if labelling needs rows of the table. `distances` are those of the fitted rows.
pub(crate) fn rows_in_model(model: &Model, distances: Option<&[f64]>) -> Option<String> {
    let n_prototypes = model.details().indices("prototype_labels").map_or(0, <[u32]>::len);
    let n_rows = match model.exemplars().iter().map(Vec::len).sum() {
        0 if !model.has_centers() => model.n_held_rows().unwrap_or(n_prototypes),
        0 if n_prototypes == 0 => 0,
        // A subcluster of one row is that row, but for the rounding of its distance.
        0 => distances.unwrap_or_default().iter().filter(|&&distance| distance < 1e-6).count(),
        n_exemplars => n_prototypes.max(n_exemplars),
    };
    (n_rows > 0).then(|| {
        format!(
            "a saved model holds the used values of {}, since it labels by them; guard it as you do the data",
            counted(n_rows, "row")
        )
    })
}
