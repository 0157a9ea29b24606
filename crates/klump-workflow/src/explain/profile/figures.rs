//! The figures of the columns that were kept out of the clustering, from sums that add up over the
//! blocks of a file.

use klump_table::spelling::{date_of, rounded, shortened, with_unit};
use klump_table::{ProfiledColumn, ProfiledKind, Table};
use rayon::prelude::*;

use super::measures::Count;
use super::median::medians;
use super::{Groups, percent};
use crate::{Cluster, Figures, Labelled, Result, Rows, Summary};

/// What stands for the levels that are too rare to be listed.
const OTHER: &str = "(other)";
/// The largest shares of a category, which are spelled out for reading.
const SHOWN_LEVELS: usize = 8;
const MAX_LEVEL_CHARS: usize = 32;

/// The values of one column in one group of rows.
#[derive(Clone, Debug, Default)]
struct Sum {
    count: Count,
    total: f64,
    /// For a category, the rows of each level, and last those of the rarer ones.
    levels: Vec<Count>,
    /// Known only for rows that were seen together.
    median: Option<f64>,
}

/// One column in each group, with its median over all of them.
#[derive(Clone, Debug, Default)]
struct Tally {
    groups: Vec<Sum>,
    median: Option<f64>,
}

/// For the clusters, whose noise comes after them, and then for each level: a tally of each column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tallies(Vec<Vec<Tally>>);

impl Sum {
    fn merge(&mut self, other: &Self) {
        self.count = Count::total([self.count, other.count].into_iter());
        self.total += other.total;
        self.levels.resize(other.levels.len().max(self.levels.len()), Count::default());
        for (own, &more) in self.levels.iter_mut().zip(&other.levels) {
            *own = Count::total([*own, more].into_iter());
        }
    }
}

impl Tally {
    fn of(kind: &ProfiledKind, values: &[f64], groups: &Groups, with_medians: bool) -> Self {
        let n_levels =
            if let ProfiledKind::Category { levels } = kind { levels.len() + 1 } else { 0 };
        let empty = Sum { levels: vec![Count::default(); n_levels], ..Sum::default() };
        let mut sums = vec![empty; groups.n_groups];
        groups.for_each(values, |group, value, weight| {
            if !value.is_nan() {
                let sum = &mut sums[group];
                sum.count.add(weight);
                sum.total += weight * value;
                sum.levels.get_mut(value as usize).into_iter().for_each(|level| level.add(weight));
            }
        });
        let has_order = matches!(kind, ProfiledKind::Amount { .. } | ProfiledKind::Date { .. });
        let mut medians =
            if with_medians && has_order { medians(groups, values) } else { Vec::new() };
        let median = medians.pop();
        sums.iter_mut().zip(medians).for_each(|(sum, median)| sum.median = Some(median));
        Self { groups: sums, median }
    }
}

impl Tallies {
    /// Adds up the `columns` of the labelled `rows` of `table`. `weights` has one for each of those.
    /// The rows of one block of a file give no medians.
    pub fn of(
        columns: &[ProfiledColumn],
        (table, na): (&Table, &[String]),
        (rows, n_clusters): (&Labelled, usize),
        weights: Option<&[f64]>,
        with_medians: bool,
    ) -> Result<Self> {
        if columns.is_empty() {
            return Ok(Self::default());
        }
        let values = columns.iter().map(|column| column.read(table, na));
        let values: Vec<_> = values.collect::<klump_table::Result<_>>()?;
        let levels = rows.levels.iter().map(|labels| Groups::of_level(labels, weights));
        let tally = |groups: Groups| {
            let columns = columns.par_iter().zip(&values);
            columns
                .map(|(one, values)| Tally::of(&one.kind, values, &groups, with_medians))
                .collect()
        };
        Ok(Self(
            [Groups::new(rows, weights, n_clusters)].into_iter().chain(levels).map(tally).collect(),
        ))
    }

    /// Adds the tallies of later rows.
    pub fn merge(&mut self, later: Self) {
        if self.0.is_empty() {
            return *self = later;
        }
        for (own, more) in self.0.iter_mut().flatten().zip(later.0.iter().flatten()) {
            own.groups.resize(more.groups.len().max(own.groups.len()), Sum::default());
            own.groups.iter_mut().zip(&more.groups).for_each(|(sum, more)| sum.merge(more));
        }
    }
}

