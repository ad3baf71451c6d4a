//! The `sworn` binary, run as a user runs it.

#![cfg(unix)]

mod adapters;
mod certificates;
mod chains;
mod chats;
mod checkpoints;
mod configurations;
mod constraints;
mod conversations;
mod dry_run;
mod evaluation;
mod fidelity;
mod files;
mod first_release;
mod groth16;
mod hidden_prompts;
mod hostile;
mod hub;
mod machine;
mod operators;
mod oversized;
mod prefixes;
mod quantised;
mod record;
mod reports;
mod requests;
mod sampling;
mod schemas;
mod scores;
mod server;
mod stop_strings;
mod support;
mod templates;
mod terminal;
mod tool_templates;
mod verdicts;
