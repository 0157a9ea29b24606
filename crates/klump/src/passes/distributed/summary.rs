//! What the first pass keeps of the rows, and the fits to it.
//!
//! A sample of rows leads closest to the optimum where clusters overlap in many dimensions, and a
//! coreset where a few remote rows matter. Dense rows go into both, and the next pass judges the two
//! fits. Sparse rows go into the sample alone, since their means would be dense.
//!
//! No centres are known yet, so the sample takes a row's error to be its squared distance from the
//! mean of its block or, if it is sparse, from the origin.

use klump_kernels::squared_distance;
use rand::RngExt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::DistributedKMeans;
use super::thresholds::{MAX_CORESET_CELLS, MAX_SAMPLE_CELLS, SHARE_MARGIN, sample_cells};
use super::wire::check_size;
use crate::data::Matrix;
use crate::kmeans::step::{MetricRows, repeat_to};
use crate::methods::stream::Coreset;
use crate::passes::lloyd::largest_first;
use crate::select::ChooseK;
use crate::{Data, Error, Fit, KMeans, Metric, Model, PrioritySample, Result, Run};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    n_clusters: usize,
    /// The part of all rows that came here, at most. If it is too low the sample is smaller than it
    /// might be, but still unbiased.
    share: f64,
    dense: Option<Dense>,
    sample: PrioritySample,
}

/// A coreset that can be sent.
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

impl Summary {
    pub fn new(n_clusters: usize, share: f64) -> Self {
        Self { n_clusters, share, dense: None, sample: PrioritySample::default() }
    }

    /// Each block of each partition has its own `number`.
    pub fn insert(&mut self, data: &Data, metric: Metric, number: u64, run: &Run) -> Result<()> {
        let (mut random, n_cols) = (run.random(number), data.n_cols());
        check_size(self.n_clusters, n_cols)?;
        let (seed, view) = (random.random(), MetricRows::new(data, metric, run)?);
        let mut offer = |weight: f64, error: f64, cells: &dyn Fn() -> _| {
            let uniform = 1.0 - random.random::<f64>();
            self.sample.offer(weight, [weight, weight * error], uniform, cells);
            if self.sample.new_cells() > self.part(sample_cells(self.n_clusters)) {
                self.trim();
            }
        };
        if let MetricRows::Sparse(points) = &view {
            for row in points.weighted_rows() {
                let error = points.row(row).map(|(_, value)| value * value).sum();
                offer(points.weight(row), error, &|| {
                    let (columns, values) = points.row(row).map(|(at, x)| (at as u32, x)).unzip();
                    (Some(columns), values)
                });
            }
        }
        let Some(rows) = view.dense() else { return Ok(()) };
        let cells = rows.gather(0..data.n_rows());
        let weights: Vec<f64> = (0..data.n_rows()).map(|row| view.weight(row)).collect();
        let mean = mean(&cells, &weights);
        for (row, &weight) in cells.chunks(n_cols).zip(&weights) {
            offer(weight, squared_distance(row, &mean), &|| (None, row.to_vec()));
        }
        // With fewer than four points to a cluster, a coreset is no match for the sample.
        if 4 * self.n_clusters * n_cols > MAX_CORESET_CELLS {
            return Ok(());
        }
        let Dense(coreset) = match &mut self.dense {
            Some(dense) => dense,
            none => none.insert(Dense::new(self.n_clusters, n_cols, seed)?),
        };
        coreset.insert(&Data { weights: Some(&weights), ..Data::new(&cells, n_cols)? }, run)
    }

    pub fn merge(&mut self, other: Self, run: &Run) -> Result<()> {
        self.share += other.share;
        self.sample.merge(other.sample);
        self.trim();
        match (&mut self.dense, other.dense) {
            (Some(ours), Some(theirs)) => ours.0.merge(&theirs.0, run)?,
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        Ok(())
    }

    /// Shrinks it to the size for sending.
    pub fn condense(&mut self, seed: u64, run: &Run) -> Result<()> {
        self.trim();
        if let Some(dense) = self.dense.as_mut().filter(|dense| dense.0.n_rows() > 0) {
            let reduced = dense.0.reduced(run)?;
            *dense = Dense::new(self.n_clusters, reduced.n_cols, seed)?;
            dense.0.insert(&reduced.data()?, run)?;
        }
        Ok(())
    }

    fn trim(&mut self) {
        // Many clusters get sixteen rows each while those fit, and two in any case.
        let wanted = 16 * self.n_clusters * self.sample.mean_cells();
        let max_cells = wanted.clamp(sample_cells(self.n_clusters), MAX_SAMPLE_CELLS);
        self.sample.trim(self.part(max_cells), self.part(2 * self.n_clusters) + 64);
    }

    /// What these rows get of an allowance for all.
    fn part(&self, whole: usize) -> usize {
        (whole as f64 * (SHARE_MARGIN * self.share).min(1.0)) as usize
    }

    /// One or two sets of centres, and whether their number was to be chosen and none stood out.
    pub fn solve(
        self,
        params: &DistributedKMeans,
        n_cols: usize,
        run: &Run,
    ) -> Result<(Vec<Model>, bool)> {
        let (metric, is_whole) = (params.metric, self.sample.is_whole());
        if self.sample.n_rows() == 0 {
            let direction = if metric == Metric::Cosine { " and a direction" } else { "" };
            return Err(Error::Data(format!("no row has a weight above zero{direction}")));
        }
        let solve = |n_clusters: usize, data: &Data| {
            let fit = KMeans::new(n_clusters.min(data.n_rows())).fit_by(metric, data, run)?;
            centers(&fit, data, n_clusters)
        };
        self.sample.with_data(n_cols, |data| {
            // K is judged by the gaps in density between clusters, which the means in a coreset hide.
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
        })?
    }
}

impl Dense {
    fn new(n_clusters: usize, n_cols: usize, seed: u64) -> Result<Self> {
        // More points than usual, while they fit in 2 MiB.
        let size = Coreset::bucket_size_for(n_clusters).max(((1 << 18) / n_cols).min(4096));
        Coreset::new(n_cols, size.min(MAX_CORESET_CELLS / n_cols), seed).map(Self)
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
    Ok(repeat_to(&largest_first(&fit.model, &weights)?, n_clusters))
}
