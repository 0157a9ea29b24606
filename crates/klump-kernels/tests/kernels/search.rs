use klump_kernels::{
    Balls, Block, Bounds, Drift, Frame, Grouping, Isa, Packer, Panels, Precision, Rows,
};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, RngExt};

use crate::cases::{Case, naive_distance};

/// Fewer for NEON, which CI runs under emulation.
const CASES: u64 = if cfg!(target_arch = "aarch64") { 450 } else { 2700 };

fn packers(frame: &Frame) -> impl Iterator<Item = Packer> {
    Isa::available().into_iter().flat_map(move |isa| {
        [Precision::I16, Precision::I8, Precision::F32]
            .map(|precision| Packer::new(isa, frame.clone(), precision))
    })
}

fn some_grouping(n_centers: usize, random: &mut impl Rng) -> Grouping {
    let mut order: Vec<u32> = (0..n_centers as u32).collect();
    order.shuffle(random);
    match [0, 1, 8, 24, 1000].choose(random).unwrap() {
        0 => Grouping::plain(n_centers),
        &group_len => Grouping::new(order, group_len),
    }
}

/// Each row's squared distance to each centre.
fn naive_distances(block: &Block, centers: &[f64]) -> Vec<Vec<f64>> {
    let to_each =
        |row: Vec<f64>| centers.chunks(row.len()).map(|c| naive_distance(&row, c)).collect();
    block.range.clone().map(|row| to_each(block.rows.gather([row]))).collect()
}

/// The labels are the naive ones, the bounds hold, and every tie is listed.
fn assert_exact(bounds: &Bounds, distances: &[Vec<f64>], packer: &Packer, what: &str) {
    let what = format!("{what}, {} {:?}", packer.isa().name(), packer.precision());
    let in_frame = |squared: f64| squared.sqrt() * packer.frame().scale();
    let runner_up = bounds.runner_up();
    for (row, distances) in distances.iter().enumerate() {
        let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
        let label = distances.iter().position(|&distance| distance == least).unwrap();
        let others = distances.iter().enumerate().filter(|&(center, _)| center != label);
        let second = others.fold(f64::INFINITY, |second, (_, &distance)| second.min(distance));
        assert_eq!(bounds.labels()[row] as usize, label, "label of row {row}, {what}");
        assert!(second > least || bounds.tied_rows().contains(&(row as u32)), "tie {row}, {what}");
        // The `f32` search writes bounds only after a reset.
        if packer.precision() == Precision::F32 && what.contains("step") {
            continue;
        }
        // Bounds beyond the range of `f32` round to zero or infinity; the filter never trusts those.
        if (1e-30..1e15).contains(&in_frame(least)) {
            assert!(f64::from(bounds.upper()[row]) >= in_frame(least), "upper {row}, {what}");
        }
        let is_shed = what.contains("guess");
        assert!(is_shed || f64::from(runner_up[row]) <= in_frame(second), "lower {row}, {what}");
    }
}

fn packed(packer: &Packer, block: &Block) -> Vec<i32> {
    let mut words = vec![0; packer.block_len(block.range.len())];
    packer.pack(&block.rows, block.range.clone(), &mut words);
    words
}

#[test]
fn a_fresh_search_equals_the_naive_loop() {
    for seed in 0..CASES {
        let case = Case::new(seed);
        let (mut random, mut rows) = (case.random.clone(), case.rows());
        let n_rows = rows.n_rows();
        let selection: Vec<u32> = (0..40).map(|_| random.random_range(0..n_rows as u32)).collect();
        let factors: Vec<f64> = (0..n_rows).map(|_| random.random_range(0.5..2.0)).collect();
        match random.random_range(0..8) {
            0 => rows = rows.select(&selection),
            1 => rows = rows.scaled(&factors),
            _ => {}
        }
        let first = rows.n_rows() / 3 * random.random_range(0..2);
        let block = Block { rows, range: first..rows.n_rows(), packed: None };
        let distances = naive_distances(&block, &case.centers);
        // Fitting takes its frame from the rows, and predicting from the centres.
        let centers = Rows::new(&case.centers, case.n_cols);
        for packer in packers(&Frame::new(if random.random() { &rows } else { &centers })) {
            let grouping = some_grouping(centers.n_rows(), &mut random);
            let panels = Panels::new(packer.clone(), grouping, case.centers.clone());
            let words = packed(&packer, &block);
            for packed in [None, Some(&words[..])] {
                let mut bounds = Bounds::default();
                bounds.reset(block.range.len(), panels.grouping());
                bounds.search(&Block { packed, ..block.clone() }, &panels, None);
                assert_exact(&bounds, &distances, &packer, &format!("seed {seed} {:?}", case.kind));
            }
        }
    }
}

#[test]
fn a_search_from_right_or_wrong_guesses_equals_the_naive_loop() {
    for seed in 0..CASES / 2 {
        let case = Case::new(seed);
        let (mut random, rows) = (case.random.clone(), case.rows());
        let block = Block { rows, range: rows.n_rows() / 3..rows.n_rows(), packed: None };
        let distances = naive_distances(&block, &case.centers);
        let guess = |own: &Vec<f64>| match random.random_bool(0.7) {
            true => (0..own.len()).min_by(|&a, &b| own[a].total_cmp(&own[b])).unwrap() as u32,
            false => random.random_range(0..own.len() as u32),
        };
        let guesses = Vec::from_iter(distances.iter().map(guess));
        for packer in packers(&Frame::new(&rows)).filter(|one| one.precision() != Precision::F32) {
            let grouping = some_grouping(case.centers.len() / case.n_cols, &mut random);
            let panels = Panels::new(packer.clone(), grouping, case.centers.clone());
            let mut bounds = Bounds::default();
            bounds.guess(&guesses);
            bounds.search_from_guesses(&block, (&panels, &Balls::new(&panels)), None);
            assert_exact(&bounds, &distances, &packer, &format!("guess {seed} {:?}", case.kind));
        }
    }
}

