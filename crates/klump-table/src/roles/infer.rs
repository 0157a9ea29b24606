//! The role that a column's name and values suggest. Text is judged on a sample.

use foldhash::HashSet;

use super::Role;
use super::names::{Hint, hint, is_class, is_personal, is_quantity};
use crate::encoding::USUAL_LEVELS;
use crate::spelling::number::is_infinite;
use crate::spelling::{counted, date, quoted};
use crate::stats::spread;
use crate::survey::WITNESSES;
use crate::variable::{Reader, parse_list};
use crate::{Categories, Cell, Cells, Column};

const SAMPLE: usize = 2000;
/// A column of names with no more values than this names kinds, not people.
const FEW_NAMES: usize = 20;
/// Up to this share of a column's cells may be unreadable and leave it numeric.
const BAD_SHARE: f64 = 0.05;

pub(super) struct Guess {
    pub role: Role,
    pub reason: String,
    /// Whether the cells are numbers, whatever the role.
    pub is_numeric: bool,
    /// Whether only the values, not the name, speak against using the column.
    pub is_last_resort: bool,
    /// Whether the user should hear of the decision even without reading the list.
    pub is_doubtful: bool,
    /// What to do about a doubtful decision.
    pub remedy: &'static str,
}

impl Guess {
    pub fn new(role: Role, reason: impl Into<String>) -> Self {
        Self {
            role,
            reason: reason.into(),
            is_numeric: false,
            is_last_resort: false,
            is_doubtful: false,
            remedy: "if the text means no value, name it with --na",
        }
    }
}

/// About how many cells are of each kind, without the missing ones.
#[derive(Default)]
struct Census<'a> {
    numbers: f64,
    /// Of the numbers, those like `007`.
    padded: f64,
    dates: f64,
    lists: Vec<usize>,
    words: Vec<&'a str>,
    cells_per_text: f64,
}

impl<'a> Census<'a> {
    fn of(cells: &'a Cells, reader: &Reader) -> Self {
        let sample = spread(cells.n_texts(), SAMPLE);
        let cells_per_text = cells.n_texts() as f64 / sample.len().max(1) as f64;
        let mut census =
            Self { numbers: cells.n_numbers() as f64, cells_per_text, ..Self::default() };
        let unit = reader.unit(cells);
        for text in
            sample.map(|index| cells.nth_text(index)).filter(|text| !reader.is_missing(text))
        {
            if Reader::number(text, &unit).is_some() || is_infinite(text) {
                census.numbers += cells_per_text;
                let is_padded = text.len() > 1
                    && text.starts_with('0')
                    && text.bytes().all(|b| b.is_ascii_digit());
                census.padded += if is_padded { cells_per_text } else { 0.0 };
            } else if date::is_date(text) {
                census.dates += cells_per_text;
            } else if let Some(list) = parse_list(text) {
                census.lists.push(list.len());
            } else if text != "[]" {
                census.words.push(text);
            }
        }
        census
    }

    fn total(&self) -> f64 {
        self.numbers
            + self.dates
            + (self.lists.len() + self.words.len()) as f64 * self.cells_per_text
    }
}

pub(super) fn guess(column: &Column, position: usize, reader: &Reader) -> Guess {
    let Some(cells) = column.cells() else { return Guess::new(Role::Vector, "lists of numbers") };
    if cells.n_texts() == 0 && cells.numbers().iter().all(|number| number.is_nan()) {
        return Guess::new(Role::Constant, "no values");
    }
    let census = if cells.n_texts() == 0 {
        Census { numbers: 1.0, ..Census::default() }
    } else {
        Census::of(cells, reader)
    };
    let (total, others) = (census.total(), census.total() - census.numbers);
    let few_spellings =
        || census.dates == 0.0 && census.words.iter().collect::<HashSet<_>>().len() <= 3;
    let is_mostly_numbers = census.numbers > others || (census.numbers > 0.0 && others == 1.0);
    // Many different numbers beside a word or two: the words mean "no value", however often they stand.
    let has_own_marker = || {
        census.numbers > 0.0
            && census.lists.is_empty()
            && few_spellings()
            && sample_categories(cells, reader).levels.len() > 10
    };
    let is_numeric =
        (is_mostly_numbers && others <= (BAD_SHARE * total).max(1.0)) || has_own_marker();
    let hint = hint(&column.name);
    let guess = match hint {
        // A fraction is a measurement, such as a pipe's inner diameter.
        Some(Hint::Id) if cells.n_texts() > 0 || are_whole(cells.numbers()) => {
            Guess::new(Role::Id, "named like an id")
        }
        Some(Hint::Address) => Guess::new(Role::Id, "a postcode or phone number, not a quantity"),
        _ if column.categorical => of_words(&column.name, cells, reader),
        _ if is_numeric && census.padded > (BAD_SHARE * total).max(1.0) => {
            of_codes(cells, reader, "codes with leading zeros")
        }
        _ if is_numeric => of_numbers(column, cells, position, hint, reader),
        _ if census.dates > 0.5 * total => Guess::new(Role::Date, "dates"),
        _ if census.lists.len() > census.words.len() => of_lists(&census.lists),
        _ if is_mostly_numbers => {
            let example = census.words.first().map_or("dates".to_owned(), |word| quoted(word));
            let reason = format!("numbers mixed with text such as {example}");
            Guess { is_doubtful: true, ..of_codes(cells, reader, &reason) }
        }
        _ if total == 0.0 && sample_categories(cells, reader).levels.len() <= 1 => {
            Guess::new(Role::Constant, "no values")
        }
        _ => doubt_if_amounts(of_words(&column.name, cells, reader), &census.words),
    };
    Guess { is_numeric, ..guess }
}

