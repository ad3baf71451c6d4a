//! A checkpoint, compiled and ready to be committed.

use std::path::Path;

use sworn_models::tensors::Checkpoint;
use sworn_models::{Architecture, Precision};
use sworn_verifier::Description;

use super::description;
use crate::{Error, Result};

/// How to open a [`Model`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelOptions {
    /// The most tokens in a prompt and its completion together: by default the model's own or
    /// 8192, whichever is less.
    pub context: Option<usize>,
    /// On the Hub: a branch, a tag, `refs/pr/N` or a commit's whole hash, in place of `main`.
    pub revision: Option<String>,
}

/// A language model whose weights are read only when it is committed.
pub struct Model {
    pub(super) inner: sworn_models::Model,
    pub(super) description: Description,
}

debug_by_name!(Model);

impl Model {
    /// A checkpoint's folder, or else an id on the Hugging Face Hub. What is in transformers' cache
    /// is not downloaded again.
    pub fn open(model: impl AsRef<Path>, options: &ModelOptions) -> Result<Self> {
        let (model, ModelOptions { context, revision }) = (model.as_ref(), options);
        if revision.is_some() && model.exists() {
            return Err(Error::RevisionOfFolder(model.into()));
        }
        if model.is_dir() {
            let (config, architecture) = compile(model, *context)?;
            return Self::load(model, architecture, description::read(model, config)?);
        }
        #[cfg(feature = "hub")]
        if let Some(id) = model.to_str().filter(|_| !model.exists()) {
            return Self::download(id, revision.as_deref().unwrap_or("main"), *context);
        }
        Err(Error::NoSuchModel(model.display().to_string()))
    }

    /// The most tokens in a prompt and its completion together.
    pub fn context(&self) -> usize {
        self.inner.program().graph().context
    }

    /// An unsupported model or tokenizer is refused before any weight is downloaded.
    #[cfg(feature = "hub")]
    fn download(id: &str, revision: &str, context: Option<usize>) -> Result<Self> {
        let snapshot = super::hub::Snapshot::open(id, revision)?;
        let (config, architecture) = compile(snapshot.folder(), context)?;
        snapshot.fetch_description()?;
        let description = description::read(snapshot.folder(), config)?;
        snapshot.fetch_weights()?;
        Self::load(snapshot.folder(), architecture, description)
    }

    fn load(folder: &Path, architecture: Architecture, description: Description) -> Result<Self> {
        let inner = Checkpoint::open(folder).and_then(|tensors| architecture.with_tensors(tensors));
        Ok(Self { inner: inner.map_err(refused)?, description })
    }
}

/// The folder's configuration, as text and compiled.
fn compile(folder: &Path, context: Option<usize>) -> Result<(String, Architecture)> {
    let config = description::config(folder)?;
    let architecture = Architecture::compile(&config, context, Precision::STANDARD);
    Ok((config, architecture.map_err(refused)?))
}

pub(super) fn refused(cause: sworn_models::Error) -> Error {
    Error::Model(cause.into())
}
