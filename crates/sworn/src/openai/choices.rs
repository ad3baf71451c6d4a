//! A completion's or a chat's response, as the choices that its parts add up to.
//!
//! Each field is compared, or is a label that says nothing of the answer (`id`, `created`, a
//! model's name), or is rejected.

use std::collections::BTreeMap;

use serde_json::Value;

use super::claims::{Fields, compare, compare_given, rejected, says_nothing};
use super::json::Object;
use super::proven::Proven;
use super::request::CHOICES;
use super::{Endpoint, report};
use crate::difference::between_texts;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    is_streamed: bool,
    by_index: BTreeMap<usize, ClaimedChoice>,
    /// The fields beside `choices`. Those that a stream repeats must be the same each time.
    envelope: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct ClaimedChoice {
    texts: report::Texts,
    calls: Vec<Value>,
    finish_reason: Value,
    statement: Value,
    logprobs: Value,
}

impl Choices {
    pub fn new(is_streamed: bool) -> Self {
        Self { is_streamed, ..Self::default() }
    }

    /// Whether any part so far has more than a role.
    pub fn says_anything(&self) -> bool {
        self.by_index.values().any(|choice| {
            choice.texts.iter().any(|text| !text.is_empty()) || !choice.calls.is_empty()
        })
    }

    /// Takes in the whole response, or the next chunk of a stream.
    pub fn add(&mut self, part: Value) -> Result<()> {
        if part.get("choices").is_none() {
            return Err(Error::Response("it has no `choices`, so it is no completion".into()));
        }
        let mut part = Fields::of(part, "")?;
        let Value::Array(choices) = part.take("choices") else {
            return Err(rejected("its `choices` is not a list"));
        };
        let was_stated = !self.field("sworn").is_null();
        for name in ["id", "object", "created", "model", "usage", "sworn"] {
            let value = part.take(name);
            // A client may go by `object` to find a chunk's text, so none may lack it.
            if value.is_null() && name != "object" {
                continue;
            }
            if *self.envelope.entry(name).or_insert_with(|| value.clone()) != value {
                return Err(rejected(format_args!("its events differ in `{name}`")));
            }
        }
        part.finish()?;
        // Clients look for it beside the `finish_reason`. A later event may only repeat it.
        let is_end = choices.iter().any(|choice| !choice["finish_reason"].is_null());
        if self.is_streamed && !is_end && !was_stated && !self.field("sworn").is_null() {
            return Err(rejected("its `sworn` is not in the event with its `finish_reason`"));
        }
        // Clients go by a choice's place as often as by its index.
        if self.is_streamed && choices.len() > 1 {
            return Err(rejected("one of its events has several `choices`"));
        }
        choices
            .into_iter()
            .enumerate()
            .try_for_each(|(place, choice)| self.add_choice(place, choice))
    }

    fn add_choice(&mut self, place: usize, choice: Value) -> Result<()> {
        let endpoint = self.endpoint()?;
        let mut fields = Fields::of(choice, &format!("choices[{place}]"))?;
        let index = fields.take("index").as_u64().filter(|index| *index < CHOICES as u64);
        let index =
            index.map(|index| index as usize).filter(|index| self.is_streamed || *index == place);
        let index = index.ok_or_else(|| rejected("a choice's `index` is not its place"))?;
        let choice = self.by_index.entry(index).or_default();
        if !choice.finish_reason.is_null() {
            return Err(rejected("its choice goes on after its `finish_reason`"));
        }
        choice.finish_reason = fields.take("finish_reason");
        if !choice.finish_reason.is_null() {
            choice.statement = fields.take("sworn");
            choice.logprobs = fields.take("logprobs");
        }
        if endpoint == Endpoint::Completion {
            choice.texts[1] += &fields.text("text")?;
        } else {
            let name = if self.is_streamed { "delta" } else { "message" };
            choice.add_message(
                Fields::of(fields.take(name), &fields.name(name))?,
                self.is_streamed,
            )?;
        }
        fields.finish()
    }

    pub fn field(&self, name: &str) -> &Value {
        self.envelope.get(name).unwrap_or(&Value::Null)
    }

    pub fn endpoint(&self) -> Result<Endpoint> {
        match (self.field("object").as_str(), self.is_streamed) {
            (Some("text_completion"), _) => Ok(Endpoint::Completion),
            (Some("chat.completion"), false) | (Some("chat.completion.chunk"), true) => {
                Ok(Endpoint::Chat)
            }
            _ => Err(rejected("its `object` is not that of a completion in this form")),
        }
    }

