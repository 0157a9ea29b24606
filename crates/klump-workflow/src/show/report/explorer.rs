//! The map's section, with the facts from which the script makes it a map to explore.
//!
//! `script/data.js` describes the facts. Descriptions are templates, so that they are written once.

use klump_table::spelling::{counted, shown};
use klump_table::stats::spread;
use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};

use super::clusters::{MAX_NAME_CHARS, description, noise_description, size};
use super::map::{Map, distance, members};
use super::palette::Palette;
use super::{levels, own_level};
use crate::explain::profile::{Banded, percent};
use crate::explain::projection::Kind;
use crate::explain::sample::RowSample;
use crate::{Cluster, Figures, Measure, Rows, Summary};

/// The groups of a level that have a description. The rest have their name, size and dots.
const MAX_DESCRIBED: usize = 500;
/// The figures of all clusters in all columns.
const MAX_FIGURES: usize = 60_000;
const EXAMPLE_ROWS: usize = 5;
const EXAMPLE_COLUMNS: usize = 5;

struct Explorer<'a> {
    summary: &'a Summary,
    sample: &'a RowSample,
    columns: Vec<Banded<'a>>,
    map: Map,
}

pub(super) fn explorer(summary: &Summary, sample: &RowSample, palette: &Palette) -> Markup {
    let columns = sample.columns();
    let map = Map::of(sample, &columns, summary.disclosed.rows);
    let explorer = Explorer { summary, sample, columns, map };
    // Without a `<`, no text can end the element or open a comment in it.
    let facts = explorer.facts(palette).to_string().replace('<', "\\u003c");
    html! {
        section.whole #explorer {
            h2 { "Map" }
            (explorer.map.drawing(summary, sample))
            p.hint { (explorer.map.caption(summary, sample)) }
            (explorer.templates())
            script #facts type="application/json" { (PreEscaped(facts)) }
        }
    }
}

