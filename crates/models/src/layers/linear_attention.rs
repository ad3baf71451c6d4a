//! Gated DeltaNet: a short convolution, the [delta rule](DeltaRule), and a gated norm of each head.

use sworn_math::Axis;
use sworn_program::{DeltaRule, Op};

use super::norm::Root;
use super::{Dense, Normed};
use crate::builder::{Builder, Fixed, rows};
use crate::precision::Format;
use crate::tables::{Activation, Function, RATE_BITS};
use crate::tensors::Role;
use crate::weights::{Affine, Formula, Part, Vector};

/// What transformers adds to a key's or a query's sum of squares.
const LENGTH_EPSILON: f64 = 1e-6;
#[derive(Clone, Copy)]
pub(crate) struct LinearAttention {
    pub key_heads: usize,
    pub value_heads: usize,
    pub key_dim: usize,
    pub value_dim: usize,
    pub taps: usize,
    /// Of the convolution.
    pub activation: Activation,
    /// Whether two modules make all inputs, one head of keys after another.
    pub is_fused: bool,
}

impl LinearAttention {
    /// The modules of queries, keys, values and the norm's gates, and those of damping and fading.
    fn inputs(&self, module: &str) -> ([Dense; 4], [Dense; 2]) {
        let dense = |name| Dense::linear(format!("{module}.in_proj_{name}"), false);
        let (key, group) = (self.key_dim, self.value_heads / self.key_heads);
        let value = group * self.value_dim;
        if self.is_fused {
            return (
                dense("qkvz").cut_heads([key, key, value, value]),
                dense("ba").cut_heads([group; 2]),
            );
        }
        let [query, key, value] =
            dense("qkv").cut([key, key, value].map(|len| len * self.key_heads));
        ([query, key, value, dense("z")], ["b", "a"].map(dense))
    }
}

impl Builder {
    /// Its result is their sum.
    pub fn attend_linearly(
        &mut self,
        own: &LinearAttention,
        module: &str,
        x: &Normed,
    ) -> Vec<Fixed> {
        let (precision, linear) = (self.precision, self.precision.linear);
        let [head, group, channel, width, taps] = [
            ("linear head", own.key_heads),
            ("linear group", own.value_heads / own.key_heads),
            ("linear key", own.key_dim),
            ("linear value", own.value_dim),
            ("tap", own.taps),
        ]
        .map(|(name, len)| self.named_axis(name, len));
        let (of_key, heads, of_value) = ([head, channel], [head, group], [head, group, width]);
        let ([query, key, value, gate], [damping, fading]) = own.inputs(module);

        let (key_len, value_len) = (self.span(&of_key), self.span(&of_value));
        let filters = Vector::of_shape(
            format!("{module}.conv1d.weight"),
            [2 * key_len + value_len, 1, own.taps],
        );
        let mut convolved = |name: &str, dense: &Dense, axes: &[Axis], first: usize| {
            let input = self.read(name, dense, x, axes);
            let mixed = self.convolve(name, &input, taps, (&filters, first));
            self.share_of_gate(name, own.activation, &mixed)
        };
        let query = convolved("linear query", &query, &of_key, 0);
        let key = convolved("linear key", &key, &of_key, key_len);
        let value = convolved("linear value", &value, &of_value, 2 * key_len);
        let [query, key] = [("linear query", query), ("linear key", key)]
            .map(|(name, exact)| self.unit_vectors(name, &exact, head));
        let fraction = linear.state.fraction + 2 * linear.key + linear.weight;
        let value =
            self.combine("aligned linear value", &[(1 << (fraction - value.fraction), &value)], 0);

        // β = σ(b) = exp(−softplus(−b))
        let damping = self.read("damping", &damping.scaled(-1.0), x, &heads);
        let damping = self.softplus("damping", &damping);
        let damping = self.limited_rate("damping", &damping);
        let fading = self.read("fading", &fading, x, &heads);
        let fading = self.fading(module, &fading);

        let rule = DeltaRule {
            queries: query.node,
            keys: key.node,
            values: value.node,
            fading: fading.node,
            damping: damping.node,
            table: self.table(Function::Retention),
            chunk: linear.chunk,
            key_bits: linear.key,
            weight_bits: linear.weight,
            clock_bits: linear.time - linear.tick,
            range: linear.state.signed(),
        };
        let axes = rows(&of_value);
        let result = self.push("delta rule", Op::DeltaRule(rule), &axes, linear.state.fraction);

        // The queries lack their 1/√d, which a norm cancels but for its epsilon.
        let root = Root {
            count: own.value_dim,
            epsilon: self.norm.epsilon() * own.key_dim as f64,
            whole: linear.state.whole,
            fraction: linear.inverse_root,
        };
        let root = self.inverse_root("linear norm", &result, &rows(&heads), root);
        let normed = self.multiply("linear norm product", &result, &root);
        let gate = self.read("linear gate", &gate, x, &of_value);
        let gate = self.activation("linear", Activation::Silu, &gate, x);
        let gated = self.multiply("gated linear norm", &normed, &gate);
        let value = self.round("linear attention output", &gated, precision.value);
        let affine =
            Affine { period: Some(own.value_dim), ..Affine::of(&format!("{module}.norm"), false) };
        let output = Dense::linear(format!("{module}.out_proj"), false);
        self.gained_output_terms("attention", &output, &value, Some(affine))
    }

