//! Reads files that may be hostile, within their size limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// A whole file. One that states a size past the limit is not read at all, and a pipe is read no
/// further than the limit.
pub(crate) fn read(path: &Path, kind: &'static str, limit: u64) -> Result<Vec<u8>> {
    let stated = path.metadata().map_err(|cause| Error::Read { path: path.into(), cause })?.len();
    let bytes = (stated <= limit).then(|| read_start(path, limit + 1)).transpose()?;
    let bytes = bytes.filter(|bytes| bytes.len() as u64 <= limit);
    bytes.ok_or_else(|| Error::TooLarge { path: path.into(), kind, limit })
}

#[cfg(feature = "prover")]
pub(crate) fn read_text(path: &Path, kind: &'static str, limit: u64) -> Result<String> {
    String::from_utf8(read(path, kind, limit)?).map_err(|_| Error::NotText { path: path.into() })
}

pub(crate) fn read_start(path: &Path, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(len).read_to_end(&mut bytes));
    outcome.map(|_| bytes).map_err(|cause| Error::Read { path: path.into(), cause })
}
