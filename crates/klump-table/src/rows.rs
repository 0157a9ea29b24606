//! Picking rows from tables and joining them, which is how a sample of a file is gathered.

use std::sync::Arc;

use arrow_array::new_null_array;
use foldhash::HashMap;

use crate::cells::Strings;
use crate::table::{Lines, Original};
use crate::typed::Value;
use crate::{BadRows, Cell, Cells, Column, Content, Table};

impl Table {
    /// A copy of some rows, in rising order, which remember their places.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut lines = Lines::default();
        rows.iter().enumerate().for_each(|(new, &old)| lines.note(new, self.lines.of(old)));
        let bad: Vec<_> = self.bad.rows.iter().flat_map(|row| rows.binary_search(row)).collect();
        Self {
            name: self.name.clone(),
            columns: self.columns.iter().map(|column| column.select(rows)).collect(),
            lines,
            parts: self.parts.clone(),
            notes: self.notes.clone(),
            bad: BadRows { first: self.bad.first.clone().filter(|_| !bad.is_empty()), rows: bad },
            spacing: self.spacing.clone(),
            bare_rows: rows.len(),
            ..*self
        }
    }

    /// Adds later rows of the same source. Columns that only one of the tables has are padded.
    pub fn append(&mut self, later: &Self) {
        let (n_before, n_rows) = (self.n_rows(), self.n_rows() + later.n_rows());
        (self.bare_rows, self.has_names) = (n_rows, self.has_names || later.has_names);
        self.lines.append(&later.lines, n_before);
        self.bad.append(&later.bad, n_before);
        for (at, column) in self.positions_of(later).into_iter().zip(&later.columns) {
            if at == self.columns.len() {
                self.columns.push(column.blank(n_before));
            }
            self.columns[at].append(column);
        }
        for column in self.columns.iter_mut().filter(|column| column.len() < n_rows) {
            column.append(&column.blank(n_rows - column.len()));
        }
    }

    /// Where the columns of `other` stand here, or would once they are added.
    pub(crate) fn positions_of(&self, other: &Self) -> Vec<usize> {
        if self.names().eq(other.names()) {
            return (0..self.columns.len()).collect();
        }
        let mut known: HashMap<&str, usize> = self.names().zip(0..).collect();
        let position = |name| {
            let next = known.len();
            *known.entry(name).or_insert(next)
        };
        other.names().map(position).collect()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// About how much memory the cells take.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }
}

impl Column {
    fn like(&self, content: Content, original: Option<Original>) -> Self {
        Self { name: self.name.clone(), content, original, habits: self.habits.clone(), ..*self }
    }

    /// The same column with `n_rows` empty cells.
    pub(crate) fn blank(&self, n_rows: usize) -> Self {
        let original = self.original.as_ref().map(|original| match original {
            Original::Typed(_) => {
                Original::Typed(std::iter::repeat_n(Value::default(), n_rows).collect())
            }
            Original::Spelled(_) => {
                let mut strings = Strings::default();
                (0..n_rows).for_each(|_| strings.push(""));
                Original::Spelled(strings)
            }
            Original::Arrow(arrays) => {
                let nulls = arrays.first().map(|array| new_null_array(array.data_type(), n_rows));
                Original::Arrow(nulls.into_iter().collect())
            }
        });
        self.like(Content::Cells(vec![f64::NAN; n_rows].into()), original)
    }

    fn select(&self, rows: &[usize]) -> Self {
        let content = match &self.content {
            Content::Cells(cells) => {
                Content::Cells(rows.iter().map(|&row| cells.get(row)).collect())
            }
            Content::Vectors(matrix) => Content::Vectors(Arc::new(matrix.select(rows))),
        };
        let original = match &self.original {
            Some(Original::Spelled(all)) => {
                let mut strings = Strings::default();
                rows.iter().for_each(|&row| strings.push(all.get(row)));
                Some(Original::Spelled(strings))
            }
            Some(Original::Typed(all)) => {
                Some(Original::Typed(rows.iter().map(|&row| all.get(row)).collect()))
            }
            _ => None,
        };
        self.like(content, original)
    }

    fn append(&mut self, later: &Self) {
        if self.len() == 0 {
            (self.content, self.original) = (later.content.clone(), later.original.clone());
            return;
        }
        match (&mut self.content, &later.content) {
            (Content::Cells(cells), Content::Cells(more)) => cells.append(more),
            (Content::Vectors(matrix), Content::Vectors(more)) if matrix.width == more.width => {
                Arc::make_mut(matrix).append(more)
            }
            _ if later.len() == 0 => {}
            // Lists with gaps or of several lengths are text, as they are when read in one piece.
            _ => {
                let mut cells = match &mut self.content {
                    Content::Cells(cells) => std::mem::take(cells),
                    Content::Vectors(_) => self.spelled(),
                };
                cells.append(&later.spelled());
                self.content = Content::Cells(cells);
            }
        }
        match (&mut self.original, &later.original) {
            (Some(Original::Spelled(all)), Some(Original::Spelled(more))) => all.append(more),
            (Some(Original::Typed(all)), Some(Original::Typed(more))) => all.append(more),
            (Some(Original::Arrow(all)), Some(Original::Arrow(more))) => {
                all.extend_from_slice(more)
            }
            (original, _) => *original = None,
        }
    }

    fn spelled(&self) -> Cells {
        let mut cells = Cells::default();
        (0..self.len()).for_each(|row| cells.push(Cell::Text(&self.text(row))));
        cells
    }

    fn bytes(&self) -> usize {
        let original = match &self.original {
            Some(Original::Spelled(strings)) => strings.bytes(),
            Some(Original::Typed(values)) => values.bytes(),
            Some(Original::Arrow(arrays)) => {
                arrays.iter().flat_map(|array| array.to_data().get_slice_memory_size()).sum()
            }
            None => 0,
        };
        original
            + match &self.content {
                Content::Cells(cells) => cells.bytes(),
                Content::Vectors(matrix) => matrix.bytes(),
            }
    }
}
