//! The report: one HTML page that makes no request, and whose size does not grow with the rows.
//!
//! It is complete without its script, which adds the means to explore it. `maud` escapes every value
//! that it is given, and the page's policy allows that one script alone. Colour never carries a fact
//! alone: clusters are numbered, and high and low are marked.

mod charts;
mod clusters;
mod explorer;
mod map;
mod palette;
mod profiles;
mod script;
mod soft;

use std::io::Write;
use std::path::Path;

use super::terminal;
use crate::explain::sample::RowSample;
use crate::{Cluster, Clustering, Disclosed, Result, Rows, Summary};
use klump::select::Score;
use klump_table::Decision;
use klump_table::spelling::{counted, figure, quoted, rounded, shown};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use palette::Palette;
use script::SCRIPT;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/// The clusters that are described one by one.
const MAX_CLUSTERS: usize = 48;
const MAX_COLUMNS: usize = 200;
const MAX_MESSAGES: usize = 30;

impl Clustering {
    /// The explanation as one self-contained HTML page.
    pub fn report(&self) -> String {
        self.report_with(html! {})
    }

    /// The same, with one more section at the top.
    pub(crate) fn report_with(&self, section: Markup) -> String {
        render(&self.summary, &self.sample, section)
    }
}

/// Writes a report by rename.
pub fn write_report(path: &Path, html: &str) -> Result<()> {
    Ok(klump::write_atomically(path, |file| file.write_all(html.as_bytes()))?)
}

fn render(summary: &Summary, sample: &RowSample, section: Markup) -> String {
    let name = summary.source.rsplit(['/', '\\']).next().unwrap_or_default();
    let palette = Palette::of(summary);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content={ (POLICY) "; script-src " (SCRIPT.source) };
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (shown(name, 120)) ": " (headline(summary)) }
                style {
                    (PreEscaped(include_str!("style.css")))
                    (PreEscaped(include_str!("explorer.css")))
                }
                style { (palette.classes(summary)) }
            }
            body {
                header {
                    div {
                        p.source { (shown(name, 120)) }
                        h1 { (headline(summary)) }
                    }
                    (key_figures(summary))
                }
                (verdict(summary))
                (messages("warning", &summary.warnings))
                (section)
                (explorer::explorer(summary, sample, &palette))
                p.hint { (contents(summary, sample)) }
                (clusters::cards(summary))
                (profiles::profiles(summary))
                (clusters::sizes(summary))
                (soft::views(summary))
                (choice(summary))
                (columns(summary))
                footer {
                    "Made by klump " (env!("CARGO_PKG_VERSION")) " with " (summary.method)
                    ", seed " (summary.seed) "."
                    @if let Some(inertia) = summary.inertia { " Inertia " (rounded(inertia)) "." }
                }
                script type="module" { (PreEscaped(&SCRIPT.code)) }
            }
        }
    };
    page.into_string()
}

/// The groups at each level, from the coarsest. The clusters are one of the levels, or the only one.
fn levels(summary: &Summary) -> Vec<&[Cluster]> {
    let mut levels = Vec::from_iter(summary.levels.iter().map(|level| &level.clusters[..]));
    match levels.get_mut(summary.level.saturating_sub(1)) {
        Some(own) => *own = &summary.clusters,
        None => levels.push(&summary.clusters),
    }
    levels
}

/// Where the clusters are among the [`levels`].
fn own_level(summary: &Summary) -> usize {
    summary.level.saturating_sub(1).min(summary.levels.len())
}

fn headline(summary: &Summary) -> String {
    let rows = counted(summary.n_rows, "row");
    match &summary.choice {
        Some(choice) if choice.best_k.is_none() => format!("No clear clusters in {rows}"),
        _ => format!("{} in {rows}", counted(summary.n_clusters, "cluster")),
    }
}

/// What the page holds, for whoever would pass it on.
fn contents(summary: &Summary, sample: &RowSample) -> String {
    let Disclosed { rows, shown: columns, .. } = &summary.disclosed;
    let of_each = match (sample.has_columns(), sample.has_texts()) {
        (true, true) => " with the rough values and the start of the text of each",
        (true, false) => " with the rough values of each",
        (false, true) => " with the start of the text of each",
        (false, false) => "",
    };
    let dots = if columns.is_empty() { "unnamed rows" } else { "rows" };
    let rows = match rows {
        Rows::None => "only figures about groups of rows, and no single row's values".to_owned(),
        Rows::Typical => format!(
            "figures about the clusters, a map of {dots}{of_each}, and the exact values of a few \
             rows of each cluster"
        ),
    };
    let names: Vec<String> = columns.iter().take(MAX_MESSAGES).map(|name| quoted(name)).collect();
    let people = match names.is_empty() {
        true => {
            "Ids, names and contact details are left out where they were recognised.".to_owned()
        }
        false => format!(
            "It shows {} by request for all those rows, which may identify a person.",
            names.join(", ")
        ),
    };
    let sentences = [format!("This page holds {rows}."), people];
    sentences
        .into_iter()
        .chain(summary.disclosed.remark())
        .chain(summary.weighting())
        .collect::<Vec<_>>()
        .join(" ")
}

