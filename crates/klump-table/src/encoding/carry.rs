//! Columns of numbers that have no say in the clusters, but whose means the centres should hold.

use super::numbers::{Numbers, Scaling};
use super::{Encoding, Feature, Transform};
use crate::stats::Limits;
use crate::variable::Reader;
use crate::{Role, Roles, Scale, Table};

/// The weight of such a column. It adds a millionth of its spread to a distance.
const CARRIED: f64 = 1e-12;

impl Feature {
    /// Whether it has a dimension only so that centres hold its mean.
    pub fn is_carried(&self) -> bool {
        self.weight == CARRIED
    }
}

impl Encoding {
    /// Gives a dimension to each column of numbers that was set aside or is constant. Any other value
    /// of a constant is capped, which shows that it has begun to vary; unscaled, it simply counts.
    pub fn carry_idle_numbers(&mut self, table: &Table, roles: &Roles, scale: Scale) {
        let decisions = roles.decisions.iter().enumerate();
        for (position, decision) in decisions.filter(|(_, one)| one.role == Role::Constant) {
            let reader = Reader { table, na: &self.na };
            let Ok(variable) = reader.numbers(&table.columns[position]) else { continue };
            let numbers = Numbers::new(variable.values.numbers().unwrap_or_default(), None);
            let &[low, .., high] = numbers.sample.values() else { continue };
            let (scaling, weight) = match scale {
                Scale::None => (Scaling::NONE, 1.0),
                _ => {
                    let limits = Some(Limits::at([low, high]));
                    (Scaling { shift: low, limits, ..Scaling::NONE }, 0.0)
                }
            };
            let transform = numbers.transform(scaling, false, &variable.unit);
            let feature = Feature::new(decision.column.clone(), position, transform);
            self.features.insert(self.index_of(position), Feature { weight, ..feature });
        }
        for feature in &mut self.features {
            if !feature.counts() && matches!(feature.transform, Transform::Number { .. }) {
                feature.weight = 1.0;
                feature.multiply_weight(CARRIED);
            }
        }
    }
}
