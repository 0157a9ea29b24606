//! The commands. Each checks its outputs first, and writes its files before it prints a summary.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use klump_table::{Keep, OutputFormat, ReadOptions};
use klump_workflow::files::{self, LabelsFile, Pass, is_standard_stream};
use klump_workflow::{FitOptions, Pipeline, Result, ScoreOptions};

use crate::console::Console;
use crate::{args, method_flags};

pub fn fit(args: args::Fit, matches: &ArgMatches) -> Result<()> {
    let console = Console::new(&args.common, args.seed);
    let (labels, model) = (args.output.labels.as_deref(), args.model.as_deref());
    let report = args.report.as_deref();
    let mut inputs = args.terms.inputs_with(&args.file);
    inputs.extend(args.start.as_deref());
    check_outputs(&inputs, labels, model, report)?;
    // A refit may replace the model that it follows, but nothing else may.
    check_outputs(args.like.as_deref().as_slice(), labels, None, report)?;
    let reading = reading_for(labels, &args.output, &args.common, &args.reading)?;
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
    let deliver = |pass: Pass| write_labels(labels, &file, pass, &console);
    let clustering =
        klump_workflow::fit_file(&args.file, &reading, &options, deliver, &console.run)?;
    let (pipeline, summary) = (&clustering.pipeline, &clustering.summary);
    console.writing(|| {
        report.map_or(Ok(()), |path| klump_workflow::write_report(path, &clustering.report()))?;
        Ok(model.map_or(Ok(()), |path| pipeline.file().save(path))?)
    })?;
    let print = || console.print(summary, |width| summary.to_text(width));
    conclude(labels, print, &summary.notes, &summary.warnings, &console)
}

pub fn predict(args: args::Predict) -> Result<()> {
    let console = Console::new(&args.common, 0);
    let labels = args.output.labels.as_deref().or((!args.common.json).then_some(Path::new("-")));
    files::check_outputs(&[&args.file, &args.model], labels.as_slice())?;
    let reading = reading_for(labels, &args.output, &args.common, &args.reading)?;
    let pipeline = Pipeline::load(&args.model)?.with_text(args.text)?;
    let pipeline = if args.output.memberships { pipeline.with_memberships()? } else { pipeline };

    let file = LabelsFile { keep: &reading.keep, with_distances: true, outlasts_reader: false };
    let deliver = |pass: Pass| write_labels(labels, &file, pass, &console);
    let (na, truth) = (&args.reading.na, args.common.truth.as_deref());
    let summary = pipeline.predict_file(&args.file, &reading, na, truth, deliver, &console.run)?;
    let print = || console.print(&summary, |width| summary.to_text(width));
    conclude(labels, print, &summary.notes, &summary.warnings, &console)
}

/// Prints the summary, or only its notes if the labels have taken standard output, and then the warnings.
pub fn conclude(
    labels: Option<&Path>,
    print: impl FnOnce() -> Result<()>,
    notes: &[String],
    warnings: &[String],
    console: &Console,
) -> Result<()> {
    let is_taken = labels.is_some_and(is_standard_stream);
    let printed = if is_taken { Ok(()) } else { print() };
    console.tell_all("note", if is_taken { notes } else { &[] });
    console.tell_all("warning", warnings);
    printed
}

pub fn write_labels(
    path: Option<&Path>,
    file: &LabelsFile,
    pass: Pass,
    console: &Console,
) -> Result<()> {
    match path {
        None => pass(&mut |_, _, _| Ok(())),
        Some(stdout) if is_standard_stream(stdout) => {
            console.make_way();
            file.write(stdout, pass, &console.run)
        }
        Some(path) => console.writing(|| file.write(path, pass, &console.run)),
    }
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

/// Refuses outputs that cannot be written, or would replace an input or each other.
pub fn check_outputs(
    inputs: &[&Path],
    labels: Option<&Path>,
    model: Option<&Path>,
    report: Option<&Path>,
) -> Result<()> {
    check_is_file(report, "--report", "report.html")?;
    check_is_file(model, "--model", "model.klump")?;
    files::check_outputs(inputs, &[labels, model, report].into_iter().flatten().collect::<Vec<_>>())
}

/// Refuses standard output for what must be a file.
fn check_is_file(path: Option<&Path>, flag: &str, example: &str) -> Result<()> {
    if path.is_some_and(is_standard_stream) {
        let problem = format!("{flag} needs a file name, such as {example}");
        return Err(klump_table::Error::new(problem).into());
    }
    Ok(())
}

/// Checks that the labels can be written, and returns how to read the input for them.
pub fn reading_for(
    labels: Option<&Path>,
    output: &args::Output,
    common: &args::Common,
    reading: &args::Reading,
) -> Result<ReadOptions> {
    let Some(labels) = labels else {
        let wishes = [(output.memberships, "--memberships"), (output.distances, "--distances")];
        if let Some((_, flag)) = wishes.iter().find(|(is_given, _)| *is_given) {
            let problem = format!("{flag} go into the labels; add --labels");
            return Err(klump_table::Error::new(problem).into());
        }
        return Ok(reading.options(Keep::Id));
    };
    let keeps_types = !matches!(OutputFormat::of(labels)?, OutputFormat::Delimited(_));
    if is_standard_stream(labels) && common.json {
        return Err(klump_table::Error::new(
            "--labels - and --json both need standard output; write the labels to a file",
        )
        .into());
    }
    Ok(ReadOptions { keeps_types, ..reading.options(output.keep.clone()) })
}
