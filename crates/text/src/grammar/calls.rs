//! The calls that are written for a request's tools, in each family's form.

use derivre::ExprRef;
use serde::{Deserialize, Serialize};

use super::expressions::{Expressions, Notation};
use super::{refused, schema};
use crate::json::{Json, excerpt};
use crate::reply::Dialect;
use crate::reply::dialect::{
    DEEPSEEK_CALL, DEEPSEEK_CALLS, DEEPSEEK_SEPARATOR, FENCE, FUNCTOOLS, GEMMA, HERMES, PHI,
};
use crate::reply::harmony::{CHANNEL, CONSTRAIN, MESSAGE, TO_TOOL};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    pub dialect: Dialect,
    /// Each name, with the schema of its arguments.
    pub tools: Vec<(String, Json)>,
    pub is_parallel: bool,
}

impl Calls {
    pub(super) fn expression(&self, all: &Expressions) -> Result<ExprRef> {
        let each = self.tools.iter().map(|(name, schema)| self.call(all, name, schema));
        let call = all.or(&each.collect::<Result<Vec<_>>>()?);
        let most = if self.is_parallel { u32::MAX } else { 1 };
        let list = || all.between("[", all.list(call, all.comma(), 1, most), "]");
        let series = |call, separator| all.list(call, all.fixed(separator), 1, most);
        let around = |[open, close]: [&str; 2], inner| all.between(open, inner, close);
        let calls = match self.dialect {
            Dialect::Hermes => series(around(HERMES, all.between("\n", call, "\n")), "\n"),
            // Llama 3's template takes only one call back.
            Dialect::Llama3 | Dialect::Llama4 => call,
            Dialect::Mistral => list(),
            Dialect::DeepSeek3 | Dialect::DeepSeek31 => {
                around(DEEPSEEK_CALLS, series(around(DEEPSEEK_CALL, call), "\n?"))
            }
            Dialect::Functools => all.between(FUNCTOOLS, list(), ""),
            Dialect::Gemma4 => series(around(GEMMA, call), "\n?"),
            // An end token ends its one call, and a space would be part of the header.
            Dialect::Harmony => return Ok(call),
            Dialect::Phi4 => around(PHI, all.or(&[call, list()])),
            Dialect::Python | Dialect::Qwen3_5 => {
                let form = if self.dialect == Dialect::Python { "Python's form" } else { "XML" };
                return Err(refused(format!(
                    "this model's chat template asks for calls in {form}, which cannot be \
                     constrained; set `tool_choice` to `auto`, with no `strict` tool and no format"
                )));
            }
        };
        Ok(all.concat(&[all.fixed(" ?"), calls]))
    }

    /// Without the markers that all tools share.
    fn call(&self, all: &Expressions, name: &str, schema: &Json) -> Result<ExprRef> {
        let notation =
            if self.dialect == Dialect::Gemma4 { Notation::Gemma } else { Notation::Json };
        let arguments = all.written_in(notation, || schema::of_object(all, schema));
        let arguments = arguments.map_err(|error| match error {
            Error::Schema(problem) => {
                refused(format!("for the tool {:?}, {problem}", excerpt(name)))
            }
            other => other,
        })?;
        let behind = |start: String| all.between(&start, arguments, "");
        let object = |key| {
            let members = [all.member("name", all.json(&name.into())), all.member(key, arguments)];
            all.between("{", all.concat(&[members[0], all.comma(), members[1]]), "}")
        };
        Ok(match self.dialect {
            Dialect::Hermes
            | Dialect::Mistral
            | Dialect::Functools
            | Dialect::Phi4
            | Dialect::Qwen3_5 => object("arguments"),
            Dialect::Llama3 | Dialect::Llama4 | Dialect::Python => object("parameters"),
            Dialect::DeepSeek3 => {
                let fenced = all.between(FENCE[0], all.between("\n", arguments, "\n"), FENCE[1]);
                all.between(&format!("function{DEEPSEEK_SEPARATOR}{name}\n"), fenced, "")
            }
            Dialect::DeepSeek31 => behind(format!("{name}{DEEPSEEK_SEPARATOR}")),
            Dialect::Gemma4 => behind(format!("call:{name}")),
            Dialect::Harmony => {
                let (channel, tool) = (format!("{CHANNEL}commentary"), format!("{TO_TOOL}{name}"));
                let heads =
                    [channel.clone() + &tool, tool + &channel].map(|head| all.literal(&head));
                all.concat(&[all.or(&heads), json_type(all), behind(MESSAGE.into())])
            }
        })
    }
}

/// How a header of Harmony's may say that its message is JSON.
pub(super) fn json_type(all: &Expressions) -> ExprRef {
    let starts = [" ", CONSTRAIN, &format!(" {CONSTRAIN}")].map(|start| all.literal(start));
    all.optional(all.between("", all.or(&starts), "json"))
}
