//! The places from which a layout starts.

use rand::RngExt;

use crate::linalg::principal_components;
use crate::neighbors::Search;
use crate::neighbors::graph::Graph;
use crate::{Result, Run};

/// The length of each axis at the start.
const SIDE: f64 = 10.0;
/// Parts nodes that would start in one place, where no force has a direction.
const JITTER: f64 = 1e-3;
/// The points from which principal components are estimated, and their most cells.
const SAMPLE_POINTS: usize = 1000;
const SAMPLE_CELLS: usize = 1 << 20;

/// The smoothest eigenvectors. Those of a graph in several parts would only tell the parts apart.
pub(crate) fn spectral(graph: &Graph, n_axes: usize, run: &Run) -> Result<Option<Vec<f64>>> {
    if graph.len() <= n_axes + 1 || graph.components().1 > 1 {
        return Ok(None);
    }
    let vectors = graph.clone().eigenvectors(n_axes + 1, run)?;
    Ok(Some(vectors.chunks(n_axes + 1).flat_map(|row| &row[1..]).copied().collect()))
}

/// The points along their principal components.
pub(crate) fn principal(search: &Search, n_cols: usize, n_axes: usize) -> Result<Vec<f64>> {
    let rows = &search.index.rows;
    let entries = |&row: &u32| {
        let mut entries = Vec::new();
        search.space.read(row, &mut entries);
        entries
    };
    let count = (SAMPLE_CELLS / entries(&rows[0]).len().max(1)).clamp(n_axes + 1, SAMPLE_POINTS);
    let sample = Vec::from_iter(rows.iter().step_by(rows.len().div_ceil(count)).map(entries));
    let axes =
        principal_components((sample.len(), n_cols), |at| sample[at].iter().copied(), n_axes);
    let mut places = vec![0.0; rows.len() * n_axes];
    for (&row, place) in rows.iter().zip(places.chunks_mut(n_axes)) {
        search.run.check()?;
        let entries = entries(&row);
        for (x, (_, direction)) in place.iter_mut().zip(&axes) {
            *x = entries.iter().map(|&(column, value)| value * direction[column]).sum();
        }
    }
    Ok(places)
}

pub(crate) fn random(n_nodes: usize, n_axes: usize, run: &Run) -> Vec<f64> {
    let mut random = run.random(1);
    (0..n_nodes * n_axes).map(|_| random.random()).collect()
}

/// Any of those, with each axis brought to the length that the forces suit.
pub(crate) fn scaled(places: &[f64], n_axes: usize, run: &Run) -> Vec<f32> {
    let (mut scaled, mut random) = (vec![0.0; places.len()], run.random(0));
    for axis in 0..n_axes {
        let values = || places.iter().skip(axis).step_by(n_axes);
        let (low, high) =
            values().fold((f64::MAX, f64::MIN), |(low, high), &x| (x.min(low), x.max(high)));
        for (to, x) in scaled.iter_mut().skip(axis).step_by(n_axes).zip(values()) {
            let share = (x - low) / (high - low).max(f64::MIN_POSITIVE);
            *to = (SIDE * share + JITTER * random.random::<f64>()) as f32;
        }
    }
    scaled
}
