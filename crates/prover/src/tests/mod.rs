//! The prover and the verifier together, on tiny models. `proof::cheating` has the forgeries.

mod agreement;
mod batches;
mod budget;
mod chunks;
mod completeness;
mod crews;
mod devices;
pub mod every_operation;
mod fixtures;
mod hidden_tokens;
mod hiding;
mod interrupts;
mod key_files;
mod overlap;
mod packs;
mod pasts;
mod planning;
mod random_programs;
mod sampling;
mod scores;
mod splicing;
pub mod support;
mod texts;
