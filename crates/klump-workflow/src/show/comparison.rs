//! A comparison as text, and as a section of the report.

use klump_table::spelling::{counted, printable, rounded};
use maud::html;

use super::terminal::{decisions, grid, heading, noise_rule, paragraphs};
use crate::explain::comparison::{Comparison, ComparisonSummary, Contender};

const RULE: &str = "Separation is the information, in bits, of the clusters that gaps set apart, whatever \
                    their shape. Methods of about the same separation share a tier, in which the \
                    silhouette, Calinski-Harabasz and Davies-Bouldin decide.";

impl ComparisonSummary {
    /// The summary for a terminal `width` characters wide, without the warnings.
    pub fn to_text(&self, width: u16) -> String {
        let header = self.header();
        let ranking = grid(&header, header.len() - 1, self.rows(), width);
        let skipped = self
            .skipped_by_reason()
            .map(|(methods, reason)| format!("Skipped {methods}: {}", printable(reason)));
        paragraphs([
            heading(&self.source, self.n_rows, &self.notes),
            vec![decisions(&self.columns, width)],
            vec![self.caption(), ranking],
            self.tie()
                .into_iter()
                .chain(skipped)
                .chain([RULE.to_owned()])
                .chain(noise_rule(self.ranking.iter().map(|contender| contender.n_noise).sum()))
                .collect(),
        ])
    }

    fn has_truth(&self) -> bool {
        self.ranking.iter().any(|contender| contender.scores.external.is_some())
    }

    fn caption(&self) -> String {
        let first = if self.has_truth() { "adjusted Rand, then " } else { "" };
        let clusters = counted(self.n_clusters, "cluster");
        format!(
            "{clusters} unless noted, ranked by {first}tier, then the mean rank of three scores, then time"
        )
    }

    /// Says so if only the time puts the first method first.
    fn tie(&self) -> Option<String> {
        let merit =
            |contender: &Contender| (contender.agreement(), contender.tier, contender.mean_rank);
        let first = merit(self.ranking.first()?);
        let n_tied = self.ranking.iter().take_while(|other| merit(other) == first).count();
        (n_tied > 1)
            .then(|| format!("The first {n_tied} tie on the scores; only their time orders them."))
    }

    fn header(&self) -> Vec<&'static str> {
        let truth = if self.has_truth() { &["Adj. Rand", "NMI"][..] } else { &[] };
        let rest = ["Tier", "Separation", "Mean rank", "Silh.", "C-H", "D-B", "ms", "Method"];
        [&["#"], truth, &rest].concat()
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.ranking.iter().zip(1..).map(|(contender, place): (&Contender, usize)| {
            let Contender {
                method, n_clusters, n_noise, seconds, mean_rank, scores, warnings, ..
            } = contender;
            let truth = scores.external.iter().flat_map(|scores| [scores.ari, scores.nmi]);
            let internal = scores.internal.as_ref().map(|scores| {
                let (silhouette, overlap) = (scores.silhouette, scores.davies_bouldin);
                [
                    format!("{silhouette:.3}"),
                    rounded(scores.calinski_harabasz),
                    format!("{overlap:.3}"),
                ]
            });
            let fewer = (*n_clusters != self.n_clusters).then(|| counted(*n_clusters, "cluster"));
            let noise = (*n_noise > 0).then(|| {
                format!(
                    "{}, {} of noise",
                    counted(*n_clusters, "cluster"),
                    counted(*n_noise, "row")
                )
            });
            let remark =
                warnings.first().cloned().or(noise).or(fewer).map(|remark| format!(" ({remark})"));
            let mut cells = vec![place.to_string()];
            cells.extend(truth.map(|score| format!("{score:.3}")));
            cells.extend([contender.tier.to_string(), format!("{:.2}", contender.separation)]);
            cells.push(format!("{mean_rank:.1}"));
            cells.extend(internal.unwrap_or_default());
            cells.push(format!("{:.1}", 1e3 * seconds));
            cells.push(format!("{method}{}", remark.unwrap_or_default()));
            cells
        })
    }

    /// The names of the methods that were skipped for each reason.
    fn skipped_by_reason(&self) -> impl Iterator<Item = (String, &str)> {
        let all = &self.skipped;
        let is_first = |&at: &usize| all[..at].iter().all(|other| other.reason != all[at].reason);
        (0..all.len()).filter(is_first).map(|at| {
            let alike = all.iter().filter(|other| other.reason == all[at].reason);
            (Vec::from_iter(alike.map(|skipped| skipped.method)).join(", "), &*all[at].reason)
        })
    }
}

impl Comparison {
    /// One self-contained HTML page: the ranking, and the explanation of the best method's clusters.
    pub fn report(&self) -> String {
        let summary = &self.summary;
        self.best.report_with(html! {
            section.whole {
                h2 { "The methods compared" }
                p.hint {
                    (summary.caption()) ". " (RULE) " The rest of this page describes the first."
                }
                table.ranking {
                    thead { tr { @for name in summary.header() { th { (name) } } } }
                    tbody {
                        @for row in summary.rows() { tr { @for cell in row { td { (cell) } } } }
                    }
                }
                @if let Some(tie) = summary.tie() { p.hint { (tie) } }
                @for (methods, reason) in summary.skipped_by_reason() {
                    p.hint { "Skipped " (methods) ": " (printable(reason)) }
                }
            }
        })
    }
}
