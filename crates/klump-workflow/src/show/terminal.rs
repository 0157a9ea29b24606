//! Summaries as plain text. Every piece of the user's text passes through `printable`.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};
use klump::{Finding, for_caller};
use klump_table::Decision;
use klump_table::spelling::{counted, figure, printable, rounded, shown};

use crate::explain::profile::percent;
use crate::{ChosenK, Cluster, Measure, PredictionSummary, ScoreSummary, Scores, Summary};

/// With more columns than this, those with the same decision share a line.
const MAX_COLUMN_LINES: usize = 40;
pub(super) const MAX_CLUSTER_LINES: usize = 50;
const MAX_EXCERPT_CHARS: usize = 70;
const MAX_VALUE_CHARS: usize = 40;
const MAX_NAME_CHARS: usize = 100;
/// A cluster that comes back less well than this should not be built on (Hennig, 2007).
const LEAST_STABILITY: f64 = 0.75;

/// A piece of the user's text, short and safe.
pub(crate) fn safe(text: &str) -> String {
    shown(text, MAX_VALUE_CHARS)
}

/// Aligned columns, of which the first `n_numeric` are set to the right. Only the last is wrapped.
pub(crate) fn grid(
    header: &[&str],
    n_numeric: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
    width: u16,
) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(width);
    table.set_header(header).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        column.set_cell_alignment(if at < n_numeric {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
        if at + 1 < header.len() {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt()
}

/// Paragraphs of lines, without the empty ones.
pub(crate) fn paragraphs(paragraphs: impl IntoIterator<Item = Vec<String>>) -> String {
    let paragraphs = paragraphs
        .into_iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join("\n") + "\n");
    paragraphs.collect::<Vec<_>>().join("\n")
}

pub(crate) fn heading(source: &str, n_rows: usize, notes: &[String]) -> Vec<String> {
    let notes = notes.iter().map(|note| format!("Note: {note}"));
    [format!("{}: {}", printable(source), counted(n_rows, "row"))]
        .into_iter()
        .chain(notes)
        .collect()
}

/// A column's weight for reading; empty if it has none.
pub(crate) fn weight(decision: &Decision) -> String {
    decision.weight.map(rounded).unwrap_or_default()
}

pub(crate) fn decisions(decisions: &[Decision], width: u16) -> String {
    let alike = |a: &Decision, b: &Decision| {
        decisions.len() > MAX_COLUMN_LINES
            && (a.role, a.weight, &a.reason) == (b.role, b.weight, &b.reason)
    };
    let line = |group: &[Decision]| {
        let Decision { column, role, used, reason, .. } = &group[0];
        let name = match group {
            [_, .., last] => format!("{} … {} ({})", safe(column), safe(&last.column), group.len()),
            _ => safe(column),
        };
        let missing = match group.iter().map(|decision| decision.missing).sum::<usize>() {
            0 => String::new(),
            missing => {
                let first = group
                    .iter()
                    .find_map(|decision| decision.first_missing.as_deref())
                    .unwrap_or_default();
                format!("; {} missing, from {first}", figure(missing))
            }
        };
        vec![
            name,
            role.to_string(),
            if *used { "yes" } else { "no" }.to_owned(),
            weight(&group[0]),
            format!("{}{missing}", printable(reason)),
        ]
    };
    let header = ["Column", "Role", "Used", "Weight", "Why"];
    let table = grid(&header, 0, decisions.chunk_by(alike).map(line), width);
    match keeping_hint(decisions) {
        Some(hint) => format!("{table}\n  {hint}"),
        None => table,
    }
}

/// How to overrule the weights, if any column was set aside.
pub(crate) fn keeping_hint(decisions: &[Decision]) -> Option<String> {
    let is_set_aside = |decision: &Decision| decision.weight == Some(0.0);
    let hint = "To keep a column that is set aside, give it a `weight`; `scale='standard'` learns no weights.";
    decisions.iter().any(is_set_aside).then(|| for_caller(hint))
}

fn size_cells(number: impl ToString, size: usize, share: f64) -> Vec<String> {
    vec![number.to_string(), figure(size), percent(share)]
}

fn difference(measure: &Measure) -> String {
    let Measure { column, shown, overall_shown, .. } = measure;
    let direction = match measure.effect > 0.0 {
        _ if measure.is_share() || !measure.has_order() => "",
        true => "high, ",
        false => "low, ",
    };
    let basis =
        measure.basis().map_or(String::new(), |rows| format!(" in the {rows} with a value"));
    let statistic = if measure.statistic == "median" { "median " } else { "" };
    format!(
        "{}: {direction}{statistic}{}{basis} (all rows: {})",
        safe(column),
        safe(shown),
        safe(overall_shown)
    )
}

fn listed(terms: &[String]) -> String {
    terms.iter().map(|term| safe(term)).collect::<Vec<_>>().join(", ")
}

fn description(summary: &Summary, cluster: &Cluster) -> String {
    let mut lines: Vec<String> = cluster.distinguishing.iter().map(difference).collect();
    lines.extend(summary.plainness(cluster).map(str::to_owned));
    if !cluster.terms.is_empty() {
        lines.insert(0, listed(&cluster.terms));
    }
    // Terms are their own name, and a cluster with nothing to say of it has none.
    if cluster.is_renamed
        || cluster.label.is_some()
        || (cluster.terms.is_empty() && !cluster.distinguishing.is_empty())
    {
        lines.insert(0, format!("[{}]", shown(&cluster.name, MAX_NAME_CHARS)));
    }
    if let Some(typical) = &cluster.typical {
        let name = typical.names().map(safe).collect::<Vec<_>>().join(", ");
        let values: Vec<_> = cluster
            .telling_values()
            .map(|(column, value)| format!("{} {}", safe(column), safe(value)))
            .collect();
        let values =
            if values.is_empty() { String::new() } else { format!(" ({})", values.join(", ")) };
        let role = if cluster.exemplars.is_empty() { "typical" } else { "exemplar" };
        lines.push(format!("{role}: {name}{values}"));
    }
    let (others, left_out) = cluster.other_exemplars();
    if !others.is_empty() {
        let names: Vec<_> = others.into_iter().map(safe).collect();
        let more = if left_out > 0 { format!(" and {left_out} more") } else { String::new() };
        lines.push(format!("other exemplars: {}{more}", names.join(", ")));
    }
    let quote = |text: &String| format!("\"{}\"", shown(text, MAX_EXCERPT_CHARS));
    lines.extend(cluster.typical_text.as_ref().map(quote));
    lines.join("\n")
}

fn row_counts(n_outliers: usize, n_noise: usize, n_unlabelled: usize) -> String {
    let counts = [
        (n_outliers, "outlier", ""),
        (n_noise, "row", " of noise"),
        (n_unlabelled, "row", " without a cluster"),
    ];
    let counts = counts.into_iter().filter(|count| count.0 > 0);
    counts.map(|(count, noun, rest)| format!(", {}{rest}", counted(count, noun))).collect()
}

/// How noise is scored, if there is any.
pub(super) fn noise_rule(n_noise: usize) -> Option<String> {
    (n_noise > 0).then(|| "In the scores, a row of noise counts as a mistake.".to_owned())
}

fn more_clusters(n_clusters: usize) -> Option<String> {
    let hidden = n_clusters.checked_sub(MAX_CLUSTER_LINES).filter(|&hidden| hidden > 0)?;
    Some(format!("  … and {}, which the summary as JSON lists", counted(hidden, "more cluster")))
}

/// Sums up the clusters that are not among the `most` that are described.
pub(super) fn other_clusters(summary: &Summary, most: usize) -> Option<String> {
    let described = Vec::from_iter(summary.described(most).map(|cluster| cluster.number));
    let others = summary.clusters.iter().filter(|cluster| !described.contains(&cluster.number));
    let largest = others.clone().map(|cluster| cluster.size).max()?;
    Some(format!(
        "{} of up to {}, together {}, which the summary as JSON lists",
        counted(others.clone().count(), "more cluster"),
        counted(largest, "row"),
        percent(others.map(|cluster| cluster.share).sum())
    ))
}

/// The stability of the described clusters, if it was measured.
fn stability(summary: &Summary) -> Option<String> {
    let clusters = summary.described(MAX_CLUSTER_LINES);
    let known = Vec::from_iter(clusters.filter_map(|one| Some((one.number, one.stability?))));
    let weak = known.iter().filter(|one| one.1 < LEAST_STABILITY - 0.005);
    let verdict = match &Vec::from_iter(weak.map(|one| one.0.to_string()))[..] {
        _ if known.is_empty() => return None,
        [] => String::new(),
        [only] => format!(" Cluster {only} is not to be relied on."),
        several => format!(" Clusters {} are not to be relied on.", several.join(", ")),
    };
    Some(format!("A stability of 1 means that fresh fits find the same rows together.{verdict}"))
}

/// Keeps a low silhouette from being held against clusters without centres.
pub(super) fn roundness_caution(summary: &Summary) -> Option<&'static str> {
    let is_dense = summary.auto.as_ref().is_some_and(|verdict| verdict.finding == Finding::Density);
    ((summary.inertia.is_none() || is_dense) && summary.silhouette.is_some())
        .then_some("The silhouette is low for long or curved clusters, even where they are right.")
}

