//! The state of Lloyd's algorithm on rows in memory, and its three steps: assign the rows,
//! average the clusters, move the centres.

use klump_kernels::{
    Balls, Bounds, Drift, Grouping, Move, Panels, Precision, Rows, distances_to_own,
};

use super::thresholds::{APPROXIMATE_COLUMNS, GUIDED_GROUP, LEAST_DRIFT_SHARE};
use super::totals::Totals;
use super::{Prepared, plan};
use crate::base::parallel;
use crate::data::{check_cells, sphere};
use crate::{Metric, Result, Strategy};

/// An error below this share of the sum of squares is mostly rounding, and is measured directly.
const CANCELLATION: f64 = 1e-9;

#[derive(Default)]
pub(super) struct BlockState {
    pub bounds: Bounds,
    /// The moves that the totals have not seen yet.
    pub moves: Vec<Move>,
}

/// The clusters of one assignment.
#[derive(Clone, Default)]
pub(crate) struct Clusters {
    /// Row-major; for an empty cluster, its old centre.
    pub means: Vec<f64>,
    pub weights: Vec<f64>,
    /// Each cluster's weighted sum of squared distances to its mean.
    pub errors: Vec<f64>,
}

impl Clusters {
    pub fn error(&self) -> f64 {
        self.errors.iter().sum()
    }
}

pub(crate) struct Lloyd<'a> {
    pub data: &'a Prepared<'a>,
    panels: Panels,
    pub(super) blocks: Vec<BlockState>,
    totals: Option<Totals>,
    /// How far each centre has moved since the bounds were set; `None` if there are no bounds.
    shifts: Option<Vec<f64>>,
    /// The share of each shift that widens the bounds. Below one, labels may be slightly stale.
    drift_share: f64,
    /// Whether each pass makes its bounds from the labels, and keeps none.
    is_guided: bool,
}

impl<'a> Lloyd<'a> {
    /// For many passes from these centres.
    pub fn new(data: &'a Prepared<'a>, centers: Vec<f64>) -> Self {
        Self::grouped(data, plan::grouping(data, &centers, plan::affordable_groups(data)), centers)
    }

    /// Trades exact labels for speed. A centre that moves by `s` in many dimensions comes far
    /// less than `s` closer to most rows, so bounds that assume a share of it seldom mislead.
    pub fn approximate(data: &'a Prepared<'a>, centers: Vec<f64>) -> Self {
        let mut lloyd = Self::new(data, centers);
        if data.space.strategy == Strategy::Auto
            && data.space.packer.precision() != Precision::F32
            && data.points.n_cols() >= APPROXIMATE_COLUMNS
        {
            lloyd.drift_share = (2.0 / (data.points.n_cols() as f64).sqrt()).max(LEAST_DRIFT_SHARE);
            lloyd.panels.trust_rounding(true);
        }
        lloyd
    }

    /// For a pass or two, which would not repay sorting the centres into groups.
    pub fn ungrouped(data: &'a Prepared<'a>, centers: Vec<f64>) -> Self {
        Self::grouped(data, Grouping::plain(centers.len() / data.points.n_cols()), centers)
    }

    /// For a pass or two over very many centres, from labels that are nearly right and by which the
    /// rows are sorted. It gives no runners-up.
    pub fn guided(
        data: &'a Prepared<'a>,
        centers: Vec<f64>,
        guesses: impl Iterator<Item = u32>,
    ) -> Self {
        let n_groups = (centers.len() / data.points.n_cols()).div_ceil(GUIDED_GROUP);
        let mut lloyd = Self::grouped(data, plan::grouping(data, &centers, n_groups), centers);
        let guesses = Vec::from_iter(guesses);
        for (block, state) in lloyd.blocks.iter_mut().enumerate() {
            state.bounds.guess(&guesses[data.block(block).range]);
        }
        Self { is_guided: true, ..lloyd }
    }

    fn grouped(data: &'a Prepared<'a>, grouping: Grouping, centers: Vec<f64>) -> Self {
        Self {
            data,
            panels: Panels::new(data.space.packer.clone(), grouping, centers),
            blocks: (0..data.n_blocks()).map(|_| BlockState::default()).collect(),
            totals: None,
            shifts: None,
            drift_share: 1.0,
            is_guided: false,
        }
    }

