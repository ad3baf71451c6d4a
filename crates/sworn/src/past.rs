//! How a proof names the one that it continues.

use std::fmt;

use sworn_verifier::Statement;

/// The BLAKE3 hash of a proof's bytes. It is shown as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ProofId(pub(crate) sworn_verifier::ProofId);

impl ProofId {
    /// The hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0.0
    }
}

impl fmt::Display for ProofId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for ProofId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "ProofId({self})")
    }
}

/// The start of a prompt that an earlier proof has covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Past {
    /// The earlier proof.
    pub proof_id: ProofId,
    /// How many tokens are reused.
    pub tokens: usize,
}

impl Past {
    pub(crate) fn of(statement: &Statement) -> Option<Self> {
        statement.past.map(|past| Self { proof_id: ProofId(past.proof), tokens: past.tokens })
    }
}
