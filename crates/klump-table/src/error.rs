//! What is wrong with a table, where, and what to do about it.

use std::fmt::{self, Display};
use std::sync::Arc;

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
    /// A line of one of several parts, which are counted from 0.
    PartLine(u32, u64),
    /// A row of such a part.
    PartRow(u32, u64),
}

impl Place {
    pub(crate) fn in_part(self, part: u32) -> Self {
        match self {
            Self::Line(line) | Self::PartLine(_, line) => Self::PartLine(part, line),
            Self::Row(row) | Self::PartRow(_, row) => Self::PartRow(part, row),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            // A summary shows this, and the part's path may name a person.
            Self::PartLine(part, line) => write!(f, "line {line} of part {}", part + 1),
            Self::PartRow(part, row) => write!(f, "row {row} of part {}", part + 1),
        }
    }
}

/// A problem and its remedy, with as much of the file, line and column as is known.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    file: Option<String>,
    place: Option<Place>,
    column: Option<Box<str>>,
    message: Box<str>,
    cause: Cause,
    /// The names of the parts that a place may be in.
    parts: Option<Arc<Vec<String>>>,
}

/// The causes that callers act on.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    TooLarge,
    NoRows,
    Other,
}

impl Error {
    /// An error that says `message`, which should end with the remedy.
    pub fn new(message: impl Display) -> Self {
        Self {
            file: None,
            place: None,
            column: None,
            message: message.to_string().into(),
            cause: Cause::Other,
            parts: None,
        }
    }

    pub(crate) fn too_large() -> Self {
        Self {
            cause: Cause::TooLarge,
            ..Self::new(for_caller(
                "it does not fit in memory; allow more with `memory`, or use a sample of its rows",
            ))
        }
    }

    /// Whether the table is past [`ReadOptions::max_bytes`](crate::ReadOptions::max_bytes), and may still be read in blocks.
    pub fn is_too_large(&self) -> bool {
        self.cause == Cause::TooLarge
    }

    pub(crate) fn no_rows() -> Self {
        let problem = "there are no rows of data; check that the export finished";
        Self { cause: Cause::NoRows, ..Self::new(problem) }
    }

    pub(crate) fn is_no_rows(&self) -> bool {
        self.cause == Cause::NoRows
    }

    /// Lets [`at`](Self::at) name the part that a place is in.
    pub(crate) fn among(self, parts: Option<Arc<Vec<String>>>) -> Self {
        Self { parts, ..self }
    }

    /// Whether it is about the values of a column, and not about which columns there are.
    pub(crate) fn is_about_cells(&self) -> bool {
        self.column.is_some()
    }

    /// Adds the remedy that every error about a single row has.
    pub(crate) fn skippable(mut self) -> Self {
        let remedy = for_caller("`skip_bad_rows` gives such rows cluster -1");
        self.message = format!("{} ({remedy})", self.message).into();
        self
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: &str) -> Self {
        self.file = self.file.filter(|name| !name.is_empty()).or_else(|| Some(file.to_owned()));
        self
    }

    /// Names the line or row.
    pub fn at(mut self, place: Place) -> Self {
        let name = |part: u32| self.parts.as_ref()?.get(part as usize).cloned();
        let (part, in_part) = match place {
            Place::PartLine(part, line) => (name(part), Place::Line(line)),
            Place::PartRow(part, row) => (name(part), Place::Row(row)),
            _ => (None, place),
        };
        self.place = Some(if part.is_some() { in_part } else { place });
        self.file = part.or(self.file);
        self
    }

    /// Names the column.
    pub fn in_column(mut self, column: &str) -> Self {
        self.column = Some(column.into());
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
