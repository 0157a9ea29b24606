//! The report's table of every cluster in every column. The cells of one line all measure the same thing.

use klump_table::spelling::shown;
use maud::{Markup, html};

use super::clusters::{SHADES, badge, basis, marked, name, unbroken};
use super::{MAX_CLUSTERS, omitted};
use crate::explain::profile::percent;
use crate::{Cluster, Measure, Summary};

/// The clusters in one table, so that it fits a printed page.
const TABLE_WIDTH: usize = 8;
const MAX_LINES: usize = 80;
/// The most cells in all tables.
const MAX_CELLS: usize = 1000;

/// One measure for each cluster, and a last one for all rows.
type Line = Vec<Measure>;

pub(super) fn profiles(summary: &Summary) -> Markup {
    let clusters = &summary.clusters[..summary.clusters.len().min(MAX_CLUSTERS)];
    let contrast = |line: &Line| -> f64 {
        let effects =
            line.iter().map(|measure| if is_faint(measure) { 0.0 } else { measure.effect });
        clusters.iter().zip(effects).map(|(cluster, effect)| cluster.share * effect * effect).sum()
    };
    let mut columns: Vec<(f64, Vec<Line>)> = (0..summary.overall.len())
        .map(|column| lines(clusters, column, &summary.overall[column]))
        .map(|lines| (lines.iter().map(contrast).fold(0.0, f64::max), lines))
        .collect();
    columns.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (limit, mut n_lines) = (MAX_LINES.min(MAX_CELLS / clusters.len().max(1)), 0);
    columns.retain(|(_, lines)| {
        n_lines += lines.len();
        n_lines <= limit
    });
    html! {
        @if n_lines > 0 {
            section {
                h2 { "Profiles" }
                p.hint {
                    "Means, or the share of a cluster's rows that have a level or are blank, with the columns that differ most first. "
                    span.high2 { "▲ above" } " and " span.low2 { "▼ below" }
                    " all rows; the deeper the shade, the further."
                }
                @for (page, some) in clusters.chunks(TABLE_WIDTH).enumerate() {
                    div.scrolls { table.profiles {
                        thead { tr {
                            th { "Column" }
                            @for cluster in some { th.number { (badge(cluster)) } }
                            th.number { "All rows" }
                        } }
                        tbody {
                            @for (at, line) in columns.iter().flat_map(|(_, lines)| lines.iter().enumerate()) {
                                @let all = &line[clusters.len()];
                                tr.more[at > 0] {
                                    th scope="row" { (title(all)) }
                                    @for measure in &line[page * TABLE_WIDTH..][..some.len()] { (cell(measure)) }
                                    (cell(all))
                                }
                            }
                        }
                    } }
                }
                (omitted(summary.overall.len(), columns.len(), "column"))
            }
        }
    }
}

/// A column's mean or the shares of its levels, and its blanks if they fill most of some cluster.
fn lines(clusters: &[Cluster], column: usize, all: &Measure) -> Vec<Line> {
    let measures = || clusters.iter().map(|cluster| &cluster.profile[column]).chain([all]);
    let of_level = |at: usize| {
        measures()
            .map(|own| Measure::of_level(&all.column, &own.levels[at], all.levels[at].1))
            .collect()
    };
    let mut lines: Vec<Line> = match all.is_share() {
        true => (0..all.levels.len()).map(of_level).collect(),
        false => vec![measures().cloned().collect()],
    };
    if measures().any(Measure::is_mostly_blank) {
        lines.push(measures().map(|own| own.of_blanks(all)).collect());
    }
    lines
}

fn title(measure: &Measure) -> Markup {
    html! {
        (name(measure))
        @if let Some(level) = &measure.level { ": " (shown(level, 40)) }
        @if measure.statistic == "blank" { " " small { "blank" } }
    }
}

/// A mean of the few rows that have a value is not marked as the cluster's.
fn is_faint(measure: &Measure) -> bool {
    !measure.is_share() && measure.is_mostly_blank()
}

fn cell(measure: &Measure) -> Markup {
    let text =
        if measure.is_share() { percent(measure.value) } else { unbroken(measure, &measure.shown) };
    if is_faint(measure) {
        return html! { td { (text) (basis(measure)) } };
    }
    let depth = SHADES.iter().filter(|&&shade| measure.effect.abs() >= shade).count();
    let shade = (depth > 0)
        .then(|| format!("{}{depth}", if measure.effect > 0.0 { "high" } else { "low" }));
    html! { td class=[shade] { (marked(measure, &text)) (basis(measure)) } }
}
