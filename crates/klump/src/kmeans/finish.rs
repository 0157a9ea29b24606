//! The last pass of a dense fit: exact labels, exact inertia and stable cluster numbers.

use std::sync::OnceLock;

use klump_kernels::Values;

use crate::base::parallel::{self, block_rows};
use crate::engine::{self, Lloyd};
use crate::result::numbering::{new_numbers, order_by_size, reorder_rows};
use crate::sample::Sample;
use crate::{Fit, Model, Partition, Result, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbering {
    AsGiven,
    BySize,
}

pub(crate) fn finish(
    lloyd: &mut Lloyd,
    numbering: Numbering,
    n_iter: usize,
    stop: Stop,
) -> Result<Fit> {
    let (points, run) = (lloyd.data.points, lloyd.data.space.run);
    let (inertia, mut sizes) = last_pass(lloyd)?;
    let mut centers = lloyd.centers().to_vec();
    let mut new_labels = match numbering {
        Numbering::AsGiven => (0..sizes.len() as u32).collect(),
        Numbering::BySize => sort_clusters(&mut sizes, &mut centers),
    };
    let (mut labels, len) = (vec![0; points.len()], block_rows(points.len()));
    parallel::map(
        run,
        points.len(),
        labels.chunks_mut(len).zip(lloyd.bounds()),
        |_, (out, bounds)| {
            out.iter_mut()
                .zip(bounds.labels())
                .for_each(|(out, &old)| *out = new_labels[old as usize]);
            Ok(())
        },
    )?;

    // A tie goes to the lower number, so renumbering can move tied rows, which changes the sizes.
    // Rows only ever move to a larger cluster, so this ends.
    let tied = lloyd.bounds().enumerate().flat_map(|(block, bounds)| {
        bounds.tied_rows().iter().map(move |&row| block * len + row as usize)
    });
    let tied: Vec<usize> = tied.collect();
    let sample = Sample::of(&points, &tied);
    while !tied.is_empty() && !new_labels.is_sorted() {
        let again =
            engine::assign(sample.view(&points).rows, &centers, &OnceLock::new(), false, run)?;
        for (&row, new) in tied.iter().zip(again.labels) {
            sizes[std::mem::replace(&mut labels[row], new) as usize] -= 1;
            sizes[new as usize] += 1;
        }
        new_labels = sort_clusters(&mut sizes, &mut centers);
        labels.iter_mut().for_each(|label| *label = new_labels[*label as usize]);
    }
    let model = Model::fitted(centers, points.n_cols(), lloyd.data.space.metric);
    Ok(Fit { inertia, n_iter, stop, ..Fit::new(Partition { labels, sizes }, model) })
}

/// Puts the clusters in their final order, and returns the new number of each.
fn sort_clusters(sizes: &mut Vec<usize>, centers: &mut Vec<f64>) -> Vec<u32> {
    let width = centers.len() / sizes.len();
    let order = order_by_size(sizes, |cluster| centers[cluster * width..][..width].iter());
    (*centers, *sizes) = (reorder_rows(centers, &order), reorder_rows(sizes, &order));
    new_numbers(&order)
}

/// Assigns exactly, mending any cluster that this leaves empty. Returns the inertia and the sizes.
fn last_pass(lloyd: &mut Lloyd) -> Result<(f64, Vec<usize>)> {
    lloyd.tighten();
    let mut centers = lloyd.centers().to_vec();
    let mut before = f64::INFINITY;
    loop {
        // Centres of `f32` rows are reported as `f32`, and the labels must be true to those.
        if matches!(lloyd.data.points.rows.values(), Values::F32(_)) {
            centers.iter_mut().for_each(|value| *value = f64::from(*value as f32));
        }
        lloyd.move_to(&mut centers);
        let inertia = lloyd.assign_and_measure()?;
        centers.copy_from_slice(lloyd.centers());
        let (sizes, weights) = lloyd.census()?;
        // Rounding can undo a mending, and would undo the next too.
        let gained = inertia < before;
        if !gained || !lloyd.mend(&weights, &mut centers)? {
            return Ok((inertia, sizes));
        }
        before = inertia;
    }
}
