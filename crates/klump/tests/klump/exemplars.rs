//! The exemplar and medoid methods, against brute force and on awkward input.

use klump::{
    AffinityPropagation, Algorithm, Data, Dissimilarity, Error, Fit, KCenter, KMedians, KMedoids,
    MEAP, ModelFile, Preference, Run, Stop, catalog,
};
use serde_json::{Value, json};

use crate::support::{awkward, data, some_weights, uniform};

const FOUR_TRIPLES: [f64; 12] = [0., 1., 3., 10., 11., 13., 20., 21., 23., 60., 61., 63.];

fn number(fit: &Fit, name: &str) -> f64 {
    fit.model.details().reals(name).unwrap()[0]
}

fn variants() -> Vec<(&'static str, Value)> {
    let brief = json!({"max_iter": 60, "convergence_iter": 10});
    vec![
        ("affinity", brief.clone()),
        ("meap", brief),
        ("frsde", json!({})),
        ("frsmeap", json!({"max_reduced": 24})),
        ("frsmeap", json!({"preset": "paper", "max_reduced": 12, "n_neighbors": 3})),
        ("medoids", json!({"sample_size": 30})),
        ("medoids", json!({"metric": "manhattan", "algorithm": "alternate", "init": "random"})),
        ("medoids", json!({"metric": "sqeuclidean", "n_init": 2})),
        ("medians", json!({})),
        ("kcenter", json!({})),
    ]
}

#[test]
fn awkward_rows_give_coherent_fits_that_survive_saving() {
    for seed in 0..40 {
        let (n_rows, n_cols) = (20 + 2 * seed as usize, 1 + seed as usize % 7 * 3);
        let (values, weights) = (awkward(n_rows, n_cols, seed), some_weights(n_rows, seed / 2));
        let data = data(&values, n_cols, &weights);
        for (name, mut params) in variants() {
            let method = catalog::find(name).unwrap();
            if seed % 3 > 0 || method.capabilities.k == catalog::ClusterCount::Given {
                params["n_clusters"] = json!(1 + seed % 6);
            }
            let what = format!("{name} {params}, seed {seed}");
            let fit = method.configure(params).unwrap().fit(&data).expect(&what);
            let bytes = ModelFile::new(name, Value::Null, &fit).to_bytes().unwrap();
            let model = ModelFile::from_bytes(&bytes).expect(&what).model;
            assert_eq!(model.predict(&data).unwrap(), fit.labels, "{what}");
            let inertia = model.inertia(&data, &Run::new()).unwrap();
            assert!((inertia - fit.inertia).abs() <= 1e-9 * inertia, "{what}");
            for (rows, center) in model.exemplars().iter().zip(model.centers().chunks(n_cols)) {
                assert_eq!(rows.is_empty(), name == "medians", "{what}");
                rows.first().inspect(|&&row| assert_eq!(center, &values[row * n_cols..][..n_cols]));
                let has_weight = |&row: &usize| weights.as_ref().is_none_or(|all| all[row] > 0.0);
                assert!(rows.iter().all(has_weight), "{what}");
            }
        }
    }
}

#[test]
fn threads_and_instruction_sets_change_no_label() {
    let values = uniform(300 * 40, 1);
    let data = Data::new(&values, 40).unwrap();
    for (name, mut params) in variants() {
        params["n_clusters"] = json!(5);
        let algorithm = catalog::find(name).unwrap().configure(params).unwrap();
        let fits = Run::instruction_sets().into_iter().zip(1..).map(|(isa, threads)| {
            let run = Run::new().with_instruction_set(isa).with_threads(threads);
            algorithm.fit_with(&data, &run).unwrap().labels
        });
        assert!(fits.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1]), "{name}");
    }
}

#[test]
fn four_triples_give_the_optimal_exemplars_and_super_exemplars() {
    let data = Data::new(&FOUR_TRIPLES, 1).unwrap();
    let preference = Some(Preference::All(-20.0));
    let plain = AffinityPropagation { preference, damping: 0.9, ..Default::default() };
    assert_eq!(plain.fit(&data).unwrap().model.centers(), [1.0, 11.0, 21.0, 61.0]);

    let meap = |linkage, super_preference, safeguard| {
        let (preference, linkage) = (Some(-20.0), Some(linkage));
        let super_preference = Some(super_preference);
        MEAP { preference, linkage, super_preference, safeguard, ..MEAP::default() }
            .fit(&data)
            .unwrap()
    };
    for (fit, objective) in
        [(meap(1e-3, -0.5, false), -101.2), (meap(1.0 / 12.0, -30.0, true), -176.6667)]
    {
        assert_eq!(fit.model.exemplars(), [vec![4, 1, 7], vec![10]]);
        assert!((number(&fit, "net_similarity") - objective).abs() < 1e-4);
        assert_eq!(fit.stop, Stop::Converged);
    }
    assert_eq!(meap(1.0 / 12.0, -30.0, false).stop, Stop::MaxIter);
}

