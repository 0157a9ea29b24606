//! The state file. Its structs are a promise to later releases: fields must keep their names.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use klump::stream::{seal, unseal};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::learner::Learnt;
use super::migration::migrate;
use super::{StreamOptions, io_error, refusal};
use crate::Result;

const KIND: &str = "checkpoint";
/// The bytes by which a file is recognised.
const TAIL: usize = 128;
/// The flags that say how lines are read. The first two can be added to a feed that exists.
const READING_FLAGS: [&str; 12] = [
    "--decimal",
    "--na",
    "--delimiter",
    "--header",
    "--skip",
    "--columns",
    "--ignore",
    "--weight",
    "--time",
    "--category",
    "--cyclic",
    "--literal",
];

/// Everything that a restart needs, as of one moment.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub settings: Value,
    pub position: Position,
    /// The centres' and the labels' files, by the names they were given.
    pub outputs: Vec<(String, Mark)>,
    /// Whether the labels have the column `outlier`.
    #[serde(default)]
    pub flags_outliers: bool,
    pub counts: Counts,
    /// The lines of a warm-up that has not ended, with their numbers.
    pub held: Vec<(u64, String)>,
    pub learnt: Option<Learnt>,
    /// The bytes of the model, which stand beside the JSON.
    #[serde(skip)]
    pub model: Vec<u8>,
}

impl Checkpoint {
    /// Whether this file starts as a checkpoint does. A pipe is not read.
    pub fn is_at(path: &Path) -> bool {
        let heading = format!("klump {KIND}\n");
        let mut head = vec![0; heading.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            && head == heading.as_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> klump::Result<Self> {
        let (json, model): (String, Vec<u8>) = unseal(KIND, bytes)?;
        let damaged =
            |error| klump::Error::ModelFile(format!("the saved state is damaged: {error}"));
        let json =
            klump::parse_json(&json).map_err(serde::de::Error::custom).and_then(|mut json| {
                migrate(&mut json)
                    .map(|()| json)
                    .ok_or_else(|| serde::de::Error::custom("wrong scaling"))
            });
        Ok(Self { model, ..json.and_then(serde_json::from_value).map_err(damaged)? })
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    /// The records that were clustered, and those that were broken.
    pub rows: u64,
    pub skipped: u64,
    /// The skipped records that had nothing but unseen categories.
    #[serde(default)]
    pub unplaced: u64,
    /// The rows with a value far outside its column.
    pub far: u64,
    /// The records that there were at the last report, and at the last final one.
    pub reported: u64,
    pub finished: u64,
}

impl Counts {
    pub fn records(&self) -> u64 {
        self.rows + self.skipped
    }
}

/// How far the input has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub is_file: bool,
    pub lines: u64,
    pub mark: Mark,
}

/// A place in a file, with the bytes before it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Mark {
    pub offset: u64,
    tail: Vec<u8>,
}

impl Mark {
    pub fn advance(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        let kept = TAIL.saturating_sub(bytes.len()).min(self.tail.len());
        self.tail.drain(..self.tail.len() - kept);
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
    }

    pub fn last_byte(&self) -> Option<u8> {
        self.tail.last().copied()
    }

    /// Whether `file` still has those bytes there. If so, it is left at the place.
    pub fn seek(&self, mut file: &File) -> io::Result<bool> {
        file.seek(SeekFrom::Start(self.tail_start()))?;
        self.is_next(file)
    }

    /// The same for bytes that can only be read from their start.
    pub fn skip(&self, mut bytes: impl Read) -> io::Result<bool> {
        io::copy(&mut bytes.by_ref().take(self.tail_start()), &mut io::sink())?;
        self.is_next(bytes)
    }

    fn tail_start(&self) -> u64 {
        self.offset.saturating_sub(self.tail.len() as u64)
    }

