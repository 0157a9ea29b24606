//! Opening a source and choosing its reader.

pub(crate) mod arrow;
mod axis;
mod blocks;
mod csv;
mod documents;
mod feed;
mod fields;
mod footer;
mod int96;
mod json_lines;
mod layout;
mod npy;
mod parquet;
mod records;
mod source;
mod waves;
mod xlsx;
mod xlsx_values;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgAction, Args, ValueEnum};
pub use documents::is_document;
pub use feed::{Feed, Records};
pub(crate) use layout::{blank_rows, is_spacing};
use serde::Deserialize;
pub(crate) use source::Known;
pub use source::{Position, Source};

use crate::limits::Gunzip;
use crate::spelling::quoted;
use crate::{Decimal, Error, Result, Table};

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Text with any separator.
    #[serde(alias = "tsv")]
    Csv,
    /// One JSON object a line.
    #[serde(alias = "ndjson")]
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook.
    Xlsx,
    /// A NumPy array.
    Npy,
    /// One document a line.
    Lines,
}

/// What to tell the readers when they should not work it out. Each field that is not skipped is a
/// flag of the command and a keyword in Python.
#[derive(Clone, Debug, Default, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Reading (normally worked out from the file)", arg = no_header())]
pub struct ReadOptions {
    /// Give cluster -1 to rows that cannot be read, instead of stopping at the first.
    #[arg(long)]
    pub skip_bad_rows: bool,
    /// The kind of file.
    #[arg(long)]
    pub format: Option<Format>,
    /// The encoding of a text file that is not UTF-8, such as windows-1252 or gbk.
    #[arg(long)]
    pub encoding: Option<String>,
    /// The character between fields, or tab.
    #[arg(long, value_parser = delimiter)]
    pub delimiter: Option<char>,
    /// The decimal mark.
    #[arg(long)]
    pub decimal: Option<Decimal>,
    /// How many lines stand above the table.
    #[arg(long, value_name = "LINES")]
    pub skip: Option<u64>,
    /// The sheet of a workbook (default: the one with the most cells).
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The table starts with a row of names.
    #[arg(long, num_args = 0, default_missing_value = "true")]
    #[arg(default_value_if("no_header", "true", "false"))]
    pub header: Option<bool>,
    /// The columns that will be written beside the labels, whose numbers must keep their spelling.
    #[arg(skip)]
    pub keep: crate::Keep,
    /// Whether the kept columns are written with types, which must then be known from the first block on.
    #[serde(skip)]
    #[arg(skip)]
    pub keeps_types: bool,
    /// The most memory that a table may take; see [`Error::is_too_large`].
    #[serde(skip)]
    #[arg(skip)]
    pub max_bytes: Option<usize>,
    /// Ends the read of a whole table early.
    #[serde(skip)]
    #[arg(skip)]
    pub stop: Option<Stop>,
}

fn no_header() -> Arg {
    let flag = Arg::new("no_header").long("no-header").action(ArgAction::SetTrue);
    flag.conflicts_with("header").help("The table starts with a row of values")
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or tab"),
    }
}

/// Asked between blocks and documents; once it says yes, the read fails.
#[derive(Clone)]
pub struct Stop(pub Arc<dyn Fn() -> bool + Send + Sync>);

impl std::fmt::Debug for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Stop")
    }
}

impl ReadOptions {
    fn check_stop(&self) -> Result<()> {
        match &self.stop {
            Some(Stop(is_due)) if is_due() => Err(Error::new("reading was stopped")),
            _ => Ok(()),
        }
    }

    /// Whether to go on with a table that has grown to `bytes`.
    fn check_size(&self, bytes: u64) -> Result<()> {
        self.check_stop()?;
        if self.max_bytes.is_some_and(|max| bytes > max as u64) {
            Err(Error::too_large())
        } else {
            Ok(())
        }
    }
}

impl Table {
    /// Reads a file, a folder of documents, or standard input if `path` is `-`. Text is parsed on the current rayon pool.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (path, name) = (path.as_ref(), name_of(path.as_ref()));
        if path == Path::new("-") {
            return Self::from_reader(&name, std::io::stdin(), options);
        }
        if path.is_dir() {
            return finish(&name, documents::read_folder(path, options));
        }
        let file = open_file(path)?;
        let seekable = path.is_file().then_some((path, &file));
        Ok(finish(&name, read_stream(&name, Box::new(&file), seekable, options))?.read_as(options))
    }

    /// Reads a stream, which is called `name` in messages.
    pub fn from_reader(
        name: &str,
        reader: impl Read + Send,
        options: &ReadOptions,
    ) -> Result<Self> {
        Ok(finish(name, read_stream(name, Box::new(reader), None, options))?.read_as(options))
    }
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

fn open_file(path: &Path) -> Result<File> {
    File::open(path)
        .map_err(|error| Error::new(format!("cannot open it: {error}")).in_file(&name_of(path)))
}

fn no_rows() -> Error {
    Error::new("there are no rows of data; check that the export finished")
}

