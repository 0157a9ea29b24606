//! One column's means, medians or shares, in each cluster and over all rows.

use std::borrow::Cow;
use std::f64::consts::TAU;

use klump_table::spelling::{date_of, rounded, shortened, with_unit};
use klump_table::stats::{Moments, spread};
use klump_table::{Categories, Transform, Values, Variable, on_circle};

use super::median::medians;
use super::{Groups, percent};
use crate::{Measure, Rows};

/// The items of longer vectors mean nothing one by one, and are not profiled.
pub(super) const MAX_PROFILED_ITEMS: usize = 32;
/// The commonest levels, among which the telling ones are sought.
const MAX_LEVELS: usize = 1000;
/// The levels whose share is given in every cluster.
const MAX_COMPARED_LEVELS: usize = 8;
/// A mean point nearer than this to the middle of its circle has no direction to speak of.
const LEAST_RESULTANT: f64 = 0.2;
/// A longer level would push its share out of sight.
const MAX_LEVEL_CHARS: usize = 32;

/// A column to describe.
pub(super) enum Profiled<'a> {
    Numbers(Numbers<'a>),
    Categories { name: &'a str, categories: &'a Categories },
}

pub(super) struct Numbers<'a> {
    pub name: String,
    pub values: Cow<'a, [f64]>,
    transform: &'a Transform,
    unit: &'a str,
}

/// Some rows of a group.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub n_rows: usize,
    pub weight: f64,
}

impl Count {
    pub fn add(&mut self, weight: f64) {
        *self = Self { n_rows: self.n_rows + 1, weight: self.weight + weight };
    }

    pub fn total(counts: impl Iterator<Item = Self>) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            n_rows: a.n_rows + b.n_rows,
            weight: a.weight + b.weight,
        })
    }
}

impl<'a> Profiled<'a> {
    pub fn all_of(transform: &'a Transform, variable: &'a Variable) -> Vec<Self> {
        let Variable { name, unit, values, .. } = variable;
        let numbers = |name: String, values: Cow<'a, [f64]>| {
            Self::Numbers(Numbers { name, values, transform, unit })
        };
        match values {
            Values::Numbers(values) => vec![numbers(name.clone(), values[..].into())],
            Values::Dates(days) => vec![numbers(name.clone(), days.into())],
            Values::Categories(categories) => vec![match zeros_and_ones(categories) {
                Some(values) => numbers(name.clone(), values.into()),
                None => Self::Categories { name, categories },
            }],
            Values::Vectors { matrix, .. } if matrix.width > MAX_PROFILED_ITEMS => Vec::new(),
            Values::Vectors { matrix, missing } => {
                let item = |(item, mut values): (usize, Vec<f64>)| {
                    missing.iter().for_each(|&row| values[row] = f64::NAN);
                    numbers(format!("{name}[{item}]"), values.into())
                };
                matrix.columns().into_iter().enumerate().map(item).collect()
            }
        }
    }

    /// A measure for each cluster, and a last one for all rows. `sizes` counts the same groups.
    pub fn measures(&self, groups: &Groups, sizes: &[Count], rows: Rows) -> Vec<Measure> {
        let (mut measures, filled) = match self {
            Self::Numbers(numbers) => numbers.measures(groups, rows),
            Self::Categories { name, categories } => shares(name, categories, groups, sizes, rows),
        };
        let blank = |group: usize| match sizes[group] {
            Count { n_rows, .. } if n_rows < rows.fewest() => f64::NAN,
            Count { n_rows, .. } if n_rows == filled[group].n_rows => 0.0,
            Count { weight, .. } => 1.0 - filled[group].weight / weight,
        };
        for (group, measure) in measures.iter_mut().enumerate() {
            (measure.n_rows, measure.blank) = (filled[group].n_rows, blank(group));
        }
        measures
    }

    /// The column's name, and one row's value for reading. A level that no other row has is left out.
    pub fn of_row(&self, row: usize, groups: &Groups) -> (String, String) {
        match self {
            Self::Numbers(numbers) => (numbers.name.clone(), numbers.show(numbers.values[row])),
            Self::Categories { name, categories: Categories { codes, levels, counts } } => {
                // A sample may hold its typical rows a second time, without weight.
                let n_copies =
                    usize::from(groups.weights.is_some_and(|weights| weights[row] == 0.0));
                let code = codes[row] as usize;
                let level = levels
                    .get(code)
                    .filter(|&level| counts[code] > 1 + n_copies && level != Categories::BLANK);
                (name.to_string(), level.cloned().unwrap_or_default())
            }
        }
    }
}

