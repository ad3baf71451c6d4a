//! Qwen3.5's calls, which have each argument between tags. A string has no quotes there, so only the
//! tool's schema tells `7` the text from 7 the number.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use serde_json::value::RawValue;

use super::literals::is_in_name;
use super::{Call, SPACE, after};
use crate::json::Json;

pub(super) const FUNCTION: [&str; 2] = ["<function=", "</function>"];
const PARAMETER: [&str; 2] = ["<parameter=", "</parameter>"];

/// For each tool and parameter that takes a string, whether it takes a null too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextParameters(BTreeMap<(String, String), bool>);

impl TextParameters {
    /// Each name comes with the schema of its arguments.
    pub fn of(tools: &[(String, Json)]) -> Self {
        let mut texts = BTreeMap::new();
        for (tool, schema) in tools {
            for (key, own) in
                schema.get("properties").and_then(Json::as_object).into_iter().flatten()
            {
                if takes(own, "string") {
                    texts.insert((tool.clone(), key.clone()), takes(own, "null"));
                }
            }
        }
        Self(texts)
    }

    /// `<function=name>…</function>`, and the text after it.
    pub(super) fn call<'a>(&self, text: &'a str) -> Option<(Call, &'a str)> {
        let (name, mut rest) = after(FUNCTION[0], text)?.split_once('>')?;
        let (mut keys, mut members) = (BTreeSet::new(), Vec::new());
        while let Some(parameter) = after(PARAMETER[0], rest) {
            let (key, value);
            (key, rest) = parameter.split_once('>')?;
            (value, rest) = rest.split_once(PARAMETER[1])?;
            keys.insert(key).then_some(())?;
            members.push(format!("{}: {}", Value::from(key), self.json(name, key, value)));
        }
        let call = Call { name: name.into(), arguments: format!("{{{}}}", members.join(", ")) };
        name.chars().all(is_in_name).then_some((call, after(FUNCTION[1], rest)?))
    }

    fn json(&self, tool: &str, key: &str, value: &str) -> String {
        // The template writes an earlier call's constants as Python does.
        let bare = match value.trim_matches(SPACE) {
            "True" => "true",
            "False" => "false",
            "None" => "null",
            other => other,
        };
        let is_json = match self.0.get(&(tool.into(), key.into())) {
            Some(takes_null) => *takes_null && bare == "null",
            None => serde_json::from_str::<&RawValue>(bare).is_ok(),
        };
        let text = value.strip_prefix('\n').unwrap_or(value);
        if is_json {
            bare.into()
        } else {
            Value::from(text.strip_suffix('\n').unwrap_or(text)).to_string()
        }
    }
}

/// Whether a schema, or one of its alternatives, names this type.
fn takes(schema: &Json, kind: &str) -> bool {
    let items = |key| schema.get(key).and_then(Json::as_array).into_iter().flatten();
    schema.get("type").into_iter().chain(items("type")).any(|own| own.as_str() == Some(kind))
        || items("anyOf").chain(items("oneOf")).any(|own| takes(own, kind))
}
