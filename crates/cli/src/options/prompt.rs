//! The ways to give a prompt.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use sworn::{Message, Prompt};

use crate::error::{Error, Result};
use crate::files::{read_document, read_text};

#[derive(Args)]
#[command(
    group = ArgGroup::new("any_prompt").args(["prompt", "prompt_file", "prompt_ids", "messages"]),
)]
pub struct PromptOptions {
    /// The prompt, as exact text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The prompt, as a UTF-8 file; a final line break is part of it
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
    /// The prompt, as token ids
    #[arg(long, value_name = "1,2,3", value_parser = |text: &str| token_ids(text).map(Prompt::Ids))]
    prompt_ids: Option<Prompt>,
    /// The prompt, as a chat: a JSON list of messages in OpenAI's form
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// The prompt's text is a user's message, for the model's chat template
    #[arg(long, requires = "any_prompt", conflicts_with = "prompt_ids")]
    chat: bool,
    /// A system message to go before the user's; implies --chat
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(requires = "any_prompt", conflicts_with_all = ["prompt_ids", "messages"])]
    system: Option<String>,
}

impl PromptOptions {
    pub fn read(self) -> Result<Option<Prompt>> {
        if let Some(path) = &self.messages {
            return Ok(Some(Prompt::Chat(read_messages(path)?)));
        }
        let from_file = self.prompt_file.as_deref().map(read_text).transpose()?;
        let Some(text) = self.prompt.or(from_file) else { return Ok(self.prompt_ids) };
        if !self.chat && self.system.is_none() {
            return Ok(Some(Prompt::Text(text)));
        }
        let system = self.system.map(|text| Message::new("system", text));
        Ok(Some(Prompt::Chat(system.into_iter().chain([Message::new("user", text)]).collect())))
    }
}

fn read_messages(path: &Path) -> Result<Vec<Message>> {
    let messages = serde_json::from_str(&read_document(path)?);
    messages.map_err(|cause| Error::Messages { path: path.into(), cause })
}

/// Also takes a list as a file or Python prints it, since that is where ids are pasted from.
pub fn token_ids(text: &str) -> std::result::Result<Vec<u32>, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let mut ids = Vec::new();
    for item in list.trim().split_terminator(',') {
        if item.trim().is_empty() {
            return Err("an id is missing between two commas".into());
        }
        for word in item.split_whitespace() {
            ids.push(word.parse().map_err(|_| format!("{word:?} is not a token id"))?);
        }
    }
    Ok(ids)
}
