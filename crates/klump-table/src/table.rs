//! A table in memory: named columns, and where each row came from.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::ArrayRef;
use foldhash::{HashMap, HashSet};

use crate::cells::Strings;
use crate::spelling::{means_no_value, name_key, quoted};
use crate::survey::Habits;
use crate::tally::Spacing;
use crate::typed::{Kind, Typed, Value};
use crate::{BadRows, Cell, Cells, Decimal, Error, Matrix, Place, ReadOptions, Result, Role};

/// What a column holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// One value a row.
    Cells(Cells),
    /// A list of numbers in every row, all of one length.
    Vectors(Arc<Matrix>),
}

/// A column's values exactly as the source had them, for writing beside the labels.
#[derive(Clone, Debug)]
pub(crate) enum Original {
    Spelled(Strings),
    Typed(Typed),
    Arrow(Vec<ArrayRef>),
}

/// A named column.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name, unique within its table.
    pub name: String,
    /// The values.
    pub content: Content,
    /// Whether the source declares the column categorical, as a data frame can.
    pub categorical: bool,
    /// The role that its source gives it, as a folder does to its files' names and text.
    pub(crate) declared: Option<Role>,
    /// Whether it was the index of a data frame.
    pub(crate) is_index: bool,
    pub(crate) original: Option<Original>,
    /// Known for a block of a larger file.
    pub(crate) habits: Option<Arc<Habits>>,
}

impl Column {
    /// A column of single values.
    pub fn new(name: impl Into<String>, cells: Cells) -> Self {
        Self::with_content(name.into(), Content::Cells(cells))
    }

    /// A column of true and false, which is written beside the labels as such.
    pub fn flags(name: impl Into<String>, flags: &[Option<bool>]) -> Self {
        let words = flags.iter().map(|flag| flag.map(|flag| if flag { "true" } else { "false" }));
        let cells = words.clone().map(|word| word.map_or(Cell::Empty, Cell::Text)).collect();
        let values = words.map(|word| word.map(|word| Value::new(Kind::Flags, word)));
        let original = Some(Original::Typed(values.map(Option::unwrap_or_default).collect()));
        Self { original, ..Self::new(name, cells) }
    }

    /// A column with a vector in each row.
    pub fn vectors(name: impl Into<String>, matrix: Matrix) -> Self {
        Self::with_content(name.into(), Content::Vectors(Arc::new(matrix)))
    }

    pub(crate) fn with_content(name: String, content: Content) -> Self {
        Self {
            name,
            content,
            categorical: false,
            declared: None,
            is_index: false,
            original: None,
            habits: None,
        }
    }

    /// The cells, unless the column holds vectors.
    pub fn cells(&self) -> Option<&Cells> {
        match &self.content {
            Content::Cells(cells) => Some(cells),
            Content::Vectors(_) => None,
        }
    }

    /// One row's value as text, spelled as in the source where that was kept.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        match (&self.original, &self.content) {
            (Some(Original::Spelled(strings)), _) => strings.get(row).into(),
            (Some(Original::Arrow(arrays)), Content::Cells(cells))
                if arrays
                    .first()
                    .is_some_and(|array| array.data_type() == &arrow_schema::DataType::Float32) =>
            {
                match cells.get(row) {
                    Cell::Number(number) => (number as f32).to_string().into(),
                    cell => cell.text(),
                }
            }
            (_, Content::Cells(cells)) => cells.get(row).text(),
            (_, Content::Vectors(matrix)) => format!("{:?}", matrix.row(row)).into(),
        }
    }

    /// One row's value as a document, unless it is missing. `na` adds spellings of that.
    pub fn document(&self, row: usize, na: &[String]) -> Option<Cow<'_, str>> {
        let text = self.cells()?.get(row).text();
        let is_marker = |marker: &String| marker.trim().eq_ignore_ascii_case(&text);
        (!text.is_empty() && !means_no_value(&text) && !na.iter().any(is_marker)).then_some(text)
    }

    pub(crate) fn len(&self) -> usize {
        match &self.content {
            Content::Cells(cells) => cells.len(),
            Content::Vectors(matrix) => matrix.n_rows(),
        }
    }
}

/// The bits of a line above these hold its part, so that lines rise throughout a table.
const LINE_BITS: u32 = 40;

/// The line of each row, stored only where it is not the previous row's plus one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines(Vec<(usize, u64)>);

impl Lines {
    #[inline]
    pub fn note(&mut self, row: usize, line: u64) {
        if self.0.last().is_none_or(|&(from, at)| at + (row - from) as u64 != line) {
            self.0.push((row, line));
        }
    }

