//! The levels of a nested clustering as text.

use klump::for_caller;
use klump_table::spelling::{counted, figure, shown};

use super::terminal::grid;
use crate::explain::profile::percent;
use crate::{Cluster, Summary};

const MAX_GROUPS: usize = 30;
const MAX_PARTS: usize = 15;
const MAX_NAME_CHARS: usize = 80;

impl Summary {
    /// Says how many groups each level has, if there are several.
    pub(super) fn levels_line(&self) -> Option<String> {
        let counts = Vec::from_iter(self.levels.iter().map(|level| figure(level.clusters.len())));
        (!counts.is_empty()).then(|| {
            let (counts, level, option) = (counts.join(", "), self.level, for_caller("`level`"));
            format!("There are groups within groups, at levels of {counts}. These clusters are level {level}; {option} picks another.")
        })
    }

    /// A table for each level that is coarser than the clusters.
    pub(super) fn coarser_levels(&self, width: u16) -> Vec<String> {
        let table = |pair: &[crate::Level]| {
            let line = |group: &Cluster| {
                let parts =
                    pair[1].clusters.iter().filter(|part| part.parent == Some(group.number));
                let mut numbers = Vec::from_iter(parts.map(|part| part.number.to_string()));
                let count = counted(numbers.len(), "part");
                if numbers.len() > MAX_PARTS {
                    numbers.splice(MAX_PARTS.., ["…".to_owned()]);
                }
                let name = shown(&group.name, MAX_NAME_CHARS);
                let text = format!("{name}\n{count}: {}", numbers.join(", "));
                vec![group.number.to_string(), figure(group.size), percent(group.share), text]
            };
            let header = [&format!("Level {}", pair[0].level), "Rows", "Share", "Name"];
            grid(&header, 3, pair[0].clusters.iter().take(MAX_GROUPS).map(line), width)
        };
        self.levels.windows(2).take(self.level - 1).map(table).collect()
    }
}
