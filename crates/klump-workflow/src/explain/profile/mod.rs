//! Describes each cluster in the table's own units.

mod bands;
mod figures;
mod measures;
mod median;
mod typical;

use std::borrow::Cow;

pub(crate) use bands::Banded;
pub(crate) use figures::Tallies;
use klump_table::{Encoding, Feature, Table, Transform, Variable};
use measures::{Count, Profiled};
use rayon::prelude::*;
pub(crate) use typical::{Typical, typical_rows};

use crate::{Cluster, Disclosed, Labelled, Measure, Noise, Rows, TypicalRow};

const MAX_DISTINGUISHING: usize = 4;
/// A smaller effect does not set a cluster apart.
const MIN_EFFECT: f64 = 0.3;

/// The group and the weight of each row of a table. The clusters are groups, and so is any noise.
pub(crate) struct Groups<'a> {
    labels: Cow<'a, [i32]>,
    weights: Option<&'a [f64]>,
    n_groups: usize,
}

impl<'a> Groups<'a> {
    pub fn new(rows: &'a Labelled, weights: Option<&'a [f64]>, n_clusters: usize) -> Self {
        let mut labels = Cow::Borrowed(&rows.labels[..]);
        for row in (0..labels.len()).filter(|&row| rows.is_noise(row)) {
            labels.to_mut()[row] = n_clusters as i32;
        }
        Self { labels, weights, n_groups: n_clusters + usize::from(rows.n_noise() > 0) }
    }

    /// The groups of one level, without any noise.
    fn of_level(labels: &'a [i32], weights: Option<&'a [f64]>) -> Self {
        let n_groups = labels.iter().max().map_or(0, |last| (last + 1) as usize);
        Self { labels: labels.into(), weights, n_groups }
    }

    /// Calls `visit` with the cluster, value and weight of each row that has a cluster and a weight.
    fn for_each<T: Copy>(&self, values: &[T], mut visit: impl FnMut(usize, T, f64)) {
        for (row, (&label, &value)) in self.labels.iter().zip(values).enumerate() {
            let weight = self.weights.map_or(1.0, |weights| weights[row]);
            if label >= 0 && weight > 0.0 {
                visit(label as usize, value, weight);
            }
        }
    }

    /// The rows of each cluster, and last those of all.
    fn counts(&self) -> Vec<Count> {
        let mut counts = vec![Count::default(); self.n_groups];
        self.for_each(&self.labels, |cluster, _, weight| counts[cluster].add(weight));
        counts.push(Count::total(counts.iter().copied()));
        counts
    }
}

pub(crate) struct Profiler<'a> {
    pub table: &'a Table,
    pub id: Option<&'a str>,
    pub groups: Groups<'a>,
    pub sizes: &'a [usize],
    pub disclosed: &'a Disclosed,
}

impl Profiler<'_> {
    /// The measures over all rows, the clusters and any noise. `typical_rows` and `exemplars` are rows of the table.
    pub fn describe(
        &self,
        encoding: &Encoding,
        variables: &[Variable],
        typical_rows: &[Typical],
        exemplars: &[Vec<usize>],
    ) -> (Vec<Measure>, Vec<Cluster>, Option<Noise>) {
        let Self { groups, disclosed: Disclosed { rows, hidden, .. }, .. } = self;
        let (columns, are_of_rows): (Vec<Profiled>, Vec<bool>) =
            (encoding.features.iter().zip(variables))
                .filter(|(feature, _)| !hidden.contains(&feature.column))
                .flat_map(|(feature, variable)| {
                    let columns = Profiled::all_of(&feature.transform, variable).into_iter();
                    columns.map(move |column| (column, is_of_rows(feature)))
                })
                .unzip();
        let of_rows: Vec<&Profiled> =
            columns.iter().zip(are_of_rows).filter_map(|(one, is)| is.then_some(one)).collect();
        let counts = groups.counts();
        let measures: Vec<Vec<Measure>> =
            columns.par_iter().map(|column| column.measures(groups, &counts, *rows)).collect();
        let of_group =
            |group: usize| measures.iter().map(|column| column[group].clone()).collect::<Vec<_>>();
        let overall = of_group(groups.n_groups);
        let contrast = |number: usize| {
            let (profile, share) =
                (of_group(number), counts[number].weight / counts[groups.n_groups].weight);
            let mut distinguishing: Vec<Measure> = profile
                .iter()
                .zip(&overall)
                .filter_map(|(own, all)| headline(own, all, share))
                .collect();
            distinguishing.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
            distinguishing.truncate(MAX_DISTINGUISHING);
            (profile, share, distinguishing)
        };
        let noise = (groups.n_groups > self.sizes.len()).then(|| contrast(self.sizes.len()));
        let noise = noise.map(|(_, share, distinguishing)| Noise {
            share,
            distinguishing,
            profiled: Vec::new(),
        });
        let cluster = |(number, &size): (usize, &usize)| {
            let (profile, share, distinguishing) = contrast(number);
            let described =
                |&row: &usize| (*rows != Rows::None).then(|| self.typical(row, &of_rows));
            let typical = exemplars[number].first().or(typical_rows[number].row.as_ref());
            Cluster {
                number,
                size,
                share,
                distinguishing,
                profile,
                typical: typical.and_then(described),
                exemplars: exemplars[number].iter().filter_map(described).collect(),
                ..Cluster::default()
            }
        };
        let clusters = self.sizes.iter().enumerate().map(cluster).collect();
        (overall, clusters, noise)
    }

    fn typical(&self, row: usize, columns: &[&Profiled]) -> TypicalRow {
        let cell = |name: &String| {
            let column = &self.table.columns()[self.table.position(name)?];
            Some((name.clone(), column.text(row).into_owned()))
        };
        let shown: Vec<(String, String)> = self.disclosed.shown.iter().filter_map(cell).collect();
        let id = shown.iter().find(|(name, _)| Some(name.as_str()) == self.id);
        TypicalRow {
            row,
            place: self.table.place(row).to_string(),
            id: id.map(|(_, value)| value.clone()),
            shown,
            values: columns.iter().map(|column| column.of_row(row, &self.groups)).collect(),
        }
    }
}

/// Whether one row's value in a column may be shown. Its place may be a home, and a column that is
/// set aside tells only of the row.
pub(crate) fn is_of_rows(feature: &Feature) -> bool {
    let is_place =
        matches!(feature.transform, Transform::Latitude { .. } | Transform::Longitude { .. });
    feature.counts() && !is_place
}

/// What a column says of a cluster, if that sets it apart: its values, or else how many it lacks.
fn headline(own: &Measure, all: &Measure, share: f64) -> Option<Measure> {
    // A cluster of most rows makes the average itself, and so can lie only a little way from it.
    let least = MIN_EFFECT * (2.0 * (1.0 - share)).clamp(0.05, 1.0);
    let is_telling = |measure: &Measure| measure.effect.abs() >= least;
    let blanks =
        Some(own.of_blanks(all)).filter(|_| own.is_mostly_blank() || all.is_mostly_blank());
    let values = Some(Measure { levels: Vec::new(), ..own.clone() });
    // A share is of all the cluster's rows, but a mean only of those that have a value.
    let values =
        values.filter(|_| !own.is_mostly_blank() || (own.level.is_some() && own.effect > 0.0));
    values.filter(is_telling).or(blanks.filter(is_telling))
}

/// A share for reading, which is 0% or 100% only if it is exactly that.
pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent.is_nan() => String::new(),
        percent if percent > 0.0 && percent <= 0.5 => "<1%".to_owned(),
        percent if (99.5..100.0 - 1e-9).contains(&percent) => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}
