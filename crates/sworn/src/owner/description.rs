//! Gathers what a commitment says about a model beside its program.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use sworn_verifier::Description;

use super::{chat_template, folder, tokenizer_files};
use crate::commitment::CONFIG_BYTES;
use crate::text::{Definition, Tokenizer};
use crate::{Error, Message, Result, chat};

pub(super) const CONFIG: &str = "config.json";
pub(super) const GENERATION_CONFIG: &str = "generation_config.json";
pub(super) const CHAT_TEMPLATE: &str = "chat_template.jinja";

#[derive(Deserialize)]
struct Generation {
    eos_token_id: Option<Ids>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token_id` must be a token id or a list of them")]
enum Ids {
    One(u32),
    Several(Vec<u32>),
}

/// The folder's `config.json` in one spelling, so that no editor changes a public model's id, and
/// without transformers' own bookkeeping, which can hold a private path.
pub(super) fn config(folder: &Path) -> Result<String> {
    let path = folder.join(CONFIG);
    let mut fields: BTreeMap<String, Value> =
        folder::parse(&path, &folder::text(&path, CONFIG_BYTES)?)?;
    // That one field of OPT's is no bookkeeping.
    fields.retain(|name, _| !name.starts_with('_') || name == "_remove_final_layer_norm");
    Ok(to_json(&fields))
}

pub(super) fn read(folder: &Path, config: String) -> Result<Description> {
    Ok(Description {
        compiler: sworn_models::COMPILER.into(),
        config,
        tokenizer: tokenizer(folder)?.unwrap_or_default(),
        chat_template: chat_template::read(folder)?.inspect(|template| try_out(template)),
        end_tokens: end_tokens(folder)?,
    })
}

/// It is checked here as a verifier will, before any weight is read.
fn tokenizer(folder: &Path) -> Result<Option<String>> {
    let Some(definition) = tokenizer_files::read(folder)? else { return Ok(None) };
    let json = to_json(&definition);
    Tokenizer::new(Definition::parse(&json)?)?;
    Ok(Some(json))
}

/// The model is of use without chats, so its owner is only warned.
fn try_out(template: &str) {
    if let Err(error @ Error::ChatTemplate(_)) =
        chat::render(template, &[Message::new("user", "Hi")])
    {
        tracing::warn!("{error}; chats will fail, and plain prompts will work");
    }
}

fn end_tokens(folder: &Path) -> Result<Vec<u32>> {
    for name in [GENERATION_CONFIG, CONFIG] {
        let path = folder.join(name);
        let generation: Option<Generation> = folder::optional_json(&path)?;
        match generation.and_then(|generation| generation.eos_token_id) {
            Some(Ids::One(id)) => return Ok(vec![id]),
            Some(Ids::Several(ids)) if ids.len() > Description::END_TOKENS => {
                let cause = format!("`eos_token_id` has over {} ids", Description::END_TOKENS);
                return Err(Error::ModelFile { path, cause: cause.into() });
            }
            Some(Ids::Several(ids)) => return Ok(ids),
            None => {}
        }
    }
    Ok(vec![])
}

/// Any crate of a build can make serde_json keep the order of keys, and no model's id may follow that.
fn to_json(value: &impl serde::Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("what was read as JSON is JSON");
    value.sort_all_objects();
    value.to_string()
}
