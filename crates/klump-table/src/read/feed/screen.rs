//! Records of one line each, so that a broken line costs only itself.

use super::Feed;
use crate::read::decode::not_text;
use crate::read::fields::Fields;
use crate::read::footer::TOTALS;
use crate::read::json_lines::array_fields;
use crate::read::layout::is_word;
use crate::spelling::number::Written;
use crate::spelling::percent::{PERCENT, may_be_share};
use crate::spelling::{name_key, quoted};
use crate::{BadRows, Cell, Column, Error, Keep, Place, Result, Table};

/// What some lines hold.
pub struct Records {
    /// A row for each record. A broken one is a bad row.
    pub table: Table,
    /// The index of each row's line.
    pub lines: Vec<usize>,
    /// The index of a line from which on everything would be misread, and why. The rows end above it.
    pub fault: Option<(usize, Error)>,
}

enum Line {
    Record,
    /// A record that is to be read as this.
    Mended(String),
    /// A blank line, or the header again.
    Nothing,
    Broken(Error),
    OtherHeader,
}

impl Feed {
    /// Stands for a line that was too long to keep. No line goes on after a line end.
    pub const OVERLONG: &[u8] = "\n…".as_bytes();

    /// Reads lines, which come with their numbers.
    pub fn records<'a>(
        &self,
        lines: impl Iterator<Item = (u64, &'a [u8])>,
        keep: &Keep,
    ) -> Result<Records> {
        let (mut text, mut rows, mut bad) = (Vec::new(), Vec::new(), BadRows::default());
        let (mut first, mut next, mut fault, initials) = (None, u64::MAX, None, self.initials());
        for (index, (number, line)) in lines.enumerate() {
            let end = line.iter().rposition(|byte| !b"\r\n".contains(byte));
            let mut line = &line[..end.map_or(0, |last| last + 1)];
            let mended;
            match self.screen(line, number, &initials) {
                Line::Record => {}
                Line::Mended(text) => {
                    mended = text;
                    line = mended.as_bytes();
                }
                Line::Nothing => continue,
                Line::Broken(error) => {
                    bad.push(rows.len(), || error.at(Place::Line(number)));
                    line = if self.delimiter.is_some() { b"\"\"" } else { b"{}" };
                }
                Line::OtherHeader => {
                    let names = quoted(&self.header.join(", "));
                    let problem = format!(
                        "this header differs from the first ({names}); send the same columns in the same order"
                    );
                    fault = Some((index, Error::new(problem).at(Place::Line(number))));
                    break;
                }
            }
            // Empty lines keep the reader's count of lines right.
            first.get_or_insert(number);
            text.extend((next..number).map(|_| b'\n'));
            text.extend_from_slice(line);
            text.push(b'\n');
            next = number + 1;
            rows.push(index);
        }
        let mut table = self.parse(text, first.unwrap_or(1).saturating_sub(1), true, keep)?;
        if table.n_rows() != rows.len() {
            return Err(Error::new("each record of a stream must be one line"));
        }
        bad.unite(&table.bad);
        table.bad = bad;
        self.reject_ambiguous(&mut table);
        Ok(Records { table, lines: rows, fault })
    }

    /// The bytes with which a line may start if it is blank, a header or a total.
    fn initials(&self) -> [bool; 256] {
        let mut initials = std::array::from_fn(|byte| !(byte as u8).is_ascii_graphic());
        let words = self.header.iter().map(String::as_str).chain(TOTALS).chain(["\"", "#"]);
        for byte in words.filter_map(|word| word.bytes().next()).chain(self.delimiter) {
            initials[usize::from(byte.to_ascii_lowercase())] = true;
            initials[usize::from(byte.to_ascii_uppercase())] = true;
        }
        initials
    }

    fn screen(&self, line: &[u8], number: u64, initials: &[bool; 256]) -> Line {
        let Ok(text) = simdutf8::basic::from_utf8(line) else { return Line::Broken(not_text()) };
        let may_be_other = number == 1 || line.first().is_none_or(|&byte| initials[byte as usize]);
        if line == Self::OVERLONG {
            return Line::Broken(Error::new("this line is longer than any record"));
        } else if may_be_other && text.trim().is_empty() {
            return Line::Nothing;
        }
        let Some(delimiter) = self.delimiter else {
            let may_be_header =
                self.header.last().is_some_and(|name| number == 1 || text.contains(name));
            let fields = may_be_header.then(|| array_fields(text)).flatten();
            return fields.map_or(Line::Record, |fields| self.compare_to_header(&fields, number));
        };
        if has_open_quote(text, delimiter) {
            if delimiter == b'\t' {
                return Line::Mended(with_stray_quotes_as_text(text));
            }
            let problem = "a quote is not closed; in a stream, each record must be one line";
            return Line::Broken(Error::new(problem));
        }
        let first = || Fields::new(text, delimiter).text().unwrap_or_default();
        let is_name = |field: &str| {
            let field = field.trim().trim_start_matches("# ");
            field.is_empty() || self.header.iter().any(|name| name.eq_ignore_ascii_case(field))
        };
        if may_be_other && self.refuses_totals && is_total(&first()) {
            return Line::Broken(Error::new("this row is a total"));
        } else if !may_be_other || number > 1 && !is_name(&first()) {
            return Line::Record;
        }
        self.compare_to_header(&split(text, delimiter).unwrap_or_default(), number)
    }

