//! Values as dimensions, as `Encoding::encode` writes them.

use std::f64::consts::TAU;
use std::ops::Range;

use super::{Query, Value, real, sum};
use crate::encoding::{CIRCLE_GRID, write_level};
use crate::stats::Limits;
use crate::{Categories, Encoding, Feature, Result, Transform};

/// Some dimensions of the prepared rows.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its only coordinate, or else an index into `points`. NULL is a gap.
    pub value: Value,
    /// Its dimensions.
    pub span: Range<usize>,
    /// For a category, where each level lies. That is shorter than a formula for each dimension.
    pub points: Option<Vec<Vec<f64>>>,
}

impl Query {
    /// The prepared rows, and a value that is 0 for a row with nothing to cluster on. `id` names a
    /// further column that the table has.
    pub fn prepare(&mut self, encoding: &Encoding, id: Option<&str>) -> Result<(Vec<Part>, Value)> {
        let mut parts = Vec::new();
        for (feature, span) in encoding.features.iter().zip(encoding.spans()) {
            if !feature.counts() {
                continue;
            }
            let value = self.read(feature, &encoding.na)?;
            let coordinates = match feature.transform {
                Transform::Category { .. } => {
                    parts.push(self.category(value, feature, span));
                    continue;
                }
                Transform::Number { knee, limits, shift, scale, .. } => {
                    let x = self.compared(value, knee, limits);
                    vec![self.define(format!("({x} - {}) * {}", real(shift), real(scale)), &[x])]
                }
                Transform::Cycle { period, scale, .. } => {
                    let scaled = |x| self.define(format!("{x} * {}", real(scale)), &[value]);
                    on_circle(value, period).map(scaled).into()
                }
                Transform::Latitude { scale } => {
                    let [_, height] = on_circle(value, 360.0);
                    vec![self.define(format!("{height} * {}", real(scale)), &[value])]
                }
                Transform::Longitude { latitude, scale } => {
                    let latitude = &encoding.features[encoding.index_of(latitude)];
                    let latitude = self.read(latitude, &encoding.na)?;
                    let ([across, _], scale) = (on_circle(latitude, 360.0), real(scale));
                    let scaled =
                        |x| self.define(format!("{across} * {x} * {scale}"), &[latitude, value]);
                    on_circle(value, 360.0).map(scaled).into()
                }
                Transform::Vector { .. } => unreachable!("vectors are not read"),
            };
            let values = self.with_blank(coordinates, feature.blank).into_iter().zip(span);
            parts.extend(values.map(|(value, at)| Part { value, span: at..at + 1, points: None }));
        }
        let values = Vec::from_iter(parts.iter().map(|part| part.value));
        let count = |value: &Value| format!("CASE WHEN {value} IS NULL THEN 0 ELSE 1 END");
        let n_present = sum(&Vec::from_iter(values.iter().map(count)));
        let mut n_present = self.define(n_present, &values);
        if encoding.features.iter().any(|feature| feature.counts() && takes_blanks(feature)) {
            let is_empty = self.is_empty_row(encoding, id)?;
            let formula = format!("CASE WHEN {is_empty} THEN 0 ELSE {n_present} END");
            n_present = self.define(formula, &[is_empty, n_present]);
        }
        Ok((parts, n_present))
    }

    /// A blank is no answer in a row that has no cell at all.
    fn is_empty_row(&mut self, encoding: &Encoding, id: Option<&str>) -> Result<Value> {
        if let Some(formula) = self.dialect.is_empty_row() {
            return Ok(self.define(formula, &[]));
        }
        let columns = encoding.features.iter().map(|feature| feature.column.as_str()).chain(id);
        let length = |column| Ok(format!("coalesce(length(trim({})), 0)", self.cell(column)?));
        let lengths: Vec<String> = columns.map(length).collect::<Result<_>>()?;
        Ok(self.define(format!("{} = 0", sum(&lengths)), &[]))
    }

    fn compared(&mut self, mut x: Value, knee: Option<f64>, limits: Option<Limits>) -> Value {
        if let Some(knee) = knee.map(real) {
            x = self.define(format!("sign({x}) * ln(1 + abs({x}) / {knee})"), &[x]);
        }
        if let Some(Limits { fences, edges }) = limits {
            let ([low, high], [least, most]) = (fences.map(real), edges.map(real));
            let formula = format!(
                "CASE WHEN {x} > {high} THEN {most} WHEN {x} < {low} THEN {least} ELSE {x} END"
            );
            x = self.define(formula, &[x]);
        }
        x
    }

    /// If a blank is an answer, it is 0 in the `coordinates`, and has its `mark` in one more.
    fn with_blank(&mut self, coordinates: Vec<Value>, mark: Option<f64>) -> Vec<Value> {
        let Some(mark) = mark.map(real) else { return coordinates };
        let (first, zero) = (coordinates[0], self.dialect.zero());
        let filled = coordinates.iter().map(|x| format!("coalesce({x}, 0)"));
        let marked = format!("CASE WHEN {first} IS NULL THEN {mark} ELSE {zero} END");
        filled.chain([marked]).map(|formula| self.define(formula, &coordinates)).collect()
    }

    fn category(&mut self, level: Value, feature: &Feature, span: Range<usize>) -> Part {
        let Transform::Category { levels, rare_share, scale, coding } = &feature.transform else {
            unreachable!("it is called for categories")
        };
        let mut points = vec![vec![0.0; span.len()]; levels.len()];
        (0..).zip(&mut points).for_each(|(at, point)| write_level(at, *coding, *scale, point));
        let mut add = |last: f64| {
            points.push([vec![0.0; span.len() - 1], vec![last]].concat());
            (points.len() - 1).to_string()
        };
        let gap = feature.blank.map_or_else(|| "NULL".to_owned(), &mut add);
        let unknown = if *rare_share > 0.0 { add(0.0) } else { gap.clone() };
        let blank = levels.iter().position(|level| level == Categories::BLANK);
        let blank = blank.map_or(gap, |level| level.to_string());
        let formula = format!(
            "CASE WHEN {level} >= 0 THEN {level} WHEN {level} < 0 THEN {unknown} ELSE {blank} END"
        );
        Part { value: self.define(formula, &[level]), span, points: Some(points) }
    }
}

fn takes_blanks(Feature { blank, transform, .. }: &Feature) -> bool {
    let is_blank = |level: &String| level == Categories::BLANK;
    blank.is_some()
        || matches!(transform, Transform::Category { levels, .. } if levels.iter().any(is_blank))
}

fn on_circle(value: Value, period: f64) -> [String; 2] {
    let (tau, period, grid) = (real(TAU), real(period), real(CIRCLE_GRID));
    ["cos", "sin"]
        .map(|of| format!("(round({of}({tau} * ({value} / {period})) * {grid}) / {grid})"))
}
