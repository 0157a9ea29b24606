//! k-means on sparse rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use klump::{
    Algorithm, Csr, Data, Effort, Error, Fit, Init, KMeans, Metric, Model, Run, SphericalKMeans,
    Stop, Warning,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A matrix in both forms.
struct Matrix {
    dense: Vec<f64>,
    n_cols: usize,
    indptr: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<f64>,
}

impl Matrix {
    fn new(dense: Vec<f64>, n_cols: usize) -> Self {
        let (mut indptr, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in dense.chunks(n_cols) {
            for (column, &value) in (0..).zip(row).filter(|(_, value)| **value != 0.0) {
                indices.push(column);
                values.push(value);
            }
            indptr.push(values.len() as i32);
        }
        Self { dense, n_cols, indptr, indices, values }
    }

    /// Small whole numbers make for ties, and `offset` on the first column for cancellation.
    fn random(n_rows: usize, n_cols: usize, offset: f64, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let cell = |at: usize| {
            let value = if random.random_bool(0.15) { random.random_range(-2..4) } else { 0 };
            f64::from(value) + if at.is_multiple_of(n_cols) { offset } else { 0.0 }
        };
        Self::new((0..n_rows * n_cols).map(cell).collect(), n_cols)
    }

    fn data(&self) -> Data<'_> {
        self.with_values(&self.values[..])
    }

    fn with_values<'a>(&'a self, values: impl Into<klump::SparseValues<'a>>) -> Data<'a> {
        Data::sparse(Csr::new(&self.indptr[..], &self.indices[..], values, self.n_cols).unwrap())
    }

    /// The squared distance from each row to each centre, by the obvious loop.
    fn naive_distances(&self, model: &Model) -> Vec<Vec<f64>> {
        let to_centers = |row: &[f64]| {
            let length = row.iter().map(|value| value * value).sum::<f64>().sqrt();
            let factor =
                if model.metric() == Metric::Cosine && length > 0.0 { length.recip() } else { 1.0 };
            let distance = |center: &[f64]| {
                row.iter().zip(center).map(|(x, c)| (x * factor - c).powi(2)).sum()
            };
            model.centers().chunks(self.n_cols).map(distance).collect()
        };
        self.dense.chunks(self.n_cols).map(to_centers).collect()
    }

    fn naive_labels(&self, model: &Model) -> Vec<u32> {
        let nearest = |row: &Vec<f64>| (0..).zip(row).min_by(|a, b| a.1.total_cmp(b.1)).unwrap().0;
        self.naive_distances(model).iter().map(nearest).collect()
    }
}

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs())
}

fn seeded(algorithm: &impl Algorithm, data: &Data, seed: u64) -> Fit {
    algorithm.fit_with(data, &Run::new().with_seed(seed)).unwrap()
}

#[test]
fn every_part_of_a_fit_agrees_with_a_naive_loop() {
    for (seed, offset) in (0..).zip([0.0, 0.0, 0.0, 1e3, 1e6, 1.7e12]) {
        let matrix = Matrix::random(300, 20, offset, seed);
        let single: Vec<f32> = matrix.values.iter().map(|&value| value as f32).collect();
        let data = if seed % 2 == 0 { matrix.with_values(&single[..]) } else { matrix.data() };
        for n_clusters in [1, 3, 17, 70] {
            let init = if seed == 1 { Init::Random } else { Init::PlusPlus };
            let kmeans = KMeans { init, ..KMeans::new(n_clusters) };
            let mut fits = vec![seeded(&kmeans, &data, seed)];
            fits.extend((offset == 0.0).then(|| seeded(&SphericalKMeans(kmeans), &data, seed)));
            for fit in fits {
                assert_eq!(fit.stop, Stop::Converged);
                assert_eq!(fit.labels, matrix.naive_labels(&fit.model));
                assert_eq!(fit.labels, fit.model.predict(&data).unwrap());
                assert!(fit.sizes.is_sorted_by(|a, b| a >= b) && !fit.sizes.contains(&0));
                let naive = matrix.naive_distances(&fit.model);
                let distances = fit.model.transform(&data, &Run::new()).unwrap();
                assert!(distances.iter().zip(naive.concat()).all(|(d, naive)| close(d * d, naive)));
                let counts = |row: usize| {
                    fit.model.metric() == Metric::Euclidean
                        || matrix.indptr[row] < matrix.indptr[row + 1]
                };
                let costs = (0..300)
                    .filter(|&row| counts(row))
                    .map(|row| naive[row][fit.labels[row] as usize]);
                assert!(close(fit.inertia, costs.sum()));
            }
        }
    }
}