/// The least cost of `rows` under these of them, each of which pays `price` instead.
fn cost_under(rows: &[f64], chosen: &[f64], price: f64) -> f64 {
    let nearest = |x: &f64| chosen.iter().map(|c| (x - c).powi(2)).fold(f64::MAX, f64::min);
    rows.iter().map(nearest).sum::<f64>() + price * chosen.len() as f64
}

fn subsets(rows: &[f64]) -> impl Iterator<Item = Vec<f64>> {
    let chosen = move |bits: u32| (0..rows.len()).filter(move |at| bits >> at & 1 == 1);
    (1..1 << rows.len()).map(move |bits| chosen(bits).map(|at| rows[at]).collect())
}

#[test]
fn meap_reports_its_true_objective_and_comes_near_the_optimum() {
    let (mut gaps, price, linkage) = (0.0, 0.3, 1.0 / 7.0);
    for seed in 0..30 {
        let rows = uniform(7, seed);
        let cost = |lower: &[f64], upper: &[f64]| {
            cost_under(&rows, lower, price) + linkage * cost_under(lower, upper, price)
        };
        let best_upper =
            |lower: Vec<f64>| subsets(&lower).map(|upper| cost(&lower, &upper)).reduce(f64::min);
        let optimum = subsets(&rows).filter_map(best_upper).fold(f64::MAX, f64::min);
        let (preference, super_preference) = (Some(-price), Some(-price * linkage));
        let meap = MEAP { preference, super_preference, ..MEAP::default() };
        let fit = meap.fit(&Data::new(&rows, 1).unwrap()).unwrap();
        let found = cost(fit.model.details().reals("prototypes").unwrap(), fit.model.centers());
        assert!((found + number(&fit, "net_similarity")).abs() < 1e-9 && found >= optimum - 1e-9);
        gaps += (found / optimum - 1.0) / 30.0;
    }
    assert!(gaps < 0.01, "{gaps}");
}

fn distance(metric: Dissimilarity, a: &[f64], b: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let gaps: Vec<f64> = a.iter().zip(b).map(|(a, b)| (a - b).abs()).collect();
    match metric {
        Dissimilarity::Euclidean => dot(&gaps, &gaps).sqrt(),
        Dissimilarity::Manhattan => gaps.iter().sum(),
        Dissimilarity::Cosine => 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        _ => dot(&gaps, &gaps),
    }
}

