//! The steps around a tokenizer's model. Each allowed step takes linear time and grows a text by a
//! small factor, and may appear only once in its stage, but for `Split`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{refused, shown};
use crate::Result;

const STAGE_BYTES: usize = 8 << 10;

/// How SentencePiece writes a space.
pub(super) const SPACE: &str = "▁";

pub(super) struct Stage {
    pub name: &'static str,
    /// The field in which a `Sequence` lists its steps.
    pub list: &'static str,
    pub allows: fn(&str, &Value) -> bool,
}

pub(super) const NORMALIZER: Stage = Stage {
    name: "normalizer",
    list: "normalizers",
    allows: |kind, step| match kind {
        "Lowercase" | "NFC" => true,
        "Prepend" => step["prepend"] == SPACE,
        "Replace" => replaces(step, " ", SPACE),
        _ => false,
    },
};

pub(super) const PRE_TOKENIZER: Stage = Stage {
    name: "pre_tokenizer",
    list: "pretokenizers",
    allows: |kind, _| {
        matches!(kind, "ByteLevel" | "Digits" | "Metaspace" | "Punctuation" | "Split")
    },
};

pub(super) const DECODER: Stage = Stage {
    name: "decoder",
    list: "decoders",
    allows: |kind, step| match kind {
        "ByteFallback" | "ByteLevel" | "Fuse" | "Metaspace" => true,
        "Replace" => replaces(step, SPACE, " "),
        // A 32-bit machine could not read a larger `start`.
        "Strip" => step["stop"] == 0 && u32::deserialize(&step["start"]).is_ok(),
        _ => false,
    },
};

fn replaces(step: &Value, from: &str, to: &str) -> bool {
    step["pattern"] == json!({ "String": from }) && step["content"] == to
}

/// Null, one step, or a `Sequence` of steps.
#[derive(Default, Serialize, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct Steps(pub Value);

impl TryFrom<Box<RawValue>> for Steps {
    type Error = &'static str;

    fn try_from(json: Box<RawValue>) -> std::result::Result<Self, Self::Error> {
        let small = Some(json.get()).filter(|json| json.len() <= STAGE_BYTES);
        let value = small.and_then(|json| serde_json::from_str(json).ok());
        value.map(Self).ok_or("a stage is too long or too deep")
    }
}

impl Steps {
    /// The steps, if the stage allows them all.
    pub(super) fn check(&self, stage: &Stage) -> Result<&[Value]> {
        let steps = match &self.0 {
            Value::Null => &[],
            sequence if sequence["type"] == "Sequence" => {
                sequence[stage.list].as_array().ok_or_else(|| malformed(stage))?.as_slice()
            }
            step => std::slice::from_ref(step),
        };
        for (index, step) in steps.iter().enumerate() {
            let kind = step["type"].as_str().ok_or_else(|| malformed(stage))?;
            let is_repeated =
                kind != "Split" && steps[..index].iter().any(|earlier| earlier["type"] == kind);
            if is_repeated || !(stage.allows)(kind, step) {
                let (stage, kind) = (stage.name, shown(kind));
                return Err(refused(format!(
                    "its {stage} has a {kind} step that is not supported"
                )));
            }
        }
        Ok(steps)
    }

    pub(super) fn build<T: DeserializeOwned>(&self, stage: &Stage) -> Result<Option<T>> {
        self.check(stage)?;
        serde_json::from_str(&self.0.to_string()).map_err(|_| malformed(stage))
    }
}

pub(super) fn malformed(stage: &Stage) -> crate::Error {
    refused(format!("its {} is malformed", stage.name))
}
