//! The options that guide a reply beside its prompt.

use std::path::PathBuf;

use clap::Args;
use sworn::Guidance;

use crate::error::Result;
use crate::files::read_document;

#[derive(Args)]
pub struct GuidanceOptions {
    /// The reply is JSON under the schema in this file
    #[arg(long, value_name = "FILE")]
    json_schema: Option<PathBuf>,
    /// Variables for the chat template, such as '{"enable_thinking": false}'
    #[arg(long, value_name = "JSON", requires = "any_prompt")]
    chat_template_kwargs: Option<String>,
}

impl GuidanceOptions {
    pub fn read(self) -> Result<Guidance> {
        let mut guidance = Guidance::default();
        if let Some(path) = self.json_schema {
            guidance = guidance.with_json_schema(&read_document(&path)?)?;
        }
        if let Some(kwargs) = self.chat_template_kwargs {
            guidance = guidance.with_chat_template_kwargs(&kwargs)?;
        }
        Ok(guidance)
    }
}
