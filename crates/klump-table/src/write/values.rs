//! The values of a kept column, from the most faithful form that its reader left.

use std::ops::Range;

use super::arrow_values;
use crate::table::Original;
use crate::typed::{Kind, Typed, Value, push_json};
use crate::{Cells, Column, Content, Matrix};

impl Column {
    /// What its own rows can be written as.
    pub(crate) fn kind(&self) -> Kind {
        match (&self.original, &self.content) {
            (Some(Original::Typed(values)), _) => values.kind(self.len()),
            (_, Content::Cells(cells)) => Kind::of_cells(cells),
            (_, Content::Vectors(_)) => Kind::NumberLists,
        }
    }

    /// The same for every block of a file.
    pub(super) fn kind_in_file(&self) -> Kind {
        self.habits.as_ref().map_or_else(|| self.kind(), |habits| habits.kind)
    }
}

/// Some rows of a kept column.
pub(super) enum Values<'a> {
    Typed(&'a Typed),
    /// The first of the rows, and their values.
    Converted(usize, Typed),
    Numbers(&'a Cells),
    Spelled(&'a Column),
    Vectors(&'a Matrix),
}

impl<'a> Values<'a> {
    /// Cells that came without types are written as `kind`.
    pub fn of(column: &'a Column, kind: Kind, rows: Range<usize>) -> Self {
        match (&column.original, &column.content) {
            (Some(Original::Typed(values)), _) => Self::Typed(values),
            (Some(Original::Arrow(arrays)), _) => {
                Self::Converted(rows.start, arrow_values::of_rows(arrays, rows))
            }
            (_, Content::Vectors(matrix)) => Self::Vectors(matrix),
            (_, Content::Cells(cells)) if matches!(kind, Kind::Integers | Kind::Numbers) => {
                Self::Numbers(cells)
            }
            _ => Self::Spelled(column),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Typed(values) => values.get(row),
            Self::Converted(first, values) => values.get(row - first),
            Self::Numbers(cells) => Value::of_cell(cells.get(row)),
            Self::Spelled(column) => {
                let text = column.text(row);
                Value::new(if text.is_empty() { Kind::Empty } else { Kind::Text }, text)
            }
            Self::Vectors(matrix) => {
                let mut json = Vec::new();
                push_json(&mut json, &matrix.row(row));
                Value::new(Kind::NumberLists, String::from_utf8_lossy(&json).into_owned())
            }
        }
    }
}
