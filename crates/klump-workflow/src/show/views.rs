//! The views as text.

use super::terminal::{grid, safe};
use crate::ViewSummary;
use crate::explain::profile::percent;

const MAX_VIEW_LINES: usize = 50;
const MAX_NAMES: usize = 4;

impl ViewSummary {
    /// Its first few columns or, with their weights, those that count most.
    pub(crate) fn contents(&self, most: usize) -> String {
        let weighted =
            |(name, weight): &(String, f64)| format!("{} {}", safe(name), percent(*weight));
        let (mut shown, total): (Vec<_>, _) = match &self.feature_weights[..] {
            [] => (
                self.columns.iter().take(most).map(|name| safe(name)).collect(),
                self.columns.len(),
            ),
            weights => (weights.iter().take(most).map(weighted).collect(), weights.len()),
        };
        shown.extend((total > most).then(|| format!("and {} more", total - most)));
        shown.join(", ")
    }
}

/// The views' paragraph in the terminal.
pub(crate) fn lines(views: &[ViewSummary], width: u16) -> Vec<String> {
    let line = |view: &ViewSummary| {
        vec![percent(view.weight), percent(view.prior), safe(&view.name), view.contents(MAX_NAMES)]
    };
    let table = || {
        grid(
            &["Weight", "Prior", "View", "Columns"],
            2,
            views.iter().take(MAX_VIEW_LINES).map(line),
            width,
        )
    };
    let more = || {
        format!("  … and {} more, which the summary as JSON lists", views.len() - MAX_VIEW_LINES)
    };
    (!views.is_empty())
        .then(table)
        .into_iter()
        .chain((views.len() > MAX_VIEW_LINES).then(more))
        .collect()
}
