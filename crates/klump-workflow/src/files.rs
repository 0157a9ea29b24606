//! Reading the input and writing the labels, without ever losing a file.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use klump::{Drafts, Run};
use klump_table::spelling::{counted, printable};
use klump_table::{
    Column, DataSet, Format, Keep, Output, OutputFormat, Packer, Packing, ReadOptions, Stop, Table,
    TableWriter, is_document,
};
use same_file::Handle;

use crate::error::on_pool;
use crate::{Labelled, Result};

/// Whether `path` means standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` is `-`, `/dev/stdout` or another name for standard output.
pub fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path) || klump::descriptor(path) == Some(1)
}

/// Whole lines as they are, but for a terminal with their control characters escaped.
pub fn inert<'a>(lines: &'a [u8], out: &impl IsTerminal) -> Cow<'a, [u8]> {
    if !out.is_terminal() {
        return lines.into();
    }
    let mut shown = String::new();
    for piece in String::from_utf8_lossy(lines).split_inclusive(['\n', '\t']) {
        let text = piece.trim_end_matches(['\n', '\t']);
        shown.extend([&*printable(text), &piece[text.len()..]]);
    }
    shown.into_bytes().into()
}

/// What to say about the cells of a labels file that got an apostrophe, if any did.
pub(crate) fn apostrophe_warning(name: &str, n_marked: usize, faithful: &str) -> Option<String> {
    (n_marked > 0).then(|| {
        format!(
            "{name}: an apostrophe was put before {} that a spreadsheet would run as a formula, so \
             a join on them will not match; to keep them as they are, write the labels as {faithful}",
            counted(n_marked, "cell")
        )
    })
}

/// Reads a size such as `512M`, `1.5G` or `2GiB`. Every unit is a power of 1,024.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text.trim()).ok();
    let bytes = bytes.and_then(|bytes| bytes.try_into().ok()).filter(|&bytes| bytes >= 1 << 20);
    bytes.ok_or_else(|| "give a size of 1M or more, such as 512M or 4G".to_owned())
}

/// `options`, with what a file of `labels` needs of the input.
pub fn reading_for(labels: Option<&Path>, options: ReadOptions) -> Result<ReadOptions> {
    let Some(path) = labels else { return Ok(ReadOptions { keep: Keep::Id, ..options }) };
    let keeps_types = !matches!(OutputFormat::with_packing(path)?.0, OutputFormat::Delimited(_));
    Ok(ReadOptions { keeps_types, ..options })
}

/// Reads a table on the run's threads, unless it takes over half of the run's memory.
/// Each of `paths` is a file, a folder or a pattern.
pub fn read(paths: &[impl AsRef<Path>], options: &ReadOptions, run: &Run) -> Result<Table> {
    read_found(&DataSet::find(paths, options.format)?, options, run)
}

pub(crate) fn read_found(input: &DataSet, options: &ReadOptions, run: &Run) -> Result<Table> {
    run.report("reading", 0, 1, None);
    let watched = run.clone();
    let stop = Some(Stop(Arc::new(move || watched.check().is_err())));
    let options = ReadOptions { max_bytes: Some(run.memory() / 2), stop, ..options.clone() };
    let table = on_pool(run, || Ok(input.read(&options)?));
    run.check()?;
    table
}

/// Reads a list of words or phrases, one a line. A line of a jieba dictionary may end in a frequency and a tag.
pub fn read_words(path: &Path, encoding: Option<String>) -> Result<Vec<String>> {
    let options = ReadOptions { format: Some(Format::Lines), encoding, ..ReadOptions::default() };
    let table = Table::read(path, &options)?;
    let word = |row| {
        let line = table.documents().map(|column| column.text(row)).unwrap_or_default();
        let is_entry =
            |(word, rest): &(&str, &str)| word.chars().any(|c| c >= '\u{3400}') && rest.is_ascii();
        line.split_once([' ', '\t']).filter(is_entry).map_or(&*line, |(word, _)| word).to_owned()
    };
    Ok((0..table.n_rows()).map(word).collect())
}

