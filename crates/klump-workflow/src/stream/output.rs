//! Files that only grow, and that a restart cuts back to where the checkpoint has them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use klump_table::{Feed, Keep, Kept};

use super::checkpoint::Mark;
use super::{io_error, refusal};
use crate::Result;
use crate::files::{apostrophe_warning, inert, is_standard_stream};

pub(super) struct Output {
    name: String,
    /// `None` for standard output.
    file: Option<File>,
    /// Whether it is an ordinary file, which alone can be cut back.
    is_file: bool,
    mark: Mark,
    /// A file that is to be replaced. It stays until there is something to write, in case the run fails.
    replaced: Option<PathBuf>,
    /// Whole lines that have yet to be written.
    pub pending: Vec<u8>,
}

impl Output {
    /// With a state, `saved` lists the files that it has written, and no other is overwritten.
    pub fn open(path: &Path, saved: Option<&[(String, Mark)]>) -> Result<Self> {
        let mut output = Self {
            name: "standard output".into(),
            file: None,
            is_file: false,
            mark: Mark::default(),
            replaced: None,
            pending: vec![],
        };
        if is_standard_stream(path) {
            return Ok(output);
        }
        output.name = path.display().to_string();
        if let Some(file) = klump::open_in_place(path).map_err(io_error(path))? {
            return Ok(Self { file: Some(file), ..output });
        }
        output.is_file = true;
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(io_error(path))?;
        if file.metadata().map_err(io_error(path))?.len() > 0 {
            if let Some(saved) = saved {
                let is_own = |(name, mark): &&(String, Mark)| {
                    (mark.offset > 0 || *name == output.name) && mark.seek(&file).unwrap_or(false)
                };
                let problem = "this holds lines that the state did not write; move it away, or name another file";
                output.mark = saved
                    .iter()
                    .find(is_own)
                    .ok_or_else(|| refusal(&output.name, problem))?
                    .1
                    .clone();
                cut(path, output.mark.offset)?;
            } else {
                output.replaced = Some(path.into());
            }
        }
        Ok(Self { file: Some(file), ..output })
    }

    pub fn is_empty(&self) -> bool {
        self.mark.offset == 0
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.replaced.take().map_or(Ok(()), |path| cut(&path, 0))?;
            let outcome = match &mut self.file {
                Some(file) => file.write_all(&inert(&self.pending, file)),
                None => {
                    let mut out = io::stdout();
                    out.write_all(&inert(&self.pending, &out)).and_then(|()| out.flush())
                }
            };
            outcome.map_err(io_error(&self.name))?;
            self.mark.advance(&self.pending);
            self.pending.clear();
        }
        Ok(())
    }

    /// Puts all of a file on the disk, before a checkpoint says that it is there.
    pub fn settle(&mut self) -> Result<Option<(String, Mark)>> {
        self.flush()?;
        let Some(file) = self.file.as_ref().filter(|_| self.is_file) else { return Ok(None) };
        file.sync_data().map_err(io_error(&self.name))?;
        Ok(Some((self.name.clone(), self.mark.clone())))
    }
}

fn cut(path: &Path, len: u64) -> Result<()> {
    File::options()
        .write(true)
        .open(path)
        .and_then(|file| file.set_len(len))
        .map_err(io_error(path))
}

/// One line for each record, so that they line up with the input.
pub(super) struct Labels {
    pub output: Output,
    /// `None` for JSON Lines.
    separator: Option<u8>,
    kept: Kept,
    /// The kept cells of each record that has yet to be labelled, if any are kept.
    waiting: VecDeque<Vec<u8>>,
}

impl Labels {
    pub fn open(path: &Path, saved: Option<&[(String, Mark)]>) -> Result<Self> {
        let kind = path.extension().map(|kind| kind.to_ascii_lowercase());
        let separator = [("csv", b','), ("tsv", b'\t')]
            .into_iter()
            .find(|(name, _)| kind.as_deref() == Some(name.as_ref()));
        Ok(Self {
            output: Output::open(path, saved)?,
            separator: separator.map(|(_, separator)| separator),
            kept: Kept::default(),
            waiting: VecDeque::new(),
        })
    }

    /// Finds the columns to copy, once the feed is known.
    pub fn keep(&mut self, keep: &Keep, feed: &Feed) -> klump_table::Result<()> {
        self.kept = feed.kept(keep, self.separator, &["row", "cluster", "distance"])?;
        Ok(())
    }

    /// Copies those columns from the next record, whose label comes later.
    pub fn expect(&mut self, feed: &Feed, line: &str) {
        if !self.kept.is_empty() {
            self.waiting.push_back(feed.copy(&mut self.kept, line));
        }
    }

    /// About the cells that this run had to change.
    pub fn warning(&self) -> Option<String> {
        apostrophe_warning(&self.output.name, self.kept.n_marked(), ".jsonl")
    }

    /// `found` is the cluster and the distance, if the record has them.
    pub fn push(&mut self, row: u64, found: Option<(u32, f64)>) {
        let needs_header = self.output.is_empty() && self.output.pending.is_empty();
        let (out, mut whole, mut real) =
            (&mut self.output.pending, itoa::Buffer::new(), zmij::Buffer::new());
        let mut number = itoa::Buffer::new();
        let none = if self.separator.is_some() { "" } else { "null" };
        let (cluster, distance) =
            found.map_or(("-1", none), |(c, d)| (whole.format(c), real.format_finite(d)));
        let [row, cluster, distance] = [number.format(row), cluster, distance].map(str::as_bytes);
        let kept = self.waiting.pop_front().unwrap_or_default();
        let parts: [&[u8]; 8] = match self.separator.as_slice() {
            [] => [
                b"{\"row\":",
                row,
                &kept,
                b",\"cluster\":",
                cluster,
                b",\"distance\":",
                distance,
                b"}\n",
            ],
            sep => {
                if needs_header {
                    let names = self.kept.header();
                    out.extend([b"row", &names[..], sep, b"cluster", sep, b"distance\n"].concat());
                }
                [b"", row, &kept, sep, cluster, sep, distance, b"\n"]
            }
        };
        parts.iter().for_each(|part| out.extend_from_slice(part));
    }
}
