//! The fields of `sworn.Answer`, as dictionaries.

use pyo3::prelude::*;
use sworn::{Answer, Expected};

/// Those that every answer has.
#[derive(IntoPyObject)]
pub struct Fields {
    model_id: String,
    prompt: Option<String>,
    completion: Option<String>,
    reply: Option<String>,
    prompt_ids: Vec<u32>,
    completion_ids: Vec<u32>,
    stop: &'static str,
    max_new_tokens: usize,
    ignore_eos: bool,
    temperature: Option<f64>,
    seed: Option<u64>,
    top_k: Option<u32>,
    nonce: Option<String>,
    top_p: Option<f64>,
    stop_strings: Vec<String>,
    constrained: bool,
    reused_tokens: usize,
    earlier_proof_id: Option<String>,
    prompt_tokens: usize,
    prompt_hidden: bool,
    prefix_tokens: usize,
    continuation: Option<String>,
    continuation_ids: Vec<u32>,
    log_probability: Option<f64>,
    is_greedy: Option<bool>,
    token_log_probabilities: Vec<f64>,
}

impl Fields {
    pub fn of(answer: &Answer) -> Self {
        Self {
            model_id: answer.model_id().to_string(),
            prompt: answer.prompt().map(Into::into),
            completion: answer.completion().map(Into::into),
            reply: answer.reply().map(Into::into),
            prompt_ids: answer.prompt_ids().into(),
            completion_ids: answer.completion_ids().into(),
            stop: answer.stop().name(),
            max_new_tokens: answer.max_new_tokens(),
            ignore_eos: answer.ignore_eos(),
            temperature: answer.decoding().temperature(),
            seed: answer.decoding().seed(),
            top_k: answer.decoding().top_k(),
            nonce: answer.nonce().map(Into::into),
            top_p: answer.decoding().top_p(),
            stop_strings: answer.stop_strings().into(),
            constrained: answer.is_constrained(),
            reused_tokens: answer.past().map_or(0, |past| past.tokens),
            earlier_proof_id: answer.past().map(|past| past.proof_id.to_string()),
            prompt_tokens: answer.prompt_len(),
            prompt_hidden: answer.is_prompt_hidden(),
            prefix_tokens: answer.prefix_len(),
            continuation: answer.continuation().map(Into::into),
            continuation_ids: answer.continuation_ids().into(),
            log_probability: answer.log_probability(),
            is_greedy: answer.is_greedy(),
            token_log_probabilities: answer
                .scores()
                .iter()
                .map(|own| own.log_probability)
                .collect(),
        }
    }
}

/// Those that only `verify` knows.
#[derive(IntoPyObject)]
pub struct Remarks {
    cut_by_prover: bool,
    seed_chosen_by_prover: bool,
    stream_replaced: bool,
    choice: Option<usize>,
}

impl Remarks {
    pub fn on(answer: &Answer, expected: &Expected) -> Self {
        Self {
            cut_by_prover: expected.is_cut_by_prover(answer),
            seed_chosen_by_prover: expected.is_seed_chosen_by_prover(answer),
            stream_replaced: answer.is_stream_replaced(),
            choice: answer.choice().map(|choice| choice.index),
        }
    }
}
