//! The test that best divides some rows of the sample, by Gini impurity.

use klump_table::{Categories, Feature, Transform, Variable};
use rayon::prelude::*;

use super::FEWEST_ROWS;
use crate::explain::disclosure::is_contact;
use crate::rules::{Cells, Test};

/// A longer list of levels is no longer read.
pub(super) const MOST_LEVELS: usize = 4;
/// A rounder threshold is worth this share of a test's gain.
const PRICE_OF_ROUNDNESS: f64 = 0.005;

#[derive(Default)]
pub(super) struct Sample<'a> {
    pub columns: Vec<Column<'a>>,
    /// The class of each row.
    pub classes: Vec<usize>,
    /// For each class, the rows that one of its rows stands for.
    pub weights: Vec<f64>,
}

pub(super) struct Column<'a> {
    /// The index of its feature.
    pub index: usize,
    pub feature: &'a Feature,
    pub cells: Vec<f64>,
    /// Whether any row of the table is blank.
    pub has_blanks: bool,
    /// For a category, whether each level may be named.
    pub is_nameable: Vec<bool>,
    /// For numbers, the rows that have one, from the least.
    order: Vec<usize>,
    is_whole: bool,
}

impl<'a> Column<'a> {
    pub fn new(index: usize, feature: &'a Feature, variable: &Variable, rows: &[usize]) -> Self {
        let all = Cells::of(&feature.transform, variable);
        let cells: Vec<f64> = rows.iter().map(|&row| all.get(row)).collect();
        let (mut has_blanks, mut is_nameable, mut order) = (variable.n_missing > 0, vec![], vec![]);
        if let Transform::Category { levels, .. } = &feature.transform {
            let mut counts = vec![0; levels.len()];
            cells.iter().filter(|&&cell| cell >= 0.0).for_each(|&cell| counts[cell as usize] += 1);
            let may_name = |(level, n): (&String, usize)| n >= FEWEST_ROWS && !is_contact(level);
            is_nameable = levels.iter().zip(counts).map(may_name).collect();
            has_blanks |= levels.iter().any(|level| level == Categories::BLANK);
        } else {
            order.extend((0..cells.len()).filter(|&row| !cells[row].is_nan()));
            order.sort_unstable_by(|&a, &b| cells[a].total_cmp(&cells[b]));
        }
        let is_whole = order.iter().all(|&row| cells[row].fract() == 0.0);
        Self { index, feature, cells, has_blanks, is_nameable, order, is_whole }
    }

    /// The seconds in one of its units, if it holds dates or times of day.
    pub fn seconds(&self) -> Option<f64> {
        match self.feature.transform {
            Transform::Number { date: true, .. } => Some(86_400.0),
            Transform::Cycle { clock: true, .. } => Some(3600.0),
            _ => None,
        }
    }

    /// A round threshold from `low` to `high`.
    fn threshold(&self, low: f64, high: f64) -> f64 {
        let middle = low.midpoint(high);
        let fits = |value: &f64| (low..=high).contains(value);
        if let Some(unit) = self.seconds() {
            let steps = [86_400.0, 3600.0, 900.0, 60.0, 1.0];
            let mut round = steps.into_iter().map(|step| (middle * unit / step).round() * step);
            let seconds = match self.is_whole {
                true => middle.ceil() * unit,
                false => round.find(|at| fits(&(at / unit))).unwrap_or((middle * unit).ceil()),
            };
            // Half a second early, so that a rounding error cannot move a time that lies on it.
            return (seconds - 0.5) / unit;
        }
        let rounded = (0..17).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
        let roundest = [0.0].into_iter().chain(rounded).find(fits).unwrap_or(middle);
        // Adding zero drops the sign of -0.
        if self.is_whole { roundest.ceil() + 0.0 } else { roundest }
    }
}

/// The rows on the passing side of a test.
#[derive(Clone)]
struct Side<'a> {
    n_rows: usize,
    weights: Vec<f64>,
    /// The rows of both sides, and the weight of each class among them.
    whole: (usize, &'a [f64]),
}

impl Side<'_> {
    fn add(&mut self, class: usize, weight: f64) {
        self.n_rows += 1;
        self.weights[class] += weight;
    }

    fn with(&self, other: &Self) -> Self {
        let weights = self.weights.iter().zip(&other.weights).map(|(a, b)| a + b).collect();
        Self { n_rows: self.n_rows + other.n_rows, weights, whole: self.whole }
    }

    /// The fall in impurity, times the weight. Zero if either side has too few rows.
    fn gain(&self) -> f64 {
        let (n_rows, totals) = self.whole;
        if self.n_rows.min(n_rows - self.n_rows) < FEWEST_ROWS {
            return 0.0;
        }
        let (own, all) = (self.weights.iter().sum::<f64>(), totals.iter().sum::<f64>());
        let share = own / all;
        let excess = |(weight, total): (&f64, &f64)| (weight - total * share).powi(2);
        self.weights.iter().zip(totals).map(excess).sum::<f64>() / (share * (all - own))
    }
}

