//! OPT: learned positions that start at 2, LayerNorm, and a plain MLP with ReLU.

use super::Family;
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Attention, Dense};
use crate::outline::{Norm, Outline};
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "opt", build };

const INERT: &[&str] = &[
    "activation_dropout",
    "attention_dropout",
    "dropout",
    "init_std",
    "layerdrop",
    "output_projection",
];
const FIRST_POSITION: usize = 2;

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(INERT);
    let width = config.size("hidden_size", 768)?;
    // Only OPT-350m differs in these two.
    config.only("do_layer_norm_before", true)?;
    config.only("word_embed_proj_dim", width)?;
    config.only("layer_norm_elementwise_affine", true)?;
    config.only("_remove_final_layer_norm", false)?;
    let positions = config.size("max_position_embeddings", 2048)?;
    let head_count = config.divisor("num_attention_heads", 12, width)?;
    let head_dim = width / head_count;
    let activation = config.or("activation_function", Activation::Relu)?;
    let has_bias = config.or("enable_bias", true)?;
    let vocabulary = config.size("vocab_size", 50272)?;
    let norm = Norm::Layer { epsilon: 1e-5 };

    let mut model = Builder::new(Outline { vocabulary, width, positions, norm }, options)?;
    let heads = model.heads(head_count, head_count, head_dim, None);
    let hidden = model.axis(config.size("ffn_dim", 3072)?);

    let tokens = model.embed_tokens("model.decoder.embed_tokens");
    let stored = FIRST_POSITION..FIRST_POSITION + positions;
    let positions = model.embed_positions("model.decoder.embed_positions", stored);
    let stream = model.add("embedding", &[&tokens, &positions]);
    model.hand_on(&stream);

    for block in 0..config.depth("num_hidden_layers", 12)? {
        let module = |name| format!("model.decoder.layers.{block}.{name}");
        let dense = |name| Dense::linear(module(name), has_bias);
        let inputs = ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"].map(dense);
        let attention = Attention::new(inputs, 1.0 / libm::sqrt(head_dim as f64));

        let stream = model.receive();
        let normed = model.normalise("attention norm", &module("self_attn_layer_norm"), &stream);
        let attended = model.attend(&heads, &attention, &normed);
        let stream = model.write("attention", &dense("self_attn.out_proj"), &attended, &stream);

        let normed = model.normalise("MLP norm", &module("final_layer_norm"), &stream);
        let activated = model.activate(activation, &dense("fc1"), &normed, hidden);
        let stream = model.write("MLP", &dense("fc2"), &activated, &stream);
        model.hand_on(&stream);
    }

    let is_tied = config.or("tie_word_embeddings", true)?;
    let head = if is_tied { "model.decoder.embed_tokens" } else { "lm_head" };
    model.head("model.decoder.final_layer_norm", &Dense::linear(head, false));
    Ok(model)
}
