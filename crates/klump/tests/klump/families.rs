//! The typed results of each family, and arrays.

use klump::{Data, Fit, ModelFile, SoftSettings, catalog};
use serde_json::{Value, json};

const ROWS: [f64; 6] = [0.0, 1.0, 2.0, 10.0, 11.0, 12.0];

fn fit(method: &str, params: Value) -> Fit {
    let method = catalog::find(method).unwrap().configure(params).unwrap();
    method.fit(&Data::new(&ROWS, 1).unwrap()).unwrap()
}

#[test]
fn each_family_has_its_result_and_k_means_has_none() {
    let two = |method| fit(method, json!({"n_clusters": 2})).model;
    let model = two("medoids");
    assert_eq!(model.medoids().map(|found| (found.rows, found.cost)), Some((&[1, 4][..], 4.0)));
    assert_eq!(two("affinity").propagation().unwrap().rows, [1, 4]);
    assert!((two("frsde").reduced_set().unwrap().weights.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    assert_eq!(two("fuzzy").soft_settings(), Some(SoftSettings::Fuzzifier(2.0)));
    assert!(matches!(two("mec").soft_settings(), Some(SoftSettings::Temperature(_))));
    assert_eq!(two("wcomec").view_weights().unwrap().weights, [1.0]);
    assert_eq!(two("twkmeans").feature_weights().unwrap(), [1.0]);
    assert_eq!(two("global").path_inertia().unwrap(), [154.0, 4.0]);
    assert_eq!(
        fit("dbscan", json!({"eps": 1.0, "min_samples": 3})).model.core_rows().unwrap(),
        [1, 4]
    );

    let plain = two("kmeans");
    assert!(
        plain.medoids().is_none() && plain.propagation().is_none() && plain.reduced_set().is_none()
    );
    assert!(
        plain.soft_settings().is_none()
            && plain.view_weights().is_none()
            && plain.core_rows().is_none()
    );
}

#[test]
fn numbers_in_a_header_come_back_to_the_last_bit() {
    let numbers = json!(crate::support::awkward(500, 1, 4));
    let file = ModelFile::new("kmeans", numbers.clone(), &fit("kmeans", json!({"n_clusters": 2})));
    assert_eq!(ModelFile::from_bytes(&file.to_bytes().unwrap()).unwrap().params, numbers);
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_have_a_column_for_each_cluster() {
    let (model, run) = (fit("fuzzy", json!({"n_clusters": 2})).model, klump::Run::new());
    let rows = ndarray::array![[1.0_f32], [11.0], [6.0]];
    let rows = Data::from_array(rows.view()).unwrap();
    let memberships = model.memberships_array(&rows, &run).unwrap();
    assert!(memberships.dim() == (3, 2) && memberships[[1, 1]] > 0.99);
    assert!((model.transform_array(&rows, &run).unwrap()[[0, 1]] - 10.0).abs() < 0.01);
}
