//! Turns a checkpoint's files, in a folder or on the Hub, into all that a commitment is made of.

#![forbid(unsafe_code)]

mod adapter;
mod chat_template;
mod description;
mod end_tokens;
mod error;
mod folder;
#[cfg(feature = "hub")]
mod hub;
mod shapes;
mod source;
mod tokenizer_files;

use std::path::Path;

use serde_json::{Map, Value};
use sworn_models::adapter::{Adapter, WEIGHTS};
use sworn_models::{Architecture, Model, Precision};
use sworn_verifier::Description;

use crate::description::CONFIG;
use crate::error::refused;
pub use crate::error::{Cause, Error, Result};
pub use crate::shapes::Shape;
use crate::source::Source;

/// Compiled, with weights that are read only when they are asked for.
pub struct Checkpoint {
    pub model: Model,
    pub description: Description,
}

impl Checkpoint {
    /// A folder, or else an id on the Hub. A LoRA adapter is merged into its base model.
    pub fn open(model: &Path, revision: Option<&str>, context: Option<usize>) -> Result<Self> {
        let own = Source::open(model, revision)?;
        let settings = adapter::settings(&own)?;
        let base = settings.as_ref().map(|settings| adapter::base(model, &own, settings));
        let base = base.transpose()?.flatten();
        let base = base.as_ref().unwrap_or(&own);

        // What is not supported is refused before the base's weights are downloaded.
        let architecture = compile(base, context)?;
        let description = description::read(&own, base, architecture.config())?;
        let weighted = match settings {
            Some(settings) => {
                own.fetch(WEIGHTS)?;
                let adapter = Adapter::open(own.folder(), settings).map_err(refused)?;
                architecture.with_adapter(base.weights()?, adapter)
            }
            None => architecture.with_tensors(base.weights()?),
        };
        Ok(Self { model: weighted.map_err(refused)?, description })
    }
}

fn compile(source: &Source, context: Option<usize>) -> Result<Architecture> {
    source.fetch(CONFIG)?;
    let path = source.folder().join(CONFIG);
    let config = folder::text(&path, Description::CONFIG_BYTES)?;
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
