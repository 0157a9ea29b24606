//! Opening a source and choosing its reader.

mod array;
pub(crate) mod arrow;
mod axis;
mod blocks;
mod csv;
mod data_set;
mod decode;
mod documents;
mod feed;
mod fields;
mod file;
mod footer;
mod headers;
mod int96;
mod ipc;
mod json_lines;
mod json_syntax;
mod layout;
pub(crate) mod ml_vectors;
mod pandas;
mod parquet;
mod partitions;
mod records;
mod source;
mod union;
mod waves;
mod xlsx;
mod xlsx_gaps;
mod xlsx_values;

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgAction, Args, ValueEnum};
use data_set::Contents;
pub use data_set::{DataSet, is_table};
use decode::decode;
pub use documents::is_document;
pub use feed::{Feed, Records};
pub(crate) use layout::{blank_rows, is_spacing};
use serde::Deserialize;
pub(crate) use source::Known;
pub use source::{Position, Source};

use crate::packing::Unpacker;
use crate::{Decimal, Error, Packing, Result, Table};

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
    /// Arrow IPC, as a file (Feather) or a stream.
    #[serde(alias = "feather")]
    #[value(alias = "feather")]
    Arrow,
    /// An Excel workbook.
    Xlsx,
    /// A NumPy array.
    Npy,
    /// Vectors of float32, each after its length.
    Fvecs,
    /// Vectors of float32, after their number and length.
    Fbin,
    /// One document a line.
    Lines,
}

impl Format {
    /// Whether it is one of the two that have no signature, and may start like any other.
    fn is_bare(self) -> bool {
        matches!(self, Self::Fvecs | Self::Fbin)
    }

    /// The one of those that a path ends in.
    fn bare_of(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok().filter(|format| format.is_bare())
    }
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

impl DataSet {
    /// All rows. Text is parsed on the current rayon pool.
    pub fn read(&self, options: &ReadOptions) -> Result<Table> {
        match &self.contents {
            Contents::File(path) => Table::read_file(path, options),
            Contents::Documents(root) => finish(&self.name, documents::read_folder(root, options)),
            Contents::Parts(..) => Source::read_whole(self, options),
        }
    }
}

impl Table {
    /// Reads a file, a folder, a pattern, or standard input if `path` is `-`; see [`DataSet`].
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        DataSet::find(&[path], options.format)?.read(options)
    }

