//! The rules as plain text.

use klump_table::spelling::{counted, figure, printable};

use super::terminal::grid;
use crate::Summary;
use crate::explain::profile::percent;
use crate::rules::NEEDED_FOR_RULES;

impl Summary {
    /// Its rules for a terminal of `width` columns, or why it has none.
    pub fn rules_to_text(&self, width: u16) -> String {
        let Some(accuracy) = self.rules_accuracy else {
            return format!("There are no rules, since they need {NEEDED_FOR_RULES}.\n");
        };
        let lines = self.rules.iter().map(|rule| {
            let text = printable(&rule.text).into_owned();
            vec![rule.cluster.to_string(), figure(rule.n_rows), percent(rule.precision), text]
        });
        format!(
            "{}, right for {} of all rows:\n{}\n",
            counted(self.rules.len(), "rule"),
            percent(accuracy),
            grid(&["Cluster", "Rows", "Right", "If"], 3, lines, width)
        )
    }
}
