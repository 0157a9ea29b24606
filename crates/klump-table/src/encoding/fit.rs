//! Learns each variable's transform.
//!
//! Two rows differ by a squared distance of 2 on average in a standardised column. Two different categories are
//! put at that same distance, so a category weighs about as much as a number, and a rare one is not blown up.

use rayon::prelude::*;

use super::{Encoding, Feature, Transform, USUAL_LEVELS, soft_log};
use crate::spelling::{counted, rounded};
use crate::stats::{Moments, Quantiles, spread};
use crate::{Categories, Matrix, Result, RoleOptions, Roles, Scale, Table, Values, Variable};

/// The most categories of a column that get a dimension when the user asked for the column.
const MAX_LEVELS: usize = 1000;
/// An amount is logged if its skewness is above this and its largest value is far above its median.
const HEAVY_SKEW: f64 = 1.5;
const FAR_ABOVE_MEDIAN: f64 = 10.0;
/// Logged values are capped this many standard deviations above their mean.
const CAP_DEVIATIONS: f64 = 4.0;

struct Context<'a> {
    scale: Scale,
    weights: Option<&'a [f64]>,
    /// How many columns this variable counts as.
    factor: f64,
}

impl Encoding {
    /// Fits the used columns, and adds to each one's reason how it is prepared.
    pub fn fit(table: &Table, roles: &mut Roles<'_>, options: &RoleOptions) -> Result<Self> {
        let n_others = roles.variables.len().saturating_sub(1);
        let fit_one = |(variable, &(position, factor)): (&Variable, &(usize, f64))| {
            let context =
                Context { scale: options.scale, weights: roles.row_weights.as_deref(), factor };
            let is_named = roles.decisions[position].reason.starts_with("named by");
            let (transform, how) = match &variable.values {
                Values::Numbers(numbers) => context.number(numbers, false, &variable.unit),
                Values::Dates(days) => context.number(days, true, ""),
                Values::Categories(categories) => {
                    context.category(categories, if is_named { MAX_LEVELS } else { USUAL_LEVELS })
                }
                Values::Vectors { matrix, missing } => context.vector(matrix, missing, n_others),
            };
            let how =
                if factor == 1.0 { how } else { format!("{how}, weight {}", rounded(factor)) };
            let (column, date_order) = (variable.name.clone(), variable.order);
            (Feature { column, position, transform, date_order }, how)
        };
        let (features, hows): (Vec<_>, Vec<_>) =
            roles.variables.par_iter().zip(&roles.sources).map(fit_one).unzip();
        for (feature, how) in features.iter().zip(hows) {
            if !feature.transform.is_valid() {
                let problem = "its values are too extreme to scale; change their unit";
                return Err(table.error(problem).in_column(&feature.column));
            }
            let reason = &mut roles.decisions[feature.position].reason;
            *reason = format!("{reason}; {how}");
        }
        Ok(Self {
            features,
            na: options.na.clone(),
            n_columns: table.columns.len(),
            has_names: table.has_names,
        })
    }
}

