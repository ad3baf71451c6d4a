//! The files that arguments name.

use std::path::Path;

use sworn::internal::{self, FileKind};
use sworn::{Key, Proof};

use crate::error::{Error, Result};
use crate::progress;

/// Past any prompt or completion that a commitment's tokenizer takes.
const TEXT_FILE_BYTES: u64 = 16 << 20;

/// A file's exact text.
pub fn read_text(path: &Path) -> Result<String> {
    let text = internal::read_text(path, TEXT_FILE_BYTES)?;
    if text.starts_with('\u{feff}') {
        let path = path.display();
        progress::note(&format!(
            "note: {path} starts with a byte-order mark, which counts as text"
        ));
    }
    Ok(text)
}

/// A file's text without the byte-order mark that some editors add.
pub fn read_document(path: &Path) -> Result<String> {
    let text = internal::read_text(path, TEXT_FILE_BYTES)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

pub fn open_key(path: &Path) -> Result<Key> {
    Ok(Key::open(expect_kind(path, FileKind::Key)?)?)
}

/// A proof to continue. No verdict was asked for, so a bad file is a fault of the input.
pub fn read_earlier(path: &Path) -> Result<Proof> {
    Ok(Proof::open(expect_kind(path, FileKind::Proof)?).map_err(|error| match error {
        sworn::Error::Rejected(cause) => sworn::Error::After(cause.into()),
        other => other,
    })?)
}

/// Catches files that were given in the wrong order. What is none of Sworn's is left to its reader,
/// and so is a pipe, which can be read only once.
pub fn expect_kind(path: &Path, wanted: FileKind) -> Result<&Path> {
    match path.is_file().then(|| FileKind::of(path)) {
        Some(Ok(Some(found))) if found != wanted => {
            Err(Error::WrongFile { path: path.into(), found, wanted })
        }
        _ => Ok(path),
    }
}
