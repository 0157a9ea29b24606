//! Turns blocks of delimited text into rows. Numbers are parsed in place.

use klump::for_caller;

use super::blocks::Block;
use super::decode::not_text;
use super::fields::Fields;
use super::footer::{self, TotalsAbove};
use crate::cells::Strings;
use crate::spelling::number::{plain, point_may_group};
use crate::spelling::{counted, quoted};
use crate::table::{Lines, Original};
use crate::{BadRows, Cell, Cells, Column, Error, Place, Result, Table, Tally, limits};

pub(super) struct Parser {
    pub delimiter: u8,
    pub names: Vec<String>,
    pub keeps_spelling: Vec<bool>,
    /// Whether `1.234` must stay text until its column shows what the point means.
    pub points_may_group: bool,
    pub skips_bad_rows: bool,
    /// What was skipped or assumed above the data.
    pub notes: Vec<String>,
}

pub(super) struct Rows {
    len: usize,
    cells: Vec<Cells>,
    spellings: Vec<Option<Strings>>,
    lines: Lines,
    /// For each empty line, the row that follows it.
    empty_lines: Vec<usize>,
    bad: BadRows,
    /// The line below the last.
    next_line: u64,
    /// The note about lines at the end of the file that are no rows.
    remarks: Option<String>,
}

impl Rows {
    pub fn bytes(&self) -> usize {
        let spellings = self.spellings.iter().flatten().map(Strings::bytes);
        self.cells.iter().map(Cells::bytes).chain(spellings).sum()
    }

    /// Takes back the cells of an unfinished row.
    fn retract(&mut self) {
        self.cells.iter_mut().for_each(|cells| cells.resize(self.len));
        self.spellings.iter_mut().flatten().for_each(|spelling| spelling.truncate(self.len));
    }

    /// Whether `rest`, the end of the file from `line` on, is only remarks, which are then noted.
    #[cold]
    fn end_at_remarks(&mut self, rest: &str, delimiter: u8, line: u64) -> bool {
        self.remarks = footer::loose_remarks(rest, delimiter, line, &self.cells, &self.lines);
        self.remarks.is_some()
    }

    /// Ends a row that has `n_cells` cells so far.
    #[inline(always)]
    fn end_row(&mut self, n_cells: usize, line: u64) {
        self.lines.note(self.len, line);
        self.len += 1;
        if n_cells < self.cells.len() {
            self.pad(n_cells);
        }
    }

    fn pad(&mut self, n_cells: usize) {
        for (cells, spelling) in
            self.cells[n_cells..].iter_mut().zip(&mut self.spellings[n_cells..])
        {
            cells.push(Cell::Empty);
            spelling.iter_mut().for_each(|spelling| spelling.push(""));
        }
    }

    pub fn append(&mut self, other: &Self) -> Result<()> {
        self.lines.append(&other.lines, self.len);
        self.bad.append(&other.bad, self.len);
        self.empty_lines.extend(other.empty_lines.iter().map(|row| row + self.len));
        self.len += other.len;
        self.remarks.clone_from(&other.remarks);
        self.cells.iter_mut().zip(&other.cells).for_each(|(all, more)| all.append(more));
        let spellings = self.spellings.iter_mut().flatten().zip(other.spellings.iter().flatten());
        spellings.for_each(|(all, more)| all.append(more));
        limits::check_shape(self.len as u64, self.cells.len())
    }
}

impl Parser {
    pub fn empty_rows(&self, capacity: usize) -> Rows {
        Rows {
            len: 0,
            cells: self.names.iter().map(|_| Vec::with_capacity(capacity).into()).collect(),
            spellings: self
                .keeps_spelling
                .iter()
                .map(|keeps| keeps.then(Strings::default))
                .collect(),
            lines: Lines::default(),
            empty_lines: Vec::new(),
            bad: BadRows::default(),
            next_line: 0,
            remarks: None,
        }
    }

    /// `end` is given for the rows that end a file, which a footer may close.
    pub fn table(&self, rows: Rows, end: Option<TotalsAbove>) -> Result<Table> {
        let is_end = end.is_some();
        let columns = self.names.iter().zip(rows.cells).zip(rows.spellings);
        let columns = columns.map(|((name, cells), spelling)| Column {
            original: spelling.map(Original::Spelled),
            ..Column::new(name, cells)
        });
        let mut table = Table {
            lines: rows.lines,
            place: Place::Line,
            may_use_decimal_commas: self.delimiter == b';',
            notes: self.notes.clone(),
            bad: rows.bad,
            ..Table::new("", columns.collect())?
        };
        if let Some(totals_above) = end {
            footer::remove(&mut table, totals_above)?;
            table.notes.extend(rows.remarks);
        }
        let is_row = |row: usize| row < table.n_rows();
        let n_inside = rows.empty_lines.partition_point(|&next_row| is_row(next_row) || !is_end);
        table.spacing.empty_lines = Tally::of(n_inside, || match rows.empty_lines[0] {
            row if is_row(row) => Some(table.place(row)),
            _ => Some(Place::Line(rows.next_line)),
        });
        Ok(table)
    }

