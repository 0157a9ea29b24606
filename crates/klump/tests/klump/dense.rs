//! Dense k-means and spherical k-means against naive loops.

use klump::{
    Algorithm, Data, Effort, Fit, Init, KMeans, Metric, Model, Run, SphericalKMeans, Stop,
    Strategy, Warning, f16,
};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::support::{assert_coherent, awkward, data, nearest, random, some_weights, uniform};

const STRATEGIES: [Strategy; 3] = [Strategy::Auto, Strategy::Lloyd, Strategy::Elkan];
const EFFORTS: [Effort; 3] = [Effort::Fast, Effort::Balanced, Effort::Thorough];

fn from(centers: &[f64], n_cols: usize) -> KMeans {
    KMeans { initial_centers: Some(centers.to_vec()), ..KMeans::new(centers.len() / n_cols) }
}

fn bits(fit: &Fit) -> (Vec<u64>, u64, &[u32], usize) {
    let centers = fit.model.centers().iter().map(|value| value.to_bits()).collect();
    (centers, fit.inertia.to_bits(), &fit.labels, fit.n_iter)
}

#[test]
fn predict_equals_the_naive_loop_on_every_instruction_set() {
    // The last shape is wide and long enough for 8 bits to be tried.
    for (n_rows, n_cols, n_clusters) in [(1, 3, 5), (700, 1, 9), (600, 17, 130), (1100, 48, 200)] {
        for seed in 0..10 {
            let values = awkward(n_rows + n_clusters, n_cols, seed);
            let (centers, values) = values.split_at(n_clusters * n_cols);
            let naive: Vec<u32> =
                values.chunks(n_cols).map(|row| nearest(row, centers).0).collect();
            let model = Model::new(centers.to_vec(), n_cols, Metric::Euclidean).unwrap();
            for isa in Run::instruction_sets() {
                let run = Run::new().with_instruction_set(isa);
                let labels = model.predict_with(&data(values, n_cols, &None), &run).unwrap();
                assert!(labels == naive, "{n_cols} columns, seed {seed}, {isa}");
            }
        }
    }
}

/// The centres after `steps`, or `None` if a cluster empties, which plain Lloyd leaves open.
fn naive_lloyd(values: &[f64], data: &Data, start: &[f64], steps: usize) -> Option<Vec<f64>> {
    let (n_cols, mut centers) = (data.n_cols(), start.to_vec());
    for step in 0..=steps {
        let (mut sums, mut totals) = (vec![0.0; start.len()], vec![0.0; start.len() / n_cols]);
        for (at, row) in values.chunks(n_cols).enumerate() {
            let label = nearest(row, &centers).0 as usize;
            let weight = data.weights().map_or(1.0, |weights| weights[at]);
            totals[label] += weight;
            sums[label * n_cols..].iter_mut().zip(row).for_each(|(sum, v)| *sum += weight * v);
        }
        if totals.contains(&0.0) {
            return None;
        }
        if step < steps {
            centers = sums.iter().enumerate().map(|(at, sum)| sum / totals[at / n_cols]).collect();
        }
    }
    Some(centers)
}

#[test]
fn whole_runs_on_integers_equal_naive_lloyd() {
    let shapes = [(900, 1, 7), (3000, 2, 70), (5000, 3, 4), (1500, 17, 33), (1100, 64, 100)];
    for (seed, (n_rows, n_cols, n_clusters)) in (0..).zip(shapes.repeat(2)) {
        let offset = if seed % 2 == 0 { 0.0 } else { 1e6 };
        let reach = (400 / (n_cols * n_cols)).max(3) as f64;
        let values: Vec<f64> =
            uniform(n_rows * n_cols, seed).iter().map(|v| (v * reach).round() + offset).collect();
        let weights =
            (seed % 3 == 0).then(|| (0..n_rows).map(|row| (row % 3 + 1) as f64).collect());
        let mut distinct: Vec<&[f64]> = Vec::new();
        for row in values.chunks(n_cols).take(2 * n_clusters) {
            distinct.extend((!distinct.contains(&row)).then_some(row));
        }
        let (data, start) = (data(&values, n_cols, &weights), &distinct[..n_clusters].concat());
        let naive = naive_lloyd(&values, &data, start, 10).expect("no cluster empties");
        for algorithm in STRATEGIES {
            for isa in Run::instruction_sets() {
                let kmeans =
                    KMeans { algorithm, max_iter: 10, tol: Some(0.0), ..from(start, n_cols) };
                let fit = kmeans.fit_with(&data, &Run::new().with_instruction_set(isa)).unwrap();
                let what = format!("seed {seed}, {algorithm:?}, {isa}");
                assert!(fit.model.centers() == naive, "{what}");
                assert_coherent(&fit, &values, &data, &what);
            }
        }
    }
}

