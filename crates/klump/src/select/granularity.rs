//! The gaps that a column's own values leave, whatever the groups: the steps of a rating, the two
//! values of a flag, the jump from a spike at zero to the other amounts.

use std::ops::Range;

use klump_kernels::Rows;

use super::thresholds::*;
use super::valley::mean_and_deviation;

/// A column's distinct values, ascending, with their counts.
pub(super) type Tally = Vec<(f64, usize)>;

/// How coarse the values of one column are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grain {
    /// Empty if there are many values.
    pub(super) tally: Tally,
    /// The usual distance from a value to the next.
    pub step: f64,
    /// A value that many rows share, and how far it stands from the others.
    pub spike: Option<(f64, f64)>,
    /// The share of the rows that lack the commonest value.
    pub minority: f64,
    /// Whether it is the cosine or the sine of a cycle.
    pub(super) is_on_ring: bool,
}

/// The grain of each column, and the runs of columns that make one variable.
pub(crate) struct Granularity {
    pub grains: Vec<Grain>,
    /// A run of several columns is a one-hot category, or a cycle.
    pub variables: Vec<Range<usize>>,
}

impl Grain {
    fn of(tally: Tally, is_complete: bool) -> Self {
        let n_rows: usize = tally.iter().map(|&(_, count)| count).sum();
        let mut gaps: Vec<(f64, usize)> = (0..tally.len())
            .map(|at| (gaps_beside(&tally, at).into_iter().fold(f64::MAX, f64::min), tally[at].1))
            .collect();
        gaps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mode = (0..tally.len()).max_by_key(|&at| tally[at].1).filter(|_| tally.len() > 1);
        let Some(mode) = mode else { return Self { tally, ..Self::default() } };
        let step = if is_complete { gaps[gaps.len() / 2].0 } else { 0.0 };
        let (value, count) = tally[mode];
        let spike = (count > 2 && count as f64 >= LEAST_SPIKE * n_rows as f64)
            .then(|| (value, reach(&tally, mode, count.min(n_rows - count).div_ceil(2))))
            .filter(|&(_, width)| width > UNEVENNESS * step);
        let (minority, tally) =
            (1.0 - count as f64 / n_rows as f64, if is_complete { tally } else { Vec::new() });
        Self { tally, step, spike, minority, is_on_ring: false }
    }

    /// The widest gap that its values leave between many rows.
    pub fn gap(&self) -> f64 {
        self.spike.map_or(self.step, |(_, width)| width)
    }

    /// The step at the first value from `value` on, if that is more than the usual one.
    pub(super) fn step_at(&self, value: f64) -> f64 {
        if self.tally.len() < 2 {
            return self.step;
        }
        let at = self.tally.partition_point(|seen| seen.0 < value - 1e-9 * self.step);
        let [below, above] = gaps_beside(&self.tally, at.min(self.tally.len() - 1));
        below.min(above).clamp(self.step, UNEVENNESS * self.step)
    }

    /// How many values there are, if they are few.
    pub fn n_values(&self) -> Option<usize> {
        Some(self.tally.len()).filter(|&count| count > 0)
    }

    /// Whether its values part the rows cleanly by themselves.
    pub fn is_categorical(&self) -> bool {
        self.n_values().is_some_and(|count| count <= MOST_LEVELS)
            || self.spike.is_some()
            || self.is_on_ring
    }
}

/// The distances from a value of `tally` to those below and above it.
pub(super) fn gaps_beside(tally: &Tally, at: usize) -> [f64; 2] {
    let below = at.checked_sub(1).map_or(f64::INFINITY, |below| tally[at].0 - tally[below].0);
    [below, tally.get(at + 1).map_or(f64::INFINITY, |above| above.0 - tally[at].0)]
}

/// How far from a value one must go to meet `n_rows` other rows.
fn reach(tally: &Tally, at: usize, mut n_rows: usize) -> f64 {
    let mut others: Tally =
        tally.iter().map(|&(value, count)| ((value - tally[at].0).abs(), count)).collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    let is_last = |&&(_, count): &&(f64, usize)| {
        n_rows = n_rows.saturating_sub(count);
        n_rows == 0
    };
    others[1..].iter().find(is_last).map_or(0.0, |&(distance, _)| distance)
}

impl Granularity {
    /// `rows` are in random order.
    pub fn of(rows: &Rows) -> Self {
        let mut tallies = tally_few_valued(rows).into_iter().peekable();
        let first_rows = rows.gather(0..rows.n_rows().min(SPIKE_ROWS));
        let grain = |column: usize| match tallies.next_if(|(at, _)| *at == column) {
            Some((_, tally)) => Grain::of(tally, true),
            None => {
                let mut values: Vec<f64> =
                    first_rows[column..].iter().step_by(rows.n_cols()).copied().collect();
                values.sort_unstable_by(f64::total_cmp);
                let runs = values.chunk_by(|a, b| a == b);
                Grain::of(runs.map(|run| (run[0], run.len())).collect(), false)
            }
        };
        let mut grains: Vec<Grain> = (0..rows.n_cols()).map(grain).collect();
        let mut variables: Vec<Range<usize>> = Vec::new();
        while let start = variables.last().map_or(0, |last| last.end)
            && start < grains.len()
        {
            let chord = ring_step(rows, &grains, start);
            let width = chord.map_or_else(|| one_hot_width(rows, &grains, start), |_| 2);
            for (grain, step) in
                grains[start..start + width].iter_mut().zip(chord.into_iter().cycle())
            {
                (grain.step, grain.spike, grain.is_on_ring) = (step, None, true);
            }
            variables.push(start..start + width);
        }
        Self { grains, variables }
    }

