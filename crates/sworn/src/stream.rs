//! Decodes a completion token by token.

use std::ops::Deref;
use std::sync::Arc;

use crate::{Answer, Commitment, Stop, stop_strings};
use sworn_text::Tokenizer;
use sworn_verifier::Provable;

/// A token's text depends on those before it, so each piece is decoded behind the previous one.
/// Pieces that do not decode are left out: the whole answer is decoded again, and reports that.
pub(crate) struct TextStream<T = Arc<Tokenizer>> {
    tokenizer: T,
    stop_strings: Vec<String>,
    /// The last tokens, from the first in which a stop string may start.
    doubtful: Vec<u32>,
    /// The previous piece's tokens, then those that end within a character.
    window: Vec<u32>,
    previous: usize,
    sent: String,
}

impl<T: Deref<Target = Tokenizer>> TextStream<T> {
    pub fn new(tokenizer: T, prompt: &[u32], stop_strings: &[String]) -> Self {
        let (window, previous, stop_strings) =
            (prompt.to_vec(), prompt.len(), stop_strings.to_vec());
        Self { tokenizer, stop_strings, doubtful: vec![], window, previous, sent: String::new() }
    }

    /// The pieces that are now settled.
    pub fn push(&mut self, token: u32) -> Vec<String> {
        self.doubtful.push(token);
        let is_doubtful = |at: &usize| {
            stop_strings::may_start(&self.tokenizer, &self.stop_strings, &self.doubtful[*at..])
        };
        self.release((0..self.doubtful.len()).find(is_doubtful).unwrap_or(self.doubtful.len()))
    }

    /// The last pieces: those of the completion, or of the reply if a stop string ended it.
    pub fn finish(mut self, answer: Option<&Answer>) -> Vec<String> {
        if let Some(stopped) = answer.filter(|answer| answer.stop() == Stop::StopString) {
            return Vec::from_iter(self.finish_as(stopped.reply().unwrap_or_default()));
        }
        let mut pieces = self.release(self.doubtful.len());
        pieces.extend(self.unsent());
        pieces
    }

    /// What this text has beyond the pieces so far.
    pub fn finish_as(self, text: &str) -> Option<String> {
        text.strip_prefix(&self.sent).filter(|rest| !rest.is_empty()).map(Into::into)
    }

    fn release(&mut self, count: usize) -> Vec<String> {
        let tokens: Vec<_> = self.doubtful.drain(..count).collect();
        tokens.into_iter().filter_map(|token| self.decode(token)).collect()
    }

    /// None in the middle of a character.
    fn decode(&mut self, token: u32) -> Option<String> {
        self.window.push(token);
        let text = self.unsent().filter(|text| !text.ends_with(char::REPLACEMENT_CHARACTER))?;
        self.window.drain(..self.previous);
        self.previous = self.window.len();
        self.sent += &text;
        Some(text)
    }

    fn unsent(&self) -> Option<String> {
        let (_, text) = self.tokenizer.decode_split(&self.window, self.previous).ok()?;
        (!text.is_empty()).then_some(text)
    }
}

/// What a server streams of an answer before it has seen the whole. It holds the last piece back,
/// since that may be the end token.
pub(crate) fn all_but_last_piece(commitment: &Commitment, answer: &Answer) -> String {
    let Some(tokenizer) = commitment.tokenizer() else { return String::new() };
    let mut stream =
        TextStream::new(&**tokenizer, answer.statement.published().prompt(), answer.stop_strings());
    let tokens = answer.completion_ids().iter();
    let mut pieces: Vec<_> = tokens.flat_map(|token| stream.push(*token)).collect();
    pieces.extend(stream.finish(Some(answer)));
    pieces.pop();
    pieces.concat()
}
