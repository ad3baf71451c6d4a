//! Opens a file of any of Sworn's kinds, for `sworn inspect`.

use std::path::Path;

use sworn_verifier::{Layout, Statement, screen};

use super::FileKind;
use crate::files::{FIRST_STEP_BYTES, Source};
use crate::openai::notice;
use crate::{Claim, Commitment, Error, Key, Proof, Result, screened};

pub enum Contents {
    Commitment(Commitment),
    Key(Key),
    /// With its layout, in words.
    Proof(Claim, String),
    TensorProof,
    Unknown,
}

/// With the file's size, which is unknown for a long proof in a pipe.
pub fn inspect(path: &Path) -> Result<(Contents, Option<u64>)> {
    let mut source = Source::open(path)?;
    let (stated_len, start) = (source.stated_len, source.start(notice::BYTES + 1)?);
    notice::refuse(start, "file")?;
    Ok(match FileKind::of_start(start) {
        Some(FileKind::Commitment) => {
            let bytes = screened::commitment(source)?;
            (Contents::Commitment(Commitment::from_bytes(&bytes)?), Some(bytes.len() as u64))
        }
        Some(FileKind::Key) => (Contents::Key(Key::open(path)?), stated_len),
        Some(FileKind::Proof) => {
            // Only the header is shown, so the rest of a long proof stays unread.
            let start = source.start(FIRST_STEP_BYTES)?;
            let whole_len = Some(start.len() as u64).filter(|len| *len < FIRST_STEP_BYTES);
            match whole_len {
                Some(_) => drop(sworn_verifier::Proof::from_bytes(start).map_err(Error::invalid)?),
                None => screen::text(None, start).map_err(Error::invalid)?,
            }
            let (statement, layout, _) =
                screen::header::<Statement>(start).map_err(Error::invalid)?;
            (Contents::Proof(Claim::of(statement), in_words(layout)), whole_len.or(stated_len))
        }
        Some(FileKind::TensorProof) => (Contents::TensorProof, stated_len),
        None => (Contents::Unknown, stated_len),
    })
}

/// In words, the prover's choices that set the proof's cost.
pub fn layout(proof: &Proof) -> Result<String> {
    Ok(in_words(proof.framed()?.layout))
}

fn in_words(Layout { segments, row_bits, digit_bits, tile_bits, tree_bits }: Layout) -> String {
    format!(
        "segments of {segments:?} stages, {digit_bits}-bit digits, rows of 2^{row_bits}, tiles of \
         2^{tile_bits}, trees of 2^{tree_bits}"
    )
}
