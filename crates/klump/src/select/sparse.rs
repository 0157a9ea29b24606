//! The sweep on sparse rows, where each K starts afresh.

use rand::RngExt;

use super::columns::Views;
use super::search::{Search, Step, Sweep, probe_size};
use super::{ChooseK, probe};
use crate::data::sparse::Points;
use crate::kmeans::sparse::{Start, sweep};
use crate::metrics::Sparse;
use crate::result::Choice;
use crate::sample::bootstrap;
use crate::{Csr, Data, Fit, KMeans, Metric, Result, Run};

struct SparseSweep<'a> {
    data: &'a Data<'a>,
    matrix: Csr<'a>,
    metric: Metric,
    probe: &'a [u32],
    run: &'a Run,
}

pub(super) fn choose(params: &ChooseK, data: &Data, matrix: Csr, run: &Run) -> Result<Choice> {
    let vectors = &Sparse::new(matrix, params.metric)?;
    let weights = probe::without_zero_rows(vectors, data)?;
    let (weights, size) = (weights.as_deref(), probe_size(params.ks.as_deref()));
    let probe = &probe::draw(data.n_rows(), weights, size, run);
    let sweep = &SparseSweep { data, matrix, metric: params.metric, probe, run };
    let (data, views) = (Data { weights, ..*data }, Views::default());
    Search { sweep, params, data, vectors, probe, separation: None, views, run }.choose()
}

impl SparseSweep<'_> {
    fn probe_labels(&self, start: &Start) -> Vec<u32> {
        self.probe.iter().map(|&row| start.labels[row as usize]).collect()
    }
}

impl Sweep for SparseSweep<'_> {
    const IS_NESTED: bool = false;

    fn steps(&self, ks: &[usize]) -> Result<Vec<Step>> {
        let points = Points::new(self.matrix, self.data.weights, self.metric)?;
        let distinct = points.distinct_rows(ks[ks.len() - 1] + 1).len();
        let ks = &ks[..ks.partition_point(|&k| k <= distinct)];
        let starts = sweep(self.matrix, self.data.weights, self.metric, ks, self.run)?;
        let step = |(&k, start): (&usize, &Start)| {
            let error = if k == distinct { 0.0 } else { start.error };
            Step { k, error, labels: self.probe_labels(start), centers: Vec::new() }
        };
        Ok(ks.iter().zip(&starts).map(step).collect())
    }

    fn inertias(&self, steps: &[&Step]) -> Result<Vec<f64>> {
        Ok(steps.iter().map(|step| step.error).collect())
    }

    /// A default fit includes the start that the sweep made.
    fn finish(&self, step: &Step) -> Result<Fit> {
        KMeans::new(step.k).fit_by(self.metric, self.data, self.run)
    }

    fn refit(&self, k: usize, number: u64) -> Result<Vec<u32>> {
        let mut random = self.run.random(probe::REFIT + number);
        let weights = bootstrap(self.data.n_rows(), self.data.weights, &mut random);
        let run = self.run.clone().with_seed(random.random());
        Ok(self.probe_labels(&sweep(self.matrix, Some(&weights), self.metric, &[k], &run)?[0]))
    }
}
