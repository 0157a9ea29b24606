//! The last pass: labels every row, hands the labels on, and keeps the totals and a few rows.

use std::borrow::Cow;

use klump::Run;
use klump_table::{Keep, Position, ProfiledColumn, Source, Table};

use super::{embedded_bytes, working_bytes};
use crate::explain::profile::{Tallies, Typical};
use crate::explain::totals::{Outcome, Totals};
use crate::files::{Pass, Sink};
use crate::fit::{Reference, SampleMap};
use crate::prepare::{Encoder, report_position};
use crate::{Error, Pipeline, PredictionSummary, Result};

/// The rows on which drift is judged, which give a share to within about 1%.
const DRIFT_ROWS: usize = 10_000;

/// Rows of a file, each with the number of rows that it stands for.
#[derive(Default)]
pub(super) struct DrawnRows {
    pub table: Option<Table>,
    pub weights: Vec<f64>,
    /// Their positions among the file's rows.
    pub rows: Vec<usize>,
}

impl DrawnRows {
    fn of(block: &Table, rows: &[usize], weights: Vec<f64>, position: Position) -> Self {
        let in_file = rows.iter().map(|row| position.rows_before + row).collect();
        Self { table: Some(block.select(rows)), weights, rows: in_file }
    }

    fn append(&mut self, later: Self) {
        match (&mut self.table, later.table) {
            (Some(table), Some(more)) => table.append(&more),
            (table, more) => *table = table.take().or(more),
        }
        self.weights.extend(later.weights);
        self.rows.extend(later.rows);
    }
}

/// The settings of a labelling pass.
pub(super) struct Labelling<'a> {
    pub pipeline: &'a Pipeline,
    pub encoder: Encoder<'a>,
    pub truth: Option<&'a str>,
    /// The columns that are kept out, to be described.
    pub profiled: &'a [ProfiledColumn],
    /// The rows against which each gets an outlier score, if it is to.
    pub reference: Option<&'a Reference>,
    /// The map on which each gets a place, if it is to.
    pub map: Option<&'a SampleMap>,
    /// Whether a bare matrix is cut into columns that have names.
    pub splits_matrix: bool,
    /// About how many rows to draw from the whole file.
    pub n_draws: usize,
    /// A least chance for the rows of each cluster, so that small ones are seen too.
    pub chances: Vec<f64>,
    pub run: &'a Run,
}

/// What the pass has gathered so far.
#[derive(Default)]
pub(super) struct Scanned {
    pub totals: Totals,
    pub notes: Vec<String>,
    /// They end with the typical row of each cluster, which stands for no others.
    pub drawn: DrawnRows,
    typical: Vec<(Typical, DrawnRows)>,
}

/// Why a pass ended early.
enum Halt {
    /// A block cannot be read without knowing the whole file.
    NeedsSurvey,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Labelling<'_> {
    /// Lets `deliver` run the pass.
    pub fn run(
        &self,
        mut source: Source,
        keep: &Keep,
        deliver: impl FnOnce(Pass) -> Result<()>,
    ) -> Result<Scanned> {
        source.want_only(self.columns(keep));
        if self.pipeline.gives_memberships || self.pipeline.gives_margins {
            let model = &self.pipeline.file.model;
            source.allow_for(1.0 + 2.0 * model.n_clusters() as f64 / model.n_cols() as f64);
        }
        let mut scanned = Scanned::default();
        deliver(Box::new(|sink| {
            // Most files hold nothing that needs a survey, so it is made only once a block asks for it.
            loop {
                match self.scan(&source, sink, &mut scanned) {
                    Ok(()) => return Ok(()),
                    Err(Halt::Failed(error)) => return Err(error),
                    Err(Halt::NeedsSurvey) => {
                        let na = [&self.encoder.encoding.na, self.encoder.na].concat();
                        let progress = |position| report_position(self.run, "reading", position);
                        source.survey(2 * DRIFT_ROWS, self.run.seed(), &na, &[], progress)?;
                    }
                }
            }
        }))?;
        for (_, row) in std::mem::take(&mut scanned.typical) {
            scanned.drawn.append(row);
        }
        Ok(scanned)
    }

    /// The columns that the pass reads, unless that is all of them.
    fn columns(&self, keep: &Keep) -> Option<Vec<String>> {
        let mut names = self.encoder.columns()?;
        names.extend(self.truth.into_iter().chain(self.pipeline.id()).map(str::to_owned));
        names.extend(self.profiled.iter().map(|column| column.name.clone()));
        match keep {
            Keep::Id => Some(names),
            Keep::All => None,
            Keep::Named(kept) => Some([&names[..], kept].concat()),
        }
    }

