//! Reads commitments and proofs no further than a little past their first bad section.

use sworn_verifier::format::Kind;
use sworn_verifier::{Commitment, FormatError, Proof};

use crate::openai::notice;
use crate::{Error, Rejection, Result};
use sworn_files::Source;

pub(crate) fn commitment(mut source: Source) -> Result<Vec<u8>> {
    refuse_notice_as_commitment(source.start(notice::BYTES + 1)?)?;
    source.whole("commitment", Commitment::MAX_BYTES, |start| match Commitment::from_bytes(start) {
        Ok(_) | Err(FormatError::Truncated) => Ok(()),
        Err(cause) => Err(Error::Commitment(cause.into())),
    })
}

/// Names what a server sends when it has no commitment to give.
pub(crate) fn refuse_notice_as_commitment(bytes: &[u8]) -> Result<()> {
    notice::refuse(bytes, "file").map_err(|notice| Error::Commitment(notice.into()))
}

pub(crate) fn proof(
    mut source: Source,
    kind: Kind,
    screen: impl Fn(&[u8]) -> std::result::Result<(), sworn_verifier::Rejection>,
) -> Result<Vec<u8>> {
    let start = source.start(notice::BYTES + 1)?;
    kind.open(start).map_err(|cause| unreadable_proof(start, cause))?;
    match source.whole("proof", Proof::MAX_BYTES, |start| screen(start).map_err(Error::invalid)) {
        Err(error @ Error::TooLarge { .. }) => Err(Rejection::Invalid(error.into()).into()),
        read => read,
    }
}

/// A rejection, unless the bytes are what a server sends when it has no proof to give.
pub(crate) fn unreadable_proof(bytes: &[u8], cause: FormatError) -> Error {
    notice::refuse(bytes, "proof").err().unwrap_or_else(|| Error::invalid(cause))
}
