//! The headers of format 1's proofs, which are read and never written.
//!
//! Its protocol is today's with one passage, no exports, no decays and no projection.

use serde::{Deserialize, Serialize};

use crate::{Decoding, ModelId, Sampling};

#[derive(Serialize, Deserialize)]
pub struct Statement {
    model_id: ModelId,
    tokens: Vec<u32>,
    prompt_len: usize,
    max_new_tokens: usize,
    ignore_eos: bool,
    /// The temperature, the seed and the top-k. Greedy decoding has none.
    sampling: Option<(u32, u64, Option<u32>)>,
    nonce: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    segments: Vec<usize>,
    row_bits: usize,
    digit_bits: usize,
    tile_bits: usize,
    tree_bits: usize,
}

impl From<Statement> for crate::Statement {
    fn from(old: Statement) -> Self {
        let sample = |(temperature_millionths, seed, top_k)| {
            Decoding::Sample(Sampling {
                temperature_millionths,
                seed,
                top_k,
                top_p_millionths: None,
            })
        };
        Self {
            tokens: old.tokens,
            prompt_len: old.prompt_len,
            ignore_eos: old.ignore_eos,
            decoding: old.sampling.map_or(Decoding::Greedy, sample),
            nonce: old.nonce,
            ..Self::request(old.model_id, vec![], old.max_new_tokens)
        }
    }
}

impl From<Layout> for crate::Layout {
    fn from(Layout { segments, row_bits, digit_bits, tile_bits, tree_bits }: Layout) -> Self {
        Self::plain(segments, [row_bits, digit_bits, tile_bits, tree_bits])
    }
}
