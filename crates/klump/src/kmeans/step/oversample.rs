//! k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012): k-means++ in a few passes.
//!
//! Each round adds 2k candidates, drawn by weight times squared distance from those before. The
//! paper admits each row by a coin whose bias needs the total cost, and so a pass of its own. Here
//! each row gets a random rank (Efraimidis and Spirakis, 2006) and the highest 2k are kept, which
//! draws without replacement in one pass, and merges.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Stats, Step, View};
use crate::engine::TopRows;
use crate::{Data, Error, KMeans, Metric, Model, Result, Run};

/// The candidates so far. A round calls [`draw`](Self::draw) on every block, merges, and
/// [`admit`](Self::admit)s. After the last, one [`step`](Self::step) weighs the candidates for
/// [`reduce`](Self::reduce).
#[derive(Clone, Debug)]
pub struct Oversampling {
    n_clusters: usize,
    n_cols: usize,
    metric: Metric,
    candidates: Option<Model>,
    /// The rows that the first round draws.
    opening: usize,
}

/// The rows that some blocks put forward in one round. The default is that of no blocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drawn(TopRows);

impl Drawn {
    /// Adds those of other blocks.
    pub fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }
}

impl Oversampling {
    /// Before the first round, which draws a single row.
    pub fn new(n_clusters: usize, n_cols: usize, metric: Metric) -> Self {
        Self { n_clusters, n_cols, metric, candidates: None, opening: 1 }
    }

    /// Lets the first round draw this many rows, by weight alone.
    pub fn opening(self, opening: usize) -> Self {
        Self { opening, ..self }
    }

    /// The state in which another process has these [`candidates`](Self::candidates).
    pub fn resume(n_clusters: usize, candidates: Model) -> Self {
        let (n_cols, metric) = (candidates.n_cols(), candidates.metric());
        Self { n_clusters, n_cols, metric, candidates: Some(candidates), opening: 1 }
    }

    /// The candidates, once there are any.
    pub fn candidates(&self) -> Option<&Model> {
        self.candidates.as_ref()
    }

    /// One block's part in this round. Each block needs its own number, below 2⁴⁰, and then gives
    /// the same rows however often it is run.
    pub fn draw(&self, data: &Data, block: u64, run: &Run) -> Result<Drawn> {
        if data.n_cols() != self.n_cols {
            return Err(Error::Width { expected: self.n_cols, found: data.n_cols() });
        }
        let (distances, count) = match &self.candidates {
            Some(model) => (model.assign(data, run)?.squared_distances, 2 * self.n_clusters),
            None => {
                data.check_cells()?;
                (vec![1.0; data.n_rows()], self.opening)
            }
        };
        let round = self.candidates.as_ref().map_or(0, Model::n_clusters) as u64;
        let (view, mut random) =
            (View::new(data, self.metric, run)?, run.random(round << 40 | block));
        let mut drawn = TopRows::new(count);
        for (row, distance) in distances.into_iter().enumerate() {
            let (mass, luck) = (view.weight(row) * distance, 1.0 - random.random::<f64>());
            // The divisor, -ln(luck), is at least 1 - luck, which spares most rows the logarithm.
            if mass >= drawn.bar() * (1.0 - luck) {
                let rank = mass / (-luck.ln()).max(f64::EPSILON);
                drawn.offer(rank, 0.0, 0, || view.entries(row));
            }
        }
        Ok(Drawn(drawn))
    }

    /// Ends a round with the merged draws of all blocks.
    pub fn admit(&mut self, drawn: &Drawn) {
        let mut cells = self.candidates.as_ref().map_or(&[][..], Model::centers).to_vec();
        cells.extend(drawn.0.dense(self.n_cols));
        self.candidates =
            (!cells.is_empty()).then(|| Model::fitted(cells, self.n_cols, self.metric));
    }

    /// The pass that weighs the candidates.
    pub fn step(&self) -> Result<Step> {
        let no_rows = || Error::Data("there are no rows, or none that has weight".into());
        self.candidates.clone().map(Step::new).ok_or_else(no_rows)
    }

    /// Clusters the candidates, by the weight that `stats` of all rows gives them, into starting
    /// centres. Some coincide if there were too few distinct rows.
    pub fn reduce(&self, stats: &Stats, run: &Run) -> Result<Model> {
        if self.n_clusters == 0 {
            return Err(Error::Parameter("n_clusters: must be at least 1".into()));
        }
        let step = self.step()?;
        let (cells, len) = (step.model.centers(), self.n_clusters * self.n_cols);
        if cells.len() <= len {
            let cells = cells.iter().copied().cycle().take(len).collect();
            return Ok(Model::fitted(cells, self.n_cols, self.metric));
        }
        let data = Data::new(cells, self.n_cols)?.with_weights(&stats.weights)?;
        Ok(KMeans::new(self.n_clusters).fit_by(self.metric, &data, &run.unobserved())?.model)
    }

    /// Starting centres for rows in memory, as one block with this number.
    pub(crate) fn seed(mut self, data: &Data, number: u64, run: &Run) -> Result<Model> {
        const ROUNDS: usize = 5;
        for round in 0..=ROUNDS {
            run.report("seeding", round, ROUNDS + 1, None);
            let drawn = self.draw(data, number, run)?;
            self.admit(&drawn);
        }
        self.reduce(&self.step()?.accumulate(data, run)?, run)
    }
}
