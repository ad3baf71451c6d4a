//! Prompts, and the answers to them.

use std::fmt;
use std::sync::Arc;

use sworn_text::Tokenizer;
use sworn_verifier::{Provable, Statement, Verified};

use crate::openai::Choice;
use crate::{
    Commitment, Decoding, Error, Message, ModelId, Past, ProofId, Result, TokenScore, hidden,
    stop_strings,
};

/// What the model is asked to continue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prompt {
    /// Tokenised exactly as it stands: nothing is trimmed.
    Text(String),
    /// Taken as they are: no special token is added.
    Ids(Vec<u32>),
    /// Written out by the commitment's chat template, up to where the assistant's reply starts.
    Chat(Vec<Message>),
}

impl Prompt {
    pub(crate) fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<u32>> for Prompt {
    fn from(ids: Vec<u32>) -> Self {
        Self::Ids(ids)
    }
}

impl From<Vec<Message>> for Prompt {
    fn from(messages: Vec<Message>) -> Self {
        Self::Chat(messages)
    }
}

/// Why a completion goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Its last token is an end token.
    EndToken,
    /// It has as many tokens as it may.
    Limit,
    /// Its last token completes a stop string.
    StopString,
}

impl Stop {
    /// `eos`, `limit` or `stop`, as in the command's JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::EndToken => "eos",
            Self::Limit => "limit",
            Self::StopString => "stop",
        }
    }
}

/// A request and its completion: all that a proof states.
#[derive(Clone)]
pub struct Answer {
    /// An owner's has the prefix's ids, which no method gives.
    pub(crate) statement: Statement,
    texts: Texts,
    stop: Stop,
    /// If it came from a proof that was accepted.
    pub(crate) verified: Option<Arc<Verified>>,
    pub(crate) choice: Option<Choice>,
    pub(crate) is_stream_replaced: bool,
    /// If it was generated after an earlier proof.
    #[cfg(feature = "prover")]
    pub(crate) earlier: Option<Arc<crate::recalled::Recalled>>,
}

#[derive(Clone, Debug, Default)]
struct Texts {
    prompt: Option<String>,
    continuation: Option<String>,
    completion: Option<String>,
    reply: Option<String>,
}

impl Texts {
    /// A token's text depends on those before it. So that every reader gets the same, it follows
    /// the published ids, with zeros for the hidden ones.
    fn new(tokenizer: &Tokenizer, statement: &Statement, stop: Stop) -> Result<Self> {
        let (shown, own) = (statement.published(), hidden::known_prompt(statement));
        let text = |ids: &[u32], start| tokenizer.decode_split(ids, start).map(|(_, text)| text);
        let (ids, prefix_len) = (&shown.tokens, statement.prefix_len());
        let prompt =
            (!own.is_empty()).then(|| text(&[&ids[..prefix_len], own].concat(), prefix_len));
        let mut texts = Self { prompt: prompt.transpose()?, ..Self::default() };
        if statement.max_new_tokens == 0 {
            texts.continuation = statement.scored_from.map(|first| text(ids, first)).transpose()?;
            return Ok(texts);
        }
        let completion = texts.completion.insert(text(ids, statement.prompt_len)?);
        let is_whole = stop == Stop::EndToken;
        let ids = &ids[..ids.len() - usize::from(is_whole)];
        let reply = texts.reply.insert(match stop {
            Stop::StopString => stop_strings::text_before(tokenizer, &shown)?,
            Stop::EndToken => text(ids, statement.prompt_len)?,
            Stop::Limit => completion.clone(),
        });
        // A constraint holds for the tokens' bytes, and a reader is shown the decoder's text.
        if statement.constraint.is_some() {
            tokenizer.check_spelling(&ids[statement.prompt_len..], reply, is_whole)?;
        }
        Ok(texts)
    }
}

/// All else follows from the statement, or says only where the answer came from.
impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        self.statement.published() == other.statement.published()
    }
}

impl Eq for Answer {}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Answer");
        let prompt = self.texts.prompt.clone().filter(|_| self.statement.hidden_prompt.is_none());
        fields
            .field("statement", &self.statement.published())
            .field("texts", &Texts { prompt, ..self.texts.clone() })
            .finish_non_exhaustive()
    }
}

impl Answer {
    pub(crate) fn new(commitment: &Commitment, statement: Statement) -> Result<Self> {
        if statement.constraint.is_some() || !statement.stop_strings.is_empty() {
            commitment.check_tokenizer()?;
        }
        statement.check(commitment.inner()).map_err(Error::invalid)?;
        let stop =
            match statement.stop(commitment.inner()).expect("a checked statement has stopped") {
                sworn_verifier::Stop::EndToken => Stop::EndToken,
                sworn_verifier::Stop::StopString => Stop::StopString,
                sworn_verifier::Stop::Limit => Stop::Limit,
            };
        let texts = commitment.tokenizer().map(|known| Texts::new(known, &statement, stop));
        Ok(Self {
            texts: texts.transpose()?.unwrap_or_default(),
            statement,
            stop,
            verified: None,
            choice: None,
            is_stream_replaced: false,
            #[cfg(feature = "prover")]
            earlier: None,
        })
    }

