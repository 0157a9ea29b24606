//! Columns that move in steps which few links cross. The graph shows the values of such a flag or
//! rating, whatever the groups are.

use std::collections::HashMap;

use super::evidence::Grouping;
use super::thresholds::*;
use crate::data::Matrix;
use crate::methods::points::PointInput;
use crate::metrics::Agreement;
use crate::select::granularity::{Grain, Granularity};
use crate::{Metric, Result};

#[derive(Default)]
pub(super) struct Steps {
    /// The points that are on the same step of every such column, if there is one.
    cells: Option<Grouping>,
    /// Whether the columns are those of a single cycle or category.
    pub is_one_variable: bool,
}

impl Steps {
    pub fn new(input: &PointInput, metric: Metric, usual_reach: f64) -> Self {
        let (Matrix::Dense(rows), Metric::Euclidean) = (input.data.matrix, metric) else {
            return Self::default();
        };
        let Granularity { grains, variables } = Granularity::of(&rows);
        let is_steep = |(_, grain): &(usize, &Grain)| {
            let widest = if grain.is_categorical() { WIDEST_CATEGORY_GAP } else { WIDEST_STEP };
            grain.minority >= LEAST_MINORITY && grain.gap() > widest * usual_reach
        };
        let steep = Vec::from_iter(grains.iter().enumerate().filter(is_steep));
        let mut numbers = HashMap::new();
        let cell = |&row: &u32| {
            let step = |&(column, grain): &(usize, &Grain)| {
                let value = rows.cell(row as usize, column);
                grain.spike.map_or(value.to_bits(), |(spike, _)| u64::from(value == spike))
            };
            let next = numbers.len() as u32;
            *numbers.entry(Vec::from_iter(steep.iter().map(step))).or_insert(next)
        };
        let cells = input.points.index.rows.iter().map(cell);
        let cells = (!steep.is_empty()).then(|| Grouping::new(cells.collect()));
        Self { cells, is_one_variable: variables.len() == 1 }
    }

    pub fn exist(&self) -> bool {
        self.cells.is_some()
    }

    /// Whether a point's steps mostly tell its cluster.
    pub fn explain(&self, grouping: &Grouping) -> Result<bool> {
        let Some(cells) = &self.cells else { return Ok(false) };
        Ok(Agreement::new(&grouping.labels, &cells.labels)?.homogeneity() >= EXPLAINED_SHARE)
    }
}
