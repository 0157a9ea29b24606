//! A short name for each cluster: a few phrases that are true of it, and together of no other.

use std::collections::HashSet;

use klump_table::spelling::{category_key, shortened, truth};

use crate::names::Names;
use crate::prepare::PreparedTable;
use crate::{Cluster, Clustering, Disclosed, Measure, Result, Summary};

/// The fewest and the most phrases of a name.
const TERMS: [usize; 2] = [3, 4];
const MEASURES: [usize; 2] = [2, 3];
/// The strongest phrases of a cluster, among which those of its name are chosen.
const CANDIDATES: usize = 12;
/// A weaker effect is named only if the summary lists it, or to tell two clusters apart.
const CLEAR_EFFECT: f64 = 0.5;
const LEAST_EFFECT: f64 = 0.3;
const EXTREME_EFFECT: f64 = 2.0;
/// With more clusters nobody reads the names side by side, and comparing all pairs would take long.
const MAX_COMPARED: usize = 300;
const MAX_WORDS_CHARS: usize = 30;
/// What the end of a column's name may say of its unit, which "high" and "low" do not need.
const UNITS: [&str; 14] =
    ["mm", "cm", "m", "km", "mg", "g", "kg", "lb", "ms", "sec", "pct", "usd", "eur", "gbp"];

impl PreparedTable<'_> {
    /// Gives the clusters their terms, if there is text, and their names. `labels` has one for each
    /// row of the table, and `given` is empty or has one for each cluster.
    pub(super) fn name(
        &self,
        clusters: &mut [Cluster],
        labels: &[i32],
        given: Vec<Option<String>>,
        disclosed: &Disclosed,
    ) -> Result<Names> {
        if let Some(text) = self.description.as_ref().or(self.text.as_ref()) {
            text.name(clusters, self.table, labels, &self.roles.decisions, disclosed)?;
        }
        let names = Names::of(clusters, given);
        names.apply(clusters);
        Ok(names)
    }
}

impl Names {
    pub fn of(clusters: &[Cluster], mut given: Vec<Option<String>>) -> Self {
        let all = Vec::from_iter(clusters.iter().map(Phrases::of));
        let name = |(cluster, own): (&Cluster, &Phrases)| {
            let others = all.iter().filter(|other| !std::ptr::eq(*other, own));
            let parts = own.choose(others.filter(|_| all.len() <= MAX_COMPARED).collect());
            let is_described = cluster.profile.iter().any(|measure| !measure.value.is_nan());
            match () {
                () if !parts.is_empty() => parts.join(", "),
                () if is_described && cluster.distinguishing.is_empty() => {
                    "near the average".into()
                }
                () => format!("cluster {}", cluster.number),
            }
        };
        given.resize(clusters.len(), None);
        Self { automatic: clusters.iter().zip(&all).map(name).collect(), given }
    }

    fn apply(&self, clusters: &mut [Cluster]) {
        for ((cluster, name), given) in clusters.iter_mut().zip(self.all()).zip(&self.given) {
            (cluster.name, cluster.is_renamed) = (name, given.is_some());
        }
    }
}

impl Clustering {
    /// Gives some clusters the user's names, in the model and in the explanation. See
    /// [`Pipeline::rename`](crate::Pipeline::rename).
    pub fn rename(&mut self, names: &[(usize, String)]) -> Result<()> {
        self.set_names(self.pipeline.stored_names().with(names)?);
        Ok(())
    }

    pub(crate) fn set_names(&mut self, names: Names) {
        let Summary { clusters, levels, level, .. } = &mut self.summary;
        names.apply(clusters);
        levels.iter_mut().skip(*level - 1).take(1).for_each(|own| names.apply(&mut own.clusters));
        self.pipeline.set_names(names);
        self.rows.names = self.pipeline.names_for_labels();
    }
}

/// What can be said of one cluster.
struct Phrases {
    /// The strongest first.
    ranked: Vec<String>,
    /// How many of those are worth saying for their own sake.
    n_clear: usize,
    /// All that are true of it.
    all: HashSet<String>,
    lengths: [usize; 2],
}

impl Phrases {
    fn of(cluster: &Cluster) -> Self {
        if !cluster.terms.is_empty() {
            let (ranked, n_clear) = (cluster.terms.clone(), cluster.terms.len());
            let all = ranked.iter().take(TERMS[0]).cloned().collect();
            return Self { ranked, n_clear, all, lengths: TERMS };
        }
        let is_telling =
            |one: &&Measure| one.effect.abs() >= LEAST_EFFECT && !one.is_mostly_blank();
        let mut measures = Vec::from_iter(cluster.profile.iter().filter(is_telling));
        measures.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
        let (mut ranked, mut all, mut n_clear) = (Vec::new(), HashSet::new(), 0);
        let mut said: Vec<&Measure> = Vec::new();
        for (at, measure) in cluster.distinguishing.iter().chain(measures).enumerate() {
            let Some(phrase) = phrase(measure) else { continue };
            // Equal shares, within the cluster and over all rows, are one fact in two columns.
            let is_echo = |other: &&Measure| {
                measure.is_share()
                    && (other.value, other.overall) == (measure.value, measure.overall)
            };
            if all.insert(phrase.clone()) && ranked.len() < CANDIDATES && !said.iter().any(is_echo)
            {
                let is_listed = at < cluster.distinguishing.len();
                n_clear += usize::from(is_listed || measure.effect.abs() >= CLEAR_EFFECT);
                ranked.push(phrase);
                said.push(measure);
            }
        }
        Self { ranked, n_clear, all, lengths: MEASURES }
    }

