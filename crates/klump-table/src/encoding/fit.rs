//! Learns each variable's transform.
//!
//! Two rows differ by a squared distance of 2 on average in a standardised column. Two different categories are
//! put at that same distance, so a category weighs about as much as a number, and a rare one is not blown up.

use std::f64::consts::{SQRT_2, TAU};

use rayon::prelude::*;

use super::numbers::{Numbers, Scaling};
use super::{
    Coding, EARTH_RADIUS_KM, Encoding, Feature, Transform, USUAL_LEVELS, on_circle, on_globe,
};
use crate::roles::{Meaning, Usage};
use crate::stats::{Moments, spread};
use crate::{Categories, Matrix, Result, RoleOptions, Roles, Scale, Table, Values, Variable};

/// The most categories of a column that are told apart when the user asked for the column.
pub(crate) const MAX_LEVELS: usize = 1000;
/// From this many rows on, a level that one row has says more about that row than about any group.
const ROWS_FOR_POOLING: usize = 10;
/// The rows on which vectors, places and cycles are measured.
const SAMPLE: usize = 4096;

struct Context<'a> {
    scale: Scale,
    roles: &'a Roles<'a>,
}

impl Encoding {
    /// Fits the used columns. The caller may still revise them, and then calls [`describe`](Self::describe).
    pub fn fit(table: &Table, roles: &Roles<'_>, options: &RoleOptions) -> Result<Self> {
        let context = Context { scale: options.scale, roles };
        let variables = roles.variables.par_iter().zip(&roles.usages);
        let features: Vec<Feature> =
            variables.map(|(variable, usage)| context.feature(variable, usage)).collect();
        if let Some(feature) = features.iter().find(|feature| !feature.transform.is_valid()) {
            let problem = "its values are too extreme to scale; change their unit";
            return Err(table.error(problem).in_column(&feature.column));
        }
        let (n_columns, has_names) = (table.columns.len(), table.has_names);
        Ok(Self { features, na: options.na.clone(), n_columns, has_names })
    }

    /// Decides again whether one feature under [`Scale::Auto`] is logged, given some rows
    /// with their groups. Returns whether that changed it.
    pub fn reconsider_log(&mut self, index: usize, roles: &Roles, groups: &[(usize, u32)]) -> bool {
        let (feature, variable) = (&mut self.features[index], &roles.variables[index]);
        let (&Transform::Number { knee: before, flag: false, .. }, Values::Numbers(values), false) =
            (&feature.transform, &variable.values, roles.usages[index].is_literal)
        else {
            return false;
        };
        let numbers = Numbers::new(values, roles.row_weights.as_deref());
        let knee = numbers.knee(Some(groups));
        if knee != before {
            feature.transform = numbers.transform(numbers.robustly(knee), false, &variable.unit);
            feature.transform.stretch(feature.weight.sqrt());
        }
        knee != before
    }
}