/// A category of 0 and 1 is described as the same flag among numbers is.
fn zeros_and_ones(Categories { codes, levels, .. }: &Categories) -> Option<Vec<f64>> {
    let digit = |level: &String| ["0", "1"].iter().position(|digit| digit == level);
    let digits: Vec<usize> = levels.iter().map(digit).collect::<Option<_>>()?;
    let value = |&code: &u32| digits.get(code as usize).map_or(f64::NAN, |&digit| digit as f64);
    Some(codes.iter().map(value).collect())
}

impl Numbers<'_> {
    /// The measures, and the rows of each group that have a value.
    fn measures(&self, groups: &Groups, rows: Rows) -> (Vec<Measure>, Vec<Count>) {
        let Self { name, values, transform, unit } = self;
        if let Transform::Cycle { period, .. } = transform {
            return self.cyclic_measures(*period, groups, rows);
        }
        let is_flag = unit.is_empty() && values.iter().all(|&x| x == 0.0 || x == 1.0 || x.is_nan());
        let (is_logged, limits) = match **transform {
            Transform::Number { knee, limits, .. } => (knee.is_some(), limits),
            _ => (false, None),
        };
        let has_strays = || {
            let [low, high] = limits.map_or([f64::MIN, f64::MAX], |limits| limits.fences);
            values.iter().fold(false, |found, &x| found | (x < low) | (x > high))
        };
        let (means, filled) = match transform.period() {
            Some(period) => {
                let (points, filled) = self.mean_points(period, groups, rows);
                (points.into_iter().map(|point| self.value_at(point, period)).collect(), filled)
            }
            None => means(values, groups, rows),
        };
        // A median is the value of one row.
        let (statistic, middles) =
            match (is_logged || has_strays()) && !is_flag && rows != Rows::None {
                true => ("median", medians(groups, values)),
                false => ("mean", means),
            };
        let overall = middles[groups.n_groups];
        let difference = |value: f64| {
            let compared = |x: f64| {
                limits.map_or(transform.compared(x), |limits| limits.pull_in(transform.compared(x)))
            };
            let difference = compared(value) - compared(overall);
            transform
                .period()
                .map_or(difference, |period| difference - period * (difference / period).round())
        };
        let sample: Vec<f64> =
            spread(values.len(), 4096).map(|row| difference(values[row])).collect();
        let deviation = Moments::of(&sample, None).deviation;
        let show = |value: f64| if is_flag { percent(value) } else { self.show(value) };
        let measure = |&value: &f64| Measure {
            column: name.clone(),
            statistic,
            value,
            overall,
            effect: standardised(difference(value), deviation),
            shown: show(value),
            overall_shown: show(overall),
            is_flag,
            is_date: matches!(transform, Transform::Number { date: true, .. }),
            ..Measure::default()
        };
        (middles.iter().map(measure).collect(), filled)
    }

    /// A cycle has no high and low, so a cluster stands out by how far its mean point lies from that of all rows.
    fn cyclic_measures(
        &self,
        period: f64,
        groups: &Groups,
        rows: Rows,
    ) -> (Vec<Measure>, Vec<Count>) {
        let (points, filled) = self.mean_points(period, groups, rows);
        let all @ [x, y] = points[groups.n_groups];
        let show = |point: [f64; 2]| match point[0].hypot(point[1]) < LEAST_RESULTANT {
            true => "all round".to_owned(),
            false => self.show(self.value_at(point, period)),
        };
        let measure = |&point: &[f64; 2]| Measure {
            column: self.name.clone(),
            statistic: Measure::CIRCULAR_MEAN,
            value: self.value_at(point, period),
            overall: self.value_at(all, period),
            effect: standardised((point[0] - x).hypot(point[1] - y), (1.0 - x * x - y * y).sqrt()),
            shown: show(point),
            overall_shown: show(all),
            ..Measure::default()
        };
        (points.iter().map(measure).collect(), filled)
    }

    /// Each group's mean, with the values as points of the unit circle. That of 23 and 1 o'clock is at midnight.
    fn mean_points(&self, period: f64, groups: &Groups, rows: Rows) -> (Vec<[f64; 2]>, Vec<Count>) {
        let [(cosines, filled), (sines, _)] = [0, 1].map(|axis| {
            let values: Vec<f64> =
                self.values.iter().map(|&x| on_circle(x, period)[axis]).collect();
            means(&values, groups, rows)
        });
        (cosines.into_iter().zip(sines).map(Into::into).collect(), filled)
    }

    /// The value in the direction of `point`, as the column would write it.
    fn value_at(&self, [cosine, sine]: [f64; 2], period: f64) -> f64 {
        let value = sine.atan2(cosine) / TAU * period;
        let is_signed = value < 0.0 && self.values.iter().any(|&value| value < 0.0);
        if is_signed { value } else { value.rem_euclid(period) }
    }

    pub fn show(&self, value: f64) -> String {
        match self.unit {
            _ if value.is_nan() => String::new(),
            _ if matches!(self.transform, Transform::Number { date: true, .. }) => date_of(value),
            _ if matches!(self.transform, Transform::Cycle { clock: true, .. }) => {
                let minutes = (value * 60.0).round() as u32;
                format!("{:02}:{:02}", minutes / 60 % 24, minutes % 60)
            }
            unit => with_unit(&rounded(value), unit),
        }
    }
}

