//! Mini-batch steps on sparse rows.

use super::{MiniBatchKMeans, Movement, NOTABLE_GAIN, State};
use crate::base::Random;
use crate::base::memory::check_centers_fit;
use crate::data::sparse::Points;
use crate::data::with_entries;
use crate::engine::{FAR_ROWS, TopRows};
use crate::kmeans::merger::Merger;
use crate::sample::{Sample, Sampler};
use crate::{Algorithm, Assignment, Csr, Data, Fit, KMeans, Metric, Model, Result, Run};

/// One run, and its number of steps.
pub(super) fn fit(
    params: &MiniBatchKMeans,
    matrix: Csr,
    data: &Data,
    random: &mut Random,
    run: &Run,
) -> Result<(Fit, usize)> {
    check_centers_fit(params.n_clusters, matrix.n_cols())?;
    let (n_rows, sampler) = (matrix.n_rows(), Sampler::sparse(&matrix, data.weights, random)?);
    let sample = sampler.draw_up_to(params.init_size(), random);
    let mut state = params.first_state(data, &sample, random, run)?;
    let step = |state: &mut State, batch: &Sample| {
        let before = state.model.clone();
        let (added, error) = step(state, batch.copy(&matrix).view(), batch.weights(), false, run)?;
        let shifts = before.term_major().squared_shifts(state.model.term_major());
        Ok(Movement::new(error, matrix.n_cols(), added.into_iter().zip(shifts)))
    };
    let (n_steps, stop) = params.descend(&mut state, n_rows, &sampler, step, random, run)?;

    let n_iter = params.passes(n_steps, n_rows);
    let given = params.initial_centers.is_some();
    state.counts.fill(0.0);
    let may_move = !given && params.reassignment_ratio > 0.0;
    let (nearest, moved) = assign(&mut state, matrix, data.weights, may_move, run)?;
    let mut fit = Fit::assigned(state.model, data, nearest, n_iter, stop);
    if moved || fit.sizes.contains(&0) {
        // Lloyd's steps go on until every cluster has a row, or no row is left to give.
        let initial_centers = Some(fit.model.centers().to_vec());
        let lloyd = KMeans { initial_centers, max_iter: 1, ..KMeans::new(params.n_clusters) };
        fit =
            Fit { n_iter, stop, warnings: Vec::new(), ..lloyd.fit_with(data, &run.unobserved())? };
    }
    Ok((if given { fit } else { fit.numbered_by_size(data, run)? }, n_steps))
}

/// Moves each centre toward the mean of its rows in the batch. Returns the weight that each won,
/// and the batch's error before.
pub(super) fn step(
    state: &mut State,
    batch: Csr,
    weights: Option<&[f64]>,
    may_move: bool,
    run: &Run,
) -> Result<(Vec<f64>, f64)> {
    let Assignment { labels, squared_distances } = assign(state, batch, weights, may_move, run)?.0;
    let points = Points::new(batch, weights, Metric::Euclidean)?;
    let cost = |row: usize| points.weight(row) * squared_distances[row];
    let mut added = vec![0.0; state.counts.len()];
    points.weighted_rows().for_each(|row| added[labels[row] as usize] += points.weight(row));
    let keep = |(count, &added): (&mut f64, &f64)| {
        let before = std::mem::replace(count, *count + added);
        if added > 0.0 { before / *count } else { 1.0 }
    };
    let kept: Vec<f64> = state.counts.iter_mut().zip(&added).map(keep).collect();
    let shares = points.weighted_rows().map(|row| {
        let center = labels[row] as usize;
        (row, center, points.weight(row) / state.counts[center])
    });
    let centers = state.model.term_major().blended(&kept, &points, shares);
    state.model = Model::from_term_major(centers, Metric::Euclidean);

    if state.counts.contains(&0.0) {
        let (mut far, mut centers) = (TopRows::new(FAR_ROWS), state.model.centers().to_vec());
        for row in points.weighted_rows() {
            far.offer(cost(row), points.weight(row), labels[row], || batch.row(row).collect());
        }
        far.reseed_empty(&state.counts, &mut centers);
        state.model = Model::fitted(centers, batch.n_cols(), Metric::Euclidean);
    }
    Ok((added, points.weighted_rows().map(cost).sum()))
}

/// Labels the rows. If it `may_move` centres, it first merges two clusters wherever a centre on the
/// costliest row would gain clearly more than that loses, and tells whether it did.
fn assign(
    state: &mut State,
    rows: Csr,
    weights: Option<&[f64]>,
    may_move: bool,
    run: &Run,
) -> Result<(Assignment, bool)> {
    let (data, n_cols) = (Data::sparse(rows), rows.n_cols());
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let mut nearest = state.model.assign(&data, run)?;
    let most_moves = if may_move { state.counts.len() - 1 } else { 0 };
    for moves in 0..most_moves {
        let cost = |row: usize| weight(row) * nearest.squared_distances[row];
        let costliest = (0..rows.n_rows()).max_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let mut candidate = vec![0.0; n_cols];
        rows.row(costliest.unwrap_or(0)).for_each(|(column, value)| candidate[column] = value);
        let (own, mut gain, mut error) = (rows.square(costliest.unwrap_or(0)), 0.0, 0.0);
        for row in 0..rows.n_rows() {
            // Direct differences in the row's columns, and the rest of the candidate's length.
            let add = |(inside, covered), (column, value): (usize, f64)| {
                let cell: f64 = candidate[column];
                (inside + (value - cell) * (value - cell), covered + cell * cell)
            };
            let (inside, covered) = with_entries!(rows, rows.span(row), |at, cells| at
                .zip(cells)
                .fold((0.0, 0.0), add));
            gain += (cost(row) - weight(row) * (inside + (own - covered).max(0.0))).max(0.0);
            error += cost(row);
        }
        if gain <= NOTABLE_GAIN * error {
            return Ok((nearest, moves > 0));
        }
        let mut totals = state.counts.clone();
        nearest.labels.iter().enumerate().for_each(|(row, &l)| totals[l as usize] += weight(row));
        let merger = Merger::cheapest(state.model.centers(), &totals, run)?;
        if gain <= merger.needed_gain() {
            return Ok((nearest, moves > 0));
        }
        let (mut centers, Merger { kept, freed, .. }) = (state.model.centers().to_vec(), merger);
        merger.apply(&mut centers, n_cols);
        centers[freed * n_cols..][..n_cols].copy_from_slice(&candidate);
        state.counts[kept] += std::mem::take(&mut state.counts[freed]);
        state.model = Model::fitted(centers, n_cols, Metric::Euclidean);
        nearest = state.model.assign(&data, run)?;
    }
    Ok((nearest, most_moves > 0))
}