    fn compare_to_header(&self, fields: &[String], number: u64) -> Line {
        let keys = |names: &[String]| -> Vec<String> {
            let keys = names.iter().map(|name| name_key(name.trim_start_matches("# ")));
            keys.filter(|key| !key.is_empty()).collect()
        };
        let (found, header) = (keys(fields), keys(&self.header));
        if fields.iter().all(String::is_empty) || !found.is_empty() && found == header {
            return Line::Nothing;
        }
        let n_names = found.iter().filter(|key| header.contains(key) && is_word(key)).count();
        // At the top of a further source, words alone above numbers can only be names.
        let is_top = number == 1
            && !header.is_empty()
            && fields.len() >= header.len().min(2)
            && fields.iter().all(|field| is_word(field))
            && self.columns.iter().any(|column| column.is_numeric);
        if is_top || 2 * n_names > found.len().max(2) { Line::OtherHeader } else { Line::Record }
    }

    /// Makes bad rows of numbers that can be read in two ways, between which the first lines did not decide.
    fn reject_ambiguous(&self, table: &mut Table) {
        let mut all = BadRows::default();
        for (column, known) in table.columns.iter().zip(&self.columns) {
            let wants_sign = known.unit == PERCENT && known.bare.is_none();
            let ambiguity = |cell: Cell| match cell {
                Cell::Number(number) if wants_sign && may_be_share(number) => {
                    Some("may be a share or a percentage; write it with %, like the first rows")
                }
                Cell::Text(text)
                    if self.decimal.is_none() && Written::parse(text)?.is_ambiguous() =>
                {
                    Some(
                        "may have a decimal mark or a thousands separator; say which with --decimal point or --decimal comma",
                    )
                }
                _ => None,
            };
            let may_be_ambiguous =
                |_: &&Column| known.is_numeric && (wants_sign || self.decimal.is_none());
            let Some(cells) = Some(column).filter(may_be_ambiguous).and_then(Column::cells) else {
                continue;
            };
            let mut bad = BadRows::default();
            for (row, cell) in cells.iter().enumerate() {
                let Some(problem) = ambiguity(cell) else { continue };
                let problem = || format!("{} {problem}", quoted(&cell.text()));
                bad.push(row, || table.cell_error(row, &column.name, problem()));
            }
            all.unite(&bad);
        }
        table.bad.unite(&all);
    }
}

pub(super) fn has_open_quote(line: &str, delimiter: u8) -> bool {
    match (line.contains('"'), delimiter) {
        (false, _) => false,
        // Between tabs, what a quote means may depend on the lines below it, which may not have come.
        (true, b'\t') => has_open_quote(&line.replace('\t', "\x1f"), 0x1f),
        (true, _) => {
            let mut fields = Fields::new(line, delimiter);
            while fields.text().is_ok() {
                if !fields.advance() {
                    return false;
                }
            }
            true
        }
    }
}

/// TSV is often written without any quoting, and then a field may start with a quote.
pub(super) fn with_stray_quotes_as_text(line: &str) -> String {
    let mend = |field: &str| match has_open_quote(field, b'\t') {
        true => format!("\"{}\"", field.replace('"', "\"\"")),
        false => field.to_owned(),
    };
    line.split('\t').map(mend).collect::<Vec<_>>().join("\t")
}

fn split(line: &str, delimiter: u8) -> Result<Vec<String>> {
    let (mut fields, mut all) = (Fields::new(line, delimiter), Vec::new());
    loop {
        all.push(fields.text()?.trim().to_owned());
        if !fields.advance() {
            return Ok(all);
        }
    }
}

pub(super) fn is_total(text: &str) -> bool {
    TOTALS.iter().any(|total| total.eq_ignore_ascii_case(text.trim().trim_end_matches(':')))
}
