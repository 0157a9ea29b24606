//! From blocks of dependent variables to a weight for each column.

use super::dependence::Dependence;
use super::grouping::{BlockSearch, Grouping};
use super::sample::{Column, LearningSample};
use super::thresholds::{LEAST_DISCRETE, LEAST_ROWS, MOST_COLUMNS, SAMPLE_ROWS, UNRELATED_SPREAD};
use crate::data::check_cells;
use crate::select::probe;
use crate::{Data, Error, Result, Run};

/// What was learnt about one column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Relevance {
    /// It counts with this weight. The median of related columns is one.
    Counts(f64),
    /// Other columns show groups, and it is independent of them.
    Unrelated,
    /// It says nothing that this other column does not.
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
            Relevance::Counts(weight) => share * two_digits(weight),
            Relevance::Unrelated | Relevance::Repeats(_) => 0.0,
        }
    }
}

/// Learns the weights of dense columns that are on a common scale, such as standardised ones.
///
/// `n_clusters` is the number that will be asked for, if that is known.
pub fn learn(
    data: &Data,
    columns: &[Column],
    n_clusters: Option<usize>,
    run: &Run,
) -> Result<Weighting> {
    let all_rows = data.dense("Weighting the columns")?;
    if columns
        .iter()
        .map(|column| &column.dimensions)
        .any(|of| of.is_empty() || of.iter().any(|&at| at >= data.n_cols()))
    {
        return Err(Error::Parameter("columns: each must list dimensions of the data".into()));
    }
    let mut weighting = Weighting {
        relevance: vec![Relevance::Counts(1.0); columns.len()],
        is_one_hot: vec![false; columns.len()],
        rows: probe::draw(data.n_rows(), data.weights(), SAMPLE_ROWS, run),
        groups: vec![None; columns.len()],
    };
    if weighting.rows.len() < LEAST_ROWS || columns.len() > MOST_COLUMNS {
        return Ok(weighting);
    }
    check_cells(&all_rows.select(&weighting.rows)).or_else(|_| data.check_cells())?;
    let sample = LearningSample::new(all_rows, &weighting.rows, columns);
    let search = BlockSearch { sample: &sample, n_clusters, run: &run.unobserved() };
    let (findings, groupings) = run.install(|| findings(&search))?;
    for (variable, (relevance, grouping)) in sample.variables.iter().zip(findings) {
        for &column in &variable.columns {
            weighting.relevance[column] = relevance;
            weighting.is_one_hot[column] = variable.columns.len() > 1;
            weighting.groups[column] = grouping.map(|at| groupings[at].labels.clone());
        }
    }
    Ok(weighting)
}

/// A variable's relevance, and which of the groupings it separates.
type Finding = (Relevance, Option<usize>);

/// What is found for each variable, and the blocks that have groups.
fn findings(search: &BlockSearch) -> Result<(Vec<Finding>, Vec<Grouping>)> {
    let BlockSearch { sample, run, .. } = *search;
    let Dependence { blocks, mut sources } = Dependence::of(sample, run)?;
    let own = |block: &Vec<usize>| -> Vec<usize> {
        block.iter().copied().filter(|&variable| sources[variable].is_none()).collect()
    };
    let mut groupings =
        search.all(blocks.iter().map(own).filter(|block| can_show_groups(sample, block)))?;
    // The blanks of a skipped part of a survey divide the rows, but should not cut real groups in
    // two.
    if !groupings.iter().all(|grouping| grouping.is_one_shared_flag(sample)) {
        groupings.retain(|grouping| !grouping.is_one_shared_flag(sample));
    }
    if groupings.is_empty() {
        // Answers without any noise follow from each other, so several of them are searched after
        // all.
        let is_noiseless = |block: &&Vec<usize>| {
            let variables = || block.iter().map(|&at| &sample.variables[at]);
            own(block).len() < block.len()
                && variables().all(|variable| variable.is_category)
                && variables().map(|variable| variable.columns.len()).sum::<usize>()
                    > LEAST_DISCRETE
        };
        groupings = search.all(blocks.iter().filter(is_noiseless).cloned())?;
        groupings
            .iter()
            .flat_map(Grouping::variables)
            .for_each(|variable| sources[variable] = None);
    }
    let all_weights: Vec<_> =
        groupings.iter().map(|grouping| grouping.all_weights(sample)).collect();
    let finding = |variable: usize| {
        let weights =
            (0..).zip(&all_weights).filter_map(|(at, weights)| Some((at, weights[variable]?)));
        match (sources[variable], weights.max_by(|a, b| a.1.total_cmp(&b.1))) {
            (Some(source), _) if source.is_copy || groupings.is_empty() => {
                (Relevance::Repeats(sample.variables[source.variable].columns[0]), None)
            }
            (_, Some((at, weight))) => (Relevance::Counts(weight), Some(at)),
            (_, None) if groupings.is_empty() => (Relevance::Counts(1.0), None),
            (_, None) => (Relevance::Unrelated, None),
        }
    };
    let mut findings: Vec<Finding> = (0..sources.len()).map(finding).collect();
    let n_clear = groupings.iter().map(Grouping::n_groups).fold(1, usize::saturating_mul);
    if let Some(asked) = search.n_clusters.filter(|&asked| asked > n_clear) {
        subdivide(&mut findings, &blocks, &groupings, asked, search)?;
    }
    Ok((findings, groupings))
}

