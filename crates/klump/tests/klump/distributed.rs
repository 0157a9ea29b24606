//! Fits on partitions, with every message sent as bytes, against the same rows in memory.

use klump::distributed::{DistributedKMeans, Job, Outcome, Partial, Row, Start};
use klump::{Algorithm, Csr, Data, KMeans, Metric, Result, Run, SphericalKMeans, Warning};
use rand::RngExt;

use crate::support::{random, uniform};

#[derive(Clone)]
struct Stored {
    n_cols: usize,
    indices: Option<Vec<i32>>,
    values: Vec<f64>,
    weight: f64,
}

fn dense(values: &[f64], n_cols: usize) -> Vec<Stored> {
    let row = |row: &[f64]| Stored { n_cols, indices: None, values: row.to_vec(), weight: 1.0 };
    values.chunks(n_cols).map(row).collect()
}

/// Documents of 30 words, most from their topic's, with lengths that differ widely.
fn documents(n_rows: usize, n_topics: usize, n_cols: usize) -> Vec<Stored> {
    let mut random = random(1);
    let document = |row: usize| {
        let mut word = |at| match at % 3 {
            0 => random.random_range(0..n_cols),
            _ => row % n_topics * 100 + random.random_range(0..100),
        };
        let mut indices: Vec<i32> = (0..30).map(|at| word(at) as i32).collect();
        indices.sort_unstable();
        indices.dedup();
        let values = vec![if row.is_multiple_of(1001) { 3.0 } else { 1.0 }; indices.len()];
        Stored { n_cols, indices: Some(indices), values, weight: 1.0 }
    };
    (0..n_rows).map(document).collect()
}

fn with_matrix<T>(rows: &[Stored], job: impl FnOnce(&Data) -> T) -> T {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in rows {
        indices.extend(row.indices.clone().unwrap_or_else(|| (0..row.n_cols as i32).collect()));
        values.extend(&row.values);
        offsets.push(indices.len() as i32);
    }
    let matrix = Csr::new(&*offsets, &*indices, &*values as &[f64], rows[0].n_cols).unwrap();
    let weights: Vec<f64> = rows.iter().map(|row| row.weight).collect();
    job(&Data::sparse(matrix).with_weights(&weights).unwrap())
}

fn partial(job: &Job, number: u32, rows: &[Stored]) -> Result<Vec<u8>> {
    let mut task = Job::from_bytes(&job.to_bytes())?.start(number, Run::new());
    let pushed = rows.iter().try_for_each(|Stored { n_cols, indices, values, weight }| {
        let sparse = |indices| Row::Sparse { n_cols: *n_cols, indices, values };
        task.push(indices.as_deref().map_or(Row::Dense(values), sparse), *weight)
    });
    task.finish(pushed).into_bytes(&Run::new())
}

fn merged(partials: &[Vec<u8>]) -> Result<Partial> {
    let mut all = Partial::default();
    for bytes in partials {
        all.merge(Partial::from_bytes(bytes)?, &Run::new());
    }
    Ok(all)
}

/// Merges pairs until one is left. Also gives the length of the longest message.
fn fit_watched(
    params: &DistributedKMeans,
    rows: &[Stored],
    n_parts: usize,
) -> Result<(Outcome, usize)> {
    let mut longest = 0;
    let outcome = params.fit(&Run::new(), &mut |job| {
        let part = |at: usize| &rows[at * rows.len() / n_parts..(at + 1) * rows.len() / n_parts];
        let partials = (0..n_parts).map(|at| partial(job, at as u32, part(at)));
        let mut partials: Vec<_> = partials.collect::<Result<_>>()?;
        loop {
            longest = partials.iter().map(Vec::len).fold(longest, usize::max);
            if partials.len() <= 2 {
                return merged(&partials);
            }
            let pairs = partials.chunks(2).map(|pair| merged(pair)?.into_bytes(&Run::new()));
            partials = pairs.collect::<Result<_>>()?;
        }
    })?;
    Ok((outcome, longest))
}

/// Checks that the inertia and sizes are those of the centres.
fn fit(params: &DistributedKMeans, rows: &[Stored], n_parts: usize) -> Outcome {
    let outcome = fit_watched(params, rows, n_parts).unwrap().0;
    with_matrix(rows, |data| {
        let inertia = outcome.model.inertia(data, &Run::new()).unwrap();
        assert!((outcome.training.inertia.unwrap() - inertia).abs() <= 1e-9 * inertia + 1e-12);
        let mut sizes = vec![0; outcome.model.n_clusters()];
        outcome.model.predict(data).unwrap().iter().for_each(|&label| sizes[label as usize] += 1);
        assert_eq!(outcome.training.sizes, sizes);
    });
    outcome
}

fn starting(start: Start, n_clusters: usize) -> DistributedKMeans {
    DistributedKMeans { start, ..DistributedKMeans::new(n_clusters) }
}

