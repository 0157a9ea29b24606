//! The soft engine and TW-k-means: worked examples, limits, and a slow reference.

mod reference;

use std::sync::{Arc, Mutex};

use klump::{
    Algorithm, CoFKM, CoMEC, Data, Fit, FuzzyCMeans, KMeans, MEC, ModelFile, Run, TWKMeans, WCoMEC,
    catalog,
};
use reference::{Problem, Reference, configured, normalized};
use serde_json::json;

use crate::support::{awkward, data, some_weights};

const TWO_VIEWS: [f64; 8] = [0.0, 0.0, 1.0, 3.0, 4.0, 1.0, 5.0, 4.0];
const TWO_CENTERS: [f64; 4] = [0.5, 1.5, 4.5, 2.5];

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[track_caller]
fn assert_digits(found: &[f64], expected: &[f64]) {
    assert_near(found, expected, 5e-7);
}

fn reals<'a>(fit: &'a Fit, name: &str) -> &'a [f64] {
    fit.model.details().reals(name).unwrap()
}

/// The fit, with the objective of each report.
fn watched(method: &dyn Algorithm, data: &Data) -> (Fit, Vec<f64>) {
    let objectives = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&objectives);
    let run = Run::new().with_observer(move |report| seen.lock().unwrap().extend(report.objective));
    let fit = method.fit_with(data, &run).unwrap();
    (fit, objectives.lock().unwrap().clone())
}

#[test]
fn the_engine_follows_the_written_updates_on_every_instruction_set() {
    for seed in 0..18 {
        let (problem, rho) = (Problem::new(seed), [0.0, 0.6, 1.0][seed as usize / 6]);
        let (m, priors) = ([2.0, 1.25, 1.7, 3.0, 1.5][seed as usize % 5], [0.5, 0.2, 0.3]);
        let reference = Reference { gamma: (seed % 2 == 0).then_some(0.4), m, rho };
        let (method, mut params) = match reference.gamma {
            Some(gamma) => ("comec", json!({"gamma": gamma})),
            None => ("cofkm", json!({"m": m})),
        };
        (params["collaboration"], params["view_priors"]) = (json!(rho), json!(priors));
        let start = (problem.start(), Vec::new());
        let (centers, dispersions) =
            (0..5).fold(start, |(z, _), _| reference.step(&problem, &z, &priors));
        let geometric_mean = |row: &[f64]| {
            let [_, u] = reference.row(row, &centers, &problem.views, &priors);
            normalized((0..problem.k).map(|c| u.iter().map(|u| u[c].cbrt()).product()).collect())
        };
        let consensus: Vec<f64> =
            problem.values.chunks(problem.n_cols).flat_map(geometric_mean).collect();
        for isa in Run::instruction_sets() {
            let run = Run::new().with_instruction_set(isa);
            let fit = problem.fit(method, problem.unscaled(params.clone()), &run);
            assert_near(fit.model.centers(), &centers, 1e-11);
            assert_near(reals(&fit, "view_dispersions"), &dispersions, 1e-9);
            assert_near(&fit.model.memberships(&problem.data(), &run).unwrap(), &consensus, 1e-11);
            for (row, &label) in consensus.chunks(problem.k).zip(&fit.labels) {
                assert!(row.iter().all(|&other| other <= row[label as usize] + 1e-11));
            }
        }
    }
}

#[test]
fn maximum_entropy_on_two_points_finds_the_fixed_point_of_tanh() {
    let data = Data::new(&[-1.0, 1.0], 1).unwrap();
    let at = |gamma| {
        let start = MEC { initial_centers: Some(vec![-0.5, 0.5]), ..MEC::new(2) };
        MEC { gamma: Some(gamma), tol: 0.0, ..start }.fit(&data).unwrap()
    };
    let fit = at(1.0);
    assert_digits(fit.model.centers(), &[-0.957504, 0.957504]);
    assert_digits(&fit.model.memberships(&data, &Run::new()).unwrap()[..1], &[0.978752]);
    assert_digits(reals(&fit, "objective"), &[-0.039342]);
    assert_digits(at(2.5).model.centers(), &[0.0, 0.0]);
    assert!(at(2.5).warnings[0].to_string().contains("merged"));
}