impl Context<'_> {
    /// The shift and scale that standardise values with these moments.
    fn standardise(&self, moments: &Moments) -> (f64, f64) {
        (
            moments.mean,
            self.factor.sqrt() / if moments.deviation == 0.0 { 1.0 } else { moments.deviation },
        )
    }

    fn number(&self, values: &[f64], date: bool, unit: &str) -> (Transform, String) {
        let quantiles = Quantiles::of(values);
        let (mut knee, mut cap, mut how) = (None, None, "left as they are");
        let (mut shift, mut scale) = (0.0, self.factor.sqrt());
        if self.scale != Scale::None {
            let mut moments = Moments::of(values, self.weights);
            how = "standardised";
            if self.scale == Scale::Auto && !date && is_skewed_amount(&moments, &quantiles) {
                let bend = quantiles.above(0.0).at(0.05);
                let limit = log_cap(&quantiles, bend);
                let logged: Vec<f64> = values
                    .iter()
                    .map(|&value| soft_log(value, bend).clamp(-limit, limit))
                    .collect();
                moments = Moments::of(&logged, self.weights);
                (knee, cap, how) =
                    (Some(bend), Some(limit), "heavily skewed, so logged, then standardised");
            }
            (shift, scale) = self.standardise(&moments);
        }
        let percentiles = Some([0.05, 0.5, 0.95].map(|share| quantiles.at(share)))
            .filter(|p| p.iter().all(|x| x.is_finite()));
        (
            Transform::Number { date, knee, cap, shift, scale, unit: unit.to_owned(), percentiles },
            how.to_owned(),
        )
    }

    fn category(&self, categories: &Categories, max_levels: usize) -> (Transform, String) {
        let levels: Vec<String> = categories.levels.iter().take(max_levels).cloned().collect();
        let rare: usize = categories.counts[levels.len()..].iter().sum();
        let mut how = counted(categories.levels.len(), "value");
        if rare > 0 {
            how += &format!(", all but the {max_levels} commonest pooled");
        }
        let rare_share = rare as f64 / categories.codes.len() as f64;
        (Transform::Category { levels, rare_share, scale: self.factor.sqrt() }, how)
    }

    fn vector(&self, matrix: &Matrix, missing: &[usize], n_others: usize) -> (Transform, String) {
        let width = matrix.width;
        let moments = |rows: &[usize]| -> Vec<Moments> {
            let rows = rows.iter().copied().filter(|row| missing.binary_search(row).is_err());
            let weights: Option<Vec<f64>> =
                self.weights.map(|weights| rows.clone().map(|row| weights[row]).collect());
            let of_item = |item| {
                Moments::of(
                    &rows.clone().map(|row| matrix.get(row, item)).collect::<Vec<_>>(),
                    weights.as_deref(),
                )
            };
            (0..width).into_par_iter().map(of_item).collect()
        };
        let uniform = |scale: f64| {
            if scale == 1.0 {
                (Vec::new(), Vec::new())
            } else {
                (vec![0.0; width], vec![scale; width])
            }
        };
        let ((shifts, scales), how) = match self.scale {
            Scale::Standard => {
                let all: Vec<usize> = (0..matrix.n_rows()).collect();
                (
                    moments(&all).iter().map(|moments| self.standardise(moments)).unzip(),
                    "each standardised",
                )
            }
            Scale::Auto if n_others > 0 => {
                let sample: Vec<usize> = spread(matrix.n_rows(), 4096).collect();
                let variance: f64 =
                    moments(&sample).iter().map(|moments| moments.deviation.powi(2)).sum();
                let scale = (self.factor * n_others as f64
                    / if variance > 0.0 { variance } else { 1.0 })
                .sqrt();
                (uniform(scale), "together they weigh as much as all other columns")
            }
            _ => (uniform(self.factor.sqrt()), "left as they are"),
        };
        (Transform::Vector { width, shifts, scales }, format!("{width} a row, {how}"))
    }
}

fn is_skewed_amount(moments: &Moments, quantiles: &Quantiles) -> bool {
    let is_amount = quantiles.at(0.02) >= 0.0;
    is_amount
        && moments.skewness > HEAVY_SKEW
        && moments.largest >= FAR_ABOVE_MEDIAN * quantiles.above(0.0).at(0.5)
}

/// Judged on the values that are not zero, with the top percent pulled in so that giants do not set their own cap.
fn log_cap(quantiles: &Quantiles, knee: f64) -> f64 {
    let positive = quantiles.above(0.0);
    let top = soft_log(positive.at(0.99), knee);
    let logged: Vec<f64> =
        positive.values().iter().map(|&value| soft_log(value, knee).min(top)).collect();
    let moments = Moments::of(&logged, None);
    (moments.mean + CAP_DEVIATIONS * moments.deviation)
        .max(top + moments.deviation)
        .max(soft_log(2.0 * knee, knee))
}
