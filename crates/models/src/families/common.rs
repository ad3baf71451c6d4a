//! The fields that transformers reads whatever the family, beside the family's own.

use serde::Deserialize;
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

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    #[serde(alias = "attention")]
    FullAttention,
    SlidingAttention,
}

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

/// For each block, whether `layer_types` gives it a sliding window.
pub(super) fn windowed_blocks(config: &mut Config, depth: usize) -> Result<Option<Vec<bool>>> {
    let Some(types) = config.optional::<Vec<LayerType>>("layer_types")? else { return Ok(None) };
    if types.len() != depth {
        let expected = format!("`layer_types` lists {} blocks", types.len());
        return Err(config.refuse("num_hidden_layers", depth, expected));
    }
    Ok(Some(types.iter().map(|kind| *kind == LayerType::SlidingAttention).collect()))
}

/// Where a family has no use for these fields, transformers still cuts its cache of keys to their
/// length. A prompt's tokens then see further back than generated ones, which no program can follow.
pub(super) fn refuse_short_caches(config: &mut Config, context: usize) -> Result<()> {
    let types: Option<Vec<LayerType>> = config.unrecorded("layer_types")?;
    for field in ["sliding_window", "attention_chunk_size"] {
        if types.as_ref().is_some_and(|types| !types.contains(&LayerType::SlidingAttention)) {
            config.ignore(&[field]);
        }
        if let Some(len) = config.unrecorded::<usize>(field)?.filter(|len| *len < context) {
            let expected = "in this family, transformers applies it to generated tokens and not to \
                a prompt; choose a context of at most that length, or remove the field";
            return Err(config.refuse(field, len, expected));
        }
    }
    Ok(())
}
