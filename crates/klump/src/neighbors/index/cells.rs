//! The index for many columns: k-means cells of rounded rows.
//!
//! A query is sifted against its own cell, and then against each other cell that can hold a point
//! within its reach. That is judged along the line between the two centres, from the query to the
//! other cell's nearest point on that line. Where nothing can be ruled out, this is a blocked
//! comparison of all pairs.

use std::sync::OnceLock;

use klump_kernels::near::{Hit, Node, PackedRows, Sieve};
use klump_kernels::{Frame, Packer, Precision, Rows, Targets, squared_distances};

use super::{Pass, Ruler, Visitor};
use crate::base::parallel;
use crate::neighbors::Space;
use crate::neighbors::thresholds::*;
use crate::{Result, Run, engine};

/// The rows whose distances to every centre are held at once.
const STRIP: usize = 48;
/// Covers the rounding of the distances to centres, as a share of their squares.
const SLACK: f64 = 1e-7;
/// Squares below this have lost digits to underflow.
const TINY: f64 = 1e-290;

pub(super) struct Cells {
    packer: Packer,
    centers: Vec<f64>,
    targets: Targets,
    pub nodes: Vec<Node>,
    packed: Vec<PackedRows>,
    /// By pair of cells: half the inverse of the distance between their centres, or zero.
    slopes: Vec<f64>,
    /// By pair of cells (a, b): the least `|x − a|² − |x − b|²` of the points x in b. Measured on
    /// first use, since an approximate search does without.
    margins: OnceLock<Vec<f64>>,
}

impl Cells {
    /// Orders `order`, which must come shuffled, by cell. Fewer queries repay fewer cells.
    pub fn new(all: Rows, order: &mut Vec<u32>, n_queries: usize, run: &Run) -> Result<Self> {
        let (isa, n_cols) = (run.isa()?, all.n_cols());
        let n_cells =
            (order.len() / cell_size(order.len())).min(n_queries / QUERIES_PER_CELL).max(1);
        let sample = all.select(&order[..order.len().min(n_cells * SAMPLE_PER_CELL)]);
        let (frame, centers) = (Frame::new(&sample), centers_of(sample, n_cells, run)?);
        let mut members = vec![Vec::new(); n_cells];
        for (&row, cell) in order.iter().zip(nearest_centers(all.select(order), &centers, run)?) {
            members[cell as usize].push(row);
        }
        let used = Vec::from_iter((0..n_cells).filter(|&cell| !members[cell].is_empty()));
        let centers = Rows::new(&centers, n_cols).gather(used);
        members.retain(|rows| !rows.is_empty());

        order.clear();
        let place = |rows: &Vec<u32>| {
            order.extend(rows);
            Node::single(order.len() - rows.len()..order.len())
        };
        let nodes = Vec::from_iter(members.iter().map(place));

        let targets = Targets::new(centers.clone(), n_cols);
        let mut slopes = vec![0.0; nodes.len().pow(2)];
        targets.distances(isa, &Rows::new(&centers, n_cols), 0, &mut slopes);
        slopes
            .iter_mut()
            .for_each(|gap: &mut f64| *gap = if *gap * *gap > TINY { 0.5 / *gap } else { 0.0 });
        let (packed, margins) = (Vec::new(), OnceLock::new());
        let packer = Packer::new(isa, frame.clone(), Precision::I16);
        let mut cells = Self { packer, centers, targets, nodes, packed, slopes, margins };
        if n_cols >= LEAST_BYTE_COLS && cells.bytes_pay(all.select(order)) {
            cells.packer = Packer::new(isa, frame, Precision::I8);
        }
        cells.packed = parallel::map(run, order.len() * n_cols, &members, |_, rows| {
            Ok(PackedRows::new(&cells.packer, &all.select(rows)))
        })?;
        Ok(cells)
    }