    pub fn append(&mut self, other: &Self, rows_before: usize) {
        other.0.iter().for_each(|&(row, line)| self.note(row + rows_before, line));
    }

    /// The line of each of the first `n_rows` rows.
    pub fn all(&self, n_rows: usize) -> Vec<u64> {
        let (mut lines, mut next) = (Vec::with_capacity(n_rows), 1);
        for &(row, line) in self.0.iter().chain([&(n_rows, 0)]) {
            lines.extend(next..next + (row.min(n_rows) - lines.len()) as u64);
            next = line;
        }
        lines
    }

    pub fn of(&self, row: usize) -> u64 {
        let (from, line) =
            self.0[..self.0.partition_point(|&(from, _)| from <= row)].last().unwrap_or(&(0, 1));
        line + (row - from) as u64
    }
}

/// Columns of equal length, read from one source.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) name: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) lines: Lines,
    pub(crate) place: fn(u64) -> Place,
    /// The names of the files, if it is made of parts.
    pub(crate) parts: Option<Arc<Vec<String>>>,
    /// False if the names are made up, so that columns can only be matched by position.
    pub(crate) has_names: bool,
    /// Whether commas are free to be decimal marks, as in a file separated by semicolons.
    pub(crate) may_use_decimal_commas: bool,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) notes: Vec<String>,
    /// Whether a row that cannot be read is noted as bad, or is an error.
    pub(crate) skips_bad_rows: bool,
    /// The rows that could not be split into cells, and have only empty ones.
    pub(crate) bad: BadRows,
    pub(crate) spacing: Spacing,
    /// For a sample, its share of the file's rows.
    pub(crate) share: Option<f64>,
    /// The rows, if there is no column to tell, as in a block of JSON Lines that are all bad or empty.
    pub(crate) bare_rows: usize,
}

impl Table {
    /// A table called `name` in messages. Empty and repeated column names are replaced.
    pub fn new(name: impl Into<String>, mut columns: Vec<Column>) -> Result<Self> {
        let name = name.into();
        if let Some(odd) = columns.iter().find(|column| column.len() != columns[0].len()) {
            let problem =
                format!("{} rows, but the first column has {}", odd.len(), columns[0].len());
            return Err(Error::new(problem).in_file(&name).in_column(&odd.name));
        }
        let has_names = columns.iter().any(|column| !column.name.trim().is_empty());
        make_names_unique(&mut columns);
        let (lines, notes) = Default::default();
        Ok(Self {
            name,
            columns,
            lines,
            place: Place::Row,
            parts: None,
            has_names,
            may_use_decimal_commas: false,
            decimal: None,
            notes,
            skips_bad_rows: false,
            bad: BadRows::default(),
            spacing: Spacing::default(),
            share: None,
            bare_rows: 0,
        })
    }

    /// A bare matrix, as one nameless column of vectors.
    pub fn from_matrix(name: impl Into<String>, matrix: Matrix) -> Result<Self> {
        let column = Column::vectors("x", matrix);
        Ok(Self { has_names: false, ..Self::new(name, vec![column])? })
    }

    /// Settles what `1,234` and `1.234` mean in text cells.
    pub fn with_decimal(self, decimal: Option<Decimal>) -> Self {
        Self { decimal, ..self }
    }

    /// Gives rows with values that cannot be used no cluster, where they would be an error.
    pub fn skipping_bad_rows(self, skips_bad_rows: bool) -> Self {
        Self { skips_bad_rows, ..self }
    }

    pub(crate) fn read_as(self, options: &ReadOptions) -> Self {
        self.with_decimal(options.decimal).skipping_bad_rows(options.skip_bad_rows)
    }

    /// Numbers the rows of a block from `first`.
    pub(crate) fn starting_at(mut self, first: u64) -> Self {
        self.lines.note(0, first);
        self
    }

    /// Places the rows of a block in one of the parts called `names`.
    pub(crate) fn in_part(mut self, part: usize, names: &Arc<Vec<String>>) -> Self {
        if self.lines.0.is_empty() {
            self.lines.note(0, 1);
        }
        self.lines.0.iter_mut().for_each(|(_, line)| *line += (part as u64) << LINE_BITS);
        self.bad.first = self.bad.first.map(|error| error.in_file(&names[part]));
        for tally in [&mut self.spacing.empty_lines, &mut self.spacing.blank_rows] {
            tally.first = tally.first.map(|place| place.in_part(part as u32));
        }
        Self { parts: Some(names.clone()), ..self }
    }

