//! The one pass over the rows that an assignment takes: each goes to its cheapest cluster at the
//! present prices, and those near a border are listed.

use klump_kernels::{PricedCenters, Rows, Transfers, choose};

use super::limits::Capacities;
use super::thresholds::{LISTED, PROBES};
use crate::base::parallel;
use crate::{Result, Run};

/// The rows whose costs are held at once, which stay in the first cache at a hundred clusters.
const CHUNK: usize = 24;
const MOST_STRETCHES: usize = 32;

/// What one assignment leaves to the next, with other centres or on more rows. Any values are
/// right, and good ones are fast.
#[derive(Clone, Debug)]
pub(super) struct Prices {
    /// By cluster. Positive for one that is full, and negative for one that is at its least.
    pub values: Vec<f64>,
    /// For each cluster, the loss within which a quarter of its rows could go elsewhere.
    quartiles: Vec<f64>,
    n_scans: usize,
}

impl Prices {
    pub fn new(values: Vec<f64>) -> Self {
        Self { values, quartiles: Vec::new(), n_scans: 0 }
    }
}

/// The cheapest assignment at some prices, whatever the limits.
pub(super) struct Scan {
    pub labels: Vec<u32>,
    pub loads: Vec<i64>,
    /// The sum of the rows' amounts times their squared distances.
    pub cost: f64,
    /// Of each stretch of rows.
    pub transfers: Vec<Transfers>,
}

/// The rows of an assignment, and its centres.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub rows: Rows<'a>,
    pub capacities: &'a Capacities<'a>,
    pub centers: &'a [f64],
    pub run: &'a Run,
}

impl Problem<'_> {
    pub fn n_clusters(&self) -> usize {
        self.capacities.min.len()
    }

    pub fn scan(&self, packed: &PricedCenters, prices: &mut Prices) -> Result<Scan> {
        let Self { rows, capacities, run, .. } = *self;
        let (isa, n_rows, k) = (run.isa()?, rows.n_rows(), self.n_clusters());
        let mut padded = prices.values.clone();
        padded.resize(PricedCenters::width(k), 0.0);
        // Borders move less and less.
        prices.n_scans += 1;
        if prices.n_scans.is_power_of_two() {
            prices.quartiles = self.quartiles(packed, &padded)?;
        }
        let listed_share = (LISTED / (n_rows as f64 / k as f64).sqrt()).min(0.5);
        let reaches = Vec::from_iter(prices.quartiles.iter().map(|loss| 4.0 * listed_share * loss));

        let mut labels = vec![0; n_rows];
        // Each stretch has a table of all pairs of clusters, which its rows must outweigh.
        let len = n_rows.div_ceil(MOST_STRETCHES).max(32 * k).max(1024);
        let cycles = n_rows * padded.len() * (4 + rows.n_cols()) / 8;
        let stretches = parallel::map(run, cycles, labels.chunks_mut(len), |stretch, labels| {
            let (mut transfers, mut loads, mut cost) = (Transfers::new(k), vec![0; k], 0.0);
            let (mut cells, mut costs, mut own) =
                (vec![], vec![0.0; CHUNK * padded.len()], [0.0; CHUNK]);
            for (chunk, labels) in labels.chunks_mut(CHUNK).enumerate() {
                if chunk % 64 == 63 {
                    run.check()?;
                }
                let (first, costs) =
                    (stretch * len + chunk * CHUNK, &mut costs[..labels.len() * padded.len()]);
                packed.costs(isa, (&rows, first), &mut cells, costs);
                choose(isa, costs, &padded, labels, &mut own);
                for ((row, &label), own) in (first..).zip(&*labels).zip(&mut own) {
                    let amount = capacities.amount(row);
                    loads[label as usize] += amount;
                    cost += amount as f64 * *own;
                    if amount == 0 {
                        *own = f64::INFINITY;
                    }
                }
                transfers.add(isa, first, (costs, labels, &own), (&padded, &reaches));
            }
            Ok((transfers, loads, cost))
        })?;
        run.count_distances(n_rows * k);
        let mut scan = Scan { labels, loads: vec![0; k], cost: 0.0, transfers: Vec::new() };
        for (transfers, loads, cost) in stretches {
            scan.loads.iter_mut().zip(loads).for_each(|(total, load)| *total += load);
            scan.cost += cost;
            scan.transfers.push(transfers);
        }
        Ok(scan)
    }

    /// See [`Prices::quartiles`].
    fn quartiles(&self, packed: &PricedCenters, prices: &[f64]) -> Result<Vec<f64>> {
        let (isa, n_rows, k) = (self.run.isa()?, self.rows.n_rows(), self.n_clusters());
        let (mut cells, mut costs, mut losses) = (vec![], prices.to_vec(), vec![Vec::new(); k]);
        for row in (0..n_rows).step_by(n_rows.div_ceil(PROBES * k)) {
            self.run.check()?;
            packed.costs(isa, (&self.rows, row), &mut cells, &mut costs);
            let [(own, first), (_, second)] = [(); 2].map(|()| {
                let (mut label, mut cost) = ([0], [0.0]);
                choose(isa, &mut costs, prices, &mut label, &mut cost);
                (label[0] as usize, cost[0] + prices[label[0] as usize])
            });
            losses[own].push(second - first);
        }
        let quartile = |mut losses: Vec<f64>| match losses.len() {
            0 => 0.0,
            len => *losses.select_nth_unstable_by(len / 4, f64::total_cmp).1,
        };
        Ok(losses.into_iter().map(quartile).collect())
    }
}
