//! Joins a folder's tokenizer files into one definition, as transformers 5 reads them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::chat_template::SPECIAL_TOKENS;
use super::description::CONFIG;
use super::folder;
use crate::text::{AddedToken, Bpe, Definition, Merge, QWEN2_PATTERN};
use crate::{Error, Result};

pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const SETTINGS: &str = "tokenizer_config.json";
/// What GPT-2's older tokenizer saves in place of `tokenizer.json`.
pub(super) const OLDER_FILES: [&str; 2] = ["vocab.json", "merges.txt"];

/// The fields of `tokenizer_config.json` that change how a text is split.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    tokenizer_class: Option<String>,
    add_prefix_space: Option<bool>,
    add_bos_token: Option<bool>,
    add_eos_token: Option<bool>,
    legacy: Option<bool>,
    added_tokens_decoder: BTreeMap<u32, AddedToken>,
}

/// The special tokens that `tokenizer_config.json` or `special_tokens_map.json` names.
#[derive(Default, Deserialize)]
struct Roles {
    bos_token: Option<Named>,
    eos_token: Option<Named>,
    unk_token: Option<Named>,
    pad_token: Option<Named>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a special token must be a text or an object")]
enum Named {
    Text(String),
    Token(AddedToken),
}

/// None if the folder has no tokenizer.
pub(super) fn read(folder: &Path) -> Result<Option<Definition>> {
    #[derive(Deserialize)]
    struct Config {
        model_type: String,
    }
    let config: Option<Config> = folder::optional_json(&folder.join(CONFIG))?;
    let mut settings: Settings = folder::optional_json(&folder.join(SETTINGS))?.unwrap_or_default();
    let family = config.as_ref().map_or("", |config| &config.model_type);
    let mut definition = match folder::optional_text(&folder.join(TOKENIZER))? {
        Some(json) => Definition::parse(&json)?,
        None => {
            let Some(mut definition) = read_older(folder)? else { return Ok(None) };
            settings.tokenizer_class.get_or_insert_with(|| "GPT2Tokenizer".into());
            settings.assign_roles(folder, &mut definition)?;
            settings.set_steps(family, &mut definition);
            if definition.pre_tokenizer.0.is_null() {
                return Err(Error::Tokenizer(format!(
                    "only transformers knows how a {} splits text; load it there, and commit the \
                     tokenizer.json that `save_pretrained` writes",
                    settings.tokenizer_class.unwrap_or_default()
                )));
            }
            return Ok(Some(definition));
        }
    };
    settings.add_listed_tokens(&mut definition);
    // transformers takes a Mistral's file as it is.
    if family != "mistral" {
        settings.set_steps(family, &mut definition);
    }
    Ok(Some(definition))
}

fn read_older(folder: &Path) -> Result<Option<Definition>> {
    let [vocabulary, path] = OLDER_FILES.map(|name| folder.join(name));
    let Some(vocab) = folder::optional_json(&vocabulary)? else { return Ok(None) };
    let lines = folder::text(&path, Definition::MAX_BYTES)?;
    let lines = lines.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
    let Some(merges) = lines.map(Merge::from_line).collect() else {
        return Err(Error::ModelFile { path, cause: "a line is not two tokens".into() });
    };
    let mut definition =
        Definition { model: Bpe { vocab, merges, ..Bpe::default() }, ..Definition::default() };
    definition.decoder.0 = byte_level(true);
    Ok(Some(definition))
}

impl Settings {
    fn add_listed_tokens(&mut self, definition: &mut Definition) {
        let listed = std::mem::take(&mut self.added_tokens_decoder).into_iter();
        add_missing(definition, listed.map(|(id, token)| AddedToken { id, ..token }));
    }

