//! Which files an input is made of: one, the parts of one table, or a folder of documents.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::documents::is_document;
use super::{Format, name_of};
use crate::spelling::{counted, printable};
use crate::{Error, Packing, Result};

/// Those that cannot be read are here too, so that they are refused by name.
const EXTENSIONS: [&str; 19] = [
    "csv", "tsv", "tab", "jsonl", "ndjson", "json", "parquet", "parq", "pq", "feather", "arrow",
    "arrows", "ipc", "xlsx", "npy", "fvecs", "fbin", "orc", "avro",
];
/// As a shell matches.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The files of one input.
#[derive(Clone, Debug)]
pub struct DataSet {
    pub(super) name: String,
    pub(super) contents: Contents,
}

#[derive(Clone, Debug)]
pub(super) enum Contents {
    /// A file, a pipe, or `-`.
    File(PathBuf),
    Documents(PathBuf),
    /// The files in the order of their rows, and the number of others that lie among them.
    Parts(Vec<PathBuf>, usize),
}

impl DataSet {
    /// Each of `paths` is a file, a folder or a pattern such as `sales/*.csv`; `-` is standard input.
    /// With a `format`, files named like documents are parts too.
    pub fn find(paths: &[impl AsRef<Path>], format: Option<Format>) -> Result<Self> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let name = match paths[..] {
            [] => return Err(Error::new("there is no file to read; name one")),
            [only] => name_of(only),
            [first, ..] => format!("{} and {}", name_of(first), counted(paths.len() - 1, "other")),
        };
        let contents = contents(&paths, format).map_err(|error| error.in_file(&name))?;
        Ok(Self { name, contents })
    }

    /// Whether it is a folder with a document in each file.
    pub fn is_documents(&self) -> bool {
        matches!(self.contents, Contents::Documents(_))
    }

    /// The files that hold the table, unless it is a folder of documents.
    pub fn files(&self) -> &[PathBuf] {
        match &self.contents {
            Contents::File(path) => std::slice::from_ref(path),
            Contents::Documents(_) => &[],
            Contents::Parts(files, _) => files,
        }
    }

    /// Whether a new `file`, given by its canonical path, would lie among the parts of `input`.
    pub fn would_gain(input: &Path, file: &Path) -> bool {
        let (root, pattern) = split_pattern(input);
        let Ok(root) = Path::new(".").join(root).canonicalize() else { return false };
        let is_marked = |folder: &&Path| folder.join("_SUCCESS").exists();
        let root = if root.is_file() { root.parent().filter(is_marked) } else { Some(&*root) };
        let Some(below) = root.and_then(|root| file.strip_prefix(root).ok()) else { return false };
        let matches = |pattern: Pattern| {
            let mut paths = below.ancestors().filter(|path| *path != Path::new(""));
            paths.any(|path| pattern.matches_path_with(path, MATCHING))
        };
        !below.iter().any(is_hidden) && pattern.is_none_or(matches)
    }
}

/// Whether a file's name says that it holds a table.
pub fn is_table(path: &Path) -> bool {
    let is_known = |found: &OsStr| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known));
    Packing::split(path).1.extension().is_some_and(is_known)
}

/// Hive and Athena give their Parquet files no extension.
fn is_bare_parquet(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.extension().is_none()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"PAR1"
}

/// What writers keep beside the parts, such as `_SUCCESS`, `_temporary` and `.part-0.crc`.
fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b".") || name.starts_with(b"~$") || name.ends_with(b".crc"),
    }
}

fn is_pattern(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '['])) && !path.exists()
}

/// The folder above the first wildcard, and the pattern below it.
fn split_pattern(path: &Path) -> (&Path, Option<Pattern>) {
    let root = path.ancestors().find(|above| !is_pattern(above)).unwrap_or(path);
    let below = path.strip_prefix(root).ok().and_then(Path::to_str).filter(|_| root != path);
    (root, below.and_then(|below| Pattern::new(below).ok()))
}

/// By bytes, as pyarrow does, so that labels line up with the rows that it reads.
fn sort(paths: &mut [PathBuf]) {
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
}

fn matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    let invalid = |error| Error::new(format!("no file has this name, and as a pattern: {error}"));
    let found = glob::glob_with(&pattern.to_string_lossy(), MATCHING).map_err(invalid)?;
    let mut found: Vec<PathBuf> = found.collect::<Result<_, _>>().map_err(Error::new)?;
    let depth = split_pattern(pattern).0.iter().filter(|name| *name != ".").count();
    found.retain(|path| !path.iter().filter(|name| *name != ".").skip(depth).any(is_hidden));
    if found.is_empty() {
        return Err(Error::new("no file matches this pattern").in_file(&name_of(pattern)));
    }
    sort(&mut found);
    Ok(found)
}