    pub fn centers(&self) -> &[f64] {
        self.panels.centers()
    }

    pub fn n_clusters(&self) -> usize {
        self.centers().len() / self.data.points.n_cols()
    }

    /// The labels and bounds of each block, in order.
    pub fn bounds(&self) -> impl Iterator<Item = &Bounds> {
        self.blocks.iter().map(|block| &block.bounds)
    }

    /// The label of each row.
    pub fn labels(&self) -> impl Iterator<Item = u32> {
        self.bounds().flat_map(Bounds::labels).copied()
    }

    /// Makes the next labels exact, and returns whether the last were not.
    pub fn make_exact(&mut self) -> bool {
        let was_approximate = std::mem::replace(&mut self.drift_share, 1.0) < 1.0;
        if was_approximate {
            self.panels.trust_rounding(false);
            self.forget_bounds();
        }
        was_approximate
    }

    /// Makes the next pass score every centre, which leaves every bound tight.
    pub fn forget_bounds(&mut self) {
        self.shifts = None;
    }

    /// Frees the lower bounds, of which the next pass would make new ones.
    pub fn shed_bounds(&mut self) {
        self.forget_bounds();
        self.blocks.iter_mut().for_each(|block| block.bounds.shed());
    }

    /// Gives each row its nearest centre, and returns how many changed, if that is known.
    pub fn assign(&mut self) -> Result<Option<usize>> {
        self.pass(|_, _, _| ())?;
        Ok(self.totals.as_ref().map(|_| self.blocks.iter().map(|block| block.moves.len()).sum()))
    }

    /// Assigns the rows and returns their exact inertia, reading each block once.
    pub fn assign_and_measure(&mut self) -> Result<f64> {
        let data = self.data;
        let by_block = self.pass(|block, state, centers| {
            weighted_distances(data, block, state, centers).iter().sum::<f64>()
        })?;
        Ok(by_block.iter().sum())
    }

    /// Assigns the rows afresh, and returns for each block the distances to their second centres,
    /// in frame units.
    pub fn assign_with_runners_up(&mut self) -> Result<Vec<Vec<f32>>> {
        self.forget_bounds();
        self.pass(|_, state, _| state.bounds.runner_up())
    }

