//! The commands. Each checks its outputs first, and writes its files before it prints a summary.

use std::path::Path;

use clap::ArgMatches;
use klump_table::spelling::printable;
use klump_table::{ReadOptions, Table};
use klump_workflow::files::{self, Pass, Sink};
use klump_workflow::{Live, Pipeline, Result};

use crate::console::{Console, tell};
use crate::outputs::Outputs;
use crate::{args, method_flags};

pub fn fit(args: args::Fit, matches: &ArgMatches) -> Result<()> {
    let args::Fit { mut options, files: flags, like, start, method, rules } = args;
    let input = &flags.input;
    let console = Console::new(&input.common, input.seed);
    let mut outputs = Outputs::of_fit(&flags, &console);
    outputs.check(&[input.paths(), start.as_deref().into_iter().collect()].concat())?;
    // A refit may replace the model that it follows, but nothing else may.
    Outputs { model: None, ..outputs.clone() }.check(like.as_deref().as_slice())?;
    let reading = outputs.reading(&input.reading)?;
    options.method = method;
    options.params = method_flags::given(matches, &options)?;
    options.memberships = flags.output.memberships;
    options.margins = flags.output.margins;
    outputs.check_map(options.map)?;
    options.like = like.map(Pipeline::load).transpose()?;
    // The centres are spelled like the rows, but have a layout of their own.
    let (encoding, decimal) = (reading.encoding.clone(), reading.decimal);
    let spelling = ReadOptions { encoding, decimal, ..ReadOptions::default() };
    options.start = start.map(|path| files::read(&[path], &spelling, &console.run)).transpose()?;
    input.read_words_into(&mut options.terms)?;

    let deliver = |pass: Pass| outputs.draft_labels(pass);
    let mut clustering =
        klump_workflow::fit_file(&input.file, &reading, &options, deliver, &console.run)?;
    outputs.commit(&clustering, || clustering.report())?;
    let summary = &mut clustering.summary;
    summary.warnings.splice(..0, outputs.warning.take());
    outputs.explain(summary, rules)
}

pub fn compare(args::Compare { mut options, files: flags }: args::Compare) -> Result<()> {
    let input = &flags.input;
    let console = Console::new(&input.common, input.seed);
    let mut outputs = Outputs::of_fit(&flags, &console);
    outputs.check(&input.paths())?;
    let reading = outputs.reading(&input.reading)?;
    options.fit.memberships = flags.output.memberships;
    options.fit.margins = flags.output.margins;
    outputs.check_map(options.fit.map)?;
    input.read_words_into(&mut options.fit.terms)?;
    let table = files::read(&input.file, &reading, &console.run)?;
    reading.keep.columns(&table, None)?;

    let mut comparison = klump_workflow::compare(&table, &options, &console.run)?;
    let (rows, pipeline) = (std::mem::take(&mut comparison.best.rows), &comparison.best.pipeline);
    let pass = |sink: Sink| sink(&table, pipeline.id(), rows);
    console.run.install(|| Ok(outputs.draft_labels(Box::new(pass))))??;
    outputs.commit(&comparison.best, || comparison.report())?;
    let summary = &mut comparison.summary;
    summary.warnings.splice(..0, outputs.warning.take());
    let print = || console.print(summary, |width| summary.to_text(width));
    outputs.conclude(print, &summary.notes, &summary.warnings)
}

pub fn predict(args: args::Predict) -> Result<()> {
    let console = Console::new(&args.common, 0);
    let mut outputs = Outputs::of_prediction(&args.output, &console);
    outputs
        .check(&args.file.iter().chain([&args.model]).map(|path| &**path).collect::<Vec<_>>())?;
    let reading = outputs.reading(&args.reading)?;
    let pipeline =
        Pipeline::load(&args.model)?.with_text(args.text)?.with_embedding_model(args.embed)?;
    let pipeline = if args.output.memberships { pipeline.with_memberships()? } else { pipeline };
    let pipeline = if args.output.margins { pipeline.with_margins()? } else { pipeline };
    let pipeline = if args.keep_limits { pipeline.keeping_limits()? } else { pipeline };

    let is_printed = outputs.labels.is_some_and(files::is_standard_output);
    if args.follow && !is_printed {
        let problem = "--follow never ends, so its labels go to standard output; redirect that, and drop --labels and --json";
        return Err(klump_table::Error::new(problem).into());
    }
    let deliver = |pass: Pass| outputs.draft_labels(pass);
    let (truth, run) = (args.truth.as_deref(), &console.run);
    let mut summary = match &args.file[..] {
        [path]
            if args.follow
                || is_printed && !args.keep_limits && files::is_standard_stream(path) =>
        {
            let (follow, na) = (args.follow, &args.na);
            let live = Live { path, follow, reading: &reading, na, truth, tell: &tell };
            pipeline.predict_live(&live, deliver, run)?
        }
        _ if args.follow => return Err(klump_table::Error::new("--follow takes one file").into()),
        paths => pipeline.predict_file(paths, &reading, &args.na, truth, deliver, run)?,
    };
    console.drafts.commit()?;
    summary.warnings.splice(..0, outputs.warning.take());
    let print = || console.print(&summary, |width| summary.to_text(width));
    outputs.conclude(print, &summary.notes, &summary.warnings)
}