/// Amounts such as `$1.3M` and durations such as `12:05` rarely repeat, but are no ids.
fn doubt_if_amounts(guess: Guess, words: &[&str]) -> Guess {
    let is_amount = |word: &&&str| {
        let digits = word
            .trim_start_matches(['-', '$', '€', '£', '¥'])
            .trim_end_matches(['k', 'K', 'm', 'M', 'b', 'B', 'n', ' ']);
        !digits.is_empty()
            && digits.chars().all(|c| c.is_ascii_digit() || ".,:".contains(c))
            && digits.matches('.').count() <= 1
    };
    let amounts: Vec<_> = words.iter().filter(is_amount).collect();
    if guess.role != Role::Id || amounts.len() * 2 <= words.len() {
        return guess;
    }
    let reason = format!("amounts in a spelling that is not read, such as {}", quoted(amounts[0]));
    Guess {
        is_doubtful: true,
        remedy: "to use it, write them as plain numbers",
        ..Guess::new(Role::Ignored, reason)
    }
}

fn are_whole(numbers: &[f64]) -> bool {
    numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0)
}

fn sample_categories(cells: &Cells, reader: &Reader) -> Categories {
    let filled: Vec<Cell> = cells.iter().filter(|&cell| cell != Cell::Empty).collect();
    Categories::read(&spread(filled.len(), SAMPLE).map(|index| filled[index]).collect(), reader.na)
}

