//! The report's drawings, as inline SVG.

use klump_table::spelling::{figure, rounded, shown};
use klump_table::stats::Moments;
use maud::{Markup, html};

use super::MAX_CLUSTERS;
use crate::explain::projection::{Point, Projection};
use crate::{Rows, Summary};

/// The classes `c0` to `c7` of the style sheet.
const N_COLORS: usize = 8;
const MAP_SIZE: [f64; 2] = [440.0, 300.0];
const MAP_MARGIN: f64 = 14.0;

/// The class that gives a cluster, or the noise, its colour.
pub(super) fn color(cluster: usize) -> String {
    if cluster == klump::NOISE as usize {
        "noise".into()
    } else {
        format!("c{}", cluster % N_COLORS)
    }
}

/// A linear map from values to pixels. A range of one value maps to the middle.
#[derive(Clone, Copy)]
struct Scale {
    values: (f64, f64),
    pixels: (f64, f64),
}

impl Scale {
    /// Values beyond the range stop at its ends.
    fn at(self, value: f64) -> f64 {
        let ((low, high), (start, end)) = (self.values, self.pixels);
        let share = if high > low { ((value - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
        (10.0 * (start + share * (end - start))).round() / 10.0
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

/// The range of the values, without outliers that would squeeze the rest into a corner.
fn main_range(values: &[f64]) -> (f64, f64) {
    let (last, tail) = (values.len() - 1, values.len() / 100);
    let (low, high) = (values[tail], values[last - tail]);
    let slack = if high > low { 0.3 * (high - low) } else { f64::INFINITY };
    (values[0].max(low - slack), values[last].min(high + slack))
}

/// The sampled rows in two dimensions: as dots or, if no rows are shown, as an oval for each cluster.
pub(super) fn map(projection: &Projection, summary: &Summary) -> Markup {
    let rows = summary.disclosed.rows;
    let numbered = Vec::from_iter(summary.described(MAX_CLUSTERS).map(|cluster| cluster.number));
    let Projection { points, axes, n_rows } = projection;
    let [width, height] = MAP_SIZE;
    let pixels = [(MAP_MARGIN, width - MAP_MARGIN), (height - MAP_MARGIN, MAP_MARGIN)];
    let scales = [0, 1].map(|axis| Scale {
        values: main_range(&sorted(points.iter().map(|point| point.at[axis]))),
        pixels: pixels[axis],
    });
    let clusters = || {
        points.chunk_by(|a, b| a.label == b.label).filter(|points| points.len() >= rows.fewest())
    };
    let is_noise = |points: &[Point]| points[0].label == klump::NOISE as usize;
    let noise = || clusters().filter(|points| is_noise(points));
    // A dot is a round cap on a line of no length, which takes a fifth of a circle's bytes.
    let dot =
        |point: &Point| format!("M{} {}h0", scales[0].at(point.at[0]), scales[1].at(point.at[1]));
    // In the table's order, the dots could be matched with its lines.
    let dots = |points: &[Point]| {
        let mut dots: Vec<String> = points.iter().map(dot).collect();
        dots.sort_unstable();
        dots.concat()
    };
    let along = |points: &[Point], axis: usize| {
        sorted(points.iter().map(|point| scales[axis].at(point.at[axis])))
    };
    let middle = |points: &[Point], axis: usize| match rows {
        Rows::Typical => along(points, axis)[points.len() / 2],
        Rows::None => Moments::of(&along(points, axis), None).mean.round(),
    };
    let radius = |points: &[Point], axis: usize| {
        (2.0 * Moments::of(&along(points, axis), None).deviation).round().max(1.0)
    };
    html! {
        section.whole {
            h2 { "Map" }
            svg.map.crowded[points.len() > 600] viewBox={ "0 0 " (width) " " (height) } role="img"
                aria-label="The rows in two dimensions, by cluster" {
                // The noise lies beneath the clusters.
                @for points in noise().chain(clusters().filter(|points| !is_noise(points))) {
                    @if rows == Rows::None {
                        ellipse class=(color(points[0].label)) cx=(middle(points, 0)) cy=(middle(points, 1))
                            rx=(radius(points, 0)) ry=(radius(points, 1)) {}
                    } @else {
                        path class=(color(points[0].label)) d=(dots(points)) {}
                    }
                }
                @for points in clusters().rev().filter(|points| numbered.contains(&points[0].label)) {
                    g class=(color(points[0].label))
                        transform={ "translate(" (middle(points, 0)) " " (middle(points, 1)) ")" } {
                        circle r="10" {}
                        text y="4" { (points[0].label) }
                    }
                }
            }
            p.hint {
                @if points.len() < *n_rows { (figure(points.len())) " of " (figure(*n_rows)) " rows. " }
                @if rows == Rows::None { "Each oval reaches two standard deviations from its cluster's mean. " }
                @if points.iter().any(|point| point.label == klump::NOISE as usize) { "Noise is grey. " }
                "Across: " (shown(&axes[0], 160)) ". Up: " (shown(&axes[1], 160)) "."
            }
        }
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
