//! What the first pass keeps of the rows, and the fits to it.
//!
//! A sample of rows leads closest to the optimum where clusters overlap in many dimensions, and a
//! coreset where a few remote rows matter. Dense rows go into both, and the next pass judges the two
//! fits. Sparse rows go into the sample alone, since their means would be dense.

use klump_kernels::squared_distance;
use rand::RngExt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::DistributedKMeans;
use super::driver::largest_first;
use super::sample::Sample;
use super::wire::check_size;
use crate::data::sparse::Points;
use crate::data::{Matrix, sphere};
use crate::methods::stream::Coreset;
use crate::select::ChooseK;
use crate::{Data, Error, Fit, KMeans, Metric, Model, Result, Run};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    n_clusters: usize,
    dense: Option<Dense>,
    sample: Sample,
}

#[derive(Clone, Debug)]
struct Dense(Coreset);

impl Serialize for Dense {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0.to_bytes())
    }
}

impl<'de> Deserialize<'de> for Dense {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Coreset::from_bytes(<&[u8]>::deserialize(from)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// The cells of the coreset that a partition sends.
const MOST_CORESET_CELLS: usize = 1 << 22;

impl Summary {
    /// For at most this `share` of all rows.
    pub fn new(n_clusters: usize, share: f64) -> Self {
        Self { n_clusters, dense: None, sample: Sample::new(n_clusters, share) }
    }

    /// Each block of each partition has its own `number`.
    pub fn insert(&mut self, data: &Data, metric: Metric, number: u64, run: &Run) -> Result<()> {
        let (mut random, n_cols) = (run.random(number), data.n_cols());
        check_size(self.n_clusters, n_cols)?;
        let (seed, mut luck) = (random.random(), || 1.0 - random.random::<f64>());
        match data.matrix {
            Matrix::Sparse(matrix) => {
                let points = Points::new(matrix, data.weights, metric)?;
                for row in points.weighted_rows() {
                    let square = points.row(row).map(|(_, value)| value * value).sum();
                    self.sample.offer([points.weight(row), square, luck()], || {
                        let (columns, values) =
                            points.row(row).map(|(at, x)| (at as u32, x)).unzip();
                        (Some(columns), values)
                    });
                }
                Ok(())
            }
            Matrix::Dense(rows) => {
                let factors = (metric == Metric::Cosine).then(|| sphere::inverse_norms(&rows, run));
                let factors = factors.transpose()?;
                let rows = factors.as_ref().map_or(rows, |factors| rows.scaled(factors));
                let weight = |row: usize| match &factors {
                    Some(factors) if factors[row] == 0.0 => 0.0,
                    _ => data.weights.map_or(1.0, |weights| weights[row]),
                };
                let cells = rows.gather(0..data.n_rows());
                let weights: Vec<f64> = (0..data.n_rows()).map(weight).collect();
                let middle = mean(&cells, &weights);
                for (row, &weight) in cells.chunks(n_cols).zip(&weights) {
                    let square = squared_distance(row, &middle);
                    self.sample.offer([weight, square, luck()], || (None, row.to_vec()));
                }
                // With fewer than four points to a cluster, a coreset is no match for the sample.
                if 4 * self.n_clusters * n_cols > MOST_CORESET_CELLS {
                    return Ok(());
                }
                let Dense(coreset) = match &mut self.dense {
                    Some(dense) => dense,
                    none => none.insert(Dense::new(self.n_clusters, n_cols, seed)?),
                };
                coreset.insert(&Data { weights: Some(&weights), ..Data::new(&cells, n_cols)? }, run)
            }
        }
    }

    pub fn merge(&mut self, other: Self, run: &Run) -> Result<()> {
        self.sample.merge(other.sample);
        match (&mut self.dense, other.dense) {
            (Some(ours), Some(theirs)) => ours.0.merge(&theirs.0, run)?,
            (ours @ None, theirs) => *ours = theirs,
            (_, None) => {}
        }
        Ok(())
    }

    /// Shrinks it to the size for sending.
    pub fn condense(&mut self, seed: u64, run: &Run) -> Result<()> {
        self.sample.trim();
        if let Some(dense) = &mut self.dense
            && dense.0.n_rows() > 0
        {
            let reduced = dense.0.reduced(run)?;
            *dense = Dense::new(self.n_clusters, reduced.n_cols, seed)?;
            dense.0.insert(&reduced.data()?, run)?;
        }
        Ok(())
    }

    /// One or two sets of centres, and whether their number was to be chosen and none stood out.
    pub fn solve(
        self,
        params: &DistributedKMeans,
        n_cols: usize,
        run: &Run,
    ) -> Result<(Vec<Model>, bool)> {
        let (metric, is_whole) = (params.metric, self.sample.is_whole());
        if self.sample.is_empty() {
            let direction = if metric == Metric::Cosine { " and a direction" } else { "" };
            return Err(Error::Data(format!("no row has a weight above zero{direction}")));
        }
        let solve = |n_clusters: usize, data: &Data| {
            let fit = KMeans::new(n_clusters.min(data.n_rows())).fit_by(metric, data, run)?;
            centers(&fit, data, n_clusters)
        };
        self.sample.with_data(n_cols, |data| {
            // The means in a coreset hide the valleys by which a number of clusters is judged.
            let (first, is_unclear) = match params.n_clusters {
                Some(n_clusters) => (solve(n_clusters, data)?, false),
                None => {
                    let choice = ChooseK { ks: None, metric }.choose(data, run)?;
                    (centers(&choice.fit, data, choice.fit.sizes.len())?, choice.best_k.is_none())
                }
            };
            let is_dense = matches!(data.matrix, Matrix::Dense(_));
            let coreset = self.dense.filter(|dense| is_dense && !is_whole && dense.0.n_rows() > 0);
            let second =
                coreset.map(|dense| solve(first.n_clusters(), &dense.0.snapshot().data()?));
            Ok(([first].into_iter().chain(second.transpose()?).collect(), is_unclear))
        })
    }
}

impl Dense {
    fn new(n_clusters: usize, n_cols: usize, seed: u64) -> Result<Self> {
        // More points than usual, while they fit in 2 MiB.
        let size = Coreset::bucket_size_for(n_clusters).max(((1 << 18) / n_cols).min(4096));
        Coreset::new(n_cols, size.min(MOST_CORESET_CELLS / n_cols), seed).map(Self)
    }
}

/// The weighted mean of some rows, or the origin if they have no weight.
fn mean(cells: &[f64], weights: &[f64]) -> Vec<f64> {
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let mut mean = vec![0.0; cells.len() / weights.len()];
    for (row, share) in cells.chunks(mean.len()).zip(weights.iter().map(|weight| weight / total)) {
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * value);
    }
    mean
}

/// The centres of a fit to weighted rows, heaviest first. Some coincide if it has too few.
fn centers(fit: &Fit, data: &Data, n_clusters: usize) -> Result<Model> {
    let mut weights = vec![0.0_f64; fit.sizes.len()];
    let stood_for = fit.labels.iter().zip(data.weights.unwrap_or_default());
    stood_for.for_each(|(&label, weight)| weights[label as usize] += weight);
    // The bits of weights order as they do.
    let ranks: Vec<usize> = weights.iter().map(|weight| weight.to_bits() as usize).collect();
    let model = largest_first(&fit.model, &ranks)?;
    if model.n_clusters() == n_clusters {
        return Ok(model);
    }
    let cells = model.centers().iter().copied().cycle().take(n_clusters * data.n_cols());
    Ok(Model::fitted(cells.collect(), data.n_cols(), model.metric()))
}
