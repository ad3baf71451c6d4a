//! Joins a folder's tokenizer files into one definition, as transformers 5 reads them.

mod class;
mod tokens;

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use sworn_text::tokenizer::{Bpe, Definition, Merge};

use super::folder;
use super::names::{CONFIG, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY_AND_MERGES};
use crate::{Error, Result};
use class::Class;
use tokens::Tokens;

/// transformers mends the pattern only of a tokenizer with more tokens.
const MENDED_TOKENS: usize = 100_000;

/// The fields of `tokenizer_config.json` that change how a text is split.
#[derive(Default, Deserialize)]
struct Settings {
    tokenizer_class: Option<String>,
    add_prefix_space: Option<bool>,
    add_bos_token: Option<bool>,
    add_eos_token: Option<bool>,
    legacy: Option<bool>,
    fix_mistral_regex: Option<bool>,
}

struct Files {
    /// The text of `tokenizer.json`.
    json: Option<String>,
    settings: Settings,
    class: Class,
    tokens: Tokens,
}

/// None if the folder has no tokenizer.
pub(super) fn read(folder: &Path) -> Result<Option<Definition>> {
    let Files { json, settings, class, tokens } = Files::read(folder)?;
    let mut definition = match &json {
        Some(json) => Definition::parse(json)?,
        None => match read_older(folder)? {
            Some(definition) if class.is_byte_level() => definition,
            Some(_) => {
                return Err(sworn_text::Error::Tokenizer(format!(
                    "only transformers knows how a {} splits text; load it there, and commit the \
                     tokenizer.json that `save_pretrained` writes",
                    settings.tokenizer_class.unwrap_or_default()
                ))
                .into());
            }
            None => return Ok(None),
        },
    };
    class.set_steps(&settings, tokens.text_of("unk_token"), &mut definition);
    tokens.add_to(&mut definition, class);
    if settings.fix_mistral_regex == Some(true) && definition.model.vocab.len() > MENDED_TOKENS {
        class::mend_pattern(&mut definition.pre_tokenizer.0);
    }

    // With a `tokenizer.json`, the settings have no say in the tokens around a text.
    let [first, last] = match (&json, class) {
        (None, _) => {
            [settings.add_bos_token, settings.add_eos_token].map(|adds| adds == Some(true))
        }
        (Some(_), Class::CodeLlama) => [true, false],
        (Some(_), Class::GptNeoX) => [false, false],
        (Some(_), _) => return Ok(Some(definition)),
    };
    let ids = |name, is_added: bool| {
        let text = tokens.text_of(name).filter(|_| is_added);
        let token = definition.added_tokens.iter().find(|token| Some(&*token.content) == text);
        json!({ "ids": Vec::from_iter(token.map(|token| token.id)) })
    };
    definition.post_processor.0 = around(ids("bos_token", first), ids("eos_token", last));
    Ok(Some(definition))
}

/// The text of each special token that has a name, such as `bos_token`.
pub(super) fn named_tokens(folder: &Path) -> Result<Vec<(String, String)>> {
    Ok(Files::read(folder)?.tokens.named().map(|(name, text)| (name.into(), text.into())).collect())
}

impl Files {
    fn read(folder: &Path) -> Result<Self> {
        #[derive(Default, Deserialize)]
        struct Config {
            model_type: String,
            transformers_version: Option<Value>,
            tokenizer_class: Option<String>,
        }
        let config: Config = folder::optional_json(&folder.join(CONFIG))?.unwrap_or_default();
        let mut settings: Settings =
            folder::optional_json(&folder.join(TOKENIZER_CONFIG))?.unwrap_or_default();
        settings.tokenizer_class = settings.tokenizer_class.or(config.tokenizer_class);
        let version = config.transformers_version.as_ref().and_then(Value::as_str);
        let may_be_flawed = ["ministral", "mistral", "mistral3"].contains(&&*config.model_type)
            && version.is_none_or(is_before_5);
        settings.fix_mistral_regex.take_if(|_| !may_be_flawed);
        let json = folder::optional_text(&folder.join(TOKENIZER))?;
        let class =
            Class::of(&config.model_type, settings.tokenizer_class.as_deref(), json.as_deref());
        Ok(Self { json, settings, class, tokens: Tokens::read(folder, class)? })
    }
}

