//! Guards of speed that count the distances from rows to centres, and time nothing.
//!
//! Work is given in passes: the distances counted, over rows times clusters. Each ceiling leaves
//! room for the other optima that instruction sets find, and lies well below the work that is done
//! without the bounds or the samples.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use klump::select::ChooseK;
use klump::{
    AgglomerativeClustering, Algorithm, Csr, DBSCAN, Data, Effort, HDBSCAN, KMeans, Metric,
    MiniBatchKMeans, Model, Run, SphericalKMeans,
};
use rand::RngExt;

use crate::support::{random, uniform};

/// Rows about `n_groups` points, in no order. The groups overlap if `noise` is near one.
fn blobs(n_rows: usize, n_cols: usize, n_groups: usize, noise: f64) -> Vec<f64> {
    let (means, mut values) = (uniform(n_groups * n_cols, 1), uniform(n_rows * n_cols, 2));
    let mut random = random(3);
    for row in values.chunks_mut(n_cols) {
        let mean = &means[random.random_range(0..n_groups) * n_cols..];
        row.iter_mut().zip(mean).for_each(|(value, mean)| *value = mean + noise * *value);
    }
    values
}

/// Checks the passes that `job` takes on each instruction set. Too few are a broken counter.
#[track_caller]
fn assert_passes<T>(data: &Data, k: usize, ceiling: f64, job: impl Fn(&Run) -> klump::Result<T>) {
    for isa in Run::instruction_sets() {
        let counter = Arc::new(AtomicU64::new(0));
        job(&Run::new().with_instruction_set(isa).with_distance_counter(counter.clone())).unwrap();
        let passes = counter.load(Ordering::Relaxed) as f64 / (data.n_rows() * k) as f64;
        // Only a search from guesses can take less than one.
        let floor = if ceiling < 1.0 { 0.1 } else { 1.0 };
        assert!((floor..=ceiling).contains(&passes), "{passes:.2} passes on {isa}, of {ceiling}");
    }
}

#[track_caller]
fn assert_fit_passes(method: &impl Algorithm, data: &Data, k: usize, ceiling: f64) {
    assert_passes(data, k, ceiling, |run| method.fit_with(data, run));
}

#[test]
fn bounds_skip_most_distances_from_given_centres() {
    // The second is wide enough for 8 bits.
    for (n_cols, ceiling) in [(8, 11.0), (48, 5.0)] {
        let values = blobs(8000, n_cols, 100, 0.3);
        let data = Data::new(&values, n_cols).unwrap();
        let initial_centers = Some(values[..128 * n_cols].to_vec());
        let kmeans = KMeans { initial_centers, tol: Some(0.0), ..KMeans::new(128) };
        assert_fit_passes(&kmeans, &data, 128, ceiling);
        // Without bounds, each iteration is a whole pass.
        assert!(kmeans.fit(&data).unwrap().n_iter as f64 > 1.3 * ceiling);
    }
}

#[test]
fn few_clusters_in_few_columns_are_found_on_samples() {
    let values = blobs(200_000, 3, 12, 0.4);
    let data = Data::new(&values, 3).unwrap();
    assert_fit_passes(&KMeans::new(8), &data, 8, 30.0);
    assert_fit_passes(&KMeans { effort: Effort::Fast, ..KMeans::new(8) }, &data, 8, 2.5);
    assert_fit_passes(&MiniBatchKMeans::new(8), &data, 8, 4.0);
}

#[test]
fn default_fits_of_wide_rows_use_samples_and_bounds() {
    for (n_cols, ceiling) in [(16, 19.0), (48, 15.0)] {
        let values = blobs(50_000, n_cols, 40, 0.8);
        assert_fit_passes(&KMeans::new(50), &Data::new(&values, n_cols).unwrap(), 50, ceiling);
    }
}

#[test]
fn many_clusters_take_few_passes() {
    let values = blobs(20_000, 8, 300, 0.3);
    assert_fit_passes(&KMeans::new(400), &Data::new(&values, 8).unwrap(), 400, 27.0);
}

#[test]
fn thousands_of_clusters_take_less_than_one_pass() {
    let values = uniform(80_000 * 3, 5);
    let fast = KMeans { effort: Effort::Fast, ..KMeans::new(8000) };
    assert_fit_passes(&fast, &Data::new(&values, 3).unwrap(), 8000, 0.9);
}

#[test]
fn sparse_rows_with_wide_margins_are_skipped() {
    // Each document has a term in each of 20 stretches, and its topic decides a third of them.
    let (n_rows, mut random) = (4000, random(4));
    let indices: Vec<usize> = (0..n_rows * 20)
        .map(|cell| {
            let of_topic = cell / 20 % 10 * 5 + random.random_range(0..5);
            cell % 20 * 50
                + if random.random_bool(0.35) { of_topic } else { random.random_range(0..50) }
        })
        .collect();
    let (indptr, values) =
        (Vec::from_iter((0..=indices.len()).step_by(20)), vec![1.0; indices.len()]);
    let data = Data::sparse(Csr::new(&indptr, &indices, &values, 1000).unwrap());
    assert_fit_passes(&SphericalKMeans::new(10), &data, 10, 35.0);
}

#[test]
fn choosing_k_sweeps_a_coreset() {
    let values = blobs(100_000, 8, 6, 0.2);
    let data = Data::new(&values, 8).unwrap();
    // One pass for each K from 1 to 30 meets 465 centres.
    assert_passes(&data, 465, 4.0, |run| ChooseK::default().choose(&data, run));
}

#[test]
fn predicting_seldom_needs_exact_distances() {
    for (n_cols, k) in [(3, 8), (16, 64), (48, 64)] {
        let values = blobs(5000, n_cols, k, 0.8);
        let data = Data::new(&values, n_cols).unwrap();
        let model = Model::new(values[..k * n_cols].to_vec(), n_cols, Metric::Euclidean).unwrap();
        assert_passes(&data, k, 1.05, |run| model.predict_with(&data, run));
    }
}

#[test]
fn methods_on_neighbours_skip_most_pairs() {
    let values = blobs(12_000, 12, 60, 0.3);
    let data = Data::new(&values, 12).unwrap();
    // Passes of a hundred rows, of which all pairs would take 120.
    assert_fit_passes(&DBSCAN::new(0.6), &data, 100, 15.0);
    assert_fit_passes(&HDBSCAN::new(10), &data, 100, 30.0);
    assert_fit_passes(&AgglomerativeClustering::new(10), &data, 100, 30.0);
}
