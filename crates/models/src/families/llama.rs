//! Llama: RoPE, RMSNorm, grouped keys and a gated MLP. Its relatives use the same blocks.

use super::Family;
use crate::Result;
use crate::builder::{Builder, Options, Outline};
use crate::config::Config;
use crate::layers::{Activation, Attention, Dense, HeadNorms, Norm, Rope};

pub(super) const FAMILY: Family = Family { model_type: "llama", build };

/// Where Llama's relatives differ.
pub(super) struct Variant {
    pub defaults: Defaults,
    /// Of queries, keys and values.
    pub input_bias: bool,
    pub output_bias: bool,
    pub mlp_bias: bool,
    pub normalises_heads: bool,
    pub window: Option<usize>,
    /// For each block, whether the window applies.
    pub is_windowed: Vec<bool>,
}

/// What transformers assumes of the fields that `config.json` leaves out.
pub(super) struct Defaults {
    pub vocabulary: usize,
    pub positions: usize,
    pub hidden: usize,
    pub shared_heads: Option<usize>,
    pub head_dim: Option<usize>,
}

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["is_llama_config", "pretraining_tp"]);
    config.ignore_at("rope_interleaved", false);
    let attention_bias = config.or("attention_bias", false)?;
    let variant = Variant {
        defaults: Defaults {
            vocabulary: 32000,
            positions: 2048,
            hidden: 11008,
            shared_heads: None,
            head_dim: None,
        },
        input_bias: attention_bias,
        output_bias: attention_bias,
        mlp_bias: config.or("mlp_bias", false)?,
        normalises_heads: false,
        window: None,
        is_windowed: vec![false; config.depth("num_hidden_layers", 32)?],
    };
    variant.build(config, options)
}

impl Variant {
    pub fn build(self, config: &mut Config, options: Options) -> Result<Builder> {
        config.ignore(&["attention_dropout"]);
        let defaults = &self.defaults;
        let width = config.size("hidden_size", 4096)?;
        let head_count = config.size("num_attention_heads", 32)?;
        let shared_heads = defaults.shared_heads.filter(|_| !config.is_null("num_key_value_heads"));
        let shared_heads = config.divisor(
            "num_key_value_heads",
            shared_heads.unwrap_or(head_count),
            head_count,
        )?;
        let head_dim = config.size("head_dim", defaults.head_dim.unwrap_or(width / head_count))?;
        let positions = config.or("max_position_embeddings", defaults.positions)?;
        let rope = Rope::from_config(config, head_dim, positions)?;
        let scale = rope.score_scale / libm::sqrt(head_dim as f64);
        let activation = config.or("hidden_act", Activation::Silu)?;
        let outline = Outline {
            vocabulary: config.size("vocab_size", defaults.vocabulary)?,
            width,
            positions,
            norm: Norm::RootMeanSquare { epsilon: config.epsilon("rms_norm_eps", 1e-6)? },
        };

        let mut model = Builder::new(outline, options)?;
        let heads = model.heads(head_count, shared_heads, head_dim, Some(rope));
        let hidden = model.axis(config.size("intermediate_size", defaults.hidden)?);
        let window = model.window(self.window.filter(|_| self.is_windowed.contains(&true)));

        let stream = model.embed_tokens("model.embed_tokens");
        model.hand_on(&stream);

        for (block, &is_windowed) in self.is_windowed.iter().enumerate() {
            let module = |name: &str| format!("model.layers.{block}.{name}");
            let input = |name| Dense::linear(module(&format!("self_attn.{name}")), self.input_bias);
            let output = Dense::linear(module("self_attn.o_proj"), self.output_bias);
            let mlp = |name| Dense::linear(module(&format!("mlp.{name}")), self.mlp_bias);
            let attention = Attention {
                norms: self.normalises_heads.then(|| HeadNorms {
                    query: module("self_attn.q_norm"),
                    key: module("self_attn.k_norm"),
                }),
                window: window.filter(|_| is_windowed),
                ..Attention::new(["q_proj", "k_proj", "v_proj"].map(input), scale)
            };

            let stream = model.receive();
            let normed = model.normalise("attention norm", &module("input_layernorm"), &stream);
            let attended = model.attend(&heads, &attention, &normed);
            let stream = model.write("attention", &output, &attended, &stream);

            let normed = model.normalise("MLP norm", &module("post_attention_layernorm"), &stream);
            let gate = model.activate(activation, &mlp("gate_proj"), &normed, hidden);
            let up = model.read("MLP up", &mlp("up_proj"), &normed, &[hidden]);
            let product = model.multiply("MLP product", &gate, &up);
            let stream = model.write("MLP", &mlp("down_proj"), &product, &stream);
            model.hand_on(&stream);
        }

        let is_tied = config.or("tie_word_embeddings", false)?;
        let head = if is_tied { "model.embed_tokens" } else { "lm_head" };
        model.head("model.norm", &Dense::linear(head, false));
        Ok(model)
    }
}
