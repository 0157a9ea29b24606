//! The names that a model keeps for its clusters. Every field is part of the model file's format.

use std::collections::HashMap;

use klump_table::spelling::{printable, quoted};
use serde::{Deserialize, Serialize};

use crate::Result;

const MAX_CHARS: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    /// For each cluster, a few words from what sets it apart.
    pub automatic: Vec<String>,
    /// For each cluster, the user's own name, if it has one.
    pub given: Vec<Option<String>>,
}

impl Names {
    pub fn has_given(&self) -> bool {
        self.given.iter().any(Option::is_some)
    }

    /// The name of each cluster. Automatic ones that would be the same as another get their number.
    pub fn all(&self) -> Vec<String> {
        let names = self.automatic.iter().zip(&self.given);
        let names = Vec::from_iter(names.map(|(own, given)| given.as_ref().unwrap_or(own)));
        let mut counts = HashMap::<_, usize>::new();
        names.iter().for_each(|&name| *counts.entry(name).or_default() += 1);
        let distinct = |(number, &name): (usize, &&String)| {
            if counts[name] == 1 || self.given[number].is_some() {
                return name.clone();
            }
            let mut name = format!("{name} ({number})");
            while counts.contains_key(&name) {
                name += &format!(" ({number})");
            }
            name
        };
        names.iter().enumerate().map(distinct).collect()
    }

    /// Gives some clusters the user's names. An empty one brings back the automatic name.
    pub fn with(mut self, names: &[(usize, String)]) -> Result<Self> {
        let refuse = |problem: String| Err(klump::Error::Parameter(problem).into());
        for (at, (number, name)) in names.iter().enumerate() {
            let (name, n_clusters) = (name.trim(), self.given.len());
            if *number >= n_clusters {
                return refuse(format!(
                    "there is no cluster {number}; the model has {n_clusters}, which are numbered from 0"
                ));
            } else if names[..at].iter().any(|earlier| earlier.0 == *number) {
                return refuse(format!("cluster {number} is named twice; give it one name"));
            } else if printable(name) != name || name.chars().count() > MAX_CHARS {
                return refuse(format!(
                    "{} cannot name cluster {number}; give one line of up to {MAX_CHARS} characters, without control characters",
                    quoted(name)
                ));
            }
            self.given[*number] = (!name.is_empty()).then(|| name.to_owned());
        }
        let mut owners = HashMap::new();
        for (number, name) in self.given.iter().enumerate() {
            if let Some(name) = name
                && let Some(other) = owners.insert(name, number)
            {
                return refuse(format!(
                    "clusters {other} and {number} would both be called {}; give each its own name",
                    quoted(name)
                ));
            }
        }
        Ok(self)
    }
}
