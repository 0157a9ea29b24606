//! Finds small distant groups that sampling missed.
//!
//! After a pass over all rows, rows are drawn by their share of the error, so such a group is
//! well represented. Where a centre on one of them would gain clearly more than merging the two
//! closest clusters would lose, the two are merged and the freed centre goes there.

use klump_kernels::{Precision, Rows, distances_to_point};

use super::merger::Merger;
use super::thresholds::{LATE_RESCUE_GAIN, RESCUE_ROUNDS};
use crate::Result;
use crate::base::Random;
use crate::base::parallel::{self, block_rows};
use crate::data::{Points, sphere};
use crate::engine::seeding::Greedy;
use crate::engine::{Lloyd, Prepared};
use crate::sample::{Sample, stratified};

/// How many rows to draw, and how much they must show.
#[derive(Clone, Copy)]
pub(crate) struct RescueLimits {
    pub draws_per_cluster: usize,
    /// A rescue must gain the error of this many draws. It takes two to count for anything, since
    /// a candidate always wins its own.
    pub least_draws: f64,
}

pub(crate) struct Rescue {
    pub centers: Vec<f64>,
    /// Each cluster whose centre was freed, and the one that took its rows.
    mergers: Vec<(usize, usize)>,
}

/// Rescues and assigns again until no group is left to find. `earlier` is the weight that each
/// cluster has from rows outside `lloyd`, and follows the mergers.
pub(crate) fn rescue_all(
    lloyd: &mut Lloyd,
    earlier: &mut [f64],
    limits: RescueLimits,
    random: &mut Random,
) -> Result<()> {
    for round in 0.. {
        let mut weights = lloyd.sizes_and_weights()?.1;
        weights.iter_mut().zip(&*earlier).for_each(|(weight, earlier)| *weight += earlier);
        let Some(mut rescued) = rescue(lloyd, weights, limits, round, random)? else { break };
        for (freed, kept) in rescued.mergers {
            earlier[kept] += std::mem::take(&mut earlier[freed]);
        }
        lloyd.move_to(&mut rescued.centers);
        lloyd.forget_bounds();
        lloyd.assign()?;
    }
    Ok(())
}

/// Better centres for clusters of these `weights`, if there are any. One vast error can hide the
/// lesser ones, so a rescue is followed by another `round`, counted from zero. The bounds of
/// `lloyd` must be tight.
pub(crate) fn rescue(
    lloyd: &Lloyd,
    mut weights: Vec<f64>,
    limits: RescueLimits,
    round: usize,
    random: &mut Random,
) -> Result<Option<Rescue>> {
    let (points, n_cols, n_clusters) =
        (lloyd.data.points, lloyd.data.points.n_cols(), lloyd.n_clusters());
    if n_clusters == 1 || round >= RESCUE_ROUNDS + n_clusters {
        return Ok(None);
    }
    let space = lloyd.data.space.with_precision(Precision::I16);
    let draws = (limits.draws_per_cluster * n_clusters)
        .min(points.len() / 4)
        .max((points.len() / 32).clamp(256, 1024));
    let (errors, cheapest) = (Errors::of(lloyd)?, cheapest_first(lloyd, &weights)?);
    let (neighbor, gap) = nearest_other(lloyd.data, lloyd.centers(), cheapest[0]);
    if errors.total() <= Merger::new(&weights, neighbor, cheapest[0], gap).needed_gain() {
        return Ok(None);
    }
    let (sample, closest, unit) = errors.draw(draws, random);
    if closest.is_empty() {
        return Ok(None);
    }
    let drawn = Prepared::packed(sample.view(&points), &space)?;
    let least_gain = unit
        * if round < RESCUE_ROUNDS { limits.least_draws } else { LATE_RESCUE_GAIN * draws as f64 };
    let mut greedy = Greedy::new(&drawn, &closest);
    let (mut centers, mut mergers) = (lloyd.centers().to_vec(), Vec::new());
    let mut touched = vec![false; n_clusters];
    for cluster in cheapest {
        let (neighbor, gap) = nearest_other(lloyd.data, &centers, cluster);
        if touched[cluster] || touched[neighbor] {
            continue;
        }
        let merger = Merger::new(&weights, neighbor, cluster, gap);
        // Where one group was missed there are often more, and they are worth more tries.
        let tries = if mergers.is_empty() { 1 } else { 4 };
        let Some(candidate) =
            find_gain(&mut greedy, merger.needed_gain() + least_gain, tries, random)?
        else {
            break;
        };
        merger.apply(&mut centers, n_cols);
        sphere::project(space.metric, &mut centers[neighbor * n_cols..][..n_cols], n_cols);
        let row = drawn.points.rows.gather([greedy.admit(candidate)]);
        centers[cluster * n_cols..][..n_cols].copy_from_slice(&row);
        weights[neighbor] += weights[cluster];
        touched[cluster] = true;
        mergers.push((cluster, neighbor));
    }
    Ok((!mergers.is_empty()).then_some(Rescue { centers, mergers }))
}

