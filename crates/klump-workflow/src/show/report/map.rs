//! The sampled rows on a grid, and the drawing of it that needs no script.

use klump_table::spelling::{figure, shown};
use klump_table::stats::{Moments, spread};
use maud::{Markup, html};

use super::charts::Scale;
use super::palette::color;
use super::{MAX_CLUSTERS, own_level};
use crate::explain::profile::Banded;
use crate::explain::projection::{Kind, Projection};
use crate::explain::sample::RowSample;
use crate::{Rows, Summary};

/// The steps along the longer side. Positions are no finer than this, since a place may be a home.
const GRID: f64 = 4000.0;
/// The steps to which an oval is rounded.
const OVAL_STEP: f64 = 10.0;
const SIZE: [f64; 2] = [880.0, 520.0];
const MARGIN: f64 = 28.0;
/// The dots that a printed page can show.
const MAX_DRAWN: usize = 5000;
/// Up to this many clusters all have their number on the drawing.
const MAX_NUMBERED: usize = 4 * MAX_CLUSTERS;

type Point = [f64; 2];

pub(super) struct Map {
    /// Each sampled row on the grid, from the top left.
    pub points: Vec<Point>,
    pub extent: Point,
    pub kind: Kind,
    /// For each axis that is a column of numbers, some round values and their positions.
    pub ticks: [Vec<(f64, String)>; 2],
    rows: Rows,
}

impl Map {
    pub fn of(sample: &RowSample, columns: &[Banded], rows: Rows) -> Self {
        let Projection { points, kind } = sample.project();
        let ranges = [0, 1].map(|axis| {
            let mut values = Vec::from_iter(points.iter().map(|point| point[axis]));
            values.sort_by(f64::total_cmp);
            match kind {
                Kind::Columns(_) => main_range(&values),
                _ => (values[0], values[values.len() - 1]),
            }
        });
        let lengths = ranges.map(|(low, high)| high - low);
        let extent = lengths.map(|length| match kind {
            Kind::Columns(_) => GRID,
            _ => (GRID * length / lengths[0].max(lengths[1])).round().max(1.0),
        });
        let pixels = [(0.0, extent[0]), (extent[1], 0.0)];
        let scales = [0, 1].map(|axis| Scale { values: ranges[axis], pixels: pixels[axis] });
        let ticks = [0, 1].map(|axis| {
            let Kind::Columns(names) = &kind else { return Vec::new() };
            let column = columns.iter().find(|column| Some(&column.name) == names.get(axis));
            let ticks = column.into_iter().flat_map(|column| column.ticks(|row| points[row][axis]));
            let (low, high) = ranges[axis];
            let inside = ticks.filter(|(at, _)| (low..=high).contains(at));
            inside.map(|(at, label)| (scales[axis].at(at), label)).collect()
        });
        let on_grid = |point: &Point| [0, 1].map(|axis| scales[axis].at(point[axis]).round());
        Self { points: points.iter().map(on_grid).collect(), extent, kind, ticks, rows }
    }

    /// How many times longer one axis may be drawn than the other, to fill a frame.
    pub fn stretch(&self) -> f64 {
        match self.kind {
            Kind::Columns(_) => GRID,
            Kind::Places(_) => 1.0,
            Kind::Neighbours(_) => 1.5,
        }
    }