    /// Whether this choice's pieces were replaced. Of the other choices it checks only that they are
    /// there, and add up to `usage`.
    pub fn check(&self, proven: &Proven, index: usize) -> Result<bool> {
        let (count, report) = (proven.body.map_or(1, |body| body.choices()), &proven.report);
        if !self.by_index.keys().copied().eq(0..count) {
            let hint =
                if proven.body.is_none() { "; for several, give the request too" } else { "" };
            return Err(rejected(format_args!("its `choices` is not a list of {count}{hint}")));
        }
        let choice = &self.by_index[&index];
        let (statement, unused) = match count {
            1 => (self.field("sworn"), &choice.statement),
            _ => (&choice.statement, self.field("sworn")),
        };
        if !unused.is_null() {
            return Err(rejected("its `sworn` is out of place"));
        }
        // A stream cannot take back a piece that a later byte voids, so its `sworn` replaces them.
        let mut stated = report.statement_after(&choice.texts);
        let is_replaced = self.is_streamed
            && ["text", "reasoning_content"].iter().all(|name| statement[name] == stated[name])
            && proven.voids(&choice.texts);
        choice.check(proven, is_replaced)?;
        let mut usage = report::usage(report.prompt_tokens as u64, report.completion_tokens as u64);
        if let Some(body) = proven.body.filter(|_| count > 1) {
            stated = report::among_several(
                stated,
                report,
                self.field("id").as_str().unwrap_or_default(),
                index,
            );
            usage = self.total_usage(body.draws).unwrap_or_default();
        }
        compare_given(self.field("usage"), &usage, "usage")?;
        compare_given(statement, &stated, "sworn").map(|()| is_replaced)
    }

    /// By each choice's own word, which its own proof checks. A prompt counts once.
    fn total_usage(&self, draws: usize) -> Option<Value> {
        let statements = || self.by_index.values().map(|choice| &choice.statement);
        let prompts = statements().step_by(draws).map(|own| own["prompt_tokens"].as_u64());
        let completions =
            statements().map(|own| Some(own["completion_ids"].as_array()?.len() as u64));
        let prompt = { prompts }.try_fold(0_u64, |sum, own| sum.checked_add(own?))?;
        Some(report::usage(prompt, completions.sum::<Option<_>>()?))
    }
}

impl ClaimedChoice {
    /// Clients join the pieces of a call in different ways, so each must come whole and in order.
    fn add_message(&mut self, mut message: Fields, is_streamed: bool) -> Result<()> {
        let role = message.take("role");
        if !role.is_null() && role != "assistant" {
            return Err(rejected(format_args!(
                "its `{}` is not \"assistant\"",
                message.name("role")
            )));
        }
        self.texts[0] += &message.text("reasoning_content")?;
        self.texts[1] += &message.text("content")?;
        let calls = match message.take("tool_calls") {
            Value::Array(calls) => calls,
            Value::Null => vec![],
            _ => return Err(rejected("its `tool_calls` is not a list")),
        };
        for mut call in calls {
            let index = call.as_object_mut().and_then(|call| call.remove("index"));
            if index.map_or(is_streamed, |index| index != self.calls.len()) {
                return Err(rejected("the `index` of one of its `tool_calls` is not its place"));
            }
            self.calls.push(call);
        }
        message.finish()
    }

    fn check(&self, proven: &Proven, is_replaced: bool) -> Result<()> {
        let report = &proven.report;
        if !is_replaced {
            for ((own, claimed), part) in
                report.texts.iter().zip(&self.texts).zip(["reasoning", "text"]).rev()
            {
                if let Some(difference) =
                    between_texts(own, claimed, &format!("the response's {part}"))
                {
                    let hint = if self.calls.is_empty() || proven.body.is_some() {
                        ""
                    } else {
                        "; for calls of tools, give the request too"
                    };
                    return Err(rejected(format_args!(
                        "the proven {part} is not its {part}: {difference}{hint}"
                    )));
                }
            }
        }
        let calls = (0..report.calls.len()).map(|index| report.call(index)).collect();
        compare(&self.calls.as_slice().into(), &calls, "tool_calls")?;
        if !report.logprobs.is_null() {
            compare(&self.logprobs, &report.logprobs, "logprobs")?;
        } else if !says_nothing(&self.logprobs) {
            let hint = if proven.body.is_none() { "; give the request too" } else { "" };
            return Err(rejected(format_args!("its field \"logprobs\" is not proved{hint}")));
        }
        let reason = report.finish_reason;
        let is_same = self.finish_reason == reason;
        is_same
            .then_some(())
            .ok_or_else(|| rejected(format_args!("its `finish_reason` is not {reason:?}")))
    }
}
