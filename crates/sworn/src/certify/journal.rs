//! A certificate while it grows. Each pack is verified and on disk before it counts.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use sworn_files::unwritable;
use sworn_verifier::certificate::{KIND, Tally};
use sworn_verifier::{Pack, verify_pack};

use crate::certificate::Packs;
use crate::{Commitment, Error, Result};

pub(super) struct Journal<'a> {
    commitment: &'a Commitment,
    file: File,
    path: PathBuf,
    pub tally: Tally,
    /// How many requests its packs answer.
    pub answered: usize,
}

impl<'a> Journal<'a> {
    /// Takes over the packs that an earlier run left in the journal, or else in the destination, for
    /// as long as each verifies and `is_next`. `name` tells one run's requests from another's.
    pub fn open(
        commitment: &'a Commitment,
        destination: &Path,
        name: &str,
        is_next: impl Fn(&Tally, &Pack) -> bool,
    ) -> Result<Self> {
        let mut path = destination.as_os_str().to_owned();
        path.push(format!(".{name}.partial"));
        let path = PathBuf::from(path);
        let open = || {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => Err(io::Error::other("another run is writing it")),
                // A file system with no locks still takes the certificate.
                _ => Ok(file),
            }
        };
        let file = open().map_err(unwritable(&path))?;
        let mut journal = Self { commitment, file, path, tally: Tally::default(), answered: 0 };

        let (mut kept, own) = (KIND.start().len(), journal.file.try_clone());
        let path = journal.path.clone();
        journal.take_over(&own.map_err(unwritable(&path))?, &is_next, |_, pack| {
            kept += size_of::<u64>() + pack.len();
            Ok(())
        })?;
        journal.cut(if journal.answered > 0 { kept } else { 0 }).map_err(unwritable(&path))?;
        if let (0, Ok(finished)) = (journal.answered, File::open(destination)) {
            journal.take_over(&finished, &is_next, Self::write)?;
        }
        Ok(journal)
    }

    /// Whatever cannot be read or verified is proved again, so that is no error.
    fn take_over(
        &mut self,
        file: &File,
        is_next: impl Fn(&Tally, &Pack) -> bool,
        mut keep: impl FnMut(&mut Self, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Ok(mut packs) = Packs::new(file, Path::new("")) else { return Ok(()) };
        while let Ok(Some(bytes)) = packs.next(self.commitment) {
            let pack = verify_pack(self.commitment.inner(), &bytes).ok();
            if pack
                .filter(|pack| is_next(&self.tally, pack))
                .is_none_or(|pack| self.count(pack).is_err())
            {
                break;
            }
            keep(self, &bytes)?;
        }
        Ok(())
    }

    /// Drops what a kill has torn.
    fn cut(&mut self, len: usize) -> io::Result<()> {
        self.file.set_len(len as u64)?;
        self.file.rewind()?;
        if len == 0 { self.file.write_all(&KIND.start()) } else { Ok(()) }
    }

    /// A proof that does not verify could show weights, so it never reaches the disk.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let verdict = verify_pack(self.commitment.inner(), bytes).and_then(|pack| self.count(pack));
        verdict.map_err(|cause| Error::faulty(Error::invalid(cause)))?;
        self.write(bytes)
    }

    fn count(&mut self, pack: Pack) -> std::result::Result<(), sworn_verifier::Rejection> {
        let texts = pack.texts().len();
        self.tally.add(pack).map(|()| self.answered += texts)
    }

    fn write(&mut self, pack: &[u8]) -> Result<()> {
        let mut write = || {
            self.file.write_all(&(pack.len() as u64).to_le_bytes())?;
            self.file.write_all(pack)?;
            self.file.sync_data()
        };
        Ok(write().map_err(unwritable(&self.path))?)
    }

    pub fn finish(&mut self, destination: &Path) -> Result<Tally> {
        fs::rename(&self.path, destination).map_err(unwritable(destination))?;
        Ok(std::mem::take(&mut self.tally))
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        if self.answered == 0 {
            // It holds nothing to resume from.
            let _ = fs::remove_file(&self.path);
        }
    }
}
