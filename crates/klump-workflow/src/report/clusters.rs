//! The parts of the report that describe the clusters.

use klump_table::spelling::{counted, figure, shown};
use maud::{Markup, html};

use super::charts::{self, color};
use super::{MAX_CLUSTERS, omitted};
use crate::profile::percent;
use crate::{Cluster, Measure, Summary, TypicalRow};

/// The clusters in the table of sizes, which stands beside the map.
const MAX_BARS: usize = 16;
/// The clusters in one table of profiles, so that it fits a printed page.
const TABLE_WIDTH: usize = 8;
const MAX_PROFILED: usize = 60;
/// The most cells in all tables of profiles.
const MAX_CELLS: usize = 1000;
const MAX_TERMS: usize = 12;
/// The effects, in standard deviations, at which a cell's shade deepens.
const SHADES: [f64; 3] = [0.3, 0.7, 1.2];

fn badge(cluster: &Cluster) -> Markup {
    html! { span class={ "badge " (color(cluster.number)) } { (cluster.number) } }
}

/// Each cluster's size, and the silhouettes of its rows.
pub(super) fn sizes(summary: &Summary) -> Markup {
    let largest = summary.sizes.iter().copied().max().unwrap_or(0).max(1);
    let silhouette = |cluster: &Cluster| {
        let all = &summary.silhouette.as_ref()?.clusters;
        all.iter().find(|silhouette| silhouette.label as usize == cluster.number)
    };
    html! {
        section.whole {
            h2 { "Sizes and silhouettes" }
            table.sizes {
                thead { tr { th { "Cluster" } th colspan="2" { "Rows" } th colspan="2" { "Silhouette" } } }
                tbody {
                    @for cluster in summary.clusters.iter().take(MAX_BARS) {
                        tr class=(color(cluster.number)) {
                            th scope="row" { (badge(cluster)) }
                            td.number { (figure(cluster.size)) }
                            td.drawn { div.bar style={ "width:" (100 * cluster.size / largest) "%" } {} }
                            @if let Some(silhouette) = silhouette(cluster) {
                                td.number { (format!("{:.2}", silhouette.mean)) }
                                td.drawn { (charts::silhouettes(&silhouette.values)) }
                            } @else { td colspan="2" {} }
                        }
                    }
                }
            }
            p.hint {
                @if summary.n_clusters > MAX_BARS { "The first " (MAX_BARS) " clusters. " }
                "A row's silhouette is near 1 if it is far from every other cluster, and near 0 on a "
                "border. Each shape shows a cluster's rows from best to worst."
            }
        }
    }
}

/// A card for each cluster, with what sets it apart.
pub(super) fn cards(summary: &Summary) -> Markup {
    html! {
        section {
            h2 { "What sets each cluster apart" }
            div.cards {
                @for cluster in summary.clusters.iter().take(MAX_CLUSTERS) { (card(cluster)) }
            }
            (omitted(summary.n_clusters, MAX_CLUSTERS, "cluster"))
        }
    }
}

fn card(cluster: &Cluster) -> Markup {
    html! {
        article class=(color(cluster.number)) {
            h3 { (badge(cluster)) " " (counted(cluster.size, "row")) " " small { (percent(cluster.share)) } }
            @if !cluster.terms.is_empty() {
                ul.terms { @for term in cluster.terms.iter().take(MAX_TERMS) { li { (shown(term, 40)) } } }
            }
            @if !cluster.distinguishing.is_empty() {
                table {
                    thead { tr { td {} th.number { "Here" } th.number { "All rows" } } }
                    tbody {
                        @for measure in &cluster.distinguishing {
                            tr {
                                th scope="row" { (name(measure)) }
                                td.number { b { (value(measure)) } }
                                td.number { (unbroken(measure, &measure.overall_shown)) }
                            }
                        }
                    }
                }
            } @else if !cluster.profile.is_empty() && cluster.size > 0 {
                p { "Near the average in every column." }
            }
            @if let Some(document) = &cluster.typical_text { blockquote { (shown(document, 240)) } }
            @if let Some(typical) = &cluster.typical { (typical_row(cluster, typical)) }
            @let (others, left_out) = cluster.other_exemplars();
            @if !others.is_empty() {
                p.hint {
                    "Other exemplars: "
                    @for (at, name) in others.iter().enumerate() { @if at > 0 { ", " } (shown(name, 60)) }
                    @if left_out > 0 { " and " (left_out) " more" }
                }
            }
        }
    }
}