/// The mean of each group, and its rows that have a value.
fn means(values: &[f64], groups: &Groups, rows: Rows) -> (Vec<f64>, Vec<Count>) {
    let mut totals = vec![(0.0, Count::default()); groups.n_groups];
    groups.for_each(values, |cluster, value, weight| {
        if !value.is_nan() {
            totals[cluster].0 += weight * value;
            totals[cluster].1.add(weight);
        }
    });
    let mut filled: Vec<Count> = totals.iter().map(|&(_, count)| count).collect();
    filled.push(Count::total(filled.iter().copied()));
    // A mean that is withheld could be worked out from that of all rows, so it is no part of that.
    for total in totals.iter_mut().filter(|(_, count)| count.n_rows < rows.fewest()) {
        *total = Default::default();
    }
    totals.push((
        totals.iter().map(|total| total.0).sum(),
        Count::total(totals.iter().map(|total| total.1)),
    ));
    (totals.iter().map(|(sum, count)| sum / count.weight).collect(), filled)
}

/// Each group's most telling level, and its rows that have a level. Shares are of blank rows too.
fn shares(
    name: &str,
    categories: &Categories,
    groups: &Groups,
    sizes: &[Count],
    rows: Rows,
) -> (Vec<Measure>, Vec<Count>) {
    let (n_levels, all) = (categories.levels.len().min(MAX_LEVELS), groups.n_groups);
    // The last place of each tally holds the rarer levels.
    let mut tallies = vec![vec![Count::default(); n_levels + 1]; all];
    // Blanks that are an answer have a level, but are described as all blanks are.
    let blank = categories.levels.iter().position(|level| level == Categories::BLANK);
    groups.for_each(&categories.codes, |cluster, code, weight| {
        if code != Categories::MISSING && Some(code as usize) != blank {
            tallies[cluster][n_levels.min(code as usize)].add(weight);
        }
    });
    let filled = |tally: &Vec<Count>| Count::total(tally.iter().copied());
    let mut filled: Vec<Count> = tallies.iter().map(filled).collect();
    filled.push(Count::total(filled.iter().copied()));
    // As with means, a cluster that is withheld is no part of all rows.
    let told = || (0..all).filter(|&cluster| sizes[cluster].n_rows >= rows.fewest());
    let of_all = |level: usize| Count::total(told().map(|cluster| tallies[cluster][level]));
    tallies.push((0..=n_levels).map(of_all).collect());
    let all_weight = Count::total(told().map(|cluster| sizes[cluster])).weight;

    let share = |group: usize, level: usize| match tallies[group][level] {
        Count { n_rows, .. } if (1..rows.fewest()).contains(&n_rows) => f64::NAN,
        _ if sizes[group].n_rows < rows.fewest() => f64::NAN,
        Count { weight, .. } => {
            weight / if group == all { all_weight } else { sizes[group].weight }
        }
    };
    let excess = |group: usize, level: usize| share(group, level) - share(all, level);
    let of_level =
        |group: usize, level: usize| (categories.levels[level].clone(), share(group, level));
    // A level that one row has tells of that row, and not of a cluster.
    let shared: Vec<usize> =
        (0..n_levels).filter(|&level| tallies[all][level].n_rows > 1).collect();
    let contrast = |level: usize| -> f64 {
        (0..all)
            .map(|cluster| (sizes[cluster].weight * excess(cluster, level).powi(2)).max(0.0))
            .sum()
    };
    let mut compared: Vec<(usize, f64)> =
        shared.iter().map(|&level| (level, contrast(level))).collect();
    compared.sort_by(|a, b| b.1.total_cmp(&a.1));
    compared.truncate(MAX_COMPARED_LEVELS);
    compared.sort_by_key(|&(level, _)| level);

    let measure = |group: usize| {
        let merit =
            |level: usize| if group == all { share(all, level) } else { excess(group, level) };
        let known = shared.iter().rev().filter(|&&level| !merit(level).is_nan());
        let telling = match known.max_by(|&&a, &&b| merit(a).total_cmp(&merit(b))) {
            Some(&level) => Measure::of_level(name, &of_level(group, level), share(all, level)),
            None => Measure::of_share(name, "share", "", f64::NAN, f64::NAN),
        };
        Measure {
            levels: compared.iter().map(|&(level, _)| of_level(group, level)).collect(),
            ..telling
        }
    };
    ((0..=all).map(measure).collect(), filled)
}

