//! Notices a write into a key's file, which shows through its map at once.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

/// It follows the open file, so a new key that is renamed into its place is no change.
pub(super) struct Watch {
    file: File,
    opened: Stamp,
    /// Weights that were read meanwhile may be on a device, so undoing a change does not help.
    has_changed: AtomicBool,
}

/// The system sets the time before it lets a write show.
#[derive(PartialEq, Eq)]
struct Stamp {
    len: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { len: metadata.len(), modified: metadata.modified()? })
    }
}

impl Watch {
    /// It must start before the file is first read.
    pub fn start(file: &File) -> io::Result<Self> {
        Ok(Self { file: file.try_clone()?, opened: Stamp::of(file)?, has_changed: false.into() })
    }

    /// `is_intact` reads the map, so it is asked only while the file has its length.
    pub fn has_changed(&self, is_intact: impl FnOnce() -> bool) -> bool {
        let is_same = Stamp::of(&self.file).is_ok_and(|now| now == self.opened) && is_intact();
        self.has_changed.fetch_or(!is_same, Ordering::Relaxed) || !is_same
    }
}
