//! The one rule for scoring a partition with noise: a row of noise counts as a mistake.
//!
//! Leaving noise out of a score would reward a method for dropping its hardest rows. So would giving
//! it a cluster of its own, or a random one, which may beat the method's own choice. Here each row
//! of noise is put in a wrong cluster, and the usual scores are then computed on all rows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Agreement;
use crate::base::memory::check_centers_fit;
use crate::data::Matrix;
use crate::sample::Sample;
use crate::{Data, Error, Metric, Model, NOISE, Result, Run, count_labels};

/// The rows of noise whose distances to all clusters are held at once.
const BATCH_ROWS: usize = 4096;

/// `labels` for the silhouette and the other scores without known classes: each row of [`NOISE`] is
/// in the cluster whose mean is farthest from it.
///
/// ```
/// use klump::{Data, NOISE, Run, metrics};
///
/// let data = Data::new(&[0.0, 1.0, 10.0, 11.0, 3.0], 1)?;
/// let labels = metrics::misplace_noise(&data, &[0, 0, 1, 1, NOISE], &Run::new())?;
/// assert_eq!(*labels, [0, 0, 1, 1, 1]);
/// # Ok::<(), klump::Error>(())
/// ```
pub fn misplace_noise<'a>(data: &Data, labels: &'a [u32], run: &Run) -> Result<Cow<'a, [u32]>> {
    let noise: Vec<usize> = (0..labels.len()).filter(|&row| labels[row] == NOISE).collect();
    let last = labels.iter().filter(|&&label| label != NOISE).max();
    let Some(&last) = last.filter(|_| !noise.is_empty()) else { return Ok(labels.into()) };
    if labels.len() != data.n_rows() {
        return Err(Error::Data(format!(
            "there are {} labels for {} rows",
            labels.len(),
            data.n_rows()
        )));
    }
    let (n_clusters, n_cols) = (last as usize + 1, data.n_cols());
    check_centers_fit(n_clusters, n_cols)?;
    let (sizes, mut means) = (count_labels(labels, n_clusters), vec![0.0; n_clusters * n_cols]);
    for (row, &label) in labels.iter().enumerate().filter(|(_, label)| **label != NOISE) {
        let (mean, size) = (&mut means[label as usize * n_cols..], sizes[label as usize] as f64);
        let add = |(column, value): (usize, f64)| mean[column] += value / size;
        match data.matrix {
            Matrix::Dense(rows) => rows.gather([row]).into_iter().enumerate().for_each(add),
            Matrix::Sparse(matrix) => matrix.row(row).for_each(add),
        }
    }
    let (means, mut labels) = (Model::fitted(means, n_cols, Metric::Euclidean), labels.to_vec());
    for rows in noise.chunks(BATCH_ROWS) {
        let sample: Sample = rows.iter().map(|&row| (row, 1.0)).collect();
        let distances = sample.with_data(data, |rows| means.transform(rows, run))?;
        for (&row, distances) in rows.iter().zip(distances.chunks(n_clusters)) {
            let filled = (0..n_clusters).filter(|&cluster| sizes[cluster] > 0);
            labels[row] =
                filled.max_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0) as u32;
        }
    }
    Ok(labels.into())
}

impl Agreement {
    /// Like [`from_counts`](Self::from_counts), where a cluster may be [`NOISE`]. The noise of a
    /// class is spread, by their sizes, over the clusters that stand for other classes.
    pub fn from_counts_with_noise(counts: &[(u32, u32, usize)]) -> Self {
        let (noise, mut cells): (Vec<_>, Vec<_>) =
            counts.iter().copied().filter(|cell| cell.2 > 0).partition(|cell| cell.1 == NOISE);
        // In rising order, so that the largest cell of each class and of each cluster comes last.
        cells.sort_unstable_by_key(|&(class, cluster, rows)| (rows, class, cluster));
        let main_cluster: BTreeMap<u32, u32> = cells.iter().map(|cell| (cell.0, cell.1)).collect();
        let mut clusters = BTreeMap::new();
        for &(class, cluster, rows) in &cells {
            let (main_class, size) = clusters.entry(cluster).or_insert((class, 0));
            (*main_class, *size) = (class, *size + rows);
        }
        let mut table: BTreeMap<_, _> =
            cells.iter().map(|cell| ((cell.0, cell.1), cell.2)).collect();
        for (class, _, rows) in noise {
            let others =
                clusters.iter().filter(|(cluster, _)| main_cluster.get(&class) != Some(cluster));
            let wrong = others.filter(|(_, (main_class, _))| *main_class != class);
            let mut wrong: Vec<(u32, usize)> =
                wrong.map(|(&cluster, &(_, size))| (cluster, size)).collect();
            if wrong.is_empty() {
                wrong.push((clusters.keys().next().copied().unwrap_or(0), 1));
            }
            let (mut left, mut total) =
                (rows, wrong.iter().map(|cluster| cluster.1).sum::<usize>());
            for (cluster, size) in wrong {
                let share = (left as f64 * size as f64 / total as f64).round() as usize;
                *table.entry((class, cluster)).or_insert(0) += share;
                (left, total) = (left - share, total - size);
            }
        }
        Self::from_counts(&Vec::from_iter(
            table.into_iter().map(|(pair, rows)| (pair.0, pair.1, rows)),
        ))
    }
}
