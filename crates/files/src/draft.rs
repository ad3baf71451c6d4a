//! Writes files atomically: under its own name a file is whole and on disk, or absent.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::{Error, Result, unwritable};

#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    /// Whoever the umask allows.
    Anyone = 0o666,
}

/// A file that is being written. Dropping it leaves nothing behind.
pub struct Draft {
    file: File,
    /// Where the system allows, a draft has no name, so that not even a killed process leaves it.
    name: Option<TempPath>,
    destination: PathBuf,
}

impl Draft {
    pub fn new(destination: &Path, readers: Readers) -> Result<Self> {
        let create = || {
            // A rename would replace a device or a pipe, and not write to it.
            if destination.metadata().is_ok_and(|found| !found.is_file()) {
                return Err(io::Error::other("it is not a plain file"));
            }
            if let Some(file) = nameless::create(folder(destination), readers) {
                return Ok((file, None));
            }
            let mut builder = partial_names();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(readers as u32));
            let (file, name) = builder.tempfile_in(folder(destination))?.into_parts();
            Ok((file, Some(name)))
        };
        let (file, name) = create().map_err(unwritable(destination))?;
        Ok(Self { file, name, destination: destination.into() })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(unwritable(&self.destination))
    }

    /// Waits for the disk, which may only now report that it is full.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(unwritable(&self.destination))
    }

    /// Unless `replace` is set, this fails even if the destination appeared only a moment ago.
    pub fn finish(self, replace: bool) -> Result<()> {
        self.sync()?;
        let Self { file, name, destination } = self;
        let link = || partial_names().make_in(folder(&destination), |at| nameless::link(&file, at));
        let name = name.map_or_else(|| link().map(|linked| linked.into_temp_path()), Ok);
        let persist = if replace { TempPath::persist } else { TempPath::persist_noclobber };
        match name.and_then(|name| Ok(persist(name, &destination)?)) {
            Ok(()) => {
                // Makes the new name outlast a power cut, on the systems that can sync a folder.
                let _ = File::open(folder(&destination)).and_then(|folder| folder.sync_all());
                Ok(())
            }
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                Err(Error::Exists(destination))
            }
            Err(cause) => Err(unwritable(&destination)(cause)),
        }
    }
}

fn partial_names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".sworn-").suffix(".partial");
    builder
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, PathBuf, Readers, io};

    pub fn create(folder: &Path, readers: Readers) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(readers as u32)).ok()?;
        Some(file.into()).filter(|file| handle(file).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, Readers, io};

    pub fn create(_: &Path, _: Readers) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
