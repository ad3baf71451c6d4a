//! What is stored of an answer, so that any process with the key can prove it.

use serde::{Deserialize, Serialize};
use sworn::openai::responses::Turn;
use sworn::{Answer, Cause, Claim, Decoding, Key, Proof, Request, internal};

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
}

impl Job {
    pub fn of(answer: &Answer, grammar: Option<&str>, turn: Option<&Turn>) -> Self {
        Self {
            prompt_ids: answer.prompt_ids().to_vec(),
            completion_ids: answer.completion_ids().to_vec(),
            max_new_tokens: answer.max_new_tokens(),
            stop_strings: answer.stop_strings().to_vec(),
            nonce: answer.nonce().map(Into::into),
            ignore_eos: answer.ignore_eos(),
            grammar: grammar.map(Into::into),
            turn: turn.map(to_json),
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
    pub fn restore(&self, key: &Key, earlier: Option<Proof>) -> Result<Answer, Cause> {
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
        let grammar = self.grammar.as_deref().map(serde_json::from_str).transpose()?;
        match internal::batch::restore_under(key, &request, grammar.as_ref(), &self.completion_ids)
        {
            Err(sworn::Error::After(_)) if request.after.is_some() => self.restore(key, None),
            answer => Ok(answer?),
        }
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}