    /// Bytes are twice as fast, but their rounding leaves more points to be measured exactly. A
    /// trial on a few points weighs the one against the other, in cycles.
    fn bytes_pay(&self, points: Rows) -> bool {
        let (n_cols, isa) = (points.n_cols() as f64, self.packer.isa());
        let (mut saved, mut lost) = (0.0, 0.0);
        for point in (0..points.n_rows()).step_by(points.n_rows().div_ceil(TRIALS)) {
            let (home, values) = (self.cell_of(point as u32), points.gather([point]));
            let near = Vec::from_iter(self.nodes[home].points().take(1024).map(|at| at as u32));
            let mut squares = Vec::new();
            squared_distances(isa, &points, &near, &values, &mut squares);
            squares.sort_by(f64::total_cmp);
            let reach = squares[4.min(squares.len() - 1)].sqrt();
            let gaps =
                values.iter().zip(self.packer.frame().origin()).map(|(x, at)| (x - at).abs());
            // Each of two rows errs, and so does the reach that comes from another two.
            let error = 4.0 * gaps.fold(0.0, f64::max) / 127.0 * (n_cols / 12.0).sqrt();
            let within = |reach: f64| squares.partition_point(|square| square.sqrt() <= reach);
            let doubtful = (within(reach + error) - within(reach)) as f64 / squares.len() as f64;

            let mut scored = 0.0;
            self.for_each_distances(Rows::new(&values, values.len()), |_, bounds| {
                self.to_bounds(bounds, home, None);
                let reached =
                    self.nodes.iter().zip(bounds).filter(|(_, plane)| **plane <= reach / 2.0);
                scored = reached.map(|(node, _)| node.points().len() as f64).sum();
            });
            saved += scored * n_cols / 128.0;
            // Doubt that fills much of its own cell fills others too.
            lost +=
                doubtful * (2.0 * near.len() as f64 + doubtful * scored) * (100.0 + n_cols / 2.0);
        }
        lost < saved
    }

    pub fn cell_of(&self, point: u32) -> usize {
        self.nodes.partition_point(|node| node.end <= point)
    }

    fn margins(&self, ruler: &Ruler, run: &Run) -> Result<&[f64]> {
        if let Some(margins) = self.margins.get() {
            return Ok(margins);
        }
        let (n_cells, points) = (self.nodes.len(), ruler.dense_points());
        let cycles = points.n_rows() * n_cells * (4 + points.n_cols() / 16);
        let by_cell = parallel::map(run, cycles, &self.nodes, |cell, node| {
            let mut least = vec![f64::INFINITY; n_cells];
            self.for_each_distances(points.select(&ruler.rows[node.points()]), |_, distances| {
                let own = (1.0 + SLACK) * distances[cell] * distances[cell] + TINY;
                for (least, distance) in least.iter_mut().zip(distances) {
                    let margin = (1.0 - SLACK) * distance.powi(2) - own;
                    *least = if margin < *least { margin } else { *least };
                }
            });
            Ok(least)
        })?;
        let margins = (0..n_cells).flat_map(|from| by_cell.iter().map(move |least| least[from]));
        Ok(self.margins.get_or_init(|| margins.collect()))
    }

    /// Visits each row with its distance to every centre.
    fn for_each_distances(&self, rows: Rows, mut visit: impl FnMut(usize, &mut [f64])) {
        let n_cells = self.nodes.len();
        let mut distances = vec![0.0; STRIP.min(rows.n_rows()) * n_cells];
        for first in (0..rows.n_rows()).step_by(STRIP) {
            let distances = &mut distances[..STRIP.min(rows.n_rows() - first) * n_cells];
            self.targets.distances(self.packer.isa(), &rows, first, distances);
            (first..).zip(distances.chunks_mut(n_cells)).for_each(|(row, all)| visit(row, all));
        }
    }

    /// Turns a query's distances to the centres into lower bounds on its distances to the cells.
    /// Without `margins`, they are its distances to the planes between its `home` and each cell.
    fn to_bounds(&self, distances: &mut [f64], home: usize, margins: Option<&[f64]>) {
        let pairs = home * distances.len()..(home + 1) * distances.len();
        let own = (1.0 + SLACK) * distances[home] * distances[home] + TINY;
        let excess = |distance: f64| (1.0 - SLACK) * distance * distance - own;
        let each = distances.iter_mut().zip(&self.slopes[pairs.clone()]);
        match margins {
            Some(margins) => each.zip(&margins[pairs]).for_each(|((value, slope), margin)| {
                *value = (excess(*value) + margin) * slope * (1.0 - SLACK);
            }),
            None => each.for_each(|(value, slope)| *value = excess(*value) * slope),
        }
    }

