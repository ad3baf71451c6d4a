//! What a response says of its answer. The server writes these, and the verifier compares them.

use serde_json::{Value, json};
use sworn_text::reply::{Call, Parts, Reader};

use sworn_verifier::Provable;

use super::Extras;
use crate::stream::{self, TextStream};
use crate::{Answer, Commitment, Stop};

/// Mistral's templates take only ids of nine letters and digits.
const ID_CHARACTERS: usize = 9;
const ID_ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The reasoning and the text, or a piece of each.
pub type Texts = [String; 2];

#[derive(Debug, Default)]
pub struct Report {
    pub texts: Texts,
    /// Each with its id.
    pub calls: Vec<(String, Call)>,
    pub finish_reason: &'static str,
    pub prompt_tokens: usize,
    pub completion_tokens: usize,
    pub reasoning_tokens: usize,
    /// The object `sworn`: what the proof states, but for the prompt.
    pub statement: Value,
    /// Null unless they were asked for.
    pub logprobs: Value,
}

impl Report {
    pub fn of(commitment: &Commitment, answer: &Answer, reader: &Reader, extras: &Extras) -> Self {
        let Parts { reasoning, text, calls } = reader.read(answer.reply().unwrap_or_default());
        let id = |(index, call)| (call_id(answer, index), call);
        Self {
            finish_reason: match answer.stop() {
                Stop::Limit => "length",
                _ if calls.is_empty() => "stop",
                _ => "tool_calls",
            },
            prompt_tokens: answer.statement.prompt_len,
            completion_tokens: answer.completion_ids().len(),
            reasoning_tokens: (reader.thinking.close().filter(|_| !reasoning.is_empty()))
                .map_or(0, |close| reasoning_tokens(commitment, answer, close)),
            texts: [reasoning, extras.echoed(answer) + &text],
            logprobs: extras.logprobs(commitment, answer),
            calls: (0..).zip(calls).map(id).collect(),
            statement: statement(answer),
        }
    }

    /// What a stream has still to send. A tokenizer with byte tokens voids a whole run of them if a
    /// later one is not UTF-8, and then there is none: what was sent is not how the reply starts.
    pub fn rest(&self, sent: &Texts) -> Option<Texts> {
        let [reasoning, text] = [0, 1].map(|part| self.texts[part].strip_prefix(&sent[part]));
        Some([reasoning?.into(), text?.into()])
    }

    /// `sworn`, which in a voided stream also has what replaces the pieces.
    pub fn statement_after(&self, sent: &Texts) -> Value {
        self.rest(sent).map_or_else(|| self.statement_with_texts(), |_| self.statement.clone())
    }

    fn statement_with_texts(&self) -> Value {
        let ([reasoning, text], mut statement) = (&self.texts, self.statement.clone());
        statement["text"] = text.as_str().into();
        if !reasoning.is_empty() {
            statement["reasoning_content"] = reasoning.as_str().into();
        }
        statement
    }

    /// Whether these are just the pieces that a stream has sent before a later byte voids them.
    pub(super) fn voids(
        &self,
        sent: &Texts,
        commitment: &Commitment,
        answer: &Answer,
        reader: &Reader,
    ) -> bool {
        self.rest(sent).is_none()
            && *sent == reader.settled(&stream::all_but_last_piece(commitment, answer))
    }

    /// A chat's call, by its place.
    pub fn call(&self, index: usize) -> Value {
        let (id, Call { name, arguments }) = &self.calls[index];
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
    }
}

/// The object `usage` of a completion.
pub fn usage(prompt: u64, completion: u64) -> Value {
    json!({
        "prompt_tokens": prompt, "completion_tokens": completion,
        "total_tokens": prompt.saturating_add(completion),
    })
}

/// The id by which a choice's proof is fetched.
pub fn choice_id(response: &str, choice: usize) -> String {
    if choice == 0 { response.into() } else { format!("{response}-{choice}") }
}

/// The `sworn` of one choice among several, which also has its part of `usage`.
pub fn among_several(
    mut statement: Value,
    report: &Report,
    response: &str,
    choice: usize,
) -> Value {
    statement["id"] = choice_id(response, choice).into();
    statement["prompt_tokens"] = report.prompt_tokens.into();
    statement
}

fn statement(answer: &Answer) -> Value {
    json!({
        "model_id": answer.model_id().to_string(),
        "completion_ids": answer.completion_ids(),
        "max_new_tokens": answer.max_new_tokens(),
        "ignore_eos": answer.ignore_eos(),
        "temperature": answer.decoding().temperature(),
        "seed": answer.decoding().seed(),
        "top_k": answer.decoding().top_k(),
        "top_p": answer.decoding().top_p(),
        "stop_strings": answer.stop_strings(),
        "constrained": answer.is_constrained(),
        "nonce": answer.nonce(),
    })
}

/// An id reaches the next turn's prompt, so a server that chose it could steer that answer.
fn call_id(answer: &Answer, index: u32) -> String {
    let mut hasher = blake3::Hasher::new_derive_key("Sworn 2 call id");
    // A hash of hidden ids would confirm a guess at them.
    for number in [index].iter().chain(&answer.statement.published().tokens) {
        hasher.update(&number.to_le_bytes());
    }
    let letter = |byte: &u8| char::from(ID_ALPHABET[usize::from(*byte) % ID_ALPHABET.len()]);
    hasher.finalize().as_bytes()[..ID_CHARACTERS].iter().map(letter).collect()
}

/// Those up to the one that ends the reasoning.
fn reasoning_tokens(commitment: &Commitment, answer: &Answer, close: &str) -> usize {
    let Some(tokenizer) = commitment.tokenizer() else { return 0 };
    let (mut stream, mut text) =
        (TextStream::new(&**tokenizer, answer.statement.published().prompt(), &[]), String::new());
    let ends = |token: &u32| {
        let searched = text.len().saturating_sub(close.len());
        text.extend(stream.push(*token));
        text.as_bytes()[searched..].windows(close.len()).any(|own| own == close.as_bytes())
    };
    let all = answer.completion_ids();
    all.iter().position(ends).map_or(all.len(), |last| last + 1)
}
