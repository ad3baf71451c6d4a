//! A checkpoint, compiled and ready to be committed.

use std::path::Path;

use sworn_models::tensors::Checkpoint;
use sworn_models::{Architecture, Precision, presets};
use sworn_verifier::Description;

use super::description;
use crate::{Error, Result};

/// A language model whose weights are read only when it is committed.
pub struct Model {
    pub(super) inner: sworn_models::Model,
    pub(super) description: Description,
}

impl Model {
    /// A checkpoint's folder, or else an id on the Hugging Face Hub.
    ///
    /// `context` defaults to the model's own or 8192, whichever is less.
    pub fn open(model: impl AsRef<Path>, context: Option<usize>) -> Result<Self> {
        let model = model.as_ref();
        if model.is_dir() {
            return Self::load(model, compile(model, context)?);
        }
        #[cfg(feature = "hub")]
        if let Some(id) = model.to_str().filter(|id| super::hub::is_id(id) && !model.exists()) {
            return Self::download(id, "main", context);
        }
        Err(Error::NoSuchModel(model.display().to_string()))
    }

    /// A model on the Hugging Face Hub at a revision: a branch, a tag, `refs/pr/N` or a commit's
    /// whole hash. What is in transformers' cache is not downloaded again.
    #[cfg(feature = "hub")]
    pub fn download(id: &str, revision: &str, context: Option<usize>) -> Result<Self> {
        let snapshot = super::hub::Snapshot::open(id, revision)?;
        // An unsupported model is refused before its weights are downloaded.
        let compiled = compile(snapshot.folder(), context)?;
        snapshot.complete()?;
        Self::load(snapshot.folder(), compiled)
    }

    /// The names that [`random`](Self::random) takes.
    pub fn shapes() -> Vec<&'static str> {
        shapes().map(|(name, _)| name).collect()
    }

    /// A real model's shape with seeded random weights and no tokenizer, for benchmarks.
    pub fn random(shape: &str, context: Option<usize>) -> Result<Self> {
        Self::of_config(config_of(shape)?.into(), context)
    }

    pub(super) fn of_config(config: String, context: Option<usize>) -> Result<Self> {
        let inner = presets::random(&config, context, Precision::STANDARD, 0).map_err(refused)?;
        let compiler = sworn_models::COMPILER.into();
        Ok(Self { inner, description: Description { compiler, config, ..Description::default() } })
    }

    /// The most tokens in a prompt and its completion together.
    pub fn context(&self) -> usize {
        self.inner.program().graph().context
    }

    fn load(folder: &Path, (config, architecture): (String, Architecture)) -> Result<Self> {
        let inner = Checkpoint::open(folder).and_then(|tensors| architecture.with_tensors(tensors));
        Ok(Self { inner: inner.map_err(refused)?, description: description::read(folder, config)? })
    }
}

fn shapes() -> impl Iterator<Item = (&'static str, &'static str)> {
    presets::SHAPES.into_iter().chain([("tiny", presets::TINY_LLAMA)])
}

pub(super) fn config_of(shape: &str) -> Result<&'static str> {
    let unknown = || Error::UnknownShape { name: shape.into(), known: Model::shapes().join(", ") };
    shapes().find(|(name, _)| *name == shape).map(|(_, config)| config).ok_or_else(unknown)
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
