//! Where a model's files come from: a folder, or the hub.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use klump::Run;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::hub::Snapshot;
use crate::{Error, Result};

/// Whose models need no owner in their name.
const USUAL_OWNER: &str = "sentence-transformers";

enum Place {
    Folder(PathBuf),
    Hub(Snapshot),
}

/// Reads a model's files, and hashes all that it reads.
pub(crate) struct Source<'a> {
    /// A folder's absolute path, or the full name on the hub.
    pub name: String,
    place: Place,
    hash: Sha256,
    run: &'a Run,
}

impl<'a> Source<'a> {
    /// A folder goes before a model on the hub. Only the hub has a `revision`.
    pub fn find(model: &str, revision: Option<&str>, run: &'a Run) -> Result<Self> {
        let (name, place) = if revision.is_none() && Path::new(model).is_dir() {
            let folder = std::path::absolute(model)
                .map_err(|source| klump::Error::Io { path: model.into(), source })?;
            (folder.to_string_lossy().into_owned(), Place::Folder(folder))
        } else if is_plain(model) && model.matches('/').count() < 2 {
            let name = if model.contains('/') {
                model.to_owned()
            } else {
                format!("{USUAL_OWNER}/{model}")
            };
            (name.clone(), Place::Hub(Snapshot::new(name, revision, run)?))
        } else {
            let problem = "is not a folder; name the model's folder, or its name on the Hugging Face hub, \
                           such as all-MiniLM-L6-v2";
            return Err(Error::about(model, problem));
        };
        Ok(Self { name, place, hash: Sha256::new(), run })
    }

    pub fn revision(&self) -> Option<String> {
        match &self.place {
            Place::Folder(_) => None,
            Place::Hub(snapshot) => Some(snapshot.commit.clone()),
        }
    }

    /// Of the files read so far, end to end.
    pub fn sha256(&self) -> String {
        self.hash.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn read_if_present(&mut self, file: &str) -> Result<Option<Vec<u8>>> {
        // A model's own settings name some of its files.
        if !is_plain(file) {
            return Err(self.unsupported(format!("it names the file {file:?}")));
        }
        let path = match &self.place {
            Place::Folder(folder) => Some(folder.join(file)).filter(|path| path.exists()),
            Place::Hub(snapshot) => snapshot.fetch(file, self.run)?,
        };
        let Some(path) = path else { return Ok(None) };
        let bytes = std::fs::read(&path).map_err(|source| klump::Error::Io { path, source })?;
        self.hash.update(&bytes);
        Ok(Some(bytes))
    }

    pub fn read(&mut self, file: &str) -> Result<Vec<u8>> {
        self.read_if_present(file)?.ok_or_else(|| self.unsupported(format!("it has no {file}")))
    }

    pub fn json<T: DeserializeOwned>(&mut self, file: &str) -> Result<T> {
        serde_json::from_slice(&self.read(file)?).map_err(|cause| self.damaged(file, cause))
    }

    pub fn json_or_default<T: DeserializeOwned + Default>(&mut self, file: &str) -> Result<T> {
        let Some(bytes) = self.read_if_present(file)? else { return Ok(T::default()) };
        serde_json::from_slice(&bytes).map_err(|cause| self.damaged(file, cause))
    }

    pub fn unsupported(&self, why: impl Display) -> Error {
        let problem = format!(
            "is not supported: {why}; use a sentence-transformers model of the BERT type, such as \
             all-MiniLM-L6-v2 or paraphrase-multilingual-MiniLM-L12-v2"
        );
        Error::about(&self.name, problem)
    }

    pub fn damaged(&self, file: &str, cause: impl Display) -> Error {
        let remedy = match &self.place {
            Place::Folder(_) => "copy the model again".to_owned(),
            Place::Hub(snapshot) => {
                format!("delete {} to download it again", snapshot.cache.display())
            }
        };
        Error::about(&self.name, format!("has an unusable {file} ({cause}); {remedy}"))
    }
}

/// Whether a path means the same in a link and on any disk, and stays inside its folder.
fn is_plain(path: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    path.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.bytes().all(is_allowed))
}
