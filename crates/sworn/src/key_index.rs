//! Turns away a file that only starts as a key does, before all of it is mapped and hashed.
//!
//! A key ends with its index, the index's offset and a checksum. The index starts with the
//! commitment, as a section, and has little else.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use sworn_prover::Key;
use sworn_verifier::Commitment;

use crate::{Error, Result};

const OFFSET_AND_CHECKSUM_BYTES: i64 = 8 + 32;
const SECTION_LENGTH_BYTES: u64 = 4;
const INDEX_BYTES: u64 = 2 * Commitment::MAX_BYTES;

/// A file of another kind or version is left to the key's reader, which names it.
pub(crate) fn check(path: &Path) -> Result<()> {
    let start = sworn_files::read_start(path, Key::KIND.start().len() as u64)?;
    if Key::KIND.open(&start).is_err() || has_index(path).map_err(sworn_files::unreadable(path))? {
        return Ok(());
    }
    Err(Error::Key { path: path.into(), cause: sworn_prover::Error::DamagedKey.into() })
}

fn has_index(path: &Path) -> io::Result<bool> {
    let (mut file, mut word) = (File::open(path)?, [0; 8]);
    let len = file.metadata()?.len();
    let Some(end) = len.checked_add_signed(-OFFSET_AND_CHECKSUM_BYTES) else { return Ok(false) };
    file.seek(SeekFrom::Start(end))?;
    file.read_exact(&mut word)?;
    let offset = u64::from_le_bytes(word);
    if end.checked_sub(offset).is_none_or(|index_len| index_len > INDEX_BYTES) {
        return Ok(false);
    }
    file.seek(SeekFrom::Start(offset + SECTION_LENGTH_BYTES))?;
    file.read_exact(&mut word)?;
    Ok(word == Commitment::KIND.magic)
}
