//! Causal attention: its heads, their queries, keys and values, and their scores.

use sworn_math::Axis;
use sworn_program::{Op, Rotation};

use super::{Dense, Normed, Rope};
use crate::builder::{Builder, Fixed, rows};
use crate::tables::{Activation, Function};
use crate::weights::Pairing;

/// The axes of attention.
#[derive(Clone)]
pub(crate) struct Heads {
    /// The heads of keys and values.
    pub(super) shared: Axis,
    /// `shared`, then the queries that share one key if there are several.
    queries: Vec<Axis>,
    channel: Axis,
    rotation: Option<Rotation>,
    pub(super) pairing: Option<Pairing>,
}

impl Heads {
    /// The axes of a query's or a key's channels, before RoPE and after.
    pub(super) fn channels(&self) -> [Vec<Axis>; 2] {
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
    /// The sigmoid of each of its outputs multiplies one channel of the result.
    pub gate: Option<Dense>,
    /// Of the scores. The queries carry it.
    pub scale: f64,
    /// Keys are multiplied by it and queries divided, which changes only how each is rounded.
    pub key_scale: f64,
    pub norms: Option<HeadNorms>,
    /// Whether each head's query and key have an RMSNorm with no gain.
    pub has_bare_norms: bool,
    /// The same for its values.
    pub normalises_values: bool,
    pub score_cap: Option<f64>,
    pub window: Option<Window>,
    /// The tensor with a score for each head that competes in the softmax, and has no value.
    pub sinks: Option<String>,
}

/// A sliding window that is shorter than the context: row i attends to the j with i − j < `len`.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(super) len: usize,
    /// The first recipe has all pairs, and a mask that is made of tensors with these axes.
    pub(super) mask_axes: Option<[Axis; 2]>,
}

/// The modules that normalise queries and keys before RoPE.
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
            gate: None,
            scale,
            key_scale: 1.0,
            norms: None,
            has_bare_norms: false,
            normalises_values: false,
            score_cap: None,
            window: None,
            sinks: None,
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
            is_interleaved: rope.is_interleaved,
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
        let matrices = self.rotation(heads);
        let norms = attention.norms.as_ref();
        let spans_heads = norms.is_some_and(|norms| norms.span == NormSpan::AllHeads);
        let mut exact = |name: &str, dense: Dense, norm: Option<&String>, scale, own: &[Axis]| {
            let [before, after] = heads.channels().map(|channels| [own, &channels].concat());
            let plain = match norm {
                None if attention.has_bare_norms => {
                    let raw = self.read(name, &dense, x, &before);
                    self.normalise_barely(&format!("{name} norm"), scale, &raw, own)
                }
                None => self.read(name, &dense.scaled(scale), x, &before),
                Some(norm) => {
                    let raw = self.read(name, &dense, x, &before);
                    let apart = if spans_heads { &[] } else { own };
                    let mut gain = self.gain(format!("{norm}.weight"), scale, &raw, apart);
                    if let Some(pairing) = heads.pairing {
                        gain.places.iter_mut().for_each(|place| *place = pairing.place(*place));
                    }
                    self.normalise_by(&format!("{name} norm"), gain, &raw, apart)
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
        let mut mean = self.weigh_values(&scores, &value, attention.sinks.as_deref());
        if let Some(gate) = &attention.gate {
            let gate = self.read("attention gate", gate, x, &mean.axes[1..]);
            let index = self.round("attention gate", &gate, precision.gate);
            let share =
                self.look_up("attention gate share", Function::Share(Activation::Silu), &index);
            mean = self.multiply("gated mean of values", &mean, &share);
        }
        self.round("attention output", &mean, value_format)
    }

    /// RoPE's matrices for each row.
    pub(super) fn rotation(&mut self, heads: &Heads) -> Option<Fixed> {
        let rotation = heads.rotation.clone()?;
        let (axes, fraction) = (rows(&rotation.axes), rotation.fraction_bits);
        Some(self.push("rotation", Op::Rotation(rotation), &axes, fraction))
    }

    pub(super) fn earlier(&mut self, name: &str, x: &Fixed) -> Fixed {
        let axes = [&[Axis::EARLIER], &x.axes[1..]].concat();
        self.push(name, Op::Earlier(x.node), &axes, x.fraction)
    }
}
