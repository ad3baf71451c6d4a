//! The forms in which families of models call tools.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::literals::{self, GEMMA_QUOTE};
use super::parameters::FUNCTION;
use super::{Call, SPACE, TextParameters, after, harmony, json, past};

pub const HERMES: [&str; 2] = ["<tool_call>", "</tool_call>"];
pub const GEMMA: [&str; 2] = ["<|tool_call>", "<tool_call|>"];
pub const PHI: [&str; 2] = ["<|tool_call|>", "<|/tool_call|>"];
pub const FUNCTOOLS: &str = "functools";
pub const DEEPSEEK_CALLS: [&str; 2] = ["<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"];
pub const DEEPSEEK_CALL: [&str; 2] = ["<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"];
pub const DEEPSEEK_SEPARATOR: &str = "<｜tool▁sep｜>";
pub const FENCE: [&str; 2] = ["```json", "```"];
const FUNCTOOLS_LIST: &str = "functools[";
const LLAMA3: &str = "<|python_tag|>";
const LLAMA4: [&str; 2] = ["<|python_start|>", "<|python_end|>"];
const MISTRAL: &str = "[TOOL_CALLS]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// `<tool_call>{"name": …, "arguments": …}</tool_call>` for each call. Qwen has it too.
    Hermes,
    /// `{"name": …, "parameters": …}` at the reply's start.
    Llama3,
    /// `[TOOL_CALLS]` and a list of calls, or for each call that marker, a name and its arguments.
    Mistral,
    /// Between its markers, a name and then the arguments in a fenced block.
    DeepSeek3,
    /// The same with no fence.
    DeepSeek31,
    /// `functools` and a list of calls, as vLLM's template asks of Phi-4-mini.
    Functools,
    /// `<|tool_call>call:name{key:value}<tool_call|>` for each call.
    Gemma4,
    /// A message to the tool, which `channels` reads.
    Harmony,
    /// Llama 3's form, or else Python's.
    Llama4,
    /// `<|tool_call|>`, and a call or a list of them.
    Phi4,
    /// `[name(key=value)]` at the reply's start, or else Llama 3's form.
    Python,
    /// Between Hermes's markers, `<function=name>` and a tag for each argument.
    Qwen3_5,
}

impl Dialect {
    /// The one in which a chat template writes calls. Verdicts depend on it, so for the recipes that
    /// exist it never changes.
    pub fn of(template: &str) -> Option<Self> {
        let has = |text| template.contains(text);
        Some(match () {
            () if has(HERMES[0]) && has(FUNCTION[0]) => Self::Qwen3_5,
            // Other families put XML between the same markers.
            () if has(FUNCTION[0]) || has("<arg_key>") => return None,
            () if has(HERMES[0]) => Self::Hermes,
            () if has(MISTRAL) => Self::Mistral,
            () if harmony::is_used_by(template) => Self::Harmony,
            () if has(DEEPSEEK_CALL[0]) && has(FENCE[0]) => Self::DeepSeek3,
            () if has(DEEPSEEK_CALL[0]) => Self::DeepSeek31,
            () if has(GEMMA[0]) => Self::Gemma4,
            () if has(PHI[0]) => Self::Phi4,
            () if has(FUNCTOOLS_LIST) => Self::Functools,
            () if has("[func_name1(") => Self::Python,
            () if has("<|header_start|>") && has("\"parameters\": ") => Self::Llama4,
            () if has("ipython") && has("\"parameters\": ") => Self::Llama3,
            () => return None,
        })
    }

    /// Whether a call of this tool can be read back. Some forms put no quotes around a name.
    pub fn can_name(self, tool: &str) -> bool {
        use Dialect::*;
        !matches!(self, DeepSeek3 | DeepSeek31 | Gemma4 | Harmony | Python | Qwen3_5)
            || tool.chars().all(literals::is_in_name)
    }

