//! The parameters that leave a response as it is.

use serde_json::{Value, json};

/// Whether the response is the same with this parameter as without it.
pub(super) fn is_neutral(name: &str, value: &Value, is_greedy: bool) -> bool {
    let number = value.as_f64();
    match name {
        // Labels, and hints on how to schedule or to cache.
        "user"
        | "metadata"
        | "safety_identifier"
        | "request_id"
        | "store"
        | "service_tier"
        | "priority"
        | "prediction"
        | "prompt_cache_key"
        | "prompt_cache_options"
        | "prompt_cache_retention" => true,
        // It counts only the calls of tools that a server runs itself.
        "max_tool_calls" => true,
        "min_p" if is_greedy => number.is_some_and(|share| (0.0..=1.0).contains(&share)),
        "repetition_penalty" | "length_penalty" | "typical_p" => number == Some(1.0),
        "frequency_penalty" | "presence_penalty" | "min_p" | "min_tokens" | "top_logprobs" => {
            number == Some(0.0)
        }
        "logprobs"
        | "echo"
        | "background"
        | "use_beam_search"
        | "include_stop_str_in_output"
        | "continue_final_message"
        | "skip_special_tokens" => *value == false,
        "add_generation_prompt" => *value == true,
        "tools" | "functions" | "stop_token_ids" | "bad_words" => *value == json!([]),
        "logit_bias" | "chat_template_kwargs" => *value == json!({}),
        "tool_choice" | "function_call" => *value == "none" || *value == "auto",
        "parallel_tool_calls" => value.is_boolean(),
        "modalities" => *value == json!(["text"]),
        "suffix" => *value == "",
        "truncation" => *value == "disabled",
        "verbosity" => *value == "medium",
        // Reasoning is sent in the clear, so there is nothing to add.
        "include" => *value == json!([]) || *value == json!(["reasoning.encrypted_content"]),
        _ => false,
    }
}
