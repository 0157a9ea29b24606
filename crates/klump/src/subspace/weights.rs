//! From blocks of dependent variables to a weight for each column.

use super::dependence::Dependence;
use super::sample::{Sample, Variable};
use crate::data::check_cells;
use crate::engine::parallel;
use crate::select::{Clarity, probe};
use crate::{Data, Error, Result, Run};

/// The rows that weights are learnt on. More would show no more of a group above a hundredth of the rows.
pub const SAMPLE_ROWS: usize = 2048;
/// With fewer rows, dependence cannot be told from chance.
const LEAST_ROWS: usize = 40;
/// Every pair of columns is tested, which beyond this many takes longer than the fit.
const MOST_COLUMNS: usize = 2000;
/// Two discrete variables that agree are a correlation. Latent classes take three (Kruskal, 1977).
const LEAST_DISCRETE: usize = 3;
/// A lone variable with no more values than this is a rating, whose shape tells nothing of groups.
const MOST_STEPS: usize = 11;
/// The largest K that a lone variable is searched for, or a block when K is given and is no larger.
const SHORT_RANGE: usize = 12;
/// A block is searched no further than this for a given K, since the sample would be too thin.
const LONG_RANGE: usize = 60;
/// Weights and clusters are found in turn at most this often.
const ROUNDS: usize = 3;
/// The weights have settled once none has changed, against the others, by more than this factor.
const SETTLED: f64 = 2.0;
/// A variable from another block joins if clusters explain this share of its variance.
const LEAST_EXPLAINED: f64 = 0.05;
/// No variable is taken to be tighter than this share of its variance, which bounds the weights.
const LEAST_WITHIN: f64 = 0.005;

/// What was learnt about one column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Relevance {
    /// It separates groups, and counts with this weight. Such weights average one.
    Separates(f64),
    /// No column shows groups, so it counts as it is.
    Unknown,
    /// Other columns show groups, and it is independent of them.
    Unrelated,
    /// It says the same as this earlier column.
    Repeats(usize),
}

/// The outcome of [`learn`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Weighting {
    /// For each column.
    pub relevance: Vec<Relevance>,
    /// For each column, whether it is one of several flags that together encode one category.
    pub is_one_hot: Vec<bool>,
    /// The rows that were looked at.
    pub rows: Vec<u32>,
    /// For each column that separates groups, the group of each of those rows.
    pub groups: Vec<Option<Vec<u32>>>,
}

impl Weighting {
    /// What a column's squared differences are multiplied by. A change of level moves a row in two
    /// one-hot columns, so each of those counts half.
    pub fn weight(&self, column: usize) -> f64 {
        let share = if self.is_one_hot[column] { 0.5 } else { 1.0 };
        match self.relevance[column] {
            Relevance::Separates(weight) => share * weight,
            Relevance::Unknown => share,
            Relevance::Unrelated | Relevance::Repeats(_) => 0.0,
        }
    }
}

/// Learns the weights of dense columns that are on a common scale, such as standardised ones.
///
/// `columns` lists the dimensions of each, since a category or a place takes several. `n_clusters`
/// only limits the search.
pub fn learn(
    data: &Data,
    columns: &[Vec<usize>],
    n_clusters: Option<usize>,
    run: &Run,
) -> Result<Weighting> {
    let all_rows = data.dense("Weighting the columns")?;
    if columns.iter().any(|of| of.is_empty() || of.iter().any(|&at| at >= data.n_cols())) {
        return Err(Error::Parameter("columns: each must list dimensions of the data".into()));
    }
    let mut weighting = Weighting {
        relevance: vec![Relevance::Unknown; columns.len()],
        is_one_hot: vec![false; columns.len()],
        rows: probe::draw(data.n_rows(), data.weights(), SAMPLE_ROWS, run),
        groups: vec![None; columns.len()],
    };
    if weighting.rows.len() < LEAST_ROWS || columns.len() > MOST_COLUMNS {
        return Ok(weighting);
    }
    let rows = all_rows.select(&weighting.rows);
    check_cells(&rows).or_else(|_| data.check_cells())?;
    let sample = Sample::new(&rows, columns);
    let learner = Learner { sample: &sample, n_clusters, run: &run.unobserved() };
    let (relevance, partitions) = run.install(|| learner.relevance())?;
    for (variable, (relevance, partition)) in sample.variables.iter().zip(relevance) {
        for &column in &variable.columns {
            weighting.is_one_hot[column] = variable.columns.len() > 1;
            weighting.groups[column] = partition.map(|at| partitions[at].clone());
            weighting.relevance[column] = match relevance {
                Relevance::Repeats(other) => Relevance::Repeats(sample.variables[other].columns[0]),
                relevance => relevance,
            };
        }
    }
    Ok(weighting)
}

struct Learner<'a> {
    sample: &'a Sample,
    n_clusters: Option<usize>,
    run: &'a Run,
}

/// A variable's relevance, and which partition it separates.
type Finding = (Relevance, Option<usize>);

