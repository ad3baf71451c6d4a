//! The name of a commitment.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The BLAKE3 hash of a commitment's bytes. It is shown as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModelId(pub(crate) sworn_verifier::ModelId);

impl ModelId {
    /// The hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0.0
    }
}

impl FromStr for ModelId {
    type Err = Error;

    /// Takes either case, and the white space and byte-order mark that come along from a file.
    fn from_str(hex: &str) -> Result<Self> {
        let hash = blake3::Hash::from_hex(hex.trim_start_matches('\u{feff}').trim());
        Ok(Self(sworn_verifier::ModelId(hash.map_err(|_| Error::NotAModelId)?.into())))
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
