//! Works out a feed from its first lines, by the rules for whole tables.

use foldhash::HashMap;

use super::{AMBIGUOUS, Feed, FeedColumn, Kind, is_total, places_of, split};
use crate::read::json_lines::for_each_cell;
use crate::read::{binary_format, csv, text_format};
use crate::roles::key::is_unique;
use crate::spelling::number::{Decimal, Written, plain};
use crate::spelling::percent::Bare;
use crate::spelling::quoted;
use crate::variable::{Reader, parse_list};
use crate::{
    Cell, Cells, Column, Error, Format, ReadOptions, Result, Role, RoleOptions, Roles, Table,
    limits,
};

/// The whole records among the first lines, as text.
#[derive(Default)]
struct Sample {
    delimiter: Option<u8>,
    names: Vec<String>,
    rows: Vec<Vec<String>>,
    /// The lines above the first record.
    n_above: usize,
    notes: Vec<String>,
}

impl Feed {
    /// Refuses a source that starts like anything but lines of text.
    pub fn check_start(head: &[u8]) -> Result<()> {
        let remedy = match head {
            [0x1f, 0x8b, ..] => "this is packed with gzip; pipe it through zcat",
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                "this is UTF-16; pipe it through iconv -f utf-16 -t utf-8"
            }
            _ if binary_format(head)?.is_some() => {
                "a stream must be CSV or JSON Lines; use klump fit for this file"
            }
            _ => return Ok(()),
        };
        Err(Error::new(remedy))
    }

    /// The feed that starts with `lines`, how many of them stand above the first record, and notes
    /// on what was decided. `time` names the column of times.
    pub fn detect(
        lines: &[&str],
        reading: &ReadOptions,
        roles: &RoleOptions,
        time: Option<&str>,
    ) -> Result<(Self, usize, Vec<String>)> {
        let head = || lines[..lines.len().min(30)].join("\n");
        let mut sample = match reading.format.unwrap_or_else(|| text_format(head().as_bytes())) {
            Format::Csv => Sample::of_fields(lines, reading)?,
            Format::Jsonl => Sample::of_objects(lines)?,
            _ => return Err(Error::new("a stream must be CSV or JSON Lines")),
        };
        let is_total =
            |row: &Vec<String>| row.iter().find(|f| !f.is_empty()).is_some_and(|f| is_total(f));
        let refuses_totals = sample.rows.iter().filter(|row| is_total(row)).count() < 2;
        sample.rows.retain(|row| !(refuses_totals && is_total(row)));
        if sample.rows.is_empty() {
            return Err(Error::new(
                "there are no whole rows of data; check the format and --delimiter",
            ));
        }
        let decimal = reading.decimal.or(sample.decimal());
        let columns =
            sample.names.iter().enumerate().map(|(at, name)| Column::new(name, sample.cells(at)));
        let table =
            Table::new("", columns.collect())?.with_decimal(decimal.or(Some(Decimal::Point)));
        let kinds = kinds(&table, roles, time, &mut sample.notes)?;

        let numeric = || (0..kinds.len()).filter(|&at| matches!(kinds[at], Kind::Number { .. }));
        let fields = sample.rows.iter().flat_map(|row| numeric().map(|at| &row[at]));
        if decimal.is_none()
            && let Some(text) =
                fields.into_iter().find(|f| Written::parse(f).is_some_and(|n| n.is_ambiguous()))
        {
            return Err(Error::new(format!("{} {AMBIGUOUS}", quoted(text))));
        }
        let Sample { delimiter, names, n_above, notes, .. } = sample;
        let places: Vec<usize> = places_of(kinds.iter()).collect();
        let column = |((at, kind), place): ((usize, Kind), usize)| {
            // A key must be matched as it is written.
            let name = if delimiter.is_some() { &table.columns[at].name } else { &names[at] };
            let repeats = kind == Kind::Unused && !is_unique(&table.columns[at]);
            FeedColumn { name: name.clone(), kind, place, repeats }
        };
        let columns = kinds.into_iter().enumerate().zip(places).map(column).collect();
        let header = if table.has_names && delimiter.is_some() { names } else { vec![] };
        let feed =
            Self { delimiter, columns, header, decimal, na: roles.na.clone(), refuses_totals };
        Ok((feed, n_above, notes))
    }
}

