//! Brings one file. It gets its name only once it is whole and checked, and until then any later
//! attempt, even of another process, goes on from where the last one stopped.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::cache::make_room;
use super::client::{Client, Remote};
use super::retry::{self, Failure, Outcome};
use crate::error::unwritable;

/// The caller holds the lock of `destination`.
pub(super) fn download(client: &Client, remote: &Remote, destination: &Path) -> Outcome<()> {
    // `huggingface_hub` would go on from a plain `.incomplete`, and not check the result.
    let mut path = destination.as_os_str().to_owned();
    path.push(".sworn.incomplete");
    let path = PathBuf::from(path);
    let open = |()| File::options().write(true).create(true).truncate(false).open(&path);
    let file = make_room(&path).and_then(open).map_err(unwritable(&path))?;
    let mut partial = Partial { file, path, furthest: 0 };

    // The fault may lie in what an earlier run left, or in one transfer.
    for _ in 0..2 {
        retry::persist(|has_advanced| partial.complete(client, remote, has_advanced))?;
        if remote.is_at(&partial.path)? {
            let named =
                partial.file.sync_all().and_then(|()| fs::rename(&partial.path, destination));
            return Ok(named.map_err(unwritable(destination))?);
        }
        partial.cut_to(0)?;
        partial.furthest = 0;
    }
    let _ = fs::remove_file(&partial.path);
    Err(Failure::Lasting(
        "twice it came with another size or hash than the Hub states, so it was not kept; check \
         your proxy or mirror"
            .into(),
    ))
}

struct Partial {
    file: File,
    path: PathBuf,
    /// The most bytes that it has had.
    furthest: u64,
}

impl Partial {
    fn complete(
        &mut self,
        client: &Client,
        remote: &Remote,
        has_advanced: &mut bool,
    ) -> Outcome<()> {
        let had = self.file.metadata().map_err(unwritable(&self.path))?.len();
        self.furthest = self.furthest.max(had);
        if remote.size.is_some_and(|size| had >= size) {
            return Ok(());
        }
        let (mut done, body) = client.get(remote, had)?;
        self.cut_to(done)?;
        // One byte too many is enough to fail the check, so an endless reply fills no disk.
        let most = remote.size.map_or(u64::MAX, |size| (size - done).saturating_add(1));
        let (mut body, mut chunk) = (body.take(most), vec![0; 1 << 18]);
        let broke_off = |cause| Failure::passing(format!("the download broke off ({cause})"));
        while let len @ 1.. = body.read(&mut chunk).map_err(|cause| broke_off(cause.to_string()))? {
            retry::check_interrupt()?;
            self.file.write_all(&chunk[..len]).map_err(unwritable(&self.path))?;
            done += len as u64;
            *has_advanced |= done > self.furthest;
            tracing::info!(done, total = remote.size);
        }
        match remote.size {
            Some(size) if done < size => Err(broke_off(format!("at {done} of {size} bytes"))),
            _ => Ok(()),
        }
    }

    fn cut_to(&mut self, len: u64) -> crate::Result<()> {
        let cut = self.file.set_len(len).and_then(|()| self.file.seek(SeekFrom::Start(len)));
        cut.map(drop).map_err(unwritable(&self.path))
    }
}
