//! Describes each cluster in the table's own units.

use std::borrow::Cow;

use klump_table::spelling::{date_of, rounded};
use klump_table::stats::{Moments, Quantiles, spread};
use klump_table::{Categories, Encoding, Table, Transform, Values, Variable};
use rayon::prelude::*;

use crate::features::Features;
use crate::pipeline::Nearest;
use crate::{Cluster, Measure, TypicalRow};

/// The items of longer vectors mean nothing one by one, and are not profiled.
const MAX_PROFILED_ITEMS: usize = 32;
const MAX_DISTINGUISHING: usize = 4;
/// A smaller effect does not set a cluster apart.
const MIN_EFFECT: f64 = 0.3;

/// A column to describe.
enum Profiled<'a> {
    Numbers { name: String, values: Cow<'a, [f64]>, transform: &'a Transform, unit: &'a str },
    Categories { name: &'a str, categories: &'a Categories },
}

pub(crate) struct Profiler<'a> {
    pub table: &'a Table,
    pub id: Option<&'a str>,
    /// For each row of the table.
    pub labels: &'a [i32],
    pub weights: Option<&'a [f64]>,
    pub sizes: &'a [usize],
}

impl Profiler<'_> {
    /// The measures over all rows, and the clusters. `typical_rows` and `exemplars` are rows of the table.
    pub fn describe(
        &self,
        encoding: &Encoding,
        variables: &[Variable],
        typical_rows: &[Typical],
        exemplars: &[Vec<usize>],
    ) -> (Vec<Measure>, Vec<Cluster>) {
        let columns: Vec<Profiled> = encoding
            .features
            .iter()
            .zip(variables)
            .flat_map(|(feature, variable)| profiled(&feature.transform, variable))
            .collect();
        // For each column, a measure for each cluster and a last one for all rows.
        let measures: Vec<Vec<Measure>> =
            columns.par_iter().map(|column| self.measures(column)).collect();
        let of_group =
            |group: usize| measures.iter().map(|column| column[group].clone()).collect::<Vec<_>>();
        let n_labelled: usize = self.sizes.iter().sum();
        let cluster = |(number, &size): (usize, &usize)| {
            let profile = of_group(number);
            let mut distinguishing: Vec<&Measure> =
                profile.iter().filter(|measure| measure.effect.abs() >= MIN_EFFECT).collect();
            distinguishing.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
            let distinguishing =
                distinguishing.into_iter().take(MAX_DISTINGUISHING).cloned().collect();
            let described = |&row: &usize| self.typical(row, &columns);
            let typical =
                exemplars[number].first().or(typical_rows[number].row.as_ref()).map(described);
            Cluster {
                number,
                size,
                share: size as f64 / n_labelled as f64,
                distinguishing,
                profile,
                typical,
                exemplars: exemplars[number].iter().map(described).collect(),
                ..Cluster::default()
            }
        };
        (of_group(self.sizes.len()), self.sizes.iter().enumerate().map(cluster).collect())
    }

    /// Calls `visit` with the cluster, value and weight of each row that has a cluster.
    fn for_each<T: Copy>(&self, values: &[T], mut visit: impl FnMut(usize, T, f64)) {
        for (row, (&label, &value)) in
            self.labels.iter().zip(values).enumerate().filter(|(_, (label, _))| **label >= 0)
        {
            visit(label as usize, value, self.weights.map_or(1.0, |weights| weights[row]));
        }
    }

    fn measures(&self, column: &Profiled) -> Vec<Measure> {
        match column {
            Profiled::Categories { name, categories } => self.shares(name, categories),
            Profiled::Numbers { name, values, transform, unit } => {
                let is_logged = matches!(transform, Transform::Number { knee: Some(_), .. });
                let (statistic, middles) = if is_logged {
                    ("median", self.medians(values))
                } else {
                    ("mean", self.means(values))
                };
                let sample: Vec<f64> = spread(values.len(), 4096)
                    .map(|row| transform.of_number(values[row]))
                    .collect();
                let (deviation, overall) =
                    (Moments::of(&sample, None).deviation, middles[self.sizes.len()]);
                let measure = |&value: &f64| Measure {
                    column: name.clone(),
                    statistic,
                    level: None,
                    value,
                    overall,
                    effect: standardised(
                        transform.of_number(value) - transform.of_number(overall),
                        deviation,
                    ),
                    shown: show(value, transform, unit),
                    overall_shown: show(overall, transform, unit),
                };
                middles.iter().map(measure).collect()
            }
        }
    }

    fn means(&self, values: &[f64]) -> Vec<f64> {
        let mut totals = vec![[0.0; 2]; self.sizes.len()];
        self.for_each(values, |cluster, value, weight| {
            if !value.is_nan() {
                totals[cluster] =
                    [totals[cluster][0] + weight * value, totals[cluster][1] + weight];
            }
        });
        totals.push([0, 1].map(|part| totals.iter().map(|total| total[part]).sum()));
        totals.iter().map(|[sum, weight]| sum / weight).collect()
    }

    fn medians(&self, values: &[f64]) -> Vec<f64> {
        let mut groups = vec![Vec::new(); self.sizes.len()];
        self.for_each(values, |cluster, value, weight| {
            groups[cluster].extend((weight > 0.0).then_some(value))
        });
        groups.push(groups.concat());
        groups.iter().map(|values| Quantiles::of(values).at(0.5)).collect()
    }

    fn shares(&self, name: &str, categories: &Categories) -> Vec<Measure> {
        const MAX_LEVELS: usize = 1000;
        let n_levels = categories.levels.len().min(MAX_LEVELS);
        // The last place of each tally holds all rows, blank ones too, since shares are read as of those.
        let mut tallies = vec![vec![0.0; n_levels + 1]; self.sizes.len() + 1];
        self.for_each(&categories.codes, |cluster, code, weight| {
            for group in [cluster, self.sizes.len()] {
                tallies[group][n_levels] += weight;
                tallies[group][..n_levels]
                    .get_mut(code as usize)
                    .into_iter()
                    .for_each(|tally| *tally += weight);
            }
        });
        let share = |group: usize, level: usize| tallies[group][level] / tallies[group][n_levels];
        let measure = |group: usize| {
            let excess = |level: &usize| share(group, *level) - share(self.sizes.len(), *level);
            let level =
                (0..n_levels).rev().max_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap_or(0);
            let (value, overall, text) =
                (share(group, level), share(self.sizes.len(), level), &categories.levels[level]);
            Measure {
                column: name.to_owned(),
                statistic: "share",
                level: Some(text.clone()),
                value,
                overall,
                effect: standardised(value - overall, (overall * (1.0 - overall)).sqrt()),
                shown: if value.is_nan() {
                    String::new()
                } else {
                    format!("{text} {}", percent(value))
                },
                overall_shown: percent(overall),
            }
        };
        (0..tallies.len()).map(measure).collect()
    }

    fn typical(&self, row: usize, columns: &[Profiled]) -> TypicalRow {
        let value = |column: &Profiled| match column {
            Profiled::Numbers { name, values, transform, unit } => {
                (name.clone(), show(values[row], transform, unit))
            }
            Profiled::Categories { name, categories } => (
                name.to_string(),
                categories.levels.get(categories.codes[row] as usize).cloned().unwrap_or_default(),
            ),
        };
        let id = self
            .id
            .and_then(|id| self.table.position(id))
            .map(|at| self.table.columns()[at].text(row).into_owned());
        TypicalRow {
            row,
            place: self.table.place(row).to_string(),
            id,
            values: columns.iter().map(value).collect(),
        }
    }
}

