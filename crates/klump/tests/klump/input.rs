//! Bad input gets an error that names the cause.

use klump::select::ChooseK;
use klump::step::Step;
use klump::{
    Algorithm, Data, Error, GlobalKMeans, GlobalMiniBatchKMeans, KMeans, MiniBatchKMeans, Run,
    Warning, catalog,
};
use serde_json::json;

use crate::support::{data, uniform};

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