impl Measure {
    /// The share of a cluster's rows that are `what`.
    fn of_share(
        column: &str,
        statistic: &'static str,
        what: &str,
        value: f64,
        overall: f64,
    ) -> Self {
        Self {
            column: column.to_owned(),
            statistic,
            value,
            overall,
            effect: standardised(value - overall, (overall * (1.0 - overall)).sqrt()),
            shown: if value.is_nan() {
                String::new()
            } else {
                format!("{} {}", shortened(what, MAX_LEVEL_CHARS), percent(value))
            },
            overall_shown: percent(overall),
            ..Self::default()
        }
    }

    /// The share of one level, against its `overall` share.
    pub(crate) fn of_level(column: &str, (level, share): &(String, f64), overall: f64) -> Self {
        Self {
            level: Some(level.clone()),
            ..Self::of_share(column, "share", level, *share, overall)
        }
    }

    /// The share of blank cells in this column, against that in the measure over `all` rows.
    pub(crate) fn of_blanks(&self, all: &Self) -> Self {
        let measure = Self::of_share(&self.column, "blank", "blank", self.blank, all.blank);
        Self { n_rows: self.n_rows, blank: self.blank, ..measure }
    }
}

fn standardised(difference: f64, deviation: f64) -> f64 {
    Some(difference / deviation).filter(|effect| effect.is_finite()).unwrap_or(0.0)
}
