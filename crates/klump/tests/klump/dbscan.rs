//! DBSCAN against its definition, and what a partition with noise allows.

use klump::{Algorithm, DBSCAN, Data, ModelFile, NOISE, Run};

use crate::support::{data, nearest, some_weights, uniform};

#[test]
fn core_rows_share_a_cluster_if_a_chain_joins_them_and_far_rows_are_noise() {
    for seed in 0..24 {
        let (values, eps) = (uniform(2 * 80, seed), 0.1 + 0.01 * seed as f64);
        let weights = some_weights(80, seed % 2 + seed % 3 / 2 * 3);
        let fit = DBSCAN { eps, min_samples: 4 }.fit(&data(&values, 2, &weights)).unwrap();
        let (rows, weight) = (Vec::from_iter(values.chunks(2)), |row: usize| {
            weights.as_ref().map_or(1.0, |all| all[row])
        });
        let near = |a: usize, b: usize| nearest(rows[a], rows[b]).1 <= eps * eps;
        let is_core = |&a: &usize| {
            weight(a) > 0.0 && (0..80).filter(|&b| near(a, b)).map(weight).sum::<f64>() >= 4.0
        };
        let cores = Vec::from_iter((0..80).filter(is_core));
        // Each core row takes the lowest row that it can reach.
        let mut roots = Vec::from_iter(0..80);
        for _ in 0..80 {
            for (&a, &b) in cores.iter().flat_map(|a| cores.iter().map(move |b| (a, b))) {
                roots[a] = if near(a, b) { roots[a].min(roots[b]) } else { roots[a] };
            }
        }
        for row in 0..80 {
            let reaching = Vec::from_iter(cores.iter().filter(|&&core| near(row, core)));
            assert_eq!(fit.labels[row] == NOISE, reaching.is_empty());
            assert!(
                reaching.is_empty()
                    || reaching.iter().any(|&&core| fit.labels[core] == fit.labels[row])
            );
        }
        for (&a, &b) in cores.iter().flat_map(|a| cores.iter().map(move |b| (a, b))) {
            assert_eq!(fit.labels[a] == fit.labels[b], roots[a] == roots[b]);
        }
        assert!(fit.sizes.is_sorted_by(|a, b| a >= b));
    }
}

#[test]
fn rows_that_are_all_noise_make_a_model_too() {
    let rows = Data::new(&[0.0, 10.0, 20.0], 1).unwrap();
    let fit = DBSCAN::default().fit(&rows).unwrap();
    assert_eq!((fit.n_noise(), fit.sizes.len(), fit.objective()), (3, 0, None));
    let bytes = ModelFile::new("dbscan", DBSCAN::default().params(), &fit).to_bytes().unwrap();
    let model = ModelFile::from_bytes(&bytes).unwrap().model;
    assert_eq!(model.predict(&rows).unwrap(), [NOISE; 3]);
    assert!(model.inertia(&rows, &Run::new()).unwrap_err().to_string().contains("no centres"));
}
