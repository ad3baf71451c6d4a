//! One model's part of the cache, laid out as `huggingface_hub` does it.
//!
//! | path | holds |
//! |---|---|
//! | `refs/REVISION` | the commit that it named last |
//! | `blobs/HASH` | a file |
//! | `snapshots/COMMIT/NAME` | a link to its blob |
//! | `.no_exist/COMMIT/NAME` | nothing: the commit has no such file |
//! | `trees/COMMIT.json` | the commit's list of files, which `hf download` leaves |

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sworn_files::{Draft, Readers};

use super::digest::{Digest, is_commit};
use super::{environment, retry};
use crate::Result;
use crate::error::unwritable;
use crate::folder;

pub(super) struct Repository {
    folder: PathBuf,
    locks: PathBuf,
}

impl Repository {
    pub fn new(id: &str) -> Self {
        let (cache, name) = (environment::cache(), format!("models--{}", id.replace('/', "--")));
        Self { folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    pub fn commit_of(&self, revision: &str) -> Option<String> {
        if is_commit(revision) {
            return Some(revision.to_lowercase());
        }
        let text = fs::read_to_string(self.folder.join("refs").join(revision)).ok()?;
        Some(text.trim().to_owned()).filter(|commit| is_commit(commit))
    }

    pub fn set_commit_of(&self, revision: &str, commit: &str) -> Result<()> {
        let path = self.folder.join("refs").join(revision);
        make_room(&path).map_err(unwritable(&path))?;
        let mut draft = Draft::new(&path, Readers::Anyone)?;
        draft.write(commit.as_bytes())?;
        Ok(draft.finish(true)?)
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub fn blob(&self, blob: &str) -> PathBuf {
        self.folder.join("blobs").join(blob)
    }

    pub fn is_known_absent(&self, commit: &str, name: &str) -> bool {
        #[derive(Deserialize)]
        struct Tree {
            format_version: u32,
            files: BTreeMap<String, IgnoredAny>,
        }
        let tree = || folder::optional_json(&self.folder.join(format!("trees/{commit}.json")));
        let lacks = |tree: Tree| tree.format_version == 1 && !tree.files.contains_key(name);
        self.absence(commit, name).is_file() || tree().ok().flatten().is_some_and(lacks)
    }

    /// A cache that may only be read does without.
    pub fn note_absent(&self, commit: &str, name: &str) {
        let path = self.absence(commit, name);
        let _ = make_room(&path).and_then(|()| File::create(path));
    }

    fn absence(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(name)
    }

    /// Waits for any other program that downloads the blob. Closing the file ends the lock.
    pub fn lock(&self, blob: &str) -> Result<File> {
        let path = self.locks.join(format!("{blob}.lock"));
        let file =
            make_room(&path).and_then(|()| File::create(&path)).map_err(unwritable(&path))?;
        let is_taken = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if is_taken() {
            tracing::info!(
                "waiting for another program's download, which holds {}",
                path.display()
            );
            while is_taken() {
                retry::pause(Duration::from_millis(100))?;
            }
        }
        Ok(file)
    }

    /// Where there are no symbolic links, the blob itself moves into the snapshot.
    pub fn link(&self, blob: &str, path: &Path) -> Result<()> {
        if path.exists() {
            return Ok(());
        }
        // It is at most a link to a blob that was deleted.
        let _ = fs::remove_file(path);
        let link = || symlink(&Path::new("../../blobs").join(blob), path);
        let linked =
            make_room(path).and_then(|()| link().or_else(|_| fs::rename(self.blob(blob), path)));
        linked.map_err(unwritable(path))
    }
}

/// The blob that a snapshot's file links to, and the hash that it is named by.
pub(super) fn linked_blob(path: &Path) -> Option<(PathBuf, Digest)> {
    let digest = Digest::parse(path.read_link().ok()?.file_name()?.to_str()?)?;
    Some((path.canonicalize().ok()?, digest))
}

pub(super) fn make_room(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