impl Sample<'_> {
    pub fn weigh(&self, rows: &[usize]) -> Vec<f64> {
        let mut weights = vec![0.0; self.weights.len()];
        rows.iter().for_each(|&row| weights[self.classes[row]] += self.weights[self.classes[row]]);
        weights
    }

    /// The rows that pass, and the others.
    pub fn divide(&self, rows: &[usize], test: &Test) -> (Vec<usize>, Vec<usize>) {
        let column = &self.columns[self.columns.partition_point(|own| own.index < test.feature)];
        rows.iter().partition(|&&row| test.passes(column.cells[row]))
    }

    /// The test with the largest gain. `weights` are those of the `rows`.
    pub fn best_test(&self, rows: &[usize], weights: &[f64]) -> Option<(f64, Test)> {
        if weights.iter().filter(|&&weight| weight > 0.0).count() < 2 {
            return None;
        }
        let best =
            self.tests(rows, weights).into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
        // Rounding may have moved a threshold past values that differ only in their last digit.
        let (yes, no) = self.divide(rows, &best.1);
        (best.0 > 0.0 && yes.len().min(no.len()) >= FEWEST_ROWS).then_some(best)
    }

    /// Keeps the columns that best divide all rows.
    pub fn keep_best_columns(&mut self, most: usize) {
        if self.columns.len() > most {
            let rows = Vec::from_iter(0..self.classes.len());
            let mut tests = self.tests(&rows, &self.weigh(&rows));
            tests.sort_by(|a, b| b.0.total_cmp(&a.0));
            self.columns.retain(|own| tests[..most].iter().any(|test| test.1.feature == own.index));
        }
    }

    /// The best test of each column, with its gain.
    fn tests(&self, rows: &[usize], weights: &[f64]) -> Vec<(f64, Test)> {
        let mut is_member = vec![false; self.classes.len()];
        rows.iter().for_each(|&row| is_member[row] = true);
        let empty =
            Side { n_rows: 0, weights: vec![0.0; weights.len()], whole: (rows.len(), weights) };
        let of_column = |column: &Column| match column.feature.transform {
            Transform::Category { .. } => self.best_levels(column, rows, &empty),
            _ => self.best_threshold(column, rows, &is_member, &empty),
        };
        self.columns.par_iter().map(of_column).collect()
    }

    fn add(&self, side: &mut Side, row: usize) {
        side.add(self.classes[row], self.weights[self.classes[row]]);
    }

    /// Adds levels, of which being blank is one, for as long as that gains.
    fn best_levels(&self, column: &Column, rows: &[usize], empty: &Side) -> (f64, Test) {
        let blank = column.is_nameable.len();
        let mut sides = vec![empty.clone(); blank + 1];
        for &row in rows {
            match column.cells[row] {
                cell if cell.is_nan() => self.add(&mut sides[blank], row),
                Cells::OTHER => {}
                level => self.add(&mut sides[level as usize], row),
            }
        }
        let may_name = |level: usize| level == blank || column.is_nameable[level];
        let mut open =
            Vec::from_iter((0..=blank).filter(|&at| may_name(at) && sides[at].n_rows > 0));
        let (mut gain, mut side) = (0.0, empty.clone());
        let mut test = Test { feature: column.index, ..Test::default() };
        while test.levels.len() < MOST_LEVELS {
            let gains = open.iter().rev().map(|&level| (side.with(&sides[level]).gain(), level));
            let best = gains.max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((more, level)) = best.filter(|best| best.0 > gain) else { break };
            (gain, side) = (more, side.with(&sides[level]));
            open.retain(|&other| other != level);
            if level == blank { test.blank = true } else { test.levels.push(level) }
        }
        (gain, test)
    }

    fn best_threshold(
        &self,
        column: &Column,
        rows: &[usize],
        is_member: &[bool],
        empty: &Side,
    ) -> (f64, Test) {
        let (cells, feature) = (&column.cells, column.index);
        let order: Vec<usize> =
            column.order.iter().copied().filter(|&row| is_member[row]).collect();
        let mut blanks = empty.clone();
        rows.iter().filter(|&&row| cells[row].is_nan()).for_each(|&row| self.add(&mut blanks, row));
        let mut best = (blanks.gain(), Test { feature, blank: true, ..Test::default() });
        for start in [empty, &blanks].into_iter().take(1 + blanks.n_rows.min(1)) {
            // For each gap between two values, its gain and the rank of the lower value.
            let (mut side, mut gaps) = (start.clone(), Vec::with_capacity(order.len()));
            for (rank, pair) in order.windows(2).enumerate() {
                self.add(&mut side, pair[0]);
                // A threshold beside the least or greatest value would tell that one, blanks or not.
                let is_inside = (rank + 1).min(order.len() - rank - 1) >= FEWEST_ROWS;
                if is_inside && cells[pair[0]] < cells[pair[1]] {
                    gaps.push((side.gain(), rank));
                }
            }
            let top = (0..gaps.len()).max_by(|&a, &b| gaps[a].0.total_cmp(&gaps[b].0));
            let Some(top) = top.filter(|&top| gaps[top].0 > best.0) else { continue };
            let (gain, rank) = gaps[top];
            let is_near = |gap: &&(f64, usize)| gap.0 >= (1.0 - PRICE_OF_ROUNDNESS) * gain;
            let first = gaps[..top].iter().rev().take_while(is_near).last().unwrap_or(&gaps[top]);
            let last = gaps[top..].iter().take_while(is_near).last().unwrap_or(&gaps[top]);
            // Rows beyond the sample fill the ends of a gap, so those are kept clear.
            let within = |rank: usize, share: f64| {
                cells[order[rank]] * (1.0 - share) + cells[order[rank + 1]] * share
            };
            let below = Some(column.threshold(within(first.1, 0.25), within(last.1, 0.75)));
            // Where no row is blank, a later one goes with most.
            let blank = start.n_rows > 0 || (blanks.n_rows == 0 && 2 * (rank + 1) > order.len());
            best = (gain, Test { feature, below, blank, levels: Vec::new() });
        }
        best
    }
}