fn verdict(choice: &ChosenK, overrules_search: bool) -> String {
    let searched = choice.curve.first().zip(choice.curve.last()).filter(|_| !overrules_search);
    let searched =
        searched.map_or(String::new(), |(low, high)| format!(" from {} to {}", low.k, high.k));
    let runner_up = choice.runner_up.map_or(String::new(), |k| format!("; runner-up {k}"));
    let stability =
        choice.stability.map_or(String::new(), |value| format!("; stability {value:.2}"));
    let by_bic = choice.curve.iter().any(|score| score.bic.is_some());
    match choice.best_k {
        Some(k) if by_bic => format!("K = {k} has the lowest BIC{searched}{runner_up}"),
        None if by_bic => {
            format!(
                "There are no clear clusters for any K{searched}: by BIC, one Gaussian or an even spread fits best"
            )
        }
        Some(k) => format!("K = {k} is the best{searched}{runner_up}{stability}"),
        None => format!(
            "There are no clear clusters for any K{searched}: these only divide the rows{stability}"
        ),
    }
}

fn agreement(scores: &Scores) -> String {
    let Scores { nmi, ami, ari, rand, pair_precision, pair_recall, purity, .. } = scores;
    let accuracy =
        scores.accuracy.map_or(String::new(), |accuracy| format!(", accuracy {accuracy:.3}"));
    format!(
        "Against the known classes of {}: NMI {nmi:.3}, AMI {ami:.3}, adjusted Rand {ari:.3}, Rand {rand:.3},\n  \
         purity {purity:.3}{accuracy}, pair precision {pair_precision:.3}, pair recall {pair_recall:.3}",
        counted(scores.n_rows, "row")
    )
}

