//! How one column's values become dimensions. Every field is part of the model file's format.

use std::f64::consts::TAU;

use serde::{Deserialize, Deserializer, Serialize};

use crate::stats::Limits;

/// The mean radius.
pub const EARTH_RADIUS_KM: f64 = 6371.0088;
/// The steps from the middle of a circle to its edge.
pub(crate) const CIRCLE_GRID: f64 = (1_u64 << 40) as f64;

/// How a column's values become dimensions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Transform {
    /// `(x - shift) * scale`, where `x` is the value or its logarithm.
    Number {
        /// Whether the values are dates, counted in days.
        date: bool,
        /// Whether there were only two values. The commoner is then `shift`, so `scale` may be negative.
        #[serde(default)]
        flag: bool,
        /// If present, `x` is `sign(v) ln(1 + |v| / knee)`, which is defined for zero and refunds too.
        knee: Option<f64>,
        /// If present, a row whose `x` is beyond them is an outlier, and cannot claim a cluster for itself.
        #[serde(alias = "cap", deserialize_with = "limits_or_cap")]
        limits: Option<Limits>,
        /// Subtracted first.
        shift: f64,
        /// Multiplied after.
        scale: f64,
        /// The currency or unit of the training values.
        unit: String,
        /// Their 5th, 50th and 95th percentiles, for noticing drift.
        percentiles: Option<[f64; 3]>,
    },
    /// A point for each level.
    Category {
        /// The commonest spelling of each level.
        levels: Vec<String>,
        /// The share of training rows too rare to have a level. Such rows are 0 in every dimension.
        rare_share: f64,
        /// The distance of a level from 0.
        scale: f64,
        /// Where the levels lie.
        #[serde(default)]
        coding: Coding,
    },
    /// `(x[i] - shifts[i]) * scales[i]` for each item; both lists are empty if the vectors stay as they are.
    Vector {
        /// The items in a vector.
        width: usize,
        /// Subtracted first.
        shifts: Vec<f64>,
        /// Multiplied after.
        scales: Vec<f64>,
    },
    /// A point on a circle, in two dimensions.
    Cycle {
        /// The values that lie this far apart are the same.
        period: f64,
        /// Whether the cells are times of day, which are read as hours.
        clock: bool,
        /// The radius.
        scale: f64,
    },
    /// The height of a place above the plane of the equator.
    Latitude {
        /// The radius of the globe.
        scale: f64,
    },
    /// The two dimensions of a place in the plane of the equator.
    Longitude {
        /// The `position` of the feature that holds its latitude.
        latitude: usize,
        /// The radius of the globe.
        scale: f64,
    },
}

/// Where the levels of a category lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coding {
    /// Each in a dimension of its own.
    #[default]
    OneHot,
    /// The first of two at 0, and the second in the only dimension.
    Flag,
    /// Each at a scattered corner of a cube, where it is about as far from the others as if it had a
    /// dimension of its own (Weinberger et al., 2009). The matrix then does not grow with the levels.
    Hashed,
}

impl Coding {
    /// The dimensions of the cube: one for each bit of a level's hash.
    pub(super) const HASHED_WIDTH: usize = 64;
}

/// Format 1 has one number, `cap`, for limits on either side of zero.
fn limits_or_cap<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<Limits>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Limits(Limits),
        Cap(f64),
    }
    Ok(Option::deserialize(stored)?.map(|stored| match stored {
        Stored::Limits(limits) => limits,
        Stored::Cap(cap) => Limits::at([-cap, cap]),
    }))
}

impl Transform {
    /// The dimensions that the column's values take.
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } | Self::Latitude { .. } => 1,
            Self::Cycle { .. } | Self::Longitude { .. } => 2,
            Self::Category { coding: Coding::OneHot, levels, .. } => levels.len(),
            Self::Category { coding: Coding::Flag, .. } => 1,
            Self::Category { coding: Coding::Hashed, .. } => Coding::HASHED_WIDTH,
            Self::Vector { width, .. } => *width,
        }
    }

    /// A number as it is compared with others, before it is scaled: its logarithm, or itself.
    pub fn compared(&self, value: f64) -> f64 {
        match *self {
            Self::Number { knee: Some(knee), .. } => soft_log(value, knee),
            _ => value,
        }
    }

    /// How far apart two values are the same, if they go round.
    pub fn period(&self) -> Option<f64> {
        match *self {
            Self::Cycle { period, .. } => Some(period),
            Self::Longitude { .. } => Some(360.0),
            _ => None,
        }
    }

    /// Multiplies every dimension by `factor`.
    pub(super) fn stretch(&mut self, factor: f64) {
        match self {
            Self::Vector { .. } if factor == 1.0 => {}
            Self::Vector { width, shifts, scales } => {
                shifts.resize(*width, 0.0);
                scales.resize(*width, 1.0);
                scales.iter_mut().for_each(|scale| *scale *= factor);
            }
            Self::Number { scale, .. }
            | Self::Category { scale, .. }
            | Self::Cycle { scale, .. }
            | Self::Latitude { scale }
            | Self::Longitude { scale, .. } => *scale *= factor,
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Number { knee, limits, scale, .. } => {
                knee.is_none_or(|knee| knee > 0.0)
                    && limits
                        .is_none_or(|limits| limits.edges.iter().all(|&edge| limits.contain(edge)))
                    && scale.is_normal()
            }
            Self::Category { levels, scale, coding, .. } => {
                !levels.is_empty() && *scale > 0.0 && (*coding != Coding::Flag || levels.len() == 2)
            }
            Self::Vector { width, shifts, scales } => {
                (1..=u32::MAX as usize).contains(width)
                    && shifts.len() == scales.len()
                    && [0, *width].contains(&shifts.len())
            }
            Self::Cycle { period, scale, .. } => *period > 0.0 && *scale > 0.0,
            Self::Latitude { scale } | Self::Longitude { scale, .. } => *scale > 0.0,
        }
    }
}

/// A logarithm that is linear within `knee` of zero.
pub(super) fn soft_log(value: f64, knee: f64) -> f64 {
    (1.0 + value.abs() / knee).ln().copysign(value)
}

/// The point of the unit circle for a value that goes round in `period`.
pub fn on_circle(value: f64, period: f64) -> [f64; 2] {
    let (sine, cosine) = (TAU * (value.rem_euclid(period) / period)).sin_cos();
    // Mirrored values, such as 1 and 23 o'clock, must not differ by a rounding error in either dimension.
    [cosine, sine].map(|x| (x * CIRCLE_GRID).round() / CIRCLE_GRID)
}

/// The point of the unit sphere for a place in degrees: its height, and then its two other dimensions.
pub fn on_globe(latitude: f64, longitude: f64) -> [f64; 3] {
    let ([across, height], [x, y]) = (on_circle(latitude, 360.0), on_circle(longitude, 360.0));
    [height, across * x, across * y]
}