    /// Each channel has a filter of its own. x's are those from `first` on.
    fn convolve(
        &mut self,
        name: &str,
        x: &Fixed,
        taps: Axis,
        (filters, first): (&Vector, usize),
    ) -> Fixed {
        let x = self.round(&format!("{name} before its filter"), x, self.precision.value);
        let (axes, count) = ([&[taps], &x.axes[1..]].concat(), self.span(&[taps]));
        let op = Op::Recent { x: x.node, taps };
        let recent = self.push(&format!("recent {name}"), op, &rows(&axes), x.fraction);
        let channels = first..first + self.span(&x.axes);
        let places = (0..count).flat_map(|tap| channels.clone().map(move |at| at * count + tap));
        let role = Role::Matrix { inputs: 4 * count };
        let part = Part::Vector(Vector { places: places.collect(), role, ..filters.clone() });
        let formula = Formula { part, fraction: self.precision.weight };
        let filter = self.weight(&format!("{name} filter"), &axes, formula);
        self.einsum(&format!("filtered {name}"), &recent, &filter, &x.axes)
    }

    fn unit_vectors(&mut self, name: &str, x: &Fixed, head: Axis) -> Fixed {
        let (whole, fraction) = (self.precision.gate.whole, self.precision.inverse_root);
        let root = Root { count: 1, epsilon: LENGTH_EPSILON, whole, fraction };
        let root = self.inverse_root(name, x, &rows(&[head]), root);
        let exact = self.multiply(&format!("exact {name}"), x, &root);
        self.round(name, &exact, Format { whole: 1, fraction: self.precision.linear.key })
    }

    /// exp(`A_log`) · softplus(x + `dt_bias`)
    fn fading(&mut self, module: &str, x: &Fixed) -> Fixed {
        let (heads, fraction) = (&x.axes[1..], self.precision.bias);
        let stored = |name| Vector::new(format!("{module}.{name}"), self.span(heads));
        let bias = Vector { role: Role::FadingBias, ..stored("dt_bias") };
        let factor = Vector { role: Role::Bias, is_logarithm: true, ..stored("A_log") };
        let [bias, factor] =
            [("fading bias", bias), ("fading factor", factor)].map(|(name, own)| {
                self.weight(name, heads, Formula { part: Part::Vector(own), fraction })
            });
        let biased = self.add("fading with bias", &[x, &bias]);
        let step = self.softplus("fading", &biased);
        let exact = self.multiply("exact fading", &step, &factor);
        self.limited_rate("fading", &exact)
    }

    /// ln(1 + eˣ) is the most that p·x + entropy(p) can be, and p = σ(x) gives that. So a p from a
    /// coarse table errs only by the square of its step.
    fn softplus(&mut self, name: &str, x: &Fixed) -> Fixed {
        let index = self.round(&format!("{name} logit"), x, self.precision.router);
        let slope = self.look_up(&format!("{name} slope"), Function::Sigmoid, &index);
        let entropy = self.look_up(&format!("{name} entropy"), Function::Entropy, &index);
        let rise = self.multiply(&format!("{name} rise"), x, &slope);
        self.add(&format!("{name} softplus"), &[&rise, &entropy])
    }

    /// min(x, 2^[`RATE_BITS`] − 1), in the steps of a time.
    fn limited_rate(&mut self, name: &str, exact: &Fixed) -> Fixed {
        let format =
            Format { whole: self.precision.linear.rate, fraction: self.precision.linear.time };
        let (x, one) = (self.round(name, exact, format), 1 << format.fraction);
        let raised = self.combine(&format!("raised {name}"), &[(1, &x)], one);
        let units = Fixed { fraction: format.fraction + RATE_BITS, ..raised };
        let whole = Format { whole: format.whole - RATE_BITS, fraction: 0 };
        let units = self.floor(&format!("{name} over its limit"), &units, whole);
        let is_over =
            self.look_up(&format!("{name} is over its limit"), Function::IsOverLimit, &units);
        let excess = self.combine(&format!("excess {name}"), &[(1, &x)], one - (one << RATE_BITS));
        let cut = self.multiply(&format!("cut {name}"), &excess, &is_over);
        self.combine(&format!("limited {name}"), &[(1, &x), (-1, &cut)], 0)
    }
}