impl Learner<'_> {
    /// What is found for each variable, and the labels of each block that has clusters.
    fn relevance(&self) -> Result<(Vec<Finding>, Vec<Vec<u32>>)> {
        let Dependence { blocks, mut originals } = Dependence::of(self.sample, self.run)?;
        let without_copies = |block: &Vec<usize>| -> Vec<usize> {
            block.iter().copied().filter(|&variable| originals[variable].is_none()).collect()
        };
        let mut found = self.search(blocks.iter().map(without_copies))?;
        if found.is_empty() {
            // Answers without any noise look like copies, so they get a second hearing.
            let has_many_copies = |block: &&Vec<usize>| {
                let variables = block.iter().map(|&at| &self.sample.variables[at]);
                variables.clone().all(|variable| variable.is_category)
                    && variables.map(|variable| variable.columns.len()).sum::<usize>() > 3
                    && without_copies(block).len() < block.len()
            };
            let retried = blocks.iter().filter(has_many_copies).map(|block| self.clusters(block));
            found = retried.filter_map(Result::transpose).collect::<Result<_>>()?;
            found.iter().flat_map(|(block, _)| block).for_each(|&at| originals[at] = None);
        }
        let mut findings: Vec<Finding> = (0..originals.len())
            .map(|variable| match originals[variable] {
                Some(original) => (Relevance::Repeats(original), None),
                None => self.finding(variable, &found),
            })
            .collect();
        let mut weights: Vec<&mut f64> = (findings.iter_mut())
            .filter_map(|(relevance, _)| match relevance {
                Relevance::Separates(weight) => Some(weight),
                _ => None,
            })
            .collect();
        let mean = weights.iter().map(|weight| **weight).sum::<f64>() / weights.len() as f64;
        weights.iter_mut().for_each(|weight| **weight = two_digits(**weight / mean));
        Ok((findings, found.into_iter().map(|(_, labels)| labels).collect()))
    }

    /// The blocks that have clear clusters, with their labels.
    fn search(&self, blocks: impl Iterator<Item = Vec<usize>>) -> Result<Vec<(Vec<usize>, Vec<u32>)>> {
        let blocks = blocks.filter(|block| self.can_show_groups(block));
        let found = parallel::map(self.run, usize::MAX, blocks, |_, block| self.clusters(&block))?;
        Ok(found.into_iter().flatten().collect())
    }

    fn can_show_groups(&self, block: &[usize]) -> bool {
        let variables: Vec<&Variable> = block.iter().map(|&at| &self.sample.variables[at]).collect();
        match variables[..] {
            [lone] => !lone.is_category && lone.n_values.is_none_or(|count| count > MOST_STEPS),
            _ => block.len() >= LEAST_DISCRETE || !variables.iter().all(|one| one.is_discrete),
        }
    }

    /// Clusters a block and weighs its variables in turn.
    fn clusters(&self, block: &[usize]) -> Result<Option<(Vec<usize>, Vec<u32>)>> {
        let is_lone = matches!(block, &[lone] if self.sample.variables[lone].dimensions.len() == 1);
        let most = match self.n_clusters {
            _ if is_lone => Some(SHORT_RANGE),
            k => k.map(|k| k.clamp(SHORT_RANGE, LONG_RANGE)),
        };
        let mut weighted: Vec<(usize, f64)> = block.iter().map(|&at| (at, 1.0)).collect();
        let mut clear = None;
        for round in 0..ROUNDS {
            let ks = most.map(|most| (1..=most).collect());
            let (labels, clarity) = self.sample.partition(&weighted, ks, self.run)?;
            let (mut least, mut greatest) = (f64::MAX, 0.0_f64);
            for (variable, weight) in &mut weighted {
                let before = std::mem::replace(weight, self.spread(*variable, &labels).precision);
                (least, greatest) = (least.min(*weight / before), greatest.max(*weight / before));
            }
            // Weights can deepen any dent into a valley, and a lone variable has no other to confirm it.
            let needed = if is_lone || (round > 0 && clear.is_none()) { Clarity::Separate } else { Clarity::Valleys };
            clear = (clarity >= needed).then_some(labels).or(clear);
            if greatest <= SETTLED * least {
                break;
            }
        }
        Ok(clear.map(|labels| (block.to_vec(), labels)))
    }

    fn finding(&self, variable: usize, found: &[(Vec<usize>, Vec<u32>)]) -> Finding {
        let spreads = found.iter().enumerate().map(|(at, (block, labels))| {
            (at, self.spread(variable, labels), block.contains(&variable))
        });
        let best = spreads.max_by(|a, b| a.1.explained.total_cmp(&b.1.explained));
        match best {
            None => (Relevance::Unknown, None),
            Some((at, spread, is_member)) if is_member || spread.explained >= LEAST_EXPLAINED => {
                let e = spread.explained.max(LEAST_EXPLAINED);
                let p: f64 = std::env::var("XP").map_or(1.0, |x| x.parse().unwrap());
                let q: f64 = std::env::var("XQ").map_or(1.0, |x| x.parse().unwrap());
                (Relevance::Separates(e.powf(p) * spread.precision.powf(q)), Some(at))
            }
            Some(_) => (Relevance::Unrelated, None),
        }
    }

    fn spread(&self, variable: usize, labels: &[u32]) -> Spread {
        let Variable { ref dimensions, variance, rounding, .. } = self.sample.variables[variable];
        let within = self.sample.variance_within(dimensions, labels);
        // Even unrelated clusters explain this much, give or take a few times its root.
        let n_clusters = f64::from(labels.iter().copied().max().unwrap_or(0));
        let chance = (n_clusters + 4.0 * (2.0 * n_clusters).sqrt()) / labels.len() as f64;
        Spread {
            explained: if variance > 0.0 { 1.0 - within / variance - chance } else { 0.0 },
            precision: variance.max(1.0) / (within + rounding + LEAST_WITHIN * variance.max(1.0)),
        }
    }
}

/// More digits would only be those of the sample.
fn two_digits(weight: f64) -> f64 {
    let factor = 10_f64.powi(1 - weight.log10().floor() as i32);
    (weight * factor).round() / factor
}

/// How one variable varies between and within clusters.
struct Spread {
    /// The share of its variance that lies between them, beyond chance.
    explained: f64,
    /// The weight that would make it as wide within them as any other variable.
    precision: f64,
}
