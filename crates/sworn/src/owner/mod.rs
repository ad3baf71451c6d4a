//! What a model's owner does: commit, generate and prove.

mod adapter;
mod batch;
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
mod key_index;
mod memory_file;
mod model;
pub(crate) mod operators;
pub(crate) mod output;
mod prover;
mod save;
mod source;
mod tokenizer_files;

pub use commit::{CommitOptions, commit};
pub use device::Device;
pub use evaluation::{Evaluation, RangeUse};
pub use key::Key;
pub use model::{Model, ModelOptions};
pub use prover::Prover;
