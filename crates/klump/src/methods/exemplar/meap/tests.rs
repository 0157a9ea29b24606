//! The messages, which the public interface does not show, against the plain equations.

use rand::RngExt;

use super::*;

type Square = Vec<Vec<f64>>;

fn links(points: &[f64], run: &Run) -> Links {
    let rows = Vec::from_iter(0..points.len() as u32);
    Links::dense(costs::squared(&Data::new(points, 1).unwrap(), &rows, run).unwrap())
}

/// One damped sweep with every message stored.
fn sweep(s: &Square, opt_outs: &[f64], r: &mut Square, a: &mut Square, damping: f64) {
    let others = |skipped: usize| (0..s.len()).filter(move |&at| at != skipped);
    for (i, k) in (0..s.len()).flat_map(|i| (0..s.len()).map(move |k| (i, k))) {
        let rival = others(k).map(|j| s[i][j] + a[i][j]).fold(opt_outs[i], f64::max);
        r[i][k] = damping * r[i][k] + (1.0 - damping) * (s[i][k] - rival);
    }
    for (i, k) in (0..s.len()).flat_map(|i| (0..s.len()).map(move |k| (i, k))) {
        let total: f64 = others(k).filter(|&j| j != i).map(|j| r[j][k].max(0.0)).sum();
        let fresh = if i == k { total } else { (r[k][k] + total).min(0.0) };
        a[i][k] = damping * a[i][k] + (1.0 - damping) * fresh;
    }
}

fn assert_messages(layer: &Layer, r: &Square, a: &Square) {
    for (i, k) in (0..r.len()).flat_map(|i| (0..r.len()).map(move |k| (i, k))) {
        let (responsibility, availability) = layer.messages(i, k);
        assert!((responsibility - r[i][k]).abs() < 1e-4, "r({i},{k})");
        assert!((availability - a[i][k]).abs() < 1e-4, "a({i},{k})");
        assert!(if i == k { availability >= -1e-12 } else { availability <= 0.0 });
    }
}

#[test]
fn three_points_give_the_messages_worked_out_by_hand() {
    let run = Run::new();
    let links = links(&[0.0, 1.0, 3.0], &run);
    let lower =
        FacilityLocation { links: &links, weights: &[1.0; 3], penalties: vec![2.0; 3], run: &run };
    let mut joint = Joint::new(&Levels { lower, linkage: 0.5, super_penalty: 1.0 }, 0.5).unwrap();
    let is_near = |found: f64, expected: f64| (found - expected).abs() < 1e-6;
    for (iteration, belief) in [-1.0625, -0.476562, -0.008789].into_iter().enumerate() {
        joint.iterate().unwrap();
        assert!(is_near(joint.belief(0), belief) && is_near(joint.belief(2), 1.0));
        let expected = [
            [-0.75, 0.375, -0.625, 0.0],
            [0.75, -0.375, -0.375, -0.3125],
            [-4.0, 0.0, -2.375, 0.0],
        ];
        for (to, expected) in expected.into_iter().enumerate().filter(|_| iteration == 0) {
            let ((r, a), (phi, gamma)) = (joint.lower.messages(0, to), joint.upper.messages(0, to));
            assert!([r, a, phi, gamma].into_iter().zip(expected).all(|(x, y)| is_near(x, y)));
        }
    }
}

#[test]
fn both_layers_follow_the_plain_equations_and_without_linkage_are_affinity_propagation() {
    for (seed, isa) in (0..12).zip(Run::instruction_sets().into_iter().cycle()) {
        let run = Run::new().with_seed(seed).with_instruction_set(isa);
        let (n, mut random) = (3 + 2 * seed as usize, run.random(1));
        let mut draw = || Vec::from_iter((0..n).map(|_| random.random_range(0.5..4.0)));
        let (links, weights, penalties) = (links(&draw(), &run), draw(), draw());
        let (linkage, damping) =
            ([0.0, 0.1, 0.5][seed as usize % 3], [0.5, 0.9][seed as usize % 2]);
        let lower = FacilityLocation {
            links: &links,
            weights: &weights,
            penalties: penalties.clone(),
            run: &run,
        };
        let options = lower.options();
        let mut alone = Layer::new(&links, &weights, damping, &run).unwrap();
        let mut joint =
            Joint::new(&Levels { lower, linkage, super_penalty: linkage }, damping).unwrap();

        let square = |cell: &dyn Fn(usize, usize) -> f64| -> Square {
            (0..n).map(|i| (0..n).map(|k| cell(i, k)).collect()).collect()
        };
        let l = square(&|i, k| -linkage * if i == k { 1.0 } else { links.cost(i, k) });
        let [mut r, mut a, mut phi, mut gamma] = [(); 4].map(|()| square(&|_, _| 0.0));
        for _ in 0..15 {
            let u = |i: usize| (0..n).map(|k| l[i][k] + gamma[i][k]).fold(f64::MIN, f64::max);
            let s = square(&|i, k| {
                if i == k { u(i) - penalties[i] } else { -weights[i] * links.cost(i, k) }
            });
            sweep(&s, &vec![f64::MIN; n], &mut r, &mut a, damping);
            let best = |i: usize| {
                (0..n).filter(|&j| j != i).map(|j| s[i][j] + a[i][j]).fold(f64::MIN, f64::max)
            };
            let opt_outs = Vec::from_iter((0..n).map(|i| best(i) + penalties[i] - a[i][i]));
            sweep(&l, &opt_outs, &mut phi, &mut gamma, damping);
            joint.iterate().unwrap();
            assert_messages(&joint.lower, &r, &a);
            assert_messages(&joint.upper, &phi, &gamma);
            alone.sweep(&options).unwrap();
        }
        if linkage == 0.0 {
            alone.receive().unwrap();
            assert_messages(&alone, &r, &a);
        }
    }
}
