//! The requester's secret, which hides a prompt.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

const DIGITS: std::ops::RangeInclusive<usize> = 32..=128;

/// From 32 to 128 hex digits. Draw them at random for each request, and keep them with the prompt:
/// whoever has the salt can test a guess at the prompt against the proof.
#[derive(Clone, PartialEq, Eq)]
pub struct Salt(String);

debug_by_name!(Salt);

impl Salt {
    /// Its digits, in lower case.
    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl FromStr for Salt {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self> {
        let is_salt = DIGITS.contains(&hex.len()) && hex.bytes().all(|it| it.is_ascii_hexdigit());
        is_salt.then(|| Self(hex.to_ascii_lowercase())).ok_or(Error::NotASalt)
    }
}

impl fmt::Display for Salt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
