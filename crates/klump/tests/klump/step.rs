//! Lloyd's steps on blocks, against the fit in memory.

use klump::step::{Stats, Step};
use klump::{Algorithm, Data, Init, KMeans, Metric, Model, Run, SphericalKMeans};

use crate::support::{assert_coherent, awkward, data, some_weights, uniform};

fn pass(step: &Step, values: &[f64], n_cols: usize, block_rows: usize) -> Stats {
    let mut stats = Stats::default();
    for block in values.chunks(block_rows * n_cols).rev() {
        let block = Data::new(block, n_cols).unwrap();
        stats.merge(&step.accumulate(&block, &Run::new()).unwrap()).unwrap();
    }
    stats
}

fn converge(mut model: Model, values: &[f64], block_rows: usize) -> (Model, usize) {
    for n_iter in 1..=300 {
        let step = Step::new(model);
        let update = step.update(&pass(&step, values, step.model().n_cols(), block_rows)).unwrap();
        if update.is_within(1e-4) {
            return (update.model, n_iter);
        }
        model = update.model;
    }
    panic!("not converged");
}

#[test]
fn whole_numbers_give_the_centres_of_the_fit_in_memory_however_they_are_cut() {
    for seed in 0..24 {
        let (n_cols, n_clusters) = (1 + seed as usize % 5, 2 + seed as usize % 7);
        let offset = if seed % 3 == 0 { 1.7e9 } else { 0.0 };
        let values: Vec<f64> =
            uniform(600 * n_cols, seed).iter().map(|v| (v * 30.0).round() + offset).collect();
        let mut start = values[..n_clusters * n_cols].to_vec();
        if seed % 2 == 0 {
            // Two clusters start empty.
            start[..2.min(n_clusters - 1) * n_cols].fill(offset + 1e4);
        }
        let kmeans = KMeans { initial_centers: Some(start.clone()), ..KMeans::new(n_clusters) };
        let fit = kmeans.fit(&Data::new(&values, n_cols).unwrap()).unwrap();
        for block_rows in [7, 250, 600] {
            let start = Model::new(start.clone(), n_cols, Metric::Euclidean).unwrap();
            let (model, n_iter) = converge(start, &values, block_rows);
            assert_eq!((model.centers(), n_iter), (fit.model.centers(), fit.n_iter), "seed {seed}");
        }
    }
}

#[test]
fn cosine_steps_follow_spherical_k_means() {
    let mut values = uniform(900, 3);
    values[30..33].fill(0.0);
    let start = values[..12].to_vec();
    let spherical =
        SphericalKMeans(KMeans { initial_centers: Some(start.clone()), ..KMeans::new(4) });
    let fit = spherical.fit(&Data::new(&values, 3).unwrap()).unwrap();
    let (model, _) = converge(Model::new(start, 3, Metric::Cosine).unwrap(), &values, 64);
    let gaps = model.centers().iter().zip(fit.model.centers()).map(|(a, b)| (a - b).abs());
    assert!(gaps.fold(0.0, f64::max) < 1e-12);
    let stats = pass(&Step::new(model), &values, 3, 64);
    assert!((stats.inertia() - fit.inertia).abs() < 1e-9);
    assert_eq!(stats.weights().iter().sum::<f64>(), 299.0);
}

#[test]
fn a_sparse_block_has_the_sums_of_its_dense_form() {
    let dense = [1000.0, 0.0, 1002.0, 3.0, 1010.0, 0.0, 1012.0, 5.0];
    let (indptr, indices) = ([0_i32, 1, 3, 4, 6], [0_i32, 0, 1, 0, 0, 1]);
    let cells = [1000.0, 1002.0, 3.0, 1010.0, 1012.0, 5.0];
    let sparse = Data::sparse(klump::Csr::new(&indptr[..], &indices[..], &cells[..], 2).unwrap());
    let step = Step::new(Model::new(vec![1000.0, 0.0, 1010.0, 0.0], 2, Metric::Euclidean).unwrap());
    let mut stats = step.accumulate(&sparse, &Run::new()).unwrap();
    stats.merge(&pass(&step, &dense, 2, 4)).unwrap();
    let update = step.update(&stats).unwrap();
    assert_eq!(update.model.centers(), [1001.0, 1.5, 1011.0, 2.5]);
    assert_eq!((stats.sizes(), update.error), (&[4, 4][..], 42.0));
}

#[test]
fn fits_from_oversampling_are_coherent() {
    for seed in 0..20 {
        let (values, weights) = (awkward(300, 3, seed), some_weights(300, seed));
        let data = data(&values, 3, &weights);
        let kmeans = KMeans { init: Init::Parallel, n_init: Some(2), ..KMeans::new(9) };
        let fit = kmeans.fit_with(&data, &Run::new().with_seed(seed)).unwrap();
        assert_coherent(&fit, &values, &data, &format!("seed {seed}"));
        let default = KMeans::new(9).fit(&data).unwrap();
        assert!(fit.inertia <= 1.3 * default.inertia, "seed {seed}");
    }
}
