//! Where a checkpoint's files are: in a folder, or on the Hub until each is asked for.

use std::path::{Path, PathBuf};

use sworn_models::tensors::{Checkpoint, PICKLED, SHARD_INDEX, WHOLE_FILE};

use crate::{Error, Result};

pub(super) enum Source {
    Folder(PathBuf),
    #[cfg(feature = "hub")]
    Hub(Box<super::hub::Snapshot>),
}

impl Source {
    /// A folder, or else an id on the Hub at a revision.
    pub fn open(model: &Path, revision: Option<&str>) -> Result<Self> {
        if revision.is_some() && model.exists() {
            return Err(Error::RevisionOfFolder(model.into()));
        }
        if model.is_dir() {
            return Ok(Self::Folder(model.into()));
        }
        #[cfg(feature = "hub")]
        if let Some(id) = model.to_str().filter(|_| !model.exists()) {
            let snapshot = super::hub::Snapshot::open(id, revision.unwrap_or("main"))?;
            return Ok(Self::Hub(snapshot.into()));
        }
        Err(Error::NoSuchModel(model.display().to_string()))
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            #[cfg(feature = "hub")]
            Self::Hub(snapshot) => snapshot.folder(),
        }
    }

    /// Whether it has the file, which is then in the folder.
    pub fn fetch(&self, name: &str) -> Result<bool> {
        match self {
            Self::Folder(folder) => Ok(sworn_models::is_entry(&folder.join(name))),
            #[cfg(feature = "hub")]
            Self::Hub(snapshot) => snapshot.fetch(name),
        }
    }

    /// The same, but a file that is not cached counts as absent while the Hub is out of reach.
    pub fn fetch_unless_offline(&self, name: &str) -> Result<bool> {
        Ok(self.has(name)? && self.fetch(name)?)
    }

    /// Downloads nothing. While the Hub is out of reach, it has only what is cached.
    fn has(&self, name: &str) -> Result<bool> {
        match self {
            Self::Folder(_) => self.fetch(name),
            #[cfg(feature = "hub")]
            Self::Hub(snapshot) => snapshot.has(name),
        }
    }

    /// Fails if it has weights, and only pickled ones. Downloads nothing.
    pub fn refuse_pickles(&self) -> Result<()> {
        let has_either =
            |[first, second]: [&str; 2]| Ok::<_, Error>(self.has(first)? || self.has(second)?);
        if !has_either(PICKLED)? || has_either([WHOLE_FILE, SHARD_INDEX])? {
            return Ok(());
        }
        Err(match self {
            Self::Folder(folder) => crate::refused(sworn_models::Error::Pickled(folder.clone())),
            #[cfg(feature = "hub")]
            Self::Hub(snapshot) => snapshot.lacks_safetensors(),
        })
    }

    /// Whether it has any of the files. All that it has are then in the folder.
    pub fn fetch_all(&self, names: &[&str]) -> Result<bool> {
        names.iter().try_fold(false, |has_any, name| Ok(self.fetch(name)? | has_any))
    }

    pub fn weights(&self) -> Result<Checkpoint> {
        #[cfg(feature = "hub")]
        if let Self::Hub(snapshot) = self {
            snapshot.fetch_weights()?;
        }
        Checkpoint::open(self.folder()).map_err(crate::refused)
    }
}