#[test]
fn one_iteration_of_each_family_gives_the_worked_figures() {
    let data = Data::new(&TWO_VIEWS, 2).unwrap();
    let (views, initial_centers) = (Some(vec![vec![0], vec![1]]), Some(TWO_CENTERS.to_vec()));
    // The views' squares about their means are 17 and 10, so this makes beta 4.
    let wcomec = WCoMEC {
        views: views.clone(),
        scale_views: false,
        gamma: Some(4.0),
        eta: 4.0 / 13.5,
        collaboration: 0.5,
        max_iter: 1,
        initial_centers: initial_centers.clone(),
        ..WCoMEC::new(2)
    };
    let (fit, objectives) = watched(&wcomec, &data);
    assert_digits(&objectives, &[1.875906]);
    assert_digits(fit.model.centers(), &[0.881003, 1.355625, 4.118997, 2.644375]);
    assert_digits(reals(&fit, "view_dispersions"), &[6.515394, 8.339122]);
    assert_digits(reals(&fit, "view_weights"), &[0.612049, 0.387951]);
    assert_digits(reals(&fit, "objective"), &[1.440842]);

    let cofkm = CoFKM { views, scale_views: false, m: Some(2.0), initial_centers, ..CoFKM::new(2) };
    let (fit, objectives) = watched(&CoFKM { collaboration: 0.5, max_iter: 1, ..cofkm }, &data);
    assert_digits(&objectives, &[4.032803]);
    assert_digits(fit.model.centers(), &[0.557047, 1.246028, 4.442953, 2.753972]);
    assert_digits(reals(&fit, "view_dispersions"), &[1.940216, 5.932711]);
    assert_digits(reals(&fit, "view_weights"), &[0.5, 0.5]);
    assert_digits(reals(&fit, "objective"), &[3.936464]);
}

/// The engine never shows a view's own memberships. The reference, which it follows, does.
#[test]
fn the_reference_gives_the_worked_memberships() {
    for (gamma, expected) in [(Some(4.0), [0.893309, 0.592667]), (None, [0.925, 0.65])] {
        let reference = Reference { gamma, m: 2.0, rho: 0.5 };
        let [_, u] = reference.row(&TWO_VIEWS[2..4], &TWO_CENTERS, &[vec![0], vec![1]], &[0.5; 2]);
        assert_digits(&[u[0][0], u[1][0]], &expected);
    }
}

#[test]
fn one_iteration_of_tw_k_means_gives_the_worked_figures() {
    let values = [0.0, 0.0, 0.0, 1.0, 3.0, 2.0, 4.0, 1.0, 2.0, 5.0, 4.0, 4.0];
    // The views' squares about their means are 27 and 8, so these make alpha 2 and beta 4.
    let method = TWKMeans {
        views: Some(vec![vec![0, 1], vec![2]]),
        scale_views: false,
        eta: 4.0 / 17.5,
        feature_eta: 4.0 / 17.5,
        max_iter: 1,
        initial_centers: Some(vec![0.5, 1.5, 1.0, 4.5, 2.5, 3.0]),
        ..TWKMeans::new(2)
    };
    let fit = method.fit(&Data::new(&values, 3).unwrap()).unwrap();
    assert_eq!(fit.labels, [0, 0, 1, 1]);
    assert_digits(reals(&fit, "feature_weights"), &[0.880797, 0.119203, 1.0]);
    assert_digits(reals(&fit, "view_weights"), &[0.625180, 0.374820]);
    assert_digits(reals(&fit, "objective"), &[2.116682]);
}

