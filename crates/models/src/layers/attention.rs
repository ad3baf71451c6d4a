//! Causal attention. Softmax divides once for each row and head, after the product with the values.

use sworn_math::{Axis, variables_for};
use sworn_program::{Decay, Op, Rotation};

use super::{Dense, Normed, Rope};
use crate::DEFAULT_CONTEXT;
use crate::builder::{Builder, Fixed, rows};
use crate::weights::Pairing;

/// The axes of attention.
#[derive(Clone)]
pub(crate) struct Heads {
    /// The heads of keys and values.
    shared: Axis,
    /// `shared`, then the queries that share one key if there are several.
    queries: Vec<Axis>,
    channel: Axis,
    rotation: Option<Rotation>,
    pairing: Option<Pairing>,
}

impl Heads {
    /// The axes of a query's or a key's channels, before RoPE and after.
    fn channels(&self) -> [Vec<Axis>; 2] {
        match self.rotation.as_ref().map(|rotation| rotation.axes) {
            Some([to, from, frequency]) => [vec![from, frequency], vec![to, frequency]],
            None => [vec![self.channel], vec![self.channel]],
        }
    }
}

/// One block's attention.
pub(crate) struct Attention {
    /// The modules of queries, keys and values.
    pub inputs: [Dense; 3],
    /// Of the scores. The queries carry it.
    pub scale: f64,
    /// Keys are multiplied by it and queries divided, which changes only how each is rounded.
    pub key_scale: f64,
    pub norms: Option<HeadNorms>,
    /// Whether each head's values have an RMSNorm, with no gain.
    pub normalises_values: bool,
    pub score_cap: Option<f64>,
    pub window: Option<Window>,
}

/// A sliding window that is shorter than the context: row i attends to the j with i − j < `len`.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(super) len: usize,
    /// The first recipe has all pairs, and a mask that is made of tensors with these axes.
    pub(super) mask_axes: Option<[Axis; 2]>,
}

/// The modules that normalise queries and keys before RoPE, which must pair all channels.
pub(crate) struct HeadNorms {
    pub query: String,
    pub key: String,
    pub span: NormSpan,
}

/// The channels that one mean square is taken over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NormSpan {
    Head,
    AllHeads,
}

impl Attention {
    pub fn new(inputs: [Dense; 3], scale: f64) -> Self {
        Self {
            inputs,
            scale,
            key_scale: 1.0,
            norms: None,
            normalises_values: false,
            score_cap: None,
            window: None,
        }
    }
}

impl Builder {
    pub fn heads(
        &mut self,
        queries: usize,
        shared: usize,
        dim: usize,
        rope: Option<Rope>,
    ) -> Heads {
        let group = queries / shared;
        let shared = self.axis(shared);
        let queries = [shared].into_iter().chain((group > 1).then(|| self.axis(group))).collect();
        let pairing = rope.as_ref().map(|rope| Pairing {
            channels: dim,
            turned: rope.turned,
            turned_scale: rope.turned_scale,
        });
        // transformers pairs channel c with channel c + dim/2, so the pair's axis is the outer one.
        let rotation = rope.map(|Rope { frequencies, short, .. }| Rotation {
            axes: [self.axis(2), self.axis(2), self.axis(frequencies.len())],
            frequencies: match short {
                Some(short) if self.graph.context <= short.context => short.frequencies,
                _ => frequencies,
            },
            fraction_bits: self.precision.rotation,
        });
        Heads { shared, queries, channel: self.axis(dim), rotation, pairing }
    }

    /// None if the whole context fits in the window.
    pub fn window(&mut self, len: Option<usize>) -> Option<Window> {
        let context = self.graph.context;
        let len = len.filter(|len| *len < context)?;
        let mask_axes = self.precision.is_recipe_1.then(|| [self.axis(context), self.axis(2)]);
        Some(Window { len, mask_axes })
    }

