//! A file of gigabytes that needs no disk.

use std::io::{self, Write};

use bytes::Bytes;
use memmap2::MmapMut;
use rayon::prelude::*;

/// A huge page.
const PIECE: usize = 2 << 20;

/// Unlike a `Vec`, it spreads the first touch of its pages over all threads.
pub struct MemoryFile {
    map: MmapMut,
    len: usize,
}

impl MemoryFile {
    /// Room that is never written takes no memory.
    pub fn with_capacity(bytes: usize) -> io::Result<Self> {
        let map = MmapMut::map_anon(bytes)?;
        // Only a hint, which a kernel without huge pages declines.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, len: 0 })
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self.map).slice(..self.len)
    }
}

impl Write for MemoryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.len + bytes.len();
        if end > self.map.len() {
            let mut larger = Self::with_capacity(2 * end)?;
            larger.write_all(&self.map[..self.len])?;
            *self = larger;
        }
        let pieces = self.map[self.len..end].par_chunks_mut(PIECE).zip(bytes.par_chunks(PIECE));
        pieces.for_each(|(to, from)| to.copy_from_slice(from));
        self.len = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_was_written_even_past_its_capacity() {
        let bytes: Vec<u8> = (0..3 * PIECE).map(|at| (at % 251) as u8).collect();
        let mut file = MemoryFile::with_capacity(10).unwrap();
        bytes.chunks(PIECE + 7).for_each(|piece| file.write_all(piece).unwrap());
        assert!(file.into_bytes() == bytes);
    }
}
