//! Bad input gets an error that names the cause.

use klump::select::ChooseK;
use klump::step::{Oversampling, Step};
use klump::{
    Algorithm, Data, Effort, Error, GlobalKMeans, GlobalMiniBatchKMeans, KMeans, Metric,
    MiniBatchKMeans, Model, Run, Warning, catalog,
};
use serde_json::json;

use crate::support::{data, uniform};

#[test]
fn a_bad_cell_is_named_wherever_it_lies() {
    for (n_rows, n_cols, row) in [(5, 1, 2), (9000, 1, 8999), (40, 3, 0), (20_000, 2, 12_345)] {
        let clean = uniform(n_rows * n_cols, 0);
        let ignored = Some((0..n_rows).map(|other| f64::from(other != row)).collect());
        for bad in [f64::NAN, f64::NEG_INFINITY, 1e200] {
            let mut values = clean.clone();
            values[row * n_cols + n_cols - 1] = bad;
            let place = format!("row {row}, column {}", n_cols - 1);
            let named = |error: Error| assert!(error.to_string().contains(&place), "{error}");
            for method in catalog::methods() {
                let has_efforts = method.schema()["properties"].get("effort").is_some();
                let fast = has_efforts.then(|| json!({"n_clusters": 2, "effort": Effort::Fast}));
                // The large inputs reach the sampling of the k-means family, and would be slow for others.
                let samples = has_efforts || method.name.ends_with("minibatch");
                let usual = (samples || n_rows < 100).then(|| json!({"n_clusters": 2}));
                for params in usual.into_iter().chain(fast) {
                    let mut algorithm = method.configure(params).unwrap();
                    let model = algorithm.fit(&data(&clean, n_cols, &None)).unwrap().model;
                    let dirty = data(&values, n_cols, &None);
                    if method.capabilities.predict {
                        named(model.predict(&dirty).unwrap_err());
                        named(model.transform(&dirty, &Run::new()).unwrap_err());
                    }
                    named(algorithm.fit(&dirty).unwrap_err());
                    if method.capabilities.weights {
                        named(algorithm.fit(&data(&values, n_cols, &ignored)).unwrap_err());
                    }
                    if algorithm.start_from(model.centers().to_vec()).is_ok() {
                        named(algorithm.fit(&dirty).unwrap_err());
                    }
                }
            }
        }
    }
}

#[test]
fn shapes_and_weights_are_checked() {
    let four = Data::new(&[0.0, 1.0, 10.0, 11.0], 1).unwrap();
    assert!(matches!(Data::new(&[0.0; 5], 2), Err(Error::Data(_))));
    assert!(matches!(Data::new::<f64>(&[], 0), Err(Error::Data(_))));
    for weights in [&[1.0; 3][..], &[0.0; 4], &[2.0, -1.0, 1.0, 1.0], &[1.0, f64::NAN, 1.0, 1.0]] {
        assert!(matches!(four.with_weights(weights), Err(Error::Weights(_))));
    }
    let empty = Data::new::<f64>(&[], 1).unwrap();
    assert!(matches!(KMeans::new(5).fit(&four), Err(Error::TooFewRows { n_rows: 4, .. })));
    assert!(matches!(KMeans::new(2).fit(&empty), Err(Error::TooFewRows { n_rows: 0, .. })));
    for method in catalog::methods().iter().filter(|method| method.capabilities.predict) {
        let model = method.configure(json!({"n_clusters": 1})).unwrap().fit(&four).unwrap().model;
        assert!(model.predict(&empty).unwrap().is_empty());
        assert!(model.transform(&empty, &Run::new()).unwrap().is_empty());
        let wide = model.predict(&Data::new(&[0.0; 2], 2).unwrap());
        assert!(matches!(wide, Err(Error::Width { expected: 1, found: 2 })));
    }
}

#[test]
fn a_bad_parameter_is_named() {
    let values = uniform(20, 0);
    let data = Data::new(&values, 1).unwrap();
    for (name, value) in [
        ("n_clusters", json!(0)),
        ("n_clusters", json!(-1)),
        ("n_init", json!(0)),
        ("max_iter", json!(0)),
        ("tol", json!(-1.0)),
        ("effort", json!("huge")),
        ("colour", json!(1)),
    ] {
        for method in catalog::methods() {
            // A mixture has scikit-learn's name for the count, and is built with max_iter=0.
            let name = match (method.name, name) {
                ("gmm", "n_clusters") => "n_components",
                ("gmm", "max_iter") => continue,
                _ => name,
            };
            let fit = method.configure(json!({name: value})).and_then(|method| method.fit(&data));
            assert!(
                matches!(fit, Err(Error::Parameter(text)) if text.contains(name)),
                "{name} of {}",
                method.name
            );
        }
    }
}

#[test]
fn differences_too_small_to_square_are_refused_even_if_rare() {
    for n_cols in [1, 2] {
        let mut values = vec![0.0; 5000 * n_cols];
        (values[7], values[11]) = (1e-200, 2e-200);
        let error = KMeans::new(2).fit(&data(&values, n_cols, &None)).unwrap_err();
        assert!(error.to_string().contains("1e-130"), "{error}");
    }
}

