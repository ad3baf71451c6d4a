//! What a response says of its answer. The server writes these, and the verifier compares them.

use serde_json::{Value, json};

use crate::{Answer, Stop};

/// A choice's `finish_reason`.
pub fn finish_reason(answer: &Answer) -> &'static str {
    match answer.stop() {
        Stop::EndToken | Stop::StopString => "stop",
        Stop::Limit => "length",
    }
}

/// The object `usage`.
pub fn usage(answer: &Answer) -> Value {
    let (prompt, completion) = (answer.prompt_ids().len(), answer.completion_ids().len());
    json!({
        "prompt_tokens": prompt, "completion_tokens": completion,
        "total_tokens": prompt + completion,
    })
}

/// The object `sworn`: what the proof states, but for the prompt.
pub fn statement(answer: &Answer) -> Value {
    json!({
        "model_id": answer.model_id().to_string(),
        "completion_ids": answer.completion_ids(),
        "max_new_tokens": answer.max_new_tokens(),
        "temperature": answer.decoding().temperature(),
        "seed": answer.decoding().seed(),
        "top_k": answer.decoding().top_k(),
        "top_p": answer.decoding().top_p(),
        "stop_strings": answer.stop_strings(),
        "nonce": answer.nonce(),
    })
}
