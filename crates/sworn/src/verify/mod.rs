//! Checks a proof, and that it is about what the caller expects.

mod statement;

use crate::commitment::check_model;
use crate::openai::{RequestBody, ResponseBody, exchange};
use crate::{
    Answer, Commitment, Continuation, Decoding, Error, Guidance, ModelId, Prompt, Proof, Result,
    Salt, Stop, hidden,
};

/// What a proof must state. Each field that is set must hold, and the default accepts the
/// answer to any request.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Expected {
    /// The id that the model's owner published.
    pub model_id: Option<ModelId>,
    /// The body that was sent to a server. The proof must be of just that request.
    pub request: Option<RequestBody>,
    /// The body that a server sent back. The proof must establish all that it says.
    pub response: Option<ResponseBody>,
    /// Which of the request's choices the proof must be of. By default it is the first. Each of the
    /// others needs its own proof.
    pub choice: Option<usize>,
    /// The exchanges with `/v1/responses` that the request refers to, oldest first. They give the
    /// chat, and are not verified here.
    pub earlier: Vec<(RequestBody, ResponseBody)>,
    /// Compared as token ids. With a prompt, this describes a request, so the proof must also
    /// honour the end token unless `ignore_eos` is set, and have no temperature, top-k, top-p or
    /// stop strings but those below.
    pub prompt: Option<Prompt>,
    /// Must be [`Answer::completion`] or [`Answer::reply`], byte for byte.
    pub completion: Option<String>,
    /// Compared with [`Answer::completion_ids`], so with the end token.
    pub completion_ids: Option<Vec<u32>>,
    /// The token limit.
    pub max_new_tokens: Option<usize>,
    /// Insists that generation went on past end tokens.
    pub ignore_eos: bool,
    /// The temperature. Zero insists on greedy decoding, whatever the next three are.
    pub temperature: Option<f64>,
    /// The seed of sampling. With a prompt and a temperature, none stands for the seed that a
    /// server derives from `prompt` and `nonce`.
    pub seed: Option<u64>,
    /// The top-k of sampling.
    pub top_k: Option<u32>,
    /// The top-p of sampling. One of 1 insists on none.
    pub top_p: Option<f64>,
    /// All the stop strings, in any order.
    pub stop_strings: Vec<String>,
    /// The reply's schema, and the variables of the prompt's template. A proof that is constrained
    /// by any other schema than this or the request's is rejected.
    pub guidance: Guidance,
    /// The nonce.
    pub nonce: Option<String>,
    /// What [`verify`] gave for the proof that this one continues. It stands for that proof and for
    /// all before it. A proof that continues none does not need it.
    ///
    /// If it is a prefix or has one, the proof must have that hidden system prompt. A prover can hand
    /// over a prefix in place of an earlier turn's proof, so verify each turn against its own request.
    pub after: Option<Answer>,
    /// The proof must hide `prompt`, under this salt.
    pub salt: Option<Salt>,
    /// The proof must score this text. With a prompt and without this, it must have a completion.
    pub score: Option<Continuation>,
}

/// The answer that the proof establishes for this commitment, or else [`Error::Rejected`]. It is
/// [`Error::MissingLink`] if the proof continues another than [`Expected::after`].
pub fn verify(commitment: &Commitment, proof: &Proof, expected: &Expected) -> Result<Answer> {
    // The comparison is quick, so it comes first.
    check_model(commitment, expected.model_id)?;
    let mut answer = Answer::new(commitment, proof.framed()?.header.statement)?;
    hidden::check_prefix(&answer.statement, expected.after.as_ref())?;
    exchange::open(expected, commitment, &mut answer)?;
    expected.check_statement(commitment, &mut answer)?;
    exchange::check(expected, commitment, &mut answer)?;
    let earlier = expected.after.as_ref().and_then(|earlier| earlier.verified.as_deref());
    let verified = sworn_verifier::verify_after(commitment.inner(), proof.as_bytes(), earlier);
    answer.verified = Some(verified.map_err(Error::invalid)?.into());
    Ok(answer)
}

impl Expected {
    /// The greedy answer to this prompt, until other fields are set.
    pub fn for_prompt(prompt: impl Into<Prompt>) -> Self {
        Self { prompt: Some(prompt.into()), ..Self::default() }
    }

    /// Whether a verified answer was cut by a token limit which this request did not set. The
    /// prover then chose where the text ends. False if this has neither a prompt nor a request.
    pub fn is_cut_by_prover(&self, answer: &Answer) -> bool {
        let of_body = self.request.as_ref().and_then(|body| body.requests[0].max_new_tokens);
        (self.prompt.is_some() || self.request.is_some())
            && self.max_new_tokens.or(of_body).is_none()
            && answer.stop() == Stop::Limit
            && answer.max_new_tokens() > 0
    }

    /// Whether a verified answer was sampled for a request's body with neither a seed nor a nonce.
    /// The prover then chose the draw, and may have tried many.
    pub fn is_seed_chosen_by_prover(&self, answer: &Answer) -> bool {
        self.request.as_ref().is_some_and(RequestBody::leaves_seed_free)
            && (self.seed.is_none() && self.prompt.is_none())
            && answer.decoding() != Decoding::GREEDY
    }
}
