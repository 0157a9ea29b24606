//! The last pass of a dense fit: exact labels, exact inertia and stable cluster numbers.

use std::sync::OnceLock;

use klump_kernels::Values;

use crate::base::parallel::{self, block_rows};
use crate::data::Points;
use crate::engine::{self, Lloyd, Prepared, Reseeding, Space, Workload};
use crate::result::numbering::{new_numbers, order_by_size, reorder_rows};
use crate::sample::Sample;
use crate::{Fit, Model, Partition, Result, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbering {
    AsGiven,
    BySize,
}

/// The fit of `centers` that were found without a pass over all rows.
pub(crate) fn label_rows(
    points: Points,
    space: &Space,
    centers: Vec<f64>,
    numbering: Numbering,
    stop: Stop,
) -> Result<Fit> {
    let space = space.suited_to(&points.rows, &centers, Workload::OnePass);
    finish(&mut Lloyd::ungrouped(&Prepared::unpacked(points, &space), centers), numbering, 1, stop)
}

pub(crate) fn finish(
    lloyd: &mut Lloyd,
    numbering: Numbering,
    n_iter: usize,
    stop: Stop,
) -> Result<Fit> {
    let (points, run) = (lloyd.data.points, lloyd.data.space.run);
    let (inertia, sizes) = last_pass(lloyd)?;
    let by_size = |sizes: &[usize], centers: &[f64]| {
        order_by_size(sizes, |cluster| &centers[cluster * points.n_cols()..][..points.n_cols()])
    };
    let mut order = match numbering {
        Numbering::AsGiven => (0..sizes.len()).collect(),
        Numbering::BySize => by_size(&sizes, lloyd.centers()),
    };
    let (numbers, mut centers) = (new_numbers(&order), reorder_rows(lloyd.centers(), &order));
    let (mut labels, len) = (vec![0; points.len()], block_rows(points.len()));
    let blocks = labels.chunks_mut(len).zip(lloyd.bounds());
    parallel::map(run, points.len(), blocks, |_, (out, bounds)| {
        out.iter_mut().zip(bounds.labels()).for_each(|(out, &old)| *out = numbers[old as usize]);
        Ok(())
    })?;
    let mut partition = Partition { labels, sizes: reorder_rows(&sizes, &order) };

    // A tie goes to the lower number, so renumbering can move tied rows, which changes the sizes.
    // Rows only ever move to a larger cluster, so this ends.
    let tied = lloyd.bounds().enumerate().flat_map(|(block, bounds)| {
        bounds.tied_rows().iter().map(move |&row| block * len + row as usize)
    });
    let tied: Vec<usize> = tied.collect();
    let sample = Sample::of(&points, &tied);
    while !tied.is_empty() && !order.is_sorted() {
        let again =
            engine::assign(sample.view(&points).rows, &centers, &OnceLock::new(), false, run)?;
        for (&row, new) in tied.iter().zip(again.labels) {
            partition.sizes[std::mem::replace(&mut partition.labels[row], new) as usize] -= 1;
            partition.sizes[new as usize] += 1;
        }
        order = by_size(&partition.sizes, &centers);
        (partition, centers) = (partition.reordered(&order), reorder_rows(&centers, &order));
    }
    let model = Model::fitted(centers, points.n_cols(), lloyd.data.space.metric);
    Ok(Fit { inertia, n_iter, stop, ..Fit::new(partition, model) })
}

/// Assigns exactly, reseeding any cluster that this leaves empty. Returns the inertia and the sizes.
fn last_pass(lloyd: &mut Lloyd) -> Result<(f64, Vec<usize>)> {
    lloyd.make_exact();
    let (mut centers, mut reseeding) = (lloyd.centers().to_vec(), Reseeding::Allowed);
    loop {
        // Centres of `f32` rows are reported as `f32`, and the labels must be true to those.
        if matches!(lloyd.data.points.rows.values(), Values::F32(_)) {
            centers.iter_mut().for_each(|value| *value = f64::from(*value as f32));
        }
        lloyd.move_to(&mut centers);
        let inertia = lloyd.assign_and_measure()?;
        centers.copy_from_slice(lloyd.centers());
        let (sizes, weights) = lloyd.sizes_and_weights()?;
        if !reseeding.allows(inertia) || !lloyd.reseed_empty(&weights, &mut centers)? {
            return Ok((inertia, sizes));
        }
        reseeding = Reseeding::OnTrial(inertia);
    }
}
