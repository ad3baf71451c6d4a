//! Reads files that may be hostile, within their size limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result, unreadable};

/// So much of a file is read before it is first screened. Few true proofs are longer.
pub const FIRST_STEP_BYTES: u64 = 32 << 20;

/// A file that is opened once and read in steps, so that it may be a pipe.
pub struct Source<'a> {
    path: &'a Path,
    file: File,
    /// None for a pipe.
    pub stated_len: Option<u64>,
    bytes: Vec<u8>,
}

impl<'a> Source<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(unreadable(path))?;
        let metadata = file.metadata().map_err(unreadable(path))?;
        let stated_len = metadata.is_file().then_some(metadata.len());
        Ok(Self { path, file, stated_len, bytes: Vec::new() })
    }

    /// The first `len` bytes, or fewer if the file has no more.
    pub fn start(&mut self, len: u64) -> Result<&[u8]> {
        let held = self.bytes.len() as u64;
        let mut read = || {
            // Left to itself the buffer would grow to as much as twice the file.
            let room = len.min(self.stated_len.unwrap_or(0)).saturating_sub(held);
            self.bytes.try_reserve_exact(room.try_into().unwrap_or(usize::MAX))?;
            (&self.file).take(len.saturating_sub(held)).read_to_end(&mut self.bytes)
        };
        read().map_err(unreadable(self.path))?;
        Ok(&self.bytes[..len.min(self.bytes.len() as u64) as usize])
    }

    /// The hash of its first `limit` bytes, which are not held.
    pub fn hash(self, limit: u64) -> Result<[u8; 32]> {
        let mut hasher = blake3::Hasher::new();
        let all = self.bytes.as_slice().chain(&self.file).take(limit);
        Ok(hasher.update_reader(all).map_err(unreadable(self.path))?.finalize().into())
    }

    /// All of it, unless it passes the limit or `screen` refuses a start of it. Each step is as long
    /// as all before it, so a long file takes at most twice the memory of a start that passed.
    pub fn whole<E: From<Error>>(
        mut self,
        kind: &'static str,
        limit: u64,
        screen: impl Fn(&[u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<u8>, E> {
        let mut len = FIRST_STEP_BYTES;
        while self.stated_len.unwrap_or(0).max(self.bytes.len() as u64) <= limit {
            len = len.min(limit + 1);
            let start = self.start(len)?;
            if (start.len() as u64) < len {
                return Ok(self.bytes);
            }
            screen(start)?;
            len *= 2;
        }
        Err(Error::TooLarge { path: self.path.into(), kind, limit }.into())
    }
}

/// A whole file. One that states a size past the limit is not read at all, and a pipe is read no
/// further than the limit.
pub fn read(path: &Path, kind: &'static str, limit: u64) -> Result<Vec<u8>> {
    Source::open(path)?.whole(kind, limit, |_| Ok(()))
}

pub fn read_text(path: &Path, kind: &'static str, limit: u64) -> Result<String> {
    String::from_utf8(read(path, kind, limit)?).map_err(|_| Error::NotText { path: path.into() })
}

pub fn read_start(path: &Path, len: u64) -> Result<Vec<u8>> {
    Source::open(path)?.start(len).map(Vec::from)
}
