//! A point of the matrix in the units of the table.

use std::f64::consts::TAU;

use super::{Coding, Encoding, Transform};

impl Encoding {
    /// The values of a centre, each with its name. A category gives the share of each level, unless
    /// its levels are hashed. The `hidden` columns are left out.
    pub fn decode(&self, center: &[f64], hidden: &[String]) -> Vec<(String, f64)> {
        let (spans, mut all) = (self.spans(), Vec::new());
        let features = self.features.iter().zip(&spans).filter(|(feature, _)| feature.counts());
        for (feature, span) in features.filter(|(feature, _)| !hidden.contains(&feature.column)) {
            let (own, column) = (&center[span.clone()], &feature.column);
            let blanks = feature.blank.map(|mark| own[own.len() - 1] / mark);
            let mut push = |value: f64| all.push((column.clone(), value));
            match &feature.transform {
                &Transform::Number { knee, shift, scale, .. } => {
                    let x = own[0] / (1.0 - blanks.unwrap_or(0.0)) / scale + shift;
                    push(knee.map_or(x, |knee| (knee * x.abs().exp_m1()).copysign(x)))
                }
                &Transform::Cycle { period, .. } => {
                    push((own[1].atan2(own[0]) / TAU).rem_euclid(1.0) * period)
                }
                // Its longitude has the rest of the place.
                Transform::Latitude { .. } => {}
                &Transform::Longitude { latitude, .. } => {
                    let at = self.index_of(latitude);
                    let height = center[spans[at].clone()].first().copied().unwrap_or(0.0);
                    let degrees = height.atan2(own[0].hypot(own[1])).to_degrees();
                    all.push((self.features[at].column.clone(), degrees));
                    all.push((column.clone(), own[1].atan2(own[0]).to_degrees()));
                }
                Transform::Category { coding: Coding::Hashed, .. } => {}
                Transform::Category { levels, scale, coding, .. } => {
                    let levels = levels.iter().skip(usize::from(*coding == Coding::Flag));
                    let share = |(level, x)| (format!("{column}={level}"), x / scale);
                    all.extend(levels.zip(own).map(share));
                }
                Transform::Vector { width, shifts, scales } => {
                    let value =
                        |at: usize| scales.get(at).map_or(own[at], |s| own[at] / s + shifts[at]);
                    all.extend((0..*width).map(|at| (format!("{column}[{at}]"), value(at))));
                }
            }
            all.extend(blanks.map(|share| (format!("{column}="), share)));
        }
        all
    }
}
