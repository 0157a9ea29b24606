//! A summary and a model's centres as tables, for a workbook or for data frames.

use std::io;

use klump::Metric;
use klump_table::{Entry, Sheet, Transform};
use serde::{Deserialize, Serialize};

use crate::{Cluster, Figures, Measure, NO_CLUSTER, Pipeline, Result, Summary};

/// The tables of a summary.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sheets {
    /// A row for each cluster, for any noise and for all rows, with a column for each figure.
    pub profile: Sheet,
    /// What each of those rows is called.
    titles: Vec<String>,
    /// The sizes, the columns and the rules.
    others: Vec<Sheet>,
}

impl Sheets {
    /// The bytes of an xlsx file. Its profile has the clusters side by side, as people compare them.
    pub fn workbook(&self) -> io::Result<Vec<u8>> {
        let mut figures = self.profile.clone();
        figures.columns.retain(|(title, _)| title != "name");
        let profile = figures.transposed("figure", self.titles.iter().cloned());
        Sheet::workbook(&[&[profile], &self.others[..]].concat())
    }
}

/// A cluster, the noise or all rows.
struct Group<'a> {
    number: Option<i64>,
    name: &'a str,
    size: usize,
    share: f64,
    profiled: &'a [Figures],
    /// Empty for the noise.
    profile: &'a [Measure],
}

fn text(text: &str) -> Option<Entry> {
    Some(Entry::Text(text.to_owned()))
}

fn count(count: usize) -> Option<Entry> {
    Some(Entry::Count(count as i64))
}

impl Summary {
    /// The profile, the sizes, the columns and the rules.
    pub fn sheets(&self) -> Sheets {
        let groups = self.groups();
        let (mut profile, mut sizes) = (sizes_of("profile", &groups), sizes_of("sizes", &groups));
        for (at, all) in self.profiled.iter().enumerate() {
            push_figures(
                &mut profile,
                all,
                &Vec::from_iter(groups.iter().map(|one| &one.profiled[at])),
            );
        }
        for (at, all) in self.overall.iter().enumerate() {
            push_measures(
                &mut profile,
                all,
                &Vec::from_iter(groups.iter().map(|one| one.profile.get(at))),
            );
        }
        let of_clusters = |cell: &dyn Fn(&Cluster) -> Option<Entry>| {
            let cells = self.clusters.iter().map(cell).chain(std::iter::repeat(None));
            Vec::from_iter(cells.take(groups.len()))
        };
        if self.clusters.iter().any(|cluster| !cluster.terms.is_empty()) {
            profile.push("terms", of_clusters(&|cluster| text(&cluster.terms.join(", "))));
        }
        sizes.push("stability", of_clusters(&|cluster| cluster.stability.map(Entry::Number)));
        let titles = groups.iter().map(|group| group.name.to_owned()).collect();
        Sheets { profile, titles, others: vec![sizes, self.columns_sheet(), self.rules_sheet()] }
    }

    fn groups(&self) -> Vec<Group<'_>> {
        let clusters = self.clusters.iter().map(|cluster| Group {
            number: Some(cluster.number as i64),
            name: &cluster.name,
            size: cluster.size,
            share: cluster.share,
            profiled: &cluster.profiled,
            profile: &cluster.profile,
        });
        let noise = self.noise.iter().map(|noise| Group {
            number: Some(NO_CLUSTER.into()),
            name: "noise",
            size: self.n_noise,
            share: noise.share,
            profiled: &noise.profiled,
            profile: &[],
        });
        let all = Group {
            number: None,
            name: "all rows",
            size: self.n_rows - self.n_unlabelled,
            share: 1.0,
            profiled: &self.profiled,
            profile: &self.overall,
        };
        clusters.chain(noise).chain([all]).collect()
    }

    fn columns_sheet(&self) -> Sheet {
        let (mut sheet, all) = (Sheet::new("columns"), || self.columns.iter());
        sheet.push("column", all().map(|one| text(&one.column)));
        sheet.push("role", all().map(|one| text(&one.role.to_string())));
        sheet.push("used", all().map(|one| text(if one.used { "yes" } else { "no" })));
        sheet.push("weight", all().map(|one| one.weight.map(Entry::Number)));
        sheet.push("missing", all().map(|one| count(one.missing).filter(|_| one.used)));
        sheet.push("why", all().map(|one| text(&one.reason)));
        sheet
    }

    /// A row for each rule, and a last one for all of them together.
    fn rules_sheet(&self) -> Sheet {
        let (mut sheet, rules) = (Sheet::new("rules"), || self.rules.iter());
        let name =
            |cluster: i32| self.clusters.get(cluster as usize).map_or("none", |one| &one.name);
        let n_rows = self.rules_accuracy.map(|_| rules().map(|rule| rule.n_rows).sum());
        sheet.push("cluster", rules().map(|rule| Some(Entry::Count(rule.cluster.into()))));
        let names = rules().map(|rule| name(rule.cluster)).chain(n_rows.map(|_| "all rules"));
        sheet.push("name", names.map(text));
        sheet.push("rows", rules().map(|rule| rule.n_rows).chain(n_rows).map(count));
        let shares = rules().map(|rule| rule.precision).chain(self.rules_accuracy);
        sheet.push("right", shares.map(|share| Some(Entry::Share(share))));
        sheet.push("if", rules().map(|rule| text(&rule.text)));
        sheet
    }
}

