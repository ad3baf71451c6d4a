//! An answer as JSON, which the command prints and the npm package reads.

use serde_json::{Value, json};

use crate::{Answer, Decoding, Expected, Message, Past};

pub fn answer_json(answer: &Answer) -> Value {
    let (scores, is_generated) = (answer.scores(), answer.max_new_tokens() > 0);
    let of_tokens: Vec<_> = scores.iter().map(|score| score.log_probability).collect();
    let json = json!({
        "model_id": answer.model_id().to_string(),
        "prompt": answer.prompt(),
        "prompt_ids": if_any(answer.prompt_ids()),
        "prompt_tokens": answer.prompt_len(),
        "prompt_hidden": answer.is_prompt_hidden(),
        "prefix_tokens": answer.prefix_len(),
        "continuation": answer.continuation(),
        "continuation_ids": if_any(answer.continuation_ids()),
        "log_probability": answer.log_probability(),
        "is_greedy": answer.is_greedy(),
        "token_log_probabilities": if_any(&of_tokens),
        "completion": answer.completion(),
        "reply": answer.reply(),
        "completion_ids": answer.completion_ids(),
        "stop": is_generated.then(|| answer.stop().name()),
        "max_new_tokens": answer.max_new_tokens(),
        "ignore_eos": answer.ignore_eos(),
        "nonce": answer.nonce(),
        "stop_strings": answer.stop_strings(),
        "constrained": answer.is_constrained(),
    });
    with_past(with_decoding(json, answer.decoding()), answer.past())
}

pub fn if_any<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

pub fn with_past(mut json: Value, past: Option<Past>) -> Value {
    json["reused_tokens"] = past.map_or(0, |past| past.tokens).into();
    json["earlier_proof_id"] = past.map(|past| past.proof_id.to_string()).into();
    json
}

pub fn with_decoding(mut json: Value, decoding: Decoding) -> Value {
    json["decoding"] = if decoding == Decoding::GREEDY { "greedy" } else { "sampled" }.into();
    json["temperature"] = decoding.temperature().into();
    json["seed"] = decoding.seed().into();
    json["top_k"] = decoding.top_k().into();
    json["top_p"] = decoding.top_p().into();
    json
}

/// Of an answer that `verify` gave for this expectation.
pub fn verdict_json(answer: &Answer, expected: &Expected) -> Value {
    let mut json = answer_json(answer);
    json["proof_id"] = answer.proof_id().map(|id| id.to_string()).into();
    json["cut_by_prover"] = expected.is_cut_by_prover(answer).into();
    json["seed_chosen_by_prover"] = expected.is_seed_chosen_by_prover(answer).into();
    json["stream_replaced"] = answer.is_stream_replaced().into();
    json["choice"] = answer.choice().map(|choice| choice.index).into();
    json["choices"] = answer.choice().map(|choice| choice.count).into();
    json
}

/// Of what `conversation` gave.
pub fn messages_json(messages: Option<&[Message]>) -> Value {
    let one = |Message { role, content, reasoning, .. }: &Message| json!({ "role": role, "content": content, "reasoning": reasoning });
    messages.map(|all| Value::from_iter(all.iter().map(one))).into()
}
