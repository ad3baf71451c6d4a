//! A checkpoint, compiled and ready to be committed.

use std::path::Path;

use serde_json::{Map, Value};
use sworn_models::adapter::{Adapter, WEIGHTS};
use sworn_models::{Architecture, Precision};
use sworn_verifier::Description;

use super::description::{self, CONFIG};
use super::source::Source;
use super::{adapter, folder};
use crate::commitment::CONFIG_BYTES;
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
    /// is not downloaded again. A LoRA adapter is merged into its base model.
    pub fn open(model: impl AsRef<Path>, options: &ModelOptions) -> Result<Self> {
        let (model, ModelOptions { context, revision }) = (model.as_ref(), options);
        let own = Source::open(model, revision.as_deref())?;
        let settings = adapter::settings(&own)?;
        let base = settings.as_ref().map(|settings| adapter::base(model, &own, settings));
        let base = base.transpose()?.flatten();
        let base = base.as_ref().unwrap_or(&own);

        // What is not supported is refused before the base's weights are downloaded.
        let architecture = compile(base, *context)?;
        let description = description::read(&own, base, architecture.config())?;
        let inner = match settings {
            Some(settings) => {
                own.fetch(WEIGHTS)?;
                let adapter = Adapter::open(own.folder(), settings).map_err(refused)?;
                architecture.with_adapter(base.weights()?, adapter)
            }
            None => architecture.with_tensors(base.weights()?),
        };
        Ok(Self { inner: inner.map_err(refused)?, description })
    }

    /// The most tokens in a prompt and its completion together.
    pub fn context(&self) -> usize {
        self.inner.program().graph().context
    }
}

fn compile(source: &Source, context: Option<usize>) -> Result<Architecture> {
    source.fetch(CONFIG)?;
    let path = source.folder().join(CONFIG);
    let config = folder::text(&path, CONFIG_BYTES)?;
    // This error names the file's path, and the compiler's would not.
    folder::parse::<Map<String, Value>>(&path, &config)?;
    let architecture =
        Architecture::compile(&config, context, Precision::STANDARD).map_err(refused)?;
    if let ignored @ [_, ..] = architecture.ignored_fields() {
        tracing::warn!(
            "note: {CONFIG} has `{}`, which transformers does not read for this family without \
             remote code, and Sworn ignores too",
            ignored.join("`, `")
        );
    }
    Ok(architecture)
}

pub(super) fn refused(cause: sworn_models::Error) -> Error {
    Error::Model(cause.into())
}