fn of_numbers(
    column: &Column,
    cells: &Cells,
    position: usize,
    hint: Option<Hint>,
    reader: &Reader,
) -> Guess {
    let is_long = |(_, text): (usize, &str)| {
        text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    if cells.n_texts() * 2 > cells.len() && cells.texts().all(is_long) {
        return Guess {
            is_last_resort: true,
            ..Guess::new(Role::Id, "whole numbers of more than 15 digits")
        };
    }
    let first_values = cells.numbers().iter().take(SAMPLE).copied().collect::<Vec<_>>();
    let is_digits = |(_, text): (usize, &str)| {
        text.trim_start_matches('+').bytes().all(|byte| byte.is_ascii_digit())
            || reader.is_missing(text)
    };
    let numeric = Guess::new(Role::Numeric, "numbers");
    let may_be_code = are_whole(&first_values) && cells.texts().take(SAMPLE).all(is_digits);
    let Some(variable) =
        (may_be_code || hint == Some(Hint::Date)).then(|| reader.numbers(column).ok()).flatten()
    else {
        return numeric;
    };
    let crate::Values::Numbers(numbers) = &variable.values else { return numeric };
    let numbers: Vec<f64> = numbers.iter().copied().filter(|number| !number.is_nan()).collect();
    let (low, high) =
        numbers.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    // A sample has its share of the rows, and the square of that share of the repeats.
    let share = reader.table.share.unwrap_or(1.0);
    let repeats_at_most = |allowed: usize| {
        let (allowed, mut seen) = ((allowed as f64 * share) as usize, HashSet::default());
        // Witnesses are picked for being different, so a few values cannot show that none repeats.
        let is_telling = !reader.table.is_sample() || numbers.len() > 2 * WITNESSES;
        is_telling
            && are_whole(&numbers)
            && numbers.iter().filter(|number| !seen.insert(number.to_bits())).nth(allowed).is_none()
    };
    // Spreadsheet serials, 20240131, and Unix time in seconds or milliseconds.
    let date_ranges = [(1e4, 8e4), (19e6, 22e6), (5e8, 5e9), (5e11, 5e12)];
    let (n, span) = (numbers.len() as f64 / share, high - low + 1.0);
    let is_coordinate = matches!(column.name.as_str(), "x" | "y" | "z" | "X" | "Y" | "Z");
    // Measurements would repeat long before they filled half their range.
    let is_dense = (n >= 30.0 && span <= 2.0 * n && (position == 0 || numbers.is_sorted()))
        || (n >= 5.0 && span == n && position == 0 && numbers.is_sorted());
    match hint {
        Some(Hint::Date) if date_ranges.iter().any(|&(from, to)| from <= low && high <= to) => {
            Guess::new(Role::Date, "named like a date, and its numbers can be dates")
        }
        Some(Hint::Year) if 1800.0 <= low && high <= 2200.0 => {
            Guess { is_last_resort: true, ..Guess::new(Role::Date, "calendar years") }
        }
        Some(Hint::Code) => of_codes(cells, reader, "named like a code"),
        Some(Hint::MaybeAddress) if low >= 1e8 => {
            Guess::new(Role::Id, "a phone or card number, not a quantity")
        }
        Some(Hint::MaybeId) if n >= 5.0 && repeats_at_most(numbers.len() / 10) => {
            Guess::new(Role::Id, "named like an id, and nearly all different")
        }
        _ if is_dense && !is_coordinate && repeats_at_most(numbers.len() / 50) => {
            Guess { is_last_resort: true, ..Guess::new(Role::Id, "a running number") }
        }
        _ if high >= 1e7
            && !is_coordinate
            && !is_quantity(&column.name)
            && are_serials(&numbers) =>
        {
            Guess {
                is_last_resort: true,
                is_doubtful: true,
                remedy: "if they are quantities, name it in --columns",
                ..Guess::new(
                    Role::Id,
                    "long whole numbers of one length, like phone or account numbers",
                )
            }
        }
        _ => numeric,
    }
}

/// Whether numbers look issued rather than measured. Large quantities differ in length or are round.
fn are_serials(numbers: &[f64]) -> bool {
    const ENOUGH: usize = 20;
    let mut sample: Vec<f64> = spread(numbers.len(), SAMPLE).map(|row| numbers[row]).collect();
    sample.sort_unstable_by(f64::total_cmp);
    sample.dedup();
    if sample.len() < ENOUGH || sample[0] < 0.0 || !are_whole(&sample) {
        return false;
    }
    let digits = |number: f64| (number as u64).checked_ilog10().map_or(1, |power| power + 1);
    let at = |share: f64| sample[(share * (sample.len() - 1) as f64) as usize];
    let share = |test: &dyn Fn(f64) -> bool| {
        sample.iter().filter(|&&number| test(number)).count() as f64 / sample.len() as f64
    };
    let (length, low, span) = (digits(at(0.5)), at(0.0), at(1.0) - at(0.0));
    // Tens of millions are a usual amount, but amounts thin out toward the ends of their range.
    let is_even = || [0.1, 0.5, 0.9].iter().all(|&q| ((at(q) - low) / span - q).abs() < 0.08);
    (length > 8 || (length == 8 && is_even()))
        && share(&|number| digits(number) == length) >= 0.85
        && share(&|number| number % 10.0 == 0.0) < 0.5
}

fn of_codes(cells: &Cells, reader: &Reader, reason: &str) -> Guess {
    let sample = sample_categories(cells, reader);
    let repeats = sample.levels.len() * 2 <= sample.counts.iter().sum()
        && sample.levels.len() <= USUAL_LEVELS;
    Guess::new(if repeats { Role::Category } else { Role::Id }, reason)
}

fn of_lists(lengths: &[usize]) -> Guess {
    let mut lengths = lengths.to_vec();
    lengths.sort_unstable();
    let usual = lengths.iter().filter(|&&length| length == lengths[lengths.len() / 2]).count();
    // A few odd lengths are mistakes, which reading will report.
    if lengths.len() - usual <= (lengths.len() / 10).max(1) {
        Guess::new(Role::Vector, "lists of numbers")
    } else {
        Guess::new(Role::Ignored, "lists of different lengths")
    }
}

fn of_words(name: &str, cells: &Cells, reader: &Reader) -> Guess {
    let Categories { levels, counts, .. } = sample_categories(cells, reader);
    let filled: usize = counts.iter().sum();
    // Scripts without spaces have about two characters a word.
    let n_words = |text: &String| {
        text.split_whitespace().count() + text.chars().filter(|&c| is_unspaced(c)).count() / 2
    };
    let are_sentences = levels.iter().map(n_words).sum::<usize>() >= 4 * levels.len().max(1);
    let rarely_repeat =
        levels.len() * 2 > filled && (levels.len() > 10 || (levels.len() == filled && filled > 2));
    if are_sentences && (rarely_repeat || levels.len() > USUAL_LEVELS) {
        Guess::new(Role::Text, "free text")
    } else if rarely_repeat {
        Guess::new(Role::Id, "nearly every value is different")
    } else if counts.iter().take(USUAL_LEVELS).sum::<usize>() * 2 < filled {
        Guess::new(
            Role::Id,
            format!("at least {}, none of them common", counted(levels.len(), "different value")),
        )
    } else if levels.len() > FEW_NAMES && is_personal(name) {
        Guess::new(Role::Id, "names")
    } else if is_class(name) {
        Guess::new(Role::Category, "repeated labels (if they are known classes, say --truth)")
    } else {
        Guess::new(Role::Category, "repeated labels")
    }
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}
