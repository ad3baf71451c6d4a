//! The pick of a token from a row of logits, by the rule of `docs/decoding.md`.

use crate::{Forward, Tensor};

pub struct Choice<'a, B: Forward> {
    /// Id i is bit i mod 32 of word ⌊i / 32⌋. One at least is allowed.
    pub allowed: Option<&'a [u32]>,
    /// With none, the best id is taken.
    pub draw: Option<Draw<B>>,
}

pub struct Draw<B: Forward> {
    /// A gap's mass, from its bits above `dropped_bits`. Past the end it is zero.
    pub masses: Tensor<B>,
    pub dropped_bits: u32,
    pub top_k: Option<usize>,
    pub top_p_millionths: Option<u32>,
    pub uniform: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chosen {
    /// It is unspecified if a logit has more than 62 bits.
    pub id: u32,
    /// The largest and the least of all logits, which say whether they are in range.
    pub extremes: [i128; 2],
}
