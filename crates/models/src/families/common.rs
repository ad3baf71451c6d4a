//! The fields that transformers reads whatever the family, beside the family's own.

use serde_json::Value;

use crate::Result;
use crate::config::Config;
use crate::tensors::{SHARD_INDEX, WHOLE_FILE};

/// Each puts other settings, other modules or a shared cache in place of the family's.
const OVERRIDES: [&str; 8] = [
    "configuration_files",
    "decoder",
    "fusion_config",
    "generator",
    "kv_sharing_modes",
    "per_layer_config",
    "text_config",
    "text_encoder",
];

/// A class may be for `own_task`, or for `CausalLM`.
pub(super) fn refuse_other_sorts(config: &mut Config, own_task: &str) -> Result<()> {
    // `Quantisation` reads it. The program is the same however its weights were stored.
    config.ignore(&["quantization_config"]);
    // transformers goes by `model_type`, but a classifier's weights are no language model's.
    let classes: Vec<String> = config.unrecorded("architectures")?.unwrap_or_default();
    let has_other_head = |class: &String| {
        class.rsplit_once("For").is_some_and(|(_, task)| {
            task.starts_with(char::is_uppercase)
                && !task.starts_with("CausalLM")
                && task != own_task
        })
    };
    if classes.iter().any(has_other_head) {
        return Err(config.refuse("architectures", classes, "use a causal language model"));
    }
    config.only("is_causal", true)?;
    config.only("is_encoder_decoder", false)?;
    match config.unrecorded::<String>("transformers_weights")? {
        Some(name) if ![WHOLE_FILE, SHARD_INDEX].contains(&&*name) => {
            let expected = format!("remove it, and name the file {WHOLE_FILE} or {SHARD_INDEX}");
            Err(config.refuse("transformers_weights", name, expected))
        }
        _ => Ok(()),
    }
}

/// Those that the family has not taken.
pub(super) fn refuse_overrides(config: &mut Config) -> Result<()> {
    for field in OVERRIDES {
        config.ignore_at(field, serde_json::Map::new());
        if let Some(value) = config.unrecorded::<Value>(field)? {
            return Err(config.refuse(field, value, "use a checkpoint without it"));
        }
    }
    Ok(())
}
