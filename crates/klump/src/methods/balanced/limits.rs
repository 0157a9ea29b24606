//! Limits on the clusters' loads: as the user gives them, as shares, and in whole units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::wording::option_name;
use crate::data::Points;
use crate::{Error, Result};

/// Unequal weights are counted in about this many units together, so that loads add up exactly.
const UNITS: f64 = (1_u64 << 40) as f64;
/// Shares that add up to one may miss it by this much.
const ROUNDING: f64 = 1e-9;

/// A limit on the size of clusters: a number of rows or a total weight or, below 1, a share of all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be a number, or a list with one for each cluster")]
pub enum SizeLimit {
    /// The same for all clusters.
    All(f64),
    /// One for each cluster.
    Each(Vec<f64>),
}

impl SizeLimit {
    /// The load of each cluster, out of `total`.
    fn loads(&self, name: &str, n_clusters: usize, total: f64) -> Result<Vec<f64>> {
        let refuse = |problem| Err(Error::Parameter(format!("{}: {problem}", option_name(name))));
        let given = match self {
            &Self::All(limit) => vec![limit; n_clusters],
            Self::Each(limits) if limits.len() == n_clusters => limits.clone(),
            Self::Each(limits) => {
                let count = limits.len();
                return refuse(format!(
                    "{count} limits for {n_clusters} clusters; give one, or one for each"
                ));
            }
        };
        match given.iter().find(|limit| !(0.0..f64::INFINITY).contains(*limit)) {
            Some(limit) => refuse(format!("must be 0 or more, not {limit}")),
            None => {
                Ok(given.iter().map(|&one| if one < 1.0 { one * total } else { one }).collect())
            }
        }
    }
}

/// The least and greatest share of the load that each cluster may hold. They can be met.
#[derive(Clone, Debug)]
pub(super) struct Shares {
    pub min: Vec<f64>,
    pub max: Vec<f64>,
}

impl Shares {
    /// Equal shares, unless a limit is given.
    pub fn new(
        [min, max]: [Option<&SizeLimit>; 2],
        n_clusters: usize,
        points: &Points,
    ) -> Result<Self> {
        if min.is_none() && max.is_none() {
            let equal = vec![1.0 / n_clusters as f64; n_clusters];
            return Ok(Self { min: equal.clone(), max: equal });
        }
        let total = points.weights.map_or(points.len() as f64, |weights| weights.iter().sum());
        let loads = |limit: Option<&SizeLimit>, name, otherwise| match limit {
            Some(limit) => limit.loads(name, n_clusters, total),
            None => Ok(vec![otherwise; n_clusters]),
        };
        let (min, max) = (loads(min, "size_min", 0.0)?, loads(max, "size_max", total)?);
        let (least, most) = (min.iter().sum::<f64>(), max.iter().sum::<f64>());
        check(&min, &max, total, points)?;
        Ok(Self {
            min: min.iter().map(|load| load / total.max(least)).collect(),
            max: max.iter().map(|load| (load / total.min(most)).min(1.0)).collect(),
        })
    }

    /// The share of the load that must move for clusters of these `loads` to meet the limits.
    pub fn violation(&self, loads: &[f64]) -> f64 {
        let total: f64 = loads.iter().sum();
        let beyond = |limits: &[f64], sign: f64| -> f64 {
            let gaps = loads.iter().zip(limits).map(|(load, limit)| sign * (load / total - limit));
            gaps.map(|gap| gap.max(0.0)).sum()
        };
        beyond(&self.max, 1.0).max(beyond(&self.min, -1.0))
    }

    /// Whether some clusters have other limits than others.
    pub fn differ(&self) -> bool {
        [&self.min, &self.max].iter().any(|shares| shares.iter().any(|&share| share != shares[0]))
    }
}

/// Refuses limits that no assignment meets.
fn check(min: &[f64], max: &[f64], total: f64, points: &Points) -> Result<()> {
    let (size_min, size_max, k) = (option_name("size_min"), option_name("size_max"), min.len());
    let amount = |load: f64| {
        let load: f64 = format!("{load:.9e}").parse().unwrap_or(load);
        if points.weights.is_some() {
            format!("a weight of {load}")
        } else {
            format!("{load} rows")
        }
    };
    let (least, most) = (min.iter().sum::<f64>(), max.iter().sum::<f64>());
    let largest = max.iter().copied().fold(0.0, f64::max);
    let is_over = |load: f64, limit: f64| load > limit * (1.0 + ROUNDING);
    let problem = if is_over(least, total) {
        let (least, total) = (amount(least), amount(total));
        format!(
            "{size_min} asks for {least} in {k} clusters, but the data has only {total}; lower it, or ask for fewer clusters"
        )
    } else if is_over(total, most) {
        let (most, total) = (amount(most), amount(total));
        format!(
            "{size_max} allows {most} in {k} clusters, but the data has {total}; raise it, or ask for more clusters"
        )
    } else if let Some(at) = (0..k).find(|&at| is_over(min[at], max[at])) {
        let (min, max) = (amount(min[at]), amount(max[at]));
        format!(
            "{size_min} asks for {min} in cluster {at}, but {size_max} allows {max}; lower the first, or raise the second"
        )
    } else if let Some(row) =
        points.weights.and_then(|all| all.iter().position(|&w| is_over(w, largest)))
    {
        let (own, largest) = (amount(points.weight(row)), amount(largest));
        format!(
            "row {row} alone has {own}, but {size_max} allows {largest}; raise it, or divide the row"
        )
    } else {
        return Ok(());
    };
    Err(Error::Parameter(problem))
}

/// The rows' weights and the clusters' limits in whole units. Rows of equal weight are one each.
pub(super) struct Capacities<'a> {
    weights: Option<&'a [f64]>,
    units_per_weight: f64,
    pub total: i64,
    pub min: Vec<i64>,
    pub max: Vec<i64>,
}

impl<'a> Capacities<'a> {
    /// Shares are rounded outwards. If it `fills`, each cluster must hold at least the lightest row.
    pub fn new(shares: &Shares, points: &Points<'a>, fills: bool) -> Self {
        let positive = || points.weights.into_iter().flatten().copied().filter(|&w| w > 0.0);
        let lightest = positive().reduce(f64::min).unwrap_or(1.0);
        let units_per_weight = match positive().all(|weight| weight == lightest) {
            true => lightest.recip().min(f64::MAX),
            // A power of two keeps whole weights whole.
            false => (UNITS / positive().sum::<f64>()).log2().floor().exp2(),
        };
        let (min, max) = Default::default();
        let empty = Self { weights: points.weights, units_per_weight, total: 0, min, max };
        let total: i64 = (0..points.len()).map(|row| empty.amount(row)).sum();
        let units = |share: &f64| share * total as f64;
        let mut min = Vec::from_iter(shares.min.iter().map(|s| (units(s) + 1e-6).floor() as i64));
        let max = Vec::from_iter(shares.max.iter().map(|s| (units(s) - 1e-6).ceil() as i64));
        let one_row = (lightest * units_per_weight + 0.5) as i64;
        let filled = || min.iter().zip(&max).map(|(&min, &max)| min.max(one_row).min(max));
        if fills && filled().sum::<i64>() <= total {
            min = filled().collect();
        }
        let max = max.iter().zip(&min).map(|(&max, &min)| max.max(min)).collect();
        Self { total, min, max, ..empty }
    }

    #[inline]
    pub fn amount(&self, row: usize) -> i64 {
        self.weights.map_or(1, |weights| (weights[row] * self.units_per_weight + 0.5) as i64)
    }
}
