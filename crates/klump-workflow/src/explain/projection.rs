//! Where rows lie on the report's map: at their true positions if they have any, or else by UMAP.

use std::collections::HashMap;
use std::f64::consts::PI;

use klump::{Metric, Run, UMAP};
use klump_table::Transform;
use klump_table::spelling::counted;

use crate::Result;
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::prepare::text::Text;

/// Looser than UMAP's default, so that the dots of a cluster can be told apart.
const MIN_DISTANCE: f64 = 0.35;
/// Texts have fewer near neighbours, and their topics show only if those are drawn close.
const MIN_DISTANCE_OF_TEXTS: f64 = 0.05;
const N_EPOCHS: usize = 300;
/// The distance between equal rows, in UMAP's units.
const SPACING: f64 = 0.03;
/// Steps of this share of a turn never repeat, and fill a circle evenly.
const GOLDEN_SHARE: f64 = 0.618_033_988_749_895;
const MAX_NAMED_COLUMNS: usize = 4;

/// What the prepared dimensions mean.
#[derive(Clone, Debug)]
pub(super) enum Space {
    /// Points on the globe, with the names of the longitude and the latitude. The dimensions are `z`,
    /// `x` and the one after it.
    Places { x: usize, z: usize, names: [String; 2] },
    /// Anything else, with a name for each dimension, text apart.
    Prepared { names: Vec<String>, columns: Vec<String>, metric: Metric },
}

pub(crate) struct Projection {
    /// The place of each row. There is at least one.
    pub points: Vec<[f64; 2]>,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// Each axis is a column. With one column, the rows are scattered upwards.
    Columns(Vec<String>),
    /// A map of the earth, by the longitude and the latitude.
    Places([String; 2]),
    /// Rows lie together if they are alike in what this says.
    Neighbours(String),
}

impl PreparedTable<'_> {
    pub(super) fn space(&self, features: &Features, metric: Metric) -> Space {
        let encoding = &self.encoding;
        if encoding.is_in_kilometres() && features.matrix.width == 3 {
            let [latitude, longitude] = [0, 1].map(|at| encoding.units()[0][at]);
            let names = [longitude, latitude].map(|at| encoding.features[at].column.clone());
            let (z, x) = (features.spans[latitude].start, features.spans[longitude].start);
            return Space::Places { x, z, names };
        }
        let mut names = encoding.dimension_names();
        // A level may be one person's, so its axis is named by its column.
        for (feature, span) in encoding.features.iter().zip(encoding.spans()) {
            if matches!(feature.transform, Transform::Category { .. }) {
                names[span].fill(feature.column.clone());
            }
        }
        let used = encoding.features.iter().filter(|feature| feature.counts());
        let mut columns = Vec::from_iter(used.map(|feature| feature.column.clone()));
        if columns.len() > MAX_NAMED_COLUMNS {
            columns = vec![counted(columns.len(), "column")];
        }
        if let Some(Text { encoding, .. }) = &self.text {
            columns.push(format!("the words in {}", encoding.columns.join(" and ")));
        }
        Space::Prepared { names, columns, metric }
    }
}

impl Space {
    pub fn project(&self, features: &Features, run: &Run) -> Projection {
        let (names, columns, metric) = match self {
            Self::Places { x, z, names } => {
                let kind = Kind::Places(names.clone());
                return Projection { points: places(features, *x, *z), kind };
            }
            Self::Prepared { names, columns, metric } => (names, columns, *metric),
        };
        let (rows, cell) = (0..features.n_rows(), |row, at| features.matrix.get(row, at));
        let varies = |&at: &usize| rows.clone().any(|row| cell(row, at) != cell(0, at));
        let mut axes = Vec::from_iter((0..names.len()).filter(varies).take(3));
        // Values too far apart for UMAP are still drawn, by the first two columns.
        if (axes.len() > 2 || features.text.is_some())
            && let Ok(points) = by_neighbours(features, metric, run)
        {
            return Projection { points, kind: Kind::Neighbours(columns.join(", ")) };
        }
        axes.truncate(2);
        let point = |row: usize| {
            let along = |axis: usize| axes.get(axis).map(|&at| cell(row, at));
            [along(0).unwrap_or(0.0), along(1).unwrap_or_else(|| scattered(along(0), row))]
        };
        let kind = Kind::Columns(axes.iter().map(|&at| names[at].clone()).collect());
        Projection { points: rows.map(point).collect(), kind }
    }
}

/// Places as on a map whose edge is opposite their mean, and which is true to scale at their mean latitude.
fn places(features: &Features, x: usize, z: usize) -> Vec<[f64; 2]> {
    let (rows, cell) = (0..features.n_rows(), |row, at| features.matrix.get(row, at));
    let sum = |at: usize| rows.clone().map(|row| cell(row, at)).sum::<f64>();
    let (sin, cos) = sum(x + 1).atan2(sum(x)).sin_cos();
    let mut points = Vec::from_iter(rows.map(|row| {
        let (x, y, z) = (cell(row, x), cell(row, x + 1), cell(row, z));
        [(y * cos - x * sin).atan2(x * cos + y * sin), z.atan2(x.hypot(y))]
    }));
    let narrowing = points.iter().map(|point| point[1].cos()).sum::<f64>() / points.len() as f64;
    points.iter_mut().for_each(|point| point[0] *= narrowing);
    points
}

fn by_neighbours(features: &Features, metric: Metric, run: &Run) -> Result<Vec<[f64; 2]>> {
    let umap = UMAP {
        metric: metric.into(),
        min_dist: if features.text.is_some() { MIN_DISTANCE_OF_TEXTS } else { MIN_DISTANCE },
        n_epochs: Some(N_EPOCHS),
        ..UMAP::default()
    };
    let data = features.data()?;
    let map = umap.fit(&data, run)?;
    // Equal rows share a place, where one dot would hide the rest. They are set around it in a spiral.
    let mut counts: HashMap<[u32; 2], f64> = HashMap::new();
    let mut points = Vec::from_iter(map.embedding().chunks(2).map(|place| {
        let count = counts.entry([place[0].to_bits(), place[1].to_bits()]).or_default();
        let (radius, (sin, cos)) =
            (SPACING * count.sqrt(), (*count * GOLDEN_SHARE * 2.0 * PI).sin_cos());
        *count += 1.0;
        [f64::from(place[0]) + radius * cos, f64::from(place[1]) + radius * sin]
    }));
    lay_flat(&mut points);
    Ok(points)
}

/// Turns points that lie around the origin so that their longest direction runs across, as a screen's does.
fn lay_flat(points: &mut [[f64; 2]]) {
    let sum = |term: fn(&[f64; 2]) -> f64| points.iter().map(term).sum::<f64>();
    let angle = 0.5 * sum(|[x, y]| 2.0 * x * y).atan2(sum(|[x, y]| x * x - y * y));
    let (sin, cos) = angle.sin_cos();
    for [x, y] in points {
        (*x, *y) = (*x * cos + *y * sin, *y * cos - *x * sin);
    }
}

/// A number below one for a row. It depends on the row's value too, so that it does not give away its line.
fn scattered(value: Option<f64>, row: usize) -> f64 {
    let bits = (value.unwrap_or(0.0).to_bits() ^ row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64 / (1u64 << 53) as f64
}