    /// Whether the rows are a sample of a file, so that counts of them say nothing.
    pub fn is_sample(&self) -> bool {
        self.share.is_some()
    }

    /// The same table with a bare matrix cut into columns, so that they can be named one by one.
    pub fn split_matrix(&self) -> Cow<'_, Self> {
        let Some(matrix) = self.as_matrix() else { return Cow::Borrowed(self) };
        let mut columns: Vec<_> =
            matrix.columns().into_iter().map(|values| Column::new("", values.into())).collect();
        make_names_unique(&mut columns);
        Cow::Owned(Self { columns, ..self.clone() })
    }

    /// The source's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.columns.first().map_or(self.bare_rows, Column::len)
    }

    /// The columns, in the source's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// What the reader skipped or assumed, such as a title above the header.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether every cell of a row is empty.
    pub(crate) fn is_blank(&self, row: usize) -> bool {
        !self.bad.contains(row)
            && self
                .columns
                .iter()
                .all(|column| column.cells().is_some_and(|cells| cells.get(row) == Cell::Empty))
    }

    /// Where a row stands in the source.
    pub fn place(&self, row: usize) -> Place {
        let (part, line) = self.part_and_line(row);
        let place = (self.place)(line);
        if self.parts.is_some() { place.in_part(part as u32) } else { place }
    }

    pub(crate) fn part_and_line(&self, row: usize) -> (usize, u64) {
        let line = self.lines.of(row);
        ((line >> LINE_BITS) as usize, line & ((1 << LINE_BITS) - 1))
    }

    /// An error about the file that holds a row.
    pub(crate) fn file_error(&self, row: usize, message: impl std::fmt::Display) -> Error {
        let part = self.parts.as_ref().map(|names| &names[self.part_and_line(row).0]);
        Error::new(message).in_file(part.unwrap_or(&self.name))
    }

    /// The position of the column called `name`, whatever its letter case and spacing.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name).or_else(|| {
            let key = name_key(name);
            self.columns.iter().position(|column| name_key(&column.name) == key)
        })
    }

    /// Like [`position`](Self::position), with an error that lists the columns. `purpose` says who asks.
    pub fn require(&self, name: &str, purpose: &str) -> Result<usize> {
        const SHOWN: usize = 20;
        self.position(name).ok_or_else(|| {
            let names: Vec<_> =
                self.columns.iter().take(SHOWN).map(|column| quoted(&column.name)).collect();
            let more = if self.columns.len() > SHOWN { ", ..." } else { "" };
            let names = names.join(", ");
            self.error(format!(
                "no column {}, which {purpose}; the columns are {names}{more}",
                quoted(name)
            ))
        })
    }

    /// The positions of several columns. One name may list more, with commas, unless a column has that very name.
    pub fn require_all(&self, names: &[String], purpose: &str) -> Result<Vec<usize>> {
        let names = names.iter().flat_map(|name| match self.position(name) {
            Some(_) => vec![name.as_str()],
            None => name.split(',').collect(),
        });
        names.map(|name| self.require(name, purpose)).collect()
    }

    /// The column called `name`; see [`require`](Self::require).
    pub fn column(&self, name: &str, purpose: &str) -> Result<&Column> {
        Ok(&self.columns[self.require(name, purpose)?])
    }

    /// The matrix, if the table is nothing else.
    pub fn as_matrix(&self) -> Option<&Arc<Matrix>> {
        match &self.columns[..] {
            [Column { content: Content::Vectors(matrix), .. }] if !self.has_names => Some(matrix),
            _ => None,
        }
    }

    /// An error about this table.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(message).in_file(&self.name).among(self.parts.clone())
    }

    /// An error about one cell.
    pub fn cell_error(&self, row: usize, column: &str, message: impl std::fmt::Display) -> Error {
        self.error(message).at(self.place(row)).in_column(column)
    }
}

fn make_names_unique(columns: &mut [Column]) {
    let mut taken = HashSet::default();
    let mut repeats: HashMap<String, usize> = HashMap::default();
    for (index, column) in columns.iter_mut().enumerate() {
        let base = match column.name.trim() {
            "" => format!("column_{}", index + 1),
            name => name.to_owned(),
        };
        column.name = base.clone();
        while !taken.insert(column.name.clone()) {
            let count = repeats.entry(base.clone()).or_insert(1);
            *count += 1;
            column.name = format!("{base}_{count}");
        }
    }
}
