//! The files of one command, which replace the older ones all together or not at all.

use std::io::{ErrorKind, Write};
use std::path::Path;

use klump_table::{Error, Keep, OutputFormat, ReadOptions};
use klump_workflow::files::{
    self, LabelsFile, Pass, inert, is_standard_output, is_standard_stream,
};
use klump_workflow::{Pipeline, Result};

use crate::args;
use crate::console::Console;

#[derive(Clone, Copy, Default)]
pub struct Outputs<'a> {
    pub labels: Option<&'a Path>,
    pub model: Option<&'a Path>,
    pub report: Option<&'a Path>,
}

impl<'a> Outputs<'a> {
    fn paths(&self) -> Vec<&'a Path> {
        [self.labels, self.model, self.report].into_iter().flatten().collect()
    }

    fn take_standard_output(&self) -> bool {
        self.paths().into_iter().any(is_standard_output)
    }

    /// Refuses outputs that cannot be written, or would replace an input or each other.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        check_is_file(self.report, "--report", "report.html")?;
        check_is_file(self.model, "--model", "model.klump")?;
        files::check_outputs(inputs, &self.paths())
    }

    /// Checks that the flags go together, and returns how to read the input for the labels.
    pub fn reading(
        &self,
        output: &args::Output,
        common: &args::Common,
        reading: &args::Reading,
    ) -> Result<ReadOptions> {
        let flags = [("labels", self.labels), ("model", self.model), ("report", self.report)];
        let printed = flags.iter().find(|(_, path)| path.is_some_and(is_standard_output));
        if let Some((name, Some(path))) = printed.filter(|_| common.json) {
            return Err(Error::new(format!(
                "--{name} {} and --json both need standard output; write the {name} to a file",
                path.display()
            ))
            .into());
        }
        let Some(labels) = self.labels else {
            let wishes = [(output.memberships, "--memberships"), (output.distances, "--distances")];
            if let Some((_, flag)) = wishes.iter().find(|(is_given, _)| *is_given) {
                return Err(Error::new(format!("{flag} go into the labels; add --labels")).into());
            }
            return Ok(reading.options(Keep::Id));
        };
        let keeps_types = !matches!(OutputFormat::of(labels)?, OutputFormat::Delimited(_));
        Ok(ReadOptions { keeps_types, ..reading.options(output.keep.clone()) })
    }

    /// Runs the pass, and adds to `warnings` what there is to say about its file.
    pub fn draft_labels(
        &self,
        file: &LabelsFile,
        pass: Pass,
        warnings: &mut Vec<String>,
        console: &Console,
    ) -> Result<()> {
        let Some(path) = self.labels else { return pass(&mut |_, _, _| Ok(())) };
        if is_standard_output(path) {
            console.make_way();
        }
        console.run.report("writing", 0, 1, None);
        warnings.extend(file.write(path, pass, &console.drafts, &console.run)?);
        Ok(())
    }

    /// Drafts the report and the model, and puts all files in their places.
    pub fn commit(
        &self,
        pipeline: &Pipeline,
        report: impl FnOnce() -> String,
        console: &Console,
    ) -> Result<()> {
        if let Some(path) = self.report {
            draft(path, report().as_bytes(), console)?;
        }
        if let Some(path) = self.model {
            draft(path, &pipeline.file().to_bytes()?, console)?;
        }
        console.run.check()?;
        Ok(console.drafts.commit()?)
    }

    /// Prints the summary, or only its notes if standard output is taken, and then the warnings.
    pub fn conclude(
        &self,
        print: impl FnOnce() -> Result<()>,
        notes: &[String],
        warnings: &[String],
        console: &Console,
    ) -> Result<()> {
        let is_taken = self.take_standard_output();
        let printed = if is_taken { Ok(()) } else { print() };
        console.tell_all("note", if is_taken { notes } else { &[] });
        console.tell_all("warning", warnings);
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