    pub fn parse(&self, block: Block) -> Result<Rows> {
        let (lines_before, n_lines, is_last) =
            (block.lines_before, block.n_lines as usize, block.is_last);
        let (text, bad_lines) = block.text(self.skips_bad_rows)?;
        let (text, mut bad_lines) = (&*text, &bad_lines[..]);
        let mut rows = self.empty_rows(n_lines.min(text.len() / self.names.len()) + 1);
        let mut fields = Fields::new(text, self.delimiter);
        fields.lines = lines_before;
        while !fields.is_done() {
            let (line, start) = (fields.lines + 1, fields.at);
            let mut record = self.parse_record(text, &mut fields, &mut rows);
            if bad_lines.first().is_some_and(|&bad| bad <= fields.lines) {
                bad_lines = &bad_lines[bad_lines.partition_point(|&bad| bad <= fields.lines)..];
                record = Err(not_text().at(Place::Line(line)));
            }
            match record {
                Ok(Some(n_cells)) => rows.end_row(n_cells, line),
                Ok(None) => {
                    rows.retract();
                    rows.empty_lines.push(rows.len);
                }
                Err(error) => {
                    rows.retract();
                    if is_last && rows.end_at_remarks(&text[start..], self.delimiter, line) {
                        break;
                    }
                    if !self.skips_bad_rows {
                        return Err(error.skippable());
                    }
                    rows.bad.push(rows.len, || error);
                    rows.end_row(0, line);
                }
            }
        }
        Ok(Rows { next_line: fields.lines + 1, ..rows })
    }

    /// Steps over a record, even a bad one, and returns how many cells it added; `None` for an empty line.
    #[inline]
    fn parse_record(
        &self,
        text: &str,
        fields: &mut Fields<'_>,
        rows: &mut Rows,
    ) -> Result<Option<usize>> {
        let (line, record_start) = (fields.lines + 1, fields.at);
        let is_certain = |number: &[u8]| !(self.points_may_group && point_may_group(number));
        let (mut n_fields, mut is_blank, mut more) = (0, true, true);
        for (cells, spelling) in rows.cells.iter_mut().zip(&mut rows.spellings) {
            let start = fields.at;
            if let Some(number) = fields.number(is_certain) {
                cells.push(Cell::Number(number));
                spelling.iter_mut().for_each(|spelling| spelling.push(&text[start..fields.at]));
                is_blank = false;
            } else {
                let field = fields.text().inspect_err(|_| fields.skip_line())?;
                let field = field.trim();
                cells.push(
                    plain(field)
                        .filter(|_| is_certain(field.as_bytes()))
                        .map_or(Cell::Text(field), Cell::Number),
                );
                spelling.iter_mut().for_each(|spelling| spelling.push(field));
                is_blank &= field.is_empty();
            }
            n_fields += 1;
            more = fields.advance();
            if !more {
                break;
            }
        }
        let n_stored = n_fields;
        let mut has_surplus = false;
        while more {
            has_surplus |= !fields.text().inspect_err(|_| fields.skip_line())?.trim().is_empty();
            n_fields += 1;
            more = fields.advance();
        }
        if has_surplus || (n_fields < self.names.len() && !is_blank) {
            return Err(self.ragged(n_fields).at(Place::Line(line)));
        }
        // Separators or `""` make a row of missing cells; `drop_spacers` decides what it means.
        let is_empty_line =
            is_blank && n_fields == 1 && !text[record_start..fields.at].contains('"');
        Ok((!is_empty_line).then_some(n_stored))
    }

    #[cold]
    fn ragged(&self, n_fields: usize) -> Error {
        let delimiter = quoted(&char::from(self.delimiter).to_string());
        let remedy = match self.names.get(n_fields) {
            Some(name) if !name.is_empty() => {
                format!("add the fields from {} on, or remove the line", quoted(name))
            }
            Some(_) => "add the missing fields, or remove the line".to_owned(),
            None => format!(
                "put quotes around values that contain {delimiter}, or {}",
                for_caller("say how the file is laid out with `delimiter` or `skip`")
            ),
        };
        let (found, expected) = (counted(n_fields, "field"), counted(self.names.len(), "column"));
        Error::new(format!("this row has {found}, but the table has {expected}; {remedy}"))
    }
}
