//! The headers of NumPy and R, whose fields do not line up with the rows below.

use foldhash::HashSet;

use super::ReadOptions;
use super::layout::{Row, is_value, is_word};
use crate::spelling::counted;

/// Gives such a header one field for each column, and returns a note about what was assumed.
pub(super) fn mend(
    rows: &mut Vec<Row>,
    delimiter: u8,
    is_quoted: bool,
    options: &ReadOptions,
) -> Option<String> {
    let may_have_header = options.header != Some(false);
    let note = uncomment(rows, delimiter, may_have_header);
    if !may_have_header || !lacks_first_name(rows, delimiter, is_quoted) {
        return note;
    }
    rows[0].fields.insert(0, String::new());
    Some("the header is one field short, so the first column holds the rows' names".to_owned())
}

/// `savetxt` puts comments above its numbers. The last is the header if it has a word for each column.
fn uncomment(rows: &mut Vec<Row>, delimiter: u8, may_have_header: bool) -> Option<String> {
    let is_comment = |row: &&Row| row.field(0).starts_with("# ") || row.field(0) == "#";
    let mut n_comments = rows.iter().take_while(is_comment).count();
    let data = rows.get(n_comments).filter(|row| !row.fields.iter().any(|field| is_word(field)))?;
    let (width, last) = (data.fields.len(), &mut rows[n_comments.checked_sub(1)?]);
    let lines_up = delimiter != b' ' && last.fields.len() >= width && width > 1;
    let line = last.fields.join(" ");
    let words = line[1..].split([' ', '\t', ',', ';']).filter(|word| !word.is_empty());
    let words: Vec<String> = words.map(str::to_owned).collect();
    if may_have_header && (lines_up || words.len() == width || width == 1) {
        n_comments -= 1;
        if !lines_up && words.len() == width {
            last.fields = words;
        }
    }
    rows.drain(..n_comments);
    (n_comments > 0).then(|| format!("skipped {} above the data", counted(n_comments, "comment")))
}

/// `write.table` starts every row but the header with a name of its own.
fn lacks_first_name(rows: &[Row], delimiter: u8, is_quoted: bool) -> bool {
    let [header, body @ ..] = rows else { return false };
    let [first, second, ..] = body else { return false };
    let (width, mut names) = (header.fields.len() + 1, HashSet::default());
    let values = |row: &Row| row.fields.iter().filter(|field| is_value(field)).count();
    // A title stands above words, and a header above values.
    let heads_data = first.line == header.line + 1
        && (is_quoted || values(header) == 0)
        && values(first) >= values(second).min(1)
        && (values(first) > 0 || is_quoted)
        && (width > 2 || is_quoted);
    // The surplus field of `1,12,50` may be the decimals of 12,50.
    let may_be_cut = |row: &Row| {
        row.fields[1..].windows(2).any(|pair| {
            pair[0].ends_with(|c: char| c.is_ascii_digit())
                && !pair[0].contains('.')
                && pair[1].starts_with(|c: char| c.is_ascii_digit())
        })
    };
    heads_data
        && body.iter().all(|row| row.fields.len() == width && names.insert(row.field(0)))
        && body.iter().any(|row| !row.field(width - 1).is_empty())
        && (delimiter != b',' || is_quoted || !body.iter().all(may_be_cut))
}
