//! The start of a document, without the people in it.

use std::borrow::Cow;

use klump_table::spelling::shortened;
use klump_table::{Column, Decision, Personal, Role, Table};
use klump_text::personal::{Names, identifiers, masked, mentions};
use rayon::prelude::*;

use crate::Disclosed;
use crate::prepare::text::document;

pub(super) const EXCERPT_CHARS: usize = 200;
/// Enough beyond the excerpt that a number which it cuts is still known as one.
const READ_CHARS: usize = 4 * EXCERPT_CHARS;

/// The start of `text`. With the names of its table and the personal cells of its row, whatever may
/// identify someone is masked.
pub(super) fn excerpt<S: AsRef<str>>(text: &str, people: Option<(&Names, &Vec<S>)>) -> String {
    /// A shorter id or part of a name would be met by chance.
    const SHORTEST: usize = 3;
    let start = Vec::from_iter(text.split_whitespace().take(EXCERPT_CHARS)).join(" ");
    let (start, mut parts) = (shortened(&start, READ_CHARS), Vec::new());
    if let Some((names, cells)) = people {
        parts = [identifiers(&start), names.find(&start)].concat();
        let words = cells.iter().flat_map(|cell| cell.as_ref().split([' ', ',']));
        let words = words.filter(|word| word.len() >= SHORTEST);
        parts.extend(words.flat_map(|word| mentions(&start, word)));
    }
    shortened(&masked(&start, parts), EXCERPT_CHARS).into_owned()
}

/// The columns of people's names and numbers, whose cells a row's text may repeat.
pub(super) struct People<'t>(Vec<&'t Column>);

impl<'t> People<'t> {
    pub fn of(table: &'t Table, decisions: &[Decision], disclosed: &Disclosed) -> Self {
        let is_personal = |Decision { column, role, used, .. }: &Decision| {
            let is_named = match Personal::of(column) {
                None => false,
                Some(Personal::Name) => true,
                Some(_) => !used && *role != Role::Text,
            };
            !disclosed.shown.contains(column) && (is_named || disclosed.hidden.contains(column))
        };
        let columns =
            table.columns().iter().zip(decisions).filter(|(_, decision)| is_personal(decision));
        Self(columns.map(|(column, _)| column).collect())
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cow<'t, str>> {
        /// A longer cell, such as the body in a column `email`, is no name or address.
        const LONGEST: usize = 100;
        let cells = self.0.iter().filter_map(move |column| column.document(row, &[]));
        cells.filter(|cell| cell.len() <= LONGEST)
    }
}

/// The starts of some documents. They are masked only when a report is asked for, since that is slow.
#[derive(Clone, Debug)]
pub(super) struct Documents {
    starts: Vec<String>,
    /// Each one's personal cells, unless the user asked to see the text whole.
    cells: Option<Vec<Vec<String>>>,
}

impl Documents {
    pub fn of(columns: &[&Column], rows: &[usize], people: Option<People>) -> Self {
        let start = |&row: &usize| shortened(&document(columns, row, &[]), READ_CHARS).into_owned();
        let cells = |people: People| {
            rows.iter().map(|&row| people.cells(row).map(Cow::into_owned).collect()).collect()
        };
        Self { starts: rows.iter().map(start).collect(), cells: people.map(cells) }
    }

    pub fn excerpts(&self) -> Vec<String> {
        let people = self.cells.as_ref().map(|cells| (Names::among(&self.starts), cells));
        let of_row = |row: usize| people.as_ref().map(|(names, cells)| (names, &cells[row]));
        self.starts.par_iter().enumerate().map(|(row, text)| excerpt(text, of_row(row))).collect()
    }
}
