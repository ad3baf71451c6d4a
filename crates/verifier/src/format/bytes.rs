//! Framing that all files share: a magic, a version, and sections with a length in front.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{FormatError, Version};

/// The one that Sworn writes. It reads every one.
const NEWEST: u32 = Version::Two as u32;

/// What a file starts with.
pub struct Kind {
    pub name: &'static str,
    pub magic: [u8; 8],
}

impl Kind {
    pub fn start(&self) -> Vec<u8> {
        [&self.magic[..], &NEWEST.to_le_bytes()].concat()
    }

    /// The version, and what follows it.
    pub fn open<'a>(&self, file: &'a [u8]) -> Result<(Version, Cursor<'a>), FormatError> {
        let rest = file.strip_prefix(&self.magic);
        let mut cursor = Cursor(rest.ok_or(FormatError::WrongKind { expected: self.name })?);
        match cursor.u32()? {
            1 => Ok((Version::One, cursor)),
            2 => Ok((Version::Two, cursor)),
            found => Err(FormatError::UnknownVersion { found, known: NEWEST }),
        }
    }
}

pub fn push_section(file: &mut Vec<u8>, section: &[u8]) {
    let len = u32::try_from(section.len()).expect("sections are under 4 GiB");
    file.extend(len.to_le_bytes());
    file.extend(section);
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("these types always serialise")
}

pub(super) fn check_size(part: &'static str, size: usize, limit: u64) -> Result<(), FormatError> {
    match size as u64 {
        size if size > limit => Err(FormatError::TooLarge { part, size, limit }),
        _ => Ok(()),
    }
}

/// The bytes that are still to be read. Nothing is allocated for a length that they cannot fill.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], FormatError> {
        self.0.split_off(..len).ok_or(FormatError::Truncated)
    }

    pub fn words(&mut self, count: usize) -> Result<&'a [[u8; 32]], FormatError> {
        Ok(self.take(count.saturating_mul(32))?.as_chunks().0)
    }

    pub fn u32(&mut self) -> Result<u32, FormatError> {
        Ok(u32::from_le_bytes(self.take(4)?.as_chunks().0[0]))
    }

    pub fn section(&mut self, part: &'static str, limit: u64) -> Result<&'a [u8], FormatError> {
        let len = self.u32()? as usize;
        check_size(part, len, limit)?;
        self.take(len)
    }

    /// A section that holds a value in postcard's encoding, and in its shortest form.
    pub fn value<T>(&mut self, part: &'static str, limit: u64) -> Result<T, FormatError>
    where
        T: Serialize + DeserializeOwned,
    {
        let section = self.section(part, limit)?;
        let value = postcard::from_bytes(section).ok();
        value.filter(|value| encode(value) == section).ok_or(FormatError::Malformed { part })
    }

    pub fn finish(self) -> Result<(), FormatError> {
        if self.0.is_empty() { Ok(()) } else { Err(FormatError::TrailingBytes) }
    }
}
