//! Compares each part of a proof's statement with what is expected of it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use sworn_verifier::{Constraint, Statement};

use super::Expected;
use crate::difference::{agree, between, between_texts, editors_hint, same, unexpected};
use crate::wording::Wording;
use crate::{
    Answer, Commitment, Continuation, Decoding, Error, Prompt, Result, decoding, hidden, seed,
};

const EXPECTED_TEXT: &str = "the expected text";

impl Expected {
    /// All but the bodies. It opens a hidden prompt that it has the salt of.
    pub(crate) fn check_statement(
        &self,
        commitment: &Commitment,
        answer: &mut Answer,
    ) -> Result<()> {
        let has_prefix = answer.prefix_len() > 0;
        let wording = Wording { commitment, guidance: &self.guidance, has_prefix };
        self.check_kind(answer)?;
        self.check_prompt(wording, answer)?;
        self.check_continuation(wording, answer)?;
        if let Some(text) = &self.completion {
            commitment.check_tokenizer()?;
            let both = answer.completion().zip(answer.reply());
            let (completion, reply) = both.ok_or(Error::NoTokenizer)?;
            let has_end_token = text != reply && text.starts_with(completion);
            let proven = if has_end_token { completion } else { reply };
            agree("completion", between_texts(proven, text, EXPECTED_TEXT))?;
        }
        if let Some(ids) = &self.completion_ids {
            agree("completion", between("token", answer.completion_ids(), ids))?;
        }
        if let Some(limit) = self.max_new_tokens {
            same("token limit", answer.max_new_tokens(), limit)?;
        }
        if self.ignore_eos || self.prompt.is_some() {
            same("ignore-eos setting", answer.ignore_eos(), self.ignore_eos)?;
        }
        match (answer.nonce(), &self.nonce) {
            (Some(proven), Some(nonce)) => {
                agree("nonce", between_texts(proven, nonce, EXPECTED_TEXT))?;
            }
            (None, Some(_)) => return Err(unexpected("nonce", "it has none")),
            (_, None) => {}
        }
        self.check_decoding(answer.decoding())?;
        self.check_stop_strings(answer.stop_strings())?;
        // Each field is named, so that a new one cannot go unchecked. A past changes no token, and
        // neither do scores. `verify` has checked the prefix.
        let Statement {
            model_id: _,
            tokens: _,
            prompt_len: _,
            max_new_tokens: _,
            ignore_eos: _,
            decoding: _,
            nonce: _,
            stop_strings: _,
            past: _,
            prefix: _,
            hidden_prompt: _,
            scored_from: _,
            scores: _,
            constraint,
        } = &answer.statement;
        self.check_constraint(commitment, answer.prompt_ids(), constraint.as_ref())
    }

    /// A text that was given must never pass for one that the model wrote.
    fn check_kind(&self, answer: &Answer) -> Result<()> {
        let is_given = !answer.continuation_ids().is_empty();
        let wants_completion = self.completion.is_some()
            || self.completion_ids.is_some()
            || self.prompt.is_some() && self.score.is_none();
        if self.score.is_some() && !is_given {
            return Err(unexpected("continuation", "it scores none"));
        }
        match answer.max_new_tokens() {
            0 if wants_completion && is_given => {
                Err(unexpected("completion", "it has none, and only scores a given text"))
            }
            0 if !is_given && (wants_completion || self.response.is_some()) => {
                Err(unexpected("completion", "it has none, and is only a prefix"))
            }
            _ => Ok(()),
        }
    }

    fn check_prompt(&self, wording: Wording, answer: &mut Answer) -> Result<()> {
        let Some(prompt) = &self.prompt else {
            let problem = || Error::HiddenPrompt("a salt opens a prompt, so give that too".into());
            self.salt.is_none().then_some(()).ok_or_else(problem)?;
            return self.guidance.require_no_chat();
        };
        let ids = wording.prompt(prompt)?;
        let difference = match (&self.salt, answer.is_prompt_hidden()) {
            (Some(_), false) => Some("it is not hidden".into()),
            (Some(salt), true) if !hidden::open(wording.commitment, answer, &ids, salt)? => {
                Some("it hides another prompt, or has another salt".into())
            }
            (None, true) if answer.prompt_ids().is_empty() => {
                Some("it is hidden, so give its salt too".into())
            }
            _ => between("token", answer.prompt_ids(), &ids).map(|place| {
                match (prompt, answer.prompt()) {
                    (Prompt::Text(text), Some(proven)) => {
                        place + &editors_hint(proven, text, EXPECTED_TEXT)
                    }
                    _ => place,
                }
            }),
        };
        agree("prompt", difference)
    }

