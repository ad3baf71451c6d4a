//! Decodes a completion token by token.

use crate::text::Tokenizer;
use crate::{Answer, Commitment};

/// A token's text depends on those before it, so each piece is decoded behind the previous one.
/// Pieces that do not decode are left out: the whole answer is decoded again, and reports that.
pub(crate) struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    /// The previous piece's tokens, then those that are still held back.
    window: Vec<u32>,
    previous: usize,
}

impl<'a> TextStream<'a> {
    pub fn new(tokenizer: &'a Tokenizer, prompt: &[u32]) -> Self {
        Self { tokenizer, window: prompt.to_vec(), previous: prompt.len() }
    }

    /// The text that is now settled, which is none in the middle of a character.
    pub fn push(&mut self, token: u32) -> Option<String> {
        self.window.push(token);
        let text = self.held_back().filter(|text| !text.ends_with(char::REPLACEMENT_CHARACTER))?;
        self.window.drain(..self.previous);
        self.previous = self.window.len();
        Some(text)
    }

    pub fn finish(self) -> Option<String> {
        self.held_back()
    }

    fn held_back(&self) -> Option<String> {
        let (_, text) = self.tokenizer.decode_split(&self.window, self.previous).ok()?;
        (!text.is_empty()).then_some(text)
    }
}

/// What a server streams of an answer before it has seen the whole. It holds the last piece back,
/// since that may be the end token.
pub(crate) fn all_but_last_piece(commitment: &Commitment, answer: &Answer) -> String {
    let Some(tokenizer) = commitment.tokenizer() else { return String::new() };
    let mut stream = TextStream::new(tokenizer, answer.prompt_ids());
    let tokens = answer.completion_ids().iter();
    let mut pieces: Vec<_> = tokens.filter_map(|token| stream.push(*token)).collect();
    pieces.extend(stream.finish());
    pieces.pop();
    pieces.concat()
}