fn finish(name: &str, table: Result<Table>) -> Result<Table> {
    let table = Table { name: name.to_owned(), ..table.map_err(|error| error.in_file(name))? };
    if table.n_rows() == 0 { Err(no_rows().in_file(name)) } else { Ok(table) }
}

/// The first bytes of a stream, and the whole stream again.
fn peek(mut stream: Stream<'_>) -> Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(4096).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// The format of a stream, its bytes unpacked and as UTF-8 if they are text, and whether they were packed.
fn unwrap<'a>(
    name: &str,
    stream: Stream<'a>,
    options: &ReadOptions,
) -> Result<(Format, Stream<'a>, bool)> {
    let (mut head, mut stream) = peek(stream)?;
    let is_packed = head.starts_with(&[0x1f, 0x8b]);
    if is_packed {
        (head, stream) = peek(Box::new(Gunzip::new(stream)))?;
    }
    let format = options.format.or(binary_format(&head)?);
    if !matches!(format, Some(Format::Parquet | Format::Xlsx | Format::Npy)) {
        (head, stream) = peek(decode(stream, options.encoding.as_deref())?)?;
    }
    let is_prose = || options.delimiter.is_none() && documents::is_prose(name, &head);
    let guess = || match text_format(&head) {
        Format::Csv if is_prose() => Format::Lines,
        format => format,
    };
    Ok((format.unwrap_or_else(guess), stream, is_packed))
}

/// `file` is the same data as `stream`, for formats that need to seek.
fn read_stream(
    name: &str,
    stream: Stream<'_>,
    file: Option<(&Path, &File)>,
    options: &ReadOptions,
) -> Result<Table> {
    let (format, stream, is_packed) = unwrap(name, stream, options)?;
    let (path, file) = file.filter(|_| !is_packed).unzip();
    // `growth` is about how many times their size the bytes take as a table.
    let whole = |stream: Stream<'_>, growth: u64| {
        let mut bytes = Vec::new();
        let limit = options.max_bytes.map_or(u64::MAX, |max| max as u64 / growth + 1);
        stream.take(limit).read_to_end(&mut bytes)?;
        options.check_size(bytes.len() as u64 * growth).map(|()| bytes)
    };
    if let (Format::Csv, Some(file)) = (format, file) {
        // Even numbers of 17 digits take a third of their text.
        options.check_size(file.metadata()?.len() / 3)?;
    }
    match (format, path) {
        (Format::Lines, _) => documents::read_lines(&whole(stream, 2)?, options),
        (Format::Csv, _) => csv::read(stream, options),
        (Format::Jsonl, _) => json_lines::read(stream, options),
        (Format::Npy, _) => npy::read(stream, file, options),
        (Format::Xlsx, _) => guarded("workbook", || xlsx::read(&whole(stream, 4)?, options)),
        (Format::Parquet, Some(path)) => parquet::Reader::open(|| open_file(path))?.read(options),
        (Format::Parquet, None) => {
            let bytes = bytes::Bytes::from(whole(stream, 2)?);
            parquet::Reader::open(|| Ok(bytes.clone()))?.read(options)
        }
    }
}

fn binary_format(head: &[u8]) -> Result<Option<Format>> {
    let unsupported =
        |kind: &str, remedy: &str| Err(Error::new(format!("this is {kind}; {remedy}")));
    match head {
        [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Ok(Some(Format::Parquet)),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Some(Format::Npy)),
        [b'P', b'K', 3, 4, ..] => Ok(Some(Format::Xlsx)),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            unsupported("an old or password-protected workbook", "save it as .xlsx or CSV")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
            unsupported("packed with something other than gzip", "unpack it first")
        }
        _ => Ok(None),
    }
}

fn text_format(head: &[u8]) -> Format {
    let text = String::from_utf8_lossy(head);
    let mut lines = text.lines().map(str::trim_start).filter(|line| !line.is_empty());
    match lines.find(|line| !line.starts_with("//") && !line.starts_with("```")).map(str::as_bytes)
    {
        Some([b'{', ..] | [b'['] | [b'[', b'{' | b'-' | b'0'..=b'9', ..]) => Format::Jsonl,
        _ => Format::Csv,
    }
}

/// The stream as UTF-8. Bytes that claim to be UTF-8 pass unchanged, so that a bad one is found with its line.
fn decode<'a>(stream: Stream<'a>, label: Option<&str>) -> Result<Stream<'a>> {
    let known = |label: &str| {
        let unknown = format!(
            "unknown encoding {}; try windows-1252, gbk, shift_jis or utf-16le",
            quoted(label)
        );
        let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        find(label).or_else(|| find(&label.replace('-', ""))).ok_or_else(|| Error::new(unknown))
    };
    let encoding = label.map(known).transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(Box::new(
        decoder
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .bom_override(true)
            .build(stream),
    ))
}

fn damaged(kind: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this {kind} is cut off or damaged ({cause}); save or copy it again"))
}

/// The libraries behind the binary formats panic on some damaged files.
fn guarded<T>(kind: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(damaged(kind, "its parts contradict each other")))
}
