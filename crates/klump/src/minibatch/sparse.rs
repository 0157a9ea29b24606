//! Mini-batch steps on sparse rows.

use super::{MiniBatchKMeans, Movement, State};
use crate::engine::{FAR_ROWS, Sample, Sampler, TopRows};
use crate::kmeans::sparse::{Points, check_size};
use crate::run::Random;
use crate::{Algorithm, Assignment, Csr, Data, Fit, KMeans, Metric, Model, Result, Run};

/// One run, and its number of steps.
pub(super) fn fit(
    params: &MiniBatchKMeans,
    matrix: Csr,
    data: &Data,
    random: &mut Random,
    run: &Run,
) -> Result<(Fit, usize)> {
    check_size(params.n_clusters, matrix.n_cols())?;
    let (n_rows, sampler) = (matrix.n_rows(), Sampler::sparse(&matrix, data.weights, random)?);
    let sample = sampler.draw_up_to(params.init_size(), random);
    let mut state = params.first_state(data, &sample, random, run)?;
    let step = |state: &mut State, batch: &Sample| {
        let before = state.model.clone();
        let (added, error) = batch.with_copy(&matrix, |rows, w| step(state, rows, w, run))?;
        let mut movement = Movement { error, ..Movement::default() };
        let shifts = before.term_major().squared_shifts(state.model.term_major());
        added.into_iter().zip(shifts).for_each(|(weight, shift)| movement.add(weight, shift));
        Ok(movement)
    };
    let (n_steps, stop) = params.descend(&mut state, n_rows, &sampler, step, random, run)?;

    let n_iter = params.passes(n_steps, n_rows);
    let mut fit = Fit::of(state.model, data, n_iter, stop, run)?;
    if fit.sizes.contains(&0) {
        // Lloyd's steps go on until every cluster has a row, or no row is left to give.
        let initial_centers = Some(fit.model.centers().to_vec());
        let lloyd = KMeans { initial_centers, max_iter: 1, ..KMeans::new(params.n_clusters) };
        fit =
            Fit { n_iter, stop, warnings: Vec::new(), ..lloyd.fit_with(data, &run.unobserved())? };
    }
    let given = params.initial_centers.is_some();
    Ok((if given { fit } else { fit.numbered_by_size(data, run)? }, n_steps))
}

/// Moves each centre toward the mean of its rows in the batch. Returns the weight that each won,
/// and the batch's error before.
pub(super) fn step(
    state: &mut State,
    batch: Csr,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<(Vec<f64>, f64)> {
    let Assignment { labels, squared_distances } = state.model.assign(&Data::sparse(batch), run)?;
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
        far.mend(&state.counts, &mut centers);
        state.model = Model::fitted(centers, batch.n_cols(), Metric::Euclidean);
    }
    Ok((added, points.weighted_rows().map(cost).sum()))
}
