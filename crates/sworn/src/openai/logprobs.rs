//! A choice's `logprobs` and its `echo`, which follow from its proven scores.

use serde_json::{Value, json};
use sworn_verifier::Spelling;

use crate::{Answer, Commitment, Prompt, TokenScore};

/// What a request asks for beside the reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// The prompt that the text is to start with.
    pub(super) echo: Option<Prompt>,
    /// With `logprobs`: whether each token's likeliest alternative comes too.
    pub(super) has_best: Option<bool>,
    pub(super) is_chat: bool,
}

impl Extras {
    /// A text is repeated as it was sent, and ids are decoded.
    pub(super) fn echoed(&self, answer: &Answer) -> String {
        match &self.echo {
            None => String::new(),
            Some(Prompt::Text(text)) => text.clone(),
            Some(_) => answer.prompt().into_iter().chain(answer.continuation()).collect(),
        }
    }

    pub(super) fn logprobs(&self, commitment: &Commitment, answer: &Answer) -> Value {
        let Some(has_best) = self.has_best else { return Value::Null };
        let (scores, bytes) = (answer.scores(), |id| bytes_of(commitment, id));
        let text = |id| String::from_utf8_lossy(&bytes(id)).into_owned();
        let best =
            |score: &TokenScore| has_best.then_some((score.best_id, score.best_log_probability));
        if self.is_chat {
            let entry = |(id, logprob): (u32, f64)| json!({ "token": text(id), "logprob": logprob, "bytes": bytes(id) });
            let with_best = |score: &TokenScore| {
                let mut own = entry((score.id, score.log_probability));
                own["top_logprobs"] = best(score).into_iter().map(entry).collect();
                own
            };
            return json!({ "content": Value::from_iter(scores.iter().map(with_best)) });
        }

        // Nothing comes before an echo's first token, so that has no score.
        let first = answer.prompt_ids().first().filter(|_| self.echo.is_some());
        let ids = first.copied().into_iter().chain(scores.iter().map(|score| score.id));
        let tokens: Vec<_> = ids.map(text).collect();
        let column = |of: &dyn Fn(&TokenScore) -> Value| -> Value {
            first.map(|_| Value::Null).into_iter().chain(scores.iter().map(of)).collect()
        };
        let top = |score: &TokenScore| {
            let both = [(score.id, score.log_probability)].into_iter().chain(best(score));
            Value::from_iter(both.map(|(id, logprob)| (text(id), logprob)))
        };
        let offsets = tokens
            .iter()
            .scan(0, |at, token| Some(std::mem::replace(at, *at + token.chars().count())));
        json!({
            "text_offset": Value::from_iter(offsets),
            "tokens": tokens,
            "token_logprobs": column(&|score| score.log_probability.into()),
            "top_logprobs": column(&top),
        })
    }
}

/// A special token has no spelling, and goes by its name. With no tokenizer it is as in vLLM.
fn bytes_of(commitment: &Commitment, id: u32) -> Vec<u8> {
    let Some(tokenizer) = commitment.tokenizer() else { return format!("token_id:{id}").into() };
    match tokenizer.bytes(id) {
        [] => tokenizer.decode_split(&[id], 0).map_or(vec![], |(_, name)| name.into()),
        bytes => bytes.into(),
    }
}
