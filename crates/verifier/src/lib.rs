//! Sworn's protocol, as its verifier runs it. `docs/protocol.md` is the specification.
//!
//! The protocol is written once, against a [`channel::Channel`]. [`verify`] runs it on the bytes
//! of a proof. The prover runs the same code on a channel that computes each message on request.

#![forbid(unsafe_code)]

mod buckets;
pub mod budget;
pub mod certificate;
pub mod channel;
mod equation;
mod error;
pub mod format;
pub mod generators;
pub mod plan;
pub mod protocol;
pub mod screen;
pub mod span;
#[cfg(test)]
mod tests;
mod verify;

pub use equation::Equation;
pub use error::{FormatError, Rejection};
pub use format::{
    Commitment, Description, Header, Instance, Layout, Listing, ModelId, Pack, Past, Proof,
    ProofId, ProofOf, Provable, Sections, Statement, Stop, TensorStatement,
};
pub use sworn_program::{
    Constraint, Decoding, Rule, Sampling, Score, Span, Spelling, State, Version,
};
pub use verify::{Verified, verify, verify_after, verify_pack, verify_tensors};