    /// The heads' outputs.
    pub fn attend(&mut self, heads: &Heads, attention: &Attention, x: &Normed) -> Fixed {
        let (precision, [query, key, value]) = (self.precision, &attention.inputs);
        let matrices = heads.rotation.clone().map(|rotation| {
            let (axes, fraction) = (rows(&rotation.axes), rotation.fraction_bits);
            self.push("rotation", Op::Rotation(rotation), &axes, fraction)
        });
        let norms = attention.norms.as_ref();
        let spans_heads = norms.is_some_and(|norms| norms.span == NormSpan::AllHeads);
        let mut exact = |name: &str, dense: Dense, norm: Option<&String>, scale, own: &[Axis]| {
            let [before, after] = heads.channels().map(|channels| [own, &channels].concat());
            let plain = match norm {
                None => self.read(name, &dense.scaled(scale), x, &before),
                Some(norm) => {
                    let raw = self.read(name, &dense, x, &before);
                    let heads = if spans_heads { &[] } else { own };
                    self.normalise_exactly(&format!("{name} norm"), norm, scale, &raw, heads)
                }
            };
            let Some(matrices) = &matrices else { return plain };
            self.einsum(&format!("rotated {name}"), &plain, matrices, &rows(&after))
        };
        // The queries carry RoPE's scale too.
        let query = query.clone().paired(heads.pairing);
        let key = key.clone().paired(heads.pairing.map(|own| Pairing { turned_scale: 1.0, ..own }));
        let (scale, key_scale) = (attention.scale / attention.key_scale, attention.key_scale);
        let query = exact("query", query, norms.map(|norms| &norms.query), scale, &heads.queries);
        let key = exact("key", key, norms.map(|norms| &norms.key), key_scale, &[heads.shared]);
        let query = self.round("query", &query, precision.query);
        let key = self.round("key", &key, precision.key);
        let mut value = self.read("value", value, x, &[heads.shared, heads.channel]);
        if attention.normalises_values {
            value = self.over_root_mean_square("value norm", &value, &[heads.shared]);
        }
        let value_format = if x.is_raw { precision.raw } else { precision.value };
        let value = self.round("value", &value, value_format);

        let keys = self.earlier("earlier keys", &key);
        let pairs = [&heads.queries[..], &[Axis::TOKEN, Axis::EARLIER]].concat();
        let mut scores = self.einsum("attention score", &query, &keys, &pairs);
        if let Some(cap) = attention.score_cap {
            scores = self.soft_cap("attention score", cap, &scores);
        }
        match attention.window {
            Some(window @ Window { mask_axes: Some(_), .. }) => {
                let own =
                    self.einsum("row's own attention score", &query, &key, &rows(&heads.queries));
                scores = self.confine(window, &scores, &own);
            }
            window => self.open_stage.window = window.map(|window| window.len),
        }
        let weights = self.exponentials(&scores);
        let values = self.earlier("earlier values", &value);
        let axes = rows(&[&heads.queries[..], &[heads.channel]].concat());
        let sum = self.einsum("weighted sum of values", &weights, &values, &axes);
        let reciprocal = self.reciprocal_of_total(&weights, &rows(&heads.queries));
        let mean = self.multiply("weighted mean of values", &sum, &reciprocal);
        self.round("attention output", &mean, value_format)
    }

    pub(super) fn earlier(&mut self, name: &str, x: &Fixed) -> Fixed {
        let axes = [&[Axis::EARLIER], &x.axes[1..]].concat();
        self.push(name, Op::Earlier(x.node), &axes, x.fraction)
    }

    /// exp(score − max), up to a common factor that the softmax cancels.
    fn exponentials(&mut self, scores: &Fixed) -> Fixed {
        if self.precision.is_recipe_1 {
            return self.tangents(scores);
        }
        let (format, value_bits) = (self.precision.score_gap, self.precision.exponential);
        let op = Op::Decay {
            x: scores.node,
            dropped_bits: scores.fraction - format.fraction,
            index_bits: format.unsigned().bits,
            decay: Decay { rate: 1 << (Decay::RATE_BITS - format.fraction), value_bits },
        };
        self.push("gap between attention scores", op, &scores.axes, value_bits)
    }

    fn reciprocal_of_total(&mut self, weights: &Fixed, axes: &[Axis]) -> Fixed {
        // Contexts up to the default round alike, so a shorter one changes no output.
        let context_bits = variables_for(self.graph.context.max(DEFAULT_CONTEXT)) as u32;
        let exact =
            self.push("sum of attention weights", Op::Sum(weights.node), axes, weights.fraction);
        // Each weight is under 1, and the largest is a step under it.
        let (total, x_bits, spare_bit) = if self.precision.is_recipe_1 {
            let (total, bits) = self.rounded_total(&exact, context_bits);
            (total, bits, 0)
        } else {
            (exact, context_bits + weights.fraction, 1)
        };
        let fraction = context_bits + self.precision.reciprocal_significant_bits;
        let op = Op::Reciprocal {
            x: total.node,
            numerator: 1 << (total.fraction + fraction),
            x_bits,
            result_bits: fraction + spare_bit,
        };
        self.push("softmax reciprocal", op, axes, fraction)
    }
}
