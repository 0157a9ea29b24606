//! Finds the table in a grid that people have decorated: a title above it, units below the header, blank rows.

use klump::for_caller;

use super::ReadOptions;
use super::axis::is_axis;
use crate::spelling::number::{Written, is_infinite, plain};
use crate::spelling::{date, means_no_number, quoted};
use crate::{Table, Tally};

/// How many rows are looked at to find the header.
pub(super) const PREVIEW_ROWS: usize = 200;
/// How many rows that are not blank may stand above the header.
const MAX_PREAMBLE_ROWS: usize = 30;

/// One of a source's first rows that is not blank.
pub(super) struct Row {
    pub line: u64,
    pub fields: Vec<String>,
}

impl Row {
    fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The fields up to the last filled one.
    fn extent(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }
}

pub(super) struct Layout {
    /// One for each column; empty if there is no header.
    pub names: Vec<String>,
    /// The index of the first row of data.
    pub first_row: usize,
    pub notes: Vec<String>,
}

/// Numbers and dates cannot be names, so the columns that hold them show where the header is.
pub(super) fn is_value(field: &str) -> bool {
    plain(field).is_some()
        || Written::parse(field).is_some_and(|number| {
            !number.unit.starts_with(char::is_alphabetic) || field.contains(' ')
        })
        || date::is_date(field)
        || is_infinite(field)
}

pub(super) fn is_word(field: &str) -> bool {
    !field.is_empty() && !is_value(field) && !means_no_number(field)
}

impl Layout {
    pub fn find(rows: &[Row], options: &ReadOptions) -> Self {
        let value_columns = value_columns(rows);
        // A date is a name too, above a column that holds none.
        let is_name = |row: &Row, column: usize| {
            let is_date = |row: &Row| date::is_date(row.field(column));
            is_word(row.field(column))
                || (plain(row.field(column)).is_none()
                    && is_date(row)
                    && !body(rows).iter().any(is_date))
        };
        let words =
            |row: &Row| value_columns.iter().filter(|&&column| is_name(row, column)).count();
        let values = |row: &Row| {
            let holds_value =
                |&&column: &&usize| is_value(row.field(column)) && !is_name(row, column);
            value_columns.iter().filter(holds_value).count()
        };
        let has_names = |at: usize| {
            let (words, values) = (words(&rows[at]), values(&rows[at]));
            words > values || (words > 0 && words == values && at == 0) || value_columns.is_empty()
        };

        // The header is the last row that could be one and has only decoration above it.
        let is_decoration = |above: usize, header: usize| {
            let (row, gap) = (&rows[above], rows[header].line > rows[header - 1].line + 1);
            if value_columns.is_empty() {
                let narrow =
                    row.filled() * 2 <= rows[header].filled() && (above > 0 || row.filled() == 1);
                row.filled() < rows[header].filled()
                    && (gap || narrow || row.fields.len() < rows[header].fields.len())
            } else {
                let is_data = values(row) == value_columns.len()
                    && row.fields.len() == rows[header].fields.len();
                !is_data
                    && (row.filled() < rows[header].filled()
                        || (gap && row.filled() == rows[header].filled()))
            }
        };
        let last_start = if options.skip.is_some() { 0 } else { MAX_PREAMBLE_ROWS };
        let header = (0..rows.len().min(last_start + 1)).rev().find(|&at| {
            // A wide remark below a short table has no values under it.
            let heads_data =
                || value_columns.is_empty() || rows[at + 1..].iter().any(|row| values(row) > 0);
            (0..at).all(|above| is_decoration(above, at))
                && (has_names(at) || is_axis(rows, at, &value_columns))
                && heads_data()
        });
        let (start, has_header) = match options.header {
            Some(true) => (header.unwrap_or(0), !rows.is_empty()),
            Some(false) => (0, false),
            None => (header.unwrap_or(0), header.is_some()),
        };

        let mut notes = Vec::new();
        if start > 0 {
            let (line, first) =
                (rows[start].line, rows[0].fields.iter().find(|field| !field.is_empty()));
            let first = quoted(first.map_or("", String::as_str));
            notes.push(format!(
                "the header is on line {line}; what stands above it ({first}) is skipped"
            ));
        }
        if has_header && options.header.is_none() && !has_names(start) {
            notes.push(format!(
                "the numbers on line {} are unlike those below, so they are the header ({} says that they are values)",
                rows[start].line, for_caller("`header=False`")
            ));
        }
        if !has_header && options.header.is_none() && !rows.is_empty() {
            notes.push(
                for_caller("the first row holds values, so there is no header (`header=True` says that there is)"),
            );
        }
        let mut first_row = start + usize::from(has_header);
        if has_header
            && rows
                .get(first_row)
                .is_some_and(|row| values(row) == 0 && is_units(row, &value_columns, body(rows)))
        {
            notes.push(format!(
                "line {} holds units, not values, and is skipped",
                rows[first_row].line
            ));
            first_row += 1;
        }

        // A separator at the end of every line makes no column.
        let mut names = rows.get(start).map_or(Vec::new(), |row| row.fields.clone());
        names.truncate(rows[start..].iter().map(Row::extent).max().unwrap_or(0));
        if !has_header {
            names.iter_mut().for_each(String::clear);
        } else if let Some(name) =
            names.first_mut().filter(|name| name.starts_with("# ") && name.len() > 2)
        {
            // NumPy writes its header as a comment, while "# of orders" is a name.
            if !name[2..].contains(' ') {
                name.drain(..2);
            }
        }
        Self { names, first_row, notes }
    }
}