    /// Takes the gaps of a category for real if it is the only one, and holds nearly all the variance.
    pub(super) fn trusting_a_lone_category(mut self, rows: &Rows) -> Self {
        let is_category = |columns: &&Range<usize>| {
            matches!(self.grains[columns.start].n_values(), Some(2..=MOST_LEVELS))
        };
        let [lone] = self.variables.iter().filter(is_category).collect::<Vec<_>>()[..] else {
            return self;
        };
        let variance = |column: usize| {
            mean_and_deviation((0..rows.n_rows()).map(|row| rows.cell(row, column))).1.powi(2)
        };
        let total: f64 = (0..rows.n_cols()).map(variance).sum();
        if lone.clone().map(variance).sum::<f64>() >= LONE_SHARE * total {
            self.grains[lone.clone()].fill(Grain::default());
        }
        self
    }

    /// The variance that rounding to the steps stands for (Sheppard, 1897), summed over `columns`.
    pub fn rounding(&self, columns: impl Iterator<Item = usize>) -> f64 {
        let squares = columns.map(|column| self.grains[column].step.powi(2)).filter(|&x| x > 0.0);
        // A row that changes its level moves in two of a category's columns.
        squares.take(2).sum::<f64>() / 12.0
    }
}

/// The distance between neighbouring points, if two columns from `start` on hold points of a
/// circle about zero. Either column's own steps are shorter, and would not cover the gaps.
fn ring_step(rows: &Rows, grains: &[Grain], start: usize) -> Option<f64> {
    let counts = [grains[start].n_values(), grains.get(start + 1)?.n_values()];
    let points =
        || (0..rows.n_rows()).map(|row| (rows.cell(row, start), rows.cell(row, start + 1)));
    let radius = points().next().map(|(x, y)| x.hypot(y))?;
    if counts.iter().all(|count| count.is_some_and(|count| count <= 2))
        || points().any(|(x, y)| (x.hypot(y) - radius).abs() > 1e-6 * radius)
    {
        return None;
    }
    let mut angles: Vec<f64> = points().map(|(x, y)| y.atan2(x)).collect();
    angles.sort_unstable_by(f64::total_cmp);
    let gaps = angles.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 1e-6);
    gaps.reduce(f64::min).map(|gap| 2.0 * radius * (gap / 2.0).sin())
}

/// The columns from `start` on that encode one category, or 1.
fn one_hot_width(rows: &Rows, grains: &[Grain], start: usize) -> usize {
    let n_rows = rows.n_rows();
    let (mut is_taken, mut n_taken, mut collisions) = (vec![false; n_rows], 0, 0.0);
    let mut width = 0;
    for (column, grain) in grains.iter().enumerate().skip(start) {
        let (high, count) = match grain.tally[..] {
            [_, high] => high,
            // A level that none of these rows has.
            [_] if width > 0 && n_taken < n_rows => (f64::NAN, 0),
            _ => break,
        };
        let is_set = |row: &usize| rows.cell(*row, column) == high;
        if (0..n_rows).filter(is_set).any(|row| is_taken[row]) {
            break;
        }
        (0..n_rows).filter(is_set).for_each(|row| is_taken[row] = true);
        collisions += (n_taken * count) as f64 / n_rows as f64;
        (n_taken, width) = (n_taken + count, width + 1);
    }
    if collisions >= EXPECTED_COLLISIONS || n_taken == n_rows { width.max(1) } else { 1 }
}

/// The columns of at most [`MOST_VALUES`] values.
fn tally_few_valued(rows: &Rows) -> Vec<(usize, Tally)> {
    let mut tallies: Vec<(usize, Tally)> = (0..rows.n_cols()).map(|at| (at, Vec::new())).collect();
    let mut values = Vec::new();
    for row in 0..rows.n_rows() {
        values.clear();
        rows.append_row(row, &mut values);
        tallies.retain_mut(|(column, tally)| {
            let at = tally.partition_point(|seen| seen.0 < values[*column]);
            match tally.get_mut(at).filter(|seen| seen.0 == values[*column]) {
                Some((_, count)) => *count += 1,
                None => tally.insert(at, (values[*column], 1)),
            }
            tally.len() <= MOST_VALUES
        });
        if tallies.is_empty() {
            break;
        }
    }
    tallies
}
