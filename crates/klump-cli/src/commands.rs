//! The commands. Each checks its outputs first, and writes its files before it prints.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use klump_table::{Keep, OutputFormat, ReadOptions};
use klump_workflow::files::{self, LabelsFile, is_standard_stream};
use klump_workflow::{FitOptions, Pipeline, Result, ScoreOptions};

use crate::console::Console;
use crate::{args, method_flags};

pub fn fit(args: args::Fit, matches: &ArgMatches) -> Result<()> {
    let console = Console::new(&args.common, args.seed);
    let (labels, model) = (args.output.labels.as_deref(), args.model.as_deref());
    let report = args.report.as_deref();
    check_is_file(report, "--report", "report.html")?;
    check_is_file(model, "--model", "model.klump")?;
    files::check_outputs(
        &args.terms.inputs_with(&args.file),
        &[labels, model, report].into_iter().flatten().collect::<Vec<_>>(),
    )?;
    // A refit may replace the model that it follows, but nothing else may.
    files::check_outputs(
        args.like.as_deref().as_slice(),
        &[labels, report].into_iter().flatten().collect::<Vec<_>>(),
    )?;
    let keep = check_labels(labels, &args.output, &args.common)?;
    let (method, params) = method_flags::given(matches)?;
    let like = args.like.as_ref().map(Pipeline::load).transpose()?;
    let options = FitOptions {
        k: args.k,
        method,
        params,
        like,
        roles: args.columns.options(&args.common, &args.reading),
        terms: args.terms.options(&args.reading)?,
    };

    let table = files::read(&args.file, &args.reading.options(keep.clone()), &console.run)?;
    keep.columns(&table, None)?;
    let clustering = klump_workflow::fit(&table, &options, &console.run)?;
    let (pipeline, summary) = (&clustering.pipeline, &clustering.summary);

    let inputs = keep.columns(&table, pipeline.id())?;
    let file =
        LabelsFile { inputs: &inputs, rows: &clustering.rows, with_distances: args.distances };
    console.writing(|| {
        labels
            .filter(|path| !is_standard_stream(path))
            .map_or(Ok(()), |path| file.write(path, &console.run))?;
        report.map_or(Ok(()), |path| klump_workflow::write_report(path, &clustering.report()))?;
        Ok(model.map_or(Ok(()), |path| pipeline.file().save(path))?)
    })?;
    let printed = match labels.filter(|path| is_standard_stream(path)) {
        Some(stdout) => {
            console.tell_all("note", &summary.notes);
            file.write(stdout, &console.run)
        }
        None => console.print(summary, |width| summary.to_text(width)),
    };
    console.tell_all("warning", &summary.warnings);
    printed
}

pub fn predict(args: args::Predict) -> Result<()> {
    let console = Console::new(&args.common, 0);
    let labels = args.output.labels.as_deref().or((!args.common.json).then_some(Path::new("-")));
    files::check_outputs(&[&args.file, &args.model], labels.as_slice())?;
    let keep = check_labels(labels, &args.output, &args.common)?;
    let pipeline = Pipeline::load(&args.model)?;

    let table = files::read(&args.file, &args.reading.options(keep.clone()), &console.run)?;
    let inputs = keep.columns(&table, pipeline.id())?;
    let prediction =
        pipeline.predict(&table, &args.reading.na, args.common.truth.as_deref(), &console.run)?;
    let summary = &prediction.summary;

    let file = LabelsFile { inputs: &inputs, rows: &prediction.rows, with_distances: true };
    let printed = match labels {
        Some(stdout) if is_standard_stream(stdout) => {
            console.tell_all("note", &summary.notes);
            file.write(stdout, &console.run)
        }
        _ => {
            console.writing(|| labels.map_or(Ok(()), |path| file.write(path, &console.run)))?;
            console.print(summary, |width| summary.to_text(width))
        }
    };
    console.tell_all("warning", &summary.warnings);
    printed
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

/// Refuses standard output for what must be a file.
pub fn check_is_file(path: Option<&Path>, flag: &str, example: &str) -> Result<()> {
    if path.is_some_and(is_standard_stream) {
        let problem = format!("{flag} needs a file name, such as {example}");
        return Err(klump_table::Error::new(problem).into());
    }
    Ok(())
}

/// Checks that the labels can be written, and returns the columns to keep for them.
fn check_labels(
    labels: Option<&Path>,
    output: &args::Output,
    common: &args::Common,
) -> Result<Keep> {
    let Some(labels) = labels else { return Ok(Keep::Id) };
    OutputFormat::of(labels)?;
    if is_standard_stream(labels) && common.json {
        return Err(klump_table::Error::new(
            "--labels - and --json both need standard output; write the labels to a file",
        )
        .into());
    }
    Ok(output.keep.clone())
}