    fn is_next(&self, bytes: impl Read) -> io::Result<bool> {
        let mut found = Vec::new();
        bytes.take(self.tail.len() as u64).read_to_end(&mut found)?;
        Ok(found == self.tail)
    }
}

/// A state file that no other process is using.
pub(super) struct StateFile {
    path: PathBuf,
    name: PathBuf,
    /// On a file beside it, since each checkpoint is a new file. The system frees it after a crash.
    _lock: File,
}

impl StateFile {
    pub fn lock(name: &Path) -> Result<Self> {
        let path = fs::canonicalize(name)
            .or_else(|_| std::path::absolute(name))
            .map_err(io_error(name))?;
        if path.exists() && !path.is_file() {
            return Err(refusal(name.display(), "the state must be an ordinary file"));
        }
        let lock = File::options()
            // Windows locks no file that is open only for appending.
            .write(true)
            .truncate(false)
            .create(true)
            .open(beside(&path, ".lock"))
            .map_err(io_error(name))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, name: name.into(), _lock: lock }),
            Err(TryLockError::Error(error)) => Err(io_error(name)(error)),
            Err(TryLockError::WouldBlock) => Err(refusal(
                name.display(),
                "another process is using this state; stop it, or name another file",
            )),
        }
    }

    /// The checkpoint, if there is one and it was made with the same settings.
    pub fn load(&self, options: &StreamOptions) -> Result<Option<Checkpoint>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(io_error(&self.name))?,
        };
        let refuse = |problem: &dyn std::fmt::Display| {
            refusal(
                self.name.display(),
                format!("{problem}. It is left as it is; to start again, name another file"),
            )
        };
        let mut saved = Checkpoint::from_bytes(&bytes).map_err(|error| refuse(&error))?;
        let shown = |value: &Value| match value {
            Value::Null => "unset".to_owned(),
            Value::String(text) if text.is_empty() => "unset".to_owned(),
            Value::String(text) => text.clone(),
            value => value.to_string(),
        };
        // How the lines are read can be corrected as far as no row has depended on it.
        let amend = |learnt: &mut Learnt| {
            let keeps_na =
                learnt.basis.encoding.na.iter().all(|marker| options.na.contains(marker));
            learnt.feed.amend(options.reading.decimal) && keeps_na
        };
        let open: &[&str] = match saved.learnt.as_mut().map(amend) {
            None => &READING_FLAGS,
            Some(true) => &READING_FLAGS[..2],
            Some(false) => &[],
        };
        let wanted = options.settings();
        // The kept columns matter only while one file of labels is continued.
        let labels = options.labels.as_ref().filter(|path| path.is_file());
        let continues_labels = labels.and_then(|path| File::open(path).ok()).is_some_and(|file| {
            saved
                .outputs
                .iter()
                .any(|(_, mark)| mark.offset > 0 && mark.seek(&file).unwrap_or(false))
        });
        if let Some(settings) = saved.settings.as_object_mut() {
            settings.entry("--keep").or_insert("none".into());
        }
        let flags = saved.settings.as_object().into_iter().flatten();
        let mut flags = flags.filter(|(flag, _)| *flag != "--keep" || continues_labels);
        if let Some((flag, old)) =
            flags.find(|(flag, old)| wanted[flag] != **old && !open.contains(&flag.as_str()))
        {
            let (old, new) = (shown(old), shown(&wanted[flag]));
            return Err(refuse(&format!(
                "this state was made with {flag} {old}, which is now {new}"
            )));
        }
        Ok(Some(saved))
    }

    /// The draft has a fixed name, which the lock makes safe, so that crashes leave no litter.
    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        let json = serde_json::to_string(checkpoint).expect("a checkpoint has only plain keys");
        let (bytes, draft) = (seal(KIND, &(json, &checkpoint.model)), beside(&self.path, ".new"));
        let replace = || {
            let mut file = File::create(&draft)?;
            if let Ok(old) = fs::metadata(&self.path) {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)?;
            // The rename itself must survive a power cut. Windows cannot open a folder.
            self.path
                .parent()
                .filter(|_| cfg!(unix))
                .map_or(Ok(()), |folder| File::open(folder)?.sync_all())
        };
        replace().map_err(io_error(&self.name))
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
