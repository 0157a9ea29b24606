//! Writing files so that a failure leaves the old ones whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{NamedTempFile, TempPath};

use crate::{Error, Result};

/// Lets `write` fill a temporary file, then renames it to `path`; see [`Drafts::write`].
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let drafts = Drafts::default();
    drafts.write(path.as_ref(), write)?;
    drafts.commit()
}

/// Files that replace older ones all together, or not at all. Dropping them removes them.
#[derive(Debug, Default)]
pub struct Drafts(Mutex<Vec<Draft>>);

#[derive(Debug)]
struct Draft {
    temporary: TempPath,
    /// The name that was given, and the file that it leads to.
    name: PathBuf,
    target: PathBuf,
}

impl Drafts {
    /// Lets `write` fill a temporary file that is to become `path`. A link is followed, and the old
    /// file's permissions are kept. What [`open_in_place`] opens is written to at once.
    pub fn write(
        &self,
        path: &Path,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let failed = |source| Error::Io { path: path.to_owned(), source };
        if let Some(mut file) = open_in_place(path).map_err(failed)? {
            return write(&mut file).map_err(failed);
        }
        let (mut file, temporary) = self.begin(path).map_err(failed)?;
        write(&mut file).and_then(|()| file.sync_all()).map_err(|error| {
            self.lock().retain(|draft| *draft.temporary != *temporary);
            failed(error)
        })
    }

    fn begin(&self, name: &Path) -> io::Result<(File, PathBuf)> {
        let target = fs::canonicalize(name).or_else(|_| std::path::absolute(name))?;
        let mut drafts = self.lock();
        let (file, temporary) = beside(&target, |path| File::create_new(path))?.into_parts();
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        let path = temporary.to_path_buf();
        drafts.push(Draft { temporary, name: name.to_owned(), target });
        Ok((file, path))
    }

    /// Renames them all, the first one last. If one fails, those before it are taken back.
    pub fn commit(&self) -> Result<()> {
        let (mut drafts, mut replaced) = (self.lock(), Vec::new());
        while let Some(Draft { temporary, name, target }) = drafts.pop() {
            let may_be_taken_back = !drafts.is_empty() && target.exists();
            let old = may_be_taken_back.then(|| second_name(&target)).transpose();
            match old.and_then(|old| Ok(temporary.persist(&target).map(|()| old)?)) {
                Ok(old) => replaced.push((target, old)),
                Err(source) => {
                    drafts.clear();
                    replaced.into_iter().for_each(|(target, old)| take_back(&target, old));
                    return Err(Error::Io { path: name, source });
                }
            }
        }
        Ok(())
    }

    /// Removes them all. None is begun or renamed until `then` returns, so it may end the process.
    pub fn discard(&self, then: impl FnOnce()) {
        let mut drafts = self.lock();
        drafts.clear();
        then();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Draft>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".klump").make_in(target.parent().unwrap_or(target), make)
}

/// Keeps a file's content while it is being replaced. Not every file system has hard links.
fn second_name(target: &Path) -> io::Result<TempPath> {
    beside(target, |path| fs::hard_link(target, path)).map(NamedTempFile::into_temp_path).or_else(
        |_| {
            let copy = beside(target, |path| File::create_new(path))?.into_temp_path();
            fs::copy(target, &copy).map(|_| copy)
        },
    )
}

/// The failure that led here is the one to report. An old file that cannot go back stays beside.
fn take_back(target: &Path, old: Option<TempPath>) {
    match old {
        Some(old) => drop(old.persist(target).map_err(|failure| failure.path.keep())),
        None => drop(fs::remove_file(target)),
    }
}

/// Opens what must be added to and never replaced: a pipe, a device or a [`descriptor`].
pub fn open_in_place(path: &Path) -> io::Result<Option<File>> {
    #[cfg(unix)]
    use std::os::fd::AsFd;
    match descriptor(path) {
        // Opened anew, they would not share their position with what else is printed.
        #[cfg(unix)]
        Some(1) => Ok(Some(io::stdout().as_fd().try_clone_to_owned()?.into())),
        #[cfg(unix)]
        Some(2) => Ok(Some(io::stderr().as_fd().try_clone_to_owned()?.into())),
        None if !path.exists() || path.is_file() => Ok(None),
        _ => File::options().append(true).open(path).map(Some),
    }
}

/// The number of the open file that a name such as `/dev/stdout` or `/dev/fd/3` stands for.
pub fn descriptor(path: &Path) -> Option<u32> {
    /// Links may form a circle.
    const MAX_LINKS: usize = 40;
    let descriptors = fs::canonicalize("/dev/fd").ok()?;
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    let number = |path: PathBuf| {
        let number = path.file_name()?.to_str()?.parse().ok()?;
        (path.parent()?.canonicalize().ok()? == descriptors).then_some(number)
    };
    std::iter::successors(std::path::absolute(path).ok(), follow).take(MAX_LINKS).find_map(number)
}
