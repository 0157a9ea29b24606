//! Centres with prices, which keep the clusters of the training rows within their limits.

use klump_kernels::{PricedCenters, Rows, choose};

use super::{Predictor, squares_to_own};
use crate::base::parallel::{self, block_rows};
use crate::data::{Points, check_cells, sphere};
use crate::{Assignment, Data, Error, Metric, Model, Result, Run};

const CHUNK: usize = 24;

/// A row joins the cluster for which its squared distance plus the price is least.
#[derive(Debug)]
pub(super) struct Priced {
    centers: Vec<f64>,
    packed: PricedCenters,
    prices: Vec<f64>,
    metric: Metric,
}

impl Priced {
    pub fn of(model: &Model) -> Result<Self> {
        let (centers, mut prices) = (model.centers(), model.details().reals("prices")?.to_vec());
        if prices.len() != model.n_clusters() {
            return Err(Error::Data("the prices do not match the clusters".into()));
        }
        prices.resize(PricedCenters::width(prices.len()), 0.0);
        let packed = PricedCenters::new(centers, model.n_cols());
        Ok(Self { centers: centers.to_vec(), packed, prices, metric: model.metric() })
    }

    /// Runs `job` on the checked rows as the metric sees them.
    fn with_rows<T: Send>(
        &self,
        data: &Data,
        run: &Run,
        job: impl FnOnce(Rows, usize) -> Result<T> + Send,
    ) -> Result<T> {
        let rows = data.dense("BalancedKMeans")?;
        let cycles = 4 * Points::unweighted(rows).pass_cycles(self.prices.len());
        check_cells(&rows)?;
        run.install_for(cycles, || match self.metric {
            Metric::Euclidean => job(rows, cycles),
            Metric::Cosine => job(rows.scaled(&sphere::inverse_norms(&rows, run)?), cycles),
        })
    }
}

impl Predictor for Priced {
    fn assign(&self, data: &Data, measure: bool, run: &Run) -> Result<Assignment> {
        let (isa, width, len) = (run.isa()?, self.prices.len(), block_rows(data.n_rows()));
        self.with_rows(data, run, |rows, cycles| {
            let mut labels = vec![0; rows.n_rows()];
            parallel::map(run, cycles, labels.chunks_mut(len), |block, labels| {
                let (mut cells, mut costs) =
                    (Vec::new(), vec![0.0; labels.len().min(CHUNK) * width]);
                for (first, labels) in (block * len..).step_by(CHUNK).zip(labels.chunks_mut(CHUNK))
                {
                    let costs = &mut costs[..labels.len() * width];
                    self.packed.costs(isa, (&rows, first), &mut cells, costs);
                    choose(isa, costs, &self.prices, labels, &mut [0.0; CHUNK]);
                }
                Ok(())
            })?;
            let squares = measure.then(|| squares_to_own(rows, &self.centers, &labels, run));
            Ok(Assignment { squared_distances: squares.transpose()?.unwrap_or_default(), labels })
        })
    }

    fn squared_distances_to_own(&self, data: &Data, labels: &[u32], run: &Run) -> Result<Vec<f64>> {
        self.with_rows(data, run, |rows, _| squares_to_own(rows, &self.centers, labels, run))
    }
}
