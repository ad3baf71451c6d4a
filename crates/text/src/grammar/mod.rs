//! Compiles what a reply must look like to a constraint.
//!
//! A verifier compiles a request's grammar again and compares, and a draw hashes the result. So the
//! *language* of a grammar is part of the format, and `docs/schemas.md` specifies it. It is written
//! here as a regular expression, derivre makes an automaton of that, and `minimal` gives the one
//! automaton that depends on the language alone.

mod expressions;
mod minimal;
mod schema;
#[cfg(test)]
mod tests;

use derivre::ExprRef;
use expressions::Expressions;
use serde::{Deserialize, Serialize};
use sworn_verifier::Constraint;

use crate::json::{Json, excerpt};
use crate::reply::{Dialect, END_THINK, HERMES, THINK, Thinking};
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    pub dialect: Dialect,
    /// Each name, with the schema of its arguments.
    pub tools: Vec<(String, Json)>,
    pub is_parallel: bool,
}

impl Grammar {
    pub fn compile(&self) -> Result<Constraint> {
        let all = &Expressions::default();
        let calls = self.calls.as_ref().map(|calls| calls.expression(all)).transpose()?;
        let calls = calls.unwrap_or(ExprRef::NO_MATCH);
        let mut body = match &self.text {
            Text::Nothing => calls,
            Text::Schema(schema) => all.or(&[schema::of_value(all, schema)?, calls]),
            Text::Free => self.free_text_or(all, calls),
        };
        if self.thinking != Thinking::Never {
            let thought = all.and(&[all.any_text(), all.not(all.containing(END_THINK))]);
            let after = all.concat(&[thought, all.literal(END_THINK), all.fixed("\n{0,2}"), body]);
            let without = all.and(&[body, all.not(all.starting(THINK))]);
            body = match self.thinking {
                Thinking::Begun => after,
                _ => all.or(&[all.concat(&[all.literal(THINK), after]), without]),
            };
        }
        all.automaton(body)?.ok_or_else(|| refused("no JSON value can be written for it"))
    }

    /// Free text has nothing that would be read as a call.
    fn free_text_or(&self, all: &Expressions, calls: ExprRef) -> ExprRef {
        let dialect = self.calls.as_ref().map(|calls| calls.dialect);
        let (anywhere, first) = dialect.map(Dialect::markers).unwrap_or_default();
        let marked = first.iter().map(|marker| all.starting(marker));
        let marked: Vec<_> = marked.chain(anywhere.map(|marker| all.containing(marker))).collect();
        let text = all.and(&[all.any_text(), all.not(all.or(&marked))]);
        let before_calls =
            if dialect == Some(Dialect::Hermes) { text } else { ExprRef::EMPTY_STRING };
        all.or(&[text, all.concat(&[before_calls, calls])])
    }
}

impl Calls {
    fn expression(&self, all: &Expressions) -> Result<ExprRef> {
        let key = if self.dialect == Dialect::Llama3 { "parameters" } else { "arguments" };
        let call = |(name, schema): &(String, Json)| {
            let arguments = schema::of_object(all, schema).map_err(|error| match error {
                Error::Schema(problem) => {
                    refused(format!("for the tool {:?}, {problem}", excerpt(name)))
                }
                other => other,
            })?;
            let members =
                [all.member("name", all.json(&name.as_str().into())), all.member(key, arguments)];
            Ok(all.between("{", all.concat(&[members[0], all.comma(), members[1]]), "}"))
        };
        let call = all.or(&self.tools.iter().map(call).collect::<Result<Vec<_>>>()?);
        let most = if self.is_parallel { u32::MAX } else { 1 };
        let (space, line_break) = (all.fixed(" ?"), all.literal("\n"));
        Ok(match self.dialect {
            Dialect::Hermes => {
                let call = all.between(HERMES[0], all.between("\n", call, "\n"), HERMES[1]);
                all.concat(&[space, all.list(call, line_break, 1, most)])
            }
            // Its template takes only one call back.
            Dialect::Llama3 => all.concat(&[space, call]),
            Dialect::Mistral => {
                all.concat(&[space, all.between("[", all.list(call, all.comma(), 1, most), "]")])
            }
        })
    }
}

fn refused(problem: impl Into<String>) -> Error {
    Error::Schema(problem.into())
}
