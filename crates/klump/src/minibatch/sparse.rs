//! Mini-batch steps on sparse rows.

use super::{MiniBatchKMeans, Movement, State, squared_gap};
use crate::engine::{FAR_ROWS, Sample, TopRows};
use crate::kmeans::sparse::check_size;
use crate::run::Random;
use crate::{Algorithm, Csr, Data, Fit, KMeans, Metric, Model, Result, Run};

/// One run, and its number of steps.
pub(super) fn fit(
    params: &MiniBatchKMeans,
    matrix: Csr,
    data: &Data,
    random: &mut Random,
    run: &Run,
) -> Result<(Fit, usize)> {
    check_size(params.n_clusters, matrix.n_cols())?;
    let n_rows = matrix.n_rows();
    let draw = |size: usize, random: &mut Random| {
        Sample::among(n_rows, data.weights, size.min(n_rows), random)
    };
    let sample = draw(params.init_size(), random);
    let mut state = sample.with_copy(&matrix, |rows, weights| {
        let sample = Data { weights, ..Data::sparse(rows) };
        params.first_state(&sample, random, run)
    })?;
    let step = |state: &mut State, batch: &Sample| {
        batch.with_copy(&matrix, |rows, weights| step(state, rows, weights, run))
    };
    let (n_steps, stop) = params.descend(&mut state, n_rows, draw, step, random, run)?;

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

/// Moves each centre toward the mean of its rows in the batch.
pub(super) fn step(
    state: &mut State,
    batch: Csr,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<Movement> {
    let (isa, old, n_cols) = (run.isa()?, state.model.centers(), batch.n_cols());
    let nearest = state.model.assign(&Data::sparse(batch), run)?;
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let mut members = vec![Vec::new(); state.counts.len()];
    for (row, &label) in nearest.labels.iter().enumerate().filter(|&(row, _)| weight(row) > 0.0) {
        members[label as usize].push(row);
    }
    let (mut centers, mut movement) = (Vec::with_capacity(old.len()), Movement::default());
    for ((old, count), rows) in old.chunks(n_cols).zip(&mut state.counts).zip(members) {
        let added: f64 = rows.iter().map(|&row| weight(row)).sum();
        let kept = if added > 0.0 { *count / (*count + added) } else { 1.0 };
        *count += added;
        let start = centers.len();
        centers.extend(old.iter().map(|cell| kept * cell));
        let center = &mut centers[start..];
        for row in rows {
            let share = weight(row) / *count;
            batch.row(row).for_each(|(column, value)| center[column] += share * value);
            movement.error += weight(row) * nearest.squared_distances[row];
        }
        movement.add(added, squared_gap(isa, center, old));
    }
    if state.counts.contains(&0.0) {
        let mut far = TopRows::new(FAR_ROWS);
        for (row, (distance, &label)) in
            nearest.squared_distances.iter().zip(&nearest.labels).enumerate()
        {
            far.offer(weight(row) * distance, weight(row), label, || batch.row(row).collect());
        }
        far.mend(&state.counts, &mut centers);
    }
    state.model = Model::fitted(centers, n_cols, Metric::Euclidean);
    Ok(movement)
}