#[test]
fn the_methods_meet_at_their_limits() {
    let run = Run::new();
    for problem in (0..12).map(Problem::new) {
        let fit = |method, params| problem.fit(method, params, &run);
        let in_views = |method, params| fit(method, problem.unscaled(params));
        let agree = |a: Fit, b: Fit| assert_near(a.model.centers(), b.model.centers(), 1e-9);
        // Three equal priors make the concatenation's squared distances a third of the plain ones.
        let together = in_views("comec", json!({"gamma": 0.3, "collaboration": 1.0}));
        agree(together, fit("mec", json!({"gamma": 0.9})));
        agree(
            in_views("cofkm", json!({"m": 1.6, "collaboration": 1.0})),
            fit("fuzzy", json!({"m": 1.6})),
        );
        let held = in_views("wcomec", json!({"gamma": 0.3, "eta": 1e14}));
        agree(held, in_views("comec", json!({"gamma": 0.3})));

        let priors = [0.5, 0.2, 0.3];
        let apart =
            in_views("comec", json!({"gamma": 0.3, "collaboration": 0.0, "view_priors": priors}));
        for (view, prior) in priors.iter().enumerate() {
            let part = |cells: &[f64]| cells[view..].iter().step_by(3).copied().collect::<Vec<_>>();
            let (values, weights) = (part(&problem.values), problem.weights.clone());
            let alone =
                Problem { values, weights, n_cols: problem.n_cols / 3, views: vec![], ..problem };
            let alone = alone.fit("mec", json!({"gamma": 0.3 / (3.0 * prior)}), &run);
            assert_near(&part(apart.model.centers()), alone.model.centers(), 1e-9);
        }
    }
}

#[test]
fn a_cold_maximum_entropy_fit_is_lloyds() {
    for problem in (2..30).step_by(3).map(Problem::new) {
        let cold = problem.fit("mec", json!({"gamma": 1e-12, "max_iter": 300}), &Run::new());
        let start = KMeans { initial_centers: Some(problem.start()), ..KMeans::new(problem.k) };
        let lloyd = KMeans { tol: Some(0.0), ..start }.fit(&problem.data()).unwrap();
        assert_eq!(cold.labels, lloyd.labels);
        assert_near(cold.model.centers(), lloyd.model.centers(), 1e-12);
    }
}

#[test]
fn no_objective_rises() {
    let methods = [
        ("fuzzy", json!({"m": 1.4, "tol": 0.0})),
        ("mec", json!({"gamma": 0.5, "tol": 0.0})),
        ("cofkm", json!({"m": 1.3, "collaboration": 0.5, "tol": 0.0})),
        ("comec", json!({"gamma": 0.1, "tol": 0.0})),
        ("wcomec", json!({"gamma": 0.1, "eta": 0.1, "collaboration": 0.4, "tol": 0.0})),
        ("twkmeans", json!({"eta": 0.1, "feature_eta": 0.1})),
        ("lssmtc", json!({"n_dimensions": 1})),
        ("drcc", json!({})),
        ("gmm", json!({"covariance_type": "tied", "reg_covar": 0.0, "tol": 0.0})),
    ];
    for (seed, problem) in (0..100).map(Problem::new).enumerate() {
        for (name, mut params) in methods.clone() {
            let can = catalog::find(name).unwrap().capabilities;
            (params["n_clusters"], params["max_iter"]) = (json!(problem.k), json!(6));
            if can.views {
                params["views"] = json!(problem.views);
            }
            let data = if can.weights {
                problem.data()
            } else {
                data(&problem.values, problem.n_cols, &None)
            };
            let (fit, objectives) = watched(&*configured(name, params), &data);
            assert!(objectives.len() >= 2, "{name}");
            // DRCC scales its factors between iterations, and a singular mixture is widened.
            let stride = if name == "drcc" { 2 } else { 1 };
            let is_singular = name == "gmm" && fit.warnings.len() > 1;
            for pair in objectives.windows(2).step_by(stride).filter(|_| !is_singular) {
                assert!(
                    pair[1] <= pair[0] + 1e-9 * pair[0].abs().max(1.0),
                    "{name}, seed {seed}: {pair:?}"
                );
            }
        }
    }
}

