//! The bytes of a file that is read once.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

/// Readers release what they have read in parts of about this size.
pub const PART_BYTES: usize = 1 << 20;

pub trait Source: AsRef<[u8]> + Sync {
    /// Says that this part of the bytes need not stay in memory. It can still be read.
    fn release(&self, _part: &[u8]) {}
}

impl Source for Vec<u8> {}

impl Source for &[u8] {}

/// A file that is mapped for reading.
pub struct Mapped(Mmap);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Source for Mapped {
    #[cfg(unix)]
    fn release(&self, part: &[u8]) {
        let start = part.as_ptr().addr() - self.0.as_ptr().addr();
        assert!(start + part.len() <= self.0.len());
        let advice = memmap2::UncheckedAdvice::DontNeed;
        // SAFETY: the range is within a shared map of a file, whose pages come back as they were.
        // A refusal only leaves them in memory.
        _ = unsafe { self.0.unchecked_advise_range(advice, start, part.len()) };
    }
}

pub fn map(path: &Path) -> io::Result<Mapped> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    // SAFETY: no one may change the file while it is read. Readers copy each value out before they
    // check it, and keep no map.
    unsafe { Mmap::map(&File::open(path)?) }.map(Mapped)
}
