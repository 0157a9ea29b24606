//! The first lines, from which the layout and the first preparation are worked out.

use klump::Run;
use klump_table::{Error, Feed, Records};

use super::StreamOptions;
use super::basis::Basis;
use super::learner::Learner;
use super::sample::Sample;
use crate::Result;

/// The lines from which the layout is worked out.
pub(super) const SURVEYED_LINES: usize = 200;
/// Is held in place of a line that is not UTF-8. No line goes on after a line end.
const NOT_TEXT: &str = "\n\u{fffd}";

/// Lines with their numbers.
pub(super) type Held = Vec<(u64, String)>;

pub(super) fn hold(held: &mut Held, number: u64, line: &[u8], options: &StreamOptions) {
    // Blank lines that keep a connection alive must not fill the warm-up.
    let (text, is_blank) =
        (str::from_utf8(line).unwrap_or(NOT_TEXT), |text: &str| text.trim().is_empty());
    let n_blank = held.iter().rev().take_while(|(_, text)| is_blank(text)).count() as u64;
    if !is_blank(text) || n_blank < options.reading.skip.unwrap_or(0).max(3) {
        held.push((number, text.into()));
    }
}

pub(super) fn line_of((number, text): &(u64, String)) -> (u64, &[u8]) {
    (*number, if text == NOT_TEXT { b"\xff" } else { text.as_bytes() })
}

/// A warm-up that has ended.
pub(super) struct WarmUp {
    pub learner: Learner,
    /// The lines above the first record, and what those below hold.
    pub n_above: usize,
    pub records: Records,
    /// The rows on which the learner was prepared.
    pub n_rows: usize,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl WarmUp {
    /// With fewer than `needed` usable rows, returns how many there are.
    pub fn of(
        held: &Held,
        needed: usize,
        source: &str,
        options: &StreamOptions,
        run: &Run,
    ) -> Result<Result<Self, usize>> {
        let named = |error: Error| error.in_file(source);
        let lines: Vec<&[u8]> =
            held.iter().take(SURVEYED_LINES).map(|one| line_of(one).1).collect();
        let (feed, n_above, mut notes) =
            Feed::detect(&lines, &options.reading, &options.na).map_err(named)?;
        let mut records = feed.records(held[n_above..].iter().map(line_of), &options.keep())?;
        if let Some((_, fault)) = records.fault {
            return Err(named(fault).into());
        }
        records.table = records.table.named(source);
        options.keep().columns(&records.table, None)?;

        // Which rows are usable depends on the columns, and those should owe nothing to the other rows.
        let (rough, ..) = Basis::fit(&records.table, None, options, run)?;
        let encoded = rough.encode(&records.table, options, run)?.encoded;
        let n_rows = encoded.features.n_rows().min(options.full_warm_up());
        if n_rows < needed {
            let is_hopeless =
                n_rows == 0 || held.len() >= SURVEYED_LINES && n_rows * 20 < held.len();
            return match encoded.bad_rows.tally().first.filter(|_| is_hopeless) {
                Some(fault) => {
                    let problem =
                        format!("hardly any record can be used; the first that cannot is {fault}");
                    Err(Error::new(problem).into())
                }
                None => Ok(Err(n_rows)),
            };
        }
        let usable: Vec<usize> = (0..n_rows).map(|row| encoded.features.table_row(row)).collect();
        let (basis, more, warnings) =
            Basis::fit(&records.table.select(&usable), None, options, run)?;
        let n_rows =
            n_rows.min(basis.encode(&records.table, options, run)?.encoded.features.n_rows());
        notes.extend(more);
        let line = |&row: &usize| held[n_above + records.lines[row]].1.len();
        let line_bytes = usable.iter().map(line).sum::<usize>() / usable.len().max(1);
        let sample = Sample::new(line_bytes, options.full_warm_up().max(100 * options.k));
        let learner = Learner::new(feed, basis, sample, options)?;
        Ok(Ok(Self { learner, n_above, records, n_rows, notes, warnings }))
    }
}
