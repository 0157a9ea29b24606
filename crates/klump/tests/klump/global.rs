//! Global k-means and global mini-batch k-means.

use klump::{
    Algorithm, Data, Fit, GlobalKMeans, GlobalMiniBatchKMeans, GlobalPreset, GlobalVariant, Run,
    Warning,
};

use crate::support::{assert_coherent, awkward, data, nearest, some_weights, uniform};

const VARIANTS: [GlobalVariant; 4] = [
    GlobalVariant::Exact,
    GlobalVariant::Fast,
    GlobalVariant::PlusPlus,
    GlobalVariant::SampledGain,
];

fn fit(variant: GlobalVariant, n_clusters: usize, data: &Data) -> Fit {
    GlobalKMeans { variant, tol: 0.0, ..GlobalKMeans::new(n_clusters) }.fit(data).unwrap()
}

fn inertias(fit: &Fit) -> &[f64] {
    fit.model.details().reals("path_inertia").unwrap()
}

fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near && found.len() == expected.len(), "{found:?} for {expected:?}");
}

/// What a centre on each row would save at once.
fn gains(values: &[f64], centers: &[f64], n_cols: usize) -> Vec<f64> {
    let saved = |row, candidate| (nearest(row, centers).1 - nearest(row, candidate).1).max(0.0);
    let gain = |candidate| values.chunks(n_cols).map(|row| saved(row, candidate)).sum();
    values.chunks(n_cols).map(gain).collect()
}

#[test]
fn six_numbers_worked_by_hand() {
    let values = [0.0, 1.0, 2.0, 10.0, 11.0, 20.0];
    let data = Data::new(&values, 1).unwrap();
    assert_near(inertias(&fit(GlobalVariant::Exact, 3, &data)), &[303.33, 62.67, 2.5], 0.005);
    assert_near(
        &gains(&values, &[44.0 / 6.0], 1),
        &[117.33, 120.33, 117.33, 80.0, 99.0, 160.44],
        0.005,
    );
    assert_near(inertias(&fit(GlobalVariant::Fast, 3, &data)), &[303.33, 110.8, 2.5], 0.005);
}

#[test]
fn even_the_exact_variant_can_miss_the_optimum() {
    let data = Data::new(&[7.0, 8.0, 13.0, 17.0, 22.0, 23.0], 1).unwrap();
    assert_near(&[fit(GlobalVariant::Exact, 3, &data).inertia], &[21.17], 0.005);
    assert_eq!(klump::KMeans::new(3).fit(&data).unwrap().inertia, 9.0);
}

#[test]
fn each_centre_gains_at_least_what_the_best_row_promised() {
    for (seed, variant) in (0..8).zip([GlobalVariant::Exact, GlobalVariant::Fast].repeat(4)) {
        let values = uniform(240, seed);
        let fit = fit(variant, 6, &Data::new(&values, 3).unwrap());
        for k in 1..6 {
            let before = GlobalKMeans::solution(&fit.model, k).unwrap();
            let gain = gains(&values, before.centers(), 3).into_iter().fold(0.0, f64::max);
            assert!(inertias(&fit)[k] <= inertias(&fit)[k - 1] - gain + 1e-9, "seed {seed}, k {k}");
        }
    }
}

#[test]
fn the_path_for_k_extends_the_path_for_less() {
    let values = uniform(300, 1);
    let data = Data::new(&values, 2).unwrap();
    for variant in VARIANTS {
        let (short, long) = (fit(variant, 4, &data), fit(variant, 7, &data));
        assert_near(inertias(&short), &inertias(&long)[..4], 1e-10);
        assert!(inertias(&long).is_sorted_by(|a, b| a > b));
        for (k, &inertia) in (1..).zip(inertias(&long)) {
            let solution = GlobalKMeans::solution(&long.model, k).unwrap();
            assert_near(&[solution.inertia(&data, &Run::new()).unwrap()], &[inertia], 1e-10);
        }
        assert!([0, 8].iter().all(|&k| GlobalKMeans::solution(&long.model, k).is_err()));
    }
}

