//! The silhouettes of many partitions of the same rows, with each distance computed once for all.

use super::search::Step;
use crate::base::parallel;
use crate::metrics::{Vectors, contrast};
use crate::result::count_labels;
use crate::{Metric, Result, Run};

const WIDTH: usize = 16;

/// The mean silhouette of `rows` in each step, whose labels begin with theirs. `None` where they
/// are in one cluster, or each in its own.
pub(super) fn of_steps<V: Vectors>(
    vectors: &V,
    rows: &[u32],
    steps: &[&Step],
    metric: Metric,
    run: &Run,
) -> Result<Vec<Option<f64>>> {
    let by_cluster = |step: &&Step| {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&row| step.labels[row]);
        (order, count_labels(&step.labels[..rows.len()], step.k))
    };
    let partitions: Vec<_> = steps.iter().map(by_cluster).collect();
    let cycles = rows.len().pow(2) * (vectors.pair_cycles() + steps.len() / 4);
    let sums = parallel::map(run, cycles, rows.chunks(WIDTH), |stripe, targets| {
        let mut padded = targets.to_vec();
        padded.resize(WIDTH, targets[0]);
        let mut distances = vec![[0.0; WIDTH]; rows.len()];
        let flat = distances.as_flattened_mut();
        vectors.row_distances(rows, &vectors.rows_as_targets(&padded), flat)?;
        if metric == Metric::Cosine {
            flat.iter_mut().for_each(|distance| *distance *= *distance);
        }
        let total = |(step, (order, sizes)): (&&Step, &(Vec<usize>, Vec<usize>))| {
            let labels = &step.labels[stripe * WIDTH..][..targets.len()];
            sum_of_stripe(&distances, labels, order, sizes)
        };
        Ok(steps.iter().zip(&partitions).map(total).collect::<Vec<f64>>())
    })?;
    let mean = |(step, (_, sizes)): (usize, &(_, Vec<usize>))| {
        let defined = (2..rows.len()).contains(&sizes.iter().filter(|&&size| size > 0).count());
        defined.then(|| sums.iter().map(|sums| sums[step]).sum::<f64>() / rows.len() as f64)
    };
    Ok(partitions.iter().enumerate().map(mean).collect())
}

/// The summed silhouettes of the targets, which have these `labels`.
fn sum_of_stripe(
    distances: &[[f64; WIDTH]],
    labels: &[u32],
    mut order: &[usize],
    sizes: &[usize],
) -> f64 {
    let (mut own, mut nearest) = ([0.0; WIDTH], [f64::INFINITY; WIDTH]);
    for (cluster, &size) in (0..).zip(sizes).filter(|&(_, &size)| size > 0) {
        let add = |sums: [f64; WIDTH], &row: &usize| {
            let distances = &distances[row];
            std::array::from_fn(|lane| sums[lane] + distances[lane])
        };
        let (sums, share) = (order[..size].iter().fold([0.0; WIDTH], add), (size as f64).recip());
        order = &order[size..];
        for (lane, &label) in labels.iter().enumerate() {
            if label == cluster {
                own[lane] = sums[lane];
            } else {
                nearest[lane] = nearest[lane].min(sums[lane] * share);
            }
        }
    }
    let value = |(lane, &label): (usize, &u32)| match sizes[label as usize] {
        1 => 0.0,
        size => contrast(own[lane] / (size - 1) as f64, nearest[lane]),
    };
    labels.iter().enumerate().map(value).sum()
}
