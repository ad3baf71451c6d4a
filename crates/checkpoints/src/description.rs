//! Gathers what a commitment says about a model beside its program.

use std::path::Path;

use sworn_text::tokenizer::{Definition, Tokenizer};
use sworn_text::{Error, Message, chat, reply};
use sworn_verifier::Description;

use super::names::{
    ADDED_TOKENS, CHAT_TEMPLATE, CONFIG, GENERATION_CONFIG, SPECIAL_TOKENS, TOKENIZER,
    TOKENIZER_CONFIG, VOCABULARY_AND_MERGES,
};
use super::source::Source;
use super::{chat_template, end_tokens, tokenizer_files};
use crate::Result;

/// `own` is `base`, or an adapter of it. An adapter's own tokenizer and end tokens come first.
pub(super) fn read(own: &Source, base: &Source, config: String) -> Result<Description> {
    let sources = if std::ptr::eq(own, base) { &[own][..] } else { &[own, base] };
    let text = first_that(sources, fetch_text_files)?;
    let (template, text) = (chat_template::read(text)?, text.folder());
    let generation = first_that(sources, |source| source.fetch(GENERATION_CONFIG))?.folder();
    let (tokenizer, built) = tokenizer(text, template.as_deref())?.unzip();
    let end_tokens =
        end_tokens::read(&[&generation.join(GENERATION_CONFIG), &base.folder().join(CONFIG)])?;
    built.map_or(Ok(()), |built| end_tokens::compare(text, &built, &end_tokens))?;
    Ok(Description {
        compiler: sworn_models::COMPILER.into(),
        config,
        tokenizer: tokenizer.unwrap_or_default(),
        chat_template: template.inspect(|template| try_out(template)),
        end_tokens,
    })
}

/// With no file but the configuration's, at `path`.
pub(super) fn of_config(path: &Path, config: String) -> Result<Description> {
    let (compiler, end_tokens) = (sworn_models::COMPILER.into(), end_tokens::read(&[path])?);
    Ok(Description { compiler, config, end_tokens, ..Description::default() })
}

/// Or else the first of all.
fn first_that<'a>(
    sources: &[&'a Source],
    has: impl Fn(&Source) -> Result<bool>,
) -> Result<&'a Source> {
    for source in sources {
        if has(source)? {
            return Ok(source);
        }
    }
    Ok(sources[0])
}

/// Whether it has any file of a tokenizer or a chat template.
fn fetch_text_files(source: &Source) -> Result<bool> {
    let has_any =
        source.fetch_all(&[TOKENIZER_CONFIG, CHAT_TEMPLATE, SPECIAL_TOKENS, ADDED_TOKENS])?;
    Ok(source.fetch(TOKENIZER)? || source.fetch_all(&VOCABULARY_AND_MERGES)? || has_any)
}

/// It is checked here as a verifier will, before any weight is read.
fn tokenizer(folder: &Path, template: Option<&str>) -> Result<Option<(String, Tokenizer)>> {
    let Some(mut definition) = tokenizer_files::read(folder)? else { return Ok(None) };
    definition.spell(&reply::markers(template.unwrap_or_default()));
    let json = to_json(&definition);
    let built = Tokenizer::new(Definition::parse(&json)?)?;
    Ok(Some((json, built)))
}

/// The model is of use without chats, so its owner is only warned.
fn try_out(template: &str) {
    if let Err(Error::ChatTemplate(problem)) = chat::render(template, &[Message::new("user", "Hi")])
    {
        tracing::warn!(
            "the model's chat template cannot be used: {problem}; chats will fail, and plain prompts will work"
        );
    }
}

/// Any crate of a build can make serde_json keep the order of keys, and no model's id may follow that.
fn to_json(value: &impl serde::Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("what was read as JSON is JSON");
    value.sort_all_objects();
    value.to_string()
}
