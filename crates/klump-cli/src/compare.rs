//! `klump compare`.

use std::path::PathBuf;

use clap::Args;
use klump_workflow::files::{self, LabelsFile, Sink};
use klump_workflow::{CompareOptions, FitOptions, K, Result};

use crate::args::{Columns, Common, Output, Reading, Shown, Terms, Views};
use crate::console::Console;
use crate::outputs::Outputs;

#[derive(Args)]
#[command(after_help = "The labels are those of the first method.")]
pub struct Compare {
    /// The rows, prepared as by `klump fit`
    file: PathBuf,
    /// How many clusters: a count, a range such as 2..30 for k-means to choose from, or auto [default: auto]
    #[arg(short, long, visible_alias = "n-clusters", allow_negative_numbers = true)]
    k: Option<K>,
    /// Run these methods only, whatever the size of the file
    #[arg(long, value_name = "A,B")]
    methods: Vec<String>,
    /// Stop and skip a method that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = CompareOptions::default().time_limit)]
    time_limit: f64,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    common: Common,
    /// Save the first method's model with its preparation
    #[arg(long, value_name = "OUT.klump", help_heading = "Output")]
    model: Option<PathBuf>,
    /// Write the ranking and the first method's clusters as one HTML page
    #[arg(long, value_name = "OUT.html", help_heading = "Output")]
    report: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    shown: Shown,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    views: Views,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    reading: Reading,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let (console, report) = (Console::new(&self.common, self.seed), self.report.as_deref());
        let (labels, model) = (self.output.labels.as_deref(), self.model.as_deref());
        let outputs = Outputs { labels, model, report };
        outputs.check(&self.terms.inputs_with(&self.file))?;
        let reading = outputs.reading(&self.output, &self.common, &self.reading)?;
        let fit = FitOptions {
            k: self.k,
            views: self.views.view,
            memberships: self.output.memberships,
            roles: self.columns.options(&self.common, &self.reading),
            terms: self.terms.options(&self.reading)?,
            disclosure: self.shown.options(),
            ..FitOptions::default()
        };
        let options = CompareOptions { fit, methods: self.methods, time_limit: self.time_limit };
        let table = files::read(&self.file, &reading, &console.run)?;
        reading.keep.columns(&table, None)?;
        let mut comparison = klump_workflow::compare(&table, &options, &console.run)?;
        let rows = std::mem::take(&mut comparison.best.rows);
        let pipeline = &comparison.best.pipeline;
        let with_distances = self.output.distances;
        let file = LabelsFile { keep: &reading.keep, with_distances, outlasts_reader: true };
        let pass = |sink: Sink| sink(&table, pipeline.id(), rows);
        let mut warnings = Vec::new();
        let draft = || Ok(outputs.draft_labels(&file, Box::new(pass), &mut warnings, &console));
        console.run.install(draft)??;
        outputs.commit(pipeline, || comparison.report(), &console)?;
        let summary = &mut comparison.summary;
        summary.warnings.splice(..0, warnings);
        let print = || console.print(summary, |width| summary.to_text(width));
        outputs.conclude(print, &summary.notes, &summary.warnings, &console)
    }
}