    /// What only a `tokenizer.json` would hold: the special tokens, and those around each text.
    fn assign_roles(&mut self, folder: &Path, definition: &mut Definition) -> Result<()> {
        let roles = |name| folder::optional_json(&folder.join(name)).map(Option::unwrap_or_default);
        let own: Roles = roles(SETTINGS)?;
        let is_older = self.added_tokens_decoder.is_empty();
        let mapped = if is_older { roles(SPECIAL_TOKENS)? } else { Roles::default() };
        self.add_listed_tokens(definition);

        let usual = || Named::Text("<|endoftext|>".into());
        let [first, last, unknown, padding] = [
            Some(mapped.bos_token.or(own.bos_token).unwrap_or_else(usual)),
            Some(mapped.eos_token.or(own.eos_token).unwrap_or_else(usual)),
            Some(mapped.unk_token.or(own.unk_token).unwrap_or_else(usual)),
            mapped.pad_token.or(own.pad_token),
        ]
        .map(|named| named?.find(definition));
        let ids = |token: &Option<AddedToken>, is_added: Option<bool>| {
            let id = token.as_ref().filter(|_| is_added == Some(true)).map(|token| token.id);
            json!({ "ids": Vec::from_iter(id) })
        };
        let around = [ids(&first, self.add_bos_token), ids(&last, self.add_eos_token)];
        let piece = |kind: &str, id: &str| json!({ kind: { "id": id } });
        definition.post_processor.0 = json!({
            "type": "TemplateProcessing",
            "single": [piece("SpecialToken", "first"), piece("Sequence", "A"), piece("SpecialToken", "last")],
            "special_tokens": { "first": around[0], "last": around[1] },
        });
        add_missing(definition, [first, last, unknown, padding].into_iter().flatten());
        Ok(())
    }

    /// For these classes transformers splits text its own way, whatever `tokenizer.json` says.
    /// SmolLM2's file, for one, also splits at digits.
    fn set_steps(&self, family: &str, definition: &mut Definition) {
        let class = self.tokenizer_class.as_deref().map(|class| class.trim_end_matches("Fast"));
        let class = if family == "qwen2" { Some("Qwen2Tokenizer") } else { class };
        let mut bytes = byte_level(self.add_prefix_space.unwrap_or(false));
        let composed = json!({ "type": "NFC" });
        (definition.normalizer.0, definition.pre_tokenizer.0) = match class {
            Some("GPT2Tokenizer") => (Value::Null, bytes),
            Some("GPTNeoXTokenizer") => (composed, bytes),
            Some("Qwen2Tokenizer") => {
                bytes["use_regex"] = false.into();
                let words = json!({
                    "type": "Split", "pattern": { "Regex": QWEN2_PATTERN }, "behavior": "Isolated",
                    "invert": false
                });
                (composed, json!({ "type": "Sequence", "pretokenizers": [words, bytes] }))
            }
            Some("LlamaTokenizer") if definition.model.byte_fallback => {
                let scheme = match (self.add_prefix_space, self.legacy) {
                    (Some(false), _) => "never",
                    (_, Some(true)) => "always",
                    _ => "first",
                };
                let spaces = json!({
                    "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false
                });
                (Value::Null, spaces)
            }
            _ => return,
        };
    }
}

impl Named {
    /// With its id, if the tokenizer has it.
    fn find(self, definition: &Definition) -> Option<AddedToken> {
        let token = match self {
            Self::Text(content) => AddedToken { content, ..AddedToken::default() },
            Self::Token(token) => token,
        };
        let added = definition.added_tokens.iter().find(|added| added.content == token.content);
        let id = *added.map(|added| &added.id).or(definition.model.vocab.get(&token.content))?;
        Some(AddedToken { id, special: true, ..token })
    }
}

fn add_missing(definition: &mut Definition, tokens: impl Iterator<Item = AddedToken>) {
    let added = &mut definition.added_tokens;
    let mut known: HashSet<_> = added.iter().map(|token| token.content.clone()).collect();
    added.extend(tokens.filter(|token| known.insert(token.content.clone())));
}

fn byte_level(add_prefix_space: bool) -> Value {
    json!({ "type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": true })
}
