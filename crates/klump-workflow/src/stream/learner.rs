//! What exists once the warm-up has ended: the model, with all that feeds and watches it.

use std::ops::Range;
use std::time::SystemTime;

use klump::stream::{Clock, KMeansStream, State};
use klump::{Error, Metric, Model, Run, Warning};
use klump_table::Feed;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::StreamOptions;
use super::basis::{Basis, Rows};
use super::checkpoint::Counts;
use super::review::Schedule;
use super::sample::Sample;
use super::watch::Watch;
use crate::fit::Placement;
use crate::pipeline::Preparation;
use crate::prepare::features::Features;
use crate::{Labelled, NO_CLUSTER, Pipeline, Result};

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Learnt {
    pub feed: Feed,
    pub basis: Basis,
    /// The centres by which rows are being labelled, as of the last checkpoint.
    pub labelling: Option<Vec<f64>>,
    pub outlier_distances: Vec<f64>,
    pub sample: Sample,
    pub schedule: Schedule,
    pub watch: Watch,
}

pub(super) struct Learner {
    pub learnt: Learnt,
    pub stream: KMeansStream,
    /// The centres of the last query, which label rows and fill their gaps until the next.
    pub labelling: Option<Model>,
    /// The time of the last row of this run, if the half-life is a time.
    last_time: Option<f64>,
}

impl Learner {
    pub fn new(feed: Feed, basis: Basis, sample: Sample, options: &StreamOptions) -> Result<Self> {
        let stream = options.kmeans().start(basis.encoding.width(), options.seed)?;
        let (outlier_distances, schedule, watch) = Default::default();
        let learnt =
            Learnt { feed, basis, labelling: None, outlier_distances, sample, schedule, watch };
        Ok(Self { learnt, stream, labelling: None, last_time: None })
    }

    pub fn restore(mut learnt: Learnt, model: &[u8]) -> Result<Self> {
        let (state, encoding) = (State::from_bytes(model)?.0, &learnt.basis.encoding);
        let damaged = Error::ModelFile("the saved state is damaged: its parts do not match".into());
        let (State::KMeans(stream), Ok(())) = (state, encoding.check()) else {
            return Err(damaged.into());
        };
        let (n_clusters, n_cols) = (stream.params().n_clusters, stream.coreset().n_cols());
        if encoding.width() != n_cols
            || ![0, n_clusters].contains(&learnt.outlier_distances.len())
            || learnt.labelling.as_ref().is_some_and(|all| all.len() != n_clusters * n_cols)
            || !learnt.watch.restore(n_clusters, n_cols)
        {
            return Err(damaged.into());
        }
        let model = |centers| Model::new(centers, n_cols, Metric::Euclidean);
        let labelling = learnt.labelling.take().map(model).transpose()?;
        Ok(Self { learnt, stream, labelling, last_time: None })
    }

    /// What a checkpoint keeps.
    pub fn saved(&self) -> (Learnt, Vec<u8>) {
        let labelling = self.labelling.as_ref().map(|model| model.centers().to_vec());
        let learnt = Learnt { labelling, ..self.learnt.clone() };
        (learnt, State::KMeans(self.stream.clone()).to_bytes(None))
    }

    /// The present centres, with the preparation by which a table is labelled.
    pub fn into_pipeline(self, run: &Run) -> Result<Pipeline> {
        let Learnt { feed, basis: Basis { encoding, hidden, .. }, outlier_distances, .. } =
            self.learnt;
        let (id, topics) = (feed.id().map(str::to_owned), Vec::new());
        let file = State::KMeans(self.stream).model_file(None, run)?;
        Ok(Pipeline::new(
            file,
            Preparation { topics, id, outlier_distances, hidden, ..Preparation::of(encoding) },
        ))
    }

    /// The time on the half-life's clock after `n_rows`.
    pub fn now(&self, n_rows: u64, run: &Run) -> Result<f64> {
        Ok(if self.is_timed() { self.stream.now(run)? } else { n_rows as f64 })
    }

    pub fn in_half_lives(&self, time: f64) -> f64 {
        self.stream.params().half_life.map_or(0.0, |length| (time / length).clamp(-1e300, 1e300))
    }

    fn is_timed(&self) -> bool {
        self.stream.params().clock == Clock::Time
    }

