//! A description of a model whose modules have Llama's names, which its relatives change.

use super::block::{Block, Norms, Parts, SelfAttention};
use super::feed_forward::FeedForward;
use super::mixture::Mixture;
use super::mlp::Mlp;
use crate::Result;
use crate::builder::{Builder, DEFAULT_CONTEXT, Options};
use crate::config::Config;
use crate::layers::{Dense, Rope};
use crate::outline::{Norm, Outline};
use crate::tables::Activation;

pub(super) struct Decoder {
    pub outline: Outline,
    pub embedding_scale: f64,
    pub blocks: Vec<Block>,
    pub is_tied: bool,
    pub logit_cap: Option<f64>,
}

/// What transformers assumes of the fields that `config.json` leaves out.
pub(super) struct Defaults {
    pub vocabulary: usize,
    pub positions: usize,
    pub depth: usize,
    pub width: usize,
    pub hidden: usize,
    pub heads: usize,
    /// Without it, each query has a key of its own.
    pub shared_heads: Option<usize>,
    /// Without it, the heads add up to the width.
    pub head_dim: Option<usize>,
    pub rope_base: f64,
    /// With the name of its field.
    pub activation: (&'static str, Activation),
    pub epsilon: f64,
    pub is_tied: bool,
}

impl Decoder {
    /// Llama's blocks, with no biases.
    pub fn read(config: &mut Config, defaults: &Defaults) -> Result<Self> {
        let mut decoder = Self::without_rope(config, defaults)?;
        let (head_dim, positions) = (decoder.head_dim(), decoder.outline.positions);
        let rope = Rope::from_config(config, defaults.rope_base, head_dim, positions)?;
        decoder.attentions().for_each(|attention| attention.heads.rope = Some(rope.clone()));
        Ok(decoder)
    }

    /// The same, for a family that states RoPE in a way of its own.
    pub fn without_rope(config: &mut Config, defaults: &Defaults) -> Result<Self> {
        config.ignore(&["attention_dropout"]);
        let depth = config.depth("num_hidden_layers", defaults.depth)?;
        let width = config.size("hidden_size", defaults.width)?;
        let heads = config.size("num_attention_heads", defaults.heads)?;
        let shared = defaults.shared_heads.filter(|_| !config.is_null("num_key_value_heads"));
        let shared = config.divisor("num_key_value_heads", shared.unwrap_or(heads), heads)?;
        let head_dim = config.size("head_dim", defaults.head_dim.unwrap_or(width / heads))?;
        let block = Block {
            attention: SelfAttention::plain(heads, shared, head_dim),
            linear_attention: None,
            norms: Norms::Before,
            feed_forward: FeedForward::Mlp(Mlp {
                module: "mlp",
                hidden: config.size("intermediate_size", defaults.hidden)?,
                activation: config.or(defaults.activation.0, defaults.activation.1)?,
                has_bias: false,
                is_fused: false,
            }),
            scales_stream: false,
        };
        let outline = Outline {
            vocabulary: config.size("vocab_size", defaults.vocabulary)?,
            width,
            positions: config.or("max_position_embeddings", defaults.positions)?,
            norm: Norm::RootMeanSquare {
                epsilon: config.epsilon("rms_norm_eps", defaults.epsilon)?,
            },
        };
        Ok(Self {
            outline,
            embedding_scale: 1.0,
            blocks: vec![block; depth],
            is_tied: config.or("tie_word_embeddings", defaults.is_tied)?,
            logit_cap: None,
        })
    }

    /// That of the first block.
    pub fn head_dim(&self) -> usize {
        self.blocks[0].attention.heads.dim
    }

    pub fn attentions(&mut self) -> impl Iterator<Item = &mut SelfAttention> {
        self.blocks.iter_mut().map(|block| &mut block.attention)
    }

    pub fn mlps(&mut self) -> impl Iterator<Item = &mut Mlp> {
        self.blocks.iter_mut().filter_map(|block| block.feed_forward.mlp())
    }

    /// That of the first block, before any block has been given experts.
    pub fn mlp(&mut self) -> Mlp {
        self.mlps().next().expect("a model has a block").clone()
    }

    /// It takes the MLP's place in the blocks whose index is picked.
    pub fn set_mixture(&mut self, mixture: &Mixture, is_picked: impl Fn(usize) -> bool) {
        for (_, block) in self.blocks.iter_mut().enumerate().filter(|(index, _)| is_picked(*index))
        {
            block.feed_forward = FeedForward::Mixture(mixture.clone());
        }
    }

    /// `attention_bias` gives one to each of attention's four modules.
    pub fn read_attention_bias(&mut self, config: &mut Config) -> Result<()> {
        let has_bias = config.or("attention_bias", false)?;
        self.attentions().for_each(|own| (own.input_bias, own.output_bias) = (has_bias, has_bias));
        Ok(())
    }

    pub fn set_windows(&mut self, len: Option<usize>, is_windowed: &[bool]) {
        for (attention, &is_windowed) in self.attentions().zip(is_windowed) {
            attention.window = len.filter(|_| is_windowed);
        }
    }

    pub fn build(self, options: Options) -> Result<Builder> {
        let blocks = &self.blocks;
        let context = options.context.or(self.short_context());
        let mut model = Builder::new(self.outline, Options { context, ..options })?;
        let heads = once_each(blocks.iter().map(|block| &block.attention.heads), |own| {
            model.heads(own.queries, own.shared, own.dim, own.rope.clone())
        });
        let hidden =
            once_each(blocks.iter().map(|block| &block.feed_forward), |own| own.axes(&mut model));
        let windows =
            once_each(blocks.iter().map(|block| &block.attention.window), |len| model.window(*len));

        let stream = model.embed_scaled_tokens("model.embed_tokens", self.embedding_scale);
        model.hand_on(&stream);
        for (index, block) in blocks.iter().enumerate() {
            let parts =
                Parts { heads: &heads[index], window: windows[index], hidden: &hidden[index] };
            block.build(&mut model, &format!("model.layers.{index}"), &parts);
        }
        let head = if self.is_tied { "model.embed_tokens" } else { "lm_head" };
        model.capped_head("model.norm", &Dense::linear(head, false), self.logit_cap);
        Ok(model)
    }

    /// With LongRoPE the default context is one in which every text turns as in transformers.
    fn short_context(&self) -> Option<usize> {
        let short = self.blocks[0].attention.heads.rope.as_ref()?.short.as_ref()?;
        Some(short.context.min(self.outline.positions).min(DEFAULT_CONTEXT))
    }
}

/// What `make` gives for each description. Equal ones get the same axes, so their blocks are alike.
fn once_each<'a, D: PartialEq + 'a, T: Clone>(
    descriptions: impl Iterator<Item = &'a D>,
    mut make: impl FnMut(&D) -> T,
) -> Vec<T> {
    let mut all: Vec<(&D, T)> = Vec::new();
    for description in descriptions {
        let known = all.iter().find(|(known, _)| *known == description);
        let made = known.map_or_else(|| make(description), |(_, made)| made.clone());
        all.push((description, made));
    }
    all.into_iter().map(|(_, made)| made).collect()
}
