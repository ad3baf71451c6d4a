//! Latent attention (DeepSeek-V2): queries, keys and values are made from short normalised vectors.
//!
//! A score is the sum of two products. One is of each head's own channels, which do not turn. The
//! other is of channels that RoPE turns, and all heads have one key for it. Keys and values are
//! remembered head by head, since rounding queries in the latent space would take more lookups.

use sworn_math::Axis;

use super::{Dense, Heads, Normed};
use crate::builder::{Builder, Fixed, rows};
use crate::outline::Norm;

/// The latent vectors' norms take no epsilon from the configuration.
const NORM: Norm = Norm::RootMeanSquare { epsilon: 1e-6 };

#[derive(Clone, Copy)]
pub(crate) struct Latent {
    /// Without it, queries come straight from the stream.
    pub query_rank: Option<usize>,
    pub key_rank: usize,
    /// A head's channels that do not turn.
    pub still_dim: usize,
    pub value_dim: usize,
    /// Of the modules that make the latent vectors.
    pub has_bias: bool,
}

impl Builder {
    /// The heads' outputs. `heads` has the channels that turn. `scales` are those of the products of
    /// the still channels and of the turning ones.
    pub fn attend_latent(
        &mut self,
        heads: &Heads,
        latent: Latent,
        module: &str,
        [still_scale, turning_scale]: [f64; 2],
        x: &Normed,
    ) -> Fixed {
        let dense = |name: &str, has_bias| Dense::linear(format!("{module}.{name}"), has_bias);
        let (precision, head, [before, after]) = (self.precision, heads.shared, heads.channels());
        let (still, turning_dim) = (self.named_axis("still", latent.still_dim), self.span(&before));
        let matrices = self.rotation(heads).expect("latent attention has RoPE");
        let turned = |model: &mut Self, name: &str, dense: Dense, x: &Normed, own: &[Axis]| {
            let plain = model.read(name, &dense.paired(heads.pairing), x, &[own, &before].concat());
            model.einsum(
                &format!("rotated {name}"),
                &plain,
                &matrices,
                &rows(&[own, &after].concat()),
            )
        };

        let of_queries = latent.query_rank.map(|rank| {
            let (down, norm) =
                (dense("q_a_proj", latent.has_bias), format!("{module}.q_a_layernorm"));
            self.latent("latent query", &down, &norm, rank, x)
        });
        let up = dense(if of_queries.is_some() { "q_b_proj" } else { "q_proj" }, false);
        let [still_rows, turning_rows] = up.cut_heads([latent.still_dim, turning_dim]);
        let of_queries = of_queries.as_ref().unwrap_or(x);
        let query = self.read("query", &still_rows.scaled(still_scale), of_queries, &[head, still]);
        let query = self.round("query", &query, precision.query);
        let turning_query =
            turned(self, "turning query", turning_rows.scaled(turning_scale), of_queries, &[head]);
        let turning_query = self.round("turning query", &turning_query, precision.query);

        let [down, turning_rows] =
            dense("kv_a_proj_with_mqa", latent.has_bias).cut([latent.key_rank, turning_dim]);
        let turning_key = turned(self, "turning key", turning_rows, x, &[]);
        let turning_key = self.round("turning key", &turning_key, precision.key);
        let norm = format!("{module}.kv_a_layernorm");
        let of_keys = self.latent("latent key", &down, &norm, latent.key_rank, x);
        let [key_rows, value_rows] =
            dense("kv_b_proj", false).cut_heads([latent.still_dim, latent.value_dim]);
        let key = self.read("key", &key_rows, &of_keys, &[head, still]);
        let key = self.round("key", &key, precision.key);
        let channel = self.named_axis("value", latent.value_dim);
        let value = self.read("value", &value_rows, &of_keys, &[head, channel]);
        let value = self.round("value", &value, precision.value);

        let [still, turning] = [(query, key), (turning_query, turning_key)].map(|(query, key)| {
            let keys = self.earlier("earlier keys", &key);
            self.einsum(
                "part of an attention score",
                &query,
                &keys,
                &[head, Axis::TOKEN, Axis::EARLIER],
            )
        });
        let scores = self.add("attention score", &[&still, &turning]);
        let mean = self.weigh_values(&scores, &value, None);
        self.round("attention output", &mean, precision.value)
    }

    fn latent(&mut self, name: &str, down: &Dense, norm: &str, rank: usize, x: &Normed) -> Normed {
        let axis = self.named_axis("latent", rank);
        let raw = self.read(name, down, x, &[axis]);
        let of_stream = std::mem::replace(&mut self.norm, NORM);
        let normed = self.normalise(&format!("{name} norm"), norm, &raw);
        self.norm = of_stream;
        normed
    }
}