#[test]
fn given_centres_take_the_steps_of_a_naive_loop() {
    let matrix = Matrix::random(400, 30, 0.0, 7);
    let weights: Vec<f64> = (0..400).map(|row| f64::from(1 + row % 3)).collect();
    let start = matrix.dense[..9 * 30].to_vec();
    let mut model = Model::new(start.clone(), 30, Metric::Euclidean).unwrap();
    for max_iter in 1..5 {
        let (mut sums, mut totals) = (vec![0.0; 9 * 30], [0.0; 9]);
        for (row, label) in matrix.naive_labels(&model).into_iter().enumerate() {
            totals[label as usize] += weights[row];
            (0..30).for_each(|j| {
                sums[label as usize * 30 + j] += weights[row] * matrix.dense[row * 30 + j]
            });
        }
        let means = sums.iter().enumerate().map(|(at, sum)| sum / totals[at / 30]).collect();
        model = Model::new(means, 30, Metric::Euclidean).unwrap();
        let kmeans = KMeans {
            initial_centers: Some(start.clone()),
            max_iter,
            tol: Some(0.0),
            ..KMeans::new(9)
        };
        let fit = kmeans.fit(&matrix.data().with_weights(&weights).unwrap()).unwrap();
        assert_eq!(fit.model.centers(), model.centers());
        assert_eq!((fit.labels, fit.n_iter), (matrix.naive_labels(&model), max_iter));
        assert_eq!(fit.warnings, [Warning::NotConverged { max_iter }]);
    }
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let matrix = Matrix::random(3000, 60, 0.0, 1);
    let fit = |run: Run| {
        let fit = SphericalKMeans::new(20).fit_with(&matrix.data(), &run).unwrap();
        (fit.model.centers().to_vec(), fit.labels, fit.inertia)
    };
    let expected = fit(Run::new().with_threads(1));
    for name in Run::instruction_sets() {
        assert!(fit(Run::new().with_threads(3).with_instruction_set(name)) == expected, "{name}");
    }
}

#[test]
fn a_large_offset_does_not_cancel() {
    let matrix = Matrix::new(vec![1.0; 8], 1);
    let values =
        [-1e6, 1e6].map(|offset| [0.0_f32, 1.0, 10.0, 11.0].map(|value| value + offset)).concat();
    for seed in 0..10 {
        let fit = seeded(&KMeans::new(4), &matrix.with_values(&values[..]), seed);
        assert_eq!(fit.model.centers(), [-999_999.5, -999_989.5, 1_000_000.5, 1_000_010.5]);
        assert_eq!((fit.labels, fit.inertia), (vec![0, 0, 1, 1, 2, 2, 3, 3], 2.0));
    }
}

#[test]
fn extreme_scales_work_or_are_refused() {
    let fit = |scale: f64| {
        KMeans::new(2)
            .fit(&Matrix::new([0.0, 1.0, 10.0, 11.0].map(|v| v * scale).to_vec(), 1).data())
    };
    for scale in [1e-120, 1e-25, 1e20, 1e120] {
        assert_eq!(fit(scale).unwrap().labels, [0, 0, 1, 1]);
    }
    assert!(fit(1e-170).unwrap_err().to_string().contains("rescale"));
}

#[test]
fn indices_may_have_64_bits() {
    let matrix = Csr::new(&[0_i64, 1, 2, 3, 4][..], &[0_i64, 0, 1, 1][..], &[1.0_f32; 4][..], 2);
    assert_eq!(KMeans::new(2).fit(&Data::sparse(matrix.unwrap())).unwrap().labels, [1, 1, 0, 0]);
}

#[test]
fn huge_centres_are_refused_with_an_estimate() {
    let (indptr, values): (Vec<i32>, _) = ((0..=200).collect(), [1.0_f64; 200]);
    let fit = |step: i32, n_cols| {
        let indices: Vec<i32> = (0..200).map(|row| row * step).collect();
        KMeans::new(100).fit(&Data::sparse(Csr::new(
            &indptr[..],
            &indices[..],
            &values[..],
            n_cols,
        )?))
    };
    assert!(fit(80_000, 1 << 24).unwrap_err().to_string().contains("12.5 GiB"));
    assert!(close(fit(300, 1 << 16).unwrap().inertia, 100.0));
}

