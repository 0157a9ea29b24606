//! One file of a source, which is opened anew for each pass.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::footer::Totals;
use super::source::{Part, Parts};
use super::{Format, ReadOptions, array, csv, ipc, json_lines, open_file, parquet, unwrap};
use crate::limits::Counted;
use crate::{Error, Result};

/// Text takes up to about this many times its size as cells.
const CELL_BYTES_PER_TEXT_BYTE: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct SourceFile {
    pub path: PathBuf,
    pub name: String,
    pub options: ReadOptions,
    pub format: Format,
    /// Whether it has no bytes, once they are unpacked.
    pub is_empty: bool,
    is_packed: bool,
    /// The length and time of the file when it was opened.
    stamp: (u64, Option<SystemTime>),
    /// The totals above each line that may be a footer, kept from pass to pass.
    totals: Arc<Mutex<Vec<(u64, Totals)>>>,
}

/// How a pass cuts its files.
#[derive(Clone, Copy)]
pub(super) struct Cut<'a> {
    pub block_bytes: usize,
    pub wanted: Option<&'a [String]>,
    /// `None` if all blocks are kept.
    pub memory: Option<usize>,
}

pub(super) fn stamp(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    let file = path.metadata().ok().filter(|file| file.is_file() && path != Path::new("-"))?;
    Some((file.len(), file.modified().ok()))
}

impl SourceFile {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        options.check_stop()?;
        let (name, stamp) = (super::name_of(path), stamp(path).unwrap_or_default());
        let (format, mut stream, is_packed) =
            unwrap(&name, Box::new(open_file(path)?), options).map_err(|e| e.in_file(&name))?;
        let is_empty = matches!(stream.read(&mut [0]), Ok(0));
        let (path, options, totals) = (path.to_owned(), options.clone(), Arc::default());
        Ok(Self { path, name, options, format, is_empty, is_packed, stamp, totals })
    }

    pub fn len(&self) -> u64 {
        self.stamp.0
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if stamp(&self.path) == Some(self.stamp) {
            return Ok(());
        }
        let problem = "it changed while it was being read; try again once it is complete";
        Err(Error::new(problem).in_file(&self.name))
    }

    /// Why it cannot be read in blocks, and the remedy.
    pub fn why_whole(&self) -> Option<(&'static str, &'static str)> {
        match self.format {
            Format::Xlsx => Some(("a workbook is read whole", "save it as CSV or Parquet")),
            Format::Lines => Some(("lines of text are read whole", "save it as CSV or JSON Lines")),
            Format::Parquet if self.is_packed => {
                Some(("packed Parquet is read whole", "unpack it"))
            }
            Format::Fvecs | Format::Fbin if self.is_packed => {
                Some(("packed vectors are read whole", "unpack them"))
            }
            _ => None,
        }
    }

    /// The blocks, and their rows if the format tells. The bytes that are read are added to `consumed`.
    pub fn blocks(
        &self,
        Cut { block_bytes, wanted, memory }: Cut,
        consumed: &Arc<AtomicU64>,
    ) -> Result<(Parts<'static>, Option<usize>)> {
        let (file, options) = (Arc::new(open_file(&self.path)?), &self.options);
        let is_packed_array = self.format == Format::Npy && self.is_packed;
        if self.why_whole().is_some() || is_packed_array && memory.is_none() {
            let seekable = Some((&*self.path, &*file));
            let table = super::read_stream(&self.name, Box::new(&*file), seekable, options)?;
            consumed.fetch_add(self.len(), Relaxed);
            let (n_rows, block): (_, Part) = (table.n_rows(), Box::new(|| Ok(table)));
            return Ok((Box::new([Ok(block)].into_iter()), Some(n_rows)));
        }
        let counted = || Counted { inner: file.clone(), bytes: consumed.clone() };
        let (_, stream, _) = unwrap(&self.name, Box::new(counted()), options)?;
        let text_bytes = block_bytes / CELL_BYTES_PER_TEXT_BYTE;
        let sized = |(parts, n_rows)| (parts, Some(n_rows));
        match self.format {
            Format::Csv => {
                Ok((csv::parts(stream, options, text_bytes, self.totals_above(text_bytes))?, None))
            }
            Format::Jsonl => Ok((json_lines::parts(stream, options, text_bytes), None)),
            Format::Npy | Format::Fvecs | Format::Fbin => array::parts(
                self.format,
                stream,
                (!self.is_packed).then(|| file.clone()),
                block_bytes,
            )
            .map(sized),
            Format::Arrow => {
                let seekable = (!self.is_packed).then(|| (counted(), self.len()));
                let batches = ipc::open(stream, seekable, options, memory)?;
                Ok((ipc::parts(batches, options, memory.map(|_| block_bytes)), None))
            }
            _ => {
                let reader = parquet::Reader::open(|| open_file(&self.path))?;
                reader.parts(block_bytes, wanted, memory.unwrap_or(usize::MAX)).map(sized)
            }
        }
    }

    /// Adds up the rows above a line, which the last block asks for if its last row may be a total.
    fn totals_above(&self, block_bytes: usize) -> impl Fn(u64) -> Result<Totals> + use<> {
        let Self { path, name, options, totals: cache, .. } = self.clone();
        move |line| {
            let known = || cache.lock().expect("nothing panics while it is held");
            if let Some((_, totals)) = known().iter().find(|(other, _)| *other == line) {
                return Ok(totals.clone());
            }
            let (_, stream, _) = unwrap(&name, Box::new(open_file(&path)?), &options)?;
            let totals = csv::totals_above(line, stream, &options, block_bytes)?;
            known().push((line, totals.clone()));
            Ok(totals)
        }
    }
}
