//! The options that hide a prompt.

use clap::Args;
use sworn::Salt;

use crate::error::Result;

#[derive(Args)]
pub struct SecrecyOptions {
    /// The proof shows the prompt's length, and nothing else of it
    #[arg(long, requires = "salt", requires = "any_prompt")]
    hide_prompt: bool,
    /// What opens a hidden prompt: 32 to 128 random hex digits, which the requester draws and keeps
    #[arg(long, value_name = "HEX", requires = "hide_prompt")]
    salt: Option<String>,
}

impl SecrecyOptions {
    /// It is not the parser that reads the salt, since its error would print it.
    pub fn read(self) -> Result<Option<Salt>> {
        Ok(self.salt.as_deref().map(str::parse).transpose()?)
    }
}
