//! The first pass over a large file: a sample on which the columns can be judged as on all rows.
//!
//! A uniform sample gets proportions right however the file is sorted, but misses what is rare. So it
//! is joined by witnesses: the first two rows with each of a column's first few values, and the row with
//! its largest. A category or a giant amount in the last row of a billion is thus known.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use klump::for_caller;

use crate::encoding::MAX_LEVELS;
use crate::read::{Known, Position, blank_rows, is_spacing};
use crate::spelling::percent::Bare;
use crate::tally::Spacing;
use crate::typed::Kind;
use crate::variable::Reader;
use crate::{Cell, Cells, Column, Decimal, Place, Result, Source, Table, Tally};

/// How many different values of a column have a witness: more than get a dimension.
pub(crate) const WITNESSES: usize = 128;
/// Only so many columns have a witness of their largest value.
const MAX_EXTREMES: usize = 1024;
/// A sample keeps at least half this many rows, whatever the memory.
const MIN_ROWS: usize = 1000;
/// The part of the memory that a sample's cells may take. It is later encoded, copied and clustered.
const MEMORY_SHARE: usize = 12;

/// How a column is written throughout its file, which one block cannot tell.
#[derive(Debug)]
pub(crate) struct Habits {
    pub unit: String,
    pub decimal: Option<Decimal>,
    /// What its numbers mean beside percentages.
    pub bare: Option<Bare>,
    pub order: Option<crate::DateOrder>,
    pub kind: Kind,
    /// The length of its lists.
    pub width: Option<usize>,
    /// Whether a block may add nothing to this, since it could have been cut anywhere.
    pub is_final: bool,
}

/// Rows that stand for a whole file.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The rows, in the file's order and with its notes.
    pub table: Table,
    /// The rows of the file.
    pub n_rows: usize,
    entries: Vec<Entry>,
    /// The rows whose rank is below this are kept.
    chance: f64,
}

/// A row of a sample.
#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Its random rank, or zero for a row that is kept because it shows something rare or extreme.
    rank: f64,
    /// Its position among the file's rows.
    row: usize,
    /// The blank rows above it, which may turn out to be spacing.
    blanks_above: usize,
}

impl Table {
    /// For each row a random number in `(0, 1]`, which depends only on its place and the seed.
    /// The rows of lowest rank are a uniform sample, however the file is cut into blocks.
    pub fn random_ranks(&self, seed: u64) -> Vec<f64> {
        let key = mix(seed);
        let rank = |line: u64| ((mix(line ^ key) >> 11) as i64 + 1) as f64 / (1_u64 << 53) as f64;
        self.lines.all(self.n_rows()).into_iter().map(rank).collect()
    }
}

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
pub(crate) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

impl Sample {
    /// How many rows of the file each row stands for.
    pub fn stands_for(&self) -> Vec<f64> {
        let drawn = self.n_drawn();
        let each = (self.n_rows - (self.entries.len() - drawn)) as f64 / drawn as f64;
        self.entries.iter().map(|entry| if entry.rank > 0.0 { each } else { 1.0 }).collect()
    }

    /// The position of one of its rows among the file's.
    pub fn row_in_file(&self, row: usize) -> usize {
        self.entries[row].row
    }

    /// Whether it should not be halved again.
    pub fn is_small(&self) -> bool {
        self.n_drawn() <= MIN_ROWS
    }

    /// Makes the sample about half as large.
    pub fn halve(&mut self) {
        self.chance /= 2.0;
        self.drop_losers(&[]);
    }

    fn n_drawn(&self) -> usize {
        self.entries.iter().filter(|entry| entry.rank > 0.0).count()
    }

    /// Drops the rows whose rank is too high, and the `others`.
    fn drop_losers(&mut self, others: &[usize]) {
        let stays = |row: &usize| {
            self.entries[*row].rank <= self.chance && others.binary_search(row).is_err()
        };
        let rows: Vec<usize> = (0..self.entries.len()).filter(stays).collect();
        if rows.len() < self.entries.len() {
            self.entries = rows.iter().map(|&row| self.entries[row]).collect();
            self.table = self.table.select(&rows);
        }
        self.table.share = Some(self.chance);
    }
}

/// What a block shows of one column.
#[derive(Default)]
struct Sighting {
    /// The hash of each of its first different values, with its first row and again with its second.
    values: Vec<(u64, usize)>,
    /// How many such values the column may have in all.
    n_witnesses: usize,
    /// The greatest absolute number.
    largest: f64,
    n_filled: usize,
    kind: Kind,
}