/// What each column is for. One that is constant so far is kept, since it may vary later.
fn kinds(
    table: &Table,
    options: &RoleOptions,
    time: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Vec<Kind>> {
    let time = time.map(|name| table.require(name, "--time names")).transpose()?;
    let (roles, reader) = (Roles::decide(table, options)?, Reader { table, na: &options.na });
    let mut kinds = Vec::new();
    for (at, (decision, column)) in roles.decisions.iter().zip(&table.columns).enumerate() {
        let cells = reader.cells(column)?;
        let texts = || cells.texts().map(|(_, text)| text);
        let is_numeric =
            || cells.n_numbers() > 0 || texts().any(|text| Written::parse(text).is_some());
        let is_flag = || {
            cells.n_texts() == 0
                && cells.numbers().iter().all(|&x| x.is_nan() || x == 0.0 || x == 1.0)
        };
        let number = || Kind::Number { unit: reader.unit(cells), bare: Bare::of(cells) };
        let kind = match decision.role {
            _ if time == Some(at) => Kind::Time,
            Role::Weight => Kind::Weight,
            Role::Numeric => number(),
            Role::Constant if is_numeric() => number(),
            Role::Category if is_flag() => number(),
            Role::Vector => {
                Kind::Vector { width: texts().find_map(parse_list).map_or(1, |list| list.len()) }
            }
            _ if options
                .columns
                .iter()
                .flat_map(|names| names.split(','))
                .any(|name| table.position(name) == Some(at))
                && decision.role != Role::Ignored =>
            {
                if !is_numeric() && cells.n_texts() > 0 {
                    return Err(Error::new(
                        "a stream clusters only numbers; drop it from --columns",
                    )
                    .in_column(&column.name));
                }
                number()
            }
            role => {
                let reason = if role == Role::Category { "a category" } else { &decision.reason };
                notes.push(format!("column {} is left out: {reason}", quoted(&column.name)));
                Kind::Unused
            }
        };
        kinds.push(kind);
    }
    match kinds.iter().any(|kind| kind.n_features() > 0) {
        true => Ok(kinds),
        false => {
            Err(Error::new(format!("no column holds numbers to cluster ({})", notes.join("; "))))
        }
    }
}

impl Sample {
    fn of_fields(lines: &[&str], options: &ReadOptions) -> Result<Self> {
        // A stray quote would swallow the lines below it.
        let paired =
            lines.iter().map(|&line| if line.matches('"').count() % 2 == 0 { line } else { "" });
        let text = paired.collect::<Vec<_>>().join("\n") + "\n";
        let (delimiter, preview, layout) = csv::survey(&text, options)?;
        let n_above = layout
            .first_row
            .checked_sub(1)
            .map_or(preview.rows[0].line - 1, |last| preview.rows[last].line);
        let (n_above, width) = (n_above as usize, layout.names.len());
        let is_whole = |row: &Vec<String>| {
            row.get(width..).is_some_and(|rest| rest.iter().all(String::is_empty))
        };
        let rows = lines[n_above..].iter().filter_map(|line| split(line, delimiter).ok());
        let rows = rows.filter(|row| is_whole(row) && row.iter().any(|field| !field.is_empty()));
        let rows = rows.filter(|row| row[..width] != layout.names).collect();
        Ok(Self {
            delimiter: Some(delimiter),
            names: layout.names,
            rows,
            n_above,
            notes: layout.notes,
        })
    }

    fn of_objects(lines: &[&str]) -> Result<Self> {
        let (mut objects, mut fault) = (Vec::new(), None);
        let (mut names, mut counts) = (Vec::new(), HashMap::<String, usize>::default());
        for line in lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
            let mut object = Vec::new();
            let outcome = for_each_cell(line, &mut |name, cell| {
                object.push((name.to_owned(), cell.text().into_owned()));
                Ok(())
            });
            if let Err(error) = outcome {
                fault.get_or_insert(error);
                continue;
            }
            for (name, _) in &object {
                let count = counts.entry(name.clone()).or_default();
                names.extend((*count == 0).then(|| name.clone()));
                *count += 1;
            }
            limits::check_shape(0, names.len())?;
            objects.push(object.into_iter().collect::<HashMap<_, _>>());
        }
        if let Some(fault) = fault.filter(|_| objects.len() * 2 < lines.len() && objects.len() < 3)
        {
            return Err(fault);
        }
        // A key that most records lack would make most of them broken.
        let (names, rare): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| counts[name] * 2 > objects.len());
        let notes = rare
            .iter()
            .take(20)
            .map(|name| format!("key {} is left out: most records lack it", quoted(name)));
        let row = |mut object: HashMap<_, _>| {
            names.iter().map(|name| object.remove(name).unwrap_or_default()).collect()
        };
        let rows = objects.into_iter().map(row).collect();
        Ok(Self { names, rows, notes: notes.collect(), ..Self::default() })
    }

    /// The mark that most numbers prove. Without proof it is a point, except between semicolons.
    fn decimal(&self) -> Option<Decimal> {
        let proofs = self.rows.iter().flatten().filter_map(|field| Written::parse(field)?.proves());
        let votes: i64 = proofs.map(|mark| if mark == Decimal::Point { 1 } else { -1 }).sum();
        match votes {
            ..0 if self.delimiter.is_some() => Some(Decimal::Comma),
            0 if self.delimiter == Some(b';') => None,
            _ => Some(Decimal::Point),
        }
    }

    /// A column's cells. Among numbers, whatever else stands is a broken record and has no say.
    fn cells(&self, at: usize) -> Cells {
        let fields = || self.rows.iter().map(|row| row[at].as_str());
        let is_number = |field: &str| plain(field).is_some() || Written::parse(field).is_some();
        let n_numbers = fields().filter(|field| is_number(field)).count();
        let is_numeric = n_numbers * 2 >= fields().filter(|field| !field.is_empty()).count();
        let cell = |field| match plain(field) {
            Some(number) => Cell::Number(number),
            None if is_numeric && !is_number(field) => Cell::Empty,
            None => Cell::Text(field),
        };
        fields().map(cell).collect()
    }
}
