//! A request's text as token ids, its schema as a constraint, and ids as a reply. A commitment's
//! owner writes the tokenizer and the chat template, and a stranger the request, so each has one
//! reading on every machine, in bounded time and memory.

#![forbid(unsafe_code)]

pub mod chat;
pub mod grammar;
pub mod json;
pub mod reply;
pub mod tokenizer;
pub mod unseen;

pub use chat::Message;
pub use tokenizer::Tokenizer;

pub const PROMPT_BYTES: usize = 1 << 20;

/// `sworn::Error` has the same variants, in words for users.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the tokenizer: {0}")]
    Tokenizer(String),
    #[error("the chat template: {0}")]
    ChatTemplate(String),
    #[error("the chat template refuses: {reason:?}")]
    ChatRefused { reason: String },
    #[error("message {}, of the role {role:?}, would not reach the prompt", index + 1)]
    MessageLost { index: usize, role: String },
    #[error("the tool {name:?} would not reach the prompt")]
    ToolLost { name: String },
    #[error("the schema: {0}")]
    Schema(String),
    #[error("{count} messages are not from 1 to {limit}")]
    MessageCount { count: usize, limit: usize },
    #[error("the {part} has {bytes} bytes, past {limit}")]
    TooManyBytes { part: &'static str, bytes: usize, limit: usize },
}

pub type Result<T> = std::result::Result<T, Error>;