impl Sighting {
    fn of(column: &Column, n_witnesses: usize) -> Self {
        let Some(cells) = column.cells() else { return Self::default() };
        let numbers = cells.numbers();
        let (chunks, rest) = numbers.as_chunks::<8>();
        let larger = |largest: f64, x: &f64| if x.abs() > largest { x.abs() } else { largest };
        let lanes = chunks.iter().fold([0.0; 8], |lanes: [f64; 8], chunk| {
            std::array::from_fn(|lane| larger(lanes[lane], &chunk[lane]))
        });
        Self {
            values: first_values(cells, n_witnesses),
            n_witnesses,
            largest: lanes.iter().chain(rest).fold(0.0, larger),
            n_filled: cells.n_numbers() + cells.n_texts(),
            kind: column.kind(),
        }
    }
}

/// A hash of each filled cell, with its row.
pub(crate) fn hashes(cells: &Cells) -> impl Iterator<Item = (u64, usize)> {
    let hasher = FixedState::default();
    cells.iter().enumerate().filter_map(move |(row, cell)| match cell {
        Cell::Empty => None,
        Cell::Number(number) => Some((mix(number.to_bits()), row)),
        Cell::Text(text) => Some((hasher.hash_one(text), row)),
    })
}

fn first_values(cells: &Cells, count: usize) -> Vec<(u64, usize)> {
    let (mut seen, mut found) = (HashMap::default(), Vec::new());
    for (hash, row) in hashes(cells).take_while(|_| count > 0) {
        found.extend(witnesses(&mut seen, hash, count).then_some((hash, row)));
        if seen.len() == count {
            break;
        }
    }
    found
}

/// Counts a row, and tells whether it is one of the first two of a value. A second shows that the
/// value is not one row's own.
fn witnesses(seen: &mut HashMap<u64, usize>, hash: u64, most_values: usize) -> bool {
    if seen.len() >= most_values {
        return false;
    }
    let n_rows = seen.entry(hash).or_default();
    *n_rows += 1;
    *n_rows <= 2
}

/// What the blocks so far have shown of one column.
#[derive(Default)]
struct Record {
    values: HashMap<u64, usize>,
    /// The greatest absolute number, and its line.
    largest: (f64, u64),
    n_filled: usize,
    kind: Kind,
}

struct Survey {
    sample: Sample,
    records: Vec<Record>,
    /// The lines and ranks of rows that are in the sample only while they hold a largest value.
    extremes: Vec<(u64, f64)>,
    blank: Tally<Place>,
    n_bad: usize,
    n_drawn: usize,
}

impl Survey {
    fn new(first: &Table) -> Self {
        let sample =
            Sample { table: first.select(&[]), n_rows: 0, entries: Vec::new(), chance: 1.0 };
        let (records, extremes, blank) = Default::default();
        Self { sample, records, extremes, blank, n_bad: 0, n_drawn: 0 }
    }

    fn add(
        &mut self,
        block: Table,
        sightings: Vec<Sighting>,
        mut ranks: Vec<f64>,
        blank: &[usize],
    ) {
        let Self { sample, records, .. } = self;
        let mut extremes = Vec::new();
        let positions = sample.table.positions_of(&block);
        for ((at, sighting), column) in positions.into_iter().zip(sightings).zip(&block.columns) {
            records.resize_with(records.len().max(at + 1), Record::default);
            let record = &mut records[at];
            record.n_filled += sighting.n_filled;
            record.kind = record.kind.join(sighting.kind);
            for (hash, row) in sighting.values {
                if witnesses(&mut record.values, hash, sighting.n_witnesses) {
                    ranks[row] = 0.0;
                }
            }
            let largest = sighting.largest;
            if at < MAX_EXTREMES && largest > record.largest.0 {
                let mut numbers = column.cells().into_iter().flat_map(Cells::numbers);
                let row = numbers.position(|x| x.abs() == largest).unwrap_or(0);
                record.largest = (largest, block.lines.of(row));
                extremes.push(row);
            }
        }
        for row in extremes {
            let rank = std::mem::take(&mut ranks[row]);
            self.extremes.extend((rank > 0.0).then(|| (block.lines.of(row), rank)));
        }
        let is_taken = |&row: &usize| ranks[row] <= sample.chance && !block.bad.contains(row);
        let rows: Vec<usize> = (0..ranks.len()).filter(is_taken).collect();
        sample.table.append(&block.select(&rows));
        sample.entries.extend(rows.iter().map(|&row| Entry {
            rank: ranks[row],
            row: sample.n_rows + row,
            blanks_above: self.blank.count + blank.partition_point(|&blank| blank < row),
        }));
        sample.n_rows += block.n_rows();
        self.n_drawn += rows.iter().filter(|&&row| ranks[row] > 0.0).count();
        self.n_bad += block.bad.rows.len();
        self.blank.merge(Tally::of(blank.len(), || Some(block.place(blank[0]))));
    }

