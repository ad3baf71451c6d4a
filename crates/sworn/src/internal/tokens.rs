//! A commitment's tokenizer and chat template, for a harness that makes its own lists of ids.

use sworn_text::PROMPT_BYTES;

use crate::wording::Wording;
use crate::{Commitment, Guidance, Message, Result};

/// Longer than a prompt, since a harness cuts a document into windows.
const TEXT_BYTES: usize = 16 * PROMPT_BYTES;

/// With no token added.
pub fn encode(commitment: &Commitment, text: &str) -> Result<Vec<u32>> {
    Ok(commitment.require_tokenizer()?.encode(text, "text", TEXT_BYTES)?)
}

/// With the special tokens that the tokenizer puts around a text.
pub fn encode_whole(commitment: &Commitment, text: &str) -> Result<Vec<u32>> {
    Ok(commitment.require_tokenizer()?.around(&encode(commitment, text)?))
}

pub fn decode(commitment: &Commitment, ids: &[u32], shows_special: bool) -> Result<String> {
    let tokenizer = commitment.require_tokenizer()?;
    Ok(if shows_special {
        tokenizer.decode_split(ids, 0)?.1
    } else {
        tokenizer.decode_plain(ids)?
    })
}

pub fn render(commitment: &Commitment, messages: &[Message]) -> Result<String> {
    Wording { commitment, guidance: &Guidance::default(), has_prefix: false }.render(messages)
}