fn sizes_of(name: &str, groups: &[Group]) -> Sheet {
    let mut sheet = Sheet::new(name);
    sheet.push("cluster", groups.iter().map(|group| group.number.map(Entry::Count)));
    sheet.push("name", groups.iter().map(|group| text(group.name)));
    sheet.push("rows", groups.iter().map(|group| count(group.size)));
    sheet.push("share", groups.iter().map(|group| Some(Entry::Share(group.share))));
    sheet
}

/// Adds a column that was kept out of the clustering.
fn push_figures(sheet: &mut Sheet, all: &Figures, groups: &[&Figures]) {
    let column = &all.column;
    let mut push =
        |title: String, entry: fn(f64) -> Entry, of: &dyn Fn(&Figures) -> Option<f64>| {
            sheet.push(title, groups.iter().map(|figures| of(figures).map(entry)));
        };
    if let Some(level) = &all.level {
        push(format!("{column}={level}"), Entry::Share, &|figures| figures.rate);
    }
    for (at, (level, _)) in all.shares.iter().enumerate() {
        push(format!("{column}={level}"), Entry::Share, &|figures| figures.shares[at].1);
    }
    if matches!(all.kind, "amount" | "date") {
        let entry = if all.kind == "date" { Entry::Date } else { Entry::Number };
        push(format!("{column} mean"), entry, &|figures| figures.mean);
        push(format!("{column} median"), entry, &|figures| figures.median);
    }
    if all.kind == "amount" {
        push(format!("{column} total"), Entry::Number, &|figures| figures.total);
    }
}

/// Adds a used column.
fn push_measures(sheet: &mut Sheet, all: &Measure, groups: &[Option<&Measure>]) {
    let column = &all.column;
    let mut push = |title: String, entry: fn(f64) -> Entry, of: &dyn Fn(&Measure) -> f64| {
        sheet.push(title, groups.iter().map(|measure| measure.map(of).map(entry)));
    };
    for (at, (level, _)) in all.levels.iter().enumerate() {
        push(format!("{column}={level}"), Entry::Share, &|measure| measure.levels[at].1);
    }
    if all.is_flag {
        push(format!("{column}=1"), Entry::Share, &|measure| measure.value);
    } else if !all.is_share() {
        let entry = if all.is_date { Entry::Date } else { Entry::Number };
        push(format!("{column} {}", all.statistic), entry, &|measure| measure.value);
    }
    if all.blank > 0.0 {
        push(format!("{column} blank"), Entry::Share, &|measure| measure.blank);
    }
}

impl Pipeline {
    /// A row for each centre, in the units of the table. Text and the `hidden` columns are left out.
    pub fn centers_sheet(&self) -> Result<Sheet> {
        let (model, encoding) = (&self.file.model, &self.preparation.encoding);
        let is_vector = |transform: &Transform| matches!(transform, Transform::Vector { scales, .. } if scales.is_empty());
        let are_vectors = encoding.features.iter().all(|feature| is_vector(&feature.transform));
        if !model.has_centers() || (model.metric() == Metric::Cosine && !are_vectors) {
            let lack =
                if model.has_centers() { "only directions for centres" } else { "no centres" };
            let problem =
                format!("{} has {lack}; the profile describes its clusters", self.file.method);
            return Err(klump::Error::Parameter(problem).into());
        }
        let decode =
            |cluster: usize| encoding.decode(model.center(cluster), &self.preparation.hidden);
        let centers = Vec::from_iter((0..model.n_clusters()).map(decode));
        let mut sheet = Sheet::new("centers");
        sheet.push("cluster", (0..centers.len()).map(count));
        sheet.push("name", self.names().iter().map(|name| text(name)));
        let dates = encoding
            .features
            .iter()
            .filter(|one| matches!(one.transform, Transform::Number { date: true, .. }));
        let dates = Vec::from_iter(dates.map(|feature| &feature.column));
        for (at, (title, _)) in centers.first().into_iter().flatten().enumerate() {
            let entry = if dates.contains(&title) { Entry::Date } else { Entry::Number };
            sheet.push(title, centers.iter().map(|center| Some(entry(center[at].1))));
        }
        Ok(sheet)
    }
}