    /// Gives their ranks back to the rows whose largest value has been beaten.
    fn release_extremes(&mut self) {
        let held: HashSet<u64> = self.records.iter().map(|record| record.largest.1).collect();
        let Sample { table, entries, .. } = &mut self.sample;
        let lines = table.lines.all(entries.len());
        for (line, rank) in self.extremes.extract_if(.., |(line, _)| !held.contains(line)) {
            lines.binary_search(&line).into_iter().for_each(|row| entries[row].rank = rank);
        }
        self.sample.drop_losers(&[]);
    }

    /// Keeps the sample within `max_rows` drawn rows and the `memory`.
    fn bound(&mut self, max_rows: usize, memory: usize) -> Result<()> {
        let n_rows = self.sample.entries.len();
        let row_bytes = (self.sample.table.bytes() / n_rows.max(1)).max(1);
        let allowed = (memory / MEMORY_SHARE / row_bytes).min(max_rows).max(MIN_ROWS);
        if self.extremes.len() > 2 * MAX_EXTREMES {
            self.release_extremes();
            self.n_drawn = self.sample.n_drawn();
        }
        while self.n_drawn > allowed {
            self.sample.halve();
            self.n_drawn = self.sample.n_drawn();
        }
        let needed = self.sample.table.bytes();
        if needed > (memory / 3).max(64 << 20) {
            return Err(self.sample.table.error(format!(
                "its rows are so wide that the smallest useful sample takes over {} MiB; \
                 allow several times that with {}",
                needed >> 20,
                for_caller("`memory`")
            )));
        }
        Ok(())
    }
}

impl Source {
    /// Reads the whole file for a sample of up to about `max_rows` rows, and learns how to read it
    /// in later passes. `na` lists further spellings of a missing value, and `categories` the columns
    /// whose levels all count.
    pub fn survey<E: From<crate::Error> + Send>(
        &mut self,
        max_rows: usize,
        seed: u64,
        na: &[String],
        categories: &[String],
        report: impl Fn(Position) -> Result<(), E> + Sync,
    ) -> Result<Sample, E> {
        let mut survey = None;
        // The leading columns that have all their witnesses, which spares a wide table the search.
        let n_settled = AtomicUsize::new(0);
        let look = |block: Table| {
            let settled = if self.has_fixed_columns() { n_settled.load(Relaxed) } else { 0 };
            let columns = block.columns.iter().enumerate();
            // A name that is wrong is refused later, with the roles.
            let named = block.require_all(categories, "").unwrap_or_default();
            let sightings = columns.map(|(at, column)| match at {
                _ if named.contains(&at) => Sighting::of(column, 2 * MAX_LEVELS),
                _ => Sighting::of(column, if at < settled { 0 } else { WITNESSES }),
            });
            let blank = if self.may_have_spacers() { blank_rows(&block) } else { Vec::new() };
            Ok((sightings.collect(), block.random_ranks(seed), blank, block))
        };
        let notes = self.scan(look, |(sightings, ranks, blank, block), position| {
            let survey = survey.get_or_insert_with(|| Survey::new(&block));
            survey.add(block, sightings, ranks, &blank);
            survey.bound(max_rows, self.memory)?;
            let settled = survey.records.iter().take_while(|r| r.values.len() >= WITNESSES);
            n_settled.store(settled.count(), Relaxed);
            report(position)
        })?;
        let mut survey = survey.expect("a pass without rows fails");
        survey.release_extremes();
        let Survey { mut sample, records, blank, n_bad, .. } = survey;
        sample.table.notes = notes;

        let n_filled = sample.n_rows - blank.count - n_bad;
        let has_spacers = blank.count > 0
            && is_spacing(records.iter().map(|record| record.n_filled).collect(), n_filled);
        if has_spacers {
            sample.drop_losers(&blank_rows(&sample.table));
            sample.entries.iter_mut().for_each(|entry| entry.row -= entry.blanks_above);
            sample.n_rows -= blank.count;
            sample.table.notes.extend(Spacing { blank_rows: blank, ..Spacing::default() }.notes());
        }
        let reader = Reader { table: &sample.table, na };
        let mut columns = sample.table.select(&[]);
        for ((column, sampled), record) in
            columns.columns.iter_mut().zip(&sample.table.columns).zip(records)
        {
            column.habits = Some(Arc::new(reader.habits(sampled, record.kind)));
        }
        self.known = Some(Known { columns, has_spacers, n_rows: sample.n_rows });
        Ok(sample)
    }
}