    /// Learns from a `span` of a table's rows, whose usable ones are `part`, and counts them. `line`
    /// gives the text of a row. Returns any warning about their times.
    pub fn learn<'a>(
        &mut self,
        (rows, span, part): (&Rows, Range<usize>, &mut Features),
        line: &dyn Fn(usize) -> &'a [u8],
        counts: &mut Counts,
        run: &Run,
    ) -> Result<Option<Warning>> {
        let in_table = |row: usize| span.start + part.table_row(row);
        let arrival = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let (is_timed, n_rows) = (self.is_timed(), part.n_rows());
        let time = |at: usize, number: u64| match &rows.times {
            Some(times) => times[at],
            None if is_timed => arrival,
            None => number as f64,
        };
        let mut times = Vec::with_capacity(n_rows);
        // The sample needs the rows without a cluster too, or their categories would never be learnt.
        let mut unplaced = rows.unplaced_from(span.start).iter().copied().peekable();
        for (row, number) in (0..=n_rows).zip(counts.rows + 1..) {
            let at = if row < n_rows { in_table(row) } else { span.end };
            while let Some(at) = unplaced.next_if(|&other| other < at) {
                counts.unplaced += 1;
                let time = self.in_half_lives(time(at, number));
                self.learnt.sample.offer(!counts.unplaced, time, || line(at));
            }
            if row < n_rows {
                times.push(time(at, number));
                self.learnt.sample.offer(number, self.in_half_lives(times[row]), || line(at));
            }
        }
        let strange_before = |end: usize| rows.strange.partition_point(|&row| row < end) as u64;
        self.learnt.schedule.strange += strange_before(span.end) - strange_before(span.start);

        if let Some(model) = &self.labelling {
            part.fill_from_centers(model);
        }
        let weights = part.weights.take();
        let data = part.data()?;
        let data = weights.as_ref().map_or(Ok(data), |weights| data.with_batch_weights(weights))?;
        let timed = self.is_timed().then_some(&times[..]);
        self.stream.insert(&data, timed, run)?;
        self.last_time = timed.and_then(<[f64]>::last).copied().or(self.last_time);
        let (variables, first) = (&rows.encoded.variables, counts.records() + 1);
        self.learnt.watch.observe_columns(variables, span.clone(), first);
        self.learnt.watch.observe_clusters(part, self.labelling.as_ref(), first, run)?;
        counts.rows += part.n_rows() as u64;
        counts.skipped += (span.len() - part.n_rows()) as u64;
        counts.far += part.capped.len() as u64;
        Ok(times.last().and_then(|&time| self.stream.time_warning(time)))
    }

    /// Warns if the last rows leap ahead in time, and too few follow for that to be believed.
    pub fn end_warning(&self, run: &Run) -> Result<Option<Warning>> {
        let (Some(time), now) = (self.last_time, self.stream.now(run)?) else { return Ok(None) };
        Ok((self.in_half_lives(time - now) > 1.0).then_some(Warning::TimesAhead))
    }

    /// Labels rows by the centres of the last query.
    pub fn label(&self, part: &mut Features, run: &Run) -> Result<Labelled> {
        let n_rows = part.n_table_rows;
        let mut rows = match self.labelling.as_ref().filter(|_| part.n_rows() > 0) {
            Some(model) => {
                part.weights = None;
                let limits = &self.learnt.outlier_distances;
                Placement::by_model(model, part, run)?.into_labelled(part, limits, false)
            }
            None => {
                let (labels, distances) = (vec![NO_CLUSTER; n_rows], vec![f64::NAN; n_rows]);
                Labelled { labels, distances, ..Labelled::default() }
            }
        };
        rows.outliers.get_or_insert_with(|| vec![false; n_rows]);
        Ok(rows)
    }

    /// Asks for the centres, of which there are none while too few rows have weight.
    pub fn query(&mut self, is_final: bool, run: &Run) -> Result<Option<&Model>> {
        match if is_final { self.stream.refresh(run) } else { self.stream.model(run) } {
            Err(Error::TooFewRows { .. }) if !is_final => Ok(None),
            model => Ok(Some(self.labelling.insert(model?))),
        }
    }

    /// The centres of all rows that have been learnt, and the events since the last report.
    pub fn report(&mut self, counts: Counts, is_final: bool, run: &Run) -> Result<Option<Value>> {
        let Some(model) = self.query(is_final, run)?.cloned() else { return Ok(None) };
        let Basis { encoding, hidden, .. } = &self.learnt.basis;
        let decode = |center| encoding.decode(center, hidden).into_iter().unzip();
        let (columns, centers): (Vec<Vec<String>>, Vec<Vec<f64>>) =
            model.centers().chunks(model.n_cols()).map(decode).unzip();
        Ok(Some(json!({
            "rows": counts.rows,
            "skipped": counts.skipped,
            "far": counts.far,
            "final": is_final,
            "inertia_bound": model.details().reals("inertia_bound")?[0],
            "weights": model.details().reals("cluster_weights")?,
            "columns": columns[0],
            "centers": centers,
            "events": self.learnt.watch.take_events(),
        })))
    }
}
