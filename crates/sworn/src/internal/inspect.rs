//! Opens a file of any of Sworn's kinds, for `sworn inspect`.

use std::path::Path;

use sworn_verifier::{FormatError, Header, Layout, Pack, Statement, certificate, screen};

use super::FileKind;
use crate::openai::notice;
use crate::{Claim, Commitment, Error, Key, ModelId, Proof, ProofId, Result, screened};
use sworn_files::{FIRST_STEP_BYTES, Source};

pub enum Contents {
    Commitment(Commitment),
    Key(Key),
    /// With its layout in words, and its id if it was read to its end.
    Proof(Box<Claim>, String, Option<ProofId>),
    TensorProof,
    /// The model that its first pack names.
    Certificate(ModelId),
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
                None => screen::text(None, None, start).map_err(Error::invalid)?,
            }
            let read = Header::<Statement>::read(start, sworn_verifier::Proof::HEADER_BYTES);
            let Header { statement, layout, .. } = read.map_err(Error::invalid)?.header;
            let id = whole_len.map(|_| ProofId(sworn_verifier::ProofId::of(start)));
            (
                Contents::Proof(Claim::of(statement).into(), in_words(layout), id),
                whole_len.or(stated_len),
            )
        }
        Some(FileKind::TensorProof) => (Contents::TensorProof, stated_len),
        Some(FileKind::Certificate) => {
            let unreadable = |cause: FormatError| Error::invalid(cause);
            let (_, mut rest) =
                certificate::KIND.open(source.start(FIRST_STEP_BYTES)?).map_err(unreadable)?;
            rest.take(size_of::<u64>()).map_err(unreadable)?;
            let read = Header::<Pack>::read(rest.0, sworn_verifier::Proof::HEADER_BYTES);
            let model =
                read.map_err(unreadable)?.header.statement.texts().first().map(|it| it.model_id);
            let model =
                model.ok_or(FormatError::Malformed { part: "header" }).map_err(unreadable)?;
            (Contents::Certificate(ModelId(model)), stated_len)
        }
        None => (Contents::Unknown, stated_len),
    })
}

/// In words, the prover's choices that set the proof's cost.
pub fn layout(proof: &Proof) -> Result<String> {
    Ok(in_words(proof.framed()?.header.layout))
}

fn in_words(layout: Layout) -> String {
    let Layout { segments, row_bits, digit_bits, tile_bits, tree_bits, .. } = &layout;
    let passages =
        (!layout.cuts.is_empty()).then(|| format!(", {} passages", layout.cuts.len() + 1));
    let decays = if layout.short_decays { ", short decays" } else { "" };
    let projection = if layout.least_projected.is_some() { ", a projection" } else { "" };
    format!(
        "segments of {segments:?} stages, {digit_bits}-bit digits, rows of 2^{row_bits}, tiles of \
         2^{tile_bits}, trees of 2^{tree_bits}{}{decays}{projection}",
        passages.unwrap_or_default()
    )
}