#[test]
fn view_weights_stay_within_their_bound_and_units_change_no_label() {
    for problem in (0..20).map(Problem::new) {
        let method = WCoMEC { views: Some(problem.views.clone()), ..WCoMEC::new(problem.k) };
        let fit = method.fit(&problem.data()).unwrap();
        let weights = reals(&fit, "view_weights");
        assert_near(&[weights.iter().sum()], &[1.0], 1e-12);
        assert!(weights.iter().all(|a| weights.iter().all(|b| a / b <= 2_f64.exp())));

        let unit = |at: usize| 2_f64.powi((at % problem.n_cols) as i32 * 20 - 100);
        let moved: Vec<f64> =
            problem.values.iter().enumerate().map(|(at, x)| (x + 64.0) * unit(at)).collect();
        let other = method.fit(&data(&moved, problem.n_cols, &problem.weights)).unwrap();
        assert_eq!(other.labels, fit.labels);
    }
}

#[test]
fn awkward_data_gives_sound_memberships_on_any_number_of_threads() {
    for seed in 0..60 {
        let (n_rows, n_cols) = (700 + seed as usize * 7, 2 + seed as usize % 7);
        let (values, weights) = (awkward(n_rows, n_cols, seed), some_weights(n_rows, seed / 10));
        let data = data(&values, n_cols, &weights);
        let kind = ["full", "tied", "diag", "spherical"][seed as usize / 3 % 4];
        let views = json!([[0], (1..n_cols).collect::<Vec<_>>()]);
        let methods = [
            (["fuzzy", "mec"][seed as usize / 10 % 2], json!({})),
            (["wcomec", "cofkm"][seed as usize / 10 % 2], json!({"views": views})),
            ("gmm", json!({"covariance_type": kind})),
        ];
        for (name, mut params) in methods {
            (params["n_clusters"], params["max_iter"]) = (json!(4), json!(8));
            let method = configured(name, params);
            let on = |threads| {
                let fit = method.fit_with(&data, &Run::new().with_threads(threads));
                fit.unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}"))
            };
            let (fit, bytes) =
                (on(1), |fit: &Fit| ModelFile::new(name, method.params(), fit).to_bytes().unwrap());
            assert!(bytes(&fit) == bytes(&on(3)), "{name}, seed {seed}");
            let model = ModelFile::from_bytes(&bytes(&fit)).unwrap().model;
            assert!(model.predict(&data).unwrap() == fit.labels, "{name}, seed {seed}");
            let memberships = model.memberships(&data, &Run::new()).unwrap();
            for (row, &label) in memberships.chunks(4).zip(&fit.labels) {
                assert!(
                    (row.iter().sum::<f64>() - 1.0).abs() < 1e-12,
                    "{name}, seed {seed}: {row:?}"
                );
                assert!(row.iter().all(|&u| (0.0..=row[label as usize] + 1e-9).contains(&u)));
            }
        }
    }
}

#[test]
fn a_weight_counts_as_that_many_copies() {
    let problem = Problem::new(3);
    let counts = problem.weights.clone().unwrap();
    let rows = problem.values.chunks(problem.n_cols).zip(counts);
    let copies: Vec<f64> = rows.flat_map(|(row, count)| row.repeat(count as usize)).collect();
    let (views, initial_centers) = (Some(problem.views.clone()), Some(problem.start()));
    let k = problem.k;
    let methods: [&dyn Algorithm; 4] = [
        &FuzzyCMeans { initial_centers: initial_centers.clone(), ..FuzzyCMeans::new(k) },
        &CoMEC { views: views.clone(), initial_centers: initial_centers.clone(), ..CoMEC::new(k) },
        &WCoMEC {
            views: views.clone(),
            initial_centers: initial_centers.clone(),
            ..WCoMEC::new(k)
        },
        &TWKMeans { views, initial_centers, ..TWKMeans::new(k) },
    ];
    for method in methods {
        let copied = method.fit(&Data::new(&copies, problem.n_cols).unwrap()).unwrap();
        assert_near(
            method.fit(&problem.data()).unwrap().model.centers(),
            copied.model.centers(),
            1e-9,
        );
    }
}