fn drawn_starts() -> [Start; 3] {
    [Start::Summary, Start::Parallel(2), Start::Random]
}

/// Well apart, and sorted by group.
fn blobs(n_rows: usize, n_cols: usize, n_groups: usize) -> Vec<f64> {
    let (means, mut values) = (uniform(n_groups * n_cols, 1), uniform(n_rows * n_cols, 2));
    for (cell, value) in values.iter_mut().enumerate() {
        *value += 10.0 * means[cell / n_cols * n_groups / n_rows * n_cols + cell % n_cols];
    }
    values
}

#[test]
fn given_centres_lead_where_they_do_in_memory() {
    let values: Vec<f64> =
        (0..100).flat_map(|i| [37 * i % 101, i * i % 89]).map(f64::from).collect();
    // The second start has an empty cluster to mend.
    for centers in [values[..12].to_vec(), [&values[..10], &[900.0, 900.0]].concat()] {
        let params = KMeans { initial_centers: Some(centers.clone()), ..KMeans::new(6) };
        let local = params.fit(&Data::new(&values, 2).unwrap()).unwrap();
        let start = Start::Centers(centers.chunks(2).map(<[f64]>::to_vec).collect());
        for n_parts in [1, 2, 3, 150] {
            let outcome = fit(&starting(start.clone(), 6), &dense(&values, 2), n_parts);
            assert_eq!(outcome.model.centers(), local.model.centers());
        }
    }
}

#[test]
fn a_summary_of_sorted_partitions_fits_as_well_as_all_rows() {
    let values = blobs(40_000, 6, 25);
    let data = Data::new(&values, 6).unwrap();
    let locals = [KMeans::new(25).fit(&data), SphericalKMeans::new(25).fit(&data)];
    for local in locals.map(Result::unwrap) {
        let params =
            DistributedKMeans { metric: local.model.metric(), ..DistributedKMeans::new(25) };
        let outcome = fit(&params, &dense(&values, 6), 7);
        assert!(outcome.training.inertia.unwrap() <= 1.001 * local.inertia);
        assert!(outcome.n_passes <= 3 && outcome.warnings.is_empty());
    }
}

#[test]
fn sparse_rows_are_sampled_and_their_messages_stay_small() {
    let rows = documents(90_000, 4, 1 << 17);
    let local = with_matrix(&rows, |data| KMeans::new(4).fit(data)).unwrap();
    let (outcome, longest) = fit_watched(&DistributedKMeans::new(4), &rows, 4).unwrap();
    assert!(outcome.training.inertia.unwrap() <= 1.0001 * local.inertia);
    assert_eq!(outcome.training.sizes, [22_500; 4]);
    let all_rows = 10 * rows.iter().map(|row| row.values.len()).sum::<usize>();
    assert!(longest < all_rows / 2, "{longest} of {all_rows}");
}

#[test]
fn a_few_long_sparse_rows_get_their_own_cluster() {
    let mut rows = documents(90_000, 2, 1000);
    for row in [5, 50_000] {
        rows[row] = Stored { n_cols: 1000, indices: Some(vec![7]), values: vec![1e3], weight: 1.0 };
    }
    let params = DistributedKMeans { max_iter: 0, ..DistributedKMeans::new(3) };
    assert_eq!(fit(&params, &rows, 2).training.sizes[2], 2);
}