    /// Goes on after the rows that `scanned` has seen.
    fn scan(&self, source: &Source, sink: Sink, scanned: &mut Scanned) -> Result<(), Halt> {
        let work = |block: Table| {
            let view =
                if self.splits_matrix { block.split_matrix() } else { Cow::Borrowed(&block) };
            let encoded = self.encoder.encode(&view, &self.run.unobserved());
            let variables = match &encoded {
                Ok(encoded) => Ok(&encoded.variables[..]),
                Err(Error::Table(error)) => Err(error),
                Err(_) => Ok(&[][..]),
            };
            if source.needs_survey(&block, variables) {
                return Err(Halt::NeedsSurvey);
            }
            let mut encoded = encoded?;
            let mut outcome =
                self.pipeline.label(&view, &self.encoder, &mut encoded, self.truth, self.run)?;
            if let Some(reference) = self.reference {
                reference.score(&mut outcome.rows, &encoded.features, self.run)?;
                outcome.totals.n_outliers = outcome.rows.n_outliers();
            }
            if let Some(map) = self.map {
                map.place(&mut outcome.rows, &encoded.features, self.run)?;
            }
            let weights = encoded.weights.take().map(|all| encoded.features.spread_out(all, 0.0));
            let rows = (&outcome.rows, self.pipeline.file.model.n_clusters());
            outcome.totals.tallies = Tallies::of(
                self.profiled,
                (&view, self.encoder.na),
                rows,
                weights.as_deref(),
                false,
            )?;
            drop(encoded);
            drop(view);
            Ok((outcome, block))
        };
        let n_done = scanned.totals.n_rows;
        scanned.notes =
            source.scan(work, |(Outcome { rows, totals, typical }, block), position| {
                if position.rows > n_done {
                    scanned.totals.merge(totals, &block)?;
                    self.draw(&block, &rows.labels, position, scanned);
                    scanned.keep_typical(&block, typical, position);
                    sink(&block, self.pipeline.id(), rows)?;
                }
                Ok(report_position(self.run, "labelling", position)?)
            })?;
        Ok(())
    }

    fn draw(&self, block: &Table, labels: &[i32], position: Position, scanned: &mut Scanned) {
        let usual = self.n_draws as f64 / position.total as f64;
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        let uniforms = block.random_ranks(self.run.seed().wrapping_add(2));
        for (row, (uniform, &label)) in uniforms.into_iter().zip(labels).enumerate() {
            let chance = self.chances.get(label as usize).map_or(usual, |&least| usual.max(least));
            if uniform <= chance {
                rows.push(row);
                weights.push(chance.min(1.0).recip());
            }
        }
        scanned.drawn.append(DrawnRows::of(block, &rows, weights, position));
    }
}

impl Scanned {
    fn keep_typical(&mut self, block: &Table, typical: Vec<Typical>, position: Position) {
        self.typical.resize_with(typical.len(), Default::default);
        for (best, next) in self.typical.iter_mut().zip(typical) {
            if let Some(row) = next.row.filter(|_| next.remoteness < best.0.remoteness) {
                *best = (next, DrawnRows::of(block, &[row], vec![0.0], position));
            }
        }
    }
}

impl Encoder<'_> {
    /// The columns that it reads, if it finds them by name.
    pub(super) fn columns(&self) -> Option<Vec<String>> {
        let features = self.encoding.features.iter().map(|feature| &feature.column);
        let texts = self.text.into_iter().flat_map(|text| &text.columns);
        let decisions = self.roles.into_iter().flat_map(|roles| &roles.decisions);
        let weights = decisions.filter(|decision| decision.role == klump_table::Role::Weight);
        let names = features.chain(texts).chain(weights.map(|decision| &decision.column));
        self.encoding.has_names.then(|| names.cloned().collect())
    }

    /// About how much memory labelling one row takes, beside its cells.
    pub(super) fn row_bytes(&self) -> usize {
        let embedded = self.text.map_or(0, |text| embedded_bytes(text.embedded_width()));
        working_bytes(self.encoding, false) + embedded
    }

    /// How many times the memory of its cells the work on a block takes, beyond the usual.
    pub(super) fn growth(&self) -> f64 {
        let items = self.encoding.features.iter().map(|feature| match feature.transform {
            klump_table::Transform::Vector { width, .. } => width,
            _ => 1,
        });
        self.row_bytes() as f64 / (100 + 12 * items.sum::<usize>()) as f64
    }
}

pub(super) fn predict(
    pipeline: &Pipeline,
    mut source: Source,
    keep: &Keep,
    na: &[String],
    truth: Option<&str>,
    deliver: impl FnOnce(Pass) -> Result<()>,
    run: &Run,
) -> Result<PredictionSummary> {
    let encoder = pipeline.encoder(na);
    source.allow_for(encoder.growth());
    // Opened here, or each thread would open a copy for its first block.
    if let Some(embedding) = encoder.text.and_then(|text| text.embedding.as_ref()) {
        embedding.directions(&[""; 0], run)?;
    }
    let row_bytes = 8 * encoder.encoding.n_columns + working_bytes(encoder.encoding, false);
    let n_draws = DRIFT_ROWS.min(run.memory() / 8 / row_bytes).max(500);
    let labelling = Labelling {
        pipeline,
        encoder,
        truth,
        profiled: &[],
        reference: None,
        map: None,
        splits_matrix: false,
        n_draws,
        chances: Vec::new(),
        run,
    };
    let Scanned { totals, notes, drawn, .. } = labelling.run(source, keep, deliver)?;
    let table = drawn.table.expect("a pass has a block");
    let variables = encoder.encoding.read(&table, na, Default::default())?.variables;
    Ok(PredictionSummary { notes, ..pipeline.summarise(totals, &table, &variables, truth)? })
}
