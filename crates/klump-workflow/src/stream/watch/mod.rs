//! Events: a column that drifted, and a cluster that moved, grew, shrank or appeared.
//!
//! Each is a change in a share of the rows; see [`gauge`]. Clusters are judged against centres that
//! stand still, since those of the model follow a change and would hide it.

mod column;
mod gauge;

use std::collections::BTreeMap;
use std::ops::Range;

use klump::{Data, Metric, Model, Run};
use klump_table::Variable;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::fit::Placement;
use crate::prepare::features::Features;
use column::ColumnWatch;
use gauge::{Change, Gauge};

/// A cluster's rows are counted on either side of its centre along this many directions at most.
const SIDES: usize = 16;
/// The most events that wait for a line of centres. The oldest give way.
const MAX_EVENTS: usize = 1000;

/// It is stored in checkpoints and written out, so its fields must keep their names.
#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) struct Event {
    /// The record at which it was seen.
    row: u64,
    event: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    column: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<u32>,
    /// The share of the rows before, and in the window that showed the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shares: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Drifted,
    Appeared,
    Moved,
    Grew,
    Shrank,
}

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Watch {
    columns: BTreeMap<String, ColumnWatch>,
    /// The centres that rows are judged against, and their limits for outliers.
    centers: Vec<f64>,
    limits: Vec<f64>,
    #[serde(skip)]
    reference: Option<Model>,
    /// The share of each cluster, and last that of the outliers.
    sizes: Gauge,
    sides: Vec<Gauge>,
    /// Whether there has been an event since the centres were taken.
    pub is_stale: bool,
    events: Vec<Event>,
    /// The columns of the last table.
    #[serde(skip)]
    n_columns: usize,
}

impl Watch {
    /// Returns whether what was loaded suits a model of this shape.
    pub fn restore(&mut self, n_clusters: usize, n_cols: usize) -> bool {
        self.reference = Model::new(self.centers.clone(), n_cols, Metric::Euclidean).ok();
        let lengths = [self.centers.len(), self.limits.len(), self.sides.len()];
        lengths == [0; 3] || lengths == [n_clusters * n_cols, n_clusters, n_clusters]
    }

    /// Judges rows against `model` from now on, if the columns have changed or the old centres are stale.
    pub fn refer_to(&mut self, model: &Model, limits: &[f64], has_new_columns: bool) {
        if !limits.is_empty() && (has_new_columns || self.is_stale || self.reference.is_none()) {
            (self.centers, self.limits) = (model.centers().to_vec(), limits.to_vec());
            self.restore(model.n_clusters(), model.n_cols());
            self.sides.resize_with(model.n_clusters(), Gauge::default);
            self.sides.iter_mut().chain([&mut self.sizes]).for_each(Gauge::restart);
            self.is_stale = false;
        }
    }

    fn n_shares(&self) -> usize {
        self.n_columns * column::SHARES + self.sides.len() * (SIDES + 1) + 1
    }

    /// Takes some `rows` of a table, of which the first is record number `first`.
    pub fn observe_columns(&mut self, variables: &[Variable], rows: Range<usize>, first: u64) {
        self.n_columns = variables.len();
        let (n_shares, mut events) = (self.n_shares(), Vec::new());
        for Variable { name, values, .. } in variables {
            let watch = self.columns.entry(name.clone()).or_default();
            watch.observe(values, rows.clone(), n_shares, &mut |row| {
                let row = first + (row - rows.start) as u64;
                events.push(Event { column: Some(name.clone()), ..Event::new(row, Kind::Drifted) });
            });
        }
        self.note(events);
    }

    /// Takes the same rows encoded. Events name the clusters as `current` does.
    pub fn observe_clusters(
        &mut self,
        part: &mut Features,
        current: Option<&Model>,
        first: u64,
        run: &Run,
    ) -> Result<()> {
        let (n_shares, mut events) = (self.n_shares(), Vec::new());
        let (Some(reference), Some(current), 1..) = (&self.reference, current, part.n_rows())
        else {
            return Ok(());
        };
        let placed =
            Placement::by_model(reference, part, run)?.into_labelled(part, &self.limits, false);
        let (n_clusters, width) = (self.sides.len(), reference.n_cols());
        let (mut values, n_sides) = (vec![0.0; width], width.min(SIDES));
        for row in 0..part.n_rows() {
            let at = part.table_row(row);
            let event = |kind, cluster: usize| Event {
                cluster: (cluster < n_clusters).then_some(cluster as u32),
                ..Event::new(first + at as u64, kind)
            };
            let is_outlier = placed.outliers.as_ref().is_some_and(|outliers| outliers[at]);
            let cluster = if is_outlier { n_clusters } else { placed.labels[at] as usize };
            if let Some(gauge) = self.sides.get_mut(cluster) {
                part.matrix.copy_row(row, &mut values);
                values.iter_mut().zip(&self.centers[cluster * width..]).for_each(|(x, c)| *x -= c);
                (SIDES..width).for_each(|dimension| values[dimension % SIDES] += values[dimension]);
                let hits = gauge.hits(n_sides).iter_mut();
                hits.zip(&values).for_each(|(hits, &offset)| *hits += u32::from(offset > 0.0));
                events.extend(gauge.end_row(n_shares).map(|_| event(Kind::Moved, cluster)));
            }
            self.sizes.hits(n_clusters + 1)[cluster] += 1;
            for Change { index, before, after } in
                self.sizes.end_row(n_shares).into_iter().flatten()
            {
                let kind = match (index < n_clusters, after > before) {
                    (true, true) => Kind::Grew,
                    (true, false) => Kind::Shrank,
                    (false, true) => Kind::Appeared,
                    (false, false) => continue,
                };
                events.push(Event { shares: Some([before, after]), ..event(kind, index) });
            }
        }
        if !events.is_empty() {
            let numbers = current.predict_with(&Data::new(&self.centers, width)?, run)?;
            let clusters = events.iter_mut().filter_map(|event| event.cluster.as_mut());
            clusters.for_each(|cluster| *cluster = numbers[*cluster as usize]);
        }
        self.note(events);
        Ok(())
    }

    /// Their order is that of the rows, however those were cut into batches.
    fn note(&mut self, events: Vec<Event>) {
        if !events.is_empty() {
            self.is_stale = true;
            self.events.extend(events);
            self.events.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}

impl Event {
    fn new(row: u64, event: Kind) -> Self {
        Self { row, event, column: None, cluster: None, shares: None }
    }
}
