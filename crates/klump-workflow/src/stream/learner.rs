//! Records after the warm-up: into the model, and out as labels and reports.

use std::time::SystemTime;

use klump::stream::{Clock, KMeansStream, State};
use klump::{Data, Error, Metric, Model, Run, Warning};
use klump_table::Feed;
use serde_json::json;

use super::StreamOptions;
use super::checkpoint::{Counts, Learnt};
use super::output::{Labels, Output};
use super::scaling::Scaling;
use crate::pipeline::Preparation;
use crate::{Pipeline, Result};

/// Whether any value is beyond what the core takes.
pub(super) fn is_too_large(values: &[f64]) -> bool {
    values.iter().fold(false, |any, value| any | (value.abs() > 1e130))
}

pub(super) struct Learner {
    pub feed: Feed,
    pub scaling: Scaling,
    stream: KMeansStream,
    /// The centres of the last query, which label rows until the next.
    labelling: Option<Model>,
    /// The scaled rows that the model has yet to see.
    batch: Batch,
    /// Those that have yet to be labelled, with the number of each one's record.
    unlabelled: (Vec<f64>, Vec<u64>),
    /// The records that have been labelled.
    labelled: u64,
}

#[derive(Default)]
struct Batch {
    values: Vec<f64>,
    weights: Vec<f64>,
    times: Vec<f64>,
}

impl Learner {
    pub fn new(feed: Feed, scaling: Scaling, options: &StreamOptions) -> Result<Self> {
        let stream = options.kmeans().start(scaling.names().len(), options.seed)?;
        Ok(Self::of(feed, scaling, stream, None, 0))
    }

    pub fn restore(learnt: Learnt, model: &[u8], counts: Counts) -> Result<Self> {
        let Learnt { feed, scaling, labelling } = learnt;
        let (state, n_cols) = (State::from_bytes(model)?.0, scaling.names().len());
        let is_sound = state.shape().1 == n_cols && feed.fits(n_cols) && scaling.is_sound();
        let (State::KMeans(stream), true) = (state, is_sound) else {
            return Err(Error::ModelFile(
                "the saved state is damaged: its parts do not match".into(),
            )
            .into());
        };
        let labelling =
            labelling.map(|centers| Model::new(centers, n_cols, Metric::Euclidean)).transpose()?;
        Ok(Self::of(feed, scaling, stream, labelling, counts.records()))
    }

    fn of(
        feed: Feed,
        scaling: Scaling,
        stream: KMeansStream,
        labelling: Option<Model>,
        labelled: u64,
    ) -> Self {
        Self {
            feed,
            scaling,
            stream,
            labelling,
            batch: Batch::default(),
            unlabelled: Default::default(),
            labelled,
        }
    }

    /// What a checkpoint keeps, once every row has been learnt and labelled.
    pub fn saved(&self) -> (Learnt, Vec<u8>) {
        let labelling = self.labelling.as_ref().map(|model| model.centers().to_vec());
        let learnt = Learnt { feed: self.feed.clone(), scaling: self.scaling.clone(), labelling };
        (learnt, State::KMeans(self.stream.clone()).to_bytes(None))
    }

    /// The present centres, with the columns and scaling by which a table is labelled.
    pub fn into_pipeline(self, run: &Run) -> Result<Pipeline> {
        let encoding = self.feed.encoding(&self.scaling.shifts_and_scales());
        let (id, outlier_distances) = (self.feed.id().map(str::to_owned), Vec::new());
        let file = State::KMeans(self.stream).model_file(None, run)?;
        Ok(Pipeline::new(
            file,
            Preparation { topics: Vec::new(), encoding, text: None, id, outlier_distances },
        ))
    }

    /// Makes sure of centres to label with, in case the last run wrote no labels.
    pub fn prepare_labels(&mut self, run: &Run) -> Result<()> {
        if self.labelling.is_none() { self.query(false, run).map(drop) } else { Ok(()) }
    }

    pub fn n_cols(&self) -> usize {
        self.stream.coreset().n_cols()
    }

    /// Takes a row as the feed gives it, unless scaling puts it out of range.
    pub fn push(&mut self, row: &[f64], record: u64, options: &StreamOptions) -> bool {
        let (n_cols, Batch { values, weights, times }) = (self.n_cols(), &mut self.batch);
        let start = values.len();
        self.scaling.apply(row, values);
        if is_too_large(&values[start..]) {
            values.truncate(start);
            return false;
        }
        weights.push(row[n_cols]);
        times.push(row[n_cols + 1]);
        if options.labels.is_some() {
            self.unlabelled.0.extend_from_slice(&values[start..]);
            self.unlabelled.1.push(record);
        }
        true
    }

    /// Gives the model the rows that it has yet to see, and returns any doubt about their times.
    pub fn learn(&mut self, options: &StreamOptions, run: &Run) -> Result<Option<Warning>> {
        let (n_cols, Batch { values, weights, times }) = (self.n_cols(), &mut self.batch);
        let is_timed = options.kmeans().clock == Clock::Time;
        if is_timed && options.time.is_none() {
            times.fill(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        }
        let data = Data::new(values, n_cols)?.with_batch_weights(weights)?;
        self.stream.insert(&data, is_timed.then_some(times), run)?;
        let doubt = times.last().and_then(|&time| self.stream.time_warning(time));
        [values, weights, times].into_iter().for_each(Vec::clear);
        Ok(doubt)
    }

    /// Labels the records up to number `last` by the centres of the last query.
    pub fn label(&mut self, labels: &mut Labels, last: u64, run: &Run) -> Result<()> {
        let (values, records) = &mut self.unlabelled;
        let found = match &self.labelling {
            Some(model) if !records.is_empty() => {
                model.assign(&Data::new(values, model.n_cols())?, run)?
            }
            _ => Default::default(),
        };
        let mut found =
            records.iter().zip(found.labels.into_iter().zip(found.squared_distances)).peekable();
        for record in self.labelled + 1..=last {
            let own = found.next_if(|(number, _)| **number == record);
            labels.push(record, own.map(|(_, (cluster, squared))| (cluster, squared.sqrt())));
        }
        self.labelled = last;
        values.clear();
        records.clear();
        Ok(())
    }

    /// Asks for the centres, of which there are none while too few rows have weight.
    pub fn query(&mut self, is_final: bool, run: &Run) -> Result<Option<&Model>> {
        match if is_final { self.stream.refresh(run) } else { self.stream.model(run) } {
            Err(Error::TooFewRows { .. }) if !is_final => Ok(None),
            model => Ok(Some(self.labelling.insert(model?))),
        }
    }

    /// Writes the centres of all rows that have been learnt.
    pub fn report(
        &mut self,
        output: &mut Output,
        counts: Counts,
        is_final: bool,
        run: &Run,
    ) -> Result<()> {
        let Some(model) = self.query(is_final, run)?.cloned() else { return Ok(()) };
        let centers: Vec<_> =
            model.centers().chunks(model.n_cols()).map(|c| self.scaling.undo(c)).collect();
        let report = json!({
            "rows": counts.rows,
            "skipped": counts.skipped,
            "far": counts.far,
            "final": is_final,
            "inertia_bound": model.details().reals("inertia_bound")?[0],
            "weights": model.details().reals("cluster_weights")?,
            "columns": self.scaling.names(),
            "centers": centers,
        });
        serde_json::to_writer(&mut output.pending, &report).expect("a vector takes any bytes");
        output.pending.push(b'\n');
        Ok(())
    }
}