#[test]
fn quick_fits_of_many_clusters_are_coherent_on_any_threads() {
    for seed in 0..10 {
        let n_cols = [3, 41][seed as usize % 2];
        let (values, weights) = (awkward(2200, n_cols, seed), some_weights(2200, seed));
        let (data, kmeans) =
            (data(&values, n_cols, &weights), KMeans { effort: Effort::Fast, ..KMeans::new(1000) });
        let [one, three] = [1, 3].map(|threads| {
            let run = Run::new().with_threads(threads);
            match seed {
                9 => SphericalKMeans(kmeans.clone()).fit_with(&data, &run).unwrap(),
                _ => kmeans.fit_with(&data, &run).unwrap(),
            }
        });
        assert_coherent(&one, &values, &data, &format!("seed {seed}"));
        assert!(bits(&one) == bits(&three), "seed {seed}");
    }
}

#[test]
fn the_fast_effort_has_no_cliff_on_many_separate_groups() {
    for (n_groups, n_rows) in [(999, 30_000), (1000, 30_000), (5000, 75_000)] {
        let (means, noise) = (uniform(n_groups * 16, 1), uniform(n_rows * 16, 2));
        let cell = |(at, noise): (usize, &f64)| means[at % means.len()] + 0.08 * noise;
        let values = Vec::from_iter(noise.iter().enumerate().map(cell));
        let data = Data::new(&values, 16).unwrap();
        let best = from(&means, 16).fit(&data).unwrap().inertia;
        let fast = KMeans { effort: Effort::Fast, ..KMeans::new(n_groups) }.fit(&data).unwrap();
        assert!(fast.inertia < 1.1 * best, "{} for {best} at {n_groups}", fast.inertia);
    }
}

#[test]
fn every_fit_of_awkward_data_is_coherent() {
    for seed in 0..600 {
        let mut random = random(seed);
        let n_rows = *[1, 2, 9, 40, 40, 300, 300, 2500].choose(&mut random).unwrap();
        let n_cols = *[1, 2, 2, 3, 9, 41].choose(&mut random).unwrap();
        let n_clusters = n_rows.min(*[1, 2, 3, 3, 8, 8, 35, 210].choose(&mut random).unwrap());
        let n_cols = if n_rows * n_clusters > 50_000 { n_cols.min(3) } else { n_cols };
        let (values, weights) = (awkward(n_rows, n_cols, seed), some_weights(n_rows, seed / 10));
        let data = data(&values, n_cols, &weights);
        let given = random.random_bool(0.25);
        let kmeans = KMeans {
            algorithm: *STRATEGIES.choose(&mut random).unwrap(),
            effort: *EFFORTS.choose(&mut random).unwrap(),
            init: *[Init::PlusPlus, Init::Random].choose(&mut random).unwrap(),
            initial_centers: given.then(|| awkward(n_clusters, n_cols, seed + 10)),
            ..KMeans::new(n_clusters)
        };
        let isa = Run::instruction_sets().choose(&mut random).copied().unwrap();
        let run = Run::new().with_seed(seed).with_instruction_set(isa);
        let cosine = random.random_bool(0.3) && values[0] != 0.0;
        let what = format!(
            "seed {seed}: {n_rows} x {n_cols}, k {n_clusters}, cosine {cosine}, given {given}"
        );
        let mut starts = kmeans.initial_centers.iter().flat_map(|centers| centers.chunks(n_cols));
        let zero_start = starts.any(|center| center.iter().all(|&value| value == 0.0));
        let fit = match cosine {
            true => SphericalKMeans(kmeans).fit_with(&data, &run),
            false => kmeans.fit_with(&data, &run),
        };
        if cosine && zero_start {
            assert!(fit.unwrap_err().to_string().contains("no direction"), "{what}");
            continue;
        }
        let fit = fit.unwrap_or_else(|error| panic!("{error}, {what}"));
        assert_coherent(&fit, &values, &data, &what);
        assert_ne!(fit.stop, Stop::MaxIter, "{what}");
        assert!(given || fit.sizes.is_sorted_by(|a, b| a >= b), "{what}");
        let warned = fit.warnings.iter().any(|w| matches!(w, Warning::FewDistinctRows { .. }));
        assert!(warned || !fit.sizes.contains(&0), "a silent empty cluster, {what}");
        assert!(!warned || cosine || fit.inertia == 0.0, "a needless empty cluster, {what}");
        for center in fit.model.centers().chunks(n_cols).filter(|_| cosine) {
            let norm: f64 = center.iter().map(|value| value * value).sum();
            assert!((norm - 1.0).abs() < 1e-12, "a centre of squared length {norm}, {what}");
        }
    }
}

