//! Prompts, and the answers to them.

use std::fmt;
use std::sync::Arc;

use sworn_verifier::{Provable, Statement, Verified};

use crate::openai::Choice;
use crate::{Commitment, Decoding, Error, Message, ModelId, Past, ProofId, Result, stop_strings};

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
    pub(crate) statement: Statement,
    /// The prompt and the completion.
    text: Option<(String, String)>,
    reply: Option<String>,
    stop: Stop,
    /// If it came from a proof that was accepted.
    pub(crate) verified: Option<Arc<Verified>>,
    pub(crate) choice: Option<Choice>,
    /// If it was generated after an earlier proof.
    #[cfg(feature = "prover")]
    pub(crate) earlier: Option<Arc<sworn_prover::Earlier>>,
}

/// All else follows from the statement, or says only where the answer came from.
impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        self.statement == other.statement
    }
}

impl Eq for Answer {}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Answer");
        fields.field("statement", &self.statement).field("text", &self.text).finish_non_exhaustive()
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
        let decode = |left_out: usize| {
            let tokens = &statement.tokens[..statement.tokens.len() - left_out];
            let tokenizer = commitment.tokenizer();
            tokenizer.map(|known| known.decode_split(tokens, statement.prompt_len)).transpose()
        };
        let text = decode(0)?;
        let reply = match (stop, commitment.tokenizer()) {
            (Stop::StopString, Some(known)) => Some(stop_strings::text_before(known, &statement)?),
            (Stop::EndToken, _) => decode(1)?.map(|(_, reply)| reply),
            _ => text.as_ref().map(|(_, completion)| completion.clone()),
        };
        Ok(Self {
            text,
            reply,
            statement,
            stop,
            verified: None,
            choice: None,
            #[cfg(feature = "prover")]
            earlier: None,
        })
    }

    /// The model that answered.
    pub fn model_id(&self) -> ModelId {
        ModelId(self.statement.model_id)
    }

    /// The prompt's tokens as text, special ones too, if the model has a tokenizer.
    ///
    /// Many lists of ids have one text, and an id that the tokenizer lacks has none. Only an
    /// [`Expected`](crate::Expected) prompt fixes the ids.
    pub fn prompt(&self) -> Option<&str> {
        self.text.as_ref().map(|(prompt, _)| prompt.as_str())
    }

    /// The prompt's tokens.
    pub fn prompt_ids(&self) -> &[u32] {
        self.statement.prompt()
    }

    /// The generated tokens as text, special ones too, if the model has a tokenizer.
    pub fn completion(&self) -> Option<&str> {
        self.text.as_ref().map(|(_, completion)| completion.as_str())
    }

    /// The completion before the end token or the stop string that ended it: what a reader is shown.
    pub fn reply(&self) -> Option<&str> {
        self.reply.as_deref()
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