    /// The strongest phrase, and then each time the one that fits the fewest `rivals` that are left.
    fn choose(&self, mut rivals: Vec<&Self>) -> Vec<&str> {
        let [fewest, most] = self.lengths;
        // The order of terms is that of how well they tell a topic apart already.
        let n_fixed = if self.lengths == TERMS { fewest } else { 1 };
        let mut open = Vec::from_iter(0..self.ranked.len());
        let mut parts = Vec::new();
        while parts.len() < most && self.n_clear > 0 {
            let n_fitting = |at: usize| {
                rivals.iter().filter(|rival| rival.all.contains(&self.ranked[at])).count()
            };
            let best = match parts.len() < n_fixed {
                true => open.first(),
                false => open.iter().min_by_key(|&&at| n_fitting(at)),
            };
            let is_wanted = |&at: &usize| {
                n_fitting(at) < rivals.len() || (parts.len() < fewest && at < self.n_clear)
            };
            let Some(best) = best.copied().filter(is_wanted) else { break };
            open.retain(|&at| at != best);
            rivals.retain(|rival| rival.all.contains(&self.ranked[best]));
            parts.push(self.ranked[best].as_str());
        }
        parts
    }
}

/// `None` for a level that is commoner in the cluster than elsewhere, but that most of its rows lack.
fn phrase(measure: &Measure) -> Option<String> {
    let (column, is_high) = (plain(&measure.column), measure.effect > 0.0);
    let is_usual = if is_high { measure.value > 0.5 } else { measure.value < 0.5 };
    let of_flag = |is_set: bool| match column.strip_prefix("is ") {
        Some(state) => format!("{}{state}", if is_set { "" } else { "not " }),
        None if is_set => column.clone(),
        None => format!("no {}", column.strip_prefix("has ").unwrap_or(&column)),
    };
    Some(match &measure.level {
        _ if (measure.is_share() || measure.is_flag) && !is_usual => return None,
        Some(_) if !is_high => return None,
        Some(level) => match truth(&category_key(level)) {
            // One letter may be an initial, and one digit a code.
            Some(is_set) if level.len() > 1 => of_flag(is_set),
            _ => of_level(&column, level),
        },
        None if measure.is_flag => of_flag(is_high),
        None if measure.is_share() => {
            format!("{column} {}", if is_high { "blank" } else { "given" })
        }
        None if !measure.has_order() => measure
            .shown
            .contains(char::is_numeric)
            .then(|| format!("{column} near {}", measure.shown))?,
        None => {
            let degree = if measure.effect.abs() >= EXTREME_EFFECT { "very " } else { "" };
            let sides = if measure.is_date { ["early", "late"] } else { ["low", "high"] };
            format!("{degree}{} {column}", sides[usize::from(is_high)])
        }
    })
}

/// `Pro plan` and `grade A`. A level such as `No internet service` needs no column.
fn of_level(column: &str, level: &str) -> String {
    let (key, level) = (category_key(level), shortened(level, MAX_WORDS_CHARS));
    let is_word = level.chars().filter(|c| c.is_alphabetic()).count() > 2;
    match () {
        () if key.starts_with("no ") => shortened(&key, MAX_WORDS_CHARS).into_owned(),
        () if key == "none" => format!("no {column}"),
        () if is_word && key.contains(column) => level.into_owned(),
        () if is_word && level.starts_with(char::is_alphabetic) => format!("{level} {column}"),
        () => format!("{column} {level}"),
    }
}

/// A column's name as words: `body mass` for `body_mass_g`, and `streaming TV` for `StreamingTV`.
fn plain(column: &str) -> String {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in column.chars() {
        // The capital of `pH` starts no word.
        let starts_word = letter.is_uppercase() && previous.is_lowercase() && spaced.len() > 1;
        spaced.extend(starts_word.then_some(' '));
        spaced.push(if letter == '_' { ' ' } else { letter });
        previous = letter;
    }
    let mut words = Vec::from_iter(spaced.split_whitespace());
    if words.len() > 1 {
        words.pop_if(|last| UNITS.contains(&last.trim_matches(['(', ')'])));
    }
    let lowered = |word: &&str| match word.chars().skip(1).any(char::is_lowercase) {
        true => word.to_lowercase(),
        false => (*word).to_owned(),
    };
    shortened(&Vec::from_iter(words.iter().map(lowered)).join(" "), MAX_WORDS_CHARS).into_owned()
}
