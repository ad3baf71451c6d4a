//! Standard output: a JSON object, or labelled lines for people.

use std::fmt::Display;
use std::io::{self, Write};

use console::Term;
use serde_json::Value;
use sworn::{Answer, Decoding, Message, Past, Stop};

use crate::{escape, progress};

const LABEL_COLUMNS: usize = 12;
/// Small enough that a line's width can be added to it.
const UNLIMITED: usize = usize::MAX / 2;

#[derive(Clone, Copy)]
pub struct Output {
    pub is_json: bool,
}

impl Output {
    /// Prints whichever form was asked for.
    pub fn either(self, json: &Value, lines: &Lines) -> io::Result<()> {
        if self.is_json { self.json(json) } else { print(&lines.0) }
    }

    pub fn json(self, value: &Value) -> io::Result<()> {
        print(&(escape::json(value) + "\n"))
    }

    /// Prints nothing if JSON was asked for.
    pub fn lines(self, lines: &Lines) -> io::Result<()> {
        if self.is_json { Ok(()) } else { print(&lines.0) }
    }
}

pub fn print(text: &str) -> io::Result<()> {
    progress::aside(|| {
        let mut stdout = io::stdout().lock();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
    })
}

/// Only Sworn's own words ever start a line.
#[derive(Default)]
pub struct Lines(String);

impl Lines {
    pub fn sentence(mut self, sentence: impl Display) -> Self {
        self.0 += &(escape::visible(&sentence.to_string(), &[]) + "\n");
        self
    }

    pub fn field(self, label: &str, value: impl Display) -> Self {
        self.sentence(format_args!("{label:<LABEL_COLUMNS$}{value}"))
    }

    /// For text that a stranger may have chosen.
    pub fn text(self, label: &str, text: &str) -> Self {
        let literals = escape::literals(text, columns_after_label());
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels.zip(literals).fold(self, |lines, (label, literal)| lines.field(label, literal))
    }

    /// For words of Sworn's own that may quote a stranger.
    pub fn message(self, message: &str) -> Self {
        let lines = escape::wrapped(message, columns_after_label());
        lines[1..].iter().fold(self.sentence(&lines[0]), |lines, line| lines.field("", line))
    }

    /// Prints them on standard error.
    pub fn note(&self) {
        self.0.lines().for_each(progress::note);
    }

    pub fn nonce(self, nonce: Option<&str>) -> Self {
        match nonce {
            Some(nonce) => self.text("nonce", nonce),
            None => self.field("nonce", "none"),
        }
    }

    /// The whole statement.
    pub fn answer(self, answer: &Answer) -> Self {
        self.field("model", answer.model_id()).exchange(answer)
    }

    /// All of it but the model.
    pub fn exchange(self, answer: &Answer) -> Self {
        let lines = self.prefix(answer.prefix_len());
        if answer.is_prefix() {
            return lines;
        }
        let (prompt, given) = (answer.prompt_len(), answer.continuation_ids());
        let lines = match answer.prompt_ids() {
            [] => lines.field("prompt", format_args!("hidden, {prompt} tokens")),
            ids => lines.tokens("prompt", answer.prompt(), ids).hidden(answer.is_prompt_hidden()),
        };
        if !given.is_empty() {
            let lines = lines.tokens("scored", answer.continuation(), given);
            let lines = lines.field("tokens", format_args!("{prompt} + {}", given.len()));
            return lines.past(answer.past()).score(answer).nonce(answer.nonce());
        }
        let completion = answer.completion_ids();
        let lines = lines.tokens("completion", answer.completion(), completion);
        let stop = match answer.stop() {
            Stop::Limit => "at the limit",
            Stop::StopString => "at a stop string",
            _ => "at the end token",
        };
        lines
            .field("tokens", format_args!("{prompt} + {}", completion.len()))
            .past(answer.past())
            .score(answer)
            .rule(answer.decoding(), answer.ignore_eos(), answer.max_new_tokens())
            .stop_strings(answer.stop_strings())
            .constraint(answer.is_constrained())
            .nonce(answer.nonce())
            .field("stopped", stop)
    }

    /// Each role must be one of Sworn's own words.
    pub fn conversation(self, messages: &[Message]) -> Self {
        let message = |lines: Self, message: &Message| {
            let reasoning = message.reasoning.iter();
            let lines = reasoning.fold(lines, |lines, text| lines.text("reasoning", text));
            lines.text(&message.role, &message.content)
        };
        messages.iter().fold(self.sentence(""), message).sentence("")
    }

    fn tokens(self, label: &str, text: Option<&str>, ids: &[u32]) -> Self {
        match text {
            Some(text) => self.text(label, text),
            None => self.field(label, format_args!("ids {}", id_list(ids))),
        }
    }

    fn hidden(self, is_hidden: bool) -> Self {
        if is_hidden {
            self.field("hidden", "the proof shows only the prompt's length")
        } else {
            self
        }
    }

    fn score(self, answer: &Answer) -> Self {
        let Some((sum, is_greedy)) = answer.log_probability().zip(answer.is_greedy()) else {
            return self;
        };
        let tokens = answer.scores().len();
        self.field("log-prob", format_args!("{sum:.4}, of the last {tokens} tokens"))
            .field("is greedy", if is_greedy { "yes" } else { "no" })
    }

    pub fn prefix(self, tokens: usize) -> Self {
        if tokens == 0 {
            self
        } else {
            self.field("system", format_args!("hidden, {tokens} tokens"))
        }
    }

    pub fn unusual_prompt(self, answer: &Answer) -> Self {
        let warning =
            "Warning: the model was given these ids, which are not those of the prompt's text.";
        self.field("prompt ids", id_list(answer.prompt_ids())).sentence(warning)
    }

    pub fn past(self, past: Option<Past>) -> Self {
        let Some(Past { proof_id, tokens, .. }) = past else { return self };
        self.field("reused", format_args!("{tokens} tokens of the proof {proof_id}"))
    }

    pub fn constraint(self, is_constrained: bool) -> Self {
        if is_constrained { self.field("constraint", "yes") } else { self }
    }

    pub fn stop_strings(self, stop_strings: &[String]) -> Self {
        stop_strings.iter().fold(self, |lines, stop| lines.text("stop string", stop))
    }

    pub fn rule(self, decoding: Decoding, ignore_eos: bool, limit: usize) -> Self {
        let verb = if ignore_eos { "ignoring" } else { "honouring" };
        let rule = match decoding.temperature().zip(decoding.seed()) {
            None => "greedy".into(),
            Some((temperature, seed)) => {
                let top_k = decoding.top_k().map(|count| format!(", top-k {count}"));
                let top_p = decoding.top_p().map(|share| format!(", top-p {share}"));
                let limits: String = top_k.into_iter().chain(top_p).collect();
                format!("temperature {temperature}, seed {seed}{limits}")
            }
        };
        self.field("decoding", format_args!("{rule}, {verb} the end token"))
            .field("limit", format_args!("{limit} new tokens"))
    }
}

fn columns_after_label() -> usize {
    let sizes = [Term::stdout(), Term::stderr()].map(|terminal| terminal.size_checked());
    let columns = sizes[0].or(sizes[1]).map_or(UNLIMITED, |(_, columns)| columns.into());
    columns.saturating_sub(LABEL_COLUMNS)
}

pub fn id_list(ids: &[u32]) -> String {
    ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}