    #[cfg(feature = "prover")]
    pub(crate) fn earlier(&self) -> Option<&sworn_prover::Earlier> {
        self.earlier.as_ref().map(|recalled| &recalled.earlier)
    }

    /// The model that answered.
    pub fn model_id(&self) -> ModelId {
        ModelId(self.statement.model_id)
    }

    /// The prompt's tokens as text, special ones too, if the model has a tokenizer.
    ///
    /// Many lists of ids have one text, and an id that the tokenizer lacks has none. Only an
    /// [`Expected`](crate::Expected) prompt fixes the ids. It is None where
    /// [`prompt_ids`](Self::prompt_ids) is empty.
    pub fn prompt(&self) -> Option<&str> {
        self.texts.prompt.as_deref()
    }

    /// The prompt's tokens, after any prefix. A hidden prompt has none here, unless it was given
    /// with its salt.
    pub fn prompt_ids(&self) -> &[u32] {
        hidden::known_prompt(&self.statement)
    }

    /// How many tokens the prompt has after any prefix, whether or not they are hidden.
    pub fn prompt_len(&self) -> usize {
        hidden::prompt_positions(&self.statement).len()
    }

    /// Whether its proof hides the prompt.
    pub fn is_prompt_hidden(&self) -> bool {
        self.statement.hidden_prompt.is_some()
    }

    /// How many tokens of a hidden system prompt come first.
    pub fn prefix_len(&self) -> usize {
        self.statement.prefix_len()
    }

    /// Whether it is only a hidden system prompt, with no prompt and no completion.
    pub fn is_prefix(&self) -> bool {
        self.statement.is_prefix()
    }

    /// The given text that was scored, if the model has a tokenizer. The model did not write it, and
    /// such an answer has no completion.
    pub fn continuation(&self) -> Option<&str> {
        self.texts.continuation.as_deref()
    }

    /// That text's tokens. There are none in an answer that was generated.
    pub fn continuation_ids(&self) -> &[u32] {
        &self.statement.prompt()[self.statement.asked_len()..]
    }

    /// One for each token of the continuation, or for each that a server's `logprobs` covers.
    pub fn scores(&self) -> Vec<TokenScore> {
        let Statement { tokens, scores, .. } = &self.statement;
        let scored = tokens[tokens.len() - scores.len()..].iter().zip(scores);
        scored.map(|(id, score)| TokenScore::new(*id, *score)).collect()
    }

    /// The sum over those tokens, if there are any.
    pub fn log_probability(&self) -> Option<f64> {
        self.scores().iter().map(|score| score.log_probability).reduce(|sum, next| sum + next)
    }

    /// Whether greedy decoding would have written all those tokens, if there are any.
    pub fn is_greedy(&self) -> Option<bool> {
        self.statement.scored_from.map(|_| self.scores().iter().all(|own| own.id == own.best_id))
    }

    /// The generated tokens as text, special ones too, if the model has a tokenizer.
    pub fn completion(&self) -> Option<&str> {
        self.texts.completion.as_deref()
    }

    /// The completion before the end token or the stop string that ended it: what a reader is shown.
    pub fn reply(&self) -> Option<&str> {
        self.texts.reply.as_deref()
    }

    /// The generated tokens, with the end token if that is what stopped them.
    pub fn completion_ids(&self) -> &[u32] {
        self.statement.completion()
    }

    /// The rule that chose each token.
    pub fn decoding(&self) -> Decoding {
        Decoding(self.statement.decoding)
    }

    /// The texts that end the completion.
    pub fn stop_strings(&self) -> &[String] {
        &self.statement.stop_strings
    }

    /// Whether a schema decided which tokens could come.
    pub fn is_constrained(&self) -> bool {
        self.statement.constraint.is_some()
    }

    /// Which choice it is, if it was verified against a request's body.
    pub fn choice(&self) -> Option<Choice> {
        self.choice
    }

    /// Whether it was verified against a stream whose pieces do not add up to the proven text, which
    /// the stream's end has in their place. A later byte token can void those before it.
    pub fn is_stream_replaced(&self) -> bool {
        self.is_stream_replaced
    }

    /// What is reused of an earlier proof, if anything is.
    pub fn past(&self) -> Option<Past> {
        Past::of(&self.statement)
    }

    /// The proof that this answer stands for, if [`verify`](crate::verify) gave it.
    pub fn proof_id(&self) -> Option<ProofId> {
        self.verified.as_ref().map(|verified| ProofId(verified.id()))
    }

    /// Why the completion goes no further.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The most tokens that the completion could have had.
    pub fn max_new_tokens(&self) -> usize {
        self.statement.max_new_tokens
    }

    /// Whether generation went on past end tokens.
    pub fn ignore_eos(&self) -> bool {
        self.statement.ignore_eos
    }

    /// The text that the requester chose, to tell this proof from an old one.
    pub fn nonce(&self) -> Option<&str> {
        self.statement.nonce.as_deref()
    }
}
