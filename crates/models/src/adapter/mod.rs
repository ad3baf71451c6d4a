//! A LoRA adapter as peft saves it (Hu et al. 2021), merged into its base model's tensors.
//!
//! The result is the model that peft runs before any merge of its own, in `f32`. Each tensor of the
//! adapter is used or refused, and so is each setting.

mod merged;
mod pattern;
mod plan;
mod settings;

use std::collections::BTreeMap;
use std::path::Path;

use merged::Merged;
pub use settings::Settings;

use crate::names::{BODIES_WITH_VISION, BODY, HEADS};
use crate::tensors::Checkpoint;
use crate::weights::Storage;
use crate::{Error, Result, is_entry};

pub const CONFIG: &str = "adapter_config.json";
pub const WEIGHTS: &str = "adapter_model.safetensors";
pub const PICKLED: &str = "adapter_model.bin";

/// What peft puts before the names of the base model's modules.
const PREFIX: &str = "base_model.model.";

pub struct Adapter {
    settings: Settings,
    tensors: Checkpoint,
    /// For each tensor's name with no prefix, its name in the file.
    keys: BTreeMap<String, String>,
}

/// The names of the two matrices that a model may tie, and the start of those between them.
pub(crate) struct Ends {
    pub embedding: String,
    pub head: String,
    pub body: &'static str,
}

impl Adapter {
    pub fn open(folder: &Path, settings: Settings) -> Result<Self> {
        let path = folder.join(WEIGHTS);
        if !is_entry(&path) {
            return Err(Error::NoAdapterWeights(folder.into()));
        }
        let (tensors, mut keys) = (Checkpoint::of_file(&path)?, BTreeMap::new());
        for key in tensors.names() {
            let name = key.strip_prefix(PREFIX).unwrap_or(&key).to_owned();
            if let Some(twin) = keys.insert(name, key) {
                return Err(Error::AdapterExceeds(twin));
            }
        }
        Ok(Self { settings, tensors, keys })
    }

    /// It follows the version of transformers that the adapter was trained in.
    pub(crate) fn head_name(&self) -> String {
        let is_used = |head: &&str| {
            self.keys.keys().any(|name| name.starts_with(head.trim_end_matches("weight")))
        };
        HEADS.into_iter().find(is_used).unwrap_or(HEADS[0]).into()
    }

    /// What the names between the embedding and the head start with. It follows that version too.
    pub(crate) fn body(&self) -> &'static str {
        let is_used = |body: &&str| self.keys.keys().any(|name| name.starts_with(body));
        BODIES_WITH_VISION.into_iter().find(is_used).unwrap_or(BODY)
    }

    /// `wanted` has each tensor that the program reads. It names the embedding and the head as `own`
    /// does, and the base holds them under the names of `stored`.
    pub(crate) fn merge(
        self,
        base: Checkpoint,
        wanted: BTreeMap<String, Storage>,
        [own, stored]: [Ends; 2],
        is_tied: bool,
    ) -> Result<Merged> {
        let Self { settings, tensors, keys } = self;
        let planner = plan::Planner { settings, keys, own, stored, is_tied };
        Ok(Merged { base, adapter: tensors, origins: planner.plan(wanted)? })
    }
}