impl Context<'_> {
    fn weights(&self) -> Option<&[f64]> {
        self.roles.row_weights.as_deref()
    }

    fn feature(&self, variable: &Variable, usage: &Usage) -> Feature {
        let transform = match (&variable.values, usage.meaning) {
            (Values::Categories(categories), _) => category(categories, usage),
            (Values::Vectors { matrix, missing }, _) => self.vector(matrix, missing),
            (Values::Numbers(values), Meaning::Cycle { period, clock }) => {
                Transform::Cycle { period, clock, scale: self.radius(values, period) }
            }
            (_, Meaning::Latitude { longitude }) => {
                Transform::Latitude { scale: self.globe(usage.position, longitude) }
            }
            (_, Meaning::Longitude { latitude }) => {
                Transform::Longitude { latitude, scale: self.globe(latitude, usage.position) }
            }
            (Values::Numbers(values), _) => self.number(values, false, &variable.unit, usage),
            (Values::Dates(days), _) => self.number(days, true, "", usage),
        };
        let mut feature = Feature {
            date_order: variable.order,
            in_utc: matches!(variable.values, Values::Dates(_)),
            decimal_comma: variable.decimal == Some(crate::Decimal::Comma),
            bare: variable.bare,
            missing_codes: variable.codes.clone(),
            blank: usage.blank_is_answer.then_some(SQRT_2),
            ..Feature::new(variable.name.clone(), usage.position, transform)
        };
        feature.multiply_weight(usage.weight.unwrap_or(1.0));
        feature
    }

    fn number(&self, values: &[f64], date: bool, unit: &str, usage: &Usage) -> Transform {
        let numbers = Numbers::new(values, self.weights());
        let scaling = match self.scale {
            Scale::None => Scaling::NONE,
            Scale::Auto if !usage.is_literal => numbers
                .as_flag()
                .unwrap_or_else(|| numbers.robustly(if date { None } else { numbers.knee(None) })),
            _ => Scaling::standardising(&Moments::of(values, self.weights())),
        };
        numbers.transform(scaling, date, unit)
    }

    /// The summed variance of the dimensions that `point` gives each sampled row.
    fn variance<const N: usize>(&self, n_rows: usize, point: impl Fn(usize) -> [f64; N]) -> f64 {
        let rows: Vec<usize> = spread(n_rows, SAMPLE).collect();
        let points: Vec<[f64; N]> = rows.iter().map(|&row| point(row)).collect();
        let weights: Option<Vec<f64>> =
            self.weights().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        let of_dimension = |at: usize| {
            let values: Vec<f64> = points.iter().map(|point| point[at]).collect();
            Moments::of(&values, weights.as_deref()).deviation.powi(2)
        };
        Some((0..N).map(of_dimension).sum()).filter(|&variance| variance > 0.0).unwrap_or(1.0)
    }

    /// The radius of a circle that is as wide as a standardised column, or as long as its period.
    fn radius(&self, values: &[f64], period: f64) -> f64 {
        match self.scale {
            Scale::None => period / TAU,
            _ => self.variance(values.len(), |row| on_circle(values[row], period)).sqrt().recip(),
        }
    }

    /// The radius of a globe on which places are as wide as two standardised columns. Places alone
    /// need no common scale, so their distances are kilometres.
    fn globe(&self, latitude: usize, longitude: usize) -> f64 {
        if self.roles.variables.len() == 2 && self.roles.texts.is_empty() {
            return EARTH_RADIUS_KM;
        }
        let [latitudes, longitudes] = [latitude, longitude].map(|position| {
            let index = self.roles.usages.partition_point(|usage| usage.position < position);
            self.roles.variables[index].values.numbers().expect("a place is made of numbers")
        });
        let place = |row: usize| on_globe(latitudes[row], longitudes[row]);
        (2.0 / self.variance(latitudes.len(), place)).sqrt()
    }

    fn vector(&self, matrix: &Matrix, missing: &[usize]) -> Transform {
        let (width, n_others) = (matrix.width, self.roles.variables.len() - 1);
        let moments = |rows: &[usize]| -> Vec<Moments> {
            let rows = rows.iter().copied().filter(|row| missing.binary_search(row).is_err());
            let weights: Option<Vec<f64>> =
                self.weights().map(|weights| rows.clone().map(|row| weights[row]).collect());
            let of_item = |item| {
                Moments::of(
                    &rows.clone().map(|row| matrix.get(row, item)).collect::<Vec<_>>(),
                    weights.as_deref(),
                )
            };
            (0..width).into_par_iter().map(of_item).collect()
        };
        let (shifts, scales) = match self.scale {
            Scale::Standard => {
                let all: Vec<usize> = (0..matrix.n_rows()).collect();
                let scalings = moments(&all).into_iter().map(|of| Scaling::standardising(&of));
                scalings.map(|scaling| (scaling.shift, scaling.scale)).unzip()
            }
            Scale::Auto if n_others > 0 => {
                let sample: Vec<usize> = spread(matrix.n_rows(), SAMPLE).collect();
                let variance: f64 =
                    moments(&sample).iter().map(|moments| moments.deviation.powi(2)).sum();
                let scale = (n_others as f64 / if variance > 0.0 { variance } else { 1.0 }).sqrt();
                (vec![0.0; width], vec![scale; width])
            }
            _ => Default::default(),
        };
        Transform::Vector { width, shifts, scales }
    }
}

fn category(Categories { codes, levels, counts }: &Categories, usage: &Usage) -> Transform {
    let n_shared = counts.partition_point(|&count| count > 1);
    let n_levels =
        if codes.len() >= ROWS_FOR_POOLING && n_shared > 0 { n_shared } else { levels.len() };
    let n_levels = n_levels.min(if usage.is_named { MAX_LEVELS } else { USUAL_LEVELS });
    let rare_share = counts[n_levels..].iter().sum::<usize>() as f64 / codes.len() as f64;
    let mut levels = levels[..n_levels].to_vec();
    if n_levels == 2 && rare_share == 0.0 {
        // As among numbers, so that no spelling of a flag changes a bit of the matrix.
        if counts[0] == counts[1] && codes.iter().find(|&&code| code < 2) == Some(&1) {
            levels.reverse();
        }
        return Transform::Category { levels, rare_share, scale: SQRT_2, coding: Coding::Flag };
    }
    let coding = if n_levels > Coding::HASHED_WIDTH { Coding::Hashed } else { Coding::OneHot };
    Transform::Category { levels, rare_share, scale: 1.0, coding }
}
