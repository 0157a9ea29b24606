//! A small decision tree over a table's own columns. It is saved, so every field is part of the model file's format.

use klump_table::{Categories, Encoding, Transform, Values, Variable};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A fit without this has no rules.
pub(crate) const NEEDED_FOR_RULES: &str =
    "a used column of numbers, dates or categories that identifies nobody";

/// One leaf of the tree. Each row meets the conditions of exactly one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// The cluster that it gives, or -1 for none.
    pub cluster: i32,
    /// Its conditions, such as `tenure < 18 and plan is "Pro"`. Names and levels are the user's own text.
    pub text: String,
    /// The rows that meet them.
    pub n_rows: usize,
    /// The share of those that are in `cluster`.
    pub precision: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    pub tree: Node,
    pub leaves: Vec<Rule>,
    /// The share of all rows to which they give the right cluster.
    pub accuracy: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Node {
    /// An index into the leaves.
    Leaf(usize),
    Split {
        test: Test,
        yes: Box<Node>,
        no: Box<Node>,
    },
}

/// A question about one cell. With neither `below` nor `levels`, only blanks pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Test {
    /// An index into the encoding's features.
    pub feature: usize,
    /// Smaller numbers pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub below: Option<f64>,
    /// These of the feature's levels pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<usize>,
    /// Whether a missing cell passes.
    pub blank: bool,
}

/// The tests on the way to a leaf, each with its answer.
pub(crate) type Path<'a> = Vec<(&'a Test, bool)>;

/// For each leaf, its rows and how many of them it gets right.
pub(crate) type Hits = Vec<[usize; 2]>;

impl Test {
    pub fn passes(&self, cell: f64) -> bool {
        match self.below {
            _ if cell.is_nan() => self.blank,
            Some(limit) => cell < limit,
            None => self.levels.iter().any(|&level| level as f64 == cell),
        }
    }
}

/// A column as the tree sees it: a number, or the index of a level, and NaN for a blank.
pub(crate) enum Cells<'a> {
    Numbers(&'a [f64]),
    Levels { codes: &'a [u32], cells: Vec<f64> },
}

impl<'a> Cells<'a> {
    /// A level that the encoding does not know.
    pub const OTHER: f64 = -1.0;

    pub fn of(transform: &Transform, variable: &'a Variable) -> Self {
        let Values::Categories(found) = &variable.values else {
            return Self::Numbers(variable.values.numbers().unwrap_or_default());
        };
        let cell = |(level, index): (&String, Option<usize>)| match index {
            _ if level == Categories::BLANK => f64::NAN,
            Some(index) => index as f64,
            None => Self::OTHER,
        };
        let cells = found.levels.iter().zip(transform.level_indices(found)).map(cell).collect();
        Self::Levels { codes: &found.codes, cells }
    }

    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Numbers(numbers) => numbers[row],
            Self::Levels { codes, cells } => *cells.get(codes[row] as usize).unwrap_or(&f64::NAN),
        }
    }
}

impl Node {
    /// Each leaf in their order, with the way to it.
    pub fn paths(&self) -> Vec<(usize, Path<'_>)> {
        let mut paths = match self {
            Self::Leaf(leaf) => vec![(*leaf, Vec::new())],
            Self::Split { test, yes, no } => [(yes, true), (no, false)]
                .into_iter()
                .flat_map(|(child, answer)| {
                    let paths = child.paths().into_iter();
                    paths.map(move |(leaf, rest)| (leaf, [vec![(test, answer)], rest].concat()))
                })
                .collect(),
        };
        paths.sort_by_key(|(leaf, _)| *leaf);
        paths
    }

    /// Calls `visit` with each leaf and those of `rows` that reach it. Taking all rows through one
    /// test at a time avoids a mispredicted branch for each row and level.
    fn route(
        &self,
        columns: &[Cells],
        rows: &mut [usize],
        visit: &mut impl FnMut(usize, &[usize]),
    ) {
        match self {
            Self::Leaf(leaf) => visit(*leaf, rows),
            Self::Split { test, yes, no } => {
                let (column, mut n_passed) = (&columns[test.feature], 0);
                for at in 0..rows.len() {
                    let passes = test.passes(column.get(rows[at]));
                    rows.swap(at, n_passed);
                    n_passed += usize::from(passes);
                }
                let (passed, failed) = rows.split_at_mut(n_passed);
                yes.route(columns, passed, visit);
                no.route(columns, failed, visit);
            }
        }
    }
}

impl Rules {
    /// Tries the rules on every row.
    pub fn hits(&self, encoding: &Encoding, variables: &[Variable], labels: &[i32]) -> Hits {
        const BLOCK_ROWS: usize = 2048;
        let features = encoding.features.iter().zip(variables);
        let columns: Vec<Cells> =
            features.map(|(feature, variable)| Cells::of(&feature.transform, variable)).collect();
        let of_block = |block: usize| {
            let start = block * BLOCK_ROWS;
            let mut rows = Vec::from_iter(start..labels.len().min(start + BLOCK_ROWS));
            let mut hits = vec![[0; 2]; self.leaves.len()];
            self.tree.route(&columns, &mut rows, &mut |leaf, rows| {
                let is_right = |row: &&usize| labels[**row] == self.leaves[leaf].cluster;
                hits[leaf] = [rows.len(), rows.iter().filter(is_right).count()];
            });
            hits
        };
        let blocks = (0..labels.len().div_ceil(BLOCK_ROWS)).into_par_iter();
        blocks.map(of_block).reduce(Vec::new, sum_of_hits)
    }

    /// Takes its figures from the `hits` of all rows.
    pub fn score(&mut self, hits: &[[usize; 2]]) {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let [n_rows, n_right] = [0, 1].map(|at| hits.iter().map(|counts| counts[at]).sum());
        for (rule, &[met, right]) in self.leaves.iter_mut().zip(hits) {
            (rule.n_rows, rule.precision) = (met, share(right, met));
        }
        self.accuracy = share(n_right, n_rows);
    }

    /// Whether rules from a file suit the rest of it.
    pub fn suit(&self, encoding: &Encoding, n_clusters: usize) -> bool {
        let is_sound = |test: &Test| match encoding.features.get(test.feature) {
            Some(feature) => match &feature.transform {
                Transform::Category { levels, .. } => {
                    test.below.is_none() && test.levels.iter().all(|&level| level < levels.len())
                }
                Transform::Vector { .. } => false,
                _ => test.levels.is_empty(),
            },
            None => false,
        };
        let clusters = -1..n_clusters as i64;
        self.leaves.iter().all(|rule| clusters.contains(&rule.cluster.into()))
            && self.tree.paths().iter().all(|(leaf, path)| {
                *leaf < self.leaves.len() && path.iter().all(|(test, _)| is_sound(test))
            })
    }
}

pub(crate) fn sum_of_hits(mut hits: Hits, more: Hits) -> Hits {
    hits.resize(hits.len().max(more.len()), [0; 2]);
    for (sum, more) in hits.iter_mut().zip(more) {
        *sum = [sum[0] + more[0], sum[1] + more[1]];
    }
    hits
}
