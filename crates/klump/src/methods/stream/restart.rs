//! A stream that goes on in other coordinates.

use super::batch::Batch;
use super::kmeans::{KMeansStream, RowCounts, Structure};
use super::online::Online;
use crate::neighbors::cluster_feature::{Feature, Features};
use crate::{Data, Error, Result, Run};

impl KMeansStream {
    /// The time at which the weights of its model hold.
    pub fn now(&self, run: &Run) -> Result<f64> {
        Ok(self.settled(run)?.coreset.now)
    }

    /// The same stream with `sample` in place of its summary, for when the columns have changed.
    /// The sample's weights are those that hold now, and `labels` are its rows' clusters so far,
    /// whose numbers the new clusters keep. The bound on the inertia is then that of the sample.
    pub fn restarted(&self, sample: &Data, labels: &[u32], run: &Run) -> Result<Self> {
        let (rows, n_clusters) = (sample.dense("A stream")?, self.params.n_clusters);
        if labels.len() != rows.n_rows() || labels.iter().any(|&at| at as usize >= n_clusters) {
            return Err(Error::Data("each row of the sample needs its cluster".into()));
        }
        let old = self.settled(run)?;
        let (n_rows, now) = (old.coreset.n_rows, old.coreset.now);
        let times = self.params.half_life.map(|_| vec![now; labels.len()]);
        let batch = Batch { rows, weights: sample.weights, times: times.as_deref() };
        let mut new = self.params.start(rows.n_cols(), self.coreset.seed)?;
        (new.coreset.n_rows, new.coreset.now) = (n_rows, now);

        let (mut clusters, mut values) = (vec![None::<Feature>; n_clusters], Vec::new());
        for (row, &label) in labels.iter().enumerate() {
            values.clear();
            rows.append_row(row, &mut values);
            let one = Feature::of_row(&values, batch.weight(row));
            match &mut clusters[label as usize] {
                Some(cluster) => cluster.add(&one),
                empty => *empty = Some(one),
            }
        }
        values.resize(rows.n_cols(), 0.0);
        let or_empty = |found: Option<Feature>| found.unwrap_or(Feature::of_row(&values, 0.0));
        let clusters = Features::new(rows.n_cols(), clusters.into_iter().map(or_empty));
        new.online = Online::new(clusters, 0.0, now);
        if self.params.method == Structure::Sequential {
            new.counts = RowCounts { followed: n_rows, ..RowCounts::default() };
        } else {
            new.coreset.take(&batch, run.isa()?, run)?;
        }
        Ok(new)
    }
}
