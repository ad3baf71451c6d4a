//! What is stored of an answer, so that any process with the key can prove it.

use serde::{Deserialize, Serialize};
use sworn::internal::batch::{self, Circumstances, Score};
use sworn::openai::Extras;
use sworn::openai::responses::Turn;
use sworn::{Answer, Cause, Claim, Decoding, Logprobs, Proof, Request, Salt};

use crate::Model;

#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub prompt_ids: Vec<u32>,
    pub completion_ids: Vec<u32>,
    max_new_tokens: usize,
    temperature: Option<f64>,
    seed: Option<u64>,
    top_k: Option<u32>,
    top_p: Option<f64>,
    #[serde(default)]
    stop_strings: Vec<String>,
    nonce: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignore_eos: bool,
    /// What its constraint is compiled from, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grammar: Option<String>,
    /// What a later request to `/v1/responses` may refer to, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    turn: Option<String>,
    /// The id of the proof that hides its system prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prefix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    salt: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    logprobs: Option<Logprobs>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scores: Vec<Score>,
}

/// What an answer does not state of its request.
pub struct Unstated {
    pub salt: Option<Salt>,
    pub logprobs: Logprobs,
    pub extras: Extras,
}

impl Job {
    pub fn of(
        answer: &Answer,
        model: &Model,
        unstated: &Unstated,
        grammar: Option<&str>,
        turn: Option<&Turn>,
    ) -> Self {
        Self {
            prompt_ids: [answer.prompt_ids(), answer.continuation_ids()].concat(),
            scores: batch::scores(answer).into(),
            completion_ids: answer.completion_ids().to_vec(),
            max_new_tokens: answer.max_new_tokens(),
            stop_strings: answer.stop_strings().to_vec(),
            nonce: answer.nonce().map(Into::into),
            ignore_eos: answer.ignore_eos(),
            grammar: grammar.map(Into::into),
            turn: turn.map(to_json),
            prefix: model.prefix.as_ref().map(|prefix| prefix.id.to_string()),
            salt: unstated.salt.as_ref().map(ToString::to_string),
            logprobs: Some(unstated.logprobs).filter(|own| *own != Logprobs::None),
            ..Self::decoded_by(answer.decoding())
        }
    }

    /// The job that a server's proof was made of.
    pub fn claimed(claim: Claim) -> Self {
        let Claim { prompt_ids, completion_ids, max_new_tokens, stop_strings, nonce, .. } = claim;
        let decoding = Self::decoded_by(claim.decoding);
        Self { prompt_ids, completion_ids, max_new_tokens, stop_strings, nonce, ..decoding }
    }

    fn decoded_by(decoding: Decoding) -> Self {
        Self {
            temperature: decoding.temperature(),
            seed: decoding.seed(),
            top_k: decoding.top_k(),
            top_p: decoding.top_p(),
            ..Self::default()
        }
    }

    pub fn to_json(&self) -> String {
        to_json(self)
    }

    pub fn turn(&self) -> Option<Turn> {
        serde_json::from_str(self.turn.as_ref()?).ok()
    }

    /// The answer that was sent. It is proved from its start if `earlier` cannot be continued.
    pub fn restore(&self, model: &Model, earlier: Option<Proof>) -> Result<Answer, Cause> {
        let of_model = |id: &String| {
            let own = model.prefix.as_ref().filter(|prefix| prefix.id.to_string() == *id);
            own.ok_or_else(|| {
                format!("it follows the prefix {id}; give a server that file as --after")
            })
        };
        let prefix = self.prefix.as_ref().map(of_model).transpose()?;
        let mut request = Request::new(self.prompt_ids.clone());
        request.max_new_tokens = Some(self.max_new_tokens);
        if let Some((temperature, seed)) = self.temperature.zip(self.seed) {
            request.decoding = Decoding::sampled(temperature, seed, self.top_k)?
                .with_top_p(self.top_p.unwrap_or(1.0))?;
        }
        request.nonce = self.nonce.clone();
        request.stop_strings = self.stop_strings.clone();
        request.after = earlier;
        request.ignore_eos = self.ignore_eos;
        request.salt = self.salt.as_deref().map(str::parse).transpose()?;
        request.logprobs = self.logprobs.unwrap_or_default();
        let grammar = self.grammar.as_deref().map(serde_json::from_str).transpose()?;
        let circumstances =
            Circumstances { prefix, grammar: grammar.as_ref(), scores: &self.scores };
        match batch::restore(&model.key, &request, circumstances, &self.completion_ids) {
            Err(sworn::Error::After(_)) if request.after.is_some() => self.restore(model, None),
            answer => Ok(answer?),
        }
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}