fn typical_row(cluster: &Cluster, typical: &TypicalRow) -> Markup {
    html! {
        p.hint {
            @if cluster.exemplars.is_empty() { "Typical: " } @else { "Exemplar: " }
            @if let Some(id) = &typical.id { b { (shown(id, 60)) } ", " }
            (shown(&typical.place, 120))
            @for (column, value) in cluster.telling_values() {
                " · " (shown(column, 60)) "\u{a0}" b { (shown(value, 40)) }
            }
        }
    }
}

fn name(measure: &Measure) -> Markup {
    html! {
        @for part in shown(&measure.column, 60).split_inclusive('_') { (part) wbr; }
        @if measure.statistic == "median" { " " small { "median" } }
    }
}

/// One of a measure's values, in which a number stays on one line with its unit.
fn unbroken(measure: &Measure, value: &str) -> String {
    let value = shown(value, 40);
    if measure.level.is_some() { value } else { value.replace(' ', "\u{a0}") }
}

fn value(measure: &Measure) -> Markup {
    html! {
        (unbroken(measure, &measure.shown))
        @if measure.effect >= SHADES[0] { "\u{a0}▲" }
        @if measure.effect <= -SHADES[0] { "\u{a0}▼" }
    }
}

/// Every cluster's value in every column, those that differ most first.
pub(super) fn profiles(summary: &Summary) -> Markup {
    let clusters = &summary.clusters[..summary.clusters.len().min(MAX_CLUSTERS)];
    let spread = |column: usize| {
        let measures = clusters.iter().filter_map(|c| Some((c.share, c.profile.get(column)?)));
        measures.map(|(share, measure)| (share * measure.effect.powi(2)).max(0.0)).sum::<f64>()
    };
    let mut columns: Vec<(usize, f64)> =
        (0..summary.overall.len()).map(|column| (column, spread(column))).collect();
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));
    let limit = MAX_PROFILED.min(MAX_CELLS / clusters.len().max(1));
    columns.truncate(limit);
    html! {
        @if !columns.is_empty() {
            section {
                h2 { "Profiles" }
                p.hint {
                    "Means, or a category's most telling level (for all rows, its commonest), with the columns that differ most first. "
                    span.high2 { "▲ above" } " and " span.low2 { "▼ below" }
                    " all rows; the deeper the shade, the further."
                }
                @for clusters in clusters.chunks(TABLE_WIDTH) {
                    div.scrolls { table.profiles {
                        thead { tr {
                            th { "Column" }
                            @for cluster in clusters { th.number { (badge(cluster)) } }
                            th.number { "All rows" }
                        } }
                        tbody {
                            @for &(column, _) in &columns {
                                tr {
                                    th scope="row" { (name(&summary.overall[column])) }
                                    @for cluster in clusters { (cell(cluster.profile.get(column))) }
                                    td { (unbroken(&summary.overall[column], &summary.overall[column].shown)) }
                                }
                            }
                        }
                    } }
                }
                (omitted(summary.overall.len(), limit, "column"))
            }
        }
    }
}

fn cell(measure: Option<&Measure>) -> Markup {
    let shade = measure.and_then(|measure| {
        let depth = SHADES.iter().filter(|&&shade| measure.effect.abs() >= shade).count();
        (depth > 0).then(|| format!("{}{depth}", if measure.effect > 0.0 { "high" } else { "low" }))
    });
    html! { td class=[shade] { @if let Some(measure) = measure { (value(measure)) } } }
}