#[test]
fn no_swap_improves_the_medoids() {
    use Dissimilarity::{Cosine, Euclidean, Manhattan, Precomputed, SqEuclidean};
    for seed in 0..15 {
        let metric = [Euclidean, SqEuclidean, Manhattan, Cosine, Precomputed][seed as usize % 5];
        let (n, n_cols, k) =
            (40 + 13 * seed as usize, [3, 50][seed as usize % 2], 1 + seed as usize % 4);
        let (values, weights) =
            (uniform(n * n_cols, seed), some_weights(n, seed % 2 + seed / 8 * 3));
        let rows: Vec<&[f64]> = values.chunks(n_cols).collect();
        // The precomputed matrix is not symmetric.
        let skew = |to: usize| if metric == Precomputed { 1.0 + (to % 3) as f64 } else { 1.0 };
        let cell = |at: usize| distance(metric, rows[at / n], rows[at % n]) * skew(at % n);
        let matrix: Vec<f64> = (0..n * n).map(cell).collect();
        let data = if metric == Precomputed {
            data(&matrix, n, &weights)
        } else {
            data(&values, n_cols, &weights)
        };
        let fit = KMedoids { metric, ..KMedoids::new(k) }.fit(&data).unwrap();

        let weight = |row: usize| weights.as_ref().map_or(1.0, |all| all[row]);
        let cost = |medoids: &[usize]| -> f64 {
            let nearest =
                |row: usize| medoids.iter().map(|m| matrix[row * n + m]).fold(f64::MAX, f64::min);
            (0..n).map(|row| weight(row) * nearest(row)).sum()
        };
        let medoids = fit.model.exemplars().concat();
        assert!((number(&fit, "cost") / cost(&medoids) - 1.0).abs() < 1e-9, "seed {seed}");
        for (at, row) in (0..k).flat_map(|at| (0..n).map(move |row| (at, row))) {
            let mut swapped = medoids.clone();
            swapped[at] = row;
            assert!(
                weight(row) == 0.0 || cost(&swapped) > cost(&medoids) * (1.0 - 1e-6),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn each_median_is_the_best_value_for_its_cluster() {
    for seed in 0..6 {
        let (values, weights) = (uniform(90 * 11, seed), some_weights(90, seed));
        let medians = KMedians { tol: 0.0, ..KMedians::new(4) };
        let fit = medians.fit(&data(&values, 11, &weights)).unwrap();
        for (at, &median) in fit.model.centers().iter().enumerate() {
            let members = || (0..90).filter(|&row| fit.labels[row] as usize == at / 11);
            let cell = |row: usize| values[row * 11 + at % 11];
            let weight = |row: usize| weights.as_ref().map_or(1.0, |all| all[row]);
            let cost = |center: f64| {
                members().map(|row| weight(row) * (cell(row) - center).abs()).sum::<f64>()
            };
            assert!(
                members().all(|row| cost(median) <= cost(cell(row)) * (1.0 + 1e-12)),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn k_center_is_farthest_first_from_one_of_its_centres() {
    let values = uniform(9000 * 3, 5);
    let rows: Vec<&[f64]> = values.chunks(3).collect();
    let fit = KCenter::new(12).fit(&Data::new(&values, 3).unwrap()).unwrap();
    let mut found = fit.model.exemplars().concat();
    found.sort_unstable();
    let traverse = |first: usize| {
        let (mut chosen, mut nearest) = (vec![first], vec![f64::MAX; rows.len()]);
        for step in 0..12 {
            for (nearest, row) in nearest.iter_mut().zip(&rows) {
                *nearest = nearest.min(distance(Dissimilarity::Euclidean, row, rows[chosen[step]]));
            }
            chosen.extend((0..rows.len()).max_by(|&a, &b| nearest[a].total_cmp(&nearest[b])));
        }
        let radius = nearest[chosen.pop().unwrap()];
        chosen.sort_unstable();
        chosen == found && (radius - number(&fit, "radius")).abs() < 1e-12
    };
    assert!(found.iter().any(|&first| traverse(first)));
}

#[test]
fn a_matrix_beyond_the_budget_is_refused_unless_rows_repeat() {
    let (values, run) = (uniform(1000, 0), Run::new().with_memory(2_000_000));
    let repeats: Vec<f64> = values.iter().map(|value| (10.0 * value).round()).collect();
    for (name, needed, remedy) in [
        ("affinity", "11.4 MiB", "frsmeap"),
        ("meap", "15.3 MiB", "frsmeap"),
        ("medoids", "3.8 MiB", "sample_size"),
        ("frsmeap", "3.8 MiB", "max_reduced"),
    ] {
        let algorithm = catalog::find(name).unwrap().configure(json!({})).unwrap();
        let Err(Error::Resources(message)) =
            algorithm.fit_with(&Data::new(&values, 1).unwrap(), &run)
        else {
            panic!("{name} was not refused")
        };
        assert!(message.contains(needed) && message.contains(remedy), "{message}");
        algorithm.fit_with(&Data::new(&repeats, 1).unwrap(), &run).expect(name);
    }
}

#[test]
fn parameters_that_are_not_numbers_and_rows_without_weight_are_refused() {
    let rows = klump::Data::new(&[0.0, 1.0, 10.0, 11.0], 1).unwrap();
    let methods: [&dyn klump::Algorithm; 3] = [
        &klump::FRSDE { tol: f64::NAN, ..Default::default() },
        &klump::FRSMEAP { preference_scale: f64::NAN, ..Default::default() },
        &klump::KMedians { tol: f64::NAN, ..klump::KMedians::new(2) },
    ];
    for method in methods {
        assert!(matches!(method.fit(&rows), Err(klump::Error::Parameter(_))));
    }
    let weightless = rows.with_batch_weights(&[0.0; 4]).unwrap();
    for name in ["affinity", "meap", "frsde", "frsmeap", "medoids", "medians", "kcenter", "gmm"] {
        let params = serde_json::json!({"n_clusters": 2});
        let method = klump::catalog::find(name).unwrap().configure(params).unwrap();
        assert!(matches!(method.fit(&weightless), Err(klump::Error::Weights(_))), "{name}");
    }
}
