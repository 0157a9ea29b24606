//! The files of one command, which replace the older ones all together or not at all.

use std::io::{ErrorKind, Write};
use std::path::Path;

use klump_table::{Error, ReadOptions};
use klump_workflow::files::{
    self, LabelsFile, Pass, inert, is_standard_output, is_standard_stream,
};
use klump_workflow::{Clustering, Result, Summary};

use crate::args;
use crate::console::Console;

#[derive(Clone)]
pub struct Outputs<'a> {
    pub labels: Option<&'a Path>,
    pub model: Option<&'a Path>,
    pub report: Option<&'a Path>,
    pub summary: Option<&'a Path>,
    /// What there is to say about the file of labels, once it is drafted.
    pub warning: Option<String>,
    pub flags: &'a args::Output,
    pub file: LabelsFile<'a>,
    pub console: &'a Console,
}

impl<'a> Outputs<'a> {
    pub fn of_fit(files: &'a args::FitFiles, console: &'a Console) -> Self {
        Self { model: files.model.as_deref(), ..Self::of(&files.output, &files.documents, console) }
    }

    pub fn of(
        flags: &'a args::Output,
        documents: &'a args::Documents,
        console: &'a Console,
    ) -> Self {
        let (report, summary) = (documents.report.as_deref(), documents.summary.as_deref());
        let file = LabelsFile {
            keep: &flags.keep,
            with_distances: flags.distances,
            outlasts_reader: true,
        };
        Self {
            labels: flags.labels.as_deref(),
            model: None,
            report,
            summary,
            warning: None,
            flags,
            file,
            console,
        }
    }

    pub fn of_prediction(flags: &'a args::Output, console: &'a Console) -> Self {
        let labels = flags.labels.as_deref().or((!console.json).then_some(Path::new("-")));
        let file = LabelsFile { keep: &flags.keep, with_distances: true, outlasts_reader: false };
        Self {
            labels,
            model: None,
            report: None,
            summary: None,
            warning: None,
            flags,
            file,
            console,
        }
    }

    fn paths(&self) -> Vec<&'a Path> {
        [self.labels, self.model, self.report, self.summary].into_iter().flatten().collect()
    }

    /// Refuses outputs that cannot be written, or would replace an input or each other.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        check_is_file(self.report, "--report", "report.html")?;
        check_is_file(self.model, "--model", "model.klump")?;
        self.summary.map_or(Ok(()), files::check_is_workbook)?;
        files::check_outputs(inputs, &self.paths())
    }

    /// Checks that the flags go together, and returns how to read the input for the labels.
    pub fn reading(&self, reading: &ReadOptions) -> Result<ReadOptions> {
        let flags = [("labels", self.labels), ("model", self.model), ("report", self.report)];
        let printed = flags.iter().find(|(_, path)| path.is_some_and(is_standard_output));
        if let Some((name, Some(path))) = printed.filter(|_| self.console.json) {
            return Err(Error::new(format!(
                "--{name} {} and --json both need standard output; write the {name} to a file",
                path.display()
            ))
            .into());
        }
        let args::Output { memberships, distances, margins, keep, .. } = self.flags;
        let flags =
            [("--memberships", memberships), ("--distances", distances), ("--margins", margins)];
        if let Some((flag, _)) = flags.iter().find(|flag| *flag.1 && self.labels.is_none()) {
            return Err(Error::new(format!("{flag} go into the labels; add --labels")).into());
        }
        files::reading_for(self.labels, ReadOptions { keep: keep.clone(), ..reading.clone() })
    }

    /// Refuses a map that nothing would hold.
    pub fn check_map(&self, is_wanted: bool) -> Result<()> {
        if is_wanted && self.labels.is_none() {
            return Err(Error::new("--map goes into the labels; add --labels").into());
        }
        Ok(())
    }

    /// Runs the pass, into a draft of the file of labels if there is one.
    pub fn draft_labels(&mut self, pass: Pass) -> Result<()> {
        let console = self.console;
        let Some(path) = self.labels else { return pass(&mut |_, _, _| Ok(())) };
        if is_standard_output(path) {
            console.make_way();
        }
        console.run.report("writing", 0, 1, None);
        self.warning = self.file.write(path, pass, &console.drafts, &console.run)?;
        Ok(())
    }

    /// Drafts the report, the workbook and the model, and puts all files in their places.
    pub fn commit(&self, found: &Clustering, report: impl FnOnce() -> String) -> Result<()> {
        let console = self.console;
        if let Some(path) = self.summary {
            console
                .drafts
                .write(path, |file| file.write_all(&found.summary.sheets().workbook()?))?;
        }
        if let Some(path) = self.report {
            draft(path, report().as_bytes(), console)?;
        }
        if let Some(path) = self.model {
            draft(path, &found.pipeline.file().to_bytes()?, console)?;
        }
        console.run.check()?;
        Ok(console.drafts.commit()?)
    }

    /// Prints the summary of a clustering, and perhaps its rules.
    pub fn explain(&self, summary: &Summary, with_rules: bool) -> Result<()> {
        let text = |width| match with_rules {
            true => format!("{}\n{}", summary.to_text(width), summary.rules_to_text(width)),
            false => summary.to_text(width),
        };
        self.conclude(|| self.console.print(summary, text), &summary.notes, &summary.warnings)
    }

    /// Prints the summary, or only its notes if standard output is taken, and then the warnings.
    pub fn conclude(
        &self,
        print: impl FnOnce() -> Result<()>,
        notes: &[String],
        warnings: &[String],
    ) -> Result<()> {
        let is_taken = self.paths().into_iter().any(is_standard_output);
        let printed = if is_taken { Ok(()) } else { print() };
        self.console.tell_all("note", if is_taken { notes } else { &[] });
        self.console.tell_all("warning", warnings);
        printed
    }
}

fn draft(path: &Path, bytes: &[u8], console: &Console) -> Result<()> {
    Ok(console.drafts.write(path, |file| match file.write_all(&inert(bytes, file)) {
        // The reader of a pipe has seen enough, but the other outputs are still wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    })?)
}

/// Refuses `-` for what must be a file.
fn check_is_file(path: Option<&Path>, flag: &str, example: &str) -> Result<()> {
    if path.is_some_and(is_standard_stream) {
        return Err(Error::new(format!("{flag} needs a file name, such as {example}")).into());
    }
    Ok(())
}
