//! Attention, for one head or a stack of them.

use sworn_math::Interval;
use sworn_program::Op;

use crate::error::Result;
use crate::nodes::{Nodes, Place, Value};
use crate::softmax::sums;
use crate::{Builder, Softmax, Tensor};

impl Builder {
    /// softmax(Q·Kᵀ / √d)·V, for Q of `[…, m, d]`, K of `[…, n, d]` and V of `[…, n, e]`.
    ///
    /// The leading lengths are heads, all in one proof. The result is `[…, m, e]`, at V's scale.
    /// It is rounded once, after the exponentials have weighed V.
    pub fn attention(&mut self, [q, k, v]: [Tensor; 3], softmax: &Softmax) -> Result<Tensor> {
        self.apply("attention", [q, k, v], |nodes, all| attention(nodes, all, softmax, false))
    }

    /// As [`attention`](Self::attention), where query i sees the keys j ≤ i + n − m, and n ≥ m.
    pub fn causal_attention(
        &mut self,
        [q, k, v]: [Tensor; 3],
        softmax: &Softmax,
    ) -> Result<Tensor> {
        self.apply("causal attention", [q, k, v], |nodes, all| attention(nodes, all, softmax, true))
    }
}

fn attention(
    nodes: &mut Nodes,
    [q, k, v]: [Value; 3],
    softmax: &Softmax,
    is_causal: bool,
) -> Result<Value> {
    let lens = [&q, &k, &v].map(|x| nodes.lens(x));
    let (fits, m, n, d) = match lens.each_ref().map(Vec::as_slice) {
        [[a @ .., m, d], [b @ .., n, of_k], [c @ .., of_v, _]] => {
            (a == b && a == c && d == of_k && n == of_v, *m, *n, *d)
        }
        _ => (false, 0, 0, 0),
    };
    nodes.require_shapes(fits, &[&q, &k, &v], "it takes […, m, d], […, n, d] and […, n, e]")?;
    nodes.require_shapes(
        !is_causal || m <= n,
        &[&q, &k, &v],
        "it needs as many keys as queries",
    )?;

    let (keys, inner) = (nodes.axis(Place::Keys, n)?, nodes.axis(Place::Inner, d)?);
    let (rows, columns) = (q.axes[..q.axes.len() - 1].to_vec(), v.last_axis());
    let (heads, queries) = (&rows[..rows.len() - 1], rows[rows.len() - 1]);
    let (q, k) = (nodes.ending_in(&q, &[inner])?, nodes.ending_in(&k, &[keys, inner])?);
    let v = nodes.ending_in(&v, &[keys, columns])?;
    let mut scores = nodes.einsum(&q, &k, [&rows[..], &[keys]].concat())?;

    let mut mask = None;
    if is_causal {
        // Every query sees key 0, so a hidden score that equals that one cannot be a new maximum.
        let is_first = nodes.constant(keys, |key| (key == 0).into())?;
        let first_key = nodes.einsum(&k, &is_first, [heads, &[inner]].concat())?;
        let first =
            nodes.einsum(&q, &first_key.within(k.interval.low, k.interval.high), rows.clone())?;
        let axes = [queries, keys];
        let seen = nodes.push(Op::Triangle(axes), axes.into(), Interval::new(0, 1))?;
        let relative = nodes.linear(&[(1, &scores), (-1, &first)], 0)?;
        // A row is shifted as a whole, so its spread, which is all that counts, is no larger.
        scores = nodes.times(&relative, &seen)?.within(scores.interval.low, scores.interval.high);
        mask = Some(seen);
    }
    let (mut weights, at_max) = softmax.exponentials(nodes, &scores, d)?;
    if let Some(seen) = mask {
        weights = nodes.times(&weights, &seen)?;
    }
    let sums = sums(nodes, &weights, at_max)?;
    let weighed = nodes.einsum(&weights, &v, [&rows[..], &[columns]].concat())?;
    let weighed = nodes.committed(&weighed)?;
    nodes.rounded_quotient(&weighed, &sums, v.interval)
}
