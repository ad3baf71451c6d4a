//! What a proof claims, and the part of it that the verifier checks in the clear.

use std::borrow::Cow;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use sworn_program::circuit::Lengths;
use sworn_program::{Constraint, Decoding, Rule, Score, Span, Spelling};

use super::bytes::encode;
use super::{Instance, Kind, ProofId, Provable, version1};
use crate::{Commitment, ModelId, Rejection};

/// Of a completion that is searched for stop strings.
const TEXT_BYTES: usize = 16 << 20;

/// Each token after the prompt is what `decoding` picks from the model's logits for those before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub model_id: ModelId,
    /// The prompt, then the completion. In a proof's file each hidden id is 0.
    pub tokens: Vec<u32>,
    pub prompt_len: usize,
    /// Zero for a text that is only scored, and for a prefix.
    pub max_new_tokens: usize,
    pub ignore_eos: bool,
    pub decoding: Decoding,
    pub nonce: Option<String>,
    /// The completion ends at the first token whose text completes one of these.
    pub stop_strings: Vec<String>,
    /// Only the tokens that keep the completion within it are candidates.
    pub constraint: Option<Constraint>,
    pub past: Option<Past>,
    /// The text's first tokens, which its owner hides.
    pub prefix: Option<Span>,
    /// The requester's tokens after those.
    pub hidden_prompt: Option<Span>,
    /// The position of the first token that has a score.
    pub scored_from: Option<usize>,
    /// Those of that token and of each later one.
    pub scores: Vec<Score>,
}

/// The start of the text, which an earlier proof has covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Past {
    pub proof: ProofId,
    pub tokens: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    EndToken,
    StopString,
    Limit,
}

impl Statement {
    pub const NONCE_BYTES: usize = 1024;
    pub const STOP_STRINGS: usize = 16;
    pub const STOP_STRING_BYTES: usize = 1024;

    /// A greedy one with no completion yet.
    pub fn request(model_id: ModelId, prompt: Vec<u32>, max_new_tokens: usize) -> Self {
        Self {
            model_id,
            prompt_len: prompt.len(),
            tokens: prompt,
            max_new_tokens,
            ignore_eos: false,
            decoding: Decoding::Greedy,
            nonce: None,
            stop_strings: vec![],
            constraint: None,
            past: None,
            prefix: None,
            hidden_prompt: None,
            scored_from: None,
            scores: vec![],
        }
    }

    /// Equal for two statements just if their requests have the same fields. It shows nothing that is hidden.
    pub fn request_digest(&self) -> [u8; 32] {
        let mut request = self.published().into_owned();
        request.tokens.truncate(self.prompt_len);
        (request.past, request.scores) = (None, vec![]);
        request.stop_strings.sort();
        request.stop_strings.dedup();
        blake3::derive_key("Sworn 2 request", &encode(&request))
    }

    pub fn prompt(&self) -> &[u32] {
        &self.tokens[..self.prompt_len.min(self.tokens.len())]
    }

    pub fn completion(&self) -> &[u32] {
        &self.tokens[self.prompt().len()..]
    }

    /// The pass that proves the text. Its last token is no row's input.
    pub fn lengths(&self) -> Lengths {
        let (past, len) = (self.past_len(), self.tokens.len());
        let replies = len.saturating_sub(self.scored_from.unwrap_or(self.prompt_len));
        Lengths { past, rows: len.saturating_sub(1).saturating_sub(past), replies }
    }

    pub fn past_len(&self) -> usize {
        self.past.map_or(0, |past| past.tokens)
    }

