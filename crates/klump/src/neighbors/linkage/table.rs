//! Linkages that need the distance of every pair, updated as Lance and Williams (1967) do.

use klump_kernels::Targets;

use super::{Clusters, agglomerate};
use crate::base::memory::PairMemory;
use crate::base::parallel;
use crate::data::Matrix;
use crate::neighbors::{Edge, Neighbor, PointSet, Search, Space};
use crate::{Error, Result};

/// The points whose distances are computed at once, and the earlier ones that they meet at once.
const BAND: usize = 96;
const PANEL: usize = 1024;

const MEMORY: PairMemory = PairMemory {
    method: "average or complete linkage",
    bytes: 4,
    remedy: "fit a sample, or use Ward's or single linkage, or average linkage by cosine",
};

#[derive(Clone, Copy)]
pub(crate) enum TableLinkage {
    Average,
    Complete,
}

/// The heights are distances, and not reduced ones.
pub(crate) fn by_table(
    linkage: TableLinkage,
    points: &PointSet,
    search: &Search,
) -> Result<Vec<Edge>> {
    MEMORY.check(points.len(), search.run)?;
    search.check_symmetry()?;
    let alive = search.all_points();
    let mut table = Table {
        linkage,
        distances: distances(points, search)?,
        weights: points.weights.clone(),
        alive,
    };
    agglomerate(&mut table, points.len(), search.run)
}

/// Where the distances from a point to the lower ones start.
fn start(point: usize) -> usize {
    point * point.saturating_sub(1) / 2
}

fn distances(points: &PointSet, search: &Search) -> Result<Vec<f64>> {
    let (rows, n_points, run) = (&points.index.rows, points.len(), search.run);
    let (all, panels) = match search.space {
        Space::Dense(all) => {
            let panel =
                |rows: &[u32]| Targets::new(all.select(rows).gather(0..rows.len()), all.n_cols());
            (all, Vec::from_iter(rows.chunks(PANEL).map(panel)))
        }
        Space::Precomputed(Matrix::Dense(all)) => (all, Vec::new()),
        _ => {
            return Err(Error::Data(
                "average and complete linkage take no sparse input; pass a dense matrix".into(),
            ));
        }
    };
    let (mut distances, isa) = (vec![0.0; start(n_points)], run.isa()?);
    let mut rest = &mut distances[..];
    let bands = (0..n_points).step_by(BAND).map(|first| first..n_points.min(first + BAND));
    let bands = bands.map(|band| {
        (rest.split_off_mut(..start(band.end) - start(band.start)).unwrap_or_default(), band)
    });
    parallel::map(run, start(n_points) * 8, bands, |_, (out, band)| {
        let mut block = Vec::new();
        for first in (0..band.end).step_by(PANEL) {
            let width = PANEL.min(n_points - first);
            block.resize(band.len() * width, 0.0);
            if let Some(panel) = panels.get(first / PANEL) {
                panel.distances(isa, &all.select(rows), band.start, &mut block);
                block.iter_mut().for_each(|line: &mut f64| *line = points.metric.of_line(*line));
            } else {
                let pairs = rows[band.clone()]
                    .iter()
                    .flat_map(|&a| rows[first..][..width].iter().map(move |&b| (a, b)));
                block.iter_mut().zip(pairs).for_each(|(cell, (a, b))| {
                    *cell = all.cell(a as usize, b as usize).max(0.0) + 0.0
                });
            }
            for (point, block) in band.clone().zip(block.chunks(width)) {
                let len = point.saturating_sub(first).min(width);
                out[start(point) - start(band.start) + first.min(point)..][..len]
                    .copy_from_slice(&block[..len]);
            }
            run.check()?;
        }
        Ok(())
    })?;
    Ok(distances)
}

struct Table {
    linkage: TableLinkage,
    /// The lower triangle, by row.
    distances: Vec<f64>,
    weights: Vec<f64>,
    /// Ascending.
    alive: Vec<u32>,
}

#[inline]
fn place(a: u32, b: u32) -> usize {
    start(a.max(b) as usize) + a.min(b) as usize
}

impl Clusters for Table {
    fn nearest(&mut self, cluster: u32, favorite: Option<Neighbor>) -> Option<Neighbor> {
        let mut best = favorite.unwrap_or(Neighbor::NONE);
        for &point in self.alive.iter().filter(|&&other| other != cluster) {
            let cost = self.distances[place(cluster, point)];
            if cost < best.cost {
                best = Neighbor { cost, point };
            }
        }
        Some(best)
    }

    fn merge(&mut self, kept: u32, gone: u32, _: f64) {
        self.alive.remove(self.alive.partition_point(|&cluster| cluster < gone));
        self.weights[kept as usize] += self.weights[gone as usize];
        let share = self.weights[gone as usize] / self.weights[kept as usize];
        for &other in self.alive.iter().filter(|&&other| other != kept) {
            let theirs = self.distances[place(gone, other)];
            let own = &mut self.distances[place(kept, other)];
            *own = match self.linkage {
                TableLinkage::Average => *own + share * (theirs - *own),
                TableLinkage::Complete => own.max(theirs),
            };
        }
    }
}
