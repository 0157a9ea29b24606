//! Labelling rows as they come, from a pipe or a growing file.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use klump::Run;
use klump_table::limits::MAX_LINE_BYTES;
use klump_table::{Error, Feed, ReadOptions, Table};

use crate::error::on_pool;
use crate::explain::totals::{Outcome, Totals};
use crate::files::{Pass, Sink};
use crate::stream::Tell;
use crate::stream::source::{Piece, Source};
use crate::{Pipeline, PredictionSummary, Result};

/// A pipe that ends within this time of its first bytes is read whole, as a file is.
const PATIENCE: Duration = Duration::from_millis(500);
/// The lines from which the layout is worked out.
const SURVEYED_LINES: usize = 2000;
/// About how many of the newest rows drift is judged on.
const DRIFT_ROWS: usize = 10_000;

/// Where rows come from, and how they are read.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    /// A file, or `-` for standard input.
    pub path: &'a Path,
    /// Whether the input is not expected to end.
    pub follow: bool,
    /// How it is written.
    pub reading: &'a ReadOptions,
    /// Spellings of a missing value, beside those of the fit.
    pub na: &'a [String],
    /// A column of known classes to score against.
    pub truth: Option<&'a str>,
    /// Takes the warnings about an input that does not end, each time its rows have grown tenfold.
    pub tell: Tell<'a>,
}

/// Bytes, or `None` where a followed file was replaced.
type Pieces = Receiver<Result<Option<Vec<u8>>>>;

/// How an input is written.
struct Layout {
    feed: Feed,
    /// The lines above the first record.
    n_above: usize,
    notes: Vec<String>,
}

/// What has been labelled so far.
#[derive(Default)]
struct Progress {
    totals: Totals,
    newest: Option<Table>,
}

impl Pipeline {
    /// Like [`predict_file`](Self::predict_file), but rows of CSV or JSON Lines are handed on as they come.
    pub fn predict_live(
        &self,
        live: &Live,
        deliver: impl FnOnce(Pass) -> Result<()> + Send,
        run: &Run,
    ) -> Result<PredictionSummary> {
        let source = Source::open(live.path, live.follow, live.reading)?;
        let (name, (sender, pieces)) = (source.name.clone(), mpsc::sync_channel(2));
        std::thread::spawn(move || {
            let outcome = source.read(&mut |piece| {
                let bytes =
                    if let Piece::Bytes(bytes) = piece { Some(bytes.to_vec()) } else { None };
                sender.send(Ok(bytes)).is_ok()
            });
            outcome.or_else(|error| sender.send(Err(error)).map_err(drop))
        });
        let (head, layout) = gather(&pieces, live, &name, run)?;
        on_pool(run, move || {
            let Some(mut layout) = layout else {
                // The text is decoded already.
                let reading = ReadOptions {
                    max_bytes: Some(run.memory() / 2),
                    encoding: None,
                    ..live.reading.clone()
                };
                let table = Table::from_reader(&name, &head[..], &reading)?;
                drop(head);
                reading.keep.columns(&table, None)?;
                let prediction = self.predict(&table, live.na, live.truth, run)?;
                let pass = Box::new(|sink: Sink| sink(&table, self.id(), prediction.rows));
                return deliver(pass).map(|()| prediction.summary);
            };
            layout.feed.expect(self.file.columns.as_deref().unwrap_or_default());
            let mut progress = Progress::default();
            deliver(Box::new(|sink| {
                let label = &mut |table| self.label_next(table, &mut progress, live, sink, run);
                layout.read(head, &pieces, live.reading, &name, label)
            }))?;
            Ok(PredictionSummary { notes: layout.notes, ..self.summary_so_far(&progress, live)? })
        })
    }

    fn label_next(
        &self,
        table: Table,
        progress: &mut Progress,
        live: &Live,
        sink: Sink,
        run: &Run,
    ) -> Result<()> {
        let (encoder, before) = (self.encoder(live.na), progress.totals.n_rows);
        let mut encoded = encoder.encode(&table, run)?;
        let Outcome { rows, totals, .. } =
            self.label(&table, &encoder, &mut encoded, live.truth, run)?;
        drop(encoded);
        progress.totals.merge(totals, &table)?;
        sink(&table, self.id(), rows)?;
        let newest = progress.newest.get_or_insert_with(|| table.select(&[]));
        newest.append(&table);
        if newest.n_rows() > 2 * DRIFT_ROWS {
            *newest = newest.select(&Vec::from_iter(newest.n_rows() - DRIFT_ROWS..newest.n_rows()));
        }
        if live.follow && progress.totals.n_rows.ilog10() > before.max(10).ilog10() {
            let warnings = self.summary_so_far(progress, live)?.warnings;
            warnings.iter().for_each(|warning| (live.tell)("warning", warning));
        }
        Ok(())
    }

