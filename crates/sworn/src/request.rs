//! What the model is asked, and whether that fits it.

use std::sync::Arc;

use sworn_text::reply::Reader;
use sworn_verifier::{Span, Statement, Version, span};

use crate::wording::Wording;
use crate::{
    Commitment, Continuation, Decoding, Error, Guidance, Logprobs, Prompt, Proof, Result, Salt,
    stop_strings,
};

/// A prefix, with its ids or with zeros for them.
pub(crate) type Start<'a> = Option<(&'a Span, &'a [u32])>;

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
    ///
    /// After a prefix, or a proof that has one, the prompt follows that hidden system prompt.
    pub after: Option<Proof>,
    /// Hides the prompt: the proof has only its length, and a commitment that this salt opens.
    pub salt: Option<Salt>,
    /// Scores this text after the prompt, and generates none.
    pub score: Option<Continuation>,
    #[doc(hidden)]
    pub logprobs: Logprobs,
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
            salt: None,
            score: None,
            logprobs: Logprobs::None,
        }
    }

    /// Fails if every prover would refuse this request. A commitment does not say whether it hides
    /// its weights, so only `Key::check` knows all that a hiding key refuses to sample.
    pub fn check(&self, commitment: &Commitment) -> Result<()> {
        self.statement(commitment).map(drop)
    }

    /// The statement before its first generated token.
    pub(crate) fn statement(&self, commitment: &Commitment) -> Result<Statement> {
        self.read(commitment, None).map(|(statement, ..)| statement)
    }

    /// With how its reply is read, and what its constraint is compiled from.
    pub(crate) fn read(
        &self,
        commitment: &Commitment,
        prefix: Start,
    ) -> Result<(Statement, Reader, Option<Arc<str>>)> {
        let (own, given) = self.ids(commitment, prefix.is_some())?;
        let (prefix, start) =
            (prefix.map(|(span, _)| span), prefix.map_or(&[][..], |(_, ids)| ids));
        let tokens = [start, &own, given.as_deref().unwrap_or_default()].concat();
        let (prompt, context, vocabulary) =
            (start.len() + own.len(), commitment.context(), commitment.vocabulary());
        if own.is_empty() {
            return Err(Error::EmptyPrompt);
        }
        if let Some(&id) = tokens.iter().find(|&&id| id as usize >= vocabulary) {
            return Err(Error::UnknownToken { id, vocabulary });
        }
        if prompt >= context {
            return Err(Error::PromptTooLong { tokens: prompt, context });
        }
        let room = context - prompt;
        let asked = match &given {
            Some(given) => self.check_given(given.len(), room).map(|()| 0)?,
            None => match self.max_new_tokens.unwrap_or(DEFAULT_NEW_TOKENS.min(room)) {
                asked if (1..=room).contains(&asked) => asked,
                asked => return Err(Error::TokenLimit { asked, prompt, context }),
            },
        };
        let scored_from = match (&given, self.logprobs) {
            (None, Logprobs::None) => None,
            (None, Logprobs::All) => Some(start.len() + 1),
            _ => Some(prompt),
        };
        self.check_secrecy_and_scores(commitment, scored_from.map(|first| first < prompt))?;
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
        let reader = self.guidance.reader(commitment, self.prompt.is_chat().then_some(&own))?;
        let (grammar, constraint) =
            self.guidance.constrain(&reader)?.map(|own| (own.grammar, own.constraint)).unzip();
        if let Some(problem) = constraint.as_ref().and_then(|_| self.hinders_constraint(commitment))
        {
            return Err(Error::Schema(problem.into()));
        }
        let hide =
            |salt: &Salt| span::commit(commitment.inner(), start.len(), &own, salt.as_bytes());
        let statement = Statement {
            constraint,
            prefix: prefix.cloned(),
            hidden_prompt: self.salt.as_ref().map(hide),
            scored_from,
            stop_strings: self.stop_strings.clone(),
            ignore_eos: self.ignore_eos,
            decoding: self.decoding.0,
            nonce: self.nonce.clone(),
            ..Statement::request(commitment.inner().id(), tokens, asked)
        };
        Ok((statement, reader, grammar))
    }

    /// Those of the prompt, and of the text that is given in place of a completion.
    pub(crate) fn ids(
        &self,
        commitment: &Commitment,
        has_prefix: bool,
    ) -> Result<(Vec<u32>, Option<Vec<u32>>)> {
        let wording = Wording { commitment, guidance: &self.guidance, has_prefix };
        let mut own = wording.prompt(&self.prompt)?;
        let given = match &self.score {
            Some(text) => Some(wording.continuation(&self.prompt, text)?),
            None => self.only_echoes().then(|| own.split_off(own.len().min(1))),
        };
        Ok((own, given))
    }

    /// Such a request scores all of its prompt after the first token.
    pub(crate) fn only_echoes(&self) -> bool {
        self.logprobs == Logprobs::All && self.max_new_tokens == Some(0)
    }

    fn check_given(&self, tokens: usize, room: usize) -> Result<()> {
        let has_rule = self.max_new_tokens.is_some_and(|limit| limit > 0)
            || self.decoding != Decoding::GREEDY
            || self.ignore_eos
            || !self.stop_strings.is_empty()
            || self.guidance.constrains();
        let problem = match tokens {
            _ if has_rule => {
                "nothing is generated, so leave out the token limit, the temperature, \
                              the stop strings, the schema and ignore-eos"
                    .into()
            }
            0 => "the continuation has no tokens; give it at least one".into(),
            _ if tokens > room => format!(
                "the continuation has {tokens} tokens, and this model's context leaves {room} after \
                 the prompt"
            ),
            _ => return Ok(()),
        };
        Err(Error::Score(problem))
    }

    /// `scores` says whether the prompt's tokens have any, if some token has.
    fn check_secrecy_and_scores(
        &self,
        commitment: &Commitment,
        scores: Option<bool>,
    ) -> Result<()> {
        const OLD: &str = "its commitment is of version 1; commit again";
        let is_old = commitment.inner().program().version() == Version::One;
        let is_plain = self.decoding == Decoding::GREEDY && !self.guidance.constrains();
        match (&self.salt, scores) {
            (Some(_), _) if is_old => Err(Error::HiddenPrompt(OLD.into())),
            (_, Some(_)) if is_old => Err(Error::Score(OLD.into())),
            (Some(_), _) if self.logprobs == Logprobs::All => {
                Err(Error::HiddenPrompt("the scores of its tokens would show them".into()))
            }
            (_, Some(true)) if !is_plain => Err(Error::Score(
                "a prompt's own tokens have scores only with greedy decoding and no schema".into(),
            )),
            _ => Ok(()),
        }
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