    /// Where a group with these rows has its name. `None` if they are too few to be shown.
    pub fn anchor(&self, members: &[usize]) -> Option<Point> {
        /// The rows that are tried, and the share of them that make a row's surroundings.
        const TRIED: usize = 64;
        const NEAR: usize = 3;
        if self.rows == Rows::None {
            return self.oval(members).map(|[middle, _]| middle);
        }
        // A mean or a median may lie between the parts of a group, so its densest spot is taken.
        let tried = Vec::from_iter(spread(members.len(), TRIED).map(|at| self.points[members[at]]));
        let sparseness = |from: Point| {
            let mut distances = Vec::from_iter(tried.iter().map(|&to| distance(from, to)));
            distances.sort_by(f64::total_cmp);
            distances[..tried.len().div_ceil(NEAR)].iter().sum::<f64>()
        };
        let scored = tried.iter().map(|&point| (sparseness(point), point));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    /// If no rows are shown, the mean of these and two standard deviations along each axis.
    pub fn oval(&self, members: &[usize]) -> Option<[Point; 2]> {
        let coarse = |value: f64| (value / OVAL_STEP).round() * OVAL_STEP;
        (self.rows == Rows::None && members.len() >= self.rows.fewest()).then(|| {
            let moments = [0, 1].map(|axis| {
                Moments::of(
                    &Vec::from_iter(members.iter().map(|&row| self.points[row][axis])),
                    None,
                )
            });
            let along =
                |value: &dyn Fn(&Moments) -> f64| [0, 1].map(|at| coarse(value(&moments[at])));
            [along(&|own| own.mean), along(&|own| (2.0 * own.deviation).max(OVAL_STEP))]
        })
    }

    /// The rows as dots or, if no rows are shown, an oval for each cluster.
    pub fn drawing(&self, summary: &Summary, sample: &RowSample) -> Markup {
        let mut zoom = [0, 1].map(|axis| (SIZE[axis] - 2.0 * MARGIN) / self.extent[axis]);
        zoom = zoom.map(|own| own.min(self.stretch() * zoom[0].min(zoom[1])));
        let pixel = |point: Point| {
            [0, 1]
                .map(|at| (SIZE[at] / 2.0 + zoom[at] * (point[at] - self.extent[at] / 2.0)).round())
        };
        // A dot is a round cap on a line of no length, which takes a fifth of a circle's bytes.
        let dots = |members: &[usize]| {
            let count = (members.len() * MAX_DRAWN).div_ceil(self.points.len());
            let places = spread(members.len(), count).map(|at| pixel(self.points[members[at]]));
            let mut dots = Vec::from_iter(places.map(|[x, y]| format!("M{x} {y}h0")));
            // In the table's order, the dots could be matched with its lines.
            dots.sort_unstable();
            dots.concat()
        };
        let members = members(&sample.labels[own_level(summary)], summary.clusters.len());
        let class =
            |at: usize| color(if at < summary.clusters.len() { at } else { klump::NOISE as usize });
        let anchor = |number: usize| Some((number, pixel(self.anchor(&members[number])?)));
        let numbered =
            Vec::from_iter(summary.described(MAX_NUMBERED).filter_map(|own| anchor(own.number)));
        html! {
            svg.map.crowded[self.points.len() > 1500] viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img"
                aria-label="The rows in two dimensions, by cluster" {
                // The noise is last, and lies beneath the clusters.
                @for (at, members) in members.iter().enumerate().rev().filter(|(_, own)| !own.is_empty()) {
                    @if self.rows != Rows::None {
                        path class=(class(at)) d=(dots(members)) {}
                    } @else if let Some([middle, radii]) = self.oval(members) {
                        ellipse class=(class(at)) cx=(pixel(middle)[0]) cy=(pixel(middle)[1])
                            rx=((zoom[0] * radii[0]).ceil()) ry=((zoom[1] * radii[1]).ceil()) {}
                    }
                }
                @for &(number, [x, y]) in numbered.iter().rev() {
                    g class=(color(number)) transform={ "translate(" (x) " " (y) ")" } {
                        circle r="11" {}
                        text y="4" { (number) }
                    }
                }
            }
        }
    }

    /// How to read it.
    pub fn caption(&self, summary: &Summary, sample: &RowSample) -> Markup {
        html! {
            @if self.points.len() < sample.n_rows { (figure(self.points.len())) " of " (figure(sample.n_rows)) " rows. " }
            @if self.rows == Rows::None { "Each oval reaches two standard deviations from its cluster's mean. " }
            @if summary.n_noise > 0 { "Noise is grey. " }
            @match &self.kind {
                Kind::Neighbours(basis) => {
                    "Rows lie together if they are alike in " (shown(basis, 240))
                    ". The sizes of the groups and the gaps between them mean little."
                }
                Kind::Places(names) => (axes(names)),
                Kind::Columns(names) => (axes(names)),
            }
        }
    }
}

fn axes(names: &[String]) -> Markup {
    html! { @for (side, name) in ["Across: ", " Up: "].iter().zip(names) { (side) (shown(name, 160)) "." } }
}

/// The sampled rows of each of so many groups, and last those of the noise.
pub(super) fn members(labels: &[i32], n_groups: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); n_groups + 1];
    for (row, label) in labels.iter().enumerate() {
        members[(label.cast_unsigned() as usize).min(n_groups)].push(row);
    }
    members
}

pub(super) fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The range of some sorted values, without outliers that would squeeze the rest into a corner.
fn main_range(values: &[f64]) -> (f64, f64) {
    let (last, tail) = (values.len() - 1, values.len() / 100);
    let (low, high) = (values[tail], values[last - tail]);
    let slack = if high > low { 0.3 * (high - low) } else { f64::INFINITY };
    (values[0].max(low - slack), values[last].min(high + slack))
}
