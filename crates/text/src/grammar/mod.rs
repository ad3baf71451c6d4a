//! Compiles what a reply must look like to a constraint.
//!
//! A verifier compiles a request's grammar again and compares, and a draw hashes the result. So the
//! *language* of a grammar is part of the format, and `docs/schemas.md` specifies it. It is written
//! here as a regular expression, derivre makes an automaton of that, and `minimal` gives the one
//! automaton that depends on the language alone.

mod calls;
mod expressions;
#[cfg(test)]
mod family_tests;
mod minimal;
mod notation;
mod schema;
#[cfg(test)]
mod tests;

pub use calls::Calls;
use derivre::ExprRef;
use expressions::Expressions;
use serde::{Deserialize, Serialize};
use sworn_verifier::Constraint;

use crate::json::Json;
use crate::reply::harmony::{CHANNEL, END, ENDS, MESSAGE, START};
use crate::reply::{Dialect, Tags, Thinking};
use crate::{Error, Result};

/// A server stores it with each job, so its JSON keeps its meaning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grammar {
    pub thinking: Thinking,
    /// What may follow the reasoning in place of calls.
    pub text: Text,
    pub calls: Option<Calls>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Nothing,
    Free,
    Schema(Json),
}

impl Grammar {
    pub fn compile(&self) -> Result<Constraint> {
        let all = &Expressions::default();
        let calls = self.calls.as_ref().map(|calls| calls.expression(all)).transpose()?;
        let calls = calls.unwrap_or(ExprRef::NO_MATCH);
        let (text, before_calls) = match &self.text {
            Text::Nothing => (ExprRef::NO_MATCH, ExprRef::EMPTY_STRING),
            Text::Schema(schema) => (schema::of_value(all, schema)?, ExprRef::EMPTY_STRING),
            Text::Free => self.free_text(all),
        };
        let body = all.or(&[text, all.concat(&[before_calls, calls])]);
        let whole = match self.thinking {
            Thinking::Never => body,
            Thinking::Begun(tags) => after_thought(all, tags, body),
            Thinking::Optional(tags) => all.or(&[
                all.between(tags.open(), after_thought(all, tags, body), ""),
                all.and(&[body, all.not(all.starting(tags.open()))]),
            ]),
            Thinking::Channels => on_channels(all, text, calls),
        };
        all.automaton(whole)?.ok_or_else(|| refused("no JSON value can be written for it"))
    }

    /// A text with nothing that would be read as a call, and what of it may come before calls.
    fn free_text(&self, all: &Expressions) -> (ExprRef, ExprRef) {
        if self.thinking == Thinking::Channels {
            return (without(all, &ENDS), ExprRef::EMPTY_STRING);
        }
        let dialect = self.calls.as_ref().map(|calls| calls.dialect);
        let (anywhere, first) = dialect.map(Dialect::markers).unwrap_or_default();
        let marked: Vec<_> = first.iter().map(|marker| all.starting(marker)).collect();
        let text = all.and(&[without(all, anywhere.as_slice()), all.not(all.or(&marked))]);
        (text, if first.is_empty() { text } else { ExprRef::EMPTY_STRING })
    }
}

/// The texts that have none of these markers.
fn without(all: &Expressions, markers: &[&str]) -> ExprRef {
    let marked: Vec<_> = markers.iter().map(|marker| all.containing(marker)).collect();
    all.and(&[all.any_text(), all.not(all.or(&marked))])
}

fn after_thought(all: &Expressions, tags: Tags, body: ExprRef) -> ExprRef {
    let close = tags.close();
    all.concat(&[without(all, &[close]), all.literal(close), all.fixed("\n{0,2}"), body])
}

/// Any messages of reasoning, and then one with the text or a call.
fn on_channels(all: &Expressions, text: ExprRef, call: ExprRef) -> ExprRef {
    let channel = all.between(CHANNEL, all.fixed("analysis|commentary"), MESSAGE);
    let thought = all.concat(&[channel, without(all, &ENDS), all.literal(END), all.literal(START)]);
    let header = all.between(&format!("{CHANNEL}final"), calls::json_type(all), MESSAGE);
    all.concat(&[all.repeat(thought, 0, u32::MAX), all.or(&[all.concat(&[header, text]), call])])
}

fn refused(problem: impl Into<String>) -> Error {
    Error::Schema(problem.into())
}
