//! A result's file. It replaces an older result of its kind, and any other file only by force.

use std::path::{Path, PathBuf};

use crate::file_kind::FileKind;
use crate::{Error, Result};
use sworn_files::{Draft, Readers};

#[derive(Clone, Copy)]
pub(crate) struct OutputKind {
    pub name: &'static str,
    /// Whether an existing file is of this kind.
    pub matches: fn(&Path) -> Result<bool>,
}

/// Dropping it leaves nothing behind.
pub(crate) struct Output {
    draft: Draft,
    path: PathBuf,
    kind: OutputKind,
    force: bool,
}

impl Output {
    /// Fails now if the file could not be written, so that no work is lost on that.
    pub fn new(path: &Path, kind: OutputKind, force: bool) -> Result<Self> {
        let draft = Draft::new(path, Readers::Anyone)?;
        let output = Self { draft, path: path.into(), kind, force };
        output.check().map(|()| output)
    }

    /// The bytes are on disk when this returns, and not yet under the file's name.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.draft.write(bytes)?;
        Ok(self.draft.sync()?)
    }

    /// Looks again, since a file may have appeared during the work.
    pub fn finish(self) -> Result<()> {
        self.check()?;
        Ok(self.draft.finish(true)?)
    }

    fn check(&self) -> Result<()> {
        let path = &self.path;
        // An empty file, as `mktemp` makes, holds nothing to lose.
        if !path.exists() || sworn_files::read_start(path, 1)?.is_empty() {
            return Ok(());
        }
        match FileKind::of(path)? {
            Some(FileKind::Key | FileKind::Commitment) => Err(Error::Protected(path.clone())),
            _ if self.force || (self.kind.matches)(path)? => Ok(()),
            _ => Err(Error::Occupied { path: path.clone(), kind: self.kind.name }),
        }
    }
}