    /// The cell of each query.
    fn homes(&self, pass: &Pass, ids: &[u32]) -> Result<Vec<u32>> {
        match pass.are_own() {
            true => Ok(ids.iter().map(|&id| self.cell_of(id) as u32).collect()),
            false => {
                nearest_centers(pass.ruler.dense_queries().select(ids), &self.centers, pass.run)
            }
        }
    }

    /// For each query and some points, the distance to the plane before the point's cell.
    pub fn plane_distances(&self, pass: &Pass, points: &[Vec<u32>]) -> Result<Vec<Vec<f64>>> {
        let (homes, mut found) = (self.homes(pass, pass.ids)?, Vec::new());
        let rows = Vec::from_iter(pass.ids.iter().map(|&id| pass.ruler.query_row(id)));
        self.for_each_distances(pass.ruler.dense_queries().select(&rows), |at, bounds| {
            self.to_bounds(bounds, homes[at] as usize, None);
            found.push(points[at].iter().map(|&point| bounds[self.cell_of(point)]).collect());
        });
        Ok(found)
    }

    pub fn search<V: Visitor>(&self, pass: &Pass, visitor: &V) -> Result<()> {
        let is_exact = pass.probe.is_none() && self.nodes.len() > 1;
        let margins = is_exact.then(|| self.margins(&pass.ruler, pass.run)).transpose()?;
        let mut queries =
            Vec::from_iter(self.homes(pass, pass.ids)?.into_iter().zip(pass.ids.iter().copied()));
        parallel::sort(&mut queries);
        let len = (queries.len() / 16).clamp(LEAST_BLOCK, MOST_BLOCK);
        let cycles = pass.ruler.rows.len() * (4 + self.packer.words()) / 32;
        pass.share(queries.chunks(len), cycles, |queries| {
            Block::new(self, pass, visitor, queries).search(margins)
        })
    }
}

/// Queries that are sifted together.
struct Block<'a, V: Visitor> {
    cells: &'a Cells,
    pass: &'a Pass<'a>,
    visitor: &'a V,
    /// The cell and the number of each.
    queries: &'a [(u32, u32)],
    rows: Vec<u32>,
    tags: Vec<u32>,
    states: Vec<V::State>,
    reach: Vec<f64>,
    sieve: Sieve,
}

impl<'a, V: Visitor> Block<'a, V> {
    fn new(cells: &'a Cells, pass: &'a Pass, visitor: &'a V, queries: &'a [(u32, u32)]) -> Self {
        let ids = || queries.iter().map(|&(_, id)| id);
        let (rows, mut sieve) =
            (Vec::from_iter(ids().map(|id| pass.ruler.query_row(id))), Sieve::default());
        sieve.load(&cells.packer, &pass.ruler.dense_queries().select(&rows));
        let mut states = Vec::from_iter(ids().map(|_| V::State::default()));
        let reach = ids().zip(&mut states).map(|(id, state)| visitor.begin(id, state)).collect();
        let tags = ids().map(|id| pass.tag(id)).collect();
        Self { cells, pass, visitor, queries, rows, tags, states, reach, sieve }
    }

