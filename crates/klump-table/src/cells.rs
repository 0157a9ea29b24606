//! One column's cells as they were read, before anything is decided about them.

use std::borrow::Cow;

/// One cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Nothing, or only spaces.
    Empty,
    /// A number that needs no interpretation. Never NaN.
    Number(f64),
    /// Anything else, trimmed: words, but also `$1,234.50`, `007` and `NA`.
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// The cell as text; empty if the cell is.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Empty => "".into(),
            Self::Number(number) if number == 0.0 || (1e-6..1e21).contains(&number.abs()) => {
                number.to_string().into()
            }
            Self::Number(number) => format!("{number:e}").into(),
            Self::Text(text) => text.into(),
        }
    }
}

/// Many strings in one allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[index]]
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.text.len();
        self.text.push_str(&other.text);
        self.ends.extend(other.ends.iter().map(|end| end + offset));
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    pub fn truncate(&mut self, len: usize) {
        self.ends.truncate(len);
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
    }
}

/// A column of cells: a slot for a number in every row, and the texts beside it.
///
/// A column has no type here, so a single `?` among a million numbers costs one string, not a million.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    numbers: Vec<f64>,
    text_rows: Vec<usize>,
    texts: Strings,
}

impl Cells {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The cell of one row.
    pub fn get(&self, row: usize) -> Cell<'_> {
        if !self.numbers[row].is_nan() {
            Cell::Number(self.numbers[row])
        } else if self.text_rows.len() == self.len() {
            Cell::Text(self.texts.get(row))
        } else {
            self.text_rows
                .binary_search(&row)
                .map_or(Cell::Empty, |index| Cell::Text(self.texts.get(index)))
        }
    }

    /// Every cell, in order.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        let mut texts = self.texts().peekable();
        self.numbers.iter().enumerate().map(move |(row, &number)| {
            match texts.next_if(|&(at, _)| at == row) {
                Some((_, text)) => Cell::Text(text),
                None if number.is_nan() => Cell::Empty,
                None => Cell::Number(number),
            }
        })
    }

    /// Adds a row.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) {
        match cell {
            Cell::Number(number) => self.numbers.push(number),
            Cell::Empty => self.numbers.push(f64::NAN),
            Cell::Text(text) => self.push_text(text),
        }
    }

    fn push_text(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.text_rows.push(self.len());
            self.texts.push(text);
        }
        self.numbers.push(f64::NAN);
    }

    /// Each row's number, with NaN for text and empty cells.
    pub(crate) fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// The cells that hold text, with their rows.
    pub(crate) fn texts(&self) -> impl ExactSizeIterator<Item = (usize, &str)> {
        self.text_rows.iter().enumerate().map(|(index, &row)| (row, self.texts.get(index)))
    }

    pub(crate) fn n_numbers(&self) -> usize {
        self.numbers.iter().filter(|number| !number.is_nan()).count()
    }

    pub(crate) fn n_texts(&self) -> usize {
        self.text_rows.len()
    }

    pub(crate) fn nth_text(&self, index: usize) -> &str {
        self.texts.get(index)
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let offset = self.len();
        self.numbers.extend_from_slice(&other.numbers);
        self.text_rows.extend(other.text_rows.iter().map(|row| row + offset));
        self.texts.append(&other.texts);
    }

    /// Adds a row for each number; NaN is an empty cell.
    pub(crate) fn extend(&mut self, numbers: impl Iterator<Item = f64>) {
        self.numbers.extend(numbers);
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.numbers[..]) + size_of_val(&self.text_rows[..]) + self.texts.bytes()
    }

    /// Cuts the column, or pads it with empty cells.
    pub(crate) fn resize(&mut self, len: usize) {
        if len < self.len() {
            let kept = self.text_rows.partition_point(|&row| row < len);
            self.text_rows.truncate(kept);
            self.texts.truncate(kept);
        }
        self.numbers.resize(len, f64::NAN);
    }
}

impl From<Vec<f64>> for Cells {
    fn from(numbers: Vec<f64>) -> Self {
        Self { numbers, ..Self::default() }
    }
}

impl<'a> FromIterator<Cell<'a>> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut column = Self::default();
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }
}