    fn summary_so_far(&self, progress: &Progress, live: &Live) -> Result<PredictionSummary> {
        let table =
            progress.newest.as_ref().ok_or_else(|| Error::new("there are no rows of data"))?;
        let variables =
            self.preparation.encoding.read(table, live.na, Default::default())?.variables;
        self.summarise(progress.totals.clone(), table, &variables, live.truth)
    }
}

/// The first bytes with their layout; or all bytes, if they end soon or are not lines of text.
fn gather(
    pieces: &Pieces,
    live: &Live,
    name: &str,
    run: &Run,
) -> Result<(Vec<u8>, Option<Layout>)> {
    let (mut head, mut deadline, mut n_tried) = (Vec::new(), None, 0);
    let patience = if live.follow { PATIENCE / 5 } else { PATIENCE };
    loop {
        match pieces.recv_timeout(patience / 5) {
            Ok(piece) => piece?.map(|bytes| head.extend(bytes)).unwrap_or_else(|| head.clear()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok((head, None)),
        }
        let is_large = head.len() > run.memory() / 16 || live.follow && head.len() > 1 << 20;
        let is_late = !head.is_empty()
            && *deadline.get_or_insert_with(|| Instant::now() + patience) <= Instant::now();
        if (is_late || is_large) && n_tried != head.len() && n_tried <= MAX_LINE_BYTES {
            n_tried = head.len();
            match Layout::of(&head, live) {
                Ok(layout) => return Ok((head, Some(layout))),
                // A few lines may not show the layout yet.
                Err(error) if live.follow && lines_of(&head).nth(30).is_some() => {
                    return Err(error.in_file(name).into());
                }
                Err(_) => {}
            }
        }
        if head.len() > run.memory() {
            let problem = "it does not fit in memory, and only CSV and JSON Lines are labelled as they come; save it as a file";
            return Err(Error::new(problem).in_file(name).into());
        }
    }
}

/// The whole lines, each with its line end.
fn lines_of(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', bytes)?;
        bytes.split_off(..end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
    })
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

impl Layout {
    fn of(head: &[u8], live: &Live) -> klump_table::Result<Self> {
        Feed::check_start(head)?;
        let lines: Vec<&[u8]> = lines_of(without_mark(head)).take(SURVEYED_LINES).collect();
        let (feed, n_above, notes) = Feed::detect(&lines, live.reading, live.na)?;
        Ok(Self { feed, n_above, notes })
    }

    /// Hands each table of whole records to `take`, from `bytes` on.
    fn read(
        &self,
        mut bytes: Vec<u8>,
        pieces: &Pieces,
        reading: &ReadOptions,
        name: &str,
        take: &mut dyn FnMut(Table) -> Result<()>,
    ) -> Result<()> {
        // The lines that have been read, and the header, which a file that is replaced must repeat.
        let (mut n_lines, mut header) = (None, None);
        let mut piece = Some(Some(Vec::new()));
        loop {
            let is_end = !matches!(piece, Some(Some(_)));
            bytes.extend(piece.iter().flatten().flatten());
            let above: Vec<&[u8]> = lines_of(&bytes).take(self.n_above).collect();
            if n_lines.is_none() && above.len() == self.n_above && (bytes.len() > 3 || is_end) {
                let last = above.last().map(|line| without_mark(line).trim_ascii().to_vec());
                if *header.get_or_insert_with(|| last.clone()) != last {
                    let problem = "the new file's header differs from the first; send the same columns in the same order";
                    return Err(Error::new(problem).in_file(name).into());
                }
                let mark = bytes.len() - without_mark(&bytes).len();
                let len = above.iter().map(|line| line.len()).sum::<usize>().max(mark);
                bytes.drain(..len);
                n_lines = Some(self.n_above as u64);
            }
            if let Some(n_lines) = &mut n_lines {
                let len = if is_end { bytes.len() } else { self.feed.whole_records(&bytes) };
                let (block, before): (Vec<u8>, _) = (bytes.drain(..len).collect(), *n_lines);
                *n_lines += lines_of(&block).count() as u64;
                let table =
                    self.feed.read(block, before, reading).map_err(|error| error.in_file(name))?;
                if table.n_rows() > 0 {
                    take(table.named(name))?;
                }
            }
            if bytes.len() > MAX_LINE_BYTES {
                let problem = "a record is too long; look for a quote that is never closed";
                return Err(Error::new(problem).in_file(name).into());
            }
            match piece {
                None => return Ok(()),
                Some(None) => (bytes, n_lines) = (Vec::new(), None),
                Some(Some(_)) => {}
            }
            piece = pieces.recv().ok().transpose()?;
        }
    }
}
