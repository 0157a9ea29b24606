//! What a feed gives to others: the columns to write beside the labels, and its encoding.

use super::{Feed, Kind};
use crate::read::fields::Fields;
use crate::read::json_lines::for_each_value;
use crate::roles::names::{Hint, hint};
use crate::spelling::number::plain;
use crate::typed::{self, Value, push_json};
use crate::write::kept_name;
use crate::write::text::push_field;
use crate::{Cell, Cells, Column, Encoding, Feature, Keep, Result, Table, Transform};

/// Some columns of a feed, to be copied from its lines.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    /// The place of each among the feed's columns, and the name that it is written under.
    columns: Vec<(usize, String)>,
    /// `None` for JSON Lines.
    separator: Option<u8>,
    n_marked: usize,
}

impl Kept {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// How many copied cells got an apostrophe, since a spreadsheet would run them as formulas.
    pub fn n_marked(&self) -> usize {
        self.n_marked
    }

    /// Their names in delimited text, each after a separator.
    pub fn header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        for ((_, name), separator) in self.columns.iter().zip(self.separator.iter().cycle()) {
            header.push(*separator);
            push_field(&mut header, name, *separator);
        }
        header
    }
}

impl Feed {
    /// The column that identifies a record: the first that is named like an id, is not used, and has not repeated.
    pub fn id(&self) -> Option<&str> {
        self.place_of_id().map(|at| &*self.columns[at].name)
    }

    fn place_of_id(&self) -> Option<usize> {
        self.columns.iter().position(|column| {
            column.kind == Kind::Unused
                && !column.repeats
                && matches!(hint(&column.name), Some(Hint::Id | Hint::MaybeId))
        })
    }

    /// The columns that `keep` asks for, to be written with `separator` or else as JSON. One that
    /// is named like any of the `results` gets the prefix `input_`.
    pub fn kept(&self, keep: &Keep, separator: Option<u8>, results: &[&str]) -> Result<Kept> {
        let places: Vec<usize> = match keep {
            Keep::Id => self.place_of_id().into_iter().collect(),
            Keep::All => (0..self.columns.len()).collect(),
            Keep::Named(names) => {
                let empty = self.columns.iter().map(|c| Column::new(&c.name, Cells::default()));
                let table = Table::new("", empty.collect())?;
                let places = names.iter().map(|name| table.require(name, "--keep names"));
                places.collect::<Result<_>>()?
            }
        };
        let names = self.columns.iter().map(|column| &*column.name);
        let named = |at: usize| {
            (at, kept_name(&self.columns[at].name, names.clone(), results.iter().copied()))
        };
        Ok(Kept { columns: places.into_iter().map(named).collect(), separator, n_marked: 0 })
    }

    /// The `kept` cells of a line, each after a separator. A broken line gives those that it has.
    pub fn copy(&self, kept: &mut Kept, line: &str) -> Vec<u8> {
        let mut cells = vec![Value::default(); kept.columns.len()];
        let places = || kept.columns.iter().map(|&(at, _)| at);
        if let Some(delimiter) = self.delimiter {
            let mut fields = Fields::new(line, delimiter);
            for column in 0..=places().max().unwrap_or(0) {
                let Ok(text) = fields.text() else { break };
                for (cell, _) in cells.iter_mut().zip(places()).filter(|&(_, at)| at == column) {
                    let text = text.trim();
                    *cell = match plain(text).filter(|_| kept.separator.is_none()) {
                        Some(number) => Value::of_cell(Cell::Number(number)),
                        None if text.is_empty() => Value::default(),
                        None => Value::new(typed::Kind::Text, text.to_owned()),
                    };
                }
                if !fields.advance() {
                    break;
                }
            }
        } else {
            // Its fault is reported when the line is read.
            drop(for_each_value(line.trim(), &mut |name, _, json| {
                let own = cells.iter_mut().zip(places());
                for (cell, _) in own.filter(|&(_, at)| self.columns[at].name == name) {
                    let Value { kind, text } = Value::of_json(json);
                    *cell = Value::new(kind, text.into_owned());
                }
                Ok(())
            }));
        }
        let mut out = Vec::new();
        for ((_, name), value) in kept.columns.iter().zip(cells) {
            out.push(kept.separator.unwrap_or(b','));
            if let Some(separator) = kept.separator {
                kept.n_marked += usize::from(push_field(&mut out, &value.text, separator));
                continue;
            }
            push_json(&mut out, name);
            out.push(b':');
            value.push_json(&mut out);
        }
        out
    }

    /// How a whole table becomes the same features, given the shift and scale of each.
    pub fn encoding(&self, scaling: &[(f64, f64)]) -> Encoding {
        let features = self.columns.iter().enumerate().filter_map(|(position, column)| {
            let transform = match &column.kind {
                Kind::Number { unit, .. } => {
                    let (shift, scale) = scaling[column.place];
                    let (knee, limits, percentiles, unit) = (None, None, None, unit.clone());
                    Transform::Number {
                        date: false,
                        flag: false,
                        knee,
                        limits,
                        shift,
                        scale,
                        unit,
                        percentiles,
                    }
                }
                &Kind::Vector { width } => {
                    let (shifts, scales) = scaling[column.place..][..width].iter().copied().unzip();
                    Transform::Vector { width, shifts, scales }
                }
                _ => return None,
            };
            Some(Feature::new(column.name.clone(), position, transform))
        });
        Encoding {
            features: features.collect(),
            na: self.na.clone(),
            n_columns: self.columns.len(),
            has_names: self.delimiter.is_none() || !self.header.is_empty(),
        }
    }
}
