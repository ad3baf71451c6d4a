//! The `sworn` binary, run as a user runs it.

#![cfg(unix)]

mod adapters;
mod chats;
mod checkpoints;
mod configurations;
mod evaluation;
mod fidelity;
mod files;
mod groth16;
mod hostile;
mod hub;
mod machine;
mod operators;
mod oversized;
mod reports;
mod requests;
mod sampling;
mod server;
mod support;
mod templates;
mod terminal;
mod verdicts;
