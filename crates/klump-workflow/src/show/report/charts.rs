//! The report's small charts, as inline SVG.

use klump_table::spelling::rounded;
use maud::{Markup, html};

/// A linear map from values to pixels. A range of one value maps to the middle.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub values: (f64, f64),
    pub pixels: (f64, f64),
}

impl Scale {
    /// Values beyond the range stop at its ends.
    pub fn at(self, value: f64) -> f64 {
        let ((low, high), (start, end)) = (self.values, self.pixels);
        let share = if high > low { ((value - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
        (10.0 * (start + share * (end - start))).round() / 10.0
    }
}

/// A cluster's silhouettes, which are sorted, as an outline between −0.5 and 1.
pub(super) fn silhouettes(values: &[f64]) -> Markup {
    const STEPS: usize = 20;
    let across = Scale { values: (-0.5, 1.0), pixels: (0.0, 90.0) };
    let corner =
        |step: usize| format!("L{} {step}", across.at(values[step * (values.len() - 1) / STEPS]));
    html! {
        svg.silhouette viewBox={ "0 0 90 " (STEPS) } preserveAspectRatio="none" aria-hidden="true" {
            path d={ "M30 0" ((0..=STEPS).map(corner).collect::<String>()) "H30z" } {}
            path.axis d={ "M30 0V" (STEPS) "M89.5 0V" (STEPS) } {}
        }
    }
}

/// A score against K, with lines at the chosen K and the runner-up.
pub(super) fn curve(
    title: &str,
    hint: &str,
    points: &[(usize, f64)],
    chosen: usize,
    runner_up: Option<usize>,
) -> Markup {
    let (Some(&(first, _)), Some(&(last, _))) = (points.first(), points.last()) else {
        return html! {};
    };
    let (low, high) =
        points.iter().fold((0.0, 0.0), |(low, high), p| (p.1.min(low), p.1.max(high)));
    let across = Scale { values: (first as f64, last as f64), pixels: (8.0, 212.0) };
    let up = Scale { values: (low, high), pixels: (112.0, 18.0) };
    let corner = |&(k, value): &(usize, f64)| format!("{},{} ", across.at(k as f64), up.at(value));
    let x = |k: usize| across.at(k as f64);
    let in_range = |k: &usize| (first..=last).contains(k);
    // The chosen K is labelled first, and no other label may crowd one that is there.
    let mut ticks: Vec<usize> = Vec::new();
    for k in
        [Some(chosen), runner_up, Some(first), Some(last)].into_iter().flatten().filter(in_range)
    {
        if ticks.iter().all(|&tick| (x(tick) - x(k)).abs() >= 16.0) {
            ticks.push(k);
        }
    }
    html! {
        figure {
            figcaption { (title) " " small { (hint) } }
            svg.curve viewBox="0 0 220 130" role="img" aria-label={ (title) " against K" } {
                path.axis d={ "M8 18H212M8 " (up.at(0.0)) "H212" } {}
                text.top x="212" y="13" { (rounded(high)) }
                @if let Some(k) = runner_up.filter(in_range) { path.second d={ "M" (x(k)) " 18V115" } {} }
                @if in_range(&chosen) { path.chosen d={ "M" (x(chosen)) " 18V115" } {} }
                polyline points=(points.iter().map(corner).collect::<String>()) {}
                @for &(k, value) in points.iter().filter(|point| point.0 == chosen) {
                    circle cx=(x(k)) cy=(up.at(value)) r="3.5" {}
                }
                @for k in ticks { text x=(x(k)) y="127" { (k) } }
            }
        }
    }
}