fn key_figures(summary: &Summary) -> Markup {
    let choice = summary.choice.as_ref();
    let used = summary.columns.iter().filter(|decision| decision.used).count();
    let figures = [
        ("Columns used", Some(format!("{} of {}", figure(used), figure(summary.columns.len())))),
        ("Silhouette", summary.silhouette.as_ref().map(|s| format!("{:.2}", s.mean))),
        ("Stability", choice.and_then(|c| c.stability).map(|value| format!("{value:.2}"))),
        ("Runner-up", choice.and_then(|c| c.runner_up).map(|k| format!("K = {k}"))),
        ("Outliers", summary.inertia.map(|_| figure(summary.n_outliers))),
        ("Noise", Some(summary.n_noise).filter(|&n| n > 0).map(figure)),
        ("Without a cluster", Some(summary.n_unlabelled).filter(|&n| n > 0).map(figure)),
        ("Adjusted Rand", summary.scores.as_ref().map(|scores| format!("{:.2}", scores.ari))),
        ("NMI", summary.scores.as_ref().map(|scores| format!("{:.2}", scores.nmi))),
    ];
    html! {
        dl.figures {
            @for (name, value) in figures {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
            @for (name, value) in summary.softness.iter().flat_map(|softness| softness.figures()) {
                div { dt { (name) } dd { (value) } }
            }
        }
    }
}

/// What the key figures mean.
fn glossary(summary: &Summary) -> Markup {
    let choice = summary.choice.as_ref();
    let has_stability = summary.clusters.iter().any(|cluster| cluster.stability.is_some());
    html! {
        @if let Some(caution) = terminal::roundness_caution(summary) { (caution) " " }
        @if let Some(rule) = terminal::noise_rule(summary.n_noise) { (rule) " " }
        @if has_stability || choice.is_some_and(|choice| choice.stability.is_some()) {
            "A stability of 1 means that fresh fits find the same clusters. "
        }
        @if choice.is_some_and(|choice| choice.runner_up.is_some()) {
            "The runner-up is the next best number of clusters."
        }
    }
}

fn verdict(summary: &Summary) -> Markup {
    let choice = summary.choice.as_ref();
    html! { div.verdict {
        @if let Some(verdict) = &summary.auto { p { (verdict.reason) } }
        @if let Some(levels) = summary.levels_line() { p { (levels) } }
        @if let Some(options) = summary.chosen_options() {
            p { "Chosen from the data by " (summary.method) ": " code { (options) } }
        }
        @if choice.is_some_and(|choice| choice.best_k.is_none()) && summary.n_clusters > 1 {
            p {
                "The rows do not thin out between groups at any K that was tried. The "
                (summary.n_clusters) " parts below are a way to cut them, not natural groups."
            }
        }
    } }
}

fn messages(class: &str, messages: &[String]) -> Markup {
    html! {
        @if !messages.is_empty() {
            ul class=(class) {
                @for message in messages.iter().take(MAX_MESSAGES) { li { (shown(message, 600)) } }
            }
        }
        (omitted(messages.len(), MAX_MESSAGES, class))
    }
}

/// Says how many of `total` things lie beyond `limit`.
fn omitted(total: usize, limit: usize, noun: &str) -> Markup {
    html! {
        @if total > limit {
            p.hint { "Left out here: " (counted(total - limit, noun)) ", which the JSON summary has." }
        }
    }
}

fn choice(summary: &Summary) -> Markup {
    let choice = summary.choice.as_ref().filter(|_| !summary.overrules_search());
    let Some(choice) = choice.filter(|choice| choice.curve.len() > 1) else {
        return html! {};
    };
    if choice.curve.iter().any(|score| score.bic.is_some()) {
        return soft::choice_by_bic(choice, summary.n_clusters);
    }
    let curve = |title, hint, value: fn(&Score) -> Option<f64>| {
        let points: Vec<(usize, f64)> =
            choice.curve.iter().filter_map(|score| Some((score.k, value(score)?))).collect();
        charts::curve(title, hint, &points, summary.n_clusters, choice.runner_up)
    };
    html! {
        section.whole {
            h2 { "How many clusters" }
            p.hint {
                "The choice is the sharpest elbow among the Ks whose clusters have gaps between them, or a "
                "larger K whose clusters all lie well apart. "
                "The solid line marks K = " (summary.n_clusters)
                @if let Some(k) = choice.runner_up { ", and the dashed one the runner-up, " (k) } "."
            }
            div.curves {
                (curve("Inertia", "falls with every K", |score| Some(score.inertia)))
                (curve("Elbow", "higher is sharper", |score| score.elbow))
                (curve("Silhouette", "higher is better", |score| score.silhouette))
                (curve("Calinski-Harabasz", "higher is better", |score| score.calinski_harabasz))
            }
        }
    }
}

fn columns(summary: &Summary) -> Markup {
    let alike = |a: &Decision, b: &Decision| {
        (a.role, a.weight, &a.reason, a.missing) == (b.role, b.weight, &b.reason, b.missing)
    };
    let listed = &summary.columns[..summary.columns.len().min(MAX_COLUMNS)];
    html! {
        section {
            h2 { "What became of each column" }
            table.columns {
                thead { tr { th { "Column" } th { "Role" } th { "Used" } th { "Weight" } th { "Why" } } }
                tbody {
                    @for group in listed.chunk_by(alike) {
                        @let Decision { role, used, reason, missing, .. } = &group[0];
                        @let names: Vec<_> = group.iter().map(|d| shown(&d.column, 60)).collect();
                        tr.unused[!used] {
                            th scope="row" { (names.join(", ")) }
                            td { (role.to_string()) }
                            td { @if *used { "yes" } @else { "no" } }
                            td { (terminal::weight(&group[0])) }
                            td {
                                (shown(reason, 400))
                                @if *missing > 0 { "; " (figure(*missing)) " missing" }
                            }
                        }
                    }
                }
            }
            @if let Some(hint) = terminal::keeping_hint(&summary.columns) { p.hint { (hint) } }
            (omitted(summary.columns.len(), MAX_COLUMNS, "column"))
            (messages("note", &summary.notes))
        }
    }
}