/// Weighs the variables for more clusters than are clear.
fn subdivide(
    findings: &mut [Finding],
    blocks: &[Vec<usize>],
    groupings: &[Grouping],
    n_clusters: usize,
    search: &BlockSearch,
) -> Result<()> {
    // The further clusters may lie in any related column, so the clear ones cannot set the weights.
    for member in groupings.iter().flat_map(Grouping::variables) {
        findings[member].0 = Relevance::Counts(1.0);
    }
    let counts = |&variable: &usize| matches!(findings[variable].0, Relevance::Counts(_));
    let related = match groupings {
        [] => blocks.iter().map(|block| block.iter().copied().filter(counts).collect()).collect(),
        _ => vec![(0..findings.len()).filter(counts).collect()],
    };
    let mut weights = search.weights_at(n_clusters, related)?;
    // Or they may lie in an unrelated block. Each gets enough weight to divide a group, but not to
    // mix two.
    let tightness = groupings.iter().map(|one| one.tightness(search.sample)).fold(1.0, f64::min);
    for block in blocks {
        let unrelated =
            block.iter().filter(|&&variable| findings[variable].0 == Relevance::Unrelated);
        let weight = (UNRELATED_SPREAD * tightness).min(1.0) / unrelated.clone().count() as f64;
        weights.extend(unrelated.map(|&variable| (variable, weight)));
    }
    for (variable, weight) in weights {
        findings[variable] = (Relevance::Counts(weight), None);
    }
    Ok(())
}

fn can_show_groups(sample: &LearningSample, block: &[usize]) -> bool {
    match *block {
        [lone] => sample.variables[lone].is_amount(),
        _ => {
            block.len() >= LEAST_DISCRETE
                || !block.iter().all(|&at| sample.variables[at].is_discrete)
        }
    }
}

/// More digits would only be those of the sample.
fn two_digits(weight: f64) -> f64 {
    let factor = 10_f64.powi(1 - weight.log10().floor() as i32);
    (weight * factor).round() / factor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_learnt_from_too_few_rows_or_too_many_columns() {
        let finds_a_copy = |n_rows: usize, n_cols: usize| {
            let cell = |at: usize| {
                if at % n_cols < 2 {
                    (at / n_cols % 2) as f64 * 5.0 + (at / n_cols) as f64 / 100.0
                } else {
                    0.0
                }
            };
            let values = Vec::from_iter((0..n_rows * n_cols).map(cell));
            let columns = Vec::from_iter(
                (0..n_cols).map(|at| Column { dimensions: vec![at], filled: Vec::new() }),
            );
            let weighting =
                learn(&Data::new(&values, n_cols).unwrap(), &columns, None, &Run::new());
            weighting.unwrap().relevance[1] == Relevance::Repeats(0)
        };
        assert!(finds_a_copy(LEAST_ROWS, 2) && !finds_a_copy(LEAST_ROWS - 1, 2));
        assert!(finds_a_copy(100, 20) && !finds_a_copy(100, MOST_COLUMNS + 1));
    }
}
