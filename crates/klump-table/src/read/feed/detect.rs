//! Works out a feed from its first lines, by the rules for whole tables.

use super::screen::{has_open_quote, is_total, with_stray_quotes_as_text};
use super::{Feed, FeedColumn};
use crate::read::blocks::Block;
use crate::read::decode::not_text;
use crate::read::{blank_rows, csv, is_spacing, json_lines, text_format};
use crate::roles::key::is_unique;
use crate::spelling::number::{Decimal, Written};
use crate::typed::Kind;
use crate::variable::Reader;
use crate::{Cell, Cells, Column, Error, Format, Keep, ReadOptions, Result, Table};

impl Feed {
    /// The feed that starts with `lines`, how many of them stand above the first record, and notes
    /// on what was decided. A line that is not text has no say.
    pub fn detect(
        lines: &[&[u8]],
        options: &ReadOptions,
        na: &[String],
    ) -> Result<(Self, usize, Vec<String>)> {
        let text = |line| str::from_utf8(line).unwrap_or_default().trim_end_matches(['\n', '\r']);
        let texts: Vec<&str> = lines.iter().copied().map(text).collect();
        let mut feed = Self {
            delimiter: None,
            has_arrays: false,
            columns: Vec::new(),
            header: Vec::new(),
            decimal: None,
            refuses_totals: false,
            has_spacers: false,
        };
        let head = || texts[..texts.len().min(30)].join("\n");
        let (n_above, notes) =
            match options.format.unwrap_or_else(|| text_format(head().as_bytes())) {
                Format::Csv => feed.find_layout(&texts, options)?,
                Format::Jsonl => feed.find_arrays(&texts, options)?,
                _ => return Err(Error::new("a stream must be CSV or JSON Lines")),
            };
        // Such a line may be the header.
        let top = (1..).zip(lines).take(n_above + 1);
        if let Some((number, _)) = top.into_iter().find(|(_, line)| str::from_utf8(line).is_err()) {
            return Err(not_text().at(crate::Place::Line(number)));
        }
        let whole = |&line: &&str| match feed.delimiter.filter(|&by| has_open_quote(line, by)) {
            Some(b'\t') => Some(with_stray_quotes_as_text(line)),
            Some(_) => None,
            None => Some(line.to_owned()),
        };
        let body: Vec<String> = texts[n_above..].iter().filter_map(whole).collect();
        let block = Block::of((body.join("\n") + "\n").into_bytes(), n_above as u64);
        let table = feed.cells(block, true, &Keep::Named(Vec::new()))?;
        if table.bad.rows.len() == table.n_rows() || table.columns.is_empty() {
            let problem = "there are no whole rows of data; check the format and --delimiter";
            return Err(table.bad.first.unwrap_or_else(|| Error::new(problem)));
        }
        feed.learn_habits(table, options, na);
        Ok((feed, n_above, notes))
    }

    /// Returns the lines above the first record, and the notes.
    fn find_layout(
        &mut self,
        lines: &[&str],
        options: &ReadOptions,
    ) -> Result<(usize, Vec<String>)> {
        // A stray quote would swallow the lines below it.
        let paired = |&line: &&str| match (line.matches('"').count() % 2, line.contains('\t')) {
            (0, _) => line.to_owned(),
            (_, true) => with_stray_quotes_as_text(line),
            _ => String::new(),
        };
        let text = lines.iter().map(paired).collect::<Vec<_>>().join("\n") + "\n";
        let (delimiter, preview, layout) = csv::survey(&text, options)?;
        let above = layout.first_row.checked_sub(1);
        let n_above = above.map_or(preview.rows[0].line - 1, |last| preview.rows[last].line);
        self.delimiter = Some(delimiter);
        self.name_columns(layout.names);
        Ok((n_above as usize, layout.notes))
    }

    /// The same for JSON Lines.
    fn find_arrays(
        &mut self,
        lines: &[&str],
        options: &ReadOptions,
    ) -> Result<(usize, Vec<String>)> {
        let start = json_lines::survey(&lines.join("\n"), options)?;
        self.has_arrays = start.names.is_some();
        self.name_columns(start.names.unwrap_or_default());
        Ok((start.n_above as usize, start.notes))
    }

    fn name_columns(&mut self, names: Vec<String>) {
        self.columns = vec![FeedColumn::default(); names.len()];
        if names.iter().any(|name| !name.is_empty()) {
            self.header = names;
        }
    }

    fn learn_habits(&mut self, table: Table, options: &ReadOptions, na: &[String]) {
        let all_cells = || table.columns.iter().filter_map(Column::cells);
        let n_records = table.n_rows() - blank_rows(&table).len() - table.bad.rows.len();
        let filled = all_cells().map(|cells| cells.n_numbers() + cells.n_texts());
        self.has_spacers = self.delimiter.is_some() && is_spacing(filled.collect(), n_records);
        let labels = all_cells().take(1).flat_map(Cells::texts);
        self.refuses_totals = labels.filter(|(_, text)| is_total(text)).count() < 2;

        // The mark that most numbers prove. Without proof it is a point, except between semicolons.
        let vote = |cell: Cell| match cell {
            Cell::Number(number) => i64::from(number.fract() != 0.0),
            _ => match Written::parse(&cell.text()).and_then(|number| number.proves()) {
                Some(Decimal::Point) => 1,
                Some(Decimal::Comma) => -1,
                None => 0,
            },
        };
        self.decimal =
            options.decimal.or(match all_cells().flat_map(Cells::iter).map(vote).sum() {
                ..0_i64 if self.delimiter.is_some() => Some(Decimal::Comma),
                0 if self.delimiter == Some(b';') => None,
                _ => Some(Decimal::Point),
            });
        let table =
            table.with_decimal(self.decimal.or(Some(Decimal::Point))).skipping_bad_rows(true);
        let reader = Reader { table: &table, na };
        let learn = |column| {
            let habits = reader.habits(column, Kind::Text);
            let is_numeric = reader
                .numbers(column)
                .is_ok_and(|numbers| table.n_rows() - numbers.n_missing > numbers.unreadable.count);
            let (name, repeats) = (column.name.clone(), !is_unique(column));
            let crate::survey::Habits { unit, bare, order, width, .. } = habits;
            FeedColumn { name, is_numeric, unit, bare, order, width, repeats }
        };
        self.columns = table.columns.iter().map(learn).collect();
    }
}