fn contents(paths: &[&Path], format: Option<Format>) -> Result<Contents> {
    if let [only] = *paths
        && !is_pattern(only)
    {
        let is_folder = only.is_dir() && only != Path::new("-");
        return Ok(match is_folder.then(|| parts_in(only, format)).transpose()? {
            None => Contents::File(only.to_owned()),
            Some((parts, _)) if parts.is_empty() => Contents::Documents(only.to_owned()),
            Some((parts, n_others)) => Contents::Parts(parts, n_others),
        });
    }
    let (mut files, mut n_others, mut seen) = (Vec::new(), 0, HashSet::default());
    for &given in paths {
        let is_matched = is_pattern(given);
        for path in if is_matched { matches(given)? } else { vec![given.to_owned()] } {
            let refuse = |problem: &str| Err(Error::new(problem).in_file(&name_of(&path)));
            check_unversioned_above(&path)?;
            // A shell has expanded `folder/*`.
            if path.file_name().is_some_and(is_hidden) && !is_table(&path) {
                continue;
            }
            let found = if path.is_dir() {
                let (parts, others) = parts_in(&path, format)?;
                if parts.is_empty() && others > 0 {
                    return refuse("this folder holds no table; name a folder of documents alone");
                }
                n_others += others;
                parts
            } else if path.is_file() {
                vec![path.clone()]
            } else if path.exists() || path == Path::new("-") {
                return refuse("only files can be read as parts of one table; save it as one");
            } else {
                return refuse("there is no such file or folder");
            };
            for file in found {
                match seen.insert(file.canonicalize()?) {
                    true => files.push(file),
                    // `**` matches a folder and also what it holds.
                    false if is_matched => {}
                    false => return refuse("its rows would count twice; name each file once"),
                }
            }
        }
    }
    Ok(Contents::Parts(files, n_others))
}

/// Such tables keep the files of deleted and older rows, which only their log tells from the others.
fn check_unversioned(folder: &Path) -> Result<()> {
    let is_iceberg = || {
        let mut entries = folder.join("metadata").read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().as_encoded_bytes().ends_with(b".metadata.json"))
    };
    let kind = match () {
        _ if folder.join("_delta_log").is_dir() => "a Delta",
        _ if folder.join(".hoodie").is_dir() => "a Hudi",
        _ if is_iceberg() => "an Iceberg",
        _ => return Ok(()),
    };
    let problem = format!(
        "this is {kind} table, whose files also hold deleted rows; export it as plain Parquet"
    );
    Err(Error::new(problem).in_file(&name_of(folder)))
}

/// The same for the table of which `path` may be a part or a partition.
fn check_unversioned_above(path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    for folder in path.ancestors().skip(1) {
        check_unversioned(folder)?;
        // Iceberg keeps its partitions in `data`.
        let name = folder.file_name().unwrap_or_default();
        if name != "data" && !name.as_encoded_bytes().contains(&b'=') {
            break;
        }
    }
    Ok(())
}

/// The parts in a folder and below, and the number of other files. There are none if it holds documents.
fn parts_in(root: &Path, format: Option<Format>) -> Result<(Vec<PathBuf>, usize)> {
    let (mut tables, mut others) = (Vec::new(), Vec::new());
    let mut obstacle = check_unversioned_above(root);
    let entries = WalkDir::new(root).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        match entry.map(walkdir::DirEntry::into_path) {
            Err(error) => obstacle = obstacle.and(Err(Error::new(printable(&error.to_string())))),
            Ok(path) if path.is_dir() => obstacle = obstacle.and(check_unversioned(&path)),
            Ok(path) if !path.is_file() => {}
            Ok(path) if is_table(&path) || is_bare_parquet(&path) => tables.push(path),
            Ok(path) => others.push(path),
        }
    }
    let n_files = tables.len() + others.len();
    let is_about_folder = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default();
        ["readme", "license", "licence"].iter().any(|known| stem.eq_ignore_ascii_case(known))
    };
    others.retain(|path| !is_about_folder(path));
    let n_documents = others.iter().filter(|path| is_document(path)).count();
    let is_marked = root.join("_SUCCESS").exists();
    let mut parts = match () {
        _ if tables.len() > n_documents || is_marked && !tables.is_empty() => tables,
        _ if is_marked || format.is_some() => others,
        _ => Vec::new(),
    };
    sort(&mut parts);
    let n_others = n_files - parts.len();
    if parts.is_empty() { Ok((parts, n_others)) } else { obstacle.map(|()| (parts, n_others)) }
}