#[test]
fn dense_and_sparse_rows_mix_within_and_across_partitions() {
    let sparse = documents(600, 3, 2000);
    let mut mixed = sparse.clone();
    for row in mixed.iter_mut().enumerate().filter(|(at, _)| *at < 200 || at % 50 == 1) {
        let (row, mut cells) = (row.1, vec![0.0; 2000]);
        let entries = row.indices.take().unwrap().into_iter().zip(&row.values);
        entries.for_each(|(at, &value)| cells[at as usize] = value);
        row.values = cells;
    }
    for metric in [Metric::Euclidean, Metric::Cosine] {
        let params = DistributedKMeans { metric, ..DistributedKMeans::new(3) };
        let [ours, theirs] = [&mixed, &sparse].map(|rows| fit(&params, rows, 3).training);
        assert_eq!(ours.sizes, [200; 3]);
        assert!((ours.inertia.unwrap() / theirs.inertia.unwrap() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn rows_without_weight_or_direction_move_no_centre() {
    let mut rows = dense(&[1e3, 2e3, 0.0, 1.0, 10.0, 11.0], 1);
    (rows[0].weight, rows[1].weight) = (0.0, 0.0);
    for start in drawn_starts() {
        let outcome = fit(&starting(start.clone(), 2), &rows, 3);
        let mut centers = outcome.model.centers().to_vec();
        centers.sort_by(f64::total_cmp);
        assert_eq!((centers, outcome.training.inertia.unwrap()), (vec![0.5, 10.5], 1.0));

        let params = DistributedKMeans { metric: Metric::Cosine, ..starting(start, 2) };
        let outcome = fit(&params, &dense(&[0.0, 0.0, 2.0, 0.0, 0.0, 3.0], 2), 3);
        assert_eq!(outcome.training.inertia.unwrap(), 0.0);
        assert_eq!(outcome.warnings, [Warning::ZeroRows { count: 1 }]);
    }
}

#[test]
fn too_few_distinct_rows_end_at_once_with_a_warning() {
    let rows = dense(&[0.1, 0.1, 0.1, 0.7, 0.7, 0.7, 0.7], 1);
    for start in drawn_starts() {
        let outcome = fit(&starting(start, 3), &rows, 2);
        assert!(outcome.training.inertia.unwrap() < 1e-30 && outcome.n_passes <= 8, "{outcome:?}");
        assert_eq!(outcome.warnings, [Warning::FewDistinctRows { distinct: 2, n_clusters: 3 }]);
    }
}

#[test]
fn running_out_of_iterations_is_told() {
    let values: Vec<f64> = (0..100).map(f64::from).collect();
    let start = Start::Centers(vec![vec![0.0], vec![1.0]]);
    let outcome =
        fit(&DistributedKMeans { max_iter: 1, ..starting(start, 2) }, &dense(&values, 1), 2);
    assert_eq!((outcome.model.centers(), outcome.n_passes), (&[0.0, 50.0][..], 2));
    assert_eq!(outcome.warnings, [Warning::NotConverged { max_iter: 1 }]);
}

#[test]
fn the_number_of_clusters_is_chosen_on_the_summary() {
    let params = DistributedKMeans { n_clusters: None, ..DistributedKMeans::new(1) };
    let outcome = fit(&params, &dense(&blobs(30_000, 6, 9), 6), 3);
    assert_eq!((outcome.model.n_clusters(), outcome.is_unclear, outcome.n_passes), (9, false, 2));
    assert!(fit(&params, &dense(&uniform(90_000, 0), 3), 3).is_unclear);
}

#[test]
fn bad_rows_are_named_with_their_partition() {
    let refusal = |change: &dyn Fn(&mut [Stored])| {
        let mut rows = dense(&uniform(16, 0), 2);
        change(&mut rows);
        let errors = drawn_starts().map(|start| fit_watched(&starting(start, 2), &rows, 2));
        errors.map(|error| error.unwrap_err().to_string())
    };
    type Damage<'a> = &'a dyn Fn(&mut [Stored]);
    let cases: [(Damage, &str); 6] = [
        (&|rows| rows[5].values[1] = f64::NAN, "in partition 1, row 1, column 1 is NaN"),
        (&|rows| rows[2].values.push(0.0), "partition 0, row 2 has 3 features where 2 were"),
        (&|rows| rows[4..].iter_mut().for_each(|row| row.values.push(0.0)), "3 in partition 1"),
        (&|rows| rows[7].weight = -1.0, "row 3 has weight -1.0"),
        (&|rows| rows[0].indices = Some(vec![1, 0]), "row 0 is malformed"),
        (&|rows| rows.iter_mut().for_each(|row| row.weight = 0.0), "weight"),
    ];
    for (change, expected) in cases {
        refusal(change).iter().for_each(|error| assert!(error.contains(expected), "{error}"));
    }
    let error = |rows: &[Stored]| fit_watched(&DistributedKMeans::new(3), rows, 2).unwrap_err();
    assert!(error(&[]).to_string().contains("no rows"));
    assert!(error(&dense(&[1.0, 2.0], 1)).to_string().contains("n_samples=2"));
}

#[test]
fn a_message_from_another_release_is_refused() {
    let mut bytes = Partial::default().into_bytes(&Run::new()).unwrap();
    bytes[1] = b'9';
    assert!(Partial::from_bytes(&bytes).unwrap_err().to_string().contains("one release"));
}

#[test]
fn centres_too_large_to_send_are_refused_in_the_first_pass() {
    let row = Stored { n_cols: 1 << 30, indices: Some(vec![5]), values: vec![1.0], weight: 1.0 };
    for start in drawn_starts() {
        let error = fit_watched(&starting(start, 2), &vec![row.clone(); 4], 2).unwrap_err();
        assert!(error.to_string().contains("above the limit"), "{error}");
    }
}

#[test]
fn the_driver_takes_no_more_results_than_fit_in_its_budget() {
    let rows = dense(&uniform(70 * 4000, 0), 4000);
    for start in [Start::Summary, Start::Parallel(1)] {
        let params = DistributedKMeans { max_iter: 0, ..starting(start, 2) };
        let outcome = params.fit(&Run::new(), &mut |job| {
            let bytes = partial(job, 0, &rows)?;
            assert!(job.fan_in() * bytes.len() <= 256 << 20);
            merged(&[bytes])
        });
        assert!(outcome.unwrap().n_passes >= 2);
    }
}
