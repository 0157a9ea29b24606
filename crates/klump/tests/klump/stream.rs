//! The coreset tree, its caches and the centres that follow each row.

use klump::stream::{Coreset, KMeansStream, State, Structure, WeightedPoints};
use klump::{Birch, CluStream, Data, Error, Run, StreamingKMeans};
use rand::RngExt;

use crate::support::{awkward, data, nearest, random, some_weights, uniform};

const STRUCTURES: [Structure; 4] =
    [Structure::Ct, Structure::Cc, Structure::Rcc, Structure::OnlineCc];

fn small(method: Structure, bucket_size: usize, merge_degree: usize) -> StreamingKMeans {
    let (bucket_size, merge_degree) = (Some(bucket_size), Some(merge_degree));
    StreamingKMeans { method, bucket_size, merge_degree, ..StreamingKMeans::new(2) }
}

fn insert(stream: &mut KMeansStream, values: &[f64]) {
    let data = Data::new(values, stream.coreset().n_cols()).unwrap();
    stream.insert(&data, None, &Run::new()).unwrap();
}

fn cost(values: &[f64], weights: Option<&[f64]>, centers: &[f64], n_cols: usize) -> f64 {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    values.chunks(n_cols).enumerate().map(|(at, row)| weight(at) * nearest(row, centers).1).sum()
}

fn bound(summary: &WeightedPoints, centers: &[f64]) -> f64 {
    cost(&summary.points, Some(&summary.weights), centers, summary.n_cols) + summary.residual
}

fn assert_close(found: f64, expected: f64, what: &str) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} for {expected}: {what}");
}

#[test]
fn a_summary_keeps_the_weight_mean_and_scatter() {
    for (seed, n_cols) in (0..12).zip([1, 3, 8, 9, 17, 140].into_iter().cycle()) {
        let offset = if seed < 6 { 0.0 } else { 1e8 };
        let values: Vec<f64> =
            uniform(5000 * n_cols, seed).iter().map(|x| 30.0 * x + offset).collect();
        let (weights, run) = (some_weights(5000, seed % 2 * 3 + seed / 6), Run::new());
        let mut coreset = Coreset::new(n_cols, if seed % 3 == 0 { 400 } else { 30 }, seed).unwrap();
        coreset.insert(&data(&values, n_cols, &weights), &run).unwrap();
        let moments = |values: &[f64], weights: &[f64]| {
            let total: f64 = weights.iter().sum();
            let rows = || values.chunks(n_cols).zip(weights);
            let mean =
                |col: usize| rows().map(|(row, w)| (row[col] - offset) * w).sum::<f64>() / total;
            (total, (0..n_cols).map(|col| mean(col) + offset).collect::<Vec<_>>())
        };
        let weights = weights.unwrap_or(vec![1.0; 5000]);
        let (total, mean) = moments(&values, &weights);
        for summary in [coreset.snapshot(), coreset.reduced(&run).unwrap()] {
            let found = moments(&summary.points, &summary.weights);
            assert_close(found.0, total, "weight");
            assert!(nearest(&found.1, &mean).1.sqrt() <= 1e-10 + 1e-15 * offset * n_cols as f64);
            assert_close(
                bound(&summary, &mean),
                cost(&values, Some(&weights), &mean, n_cols),
                "scatter",
            );
        }
    }
}

