//! Turns a checkpoint's files, in a folder or on the Hub, into all that a commitment is made of.

#![forbid(unsafe_code)]

mod adapter;
mod chat_template;
mod configuration;
mod description;
mod end_tokens;
mod error;
mod folder;
#[cfg(feature = "hub")]
mod hub;
mod names;
mod shapes;
mod source;
mod tokenizer_files;

use std::path::Path;

use sworn_models::adapter::{Adapter, Settings, WEIGHTS};
use sworn_models::tensors::Quantisation;
use sworn_models::{Architecture, Model};
use sworn_verifier::Description;

use crate::configuration::Configuration;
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
        let sources = Sources::open(model, revision)?;
        // What is not supported is refused before the base's weights are downloaded.
        let Blueprint { architecture, description, quantisation } = sources.blueprint(context)?;
        let Sources { own, adapter, base } = sources;
        let weights = || {
            Ok::<_, Error>(base.as_ref().unwrap_or(&own).weights()?.with_quantisation(quantisation))
        };
        let weighted = match adapter {
            Some(settings) => {
                own.fetch(WEIGHTS)?;
                let adapter = Adapter::open(own.folder(), settings).map_err(refused)?;
                architecture.with_adapter(weights()?, adapter)
            }
            None => architecture.with_tensors(weights()?),
        };
        Ok(Self { model: weighted.map_err(refused)?, description })
    }
}

/// All that is known of a checkpoint without its weights.
pub struct Blueprint {
    pub architecture: Architecture,
    pub description: Description,
    pub quantisation: Option<Quantisation>,
}

impl Blueprint {
    /// As [`Checkpoint::open`], or from a configuration's file alone. No weight need be there.
    pub fn open(model: &Path, revision: Option<&str>, context: Option<usize>) -> Result<Self> {
        if model.exists() && !model.is_dir() && revision.is_none() {
            let Configuration { architecture, quantisation } =
                Configuration::of_file(model, context)?;
            let description = description::of_config(model, architecture.config())?;
            return Ok(Self { architecture, description, quantisation });
        }
        let sources = Sources::open(model, revision)?;
        let blueprint = sources.blueprint(context)?;
        sources.base().refuse_pickles()?;
        Ok(blueprint)
    }
}

/// The model that was named and, if it is an adapter of another, that one.
struct Sources {
    own: Source,
    adapter: Option<Settings>,
    base: Option<Source>,
}

impl Sources {
    fn open(model: &Path, revision: Option<&str>) -> Result<Self> {
        let own = Source::open(model, revision)?;
        let adapter = adapter::settings(&own)?;
        let base = adapter.as_ref().map(|settings| adapter::base(model, &own, settings));
        Ok(Self { base: base.transpose()?.flatten(), own, adapter })
    }

    fn base(&self) -> &Source {
        self.base.as_ref().unwrap_or(&self.own)
    }

    fn blueprint(&self, context: Option<usize>) -> Result<Blueprint> {
        let Configuration { architecture, quantisation } =
            Configuration::of_source(self.base(), context)?;
        let description = description::read(&self.own, self.base(), architecture.config())?;
        Ok(Blueprint { architecture, description, quantisation })
    }
}
