//! What every method of the catalogue must do.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use klump::catalog::{self, ClusterCount, Method};
use klump::{Algorithm, Data, Effort, Error, Fit, Metric, ModelFile, Result, Run};
use serde_json::{Value, json};

use crate::support::{data, uniform};

/// Distances that only limit a method, which works without them.
const LIMITS: [&str; 3] = ["cluster_selection_epsilon", "max_eps", "distance_threshold"];
const WIDTH: usize = 4;
const SIZES: [usize; 3] = [60, 50, 40];

/// Runs `check` on every method, so that one failure does not hide the others.
fn for_each_method(check: impl Fn(&Method)) {
    let fails = |method: &&Method| catch_unwind(AssertUnwindSafe(|| check(method))).is_err();
    let failed = Vec::from_iter(catalog::methods().iter().filter(fails).map(|method| method.name));
    assert!(failed.is_empty(), "these methods failed: {failed:?}");
}

fn takes_k(method: &Method) -> bool {
    method.capabilities.k != ClusterCount::Found
}

/// The number of clusters if the method takes one, and `distance` for each that sets a scale.
fn params(method: &Method, n_clusters: usize, distance: f64) -> Value {
    let schema = method.schema();
    let properties = schema["properties"].as_object().unwrap().iter();
    let distances = properties.filter(|(name, property)| {
        property["unit"] == "distance" && !LIMITS.contains(&name.as_str())
    });
    let distances = distances.map(|(name, _)| (name.clone(), json!(distance)));
    // At its usual resolution, modularity cuts even a compact group of fifty rows.
    let distances =
        distances.chain((method.name == "leiden").then(|| ("resolution".into(), json!(0.4))));
    // Without it, rows would be moved between the groups to make them equal.
    let distances =
        distances.chain((method.name == "balanced").then(|| ("size_min".into(), json!(0))));
    distances.chain(takes_k(method).then(|| ("n_clusters".into(), json!(n_clusters)))).collect()
}

fn with_k(method: &Method, n_clusters: usize) -> Box<dyn Algorithm> {
    // Among the rows of `cloud`, this leaves both clusters and noise.
    method.configure(params(method, n_clusters, if takes_k(method) { 0.5 } else { 1.3 })).unwrap()
}

/// Runs `check` on every method that takes a number of clusters.
fn for_each_with_k(check: impl Fn(&Method)) {
    for_each_method(|method| {
        if takes_k(method) {
            check(method)
        }
    });
}

fn fit(method: &Method, n_clusters: usize, values: &[f64]) -> Result<Fit> {
    with_k(method, n_clusters).fit(&Data::new(values, WIDTH)?)
}

/// Three groups that differ in place and in direction, and the group of each row.
fn groups() -> (Vec<f64>, Vec<u32>) {
    let truth: Vec<u32> = (0..).zip(SIZES).flat_map(|(group, size)| vec![group; size]).collect();
    let mut values = uniform(truth.len() * WIDTH, 0);
    values.chunks_mut(WIDTH).zip(&truth).for_each(|(row, &group)| row[group as usize] += 20.0);
    (values, truth)
}

/// Rows without groups, on which rounding decides labels, and enough to be shared among threads.
fn cloud(method: &Method) -> Vec<f64> {
    if method.capabilities.noise {
        // Density needs groups to leave both clusters and noise.
        let shift = |(at, value): (usize, &f64)| 3.0 * value.powi(3) + (at / WIDTH % 3 * 5) as f64;
        let strays = [-60.0, 90.0, 30.0, -40.0, 70.0, -80.0, -20.0, 50.0];
        return uniform(1200 * WIDTH, 1).iter().enumerate().map(shift).chain(strays).collect();
    }
    let has_pairs =
        method.capabilities.pairwise || ["medoids", "frsmeap", "meanshift"].contains(&method.name);
    uniform(if has_pairs { 300 } else { 12_000 } * WIDTH, 1).iter().map(|v| 3.0 * v).collect()
}

fn saved(method: &Method, algorithm: &dyn Algorithm, fit: &Fit) -> ModelFile {
    ModelFile::new(method.name, algorithm.params(), fit)
}