    fn search(mut self, margins: Option<&[f64]>) -> Result<()> {
        let mut start = 0;
        for neighbors in self.queries.chunk_by(|a, b| a.0 == b.0) {
            let all = (start..start + neighbors.len() as i32).map(|at| (at, 0.0));
            self.sift(neighbors[0].0 as usize, all)?;
            start += neighbors.len() as i32;
        }
        let visitors = self.visitors(margins);
        let nearest =
            |cell: usize| visitors[cell].iter().fold(f64::MAX, |least, one| least.min(one.1));
        let mut order = Vec::from_iter((0..visitors.len()).map(|cell| (nearest(cell), cell)));
        order.retain(|&(_, cell)| !visitors[cell].is_empty());
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, cell) in order {
            self.sift(cell, visitors[cell].iter().copied())?;
        }
        for (&(_, id), state) in self.queries.iter().zip(&mut self.states) {
            self.visitor.end(id, state, &self.pass.ruler);
        }
        Ok(())
    }

    /// By cell, the queries from other cells that may reach it, with their bounds.
    fn visitors(&self, margins: Option<&[f64]>) -> Vec<Vec<(i32, f64)>> {
        let mut visitors = vec![Vec::new(); self.cells.nodes.len()];
        let is_open = |&at: &usize| self.reach[at] >= 0.0 && visitors.len() > 1;
        let open = Vec::from_iter((0..self.queries.len()).filter(is_open));
        let rows = Vec::from_iter(open.iter().map(|&at| self.rows[at]));
        let share = self.pass.probe.unwrap_or(1.0);
        self.cells.for_each_distances(
            self.pass.ruler.dense_queries().select(&rows),
            |row, bounds| {
                let (at, home) = (open[row], self.queries[open[row]].0 as usize);
                self.cells.to_bounds(bounds, home, margins);
                let reach = share * self.reach[at].sqrt();
                for (cell, &bound) in bounds.iter().enumerate() {
                    if bound <= reach && cell != home {
                        visitors[cell].push((at as i32, bound / share));
                    }
                }
            },
        );
        visitors
    }

    /// Compares a cell with those of the queries whose bound is still within their reach.
    fn sift(&mut self, cell: usize, queries: impl Iterator<Item = (i32, f64)>) -> Result<()> {
        let Self { cells, pass, visitor, states, .. } = self;
        let is_open = |&(at, bound): &(i32, f64)| {
            let is_hidden =
                pass.tags.is_some_and(|tags| tags.hides_node(cell, self.tags[at as usize]));
            bound.max(0.0).powi(2) <= self.reach[at as usize] && !is_hidden
        };
        let picks = Vec::from_iter(queries.filter(is_open).map(|(at, _)| at));
        pass.run.count_distances(picks.len() * cells.nodes[cell].points().len());
        let mut take = |hits: &[Hit], reach: &mut [f64]| {
            for &Hit { query, point, lower, upper } in hits {
                let at = query as usize;
                if lower <= reach[at] {
                    let pair = pass.ruler.pair(self.queries[at].1, point, lower, upper);
                    reach[at] = visitor.visit(&mut states[at], pair);
                }
            }
        };
        let rows = (&cells.packed[cell], cells.nodes[cell].start);
        let tags = pass.tags.map(|tags| (tags, &self.tags[..]));
        self.sieve.sift(&cells.packer, &picks, rows, tags, &mut self.reach, &mut take);
        pass.run.check()
    }
}

fn nearest_centers(rows: Rows, centers: &[f64], run: &Run) -> Result<Vec<u32>> {
    if centers.len() == rows.n_cols() {
        return Ok(vec![0; rows.n_rows()]);
    }
    Ok(engine::assign(rows, centers, &OnceLock::new(), false, run)?.labels)
}

/// A few of Lloyd's steps from the first rows. Cells of even size matter more than a low error.
fn centers_of(sample: Rows, n_cells: usize, run: &Run) -> Result<Vec<f64>> {
    let (n_cols, mut values) = (sample.n_cols(), Vec::new());
    let mut centers = sample.gather(0..n_cells);
    for _ in 0..if n_cells > 1 { LLOYD_STEPS } else { 0 } {
        let mut counts = vec![0.0; n_cells];
        for (row, cell) in nearest_centers(sample, &centers, run)?.into_iter().enumerate() {
            values.clear();
            sample.append_row(row, &mut values);
            counts[cell as usize] += 1.0;
            let (center, step) =
                (&mut centers[cell as usize * n_cols..], 1.0 / counts[cell as usize]);
            center
                .iter_mut()
                .zip(&values)
                .for_each(|(mean, value)| *mean += step * (value - *mean));
        }
    }
    Ok(centers)
}

impl<'a> Ruler<'a> {
    fn dense_points(&self) -> Rows<'a> {
        let Space::Dense(rows) = self.points else { unreachable!("cells hold dense rows") };
        rows
    }

    pub(super) fn dense_queries(&self) -> Rows<'a> {
        let Space::Dense(rows) = self.queries else { unreachable!("queries were made dense") };
        rows
    }
}