/// The later rows, which lie below any title.
fn body(rows: &[Row]) -> &[Row] {
    &rows[rows.len() / 2..]
}

/// The columns whose later rows hold mostly numbers or dates.
fn value_columns(rows: &[Row]) -> Vec<usize> {
    let body = body(rows);
    let count =
        |column, test: fn(&str) -> bool| body.iter().filter(|row| test(row.field(column))).count();
    let width = body.iter().map(Row::extent).max().unwrap_or(0);
    (0..width).filter(|&column| count(column, is_value) > count(column, is_word)).collect()
}

/// Whether a row has nothing but short units under numeric columns, as in `,kg,(cm)`.
fn is_units(row: &Row, value_columns: &[usize], body: &[Row]) -> bool {
    let units =
        value_columns.iter().map(|&column| row.field(column)).filter(|field| is_word(field));
    let n_units = units.filter(|unit| looks_like_unit(unit)).count();
    // Dashes alone may be a record with nothing known, unless it lacks a label that the others have.
    let lacks_label = |column: usize| {
        row.field(column).is_empty()
            && !value_columns.contains(&column)
            && body.iter().all(|other| !other.field(column).is_empty())
    };
    // In a table of one column, a word is a bad cell.
    (n_units > 0 || (0..row.fields.len()).any(lacks_label))
        && n_units == row.filled() - row.fields.iter().filter(|f| *f == "-").count()
        && row.fields.len() > 1
}

/// Whether text is a known unit, or is written as units are: `(cm)`, `m/s`, `°C`, `per month`.
fn looks_like_unit(text: &str) -> bool {
    const UNITS: &str = "mm cm m km um nm in inch inches ft mi miles meters metres mg g kg t lb lbs oz grams \
        ml l ns us ms s sec seconds min minutes h hr hrs hours d days weeks months y yr yrs years \
        c f k pa hpa kpa mpa bar psi mmhg v mv a ma w kw mw kwh j kj kcal n hz khz mhz db rpm bpm mph kph \
        mol mmol ppm ppb deg degc degrees rad m2 m3 sqft ha kb mb gb px usd eur gbp chf jpy cny \
        count pcs units percent pct points 元 万元 岁 次 天 年 个 米 厘米 千克 公斤";
    let text = text.to_lowercase();
    let has_sign = text.starts_with(['(', '['])
        || text.contains(['/', '%', '°', '$', '€', '£', '¥', 'µ', 'μ', '²', '³', '^']);
    let is_known = |word: &str| word == "per" || UNITS.split(' ').any(|unit| unit == word);
    // A spreadsheet's errors, such as #DIV/0!, are bad cells.
    text.chars().count() <= 12
        && !text.starts_with('#')
        && (has_sign || text.split(' ').any(is_known))
}

/// The rows of empty cells.
pub(crate) fn blank_rows(table: &Table) -> Vec<usize> {
    let Some(first) = table.columns.first().and_then(|column| column.cells()) else {
        return Vec::new();
    };
    let unnumbered = (0..first.len()).filter(|&row| first.numbers()[row].is_nan());
    unnumbered.filter(|&row| table.is_blank(row)).collect()
}

/// Blank rows between rows of data are a spreadsheet's spacing if some column is filled in every
/// other row. Where every column has gaps, a blank row may be a record with nothing known, and it
/// stays so that the labels line up.
pub(crate) fn is_spacing(filled_by_column: Vec<usize>, n_other_rows: usize) -> bool {
    filled_by_column.len() > 1 && filled_by_column.contains(&n_other_rows)
}

/// Removes the blank rows between rows of data, if they are spacing.
pub(super) fn drop_spacers(table: &mut Table) {
    let blank = blank_rows(table);
    let columns = table.columns.iter().filter_map(|column| column.cells());
    let filled = columns.map(|cells| cells.n_numbers() + cells.n_texts());
    let n_others = table.n_rows() - blank.len() - table.bad.rows.len();
    if !blank.is_empty() && is_spacing(filled.collect(), n_others) {
        drop_blank(table, &blank);
    }
}

pub(super) fn drop_blank(table: &mut Table, rows: &[usize]) {
    if !rows.is_empty() {
        table.spacing.blank_rows = Tally::of(rows.len(), || Some(table.place(rows[0])));
        let kept = (0..table.n_rows()).filter(|row| rows.binary_search(row).is_err());
        *table = table.select(&kept.collect::<Vec<_>>());
    }
}