#[test]
fn threads_change_no_bit_and_predict_repeats_the_labels() {
    for_each_method(|method| {
        let (values, algorithm) = (cloud(method), with_k(method, 7));
        let rows = data(&values, WIDTH, &None);
        let run = |threads| Run::new().with_seed(5).with_threads(threads);
        let [one, three] = [1, 3].map(|n| algorithm.fit_with(&rows, &run(n)).unwrap());
        let bytes = |fit| saved(method, &*algorithm, fit).to_bytes().unwrap();
        assert!(one.labels == three.labels && bytes(&one) == bytes(&three));

        let count = |cluster| one.labels.iter().filter(|&&label| label == cluster).count();
        assert_eq!(one.sizes, Vec::from_iter((0..one.model.n_clusters() as u32).map(count)));
        assert_eq!(one.model.has_centers(), method.capabilities.centers);
        assert_eq!(one.n_noise() > 0, method.capabilities.noise);
        assert!(
            one.sizes.len() > 1
                && one.row_values.values().all(|values| values.len() == one.labels.len())
        );
        let predicted = one.model.predict(&rows).ok();
        assert!(predicted == method.capabilities.predict.then_some(one.labels));
    });
}

#[test]
fn saving_and_loading_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, values, unseen) = (folder.path().join("m"), uniform(200, 0), uniform(200, 1));
    for_each_method(|method| {
        let algorithm = with_k(method, 3);
        let fit = algorithm.fit(&data(&values, 2, &None)).unwrap();
        fit.save(&path).unwrap();
        assert_eq!(
            std::fs::read(&path).unwrap(),
            saved(method, &*algorithm, &fit).to_bytes().unwrap()
        );
        let columns = Some(vec!["größe".into(), "a\"b".into()]);
        let saved = ModelFile { columns, ..saved(method, &*algorithm, &fit) };
        saved.save(&path).unwrap();
        let loaded = ModelFile::load(&path).unwrap();
        assert_eq!(loaded.model.centers(), saved.model.centers());
        assert_eq!(loaded.model.metric(), method.metric);
        assert_eq!((&loaded.columns, &loaded.training), (&saved.columns, &saved.training));
        assert_eq!(method.configure(loaded.params.clone()).unwrap().params(), saved.params);
        assert_eq!(loaded.to_bytes().unwrap(), std::fs::read(&path).unwrap());
        let [before, after] = [saved, loaded].map(|file| {
            let found = file.model.assign(&data(&unseen, 2, &None), &Run::new());
            found.ok().map(|found| (found.labels, found.squared_distances))
        });
        assert_eq!(after.is_some(), method.capabilities.predict);
        assert_eq!(after, before);
    });
}

#[test]
fn units_and_origin_change_no_partition() {
    let (values, truth) = groups();
    for_each_method(|method| {
        // Directions depend on the origin.
        let shift = if method.metric == Metric::Cosine { 0.0 } else { 1.7e12 };
        for (factor, shift) in [(1.0, 0.0), (1.0, shift), (1e-100, 0.0), (1e100, 0.0)] {
            let moved = Vec::from_iter(values.iter().map(|value| value * factor + shift));
            let params = params(method, 3, 2.0 * factor);
            let fit = method.configure(params).unwrap().fit(&data(&moved, WIDTH, &None)).unwrap();
            assert!(fit.labels == truth, "times {factor:e}, plus {shift:e}");
        }
    });
}

#[test]
fn one_cluster_takes_every_row_even_if_there_is_only_one() {
    let (values, _) = groups();
    for_each_with_k(|method| {
        for n_rows in [1, values.len() / WIDTH] {
            let fit = fit(method, 1, &values[..n_rows * WIDTH]).unwrap();
            assert_eq!((&fit.sizes, &fit.labels), (&vec![n_rows], &vec![0; n_rows]));
            assert!(
                fit.objective().is_none_or(f64::is_finite)
                    && fit.model.centers().iter().all(|v| v.is_finite())
            );
        }
    });
}

