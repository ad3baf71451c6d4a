//! A description of one block: its attention, its norms and its feed-forward part.

use sworn_math::Axis;

use super::feed_forward::FeedForward;
use crate::builder::{Builder, Fixed};
use crate::layers::{
    Attention, Dense, HeadNorms, Heads, Latent, LinearAttention, NormSpan, Normed, Rope, Window,
};

#[derive(Clone)]
pub(super) struct Block {
    pub attention: SelfAttention,
    /// It takes the place of that attention.
    pub linear_attention: Option<LinearAttention>,
    pub norms: Norms,
    pub feed_forward: FeedForward,
    /// Whether the block ends by multiplying the stream by its `layer_scalar`.
    pub scales_stream: bool,
}

/// Where the norms stand, for each of a block's two parts f.
#[derive(Clone, Copy)]
pub(super) enum Norms {
    /// x + f(norm(x))
    Before,
    /// x + norm(f(x))
    After,
    /// x + norm(f(norm(x)))
    Around,
}

#[derive(Clone)]
pub(super) struct SelfAttention {
    pub heads: HeadLayout,
    pub inputs: Inputs,
    /// Of queries, keys and values.
    pub input_bias: bool,
    pub output_bias: bool,
    /// Of queries and keys.
    pub norms: Option<NormSpan>,
    /// See [`Attention::has_bare_norms`].
    pub has_bare_norms: bool,
    pub normalises_values: bool,
    pub has_sinks: bool,
    /// Whether the queries' module has each head's [gates](Attention::gate) after its query.
    pub is_gated: bool,
    pub score_divisor: f64,
    /// See [`Attention::key_scale`].
    pub key_scale: f64,
    pub score_cap: Option<f64>,
    pub window: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub(super) struct HeadLayout {
    pub queries: usize,
    /// The heads of keys and values.
    pub shared: usize,
    pub dim: usize,
    pub rope: Option<Rope>,
}

/// The modules that make queries, keys and values.
#[derive(Clone, Copy)]
pub(super) enum Inputs {
    Separate,
    /// One has all queries, then all keys, then all values.
    Fused,
    /// That of the keys makes the values too.
    KeysAsValues,
    /// The heads' `dim` is then that of the channels that turn.
    Latent(Latent),
}

/// What a block shares with those that are like it.
pub(super) struct Parts<'a> {
    pub heads: &'a Heads,
    pub window: Option<Window>,
    pub hidden: &'a [Axis],
}

impl Block {
    /// `module` is the block's name in the checkpoint.
    pub fn build(&self, model: &mut Builder, module: &str, parts: &Parts) {
        let own = |name: &str| format!("{module}.{name}");
        let [attention_norms, feed_forward_norms] =
            self.norms.modules().map(|pair| pair.map(|name| name.map(own)));

        let stream = model.receive();
        let mut stream = add_part(model, "attention", attention_norms, &stream, |model, x| {
            match &self.linear_attention {
                Some(linear) => model.attend_linearly(linear, &own("linear_attn"), x),
                None => self.attention.terms(model, &own("self_attn"), parts, x),
            }
        });
        if !matches!(self.norms, Norms::Before) {
            // The squares of an exact norm's result would pass 128 bits.
            stream = model.round("residual after attention", &stream, model.precision.residual);
        }
        stream = add_part(model, "MLP", feed_forward_norms, &stream, |model, x| {
            self.feed_forward.terms(model, module, parts.hidden, &stream, x)
        });
        if self.scales_stream {
            stream = model.scale_stream(&own("layer_scalar"), &stream);
        }
        model.hand_on(&stream);
    }
}

/// The stream plus a part, with the norms that stand before and after that.
fn add_part(
    model: &mut Builder,
    name: &str,
    [before, after]: [Option<String>; 2],
    stream: &Fixed,
    terms: impl FnOnce(&mut Builder, &Normed) -> Vec<Fixed>,
) -> Fixed {
    let input = match before {
        Some(norm) => model.normalise(&format!("{name} norm"), &norm, stream),
        None => Normed::raw(stream),
    };
    let mut terms = terms(model, &input);
    if let Some(norm) = after {
        terms = vec![model.normalise_output(&format!("{name} result"), &norm, &terms)];
    }
    model.add_to_stream(name, stream, &terms)
}

impl Norms {
    /// Those before and after attention, and those before and after the feed-forward part.
    fn modules(self) -> [[Option<&'static str>; 2]; 2] {
        let (input, attention) = (Some("input_layernorm"), Some("post_attention_layernorm"));
        let last = Some("post_feedforward_layernorm");
        match self {
            Self::Before => [[input, None], [attention, None]],
            Self::After => [[None, attention], [None, last]],
            Self::Around => [[input, attention], [Some("pre_feedforward_layernorm"), last]],
        }
    }
}

impl SelfAttention {
    pub fn plain(queries: usize, shared: usize, dim: usize) -> Self {
        Self {
            heads: HeadLayout { queries, shared, dim, rope: None },
            inputs: Inputs::Separate,
            input_bias: false,
            output_bias: false,
            norms: None,
            has_bare_norms: false,
            normalises_values: false,
            has_sinks: false,
            is_gated: false,
            score_divisor: libm::sqrt(dim as f64),
            key_scale: 1.0,
            score_cap: None,
            window: None,
        }
    }

    /// Its result is their sum.
    fn terms(&self, model: &mut Builder, module: &str, parts: &Parts, x: &Normed) -> Vec<Fixed> {
        let own = |name| format!("{module}.{name}");
        let input = |name| Dense::linear(own(name), self.input_bias);
        let HeadLayout { queries, shared, dim, ref rope } = self.heads;
        let scale = rope.as_ref().map_or(1.0, |rope| rope.score_scale) / self.score_divisor;
        let output = Dense::linear(own("o_proj"), self.output_bias);
        let mut inputs = match self.inputs {
            Inputs::Separate => ["q_proj", "k_proj", "v_proj"].map(input),
            Inputs::Fused => input("qkv_proj").cut([queries, shared, shared].map(|n| n * dim)),
            Inputs::KeysAsValues => ["q_proj", "k_proj", "k_proj"].map(input),
            Inputs::Latent(latent) => {
                let scales = [1.0 / self.score_divisor, scale];
                let attended = model.attend_latent(parts.heads, latent, module, scales, x);
                return model.output_terms("attention", &output, &attended);
            }
        };
        let gate = self.is_gated.then(|| {
            let gate;
            [inputs[0], gate] = inputs[0].clone().cut_heads([dim; 2]);
            gate
        });
        let attention = Attention {
            inputs,
            gate,
            scale,
            key_scale: self.key_scale,
            norms: self.norms.map(|span| HeadNorms {
                query: own("q_norm"),
                key: own("k_norm"),
                span,
            }),
            has_bare_norms: self.has_bare_norms,
            sinks: self.has_sinks.then(|| own("sinks")),
            normalises_values: self.normalises_values,
            score_cap: self.score_cap,
            window: parts.window,
        };
        let attended = model.attend(parts.heads, &attention, x);
        model.output_terms("attention", &output, &attended)
    }
}
