//! The fast reduced-set density estimate (Girolami and He, 2003; Deng, Chung and Wang, 2008).

use garde::Validate;
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::{DistinctRows, sample, weighted_rows};
use super::enclosing_ball::{self, Reduced, Settings};
use super::thresholds::{BANDWIDTHS, USUAL_POOL, USUAL_REDUCED};
use super::{centered_on, costs};
use crate::base::Random;
use crate::base::memory::PairMemory;
use crate::base::params::within;
use crate::result::Solver;
use crate::result::predictors::PredictorKind;
use crate::{Cells, Data, Detail, Fit, Result, Run, Stop};

const MEMORY: PairMemory =
    PairMemory { method: "a reduced set", bytes: 8, remedy: "ask for a smaller one" };

/// The fast reduced-set density estimate: a few weighted rows whose Gaussians approximate the
/// kernel density of all. It condenses data, and each row joins its nearest reduced point.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct FRSDE {
    /// The most rows in the reduced set, by default 500. Those that end without weight are dropped.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The standard deviation of the Gaussians, in the units of the data. By default the 90th
    /// percentile of the distances to the nearest neighbour, among as many rows as may be kept.
    #[garde(custom(within(BANDWIDTHS)))]
    pub bandwidth: Option<f64>,
    /// The density to approximate.
    pub target: DensityTarget,
    /// Stop when no row is found outside the enclosing ball widened by this share.
    #[garde(custom(within(1e-15..=1.0)))]
    pub tol: f64,
    /// The rows drawn in each round, of which the worst covered is added. The best of 59 is among
    /// the worst covered 5% with a probability of 95%.
    #[garde(range(min = 1))]
    pub n_candidates: usize,
    /// The rows that are drawn to stand for all. By default 4,096, or four times the reduced set.
    #[garde(range(min = 1))]
    pub sample_size: Option<usize>,
}

/// The density to approximate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DensityTarget {
    /// The kernel density at the same bandwidth, which works in any number of columns.
    Matched,
    /// The rows themselves, as published. Beyond about ten columns it keeps very few rows.
    Published,
}

impl Default for FRSDE {
    fn default() -> Self {
        Self {
            n_clusters: None,
            bandwidth: None,
            target: DensityTarget::Matched,
            tol: 1e-5,
            n_candidates: 59,
            sample_size: None,
        }
    }
}

impl FRSDE {
    /// With `as_published`, the solver stops at its first miss and takes more steps a round.
    pub(super) fn reduce(&self, data: &Data, as_published: bool, run: &Run) -> Result<Reduced> {
        let (rows, mut random) = (data.dense("FRSDE")?, run.random(0));
        let cap = self.n_clusters.unwrap_or(USUAL_REDUCED);
        let size = self.sample_size.unwrap_or(USUAL_POOL.max(cap.saturating_mul(4)));
        let pool =
            DistinctRows::merged(data, sample(weighted_rows(data), size, &mut random), size, run)?;
        MEMORY.check(cap.min(pool.len()), run)?;
        let bandwidth = match self.bandwidth {
            Some(bandwidth) => bandwidth,
            None => usual_bandwidth(data, pool.rows.clone(), cap, &mut random, run)?,
        };
        let (max_misses, max_steps) = if as_published { (1, 1000) } else { (3, 200) };
        let Self { target, tol: epsilon, n_candidates, .. } = *self;
        let settings =
            Settings { bandwidth, target, cap, epsilon, n_candidates, max_misses, max_steps };
        enclosing_ball::solve(rows, &pool, settings, &mut random, run)
    }
}

/// Follows the spacing that a reduced set of `cap` rows has, so that Gaussians just overlap.
fn usual_bandwidth(
    data: &Data,
    mut rows: Vec<u32>,
    cap: usize,
    random: &mut Random,
    run: &Run,
) -> Result<f64> {
    // Among very few rows the nearest neighbour lies in another cluster.
    let n = cap.max(32).min(rows.len());
    for at in 0..n {
        let other = random.random_range(at..rows.len());
        rows.swap(at, other);
    }
    let squares = costs::squared(data, &rows[..n], run)?;
    let nearest = |row: &[f64]| row.iter().copied().filter(|&d| d > 0.0).reduce(f64::min);
    let mut gaps: Vec<f64> = squares.chunks(n).filter_map(nearest).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    Ok(gaps.get(gaps.len() * 9 / 10).map_or(1.0, |square| square.sqrt()))
}

impl Solver for FRSDE {
    const NAME: &'static str = "frsde";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.check_cells()?;
        let Reduced { points, bandwidth, objective, n_rounds } =
            run.install_for(data.n_rows().saturating_pow(2), || self.reduce(data, false, run))?;
        let (model, details) = centered_on(data, &points.rows)?;
        let details = details
            .with("weights", Detail::list(Cells::Reals(points.weights)).by_cluster())
            .with("bandwidth", Detail::number(bandwidth))
            .with("objective", Detail::number(objective));
        let model = model.with_predictor(PredictorKind::Density, details)?;
        Fit::of(model, data, n_rounds, Stop::Converged, run)?.numbered_by_size(data, run)
    }
}
