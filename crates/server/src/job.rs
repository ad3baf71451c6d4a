//! What is stored of an answer, so that another process can prove it.

use serde::{Deserialize, Serialize};
use sworn::{Answer, Cause, Decoding, Key, Request, internal};

#[derive(Serialize, Deserialize)]
pub struct Job {
    prompt_ids: Vec<u32>,
    completion_ids: Vec<u32>,
    max_new_tokens: usize,
    temperature: Option<f64>,
    seed: Option<u64>,
    top_k: Option<u32>,
    top_p: Option<f64>,
    #[serde(default)]
    stop_strings: Vec<String>,
    nonce: Option<String>,
}

impl Job {
    pub fn of(answer: &Answer) -> Self {
        Self {
            prompt_ids: answer.prompt_ids().to_vec(),
            completion_ids: answer.completion_ids().to_vec(),
            max_new_tokens: answer.max_new_tokens(),
            temperature: answer.decoding().temperature(),
            seed: answer.decoding().seed(),
            top_k: answer.decoding().top_k(),
            top_p: answer.decoding().top_p(),
            stop_strings: answer.stop_strings().to_vec(),
            nonce: answer.nonce().map(Into::into),
        }
    }

    /// The answer that was sent.
    pub fn restore(&self, key: &Key) -> Result<Answer, Cause> {
        let mut request = Request::new(self.prompt_ids.clone());
        request.max_new_tokens = Some(self.max_new_tokens);
        if let Some((temperature, seed)) = self.temperature.zip(self.seed) {
            request.decoding = Decoding::sampled(temperature, seed, self.top_k)?
                .with_top_p(self.top_p.unwrap_or(1.0))?;
        }
        request.nonce = self.nonce.clone();
        request.stop_strings = self.stop_strings.clone();
        Ok(internal::restore(key, &request, &self.completion_ids)?)
    }
}