#[test]
fn too_few_rows_are_refused_with_both_numbers() {
    let (values, _) = groups();
    for_each_with_k(|method| {
        // FRSDE's count is only a cap.
        let needed = if method.name == "frsde" { 1 } else { 3 };
        for given in 0..needed {
            let error = fit(method, 3, &values[..given * WIDTH]).unwrap_err();
            assert!(
                matches!(error, Error::TooFewRows { n_rows, n_clusters } if (n_rows, n_clusters) == (given, needed)),
                "{error}"
            );
        }
    });
}

#[test]
fn equal_rows_share_a_cluster_and_the_lack_of_others_is_told() {
    let (values, _) = groups();
    let (first, last) = (&values[..WIDTH], &values[values.len() - WIDTH..]);
    for_each_with_k(|method| {
        for n_others in [0, 10] {
            let fit = fit(method, 3, &[first.repeat(30), last.repeat(n_others)].concat()).unwrap();
            assert_eq!(fit.labels, [vec![0; 30], vec![1; n_others]].concat());
            let is_told = fit.warnings.iter().any(|told| told.to_string().starts_with("only "));
            assert_eq!(is_told, method.name != "frsde");
        }
    });
}

#[test]
fn a_cancelled_or_overdue_run_gives_no_fit() {
    let (values, _) = groups();
    let cancelled = Run::new().with_cancel(Arc::new(AtomicBool::new(true)));
    let overdue = Run::new().with_deadline(Instant::now() - Duration::from_secs(1));
    for_each_method(|method| {
        let fit = |run| with_k(method, 3).fit_with(&data(&values, WIDTH, &None), run);
        assert!(matches!(fit(&cancelled), Err(Error::Cancelled)));
        assert!(matches!(fit(&overdue), Err(Error::OutOfTime)));
    });
}

#[test]
fn a_fit_stops_in_whichever_stage_it_is_cancelled() {
    let stages_tried = Cell::new(0);
    for_each_method(|method| {
        let (values, algorithm) = (cloud(method), with_k(method, 7));
        // The result, and the stages that were reported from the moment of cancelling in `at`.
        let fit = |at: Option<&'static str>| {
            let (flag, stages) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(vec![])));
            let seen = stages.clone();
            let run = Run::new().with_threads(1).with_cancel(flag.clone());
            let run = run.with_observer(move |progress| {
                flag.fetch_or(Some(progress.stage) == at, Relaxed);
                let counts = at.is_none() || flag.load(Relaxed);
                seen.lock().unwrap().extend(counts.then_some(progress.stage));
            });
            let result = algorithm.fit_with(&data(&values, WIDTH, &None), &run);
            let stages = stages.lock().unwrap().clone();
            (result, stages)
        };
        for stage in BTreeSet::from_iter(fit(None).1) {
            let (result, later) = fit(Some(stage));
            assert!(matches!(result, Err(Error::Cancelled)), "{stage} ran to the end");
            assert!(later.len() <= 2, "it went on through {later:?}");
            stages_tried.update(|count| count + 1);
        }
    });
    // The streams report no stages, and others several.
    assert!(stages_tried.get() >= 20);
}

#[test]
fn a_model_takes_no_rows_but_not_another_width() {
    let four = Data::new(&[0.0, 1.0, 10.0, 11.0], 1).unwrap();
    let empty = Data::new::<f64>(&[], 1).unwrap();
    for method in catalog::methods().iter().filter(|method| method.capabilities.predict) {
        let model = with_k(method, 1).fit(&four).unwrap().model;
        assert!(model.predict(&empty).unwrap().is_empty());
        assert_eq!(model.transform(&empty, &Run::new()).ok(), model.has_centers().then(Vec::new));
        let wide = model.predict(&Data::new(&[0.0; 2], 2).unwrap());
        assert!(matches!(wide, Err(Error::Width { expected: 1, found: 2 })));
    }
}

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
                let usual = (samples || n_rows < 100).then(|| params(method, 2, 0.5));
                for params in usual.into_iter().chain(fast) {
                    let mut algorithm = method.configure(params).unwrap();
                    let model = algorithm.fit(&data(&clean, n_cols, &None)).unwrap().model;
                    let dirty = data(&values, n_cols, &None);
                    if method.capabilities.predict {
                        named(model.predict(&dirty).unwrap_err());
                    }
                    if method.capabilities.predict && model.has_centers() {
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