    /// Those that a constraint writes for a call.
    pub(super) fn tokens(self) -> &'static [&'static str] {
        match self {
            Self::Hermes => &HERMES,
            Self::DeepSeek3 | Self::DeepSeek31 => &[
                DEEPSEEK_CALLS[0],
                DEEPSEEK_CALLS[1],
                DEEPSEEK_CALL[0],
                DEEPSEEK_CALL[1],
                DEEPSEEK_SEPARATOR,
            ],
            Self::Gemma4 => &[GEMMA[0], GEMMA[1], GEMMA_QUOTE],
            Self::Phi4 => &PHI,
            _ => &[],
        }
    }

    /// What starts calls anywhere in a text, and what does so only as its first word. Mistral's
    /// marker is a special token, which no constraint allows, so its list may also stand alone.
    pub(crate) fn markers(self) -> (Option<&'static str>, &'static [&'static str]) {
        match self {
            Self::Hermes | Self::Qwen3_5 => (Some(HERMES[0]), &[]),
            Self::Llama3 => (None, &["{", LLAMA3]),
            Self::Mistral => (Some(MISTRAL), &["["]),
            Self::DeepSeek3 | Self::DeepSeek31 => (Some(DEEPSEEK_CALLS[0]), &[]),
            Self::Functools => (Some(FUNCTOOLS_LIST), &[]),
            Self::Gemma4 => (Some(GEMMA[0]), &[]),
            Self::Harmony => (None, &[]),
            Self::Llama4 | Self::Python => (None, &["{", "[", LLAMA4[0]]),
            Self::Phi4 => (Some(PHI[0]), &[]),
        }
    }

    /// The calls of the one form that this text starts with, and the text after it.
    pub(super) fn next<'a>(self, text: &'a str, texts: &TextParameters) -> Found<'a> {
        match self {
            Self::Hermes => closed(one(after(HERMES[0], text)?), HERMES[1]),
            Self::Llama3 => one(after(LLAMA3, text).unwrap_or(past(";", text))),
            Self::Mistral => list(past(MISTRAL, text)).or_else(|| mistral(after(MISTRAL, text)?)),
            Self::DeepSeek3 | Self::DeepSeek31 => {
                let call = deepseek(after(DEEPSEEK_CALL[0], past(DEEPSEEK_CALLS[0], text))?);
                let (calls, rest) = closed(call, DEEPSEEK_CALL[1])?;
                Some((calls, past(DEEPSEEK_CALLS[1], rest)))
            }
            Self::Functools => list(after(FUNCTOOLS, text)?),
            Self::Gemma4 => {
                let call = literals::gemma_call(after("call:", after(GEMMA[0], text)?)?);
                closed(call.map(|(call, rest)| (vec![call], rest)), GEMMA[1])
            }
            Self::Harmony => None,
            Self::Llama4 | Self::Python => {
                let text = past(LLAMA4[1], past(LLAMA4[0], past(";", text)));
                let (calls, rest) = one(text).or_else(|| literals::python_calls(text))?;
                Some((calls, past(LLAMA4[1], rest)))
            }
            Self::Qwen3_5 => {
                let call = texts.call(after(HERMES[0], text)?);
                closed(call.map(|(call, rest)| (vec![call], rest)), HERMES[1])
            }
            Self::Phi4 => {
                let text = after(PHI[0], text)?;
                closed(list(text).or_else(|| one(text)), PHI[1])
            }
        }
    }
}

/// Calls, and the text after them.
type Found<'a> = Option<(Vec<Call>, &'a str)>;

/// The reply's last call needs no closing marker.
fn closed<'a>(found: Found<'a>, marker: &str) -> Found<'a> {
    let (calls, rest) = found?;
    let is_last = rest.trim_start_matches(SPACE).is_empty();
    Some((calls, if is_last { rest } else { after(marker, rest)? }))
}

fn one(text: &str) -> Found<'_> {
    json::<Written>(text).map(|(call, rest)| (vec![call.into()], rest))
}

fn list(text: &str) -> Found<'_> {
    json::<Vec<Written>>(text).map(|(all, rest)| (all.into_iter().map(Call::from).collect(), rest))
}

/// With the arguments that the text starts with.
fn named<'a>(name: &str, text: &'a str) -> Found<'a> {
    let (arguments, rest) = json::<&RawValue>(text)?;
    let (name, arguments) = (name.trim_matches(SPACE).into(), arguments.get().into());
    Some((vec![Call { name, arguments }], rest))
}

fn mistral(text: &str) -> Found<'_> {
    let (head, rest) = text.split_at(text.find('{')?);
    named(head.strip_suffix("[ARGS]").unwrap_or(head).split("[CALL_ID]").next()?, rest)
}

fn deepseek(text: &str) -> Found<'_> {
    let (head, rest) = text.split_once(DEEPSEEK_SEPARATOR)?;
    if after("{", rest).is_some() {
        return named(head, rest);
    }
    let (name, rest) = rest.split_once(FENCE[0]).filter(|_| head == "function")?;
    let (calls, rest) = named(name, rest)?;
    Some((calls, after(FENCE[1], rest)?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<'a> {
    name: String,
    #[serde(borrow, alias = "parameters")]
    arguments: &'a RawValue,
    #[serde(default, rename = "id")]
    _id: IgnoredAny,
    #[serde(default, rename = "type")]
    _type: IgnoredAny,
}

impl From<Written<'_>> for Call {
    fn from(Written { name, arguments, .. }: Written) -> Self {
        Self { name, arguments: arguments.get().into() }
    }
}
