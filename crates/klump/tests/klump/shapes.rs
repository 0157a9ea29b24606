//! The methods on neighbours against their definitions.

use klump::{
    AgglomerativeClustering, Algorithm, DBSCAN, Data, HDBSCAN, Hierarchy, Linkage, ModelFile,
    NOISE, Run, SpanningTreeCut,
};

use crate::support::{awkward, data, nearest, some_weights, uniform};

#[test]
fn core_rows_share_a_cluster_if_a_chain_joins_them_and_far_rows_are_noise() {
    for seed in 0..24 {
        let (values, eps) = (uniform(2 * 80, seed), 0.1 + 0.01 * seed as f64);
        let weights = some_weights(80, seed % 2 + seed % 3 / 2 * 3);
        let fit =
            DBSCAN { min_samples: 4, ..DBSCAN::new(eps) }.fit(&data(&values, 2, &weights)).unwrap();
        let (rows, weight) = (Vec::from_iter(values.chunks(2)), |row: usize| {
            weights.as_ref().map_or(1.0, |all| all[row])
        });
        let near = |a: usize, b: usize| nearest(rows[a], rows[b]).1 <= eps * eps;
        let is_core = |&a: &usize| {
            weight(a) > 0.0 && (0..80).filter(|&b| near(a, b)).map(weight).sum::<f64>() >= 4.0
        };
        let cores = Vec::from_iter((0..80).filter(is_core));
        // Each core row takes the lowest row that it can reach.
        let mut roots = Vec::from_iter(0..80);
        for _ in 0..80 {
            for (&a, &b) in cores.iter().flat_map(|a| cores.iter().map(move |b| (a, b))) {
                roots[a] = if near(a, b) { roots[a].min(roots[b]) } else { roots[a] };
            }
        }
        for row in 0..80 {
            let reaching = Vec::from_iter(cores.iter().filter(|&&core| near(row, core)));
            assert_eq!(fit.labels[row] == NOISE, reaching.is_empty());
            assert!(
                reaching.is_empty()
                    || reaching.iter().any(|&&core| fit.labels[core] == fit.labels[row])
            );
        }
        for (&a, &b) in cores.iter().flat_map(|a| cores.iter().map(move |b| (a, b))) {
            assert_eq!(fit.labels[a] == fit.labels[b], roots[a] == roots[b]);
        }
        assert!(weights.is_some() || fit.sizes.is_sorted_by(|a, b| a >= b));
    }
}

#[test]
fn rows_that_are_all_noise_make_a_model_too() {
    let rows = Data::new(&[0.0, 10.0, 20.0], 1).unwrap();
    let fit = DBSCAN::new(0.5).fit(&rows).unwrap();
    assert_eq!((fit.n_noise(), fit.sizes.len(), fit.objective()), (3, 0, None));
    let bytes = ModelFile::new("dbscan", DBSCAN::new(0.5).params(), &fit).to_bytes().unwrap();
    let model = ModelFile::from_bytes(&bytes).unwrap().model;
    assert_eq!(model.predict(&rows).unwrap(), [NOISE; 3]);
    assert!(model.inertia(&rows, &Run::new()).unwrap_err().to_string().contains("no centres"));
}

fn heights(algorithm: &impl Algorithm, data: &Data, run: &Run) -> Vec<f64> {
    let hierarchy = algorithm.fit_with(data, run).unwrap().model.hierarchy().unwrap();
    hierarchy.merges().iter().map(|merge| merge.height).collect()
}