#[test]
fn whole_weights_equal_repeated_rows() {
    for (seed, variant) in (0..8).zip([GlobalVariant::Exact, GlobalVariant::Fast].repeat(4)) {
        let values = uniform(120, seed);
        let weights: Vec<f64> = (0..60).map(|row| f64::from(row % 4)).collect();
        let repeated: Vec<f64> =
            values.chunks(2).zip(&weights).flat_map(|(row, &w)| row.repeat(w as usize)).collect();
        let weighted = fit(variant, 5, &data(&values, 2, &Some(weights)));
        let plain = fit(variant, 5, &Data::new(&repeated, 2).unwrap());
        assert_near(inertias(&weighted), inertias(&plain), 1e-9);
    }
}

#[test]
fn duplicates_end_the_path_early() {
    let data = Data::new(&[1.0, 1.0, 1.0, 5.0, 5.0, 5.0], 1).unwrap();
    for variant in VARIANTS {
        let fit = fit(variant, 4, &data);
        assert_eq!(inertias(&fit), [24.0, 0.0, 0.0, 0.0]);
        assert_eq!(fit.warnings, [Warning::FewDistinctRows { distinct: 2, n_clusters: 4 }]);
        assert_eq!(GlobalKMeans::solution(&fit.model, 3).unwrap().n_clusters(), 3);
    }
}

#[test]
fn trying_too_many_rows_is_refused_with_an_estimate() {
    let values = vec![0_u8; 2_000_000];
    for variant in [GlobalVariant::Exact, GlobalVariant::Fast] {
        let global = GlobalKMeans { variant, ..GlobalKMeans::new(10) };
        let error = global.fit(&Data::new(&values, 2).unwrap()).unwrap_err().to_string();
        assert!(error.contains("minutes") && error.contains("sampled-gain"), "{error}");
    }
}

#[test]
fn every_fit_of_awkward_data_is_coherent() {
    for seed in 0..30 {
        let (values, weights) = (awkward(900, 3, seed), some_weights(900, seed));
        let (data, run) = (data(&values, 3, &weights), Run::new().with_seed(seed));
        let sampled = |preset| GlobalMiniBatchKMeans {
            preset,
            batch_size: Some(200),
            ..GlobalMiniBatchKMeans::new(6)
        };
        let methods: [&dyn Algorithm; 3] =
            [&GlobalKMeans::new(6), &sampled(GlobalPreset::Robust), &sampled(GlobalPreset::Paper)];
        for (number, method) in methods.into_iter().enumerate() {
            let fit = method.fit_with(&data, &run).unwrap();
            assert_coherent(&fit, &values, &data, &format!("seed {seed}, method {number}"));
            assert!(!fit.sizes.contains(&0), "seed {seed}, method {number}");
        }
    }
}

#[test]
fn refining_never_raises_the_inertia() {
    let values = uniform(12_000, 5);
    let data = Data::new(&values, 4).unwrap();
    let inertia = |max_iter| {
        GlobalMiniBatchKMeans { max_iter, ..GlobalMiniBatchKMeans::new(12) }
            .fit(&data)
            .unwrap()
            .inertia
    };
    assert!([1, 2, 3, 10].map(inertia).is_sorted_by(|a, b| a >= b));
}

#[test]
fn small_and_large_pools_find_the_same_groups() {
    let noise = uniform(2000, 5).into_iter().enumerate();
    let values: Vec<f64> = noise.map(|(row, noise)| noise + (row % 8 * 50) as f64).collect();
    // Pools of 512 and 520 centres.
    for n_batches in [64, 65] {
        let method =
            GlobalMiniBatchKMeans { n_batches, batch_size: Some(100), ..Default::default() };
        assert_eq!(method.fit(&data(&values, 1, &None)).unwrap().sizes, [250; 8]);
    }
}
