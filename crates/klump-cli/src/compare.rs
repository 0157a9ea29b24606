//! `klump compare`.

use std::path::PathBuf;

use clap::Args;
use klump_table::Keep;
use klump_workflow::{CompareOptions, FitOptions, K, Result, files};

use crate::args::{Columns, Common, Reading, Terms, Views};
use crate::console::Console;

#[derive(Args)]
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
    /// Write the ranking and the best method's clusters as one HTML page
    #[arg(long, value_name = "OUT.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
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
        crate::commands::check_is_file(report, "--report", "report.html")?;
        files::check_outputs(&self.terms.inputs_with(&self.file), report.as_slice())?;
        let fit = FitOptions {
            k: self.k,
            views: self.views.view,
            roles: self.columns.options(&self.common, &self.reading),
            terms: self.terms.options(&self.reading)?,
            ..FitOptions::default()
        };
        let options = CompareOptions { fit, methods: self.methods, time_limit: self.time_limit };
        let table = files::read(&self.file, &self.reading.options(Keep::Id), &console.run)?;
        let comparison = klump_workflow::compare(&table, &options, &console.run)?;
        if let Some(path) = report {
            console.writing(|| klump_workflow::write_report(path, &comparison.report()))?;
        }
        let summary = &comparison.summary;
        let printed = console.print(summary, |width| summary.to_text(width));
        console.tell_all("warning", &summary.warnings);
        printed
    }
}