impl Summary {
    /// Gives all rows, the clusters, the noise and every level their figures. Where the `tallies`
    /// have no medians, the earlier ones stay.
    pub(crate) fn set_figures(&mut self, columns: &[ProfiledColumn], tallies: &Tallies) {
        let Some((own, levels)) = tallies.0.split_first() else { return };
        let rows = self.disclosed.rows;
        let has_rare_levels = |tally: &Tally| {
            tally.groups.iter().any(|sum| sum.levels.last().is_some_and(|rare| rare.n_rows > 0))
        };
        let have_rare_levels = Vec::from_iter(own.iter().map(has_rare_levels));
        let set = |figures: &mut Vec<Figures>, sums: &mut dyn Iterator<Item = Sum>| {
            let renewed = columns.iter().zip(sums).enumerate().map(|(at, (column, sum))| {
                let median = sum.median.or_else(|| figures.get(at)?.median);
                Figures::of(column, &Sum { median, ..sum }, have_rare_levels[at], rows)
            });
            *figures = renewed.collect();
        };
        let set_group = |figures: &mut Vec<Figures>, tallies: &[Tally], number: usize| {
            let sum = |tally: &Tally| tally.groups.get(number).cloned().unwrap_or_default();
            set(figures, &mut tallies.iter().map(sum));
        };
        let set_all = |clusters: &mut [Cluster], tallies: &[Tally]| {
            clusters.iter_mut().for_each(|one| set_group(&mut one.profiled, tallies, one.number));
        };
        set_all(&mut self.clusters, own);
        for (level, tallies) in self.levels.iter_mut().zip(levels) {
            set_all(&mut level.clusters, tallies);
        }
        if let Some(noise) = &mut self.noise {
            set_group(&mut noise.profiled, own, self.n_clusters);
        }
        let overall = |tally: &Tally| {
            let mut all = Sum { median: tally.median, ..Sum::default() };
            // A figure that is withheld could be worked out from that of all rows, so it is no part of that.
            let told = tally.groups.iter().filter(|sum| sum.count.n_rows >= rows.fewest());
            told.for_each(|sum| all.merge(sum));
            all
        };
        set(&mut self.profiled, &mut own.iter().map(overall));
    }
}

impl Figures {
    fn of(column: &ProfiledColumn, sum: &Sum, has_rare_levels: bool, rows: Rows) -> Self {
        let ProfiledColumn { name, kind } = column;
        let Count { n_rows, weight } = sum.count;
        let told = |value: f64| (n_rows >= rows.fewest() && value.is_finite()).then_some(value);
        // A median is the value of one row.
        let median = sum.median.filter(|_| rows != Rows::None).and_then(told);
        let mean = told(sum.total / weight);
        let figures = Self { column: name.clone(), n_rows, ..Self::default() };
        let listed = |figures: &[(&str, Option<f64>)], show: &dyn Fn(f64) -> String| {
            let known =
                figures.iter().filter_map(|&(word, x)| Some(format!("{word} {}", show(x?))));
            Vec::from_iter(known).join(", ")
        };
        match kind {
            ProfiledKind::Flag { yes, .. } => {
                let word = shortened(if yes == "1" { "" } else { yes }, MAX_LEVEL_CHARS);
                let shown = listed(&[(&word, mean)], &rate).trim().to_owned();
                Self { kind: "flag", level: Some(yes.clone()), rate: mean, shown, ..figures }
            }
            ProfiledKind::Amount { unit, .. } => {
                let total = told(sum.total);
                let all = [("mean", mean), ("median", median), ("total", total)];
                let shown = listed(&all, &|x| with_unit(&rounded(x), unit));
                Self { kind: "amount", mean, median, total, shown, ..figures }
            }
            ProfiledKind::Date { .. } => {
                let shown = listed(&[("mean", mean), ("median", median)], &date_of);
                Self { kind: "date", mean, median, shown, ..figures }
            }
            ProfiledKind::Category { levels } => {
                let share = |(at, level): (usize, &str)| {
                    let count = sum.levels.get(at).copied().unwrap_or_default();
                    let is_told = !(1..rows.fewest()).contains(&count.n_rows);
                    (level.to_owned(), told(count.weight / weight).filter(|_| is_told))
                };
                let levels =
                    levels.iter().map(String::as_str).chain(has_rare_levels.then_some(OTHER));
                let shares = Vec::from_iter(levels.enumerate().map(share));
                Self { kind: "category", shown: largest(&shares), shares, ..figures }
            }
        }
    }
}

/// The rates of rare events differ in their tenths.
fn rate(share: f64) -> String {
    match 100.0 * share {
        rate if rate == 0.0 || rate >= 9.95 => percent(share),
        rate if rate < 0.05 => "<0.1%".to_owned(),
        rate => format!("{rate:.1}%"),
    }
}

fn largest(shares: &[(String, Option<f64>)]) -> String {
    let known =
        shares.iter().filter_map(|(level, share)| Some((level, share.filter(|&x| x > 0.0)?)));
    let mut known = Vec::from_iter(known);
    known.sort_by(|a, b| b.1.total_cmp(&a.1));
    let show = |&(level, share): &(&String, f64)| {
        format!("{} {}", shortened(level, MAX_LEVEL_CHARS), percent(share))
    };
    let more = (known.len() > SHOWN_LEVELS).then(|| format!("{} more", known.len() - SHOWN_LEVELS));
    Vec::from_iter(known.iter().take(SHOWN_LEVELS).map(show).chain(more)).join(", ")
}
