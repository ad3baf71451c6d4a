//! Tokens of a text that a statement commits to, and does not show.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sworn_math::Encoding;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub len: usize,
    /// The committed rows of a vector as long as the context, which has the ids at their positions.
    pub rows: Vec<Encoding>,
    /// For a prefix, the committed rows of the secret that texts after it are sampled with. The
    /// model's may be public, and draws would then show the logits that the hidden ids lead to.
    pub secret_rows: Vec<Encoding>,
    /// Of the blinders of `rows`. No file has it.
    #[serde(skip)]
    pub seed: Option<[u8; 32]>,
}

impl Span {
    pub fn positions(&self) -> Range<usize> {
        self.start..self.start.saturating_add(self.len)
    }

    /// Puts zeros in place of its ids, in a text that may end within it.
    pub fn blank(&self, text: &mut [u32]) {
        text.iter_mut().skip(self.start).take(self.len).for_each(|id| *id = 0);
    }

    /// What anyone may see of it.
    pub fn published(&self) -> Self {
        Self { seed: None, ..self.clone() }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Span").field(&self.positions()).finish_non_exhaustive()
    }
}
