//! A checkpoint, compiled and ready to be committed.

use std::path::Path;

use sworn_checkpoints::Checkpoint;

use crate::Result;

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
pub struct Model(pub(crate) Checkpoint);

debug_by_name!(Model);

impl Model {
    /// A checkpoint's folder, or else an id on the Hugging Face Hub. What is in transformers' cache
    /// is not downloaded again. A LoRA adapter is merged into its base model.
    pub fn open(model: impl AsRef<Path>, options: &ModelOptions) -> Result<Self> {
        Ok(Self(Checkpoint::open(model.as_ref(), options.revision.as_deref(), options.context)?))
    }

    /// The most tokens in a prompt and its completion together.
    pub fn context(&self) -> usize {
        self.0.model.program().graph().context
    }
}
