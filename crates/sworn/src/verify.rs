//! Checks a proof, and that it is about what the caller expects.

use std::fmt::Debug;

use crate::{Answer, Commitment, Decoding, Error, Prompt, Proof, Rejection, Result, decoding};

/// What a proof must state. The default accepts any statement.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Expected {
    /// Compared as token ids. With a prompt, this describes a request, so the proof must also
    /// honour the end token unless `ignore_eos` is set, and have no temperature, seed or top-k
    /// but those below.
    pub prompt: Option<Prompt>,
    /// Compared with [`Answer::completion`], byte for byte.
    pub completion: Option<String>,
    /// The token limit.
    pub max_new_tokens: Option<usize>,
    /// Insists that generation went on past end tokens.
    pub ignore_eos: bool,
    /// The temperature. Zero insists on greedy decoding, whatever `seed` and `top_k` are.
    pub temperature: Option<f64>,
    /// The seed of sampling.
    pub seed: Option<u64>,
    /// The top-k of sampling.
    pub top_k: Option<u32>,
    /// The nonce.
    pub nonce: Option<String>,
}

/// The answer that the proof establishes for this commitment, or else [`Error::Rejected`].
pub fn verify(commitment: &Commitment, proof: &Proof, expected: &Expected) -> Result<Answer> {
    // The comparison is quick, so it comes first.
    let answer = Answer::new(commitment, proof.framed()?.statement)?;
    expected.check(commitment, &answer)?;
    sworn_verifier::verify(commitment.inner(), proof.as_bytes()).map_err(Error::invalid)?;
    Ok(answer)
}

impl Expected {
    /// The greedy answer to this prompt, until other fields are set.
    pub fn for_prompt(prompt: impl Into<Prompt>) -> Self {
        Self { prompt: Some(prompt.into()), ..Self::default() }
    }

    fn check(&self, commitment: &Commitment, answer: &Answer) -> Result<()> {
        if let Some(prompt) = &self.prompt {
            let hint = match (prompt, answer.prompt()) {
                (Prompt::Text(text), Some(proven)) => editors_hint(proven, text),
                _ => "",
            };
            let ids = commitment.tokenize(prompt)?;
            same_sequence("prompt", "token", answer.prompt_ids(), &ids, hint)?;
        }
        if let Some(completion) = &self.completion {
            let proven = answer.completion().ok_or(Error::NoTokenizer)?;
            same_text("completion", proven, completion)?;
        }
        if let Some(limit) = self.max_new_tokens {
            same("token limit", answer.max_new_tokens(), limit)?;
        }
        if self.ignore_eos || self.prompt.is_some() {
            same("ignore-eos setting", answer.ignore_eos(), self.ignore_eos)?;
        }
        self.check_decoding(answer.decoding())?;
        match (answer.nonce(), &self.nonce) {
            (Some(proven), Some(nonce)) => same_text("nonce", proven, nonce),
            (None, Some(_)) => Err(unexpected("nonce", "it has none".into())),
            (_, None) => Ok(()),
        }
    }

    fn check_decoding(&self, proven: Decoding) -> Result<()> {
        if proven == Decoding::GREEDY && self.temperature == Some(0.0) {
            return Ok(());
        }
        let temperature = self.temperature.map(decoding::rounded);
        self.same_setting("temperature", proven.temperature(), temperature)?;
        self.same_setting("seed", proven.seed(), self.seed)?;
        self.same_setting("top-k", proven.top_k(), self.top_k)
    }

    fn same_setting<T: PartialEq + Debug>(
        &self,
        part: &'static str,
        proven: Option<T>,
        expected: Option<T>,
    ) -> Result<()> {
        match (proven, expected) {
            (Some(proven), Some(expected)) => same(part, proven, expected),
            (None, Some(_)) => Err(unexpected(part, "it has none".into())),
            (Some(proven), None) if self.prompt.is_some() => {
                Err(unexpected(part, format!("it is {proven:?}, and the request has none")))
            }
            (_, None) => Ok(()),
        }
    }
}

fn same<T: PartialEq + Debug>(part: &'static str, proven: T, expected: T) -> Result<()> {
    if proven == expected {
        return Ok(());
    }
    Err(unexpected(part, format!("it is {proven:?}, not {expected:?}")))
}

/// The proof's text is a stranger's, so it is not quoted.
fn same_text(part: &'static str, proven: &str, expected: &str) -> Result<()> {
    let hint = editors_hint(proven, expected);
    same_sequence(part, "byte", proven.as_bytes(), expected.as_bytes(), hint)
}

/// Names the differences that saving a text in an editor makes, and that nobody can see.
fn editors_hint(proven: &str, expected: &str) -> &'static str {
    let only_expected = |has: fn(&str) -> bool| has(expected) && !has(proven);
    if only_expected(|text| text.starts_with('\u{feff}')) {
        "; only the expected text starts with a byte-order mark"
    } else if only_expected(|text| text.ends_with('\n')) {
        "; only the expected text ends with a line break"
    } else if only_expected(|text| text.contains("\r\n")) {
        "; only the expected text has CRLF line breaks"
    } else {
        ""
    }
}

fn same_sequence<T: PartialEq>(
    part: &'static str,
    unit: &str,
    proven: &[T],
    expected: &[T],
    hint: &str,
) -> Result<()> {
    let (has, wanted) = (proven.len(), expected.len());
    match proven.iter().zip(expected).position(|(proven, expected)| proven != expected) {
        Some(at) => Err(unexpected(part, format!("they differ at {unit} {}{hint}", at + 1))),
        None if has != wanted => {
            Err(unexpected(part, format!("it has {has} {unit}s, not {wanted}{hint}")))
        }
        None => Ok(()),
    }
}

fn unexpected(part: &'static str, difference: String) -> Error {
    Rejection::Unexpected { part, difference }.into()
}
