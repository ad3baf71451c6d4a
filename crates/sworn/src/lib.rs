//! Zero-knowledge proofs that a text is exactly what a committed language model wrote.
//!
//! The model's owner commits once, publishes the [`Commitment`] and keeps the [`Key`]:
//!
//! ```no_run
//! # #[cfg(feature = "prover")]
//! # fn main() -> sworn::Result<()> {
//! use sworn::{CommitOptions, Device, Key, Model, Prover, Request};
//!
//! let device = Device::cpu();
//! let model = Model::open("openai-community/gpt2", None)?;
//! sworn::commit(&model, "gpt2", CommitOptions::default(), &device)?;
//!
//! let mut prover = Prover::new(Key::open("gpt2.key")?, device)?;
//! let request = Request::new("The capital of France is");
//! let answer = prover.generate(&request, |text| print!("{text}"))?;
//! prover.prove(&answer)?.save("answer.proof")
//! # }
//! # #[cfg(not(feature = "prover"))]
//! # fn main() {}
//! ```
//!
//! Anyone can then check an answer, with no weights and no GPU:
//!
//! ```no_run
//! # fn main() -> sworn::Result<()> {
//! use sworn::{Commitment, Expected, Proof};
//!
//! let (commitment, proof) = (Commitment::open("gpt2.commitment")?, Proof::open("answer.proof")?);
//! let prompt = Some("The capital of France is".into());
//! let expected = Expected { prompt, ..Expected::default() };
//! let answer = sworn::verify(&commitment, &proof, &expected)?;
//! println!("{:?}", answer.completion());
//! # Ok(())
//! # }
//! ```
//!
//! With `default-features = false` only that second half is built. The features are `prover`,
//! `cuda`, `hub` (downloads), and `groth16` and `tensors` (the modules of those names).
//!
//! [`operators`] proves programs of your own over tensors.
//!
//! Long work reports itself through `tracing`: a span for each phase, and events with the fields
//! `done` and `total`. A span with the field `parallel` is entered by many threads at once, within
//! another phase.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod answer;
mod chat;
mod commitment;
mod error;
mod files;
#[cfg(feature = "groth16")]
pub mod groth16;
pub mod operators;
#[cfg(feature = "prover")]
mod owner;
mod proof;
#[cfg(feature = "tensors")]
pub mod tensors;
mod text;
mod verify;

pub use answer::{Answer, Prompt};
pub use chat::Message;
pub use commitment::Commitment;
pub use error::{Cause, Error, Rejection, Result};
pub use files::FileKind;
#[cfg(feature = "prover")]
#[doc(hidden)]
pub use owner::internal;
#[cfg(feature = "prover")]
pub use owner::{CommitOptions, Device, Evaluation, Key, Model, Prover, RangeUse, Request, commit};
pub use proof::{Claim, Proof};
pub use sworn_verifier::{Decoding, ModelId, Sampling, Stop};
pub use verify::{Expected, verify};
