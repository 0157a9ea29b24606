//! Seeded problems, and the soft engine's updates done the slow way.

use klump::{Algorithm, Data, Fit, Run, catalog};
use rand::RngExt;
use serde_json::{Value, json};

use crate::support::{data, random, some_weights, uniform};

pub fn configured(method: &str, params: Value) -> Box<dyn Algorithm> {
    catalog::find(method).unwrap().configure(params).unwrap()
}

/// Loose groups in three views of one width.
pub struct Problem {
    pub values: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub n_cols: usize,
    pub k: usize,
    pub views: Vec<Vec<usize>>,
}

impl Problem {
    pub fn new(seed: u64) -> Self {
        let mut random = random(seed);
        let (n_rows, k) = (random.random_range(30..230), random.random_range(2..10));
        let n_cols = 3 * random.random_range(1..8);
        let (centers, mut values) = (uniform(k * n_cols, !seed), uniform(n_rows * n_cols, seed));
        values.iter_mut().zip(centers.iter().cycle()).for_each(|(value, center)| *value += center);
        let views = (0..3).map(|view| (view..n_cols).step_by(3).collect()).collect();
        Self {
            values,
            weights: some_weights(n_rows, [0, 1, 3][seed as usize % 3]),
            n_cols,
            k,
            views,
        }
    }

    pub fn data(&self) -> Data<'_> {
        data(&self.values, self.n_cols, &self.weights)
    }

    /// Near the first rows, but on none.
    pub fn start(&self) -> Vec<f64> {
        self.values[..self.k * self.n_cols].iter().map(|value| value * 0.9).collect()
    }

    /// Five iterations from the start.
    pub fn fit(&self, method: &str, mut params: Value, run: &Run) -> Fit {
        let fixed = json!({"n_clusters": self.k, "max_iter": 5, "tol": 0.0});
        for (name, value) in fixed.as_object().unwrap() {
            params.as_object_mut().unwrap().entry(name).or_insert(value.clone());
        }
        let mut method = configured(method, params);
        method.start_from(self.start()).unwrap();
        method.fit_with(&self.data(), run).unwrap()
    }

    pub fn unscaled(&self, mut params: Value) -> Value {
        (params["views"], params["scale_views"]) = (json!(self.views), json!(false));
        params
    }
}

/// The updates as they are written down, with every membership stored.
pub struct Reference {
    pub gamma: Option<f64>,
    pub m: f64,
    pub rho: f64,
}

impl Reference {
    /// For one row, the squared distances and the memberships of each view.
    pub fn row(
        &self,
        row: &[f64],
        centers: &[f64],
        views: &[Vec<usize>],
        w: &[f64],
    ) -> [Vec<Vec<f64>>; 2] {
        let in_view = |view: &Vec<usize>| -> Vec<f64> {
            let distance = |z: &[f64]| view.iter().map(|&f| (row[f] - z[f]).powi(2)).sum();
            centers.chunks(row.len()).map(distance).collect()
        };
        let d: Vec<_> = views.iter().map(in_view).collect();
        let memberships = |v: usize| {
            let share = |c: usize| {
                let s: f64 = d.iter().zip(w).map(|(d, w)| w * d[c]).sum();
                let e = (1.0 - self.rho) * w.len() as f64 * w[v] * d[v][c] + self.rho * s;
                self.gamma.map_or(e.powf(-1.0 / (self.m - 1.0)), |gamma| (-e / gamma).exp())
            };
            normalized((0..d[0].len()).map(share).collect())
        };
        let u = (0..views.len()).map(memberships).collect();
        [d, u]
    }

    /// The next centres, and each view's dispersion about them.
    pub fn step(&self, problem: &Problem, centers: &[f64], w: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let Problem { values, n_cols, views, .. } = problem;
        let power = if self.gamma.is_some() { 1.0 } else { self.m };
        let rows = values.chunks(*n_cols);
        let u: Vec<_> =
            rows.clone().map(|row| self.row(row, centers, views, w)[1].clone()).collect();
        let q = |i: usize, v: usize, c: usize| {
            let mean = u[i].iter().map(|u| u[c].powf(power)).sum::<f64>() / w.len() as f64;
            let weight = problem.weights.as_ref().map_or(1.0, |weights| weights[i]);
            weight * ((1.0 - self.rho) * u[i][v][c].powf(power) + self.rho * mean)
        };
        let (mut next, mut dispersions) = (centers.to_vec(), vec![0.0; w.len()]);
        for (v, c) in (0..w.len()).flat_map(|v| (0..problem.k).map(move |c| (v, c))) {
            let q: Vec<f64> = (0..u.len()).map(|i| q(i, v, c)).collect();
            let sum = |term: &dyn Fn(&[f64]) -> f64| {
                rows.clone().zip(&q).map(|(x, q)| q * term(x)).sum::<f64>()
            };
            for &f in &views[v] {
                let mean = sum(&|x| x[f]) / sum(&|_| 1.0);
                next[c * n_cols + f] = mean;
                dispersions[v] += sum(&|x| (x[f] - mean).powi(2));
            }
        }
        (next, dispersions)
    }
}

pub fn normalized(shares: Vec<f64>) -> Vec<f64> {
    shares.iter().map(|share| share / shares.iter().sum::<f64>()).collect()
}