    /// Searches each block, and returns what `digest` makes of its number, its state and the centres.
    fn pass<T: Send>(
        &mut self,
        digest: impl Fn(usize, &BlockState, &[f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (data, panels, n_clusters) = (self.data, &self.panels, self.n_clusters());
        let (isa, scale) =
            (data.space.packer.isa(), data.space.packer.frame().scale() * self.drift_share);
        // Plain groups are sized for the cache, so their bounds can outgrow the rows many times over.
        let sheds = self.is_guided || panels.grouping().n_groups() > plan::affordable_groups(data);
        let balls = self.is_guided.then(|| Balls::new(panels));
        let shifts = std::mem::replace(&mut self.shifts, (!sheds).then(|| vec![0.0; n_clusters]));
        let drift = shifts
            .filter(|_| data.space.strategy != Strategy::Lloyd)
            .map(|shifts| Drift::new(panels.grouping(), shifts.iter().map(|shift| shift * scale)));
        if self.blocks.iter().any(|block| !block.moves.is_empty()) {
            // Two passes without an average between them would list some rows twice.
            self.totals = None;
        }
        let keeps_bounds = data.space.packer.precision() != Precision::F32;
        let track = self.totals.is_some();
        let cycles = data.points.pass_cycles(n_clusters) / if drift.is_some() { 3 } else { 1 };
        let results = parallel::map(data.space.run, cycles, &mut self.blocks, |index, state| {
            let block = data.block(index);
            match &drift {
                Some(_) if !keeps_bounds => {}
                Some(drift) => state.bounds.loosen(isa, drift),
                None if balls.is_some() => {}
                None => state.bounds.reset(block.range.len(), panels.grouping()),
            }
            state.moves.clear();
            let moves = track.then_some(&mut state.moves);
            let cost = match &balls {
                Some(balls) => state.bounds.search_from_guesses(&block, (panels, balls), moves),
                None => state.bounds.search(&block, panels, moves),
            };
            data.space.run.count_distances(cost.distances(panels));
            let digested = digest(index, state, panels.centers());
            if sheds {
                state.bounds.shed();
            }
            Ok((cost.out_of_range, digested))
        })?;
        if results.iter().any(|&(out_of_range, _)| out_of_range) {
            check_cells(&data.points.rows)?;
        }
        Ok(results.into_iter().map(|(_, digested)| digested).collect())
    }

    /// Writes the means, weights and errors of the present assignment to `clusters`.
    pub fn average(&mut self, clusters: &mut Clusters) -> Result<()> {
        let totals = match &mut self.totals {
            Some(totals) => totals.update(self.data, &self.blocks).map(|()| totals)?,
            None => {
                self.totals.insert(Totals::new(self.data, &self.blocks, self.panels.n_centers())?)
            }
        };
        self.blocks.iter_mut().for_each(|block| block.moves.clear());
        let (space, n_cols) = (self.data.space, self.data.points.n_cols());
        let Clusters { means, weights, errors } = clusters;
        means.resize(self.panels.centers().len(), 0.0);
        weights.clear();
        errors.clear();
        let mut squares = 0.0;
        for (cluster, mean) in means.chunks_mut(n_cols).enumerate() {
            let (sums, at) = totals.sums(cluster);
            let (mut weight, mut error) = (0.0, 0.0);
            let center = &self.panels.centers()[cluster * n_cols..][..n_cols];
            if sums.count(at) == 0 {
                mean.copy_from_slice(center);
            } else {
                (weight, error) = (sums.weight(at), sums.mean(&space.packer, at, mean));
                squares += sums.squares(at);
                if space.metric == Metric::Cosine {
                    let length = sphere::normalize(mean);
                    error += weight * (1.0 - length).powi(2);
                    // Rows that cancel out are equally far from every direction.
                    if length == 0.0 {
                        mean.copy_from_slice(center);
                    }
                }
            }
            weights.push(weight);
            errors.push(error);
        }
        if clusters.error() < CANCELLATION * squares {
            self.measure_errors(clusters)?;
            if space.metric == Metric::Euclidean && self.refine_means(clusters, squares) {
                self.measure_errors(clusters)?;
            }
        }
        Ok(())
    }

    /// Moves to `centers`, and leaves the old ones there.
    pub fn move_to(&mut self, centers: &mut Vec<f64>) {
        if let Some(mut shifts) = self.shifts.take() {
            let moved = self.squared_shifts(centers);
            shifts.iter_mut().zip(moved).for_each(|(shift, moved)| *shift += moved.sqrt());
            self.shifts = Some(shifts);
        }
        self.panels.swap_centers(centers);
    }

    /// The squared distance from each centre to its successor in `new`.
    pub fn squared_shifts(&self, new: &[f64]) -> Vec<f64> {
        let old = Rows::new(self.centers(), self.data.points.n_cols());
        let own: Vec<u32> = (0..old.n_rows() as u32).collect();
        let mut shifts = vec![0.0; own.len()];
        distances_to_own(self.data.space.packer.isa(), &old, 0, new, &own, &mut shifts);
        shifts
    }

    /// Calls `visit` with each row in turn, its label, and its weighted squared distance to that
    /// one of `centers`.
    pub fn for_each_distance(
        &self,
        centers: &[f64],
        mut visit: impl FnMut(usize, u32, f64),
    ) -> Result<()> {
        const WAVE: usize = 256;
        let (data, mut row) = (self.data, 0);
        for (wave, blocks) in self.blocks.chunks(WAVE).enumerate() {
            let distances = parallel::map(
                data.space.run,
                data.points.pass_cycles(1),
                blocks,
                |index, state| Ok(weighted_distances(data, wave * WAVE + index, state, centers)),
            )?;
            for (state, distances) in blocks.iter().zip(distances) {
                for (&label, distance) in state.bounds.labels().iter().zip(distances) {
                    visit(row, label, distance);
                    row += 1;
                }
            }
        }
        Ok(())
    }

    /// The number and the total weight of the rows with each label.
    pub fn sizes_and_weights(&self) -> Result<(Vec<usize>, Vec<f64>)> {
        let (data, n_clusters) = (self.data, self.n_clusters());
        let stretch = self.blocks.len().div_ceil(8);
        let tally = |part: usize, blocks: &[BlockState]| {
            // Several tallies, since neighbouring rows often share a label and would wait in turn.
            let (mut counts, mut weights) = (vec![[0_u32; 4]; n_clusters], vec![0.0; n_clusters]);
            for (block, state) in (part * stretch..).zip(blocks) {
                let labels = || state.bounds.labels().iter().map(|&label| label as usize);
                labels().enumerate().for_each(|(row, label)| counts[label][row % 4] += 1);
                if let Some(all) = data.points.weights {
                    labels().zip(&all[data.block(block).range]).for_each(|(l, w)| weights[l] += w);
                }
            }
            Ok((counts, weights))
        };
        let cycles = 2 * data.points.len();
        let parts = parallel::map(data.space.run, cycles, self.blocks.chunks(stretch), tally)?;
        let count = |c: usize| parts.iter().flat_map(|part| part.0[c]).sum::<u32>() as usize;
        let weight = |c: usize| match data.points.weights {
            Some(_) => parts.iter().map(|part| part.1[c]).sum(),
            None => count(c) as f64,
        };
        Ok((0..n_clusters).map(|cluster| (count(cluster), weight(cluster))).unzip())
    }
}

/// From each row of a block to its own one of `centers`.
fn weighted_distances(
    data: &Prepared,
    block: usize,
    state: &BlockState,
    centers: &[f64],
) -> Vec<f64> {
    let (range, labels) = (data.block(block).range, state.bounds.labels());
    let (isa, mut distances) = (data.space.packer.isa(), vec![0.0; labels.len()]);
    distances_to_own(isa, &data.points.rows, range.start, centers, labels, &mut distances);
    if let Some(weights) = data.points.weights {
        distances.iter_mut().zip(&weights[range]).for_each(|(distance, w)| *distance *= w);
    }
    distances
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Run;
    use crate::data::Points;
    use crate::engine::Space;

    #[test]
    fn bounds_are_approximate_only_in_many_columns() {
        for (n_cols, expected) in [(APPROXIMATE_COLUMNS - 1, false), (APPROXIMATE_COLUMNS, true)] {
            let values: Vec<f64> = (0..50 * n_cols).map(|cell| (cell % 17) as f64).collect();
            let (points, run) = (Points::unweighted(Rows::new(&values, n_cols)), Run::new());
            let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, &run).unwrap();
            let data = Prepared::unpacked(points, &space);
            let mut lloyd = Lloyd::approximate(&data, points.rows.gather(0..3));
            assert_eq!((lloyd.make_exact(), lloyd.make_exact()), (expected, false));
        }
    }

    #[test]
    fn bounds_that_outgrow_the_rows_are_not_kept() {
        let values: Vec<f32> = (0..200_000).map(|row| (row % 4096) as f32 + 0.25).collect();
        let (points, run) = (Points::unweighted(Rows::new(&values, 1)), Run::new());
        let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, &run).unwrap();
        let data = Prepared::unpacked(points, &space);
        let mut lloyd = Lloyd::ungrouped(&data, (0..4096).map(f64::from).collect());
        assert_eq!(lloyd.assign_and_measure().unwrap(), 12_500.0);
        assert!(lloyd.bounds().flat_map(Bounds::runner_up).all(f32::is_infinite));

        lloyd.move_to(&mut (0..4096).map(|center| f64::from(center) + 0.5).collect());
        assert_eq!(lloyd.assign_and_measure().unwrap(), 12_500.0);
        let seconds = lloyd.assign_with_runners_up().unwrap().concat();
        assert!(seconds.len() == values.len() && seconds.into_iter().all(f32::is_finite));
    }
}