    fn read_file(path: &Path, options: &ReadOptions) -> Result<Self> {
        let name = name_of(path);
        if path == Path::new("-") {
            return Self::from_reader(&name, std::io::stdin(), options);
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
    Error::no_rows()
}

fn finish(name: &str, table: Result<Table>) -> Result<Table> {
    let table = Table { name: name.to_owned(), ..table.map_err(|error| error.in_file(name))? };
    if table.n_rows() == 0 { Err(no_rows().in_file(name)) } else { Ok(table) }
}

/// The bytes from which a format is told.
const HEAD_BYTES: usize = 4096;

/// The first bytes of a stream, and the whole stream again. It waits for no more than `wanted`.
fn peek(mut stream: Stream<'_>, wanted: usize) -> Result<(Vec<u8>, Stream<'_>)> {
    let (mut head, mut len) = (vec![0; HEAD_BYTES], 0);
    while len < wanted {
        match stream.read(&mut head[len..]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) => break,
            more => len += more?,
        }
    }
    head.truncate(len);
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// The format of a stream, its bytes unpacked and as UTF-8 if they are text, and whether they were packed.
fn unwrap<'a>(
    name: &str,
    stream: Stream<'a>,
    options: &ReadOptions,
) -> Result<(Format, Stream<'a>, bool)> {
    unwrap_after(HEAD_BYTES, name, stream, options)
}

/// The same, once `wanted` bytes have come.
fn unwrap_after<'a>(
    wanted: usize,
    name: &str,
    stream: Stream<'a>,
    options: &ReadOptions,
) -> Result<(Format, Stream<'a>, bool)> {
    let (mut head, mut stream) = peek(stream, wanted)?;
    let packing = Packing::of(&head).filter(|_| Format::bare_of(Path::new(name)).is_none());
    let is_packed = packing.is_some();
    if let Some(packing) = packing {
        (head, stream) = peek(Box::new(Unpacker::new(packing, stream)?), wanted)?;
    }
    let named = options.format.or_else(|| Format::bare_of(&Packing::split(Path::new(name)).1));
    if let Some(format) = named.filter(|format| format.is_bare()) {
        return Ok((format, stream, is_packed));
    }
    let format = options.format.or(binary_format(&head)?);
    if !matches!(format, Some(Format::Parquet | Format::Arrow | Format::Xlsx | Format::Npy)) {
        (head, stream) = peek(decode(stream, options.encoding.as_deref())?, wanted)?;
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
    let whole = |stream, growth| read_whole(stream, growth, options);
    if let (Format::Csv, Some(file)) = (format, file) {
        // Even numbers of 17 digits take a third of their text.
        options.check_size(file.metadata()?.len() / 3)?;
    }
    match (format, path) {
        (Format::Lines, _) => documents::read_lines(&whole(stream, 2)?, options),
        (Format::Csv, _) => csv::read(stream, options),
        (Format::Jsonl, _) => json_lines::read(stream, options),
        (Format::Npy | Format::Fvecs | Format::Fbin, _) => {
            array::read(format, stream, file, options)
        }
        (Format::Arrow, _) => {
            let file = file.map(|file| file.metadata().map(|known| (file, known.len())));
            ipc::read(ipc::open(stream, file.transpose()?, options, None)?, options)
        }
        (Format::Xlsx, _) => guarded("workbook", || xlsx::read(&whole(stream, 4)?, options)),
        (Format::Parquet, Some(path)) => parquet::Reader::open(|| open_file(path))?.read(options),
        (Format::Parquet, None) => {
            let bytes = bytes::Bytes::from(whole(stream, 2)?);
            parquet::Reader::open(|| Ok(bytes.clone()))?.read(options)
        }
    }
}

/// `growth` is about how many times their size the bytes take as a table.
fn read_whole(stream: Stream<'_>, growth: u64, options: &ReadOptions) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = options.max_bytes.map_or(u64::MAX, |max| max as u64 / growth + 1);
    stream.take(limit).read_to_end(&mut bytes)?;
    options.check_size(bytes.len() as u64 * growth).map(|()| bytes)
}

fn binary_format(head: &[u8]) -> Result<Option<Format>> {
    let unsupported =
        |kind: &str, remedy: &str| Err(Error::new(format!("this is {kind}; {remedy}")));
    let export = |kind: &str| unsupported(kind, "save the table as Parquet or CSV");
    // The name of the first file in a zip archive.
    let first_entry = || {
        let len = u16::from_le_bytes(*head.get(26..)?.first_chunk()?);
        head.get(30..30 + usize::from(len))
    };
    let starts = |magic: &[u8]| head.starts_with(magic);
    match head {
        _ if starts(ipc::FILE_MAGIC) || starts(ipc::STREAM_MAGIC) => Ok(Some(Format::Arrow)),
        [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Ok(Some(Format::Parquet)),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Some(Format::Npy)),
        [b'P', b'K', 3, 4, ..] => match first_entry().unwrap_or_default() {
            [.., b'.', b'n', b'p', b'y'] => {
                unsupported("a NumPy .npz archive", "save the one array with numpy.save, as .npy")
            }
            b"mimetype" => unsupported("an OpenDocument file", "save it as .xlsx or CSV"),
            _ => Ok(Some(Format::Xlsx)),
        },
        // The length of a JSON header, and its start.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => unsupported(
            "a safetensors file, such as a saved model",
            "to cluster one of its tensors, save that as .npy",
        ),
        _ if starts(b"FEA1\0") => unsupported("Feather version 1", "save it as version 2"),
        _ if starts(b"Obj\x01") => export("an Avro file"),
        _ if starts(b"\x89HDF") => export("an HDF5 file"),
        _ if starts(b"SQLite format 3\0") => export("a SQLite database"),
        [0x80, 2..=5, ..] => export("a Python pickle"),
        [b'O', b'R', b'C', fourth, ..] if !fourth.is_ascii_graphic() && head.contains(&0) => {
            export("an ORC file")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            unsupported("an old or password-protected workbook (.xls)", "save it as .xlsx or CSV")
        }
        [0x04, 0x22, 0x4d, 0x18, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
            unsupported("packed with something other than gzip or zstd", "unpack it first")
        }
        _ => Ok(None),
    }
}

fn text_format(head: &[u8]) -> Format {
    let text = String::from_utf8_lossy(head);
    let mut lines = text.lines().map(str::trim_start).filter(|line| !line.is_empty());
    let first = lines.find(|line| !line.starts_with("//") && !line.starts_with("```"));
    if first.is_some_and(json_syntax::starts_json) { Format::Jsonl } else { Format::Csv }
}

fn damaged(kind: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this {kind} is cut off or damaged ({cause}); save or copy it again"))
}

/// The libraries behind the binary formats panic on some damaged files.
fn guarded<T>(kind: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(damaged(kind, "its parts contradict each other")))
}