impl ScoreSummary {
    /// The summary for a terminal `width` characters wide, without the warnings.
    pub fn to_text(&self, width: u16) -> String {
        let internal = self.scores.internal.as_ref().map(|scores| {
            let [low, high] = scores.silhouette_interval;
            let interval = if low < high { format!(" (95% interval {low:.3} to {high:.3})") } else { String::new() };
            let (silhouette, ratio, overlap) = (scores.silhouette, rounded(scores.calinski_harabasz), scores.davies_bouldin);
            format!("Silhouette {silhouette:.3}{interval}, Calinski-Harabasz {ratio}, Davies-Bouldin {overlap:.3}")
        });
        let scores = [
            Some(counted(self.n_clusters, "cluster") + &row_counts(0, self.n_noise, 0)),
            internal,
            self.scores.external.as_ref().map(agreement),
            noise_rule(self.n_noise),
        ];
        paragraphs([
            heading(&self.source, self.n_rows, &self.notes),
            vec![decisions(&self.columns, width)],
            scores.into_iter().flatten().collect(),
        ])
    }
}

impl Summary {
    /// The summary for a terminal `width` characters wide, without the warnings.
    pub fn to_text(&self, width: u16) -> String {
        let clusters = counted(self.n_clusters, "cluster");
        let inertia =
            self.inertia.map_or(String::new(), |inertia| format!(", inertia {}", rounded(inertia)));
        let counts = row_counts(self.n_outliers, self.n_noise, self.n_unlabelled);
        let silhouette = self
            .silhouette
            .as_ref()
            .map_or(String::new(), |s| format!(", silhouette {:.3}", s.mean));
        let figures = format!("{inertia}{silhouette}{counts}").replacen(',', ":", 1);
        let mut result = vec![format!("{clusters} by {}{figures}", self.method)];
        result.extend(
            self.chosen_options().map(|options| format!("Chosen from the data: {options}")),
        );
        result.extend(self.softness.map(crate::Softness::line));
        result.extend(self.auto.as_ref().map(|verdict| verdict.reason.to_owned()));
        result.extend(self.choice.as_ref().map(|choice| verdict(choice, self.overrules_search())));
        result.extend(self.levels_line());
        result.extend(self.scores.as_ref().map(agreement));
        result.extend(
            noise_rule(self.n_noise).filter(|_| self.scores.is_some() || self.silhouette.is_some()),
        );
        result.extend(roundness_caution(self).map(str::to_owned));
        let stability = stability(self);
        let stability_cell = |value: Option<f64>| {
            let cell = value.map_or(String::new(), |value| format!("{value:.2}"));
            Vec::from_iter(stability.is_some().then_some(cell))
        };
        let line = |cluster: &Cluster| {
            [
                size_cells(cluster.number, cluster.size, cluster.share),
                stability_cell(cluster.stability),
                vec![description(self, cluster)],
            ]
            .concat()
        };
        let mut header = vec!["Cluster", "Rows", "Share", "Stability", "What sets it apart"];
        header.retain(|&title| title != "Stability" || stability.is_some());
        let noise = self.noise.as_ref().map(|noise| {
            let differences: Vec<_> = noise.distinguishing.iter().map(difference).collect();
            [
                size_cells("noise", self.n_noise, noise.share),
                stability_cell(None),
                vec![differences.join("\n")],
            ]
            .concat()
        });
        let clusters = grid(
            &header,
            header.len() - 1,
            self.described(MAX_CLUSTER_LINES).map(line).chain(noise),
            width,
        );
        let remarks =
            stability.iter().cloned().chain(self.weighting()).chain(self.disclosed.remark());
        paragraphs(
            [
                heading(&self.source, self.n_rows, &self.notes),
                vec![decisions(&self.columns, width)],
                result,
                super::views::lines(&self.views, width),
                self.coarser_levels(width),
                [clusters]
                    .into_iter()
                    .chain(
                        other_clusters(self, MAX_CLUSTER_LINES)
                            .map(|rest| format!("  … and {rest}")),
                    )
                    .collect(),
            ]
            .into_iter()
            .chain(self.profiled_tables(width))
            .chain([remarks.collect()]),
        )
    }
}