fn profiled<'a>(transform: &'a Transform, variable: &'a Variable) -> Vec<Profiled<'a>> {
    let Variable { name, unit, values, .. } = variable;
    let numbers =
        |name: String, values: Cow<'a, [f64]>| Profiled::Numbers { name, values, transform, unit };
    match values {
        Values::Numbers(values) => vec![numbers(name.clone(), values[..].into())],
        Values::Dates(days) => vec![numbers(name.clone(), days.into())],
        Values::Categories(categories) => vec![Profiled::Categories { name, categories }],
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

/// The table's row that is nearest to a cluster's centre.
#[derive(Clone, Copy)]
pub(crate) struct Typical {
    /// Its gaps and its distance. A complete row wins over any with gaps, which only seem near.
    pub remoteness: (usize, f64),
    pub row: Option<usize>,
}

impl Default for Typical {
    fn default() -> Self {
        Self { remoteness: (usize::MAX, f64::INFINITY), row: None }
    }
}

pub(crate) fn typical_rows(
    nearest: &Nearest,
    features: &Features,
    n_clusters: usize,
) -> Vec<Typical> {
    let mut best = vec![Typical::default(); n_clusters];
    let mut gaps = features.gaps.iter().peekable();
    for (row, (&label, &distance)) in nearest.labels.iter().zip(&nearest.distances).enumerate() {
        let n_gaps = std::iter::from_fn(|| gaps.next_if(|gap| gap.row == row)).count();
        let remoteness = (n_gaps, distance);
        if remoteness < best[label as usize].remoteness {
            best[label as usize] = Typical { remoteness, row: Some(features.table_row(row)) };
        }
    }
    best
}

fn standardised(difference: f64, deviation: f64) -> f64 {
    Some(difference / deviation).filter(|effect| effect.is_finite()).unwrap_or(0.0)
}

pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.5 => "<1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

fn show(value: f64, transform: &Transform, unit: &str) -> String {
    match unit {
        _ if value.is_nan() => String::new(),
        _ if matches!(transform, Transform::Number { date: true, .. }) => date_of(value),
        "" | "%" => format!("{}{unit}", rounded(value)),
        _ if unit.ends_with(['$', '£', '¥', '₹']) => {
            format!("{}{unit}{}", if value < 0.0 { "-" } else { "" }, rounded(value.abs()))
        }
        _ => format!("{} {unit}", rounded(value)),
    }
}
