//! The nearest among a few rows, such as centres, from all their distances.

use klump_kernels::{Rows, Targets};

use crate::base::parallel;
use crate::{Result, Run};

/// The rows whose distances to all others are held at once.
const BLOCK: usize = 48;

/// For each row of `cells`, up to `count` others, nearest first, by comparing all pairs.
pub(crate) fn nearest_neighbors(
    cells: &[f64],
    n_cols: usize,
    count: usize,
    run: &Run,
) -> Result<Vec<Vec<u32>>> {
    let (rows, len, isa) = (Rows::new(cells, n_cols), cells.len() / n_cols, run.isa()?);
    let (targets, cycles) = (Targets::new(cells.to_vec(), n_cols), len * len * (2 + n_cols / 16));
    let blocks = parallel::map(run, cycles, (0..len).step_by(BLOCK), |_, first| {
        let (mut distances, mut nearest) = (vec![0.0; BLOCK.min(len - first) * len], Vec::new());
        targets.distances(isa, &rows, first, &mut distances);
        let own = |(row, distances): (usize, &mut [f64])| -> Vec<u32> {
            distances[row] = f64::INFINITY;
            keep_nearest(distances, count, &mut nearest);
            nearest.iter().map(|&(other, _)| other).collect()
        };
        Ok((first..).zip(distances.chunks_mut(len)).map(own).collect::<Vec<_>>())
    })?;
    Ok(blocks.into_iter().flatten().collect())
}

/// Fills `nearest` with the places and values of the `count` least distances, in ascending order.
pub(crate) fn keep_nearest(distances: &[f64], count: usize, nearest: &mut Vec<(u32, f64)>) {
    nearest.clear();
    let mut reach = f64::INFINITY;
    for (place, &distance) in (0..).zip(distances) {
        if distance < reach {
            nearest.truncate(count - 1);
            nearest.insert(nearest.partition_point(|&(_, d)| d <= distance), (place, distance));
            reach = nearest.get(count - 1).map_or(reach, |&(_, farthest)| farthest);
        }
    }
}