impl Explorer<'_> {
    fn facts(&self, palette: &Palette) -> Value {
        let Self { summary, sample, columns, map } = self;
        // In the table's order, the dots could be matched with its lines.
        let mut order = Vec::from_iter(0..map.points.len());
        order.retain(|_| summary.disclosed.rows != Rows::None);
        order.sort_by_key(|&row| map.points[row].map(|at| at as u32));
        let along =
            |axis: usize| Vec::from_iter(order.iter().map(|&row| map.points[row][axis] as u32));
        let texts = |all: &[String]| {
            Vec::from_iter(order.iter().filter_map(|&row| Some(shown(all.get(row)?, usize::MAX))))
        };
        let column = |column: &Banded| {
            json!({
                "name": shown(&column.name, 60),
                "bands": Vec::from_iter(column.bands.iter().map(|band| shown(band, 60))),
                "isOrdered": column.edges.is_some(),
                "codes": Vec::from_iter(order.iter().map(|&row| column.codes[row])),
            })
        };
        let level = |(at, groups): (usize, &[Cluster])| {
            let members = members(&sample.labels[at], groups.len());
            let group = |group: &Cluster| {
                self.group(group, &palette.0[at][group.number], &members[group.number])
            };
            let noise = summary.noise.as_ref().map(|noise| {
                json!({
                    "size": summary.n_noise,
                    "caption": format!("{} · {}", counted(summary.n_noise, "row"), percent(noise.share)),
                    "oval": map.oval(&members[groups.len()]),
                    "figures": figures(&noise.profiled, &[]),
                })
            });
            json!({
                "groups": Vec::from_iter(groups.iter().map(group)),
                "noise": noise,
                "labels": Vec::from_iter(order.iter().map(|&row| sample.labels[at][row])),
            })
        };
        let profiled = summary.profiled.iter().map(|all| (&all.column, &all.shown, true));
        let used =
            self.measured(&summary.overall).iter().map(|all| (&all.column, &all.shown, false));
        let measure = |(name, all, is_profiled): (&String, &String, bool)| json!({ "name": shown(name, 60), "all": shown(all, 200), "isProfiled": is_profiled });
        json!({
            "x": along(0),
            "y": along(1),
            "extent": map.extent,
            "stretch": map.stretch(),
            "axes": match &map.kind {
                Kind::Columns(names) => json!(Vec::from_iter(names.iter().map(|name| shown(name, 60)))),
                _ => Value::Null,
            },
            "ticks": map.ticks,
            "nRows": sample.n_rows,
            "level": own_level(summary),
            "levels": Vec::from_iter(levels(summary).into_iter().enumerate().map(level)),
            "texts": texts(&sample.excerpts()),
            "names": texts(&sample.names),
            "columns": Vec::from_iter(columns.iter().map(column)),
            "measures": Vec::from_iter(profiled.chain(used).map(measure)),
        })
    }

    fn group(&self, group: &Cluster, color: &str, members: &[usize]) -> Value {
        let mut facts = json!({
            "name": shown(&group.name, MAX_NAME_CHARS),
            "color": color,
            "size": group.size,
            "caption": size(group),
            "parent": group.parent,
            "anchor": self.map.anchor(members),
            "oval": self.map.oval(members),
            "figures": figures(&group.profiled, self.measured(&group.profile)),
        });
        facts.as_object_mut().into_iter().for_each(|facts| facts.retain(|_, fact| !fact.is_null()));
        facts
    }

    /// As much of a profile as there is room for in every cluster.
    fn measured<'m>(&self, profile: &'m [Measure]) -> &'m [Measure] {
        &profile[..profile.len().min(MAX_FIGURES / self.summary.clusters.len().max(1))]
    }

    fn templates(&self) -> Markup {
        let Self { summary, sample, .. } = self;
        html! {
            @for (level, groups) in levels(summary).into_iter().enumerate() {
                @let members = members(&sample.labels[level], groups.len());
                @for group in groups.iter().take(MAX_DESCRIBED) {
                    template id={ "about-" (level) "-" (group.number) } {
                        (description(summary, group))
                        (self.examples(group, &members[group.number]))
                    }
                }
            }
            @if let Some(noise) = &summary.noise { template #about-noise { (noise_description(summary, noise)) } }
        }
    }

    /// A few rows from the inner half of a group, in the columns that set it apart.
    fn examples(&self, group: &Cluster, members: &[usize]) -> Markup {
        let Self { sample, map, .. } = self;
        let rank = |column: &&Banded| {
            let at = group.distinguishing.iter().position(|measure| measure.column == column.name);
            at.unwrap_or(usize::MAX)
        };
        let mut columns = Vec::from_iter(&self.columns);
        columns.sort_by_key(rank);
        columns.truncate(EXAMPLE_COLUMNS);
        let Some(anchor) = map.anchor(members).filter(|_| !columns.is_empty()) else {
            return html! {};
        };
        let mut inner = members.to_vec();
        inner.sort_by_key(|&row| distance(anchor, map.points[row]) as u32);
        inner.truncate(EXAMPLE_ROWS.max(members.len() / 2));
        html! {
            h4 { "Examples" }
            div.scrolls { table.examples {
                thead { tr {
                    @if !sample.names.is_empty() { td {} }
                    @for column in &columns { th { (shown(&column.name, 60)) } }
                } }
                tbody {
                    @for row in spread(inner.len(), EXAMPLE_ROWS).map(|at| inner[at]) {
                        tr {
                            @if let Some(name) = sample.names.get(row) { th scope="row" { (shown(name, 60)) } }
                            @for column in &columns { td { (shown(&column.cell(row), 40)) } }
                        }
                    }
                }
            } }
        }
    }
}

/// A group's value for reading in each column, with its effect where there is one.
fn figures(profiled: &[Figures], profile: &[Measure]) -> Option<Vec<Value>> {
    let effect = |measure: &Measure| (10.0 * measure.effect).round() / 10.0;
    let profiled = profiled.iter().map(|own| json!([shown(&own.shown, 200)]));
    let used = profile.iter().map(|own| json!([shown(&own.shown, 60), effect(own)]));
    Some(Vec::from_iter(profiled.chain(used))).filter(|figures| !figures.is_empty())
}
