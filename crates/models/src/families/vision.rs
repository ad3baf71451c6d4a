//! The text model of a checkpoint that also has a vision tower.

use serde_json::Value;

use super::{common, family_named};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::Rope;

pub(super) struct WithVision {
    pub model_type: &'static str,
    /// The text model's family, unless its configuration names another.
    family: &'static str,
    /// In JSON, the defaults that are not the family's.
    assumed: &'static str,
    /// The family's options that transformers does not apply here.
    lacks: &'static [&'static str],
    /// The default. transformers reads that field beside `text_config`.
    is_tied: bool,
}

const QWEN2: &str = r#"{"vocab_size": 152064, "hidden_size": 8192, "intermediate_size": 29568,
    "num_hidden_layers": 80, "num_attention_heads": 64, "num_key_value_heads": 8,
    "rms_norm_eps": 1e-5, "max_window_layers": 80, "rope_theta": 1e6}"#;
const QWEN3: &str = r#"{"max_position_embeddings": 128000, "rope_theta": 5e5}"#;

pub(super) const WITH_VISION: [WithVision; 12] = [
    WithVision::new("gemma3", "gemma3_text").tied().lacking(&["final_logit_softcapping"]),
    WithVision::new("gemma4", "gemma4_text").tied(),
    WithVision::new("kimi_k25", "deepseek_v3").tied(),
    WithVision::new("llama4", "llama4_text"),
    WithVision::new("llava", "llama"),
    WithVision::new("mistral3", "mistral").tied(),
    WithVision::new("qwen2_5_vl", "qwen2").assuming(QWEN2),
    WithVision::new("qwen2_vl", "qwen2").assuming(QWEN2),
    WithVision::new("qwen3_5", "qwen3_5_text"),
    WithVision::new("qwen3_5_moe", "qwen3_5_moe_text"),
    WithVision::new("qwen3_vl", "qwen3").assuming(QWEN3).lacking(&["use_sliding_window"]),
    WithVision::new("qwen3_vl_moe", "qwen3_vl_moe_text"),
];

const TEXT: &str = "text_config";
const TIE: &str = "tie_word_embeddings";
/// Those of Qwen2-VL, whose published checkpoints have no `text_config`.
const VISION_FIELDS: &[&str] = &[
    "image_token_id",
    "video_token_id",
    "vision_config",
    "vision_end_token_id",
    "vision_start_token_id",
    "vision_token_id",
];

impl WithVision {
    const fn new(model_type: &'static str, family: &'static str) -> Self {
        Self { model_type, family, assumed: "{}", lacks: &[], is_tied: false }
    }

    const fn assuming(self, assumed: &'static str) -> Self {
        Self { assumed, ..self }
    }

    const fn lacking(self, lacks: &'static [&'static str]) -> Self {
        Self { lacks, ..self }
    }

    const fn tied(self) -> Self {
        Self { is_tied: true, ..self }
    }

    pub fn build(&self, config: &mut Config, options: Options) -> Result<Builder> {
        common::refuse_other_sorts(config, "ConditionalGeneration")?;
        if config.peek(TEXT).is_none() {
            config.ignore(VISION_FIELDS);
            config.assume(TIE, self.is_tied);
            return self.build_text(self.family, config, options);
        }
        let built = config.nested(TEXT, |text, outer| {
            common::refuse_other_sorts(text, "ConditionalGeneration")?;
            // transformers 4 had it within. A stored head is used either way.
            let is_tied = outer.or(TIE, self.is_tied)? | text.unrecorded(TIE)?.unwrap_or(false);
            text.assume(TIE, is_tied);
            // A name such as `qwen2_vl_text` is the usual family's.
            if let Some(Value::String(name)) = text.peek("model_type")
                && name.starts_with(self.model_type)
            {
                text.ignore(&["model_type"]);
            }
            let family = text.or("model_type", self.family.to_owned())?;
            self.build_text(&family, text, options)
        })?;
        common::refuse_overrides(config)?;
        // The rest is the tower's, or repeats the text model's.
        config.ignore_rest();
        Ok(built.expect("the field is there"))
    }

    fn build_text(&self, family: &str, text: &mut Config, options: Options) -> Result<Builder> {
        for &field in self.lacks {
            if let Some(value) = text.peek(field).filter(|value| **value != false) {
                let expected = format!("transformers does not apply it in {}", self.model_type);
                return Err(text.refuse(field, value.clone(), expected));
            }
        }
        let assumed: serde_json::Map<_, _> =
            serde_json::from_str(self.assumed).expect("it is JSON");
        assumed.into_iter().for_each(|(field, value)| text.assume(&field, value));
        Rope::drop_image_axes(text);
        family_named(family, text)?.build_whole(text, options)
    }
}