#[test]
fn bounds_are_never_below_the_inertia() {
    let methods = STRUCTURES.into_iter().chain([Structure::Sequential]);
    for (seed, method) in (0..10).flat_map(|seed| methods.clone().map(move |method| (seed, method)))
    {
        let (n_cols, run) = (1 + seed as usize % 4, Run::new());
        let (values, weights) = (awkward(900, n_cols, seed), some_weights(900, seed));
        let mut stream =
            StreamingKMeans { n_clusters: 4, ..small(method, 20, 4) }.start(n_cols, seed).unwrap();
        for end in (45..=900).step_by(45) {
            let batch = Data::new(&values[(end - 45) * n_cols..end * n_cols], n_cols).unwrap();
            let batch =
                weights.as_ref().map_or(batch, |w| batch.with_weights(&w[end - 45..end]).unwrap());
            stream.insert(&batch, None, &run).unwrap();
            let exact = |centers: &[f64]| {
                cost(&values[..end * n_cols], weights.as_deref(), centers, n_cols)
            };
            // Means near 1.7e12 are rounded to a quarter of a thousandth.
            let slack = if seed == 1 { 1.0 - 1e-5 } else { 1.0 - 1e-9 };
            let model = stream.model(&run).unwrap();
            let promised = model.details().reals("inertia_bound").unwrap()[0];
            assert!(
                promised >= slack * exact(model.centers()),
                "{method:?}, seed {seed}, {end} rows"
            );
            if method != Structure::Sequential {
                let any = &values[(end - 3) * n_cols..end * n_cols];
                assert!(
                    bound(&stream.summary(&run).unwrap(), any) >= slack * exact(any),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn two_cells_bound_the_inertia_of_any_centres() {
    let mut coreset = Coreset::new(1, 2, 0).unwrap();
    coreset.insert(&Data::new(&[0.0, 2.0, 10.0, 12.0], 1).unwrap(), &Run::new()).unwrap();
    let summary = coreset.reduced(&Run::new()).unwrap();
    assert_eq!(
        (&summary.points[..], &summary.weights[..], summary.residual),
        (&[1.0, 11.0][..], &[2.0; 2][..], 4.0)
    );
    assert_eq!([bound(&summary, &[0.0, 12.0]), bound(&summary, &[0.0, 3.0])], [8.0, 134.0]);
}

#[test]
fn online_centres_follow_rows_until_their_cost_has_grown() {
    // The row at 4 lifts the cost from 4 to 10. Under the default alpha, one at 30 takes a cluster.
    for (alpha, row, centers, bound) in
        [(6.0, 4.0, [2.0, 11.0], 10.0), (1.2, 30.0, [6.0, 30.0], 104.0)]
    {
        let mut stream = StreamingKMeans { alpha, ..StreamingKMeans::new(2) }.start(1, 0).unwrap();
        insert(&mut stream, &[0.0, 2.0, 10.0, 12.0]);
        assert_eq!(stream.model(&Run::new()).unwrap().centers(), [1.0, 11.0]);
        insert(&mut stream, &[row]);
        let model = stream.model(&Run::new()).unwrap();
        assert_eq!(model.centers(), centers);
        assert_close(model.details().reals("inertia_bound").unwrap()[0], bound, "bound");
    }
}

#[test]
fn batches_queries_threads_and_instruction_sets_never_change_the_tree() {
    for (n_cols, bucket_size, half_life) in [(3, 7, None), (20, 400, None), (130, 50, Some(900.0))]
    {
        let (values, weights) = (awkward(3000, n_cols, 9), some_weights(3000, 0).unwrap());
        let params = StreamingKMeans { half_life, ..small(Structure::Rcc, bucket_size, 2) };
        let fed = |most: usize, run: Run| {
            let (mut stream, mut luck, mut start) =
                (params.start(n_cols, 5).unwrap(), random(1), 0);
            while start < 3000 {
                let end = (start + luck.random_range(0..=most)).min(3000);
                let batch = Data::new(&values[start * n_cols..end * n_cols], n_cols).unwrap();
                stream
                    .insert(&batch.with_batch_weights(&weights[start..end]).unwrap(), None, &run)
                    .unwrap();
                if most == 300 && end > 20 {
                    stream.model(&run).unwrap();
                }
                start = end;
            }
            stream.coreset().to_bytes()
        };
        let whole = fed(1 << 30, Run::new().with_threads(1));
        assert!(fed(2, Run::new()) == whole && fed(300, Run::new().with_threads(3)) == whole);
        for name in Run::instruction_sets() {
            assert!(fed(1000, Run::new().with_instruction_set(name)) == whole, "{name}");
        }
    }
}

#[test]
fn equal_rows_become_one_point() {
    for bucket_size in [10, 400] {
        let mut coreset = Coreset::new(2, bucket_size, 0).unwrap();
        let values = [0.1, 1e9].repeat(8 * bucket_size);
        coreset.insert(&Data::new(&values, 2).unwrap(), &Run::new()).unwrap();
        let summary = coreset.snapshot();
        assert_eq!((summary.points, summary.residual), (vec![0.1, 1e9], 0.0));
    }
    for method in STRUCTURES.into_iter().chain([Structure::Sequential]) {
        let mut stream =
            StreamingKMeans { n_clusters: 3, ..small(method, 5, 2) }.start(1, 0).unwrap();
        insert(&mut stream, &[7.0; 80]);
        assert_eq!(stream.model(&Run::new()).unwrap().centers(), [7.0; 3]);
    }
}

#[test]
fn a_remote_group_is_cut_as_finely_as_a_near_one() {
    let shifted = |(row, value): (usize, &f64)| value + if row % 3 == 0 { 1e12 } else { 0.0 };
    let values: Vec<f64> = uniform(800, 0).iter().enumerate().map(shifted).collect();
    let mut coreset = Coreset::new(1, 100, 0).unwrap();
    coreset.insert(&Data::new(&values, 1).unwrap(), &Run::new()).unwrap();
    assert!(coreset.snapshot().points.iter().filter(|&&point| point > 1e11).count() > 30);
}

#[test]
fn a_faulty_batch_changes_nothing() {
    let (mut coreset, run) = (Coreset::new(2, 10, 0).unwrap(), Run::new());
    coreset.insert(&Data::new(&uniform(50, 0), 2).unwrap(), &run).unwrap();
    let before = coreset.clone();
    for (n_rows, row) in [(5, 4), (300, 0), (300, 150), (300, 299)] {
        let mut values = uniform(2 * n_rows, 1);
        values[2 * row + 1] = f64::NAN;
        let error = coreset.insert(&Data::new(&values, 2).unwrap(), &run).unwrap_err();
        assert!(matches!(error, Error::NotFinite { row: found, column: 1, .. } if found == row));
        assert_eq!(coreset, before);
    }
    let weightless = Data::new(&[1.0, 2.0], 2).unwrap().with_batch_weights(&[0.0]).unwrap();
    coreset.insert(&weightless, &run).unwrap();
    assert_eq!(coreset, before);
}

#[test]
fn weights_halve_with_each_half_life() {
    for method in STRUCTURES.into_iter().chain([Structure::Sequential]) {
        let params = StreamingKMeans { method, half_life: Some(5000.0), ..StreamingKMeans::new(2) };
        let (mut stream, mut total) = (params.start(1, 0).unwrap(), 0.0);
        for batch in uniform(100_000, 0).chunks(2500) {
            insert(&mut stream, batch);
            total = stream
                .model(&Run::new())
                .unwrap()
                .details()
                .reals("cluster_weights")
                .unwrap()
                .iter()
                .sum();
        }
        assert!((total - 7213.968_f64).abs() < 1e-3, "{total} for {method:?}");
    }
}

#[test]
fn merged_summaries_stand_for_all_rows() {
    let (values, run) = (uniform(3 * 6000, 0), Run::new());
    let mut all = Coreset::new(3, 50, 0).unwrap();
    for (seed, shard) in (1..).zip(values.chunks(3 * 1500)) {
        let mut part = Coreset::new(3, 50, seed).unwrap();
        part.insert(&Data::new(shard, 3).unwrap(), &run).unwrap();
        all.merge(&Coreset::from_bytes(&part.to_bytes()).unwrap(), &run).unwrap();
    }
    assert_eq!(all.n_rows(), 6000);
    assert_close(bound(&all.snapshot(), &[0.5; 3]), cost(&values, None, &[0.5; 3], 3), "scatter");
    assert!(matches!(all.merge(&Coreset::new(2, 50, 0).unwrap(), &run), Err(Error::Width { .. })));
}

fn states() -> Vec<State> {
    let methods = STRUCTURES.into_iter().chain([Structure::Sequential]);
    let kmeans =
        |method| StreamingKMeans { half_life: Some(300.0), ..small(method, 6, 16) }.start(2, 3);
    let birch = Birch { threshold: 0.05, branching_factor: 3, ..Birch::new(4) }.start(2);
    let clustream =
        CluStream { n_micro_clusters: Some(12), max_idle: Some(40.0), ..CluStream::new(3) }
            .start(2, 3);
    // Only a stream without a half-life keeps a sample.
    let sampled = small(Structure::OnlineCc, 6, 4).start(2, 3);
    let others =
        [sampled.map(State::KMeans), birch.map(State::Birch), clustream.map(State::CluStream)];
    methods
        .map(|method| kmeans(method).map(State::KMeans))
        .chain(others)
        .map(Result::unwrap)
        .collect()
}

#[test]
fn a_restored_state_goes_on_bit_for_bit() {
    for mut unbroken in states() {
        let mut bytes = unbroken.to_bytes(None);
        for batch in uniform(2 * 1200, 0).chunks(2 * 23) {
            let mut restored = State::from_bytes(&bytes).unwrap().0;
            let [expected, found] = [&mut unbroken, &mut restored].map(|state| {
                state.insert(&Data::new(batch, 2).unwrap(), None, &Run::new()).unwrap();
                state.model(&Run::new()).unwrap().centers().to_vec()
            });
            bytes = restored.to_bytes(None);
            assert!(
                found == expected && bytes == unbroken.to_bytes(None),
                "{:?}",
                unbroken.method()
            );
        }
    }
}

#[test]
fn damaged_bytes_are_refused() {
    for mut state in states() {
        state.insert(&Data::new(&uniform(60, 0), 2).unwrap(), None, &Run::new()).unwrap();
        let bytes = state.to_bytes(None);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(
                State::from_bytes(&flipped).is_err() && State::from_bytes(&bytes[..at]).is_err()
            );
        }
    }
}
