//! Columns whose values alone leave gaps, which must not pass for valleys between clusters.
//!
//! A count or a rating is taken for a rounded amount, and its rounding is undone with noise. A
//! category is left out, so that the other columns can be tested alone.

use std::ops::Range;

use klump_kernels::Rows;
use rand::RngExt;

use super::granularity::{Grain, Granularity, Tally, gaps_beside};
use super::thresholds::UNEVENNESS;
use crate::base::Random;

/// Row-major cells.
pub(super) struct View {
    values: Vec<f64>,
    n_cols: usize,
}

impl View {
    pub fn rows(&self) -> Rows<'_> {
        Rows::new(&self.values, self.n_cols)
    }
}

/// The probe's rows as partitions are judged on them, where that differs from the rows themselves.
#[derive(Default)]
pub(super) struct Views {
    /// With every scale unrounded, if there is one.
    pub unrounded: Option<View>,
    /// The same without the categories, if there are both those and other columns.
    pub continuous: Option<View>,
    /// Whether there are categories, whose gaps would pass for valleys.
    pub has_categories: bool,
    /// The squared error of a row that rounding to the columns' steps stands for.
    pub rounding: f64,
}

impl Views {
    pub fn new(rows: &Rows, granularity: &Granularity, random: &mut Random) -> Self {
        let (n_rows, n_cols, grains) = (rows.n_rows(), rows.n_cols(), &granularity.grains);
        let is_category: Vec<bool> = grains.iter().map(Grain::is_categorical).collect();
        let scales: Vec<usize> = (0..n_cols)
            .filter(|&at| !is_category[at] && is_scale(&grains[at].tally, n_rows))
            .collect();
        let has_categories =
            grains.iter().any(|grain| grain.is_categorical() && grain.n_values() != Some(1));
        let n_continuous = is_category.iter().filter(|&&is_category| !is_category).count();
        let has_both = has_categories && n_continuous > 0;
        let repeats = |columns: &&Range<usize>| has_repeats(&grains[columns.start].tally, n_rows);
        let stepped = granularity.variables.iter().filter(repeats);
        let rounding = stepped.map(|columns| granularity.rounding(columns.clone())).sum();
        if scales.is_empty() && !has_both {
            return Self { has_categories, rounding, ..Self::default() };
        }
        let mut values = rows.gather(0..n_rows);
        for row in values.chunks_mut(n_cols) {
            for &column in &scales {
                row[column] = unround(row[column], &grains[column].tally, random);
            }
        }
        let continuous = has_both.then(|| {
            let kept = values.iter().zip(is_category.iter().cycle()).filter(|cell| !*cell.1);
            View { values: kept.map(|cell| *cell.0).collect(), n_cols: n_continuous }
        });
        let unrounded = (!scales.is_empty()).then_some(View { values, n_cols });
        Self { unrounded, continuous, has_categories, rounding }
    }
}

fn has_repeats(tally: &Tally, n_rows: usize) -> bool {
    3 * tally.len() <= n_rows
}

/// Whether the values repeat, and mostly lie in even steps.
fn is_scale(tally: &Tally, n_rows: usize) -> bool {
    let is_even = |three: &&[(f64, usize)]| {
        let (below, above) = (three[1].0 - three[0].0, three[2].0 - three[1].0);
        below.max(above) <= UNEVENNESS * below.min(above)
    };
    tally.len() > 2
        && has_repeats(tally, n_rows)
        && 3 * tally.windows(3).filter(is_even).count() >= 2 * (tally.len() - 2)
}

/// A value that would round to this one. A gap much wider than the step beside it stays open.
fn unround(value: f64, tally: &Tally, random: &mut Random) -> f64 {
    let gaps = gaps_beside(tally, tally.partition_point(|seen| seen.0 < value));
    let step = gaps[0].min(gaps[1]);
    let [down, up] = gaps.map(|gap| if gap <= UNEVENNESS * step { gap } else { step });
    value + ((down + up) * random.random::<f64>() - down) / 2.0
}