/// Refuses, before any work is done, outputs that cannot be written or would replace an input or each other,
/// or would be read with the input the next time.
pub fn check_outputs<'a>(inputs: &[&'a Path], outputs: &[&Path]) -> Result<()> {
    // Opening a pipe to learn what it is would block, or use it up.
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    // An input that cannot be listed is refused when it is read.
    let found = |path: &&'a Path| Some((*path, DataSet::find(&[path], None).ok()?));
    let inputs: Vec<(&Path, DataSet)> = inputs.iter().filter_map(found).collect();
    let is_input = |output: Handle| {
        let mut files = inputs.iter().flat_map(|(_, input)| input.files());
        files.any(|path| {
            let input = if is_standard_stream(path) { Handle::stdin().ok() } else { handle(path) };
            input.as_ref() == Some(&output)
        })
    };
    if outputs.iter().filter(|output| is_standard_output(output)).count() > 1 {
        let problem = "two outputs would be mixed on standard output; write one to a file";
        return Err(klump_table::Error::new(problem).into());
    }
    let mut taken: Vec<PathBuf> = Vec::new();
    for &output in outputs.iter().filter(|output| !is_standard_stream(output)) {
        let refuse = |problem: &str| {
            Err(klump_table::Error::new(problem).in_file(&output.display().to_string()).into())
        };
        let folder = output
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let (Ok(folder), Some(name), false) =
            (folder.canonicalize(), output.file_name(), output.is_dir())
        else {
            return refuse("this must name a file in a folder that exists");
        };
        if handle(output).is_some_and(is_input) {
            return refuse(
                "this is an input, and writing to it would destroy it; choose another name",
            );
        }
        let resolved = output.canonicalize().unwrap_or_else(|_| folder.join(name));
        for (path, input) in &inputs {
            let holds_it = || path.canonicalize().is_ok_and(|root| resolved.starts_with(root));
            if input.is_documents() && is_document(&resolved) && holds_it() {
                return refuse(
                    "this would be one of the documents in the input folder; write it outside that folder",
                );
            }
            let lands = |file: &Path| DataSet::would_gain(path, file);
            if !input.is_documents() && (lands(&resolved) || lands(&folder.join(name))) {
                return refuse(
                    "this would lie among the parts of the input, and be read with them the next time; \
                     write it to another folder",
                );
            }
        }
        if taken.contains(&resolved) && (output.is_file() || !output.exists()) {
            return refuse("two outputs have this name; give each its own");
        }
        taken.push(resolved);
    }
    Ok(())
}

/// Refuses a name for a workbook that promises another format.
pub fn check_is_workbook(path: &Path) -> Result<()> {
    if OutputFormat::of(path).is_ok_and(|format| format == OutputFormat::Xlsx) {
        return Ok(());
    }
    let problem = "the summary is written as a workbook; give a name that ends in .xlsx";
    Err(klump_table::Error::new(problem).in_file(&path.display().to_string()).into())
}

/// Takes the input block by block, with the name of the column that identifies a row, and the results.
pub type Sink<'a> = &'a mut (dyn FnMut(&Table, Option<&str>, Labelled) -> Result<()> + Send);
/// Labels all rows, and gives them to a sink in order.
pub type Pass<'a> = Box<dyn FnOnce(Sink) -> Result<()> + 'a>;

/// The columns of a labels file.
#[derive(Clone, Copy, Debug)]
pub struct LabelsFile<'a> {
    /// The input's columns that come first.
    pub keep: &'a Keep,
    /// Whether `distance`, and what else is known of each row, follow `cluster`.
    pub with_distances: bool,
    /// Whether the pass goes on when the reader of a pipe has closed it, since there are other outputs.
    pub outlasts_reader: bool,
}

