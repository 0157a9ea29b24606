//! The parts of the report that describe the clusters.

use klump_table::spelling::{counted, figure, shown};
use maud::{Markup, html};

use super::palette::color;
use super::{MAX_CLUSTERS, charts, glossary, omitted};
use crate::explain::profile::percent;
use crate::show::terminal::other_clusters;
use crate::{Cluster, Figures, Measure, Noise, Summary, TypicalRow};

/// The clusters in the table of sizes, which is also the map's legend in print.
const MAX_BARS: usize = 300;
pub(super) const MAX_NAME_CHARS: usize = 100;
const MAX_OUTCOMES: usize = 12;
const MAX_TERMS: usize = 12;
/// The effects, in standard deviations, at which a cell's shade deepens.
pub(super) const SHADES: [f64; 3] = [0.3, 0.7, 1.2];

pub(super) fn badge(cluster: &Cluster) -> Markup {
    html! { span class={ "badge " (color(cluster.number)) } { (cluster.number) } }
}

/// A cluster's number and name. The script makes it a way to the cluster on the map.
fn title(cluster: &Cluster) -> Markup {
    html! {
        span.title data-cluster=(cluster.number) { (badge(cluster)) " " span { (shown(&cluster.name, MAX_NAME_CHARS)) } }
    }
}

/// Each cluster's size, and the silhouettes of its rows.
pub(super) fn sizes(summary: &Summary) -> Markup {
    let shares = summary.clusters.iter().map(|cluster| cluster.share);
    let largest = shares
        .chain(summary.noise.iter().map(|noise| noise.share))
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |share: f64| html! { div.bar style={ "width:" ((100.0 * share / largest).floor()) "%" } {} };
    let silhouette = |cluster: &Cluster| {
        let all = &summary.silhouette.as_ref()?.clusters;
        all.iter().find(|silhouette| silhouette.label as usize == cluster.number)
    };
    let has_stability = summary.clusters.iter().any(|cluster| cluster.stability.is_some());
    html! {
        section {
            h2 { "Sizes and silhouettes" }
            p.hint {
                "A row's silhouette is near 1 if it is far from every other cluster, and near 0 on a "
                "border. Each shape shows a cluster's rows from best to worst. " (glossary(summary))
            }
            div.long tabindex="0" role="group" aria-label="Sizes and silhouettes" { table.sizes {
                thead { tr {
                    th { "Cluster" } th colspan="2" { "Rows" } th colspan="2" { "Silhouette" }
                    @if has_stability { th.number { "Stability" } }
                } }
                tbody {
                    @for cluster in summary.clusters.iter().take(MAX_BARS) {
                        tr class=(color(cluster.number)) {
                            th scope="row" { (title(cluster)) }
                            td.number { (figure(cluster.size)) }
                            td.drawn { (bar(cluster.share)) }
                            @if let Some(silhouette) = silhouette(cluster) {
                                td.number { (format!("{:.2}", silhouette.mean)) }
                                td.drawn { (charts::silhouettes(&silhouette.values)) }
                            } @else { td colspan="2" {} }
                            @if let Some(stability) = cluster.stability { td.number { (format!("{stability:.2}")) } }
                        }
                    }
                    @if let Some(noise) = &summary.noise {
                        tr.noise {
                            th scope="row" { "Noise" }
                            td.number { (figure(summary.n_noise)) }
                            td.drawn { (bar(noise.share)) }
                            td colspan="2" {}
                        }
                    }
                }
            } }
            (omitted(summary.n_clusters, MAX_BARS, "cluster"))
        }
    }
}

/// A card for each cluster, with what sets it apart.
pub(super) fn cards(summary: &Summary) -> Markup {
    html! {
        section {
            h2 { "What sets each cluster apart" }
            div.cards {
                @for cluster in summary.described(MAX_CLUSTERS) { (card(summary, cluster)) }
                @if let Some(noise) = &summary.noise {
                    article.noise {
                        h3 { "Noise: " (counted(summary.n_noise, "row")) " " small { (percent(noise.share)) } }
                        (noise_description(summary, noise))
                    }
                }
            }
            @if let Some(rest) = other_clusters(summary, MAX_CLUSTERS) { p.hint { "Left out here: " (rest) "." } }
        }
    }
}