/// Some centres rest, some creep, and some jump onto a row or onto each other.
fn moved(centers: &[f64], rows: &Rows, random: &mut impl Rng) -> Vec<f64> {
    let all = Rows::new(centers, rows.n_cols());
    let boldest = random.random_range(2..=6);
    let mut next = Vec::new();
    for center in centers.chunks(rows.n_cols()) {
        let among = if random.random_bool(0.8) { rows } else { &all };
        let target = among.gather([random.random_range(0..among.n_rows())]);
        match [0.0, 1e-9, 1e-4, 0.02, 0.5, 1.0][random.random_range(0..boldest)] {
            1.0 => next.extend(target),
            share => next.extend(center.iter().zip(target).map(|(c, t)| c + share * (t - c))),
        }
    }
    next
}

#[test]
fn bounds_carried_over_moving_centres_keep_labels_exact() {
    let (mut scans, mut full_scans) = (0, 0);
    for seed in CASES..CASES + CASES / 3 {
        let case = Case::new(seed);
        let (mut random, rows) = (case.random.clone(), case.rows());
        let block = Block { rows, range: 0..rows.n_rows(), packed: None };
        let mut steps = vec![case.centers.clone()];
        for step in 0..6 {
            steps.push(moved(&steps[step], &rows, &mut random));
        }
        let distances: Vec<_> = steps.iter().map(|step| naive_distances(&block, step)).collect();
        for packer in packers(&Frame::new(&rows)) {
            let grouping = some_grouping(case.centers.len() / case.n_cols, &mut random);
            let mut panels = Panels::new(packer.clone(), grouping, case.centers.clone());
            let grouping = panels.grouping().clone();
            let words = packed(&packer, &block);
            let block =
                Block { packed: random.random_bool(0.5).then_some(&words), ..block.clone() };
            let mut bounds = Bounds::default();
            bounds.reset(rows.n_rows(), &grouping);
            bounds.search(&block, &panels, None);
            for (step, (centers, distances)) in steps.iter().zip(&distances).enumerate().skip(1) {
                let pairs = panels.centers().chunks(case.n_cols).zip(centers.chunks(case.n_cols));
                let shifts =
                    pairs.map(|(a, b)| naive_distance(a, b).sqrt() * packer.frame().scale());
                bounds.loosen(packer.isa(), &Drift::new(&grouping, shifts));
                panels.swap_centers(&mut centers.clone());
                let (mut labels, mut moves) = (bounds.labels().to_vec(), Vec::new());
                let cost = bounds.search(&block, &panels, Some(&mut moves));
                if packer.precision() != Precision::F32 {
                    scans += cost.scans;
                    full_scans += rows.n_rows() * grouping.n_groups();
                }
                let what = format!("seed {seed} {:?} step {step}", case.kind);
                assert_exact(&bounds, distances, &packer, &what);
                for step in moves {
                    let (label, new) = (&mut labels[step.row as usize], bounds.labels());
                    assert!(*label == step.from && *label != new[step.row as usize], "{what}");
                    *label = new[step.row as usize];
                }
                assert_eq!(labels, bounds.labels(), "a move is missing, {what}");
            }
        }
    }
    assert!(scans < full_scans * 3 / 4, "the bounds must be skipping work to be under test");
}

#[test]
fn the_widest_rows_do_not_overflow_the_integer_sums() {
    for n_cols in [70_000, 1 << 17, (1 << 17) + 1] {
        let cells: Vec<f64> = [1.0, -1.0, 0.0].iter().flat_map(|&v| vec![v; n_cols]).collect();
        let centers: Vec<f64> = [0.1, -0.9, 0.9].iter().flat_map(|&v| vec![v; n_cols]).collect();
        let block = Block { rows: Rows::new(&cells, n_cols), range: 0..3, packed: None };
        for packer in packers(&Frame::new(&block.rows)) {
            let panels = Panels::new(packer.clone(), Grouping::plain(3), centers.clone());
            let mut bounds = Bounds::default();
            bounds.reset(3, panels.grouping());
            bounds.search(&block, &panels, None);
            assert_exact(&bounds, &naive_distances(&block, &centers), &packer, "wide");
        }
    }
}

#[test]
fn rows_that_are_not_finite_are_flagged() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e200] {
        for (n_cols, at) in [(1, 0), (3, 59), (9, 17), (20, 399)] {
            let mut cells: Vec<f64> = (0..20 * n_cols).map(|cell| (cell % 7) as f64).collect();
            let (frame, centers) = (Frame::new(&Rows::new(&cells, n_cols)), cells.clone());
            cells[at] = bad;
            let block = Block { rows: Rows::new(&cells, n_cols), range: 0..20, packed: None };
            for packer in packers(&frame) {
                let in_range = packer.pack(&block.rows, 0..20, &mut vec![0; packer.block_len(20)]);
                assert!(!in_range || packer.precision() == Precision::F32);
                let panels = Panels::new(packer, Grouping::plain(20), centers.clone());
                let mut bounds = Bounds::default();
                bounds.reset(20, panels.grouping());
                assert!(bounds.search(&block, &panels, None).out_of_range);
            }
        }
    }
}
