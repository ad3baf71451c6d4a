//! Reads a folder's chat template, and makes it stand alone.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use sworn_text::chat::DEVELOPER;

use super::names::{CHAT_TEMPLATE, CONFIG, PROCESSOR_FILES, TOKENIZER_CONFIG};
use super::source::Source;
use super::{folder, tokenizer_files};
use crate::Result;

#[derive(Default, Deserialize)]
struct Settings {
    chat_template: Option<Templates>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`chat_template` must be a text or a list of named ones")]
enum Templates {
    One(String),
    Named(Vec<NamedTemplate>),
}

#[derive(Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

pub(super) fn read(source: &Source) -> Result<Option<String>> {
    let folder = source.folder();
    let inline = within(&folder.join(TOKENIZER_CONFIG))?;
    let own = folder::optional_text(&folder.join(CHAT_TEMPLATE))?.or(inline);
    let Some(template) = own.map_or_else(|| of_processor(source), |own| Ok(Some(own)))? else {
        return Ok(None);
    };
    let template = template.replace("\r\n", "\n");
    let start = assignments(folder, &template)? + &unknown_developer(&template);
    // Jinja drops the line break after a tag. With none, an error's line is the file's own.
    let needs_break = !start.is_empty() && template.starts_with(char::is_whitespace);
    Ok(Some([&*start, if needs_break { "\n" } else { "" }, &template].concat()))
}

/// The one in a JSON file's `chat_template`.
fn within(path: &Path) -> Result<Option<String>> {
    let Settings { chat_template } = folder::optional_json(path)?.unwrap_or_default();
    Ok(chat_template.and_then(|templates| match templates {
        Templates::One(template) => Some(template),
        Templates::Named(all) => {
            let named = |name| all.iter().find(|one| one.name == name).map(|one| &one.template);
            let default = named("default")?;
            Some(named("tool_use").map_or_else(|| default.clone(), |own| either(own, default)))
        }
    }))
}

/// Other models have no processor, so a cache does not know that they lack its files.
fn of_processor(source: &Source) -> Result<Option<String>> {
    let config: Option<Value> = folder::optional_json(&source.folder().join(CONFIG))?;
    if config.is_none_or(|config| config["vision_config"].is_null()) {
        return Ok(None);
    }
    for name in PROCESSOR_FILES {
        source.fetch(name)?;
        if let Some(template) = within(&source.folder().join(name))? {
            return Ok(Some(template));
        }
    }
    Ok(None)
}

/// One template for two: transformers takes the first where there are tools.
fn either(tool_use: &str, default: &str) -> String {
    // Jinja drops a template's last line break, and the first after a tag. `+` keeps an indent.
    let [tool_use, default] = [tool_use, default].map(|template| {
        let template = template.replace("\r\n", "\n");
        template.strip_suffix('\n').unwrap_or(&template).to_owned()
    });
    format!("{{% if tools %}}\n{tool_use}{{%+ else %}}\n{default}{{%+ endif %}}")
}

/// transformers gives a template variables such as `bos_token`. This sets those that it names.
fn assignments(folder: &Path, template: &str) -> Result<String> {
    let tokens = tokenizer_files::named_tokens(folder)?.into_iter().filter(|(name, _)| {
        let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        is_name && name.ends_with("_token") && template.contains(name)
    });
    Ok(tokens.map(|(name, token)| format!("{{% set {name} = {} %}}", Value::from(token))).collect())
}

/// Many templates write out any role, which their model never saw. If one does not name the
/// developer, this makes it refuse that role, so that the chat is written with `system` instead.
fn unknown_developer(template: &str) -> String {
    if ['"', '\''].iter().any(|quote| template.contains(&format!("{quote}{DEVELOPER}{quote}"))) {
        return String::new();
    }
    format!(
        "{{% for m in messages if m.role == '{DEVELOPER}' %}}\
         {{{{ raise_exception('give a {DEVELOPER} the role system') }}}}{{% endfor %}}"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_processors_template_serves_where_a_model_with_a_vision_tower_has_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let source = Source::Folder(folder.path().into());
        let after = |name: &str, json: Value| {
            std::fs::write(folder.path().join(name), json.to_string()).unwrap();
            read(&source).unwrap().map(|template| template.chars().last().unwrap())
        };
        assert_eq!(after("chat_template.json", json!({"chat_template": "a"})), None);
        assert_eq!(
            after(CONFIG, json!({"model_type": "mistral3", "vision_config": {}})),
            Some('a')
        );
        assert_eq!(after("processor_config.json", json!({"chat_template": null})), Some('a'));
        assert_eq!(after("processor_config.json", json!({"chat_template": "b"})), Some('b'));
        assert_eq!(after(TOKENIZER_CONFIG, json!({"chat_template": "c"})), Some('c'));
    }
}
