//! The hash by which the Hub names a file: SHA-256 for a large one, and git's for a small one.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::retry;
use crate::Result;

const SHA256_DIGITS: usize = 64;
const GIT_DIGITS: usize = 40;

/// In lower-case hexadecimal.
pub(super) struct Digest(String);

pub(super) fn is_commit(text: &str) -> bool {
    is_hex(text, GIT_DIGITS)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Digest {
    /// From an ETag or a blob's name.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches("W/").trim_matches('"');
        (is_hex(text, SHA256_DIGITS) || is_hex(text, GIT_DIGITS)).then(|| Self(text.to_lowercase()))
    }

    pub fn matches(&self, path: &Path) -> Result<bool> {
        let unreadable = |cause: io::Error| sworn_files::unreadable(path)(cause);
        let mut file = File::open(path).map_err(unreadable)?;
        let total = file.metadata().map_err(unreadable)?.len();
        let mut hash = Context::new(&SHA256);
        if self.0.len() == GIT_DIGITS {
            hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
            hash.update(format!("blob {total}\0").as_bytes());
        }
        let (mut chunk, mut done) = (vec![0; 1 << 20], 0);
        while let len @ 1.. = file.read(&mut chunk).map_err(unreadable)? {
            retry::check_interrupt()?;
            hash.update(&chunk[..len]);
            done += len as u64;
            tracing::info!(done, total);
        }
        let found = hash.finish();
        Ok(found.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