#[test]
fn short_documents_do_not_stick_to_their_first_centre() {
    let mut dense = vec![0.0; 200 * 500];
    for (i, row) in dense.chunks_mut(500).enumerate() {
        let idf = |used_in: f64| 1.0 + (201.0 / (1.0 + used_in)).ln();
        let length = (3.0 * idf(6.0).powi(2) + 2.0 * idf(1.0).powi(2)).sqrt();
        (0..3).for_each(|j| row[i % 4 * 25 + (i / 4 + j * j) % 25] = idf(6.0) / length);
        row[100 + 2 * i..][..2].fill(idf(1.0) / length);
    }
    let matrix = Matrix::new(dense, 500);
    for seed in 0..20 {
        let euclidean = seeded(&KMeans::new(4), &matrix.data(), seed);
        assert!((euclidean.inertia - 186.50).abs() < 0.005, "seed {seed}: {}", euclidean.inertia);
        let labels = seeded(&SphericalKMeans::new(4), &matrix.data(), seed).labels;
        assert!((0..200).all(|i| labels[i] == labels[i % 4]), "seed {seed}");
    }
}

#[test]
fn a_small_distant_group_is_found_at_every_effort() {
    let mut dense = Matrix::random(2000, 10, 0.0, 3).dense;
    (0..3).for_each(|row| dense[row * 5000 + 4] = 300.0);
    let matrix = Matrix::new(dense, 10);
    for effort in [Effort::Fast, Effort::Balanced, Effort::Thorough] {
        assert_eq!(KMeans { effort, ..KMeans::new(3) }.fit(&matrix.data()).unwrap().sizes[2], 3);
    }
}

#[test]
fn rows_without_weight_or_direction_are_only_labelled() {
    let matrix = Matrix::new(vec![0.0, 1.0, 10.0, 11.0, 1000.0], 1);
    let data = matrix.data().with_weights(&[9.0, 1.0, 1.0, 1.0, 0.0]).unwrap();
    let fit = KMeans::new(2).fit(&data).unwrap();
    assert_eq!((fit.model.centers(), &fit.labels[..]), (&[10.5, 0.1][..], &[1, 1, 0, 0, 0][..]));

    let matrix = Matrix::new(vec![2.0, 0.0, 0.0, 0.0, 0.0, 3.0, 5.0, 0.0], 2);
    let fit = SphericalKMeans::new(2).fit(&matrix.data()).unwrap();
    assert_eq!((fit.model.centers(), fit.inertia), (&[1.0, 0.0, 0.0, 1.0][..], 0.0));
    assert_eq!(fit.warnings, [Warning::ZeroRows { count: 1 }]);
    assert!(SphericalKMeans::new(1).fit(&Matrix::new(vec![0.0; 4], 2).data()).is_err());
}

#[test]
fn too_few_distinct_rows_and_empty_clusters() {
    let matrix = Matrix::new(vec![0.0, 0.0, 0.0, 0.1, 0.1, 0.1], 1);
    let fit = KMeans::new(3).fit(&matrix.data()).unwrap();
    assert_eq!((fit.inertia, fit.sizes), (0.0, vec![3, 3, 0]));
    assert_eq!(fit.warnings, [Warning::FewDistinctRows { distinct: 2, n_clusters: 3 }]);

    let matrix = Matrix::new(vec![0.0, 0.0, 1.0, 0.0, 10.0, 0.0, 11.0, 0.0], 2);
    let far = KMeans { initial_centers: Some(vec![0.0, 0.0, 0.0, 99.0]), ..KMeans::new(2) };
    assert_eq!(far.fit(&matrix.data()).unwrap().model.centers(), [0.5, 0.0, 10.5, 0.0]);
}

#[test]
fn columns_unseen_in_the_fit_count_in_distances() {
    let model = Model::new(vec![1.0, 0.0, 0.0, 0.0, 0.0, 2.0], 3, Metric::Euclidean).unwrap();
    let found = model.assign(&Matrix::new(vec![0.0, 3.0, 2.0], 3).data(), &Run::new()).unwrap();
    assert_eq!((found.labels, found.squared_distances), (vec![1], vec![9.0]));
}

#[test]
fn a_fit_can_be_cancelled_in_any_stage() {
    let matrix = Matrix::random(500, 20, 0.0, 2);
    for stage in ["seeding", "moving rows"] {
        let flag = Arc::new(AtomicBool::new(false));
        let run = Run::new().with_cancel(flag.clone()).with_observer(move |progress| {
            flag.fetch_or(progress.stage == stage, Ordering::Relaxed);
        });
        assert!(matches!(KMeans::new(5).fit_with(&matrix.data(), &run), Err(Error::Cancelled)));
    }
}

#[test]
fn unsigned_indices_are_read_and_checked() {
    let (indptr, values): (Vec<usize>, _) = (vec![0, 1, 2], [1.5_f32, 2.0]);
    let matrix = Csr::new(&indptr, &[7_u32, 3], &values, 8).unwrap();
    assert_eq!(Vec::from_iter(matrix.row(0).chain(matrix.row(1))), [(7, 1.5), (3, 2.0)]);
    assert!(Csr::new(&indptr, &[u32::MAX, 3], &values, 1 << 32).is_err());
}
