//! The distances by which neighbours are found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Metric;

/// The distance between two rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NeighborMetric {
    /// The straight line.
    #[default]
    #[serde(alias = "l2", alias = "minkowski")]
    Euclidean,
    /// One minus the cosine.
    Cosine,
    /// The angle along a great circle. A row is a latitude and a longitude in radians.
    Haversine,
    /// The input is a square matrix of distances. If it is sparse, other pairs are not neighbours.
    Precomputed,
}

/// The search compares reduced distances, which are in the same order as distances and cheaper.
/// They are squared straight lines, between unit vectors for angles, or precomputed values.
impl NeighborMetric {
    pub(crate) fn reduce(self, distance: f64) -> f64 {
        match self {
            Self::Euclidean => distance * distance,
            Self::Cosine => 2.0 * distance,
            Self::Haversine if distance >= std::f64::consts::PI => f64::MAX,
            Self::Haversine => (2.0 * (distance / 2.0).sin()).powi(2),
            Self::Precomputed => distance,
        }
    }

    /// The greatest reduced distance that is restored as `radius` or less, which rounding can put a
    /// few steps from [`reduce`](Self::reduce).
    pub(crate) fn reach_of(self, radius: f64) -> f64 {
        let near = self.reduce(radius).to_bits();
        let steps = (near.saturating_sub(8)..=near + 8).map(f64::from_bits);
        steps.rev().find(|&reduced| self.restore(reduced) <= radius).unwrap_or(f64::from_bits(near))
    }

    #[inline]
    pub(crate) fn restore(self, reduced: f64) -> f64 {
        match self {
            _ if reduced == f64::INFINITY => reduced,
            Self::Euclidean => reduced.sqrt(),
            Self::Cosine => reduced / 2.0,
            Self::Haversine => 2.0 * (reduced.sqrt() / 2.0).clamp(0.0, 1.0).asin(),
            Self::Precomputed => reduced,
        }
    }

    /// The distance that a straight line of this length stands for.
    #[inline]
    pub(crate) fn of_line(self, length: f64) -> f64 {
        if self == Self::Euclidean { length } else { self.restore(length * length) }
    }

    /// How scores and reports compare the rows.
    pub(crate) fn of_model(self) -> Metric {
        if self == Self::Cosine { Metric::Cosine } else { Metric::Euclidean }
    }
}

impl From<Metric> for NeighborMetric {
    fn from(metric: Metric) -> Self {
        if metric == Metric::Cosine { Self::Cosine } else { Self::Euclidean }
    }
}
