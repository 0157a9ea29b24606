//! Mini-batch k-means.

use klump::{Algorithm, Csr, Data, KMeans, MiniBatchKMeans, Model, ModelFile, Run, Warning};

use crate::support::{assert_coherent, awkward, data, nearest, some_weights, uniform};

fn small(n_clusters: usize) -> MiniBatchKMeans {
    MiniBatchKMeans { batch_size: 64, ..MiniBatchKMeans::new(n_clusters) }
}

/// Calls `check` with the rows as a dense and as a sparse matrix.
fn in_both_forms(
    values: &[f64],
    n_cols: usize,
    weights: Option<&[f64]>,
    mut check: impl FnMut(Data),
) {
    let indptr: Vec<i32> = (0..=values.len() as i32).step_by(n_cols).collect();
    let indices: Vec<i32> = (0..values.len()).map(|cell| (cell % n_cols) as i32).collect();
    let sparse = Data::sparse(Csr::new(&indptr[..], &indices[..], values, n_cols).unwrap());
    for data in [Data::new(values, n_cols).unwrap(), sparse] {
        check(weights.map_or(data, |weights| data.with_weights(weights).unwrap()));
    }
}

#[test]
fn steps_equal_a_running_mean_of_the_rows_each_centre_wins() {
    let (values, start) = (uniform(3000, 1), uniform(15, 2));
    let weights: Vec<f64> = uniform(1000, 3).iter().map(|luck| luck + 1.0).collect();
    let (mut centers, mut counts) = (start.clone(), [0.0; 5]);
    let kmeans =
        MiniBatchKMeans { initial_centers: Some(start), reassignment_ratio: 0.0, ..small(5) };
    let mut models: Vec<Option<Model>> = vec![None, None];
    for (batch, weights) in values.chunks(600).zip(weights.chunks(200)) {
        let labels: Vec<u32> = batch.chunks(3).map(|row| nearest(row, &centers).0).collect();
        for ((row, weight), label) in batch.chunks(3).zip(weights).zip(labels) {
            counts[label as usize] += weight;
            for (cell, value) in centers[label as usize * 3..].iter_mut().zip(row) {
                *cell += weight / counts[label as usize] * (value - *cell);
            }
        }
        in_both_forms(batch, 3, Some(weights), |data| {
            let fit = kmeans.partial_fit(models.remove(0).as_ref(), &data, &Run::new()).unwrap();
            assert!(fit.model.centers().iter().zip(&centers).all(|(a, b)| (a - b).abs() < 1e-12));
            assert_coherent(&fit, batch, &data, "a step");
            // The next step goes on from the saved model.
            let bytes = ModelFile::new("minibatch", kmeans.params(), &fit).to_bytes().unwrap();
            models.push(Some(ModelFile::from_bytes(&bytes).unwrap().model));
        });
    }
}

#[test]
fn every_fit_of_awkward_data_is_coherent_and_has_no_empty_cluster() {
    for seed in 0..30 {
        let (values, weights) = (awkward(900, 3, seed), some_weights(900, seed));
        let best = KMeans::new(6).fit(&data(&values, 3, &weights)).unwrap().inertia;
        in_both_forms(&values, 3, weights.as_deref(), |data| {
            let fit = small(6).fit_with(&data, &Run::new().with_seed(seed)).unwrap();
            assert_coherent(&fit, &values, &data, &format!("seed {seed}"));
            assert!(!fit.sizes.contains(&0), "seed {seed}");
            // No sample stands for weights that span forty orders of magnitude.
            let slack = if seed % 6 == 2 { 10.0 } else { 1.5 };
            assert!(fit.inertia <= slack * best, "seed {seed}: {} for {best}", fit.inertia);
        });
    }
}

#[test]
fn rare_distinct_rows_each_get_a_cluster() {
    let mut values = vec![0.0; 5000];
    (values[17], values[2500], values[4999]) = (1.0, 2.0, 3.0);
    in_both_forms(&values, 1, None, |data| {
        let fit = small(4).fit(&data).unwrap();
        assert_eq!(fit.sizes, [4997, 1, 1, 1]);
        let warnings = small(5).fit(&data).unwrap().warnings;
        assert_eq!(warnings, [Warning::FewDistinctRows { distinct: 4, n_clusters: 5 }]);
    });
}

#[test]
fn a_small_true_cluster_keeps_its_centre() {
    let batch = |seed| -> Vec<f64> {
        uniform(400, seed).iter().zip([0.0, 10.0].repeat(200)).map(|(x, at)| x + at).collect()
    };
    let first = [batch(0), vec![500.0, 501.0]].concat();
    let mut model =
        small(3).partial_fit(None, &Data::new(&first, 1).unwrap(), &Run::new()).unwrap().model;
    for seed in 1..200 {
        let fit =
            small(3).partial_fit(Some(&model), &Data::new(&batch(seed), 1).unwrap(), &Run::new());
        model = fit.unwrap().model;
    }
    assert_eq!(model.centers()[2], 500.5);
}

#[test]
fn groups_that_arrive_one_after_another_each_win_a_centre() {
    let mut models = vec![None, None];
    for at in [[0.0; 10], [100.0; 10], [200.0; 10]].concat() {
        let batch: Vec<f64> = (0..100).map(|i| at + f64::from(i) / 100.0).collect();
        in_both_forms(&batch, 1, None, |data| {
            let fit = small(3).partial_fit(models.remove(0).as_ref(), &data, &Run::new());
            models.push(Some(fit.unwrap().model));
        });
    }
    for model in models {
        let mut centers = model.unwrap().centers().to_vec();
        centers.sort_by(f64::total_cmp);
        let expected = [0.495, 100.495, 200.495];
        assert!(centers.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{centers:?}");
    }
}

#[test]
fn a_few_distant_rows_that_every_sample_misses_get_a_centre() {
    let mut values = uniform(40_000, 0);
    values[20_000..].iter_mut().for_each(|value| *value += 10.0);
    values[..10].iter_mut().for_each(|value| *value += 1000.0);
    in_both_forms(&values, 2, None, |data| {
        for seed in 0..4 {
            let fit = small(3).fit_with(&data, &Run::new().with_seed(seed)).unwrap();
            assert_eq!(fit.sizes, [10_000, 9995, 5]);
        }
    });
}

#[test]
fn more_runs_are_never_worse() {
    let values = uniform(6000, 9);
    let data = Data::new(&values, 3).unwrap();
    let inertia = |n| MiniBatchKMeans { n_init: Some(n), ..small(20) }.fit(&data).unwrap().inertia;
    let inertias = [1, 3, 8].map(inertia);
    assert!(inertias.is_sorted_by(|a, b| a >= b) && inertias[2] < inertias[0]);
}