fn is_before_5(version: &str) -> bool {
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    major < Some(5) || ["5.0.0.dev", "5.0.0rc"].iter().any(|early| version.starts_with(early))
}

fn read_older(folder: &Path) -> Result<Option<Definition>> {
    let [vocabulary, path] = VOCABULARY_AND_MERGES.map(|name| folder.join(name));
    let Some(vocab) = folder::optional_json(&vocabulary)? else { return Ok(None) };
    let lines = folder::text(&path, Definition::MAX_BYTES)?;
    let lines = lines.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
    let Some(merges) = lines.map(Merge::from_line).collect() else {
        return Err(Error::ModelFile { path, cause: "a line is not two tokens".into() });
    };
    Ok(Some(Definition { model: Bpe { vocab, merges, ..Bpe::default() }, ..Definition::default() }))
}

fn around(first: Value, last: Value) -> Value {
    let piece = |kind: &str, id: &str| json!({ kind: { "id": id } });
    json!({
        "type": "TemplateProcessing",
        "single": [piece("SpecialToken", "first"), piece("Sequence", "A"), piece("SpecialToken", "last")],
        "special_tokens": { "first": first, "last": last },
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;

    use super::*;
    use sworn_text::tokenizer::Tokenizer;

    #[test]
    fn mistrals_pattern_is_mended_only_where_transformers_mends_it() {
        let vocab: Value = (0..=MENDED_TOKENS).map(|id| (id.to_string(), id)).collect();
        let steps = json!({"type": "Sequence", "pretokenizers": [{"type": "Punctuation"}]});
        let json = json!({"model": {"vocab": vocab, "merges": []}, "pre_tokenizer": steps});
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name, json: Value| fs::write(folder.path().join(name), json.to_string()).unwrap();
        write(TOKENIZER, json);
        for (family, version, is_asked, first) in [
            ("mistral3", "4.50.0.dev0", true, "Split"),
            ("mistral3", "5.0.0.dev0", true, "Split"),
            ("mistral3", "4.50.0", false, "Punctuation"),
            ("mistral3", "5.0.0", true, "Punctuation"),
            ("llama", "4.50.0", true, "Punctuation"),
        ] {
            write(CONFIG, json!({"model_type": family, "transformers_version": version}));
            write(TOKENIZER_CONFIG, json!({ "fix_mistral_regex": is_asked }));
            let steps = read(folder.path()).unwrap().unwrap().pre_tokenizer.0;
            assert_eq!(steps["pretokenizers"][0]["type"], first, "{family} {version}");
        }
    }

    /// `scripts/make_tokenizer_fixtures.py` records them.
    #[test]
    fn every_mix_of_files_gives_the_ids_and_texts_of_transformers() {
        #[derive(Deserialize)]
        struct Record {
            files: BTreeMap<String, String>,
            named: BTreeMap<String, String>,
            /// Each with its ids, and their text.
            prompts: Vec<(String, Vec<u32>, String)>,
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tokenizers.jsonl");
        for line in fs::read_to_string(path).unwrap().lines() {
            let Record { files, named, prompts } = serde_json::from_str(line).unwrap();
            let folder = tempfile::tempdir().unwrap();
            files
                .iter()
                .for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
            assert_eq!(
                BTreeMap::from_iter(named_tokens(folder.path()).unwrap()),
                named,
                "{files:#?}"
            );
            let tokenizer = Tokenizer::new(read(folder.path()).unwrap().unwrap()).unwrap();
            for (prompt, ids, text) in prompts {
                assert_eq!(tokenizer.encode_prompt(&prompt).unwrap(), ids, "{prompt:?} {files:#?}");
                assert_eq!(tokenizer.decode_split(&ids, ids.len()).unwrap().0, text, "{files:#?}");
            }
        }
    }
}
