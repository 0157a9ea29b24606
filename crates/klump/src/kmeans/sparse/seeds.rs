//! Greedy k-means++ (Arthur and Vassilvitskii, 2007) on sparse rows, sixteen candidates a pass.

use klump_kernels::{LANES, TermTable};

use super::{LEAST_RESOLVED_ERROR, MOST_PICKS, STILL_REPRESENTATIVE, Search};
use crate::base::Random;
use crate::data::merged_distance;
use crate::sample::stratified;
use crate::{Init, KMeans, Result};

pub(super) struct Seeds {
    /// Rows of the packed copy, all different. Fewer than asked for if `f32` can tell no more apart.
    pub rows: Vec<usize>,
    /// The weighted squared distances to them, in the packed copy's units.
    pub error: f64,
}

pub(super) fn draw(search: &Search, params: &KMeans, random: &mut Random) -> Result<Seeds> {
    let packed = &search.packed;
    let weights: Vec<f32> = (0..packed.len()).map(|row| packed.row(row).weight).collect();
    let mut table = TermTable::new(search.columns.n_terms(), LANES);
    let mut distances = vec![[0.0; LANES]; packed.len()];
    // No row is longer than one, so no squared distance is above four.
    let mut closest = vec![4.0_f32; packed.len()];
    let mut seeds = Seeds { rows: Vec::new(), error: f64::INFINITY };
    let greedy = params.init == Init::PlusPlus;

    while seeds.rows.len() < params.n_clusters {
        search.run.report("seeding", seeds.rows.len(), params.n_clusters, None);
        let importance = |distance: f32| if greedy { distance } else { f32::from(distance > 0.0) };
        let masses: Vec<f64> = closest
            .iter()
            .zip(&weights)
            .map(|(&d, &w)| f64::from(importance(d)) * f64::from(w))
            .collect();
        let missing = params.n_clusters - seeds.rows.len();
        let draws = if !greedy {
            missing.min(LANES)
        } else if seeds.rows.is_empty() {
            1
        } else {
            LANES
        };
        let candidates: Vec<usize> =
            stratified(&masses, draws, random).0.iter().map(|hit| hit.0).collect();
        if candidates.is_empty() {
            break;
        }
        measure(search, &candidates, &mut table, &mut distances)?;

        let when_drawn = seeds.error;
        for _ in 0..missing.min(if greedy { MOST_PICKS } else { LANES }) {
            let gains = gains(&distances, &closest, &weights);
            let unused = (0..candidates.len()).filter(|&lane| closest[candidates[lane]] > 0.0);
            let Some(best) = unused.max_by(|&a, &b| gains[a].total_cmp(&gains[b])) else { break };
            seeds.rows.push(candidates[best]);
            seeds.error = 0.0;
            for ((closest, distances), weight) in closest.iter_mut().zip(&distances).zip(&weights) {
                *closest = closest.min(distances[best]);
                seeds.error += f64::from(*closest * weight);
            }
            if greedy && seeds.error < STILL_REPRESENTATIVE * when_drawn {
                break;
            }
        }
    }
    Ok(seeds)
}

/// Adds rows to `seeds` by greedy k-means++ in `f64`, where `f32` could tell no more apart.
pub(super) fn complete(
    search: &Search,
    mut seeds: Vec<usize>,
    count: usize,
    random: &mut Random,
) -> Result<Vec<usize>> {
    let points = search.points;
    let with_seed = |costs: &[f64], seed: usize| -> Vec<f64> {
        let cost = |row| points.weight(row) * merged_distance(points.row(row), points.row(seed));
        costs.iter().enumerate().map(|(row, old)| old.min(cost(row))).collect()
    };
    let (mut costs, mut measured) = (vec![f64::INFINITY; points.len()], 0);
    while seeds.len() < count {
        search.run.check()?;
        costs = seeds[measured..].iter().fold(costs, |costs, &seed| with_seed(&costs, seed));
        measured = seeds.len();
        let errors = stratified(&costs, 4, random).0.into_iter();
        let errors = errors.map(|(row, _)| (with_seed(&costs, row).iter().sum::<f64>(), row));
        match errors.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, row)) => seeds.push(row),
            None => seeds.resize(count, seeds[0]),
        }
    }
    Ok(seeds)
}

/// Writes the squared distance from each row to each candidate. `table` is zero before and after.
fn measure(
    Search { points, packed, run, .. }: &Search,
    candidates: &[usize],
    table: &mut TermTable<f32>,
    distances: &mut [[f32; LANES]],
) -> Result<()> {
    run.count_distances(packed.len() * candidates.len());
    let (isa, mut squares) = (run.isa()?, [f32::MAX; LANES]);
    for (lane, &candidate) in candidates.iter().enumerate() {
        table.add(lane, 1.0, packed.row(candidate).entries);
        squares[lane] = packed.row(candidate).square;
    }
    for (index, distances) in distances.iter_mut().enumerate() {
        if index % 4096 == 0 {
            run.check()?;
        }
        let row = packed.row(index);
        table.products(isa, row.entries, distances);
        let cancelled = |distance: f32, square: f32| {
            distance <= LEAST_RESOLVED_ERROR as f32 * (row.square + square)
        };
        let mut any_cancelled = false;
        for (distance, square) in distances.iter_mut().zip(squares) {
            *distance = row.square + square - 2.0 * *distance;
            any_cancelled |= cancelled(*distance, square);
        }
        if any_cancelled {
            let source = |row| points.row(packed.source(row));
            for ((distance, square), &candidate) in
                distances.iter_mut().zip(squares).zip(candidates)
            {
                if cancelled(*distance, square) {
                    *distance = (merged_distance(source(index), source(candidate))
                        * packed.squared_scale) as f32;
                }
            }
        }
    }
    for (lane, &candidate) in candidates.iter().enumerate() {
        table.add(lane, -1.0, packed.row(candidate).entries);
    }
    Ok(())
}

/// How much each candidate would lower the error.
fn gains(distances: &[[f32; LANES]], closest: &[f32], weights: &[f32]) -> [f32; LANES] {
    let mut gains = [0.0; LANES];
    for ((distances, &closest), weight) in distances.iter().zip(closest).zip(weights) {
        for (gain, &distance) in gains.iter_mut().zip(distances) {
            *gain += weight * if distance < closest { closest - distance } else { 0.0 };
        }
    }
    gains
}
