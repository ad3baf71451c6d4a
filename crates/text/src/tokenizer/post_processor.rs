//! The special tokens that a post-processor puts around a text.

use serde::Deserialize;
use serde_json::Value;

use super::at_most;
use super::steps::{Stage, Steps, malformed};
use crate::Result;

const SPECIAL_TOKENS: usize = 64;

/// `ByteLevel` only changes offsets.
const POST_PROCESSOR: Stage = Stage {
    name: "post_processor",
    list: "processors",
    allows: |kind, _| matches!(kind, "ByteLevel" | "TemplateProcessing"),
};

#[derive(Default)]
pub(super) struct PostProcessor {
    before: Vec<u32>,
    after: Vec<u32>,
}

impl PostProcessor {
    pub fn new(post_processor: &Steps) -> Result<Self> {
        let steps = post_processor.check(&POST_PROCESSOR)?;
        let own = match steps.iter().find(|step| step["type"] == "TemplateProcessing") {
            Some(step) => Self::read(step).ok_or_else(|| malformed(&POST_PROCESSOR))?,
            None => Self::default(),
        };
        at_most("tokens around a text", own.around(&[]).len(), SPECIAL_TOKENS)?;
        Ok(own)
    }

    fn read(step: &Value) -> Option<Self> {
        let ids = |pieces: &[Value]| {
            let lists = pieces.iter().map(|piece| {
                let name = piece["SpecialToken"]["id"].as_str()?;
                Vec::<u32>::deserialize(&step["special_tokens"][name]["ids"]).ok()
            });
            lists.collect::<Option<Vec<_>>>().map(|lists| lists.concat())
        };
        let pieces = step["single"].as_array()?;
        let text = pieces.iter().position(|piece| piece["Sequence"]["id"] == "A")?;
        Some(Self { before: ids(&pieces[..text])?, after: ids(&pieces[text + 1..])? })
    }

    pub fn around(&self, ids: &[u32]) -> Vec<u32> {
        [&self.before, ids, &self.after].concat()
    }

    /// The inverse of [`Self::around`].
    pub fn within<'a>(&self, ids: &'a [u32]) -> Option<&'a [u32]> {
        ids.strip_prefix(self.before.as_slice())?.strip_suffix(self.after.as_slice())
    }
}
