//! Saves a proof, and never over something that cannot be made again.

use std::path::Path;

use sworn_verifier::{Header, Statement};

use crate::file_kind::FileKind;
use crate::output::{Output, OutputKind};
use crate::proof::START_BYTES;
use crate::{Error, Proof, Result};

const PROOF: OutputKind = OutputKind { name: "proof", matches: is_replaceable };

/// Every answer after a prefix needs that very file, and it cannot be made again.
fn is_replaceable(path: &Path) -> Result<bool> {
    let start = sworn_files::read_start(path, START_BYTES)?;
    match Header::<Statement>::read(&start, sworn_verifier::Proof::HEADER_BYTES) {
        Ok(read) if read.header.statement.is_prefix() => Err(Error::PrefixExists(path.into())),
        _ => Ok(FileKind::of_start(&start) == Some(FileKind::Proof)),
    }
}

impl Proof {
    /// Fails if [`save`](Self::save) would be refused, so that no proving time is lost on it.
    pub fn check_destination(path: impl AsRef<Path>) -> Result<()> {
        check_proof_destination(path.as_ref(), false)
    }

    /// Writes the file atomically. It may replace an older proof or an empty file, and no prefix
    /// or other file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_proof(self, path.as_ref(), false)
    }

    /// The same, but it may replace any file except a key or a commitment.
    pub fn force_save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_proof(self, path.as_ref(), true)
    }
}

/// As [`Proof::check_destination`], for either way of saving.
pub fn check_proof_destination(path: &Path, force: bool) -> Result<()> {
    Output::new(path, PROOF, force).map(drop)
}

/// [`Proof::save`] or [`Proof::force_save`].
pub fn save_proof(proof: &Proof, path: &Path, force: bool) -> Result<()> {
    let mut output = Output::new(path, PROOF, force)?;
    output.write(proof.as_bytes())?;
    output.finish()
}