/// A candidate that gains more than `needed`, sought among the most distant rows.
fn find_gain(
    greedy: &mut Greedy,
    needed: f64,
    tries: usize,
    random: &mut Random,
) -> Result<Option<usize>> {
    for _ in 0..tries {
        if !greedy.draw(|distance| distance.powi(3), random)? {
            break;
        }
        let (candidate, gain) = greedy.best()?;
        if gain > needed {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

/// The rows' errors in frame units, summed in chunks. Chunks are drawn first, so that the one step
/// that reads every row is shared out.
struct Errors<'a> {
    points: Points<'a>,
    /// Each block's distances.
    blocks: Vec<&'a [f32]>,
    sums: Vec<f64>,
    scale: f64,
}

const CHUNK: usize = 16;

fn squared(distance: f32) -> f32 {
    (distance * distance).min(1e33)
}

impl<'a> Errors<'a> {
    fn of(lloyd: &'a Lloyd) -> Result<Self> {
        let (points, space) = (lloyd.data.points, lloyd.data.space);
        let blocks = lloyd.bounds().map(|bounds| bounds.upper()).collect();
        let errors = Self { points, blocks, sums: Vec::new(), scale: space.packer.frame().scale() };
        let len = block_rows(points.len());
        let sums =
            parallel::map(space.run, 2 * points.len(), &errors.blocks, |block, distances| {
                let chunks = (block * len..).step_by(CHUNK).zip(distances.chunks(CHUNK));
                let sum = |(first, chunk)| errors.by_row(first, chunk).iter().sum();
                Ok(chunks.map(sum).collect::<Vec<f64>>())
            })?;
        Ok(Self { sums: sums.concat(), ..errors })
    }

    /// In the units of the data.
    fn total(&self) -> f64 {
        self.sums.iter().sum::<f64>() / self.scale / self.scale
    }

    #[inline]
    fn by_row(&self, first: usize, distances: &[f32]) -> [f64; CHUNK] {
        let mut errors = [0.0; CHUNK];
        errors.iter_mut().zip(distances).for_each(|(error, &d)| *error = f64::from(squared(d)));
        if let Some(weights) = self.points.weights {
            errors.iter_mut().zip(&weights[first..]).for_each(|(error, weight)| *error *= weight);
        }
        errors
    }

    /// Rows drawn by error and weighted to stand for all, their squared distances in frame units,
    /// and the error that one draw stands for.
    fn draw(&self, draws: usize, random: &mut Random) -> (Sample, Vec<f32>, f64) {
        let (hits, total) = stratified(&self.sums, draws, random);
        let (unit, len) = (total / draws as f64, block_rows(self.points.len()));
        let (mut rows, mut closest) = (Vec::new(), Vec::new());
        for (chunk, count) in hits {
            let first = chunk * CHUNK;
            let distances = &self.blocks[first / len][first % len..];
            for (row, count) in stratified(&self.by_row(first, distances), count as usize, random).0
            {
                rows.push((first + row, count * unit / f64::from(squared(distances[row]))));
                closest.push(squared(distances[row]));
            }
        }
        (
            Sample::from_iter(rows).through(&self.points.rows),
            closest,
            unit / self.scale / self.scale,
        )
    }
}

/// The clusters by the rough cost of handing their rows to the nearest other centre.
fn cheapest_first(lloyd: &Lloyd, weights: &[f64]) -> Result<Vec<usize>> {
    let centers = Points::unweighted(Rows::new(lloyd.centers(), lloyd.data.points.n_cols()));
    let data = Prepared::unpacked(centers, lloyd.data.space);
    let mut among = Lloyd::ungrouped(&data, lloyd.centers().to_vec());
    let gaps = among.assign_with_runners_up()?.into_iter().flatten();
    let costs: Vec<f64> =
        gaps.zip(weights).map(|(gap, w)| w * f64::from(gap.max(0.0)).powi(2)).collect();
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    Ok(order)
}

/// The centre nearest to centre `cluster`, and the squared distance to it.
fn nearest_other(data: &Prepared, centers: &[f64], cluster: usize) -> (usize, f64) {
    let rows = Rows::new(centers, data.points.n_cols());
    let (isa, center) = (data.space.packer.isa(), rows.gather([cluster]));
    let distances = distances_to_point(isa, &rows, 0..rows.n_rows(), &center);
    let others = distances.into_iter().enumerate().filter(|&(other, _)| other != cluster);
    others.fold((cluster, f64::INFINITY), |a, b| if b.1 < a.1 { b } else { a })
}
