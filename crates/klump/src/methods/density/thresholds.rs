//! What the density methods assume where no parameter is given.

/// The rows, itself among them, whose reach measures the density at a row.
pub(super) const MIN_SAMPLES: usize = 5;

/// The same for HDBSCAN. Among many rows, a few lie close together by chance even in thin noise.
pub(in crate::methods) fn min_samples(n_rows: usize) -> usize {
    (n_rows.isqrt() / 10).clamp(MIN_SAMPLES, 15)
}

/// The rows in the least cluster. A fixed number would cut large data into fragments, and a fixed
/// share would hide its small groups.
pub(super) fn min_cluster_size(n_rows: usize) -> usize {
    n_rows.isqrt().max(MIN_SAMPLES)
}

/// A chosen `eps` gives up the last of the rows that a greater one would cluster, since it would
/// have to reach for them to the very edge of merging two clusters.
pub(super) const NEARLY_ALL: f64 = 0.99;

/// The share of the rows that lie within the bandwidth of a row, on average, as in scikit-learn.
pub(super) const BANDWIDTH_SHARE: f64 = 0.3;
/// The work of mean shift grows with the rows times the seeds. Above this many points, both the
/// bandwidth and the seeds come from a sample of this size.
pub(super) const SHIFT_SAMPLE: usize = 4096;
/// A seed has arrived once it moves less than this share of the bandwidth, as in scikit-learn.
pub(super) const ARRIVED: f64 = 1e-3;