impl LabelsFile<'_> {
    /// Writes a draft in the format that the name asks for, or CSV to standard output for `-`.
    /// Returns a warning if cells had to be changed.
    pub fn write(
        &self,
        path: &Path,
        pass: Pass,
        drafts: &Drafts,
        run: &Run,
    ) -> Result<Option<String>> {
        let fill = |block: Block| {
            pass(&mut |table, id, rows| {
                let names: Vec<_> =
                    (0..rows.memberships.len()).map(|at| format!("membership_{at}")).collect();
                let mut results = vec![("cluster", Output::Integers(&rows.labels))];
                let levels =
                    Vec::from_iter((1..=rows.levels.len()).map(|at| format!("level_{at}")));
                let levels = levels.iter().zip(&rows.levels);
                results.extend(rows.noise.as_ref().map(|noise| ("noise", Output::Flags(noise))));
                let has_scores = rows.values.iter().any(|one| one.0 == Labelled::OUTLIER_SCORE);
                if self.with_distances || has_scores {
                    results.push(("distance", Output::Numbers(&rows.distances)));
                    results.extend(
                        rows.outliers.as_ref().map(|outliers| ("outlier", Output::Flags(outliers))),
                    );
                }
                let is_wanted =
                    |name| self.with_distances || has_scores || Labelled::MAP.contains(name);
                let values = rows.values.iter().filter(|(name, _)| is_wanted(name));
                results.extend(values.map(|(name, values)| (*name, Output::Numbers(values))));
                results.extend(levels.map(|(name, labels)| (&**name, Output::Integers(labels))));
                let memberships = names.iter().zip(&rows.memberships);
                results
                    .extend(memberships.map(|(name, column)| (&**name, Output::Numbers(column))));
                if let Some((runners_up, margins)) = &rows.margins {
                    results.push(("runner_up", Output::Integers(runners_up)));
                    results.push(("margin", Output::Numbers(margins)));
                }
                let name = |&label: &i32| rows.names.get(label as usize).map(String::as_str);
                let has_names = !rows.names.is_empty();
                let texts = has_names.then(|| Vec::from_iter(rows.labels.iter().map(name)));
                results.extend(texts.as_ref().map(|texts| ("cluster_name", Output::Texts(texts))));
                block(rows.labels.len(), &self.keep.columns(table, id)?, &results)
            })
        };
        write_table(path, self.outlasts_reader, fill, drafts, run)
    }
}

/// Writes some rows: their number, columns of the input, and results by name.
pub(crate) type Block<'a> =
    &'a mut (dyn FnMut(usize, &[&Column], &[(&str, Output)]) -> Result<()> + Send);

/// Writes the blocks that `fill` gives, as [`LabelsFile::write`] does.
pub(crate) fn write_table(
    path: &Path,
    outlasts_reader: bool,
    fill: impl FnOnce(Block) -> Result<()>,
    drafts: &Drafts,
    run: &Run,
) -> Result<Option<String>> {
    let format = OutputFormat::with_packing(path)?;
    if is_standard_stream(path) {
        let name = "standard output".as_ref();
        return write_to(&mut io::stdout(), name, format, outlasts_reader, fill, run);
    }
    let mut outcome = Ok(None);
    let drafted = drafts.write(path, |file| {
        outcome = write_to(file, path, format, outlasts_reader, fill, run);
        outcome.as_ref().map(drop).map_err(|_| io::ErrorKind::Other.into())
    });
    let warning = outcome?;
    Ok(drafted.map(|()| warning)?)
}

fn write_to(
    out: &mut (impl Write + IsTerminal + Send),
    path: &Path,
    (format, packing): (OutputFormat, Option<Packing>),
    outlasts_reader: bool,
    fill: impl FnOnce(Block) -> Result<()>,
    run: &Run,
) -> Result<Option<String>> {
    let unwritable = |source| klump::Error::Io { path: path.to_owned(), source };
    let mut packer = Packer::new(Guarded { out, run }, packing).map_err(unwritable)?;
    let mut writer = TableWriter::new(packer.writer(), format);
    let checked = |written: io::Result<()>| match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe && outlasts_reader => Ok(()),
        Err(source) => Err(run.check().err().unwrap_or(unwritable(source)).into()),
        Ok(()) => Ok(()),
    };
    fill(&mut |n_rows, inputs, results| checked(writer.write(n_rows, inputs, results)))?;
    let name = path.display().to_string();
    let warning = apostrophe_warning(&name, writer.n_marked(), ".parquet or .jsonl");
    checked(writer.finish().and_then(|()| packer.finish())).map(|()| warning)
}

/// Stops with its run, and leaves a terminal alone.
struct Guarded<'a, W> {
    out: &'a mut W,
    run: &'a Run,
}

impl<W: Write + IsTerminal> Write for Guarded<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.run.check().map_err(io::Error::other)?;
        self.out.write_all(&inert(bytes, self.out)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