    fn check_continuation(&self, wording: Wording, answer: &Answer) -> Result<()> {
        let of_ids = |ids: &[u32]| between("token", answer.continuation_ids(), ids);
        let difference = match (&self.score, &self.prompt) {
            (None, _) => None,
            (Some(given), Some(prompt)) => of_ids(&wording.continuation(prompt, given)?),
            (Some(Continuation::Ids(ids)), None) => of_ids(ids),
            (Some(Continuation::Text(text)), None) => {
                wording.commitment.require_tokenizer()?;
                between_texts(answer.continuation().unwrap_or_default(), text, EXPECTED_TEXT)
            }
        };
        agree("continuation", difference)
    }

    /// A constraint can force any text, so one that nobody asked for is never accepted.
    fn check_constraint(
        &self,
        commitment: &Commitment,
        ids: &[u32],
        proven: Option<&Constraint>,
    ) -> Result<()> {
        let kinds = match &self.prompt {
            Some(prompt) => vec![prompt.is_chat()],
            // The request's body says which it must be.
            None if self.request.is_some() && !self.guidance.has_schema() => return Ok(()),
            None => vec![false, true],
        };
        let mut difference = "";
        for is_chat in kinds {
            let reader = self.guidance.reader(commitment, is_chat.then_some(ids))?;
            difference = match (proven, self.guidance.constrain(&reader)?) {
                (None, None) => return Ok(()),
                (Some(proven), Some(asked)) if *proven == asked.constraint => return Ok(()),
                (Some(_), Some(_)) => "it is that of another schema",
                (Some(_), None) => "it has one, and the request has none",
                (None, Some(_)) => "it has none",
            };
        }
        Err(unexpected("constraint", difference))
    }

    fn check_decoding(&self, proven: Decoding) -> Result<()> {
        if proven == Decoding::GREEDY && self.temperature == Some(0.0) {
            return Ok(());
        }
        let temperature = self.temperature.map(decoding::rounded);
        self.same_setting("temperature", proven.temperature(), temperature)?;
        match (proven.seed(), self.seed, &self.prompt) {
            // The nonce is the requester's, never the proof's: a prover could try many.
            (Some(seed), None, Some(prompt)) => {
                let derived = seed::derive(prompt, self.nonce.as_deref(), self.salt.as_ref());
                let hint = match self.nonce {
                    None => {
                        "; with no nonce a server chooses one, so give it or the request's body"
                    }
                    Some(_) => "",
                };
                let difference = format!(
                    "it is {seed}, and a request with no seed gets {derived}, which is derived \
                     from its prompt and its nonce{hint}"
                );
                agree("seed", (seed != derived).then_some(difference))?;
            }
            (proven, expected, _) => self.same_setting("seed", proven, expected)?,
        }
        self.same_setting("top-k", proven.top_k(), self.top_k)?;
        match (proven.top_p(), self.top_p.map(decoding::rounded)) {
            (None, Some(1.0)) => Ok(()),
            (proven, expected) => self.same_setting("top-p", proven, expected),
        }
    }

    /// Neither their order nor a repeat changes the answer.
    fn check_stop_strings(&self, proven: &[String]) -> Result<()> {
        if self.stop_strings.is_empty() && self.prompt.is_none() {
            return Ok(());
        }
        let [proven, expected] = [proven, &self.stop_strings].map(BTreeSet::from_iter);
        let lacking = expected.difference(&proven).next().map(|stop| format!("it lacks {stop:?}"));
        let other = || (proven != expected).then(|| "it has one that the request has not".into());
        agree("list of stop strings", lacking.or_else(other))
    }

    fn same_setting<T: PartialEq + Debug>(
        &self,
        part: &'static str,
        proven: Option<T>,
        expected: Option<T>,
    ) -> Result<()> {
        match (proven, expected) {
            (Some(proven), Some(expected)) => same(part, proven, expected),
            (None, Some(_)) => Err(unexpected(part, "it has none")),
            (Some(proven), None) if self.prompt.is_some() => {
                Err(unexpected(part, format_args!("it is {proven:?}, and the request has none")))
            }
            (_, None) => Ok(()),
        }
    }
}
