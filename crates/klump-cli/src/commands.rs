//! The commands. Each checks its outputs first, and writes its files before it prints a summary.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use klump_table::{Keep, ReadOptions};
use klump_workflow::files::{self, LabelsFile, Pass};
use klump_workflow::{FitOptions, Pipeline, Result, ScoreOptions};

use crate::console::Console;
use crate::outputs::Outputs;
use crate::{args, method_flags};

pub fn fit(args: args::Fit, matches: &ArgMatches) -> Result<()> {
    let console = Console::new(&args.common, args.seed);
    let (labels, model) = (args.output.labels.as_deref(), args.model.as_deref());
    let outputs = Outputs { labels, model, report: args.report.as_deref() };
    let mut inputs = args.terms.inputs_with(&args.file);
    inputs.extend(args.start.as_deref());
    outputs.check(&inputs)?;
    // A refit may replace the model that it follows, but nothing else may.
    Outputs { model: None, ..outputs }.check(args.like.as_deref().as_slice())?;
    let reading = outputs.reading(&args.output, &args.common, &args.reading)?;
    let usual = (!args.views.view.is_empty()).then_some(FitOptions::METHOD_FOR_VIEWS);
    let (method, params) = method_flags::given(matches, usual)?;
    let like = args.like.as_ref().map(Pipeline::load).transpose()?;
    // The centres are spelled like the rows, but have a layout of their own.
    let (encoding, decimal) = (reading.encoding.clone(), reading.decimal);
    let spelling = ReadOptions { encoding, decimal, ..ReadOptions::default() };
    let options = FitOptions {
        k: args.k,
        method,
        params,
        like,
        views: args.views.view,
        memberships: args.output.memberships,
        start: args.start.map(|path| files::read(&path, &spelling, &console.run)).transpose()?,
        roles: args.columns.options(&args.common, &args.reading),
        terms: args.terms.options(&args.reading)?,
        disclosure: args.shown.options(),
    };

    let file = LabelsFile {
        keep: &reading.keep,
        with_distances: args.output.distances,
        outlasts_reader: true,
    };
    let mut warnings = Vec::new();
    let deliver = |pass: Pass| outputs.draft_labels(&file, pass, &mut warnings, &console);
    let mut clustering =
        klump_workflow::fit_file(&args.file, &reading, &options, deliver, &console.run)?;
    outputs.commit(&clustering.pipeline, || clustering.report(), &console)?;
    let summary = &mut clustering.summary;
    summary.warnings.splice(..0, warnings);
    let print = || console.print(summary, |width| summary.to_text(width));
    outputs.conclude(print, &summary.notes, &summary.warnings, &console)
}

pub fn predict(args: args::Predict) -> Result<()> {
    let console = Console::new(&args.common, 0);
    let labels = args.output.labels.as_deref().or((!args.common.json).then_some(Path::new("-")));
    let outputs = Outputs { labels, ..Outputs::default() };
    outputs.check(&[&args.file, &args.model])?;
    let reading = outputs.reading(&args.output, &args.common, &args.reading)?;
    let pipeline = Pipeline::load(&args.model)?.with_text(args.text)?;
    let pipeline = if args.output.memberships { pipeline.with_memberships()? } else { pipeline };

    let file = LabelsFile { keep: &reading.keep, with_distances: true, outlasts_reader: false };
    let mut warnings = Vec::new();
    let deliver = |pass: Pass| outputs.draft_labels(&file, pass, &mut warnings, &console);
    let (na, truth) = (&args.reading.na, args.common.truth.as_deref());
    let mut summary =
        pipeline.predict_file(&args.file, &reading, na, truth, deliver, &console.run)?;
    console.drafts.commit()?;
    summary.warnings.splice(..0, warnings);
    let print = || console.print(&summary, |width| summary.to_text(width));
    outputs.conclude(print, &summary.notes, &summary.warnings, &console)
}

pub fn score(args: args::Score) -> Result<()> {
    let console = Console::new(&args.common, args.seed);
    let table = files::read(&args.file, &args.reading.options(Keep::Id), &console.run)?;
    let read_labels = |path: &PathBuf| files::read(path, &ReadOptions::default(), &console.run);
    // In `klump fit`, --labels names a file; here a column is as natural.
    let column = args
        .labels
        .as_ref()
        .and_then(|labels| labels.to_str())
        .filter(|name| table.position(name).is_some());
    let labels = args.labels.as_ref().filter(|_| column.is_none()).map(read_labels).transpose()?;
    let options = ScoreOptions {
        labels: labels.as_ref(),
        cluster: column.unwrap_or(&args.cluster),
        roles: args.columns.options(&args.common, &args.reading),
        terms: args.terms.options(&args.reading)?,
        metric: args.metric,
        sample: args.sample,
    };
    let summary = klump_workflow::score(&table, &options, &console.run)?;
    let printed = console.print(&summary, |width| summary.to_text(width));
    console.tell_all("warning", &summary.warnings);
    printed
}