    pub fn rule(&self) -> Rule<'_> {
        let (prefix, span) = match self.is_prefix() {
            true => (None, self.prefix.as_ref()),
            false => (self.prefix.as_ref(), self.hidden_prompt.as_ref()),
        };
        Rule {
            constraint: self.constraint.as_ref(),
            prompt_len: self.prompt_len,
            prefix,
            span,
            is_scored: self.scored_from.is_some(),
            ..Rule::of(self.decoding)
        }
    }

    /// Why the text may not go on after its last token, if it may not.
    pub fn stop(&self, commitment: &Commitment) -> Option<Stop> {
        if self.max_new_tokens == 0 {
            return Some(Stop::Limit);
        }
        let completion = self.completion();
        if self.is_end_token(*completion.last()?, commitment) {
            return Some(Stop::EndToken);
        }
        if self.ends_in_stop_string(commitment) {
            return Some(Stop::StopString);
        }
        (completion.len() == self.max_new_tokens).then_some(Stop::Limit)
    }

    fn is_end_token(&self, token: u32, commitment: &Commitment) -> bool {
        !self.ignore_eos && commitment.description().end_tokens.contains(&token)
    }

    /// For a completion that has none before its last token.
    fn ends_in_stop_string(&self, commitment: &Commitment) -> bool {
        let (Ok(lexicon), [_, ..]) = (commitment.lexicon(), &self.stop_strings[..]) else {
            return false;
        };
        // It can start no further back than the longest has bytes.
        let (completion, mut bytes) = (self.completion(), 0);
        let start = completion[..completion.len() - 1].iter().rposition(|id| {
            bytes += lexicon.spelling.bytes(*id).len();
            bytes >= Self::STOP_STRING_BYTES
        });
        self.has_stop(lexicon.spelling, &completion[start.unwrap_or(0)..])
    }

    fn has_stop(&self, spelling: &dyn Spelling, tokens: &[u32]) -> bool {
        let text: Vec<_> = tokens.iter().flat_map(|id| spelling.bytes(*id)).copied().collect();
        self.stop_strings.iter().any(|stop| memmem::find(&text, stop.as_bytes()).is_some())
    }

    /// Checks all that is known before the first token is generated.
    pub fn check_request(&self, commitment: &Commitment) -> Result<(), Rejection> {
        check_model_and_nonce(commitment, self.model_id, self.nonce.as_deref())?;
        let (program, graph) = (commitment.program(), commitment.program().graph());
        require(graph.is_model(), "the commitment is of a tensor program")?;
        require(self.prompt_len >= 1, "the prompt is empty")?;
        if self.max_new_tokens == 0 {
            require(self.scored_from.is_some() || self.is_prefix(), "the token limit is zero")?;
            let has_rule = !self.rule().takes_best() || !self.stop_strings.is_empty();
            require(
                !has_rule && !self.ignore_eos,
                "it generates nothing, and has a rule for that",
            )?;
        }
        let longest = self.prompt_len.saturating_add(self.max_new_tokens);
        require(longest <= graph.context, "the prompt and the token limit pass the context")?;
        let is_known = |token: &u32| (*token as usize) < graph.vocabulary;
        require(self.tokens.iter().all(is_known), "a token id is outside the vocabulary")?;
        self.rule().check(program.version()).map_err(Rejection::Statement)?;
        // The prompt's last token gives the first logits, so this proof must cover it.
        let is_in_prompt = |past: Past| (1..self.prompt_len).contains(&past.tokens);
        require(self.past.is_none_or(is_in_prompt), "the past is empty or fills the prompt")?;
        self.check_scored_from()?;
        self.check_hidden(commitment)?;

        let stops = &self.stop_strings;
        require(stops.len() <= Self::STOP_STRINGS, "there are over 16 stop strings")?;
        let fits = |stop: &String| (1..=Self::STOP_STRING_BYTES).contains(&stop.len());
        require(stops.iter().all(fits), "a stop string is empty or longer than 1024 bytes")?;
        let can_end = !self.ignore_eos && !commitment.description().end_tokens.is_empty();
        require(self.constraint.is_none() || can_end, "a constraint needs an end token")?;
        let reads_text = !stops.is_empty() || self.constraint.is_some();
        if reads_text { commitment.lexicon().map(drop) } else { Ok(()) }
    }

    /// Checks what the completion's bytes must keep to.
    fn check_text(&self, commitment: &Commitment, before_last: &[u32]) -> Result<(), Rejection> {
        if let Some(constraint) = &self.constraint {
            let states = constraint.walk(commitment.lexicon()?, self.completion());
            require(states.is_some(), "the completion breaks its constraint")?;
        }
        if self.stop_strings.is_empty() {
            return Ok(());
        }
        let spelling = commitment.lexicon()?.spelling;
        let bytes: usize = before_last.iter().map(|id| spelling.bytes(*id).len()).sum();
        require(bytes <= TEXT_BYTES, "the completion's text is longer than 16 MiB")?;
        require(!self.has_stop(spelling, before_last), "the completion runs past a stop string")
    }
}

impl Provable for Statement {
    const KIND: Kind = Kind { name: "proof", magic: *b"SWORNPRF" };

    type Version1 = version1::Statement;

    fn check(&self, commitment: &Commitment) -> Result<(), Rejection> {
        self.check_sizes(commitment)?;
        self.check_scores(commitment)?;
        let Some((_, before_last)) = self.completion().split_last() else { return Ok(()) };
        let runs_on = before_last.iter().any(|token| self.is_end_token(*token, commitment));
        require(!runs_on, "the completion runs past its end token")?;
        self.check_text(commitment, before_last)?;
        require(self.stop(commitment).is_some(), "the completion is cut short")
    }

    fn check_sizes(&self, commitment: &Commitment) -> Result<(), Rejection> {
        self.check_request(commitment)?;
        let least = self.prompt_len + self.max_new_tokens.min(1);
        require(self.tokens.len() >= least, "the completion is empty")?;
        let is_within = self.completion().len() <= self.max_new_tokens;
        require(is_within, "the completion passes the token limit")
    }

    fn instance(&self) -> Instance<'_> {
        Instance {
            scores: &self.scores,
            ..Instance::new(&self.tokens, self.lengths(), self.rule())
        }
    }

    fn published(&self) -> Cow<'_, Self> {
        let mut shown = Cow::Borrowed(self);
        if self.prefix.is_some() || self.hidden_prompt.is_some() {
            let Self { tokens, prefix, hidden_prompt, .. } = shown.to_mut();
            for span in prefix.iter_mut().chain(hidden_prompt) {
                span.blank(tokens);
                span.seed = None;
            }
        }
        shown
    }
}

pub(super) fn check_model_and_nonce(
    commitment: &Commitment,
    model_id: ModelId,
    nonce: Option<&str>,
) -> Result<(), Rejection> {
    if model_id != commitment.id() {
        return Err(Rejection::OtherModel { proof: model_id, commitment: commitment.id() });
    }
    let nonce_bytes = nonce.map_or(0, str::len);
    require(nonce_bytes <= Statement::NONCE_BYTES, "the nonce is longer than 1024 bytes")
}

pub(crate) fn require(holds: bool, problem: &'static str) -> Result<(), Rejection> {
    holds.then_some(()).ok_or(Rejection::Statement(problem))
}
