//! What is wrong with a table, where, and what to do about it.

use std::fmt::{self, Display};

use klump::for_caller;

use crate::spelling::{printable, quoted};

/// The result of anything that reads or interprets a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where a row stands in its source, counted from 1 as editors and spreadsheets do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A line of a text file.
    Line(u64),
    /// A row of a sheet or of a binary file.
    Row(u64),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// A problem and its remedy, with as much of the file, line and column as is known.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    file: Option<String>,
    place: Option<Place>,
    column: Option<String>,
    message: String,
    is_too_large: bool,
}

impl Error {
    /// An error that says `message`, which should end with the remedy.
    pub fn new(message: impl Display) -> Self {
        Self {
            file: None,
            place: None,
            column: None,
            message: message.to_string(),
            is_too_large: false,
        }
    }

    pub(crate) fn too_large() -> Self {
        Self {
            is_too_large: true,
            ..Self::new(for_caller(
                "it does not fit in memory; allow more with `memory`, or use a sample of its rows",
            ))
        }
    }

    /// Whether the table is past [`ReadOptions::max_bytes`](crate::ReadOptions::max_bytes), and may still be read in blocks.
    pub fn is_too_large(&self) -> bool {
        self.is_too_large
    }

    /// Whether it is about the values of a column, and not about which columns there are.
    pub(crate) fn is_about_cells(&self) -> bool {
        self.column.is_some()
    }

    /// Adds the remedy that every error about a single row has.
    pub(crate) fn skippable(mut self) -> Self {
        self.message += &for_caller(" (`skip_bad_rows` gives such rows cluster -1)");
        self
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: &str) -> Self {
        self.file = self.file.filter(|name| !name.is_empty()).or_else(|| Some(file.to_owned()));
        self
    }

    /// Names the line or row.
    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    /// Names the column.
    pub fn in_column(mut self, column: &str) -> Self {
        self.column = Some(column.to_owned());
        self
    }

    /// Turns a line counted within a block into a line of the file.
    pub(crate) fn after_lines(mut self, lines: u64) -> Self {
        if let Some(Place::Line(line)) = &mut self.place {
            *line += lines;
        }
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = [
            self.file.as_deref().map(|file| printable(file).into_owned()),
            self.place.map(|place| place.to_string()),
            self.column.as_deref().map(|column| format!("column {}", quoted(column))),
        ];
        let location: Vec<String> = location.into_iter().flatten().collect();
        if !location.is_empty() {
            write!(f, "{}: ", location.join(", "))?;
        }
        f.write_str(&printable(&self.message))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}
