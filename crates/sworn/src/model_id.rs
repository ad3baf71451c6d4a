//! The name of a commitment.

use std::fmt;

/// The BLAKE3 hash of a commitment's bytes. It is shown as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModelId(pub(crate) sworn_verifier::ModelId);

impl ModelId {
    /// The hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0.0
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "ModelId({self})")
    }
}
