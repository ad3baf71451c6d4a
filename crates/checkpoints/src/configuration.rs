//! Compiles a `config.json`, and finds how its weights are stored.

use std::path::Path;

use serde_json::{Map, Value};
use sworn_models::tensors::{MODELOPT_CONFIG, Quantisation};
use sworn_models::{Architecture, Precision};
use sworn_verifier::Description;

use super::folder;
use super::names::CONFIG;
use super::source::Source;
use crate::{Result, refused};

pub(super) struct Configuration {
    pub architecture: Architecture,
    pub quantisation: Option<Quantisation>,
}

impl Configuration {
    pub fn of_source(source: &Source, context: Option<usize>) -> Result<Self> {
        source.fetch(CONFIG)?;
        let mut own = Self::of_file(&source.folder().join(CONFIG), context)?;
        // Without this file the weights are refused, and make no other model. So an offline cache
        // need not have recorded that it is absent.
        if own.quantisation.is_none() && source.fetch_unless_offline(MODELOPT_CONFIG)? {
            let file = folder::optional_json(&source.folder().join(MODELOPT_CONFIG))?;
            let stated = file.as_ref().map(Quantisation::of_modelopt);
            own.quantisation = stated.transpose().map_err(refused)?.inspect(note);
        }
        Ok(own)
    }

    pub fn of_file(path: &Path, context: Option<usize>) -> Result<Self> {
        let config = folder::text(path, Description::CONFIG_BYTES)?;
        // This error names the file's path, and the compiler's would not.
        folder::parse::<Map<String, Value>>(path, &config)?;
        let architecture =
            Architecture::compile(&config, context, Precision::STANDARD).map_err(refused)?;
        let quantisation = Quantisation::of_config(&config).map_err(refused)?.inspect(note);
        if let ignored @ [_, ..] = architecture.ignored_fields() {
            tracing::warn!(
                "note: {CONFIG} has `{}`, which transformers does not read for this family without \
                 remote code, and Sworn ignores too",
                ignored.join("`, `")
            );
        }
        Ok(Self { architecture, quantisation })
    }
}

fn note(quantisation: &Quantisation) {
    tracing::warn!(
        "note: the weights are quantised ({}), and are committed as their dequantised values; \
         activation scales are not used, so answers can differ from those of an engine that \
         quantises activations or its cache",
        quantisation.name()
    );
}
