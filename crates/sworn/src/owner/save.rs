//! Saves a proof, and never over something that cannot be made again.

use std::path::Path;

use super::draft::{Draft, Readers};
use super::file_kind::FileKind;
use crate::{Error, Proof, Result};

impl Proof {
    /// Fails if [`save`](Self::save) would be refused, so that no proving time is lost on it.
    pub fn check_destination(path: impl AsRef<Path>) -> Result<()> {
        draft(path.as_ref()).map(drop)
    }

    /// Writes the file atomically. It may replace an older proof, but no key or commitment.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut draft = draft(path.as_ref())?;
        draft.write(self.as_bytes())?;
        draft.finish(true)
    }
}

fn draft(path: &Path) -> Result<Draft> {
    let draft = Draft::new(path, Readers::Anyone)?;
    match path.exists().then(|| FileKind::of(path)) {
        Some(Ok(Some(FileKind::Key | FileKind::Commitment))) => Err(Error::Protected(path.into())),
        Some(Err(unreadable)) => Err(unreadable),
        _ => Ok(draft),
    }
}