pub fn export(args::Export { model, options }: args::Export) -> Result<()> {
    crate::console::print(&Pipeline::load(model)?.to_sql(&options)?)
}

pub fn score(args::Score { labels, mut options, input }: args::Score) -> Result<()> {
    let console = Console::new(&input.common, input.seed);
    let table = files::read(&input.file, &input.reading, &console.run)?;
    options.labels = given_labels(labels.as_deref(), &table, &mut options.cluster, &console)?;
    input.read_words_into(&mut options.terms)?;
    let summary = klump_workflow::score(&table, &options, &console.run)?;
    let printed = console.print(&summary, |width| summary.to_text(width));
    console.tell_all("warning", &summary.warnings);
    printed
}

pub fn explain(args: args::Explain) -> Result<()> {
    let args::Explain { labels, mut options, input, documents, rules } = args;
    let (console, no_labels) = (Console::new(&input.common, input.seed), args::Output::default());
    let outputs = Outputs::of(&no_labels, &documents, &console);
    outputs.check(&[input.paths(), labels.as_deref().into_iter().collect()].concat())?;
    let table = files::read(&input.file, &outputs.reading(&input.reading)?, &console.run)?;
    options.labels = given_labels(labels.as_deref(), &table, &mut options.cluster, &console)?;
    input.read_words_into(&mut options.terms)?;
    let clustering = klump_workflow::explain(&table, &options, &console.run)?;
    outputs.commit(&clustering, || clustering.report())?;
    outputs.explain(&clustering.summary, rules)
}

/// In `klump fit`, --labels names a file; here a `column` of the table is as natural.
fn given_labels(
    labels: Option<&Path>,
    table: &Table,
    column: &mut String,
    console: &Console,
) -> Result<Option<Table>> {
    if let Some(name) = labels.and_then(Path::to_str).filter(|name| table.position(name).is_some())
    {
        *column = name.into();
        return Ok(None);
    }
    labels.map(|path| files::read(&[path], &ReadOptions::default(), &console.run)).transpose()
}

pub fn rename(args::Rename { model, names }: args::Rename) -> Result<()> {
    let mut pipeline = Pipeline::load(&model)?;
    if !names.is_empty() {
        // A stream's state opens as a model too, but would be lost if that replaced it.
        if klump::ModelFile::load(&model).is_err() {
            let problem = "this is the state of a stream; rename the file that its --model writes";
            return Err(klump_table::Error::new(problem)
                .in_file(&model.display().to_string())
                .into());
        }
        pipeline.rename(&names)?;
        pipeline.file().save(&model)?;
    }
    let line = |(number, name): (usize, &String)| format!("{number}\t{}\n", printable(name));
    crate::console::print(&String::from_iter(pipeline.names().iter().enumerate().map(line)))
}

pub fn duplicates(args: args::Duplicates) -> Result<()> {
    let args::Duplicates { file, options, labels, keep, common, reading } = args;
    let (console, labels, unique) =
        (Console::new(&common, 0), labels.as_deref(), options.unique.as_deref());
    let outputs = Vec::from_iter(labels.into_iter().chain(unique));
    files::check_outputs(&Vec::from_iter(file.iter().map(|path| &**path)), &outputs)?;
    let is_taken = outputs.iter().any(|path| files::is_standard_output(path));
    if is_taken && console.json {
        let problem = "the rows and --json both need standard output; write the rows to a file";
        return Err(klump_table::Error::new(problem).into());
    }
    let reading = files::reading_for(labels, ReadOptions { keep: keep.clone(), ..reading })?;
    let table = files::read(&file, &options.reading(&reading)?, &console.run)?;
    keep.columns(&table, None)?;

    let mut found = klump_workflow::duplicates(&table, &options, &console.run)?;
    console.make_way();
    found.write(&table, labels.map(|path| (path, &keep)), unique, &console.drafts, &console.run)?;
    console.drafts.commit()?;
    let summary = &found.summary;
    let printed =
        if is_taken { Ok(()) } else { console.print(summary, |width| summary.to_text(width)) };
    console.tell_all("note", if is_taken { &summary.notes } else { &[] });
    console.tell_all("warning", &summary.warnings);
    printed
}
