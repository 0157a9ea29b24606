//! The nearest centre in SQL, with gaps treated as `fill_from_centers` treats them.

use klump::{Metric, Model};
use klump_table::sql::{Part, Query, Value, least, real, sum, too_large};

use crate::Result;

/// With more terms, engines take minutes to plan a query.
const MAX_TERMS: usize = 20_000;

pub(super) fn nearest(model: &Model, parts: &[Part], query: &mut Query) -> Result<Value> {
    let (n_clusters, is_cosine) = (model.n_clusters(), model.metric() == Metric::Cosine);
    let n_terms = |part: &Part| match (&part.points, is_cosine) {
        (None, false) => 1,
        (None, true) => 4,
        (Some(points), false) => points.len(),
        (Some(points), true) => points.len() + n_clusters,
    };
    let n_terms = parts.iter().map(n_terms).sum::<usize>().saturating_mul(n_clusters);
    if n_terms > MAX_TERMS {
        return Err(too_large(n_terms, "term", MAX_TERMS).into());
    }
    let mut terms =
        Terms { query, parts, centers: model.centers().chunks(model.n_cols()).collect() };
    Ok(if is_cosine { terms.by_direction() } else { terms.by_distance() })
}

struct Terms<'a> {
    query: &'a mut Query,
    parts: &'a [Part],
    centers: Vec<&'a [f64]>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The number at position `index`, or `otherwise`.
fn look_up(index: Value, numbers: impl Iterator<Item = f64>, otherwise: &str) -> String {
    let branches = numbers.enumerate().map(|(at, x)| format!(" WHEN {at} THEN {}", real(x)));
    format!("CASE {index}{} ELSE {otherwise} END", String::from_iter(branches))
}

impl Terms<'_> {
    /// The sum over all parts of a `term`, which may also use the `inputs`.
    fn total(&mut self, inputs: &[Value], term: impl Fn(&Part) -> String) -> Value {
        let values = self.parts.iter().map(|part| part.value).chain(inputs.iter().copied());
        let terms = Vec::from_iter(self.parts.iter().map(term));
        self.query.define(sum(&terms), &Vec::from_iter(values))
    }

    /// The same for each centre, whose own dimensions of the part the `term` gets.
    fn totals(&mut self, inputs: &[Value], term: impl Fn(&Part, &[f64]) -> String) -> Vec<Value> {
        let centers = self.centers.clone().into_iter();
        centers.map(|own| self.total(inputs, |part| term(part, &own[part.span.clone()]))).collect()
    }

    fn least(&mut self, costs: &[Value]) -> Value {
        self.query.define(least(self.query.dialect, costs), costs)
    }

    /// A gap is filled from the centre nearest on the other columns, which so stays the nearest.
    fn by_distance(&mut self) -> Value {
        let zero = self.query.dialect.zero();
        let distances = self.totals(&[], |Part { value, points, .. }, center| match points {
            None => format!("coalesce(({value} - {c}) * ({value} - {c}), 0)", c = real(center[0])),
            Some(points) => {
                let distance = |point: &Vec<f64>| {
                    point.iter().zip(center).map(|(x, c)| (x - c) * (x - c)).sum()
                };
                look_up(*value, points.iter().map(distance), zero)
            }
        });
        self.least(&distances)
    }

    /// A gap is filled from the nearest centre, stretched to the row's length. Another centre may then be nearer.
    fn by_direction(&mut self) -> Value {
        let (zero, centers) = (self.query.dialect.zero(), self.centers.clone());
        let square = self.total(&[], |Part { value, points, .. }| match points {
            None => format!("coalesce({value} * {value}, 0)"),
            Some(points) => look_up(*value, points.iter().map(|point| dot(point, point)), zero),
        });
        let products = self.totals(&[], |Part { value, points, .. }, center| match points {
            None => format!("coalesce({value} * {}, 0)", real(center[0])),
            Some(points) => look_up(*value, points.iter().map(|point| dot(point, center)), zero),
        });
        let squares = self.totals(&[], |Part { value, .. }, center| {
            format!("CASE WHEN {value} IS NULL THEN {zero} ELSE {} END", real(dot(center, center)))
        });
        // Half the squared distance, once the row is as long as the observed part of the centre.
        let cost = |(&product, &own): (&Value, &Value)| {
            let formula =
                format!("{own} - coalesce({product} * sqrt({own}) / nullif(sqrt({square}), 0), 0)");
            self.query.define(formula, &[product, own, square])
        };
        let costs = Vec::from_iter(products.iter().zip(&squares).map(cost));
        let donor = self.least(&costs);
        let branches = squares.iter().enumerate().map(|(at, own)| format!(" WHEN {at} THEN {own}"));
        let stretch = format!(
            "coalesce(sqrt({square}) / nullif(sqrt(CASE {donor}{} END), 0), 0)",
            String::from_iter(branches)
        );
        let stretch = self.query.define(stretch, &[&squares[..], &[square, donor]].concat());

        let mut filled = self.parts.to_vec();
        for Part { value, span, .. } in filled.iter_mut().filter(|part| part.points.is_none()) {
            let lent = look_up(donor, centers.iter().map(|center| center[span.start]), zero);
            let formula = format!("CASE WHEN {value} IS NULL THEN {lent} ELSE {zero} END");
            *value = self.query.define(formula, &[*value, donor]);
        }
        let mut filled = Terms { query: self.query, parts: &filled, centers: centers.clone() };
        let additions =
            filled.totals(&[donor], |Part { value, span, points }, center| match points {
                None => format!("{value} * {}", real(center[0])),
                Some(_) => {
                    let products = centers.iter().map(|lender| dot(&lender[span.clone()], center));
                    let lent = look_up(donor, products, zero);
                    format!("CASE WHEN {value} IS NULL THEN {lent} ELSE {zero} END")
                }
            });
        let cost = |(product, added): (Value, Value)| {
            self.query
                .define(format!("-({product} + {stretch} * {added})"), &[product, stretch, added])
        };
        let costs = Vec::from_iter(products.into_iter().zip(additions).map(cost));
        self.least(&costs)
    }
}
