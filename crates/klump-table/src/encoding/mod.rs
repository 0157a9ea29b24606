//! How variables become a matrix. These structs are stored in model files, so every field is part of the format.

mod apply;
mod census;
mod fit;
mod reread;
mod rescale;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use apply::{Encoded, Gap};
pub use census::{Census, Findings, Unseen};
pub use reread::Reading;
pub use rescale::Spread;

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
}

/// How a column's values become dimensions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Transform {
    /// `(x - shift) * scale`, where `x` is the value or its logarithm.
    Number {
        /// Whether the values are dates, counted in days.
        date: bool,
        /// If present, `x` is `sign(v) ln(1 + |v| / knee)`, which is defined for zero and refunds too.
        knee: Option<f64>,
        /// If present, the largest `|x|`. A row beyond it is an outlier, and cannot claim a cluster for itself.
        cap: Option<f64>,
        /// Subtracted first.
        shift: f64,
        /// Multiplied after.
        scale: f64,
        /// The currency or unit of the training values.
        unit: String,
        /// Their 5th, 50th and 95th percentiles, for noticing drift.
        percentiles: Option<[f64; 3]>,
    },
    /// One dimension for each level, which is `scale` for a row of that level and otherwise 0.
    Category {
        /// The commonest spelling of each level.
        levels: Vec<String>,
        /// The share of training rows too rare to have a level. Such rows are 0 in every dimension.
        rare_share: f64,
        /// The value that marks a row's level.
        scale: f64,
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
}

impl Transform {
    /// The dimensions that the column takes.
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Category { levels, .. } => levels.len(),
            Self::Vector { width, .. } => *width,
        }
    }

    /// Where a number or date lies in its dimension, before any cap. Other transforms leave it as it is.
    pub fn of_number(&self, value: f64) -> f64 {
        match *self {
            Self::Number { knee, shift, scale, .. } => {
                (knee.map_or(value, |knee| soft_log(value, knee)) - shift) * scale
            }
            _ => value,
        }
    }

    fn is_valid(&self) -> bool {
        match self {
            Self::Number { knee, cap, scale, .. } => {
                [knee.unwrap_or(1.0), cap.unwrap_or(1.0), *scale].iter().all(|&x| x > 0.0)
            }
            Self::Category { levels, scale, .. } => !levels.is_empty() && *scale > 0.0,
            Self::Vector { width, shifts, scales } => {
                (1..=u32::MAX as usize).contains(width)
                    && shifts.len() == scales.len()
                    && [0, *width].contains(&shifts.len())
            }
        }
    }
}

/// A logarithm that is linear within `knee` of zero.
fn soft_log(value: f64, knee: f64) -> f64 {
    (value.abs() / knee).ln_1p().copysign(value)
}

impl Encoding {
    /// Takes `width` numbers as they are: the columns called `names`, or by position if there are none.
    pub fn identity(names: Option<&[String]>, width: usize) -> Self {
        let number = Transform::Number {
            date: false,
            knee: None,
            cap: None,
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
            .map(|(position, (column, transform))| Feature {
                column,
                position,
                transform,
                date_order: None,
            })
            .collect();
        Self { n_columns: features.len(), features, na: Vec::new(), has_names: names.is_some() }
    }

    /// The columns of the matrix.
    pub fn width(&self) -> usize {
        self.features.iter().map(|feature| feature.transform.width()).sum()
    }

    /// The dimensions of each feature.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let span = |feature: &Feature| {
            end += feature.transform.width();
            end - feature.transform.width()..end
        };
        self.features.iter().map(span).collect()
    }

    /// A name for each dimension, such as `age`, `plan=Pro` or `embedding[3]`.
    pub fn dimension_names(&self) -> Vec<String> {
        let names = |Feature { column, transform, .. }: &Feature| match transform {
            Transform::Number { .. } => vec![column.clone()],
            Transform::Category { levels, .. } => {
                levels.iter().map(|level| format!("{column}={level}")).collect()
            }
            Transform::Vector { width, .. } => {
                (0..*width).map(|item| format!("{column}[{item}]")).collect()
            }
        };
        self.features.iter().flat_map(names).collect()
    }

    /// Checks an encoding that was loaded from a file.
    pub fn check(&self) -> Result<()> {
        match self
            .features
            .iter()
            .find(|feature| feature.position >= self.n_columns || !feature.transform.is_valid())
        {
            Some(feature) => {
                Err(Error::new("its stored preparation is inconsistent").in_column(&feature.column))
            }
            None => Ok(()),
        }
    }
}
