//! What a careless clone or copy leaves in place of a checkpoint's file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

const POINTER_START: &[u8] = b"version https://git-lfs.";

/// A broken link counts, so that it is named and not taken for a file that is absent.
pub fn is_entry(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Refuses a broken link and a Git LFS pointer. Any other fault is for the file's reader to name.
pub fn refuse_stand_in(path: &Path) -> Result<()> {
    if path.is_symlink() && !path.exists() {
        return Err(Error::BrokenLink(path.into()));
    }
    let mut start = [0; POINTER_START.len()];
    let read = |start| File::open(path).and_then(|mut file| file.read_exact(start));
    if path.is_file() && read(&mut start).is_ok() && start == POINTER_START {
        return Err(Error::Pointer(path.into()));
    }
    Ok(())
}