#[test]
fn tiny_values_beside_ordinary_ones_are_accepted() {
    for n_cols in [1, 2] {
        let mut values: Vec<f64> = uniform(300 * n_cols, 0).iter().map(|v| v * 1e-200).collect();
        values[299 * n_cols] = 1.0;
        let data = data(&values, n_cols, &None);
        assert_eq!(KMeans::new(2).fit(&data).unwrap().sizes, [299, 1]);
        let warnings = KMeans::new(3).fit(&data).unwrap().warnings;
        assert_eq!(warnings, [Warning::FewDistinctRows { distinct: 2, n_clusters: 3 }]);
    }
}

#[test]
fn a_parameter_that_is_nan_is_named() {
    let (data, nan) = (Data::new(&[0.0, 1.0, 10.0], 1).unwrap(), f64::NAN);
    let methods: [(&str, &dyn Algorithm); 4] = [
        ("tol", &KMeans { tol: Some(nan), ..KMeans::new(2) }),
        ("tol", &GlobalKMeans { tol: nan, ..GlobalKMeans::new(2) }),
        ("tol", &MiniBatchKMeans { tol: nan, ..MiniBatchKMeans::new(2) }),
        (
            "reassignment_ratio",
            &MiniBatchKMeans { reassignment_ratio: nan, ..MiniBatchKMeans::new(2) },
        ),
    ];
    for (name, method) in methods {
        assert!(matches!(method.fit(&data), Err(Error::Parameter(text)) if text.contains(name)));
    }
}

#[test]
fn a_batch_without_weight_cannot_be_fitted() {
    let (values, zeros, run) = (uniform(8000, 0), [0.0; 4000], Run::new());
    let data = Data::new(&values, 2).unwrap().with_batch_weights(&zeros).unwrap();
    let given =
        MiniBatchKMeans { initial_centers: Some(values[..4].to_vec()), ..MiniBatchKMeans::new(2) };
    let fits = [
        KMeans::new(2).fit(&data),
        GlobalKMeans::new(2).fit(&data),
        GlobalMiniBatchKMeans::new(2).fit(&data),
        given.fit(&data),
        MiniBatchKMeans::new(2).partial_fit(None, &data, &run),
        ChooseK::default().choose(&data, &run).map(|choice| choice.fit),
    ];
    assert!(fits.iter().all(|fit| matches!(fit, Err(Error::Weights(_)))), "{fits:?}");
}

#[test]
fn a_model_without_centres_cannot_be_moved() {
    let (distances, run) = ([0.0, 1.0, 9.0, 1.0, 0.0, 8.0, 9.0, 8.0, 0.0], Run::new());
    let data = Data::new(&distances, 3).unwrap();
    let params = json!({"n_clusters": 2, "metric": "precomputed"});
    let model =
        catalog::find("medoids").unwrap().configure(params).unwrap().fit(&data).unwrap().model;
    let moved = MiniBatchKMeans::new(2).partial_fit(Some(&model), &data, &run);
    assert!(matches!(moved, Err(Error::Parameter(_))));
    assert!(matches!(Step::new(model).accumulate(&data, &run), Err(Error::Parameter(_))));
}

#[test]
fn oversampling_for_no_clusters_is_refused() {
    let (data, run) = (Data::new(&[0.0, 1.0, 10.0], 1).unwrap(), Run::new());
    let mut seeding = Oversampling::new(0, 1, Metric::Euclidean);
    for _ in 0..2 {
        seeding.admit(&seeding.draw(&data, 0, &run).unwrap());
    }
    let stats = seeding.step().unwrap().accumulate(&data, &run).unwrap();
    assert!(matches!(seeding.reduce(&stats, &run), Err(Error::Parameter(_))));
}

#[test]
fn a_centre_too_short_to_scale_has_no_direction() {
    let error = Model::new(vec![1.0, 0.0, 0.0, 1e-200], 2, Metric::Cosine).unwrap_err();
    assert!(error.to_string().contains("centre 1"), "{error}");
}

#[test]
fn distances_beyond_the_memory_budget_are_refused() {
    let (values, run) = (vec![0_u8; 1 << 20], Run::new().with_memory(1 << 30));
    let model = Model::new(uniform(1 << 16, 0), 1, Metric::Euclidean).unwrap();
    let data = Data::new(&values, 1).unwrap();
    assert!(matches!(model.transform(&data, &run), Err(Error::Resources(_))));
    assert!(matches!(model.memberships(&data, &run), Err(Error::Resources(_))));
}

#[test]
fn the_search_for_k_uses_the_metric_in_the_parameters() {
    // Three directions, each at two very different lengths.
    let (mut values, noise) = (Vec::new(), uniform(300, 0));
    for (row, noise) in noise.iter().enumerate() {
        let (angle, length) = (2.0 * (row % 3) as f64 + 0.05 * noise, [1.0, 100.0][row % 2]);
        values.extend([length * angle.cos(), length * angle.sin()]);
    }
    let (data, params) = (Data::new(&values, 2).unwrap(), json!({"metric": "cosine"}));
    let medoids = catalog::find("medoids").unwrap();
    let choice = medoids.choose_k(params.as_object().unwrap(), None, &data, &Run::new()).unwrap();
    assert_eq!(choice.fit.sizes, [100; 3]);
}
