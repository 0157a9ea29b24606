//! Mini-batch steps on dense rows.

use klump_kernels::Rows;

use super::{MiniBatchKMeans, Movement, RESCUE, State};
use crate::base::Random;
use crate::data::Points;
use crate::engine::{Clusters, Lloyd, Prepared, Space, Workload};
use crate::kmeans::dense::label_and_rescue;
use crate::kmeans::finish::{Numbering, label_rows};
use crate::kmeans::rescue::rescue_all;
use crate::sample::Sample;
use crate::{Fit, Metric, Model, Partition, Result, Run, Stop, Strategy};

/// One run, and its number of steps.
pub(super) fn fit(
    params: &MiniBatchKMeans,
    rows: Rows,
    weights: Option<&[f64]>,
    random: &mut Random,
    run: &Run,
) -> Result<(Fit, usize)> {
    let points = Points { rows, weights };
    run.install_for(points.pass_cycles(params.n_clusters), || {
        let space = Space::new(&rows, Metric::Euclidean, Strategy::Auto, run)?;
        let sampler = space.sampler(points, params.batch_size, random)?;
        let sample = sampler.draw_up_to(params.init_size(), random);
        let mut state = params.first_state(&points.data(), &sample, random, run)?;

        let space = space.suited_to(&rows, state.model.centers(), Workload::OnePass);
        let step = |state: &mut State, batch: &Sample| {
            let batch = Prepared::unpacked(batch.view(&points), &space);
            let mut lloyd = Lloyd::ungrouped(&batch, state.model.centers().to_vec());
            lloyd.assign()?;
            blend(state, &mut lloyd)
        };
        let (n_steps, stop) =
            params.descend(&mut state, points.len(), &sampler, step, random, run)?;

        let centers = state.model.centers().to_vec();
        let fit = match params.initial_centers {
            None if params.reassignment_ratio > 0.0 => {
                label_and_rescue(points, &space, centers, random)?
            }
            None => label_rows(points, &space, centers, Numbering::BySize, stop)?,
            Some(_) => label_rows(points, &space, centers, Numbering::AsGiven, stop)?,
        };
        Ok((Fit { n_iter: params.passes(n_steps, points.len()), stop, ..fit }, n_steps))
    })
}

/// One step on the caller's batch, which is then labelled again with the bounds of the first time.
pub(super) fn absorb(
    params: &MiniBatchKMeans,
    state: &mut State,
    rows: Rows,
    weights: Option<&[f64]>,
    random: &mut Random,
    run: &Run,
) -> Result<Fit> {
    let points = Points { rows, weights };
    run.install_for(points.pass_cycles(params.n_clusters), || {
        let space = Space::new(&rows, Metric::Euclidean, Strategy::Auto, run)?;
        let space = space.suited_to(&rows, state.model.centers(), Workload::OnePass);
        let batch = Prepared::new(points, &space)?;
        let mut lloyd = Lloyd::ungrouped(&batch, state.model.centers().to_vec());
        lloyd.assign()?;
        // Before the step, in which a new group would drag a centre away from its own rows.
        if params.reassignment_ratio > 0.0 {
            rescue_all(&mut lloyd, &mut state.counts, RESCUE, random)?;
        }
        blend(state, &mut lloyd)?;
        lloyd.move_to(&mut state.model.centers().to_vec());
        let inertia = lloyd.assign_and_measure()?;
        let partition = Partition::new(lloyd.labels().collect(), params.n_clusters);
        let fit = Fit::new(partition, state.model.clone());
        Ok(Fit { inertia, stop: Stop::Early, ..fit })
    })
}

/// Moves each centre toward the mean of the rows that `lloyd` has just given it.
fn blend(state: &mut State, lloyd: &mut Lloyd) -> Result<Movement> {
    let (mut batch, n_cols) = (Clusters::default(), state.model.n_cols());
    lloyd.average(&mut batch)?;
    let (mut error, mut moved) = (batch.error(), Vec::new());
    let Clusters { means: mut centers, weights, .. } = batch;
    let gaps = lloyd.squared_shifts(&centers);
    for (cluster, (mean, weight)) in centers.chunks_mut(n_cols).zip(weights).enumerate() {
        if weight > 0.0 {
            state.counts[cluster] += weight;
            let share = weight / state.counts[cluster];
            error += weight * gaps[cluster];
            moved.push((weight, share * share * gaps[cluster]));
            let cells = mean.iter_mut().zip(&lloyd.centers()[cluster * n_cols..]);
            cells.for_each(|(mean, old)| *mean = old + share * (*mean - old));
        }
    }
    lloyd.reseed_empty(&state.counts, &mut centers)?;
    state.model = Model::fitted(centers, n_cols, Metric::Euclidean);
    Ok(Movement::new(error, n_cols, moved.into_iter()))
}