#[test]
fn threads_change_no_bit() {
    let shapes = [(20_000, 1, 12), (12_000, 8, 30), (2_500, 70, 20), (4_000, 3, 220)];
    for (seed, (n_rows, n_cols, n_clusters)) in (0..).zip(shapes) {
        let (values, weights) =
            (uniform(n_rows * n_cols, seed), some_weights(n_rows, 2 * seed + 1));
        let data = data(&values, n_cols, &weights);
        let methods: [&dyn Algorithm; 4] = [
            &KMeans::new(n_clusters),
            &KMeans { effort: Effort::Fast, n_init: Some(2), ..KMeans::new(n_clusters) },
            &KMeans { max_iter: 15, ..from(&values[..n_clusters * n_cols], n_cols) },
            &SphericalKMeans::new(n_clusters),
        ];
        for (number, method) in methods.iter().enumerate() {
            let [one, two, eight] = [1, 2, 8].map(|threads| {
                method.fit_with(&data, &Run::new().with_seed(5).with_threads(threads)).unwrap()
            });
            assert!(bits(&one) == bits(&two), "shape {seed}, method {number}, 2 threads");
            assert!(bits(&one) == bits(&eight), "shape {seed}, method {number}, 8 threads");
        }
    }
}

#[test]
fn every_number_type_gives_the_labels_of_its_values() {
    for n_cols in [1, 5, 19] {
        let values: Vec<f64> =
            uniform(1500 * n_cols, 3).iter().map(|v| (v * 60.0).round() + 60.0).collect();
        let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        let halves: Vec<f16> = values.iter().copied().map(f16::from_f64).collect();
        let bytes: Vec<u8> = values.iter().map(|&value| value as u8).collect();
        let signed: Vec<i8> = values.iter().map(|&value| value as i8).collect();
        let wide = KMeans::new(6).fit(&data(&values, n_cols, &None)).unwrap();
        for data in [
            Data::new(&singles, n_cols).unwrap(),
            Data::new(&halves, n_cols).unwrap(),
            Data::new(&bytes, n_cols).unwrap(),
            Data::new(&signed, n_cols).unwrap(),
        ] {
            let fit = KMeans::new(6).fit(&data).unwrap();
            assert_coherent(&fit, &values, &data, "narrow");
            assert!(fit.labels == wide.labels);
            assert_coherent(&SphericalKMeans::new(6).fit(&data).unwrap(), &values, &data, "cosine");
        }
    }
}

#[test]
fn given_centres_stop_on_too_few_distinct_rows() {
    // No sum of three of these divides back to the value exactly.
    let values = [0.1, 0.1, 0.1, 0.7, 0.7, 0.7];
    let fit = from(&[0.0, 0.5, 9.0], 1).fit(&data(&values, 1, &None)).unwrap();
    assert_eq!((fit.stop, fit.inertia), (Stop::Converged, 0.0));
    assert_eq!(fit.warnings, [Warning::FewDistinctRows { distinct: 2, n_clusters: 3 }]);
}

#[test]
fn opposite_rows_still_get_a_unit_centre() {
    let fit = SphericalKMeans::new(1).fit(&data(&[2.0, 0.0, -3.0, 0.0], 2, &None)).unwrap();
    assert_eq!((fit.model.centers()[0].abs(), fit.inertia), (1.0, 4.0));
}

#[test]
fn zero_rows_stay_out_of_spherical_centres() {
    let values = [5.0, 0.0, 0.0, 0.0, 0.0, 2.0, 1.0, 0.0];
    let data = data(&values, 2, &None);
    let fit = SphericalKMeans::new(2).fit(&data).unwrap();
    assert_eq!((fit.model.centers(), fit.inertia), (&[1.0, 0.0, 0.0, 1.0][..], 0.0));
    assert_eq!(fit.warnings, [Warning::ZeroRows { count: 1 }]);
    assert_eq!(fit.model.inertia(&data, &Run::new()).unwrap(), 0.0);
}

#[test]
fn a_huge_row_that_leaves_a_cluster_does_not_erode_it() {
    let values = [0.1, 0.2, 0.3, 1e20, 1.2e20, 1.2e20];
    let fit = from(&[0.0, 2.1e20], 1).fit(&data(&values, 1, &None)).unwrap();
    assert!((fit.model.centers()[0] - 0.2).abs() < 1e-15);
}