impl PredictionSummary {
    /// The summary for a terminal `width` characters wide, without the warnings.
    pub fn to_text(&self, width: u16) -> String {
        let mut heading = heading(&self.source, self.n_rows, &self.notes);
        heading[0] += &row_counts(self.n_outliers.unwrap_or(0), self.n_noise, self.n_unlabelled);
        let sizes = self.sizes.iter().take(MAX_CLUSTER_LINES).enumerate();
        let line = |(number, &size): (usize, &usize)| {
            let mut cells = size_cells(number, size, self.shares[number]);
            cells.extend(self.training_shares.as_ref().map(|shares| percent(shares[number])));
            let terms = self.topics.get(number).map(|terms| listed(terms));
            let name = self.names.get(number).map(|name| shown(name, MAX_NAME_CHARS));
            cells.extend(match (name, terms) {
                // An automatic name is the first few terms.
                (Some(name), Some(terms)) if !terms.starts_with(&name) => {
                    Some(format!("[{name}] {terms}"))
                }
                (name, terms) => terms.or(name),
            });
            cells
        };
        let mut header = vec!["Cluster", "Rows", "Share"];
        header.extend(self.training_shares.as_ref().map(|_| "In training"));
        let n_figures = header.len();
        header.extend(self.topics.first().map(|_| "Topic").or(self.names.first().map(|_| "Name")));
        let sizes = grid(&header, n_figures, sizes.map(line), width);
        paragraphs([
            heading,
            [sizes].into_iter().chain(more_clusters(self.n_clusters)).collect(),
            self.scores
                .iter()
                .flat_map(|scores| [Some(agreement(scores)), noise_rule(self.n_noise)])
                .flatten()
                .collect(),
        ])
    }
}
