//! The search for neighbours against a naive loop, on rows that are hard on rounding.

use klump::{Csr, Data, NearestNeighbors, NeighborMetric, Run};

use crate::support::{awkward, nearest, uniform};

/// Every row by its squared distance from `query`, and then by its number.
fn ranked(query: &[f64], rows: &[f64]) -> Vec<(f64, u32)> {
    let mut ranked =
        Vec::from_iter(rows.chunks(query.len()).map(|row| nearest(query, row).1).zip(0..));
    ranked.sort_by(|a, b| a.partial_cmp(b).unwrap());
    ranked
}

fn assert_naive(
    index: &NearestNeighbors,
    (rows, queries): (&[f64], &Data),
    values: &[f64],
    run: &Run,
    what: &str,
) {
    let (n_cols, count) = (queries.n_cols(), 6);
    let radius = ranked(&values[..n_cols], rows)[10].0.sqrt();
    let found = index.nearest(Some(queries), count, run).unwrap();
    let near = index.within(Some(queries), radius, run).unwrap();
    for (at, query) in values.chunks(n_cols).enumerate() {
        let ranked = ranked(query, rows);
        let n_near = ranked.partition_point(|one| one.0.sqrt() <= radius);
        for (found, len) in [(&found, count), (&near, n_near)] {
            let (rows, distances): (Vec<u32>, Vec<f64>) =
                ranked[..len].iter().map(|one| (one.1, one.0.sqrt())).unzip();
            assert_eq!(found.of(at), (&rows[..], &distances[..]), "query {at}, {what}");
        }
    }
    let own = index.nearest(None, count, run).unwrap();
    for (at, row) in rows.chunks(n_cols).enumerate().step_by(17) {
        let others =
            ranked(row, rows).into_iter().map(|one| one.1).filter(|&other| other as usize != at);
        assert_eq!(own.of(at).0, Vec::from_iter(others.take(count)), "row {at}, {what}");
    }
}

#[test]
fn every_instruction_set_finds_the_rows_and_bits_of_a_naive_loop() {
    for seed in 0..70 {
        let n_cols = [1, 2, 3, 6, 7, 17, 45][seed as usize % 7];
        let values = awkward(if seed % 3 == 0 { 90 } else { 900 }, n_cols, seed);
        let (queries, rows) = (&values[..60 * n_cols], &values[30 * n_cols..]);
        for isa in Run::instruction_sets() {
            let run = Run::new().with_instruction_set(isa);
            let index = NearestNeighbors::new(
                &Data::new(rows, n_cols).unwrap(),
                NeighborMetric::Euclidean,
                &run,
            )
            .unwrap();
            let what = format!("seed {seed} on {isa}");
            assert_naive(
                &index,
                (rows, &Data::new(queries, n_cols).unwrap()),
                queries,
                &run,
                &what,
            );
        }
    }
}

#[test]
fn wide_rows_without_structure_are_as_exact_in_bytes() {
    // Nothing can be skipped among these, so bytes pay.
    let (rows, queries) = (uniform(6000 * 256, 0), uniform(20 * 256, 1));
    for isa in Run::instruction_sets() {
        let run = Run::new().with_instruction_set(isa);
        let index =
            NearestNeighbors::new(&Data::new(&rows, 256).unwrap(), NeighborMetric::Euclidean, &run)
                .unwrap();
        let found = index.nearest(Some(&Data::new(&queries, 256).unwrap()), 10, &run).unwrap();
        for (at, query) in queries.chunks(256).enumerate() {
            assert_eq!(
                found.of(at).0,
                Vec::from_iter(ranked(query, &rows)[..10].iter().map(|one| one.1))
            );
        }
    }
}

#[test]
fn sparse_rows_have_the_bits_of_their_dense_form() {
    for seed in 0..10 {
        let mut rows = awkward(200, 12, seed);
        rows.iter_mut()
            .zip(uniform(2400, seed + 1))
            .for_each(|(cell, luck)| *cell *= f64::from(luck > 0.4));
        let stored = Vec::from_iter((0..rows.len()).filter(|&cell| rows[cell] != 0.0));
        let indptr =
            Vec::from_iter((0..=200).map(|row| stored.partition_point(|&cell| cell < 12 * row)));
        let (indices, values): (Vec<usize>, Vec<f64>) =
            stored.iter().map(|&cell| (cell % 12, rows[cell])).unzip();
        let (data, run) =
            (Data::sparse(Csr::new(&indptr, &indices, &values, 12).unwrap()), Run::new());
        let index = NearestNeighbors::new(&data, NeighborMetric::Euclidean, &run).unwrap();
        assert_naive(&index, (&rows, &data), &rows, &run, &format!("seed {seed}"));
    }
}

#[test]
fn rows_at_every_scale_do_not_make_a_deep_tree() {
    let values = Vec::from_iter((-1000..400).map(|power| 2_f64.powi(power)));
    let (data, run) = (Data::new(&values, 1).unwrap(), Run::new());
    let found = NearestNeighbors::new(&data, NeighborMetric::Euclidean, &run)
        .unwrap()
        .nearest(None, 1, &run)
        .unwrap();
    assert_eq!(found.rows[600..], Vec::from_iter(599..1399));
}

#[test]
fn duplicates_are_chained_and_keep_their_first_row() {
    let (data, run) = (Data::new(&[5.0, 0.0, 1.0, 9.0, 2.0, 5.0], 1).unwrap(), Run::new());
    let index = NearestNeighbors::new(&data, NeighborMetric::Euclidean, &run).unwrap();
    let found = index.duplicates(1.0, &run).unwrap();
    assert_eq!(
        (found.groups(), Vec::from_iter(found.kept())),
        (vec![vec![0, 5], vec![1, 2, 4]], vec![0, 1, 3])
    );
    assert_eq!(index.duplicates(0.0, &run).unwrap().groups(), [[0, 5]]);
    assert!(index.duplicates(f64::NAN, &run).is_err());
}

#[test]
fn too_many_pairs_within_a_radius_are_refused() {
    let (values, run) = (uniform(4000, 0), Run::new().with_memory(1 << 20));
    let index =
        NearestNeighbors::new(&Data::new(&values, 2).unwrap(), NeighborMetric::Euclidean, &run)
            .unwrap();
    assert!(index.within(None, 0.01, &run).is_ok());
    assert!(index.within(None, 1.0, &run).unwrap_err().to_string().contains("above the budget"));
}
