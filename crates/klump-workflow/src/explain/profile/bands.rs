//! A column's values in a few bands. That is enough to colour a dot, and tells little of its row.

use klump_table::{Categories, Transform, Values, Variable};

use super::measures::{MAX_PROFILED_ITEMS, Numbers, Profiled};

const MAX_BANDS: usize = 10;
/// A rarer level or value tells of its rows, and gets no band of its own.
const FEWEST_ROWS: usize = 3;
/// The share of rows at either end that have no say in the steps.
const TAIL: f64 = 0.01;
/// If equal steps put more than this share of the rows in one band, the steps follow the rows.
const CROWDED: f64 = 0.6;

/// A column of a sample.
pub(crate) struct Banded<'a> {
    pub name: String,
    /// What each band is called.
    pub bands: Vec<String>,
    /// Each row's band, which is one beyond the last for a blank.
    pub codes: Vec<u8>,
    /// For numbers, the values at which the bands after the first begin.
    pub edges: Option<Vec<f64>>,
    column: Profiled<'a>,
}

impl<'a> Banded<'a> {
    /// How many [`all_of`](Self::all_of) gives.
    pub fn count(variable: &Variable) -> usize {
        match &variable.values {
            Values::Vectors { matrix, .. } if matrix.width > MAX_PROFILED_ITEMS => 0,
            Values::Vectors { matrix, .. } => matrix.width,
            _ => 1,
        }
    }

    pub fn all_of(transform: &'a Transform, variable: &'a Variable) -> Vec<Self> {
        Profiled::all_of(transform, variable).into_iter().map(Self::new).collect()
    }

    fn new(column: Profiled<'a>) -> Self {
        let (name, (bands, codes, edges)) = match &column {
            Profiled::Numbers(numbers) => (numbers.name.clone(), of_numbers(numbers)),
            Profiled::Categories { name, categories } => (name.to_string(), of_levels(categories)),
        };
        Self { name, bands, codes, edges, column }
    }

    /// One row's value for reading. A rare level is left out.
    pub fn cell(&self, row: usize) -> String {
        match &self.column {
            Profiled::Numbers(numbers) => numbers.show(numbers.values[row]),
            Profiled::Categories { categories: Categories { codes, levels, counts }, .. } => {
                let code = codes[row] as usize;
                let level = levels.get(code).filter(|_| counts[code] >= FEWEST_ROWS);
                level.cloned().unwrap_or_default()
            }
        }
    }

    /// Where the edges lie on an axis, given where each row does, and what they are called.
    pub fn ticks(&self, position: impl Fn(usize) -> f64) -> Vec<(f64, String)> {
        let Profiled::Numbers(numbers) = &self.column else { return Vec::new() };
        let values = || numbers.values.iter().copied().zip(0..);
        let tick = |&edge: &f64| {
            let below = values().filter(|row| row.0 < edge).max_by(|a, b| a.0.total_cmp(&b.0))?;
            let above = values().filter(|row| row.0 >= edge).min_by(|a, b| a.0.total_cmp(&b.0))?;
            let (share, start) = ((edge - below.0) / (above.0 - below.0), position(below.1));
            Some((start + share * (position(above.1) - start), numbers.show(edge)))
        };
        self.edges.iter().flatten().filter_map(tick).collect()
    }
}

type Bands = (Vec<String>, Vec<u8>, Option<Vec<f64>>);

/// The commonest levels, and one band for the rest.
fn of_levels(Categories { codes, levels, counts }: &Categories) -> Bands {
    let present =
        || (0..levels.len()).filter(|&at| counts[at] > 0 && levels[at] != Categories::BLANK);
    let common = present().filter(|&at| counts[at] >= FEWEST_ROWS);
    let named = Vec::from_iter(common.take(MAX_BANDS));
    let mut bands = Vec::from_iter(named.iter().map(|&at| levels[at].clone()));
    bands.extend((present().count() > named.len()).then(|| "(other)".to_owned()));
    let band = |&code: &u32| match levels.get(code as usize) {
        Some(level) if level != Categories::BLANK => {
            named.iter().position(|&at| at == code as usize).unwrap_or(named.len())
        }
        _ => bands.len(),
    };
    let codes = codes.iter().map(|code| band(code) as u8).collect();
    (bands, codes, None)
}

/// A band for each of a few values, or else for each step. The outer steps are open, so no extreme is told.
fn of_numbers(numbers: &Numbers) -> Bands {
    let mut sorted = Vec::from_iter(numbers.values.iter().copied().filter(|x| x.is_finite()));
    sorted.sort_by(f64::total_cmp);
    let runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b).take(MAX_BANDS + 1));
    let (edges, bands): (Vec<f64>, Vec<String>) =
        if runs.len() <= MAX_BANDS && runs.iter().all(|run| run.len() >= FEWEST_ROWS) {
            let values = || runs.iter().map(|run| run[0]);
            (values().skip(1).collect(), values().map(|value| numbers.show(value)).collect())
        } else {
            let edges = steps(&sorted);
            let edge = |at: usize| edges.get(at).map(|&edge| numbers.show(edge));
            let band = |at: usize| match (at.checked_sub(1).and_then(edge), edge(at)) {
                (Some(low), Some(high)) => format!("{low} to {high}"),
                (Some(low), None) => format!("{low} and up"),
                (None, Some(high)) => format!("under {high}"),
                (None, None) => "any".to_owned(),
            };
            let bands = (0..=edges.len()).map(band).collect();
            (edges, bands)
        };
    let band = |&x: &f64| {
        if x.is_finite() { edges.partition_point(|&edge| edge <= x) } else { bands.len() }
    };
    let codes = numbers.values.iter().map(|x| band(x) as u8).collect();
    (bands, codes, Some(edges))
}

/// Round values that cut some `sorted` ones into bands.
fn steps(sorted: &[f64]) -> Vec<f64> {
    let quantile = |share: f64| sorted[(share * (sorted.len() - 1) as f64).round() as usize];
    let (low, high) = (quantile(TAIL), quantile(1.0 - TAIL));
    let are_whole = sorted.iter().all(|x| x.fract() == 0.0);
    let step = round_up((high - low) / (MAX_BANDS - 1) as f64).max(f64::from(are_whole));
    let is_inside = |edge: &f64| *edge > sorted[0] && *edge <= high;
    let multiples = (1..MAX_BANDS).map(|at| ((low / step).floor() + at as f64) * step);
    let mut edges = Vec::from_iter(multiples.filter(is_inside));
    let mut cuts = Vec::from_iter(edges.iter().map(|&edge| sorted.partition_point(|&x| x < edge)));
    cuts.insert(0, 0);
    cuts.push(sorted.len());
    if cuts.windows(2).any(|cut| (cut[1] - cut[0]) as f64 > CROWDED * sorted.len() as f64) {
        let share = |at: usize| at as f64 / MAX_BANDS as f64;
        // Each is rounded to the size of its band, so that it is round but stays near its quantile.
        let edge = |at: usize| {
            let (value, width) =
                (quantile(share(at)), quantile(share(at)) - quantile(share(at - 1)));
            let step = 10f64.powf(width.log10().floor()).max(f64::from(are_whole));
            (value / step).round() * step
        };
        edges.extend((1..MAX_BANDS).map(edge).filter(is_inside));
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        edges.truncate(MAX_BANDS - 1);
    }
    edges.dedup();
    edges
}

/// The least of 1, 2 and 5 times a power of ten that reaches `value`.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|times| times * power >= value).unwrap_or(10.0) * power
}