fn card(summary: &Summary, cluster: &Cluster) -> Markup {
    html! {
        article class=(color(cluster.number)) {
            h3 { (title(cluster)) }
            p.size { (size(cluster)) }
            (description(summary, cluster))
        }
    }
}

/// Its rows, their share and any stability.
pub(super) fn size(cluster: &Cluster) -> String {
    let stability = cluster.stability.map(|value| format!(" · stability {value:.2}"));
    let (rows, share) = (counted(cluster.size, "row"), percent(cluster.share));
    format!("{rows} · {share}{}", stability.unwrap_or_default())
}

pub(super) fn noise_description(summary: &Summary, noise: &Noise) -> Markup {
    html! {
        @if !noise.distinguishing.is_empty() { (differences(&noise.distinguishing)) }
        (outcomes(&noise.profiled, &summary.profiled))
        p.hint { "These rows lie too far from others to join a cluster." }
    }
}

/// What a card says of a cluster, and what the explorer's panel begins with.
pub(super) fn description(summary: &Summary, cluster: &Cluster) -> Markup {
    html! {
        @if !cluster.terms.is_empty() {
            ul.terms { @for term in cluster.terms.iter().take(MAX_TERMS) { li { (shown(term, 40)) } } }
        }
        @if !cluster.distinguishing.is_empty() {
            (differences(&cluster.distinguishing))
        } @else if let Some(remark) = summary.plainness(cluster) {
            p { (remark[..1].to_uppercase()) (remark[1..]) "." }
        }
        (outcomes(&cluster.profiled, &summary.profiled))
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

/// The columns that were kept out of the clustering, in one group and over all rows.
fn outcomes(own: &[Figures], all: &[Figures]) -> Markup {
    html! {
        @if !own.is_empty() {
            dl.outcomes {
                @for (own, all) in own.iter().zip(all).take(MAX_OUTCOMES) {
                    dt { (shown(&own.column, 60)) }
                    dd { b { (shown(&own.shown, 200)) } " " small { "All rows: " (shown(&all.shown, 200)) } }
                }
            }
        }
    }
}

fn differences(measures: &[Measure]) -> Markup {
    html! {
        table.differences {
            thead { tr { td {} th.number { "Here" } th.number { "All rows" } } }
            tbody {
                @for measure in measures {
                    tr {
                        th scope="row" { (name(measure)) }
                        td.number { b { (marked(measure, &unbroken(measure, &measure.shown))) } (basis(measure)) }
                        td.number { (unbroken(measure, &measure.overall_shown)) }
                    }
                }
            }
        }
    }
}

fn typical_row(cluster: &Cluster, typical: &TypicalRow) -> Markup {
    html! {
        p.hint {
            @if cluster.exemplars.is_empty() { "Typical: " } @else { "Exemplar: " }
            @for (at, name) in typical.names().enumerate() { @if at > 0 { ", " } (shown(name, 120)) }
            @for (column, value) in cluster.telling_values() {
                " · " (shown(column, 60)) "\u{a0}" b { (shown(value, 40)) }
            }
        }
    }
}

pub(super) fn name(measure: &Measure) -> Markup {
    html! {
        @for part in shown(&measure.column, 60).split_inclusive('_') { (part) wbr; }
        @if measure.statistic == "median" { " " small { "median" } }
    }
}

/// One of a measure's values, in which a number stays on one line with its unit.
pub(super) fn unbroken(measure: &Measure, value: &str) -> String {
    let value = shown(value, 40);
    if measure.is_share() { value } else { value.replace(' ', "\u{a0}") }
}

pub(super) fn basis(measure: &Measure) -> Markup {
    html! { @if let Some(rows) = measure.basis() { small { "of " (rows) } } }
}

/// A measure's `text`, with a mark if it is high or low.
pub(super) fn marked(measure: &Measure, text: &str) -> Markup {
    html! {
        (text)
        @if measure.effect >= SHADES[0] && measure.has_order() { "\u{a0}▲" }
        @if measure.effect <= -SHADES[0] { "\u{a0}▼" }
    }
}
