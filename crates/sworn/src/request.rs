//! What the model is asked, and whether that fits it.

use std::sync::Arc;

use sworn_text::reply::Reader;
use sworn_verifier::{Statement, Version};

use crate::{Commitment, Decoding, Error, Guidance, Prompt, Proof, Result, stop_strings};

/// The token limit of a request that states none, unless the context has less room.
const DEFAULT_NEW_TOKENS: usize = 128;

/// A prompt and how to continue it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// What to continue.
    pub prompt: Prompt,
    /// The token limit: by default 128, or the room left. One that does not fit is refused.
    pub max_new_tokens: Option<usize>,
    /// Go on past end tokens.
    pub ignore_eos: bool,
    /// Greedy by default.
    pub decoding: Decoding,
    /// Up to 16 texts of up to 1024 bytes. The completion ends with the first token that completes
    /// one, and [`Answer::reply`](crate::Answer::reply) ends before it.
    pub stop_strings: Vec<String>,
    /// A schema for the reply, and variables for a chat's template.
    pub guidance: Guidance,
    /// Any text. It goes into the statement, and has no effect on the completion.
    pub nonce: Option<String>,
    /// An earlier proof by the same key. What its text has in common with the prompt's start is not
    /// proved again, and the new proof is verified after it. The tokens are the same either way.
    pub after: Option<Proof>,
}

impl Request {
    /// A greedy request with the default limit, which stops at an end token.
    pub fn new(prompt: impl Into<Prompt>) -> Self {
        Self {
            prompt: prompt.into(),
            max_new_tokens: None,
            ignore_eos: false,
            decoding: Decoding::GREEDY,
            stop_strings: vec![],
            guidance: Guidance::default(),
            nonce: None,
            after: None,
        }
    }

    /// Fails if every prover would refuse this request. A commitment does not say whether it hides
    /// its weights, so only `Key::check` knows all that a hiding key refuses to sample.
    pub fn check(&self, commitment: &Commitment) -> Result<()> {
        self.statement(commitment).map(drop)
    }

    /// The statement before its first generated token.
    pub(crate) fn statement(&self, commitment: &Commitment) -> Result<Statement> {
        self.read(commitment).map(|(statement, ..)| statement)
    }

    /// With how its reply is read, and what its constraint is compiled from.
    pub(crate) fn read(
        &self,
        commitment: &Commitment,
    ) -> Result<(Statement, Reader, Option<Arc<str>>)> {
        let tokens = commitment.tokenize(&self.prompt, &self.guidance)?;
        let (prompt, context, vocabulary) =
            (tokens.len(), commitment.context(), commitment.vocabulary());
        if tokens.is_empty() {
            return Err(Error::EmptyPrompt);
        }
        if let Some(&id) = tokens.iter().find(|&&id| id as usize >= vocabulary) {
            return Err(Error::UnknownToken { id, vocabulary });
        }
        if prompt >= context {
            return Err(Error::PromptTooLong { tokens: prompt, context });
        }
        let room = context - prompt;
        let asked = self.max_new_tokens.unwrap_or(DEFAULT_NEW_TOKENS.min(room));
        if !(1..=room).contains(&asked) {
            return Err(Error::TokenLimit { asked, prompt, context });
        }
        let (bytes, limit) = (self.nonce.as_ref().map_or(0, String::len), Statement::NONCE_BYTES);
        if bytes > limit {
            return Err(Error::TooManyBytes { part: "nonce", bytes, limit });
        }
        stop_strings::check(&self.stop_strings).map_err(Error::StopStrings)?;
        if !self.stop_strings.is_empty() || self.guidance.has_schema() {
            commitment.check_tokenizer()?;
        }
        if !self.stop_strings.is_empty() && !commitment.has_tokenizer() {
            let problem = "this model was committed with no tokenizer, so it has no text";
            return Err(Error::StopStrings(problem.into()));
        }
        if self.decoding.top_p().is_some() && commitment.inner().program().version() == Version::One
        {
            let problem = "a commitment of version 1 has no top-p; commit again, or leave it out";
            return Err(Error::Sampling(problem.into()));
        }
        let reader = self.guidance.reader(commitment, self.prompt.is_chat().then_some(&tokens))?;
        let (grammar, constraint) =
            self.guidance.constrain(&reader)?.map(|own| (own.grammar, own.constraint)).unzip();
        if let Some(problem) = constraint.as_ref().and_then(|_| self.hinders_constraint(commitment))
        {
            return Err(Error::Schema(problem.into()));
        }
        let statement = Statement {
            constraint,
            stop_strings: self.stop_strings.clone(),
            ignore_eos: self.ignore_eos,
            decoding: self.decoding.0,
            nonce: self.nonce.clone(),
            ..Statement::request(commitment.inner().id(), tokens, asked)
        };
        Ok((statement, reader, grammar))
    }

    fn hinders_constraint(&self, commitment: &Commitment) -> Option<&'static str> {
        let is_old = commitment.inner().program().version() == Version::One;
        let hindrances = [
            (
                !commitment.has_tokenizer(),
                "this model was committed with no tokenizer, so it has no text",
            ),
            (commitment.end_tokens().is_empty(), "this model has no end token to end a value with"),
            (self.ignore_eos, "a value ends with the end token, so that cannot be ignored"),
            (
                is_old && self.decoding != Decoding::GREEDY,
                "a commitment of version 1 samples with no schema; commit again, or leave out the temperature",
            ),
        ];
        hindrances.into_iter().find_map(|(holds, problem)| holds.then_some(problem))
    }
}
