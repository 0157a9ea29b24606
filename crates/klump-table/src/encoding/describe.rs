//! Says how each column is prepared.

use super::{Coding, Encoding, Feature, Transform};
use crate::spelling::{counted, quoted, rounded};
use crate::{Roles, Scale, Values, Variable};

impl Encoding {
    /// Gives each used column's decision its weight, and adds to its reason how it is prepared.
    pub fn describe(&self, roles: &mut Roles, scale: Scale) {
        for (feature, variable) in self.features.iter().zip(&roles.variables) {
            let mut how = self.preparation_of(feature, variable, scale);
            if feature.blank.is_some() {
                how += "; a blank is an answer of its own";
            }
            let decision = &mut roles.decisions[feature.position];
            decision.reason = format!("{}; {how}", decision.reason);
            (decision.used, decision.weight) = (feature.counts(), Some(feature.weight));
        }
    }

    fn preparation_of(&self, feature: &Feature, variable: &Variable, scale: Scale) -> String {
        match (&feature.transform, &variable.values) {
            (Transform::Number { flag: true, .. }, _) => "2 values, so a flag".into(),
            (Transform::Number { .. }, _) if scale == Scale::None => "left as they are".into(),
            (Transform::Number { knee: Some(_), .. }, _) => {
                "skewed, so logged, then standardised".into()
            }
            (Transform::Number { .. }, _) => "standardised".into(),
            (Transform::Category { coding: Coding::Flag, .. }, _) => "2 values, so a flag".into(),
            (Transform::Category { levels, .. }, Values::Categories(found)) => {
                let values = counted(found.levels.len(), "value");
                match found.levels.len() - levels.len() {
                    0 => values,
                    1 => format!("{values}, the rarest of them not kept"),
                    _ => format!("{values}, all but the {} commonest pooled", levels.len()),
                }
            }
            (Transform::Cycle { period, .. }, _) => format!("a cycle of {}", rounded(*period)),
            (Transform::Latitude { .. }, _) => "the latitude of a place on the globe".into(),
            (&Transform::Longitude { latitude, .. }, _) => {
                let unit = if self.is_in_kilometres() { ", with distances in km" } else { "" };
                let latitude = &self.features[self.index_of(latitude)].column;
                format!("one place with {}{unit}", quoted(latitude))
            }
            (Transform::Vector { width, .. }, _) => match scale {
                Scale::Standard => format!("{width} a row, each standardised"),
                Scale::Auto if self.features.len() > 1 => {
                    format!("{width} a row, together they weigh as much as all other columns")
                }
                _ => format!("{width} a row, left as they are"),
            },
            (Transform::Category { .. }, _) => unreachable!("a variable is read for its transform"),
        }
    }
}
