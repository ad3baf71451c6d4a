//! Text to token ids and back, with the tokenizer that a commitment holds.
//!
//! A `tokenizer.json` is a program: its steps can blow a text up or backtrack for ever. So the
//! `tokenizers` library never reads one. It is handed only the parts that pass the checks here.
//! No error quotes free text from the file.

mod definition;
mod pattern;
mod post_processor;
mod spelling;
mod splitter;
mod steps;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod unicode;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use definition::Pipeline;
pub use definition::{AddedToken, Bpe, Definition, Merge};
use post_processor::PostProcessor;
pub use splitter::{QWEN2_PATTERN, TEKKEN_PATTERN};

use crate::{Error, PROMPT_BYTES, Result};

const DECODED_BYTES: usize = 16 << 20;
const UNSETTLED: &str =
    "it would change the case of a character that is new or changed since Unicode 16";

pub struct Tokenizer {
    inner: Pipeline,
    post_processor: PostProcessor,
    changes_case: bool,
    /// Only a stop string or a constraint needs them.
    spellings: OnceLock<spelling::Spellings>,
}

impl Tokenizer {
    pub fn new(definition: Definition) -> Result<Self> {
        let post_processor = PostProcessor::new(&definition.post_processor)?;
        let normalizers = definition.normalizer.check(&steps::NORMALIZER)?;
        let changes_case = normalizers.iter().any(|step| step["type"] == "Lowercase");
        if changes_case {
            let mut normalized = definition.added_tokens.iter().filter(|token| token.normalized);
            require(normalized.all(|token| unicode::is_settled(&token.content)), UNSETTLED)?;
        }
        Ok(Self {
            inner: definition.build()?,
            post_processor,
            changes_case,
            spellings: OnceLock::new(),
        })
    }

    /// With the special tokens that the tokenizer adds, such as Llama's first one.
    pub fn encode_prompt(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.post_processor.around(&self.encode(text, "prompt", PROMPT_BYTES)?))
    }

    /// Those special tokens, around these ids.
    pub fn around(&self, ids: &[u32]) -> Vec<u32> {
        self.post_processor.around(ids)
    }

    /// With no token added. `part` names a text that is past the limit.
    pub fn encode(&self, text: &str, part: &'static str, limit: usize) -> Result<Vec<u32>> {
        if text.len() > limit {
            return Err(Error::TooManyBytes { part, bytes: text.len(), limit });
        }
        require(!self.changes_case || unicode::is_settled(text), UNSETTLED)?;
        let encoding =
            guarded("it cannot encode this text", || self.inner.encode_fast(text, false))?;
        Ok(encoding.get_ids().to_vec())
    }

    /// The text of the first `prompt_len` tokens, and what the others add to it. Decoded alone,
    /// they could lose a leading space.
    pub fn decode_split(&self, tokens: &[u32], prompt_len: usize) -> Result<(String, String)> {
        let stored = tokens.iter().filter_map(|id| self.inner.id_to_token(*id));
        at_most("bytes in one text", stored.map(|token| token.len()).sum(), DECODED_BYTES)?;
        let prompt = self.decode(&tokens[..prompt_len])?;
        let completion = match self.decode(tokens)?.strip_prefix(&prompt) {
            Some(added) => added.into(),
            // The prompt ends within a character.
            None => self.decode(&tokens[prompt_len..])?,
        };
        Ok((prompt, completion))
    }

    /// Whether these are the ids of their own text, as a chat's or as a plain prompt's.
    pub fn is_usual(&self, ids: &[u32]) -> bool {
        let survives = |ids| {
            let again =
                self.decode(ids).and_then(|text| self.encode(&text, "prompt", PROMPT_BYTES));
            again.is_ok_and(|again| again == ids)
        };
        // A reader must see what the post-processor adds, and see it as a token of its own.
        let added = self.inner.get_added_vocabulary().get_added_tokens_decoder();
        let is_shown = |id: &u32| {
            added.contains_key(id) && self.decode(&[*id]).is_ok_and(|text| !text.trim().is_empty())
        };
        // The text after a first special token can start with a space that the tokenizer added.
        let is_plain = || {
            self.post_processor.around(&[]).iter().all(is_shown)
                && self.post_processor.within(ids).is_some_and(survives)
        };
        survives(ids) || is_plain()
    }

    /// Special tokens are left out.
    pub fn decode_plain(&self, ids: &[u32]) -> Result<String> {
        guarded("it cannot decode these tokens", || self.inner.decode(ids, true))
    }

    /// Special tokens are shown.
    fn decode(&self, ids: &[u32]) -> Result<String> {
        guarded("it cannot decode these tokens", || self.inner.decode(ids, false))
    }
}

/// The checks rule out each panic that is known in the library. This catches any other.
fn guarded<T>(problem: &str, call: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(call));
    outcome.ok().and_then(std::result::Result::ok).ok_or_else(|| refused(problem))
}

fn refused(problem: impl Into<String>) -> Error {
    Error::Tokenizer(problem.into())
}

fn require(holds: bool, problem: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| refused(problem))
}

fn at_most(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(refused(format!("it has {count} {what}, past the limit of {limit}")));
    }
    Ok(())
}

/// A type's name from the file, if it is safe to show.
fn shown(name: &str) -> &str {
    let is_plain = name.len() <= 32 && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_plain { name } else { "?" }
}