#[test]
fn the_spanning_tree_has_the_heights_that_prim_finds() {
    for seed in 0..40 {
        let (n_cols, min_samples) =
            ([2, 9, 4, 41][seed as usize % 4], [1, 4, 25][seed as usize % 3]);
        let values = awkward(450, n_cols, seed);
        let rows = Vec::from_iter(values.chunks(n_cols));
        let squares = Vec::from_iter(
            rows.iter().map(|a| Vec::from_iter(rows.iter().map(|b| nearest(a, b).1))),
        );
        let core =
            |own: &Vec<f64>| *own.clone().select_nth_unstable_by(min_samples - 1, f64::total_cmp).1;
        let cores = Vec::from_iter(squares.iter().map(core));
        let (mut outside, mut last, mut expected) =
            (Vec::from_iter((1..450).map(|row| (f64::MAX, row))), 0, vec![]);
        while !outside.is_empty() {
            for (cost, row) in &mut outside {
                *cost = cost.min(squares[last][*row].max(cores[last]).max(cores[*row]));
            }
            let next = (0..outside.len()).min_by(|&a, &b| outside[a].0.total_cmp(&outside[b].0));
            let (cost, row) = outside.swap_remove(next.unwrap());
            expected.push(cost.sqrt());
            last = row;
        }
        expected.sort_by(f64::total_cmp);
        let hdbscan = HDBSCAN { min_samples: Some(min_samples), ..HDBSCAN::default() };
        for isa in Run::instruction_sets() {
            let found = heights(
                &hdbscan,
                &data(&values, n_cols, &None),
                &Run::new().with_instruction_set(isa),
            );
            assert!(found == expected, "seed {seed} on {isa}");
        }
    }
}

#[test]
fn the_heights_of_ward_add_up_to_the_weighted_sum_of_squares_of_each_cut() {
    for seed in 0..12 {
        let n_cols = [1, 3, 20][seed as usize % 3];
        let (values, weights) =
            (uniform(700 * n_cols, seed), some_weights(700, seed % 2 * 3 + seed / 6));
        let (rows, ward) = (data(&values, n_cols, &weights), AgglomerativeClustering::new(1));
        let hierarchy = ward.fit(&rows).unwrap().model.hierarchy().unwrap();
        for n_clusters in [1, 9, 200] {
            let (labels, mut total) = (hierarchy.cut(n_clusters).labels, 0.0);
            for (cluster, col) in
                (0..n_clusters as u32).flat_map(|k| (0..n_cols).map(move |col| (k, col)))
            {
                let cell = |row: usize| {
                    (values[row * n_cols + col], weights.as_ref().map_or(1.0, |all| all[row]))
                };
                let cells =
                    Vec::from_iter((0..700).filter(|&row| labels[row] == cluster).map(cell));
                let mean = cells.iter().map(|(x, w)| x * w).sum::<f64>()
                    / cells.iter().map(|c| c.1).sum::<f64>();
                total += cells.iter().map(|(x, w)| w * (x - mean).powi(2)).sum::<f64>();
            }
            let merges = &hierarchy.merges()[..700 - n_clusters];
            let grown: f64 = merges.iter().map(|merge| merge.height.powi(2) / 2.0).sum();
            assert!((grown - total).abs() < 1e-9 * total, "{grown} for {total}, seed {seed}");
        }
    }
}

#[test]
fn a_chain_of_growing_gaps_and_a_lattice_merge_to_the_end() {
    let chain = Vec::from_iter((0..3000).map(|at| f64::from(at).powi(2)));
    let lattice = Vec::from_iter((0..2500).flat_map(|at| [at / 50, at % 50]).map(f64::from));
    for (values, n_cols) in [(chain, 1), (lattice, 2)] {
        for linkage in [Linkage::Ward, Linkage::Single] {
            let method = AgglomerativeClustering { linkage, ..AgglomerativeClustering::new(4) };
            let heights = heights(&method, &data(&values, n_cols, &None), &Run::new());
            assert!(
                heights.is_sorted()
                    && heights[0] == 1.0
                    && heights.len() + 1 == values.len() / n_cols
            );
        }
    }
}

#[test]
fn the_least_size_of_a_tree_cut_gives_way_where_it_must() {
    let values = Vec::from_iter((0..40).map(|at| if at < 38 { 0.0 } else { f64::from(at) }));
    assert_eq!(SpanningTreeCut::new(3).fit(&data(&values, 1, &None)).unwrap().sizes, [38, 1, 1]);
}

#[test]
fn a_linkage_that_is_no_tree_is_refused() {
    assert_eq!(
        Hierarchy::from_linkage(&[0., 1., 1., 2., 2., 3., 4., 3.]).unwrap().cut(2).labels,
        [0, 0, 1]
    );
    for second in [[1., 2., 4., 2.], [2., 4., 4., 3.], [2., 3., 0.5, 3.], [2., 2., 4., 2.]] {
        assert!(Hierarchy::from_linkage(&[[0., 1., 1., 2.], second].concat()).is_err());
    }
}
