//! What a model's owner does: commit, generate and prove.

mod adapter;
mod chat_template;
mod commit;
mod description;
mod device;
pub(crate) mod draft;
mod end_tokens;
mod engine;
mod evaluation;
mod file_kind;
mod folder;
#[cfg(feature = "hub")]
mod hub;
pub mod internal;
mod key;
mod memory_file;
mod model;
pub(crate) mod operators;
mod prover;
mod request;
mod save;
mod source;
mod stream;
mod tokenizer_files;

pub use commit::{CommitOptions, commit};
pub use device::Device;
pub use evaluation::{Evaluation, RangeUse};
pub use key::Key;
pub use model::{Model, ModelOptions};
pub use prover::Prover;
pub use request::Request;
