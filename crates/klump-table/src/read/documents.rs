//! Plain documents: a file with one a line, or a folder with one a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use klump::for_caller;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::blocks::as_text;
use super::{ReadOptions, decode};
use crate::limits::MAX_LINE_BYTES;
use crate::spelling::{counted, printable};
use crate::{Cell, Cells, Column, Error, Packing, Place, Result, Role, Table};

/// A file without an extension is a document too.
const EXTENSIONS: [&str; 9] = ["txt", "text", "md", "markdown", "rst", "html", "htm", "xml", "eml"];

impl Table {
    /// A table of documents, in a column called `text`.
    pub fn from_documents(name: impl Into<String>, documents: Cells) -> Result<Self> {
        Self::new(name, vec![declared("text", Role::Text, documents)])
    }

    /// The documents, if the table was made of plain ones rather than of columns.
    pub fn documents(&self) -> Option<&Column> {
        self.columns.iter().find(|column| column.declared == Some(Role::Text))
    }
}

fn declared(name: &str, role: Role, cells: Cells) -> Column {
    Column { declared: Some(role), ..Column::new(name, cells) }
}

/// Whether a file of this name is read when its folder is.
pub fn is_document(path: &Path) -> bool {
    let is_known =
        |found: &std::ffi::OsStr| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known));
    path.extension().is_none_or(is_known)
}

/// Whether the start of a file called `name` is sentences. A `.txt` file may hold a table too.
pub(super) fn is_prose(name: &str, head: &[u8]) -> bool {
    let name = Packing::split(name.as_ref()).1.to_string_lossy().to_ascii_lowercase();
    if ![".txt", ".text"].iter().any(|end| name.ends_with(end)) {
        return false;
    }
    let text = String::from_utf8_lossy(head);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // In a sentence, a space follows a comma or semicolon.
    let separates = |mark: &str| {
        let has_fields = |line: &&&str| {
            line.split(mark)
                .skip(1)
                .any(|rest| matches!(mark, "\t" | "|") || !rest.starts_with(' '))
        };
        5 * lines.iter().filter(has_fields).count() >= 4 * lines.len()
    };
    let count = |test: fn(char) -> bool| text.chars().filter(|&c| test(c)).count();
    count(|c| c.is_alphabetic() || !c.is_ascii()) > count(|c| c.is_ascii_digit())
        && !["\t", "|", ",", ";"].into_iter().any(separates)
}

/// A blank line is an empty document, so that labels line up with lines.
pub(super) fn read_lines(bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let skipped = options.skip.unwrap_or(0).saturating_add(u64::from(options.header == Some(true)));
    let mut documents = Cells::default();
    let lines = as_text(bytes)?
        .lines()
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'));
    for (number, line) in (1..).zip(lines).filter(|&(number, _)| number > skipped) {
        if line.len() > MAX_LINE_BYTES {
            return Err(too_long("line").at(Place::Line(number)));
        }
        documents.push(Cell::Text(line));
    }
    let mut table = Table { place: Place::Line, ..Table::from_documents("", documents)? };
    table.lines.note(0, skipped.saturating_add(1));
    if options.format.is_none() {
        table
            .notes
            .push(for_caller("each line is one document; if this is a table, say `format='csv'`"));
    }
    Ok(table)
}

/// Every document in `root` and below, in the order of their paths.
pub(super) fn read_folder(root: &Path, options: &ReadOptions) -> Result<Table> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut paths, mut n_others) = (Vec::new(), 0);
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry.map_err(|error| Error::new(printable(&error.to_string())))?.into_path();
        if path.is_file() && is_document(&path) {
            paths.push(path);
        } else {
            n_others += usize::from(!path.is_dir());
        }
    }
    let kinds = format!(".{} or no extension", EXTENSIONS.join(", ."));
    if paths.is_empty() {
        return Err(Error::new(format!(
            "this folder has no text files ({kinds}), and none named like a table; {}",
            for_caller("if its files are parts of one, name their `format`")
        )));
    }
    let read = |path: &std::path::PathBuf| {
        read_document(path, options).map_err(|error| error.in_file(&path.display().to_string()))
    };
    let texts: Vec<Result<String>> = paths.par_iter().map(read).collect();

    let [mut files, mut folders, mut documents] = std::array::from_fn(|_| Cells::default());
    for (path, text) in paths.iter().zip(texts) {
        let name = path.strip_prefix(root).unwrap_or(path);
        files.push(Cell::Text(&name.to_string_lossy()));
        folders.push(Cell::Text(&name.parent().unwrap_or(name).to_string_lossy()));
        documents.push(Cell::Text(&text?));
    }
    let mut columns =
        vec![declared("file", Role::Id, files), declared("text", Role::Text, documents)];
    if folders.iter().any(|cell| matches!(cell, Cell::Text(_))) {
        columns.insert(1, declared("folder", Role::Ignored, folders));
    }
    let mut table = Table::new("", columns)?;
    if n_others > 0 {
        table
            .notes
            .push(format!("skipped {}; documents have {kinds}", counted(n_others, "other file")));
    }
    Ok(table)
}

fn read_document(path: &Path, options: &ReadOptions) -> Result<String> {
    options.check_stop()?;
    let file = File::open(path).map_err(|error| Error::new(format!("cannot open it: {error}")))?;
    let mut bytes = Vec::new();
    decode(Box::new(file), options.encoding.as_deref())?
        .take(MAX_LINE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_LINE_BYTES {
        return Err(too_long("file"));
    }
    Ok(as_text(&bytes)?.to_owned())
}

fn too_long(what: &str) -> Error {
    let limit = MAX_LINE_BYTES >> 20;
    Error::new(format!(
        "this {what} is longer than {limit} MiB, the limit for one document; cut it into parts"
    ))
}
