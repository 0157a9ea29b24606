//! How variables become a matrix. These structs are stored in model files, so every field is part of the format.

mod apply;
mod carry;
mod census;
mod decode;
mod describe;
mod fit;
mod modes;
mod numbers;
mod reread;
mod rescale;
mod transform;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use apply::write_level;
pub use apply::{Encoded, Gap};
pub use census::{Census, Findings, Unseen};
pub(crate) use fit::MAX_LEVELS;
pub use reread::Reading;
pub use rescale::Spread;
pub(crate) use transform::CIRCLE_GRID;
use transform::soft_log;
pub use transform::{Coding, EARTH_RADIUS_KM, Transform, on_circle, on_globe};

use crate::spelling::percent::Bare;
use crate::{DateOrder, Error, Result};

/// How many of a column's categories get a dimension, unless the user asked for the column.
pub(crate) const USUAL_LEVELS: usize = 50;

/// A fitted preparation of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    /// The used columns, in the order of their dimensions.
    pub features: Vec<Feature>,
    /// Further spellings of a missing value.
    pub na: Vec<String>,
    /// How many columns the training table had, for matching a table without names.
    pub n_columns: usize,
    /// Whether the training table had names.
    pub has_names: bool,
}

/// One used column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    /// The column's name.
    pub column: String,
    /// Its position in the training table.
    pub position: usize,
    /// How its values become numbers.
    pub transform: Transform,
    /// The order of day and month in the training data, if its dates needed one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// Whether a time that is written with a zone is moved to UTC. Otherwise its zone is ignored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_utc: bool,
    /// Whether the training data had decimal commas. A query needs to know, since it sees one cell at a time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub decimal_comma: bool,
    /// Likewise, what its numbers without a sign meant, if they stood among percentages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bare: Option<Bare>,
    /// The numbers that stand for a missing value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_codes: Vec<f64>,
    /// If a missing number is an answer of its own, its value in one more dimension. The others are then 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blank: Option<f64>,
    /// How many columns it counts as, which the scales of `transform` and `blank` include. A column
    /// of weight 0 is set aside: it takes no dimension, and is only described and watched for drift.
    #[serde(default = "one")]
    pub weight: f64,
}

impl Feature {
    pub(crate) fn new(column: String, position: usize, transform: Transform) -> Self {
        let (date_order, in_utc, decimal_comma, bare, missing_codes, blank) = Default::default();
        Self {
            column,
            position,
            transform,
            date_order,
            in_utc,
            decimal_comma,
            bare,
            missing_codes,
            blank,
            weight: 1.0,
        }
    }

    /// The dimensions that the column takes.
    pub fn width(&self) -> usize {
        if self.counts() { self.transform.width() + usize::from(self.blank.is_some()) } else { 0 }
    }

    /// Whether rows are clustered on it.
    pub fn counts(&self) -> bool {
        self.weight > 0.0
    }

    /// Multiplies the column's squared differences by `factor`.
    pub fn multiply_weight(&mut self, factor: f64) {
        self.weight *= factor;
        if !self.counts() {
            return;
        }
        self.transform.stretch(factor.sqrt());
        self.blank = self.blank.map(|mark| mark * factor.sqrt());
    }
}

fn one() -> f64 {
    1.0
}

impl Encoding {
    /// Takes `width` numbers as they are: the columns called `names`, or by position if there are none.
    pub fn identity(names: Option<&[String]>, width: usize) -> Self {
        let number = Transform::Number {
            date: false,
            knee: None,
            flag: false,
            limits: None,
            shift: 0.0,
            scale: 1.0,
            unit: String::new(),
            percentiles: None,
        };
        let columns = match names {
            Some(names) => names.iter().map(|name| (name.clone(), number.clone())).collect(),
            None => vec![(
                "x".to_owned(),
                Transform::Vector { width, shifts: Vec::new(), scales: Vec::new() },
            )],
        };
        let features: Vec<_> = columns
            .into_iter()
            .enumerate()
            .map(|(position, (column, transform))| Feature::new(column, position, transform))
            .collect();
        Self { n_columns: features.len(), features, na: Vec::new(), has_names: names.is_some() }
    }

    /// The columns of the matrix.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The dimensions of each feature.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let span = |feature: &Feature| {
            end += feature.width();
            end - feature.width()..end
        };
        self.features.iter().map(span).collect()
    }

    /// The features that are weighed together, which are single ones but for the two of a place.
    pub fn units(&self) -> Vec<Vec<usize>> {
        let unit = |(index, feature): (usize, &Feature)| match feature.transform {
            Transform::Latitude { .. } => None,
            Transform::Longitude { latitude, .. } => Some(vec![self.index_of(latitude), index]),
            _ => Some(vec![index]),
        };
        self.features.iter().enumerate().filter_map(unit).collect()
    }

    /// The index of the feature at this position of the training table.
    pub(crate) fn index_of(&self, position: usize) -> usize {
        self.features.partition_point(|feature| feature.position < position)
    }

    /// Whether the features are one place, whose distances are kilometres.
    pub fn is_in_kilometres(&self) -> bool {
        let is_true_to_scale = |feature: &Feature| match feature.transform {
            Transform::Latitude { scale } | Transform::Longitude { scale, .. } => {
                scale == EARTH_RADIUS_KM
            }
            _ => false,
        };
        !self.features.is_empty() && self.features.iter().all(is_true_to_scale)
    }

    /// A name for each dimension, such as `age`, `plan=Pro` or `embedding[3]`.
    pub fn dimension_names(&self) -> Vec<String> {
        let names = |Feature { column, transform, blank, .. }: &Feature| {
            let of_level = |level: &String| format!("{column}={level}");
            let mut names: Vec<String> = match transform {
                Transform::Number { .. } | Transform::Latitude { .. } => vec![column.clone()],
                Transform::Category { levels, coding: Coding::OneHot, .. } => {
                    levels.iter().map(of_level).collect()
                }
                Transform::Category { levels, coding: Coding::Flag, .. } => {
                    vec![of_level(&levels[1])]
                }
                _ => (0..transform.width()).map(|item| format!("{column}[{item}]")).collect(),
            };
            names.extend(blank.map(|_| format!("{column}=")));
            names
        };
        self.features.iter().filter(|feature| feature.counts()).flat_map(names).collect()
    }

    /// Checks an encoding that was loaded from a file.
    pub fn check(&self) -> Result<()> {
        let has_latitude = |position: usize| {
            self.features.get(self.index_of(position)).is_some_and(|feature| {
                feature.position == position
                    && matches!(feature.transform, Transform::Latitude { .. })
            })
        };
        let is_sound = |Feature { position, transform, .. }: &Feature| match *transform {
            _ if *position >= self.n_columns || !transform.is_valid() => false,
            Transform::Longitude { latitude, .. } => has_latitude(latitude),
            _ => true,
        };
        match self.features.iter().find(|feature| !is_sound(feature)) {
            Some(feature) => {
                Err(Error::new("its stored preparation is inconsistent").in_column(&feature.column))
            }
            None => Ok(()),
        }
    }
}
