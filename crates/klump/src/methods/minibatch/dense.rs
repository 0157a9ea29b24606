//! Mini-batch steps on dense rows.

use klump_kernels::Rows;

use super::{MiniBatchKMeans, Movement, State};
use crate::base::Random;
use crate::data::Points;
use crate::engine::plan::Use;
use crate::engine::{Clusters, Lloyd, Prepared, Sampler, Space};
use crate::kmeans::dense::label_only;
use crate::kmeans::finish::{Numbering, finish};
use crate::kmeans::rescue::{Scrutiny, rescue_by_weight};
use crate::sample::Sample;
use crate::{Fit, Metric, Model, Partition, Result, Run, Stop, Strategy};

/// One batch is little evidence, so a rescue must gain the error of several draws.
const SCRUTINY: Scrutiny = Scrutiny { draws_per_cluster: 2, least_draws: 8.0 };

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
        let sampler = Sampler::new(points, params.batch_size, &space, random)?;
        let sample = sampler.draw_up_to(params.init_size(), random);
        let mut state = params.first_state(&points.data(), &sample, random, run)?;

        let space = space.suited_to(&rows, state.model.centers(), Use::OnePass);
        let step = |state: &mut State, batch: &Sample| {
            let batch = Prepared::unpacked(batch.view(&points), &space);
            let mut lloyd = Lloyd::brief(&batch, state.model.centers().to_vec());
            lloyd.assign()?;
            blend(state, &mut lloyd)
        };
        let (n_steps, stop) =
            params.descend(&mut state, points.len(), &sampler, step, random, run)?;

        let (all, centers) = (Prepared::unpacked(points, &space), state.model.centers().to_vec());
        let n_iter = params.passes(n_steps, points.len());
        let fit = match params.initial_centers {
            None if params.reassignment_ratio > 0.0 => label_only(&all, centers, random)?,
            None => finish(&mut Lloyd::brief(&all, centers), Numbering::BySize, n_iter, stop)?,
            Some(_) => finish(&mut Lloyd::brief(&all, centers), Numbering::AsGiven, n_iter, stop)?,
        };
        Ok((Fit { n_iter, stop, ..fit }, n_steps))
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
        let space = space.suited_to(&rows, state.model.centers(), Use::OnePass);
        let batch = Prepared::new(points, &space)?;
        let mut lloyd = Lloyd::brief(&batch, state.model.centers().to_vec());
        lloyd.assign()?;
        if params.reassignment_ratio > 0.0 {
            reassign(state, &mut lloyd, random)?;
        }
        blend(state, &mut lloyd)?;
        lloyd.move_to(&mut state.model.centers().to_vec());
        let inertia = lloyd.assign_and_measure()?;
        let labels: Vec<u32> = lloyd.bounds().flat_map(|bounds| bounds.labels()).copied().collect();
        let fit = Fit::new(Partition::new(labels, params.n_clusters), state.model.clone());
        Ok(Fit { inertia, stop: Stop::Early, ..fit })
    })
}

/// Where a batch brings a new group, merges two clusters to free a centre for it. This comes
/// before the step, in which the group would drag a centre away from its own rows.
fn reassign(state: &mut State, lloyd: &mut Lloyd, random: &mut Random) -> Result<()> {
    let counts = &mut state.counts;
    for look in 0.. {
        let weights = lloyd.census()?.1.into_iter().zip(&*counts).map(|(now, before)| now + before);
        let rescue = rescue_by_weight(lloyd, weights.collect(), SCRUTINY, look, random)?;
        let Some(mut rescue) = rescue else { break };
        for (freed, kept) in rescue.mergers {
            counts[kept] += std::mem::take(&mut counts[freed]);
        }
        lloyd.move_to(&mut rescue.centers);
        lloyd.forget_bounds();
        lloyd.assign()?;
    }
    Ok(())
}

/// Moves each centre toward the mean of the rows that `lloyd` has just given it.
fn blend(state: &mut State, lloyd: &mut Lloyd) -> Result<Movement> {
    let (mut batch, n_cols) = (Clusters::default(), state.model.n_cols());
    lloyd.average(&mut batch)?;
    let mut movement = Movement { error: batch.error(), ..Movement::default() };
    let Clusters { means: mut centers, weights, .. } = batch;
    let gaps = lloyd.squared_shifts(&centers);
    for (cluster, (mean, weight)) in centers.chunks_mut(n_cols).zip(weights).enumerate() {
        if weight > 0.0 {
            state.counts[cluster] += weight;
            let share = weight / state.counts[cluster];
            movement.error += weight * gaps[cluster];
            movement.add(weight, share * share * gaps[cluster]);
            let cells = mean.iter_mut().zip(&lloyd.centers()[cluster * n_cols..]);
            cells.for_each(|(mean, old)| *mean = old + share * (*mean - old));
        }
    }
    lloyd.mend(&state.counts, &mut centers)?;
    state.model = Model::fitted(centers, n_cols, Metric::Euclidean);
    Ok(movement)
}
